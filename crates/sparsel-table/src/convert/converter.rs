//! The state and error messages that the conversions to each kind share.

use crate::error::ErrorKind;
use crate::header;
use crate::locations::RowLocations;
use crate::names::quote_text;
use crate::options::DecimalMark;
use crate::parse::{self, date, number};
use crate::plan::ColumnPlan;
use crate::raw_table::{RawColumn, StorageType, unbox_string_code};
use crate::table::{Kind, Values};

/// Exports put up to this many rows of units, questions or types below the header.
const MAX_EXTRA_HEADER_ROWS: usize = 5;

/// Converts one raw column to typed values.
pub(super) struct ColumnConverter<'a> {
    pub(super) column: RawColumn,
    /// The number of cells that hold each string. Missing-value tokens have a count of 0, and have been
    /// replaced by NaN unless they would be labels in a text column.
    pub(super) counts: Vec<usize>,
    pub(super) plan: &'a mut ColumnPlan,
    pub(super) locations: &'a RowLocations,
    pub(super) notices: Vec<String>,
}

/// The converted values, and the reason for their kind.
pub(super) type Converted = (Values, String);

impl<'a> ColumnConverter<'a> {
    pub(super) fn new(mut column: RawColumn, plan: &'a mut ColumnPlan, locations: &'a RowLocations) -> Self {
        let mark = plan.decimal_mark.unwrap_or(DecimalMark::Point);
        let parse_value = |string: &str| Some(number::parse_formatted(string, mark)?.value);
        let mut sentinels: Vec<_> = plan.missing.iter().filter_map(|string| parse_value(string)).collect();
        if column.storage_type == Some(StorageType::Dates) {
            sentinels.clear();
        }
        let keeps_labels = column.has_string_type || plan.is_verbatim;
        let is_missing_token = |string: &String| {
            string.is_empty()
                || (!keeps_labels && parse::is_missing_token(string))
                || plan.missing.iter().any(|token| token.trim().eq_ignore_ascii_case(string))
                || (!sentinels.is_empty()
                    && parse_value(string).is_some_and(|value| sentinels.contains(&value)))
        };
        let is_missing: Vec<_> = column.strings.as_slice().iter().map(is_missing_token).collect();
        let mut counts = vec![0; is_missing.len()];
        if !counts.is_empty() || !sentinels.is_empty() {
            for cell in &mut column.values {
                match unbox_string_code(*cell) {
                    Some(code) if is_missing[code] => *cell = f64::NAN,
                    Some(code) => counts[code] += 1,
                    None if sentinels.contains(cell) => *cell = f64::NAN,
                    None => {}
                }
            }
        }
        for (count, string) in counts.iter_mut().zip(column.strings.as_slice()) {
            if keeps_labels && parse::is_missing_token(string) {
                *count = 0;
            }
        }
        Self { column, counts, plan, locations, notices: Vec::new() }
    }

    /// Iterates over the codes and text of the strings in use, in order of first appearance.
    pub(super) fn used_strings(&self) -> impl Iterator<Item = (usize, &str)> {
        self.column
            .strings
            .as_slice()
            .iter()
            .map(String::as_str)
            .enumerate()
            .filter(|&(code, _)| self.counts[code] > 0)
    }

    /// Iterates over the row indices and values of the cells that are neither strings nor missing.
    pub(super) fn numeric_cells(&self) -> impl Iterator<Item = (usize, f64)> {
        self.column.values.iter().copied().enumerate().filter(|(_, cell)| !cell.is_nan())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.used_strings().next().is_none() && self.numeric_cells().next().is_none()
    }

    pub(super) fn is_stored_as_dates(&self) -> bool {
        self.column.storage_type == Some(StorageType::Dates)
    }

    pub(super) fn find_first_row(&self, code: usize) -> usize {
        self.column.values.iter().position(|&cell| unbox_string_code(cell) == Some(code)).unwrap_or(0)
    }

    /// Takes the cells, and replaces each string with its entry in `string_values`.
    pub(super) fn resolve_strings(&mut self, string_values: &[f64]) -> Vec<f64> {
        let mut values = std::mem::take(&mut self.column.values);
        if !string_values.is_empty() {
            for cell in &mut values {
                *cell = unbox_string_code(*cell).map_or(*cell, |code| string_values[code]);
            }
        }
        values
    }

    pub(super) fn add_notice(&mut self, message: String) {
        self.notices.push(format!("column {} {message}", quote_text(&self.plan.name)));
    }

    /// Returns an error with the location and contents of the cell in `row_index`, followed by `problem`.
    pub(super) fn cell_error(&self, row_index: usize, problem: &str) -> ErrorKind {
        let cell = self.column.values[row_index];
        let format_value = if self.is_stored_as_dates() { date::format_date } else { number::format_number };
        let text = unbox_string_code(cell)
            .map_or_else(|| format_value(cell), |code| self.column.strings.as_slice()[code].clone());
        let location = self.locations.format_location(row_index);
        let name = quote_text(&self.plan.name);
        ErrorKind::Invalid(format!("{location}, column {name}: {} {problem}", quote_text(&text)))
    }

    /// Counts the rows of text or a worksheet up to the last string above the first value, if that is near the top.
    fn count_extra_header_rows(&self) -> Option<usize> {
        let is_value = |&cell: &f64| match unbox_string_code(cell) {
            Some(code) => header::is_value(&self.column.strings.as_slice()[code]),
            None => !cell.is_nan(),
        };
        let top_cells =
            self.column.values.iter().take(MAX_EXTRA_HEADER_ROWS).take_while(|cell| !is_value(cell));
        let string_rows = top_cells.enumerate().filter(|&(_, &cell)| unbox_string_code(cell).is_some());
        string_rows.last().filter(|_| self.column.storage_type.is_none()).map(|(row_index, _)| row_index + 1)
    }

    /// Returns the error for a cell in `row_index` that is not of `kind`.
    pub(super) fn kind_mismatch_error(&self, row_index: usize, kind: Kind) -> ErrorKind {
        let expected = match kind {
            Kind::Boolean => "true or false".to_owned(),
            kind => format!("a {kind}"),
        };
        let cell_fix = "correct the cell, or pass --missing if it stands for a missing value";
        let column_fix = "--categorical reads the column as categories, and --ignore leaves it out";
        let problem = if self.plan.forced_kind.is_some() {
            format!("is not {expected}, as this column must be; {cell_fix}")
        } else if self.plan.inferred_kind.is_some() {
            format!(
                "is not {expected}, but the column was read as {} from earlier rows; {cell_fix}; {column_fix}",
                kind.plural_name()
            )
        } else if let Some(row_count) =
            self.count_extra_header_rows().filter(|&row_count| row_index < row_count)
        {
            let numbers: Vec<_> =
                (0..row_count).map(|row_index| self.locations.get_number(row_index).to_string()).collect();
            let rows = match row_count {
                1 => "this is a row of units".to_owned(),
                _ => format!("the first {row_count} rows hold units or descriptions"),
            };
            let numbers = numbers.join(",");
            format!(
                "is not {expected}, unlike most of the column; if {rows}, pass --skip-lines {numbers}; otherwise {cell_fix}; {column_fix}"
            )
        } else {
            format!("is not {expected}, unlike most of the column; {cell_fix}; {column_fix}")
        };
        self.cell_error(row_index, &problem)
    }
}
