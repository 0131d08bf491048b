//! The non-empty cells of a worksheet, and their merged ranges.

use calamine::Data;

use super::cell;
use super::markup::{Markup, contains_index};
use crate::error::{ErrorKind, bail};
use crate::limits;

/// A sparse grid. Empty cells take no memory, however distant an isolated cell is.
pub(super) struct Grid {
    /// Sorted by row, then by field.
    pub(super) cells: Vec<GridCell>,
    /// The number of columns from the first non-empty one to the last.
    pub(super) width: usize,
    /// The sheet's index of the first non-empty column.
    first_column: u32,
    markup: Markup,
}

pub(super) struct GridCell {
    row: u32,
    pub(super) field: u32,
    pub(super) value: Data,
}

impl GridCell {
    /// The 1-based row number, as a spreadsheet displays it.
    pub(super) fn row_number(&self) -> usize {
        self.row as usize + 1
    }

    fn get_position(&self) -> (u32, u32) {
        (self.row, self.field)
    }
}

impl Grid {
    /// Builds a grid from the (row, column) and the value of each cell.
    pub(super) fn new(cells: impl Iterator<Item = ((u32, u32), Data)>, markup: Markup) -> Self {
        let non_empty = cells.filter(|(_, value)| !cell::is_empty(value));
        let mut cells: Vec<_> =
            non_empty.map(|((row, field), value)| GridCell { row, field, value }).collect();
        cells.sort_by_key(GridCell::get_position);
        let first_column = cells.iter().map(|cell| cell.field).min().unwrap_or(0);
        for cell in &mut cells {
            cell.field -= first_column;
        }
        let width = cells.iter().map(|cell| cell.field as usize + 1).max().unwrap_or(0);
        Self { cells, width, first_column, markup }
    }

    /// Iterates over the cells of each non-empty row.
    pub(super) fn rows(&self) -> impl DoubleEndedIterator<Item = &[GridCell]> {
        self.cells.chunk_by(|a, b| a.row == b.row)
    }

    /// Returns the numbers of the hidden rows that have cells.
    pub(super) fn find_hidden_rows(&self) -> Vec<usize> {
        let hidden = self.rows().filter(|row| contains_index(&self.markup.hidden_rows, row[0].row));
        hidden.map(|row| row[0].row_number()).collect()
    }

    pub(super) fn is_field_hidden(&self, field: usize) -> bool {
        contains_index(&self.markup.hidden_columns, self.first_column + field as u32)
    }

    /// Returns the number of the last row that a merged cell of row `row_number` extends to.
    pub(super) fn find_merged_end(&self, row_number: usize) -> usize {
        let ranges =
            self.markup.merged_ranges.iter().filter(|range| range.start.0 as usize + 1 == row_number);
        ranges.map(|range| range.end.0 as usize + 1).fold(row_number, usize::max)
    }

    /// Copies each merged cell's value down the first column of its range.
    pub(super) fn fill_merged_down(&mut self) -> Result<(), ErrorKind> {
        self.fill_merged(|_| false)
    }

    /// Copies each merged cell's value across its range, except where it is alone in its row, as a note is.
    pub(super) fn fill_merged_across(&mut self) -> Result<(), ErrorKind> {
        self.fill_merged(|row| row.len() > 1)
    }

    /// Fills the merged ranges within the rows that have cells. `is_filled_across` chooses the rows in which more
    /// than a range's first column is filled.
    fn fill_merged(&mut self, is_filled_across: impl Fn(&[GridCell]) -> bool) -> Result<(), ErrorKind> {
        let rows: Vec<_> = self.rows().collect();
        let mut copies = Vec::new();
        let mut copied_bytes = 0;
        for range in &self.markup.merged_ranges {
            let Some(field) = range.start.1.checked_sub(self.first_column) else { continue };
            let Ok(index) = self.cells.binary_search_by_key(&(range.start.0, field), GridCell::get_position)
            else {
                continue;
            };
            let value = &self.cells[index].value;
            let last_field =
                range.end.1.saturating_sub(self.first_column).clamp(field, self.width as u32 - 1);
            let later_rows = &rows[rows.partition_point(|row| row[0].row < range.start.0)..];
            for row in later_rows.iter().take_while(|row| row[0].row <= range.end.0) {
                for field in field..=if is_filled_across(row) { last_field } else { field } {
                    copied_bytes += cell::format_cell(value).len() as u64;
                    limits::check_decompressed_size(copied_bytes)?;
                    copies.push(GridCell { row: row[0].row, field, value: value.clone() });
                }
                if copies.len() > rows.len() * self.width {
                    bail!("its merged cells overlap, so the file is corrupt");
                }
            }
        }
        if !copies.is_empty() {
            // The sort is stable, so a copy replaces any value that the merged cell hides.
            self.cells.splice(..0, copies);
            self.cells.sort_by_key(GridCell::get_position);
            self.cells.dedup_by_key(|cell| cell.get_position());
        }
        Ok(())
    }
}
