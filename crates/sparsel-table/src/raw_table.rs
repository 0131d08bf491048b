//! Cells that have been read but not yet converted to a column kind.
//!
//! A cell is one `f64`: a plain number, NaN when empty, or a NaN whose payload is the code of an interned
//! string (NaN boxing). So a numeric column is already in its final form, and each distinct string is parsed
//! only once.

use std::ops::Range;
use std::slice::ChunksExact;

use rayon::prelude::*;

use crate::error::ErrorKind;
use crate::interner::StringInterner;
use crate::limits;
use crate::locations::{RowLocations, RowNumbering};

const STRING_TAG: u64 = 0x7ffc_0000;
/// With more columns than this, a block of text holds only a few dozen rows.
const WIDE_COLUMN_COUNT: usize = 1_000;

/// Returns the NaN-boxed cell for the string with this `code`.
#[inline]
pub(crate) fn box_string_code(code: u32) -> f64 {
    f64::from_bits(STRING_TAG << 32 | u64::from(code))
}

/// Returns the code of the string in `cell`, or `None` if it is a number or empty.
#[inline]
pub(crate) fn unbox_string_code(cell: f64) -> Option<usize> {
    (cell.to_bits() >> 32 == STRING_TAG).then_some(cell.to_bits() as u32 as usize)
}

/// Returns `text` without leading and trailing whitespace and zero-width characters.
pub(crate) fn trim_padding(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{200b}' | '\u{feff}'))
}

/// The type that a file's schema declares for a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StorageType {
    /// Numbers or strings.
    Scalars,
    /// Days since 1970.
    Dates,
    /// Levels, even if they look like numbers.
    Categories,
}

/// One column's cells.
#[derive(Default)]
pub(crate) struct RawColumn {
    pub(crate) values: Vec<f64>,
    pub(crate) strings: StringInterner,
    /// `None` unless the format has a schema and the column has a value.
    pub(crate) storage_type: Option<StorageType>,
    /// Whether a schema declares the column as strings, with nulls stored separately.
    pub(crate) has_string_type: bool,
}

impl RawColumn {
    /// Interns `string` and returns its cell.
    pub(crate) fn intern_string(&mut self, string: &str) -> f64 {
        box_string_code(self.strings.intern(string))
    }
}

/// The rows read so far.
pub(crate) struct RawTable {
    pub(crate) columns: Vec<RawColumn>,
    pub(crate) row_count: usize,
    pub(crate) locations: RowLocations,
    /// The first non-empty cell of the last row of text or a worksheet, whether or not its column is read.
    pub(crate) last_label: Option<String>,
    pub(crate) notices: Vec<String>,
}

impl RawTable {
    pub(crate) fn new(column_count: usize) -> Self {
        let columns = std::iter::repeat_with(RawColumn::default).take(column_count).collect();
        Self {
            columns,
            row_count: 0,
            locations: RowLocations::default(),
            last_label: None,
            notices: Vec::new(),
        }
    }

    /// Reserves capacity for `row_count` rows in total, so that columns aren't reallocated as they grow.
    pub(crate) fn reserve(&mut self, row_count: usize) {
        for RawColumn { values, .. } in &mut self.columns {
            // A corrupt file may give a huge estimate. The columns can still grow incrementally.
            if values.try_reserve_exact(row_count.saturating_sub(values.len())).is_err() {
                return;
            }
        }
    }

    /// Records `row_count` rows, numbered from `first_number`, whose cells the caller appends to the columns.
    pub(crate) fn record_rows(
        &mut self,
        row_count: usize,
        first_number: usize,
        numbering: &RowNumbering,
    ) -> Result<(), ErrorKind> {
        self.locations.start_file(self.row_count, numbering);
        self.locations.set_number(self.row_count, first_number);
        self.row_count += row_count;
        limits::check_row_count(self.row_count)
    }

    /// Appends `blocks`. `positions` gives each column's index within a block's row.
    pub(crate) fn append(
        &mut self,
        blocks: &[RawBlock],
        positions: &[usize],
        numbering: &RowNumbering,
    ) -> Result<(), ErrorKind> {
        // Eight adjacent cells share a cache line, so wide tables are transposed eight columns at a time.
        let group_size = (positions.len() / 8).clamp(1, 8);
        let added_row_count: usize = blocks.iter().map(|block| block.row_numbers.len()).sum();
        // A block of a very wide table has so few rows that a column is better copied from all blocks at once.
        let wide_blocks = blocks.iter().filter(|_| positions.len() > WIDE_COLUMN_COUNT);
        let rows: Vec<_> =
            wide_blocks.flat_map(|block| block.rows(positions.len()).map(move |row| (block, row))).collect();
        self.columns.par_chunks_mut(group_size).zip(positions.par_chunks(group_size)).for_each(
            |(columns, group_positions)| {
                for column in columns.iter_mut() {
                    column.values.reserve(added_row_count);
                }
                if positions.len() > WIDE_COLUMN_COUNT {
                    for (RawColumn { values, strings, .. }, &position) in
                        columns.iter_mut().zip(group_positions)
                    {
                        values.extend(
                            rows.iter().map(|(block, row)| block.intern_cell(row[position], strings)),
                        );
                    }
                    return;
                }
                for block in blocks {
                    for (column, &position) in columns.iter_mut().zip(group_positions) {
                        block.copy_column(position, positions.len(), column);
                    }
                }
            },
        );
        self.locations.start_file(self.row_count, numbering);
        for &number in blocks.iter().flat_map(|block| &block.row_numbers) {
            self.locations.set_number(self.row_count, number);
            self.row_count += 1;
        }
        if let Some(label) = blocks.iter().rev().find_map(|block| block.last_label.clone()) {
            self.last_label = Some(label);
        }
        limits::check_row_count(self.row_count)
    }
}

/// Consecutive rows in row-major order.
#[derive(Default)]
pub(crate) struct RawBlock {
    pub(crate) cells: Vec<f64>,
    /// Each row's number in the file.
    pub(crate) row_numbers: Vec<usize>,
    pub(crate) last_label: Option<String>,
    text: String,
    string_ranges: Vec<Range<usize>>,
}

impl RawBlock {
    /// Returns a row of `width` missing values for each of `row_numbers`.
    pub(crate) fn from_empty_rows(row_numbers: Vec<usize>, width: usize) -> Self {
        Self { cells: vec![f64::NAN; row_numbers.len() * width], row_numbers, ..Self::default() }
    }

    /// Returns the cell for `string`, which is buffered until the block is appended to a raw table.
    pub(crate) fn add_string(&mut self, string: &str) -> f64 {
        if string.is_empty() {
            return f64::NAN;
        }
        self.string_ranges.push(self.text.len()..self.text.len() + string.len());
        self.text.push_str(string);
        box_string_code(self.string_ranges.len() as u32 - 1)
    }

    fn copy_column(&self, position: usize, width: usize, column: &mut RawColumn) {
        let RawColumn { values, strings, .. } = column;
        let cells = self.rows(width).map(|row| row[position]);
        if self.string_ranges.is_empty() {
            return values.extend(cells);
        }
        values.extend(cells.map(|cell| self.intern_cell(cell, strings)));
    }

    fn rows(&self, width: usize) -> ChunksExact<'_, f64> {
        self.cells.chunks_exact(width)
    }

    /// Converts one of the block's cells to a cell of the column that has these `strings`.
    #[inline]
    fn intern_cell(&self, cell: f64, strings: &mut StringInterner) -> f64 {
        unbox_string_code(cell).map_or(cell, |index| {
            box_string_code(strings.intern(&self.text[self.string_ranges[index].clone()]))
        })
    }
}
