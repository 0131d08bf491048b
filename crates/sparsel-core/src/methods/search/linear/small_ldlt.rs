//! LDLᵀ elimination of the small system M·x = b that evaluates one move of a feature with several coordinates.

use crate::error::Result;
use crate::linalg::Real;
use crate::monitor::Monitor;

/// From this many equations on, eliminating one costs much more than a check for cancellation.
pub const MIN_CHECKED_SIZE: usize = 128;

/// The lower triangle of a symmetric M, stored by columns, with each right-hand side b as a row below it.
pub struct SmallLdlt<T> {
    values: Vec<T>,
    size: usize,
    height: usize,
}

impl<T> Default for SmallLdlt<T> {
    fn default() -> Self {
        Self { values: Vec::new(), size: 0, height: 1 }
    }
}

impl<T: Real> SmallLdlt<T> {
    /// Resizes to `size` equations and `right_side_count` right-hand sides, and returns the columns to fill.
    pub fn reset(&mut self, size: usize, right_side_count: usize) -> impl Iterator<Item = &mut [T]> {
        self.size = size;
        self.height = (size + right_side_count).max(1);
        self.values.resize(size * self.height, T::from(0.0));
        self.iter_columns()
    }

    /// Iterates over the columns. Their entries above the diagonal are arbitrary.
    pub fn iter_columns(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.values.chunks_mut(self.height)
    }

    /// Returns Σ bᵀM⁻¹b and the rank of M, whose first `positive_count` pivots are positive and whose others are
    /// negative. An equation that depends on the earlier ones is skipped.
    pub fn eliminate(&mut self, positive_count: usize, monitor: &dyn Monitor) -> Result<(T, usize)> {
        let mut total = T::from(0.0);
        let mut rank = 0;
        for pivot in 0..self.size {
            if self.size >= MIN_CHECKED_SIZE {
                monitor.check_cancelled()?;
            }
            let (column, trailing) = self.values[pivot * self.height..].split_at_mut(self.height);
            let magnitude = if pivot < positive_count { column[pivot] } else { -column[pivot] };
            if magnitude.to_f64() <= T::MIN_PIVOT {
                column[pivot] = T::from(0.0);
                continue;
            }
            let scale = T::from(1.0) / column[pivot];
            for (later_column, first_row) in trailing.chunks_mut(self.height).zip(pivot + 1..) {
                subtract_scaled(
                    &mut later_column[first_row..],
                    scale * column[first_row],
                    &column[first_row..],
                );
            }
            total = column[self.size..].iter().fold(total, |total, &entry| total + scale * entry * entry);
            rank += 1;
        }
        Ok((total, rank))
    }
}

impl SmallLdlt<f64> {
    /// Returns x for the first right-hand side. Call [`Self::eliminate`] first.
    pub fn compute_solution(&self) -> Vec<f64> {
        let mut solution = vec![0.0; self.size];
        for (pivot, column) in self.values.chunks(self.height).enumerate().rev() {
            let solved_sum: f64 = (pivot + 1..self.size).map(|row| column[row] * solution[row]).sum();
            solution[pivot] =
                if column[pivot] == 0.0 { 0.0 } else { (column[self.size] - solved_sum) / column[pivot] };
        }
        solution
    }
}

/// out −= factor · values, in either precision.
#[inline(always)]
pub fn subtract_scaled<T: Real>(out: &mut [T], factor: T, values: &[T]) {
    for (entry, &value) in out.iter_mut().zip(values) {
        *entry = *entry - factor * value;
    }
}
