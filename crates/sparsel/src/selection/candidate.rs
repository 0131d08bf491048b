//! One of the candidate models on a selection's path.

use serde::{Deserialize, Serialize};
use sparsel_core::{Estimate, Point};

use crate::encode::sparse::find_coefficient;

/// A model on the path, with its errors. [`Selection`](crate::Selection) names its features and columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The strength λ of the penalty.
    pub lambda: Option<f64>,
    /// The fraction α of the penalty that is L1.
    pub l1_ratio: Option<f64>,
    /// The weight γ of the penalised fit in its blend with the unpenalised one.
    pub gamma: Option<f64>,
    /// Its features, in increasing order.
    pub features: Vec<u32>,
    /// One intercept, or one for each class of a multinomial target.
    pub intercepts: Vec<f64>,
    /// For each intercept, the non-zero (encoded column, coefficient) pairs in the data's units, by column.
    pub coefficients: Vec<Vec<(u32, f64)>>,
    /// The mean squared error or mean deviance on the training rows.
    pub train_error: f64,
    /// The same on held-out rows, if there were any and every fold reached this model.
    pub error: Option<f64>,
    /// The standard error of `error`, if there were several folds.
    pub error_se: Option<f64>,
    /// The information criterion or the caller's score, if the candidates were ranked by one.
    pub score: Option<f64>,
    /// Whether its optimality conditions were verified, or its subset proven best.
    pub certified: bool,
    /// For exact search, the proven relative optimality gap.
    pub gap: Option<f64>,
}

impl Candidate {
    pub(crate) fn new(point: Point, estimate: Option<Estimate>, score: Option<f64>) -> Self {
        let estimate = estimate.filter(|estimate| estimate.error.is_finite());
        Self {
            lambda: point.hyperparameters.lambda,
            l1_ratio: point.hyperparameters.l1_ratio,
            gamma: point.hyperparameters.gamma,
            features: point.features,
            intercepts: point.fit.intercepts,
            coefficients: point.fit.coefficients,
            train_error: point.train_error,
            error: estimate.map(|estimate| estimate.error),
            error_se: estimate.and_then(|estimate| estimate.standard_error),
            score,
            certified: point.certified,
            gap: point.gap,
        }
    }

    /// The coefficient of an encoded `column` for the response at index `response`.
    pub fn coefficient(&self, response: usize, column: usize) -> f64 {
        find_coefficient(&self.coefficients[response], column)
    }
}

/// Whether two candidates differ only in λ or size.
pub(crate) fn is_same_subpath(first: &Point, second: &Point) -> bool {
    (first.hyperparameters.l1_ratio, first.hyperparameters.gamma)
        == (second.hyperparameters.l1_ratio, second.hyperparameters.gamma)
}
