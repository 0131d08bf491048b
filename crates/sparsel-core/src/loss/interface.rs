//! The trait that every loss implements.

use std::fmt::Debug;

use super::hessian::PredictorHessian;
use super::properties::LossProperties;
use super::response::Response;

/// A loss function with its link. Every sum over rows is weighted.
pub trait Loss: Send + Sync + Debug {
    /// What the rest of the crate may assume about it.
    fn properties(&self) -> LossProperties;

    /// Returns the loss, and replaces `predictors` by the expected responses, in one fused pass.
    fn evaluate(&self, predictors: &mut [f64], response: Response) -> f64;

    /// Replaces the expected responses `means` by the gradient in the predictors.
    fn compute_gradient(&self, means: &mut [f64], response: Response);

    /// Returns the Hessian in the predictors, at the expected responses `means`.
    fn compute_hessian<'a>(&self, means: &[f64], response: Response<'a>) -> PredictorHessian<'a>;

    /// Returns the variance function V(μ): the variance of a response of this `mean`, at a dispersion of 1.
    fn compute_variance(&self, mean: f64) -> f64;

    /// Returns the order of magnitude of a row's deviance and gradient, for a target of this mean.
    /// Tolerances are relative to it.
    fn compute_deviance_scale(&self, target_mean: f64) -> f64;

    /// Returns a row's sufficient statistic for one intercept of the model without features.
    fn compute_null_statistic(&self, target: f64, offset: f64, response_index: usize) -> f64;

    /// Returns that intercept, from the weighted mean of the statistic. `offsets` and their `weights` are those of
    /// the rows, or empty without an offset.
    fn solve_null_intercept(&self, mean_statistic: f64, offsets: &[f64], weights: &[f64]) -> f64;

    /// Returns the deviance of rows that were not fitted on. It overwrites `predictors`.
    fn compute_held_out_deviance(&self, predictors: &mut [f64], response: Response) -> f64 {
        2.0 * self.evaluate(predictors, response)
    }
}

impl dyn Loss + '_ {
    /// Returns Pearson's statistic Σ w·(y − μ)²/V(μ), for a loss of one response. It overwrites `predictors`.
    pub(crate) fn compute_pearson_statistic(&self, predictors: &mut [f64], response: Response) -> f64 {
        self.evaluate(predictors, response);
        let rows = predictors.iter().zip(response.target).zip(response.weights);
        rows.map(|((&mean, y), w)| {
            w * (y - mean).powi(2) / self.compute_variance(mean).max(f64::MIN_POSITIVE)
        })
        .sum()
    }

    /// Returns the Fisher information of one row of weight 1 with the expected responses `means`. The Hessian of a
    /// generalised linear model is linear in the target, so this is the Hessian where the target equals its mean.
    pub(crate) fn compute_fisher_information<'a>(&self, means: &'a [f64]) -> PredictorHessian<'a> {
        self.compute_hessian(means, Response { target: &means[..1], weights: &[1.0] })
    }
}
