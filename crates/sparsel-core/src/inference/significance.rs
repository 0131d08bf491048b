//! The likelihood-ratio threshold above which a change in error is significant.
//!
//! Irrelevant features with d degrees of freedom lower the mean squared error or mean deviance of n
//! observations by about φ·χ²_d/n, where the dispersion φ is the variance of the noise, or 1 for a likelihood.

use std::cell::RefCell;
use std::collections::BTreeMap;

use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::design::Design;
use crate::loss::Dispersion;

const SIGNIFICANCE_LEVEL: f64 = 0.05;
/// A change below this fraction of the target's variance, or of a count's mean, is rounding error.
const RELATIVE_ROUNDING_ERROR: f64 = 1e-14;

/// The critical values for changes in one model's error.
pub(super) struct SignificanceThreshold {
    /// φ/n.
    error_per_degree: f64,
    /// The smallest change that can be measured.
    pub rounding_error: f64,
    free_response_count: usize,
    feature_count: usize,
    /// [`Self::get_limit`] by rank. Each quantile takes a root search.
    cached_limits: RefCell<BTreeMap<usize, f64>>,
}

impl SignificanceThreshold {
    /// Creates the thresholds for a model whose error on new rows is about `error`.
    pub fn new(design: &Design, error: f64) -> Self {
        let properties = design.loss_properties();
        let deviance_scale = design.loss().compute_deviance_scale(design.target_mean());
        let (dispersion, error_scale) = match properties.dispersion {
            _ if is_least_squares(design) => (error, design.target_variance()),
            Dispersion::Fixed => (1.0, deviance_scale),
            Dispersion::Nominal => (error.max(design.nominal_dispersion()), deviance_scale),
            Dispersion::Estimated | Dispersion::Profiled => (error, deviance_scale),
        };
        Self {
            error_per_degree: dispersion / design.observation_count() as f64,
            rounding_error: RELATIVE_ROUNDING_ERROR * error_scale,
            free_response_count: properties.count_free_responses(),
            feature_count: design.groups().len(),
            cached_limits: RefCell::default(),
        }
    }

    /// Returns the change in error that irrelevant features of this `rank` exceed with probability 5%.
    pub fn get_limit(&self, rank: usize) -> f64 {
        *self
            .cached_limits
            .borrow_mut()
            .entry(rank)
            .or_insert_with(|| self.compute_critical_value(rank, SIGNIFICANCE_LEVEL))
    }

    /// As [`Self::get_limit`], with Bonferroni's correction for features that were picked as the best of all.
    pub fn compute_adjusted_limit(&self, rank: usize) -> f64 {
        self.compute_critical_value(rank, SIGNIFICANCE_LEVEL / self.feature_count as f64)
    }

    fn compute_critical_value(&self, rank: usize, level: f64) -> f64 {
        let degrees = (rank * self.free_response_count) as f64;
        let distribution = ChiSquared::new(degrees).expect("a usable feature has a positive rank");
        self.error_per_degree * distribution.inverse_cdf(1.0 - level) + self.rounding_error
    }
}

/// Whether the errors that are compared are squared errors, as they are whenever they come from moments.
pub(super) fn is_least_squares(design: &Design) -> bool {
    design.loss_properties().is_least_squares || design.gram().is_some()
}
