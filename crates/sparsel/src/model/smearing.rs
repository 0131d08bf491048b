//! Means of a target whose logarithm was fitted.
//!
//! The exponential of the linear predictor is the target's median. The mean is that times the smearing factor
//! E[exp(residual)], which Duan's estimator takes from the training residuals.

use sparsel_core::{Design, Fit};

/// Estimates the smearing factor of `fit` on `training`, or returns `None` on overflow. For streamed rows only the
/// residual variance is available, so the residuals are assumed normal.
pub(super) fn estimate_smearing_factor(training: &Design, fit: &Fit) -> Option<f64> {
    let data = training.data();
    let rows = training.rows();
    let factor = match data.observations().zip(data.predict(rows, fit)) {
        Some((observations, predictions)) => {
            let weight_exp_residual = |(&row, prediction): (&u32, f64)| {
                data.get_weight(row) * (observations.target[row as usize] - prediction).exp()
            };
            let total_weight: f64 = rows.iter().map(|&row| data.get_weight(row)).sum();
            rows.iter().zip(predictions).map(weight_exp_residual).sum::<f64>() / total_weight
        }
        None => (data.compute_held_out_errors(rows, &[fit])[0] / 2.0).exp(),
    };
    factor.is_normal().then_some(factor)
}
