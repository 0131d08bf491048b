//! The Gamma loss with a log link: μ = e^η, and the loss is y/μ − ln(y/μ) − 1.
//!
//! The link is not canonical. A row's gradient in η is 1 − y/μ, and its curvature y/μ is positive, so Newton's method
//! uses the observed Hessian. The loss depends on y and μ only through their ratio.

use super::hessian::PredictorHessian;
use super::interface::Loss;
use super::link::Link;
use super::properties::{Dispersion, LossProperties};
use super::response::Response;
use crate::linalg::elementary::{exp, ln};
use crate::linalg::kernels::{sum_elementwise, update_elementwise};

/// Log-linear regression, for a positive target whose standard deviation is proportional to its mean.
#[derive(Debug, Clone, Copy)]
pub struct Gamma;

impl Loss for Gamma {
    fn properties(&self) -> LossProperties {
        LossProperties {
            response_count: 1,
            link: Link::Log,
            is_least_squares: false,
            has_constant_hessian: false,
            is_row_separable: true,
            dispersion: Dispersion::Estimated,
        }
    }

    fn evaluate(&self, predictors: &mut [f64], Response { target, weights }: Response) -> f64 {
        let mut log_ratios = predictors.to_vec();
        update_elementwise(
            &mut log_ratios,
            [target],
            #[inline(always)]
            |eta, [y]| ln(y) - eta,
        );
        update_elementwise(
            predictors,
            [],
            #[inline(always)]
            |eta, []| exp(eta),
        );
        let slices = [&*predictors, &log_ratios, target, weights];
        sum_elementwise(slices, |[mean, log_ratio, y, w]| [w * (y / mean - 1.0 - log_ratio)])[0]
    }

    fn compute_gradient(&self, means: &mut [f64], Response { target, weights }: Response) {
        update_elementwise(means, [target, weights], |mean, [y, w]| w * (1.0 - y / mean));
    }

    fn compute_hessian<'a>(&self, means: &[f64], response: Response<'a>) -> PredictorHessian<'a> {
        PredictorHessian::from_curvatures(means, response, |mean, y| y / mean)
    }

    fn compute_variance(&self, mean: f64) -> f64 {
        mean * mean
    }

    fn compute_deviance_scale(&self, _target_mean: f64) -> f64 {
        1.0
    }

    fn compute_null_statistic(&self, target: f64, offset: f64, _response_index: usize) -> f64 {
        Link::Log.remove_offset(target, offset)
    }

    fn solve_null_intercept(&self, mean_statistic: f64, _offsets: &[f64], _weights: &[f64]) -> f64 {
        mean_statistic.ln()
    }
}
