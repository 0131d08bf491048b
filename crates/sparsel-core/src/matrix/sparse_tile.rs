//! The non-zeros of some rows and columns, for products of columns that are mostly zeros.

use faer::MatMut;
use rayon::prelude::*;

use super::Matrix;
use super::tile::{RowIndexMap, Tile};
use crate::linalg::kernels::add_scaled_sparse;

/// Columns of a product are summed in tasks of at least this many.
const COLUMNS_PER_TASK: usize = 48;

/// The sparse counterpart of a [`Tile`].
#[derive(Debug, Default)]
pub(crate) struct SparseTile {
    /// Column j holds the (row, value) `entries[starts[j]..starts[j + 1]]`.
    starts: Vec<usize>,
    entries: Vec<(u32, f64)>,
    row_count: usize,
}

/// The same non-zeros in compressed sparse row (CSR) format.
struct CsrTile {
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
    /// The offset in `columns` and `values` of each of the [`SparseTile`]'s entries.
    offset_by_entry: Vec<u32>,
}

impl SparseTile {
    /// As [`Tile::load_centred`]. A sparse column costs only its non-zeros if its centre is zero.
    pub fn load(
        &mut self,
        matrix: &Matrix,
        rows: &[u32],
        columns: &[u32],
        get_centre: impl Fn(u32) -> f64,
        factors: &[f64],
    ) {
        let is_dense = |&column: &u32| !matrix.is_sparse(column as usize) || get_centre(column) != 0.0;
        let dense_columns = Vec::from_iter(columns.iter().copied().filter(is_dense));
        let mut tile = Tile::default();
        tile.reshape(rows.len(), dense_columns.len());
        tile.fill(matrix, rows, &dense_columns, &get_centre, factors);
        let row_map = RowIndexMap::new(rows);
        let mut dense_index = 0;
        self.starts = vec![0];
        self.row_count = rows.len();
        self.entries.clear();
        for column in columns {
            if is_dense(column) {
                self.push(tile.column(dense_index).iter().copied().enumerate());
                dense_index += 1;
            } else {
                let entries = row_map.iter_entries(matrix.column(*column as usize));
                entries.for_each(|(tile_row, value)| {
                    self.entries.push((tile_row as u32, value * factors[tile_row]))
                });
                self.starts.push(self.entries.len());
            }
        }
    }

    /// Appends a column of (row, value) `entries`.
    pub fn push(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        self.entries.extend(entries.filter(|entry| entry.1 != 0.0).map(|(row, value)| (row as u32, value)));
        self.starts.push(self.entries.len());
    }

    /// The (row, value) entries of one column.
    pub fn column(&self, column: usize) -> &[(u32, f64)] {
        &self.entries[self.starts[column]..self.starts[column + 1]]
    }

    /// The product of one column with `vector`.
    pub fn dot(&self, column: usize, vector: &[f64]) -> f64 {
        self.column(column).iter().map(|&(row, value)| value * vector[row as usize]).sum()
    }

    /// The lower triangle of `out` += aᵀa: each non-zero multiplies only itself and the later ones of its row.
    pub fn add_gram(&self, out: MatMut<f64>) {
        let csr = self.to_csr();
        csr.add_product(out, self, |entry, _| csr.offset_by_entry[entry] as usize);
    }

    /// `out` += aᵀ·`right`.
    pub fn add_product(&self, out: MatMut<f64>, right: &Self) {
        let csr = self.to_csr();
        csr.add_product(out, right, |_, row| csr.starts[row]);
    }

    fn to_csr(&self) -> CsrTile {
        let entry_count = self.entries.len();
        let mut starts = vec![0; self.row_count + 1];
        self.entries.iter().for_each(|&(row, _)| starts[row as usize + 1] += 1);
        (0..self.row_count).for_each(|row| starts[row + 1] += starts[row]);
        let mut next_offsets = starts.clone();
        let mut offset_by_entry = Vec::with_capacity(entry_count);
        let (mut columns, mut values) = (vec![0; entry_count], vec![0.0; entry_count]);
        for column in 0..self.starts.len() - 1 {
            for &(row, value) in self.column(column) {
                let offset = &mut next_offsets[row as usize];
                (columns[*offset], values[*offset]) = (column as u32, value);
                offset_by_entry.push(*offset as u32);
                *offset += 1;
            }
        }
        CsrTile { starts, columns, values, offset_by_entry }
    }
}

impl CsrTile {
    /// Multiplies each entry of `right` by this tile's entries in its row, from `get_start_offset`(entry, row) on.
    fn add_product(
        &self,
        out: MatMut<f64>,
        right: &SparseTile,
        get_start_offset: impl Fn(usize, usize) -> usize + Sync,
    ) {
        out.par_col_iter_mut()
            .enumerate()
            .with_min_len(COLUMNS_PER_TASK)
            .with_max_len(COLUMNS_PER_TASK)
            .for_each(|(column, out)| {
                let out = out.try_as_col_major_mut().expect("products are stored by columns").as_slice_mut();
                for (entry, &(row, value)) in (right.starts[column]..).zip(right.column(column)) {
                    let range = get_start_offset(entry, row as usize)..self.starts[row as usize + 1];
                    add_scaled_sparse(out, value, &self.columns[range.clone()], &self.values[range]);
                }
            });
    }
}
