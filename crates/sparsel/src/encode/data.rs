//! What the encoder reads: a table, or an array of numbers whose columns are named x0, x1, … by default.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;
use rayon::prelude::*;
use sparsel_core::{Floats, Matrix, Order};
use sparsel_table::names::{find_nearest, quote_text};
use sparsel_table::{Column, Table, Values};

use super::sparse::SparseColumns;
use crate::error::{Error, Result, bail};
use crate::message::message;
use crate::text::format_count;

/// Borrowed rows of data.
#[derive(Debug, Clone, Copy)]
pub enum Data<'a> {
    /// Named, typed columns.
    Table(&'a Table),
    /// Finite numbers.
    Array(&'a Array<'a>),
}

impl<'a> From<&'a Table> for Data<'a> {
    fn from(table: &'a Table) -> Self {
        Self::Table(table)
    }
}

impl<'a> From<&'a Array<'_>> for Data<'a> {
    fn from(array: &'a Array<'_>) -> Self {
        Self::Array(array)
    }
}

impl<'a> Data<'a> {
    /// The number of rows.
    pub fn row_count(self) -> usize {
        match self {
            Self::Table(table) => table.row_count,
            Self::Array(array) => array.row_count,
        }
    }

    /// Returns a table that has at least the columns in `names`.
    pub(crate) fn to_table_with(self, names: &[&str]) -> Result<Cow<'a, Table>> {
        match self {
            Self::Table(table) => Ok(Cow::Borrowed(table)),
            Self::Array(array) => {
                let mut columns =
                    names.iter().map(|name| array.find_column_index(name)).collect::<Result<Vec<_>>>()?;
                columns.sort_unstable();
                columns.dedup();
                array.copy_to_table(&columns).map(Cow::Owned)
            }
        }
    }
}

/// A dense or sparse array of finite numbers, which is borrowed wherever its layout allows.
///
/// `Array::try_from` takes a faer matrix or view and, with the feature `ndarray`, an ndarray array or view.
#[derive(Debug)]
pub struct Array<'a> {
    row_count: usize,
    column_count: usize,
    storage: Storage<'a>,
    names: Option<ColumnNames>,
    /// A copy as a table, created lazily and only for feature building.
    table: OnceLock<Table>,
}

#[derive(Debug)]
struct ColumnNames {
    by_index: Vec<String>,
    indices: HashMap<String, usize>,
}

#[derive(Debug)]
enum Storage<'a> {
    /// Dense columns that are not adjacent in memory.
    Columns(Vec<Cow<'a, [f64]>>),
    Dense(Order, Floats<'a>),
    Sparse {
        starts: Vec<usize>,
        rows: Cow<'a, [u32]>,
        values: Cow<'a, [f64]>,
    },
}

impl<'a> Array<'a> {
    /// Dense `f64` or `f32` values, one column after another.
    pub fn column_major<T>(row_count: usize, column_count: usize, values: &'a [T]) -> Result<Self>
    where
        &'a [T]: Into<Floats<'a>>,
    {
        check_dense(row_count, column_count, values.len())?;
        Self::new(row_count, column_count, Storage::Dense(Order::ColumnMajor, values.into()))
    }

    /// Dense `f64` or `f32` values, one row after another.
    pub fn row_major<T>(row_count: usize, column_count: usize, values: &'a [T]) -> Result<Self>
    where
        &'a [T]: Into<Floats<'a>>,
    {
        check_dense(row_count, column_count, values.len())?;
        Self::new(row_count, column_count, Storage::Dense(Order::RowMajor, values.into()))
    }

    /// Compressed sparse columns: column j holds the entries `starts[j]..starts[j + 1]`, by increasing row.
    pub fn csc(
        row_count: usize,
        column_count: usize,
        starts: Vec<usize>,
        indices: &'a [u32],
        values: &'a [f64],
    ) -> Result<Self> {
        check_sparse(column_count, row_count, &starts, indices, values)?;
        Self::new(
            row_count,
            column_count,
            Storage::Sparse { starts, rows: indices.into(), values: values.into() },
        )
    }

    /// Compressed sparse rows: row i holds the entries `starts[i]..starts[i + 1]`, by increasing column.
    pub fn csr(
        row_count: usize,
        column_count: usize,
        starts: Vec<usize>,
        indices: &[u32],
        values: &[f64],
    ) -> Result<Self> {
        check_sparse(row_count, column_count, &starts, indices, values)?;
        check_size(row_count, column_count)?;
        let entries = starts.windows(2).zip(0..).flat_map(|(bounds, row)| {
            (bounds[0]..bounds[1]).map(move |entry| (row, indices[entry] as usize, values[entry]))
        });
        let by_column = SparseColumns::from_entries(column_count, entries);
        let SparseColumns { starts, rows, values } = by_column;
        Self::new(
            row_count,
            column_count,
            Storage::Sparse { starts, rows: rows.into(), values: values.into() },
        )
    }

    fn new(row_count: usize, column_count: usize, storage: Storage<'a>) -> Result<Self> {
        check_size(row_count, column_count)?;
        Ok(Self { row_count, column_count, storage, names: None, table: OnceLock::new() })
    }

    /// Dense `columns` of `row_count` values each.
    pub(super) fn from_columns(row_count: usize, columns: Vec<Cow<'a, [f64]>>) -> Result<Self> {
        Self::new(row_count, columns.len(), Storage::Columns(columns))
    }

    /// Names the columns, instead of `x0`, `x1`, …. Options and models then match these names exactly.
    pub fn with_column_names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let by_index: Vec<String> = names.into_iter().map(Into::into).collect();
        if by_index.len() != self.column_count {
            bail!(
                "the array has {}, but {}",
                format_count(self.column_count, "column"),
                format_count(by_index.len(), "name")
            );
        }
        let mut indices = HashMap::default();
        for (index, name) in by_index.iter().enumerate() {
            if indices.insert(name.clone(), index).is_some() {
                bail!("two columns of the array are named {}; rename one", quote_text(name));
            }
        }
        Ok(Self { names: Some(ColumnNames { by_index, indices }), table: OnceLock::new(), ..self })
    }

    /// The names of the columns, if [`Self::with_column_names`] gave any.
    pub fn column_names(&self) -> Option<&[String]> {
        self.names.as_ref().map(|names| &names.by_index[..])
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// Returns the index of the column `name`.
    pub(super) fn find_column_index(&self, name: &str) -> Result<usize> {
        if let Some(names) = &self.names {
            let Some(&index) = names.indices.get(name) else {
                let nearest =
                    find_nearest(name, names.by_index.iter().map(String::as_str)).unwrap_or_default();
                bail!(
                    "the array has no column {}; the nearest name is {}",
                    quote_text(name),
                    quote_text(nearest)
                )
            };
            return Ok(index);
        }
        let index = name.trim().strip_prefix(['x', 'X']).and_then(|digits| digits.parse().ok());
        index.filter(|&index| index < self.column_count).ok_or_else(|| {
            let last = format_column_name(None, self.column_count.saturating_sub(1));
            Error::InvalidData(message!(
                "the array has no column {}; its columns are x0 to {last}",
                quote_text(name)
            ))
        })
    }

    pub(super) fn to_matrix(&self) -> Matrix<'_> {
        let mut matrix = Matrix::new(self.row_count);
        match &self.storage {
            Storage::Columns(columns) => {
                for values in columns {
                    matrix.push_columns(1, &values[..]);
                }
            }
            &Storage::Dense(order, values) => matrix.push_array(self.column_count, order, values),
            Storage::Sparse { starts, rows, values } => {
                matrix.push_sparse(starts.clone(), &rows[..], &values[..]);
            }
        }
        matrix
    }

    pub(super) fn get_or_build_table(&self) -> Result<&Table> {
        if let Some(table) = self.table.get() {
            return Ok(table);
        }
        let table = self.copy_to_table(&(0..self.column_count).collect::<Vec<_>>())?;
        Ok(self.table.get_or_init(|| table))
    }

    fn copy_to_table(&self, columns: &[usize]) -> Result<Table> {
        let copy_column = |&column: &usize| {
            Column::new(format_column_name(self.column_names(), column), self.gather_column(column))
        };
        let columns: Vec<_> = columns.par_iter().map(copy_column).collect();
        if let Some(column) = columns.iter().find(|column| column.count_missing() > 0) {
            return Err(build_not_finite_error(&column.name));
        }
        Ok(Table::with_row_count("the array", self.row_count, columns)?)
    }

    pub(crate) fn gather_column(&self, column: usize) -> Values {
        match &self.storage {
            Storage::Columns(columns) => Values::Numbers(columns[column][..].into()),
            &Storage::Dense(order, values) => {
                let get_value = |row| {
                    values.get(order.compute_offset([row, column], [self.row_count, self.column_count]))
                };
                Values::Numbers((0..self.row_count).map(get_value).collect())
            }
            Storage::Sparse { starts, rows, values } => {
                let entries = starts[column]..starts[column + 1];
                Values::Sparse { rows: rows[entries.clone()].to_vec(), values: values[entries].to_vec() }
            }
        }
    }
}

/// Returns the name of `column` in an array that may have `names`.
pub(super) fn format_column_name(names: Option<&[String]>, column: usize) -> String {
    names.map_or_else(|| format!("x{column}"), |names| names[column].clone())
}

pub(super) fn build_not_finite_error(name: &str) -> Error {
    let name = quote_text(name);
    Error::InvalidData(message!(
        "column {name} of the array holds NaN, infinity or numbers too large to square; \
         correct them, or pass a table, which may have missing values"
    ))
}

fn check_size(row_count: usize, column_count: usize) -> Result<()> {
    const MAX_COLUMNS: usize = 100_000_000;
    if row_count > sparsel_table::limits::MAX_ROWS || column_count > MAX_COLUMNS {
        bail!("an array may have at most {} rows and {MAX_COLUMNS} columns", sparsel_table::limits::MAX_ROWS);
    }
    Ok(())
}

fn check_dense(row_count: usize, column_count: usize, value_count: usize) -> Result<()> {
    if row_count.checked_mul(column_count) != Some(value_count) {
        bail!("{value_count} values don't fill an array of {row_count} rows and {column_count} columns");
    }
    Ok(())
}

/// Validates `major_count` compressed rows or columns, each of length `minor_count`.
fn check_sparse(
    major_count: usize,
    minor_count: usize,
    starts: &[usize],
    indices: &[u32],
    values: &[f64],
) -> Result<()> {
    let is_valid_slice = |bounds: &[usize]| {
        indices.get(bounds[0]..bounds[1]).is_some_and(|slice| {
            slice.is_sorted_by(|a, b| a < b) && slice.last().is_none_or(|&last| (last as usize) < minor_count)
        })
    };
    let covers_all_values = starts.first() == Some(&0) && starts.get(major_count..) == Some(&[values.len()]);
    if !covers_all_values || indices.len() != values.len() || !starts.windows(2).all(is_valid_slice) {
        bail!(
            "the sparse array is malformed: its indices must be increasing, in range, and one for each value"
        );
    }
    Ok(())
}
