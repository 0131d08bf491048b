//! Vectors that are padded to whole SIMD blocks, in double or double-double precision.

use std::ops::{Add, Div, Index, IndexMut, Mul, Neg, Sub};

use faer::fx128;

use super::kernels::run_vectorized;

/// The number of values in a block.
pub(crate) const LANES: usize = 16;

/// A floating-point type in which a Gram matrix can be eliminated.
pub(crate) trait Real:
    Copy
    + Send
    + Sync
    + From<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + 'static
{
    /// The relative rounding error of one operation.
    const EPSILON: f64;
    /// The pivot below which a coordinate of unit norm counts as a linear combination of the others.
    const MIN_PIVOT: f64;

    /// Rounds to the nearest `f64`.
    fn to_f64(self) -> f64;
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const MIN_PIVOT: f64 = 1e-11;

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }
}

/// Twice the digits compensate for squaring the condition number, so this is as accurate as QR.
impl Real for fx128 {
    const EPSILON: f64 = f64::EPSILON * f64::EPSILON;
    const MIN_PIVOT: f64 = 1e-22;

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.0
    }
}

/// Values that fill whole vector registers.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct LaneBlock<T>(pub [T; LANES]);

impl<T: Real> LaneBlock<T> {
    /// self −= factor · other.
    #[inline(always)]
    pub fn subtract_scaled(&mut self, factor: T, other: &Self) {
        for lane in 0..LANES {
            self.0[lane] = self.0[lane] - factor * other.0[lane];
        }
    }
}

/// Values followed by zeros up to the end of a block.
#[derive(Clone)]
pub(crate) struct PaddedVector<T>(pub Vec<LaneBlock<T>>);

impl<T: Real> PaddedVector<T> {
    /// Creates a vector of at least `length` zeros.
    pub fn zeros(length: usize) -> Self {
        Self(vec![LaneBlock([T::from(0.0); LANES]); length.div_ceil(LANES)])
    }

    /// Creates the vector of `get_value(index)` for each index below `length`.
    pub fn from_fn(length: usize, get_value: impl Fn(usize) -> T) -> Self {
        let mut vector = Self::zeros(length);
        for (block, start) in vector.0.iter_mut().zip((0..length).step_by(LANES)) {
            for (entry, index) in block.0.iter_mut().zip(start..length) {
                *entry = get_value(index);
            }
        }
        vector
    }

    /// self −= factor · other, over the blocks of the shorter vector.
    pub fn subtract_scaled(&mut self, factor: T, other: &Self) {
        run_vectorized(
            #[inline(always)]
            || {
                for (block, other_block) in self.0.iter_mut().zip(&other.0) {
                    block.subtract_scaled(factor, other_block);
                }
            },
        );
    }
}

impl<T> Index<usize> for PaddedVector<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self.0[index / LANES].0[index % LANES]
    }
}

impl<T> IndexMut<usize> for PaddedVector<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[index / LANES].0[index % LANES]
    }
}
