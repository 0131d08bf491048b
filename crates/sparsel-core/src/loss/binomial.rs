//! The logistic loss: μ = 1/(1 + e^−η), and the loss is ln(1 + e^η) − yη.

use super::canonical::{compute_clipped_deviance, compute_weighted_residuals, solve_intercept};
use super::hessian::PredictorHessian;
use super::interface::Loss;
use super::link::{Link, compute_sigmoid};
use super::properties::{Dispersion, LossProperties};
use super::response::Response;
use crate::linalg::elementary::{exp, ln};
use crate::linalg::kernels::{dot, sum_elementwise, update_elementwise};

/// Logistic regression, for a target of 0 or 1.
#[derive(Debug, Clone, Copy)]
pub struct Binomial;

impl Loss for Binomial {
    fn properties(&self) -> LossProperties {
        LossProperties {
            response_count: 1,
            link: Link::Logit,
            is_least_squares: false,
            has_constant_hessian: false,
            is_row_separable: true,
            dispersion: Dispersion::Fixed,
        }
    }

    fn evaluate(&self, predictors: &mut [f64], Response { target, weights }: Response) -> f64 {
        // ln(1 + e^η) = max(η, 0) + ln(1 + e^−|η|), which can't overflow.
        let mut terms = vec![0.0; target.len()];
        update_elementwise(
            &mut terms,
            [predictors],
            #[inline(always)]
            |_, [eta]| exp(-eta.abs()),
        );
        let [linear_part] =
            sum_elementwise([predictors, target, weights], |[eta, y, w]| [w * (eta.max(0.0) - y * eta)]);
        update_elementwise(predictors, [&terms], |eta, [odds]| compute_sigmoid(eta, odds));
        update_elementwise(
            &mut terms,
            [],
            #[inline(always)]
            |odds, []| ln(1.0 + odds),
        );
        linear_part + dot(&terms, weights)
    }

    fn compute_gradient(&self, means: &mut [f64], response: Response) {
        compute_weighted_residuals(means, response);
    }

    fn compute_hessian<'a>(&self, means: &[f64], response: Response<'a>) -> PredictorHessian<'a> {
        PredictorHessian::from_curvatures(means, response, |mean, _| self.compute_variance(mean))
    }

    fn compute_variance(&self, mean: f64) -> f64 {
        mean * (1.0 - mean)
    }

    fn compute_deviance_scale(&self, _target_mean: f64) -> f64 {
        1.0
    }

    fn compute_null_statistic(&self, target: f64, _offset: f64, _response_index: usize) -> f64 {
        target
    }

    fn solve_null_intercept(&self, mean_statistic: f64, offsets: &[f64], weights: &[f64]) -> f64 {
        solve_intercept(Link::Logit, |mean| self.compute_variance(mean), mean_statistic, offsets, weights)
    }

    fn compute_held_out_deviance(&self, predictors: &mut [f64], response: Response) -> f64 {
        self.evaluate(predictors, response);
        update_elementwise(
            predictors,
            [response.target],
            #[inline(always)]
            |mean, [y]| compute_clipped_deviance(if y > 0.5 { mean } else { 1.0 - mean }),
        );
        dot(predictors, response.weights)
    }
}
