//! Products of centred columns with vectors.

use rayon::prelude::*;

use super::Matrix;
use super::borrowed::BorrowedArray;
use super::column::Column;
use super::tile::Tile;
use crate::linalg::kernels::{
    add_centred, add_scaled_sparse, iter_centred_dots, sparse_dot, sum, sum_elementwise, update_elementwise,
};
use crate::linalg::{MAX_STRIPES, Stripe, count_stripes, map_stripes};

/// Row-major columns are gathered this many at a time, which uses whole cache lines.
const PANEL_WIDTH: usize = 32;
/// The number of multiplications that amortises the overhead of a parallel task.
pub(super) const MULTIPLICATIONS_PER_TASK: usize = 1 << 17;

impl Matrix<'_> {
    /// out += Σ β·(x − centre) over the (column, β) `terms`.
    pub(crate) fn multiply(&self, terms: &[(u32, f64)], centres: &[f64], out: &mut [f64]) {
        let mut shift = 0.0;
        let mut dense_terms = Vec::new();
        for &(index, coefficient) in terms {
            match self.get_uncached_array(index as usize).is_none().then(|| self.column(index as usize)) {
                Some(Column::Sparse { rows, values }) => {
                    add_scaled_sparse(out, coefficient, rows, values);
                    shift += coefficient * centres[index as usize];
                }
                _ => dense_terms.push((index, coefficient)),
            }
        }
        if shift != 0.0 {
            update_elementwise(out, [], move |out, []| out - shift);
        }
        let stripe_length = self
            .row_count
            .div_ceil((dense_terms.len() * self.row_count / MULTIPLICATIONS_PER_TASK).clamp(1, MAX_STRIPES))
            .max(1);
        let stripes = out.par_chunks_mut(stripe_length).enumerate();
        stripes.for_each(|(stripe, out)| {
            self.multiply_dense(stripe * stripe_length, &dense_terms, centres, out)
        });
    }

    fn multiply_dense(&self, first_row: usize, terms: &[(u32, f64)], centres: &[f64], out: &mut [f64]) {
        if let Some(array) = self.get_sole_array(terms.len()) {
            return array.multiply(first_row, terms, centres, out);
        }
        let get_term = |&(index, coefficient): &(u32, f64)| match self.column(index as usize) {
            Column::Dense(values) => Some((coefficient, &values[first_row..], centres[index as usize])),
            Column::Sparse { .. } => None,
        };
        add_centred(out, terms.iter().filter_map(get_term));
    }

    /// (x − centre)ᵀ`vector` for each of `columns`.
    pub(crate) fn multiply_transpose(&self, columns: &[u32], centres: &[f64], vector: &[f64]) -> Vec<f64> {
        if let Some(array) = self.get_sole_array(columns.len()) {
            return array.multiply_transpose(columns, centres, vector);
        }
        let vector_sum = sum(vector);
        let mut products = vec![0.0; columns.len()];
        let columns_per_task = (columns.len() * MULTIPLICATIONS_PER_TASK
            / (self.estimate_stored_count(columns.iter().copied()) + 1)
            + 1)
        .next_multiple_of(4);
        let multiply_chunk = |(out, columns): (&mut [f64], &[u32])| {
            let (mut dense_outputs, mut dense_columns) = (Vec::new(), Vec::new());
            for (out, &index) in out.iter_mut().zip(columns) {
                let centre = centres[index as usize];
                match self.column(index as usize) {
                    Column::Sparse { rows, values } => {
                        *out = sparse_dot(rows, values, vector) - centre * vector_sum
                    }
                    Column::Dense(values) => {
                        dense_outputs.push(out);
                        dense_columns.push((values, centre));
                    }
                }
            }
            iter_centred_dots(&dense_columns, vector)
                .zip(dense_outputs)
                .for_each(|(product, out)| *out = product);
        };
        products
            .par_chunks_mut(columns_per_task)
            .zip(columns.par_chunks(columns_per_task))
            .for_each(multiply_chunk);
        products
    }

    /// Applies `visit` to every column and its index, in parallel, and caches no column.
    pub fn map_columns<T: Send>(&self, visit: impl Fn(usize, Column) -> T + Sync) -> Vec<T> {
        let all_rows: Vec<u32> = (0..self.row_count as u32).collect();
        let all_columns: Vec<u32> = (0..self.column_count() as u32).collect();
        // A panel of a tall matrix is narrower, to limit the scratch memory.
        let panel_width = if self.row_count > 1 << 16 { PANEL_WIDTH / 4 } else { PANEL_WIDTH };
        let visit_panel = |tile: &mut Tile, panel: &[u32]| -> Vec<T> {
            let is_uncached = |&column: &u32| self.get_uncached_array(column as usize).is_some();
            let uncached_columns: Vec<u32> = panel.iter().copied().filter(is_uncached).collect();
            if !uncached_columns.is_empty() {
                tile.load(self, &all_rows, &uncached_columns);
            }
            let mut gathered = uncached_columns.into_iter().enumerate().peekable();
            let visit_column = |&index: &u32| match gathered.next_if(|&(_, column)| column == index) {
                Some((tile_index, _)) => visit(index as usize, Column::Dense(tile.column(tile_index))),
                None => visit(index as usize, self.column(index as usize)),
            };
            panel.iter().map(visit_column).collect()
        };
        let panels = all_columns.par_chunks(panel_width).with_min_len((1 << 12) / (self.row_count + 1) + 1);
        panels.map_init(Tile::default, visit_panel).flatten_iter().collect()
    }
}

/// The same products for an entire borrowed array, line by line.
impl BorrowedArray<'_> {
    fn multiply(&self, first_row: usize, terms: &[(u32, f64)], centres: &[f64], out: &mut [f64]) {
        if let Some(get_column) = self.get_f32_column_accessor() {
            let get_term = |&(index, coefficient): &(u32, f64)| {
                (coefficient, &get_column(index)[first_row..], centres[index as usize])
            };
            return add_centred(out, terms.iter().map(get_term));
        }
        let mut scratch = Vec::new();
        let mut coefficients = vec![0.0; self.column_count()];
        terms.iter().for_each(|&(column, coefficient)| coefficients[column as usize] += coefficient);
        for (out, row) in out.iter_mut().zip(first_row..) {
            *out += sum_elementwise(
                [self.read_row(row, &mut scratch), centres, &coefficients],
                |[x, centre, beta]| [(x - centre) * beta],
            )[0];
        }
    }

    fn multiply_transpose(&self, columns: &[u32], centres: &[f64], vector: &[f64]) -> Vec<f64> {
        if let Some(get_column) = self.get_f32_column_accessor() {
            let columns =
                Vec::from_iter(columns.iter().map(|&index| (get_column(index), centres[index as usize])));
            let tasks =
                columns.par_chunks((MULTIPLICATIONS_PER_TASK / (vector.len() + 1) + 1).next_multiple_of(4));
            return tasks.flat_map_iter(|columns| iter_centred_dots(columns, vector)).collect();
        }
        let sum_stripe = |stripe: Stripe| {
            let rows = stripe.get_range(vector.len());
            let mut products = vec![0.0; self.column_count()];
            let mut scratch = Vec::new();
            for (&value, row) in vector[rows.clone()].iter().zip(rows).filter(|(value, _)| **value != 0.0) {
                update_elementwise(
                    &mut products,
                    [self.read_row(row, &mut scratch), centres],
                    move |total, [x, centre]| total + (x - centre) * value,
                );
            }
            products
        };
        let stripes = map_stripes(
            count_stripes(vector.len(), MULTIPLICATIONS_PER_TASK / self.column_count()),
            sum_stripe,
        );
        columns.iter().map(|&column| stripes.iter().map(|products| products[column as usize]).sum()).collect()
    }
}
