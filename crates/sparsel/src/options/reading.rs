//! The options that override the detection of a file's format.

use serde::{Deserialize, Serialize};
use sparsel_table::{DateOrder, DecimalMark, ReadOptions};

use crate::error::{Result, bail};
use crate::option_name::OptionName;

/// How to read a file. The defaults work everything out from its contents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Reading the file"))]
#[serde(default)]
pub struct Reading {
    /// The worksheet, by name or by position from 1.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub sheet: Option<String>,
    /// The encoding of text without a byte-order mark, such as windows-1252.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// The character between cells, or "tab".
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHARACTER"))]
    pub separator: Option<String>,
    /// The decimal mark: point or comma.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK"))]
    pub decimal: Option<String>,
    /// Read 01/02/2024 as 1 February.
    #[cfg_attr(feature = "clap", arg(long))]
    pub day_first: bool,
    /// Read 01/02/2024 as January 2.
    #[cfg_attr(feature = "clap", arg(long))]
    pub month_first: bool,
    /// The line that holds the column names, or 0 if none does.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub header_line: Option<usize>,
    /// Lines to leave out, such as units, totals and footnotes.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N,…", value_delimiter = ','))]
    pub skip_lines: Vec<usize>,
    /// A last row that looks like totals is data, and so are rows that look like subtotals.
    #[cfg_attr(feature = "clap", arg(long))]
    pub keep_last_row: bool,
    /// A further spelling of a missing value, such as -999, or COLUMN=VALUE for one column. Repeatable.
    #[cfg_attr(feature = "clap", arg(long, value_name = "TEXT", allow_hyphen_values = true))]
    pub missing: Vec<String>,
}

impl Reading {
    /// Converts these options to those of the reader.
    pub fn to_read_options(&self) -> Result<ReadOptions> {
        let separator = match self.separator.as_deref() {
            None => None,
            Some("tab" | "\\t") => Some('\t'),
            Some(character) if character.len() == 1 => character.chars().next(),
            Some(_) => {
                bail!(InvalidOption, "{} must be one ASCII character, or \"tab\"", OptionName::Separator)
            }
        };
        let decimal = match self.decimal.as_deref() {
            None => None,
            Some("point" | ".") => Some(DecimalMark::Point),
            Some("comma" | ",") => Some(DecimalMark::Comma),
            Some(_) => bail!(InvalidOption, "{} must be \"point\" or \"comma\"", OptionName::Decimal),
        };
        let date_order = match (self.day_first, self.month_first) {
            (false, false) => None,
            (true, false) => Some(DateOrder::DayFirst),
            (false, true) => Some(DateOrder::MonthFirst),
            (true, true) => bail!(
                IncompatibleOptions,
                "{} and {} can't be combined; give one of them",
                OptionName::DayFirst,
                OptionName::MonthFirst
            ),
        };
        Ok(ReadOptions {
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
            separator,
            decimal,
            date_order,
            header_line: self.header_line,
            skip_lines: self.skip_lines.clone(),
            keep_last_row: self.keep_last_row,
            missing: self.missing.clone(),
            ..ReadOptions::default()
        })
    }
}
