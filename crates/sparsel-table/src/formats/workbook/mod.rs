//! One worksheet of an Excel or OpenDocument workbook, as a table.

mod cell;
mod markup;
mod grid;
mod archive;
mod book;

use std::sync::Arc;

use bytes::Bytes;
use calamine::Data;

use self::cell::format_cell;
use self::grid::{Grid, GridCell};
use super::source::Source;
use crate::error::{ErrorKind, bail};
use crate::header::{self, Header, HeaderLayout, SampleRow};
use crate::limits;
use crate::locations::RowNumbering;
use crate::monitor::ReadMonitor;
use crate::names::quote_text;
use crate::options::ReadOptions;
use crate::plan::ColumnPlan;
use crate::raw_table::{RawBlock, RawTable};
use crate::repeated_header;

pub(super) struct WorksheetSource {
    header: Header,
    /// The cells below the header.
    body: Grid,
    /// The numbers of the rows to read: those of `body`, and under `keep_empty_records` the empty ones among them.
    row_numbers: Vec<usize>,
    fields: Vec<usize>,
    numbering: RowNumbering,
}

impl WorksheetSource {
    pub(super) fn open(
        bytes: Bytes,
        part: Option<Arc<str>>,
        options: &ReadOptions,
        monitor: &ReadMonitor,
    ) -> Result<Self, ErrorKind> {
        let (mut grid, notice) = book::read_sheet(bytes, options.sheet.as_deref(), monitor)?;
        limits::check_column_count(grid.width)?;
        let is_skipped = |number| options.skip_lines.contains(&number);
        check_cell_count(grid.rows().filter(|row| !is_skipped(row[0].row_number())).count(), grid.width)?;
        // A merged title must not be mistaken for the header, so cells are filled across only once that is found.
        grid.fill_merged_down()?;
        grid.cells.retain(|cell| !is_skipped(cell.row_number()));
        let to_sample_row = |row_cells: &[GridCell]| {
            let mut cells = vec![String::new(); grid.width];
            for cell in row_cells {
                cells[cell.field as usize] = format_cell(&cell.value).into();
            }
            SampleRow { number: row_cells[0].row_number(), cells }
        };
        let top_rows = grid.rows().filter(|row| row[0].row_number() >= options.header_line.unwrap_or(0));
        let sample = header::sample_rows(top_rows.map(to_sample_row));
        let layout = HeaderLayout::find(&sample, options.header_line, "row")?;
        grid.cells.retain(|cell| cell.row_number() > layout.header_number);
        let repeated_headers = layout.distinctive_cells.map_or(Vec::new(), |names| find_rows(&grid, names));
        grid.cells.retain(|cell| repeated_headers.binary_search(&cell.row_number()).is_err());
        let mut has_data = vec![false; grid.width];
        for cell in &grid.cells {
            has_data[cell.field as usize] = true;
        }
        let mut header = layout.build_header(grid.width, |field| has_data[field])?;
        grid.fill_merged_across()?;

        let numbering = RowNumbering { unit: "row", part };
        header.notices.extend(notice);
        header.notices.extend(repeated_header::format_notice(&repeated_headers, &numbering));
        header.notices.extend(format_hidden_notices(&grid, &header, &numbering));
        let mut row_numbers: Vec<_> = grid.rows().map(|row| row[0].row_number()).collect();
        if options.keep_empty_records
            && let (Some(&first), Some(&last)) = (row_numbers.first(), row_numbers.last())
        {
            let start = if layout.header_number == 0 {
                first
            } else {
                first.min(grid.find_merged_end(layout.header_number) + 1)
            };
            check_cell_count(last + 1 - start, grid.width)?;
            let is_record =
                |&number: &usize| !is_skipped(number) && repeated_headers.binary_search(&number).is_err();
            row_numbers = (start..=last).filter(is_record).collect();
        }
        Ok(Self { header, body: grid, row_numbers, fields: Vec::new(), numbering })
    }
}

fn check_cell_count(row_count: usize, width: usize) -> Result<(), ErrorKind> {
    if row_count.saturating_mul(width) > limits::MAX_SHEET_CELLS {
        bail!(
            "its filled rows span more than {} cells, which is the limit; save it as a CSV or Parquet file",
            limits::MAX_SHEET_CELLS
        );
    }
    Ok(())
}

/// Returns the notices that hidden rows or columns are among those of the table.
fn format_hidden_notices(body: &Grid, header: &Header, numbering: &RowNumbering) -> Vec<String> {
    let rows = body.find_hidden_rows();
    let columns: Vec<_> =
        header.names.iter().zip(&header.fields).filter(|&(_, &field)| body.is_field_hidden(field)).collect();
    let format_notice = |first: String, count: usize, option: &str| match count - 1 {
        0 => format!("{first} is hidden in the sheet, but is part of the table unless {option} names it"),
        other_count => format!(
            "{first} and {other_count} more are hidden in the sheet, but are part of the table unless {option} names them"
        ),
    };
    let row_notice = rows
        .first()
        .map(|&number| format_notice(numbering.format_location(number), rows.len(), "--skip-lines"));
    let column_notice = columns
        .first()
        .map(|(name, _)| format_notice(format!("column {}", quote_text(name)), columns.len(), "--ignore"));
    row_notice.into_iter().chain(column_notice).collect()
}

/// Returns the numbers of the rows whose cells equal `expected`.
fn find_rows(grid: &Grid, expected: &[String]) -> Vec<usize> {
    let filled_count = expected.iter().filter(|cell| !cell.is_empty()).count();
    let is_match = |row: &&[GridCell]| {
        row.len() == filled_count
            && row.iter().all(|cell| format_cell(&cell.value) == expected[cell.field as usize])
    };
    grid.rows().filter(is_match).map(|row| row[0].row_number()).collect()
}

impl Source for WorksheetSource {
    fn header(&self) -> &Header {
        &self.header
    }

    fn row_count(&self) -> Option<usize> {
        Some(self.row_numbers.len())
    }

    fn is_chunked(&self) -> bool {
        false
    }

    fn select_fields(&mut self, fields: &[usize], plans: &mut [ColumnPlan]) -> Result<(), ErrorKind> {
        self.fields = fields.to_vec();
        // A number stored as text often has separators that the spreadsheet's locale didn't recognise.
        for plan in plans {
            plan.point_may_be_thousands_separator = true;
        }
        Ok(())
    }

    fn append_rows(&mut self, raw_table: &mut RawTable, _: &[ColumnPlan]) -> Result<bool, ErrorKind> {
        let mut block = RawBlock::default();
        let mut row = vec![&Data::Empty; self.body.width];
        let mut filled_rows = self.body.rows().peekable();
        for &number in &self.row_numbers {
            let row_cells =
                filled_rows.next_if(|row_cells| row_cells[0].row_number() == number).unwrap_or_default();
            row.fill(&Data::Empty);
            for cell in row_cells {
                row[cell.field as usize] = &cell.value;
            }
            for &field in &self.fields {
                let value = match row[field] {
                    Data::Float(value) if value.is_finite() => *value,
                    Data::Int(value) => *value as f64,
                    Data::DateTime(duration) if duration.is_duration() && duration.as_f64().is_finite() => {
                        duration.as_f64()
                    }
                    Data::String(string) if string.len() > limits::MAX_CELL_BYTES => {
                        return Err(limits::long_cell_error(&self.numbering.format_location(number)));
                    }
                    cell => block.add_string(&format_cell(cell)),
                };
                block.cells.push(value);
            }
            block.row_numbers.push(number);
        }
        block.last_label = self.body.rows().next_back().map(|last| format_cell(&last[0].value).into_owned());
        raw_table.append(&[block], &(0..self.fields.len()).collect::<Vec<_>>(), &self.numbering)?;
        Ok(false)
    }
}
