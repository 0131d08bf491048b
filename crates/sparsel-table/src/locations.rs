//! The map from a table's row indices to line or row numbers in its files.

use std::ops::Range;
use std::sync::Arc;

/// How an input numbers its rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RowNumbering {
    /// "line" in text, "row" elsewhere.
    pub(crate) unit: &'static str,
    /// The file's name, if it is one part of a directory.
    pub(crate) part: Option<Arc<str>>,
}

impl RowNumbering {
    pub(crate) fn format_location(&self, number: usize) -> String {
        match &self.part {
            Some(part) => format!("{} {number} of {part}", self.unit),
            None => format!("{} {number}", self.unit),
        }
    }
}

/// Run-length encoded row numbers, so that a file without skipped lines takes one entry.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowLocations {
    /// The first row index of each run, and its number in the file.
    runs: Vec<(usize, usize)>,
    /// The first row index of each file.
    files: Vec<(usize, RowNumbering)>,
}

impl RowLocations {
    /// Records that the rows from `row_index` on come from a file with this `numbering`.
    pub(crate) fn start_file(&mut self, row_index: usize, numbering: &RowNumbering) {
        if self.files.last().is_none_or(|(_, last)| last != numbering) {
            self.files.push((row_index, numbering.clone()));
        }
    }

    /// Records that `row_index` has this `number`, and that later rows are numbered consecutively.
    pub(crate) fn set_number(&mut self, row_index: usize, number: usize) {
        if self.runs.last().is_none_or(|&(start, first_number)| first_number + (row_index - start) != number)
        {
            self.runs.push((row_index, number));
        }
    }

    /// Returns the locations of `rows`, reindexed from 0.
    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        let mut slice = Self::default();
        for (slice_index, row_index) in rows.enumerate() {
            slice.set_number(slice_index, self.get_number(row_index));
            if let Some((_, numbering)) = find_run(&self.files, row_index) {
                slice.start_file(slice_index, numbering);
            }
        }
        slice
    }

    pub(crate) fn get_number(&self, row_index: usize) -> usize {
        find_run(&self.runs, row_index)
            .map_or(row_index + 1, |(start, first_number)| first_number + (row_index - start))
    }

    pub(crate) fn format_location(&self, row_index: usize) -> String {
        match find_run(&self.files, row_index) {
            Some((_, numbering)) => numbering.format_location(self.get_number(row_index)),
            None => format!("row {}", self.get_number(row_index)),
        }
    }
}

fn find_run<T>(runs: &[(usize, T)], row_index: usize) -> Option<&(usize, T)> {
    runs[..runs.partition_point(|(start, _)| *start <= row_index)].last()
}
