//! Suggests `--log-target` for a positive target with a long right tail.

use serde::{Deserialize, Serialize};
use sparsel_core::Design;
use sparsel_table::names::quote_text;

use crate::model::Target;

/// The skewness of the exponential distribution.
const MIN_SKEWNESS: f64 = 2.0;
/// With a lower coefficient of variation the logarithm is nearly linear over the values, and changes little.
const MIN_VARIATION: f64 = 0.5;

/// Σw, Σwy, Σwy² and Σwy³ of a positive target. Cancellation error is negligible above [`MIN_VARIATION`].
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct PowerSums([f64; 4]);

impl PowerSums {
    /// Sums over the (value, weight) `rows`. Returns `None` if a value is not positive.
    pub fn new(rows: impl Iterator<Item = (f64, f64)>) -> Option<Self> {
        rows.filter(|&(_, weight)| weight > 0.0).try_fold(Self::default(), |sums, (y, weight)| {
            (y > 0.0).then(|| sums.merge(Self([1.0, y, y * y, y * y * y].map(|power| weight * power))))
        })
    }

    /// Sums over the rows of `design`, if they are in memory.
    pub fn from_design(design: &Design) -> Option<Self> {
        let observations = design.data().observations()?;
        let rows = design.rows().iter().map(|&row| row as usize);
        Self::new(rows.map(|row| (observations.target[row], observations.get_weight(row))))
    }

    pub fn merge(self, other: Self) -> Self {
        Self(std::array::from_fn(|power| self.0[power] + other.0[power]))
    }

    /// Returns a notice if `target` is heavily skewed and is fitted by least squares without a transform.
    pub fn suggest_logarithm(self, target: &Target) -> Option<String> {
        let [_, mean, second_moment, third_moment] = self.0.map(|sum| sum / self.0[0]);
        let variance = second_moment - mean * mean;
        let skewness = (third_moment - 3.0 * mean * variance - mean.powi(3)) / variance.powf(1.5);
        let is_untransformed =
            target.family.spec().is_least_squares() && !target.log && target.offset.is_none();
        (is_untransformed && skewness >= MIN_SKEWNESS && variance.sqrt() >= MIN_VARIATION * mean).then(|| {
            format!(
                "the target {} is positive and heavily skewed (skewness {skewness:.1}), so its largest values \
                 dominate the fit; consider --log-target",
                quote_text(&target.name)
            )
        })
    }
}
