//! The encoded columns, in the caller's storage format: dense in either order, or sparse.

mod column;
mod borrowed;
mod tile;
mod sparse_tile;
mod products;
mod weighted_gram;
mod quantized;

use std::borrow::Cow;

pub use borrowed::{Floats, Order};
pub use column::Column;
pub(crate) use column::ColumnSummary;
pub(crate) use quantized::{BATCH_SIZE, QuantizedMatrix};
pub(crate) use sparse_tile::SparseTile;
pub(crate) use tile::{RowIndexMap, Tile};

use self::borrowed::BorrowedArray;

/// Density is low if fewer than one value in this many is stored. Dense products then mostly multiply zeros.
const LOW_DENSITY_RATIO: usize = 25;

/// Columns of equal length, appended in blocks that are borrowed or owned. Nothing is copied.
#[derive(Debug, Clone)]
pub struct Matrix<'a> {
    row_count: usize,
    storages: Vec<ColumnStorage<'a>>,
    /// For each column, the index of its storage and its index within that storage.
    locations: Vec<(u32, u32)>,
}

/// The values of some columns that were appended together.
#[derive(Debug, Clone)]
enum ColumnStorage<'a> {
    ColumnMajor(Cow<'a, [f64]>),
    Borrowed(BorrowedArray<'a>),
    Sparse { starts: Vec<usize>, rows: Cow<'a, [u32]>, values: Cow<'a, [f64]> },
}

impl<'a> Matrix<'a> {
    /// A matrix of `row_count` rows and no columns yet.
    ///
    /// # Panics
    /// If `row_count` doesn't fit in 32 bits.
    pub fn new(row_count: usize) -> Self {
        assert!(u32::try_from(row_count).is_ok(), "a matrix holds fewer than 2³² rows");
        Self { row_count, storages: Vec::new(), locations: Vec::new() }
    }

    /// Appends `column_count` columns stored one after another.
    ///
    /// # Panics
    /// If `values` doesn't hold `column_count` complete columns.
    pub fn push_columns(&mut self, column_count: usize, values: impl Into<Cow<'a, [f64]>>) {
        let values = values.into();
        assert_eq!(values.len(), self.row_count * column_count, "dense columns have one value for each row");
        self.push(column_count, ColumnStorage::ColumnMajor(values));
    }

    /// Appends the `column_count` columns of a dense array.
    ///
    /// # Panics
    /// If `values` doesn't hold `column_count` complete columns.
    pub fn push_array(&mut self, column_count: usize, order: Order, values: Floats<'a>) {
        match (order, values) {
            (Order::ColumnMajor, Floats::Double(values)) => self.push_columns(column_count, values),
            _ => self.push(
                column_count,
                ColumnStorage::Borrowed(BorrowedArray::new(values, order, self.row_count, column_count)),
            ),
        }
    }

    /// Appends compressed sparse columns: column j holds the entries `starts[j]..starts[j + 1]` of
    /// `rows` and `values`, in strictly increasing order of row.
    ///
    /// # Panics
    /// If the three arrays disagree in length.
    pub fn push_sparse(
        &mut self,
        starts: Vec<usize>,
        rows: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [f64]>>,
    ) {
        let (rows, values) = (rows.into(), values.into());
        assert!(
            starts.last() == Some(&rows.len()) && rows.len() == values.len(),
            "sparse arrays agree in length"
        );
        self.push(starts.len() - 1, ColumnStorage::Sparse { starts, rows, values });
    }

    fn push(&mut self, column_count: usize, storage: ColumnStorage<'a>) {
        let storage_index = self.storages.len() as u32;
        self.locations.extend((0..column_count as u32).map(|local_index| (storage_index, local_index)));
        self.storages.push(storage);
    }

    /// Keeps only `columns`, in that order.
    pub fn retain_columns(&mut self, columns: &[usize]) {
        self.locations = columns.iter().map(|&column| self.locations[column]).collect();
    }

    /// The same columns, borrowed from this matrix.
    pub(crate) fn as_borrowed(&self) -> Matrix<'_> {
        let storages = self.storages.iter().map(|storage| match storage {
            ColumnStorage::ColumnMajor(values) => ColumnStorage::ColumnMajor(Cow::Borrowed(values)),
            ColumnStorage::Borrowed(array) => ColumnStorage::Borrowed(array.clone_without_cache()),
            ColumnStorage::Sparse { starts, rows, values } => ColumnStorage::Sparse {
                starts: starts.clone(),
                rows: Cow::Borrowed(rows),
                values: Cow::Borrowed(values),
            },
        });
        Matrix { row_count: self.row_count, storages: storages.collect(), locations: self.locations.clone() }
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.locations.len()
    }

    /// Returns one column. A row-major or single-precision array copies and caches each column that is requested.
    #[inline(always)]
    pub fn column(&self, column: usize) -> Column<'_> {
        let (storage, local_index) = self.locate_column(column);
        match storage {
            ColumnStorage::ColumnMajor(values) => {
                Column::Dense(&values[local_index * self.row_count..][..self.row_count])
            }
            ColumnStorage::Borrowed(array) => Column::Dense(array.column(local_index)),
            ColumnStorage::Sparse { starts, rows, values } => {
                let entries = starts[local_index]..starts[local_index + 1];
                // A full column is dense whatever its storage, and is then centred more accurately.
                if entries.len() == self.row_count {
                    Column::Dense(&values[entries])
                } else {
                    Column::Sparse { rows: &rows[entries.clone()], values: &values[entries] }
                }
            }
        }
    }

    /// Returns the number of values that `column` stores.
    pub fn count_stored(&self, column: usize) -> usize {
        match self.locate_column(column) {
            (ColumnStorage::Sparse { starts, .. }, local_index) => {
                starts[local_index + 1] - starts[local_index]
            }
            _ => self.row_count,
        }
    }

    /// Returns the size in bytes of the stored values and their row indices, borrowed or owned.
    pub fn count_bytes(&self) -> usize {
        let count_storage_bytes = |storage: &ColumnStorage| match storage {
            ColumnStorage::ColumnMajor(values) => size_of_val(&values[..]),
            ColumnStorage::Borrowed(array) => array.column_count() * self.row_count * size_of::<f64>(),
            ColumnStorage::Sparse { rows, values, .. } => size_of_val(&rows[..]) + size_of_val(&values[..]),
        };
        self.storages.iter().map(count_storage_bytes).sum()
    }

    /// Whether `column` stores only some of its rows.
    pub fn is_sparse(&self, column: usize) -> bool {
        self.count_stored(column) < self.row_count
    }

    /// Estimates the number of values that `columns` store, from a sample of at most 64.
    pub(crate) fn estimate_stored_count(&self, columns: impl ExactSizeIterator<Item = u32>) -> usize {
        let column_count = columns.len();
        let step = column_count / 64 + 1;
        let sampled_count: usize =
            columns.step_by(step).map(|column| self.count_stored(column as usize)).sum();
        sampled_count * column_count / column_count.div_ceil(step).max(1)
    }

    /// Whether `column_count` columns that store `stored_count` values are mostly zeros.
    pub(crate) fn are_columns_low_density(&self, column_count: usize, stored_count: usize) -> bool {
        stored_count * LOW_DENSITY_RATIO < column_count * self.row_count
    }

    /// Whether the whole matrix is mostly zeros.
    pub(crate) fn is_low_density(&self) -> bool {
        self.are_columns_low_density(
            self.column_count(),
            (0..self.column_count()).map(|column| self.count_stored(column)).sum(),
        )
    }

    #[inline]
    fn locate_column(&self, column: usize) -> (&ColumnStorage<'a>, usize) {
        let (storage_index, local_index) = self.locations[column];
        (&self.storages[storage_index as usize], local_index as usize)
    }

    /// Returns the borrowed array that holds `column` and its index there, unless the column is cached.
    fn get_uncached_array(&self, column: usize) -> Option<(&BorrowedArray<'a>, usize)> {
        match self.locate_column(column) {
            (ColumnStorage::Borrowed(array), local_index) if !array.is_cached(local_index) => {
                Some((array, local_index))
            }
            _ => None,
        }
    }

    /// Returns the borrowed array that is this entire matrix, if products with `column_count` of its columns are
    /// fastest in place. For a few columns of a row-major array, the column cache is faster.
    fn get_sole_array(&self, column_count: usize) -> Option<&BorrowedArray<'a>> {
        match self.storages.as_slice() {
            [ColumnStorage::Borrowed(array)]
                if array.order == Order::ColumnMajor || column_count * 4 > array.column_count() =>
            {
                (array.column_count() == self.column_count() && self.locations.is_sorted()).then_some(array)
            }
            _ => None,
        }
    }
}
