//! Least squares: μ = η, and the loss is (y − μ)²/2.

use super::canonical::compute_weighted_residuals;
use super::hessian::PredictorHessian;
use super::interface::Loss;
use super::link::Link;
use super::properties::{Dispersion, LossProperties};
use super::response::Response;
use crate::linalg::kernels::sum_elementwise;

/// Linear regression.
#[derive(Debug, Clone, Copy)]
pub struct Gaussian;

impl Loss for Gaussian {
    fn properties(&self) -> LossProperties {
        LossProperties {
            response_count: 1,
            link: Link::Identity,
            is_least_squares: true,
            has_constant_hessian: true,
            is_row_separable: true,
            dispersion: Dispersion::Profiled,
        }
    }

    fn evaluate(&self, predictors: &mut [f64], Response { target, weights }: Response) -> f64 {
        sum_elementwise([predictors, target, weights], |[mean, y, w]| [w * (y - mean) * (y - mean)])[0] / 2.0
    }

    fn compute_gradient(&self, means: &mut [f64], response: Response) {
        compute_weighted_residuals(means, response);
    }

    fn compute_hessian<'a>(&self, _means: &[f64], response: Response<'a>) -> PredictorHessian<'a> {
        PredictorHessian::Weights(response.weights)
    }

    fn compute_variance(&self, _mean: f64) -> f64 {
        1.0
    }

    fn compute_deviance_scale(&self, _target_mean: f64) -> f64 {
        1.0
    }

    fn compute_null_statistic(&self, target: f64, offset: f64, _response_index: usize) -> f64 {
        target - offset
    }

    fn solve_null_intercept(&self, mean_statistic: f64, _offsets: &[f64], _weights: &[f64]) -> f64 {
        mean_statistic
    }
}
