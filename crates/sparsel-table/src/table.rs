//! A table of named, typed columns.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, Result, bail};
use crate::interner::StringInterner;
use crate::locations::RowLocations;
use crate::names::{NameIndex, quote_text};
use crate::numbers::Numbers;

/// The code of a missing value in a [`Dictionary`].
pub const MISSING_CODE: u32 = u32::MAX;

/// Typed columns of equal length with distinct names.
#[derive(Clone, Debug)]
pub struct Table {
    /// The table's name in messages: its path, or a description such as "standard input".
    pub source: String,
    /// The number of rows.
    pub row_count: usize,
    /// The columns that were read, in the file's order.
    pub columns: Vec<Column>,
    /// Every name in the file, including those of columns that were not read.
    pub header: Vec<String>,
    /// Notices for the user about how the file was read.
    pub notices: Vec<String>,
    /// The greatest feature index, if the file is svmlight and has no index 0.
    pub last_svmlight_index: Option<u32>,
    pub(crate) locations: RowLocations,
}

impl Table {
    /// Builds a table, checking that lengths agree, names are distinct and no number is infinite.
    ///
    /// The number of rows is that of the dense columns, so there must be one; otherwise use
    /// [`Table::with_row_count`].
    pub fn new(source: impl Into<String>, columns: Vec<Column>) -> Result<Self> {
        let row_count = columns.iter().find_map(|column| column.values.dense_len()).unwrap_or(0);
        Self::with_row_count(source, row_count, columns)
    }

    /// As [`Table::new`], with the number of rows given.
    pub fn with_row_count(source: impl Into<String>, row_count: usize, columns: Vec<Column>) -> Result<Self> {
        let source = source.into();
        validate_columns(row_count, &columns).map_err(|error| error.with_input(&source))?;
        let header = columns.iter().map(|column| column.name.clone()).collect();
        Ok(Self {
            source,
            row_count,
            columns,
            header,
            notices: Vec::new(),
            last_svmlight_index: None,
            locations: RowLocations::default(),
        })
    }

    /// Returns the index in `columns` of the column called `name`: an exact match, else one that ignores letter
    /// case and padding. The error suggests the most similar name.
    pub fn find_column_index(&self, name: &str) -> Result<usize> {
        match self.columns.iter().position(|column| column.name == name) {
            Some(index) => Ok(index),
            None => Ok(self.find_column_indices(&[name])?[0]),
        }
    }

    /// [`Table::find_column_index`] for many names, in time proportional to their number plus the table's width.
    pub fn find_column_indices(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let name_index = NameIndex::new(self.columns.iter().map(|column| column.name.as_str()));
        name_index.find_all(names).map_err(|error| ErrorKind::from(error).with_input(&self.source))
    }

    /// Returns the column that [`Table::find_column_index`] finds.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.find_column_index(name)?])
    }

    /// Formats the location in the input of the 0-based `row_index`: "line 17" in text, "row 17" elsewhere.
    pub fn place(&self, row_index: usize) -> String {
        self.locations.format_location(row_index)
    }
}

fn validate_columns(row_count: usize, columns: &[Column]) -> Result<(), ErrorKind> {
    if let Some(name) = NameIndex::new(columns.iter().map(|column| column.name.as_str())).find_duplicate() {
        bail!("two columns are named {}; rename one", quote_text(name));
    }
    for Column { name, values, .. } in columns {
        if let Some(len) = values.dense_len().filter(|&len| len != row_count) {
            bail!("column {} has {len} values, but the table has {row_count} rows", quote_text(name));
        }
        let find_infinite = |values: &[f64]| values.iter().position(|value| value.is_infinite());
        let infinite_row = match values {
            Values::Numbers(values) | Values::Dates(values) => find_infinite(values),
            Values::Booleans(_) => None,
            Values::Text(Dictionary { codes, labels }) => {
                if codes.iter().any(|&code| code != MISSING_CODE && code as usize >= labels.len()) {
                    bail!("column {} has a code without a label", quote_text(name));
                }
                None
            }
            Values::Sparse { rows: row_indices, values } => {
                let is_in_range = row_indices.last().is_none_or(|&last| (last as usize) < row_count);
                if row_indices.len() != values.len()
                    || !is_in_range
                    || !row_indices.is_sorted_by(|a, b| a < b)
                {
                    bail!(
                        "sparse column {} needs increasing rows below {row_count}, one for each value",
                        quote_text(name)
                    );
                }
                find_infinite(values).map(|index| row_indices[index] as usize)
            }
        };
        if let Some(row) = infinite_row {
            bail!(
                "row {}, column {}: the value is infinite; correct it or make it missing",
                row + 1,
                quote_text(name)
            );
        }
    }
    Ok(())
}

/// One named column.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// The name, without padding. Only a file's first column can have an empty one.
    pub name: String,
    /// The values.
    pub values: Values,
    /// Why the column was read as this kind, as a message for the user.
    pub reason: String,
    /// Whether the input stores its labels as text or as categories, so that `3.1` and `3.10` are two levels.
    pub has_exact_labels: bool,
    /// Whether the file marks it as an index of rows or of groups of rows, as svmlight does with `qid`.
    pub is_index: bool,
}

impl Column {
    /// Creates a column from typed `values`.
    pub fn new(name: impl Into<String>, values: Values) -> Self {
        let reason = format!("given as {}", values.kind().plural_name());
        Self { name: name.into(), values, reason, has_exact_labels: false, is_index: false }
    }

    /// The kind of the values.
    pub fn kind(&self) -> Kind {
        self.values.kind()
    }

    /// Counts the missing values.
    pub fn count_missing(&self) -> usize {
        let count_nans = |values: &[f64]| values.iter().filter(|value| value.is_nan()).count();
        match &self.values {
            Values::Numbers(values) | Values::Dates(values) => count_nans(values),
            Values::Sparse { values, .. } => count_nans(values),
            Values::Booleans(values) => values.iter().filter(|value| value.is_none()).count(),
            Values::Text(text) => text.codes.iter().filter(|&&code| code == MISSING_CODE).count(),
        }
    }
}

/// The values of a column. Numbers are never infinite.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Numbers; NaN is missing.
    Numbers(Numbers),
    /// True or false; `None` is missing.
    Booleans(Vec<Option<bool>>),
    /// Days since 1970-01-01 (UTC, where an offset is given), with times as fractions; NaN is missing.
    Dates(Numbers),
    /// Text as written, without padding. [`Column::factorize`] turns it into categories.
    Text(Dictionary),
    /// Numbers that are zero except in the listed rows; NaN is missing.
    Sparse {
        /// Increasing row indices.
        rows: Vec<u32>,
        /// The value in each of those rows.
        values: Vec<f64>,
    },
}

impl Values {
    /// The kind of the values. Sparse values are numbers.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Numbers(_) | Self::Sparse { .. } => Kind::Number,
            Self::Booleans(_) => Kind::Boolean,
            Self::Dates(_) => Kind::Date,
            Self::Text(_) => Kind::Text,
        }
    }

    fn dense_len(&self) -> Option<usize> {
        match self {
            Self::Numbers(values) | Self::Dates(values) => Some(values.len()),
            Self::Booleans(values) => Some(values.len()),
            Self::Text(text) => Some(text.codes.len()),
            Self::Sparse { .. } => None,
        }
    }
}

/// A column of labels, each stored once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dictionary {
    /// For each row, an index into `labels`, or [`MISSING_CODE`].
    pub codes: Vec<u32>,
    /// The distinct labels.
    pub labels: Vec<String>,
}

impl Dictionary {
    /// Returns the label of `row_index`, or `None` if it is missing.
    pub fn get(&self, row_index: usize) -> Option<&str> {
        self.labels.get(self.codes[row_index] as usize).map(String::as_str)
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Dictionary {
    fn from_iter<I: IntoIterator<Item = Option<S>>>(cells: I) -> Self {
        let mut strings = StringInterner::default();
        let encode = |cell: Option<S>| cell.map_or(MISSING_CODE, |cell| strings.intern(cell.as_ref()));
        let codes = cells.into_iter().map(encode).collect();
        Self { codes, labels: strings.into_vec() }
    }
}

/// The data type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Numbers, dense or sparse.
    Number,
    /// True or false.
    Boolean,
    /// Dates, with or without times.
    Date,
    /// Categories or free text.
    Text,
}

impl Kind {
    pub(crate) fn plural_name(self) -> &'static str {
        match self {
            Self::Number => "numbers",
            Self::Boolean => "true or false",
            Self::Date => "dates",
            Self::Text => "text",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Text => "text",
        })
    }
}
