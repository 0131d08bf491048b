//! Splitting a table into row ranges, for operations that need much memory per row.

use std::borrow::Cow;
use std::ops::Range;

use crate::numbers::Numbers;
use crate::table::{Column, Table, Values};

impl Table {
    /// Returns consecutive slices of at most `max_row_count` rows. Only the first has the notices.
    pub fn split_rows(&self, max_row_count: usize) -> impl Iterator<Item = Cow<'_, Self>> {
        let max_row_count = max_row_count.max(1);
        (0..self.row_count.max(1)).step_by(max_row_count).map(move |start| {
            if self.row_count <= max_row_count {
                Cow::Borrowed(self)
            } else {
                Cow::Owned(self.slice(start..self.row_count.min(start + max_row_count)))
            }
        })
    }

    fn slice(&self, rows: Range<usize>) -> Self {
        let slice_column = |column: &Column| Column {
            name: column.name.clone(),
            values: column.values.slice(rows.clone()),
            reason: column.reason.clone(),
            ..*column
        };
        Self {
            source: self.source.clone(),
            row_count: rows.len(),
            columns: self.columns.iter().map(slice_column).collect(),
            header: self.header.clone(),
            notices: if rows.start == 0 { self.notices.clone() } else { Vec::new() },
            last_svmlight_index: self.last_svmlight_index,
            locations: self.locations.slice(rows),
        }
    }
}

impl Values {
    fn slice(&self, rows: Range<usize>) -> Self {
        let slice_numbers = |values: &Numbers| Numbers(values.0.slice(rows.start, rows.len()));
        match self {
            Self::Numbers(values) => Self::Numbers(slice_numbers(values)),
            Self::Dates(values) => Self::Dates(slice_numbers(values)),
            Self::Booleans(values) => Self::Booleans(values[rows].to_vec()),
            Self::Text(text) => Self::Text(rows.map(|row| text.get(row)).collect()),
            Self::Sparse { rows: row_indices, values } => {
                let [first, end] = [rows.start, rows.end]
                    .map(|bound| row_indices.partition_point(|&row| (row as usize) < bound));
                let row_indices = row_indices[first..end].iter().map(|row| row - rows.start as u32);
                Self::Sparse { rows: row_indices.collect(), values: values[first..end].to_vec() }
            }
        }
    }
}
