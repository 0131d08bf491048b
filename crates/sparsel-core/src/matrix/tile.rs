//! A small dense copy of some rows and columns, for matrix products that run from cache.

use std::ops::Range;

use faer::MatRef;

use super::Matrix;
use super::borrowed::Order;
use super::column::Column;
use crate::linalg::kernels::update_elementwise;

/// Reusable column-major scratch space.
#[derive(Debug, Default)]
pub(crate) struct Tile {
    values: Vec<f64>,
    height: usize,
    width: usize,
    stride: usize,
}

/// Row-major values are transposed in strips of this many rows, so that both sides stay in cache.
const STRIP_HEIGHT: usize = 16;

/// Maps matrix rows to their indices in a list of distinct rows, which are their rows in a tile.
pub(crate) struct RowIndexMap {
    span: Range<usize>,
    /// The tile row of each row in `span`, or [`Self::ABSENT`].
    tile_rows: Vec<u32>,
}

impl RowIndexMap {
    const ABSENT: u32 = u32::MAX;

    pub fn new(rows: &[u32]) -> Self {
        let span = compute_span(rows);
        let mut tile_rows = vec![Self::ABSENT; span.len()];
        rows.iter().zip(0..).for_each(|(&row, tile_row)| tile_rows[row as usize - span.start] = tile_row);
        Self { span, tile_rows }
    }

    /// The tile row and value of each entry that a sparse `column` stores in these rows.
    pub fn iter_entries<'a>(&'a self, column: Column<'a>) -> impl Iterator<Item = (usize, f64)> + 'a {
        let Column::Sparse { rows, values } = column.restrict_to_rows(&self.span) else {
            unreachable!("only sparse columns have entries")
        };
        let tile_rows = rows.iter().map(|&row| self.tile_rows[row as usize - self.span.start]).zip(values);
        tile_rows
            .filter(|&(tile_row, _)| tile_row != Self::ABSENT)
            .map(|(tile_row, &value)| (tile_row as usize, value))
    }
}

fn compute_span(rows: &[u32]) -> Range<usize> {
    rows.iter().min().map_or(0, |&min_row| min_row as usize)
        ..rows.iter().max().map_or(0, |&max_row| max_row as usize + 1)
}

impl Tile {
    /// Copies the distinct `rows` of `columns`.
    pub fn load(&mut self, matrix: &Matrix, rows: &[u32], columns: &[u32]) {
        self.reshape(rows.len(), columns.len());
        self.fill(matrix, rows, columns, |_| 0.0, &vec![1.0; rows.len()]);
    }

    /// As [`Self::load`], minus each column's centre and times each row's entry of `factors`.
    pub fn load_centred(
        &mut self,
        matrix: &Matrix,
        rows: &[u32],
        columns: &[u32],
        centres: &[f64],
        factors: &[f64],
    ) {
        self.reshape(rows.len(), columns.len());
        self.fill(matrix, rows, columns, |column| centres[column as usize], factors);
    }

    /// As [`Self::load_centred`] for all of the matrix's `columns` and then `extra_column`, which is centred
    /// already, in whichever storage order is faster to fill.
    pub fn load_all_columns(
        &mut self,
        matrix: &Matrix,
        rows: &[u32],
        columns: &[u32],
        centres: &[f64],
        factors: &[f64],
        extra_column: &[f64],
    ) -> MatRef<'_, f64> {
        let width = columns.len();
        let Some(array) = matrix.get_sole_array(width).filter(|array| array.order == Order::RowMajor) else {
            self.reshape(rows.len(), width + 1);
            self.fill(matrix, rows, columns, |column| centres[column as usize], factors);
            self.column_mut(width).copy_from_slice(extra_column);
            return self.view();
        };
        self.reshape(width + 1, rows.len());
        let mut scratch = Vec::new();
        for (index, ((&row, &factor), &extra_value)) in rows.iter().zip(factors).zip(extra_column).enumerate()
        {
            let out = self.column_mut(index);
            out[width] = extra_value;
            update_elementwise(
                &mut out[..width],
                [array.read_row(row as usize, &mut scratch), centres],
                move |_, [x, centre]| (x - centre) * factor,
            );
        }
        self.view().transpose()
    }

    /// As [`Self::load_centred`], into the first columns of the current shape.
    pub fn fill(
        &mut self,
        matrix: &Matrix,
        rows: &[u32],
        columns: &[u32],
        get_centre: impl Fn(u32) -> f64,
        factors: &[f64],
    ) {
        let span = compute_span(rows);
        let is_consecutive = span.len() == rows.len() && rows.is_sorted();
        let mut row_map = None;
        let mut strided_columns = Vec::new();
        let mut scratch = Vec::new();
        for (tile_column, &index) in columns.iter().enumerate() {
            let centre = get_centre(index);
            let start = tile_column * self.stride;
            let out = &mut self.values[start..][..rows.len()];
            let contiguous = match matrix.get_uncached_array(index as usize) {
                Some((array, local_index)) if array.order == Order::RowMajor => {
                    strided_columns.push((start, array, local_index, centre));
                    continue;
                }
                Some((array, local_index)) if is_consecutive => {
                    array.read_line(local_index, span.clone(), &mut scratch)
                }
                Some((array, local_index)) => {
                    gather_rows(out, rows, factors, |row| array.get(row, local_index) - centre);
                    continue;
                }
                None => match matrix.column(index as usize) {
                    Column::Dense(values) if is_consecutive => &values[span.clone()],
                    Column::Dense(values) => {
                        gather_rows(out, rows, factors, |row| values[row] - centre);
                        continue;
                    }
                    sparse => {
                        update_elementwise(out, [factors], move |_, [factor]| -centre * factor);
                        let entries =
                            row_map.get_or_insert_with(|| RowIndexMap::new(rows)).iter_entries(sparse);
                        entries.for_each(|(tile_row, value)| {
                            out[tile_row] = (value - centre) * factors[tile_row]
                        });
                        continue;
                    }
                },
            };
            update_elementwise(out, [contiguous, factors], move |_, [x, factor]| (x - centre) * factor);
        }
        for (strip, (rows, factors)) in
            rows.chunks(STRIP_HEIGHT).zip(factors.chunks(STRIP_HEIGHT)).enumerate()
        {
            for &(start, array, local_index, centre) in &strided_columns {
                gather_rows(&mut self.values[start + strip * STRIP_HEIGHT..], rows, factors, |row| {
                    array.get(row, local_index) - centre
                });
            }
        }
    }

    /// Changes the shape. The values are unspecified, unless the only change is a smaller `width`.
    pub fn reshape(&mut self, height: usize, width: usize) {
        // An odd number of cache lines keeps the columns from competing for the same cache sets.
        let stride = (height.div_ceil(8) | 1) * 8;
        self.height = height;
        self.width = width;
        self.stride = stride;
        if self.values.len() < stride * width {
            self.values = vec![0.0; stride * width];
        }
    }

    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.stride..][..self.height]
    }

    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        &mut self.values[column * self.stride..][..self.height]
    }

    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice_with_stride(&self.values, self.height, self.width, self.stride)
    }
}

#[inline(always)]
fn gather_rows(out: &mut [f64], rows: &[u32], factors: &[f64], get_value: impl Fn(usize) -> f64) {
    out.iter_mut()
        .zip(rows)
        .zip(factors)
        .for_each(|((out, &row), factor)| *out = get_value(row as usize) * factor);
}
