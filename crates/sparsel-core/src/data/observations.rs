//! Encoded rows with their target, weights and offset.

use serde::{Deserialize, Serialize};

use crate::loss::Loss;
use crate::matrix::Matrix;

/// Encoded rows with their target.
#[derive(Debug, Clone)]
pub struct Observations<'a> {
    /// The columns.
    pub matrix: Matrix<'a>,
    /// The response value, or the zero-based class index. Finite in every row, used or not.
    pub target: Vec<f64>,
    /// Finite, non-negative row weights.
    pub weights: Option<Vec<f64>>,
    /// A finite fixed term of the linear predictor. Only for families with one response.
    pub offset: Option<Vec<f64>>,
}

impl Observations<'_> {
    /// The weight of `row`.
    pub fn get_weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The offset of `row`.
    pub(crate) fn get_offset(&self, row: usize) -> f64 {
        self.offset.as_ref().map_or(0.0, |offset| offset[row])
    }

    /// Returns the weighted sum over `rows` of [`Loss::compute_null_statistic`], for each response.
    pub(crate) fn sum_null_statistics(&self, rows: &[u32], loss: &dyn Loss) -> Vec<f64> {
        let sum_response = |response_index| {
            let rows = rows.iter().map(|&row| row as usize);
            rows.map(|row| {
                self.get_weight(row)
                    * loss.compute_null_statistic(self.target[row], self.get_offset(row), response_index)
            })
            .sum()
        };
        (0..loss.properties().response_count).map(sum_response).collect()
    }

    /// Returns the target minus the offset, which is what least squares fits.
    pub(crate) fn compute_net_target(&self, row: usize) -> f64 {
        self.target[row] - self.get_offset(row)
    }
}

/// The interpretation of row weights. Coefficients depend only on their ratios; criteria and tests also on their scale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Weighting {
    /// Each row is one observation.
    #[default]
    Relative,
    /// Each row represents as many observations as its weight.
    Frequency,
    /// Each row is one observation of a rate, which is a count once multiplied by the weight.
    Exposure,
}
