//! Each feature's weight in the penalty, which is computed anew for every design.

use std::fmt::Debug;
use std::sync::Arc;

use crate::design::Design;
use crate::error::Result;
use crate::feature::Feature;
use crate::monitor::Monitor;

/// The multiplier of each feature's penalty on one design. The usable features' weights average 1, as in glmnet.
#[derive(Debug, Clone)]
pub struct PenaltyWeights(Arc<[f64]>);

/// A way of weighting the penalty. It sees one design at a time, so weights that depend on the target can't leak
/// from the held-out rows into a fold.
pub trait PenaltyWeighting: Send + Sync + Debug {
    /// Returns the weights for `design`, from its rows alone.
    fn compute_weights(&self, design: &Design, monitor: &dyn Monitor) -> Result<PenaltyWeights>;
}

/// Weights each feature by its [`Feature::penalty_factor`](crate::Feature::penalty_factor).
#[derive(Debug, Clone, Copy)]
pub struct FixedWeighting;

impl PenaltyWeighting for FixedWeighting {
    fn compute_weights(&self, design: &Design, _monitor: &dyn Monitor) -> Result<PenaltyWeights> {
        Ok(PenaltyWeights::new(design))
    }
}

impl PenaltyWeights {
    /// The features' penalty factors.
    pub fn new(design: &Design) -> Self {
        Self::with_multipliers(design, |_| 1.0)
    }

    /// The features' penalty factors, each times the `multiplier` of its index. A kept feature has weight 0.
    ///
    /// # Panics
    /// If a multiplier is not positive and finite.
    pub fn with_multipliers(design: &Design, multiplier: impl Fn(usize) -> f64) -> Self {
        let compute_weight = |(index, feature): (usize, &Feature)| {
            let multiplier = multiplier(index);
            assert!(
                multiplier > 0.0 && multiplier.is_finite(),
                "feature {index} has the multiplier {multiplier}"
            );
            if feature.is_kept { 0.0 } else { feature.penalty_factor * multiplier }
        };
        let weights = Vec::from_iter(design.data().features.iter().enumerate().map(compute_weight));
        let total: f64 = design.iter_usable_features().map(|feature| weights[feature as usize]).sum();
        let normalizer = if total > 0.0 { design.iter_usable_features().count() as f64 / total } else { 0.0 };
        Self(weights.iter().map(|weight| weight * normalizer).collect())
    }

    /// The weights, by feature.
    pub fn as_slice(&self) -> &[f64] {
        &self.0
    }
}
