//! CSV output, with formulas and control characters escaped.

use std::fmt::Write as _;
use std::io::{self, Write};

use sparsel_table::{Column, Kind, Values, format_date};

use crate::error::{Error, Result};

/// Writes a header, and then rows incrementally.
pub(super) struct CsvWriter<W: Write> {
    output: csv::Writer<W>,
    has_header: bool,
}

impl<W: Write> CsvWriter<W> {
    pub fn new(output: W) -> Self {
        Self {
            output: csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(output),
            has_header: false,
        }
    }

    /// Writes more rows of the same columns.
    pub fn write(&mut self, columns: &[&Column], row_count: usize) -> Result<()> {
        self.write_records(columns, row_count).map_err(|error| {
            let cause = match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            };
            Error::Io { action: "can't write the output".to_owned(), cause }
        })
    }

    fn write_records(&mut self, columns: &[&Column], row_count: usize) -> csv::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            self.output.write_record(columns.iter().map(|column| escape_cell(&column.name)))?;
        }
        let mut formatters: Vec<_> =
            columns.iter().map(|column| CellFormatter::new(&column.values)).collect();
        for row in 0..row_count {
            for formatter in &mut formatters {
                self.output.write_field(formatter.format_cell(row))?;
            }
            self.output.write_record(None::<&str>)?;
        }
        Ok(self.output.flush()?)
    }
}

/// Formats one column's cells, in row order.
struct CellFormatter<'a> {
    values: &'a Values,
    labels: Vec<String>,
    /// The index of a sparse column's next entry.
    entry_index: usize,
    buffer: String,
}

impl<'a> CellFormatter<'a> {
    fn new(values: &'a Values) -> Self {
        let labels = if let Values::Text(text) = values { &text.labels[..] } else { &[] };
        Self {
            values,
            labels: labels.iter().map(|label| escape_cell(label)).collect(),
            entry_index: 0,
            buffer: String::new(),
        }
    }

    fn format_cell(&mut self, row: usize) -> &str {
        let number = match self.values {
            Values::Text(text) => {
                return self.labels.get(text.codes[row] as usize).map_or("", String::as_str);
            }
            Values::Booleans(values) => {
                return values[row].map_or("", |value| if value { "true" } else { "false" });
            }
            Values::Numbers(values) | Values::Dates(values) => values[row],
            Values::Sparse { rows, .. } if rows.get(self.entry_index) != Some(&(row as u32)) => return "0",
            Values::Sparse { values, .. } => {
                self.entry_index += 1;
                values[self.entry_index - 1]
            }
        };
        self.buffer.clear();
        let result = match number.abs() {
            magnitude if magnitude.is_nan() => Ok(()),
            _ if self.values.kind() == Kind::Date => self.buffer.write_str(&format_date(number)),
            0.0 | 1e-5..1e16 => write!(self.buffer, "{number}"),
            _ => write!(self.buffer, "{number:e}"),
        };
        result.expect("a string takes any text");
        &self.buffer
    }
}

/// Escapes `text` so that a spreadsheet won't evaluate it as a formula, nor a terminal as a control sequence.
fn escape_cell(text: &str) -> String {
    let is_number = text.parse().is_ok_and(f64::is_finite);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    let mut escaped = String::from(if is_formula { "'" } else { "" });
    for c in text.replace("\r\n", "\n").chars() {
        if c.is_control() && !matches!(c, '\n' | '\t') {
            escaped.extend(c.escape_default())
        } else {
            escaped.push(c)
        }
    }
    escaped
}
