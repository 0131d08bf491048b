//! The Hessian of a loss in the linear predictors.

use super::response::Response;
use super::softmax_hessian::{Contrast, MIN_CURVATURE, SoftmaxHessian};
use crate::linalg::kernels::{sum, update_elementwise};

/// The Hessian in the predictors, including the rows' weights. It is an enum so that solvers can specialise.
#[derive(Debug, Clone)]
pub enum PredictorHessian<'a> {
    /// The rows' weights themselves.
    Weights(&'a [f64]),
    /// One entry for each row.
    Diagonal(Vec<f64>),
    /// One dense block of classes for each row.
    Softmax(SoftmaxHessian<'a>),
}

impl<'a> PredictorHessian<'a> {
    /// The diagonal Hessian whose entry is a row's weight times `curvature`(mean, target).
    pub fn from_curvatures(means: &[f64], response: Response, curvature: impl Fn(f64, f64) -> f64) -> Self {
        let rows = means.iter().zip(response.target).zip(response.weights);
        Self::Diagonal(rows.map(|((&mean, &y), w)| w * (curvature(mean, y) + MIN_CURVATURE)).collect())
    }

    /// The terms between responses, if there are any.
    pub(crate) fn as_softmax(&self) -> Option<&SoftmaxHessian<'a>> {
        match self {
            Self::Softmax(softmax) => Some(softmax),
            Self::Weights(_) | Self::Diagonal(_) => None,
        }
    }

    /// Returns the diagonal for one response.
    pub(crate) fn get_diagonal(&self, response_index: usize) -> &[f64] {
        match self {
            Self::Weights(weights) => weights,
            Self::Diagonal(diagonal) => diagonal,
            Self::Softmax(softmax) => &softmax.diagonals[response_index],
        }
    }

    /// Returns the diagonal for each response in turn.
    pub(crate) fn iter_diagonals(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        let response_count = self.as_softmax().map_or(1, |softmax| softmax.diagonals.len());
        (0..response_count).map(|response_index| self.get_diagonal(response_index))
    }

    /// Returns the sum of the diagonal over all rows and responses.
    pub(crate) fn compute_trace(&self) -> f64 {
        self.iter_diagonals().map(sum).sum()
    }

    /// Returns one response's part of a diagonal matrix that bounds the Hessian from above.
    pub(crate) fn compute_majorizer(&self, response_index: usize) -> Vec<f64> {
        match self {
            Self::Weights(_) | Self::Diagonal(_) => self.get_diagonal(response_index).to_vec(),
            Self::Softmax(softmax) => softmax.compute_majorizer(response_index),
        }
    }

    /// Returns the Hessian times `vector`.
    pub(crate) fn multiply(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vector.to_vec();
        let row_count = self.get_diagonal(0).len();
        for (product, diagonal) in product.chunks_mut(row_count).zip(self.iter_diagonals()) {
            update_elementwise(product, [diagonal], |value, [curvature]| value * curvature);
        }
        if let Some(softmax) = self.as_softmax() {
            softmax.add_off_diagonal_product(vector, &mut product);
        }
        product
    }

    /// Returns combinations of the responses that can be treated as independent.
    pub(crate) fn find_contrasts(&self) -> Vec<Contrast> {
        match self {
            Self::Weights(_) | Self::Diagonal(_) => {
                vec![Contrast { direction: vec![1.0], curvature_fraction: 1.0 }]
            }
            Self::Softmax(softmax) => softmax.find_contrasts(),
        }
    }

    /// Returns each row's curvature along the unit vector `direction` of responses.
    pub(crate) fn compute_directional_curvatures(&self, direction: &[f64]) -> Vec<f64> {
        match self {
            Self::Weights(_) | Self::Diagonal(_) => self.get_diagonal(0).to_vec(),
            Self::Softmax(softmax) => softmax.compute_directional_curvatures(direction),
        }
    }
}
