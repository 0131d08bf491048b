//! Detection of a totals row below the data, or subtotals within it, which would otherwise be fitted as
//! outliers.

use rayon::prelude::*;

use crate::error::{ErrorKind, bail};
use crate::names::fold_case;
use crate::raw_table::{RawColumn, RawTable, unbox_string_code};

const TOTALS_LABELS: &[&str] = &[
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "average",
    "mean",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "total général",
    "total general",
    "итого",
    "合计",
    "总计",
    "合計",
];

/// A column with more distinct strings than this is not searched for the labels of subtotals.
const MAX_SEARCHED_STRINGS: usize = 5_000;
/// An error lists this many subtotal rows.
const MAX_LISTED_ROWS: usize = 200;

/// Detects a totals row at the end of one file, whose rows may span several chunks.
#[derive(Default)]
pub(crate) struct TotalsDetector {
    /// The row count of earlier chunks, and each column's sum over them.
    row_count: usize,
    sums: Vec<Sum>,
    /// The error to return if the last row so far is the file's last.
    pending_error: Option<ErrorKind>,
}

/// A sum, and its number of non-zero terms.
#[derive(Clone, Copy, Default)]
struct Sum {
    value: f64,
    term_count: usize,
}

impl Sum {
    fn add_cells(self, cells: &[f64]) -> Self {
        let terms = cells.iter().filter(|cell| cell.abs() > 0.0);
        terms.fold(self, |sum, term| Self { value: sum.value + term, term_count: sum.term_count + 1 })
    }
}

impl TotalsDetector {
    /// Accumulates the rows of `raw_table` from `start` on, which are not the file's last.
    pub(crate) fn accumulate(&mut self, raw_table: &RawTable, start: usize) {
        self.inspect_last_row(raw_table, start);
        self.row_count += raw_table.row_count - start;
        self.sums.resize(raw_table.columns.len(), Sum::default());
        let columns = self.sums.par_iter_mut().zip(&raw_table.columns);
        columns.for_each(|(sum, column)| *sum = sum.add_cells(&column.values[start..]));
    }

    /// Rejects a file that ends in totals. Its last rows are those of `raw_table` from `start` on.
    pub(crate) fn check_last_row(mut self, raw_table: &RawTable, start: usize) -> Result<(), ErrorKind> {
        self.inspect_last_row(raw_table, start);
        self.pending_error.map_or(Ok(()), Err)
    }

    fn inspect_last_row(&mut self, raw_table: &RawTable, start: usize) {
        let Some(label) =
            raw_table.last_label.as_deref().filter(|_| self.row_count + raw_table.row_count > start + 2)
        else {
            return;
        };
        let is_level = || raw_table.columns.iter().any(|column| occurs_above_last_row(column, label));
        let is_labelled = is_totals_label(label) && !is_level();
        self.pending_error = (is_labelled || self.ends_with_sums(raw_table, start)).then(|| {
            let location = raw_table.locations.format_location(raw_table.row_count - 1);
            let number = raw_table.locations.get_number(raw_table.row_count - 1);
            ErrorKind::Invalid(format!(
                "{location} looks like a totals row; leave it out with --skip-lines {number}, or pass \
                 --keep-last-row if it is data"
            ))
        });
    }

    /// Whether the last row has two numbers or more, and each is the sum of those above it.
    fn ends_with_sums(&self, raw_table: &RawTable, start: usize) -> bool {
        let mut sum_count = 0;
        for (column_index, column) in raw_table.columns.iter().enumerate() {
            let Some((&last, above)) = column.values[start..].split_last().filter(|(last, _)| !last.is_nan())
            else {
                continue;
            };
            let sum = self.sums.get(column_index).copied().unwrap_or_default().add_cells(above);
            if (sum.value - last).abs() > 1e-6 * last.abs() {
                return false;
            }
            sum_count += usize::from(sum.term_count >= 4 && last != 0.0);
        }
        sum_count >= 2
    }
}

fn is_totals_label(label: &str) -> bool {
    TOTALS_LABELS.contains(&fold_case(label).trim_end_matches(':').trim_end())
}

/// Rejects rows from `start` on that are labelled like "North Total" and hold the sums of the rows between them.
pub(crate) fn check_subtotals(raw_table: &RawTable, start: usize) -> Result<(), ErrorKind> {
    let find_subtotals = |label_column| {
        let rows = find_labelled_rows(label_column, start);
        let holds_subtotals = |column| {
            let sum_count = count_group_sums(column, &rows, start);
            sum_count >= 2 && 2 * sum_count >= rows.len()
        };
        (rows.len() >= 2 && raw_table.columns.iter().any(holds_subtotals)).then_some(rows)
    };
    let Some(rows) = raw_table.columns.par_iter().find_map_first(find_subtotals) else { return Ok(()) };
    let numbers: Vec<_> = rows
        .iter()
        .take(MAX_LISTED_ROWS)
        .map(|&row| raw_table.locations.get_number(row).to_string())
        .collect();
    bail!(
        "{} and later rows look like subtotals; remove them or leave them out with --skip-lines {}{}, or pass \
         --keep-last-row if they are data",
        raw_table.locations.format_location(rows[0]),
        numbers.join(","),
        if rows.len() > MAX_LISTED_ROWS { ",…" } else { "" }
    )
}

/// Returns the rows from `start` on whose text in `column` starts or ends with a string such as "total".
fn find_labelled_rows(column: &RawColumn, start: usize) -> Vec<usize> {
    let strings = column.strings.as_slice();
    if strings.len() > MAX_SEARCHED_STRINGS {
        return Vec::new();
    }
    let is_label = |text: &String| {
        let mut tokens = text.split(' ');
        [tokens.next(), tokens.next_back()].into_iter().flatten().any(is_totals_label)
    };
    let is_labelled: Vec<_> = strings.iter().map(is_label).collect();
    if !is_labelled.contains(&true) {
        return Vec::new();
    }
    (start..column.values.len())
        .filter(|&row| unbox_string_code(column.values[row]).is_some_and(|code| is_labelled[code]))
        .collect()
}

/// Counts the `rows` in which `column` holds the sum of two or more numbers since the previous such row.
fn count_group_sums(column: &RawColumn, rows: &[usize], start: usize) -> usize {
    let group_starts = std::iter::once(start).chain(rows.iter().map(|row| row + 1));
    let is_sum = |&(group_start, &row): &(usize, &usize)| {
        let sum = Sum::default().add_cells(&column.values[group_start..row]);
        sum.term_count >= 2 && (sum.value - column.values[row]).abs() < 1e-6 * sum.value.abs()
    };
    group_starts.zip(rows).filter(is_sum).count()
}

/// Whether `label` also occurs above the last row, and so is an ordinary value.
fn occurs_above_last_row(column: &RawColumn, label: &str) -> bool {
    let code = column.strings.as_slice().iter().position(|string| string == label);
    code.is_some() && column.values.iter().rev().skip(1).any(|&cell| unbox_string_code(cell) == code)
}
