//! The loss's Hessian at one point, which later steps reuse.
//!
//! Between responses k and l it is Zᵀ·Hₖₗ·Z, where H is the Hessian in the predictors, and Z has a column of ones
//! for the intercept.

use faer::Mat;

use super::objective::SmoothObjective;
use crate::design::{Design, ResponseVariables, VariableLayout};
use crate::error::Result;
use crate::feature::Scale;
use crate::linalg::kernels::sum;
use crate::loss::PredictorHessian;
use crate::monitor::Monitor;
use crate::penalty::Block;

/// The Hessian, as the row weights that define it.
pub(super) struct ObjectiveHessian<'a> {
    pub design: &'a Design<'a>,
    pub layout: VariableLayout,
    pub predictor_hessian: PredictorHessian<'a>,
}

impl<'a> ObjectiveHessian<'a> {
    /// Returns the Hessian where `objective` was last evaluated.
    pub fn new(objective: &SmoothObjective<'a>) -> Self {
        Self {
            design: objective.design,
            layout: objective.layout,
            predictor_hessian: objective.evaluation.compute_hessian(),
        }
    }

    /// Returns the row weights of `response` with itself.
    pub fn get_row_weights(&self, response: usize) -> &[f64] {
        self.predictor_hessian.get_diagonal(response)
    }

    /// Returns the second derivative in a linear predictor, averaged over the rows and responses.
    pub fn compute_mean_curvature(&self) -> f64 {
        self.predictor_hessian.compute_trace() / self.layout.response_count as f64
    }

    /// Whether the Hessian is the design's Gram matrix.
    fn is_gram(&self) -> bool {
        matches!(self.predictor_hessian, PredictorHessian::Weights(_))
    }

    /// Returns the submatrix whose rows are the variables `left` and whose columns are `right`.
    pub fn try_compute_submatrix(
        &self,
        left: &[u32],
        right: &[u32],
        monitor: &dyn Monitor,
    ) -> Result<Mat<f64>> {
        if self.is_gram() {
            return self.design.try_compute_gram(left, right, monitor);
        }
        let mut hessian = Mat::zeros(left.len(), right.len());
        let left = self.layout.split_by_response(left);
        let right = self.layout.split_by_response(right);
        let has_same_variables = |responses: &[ResponseVariables]| {
            responses.iter().all(|variables| variables.has_variables_of(&responses[0]))
        };
        let softmax = self.predictor_hessian.as_softmax();
        let is_uniform = softmax.is_some() && has_same_variables(&left) && has_same_variables(&right);
        for k in 0..self.layout.response_count {
            if !is_uniform {
                self.fill_submatrices(
                    &mut hessian,
                    &[(&left[k], &right[k])],
                    self.get_row_weights(k),
                    1.0,
                    monitor,
                )?;
            }
            let Some(softmax) = softmax else { continue };
            for l in 0..k {
                let coupling = softmax.compute_coupling([k, l], is_uniform);
                self.fill_submatrices(
                    &mut hessian,
                    &[(&left[k], &right[l]), (&left[l], &right[k])],
                    &coupling,
                    -1.0,
                    monitor,
                )?;
            }
        }
        if is_uniform {
            fill_diagonal_blocks(&mut hessian, &left, &right);
        }
        Ok(hessian)
    }

    /// Fills the (rows, columns) `parts` of `hessian` with `sign`·ZᵀWZ, computing each product once.
    fn fill_submatrices(
        &self,
        hessian: &mut Mat<f64>,
        parts: &[(&ResponseVariables, &ResponseVariables)],
        weights: &[f64],
        sign: f64,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let union = |responses: Vec<&ResponseVariables>| {
            let mut coordinates: Vec<u32> =
                responses.into_iter().flat_map(|variables| variables.coordinates.iter().copied()).collect();
            coordinates.sort_unstable();
            coordinates.dedup();
            coordinates
        };
        let row_coordinates = union(parts.iter().map(|part| part.0).collect());
        let column_coordinates = union(parts.iter().map(|part| part.1).collect());
        let mut products =
            self.design.try_compute_weighted_gram(&row_coordinates, &column_coordinates, weights, monitor)?;
        // The intercept's column of ones goes last.
        let has_intercept = |get_position: fn(&(&ResponseVariables, &ResponseVariables)) -> Option<usize>| {
            parts.iter().any(|part| get_position(part).is_some())
        };
        let multiply_by_ones = |coordinates: &[u32], is_needed: bool| {
            self.design.multiply_transpose(if is_needed { coordinates } else { &[] }, weights)
        };
        let last_column = multiply_by_ones(&row_coordinates, has_intercept(|part| part.1.intercept_position));
        let last_row = if row_coordinates == column_coordinates && !last_column.is_empty() {
            last_column.clone()
        } else {
            multiply_by_ones(&column_coordinates, has_intercept(|part| part.0.intercept_position))
        };
        products.resize_with(row_coordinates.len() + 1, column_coordinates.len() + 1, |row, column| {
            match (row < row_coordinates.len(), column < column_coordinates.len()) {
                (true, _) => last_column.get(row).copied().unwrap_or_default(),
                (_, true) => last_row.get(column).copied().unwrap_or_default(),
                _ => sum(weights),
            }
        });
        let map_positions = |variables: &ResponseVariables, coordinates: &[u32]| -> Vec<(usize, usize)> {
            let source_indices = variables
                .coordinates
                .iter()
                .map(|coordinate| coordinates.partition_point(|other| other < coordinate));
            variables
                .positions
                .iter()
                .copied()
                .zip(source_indices)
                .chain(variables.intercept_position.map(|position| (position, coordinates.len())))
                .collect()
        };
        for (left, right) in parts {
            let rows = map_positions(left, &row_coordinates);
            for (column, source) in map_positions(right, &column_coordinates) {
                let destination = hessian.col_as_slice_mut(column);
                let source = products.col_as_slice(source);
                for &(row, source_row) in &rows {
                    destination[row] = sign * source[source_row];
                }
            }
        }
        Ok(())
    }

    /// Increases the `diagonal` on a `block` of several `variables` until it majorises the block's Hessian.
    pub fn majorize(&self, block: &Block, variables: &[u32], diagonal: &mut [f64]) {
        let diagonal = &mut diagonal[block.range()];
        let variables = &variables[block.range()];
        let (response, Some(first)) = self.layout.locate_variable(variables[0]) else { return };
        if self.is_gram() {
            diagonal.fill(1.0);
        } else if self.design.data().features[self.design.get_feature_of(first) as usize].scale
            == Scale::Levels
        {
            // Uncentred levels are orthogonal.
            let scaling = self.design.scaling();
            let weights = self.get_row_weights(response);
            for (entry, coordinate) in diagonal.iter_mut().zip(first..) {
                let weight = scaling.combine_columns(coordinate, |level| {
                    self.design.matrix().column(level).dot(0.0, weights)
                });
                *entry = entry.max(weight * scaling.get_terms(coordinate)[0].1);
            }
            // (a − b)² ≤ 3a²/2 + 3b² covers centring by the levels' frequencies rather than by these weights.
            let centring = 3.0 * sum(weights);
            for entry in diagonal {
                *entry = 1.5 * *entry + centring;
            }
        } else {
            let block_size = diagonal.len() as f64;
            for entry in diagonal {
                *entry *= block_size;
            }
        }
    }
}

/// Fills each class's diagonal block from its off-diagonal blocks, given that all classes have the same variables.
/// The softmax is invariant to a common shift, so each row of blocks sums to zero.
fn fill_diagonal_blocks(hessian: &mut Mat<f64>, left: &[ResponseVariables], right: &[ResponseVariables]) {
    for (k, l) in (0..left.len()).flat_map(|k| (0..left.len()).map(move |l| (k, l))).filter(|(k, l)| k != l) {
        for column in right[k].iter_positions() {
            let column = hessian.col_as_slice_mut(column);
            for (diagonal_row, other_row) in left[k].iter_positions().zip(left[l].iter_positions()) {
                column[diagonal_row] -= column[other_row];
            }
        }
    }
}
