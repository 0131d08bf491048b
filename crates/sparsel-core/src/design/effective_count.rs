//! The effective sample size, which sets the variance of a null feature's score.

use super::Design;
use crate::data::{Observations, Weighting};
use crate::linalg::kernels::dot;

/// Returns the number of equally weighted observations on which a null feature's product with the residuals r would
/// vary as much as it does on `design`. That is Σwr²/Σw²r², for weights w that sum to 1.
pub(crate) fn compute_effective_count(design: &Design) -> f64 {
    let data = design.data();
    let observation_count = design.observation_count() as f64;
    // Least squares takes r² to be constant, so that a streamed table gives the result of a loaded one.
    let effective_count = match data.observations() {
        _ if data.weighting == Weighting::Frequency => observation_count,
        Some(Observations { weights: None, .. }) => observation_count,
        Some(_) if data.loss.properties().is_least_squares => dot(design.weights(), design.weights()).recip(),
        Some(_) => estimate_from_null_gradient(design),
        None => {
            let (partitions, _) = data.cover_with_partitions(design.rows());
            data.sum_weights(design.rows()).powi(2)
                / partitions.iter().map(|partition| partition.squared_weight).sum::<f64>()
        }
    };
    observation_count.min(effective_count)
}

/// Σwr²/Σw²r² at the null model. Exposures lower it little, since r² falls as they rise.
fn estimate_from_null_gradient(design: &Design) -> f64 {
    let evaluation = design.evaluate_fit(&design.null_fit());
    evaluation.compute_gradient_mean_squares().sum::<f64>()
        / dot(evaluation.gradient(), evaluation.gradient())
}
