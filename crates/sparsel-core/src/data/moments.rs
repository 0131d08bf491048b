//! Weighted means and centred cross-products, which can be merged across disjoint sets of rows.
//!
//! For sets of rows a and b whose means differ by δ, the cross-products of their union are
//! Cₐ + C_b + δδᵀ·wₐw_b/(wₐ + w_b). Gaussian selection needs nothing else from the rows.

use faer::{MatMut, MatRef};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::observations::Observations;
use crate::linalg::kernels::{add_scaled, dot, sum, sum_elementwise, update_elementwise};
use crate::linalg::{add_gram, add_product, map_stripes};
use crate::matrix::{RowIndexMap, SparseTile, Tile};
use crate::monitor::{Monitor, Unwatched};

/// Rows are multiplied in chunks of this many, which stay in cache.
const CHUNK_ROWS: usize = 512;
/// The origin is the mean of this many rows.
const ORIGIN_SAMPLE_ROWS: usize = 32;
/// Rows are split into at most this many stripes, whatever the thread count, so rounding doesn't vary.
const MAX_MOMENT_STRIPES: usize = 16;
/// The maximum number of values in all stripes' partial sums together.
const MAX_PARTIAL_SUM_VALUES: usize = 1 << 22;

/// Below this fraction of the square that it was subtracted from, an error has too few digits to compare subsets by.
pub(crate) const MIN_RESOLVED_FRACTION: f64 = 1e-9;
/// Below this fraction, it may be entirely rounding error.
pub(crate) const MIN_NONZERO_FRACTION: f64 = 1e-13;

/// The moments of some rows. The variables are the matrix's columns and, last, the target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The number of rows.
    pub row_count: usize,
    /// Their total weight.
    pub weight: f64,
    /// The sum of their squared weights.
    pub squared_weight: f64,
    /// A point near the means. Subtracting it first keeps values like 10⁹ ± 1 accurate.
    pub origin: Vec<f64>,
    /// The means minus the origin.
    pub shift: Vec<f64>,
    /// For each variable, the number of rows in which it may be non-zero.
    pub nonzero_counts: Vec<usize>,
    /// Σ w·(a − ā)(b − b̄) for each pair of variables: a lower triangle, column by column.
    products: Vec<f64>,
}

/// The scratch space that a chunk of rows is loaded into for multiplication.
enum ChunkTile {
    Dense(Tile),
    Sparse(SparseTile),
}

impl Moments {
    /// The moments of no rows.
    pub fn empty(variable_count: usize) -> Self {
        Self {
            row_count: 0,
            weight: 0.0,
            squared_weight: 0.0,
            origin: vec![0.0; variable_count],
            shift: vec![0.0; variable_count],
            nonzero_counts: vec![0; variable_count],
            products: vec![0.0; variable_count * (variable_count + 1) / 2],
        }
    }

    /// Computes the moments of each of `sets` of rows, in one pass. Rows are sorted and have positive weight.
    pub fn compute_for_sets(observations: &Observations, sets: &[&[u32]]) -> Vec<Self> {
        Self::compute_until_cancelled(observations, sets, &Unwatched)
    }

    /// As [`Self::compute_for_sets`], but incomplete if `monitor` cancels the work.
    pub(super) fn compute_until_cancelled(
        observations: &Observations,
        sets: &[&[u32]],
        monitor: &dyn Monitor,
    ) -> Vec<Self> {
        let variable_count = observations.matrix.column_count() + 1;
        let min_row_count = sets.iter().map(|rows| rows.len()).min().unwrap_or(0);
        let memory_limit = MAX_PARTIAL_SUM_VALUES / (sets.len().max(1) * variable_count * variable_count);
        let work_limit =
            (min_row_count / CHUNK_ROWS.max(8 * variable_count)).max(if sets.len() == 1 { 2 } else { 0 });
        let stripe_count =
            MAX_MOMENT_STRIPES.min(memory_limit).min(work_limit).min(min_row_count / CHUNK_ROWS) & !1;
        if stripe_count == 0 {
            let sum_set = |gram_buffers: &mut Vec<Vec<f64>>, rows: &&[u32]| {
                accumulate_sets(observations, &[rows], gram_buffers, monitor)
            };
            let sets_per_thread = sets.len().div_ceil(rayon::current_num_threads());
            return sets
                .par_iter()
                .with_min_len(sets_per_thread)
                .map_init(Vec::new, sum_set)
                .flatten_iter()
                .collect();
        }
        let stripe_moments = map_stripes(stripe_count, |stripe| {
            let parts = Vec::from_iter(sets.iter().map(|rows| &rows[stripe.get_range(rows.len())]));
            accumulate_sets(observations, &parts, &mut Vec::new(), monitor)
        });
        let merge_set = |set_index: usize| {
            Self::merge(&stripe_moments.iter().map(|stripe| &stripe[set_index]).collect::<Vec<_>>())
        };
        (0..sets.len()).into_par_iter().map(merge_set).collect()
    }

    /// Returns the moments of the union of `parts`.
    ///
    /// # Panics
    /// If there are no parts, or they differ in their number of variables.
    pub fn merge(parts: &[&Self]) -> Self {
        let variable_count = parts[0].variable_count();
        assert!(
            parts.iter().all(|part| part.variable_count() == variable_count),
            "merged moments share their variables"
        );
        let parts: Vec<&Self> = parts.iter().copied().filter(|part| part.row_count > 0).collect();
        let mut merged = Self::empty(variable_count);
        let Some(first) = parts.first() else { return merged };
        merged.origin.clone_from(&first.origin);
        merged.weight = parts.iter().map(|part| part.weight).sum();
        merged.squared_weight = parts.iter().map(|part| part.squared_weight).sum();
        let mut mean_differences: Vec<Vec<f64>> =
            parts.iter().map(|part| part.compute_shifted_means(&merged.origin)).collect();
        for (part, difference) in parts.iter().zip(&mean_differences) {
            merged.row_count += part.row_count;
            for (total, count) in merged.nonzero_counts.iter_mut().zip(&part.nonzero_counts) {
                *total += count;
            }
            add_scaled(&mut merged.shift, part.weight / merged.weight, difference);
        }
        for difference in &mut mean_differences {
            add_scaled(difference, -1.0, &merged.shift);
        }
        let mut remaining_products = &mut merged.products[..];
        let columns = (0..variable_count).map(|variable| {
            remaining_products.split_off_mut(..variable_count - variable).unwrap_or_default()
        });
        Vec::from_iter(columns).into_par_iter().enumerate().with_min_len(64).for_each(
            |(variable, column)| {
                for (part, difference) in parts.iter().zip(&mean_differences) {
                    let weighted_difference = part.weight * difference[variable];
                    update_elementwise(
                        column,
                        [part.get_lower_column(variable), &difference[variable..]],
                        move |sum, [product, difference]| sum + product + weighted_difference * difference,
                    );
                }
            },
        );
        merged
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.origin.len()
    }

    /// Returns each variable's mean minus its entry of `centres`.
    pub fn compute_shifted_means(&self, centres: &[f64]) -> Vec<f64> {
        (0..self.variable_count())
            .map(|variable| (self.origin[variable] - centres[variable]) + self.shift[variable])
            .collect()
    }

    /// The weighted mean of one variable.
    pub fn mean(&self, variable: usize) -> f64 {
        self.origin[variable] + self.shift[variable]
    }

    /// The weighted 1/n covariance of two variables.
    pub fn covariance(&self, a: usize, b: usize) -> f64 {
        self.get_lower_column(a.min(b))[a.abs_diff(b)] / self.weight
    }

    /// The centred products of `variable` with itself and with each later one.
    #[inline]
    pub(crate) fn get_lower_column(&self, variable: usize) -> &[f64] {
        let variable_count = self.variable_count();
        &self.products[variable * (2 * variable_count + 1 - variable) / 2..][..variable_count - variable]
    }

    /// Adds the sums of a chunk of `rows`, relative to the origin, which the first chunk sets. The cross-products
    /// are added to the lower triangle of the square matrix `products`.
    fn add_chunk(
        &mut self,
        observations: &Observations,
        rows: &[u32],
        columns: &[u32],
        chunk_tile: &mut ChunkTile,
        products: MatMut<f64>,
    ) {
        let matrix = &observations.matrix;
        let variable_count = self.variable_count();
        let mut target: Vec<f64> =
            rows.iter().map(|&row| observations.compute_net_target(row as usize)).collect();
        let weights: Vec<f64> = rows.iter().map(|&row| observations.get_weight(row as usize)).collect();
        let root_weights = Vec::from_iter(weights.iter().map(|weight| weight.sqrt()));
        if self.row_count == 0 {
            let sample_size = rows.len().min(ORIGIN_SAMPLE_ROWS);
            let mut tile = Tile::default();
            tile.load(matrix, &rows[..sample_size], columns);
            let values = (0..columns.len()).map(|column| tile.column(column)).chain([&target[..sample_size]]);
            self.origin = values.map(|values| choose_origin(values, &weights[..sample_size])).collect();
        }
        let origin = &self.origin;
        update_elementwise(&mut target, [&root_weights], |y, [root_weight]| {
            (y - origin[columns.len()]) * root_weight
        });
        match chunk_tile {
            ChunkTile::Dense(tile) => {
                let centred = tile.load_all_columns(matrix, rows, columns, origin, &root_weights, &target);
                let shift = MatMut::from_column_major_slice_mut(&mut self.shift, variable_count, 1);
                add_product(
                    shift,
                    centred.transpose(),
                    MatRef::from_column_major_slice(&root_weights, rows.len(), 1),
                );
                add_gram(products, centred);
            }
            ChunkTile::Sparse(tile) => {
                tile.load(matrix, rows, columns, |column| origin[column as usize], &root_weights);
                tile.push(target.into_iter().enumerate());
                self.shift
                    .iter_mut()
                    .enumerate()
                    .for_each(|(variable, shift)| *shift += tile.dot(variable, &root_weights));
                tile.add_gram(products);
            }
        }
        let mut row_map = None;
        for (variable, count) in self.nonzero_counts.iter_mut().enumerate() {
            *count += match chunk_tile {
                _ if variable == columns.len() || !matrix.is_sparse(variable) => rows.len(),
                ChunkTile::Sparse(tile) if self.origin[variable] == 0.0 => {
                    tile.column(variable).iter().filter(|entry| entry.1 != 0.0).count()
                }
                _ => {
                    let entries = row_map
                        .get_or_insert_with(|| RowIndexMap::new(rows))
                        .iter_entries(matrix.column(variable));
                    entries.filter(|entry| entry.1 != 0.0).count()
                }
            };
        }
        self.row_count += rows.len();
        self.weight += sum(&weights);
        self.squared_weight += dot(&weights, &weights);
    }

    /// Converts the sums about the origin, and the square matrix `products`, to means and centred cross-products.
    /// Resets `products` to zero.
    fn into_centred(mut self, products: &mut [f64]) -> Self {
        let variable_count = self.variable_count();
        let weight = self.weight.max(f64::MIN_POSITIVE);
        self.shift.iter_mut().for_each(|sum| *sum /= weight);
        self.products.clear();
        for (variable, column) in products.chunks_mut(variable_count).enumerate() {
            let centred = column[variable..].iter_mut().map(std::mem::take).zip(&self.shift[variable..]);
            self.products.extend(centred.map(|(sum, shift)| sum - weight * self.shift[variable] * shift));
        }
        self
    }
}

/// Takes a chunk from each set in turn, so that interleaved sets share each cache line. The `gram_buffers` are
/// scratch space, which is left at zero for the next call.
fn accumulate_sets(
    observations: &Observations,
    sets: &[&[u32]],
    gram_buffers: &mut Vec<Vec<f64>>,
    monitor: &dyn Monitor,
) -> Vec<Moments> {
    let columns: Vec<u32> = (0..observations.matrix.column_count() as u32).collect();
    let variable_count = columns.len() + 1;
    let mut set_moments = Vec::from_iter(sets.iter().map(|_| Moments::empty(variable_count)));
    gram_buffers.resize_with(sets.len(), || vec![0.0; variable_count * variable_count]);
    let mut chunk_tile = if observations.matrix.prefers_sparse_tiles(&columns) {
        ChunkTile::Sparse(SparseTile::default())
    } else {
        ChunkTile::Dense(Tile::default())
    };
    for chunk_index in 0..sets.iter().map(|rows| rows.len().div_ceil(CHUNK_ROWS)).max().unwrap_or(0) {
        for ((moments, products), rows) in set_moments.iter_mut().zip(&mut *gram_buffers).zip(sets) {
            if let Some(rows) = rows.chunks(CHUNK_ROWS).nth(chunk_index).filter(|_| !monitor.cancelled()) {
                let products = MatMut::from_column_major_slice_mut(products, variable_count, variable_count);
                moments.add_chunk(observations, rows, &columns, &mut chunk_tile, products);
            }
        }
    }
    set_moments
        .into_iter()
        .zip(gram_buffers)
        .map(|(moments, products)| moments.into_centred(products))
        .collect()
}

/// Returns zero if over half of `values` are zero, which preserves sparsity. Otherwise returns their weighted mean,
/// computed relative to the first value so that it is exact for a constant.
fn choose_origin(values: &[f64], weights: &[f64]) -> f64 {
    if 2 * values.iter().filter(|&&value| value == 0.0).count() > values.len() {
        return 0.0;
    }
    let reference = values[0];
    let [total, weight] = sum_elementwise([values, weights], move |[x, w]| [w * (x - reference), w]);
    reference + total / weight
}
