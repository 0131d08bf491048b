//! The multinomial loss: μₖ = e^ηₖ / Σ e^ηₗ for each class k, and the loss is −ln μ_y.

use super::canonical::{compute_clipped_deviance, solve_intercept};
use super::hessian::PredictorHessian;
use super::interface::Loss;
use super::link::{Link, apply_softmax};
use super::properties::{Dispersion, LossProperties};
use super::response::Response;
use super::softmax_hessian::SoftmaxHessian;
use crate::linalg::elementary::ln;
use crate::linalg::kernels::{dot, update_elementwise};

/// Multinomial logistic regression in its symmetric form, for a target of 0, 1, … `class_count` − 1.
#[derive(Debug, Clone, Copy)]
pub struct Multinomial {
    /// The number of classes.
    pub class_count: usize,
}

/// Returns each row's entry of `values` for its observed class.
fn gather_observed(values: &[f64], target: &[f64]) -> Vec<f64> {
    target.iter().enumerate().map(|(row, &class)| values[class as usize * target.len() + row]).collect()
}

impl Loss for Multinomial {
    fn properties(&self) -> LossProperties {
        LossProperties {
            response_count: self.class_count,
            link: Link::Softmax,
            is_least_squares: false,
            has_constant_hessian: false,
            is_row_separable: true,
            dispersion: Dispersion::Fixed,
        }
    }

    fn evaluate(&self, predictors: &mut [f64], Response { target, weights }: Response) -> f64 {
        let mut losses = gather_observed(predictors, target);
        let (maxima, normalizers) = apply_softmax(predictors, target.len());
        update_elementwise(
            &mut losses,
            [&maxima, &normalizers],
            #[inline(always)]
            |eta, [maximum, normalizer]| maximum - eta + ln(normalizer),
        );
        dot(&losses, weights)
    }

    fn compute_gradient(&self, means: &mut [f64], Response { target, weights }: Response) {
        for (class, means) in means.chunks_mut(target.len()).enumerate() {
            update_elementwise(means, [target, weights], move |mean, [y, w]| {
                w * (mean - Link::Softmax.encode_target(y, class))
            });
        }
    }

    fn compute_hessian<'a>(&self, means: &[f64], response: Response<'a>) -> PredictorHessian<'a> {
        PredictorHessian::Softmax(SoftmaxHessian::new(means, response.weights))
    }

    fn compute_variance(&self, mean: f64) -> f64 {
        mean * (1.0 - mean)
    }

    fn compute_deviance_scale(&self, _target_mean: f64) -> f64 {
        1.0
    }

    fn compute_null_statistic(&self, target: f64, _offset: f64, class: usize) -> f64 {
        Link::Softmax.encode_target(target, class)
    }

    fn solve_null_intercept(&self, mean_statistic: f64, offsets: &[f64], weights: &[f64]) -> f64 {
        solve_intercept(Link::Softmax, |mean| self.compute_variance(mean), mean_statistic, offsets, weights)
    }

    fn compute_held_out_deviance(
        &self,
        predictors: &mut [f64],
        Response { target, weights }: Response,
    ) -> f64 {
        apply_softmax(predictors, target.len());
        let probabilities = gather_observed(predictors, target);
        dot(&Vec::from_iter(probabilities.into_iter().map(compute_clipped_deviance)), weights)
    }
}
