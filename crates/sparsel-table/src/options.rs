//! Options that resolve what a file leaves ambiguous.

use serde::{Deserialize, Serialize};

use crate::table::Kind;

/// How to read a table. By default everything is inferred from the file.
///
/// Column names are matched as [`Table::find_column_index`](crate::Table::find_column_index) matches them, and a name that
/// matches nothing is an error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// `--sheet`: a worksheet's name, or its position counted from 1.
    pub sheet: Option<String>,
    /// `--encoding`: the encoding of text without a byte-order mark, such as `windows-1252`.
    pub encoding: Option<String>,
    /// `--separator`: the ASCII character between cells.
    pub separator: Option<char>,
    /// `--decimal`: the decimal mark.
    pub decimal: Option<DecimalMark>,
    /// `--day-first` or `--month-first`: how to read 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// `--header-line`: the line or worksheet row that holds the names, or 0 if none does.
    pub header_line: Option<usize>,
    /// `--skip-lines`: lines or worksheet rows to skip, such as units, totals and footnotes.
    pub skip_lines: Vec<usize>,
    /// `--keep-last-row`: rows that look like totals or subtotals are data.
    pub keep_last_row: bool,
    /// `--missing`: additional missing-value tokens, such as `-` or `-999`. `COLUMN=VALUE` applies to one column.
    pub missing: Vec<String>,
    /// As `missing`, from a saved model, so the table needn't have the columns that they name.
    pub saved_missing: Vec<String>,
    /// Text columns in which a standard missing-value token, such as `NA`, is a label.
    pub verbatim: Vec<String>,
    /// Whether a record of empty cells is a row, unless only such records follow it. A blank line never is.
    pub keep_empty_records: bool,
    /// Read only these columns. They keep the file's order.
    pub only: Option<Vec<String>>,
    /// Don't read these columns. Their contents can't cause an error.
    pub skip: Vec<String>,
    /// Columns whose kind is given rather than inferred.
    pub kinds: Vec<(String, Kind)>,
}

/// The character between a number's integer and fractional parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecimalMark {
    /// 1,234.5
    #[serde(alias = ".")]
    Point,
    /// 1.234,5
    #[serde(alias = ",")]
    Comma,
}

/// Which comes first in a date that ends with the year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// 31/01/2024
    DayFirst,
    /// 01/31/2024
    MonthFirst,
}
