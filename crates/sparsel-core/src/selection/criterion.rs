//! Information criteria: the training fit plus a complexity penalty.

use crate::design::{Design, compute_error_floor};
use crate::loss::Dispersion;

/// A score to minimise, which needs no held-out rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum InformationCriterion {
    /// A penalty of 2 for each degree of freedom.
    Aic,
    /// A penalty of ln n for each degree of freedom.
    Bic,
    /// BIC plus 2·ln(p choose size), for many features p.
    Ebic,
    /// The training error plus this penalty for each feature.
    L0(f64),
}

impl InformationCriterion {
    /// Returns the criterion as a function of a model's training error, degrees of freedom (without the
    /// intercept) and size. It is non-decreasing in the first two.
    pub fn bind(self, design: &Design) -> impl Fn(f64, f64, usize) -> f64 + Send + Sync + use<> {
        let observation_count = design.observation_count() as f64;
        let is_profiled = design.loss_properties().dispersion == Dispersion::Profiled;
        let error_floor = compute_error_floor(design);
        let feature_count = design.iter_usable_features().count();
        let intercept_degrees = f64::from(design.data().has_intercept);
        let dispersion = design.dispersion();
        move |error, degrees, size| {
            let deviance_term = observation_count
                * if is_profiled { error.max(error_floor).ln() } else { error / dispersion };
            let degrees = degrees + intercept_degrees;
            let compute_log_subset_count = || {
                (0..size.min(feature_count))
                    .map(|k| ((feature_count - k) as f64 / (k + 1) as f64).ln())
                    .sum::<f64>()
            };
            match self {
                Self::L0(penalty) => error + penalty * size as f64,
                // With no residual degrees of freedom the fit is perfect whatever the data.
                _ if degrees >= observation_count => f64::INFINITY,
                Self::Aic => deviance_term + 2.0 * degrees,
                Self::Bic => deviance_term + observation_count.ln() * degrees,
                Self::Ebic => {
                    deviance_term + observation_count.ln() * degrees + 2.0 * compute_log_subset_count()
                }
            }
        }
    }
}
