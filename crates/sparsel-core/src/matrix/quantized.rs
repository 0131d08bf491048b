//! Bounds on Xᵀr for every column, at a fraction of the cost of computing it.
//!
//! Dense columns are rounded to 16-bit levels, x = midpoint + step·(q + e) with |e| ≤ ½, and multiplied
//! in single precision. That reads a quarter of the bytes, and the error is at most a few steps times ‖r‖₁.
//! Sparse columns are multiplied exactly. Several vectors r share each read of a column.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Matrix;
use super::column::Column;
use super::tile::Tile;
use crate::linalg::kernels::{infinity_norm, run_vectorized, sum, sum_elementwise, visit_entries};

/// Columns are interleaved in panels of this many, so that no sum runs across vector lanes.
const PANEL_WIDTH: usize = 32;
/// The number of vectors that are multiplied at once.
pub(crate) const BATCH_SIZE: usize = 4;
const MAX_LEVEL: f64 = i16::MAX as f64;
/// Single-precision sums are flushed after this many rows, which bounds their rounding error.
const FLUSH_INTERVAL: usize = 512;
/// The error in steps: half a level, and rounding in `FLUSH_INTERVAL` additions of levels up to `MAX_LEVEL`.
const ERROR_STEPS: f64 = 0.51 + (FLUSH_INTERVAL + 4) as f64 * MAX_LEVEL * f32::EPSILON as f64 / 2.0;

/// One row of a panel, offset by `ZERO_POINT`. Columns j and j + `PAIR_COUNT` are the low and high half of entry j.
type PackedRow = [u32; PAIR_COUNT];
const PAIR_COUNT: usize = PANEL_WIDTH / 2;
const ZERO_POINT: u32 = 1 << 15;

/// A 16-bit copy of a matrix's dense columns.
#[derive(Debug)]
pub(crate) struct QuantizedMatrix {
    panels: Vec<Panel>,
}

#[derive(Debug)]
struct Panel {
    /// Empty if all of the panel's columns are sparse.
    levels: Vec<PackedRow>,
    /// The midpoint and step of each column.
    grids: Vec<(f64, f64)>,
}

/// Up to [`BATCH_SIZE`] vectors, interleaved by row.
struct VectorBatch {
    exact: Vec<[f64; BATCH_SIZE]>,
    /// Divided by `infinity_norms`, to fit the range of single precision.
    normalized: Vec<[f32; BATCH_SIZE]>,
    infinity_norms: [f64; BATCH_SIZE],
    sums: [f64; BATCH_SIZE],
    l1_norms: [f64; BATCH_SIZE],
}

impl VectorBatch {
    fn new(vectors: &[&[f64]]) -> Self {
        let map_vectors = |compute: &dyn Fn(&[f64]) -> f64| {
            std::array::from_fn(|k| vectors.get(k).map_or(0.0, |vector| compute(vector)))
        };
        let infinity_norms: [f64; BATCH_SIZE] =
            map_vectors(&infinity_norm).map(|norm| norm.max(f64::MIN_POSITIVE));
        let gather_row =
            |row: usize| std::array::from_fn(|k| vectors.get(k).map_or(0.0, |vector| vector[row]));
        let exact: Vec<[f64; BATCH_SIZE]> = (0..vectors[0].len()).map(gather_row).collect();
        let normalized =
            exact.iter().map(|row| std::array::from_fn(|k| (row[k] / infinity_norms[k]) as f32)).collect();
        Self {
            exact,
            normalized,
            infinity_norms,
            sums: map_vectors(&sum),
            l1_norms: map_vectors(&|vector| sum_elementwise([vector], |[r]| [r.abs()])[0]),
        }
    }
}

impl QuantizedMatrix {
    /// Quantizes `rows` of `matrix`. Vectors given to [`Self::bound_products`] must be zero on all other rows.
    pub fn new(matrix: &Matrix, rows: &[u32]) -> Self {
        let columns: Vec<u32> = (0..matrix.column_count() as u32).collect();
        let panels = columns.par_chunks(PANEL_WIDTH).map_init(Tile::default, |tile, columns| {
            if columns.iter().all(|&column| matrix.is_sparse(column as usize)) {
                return Panel { levels: Vec::new(), grids: Vec::new() };
            }
            tile.load(matrix, rows, columns);
            let mut unpacked = vec![0; PANEL_WIDTH * rows.len()];
            let lanes = unpacked.chunks_mut(rows.len()).take(columns.len()).enumerate();
            let grids = lanes.map(|(lane, levels)| quantize_column(tile.column(lane), levels)).collect();
            let (low, high) = unpacked.split_at_mut(PAIR_COUNT * rows.len());
            low.iter_mut().zip(high).for_each(|(low, high)| *low |= *high << 16);
            let mut levels = vec![[0; PAIR_COUNT]; matrix.row_count()];
            let pairs: [&[u32]; PAIR_COUNT] =
                std::array::from_fn(|pair| &low[pair * rows.len()..][..rows.len()]);
            for (index, &row) in rows.iter().enumerate() {
                levels[row as usize] = std::array::from_fn(|pair| pairs[pair][index]);
            }
            Panel { levels, grids }
        });
        Self { panels: panels.collect() }
    }

    /// Returns for each column an estimate of (x − centre)ᵀr for each of up to [`BATCH_SIZE`] `vectors` r, and
    /// a bound on the error of all those estimates.
    pub fn bound_products(
        &self,
        matrix: &Matrix,
        centres: &[f64],
        vectors: &[&[f64]],
    ) -> Vec<([f64; BATCH_SIZE], f64)> {
        let batch = VectorBatch::new(vectors);
        let max_l1_norm = infinity_norm(&batch.l1_norms);
        let mut bounds = vec![([0.0; BATCH_SIZE], 0.0); matrix.column_count()];
        let tasks = bounds.par_chunks_mut(PANEL_WIDTH).zip(&self.panels).enumerate().with_min_len(16);
        tasks.for_each(|(index, (bounds, panel))| {
            let products = (!panel.levels.is_empty())
                .then(|| pulp::Arch::new().dispatch(PanelProduct(&panel.levels, &batch.normalized)));
            for (lane, bound) in bounds.iter_mut().enumerate() {
                let column = index * PANEL_WIDTH + lane;
                let (shifted_products, midpoint, error) = match &products {
                    Some(products) => {
                        let (midpoint, step) = panel.grids[lane];
                        let shifted_products =
                            std::array::from_fn(|k| products[k][lane] * step * batch.infinity_norms[k]);
                        (shifted_products, midpoint, step * ERROR_STEPS * max_l1_norm)
                    }
                    None => (multiply_sparse(matrix.column(column), &batch.exact), 0.0, 0.0),
                };
                *bound = (
                    std::array::from_fn(|k| {
                        shifted_products[k] + (midpoint - centres[column]) * batch.sums[k]
                    }),
                    error,
                );
            }
        });
        bounds
    }
}

/// Rounds `values` to levels, and returns the grid's midpoint and step.
fn quantize_column(values: &[f64], levels: &mut [u32]) -> (f64, f64) {
    /// Adding this leaves the nearest integer in a float's low bits.
    const ROUNDING_BIAS: f64 = ((3u64 << 51) + ZERO_POINT as u64) as f64;
    run_vectorized(
        #[inline(always)]
        move || {
            let (values, levels) = (values, levels);
            let midpoint = sum(values) / values.len() as f64;
            // Magnitudes order as their bit patterns do, and an integer maximum vectorises.
            let max_deviation =
                values.iter().fold(0, |max_deviation, x| (x - midpoint).abs().to_bits().max(max_deviation));
            let step = (f64::from_bits(max_deviation) / MAX_LEVEL).max(f64::MIN_POSITIVE);
            let inverse_step = step.recip();
            for (level, x) in levels.iter_mut().zip(values) {
                *level = ((x - midpoint) * inverse_step + ROUNDING_BIAS).to_bits() as u32;
            }
            (midpoint, step)
        },
    )
}

/// The products of a panel's levels with a batch of vectors.
struct PanelProduct<'a>(&'a [PackedRow], &'a [[f32; BATCH_SIZE]]);

impl WithSimd for PanelProduct<'_> {
    type Output = [[f64; PANEL_WIDTH]; BATCH_SIZE];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        /// A float with this exponent holds an integer in its low bits.
        const INTEGER_BIAS: f32 = (1 << 23) as f32;
        let (exponent, zero) =
            (simd.splat_u32s(INTEGER_BIAS.to_bits()), simd.splat_f32s(INTEGER_BIAS + ZERO_POINT as f32));
        let (low_half, half_bits) = (simd.splat_u32s(0xFFFF), simd.splat_u32s(16));
        let mut totals = [[0.0; PANEL_WIDTH]; BATCH_SIZE];
        for (levels, vectors) in self.0.chunks(FLUSH_INTERVAL).zip(self.1.chunks(FLUSH_INTERVAL)) {
            let mut partial = [[0.0f32; PANEL_WIDTH]; BATCH_SIZE];
            let register_count = PAIR_COUNT / S::U32_LANES;
            for register_index in 0..register_count {
                let mut sums = [[simd.splat_f32s(0.0); 2]; BATCH_SIZE];
                for (levels, values) in levels.iter().zip(vectors) {
                    let pairs = S::as_simd_u32s(levels).0[register_index];
                    let halves =
                        [simd.and_u32s(pairs, low_half), simd.wrapping_dyn_shr_u32s(pairs, half_bits)];
                    for (half, bits) in halves.into_iter().enumerate() {
                        let level =
                            simd.sub_f32s(simd.transmute_f32s_u32s(simd.or_u32s(bits, exponent)), zero);
                        for (sums, &value) in sums.iter_mut().zip(values) {
                            sums[half] = simd.mul_add_e_f32s(level, simd.splat_f32s(value), sums[half]);
                        }
                    }
                }
                for (partial, [low, high]) in partial.iter_mut().zip(sums) {
                    let out = S::as_mut_simd_f32s(partial).0;
                    (out[register_index], out[register_count + register_index]) = (low, high);
                }
            }
            for (total, &partial) in totals.as_flattened_mut().iter_mut().zip(partial.as_flattened()) {
                *total += f64::from(partial);
            }
        }
        totals
    }
}

fn multiply_sparse(column: Column, vectors: &[[f64; BATCH_SIZE]]) -> [f64; BATCH_SIZE] {
    let Column::Sparse { rows, values } = column else { unreachable!("dense columns are quantized") };
    let mut sums = [[0.0; BATCH_SIZE]; 2];
    visit_entries(rows, values, |lane, row, value| {
        sums[lane % 2].iter_mut().zip(vectors[row]).for_each(|(total, r)| *total += value * r);
    });
    std::array::from_fn(|k| sums[0][k] + sums[1][k])
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const ROW_COUNT: usize = 3 * FLUSH_INTERVAL + 7;

    /// Returns the largest ratio of a product's error to its bound.
    fn measure_tightness(columns: &[Vec<f64>], vectors: &[&[f64]]) -> f64 {
        let mut matrix = Matrix::new(ROW_COUNT);
        matrix.push_columns(columns.len(), columns.concat());
        let centres = Vec::from_iter(columns.iter().map(|column| column[0]));
        let bounds = QuantizedMatrix::new(&matrix, &Vec::from_iter(0..ROW_COUNT as u32))
            .bound_products(&matrix, &centres, vectors);
        let mut ratios = Vec::new();
        for (column, (estimates, bound)) in columns.iter().zip(bounds) {
            for (vector, estimate) in vectors.iter().zip(estimates) {
                let exact: f64 = column.iter().zip(*vector).map(|(x, r)| (x - column[0]) * r).sum();
                ratios.push((estimate - exact).abs() / bound);
            }
        }
        infinity_norm(&ratios)
    }

    #[test]
    fn bound_holds_at_any_scale_and_offset_and_with_outliers() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut draw = |scale: f64, shift: f64| {
            Vec::from_iter((0..ROW_COUNT).map(|_| shift + scale * rng.random_range(-1.0..1.0)))
        };
        let mut columns =
            Vec::from_iter((0..PANEL_WIDTH as i32 + 5).map(|index| draw(10f64.powi(3 * index - 50), 0.0)));
        columns.extend([draw(1.0, 1e9), draw(1.0, 0.0)]);
        columns.last_mut().unwrap()[5] = 1e8;
        let vectors = [draw(1.0, 0.0), draw(1e-3, 1.0), draw(1e-40, 0.0), draw(1e40, 0.0)];
        for vector in &vectors {
            assert!(measure_tightness(&columns, &[vector]) <= 1.0);
        }
        assert!(measure_tightness(&columns, &vectors.each_ref().map(Vec::as_slice)) <= 1.0);
    }

    #[test]
    fn bound_holds_when_every_rounding_error_has_the_same_sign() {
        // The first two rows fix the step at 1, and the others lie almost half a step beyond a level.
        let compute_value = |row: usize| {
            let magnitude = if row < 2 { MAX_LEVEL } else { MAX_LEVEL - 1.0 + 0.499 };
            if row == ROW_COUNT - 1 { 0.0 } else { magnitude * [1.0, -1.0][row % 2] }
        };
        let column = Vec::from_iter((0..ROW_COUNT).map(compute_value));
        let vector = Vec::from_iter(column.iter().map(|value| value.signum()));
        let tightness = measure_tightness(&[column], &[&vector]);
        assert!((0.2..=1.0).contains(&tightness), "{tightness}");
    }
}
