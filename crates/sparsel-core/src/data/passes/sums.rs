//! The results of a [`PassRequest`], summed over blocks of rows.
//!
//! A block A holds centred columns and a column of ones. For coefficients B, one column for each response of
//! each model, the predictors are AB and the gradients are Aᵀ·w(μ − y). So many models cost two matrix products.

use faer::{MatMut, MatRef};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::request::{ModelQuery, PassRequest, Quantity};
use crate::data::observations::Observations;
use crate::linalg::kernels::{add_scaled, update_elementwise};
use crate::linalg::{add_gram, add_product};
use crate::loss::{Loss, PredictorHessian, Response};
use crate::matrix::Tile;

/// The number of rows in a block, which stays in cache while a batch of queries is evaluated on it.
const BLOCK_ROWS: usize = 512;
/// Blocks are loaded until they hold this many values together.
const MAX_LOADED_VALUES: usize = 1 << 20;
/// The number of responses in a batch of queries, which is one thread's task.
const RESPONSES_PER_BATCH: usize = 32;

/// The results of a [`PassRequest`] on some rows. The default is the empty sum.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PassSums {
    pub(crate) results: Vec<QueryResult>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct QueryResult {
    /// The loss or the deviance.
    pub value: f64,
    /// The gradient, or the lower triangle of the column-major Hessian.
    pub derivatives: Vec<f64>,
}

/// Up to [`BLOCK_ROWS`] rows of one partition.
struct RowBlock {
    partition: u32,
    tile: Tile,
    target: Vec<f64>,
    weights: Vec<f64>,
    offset: Vec<f64>,
}

impl PassSums {
    /// Adds the rows of `observations` that are listed in `partitions`.
    pub fn add(
        &mut self,
        request: &PassRequest,
        observations: &Observations,
        partitions: &[Vec<u32>],
        loss: &dyn Loss,
    ) {
        if self.results.is_empty() {
            self.results = request.queries.iter().map(QueryResult::zeros).collect();
        }
        let is_queried =
            |partition: &u32| request.queries.iter().any(|query| query.partitions.contains(partition));
        let queried = (0..).zip(partitions).filter(|(partition, _)| is_queried(partition));
        let chunks: Vec<_> = queried
            .flat_map(|(partition, rows)| rows.chunks(BLOCK_ROWS).map(move |rows| (partition, rows)))
            .collect();
        let mut batches =
            split_into_batches(&request.queries, &mut self.results, loss.properties().response_count);
        for chunks in chunks.chunks(MAX_LOADED_VALUES.div_ceil(BLOCK_ROWS * (request.centres.len() + 1))) {
            let blocks: Vec<_> = chunks
                .par_iter()
                .map(|&(partition, rows)| RowBlock::new(observations, partition, rows, &request.centres))
                .collect();
            batches
                .par_iter_mut()
                .with_max_len(1)
                .for_each(|(queries, results)| evaluate_batch(queries, results, &blocks, loss));
        }
    }

    /// Adds the sums of `other` rows.
    pub fn merge(&mut self, other: Self) {
        if self.results.is_empty() {
            *self = other;
            return;
        }
        for (result, other_result) in self.results.iter_mut().zip(other.results) {
            result.value += other_result.value;
            add_scaled(&mut result.derivatives, 1.0, &other_result.derivatives);
        }
    }
}

impl QueryResult {
    fn zeros(query: &ModelQuery) -> Self {
        let length = match query.quantity {
            Quantity::Gradient => query.coefficients.len(),
            Quantity::Hessian => query.coefficients.len().pow(2),
            Quantity::Deviance | Quantity::Pearson => 0,
        };
        Self { value: 0.0, derivatives: vec![0.0; length] }
    }
}

/// Groups consecutive `queries` for one quantity on the same partitions, with their `results`. Each Hessian query
/// is a separate batch.
fn split_into_batches<'a>(
    queries: &'a [ModelQuery],
    mut results: &'a mut [QueryResult],
    response_count: usize,
) -> Vec<(&'a [ModelQuery], &'a mut [QueryResult])> {
    let groups = queries.chunk_by(|a, b| {
        a.quantity != Quantity::Hessian && a.quantity == b.quantity && a.partitions == b.partitions
    });
    let attach_results =
        |batch: &'a [ModelQuery]| (batch, results.split_off_mut(..batch.len()).unwrap_or_default());
    groups
        .flat_map(|group| group.chunks(RESPONSES_PER_BATCH.div_ceil(response_count)))
        .map(attach_results)
        .collect()
}

/// Adds `blocks` to the `results` of one batch.
fn evaluate_batch(queries: &[ModelQuery], results: &mut [QueryResult], blocks: &[RowBlock], loss: &dyn Loss) {
    let ModelQuery { partitions, quantity, .. } = &queries[0];
    let coefficient_count = queries[0].coefficients.len();
    let response_count = loss.properties().response_count;
    let stride = coefficient_count / response_count;
    let width = queries.len() * response_count;
    let coefficients: Vec<f64> = queries.iter().flat_map(|query| &query.coefficients).copied().collect();
    let mut gradients = vec![0.0; coefficients.len()];
    let mut predictors = Vec::new();
    for block in blocks.iter().filter(|block| partitions.contains(&block.partition)) {
        let RowBlock { tile, target, weights, offset, .. } = block;
        let response = Response { target, weights };
        let row_count = target.len();
        predictors.clear();
        for _ in 0..width {
            predictors.extend_from_slice(offset);
        }
        let coefficient_matrix = MatRef::from_column_major_slice(&coefficients, stride, width);
        add_product(
            MatMut::from_column_major_slice_mut(&mut predictors, row_count, width),
            tile.view(),
            coefficient_matrix,
        );
        for (model_predictors, result) in predictors.chunks_mut(row_count * response_count).zip(&mut *results)
        {
            result.value += match quantity {
                Quantity::Deviance => loss.compute_held_out_deviance(model_predictors, response),
                Quantity::Pearson => loss.compute_pearson_statistic(model_predictors, response),
                _ => loss.evaluate(model_predictors, response),
            };
            match quantity {
                Quantity::Gradient => loss.compute_gradient(model_predictors, response),
                Quantity::Hessian => block
                    .add_hessian(&loss.compute_hessian(model_predictors, response), &mut result.derivatives),
                Quantity::Deviance | Quantity::Pearson => {}
            }
        }
        if *quantity == Quantity::Gradient {
            let predictor_gradients = MatRef::from_column_major_slice(&predictors, row_count, width);
            add_product(
                MatMut::from_column_major_slice_mut(&mut gradients, stride, width),
                tile.view().transpose(),
                predictor_gradients,
            );
        }
    }
    if *quantity == Quantity::Gradient {
        for (result, gradient) in results.iter_mut().zip(gradients.chunks(coefficient_count)) {
            add_scaled(&mut result.derivatives, 1.0, gradient);
        }
    }
}

impl RowBlock {
    fn new(observations: &Observations, partition: u32, rows: &[u32], centres: &[f64]) -> Self {
        let mut tile = Tile::default();
        tile.reshape(rows.len(), centres.len() + 1);
        let columns = Vec::from_iter(0..centres.len() as u32);
        let ones = vec![1.0; rows.len()];
        tile.fill(&observations.matrix, rows, &columns, |column| centres[column as usize], &ones);
        tile.column_mut(centres.len()).fill(1.0);
        let gather = |get_value: &dyn Fn(usize) -> f64| {
            Vec::from_iter(rows.iter().map(|&row| get_value(row as usize)))
        };
        Self {
            partition,
            tile,
            target: gather(&|row| observations.target[row]),
            weights: gather(&|row| observations.get_weight(row)),
            offset: gather(&|row| observations.get_offset(row)),
        }
    }

    /// Adds the lower triangle of Aᵀ·`predictor_hessian`·A to the column-major `hessian`.
    fn add_hessian(&self, predictor_hessian: &PredictorHessian, hessian: &mut [f64]) {
        let stride = self.tile.view().ncols();
        let size = stride * predictor_hessian.iter_diagonals().len();
        let mut hessian = MatMut::from_column_major_slice_mut(hessian, size, size);
        let mut scaled = Tile::default();
        scaled.reshape(self.target.len(), stride);
        let scale_rows = |scaled: &mut Tile, factors: &[f64]| {
            for column in 0..stride {
                update_elementwise(
                    scaled.column_mut(column),
                    [self.tile.column(column), factors],
                    |_, [x, factor]| x * factor,
                );
            }
        };
        for (response_index, diagonal) in predictor_hessian.iter_diagonals().enumerate() {
            let mut factors = diagonal.to_vec();
            update_elementwise(&mut factors, [], |curvature, []| curvature.sqrt());
            scale_rows(&mut scaled, &factors);
            let start = response_index * stride;
            add_gram(hessian.as_mut().submatrix_mut(start, start, stride, stride), scaled.view());
            let Some(softmax) = predictor_hessian.as_softmax() else { continue };
            for other_index in 0..response_index {
                update_elementwise(
                    &mut factors,
                    [&softmax.compute_coupling([response_index, other_index], false)],
                    |_, [coupling]| -coupling,
                );
                scale_rows(&mut scaled, &factors);
                let coupling_block =
                    hessian.as_mut().submatrix_mut(start, other_index * stride, stride, stride);
                add_product(coupling_block, scaled.view().transpose(), self.tile.view());
            }
        }
    }
}
