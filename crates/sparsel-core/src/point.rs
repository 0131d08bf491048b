//! One candidate model, with the hyperparameters that produced it.

use std::collections::BTreeMap;

use crate::fit::Fit;

/// The tuning values that gave a point, where its method has any.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Hyperparameters {
    /// The strength λ of the penalty.
    pub lambda: Option<f64>,
    /// The elastic net's mixing parameter α: the fraction of the penalty that is L1.
    pub l1_ratio: Option<f64>,
    /// The weight γ of the penalised fit in its blend with the unpenalised one.
    pub gamma: Option<f64>,
}

/// One candidate model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Point {
    /// How it was tuned.
    pub hyperparameters: Hyperparameters,
    /// The features that it uses, kept ones included, in increasing order.
    pub features: Vec<u32>,
    /// Its coefficients.
    pub fit: Fit,
    /// Its mean squared error or mean deviance on the rows it was fitted on.
    pub train_error: f64,
    /// Whether its optimality conditions were verified, or its subset proven optimal.
    pub certified: bool,
    /// For exact search, the proven relative optimality gap.
    pub gap: Option<f64>,
    /// The objective that the search minimised, if that wasn't the training error.
    pub score: Option<f64>,
    /// For a filter with a threshold, the importance of each feature that was compared with it before the refit.
    pub thresholded: BTreeMap<u32, f64>,
}
