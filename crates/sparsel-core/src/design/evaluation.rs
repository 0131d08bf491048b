//! The loss of a fitted model on a design's rows, which must be in memory.

use super::Design;
use crate::data::Observations;
use crate::fit::Fit;
use crate::linalg::kernels::update_elementwise;
use crate::loss::{LossEvaluation, Response};

impl Design<'_> {
    /// The target of all of the matrix's rows, with this design's weights.
    pub(crate) fn response(&self) -> Response<'_> {
        Response { target: &self.observations().target, weights: self.weights() }
    }

    /// Returns the linear predictors of `fit`, with the offset. They are 0 on the matrix's other rows.
    pub(crate) fn compute_predictors(&self, fit: &Fit) -> Vec<f64> {
        let Observations { matrix, offset, .. } = self.observations();
        let mut predictors = fit.compute_predictors(matrix, Some(&self.scaling.centres), offset.as_deref());
        for predictors in predictors.chunks_mut(matrix.row_count()) {
            update_elementwise(
                predictors,
                [self.weights()],
                |eta, [weight]| if weight > 0.0 { eta } else { 0.0 },
            );
        }
        predictors
    }

    /// Returns the loss at `predictors`.
    pub(crate) fn evaluate_loss(&self, predictors: Vec<f64>) -> LossEvaluation<'_> {
        let mut evaluation = LossEvaluation::new(self.loss(), self.response());
        evaluation.evaluate(predictors);
        evaluation
    }

    /// Returns the loss at the predictors of `fit`.
    pub(crate) fn evaluate_fit(&self, fit: &Fit) -> LossEvaluation<'_> {
        self.evaluate_loss(self.compute_predictors(fit))
    }
}
