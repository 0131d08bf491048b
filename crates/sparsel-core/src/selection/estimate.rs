//! A held-out error with its uncertainty.

/// An estimate of the error on new rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The mean squared error, or mean deviance.
    pub error: f64,
    /// Its standard error, if there was more than one fold.
    pub standard_error: Option<f64>,
}

impl Estimate {
    /// Pools the (weight, error) of each fold.
    pub fn from_folds(folds: &[(f64, f64)]) -> Self {
        let total_weight: f64 = folds.iter().map(|(weight, _)| weight).sum();
        let compute_mean = |transform: &dyn Fn(f64) -> f64| {
            folds.iter().map(|&(weight, error)| weight * transform(error)).sum::<f64>() / total_weight
        };
        let error = compute_mean(&|error| error);
        let compute_standard_error =
            || (compute_mean(&|value| (value - error).powi(2)) / (folds.len() - 1) as f64).sqrt();
        Self { error, standard_error: (folds.len() > 1).then(compute_standard_error) }
    }
}
