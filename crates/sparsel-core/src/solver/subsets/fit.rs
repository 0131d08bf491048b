//! The result of one subset fit, and the tolerance that it is solved to.

use crate::design::Design;
use crate::point::Point;
use crate::solver::solution::Solution;

/// A fit ends when its decrement is below this many [deviance units](compute_deviance_unit).
pub(super) const DECREMENT_TOLERANCE: f64 = 1e-11;

/// Returns the unit of the tolerances on a mean deviance. It is 1 unless the target is a rate far below 1, whose
/// deviance is small in proportion.
pub(crate) fn compute_deviance_unit(design: &Design) -> f64 {
    const MIN_UNSCALED_DEVIANCE: f64 = 0.01;
    let scale = design.loss().compute_deviance_scale(design.target_mean());
    if scale > 0.0 { (scale / MIN_UNSCALED_DEVIANCE).min(1.0) } else { 1.0 }
}

/// Values of some of the solver's variables. All others are zero.
pub(crate) struct SubsetFit {
    /// In increasing order.
    pub(super) variables: Vec<u32>,
    pub(super) theta: Vec<f64>,
    /// The mean deviance.
    pub error: f64,
    /// Whether the deviance converged, which it also does, with large coefficients, when the target is separated.
    pub has_converged: bool,
}

impl SubsetFit {
    pub(super) fn new(mut values: Vec<(u32, f64)>, error: f64) -> Self {
        values.sort_unstable_by_key(|&(variable, _)| variable);
        let (variables, theta) = values.into_iter().unzip();
        Self { variables, theta, error, has_converged: false }
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    /// Returns θ for `variable`.
    pub fn get_value(&self, variable: u32) -> f64 {
        self.variables.binary_search(&variable).map_or(0.0, |index| self.theta[index])
    }

    /// Returns the uncertified model on `features`, which these variables belong to.
    pub fn to_point(&self, design: &Design, features: &[u32]) -> Point {
        let values = self.variables.iter().copied().zip(self.theta.iter().copied()).collect();
        let point =
            Solution { lambda: 0.0, values, train_error: self.error, certified: false }.to_point(design);
        let mut features = features.to_vec();
        features.retain(|&feature| design.groups()[feature as usize].is_usable());
        features.sort_unstable();
        Point { features, ..point }
    }
}
