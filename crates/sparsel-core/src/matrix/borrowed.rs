//! A caller's dense array whose columns aren't contiguous doubles: it is row-major, or in single precision.

use std::ops::Range;
use std::sync::OnceLock;

use crate::linalg::kernels::run_vectorized;

/// Borrowed numbers in either precision. Arithmetic on them is always in double precision.
#[derive(Debug, Clone, Copy)]
pub enum Floats<'a> {
    /// Double precision.
    Double(&'a [f64]),
    /// Single precision.
    Single(&'a [f32]),
}

/// How a dense array is laid out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// One column after another.
    ColumnMajor,
    /// One row after another.
    RowMajor,
}

impl Floats<'_> {
    /// Returns the value at `index`.
    #[inline(always)]
    pub fn get(self, index: usize) -> f64 {
        match self {
            Self::Double(values) => values[index],
            Self::Single(values) => values[index].into(),
        }
    }
}

impl Order {
    /// Returns the offset of (`row`, `column`) in an array of `row_count` rows and `column_count` columns.
    #[inline(always)]
    pub fn compute_offset(self, [row, column]: [usize; 2], [row_count, column_count]: [usize; 2]) -> usize {
        match self {
            Self::ColumnMajor => column * row_count + row,
            Self::RowMajor => row * column_count + column,
        }
    }
}

impl<'a> From<&'a [f64]> for Floats<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::Double(values)
    }
}

impl<'a> From<&'a [f32]> for Floats<'a> {
    fn from(values: &'a [f32]) -> Self {
        Self::Single(values)
    }
}

/// A borrowed array. A line is a contiguous row or column, depending on `order`.
#[derive(Debug, Clone)]
pub(super) struct BorrowedArray<'a> {
    values: Floats<'a>,
    pub order: Order,
    row_count: usize,
    /// The few columns that solvers read repeatedly, copied to contiguous doubles on first use.
    column_cache: Vec<OnceLock<Box<[f64]>>>,
}

impl<'a> BorrowedArray<'a> {
    pub fn new(values: Floats<'a>, order: Order, row_count: usize, column_count: usize) -> Self {
        let length = match values {
            Floats::Double(values) => values.len(),
            Floats::Single(values) => values.len(),
        };
        assert_eq!(length, row_count * column_count, "dense columns have one value for each row");
        Self { values, order, row_count, column_cache: vec![OnceLock::new(); column_count] }
    }

    /// Returns the same array with an empty column cache.
    pub fn clone_without_cache(&self) -> Self {
        Self::new(self.values, self.order, self.row_count, self.column_count())
    }

    pub fn column_count(&self) -> usize {
        self.column_cache.len()
    }

    pub fn is_cached(&self, column: usize) -> bool {
        self.column_cache[column].get().is_some()
    }

    /// Returns one column, and caches it.
    pub fn column(&self, column: usize) -> &[f64] {
        self.column_cache[column]
            .get_or_init(|| (0..self.row_count).map(|row| self.get(row, column)).collect())
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.values.get(self.order.compute_offset([row, column], [self.row_count, self.column_count()]))
    }

    /// Returns `range` of one line. Single-precision values are converted into `scratch`.
    #[inline]
    pub fn read_line<'s>(&'s self, line: usize, range: Range<usize>, scratch: &'s mut Vec<f64>) -> &'s [f64] {
        let start = line * if self.order == Order::RowMajor { self.column_count() } else { self.row_count };
        match self.values {
            Floats::Double(values) => &values[start..][range],
            Floats::Single(values) => {
                scratch.resize(range.len(), 0.0);
                let pairs = scratch.iter_mut().zip(&values[start..][range]);
                run_vectorized(
                    #[inline(always)]
                    move || pairs.for_each(|(wide, &value)| *wide = value.into()),
                );
                scratch
            }
        }
    }

    /// Returns a function from column index to values, if the array is column-major and in single precision.
    pub fn get_f32_column_accessor(&self) -> Option<impl Fn(u32) -> &'a [f32] + Sync> {
        let (Order::ColumnMajor, Floats::Single(values)) = (self.order, self.values) else { return None };
        let row_count = self.row_count;
        Some(move |column: u32| &values[column as usize * row_count..][..row_count])
    }

    /// Returns one row of a row-major array.
    #[inline]
    pub fn read_row<'s>(&'s self, row: usize, scratch: &'s mut Vec<f64>) -> &'s [f64] {
        self.read_line(row, 0..self.column_count(), scratch)
    }
}
