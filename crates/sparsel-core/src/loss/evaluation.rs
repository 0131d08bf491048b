//! A loss bound to some rows, with its value and gradient at the latest predictors.

use super::hessian::PredictorHessian;
use super::interface::Loss;
use super::response::Response;
use crate::linalg::kernels::sum_elementwise;

/// The state of a loss at one point. Its buffers are reused from one point to the next.
#[derive(Clone)]
pub(crate) struct LossEvaluation<'a> {
    loss: &'a dyn Loss,
    response: Response<'a>,
    means: Vec<f64>,
    gradient: Vec<f64>,
}

impl<'a> LossEvaluation<'a> {
    /// Binds `loss` to `response`. Only a constant Hessian is known before [`Self::evaluate`].
    pub fn new(loss: &'a dyn Loss, response: Response<'a>) -> Self {
        Self { loss, response, means: Vec::new(), gradient: Vec::new() }
    }

    /// Moves to `predictors`, and returns the loss there.
    pub fn evaluate(&mut self, predictors: Vec<f64>) -> f64 {
        self.means = predictors;
        let value = self.loss.evaluate(&mut self.means, self.response);
        self.gradient.clone_from(&self.means);
        self.loss.compute_gradient(&mut self.gradient, self.response);
        value
    }

    pub fn row_count(&self) -> usize {
        self.response.row_count()
    }

    /// The expected responses.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The gradient in the predictors.
    pub fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    /// Returns the gradient for each response in turn.
    pub fn iter_gradients(&self) -> impl Iterator<Item = &[f64]> {
        self.gradient.chunks(self.row_count())
    }

    /// Returns Σ w·g² for each response, where g is a row's gradient before weighting.
    pub fn compute_gradient_mean_squares(&self) -> impl Iterator<Item = f64> {
        self.iter_gradients().map(|gradient| {
            sum_elementwise([gradient, self.response.weights], |[gradient, w]| {
                [gradient * gradient / w.max(f64::MIN_POSITIVE)]
            })[0]
        })
    }

    pub fn compute_hessian(&self) -> PredictorHessian<'a> {
        self.loss.compute_hessian(&self.means, self.response)
    }
}
