//! One column, dense or sparse, and the few operations that every solver is built from.

use std::ops::Range;

use crate::linalg::kernels::{compute_centred_dots, sparse_dot, sum_elementwise, update_elementwise};

/// A borrowed column of a [`Matrix`](super::Matrix).
#[derive(Debug, Clone, Copy)]
pub enum Column<'a> {
    /// One value for each row.
    Dense(&'a [f64]),
    /// The stored values and their rows, in increasing order of row.
    Sparse {
        /// The row of each value.
        rows: &'a [u32],
        /// The values; every other row is zero.
        values: &'a [f64],
    },
}

/// A column's weighted mean and variance, and how many rows of positive weight it may be non-zero in.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ColumnSummary {
    pub mean: f64,
    pub variance: f64,
    pub nonzero_count: usize,
}

impl<'a> Column<'a> {
    /// The value in `row`.
    pub fn get(self, row: usize) -> f64 {
        match self {
            Self::Dense(values) => values[row],
            Self::Sparse { rows, values } => {
                rows.binary_search(&(row as u32)).map_or(0.0, |index| values[index])
            }
        }
    }

    /// The number of stored values.
    pub fn stored_count(self) -> usize {
        let (Self::Dense(values) | Self::Sparse { values, .. }) = self;
        values.len()
    }

    /// Drops the stored values of a sparse column outside `range`. Row indices are unchanged.
    #[inline]
    pub(crate) fn restrict_to_rows(self, range: &Range<usize>) -> Self {
        let Self::Sparse { rows, values } = self else { return self };
        let start =
            if range.start == 0 { 0 } else { rows.partition_point(|&row| (row as usize) < range.start) };
        let end = match rows.last() {
            Some(&last) if last as usize >= range.end => {
                rows.partition_point(|&row| (row as usize) < range.end)
            }
            _ => rows.len(),
        };
        Self::Sparse { rows: &rows[start..end], values: &values[start..end] }
    }

    /// Returns the part of `centre` that callers of the operations below must subtract. A dense column is
    /// centred value by value, which keeps 10⁹ ± 1 accurate; a sparse one stays sparse.
    #[inline]
    pub(crate) fn get_implicit_centre(self, centre: f64) -> f64 {
        if matches!(self, Self::Sparse { .. }) { centre } else { 0.0 }
    }

    /// Σ (xᵢ − centre)·vᵢ; but see [`Self::get_implicit_centre`].
    #[inline(always)]
    pub(crate) fn dot(self, centre: f64, vector: &[f64]) -> f64 {
        match self {
            Self::Dense(values) => compute_centred_dots([(values, centre)], vector)[0],
            Self::Sparse { rows, values } => sparse_dot(rows, values, vector),
        }
    }

    /// outᵢ += factor·wᵢ·(xᵢ − centre); but see [`Self::get_implicit_centre`].
    #[inline]
    pub(crate) fn add_weighted_to(self, centre: f64, factor: f64, weights: &[f64], out: &mut [f64]) {
        match self {
            Self::Dense(values) => {
                update_elementwise(out, [values, weights], move |out, [x, w]| out + factor * w * (x - centre))
            }
            Self::Sparse { rows, values } => {
                for (&row, value) in rows.iter().zip(values) {
                    out[row as usize] += factor * weights[row as usize] * value;
                }
            }
        }
    }

    /// Σ wᵢdᵢ and Σ wᵢdᵢ² for d = x − centre; but see [`Self::get_implicit_centre`].
    #[inline]
    pub(crate) fn sum_powers(self, centre: f64, weights: &[f64]) -> [f64; 2] {
        match self {
            Self::Dense(values) => sum_elementwise([values, weights], move |[x, w]| {
                let weighted = w * (x - centre);
                [weighted, weighted * (x - centre)]
            }),
            Self::Sparse { rows, values } => {
                rows.iter().zip(values).fold([0.0; 2], |[linear_sum, quadratic_sum], (&row, x)| {
                    let weighted = weights[row as usize] * x;
                    [linear_sum + weighted, quadratic_sum + weighted * x]
                })
            }
        }
    }

    /// Summarises the `row_count` rows that have positive `weights`, which sum to 1; `reference_row` is one of them.
    pub(crate) fn summarize(self, weights: &[f64], reference_row: usize, row_count: usize) -> ColumnSummary {
        match self {
            Self::Dense(values) => {
                // Subtracting one of the values makes a constant column's variance exactly zero.
                let [shift, mean_square] = self.sum_powers(values[reference_row], weights);
                ColumnSummary {
                    mean: values[reference_row] + shift,
                    variance: mean_square - shift * shift,
                    nonzero_count: row_count,
                }
            }
            Self::Sparse { rows, values } => {
                let [mean, _] = self.sum_powers(0.0, weights);
                let (mut variance, mut stored_weight, mut stored_count, mut nonzero_count) = (0.0, 0.0, 0, 0);
                for (&row, &x) in rows.iter().zip(values) {
                    let weight = weights[row as usize];
                    variance += weight * (x - mean) * (x - mean);
                    stored_weight += weight;
                    stored_count += usize::from(weight > 0.0);
                    nonzero_count += usize::from(weight > 0.0 && x != 0.0);
                }
                let implicit_zero_weight = if stored_count == row_count { 0.0 } else { 1.0 - stored_weight };
                ColumnSummary { mean, variance: variance + implicit_zero_weight * mean * mean, nonzero_count }
            }
        }
    }
}
