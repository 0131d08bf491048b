//! An [`Array`] from an ndarray array of `f64` or `f32`.

use ndarray::{Array2, ArrayView2};
use sparsel_core::Floats;

use super::data::Array;
use crate::error::{Error, Result};

/// Borrows a view that is contiguous in row-major or column-major order, and copies any other.
impl<'a, T: Copy + Into<f64>> TryFrom<ArrayView2<'a, T>> for Array<'a>
where
    &'a [T]: Into<Floats<'a>>,
{
    type Error = Error;

    fn try_from(view: ArrayView2<'a, T>) -> Result<Self> {
        let (row_count, column_count) = view.dim();
        if let Some(values) = view.reversed_axes().to_slice() {
            Self::column_major(row_count, column_count, values)
        } else if let Some(values) = view.to_slice() {
            Self::row_major(row_count, column_count, values)
        } else {
            let copies =
                view.columns().into_iter().map(|column| column.iter().map(|&value| value.into()).collect());
            Self::from_columns(row_count, copies.collect())
        }
    }
}

impl<'a, T: Copy + Into<f64>> TryFrom<&'a Array2<T>> for Array<'a>
where
    &'a [T]: Into<Floats<'a>>,
{
    type Error = Error;

    fn try_from(array: &'a Array2<T>) -> Result<Self> {
        array.view().try_into()
    }
}
