//! Adjusts training errors for the degrees of freedom of features with several columns.
//!
//! Noise of d degrees of freedom lowers the training deviance by about d, and raises the held-out deviance by as
//! much. A feature is therefore penalised by 2 for each degree of freedom beyond those of a numeric feature, as in
//! AIC. With few levels, its statistic still has a heavier tail than a numeric feature's, so the penalty is at least
//! the difference between their χ² critical values. Half of the penalty is the feature's *excess*, which is zero for
//! a numeric feature.

use std::collections::BTreeMap;

use crate::chi_square::find_critical_value;
use crate::design::{Design, compute_effective_count};
use crate::loss::Dispersion;

/// The critical values are at this significance level, or at 1 / (number of features) if that is lower.
const MAX_SIGNIFICANCE_LEVEL: f64 = 0.05;

/// The map from a subset's training error to its adjusted error, which is the larger of two corrections.
pub(super) struct Adjustment {
    /// The excess, by feature.
    excesses: Vec<f64>,
    /// The error added for each unit of excess at the family's nominal dispersion. Zero for least squares.
    error_per_excess: f64,
    /// The residual degrees of freedom of the null model, if the error also estimates the dispersion.
    null_degrees: Option<f64>,
}

impl Adjustment {
    /// Returns `None` if every feature that a search can choose has one column.
    pub fn new(design: &Design) -> Option<Self> {
        let data = design.data();
        if design
            .groups()
            .iter()
            .zip(&data.features)
            .all(|(group, feature)| group.rank <= 1 || feature.is_kept)
        {
            return None;
        }
        let dispersion = design.loss_properties().dispersion;
        let response_count = data.loss.properties().count_free_responses() as f64;
        let log_tail =
            MAX_SIGNIFICANCE_LEVEL.min((design.iter_usable_features().count() as f64).recip()).ln();
        let sample_size = design.observation_count() as f64;
        // Unequal weights multiply what noise explains by this factor.
        let design_effect = (sample_size / compute_effective_count(design)).max(1.0);
        let compute_excess = |rank: usize| {
            let degrees = rank as f64 * response_count;
            let tail_penalty =
                find_critical_value(log_tail, degrees) - find_critical_value(log_tail, response_count);
            design_effect * (degrees - response_count).max(tail_penalty / 2.0)
        };
        let mut excess_by_rank = BTreeMap::from([(0, 0.0), (1, 0.0)]);
        let ranks = design.groups().iter().map(|group| group.rank);
        Some(Self {
            excesses: ranks
                .map(|rank| *excess_by_rank.entry(rank).or_insert_with(|| compute_excess(rank)))
                .collect(),
            error_per_excess: if dispersion == Dispersion::Profiled {
                0.0
            } else {
                2.0 * design.nominal_dispersion() / sample_size
            },
            null_degrees: (dispersion != Dispersion::Fixed)
                .then(|| sample_size - f64::from(data.has_intercept)),
        })
    }

    /// Returns the total excess of `features`.
    pub fn sum_excess(&self, features: &[u32]) -> f64 {
        features.iter().map(|&feature| self.excesses[feature as usize]).sum()
    }

    /// Returns the adjusted `error` of a subset with this `size` and `excess`.
    pub fn apply(&self, error: f64, size: usize, excess: f64) -> f64 {
        (error * self.compute_inflation(size, excess)).max(error + self.error_per_excess * excess)
    }

    /// Returns the error that [`Self::apply`] maps to `adjusted_error`.
    pub fn invert(&self, adjusted_error: f64, size: usize, excess: f64) -> f64 {
        let unscaled = adjusted_error / self.compute_inflation(size, excess);
        unscaled.min(adjusted_error - self.error_per_excess * excess)
    }

    /// Returns the factor of generalised cross-validation, relative to that of `size` numeric features.
    fn compute_inflation(&self, size: usize, excess: f64) -> f64 {
        self.null_degrees.map_or(1.0, |null_degrees| {
            let residual_degrees = (null_degrees - size as f64).max(1.0);
            (residual_degrees / (residual_degrees - excess).max(1.0)).powi(2)
        })
    }
}
