//! The Poisson loss: μ = e^η, and the loss is y·(ln y − η) − (y − μ).

use super::canonical::{compute_weighted_residuals, solve_intercept};
use super::hessian::PredictorHessian;
use super::interface::Loss;
use super::link::Link;
use super::properties::{Dispersion, LossProperties};
use super::response::Response;
use crate::linalg::elementary::{exp, ln};
use crate::linalg::kernels::{sum_elementwise, update_elementwise};

/// Log-linear regression, for a target that is never negative.
#[derive(Debug, Clone, Copy)]
pub struct Poisson;

impl Loss for Poisson {
    fn properties(&self) -> LossProperties {
        LossProperties {
            response_count: 1,
            link: Link::Log,
            is_least_squares: false,
            has_constant_hessian: false,
            is_row_separable: true,
            dispersion: Dispersion::Nominal,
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
        sum_elementwise(slices, |[mean, log_ratio, y, w]| [w * (y * log_ratio - (y - mean))])[0]
    }

    fn compute_gradient(&self, means: &mut [f64], response: Response) {
        compute_weighted_residuals(means, response);
    }

    fn compute_hessian<'a>(&self, means: &[f64], response: Response<'a>) -> PredictorHessian<'a> {
        PredictorHessian::from_curvatures(means, response, |mean, _| self.compute_variance(mean))
    }

    fn compute_variance(&self, mean: f64) -> f64 {
        mean
    }

    fn compute_deviance_scale(&self, target_mean: f64) -> f64 {
        target_mean
    }

    fn compute_null_statistic(&self, target: f64, _offset: f64, _response_index: usize) -> f64 {
        target
    }

    fn solve_null_intercept(&self, mean_statistic: f64, offsets: &[f64], weights: &[f64]) -> f64 {
        solve_intercept(Link::Log, |mean| self.compute_variance(mean), mean_statistic, offsets, weights)
    }
}
