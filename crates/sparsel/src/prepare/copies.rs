//! Duplication of rows in an encoded matrix.

use sparsel_core::{Column, Matrix};

use crate::encode::sparse::iter_entries;

/// Returns `matrix` with a copy of each of `copied_rows` appended. A sparse column stays sparse.
pub(super) fn append_rows<'a>(matrix: Matrix<'a>, copied_rows: &[u32]) -> Matrix<'a> {
    if copied_rows.is_empty() {
        return matrix;
    }
    let mut copies_by_row = vec![Vec::new(); matrix.row_count()];
    for (copy, &row) in (matrix.row_count() as u32..).zip(copied_rows) {
        copies_by_row[row as usize].push(copy);
    }
    let mut extended = Matrix::new(matrix.row_count() + copied_rows.len());
    for column in (0..matrix.column_count()).map(|index| matrix.column(index)) {
        if let Column::Dense(values) = column {
            let copies = copied_rows.iter().map(|&row| values[row as usize]);
            extended.push_columns(1, Vec::from_iter(values.iter().copied().chain(copies)));
            continue;
        }
        let mut entries = Vec::from_iter(iter_entries(column));
        for (row, value) in iter_entries(column) {
            entries.extend(copies_by_row[row as usize].iter().map(|&copy| (copy, value)));
        }
        entries.sort_by_key(|&(row, _)| row);
        let (rows, values): (Vec<u32>, Vec<f64>) = entries.into_iter().unzip();
        extended.push_sparse(vec![0, rows.len()], rows, values);
    }
    extended
}
