//! A column of numbers that may share a data frame's buffer.

use std::fmt;
use std::ops::Deref;

use arrow_buffer::ScalarBuffer;

/// A buffer that dereferences to a slice. Clones share their memory, and conversion from a `Vec` doesn't copy.
#[derive(Clone, PartialEq)]
pub struct Numbers(pub(crate) ScalarBuffer<f64>);

impl Deref for Numbers {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl From<Vec<f64>> for Numbers {
    fn from(values: Vec<f64>) -> Self {
        Self(values.into())
    }
}

impl From<&[f64]> for Numbers {
    fn from(values: &[f64]) -> Self {
        values.to_vec().into()
    }
}

impl FromIterator<f64> for Numbers {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl fmt::Debug for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}
