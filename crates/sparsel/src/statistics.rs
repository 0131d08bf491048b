//! Summary statistics that merge, so that chunks of rows can be summarised separately.

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

/// A summary that can be merged with that of other rows.
pub(crate) trait Merge {
    fn merge(&mut self, other: Self);
}

impl Merge for () {
    fn merge(&mut self, (): Self) {}
}

impl Merge for u64 {
    fn merge(&mut self, other: Self) {
        *self += other;
    }
}

/// The total weight, weighted mean and centred sum of squares of some numbers.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct RunningMoments {
    pub weight: f64,
    pub mean: f64,
    /// Σ w·(x − mean)².
    pub sum_of_squares: f64,
}

impl RunningMoments {
    pub const fn from_constant(value: f64, weight: f64) -> Self {
        Self { weight, mean: value, sum_of_squares: 0.0 }
    }
}

impl Merge for RunningMoments {
    /// Chan's pairwise update.
    fn merge(&mut self, other: Self) {
        let fraction = other.weight / (self.weight + other.weight);
        let distance = other.mean - self.mean;
        self.sum_of_squares += other.sum_of_squares + self.weight * fraction * distance * distance;
        self.mean += fraction * distance;
        self.weight += other.weight;
    }
}

/// The minimum and maximum of some numbers.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ValueRange {
    pub min: f64,
    pub max: f64,
}

impl ValueRange {
    const EMPTY: Self = Self { min: f64::MAX, max: f64::MIN };

    pub fn new(values: impl Iterator<Item = f64>) -> Self {
        let mut range = Self::EMPTY;
        for value in values {
            range.merge(Self { min: value, max: value });
        }
        range
    }

    pub fn compute_width(self) -> f64 {
        self.max - self.min
    }
}

impl Merge for ValueRange {
    fn merge(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

/// The count, moments and range of some numbers.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct NumericSummary {
    pub row_count: usize,
    pub moments: RunningMoments,
    pub range: ValueRange,
}

impl NumericSummary {
    pub const EMPTY: Self =
        Self { row_count: 0, moments: RunningMoments::from_constant(0.0, 0.0), range: ValueRange::EMPTY };

    pub fn from_constant(value: f64, row_count: usize, weight: f64) -> Self {
        Self {
            row_count,
            moments: RunningMoments::from_constant(value, weight),
            range: ValueRange { min: value, max: value },
        }
    }

    /// Summarises the non-missing `values` of positive weight.
    pub fn from_values(values: &[f64], weights: &[f64]) -> Self {
        match values.iter().zip(weights).find(|&(x, &w)| w > 0.0 && !x.is_nan()) {
            Some((&shift, _)) => pulp::Arch::new().dispatch(SummaryKernel { values, weights, shift }),
            None => Self::EMPTY,
        }
    }

    pub fn compute_standard_deviation(&self) -> f64 {
        (self.moments.sum_of_squares / self.moments.weight).sqrt()
    }

    /// Whether the values differ by no more than rounding.
    pub fn is_constant(&self) -> bool {
        self.range.compute_width() <= 4.0 * f64::EPSILON * self.range.max.abs().max(self.range.min.abs())
    }
}

impl Merge for NumericSummary {
    fn merge(&mut self, other: Self) {
        if self.row_count == 0 {
            *self = other;
        } else if other.row_count > 0 {
            self.row_count += other.row_count;
            self.moments.merge(other.moments);
            self.range.merge(other.range);
        }
    }
}

/// One vectorised pass for a [`NumericSummary`]. Subtracting `shift`, one of the included values, keeps 10⁹ ± 1
/// accurate.
struct SummaryKernel<'a> {
    values: &'a [f64],
    weights: &'a [f64],
    shift: f64,
}

impl WithSimd for SummaryKernel<'_> {
    type Output = NumericSummary;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> NumericSummary {
        let zero = simd.splat_f64s(0.0);
        let one = simd.splat_f64s(1.0);
        let shift = simd.splat_f64s(self.shift);
        let [mut row_count, mut weight, mut first_moment, mut second_moment] = [zero; 4];
        let [mut minimum, mut maximum] = [shift; 2];
        let (values, tail_values) = S::as_simd_f64s(self.values);
        let (weights, tail_weights) = S::as_simd_f64s(self.weights);
        // The last vector is padded with weights of zero.
        let tail_values = [simd.partial_load_f64s(tail_values)];
        let tail_weights = [simd.partial_load_f64s(tail_weights)];
        for (values, weights) in [(values, weights), (&tail_values[..], &tail_weights[..])] {
            for (&x, &w) in values.iter().zip(weights) {
                let is_included = simd.and_m64s(simd.greater_than_f64s(w, zero), simd.equal_f64s(x, x));
                let x = simd.select_f64s(is_included, x, shift);
                let w = simd.select_f64s(is_included, w, zero);
                let distance = simd.sub_f64s(x, shift);
                let weighted = simd.mul_f64s(w, distance);
                row_count = simd.add_f64s(row_count, simd.select_f64s(is_included, one, zero));
                weight = simd.add_f64s(weight, w);
                first_moment = simd.add_f64s(first_moment, weighted);
                second_moment = simd.add_f64s(second_moment, simd.mul_f64s(weighted, distance));
                minimum = simd.min_f64s(minimum, x);
                maximum = simd.max_f64s(maximum, x);
            }
        }
        let weight = simd.reduce_sum_f64s(weight);
        let first_moment = simd.reduce_sum_f64s(first_moment);
        let mean = self.shift + first_moment / weight;
        let squares = (simd.reduce_sum_f64s(second_moment) - first_moment * first_moment / weight).max(0.0);
        NumericSummary {
            row_count: simd.reduce_sum_f64s(row_count) as usize,
            moments: RunningMoments { weight, mean, sum_of_squares: squares },
            range: ValueRange { min: simd.reduce_min_f64s(minimum), max: simd.reduce_max_f64s(maximum) },
        }
    }
}

/// Returns the index of the first of the largest `values`, or 0 if there are none.
pub(crate) fn find_argmax(values: impl Iterator<Item = f64>) -> usize {
    values
        .enumerate()
        .reduce(|best, other| if other.1 > best.1 { other } else { best })
        .map_or(0, |(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_chunks_match_a_single_pass() {
        let values = [1e9 + 1.0, 1e9 - 1.0, f64::NAN, 1e9 + 3.0, 5.0];
        let weights = [1.0, 2.0, 1.0, 1.0, 0.0];
        let mut merged = NumericSummary::from_values(&values[..2], &weights[..2]);
        merged.merge(NumericSummary::from_values(&values[2..], &weights[2..]));
        for summary in [merged, NumericSummary::from_values(&values, &weights)] {
            assert_eq!((summary.row_count, summary.range.compute_width()), (3, 4.0));
            assert!((summary.moments.mean - (1e9 + 0.5)).abs() < 1e-6);
            assert!((summary.moments.sum_of_squares - 11.0).abs() < 1e-5);
        }
    }
}
