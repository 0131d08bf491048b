//! Predictions of fitted models, and their held-out error: mean squared error, or mean deviance.

use faer::Mat;
use rayon::prelude::*;

use super::Data;
use super::moments::{MIN_RESOLVED_FRACTION, Moments};
use super::observations::Observations;
use super::passes::{Quantity, Stream};
use crate::error::Result;
use crate::fit::Fit;
use crate::linalg::kernels::{add_scaled, dot};
use crate::linalg::multiply_matrices;
use crate::loss::Response;
use crate::matrix::{RowIndexMap, Tile};

/// Rows are predicted in chunks of this many.
const CHUNK_ROWS: usize = 512;

/// Fits are predicted in batches of about this many coefficients.
const COEFFICIENTS_PER_BATCH: usize = 1 << 18;

/// The coefficients of many fits, as a matrix over the columns that any of them uses.
struct StackedFits {
    columns: Vec<u32>,
    /// One matrix column for each response of each fit.
    coefficients: Mat<f64>,
    intercepts: Vec<f64>,
}

impl StackedFits {
    fn new(fits: &[&Fit], column_count: usize, is_included: impl Fn(usize) -> bool) -> Self {
        let responses: Vec<&Vec<(u32, f64)>> = fits.iter().flat_map(|fit| &fit.coefficients).collect();
        let mut positions = vec![None; column_count];
        for &(column, _) in responses.iter().copied().flatten() {
            positions[column as usize] = Some(0);
        }
        let mut columns = Vec::new();
        for (column, position) in positions.iter_mut().enumerate().filter(|(_, position)| position.is_some())
        {
            *position = is_included(column).then_some(columns.len());
            columns.extend(position.map(|_| column as u32));
        }
        let mut coefficients = Mat::zeros(columns.len(), responses.len());
        for (response, terms) in responses.iter().enumerate() {
            for &(column, beta) in *terms {
                if let Some(position) = positions[column as usize] {
                    coefficients[(position, response)] = beta;
                }
            }
        }
        Self {
            columns,
            coefficients,
            intercepts: fits.iter().flat_map(|fit| fit.intercepts.iter().copied()).collect(),
        }
    }
}

impl Data<'_> {
    /// Returns the held-out error of each of `fits` on the sorted `rows`.
    pub fn compute_held_out_errors(&self, rows: &[u32], fits: &[&Fit]) -> Vec<f64> {
        let rows = self.filter_weighted_rows(rows);
        if let Some(stream) = self.stream() {
            // The `PassRunner` reports a failed pass itself.
            let queries: Vec<_> = fits.iter().map(|&fit| (&rows[..], fit)).collect();
            return self
                .average_over_stream(stream, &queries, Quantity::Deviance)
                .unwrap_or_else(|_| vec![f64::INFINITY; fits.len()]);
        }
        let Some(observations) = self.observations() else {
            return compute_errors_from_moments(&self.compute_moments(&rows), fits);
        };
        if self.has_moments_of(&rows) {
            let moments = self.compute_moments(&rows);
            let errors = compute_errors_from_moments(&moments, fits);
            // With a dominant feature, cancellation leaves the moments too few digits to rank the fits.
            let min_error =
                MIN_RESOLVED_FRACTION * moments.covariance(self.column_count(), self.column_count());
            if errors.iter().all(|&error| error >= min_error) {
                return errors;
            }
        }
        let count_terms = |fit: &&Fit| fit.coefficients.iter().map(Vec::len).sum::<usize>();
        let batch_size =
            (COEFFICIENTS_PER_BATCH / (1 + fits.iter().map(count_terms).max().unwrap_or(0))).max(16);
        let compute_deviance = |predictors: &mut [f64], response: Response| {
            self.loss.compute_held_out_deviance(predictors, response)
        };
        fits.chunks(batch_size)
            .flat_map(|fits| self.average_over_rows(observations, &rows, fits, compute_deviance))
            .collect()
    }

    /// Returns the weighted mean of the squared Pearson residuals of `fit` on the sorted `rows`, for a
    /// non-Gaussian loss.
    pub(crate) fn compute_pearson_mean_square(&self, rows: &[u32], fit: &Fit) -> Result<f64> {
        let means = match (self.observations(), self.stream()) {
            (Some(observations), _) => {
                self.average_over_rows(observations, rows, &[fit], |predictors, response| {
                    self.loss.compute_pearson_statistic(predictors, response)
                })
            }
            (_, Some(stream)) => self.average_over_stream(stream, &[(rows, fit)], Quantity::Pearson)?,
            _ => unreachable!("only the Gaussian loss works from moments alone"),
        };
        Ok(means[0])
    }

    /// Returns the weighted mean of `quantity` for each fit on its partitions, in one pass over `stream`.
    pub(crate) fn average_over_stream(
        &self,
        stream: &Stream,
        queries: &[(&[u32], &Fit)],
        quantity: Quantity,
    ) -> Result<Vec<f64>> {
        let sums = stream.compute_sums(self.column_count(), queries, quantity)?;
        Ok(sums
            .iter()
            .zip(queries)
            .map(|(sum, (partitions, _))| sum / self.sum_weights(partitions))
            .collect())
    }

    fn has_moments_of(&self, rows: &[u32]) -> bool {
        rows.len() > 2 * self.column_count()
            && self.uses_moments()
            && self.cover_with_partitions(rows).1.is_empty()
    }

    /// Returns the predicted means of `fit` on the sorted `rows`, response by response, if the rows are in memory.
    pub fn predict(&self, rows: &[u32], fit: &Fit) -> Option<Vec<f64>> {
        let observations = self.observations()?;
        let split_by_response = |rows: &[u32], predictors: &mut [f64]| {
            Vec::from_iter(predictors.chunks(rows.len()).map(<[f64]>::to_vec))
        };
        let chunks = map_linear_predictors(observations, rows, CHUNK_ROWS, &[fit], split_by_response);
        let iter_response = |response: usize| chunks.iter().flat_map(move |chunk| &chunk[0][response]);
        let mut predictions: Vec<f64> = (0..fit.intercepts.len()).flat_map(iter_response).copied().collect();
        self.loss.properties().link.apply_inverse(&mut predictions, rows.len());
        Some(predictions)
    }

    /// Returns for each of `fits` the `statistic` of its predictors on `rows`, divided by their total weight.
    fn average_over_rows(
        &self,
        observations: &Observations,
        rows: &[u32],
        fits: &[&Fit],
        statistic: impl Fn(&mut [f64], Response) -> f64 + Sync,
    ) -> Vec<f64> {
        let sum_chunk = |rows: &[u32], predictors: &mut [f64]| {
            let target: Vec<f64> = rows.iter().map(|&row| observations.target[row as usize]).collect();
            let weights: Vec<f64> = rows.iter().map(|&row| observations.get_weight(row as usize)).collect();
            statistic(predictors, Response { target: &target, weights: &weights })
        };
        let total_weight: f64 = rows.iter().map(|&row| observations.get_weight(row as usize)).sum();
        let mut means = vec![0.0; fits.len()];
        let chunk_length =
            if self.loss.properties().is_row_separable { CHUNK_ROWS } else { rows.len().max(1) };
        let chunks = map_linear_predictors(observations, rows, chunk_length, fits, sum_chunk);
        for chunk in &chunks {
            add_scaled(&mut means, total_weight.recip(), chunk);
        }
        means
    }
}

/// Applies `visit` to each chunk of `rows` and each fit's linear predictors on it. Results are indexed by chunk first.
fn map_linear_predictors<T: Send>(
    observations: &Observations,
    rows: &[u32],
    chunk_length: usize,
    fits: &[&Fit],
    visit: impl Fn(&[u32], &mut [f64]) -> T + Sync,
) -> Vec<Vec<T>> {
    let matrix = &observations.matrix;
    let dense = StackedFits::new(fits, matrix.column_count(), |column| !matrix.is_sparse(column));
    let sparse = StackedFits::new(fits, matrix.column_count(), |column| matrix.is_sparse(column));
    let sparse_by_column = sparse.coefficients.transpose().to_owned();
    let predict_chunk = |tile: &mut Tile, rows: &[u32]| {
        tile.load(matrix, rows, &dense.columns);
        // One matrix column for each row, so that a sparse value updates every fit at once.
        let mut predictors = multiply_matrices(dense.coefficients.transpose(), tile.view().transpose());
        let row_map = RowIndexMap::new(if sparse.columns.is_empty() { &[] } else { rows });
        for (index, &column) in sparse.columns.iter().enumerate() {
            for (tile_row, value) in row_map.iter_entries(matrix.column(column as usize)) {
                add_scaled(
                    predictors.col_as_slice_mut(tile_row),
                    value,
                    sparse_by_column.col_as_slice(index),
                );
            }
        }
        let get_offset = |tile_row: usize| observations.get_offset(rows[tile_row] as usize);
        let mut first_response = 0;
        let mut fit_predictors = Vec::new();
        let visit_fit = |fit: &&Fit| {
            fit_predictors.clear();
            for response in first_response..first_response + fit.intercepts.len() {
                fit_predictors.extend((0..rows.len()).map(|tile_row| {
                    predictors[(response, tile_row)] + dense.intercepts[response] + get_offset(tile_row)
                }));
            }
            first_response += fit.intercepts.len();
            visit(rows, &mut fit_predictors)
        };
        fits.iter().map(visit_fit).collect()
    };
    rows.par_chunks(chunk_length).map_init(Tile::default, predict_chunk).collect()
}

/// Returns each fit's mean squared error: the variance of its residual, plus the square of its mean.
fn compute_errors_from_moments(moments: &Moments, fits: &[&Fit]) -> Vec<f64> {
    let target_index = moments.variable_count() - 1;
    let StackedFits { columns, coefficients, intercepts } = StackedFits::new(fits, target_index, |_| true);
    let means = Vec::from_iter(columns.iter().map(|&column| moments.mean(column as usize)));
    let target_covariances =
        Vec::from_iter(columns.iter().map(|&column| moments.covariance(column as usize, target_index)));
    let covariances = Mat::from_fn(columns.len(), columns.len(), |a, b| {
        moments.covariance(columns[a] as usize, columns[b] as usize)
    });
    let fit_covariances = multiply_matrices(covariances.as_ref(), coefficients.as_ref());
    let compute_error = |fit_index: usize| {
        let beta = coefficients.col_as_slice(fit_index);
        let variance = moments.covariance(target_index, target_index) - 2.0 * dot(beta, &target_covariances)
            + dot(beta, fit_covariances.col_as_slice(fit_index));
        variance.max(0.0) + (moments.mean(target_index) - intercepts[fit_index] - dot(beta, &means)).powi(2)
    };
    (0..fits.len()).map(compute_error).collect()
}
