//! Weighted products of centred columns with each other, XᵀWX, by the cheapest of three algorithms.

use std::ops::Range;

use faer::{Mat, MatMut};
use rayon::prelude::*;

use super::Matrix;
use super::products::MULTIPLICATIONS_PER_TASK;
use super::sparse_tile::SparseTile;
use super::tile::Tile;
use crate::error::Result;
use crate::linalg::kernels::{add_scaled, update_elementwise};
use crate::linalg::{add_gram, add_product, mirror_lower_triangle, sum_stripes};
use crate::monitor::{Monitor, Unwatched};

/// Products are summed over chunks of this many rows.
const CHUNK_ROWS: usize = 512;
/// A matrix product is about this many times faster, per value, than a product of vectors.
const BLOCKING_SPEEDUP: f64 = 12.0;
/// The cost of loading one value into a [`Tile`], in multiplications of a vector product.
const DENSE_LOAD_COST: f64 = 2.0;
/// The cost of loading one non-zero into a [`SparseTile`].
const SPARSE_LOAD_COST: f64 = 16.0;
/// The cost of weighting one row of a [`SparseTile`] and loading its entry of the column of ones.
const SPARSE_ROW_COST: f64 = 24.0;

/// The arguments of [`Matrix::compute_weighted_gram`].
struct Operands<'a> {
    left: &'a [u32],
    right: &'a [u32],
    centres: &'a [f64],
    weights: &'a [f64],
}

impl Matrix<'_> {
    /// Whether the Gram matrix of `columns` is faster to compute from a [`SparseTile`] than from a [`Tile`].
    pub(crate) fn prefers_sparse_tiles(&self, columns: &[u32]) -> bool {
        let [_, tile_cost, sparse_cost] = self.estimate_costs(columns, columns);
        sparse_cost < tile_cost
    }

    /// Returns the cost per row of [`Self::compute_weighted_gram`] by vectors, by dense tiles and by sparse tiles.
    fn estimate_costs(&self, left: &[u32], right: &[u32]) -> [f64; 3] {
        let estimate_stored_per_row = |columns: &[u32]| {
            self.estimate_stored_count(columns.iter().copied()) as f64 / self.row_count.max(1) as f64
        };
        let (height, width) = (left.len() as f64, right.len() as f64);
        let (left_stored, right_stored) = (estimate_stored_per_row(left), estimate_stored_per_row(right));
        let symmetry_factor = if left == right { 0.5 } else { 1.0 };
        [
            (left_stored + DENSE_LOAD_COST) * width,
            symmetry_factor * (height * width / BLOCKING_SPEEDUP + DENSE_LOAD_COST * (height + width)),
            symmetry_factor
                * (2.0 * left_stored * right_stored + SPARSE_LOAD_COST * (left_stored + right_stored))
                + SPARSE_ROW_COST,
        ]
    }

    /// Σ w·(a − centre)(b − centre) for each column a of `left` and b of `right`. The weights must not be negative.
    pub(crate) fn compute_weighted_gram(
        &self,
        left: &[u32],
        right: &[u32],
        centres: &[f64],
        weights: &[f64],
    ) -> Mat<f64> {
        self.try_compute_weighted_gram(left, right, centres, weights, &Unwatched)
            .expect("Unwatched never cancels")
    }

    /// As [`Self::compute_weighted_gram`], but fails if `monitor` cancels.
    pub(crate) fn try_compute_weighted_gram(
        &self,
        left: &[u32],
        right: &[u32],
        centres: &[f64],
        weights: &[f64],
        monitor: &dyn Monitor,
    ) -> Result<Mat<f64>> {
        let operands = Operands { left, right, centres, weights };
        let [vector_cost, tile_cost, sparse_cost] = self.estimate_costs(left, right);
        if vector_cost < tile_cost.min(sparse_cost) {
            self.compute_gram_by_vectors(operands, monitor)
        } else if tile_cost <= sparse_cost {
            self.compute_gram_by_tiles(operands, monitor)
        } else {
            self.compute_gram_by_sparse_tiles(operands, monitor)
        }
    }

    fn compute_gram_by_vectors(&self, operands: Operands, monitor: &dyn Monitor) -> Result<Mat<f64>> {
        let Operands { left, right, centres, weights } = operands;
        let mut products = Mat::zeros(left.len(), right.len());
        let columns_per_task =
            MULTIPLICATIONS_PER_TASK / (self.estimate_stored_count(left.iter().copied()) + 1) + 1;
        products.par_col_iter_mut().zip(right).with_min_len(columns_per_task).try_for_each(
            |(out, &index)| {
                monitor.check_cancelled()?;
                let column = self.column(index as usize);
                let centre = centres[index as usize];
                let mut weighted = vec![0.0; self.row_count];
                column.add_weighted_to(centre, 1.0, weights, &mut weighted);
                add_scaled(&mut weighted, -column.get_implicit_centre(centre), weights);
                out.iter_mut()
                    .zip(self.multiply_transpose(left, centres, &weighted))
                    .for_each(|(out, product)| *out = product);
                Ok(())
            },
        )?;
        Ok(products)
    }

    fn compute_gram_by_tiles(&self, operands: Operands, monitor: &dyn Monitor) -> Result<Mat<f64>> {
        let Operands { left, right, centres, weights } = operands;
        let add_chunk = |[left_tile, right_tile]: &mut [Tile; 2],
                         out: MatMut<f64>,
                         rows: &[u32],
                         root_weights: &[f64]| {
            left_tile.load_centred(self, rows, left, centres, root_weights);
            if left == right {
                return add_gram(out, left_tile.view());
            }
            right_tile.load_centred(self, rows, right, centres, root_weights);
            add_product(out, left_tile.view().transpose(), right_tile.view());
        };
        sum_chunks([left.len(), right.len()], left == right, weights, monitor, add_chunk)
    }

    /// Columns that are mostly zeros are loaded uncentred beside a column of ones, which centres their products.
    fn compute_gram_by_sparse_tiles(&self, operands: Operands, monitor: &dyn Monitor) -> Result<Mat<f64>> {
        let Operands { left, right, centres, weights } = operands;
        let is_mostly_zero = |column: usize| 2 * self.count_stored(column) <= self.row_count;
        let get_origin =
            |column: u32| if is_mostly_zero(column as usize) { 0.0 } else { centres[column as usize] };
        let add_chunk = |[left_tile, right_tile]: &mut [SparseTile; 2],
                         out: MatMut<f64>,
                         rows: &[u32],
                         root_weights: &[f64]| {
            let load = |tile: &mut SparseTile, columns: &[u32]| {
                tile.load(self, rows, columns, get_origin, root_weights);
                tile.push(root_weights.iter().copied().enumerate());
            };
            load(left_tile, left);
            if left == right {
                return left_tile.add_gram(out);
            }
            load(right_tile, right);
            left_tile.add_product(out, right_tile);
        };
        let (height, width) = (left.len(), right.len());
        let mut products = sum_chunks([height + 1, width + 1], left == right, weights, monitor, add_chunk)?;
        let get_shift = |&column: &u32| centres[column as usize] - get_origin(column);
        let shifts = Vec::from_iter(left.iter().map(get_shift));
        let column_sums = products.col_as_slice(width).to_vec();
        for (index, column) in right.iter().enumerate() {
            let out = products.col_as_slice_mut(index);
            add_scaled(out, -get_shift(column), &column_sums);
            let (out, total) = out.split_at_mut(height);
            add_scaled(out, -total[0], &shifts);
        }
        products.truncate(height, width);
        Ok(products)
    }
}

/// Sums `add_chunk`(scratch, total, rows, √weights) over the rows of positive weight. If `is_symmetric`,
/// `add_chunk` need only write the lower triangle.
fn sum_chunks<S: Default>(
    [height, width]: [usize; 2],
    is_symmetric: bool,
    weights: &[f64],
    monitor: &dyn Monitor,
    add_chunk: impl Fn(&mut S, MatMut<f64>, &[u32], &[f64]) + Sync,
) -> Result<Mat<f64>> {
    let rows: Vec<u32> = (0..weights.len() as u32).filter(|&row| weights[row as usize] != 0.0).collect();
    let sum_stripe = |stripe: Range<usize>| {
        let mut total = Mat::zeros(height, width);
        let mut scratch = S::default();
        for rows in rows[stripe].chunks(CHUNK_ROWS) {
            monitor.check_cancelled()?;
            let mut root_weights = Vec::from_iter(rows.iter().map(|&row| weights[row as usize]));
            update_elementwise(&mut root_weights, [], |weight, []| weight.sqrt());
            add_chunk(&mut scratch, total.as_mut(), rows, &root_weights);
        }
        Ok(total)
    };
    // Each stripe allocates a total, so it needs many times more rows than the total has columns.
    let mut total = sum_stripes(rows.len(), CHUNK_ROWS.max(16 * height.min(width)), sum_stripe)?;
    if is_symmetric {
        mirror_lower_triangle(total.as_mut());
    }
    Ok(total)
}
