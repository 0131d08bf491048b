//! Sparse columns under construction.

use sparsel_core::Column;

/// Compressed sparse columns: column j holds the entries `starts[j]..starts[j + 1]`, by increasing row.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SparseColumns {
    pub starts: Vec<usize>,
    pub rows: Vec<u32>,
    pub values: Vec<f64>,
}

impl Default for SparseColumns {
    fn default() -> Self {
        Self { starts: vec![0], rows: Vec::new(), values: Vec::new() }
    }
}

impl SparseColumns {
    /// Sorts (row, column, value) entries, given by increasing row, into `column_count` columns.
    pub fn from_entries(
        column_count: usize,
        entries: impl Iterator<Item = (u32, usize, f64)> + Clone,
    ) -> Self {
        let mut starts = vec![0; column_count + 1];
        // `entries` may be a flattened iterator, for which `for_each` compiles to nested loops.

        entries.clone().for_each(|(_, column, _)| starts[column + 1] += 1);
        for column in 0..column_count {
            starts[column + 1] += starts[column];
        }
        let mut rows = vec![0; starts[column_count]];
        let mut values = vec![0.0; starts[column_count]];
        let mut next_offsets = starts.clone();
        entries.for_each(|(row, column, value)| {
            rows[next_offsets[column]] = row;
            values[next_offsets[column]] = value;
            next_offsets[column] += 1;
        });
        Self { starts, rows, values }
    }

    /// Appends a column of (row, value) entries.
    pub fn push(&mut self, entries: impl Iterator<Item = (u32, f64)>) {
        for (row, value) in entries {
            self.rows.push(row);
            self.values.push(value);
        }
        self.starts.push(self.rows.len());
    }

    /// Concatenates the columns of `parts`, in order.
    pub fn concat(parts: Vec<Self>) -> Self {
        let entry_count = parts.iter().map(|part| part.rows.len()).sum();
        let mut result = Self {
            rows: Vec::with_capacity(entry_count),
            values: Vec::with_capacity(entry_count),
            ..Self::default()
        };
        for part in parts {
            result.starts.extend(part.starts[1..].iter().map(|start| start + result.rows.len()));
            result.rows.extend(part.rows);
            result.values.extend(part.values);
        }
        result
    }

    pub fn column(&self, column: usize) -> Column<'_> {
        let entries = self.starts[column]..self.starts[column + 1];
        Column::Sparse { rows: &self.rows[entries.clone()], values: &self.values[entries] }
    }
}

/// Iterates over the stored (row, value) entries of `column`.
pub(crate) fn iter_entries(column: Column<'_>) -> impl Iterator<Item = (u32, f64)> {
    let (rows, values) = match column {
        Column::Dense(values) => (None, values),
        Column::Sparse { rows, values } => (Some(rows), values),
    };
    values
        .iter()
        .enumerate()
        .map(move |(index, &value)| (rows.map_or(index as u32, |rows| rows[index]), value))
}

/// Applies `function` to each of the `row_count` values of `column`, including implicit zeros.
pub(crate) fn map_dense(column: Column<'_>, row_count: usize, function: impl Fn(f64) -> f64) -> Vec<f64> {
    if let Column::Dense(values) = column {
        return values.iter().map(|&value| function(value)).collect();
    }
    let mut dense = vec![function(0.0); row_count];
    for (row, value) in iter_entries(column) {
        dense[row as usize] = function(value);
    }
    dense
}

/// Returns the coefficient of `column` among (column, coefficient) `terms` in order of column, or else 0.
pub(crate) fn find_coefficient(terms: &[(u32, f64)], column: usize) -> f64 {
    terms.binary_search_by_key(&column, |term| term.0 as usize).map_or(0.0, |index| terms[index].1)
}
