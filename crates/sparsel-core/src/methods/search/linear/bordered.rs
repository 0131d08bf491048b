//! A symmetric matrix M bordered by a vector and a scalar: [M c; cᵀ s].

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::Result;
use crate::linalg::{PaddedVector, Real};
use crate::monitor::{Monitor, Unwatched};

/// Rows that are computed on demand are cached up to this many values in total.
const MAX_CACHED_VALUES: usize = 1 << 23;
/// They are computed in batches of this size.
const ROW_BATCH_SIZE: usize = 32;

/// The diagonal of M, c and s, which determine the effect of any single pivot.
#[derive(Clone)]
pub struct Border<T> {
    pub diagonal: PaddedVector<T>,
    pub cross_products: PaddedVector<T>,
    pub sum_of_squares: T,
}

impl<T: Real> Border<T> {
    /// Copies `other` without allocating.
    #[inline(always)]
    pub fn copy_from(&mut self, other: &Self) {
        let blocks = self.diagonal.0.iter_mut().zip(&mut self.cross_products.0);
        for ((diagonal, cross_products), (other_diagonal, other_cross)) in
            blocks.zip(other.diagonal.0.iter().zip(&other.cross_products.0))
        {
            (*diagonal, *cross_products) = (*other_diagonal, *other_cross);
        }
        self.sum_of_squares = other.sum_of_squares;
    }
}

/// Computes the given rows of a matrix.
type RowSource<'a, T> = Box<dyn Fn(&[usize]) -> Vec<PaddedVector<T>> + Send + Sync + 'a>;

/// A bordered matrix whose rows are stored or computed on demand.
pub struct BorderedMatrix<'a, T> {
    pub border: Border<T>,
    rows: RowStorage<'a, T>,
}

enum RowStorage<'a, T> {
    Stored(Vec<PaddedVector<T>>),
    OnDemand {
        compute_rows: RowSource<'a, T>,
        cached_rows: Vec<OnceLock<PaddedVector<T>>>,
        cached_value_count: AtomicUsize,
        /// The entries of each row that are left of the diagonal and belong to the same feature as the row.
        near_diagonal: Vec<Box<[T]>>,
    },
}

impl<'a, T: Real> BorderedMatrix<'a, T> {
    /// Creates a matrix that stores `get_entry(row, column)` for every entry.
    pub fn new_stored(
        size: usize,
        get_entry: impl Fn(usize, usize) -> T,
        cross_products: PaddedVector<T>,
        sum_of_squares: T,
    ) -> Self {
        let rows =
            (0..size).map(|row| PaddedVector::from_fn(size, |column| get_entry(row, column))).collect();
        let diagonal = PaddedVector::from_fn(size, |index| get_entry(index, index));
        Self { border: Border { diagonal, cross_products, sum_of_squares }, rows: RowStorage::Stored(rows) }
    }

    /// Creates a matrix that is too large to store, of which few rows will be needed.
    pub fn new_on_demand(
        border: Border<T>,
        near_diagonal: Vec<Box<[T]>>,
        compute_rows: RowSource<'a, T>,
    ) -> Self {
        let cached_rows = vec![OnceLock::new(); near_diagonal.len()];
        Self {
            border,
            rows: RowStorage::OnDemand {
                compute_rows,
                cached_rows,
                cached_value_count: 0.into(),
                near_diagonal,
            },
        }
    }

    /// Whether every row is in memory.
    pub fn is_stored(&self) -> bool {
        matches!(self.rows, RowStorage::Stored(_))
    }

    /// Computes and caches those of `rows` that are missing, up to the capacity of the cache.
    pub fn prefetch_rows(&self, rows: impl Iterator<Item = usize>, monitor: &dyn Monitor) -> Result<()> {
        let RowStorage::OnDemand { compute_rows, cached_rows, cached_value_count, .. } = &self.rows else {
            return Ok(());
        };
        let has_capacity = |_: &usize| {
            cached_value_count.fetch_add(cached_rows.len(), Ordering::Relaxed) < MAX_CACHED_VALUES
        };
        let missing =
            Vec::from_iter(rows.filter(|&row| cached_rows[row].get().is_none()).take_while(has_capacity));
        // Rows are computed before a cell is locked, since `compute_rows` may run in parallel.
        for batch in missing.chunks(ROW_BATCH_SIZE) {
            monitor.check_cancelled()?;
            for (&row, values) in batch.iter().zip(compute_rows(batch)) {
                _ = cached_rows[row].set(values);
            }
        }
        Ok(())
    }

    /// Returns one row of M.
    #[inline(always)]
    pub fn get_row(&self, row: usize) -> Cow<'_, PaddedVector<T>> {
        match &self.rows {
            RowStorage::Stored(rows) => Cow::Borrowed(&rows[row]),
            RowStorage::OnDemand { compute_rows, cached_rows, .. } => {
                self.prefetch_rows([row].into_iter(), &Unwatched).expect("`Unwatched` never cancels");
                cached_rows[row]
                    .get()
                    .map_or_else(|| Cow::Owned(compute_rows(&[row]).remove(0)), Cow::Borrowed)
            }
        }
    }

    /// Returns several rows of M.
    pub fn get_rows(&self, rows: &[usize], monitor: &dyn Monitor) -> Result<Vec<Cow<'_, PaddedVector<T>>>> {
        let fetch_row = |&row: &usize| match &self.rows {
            RowStorage::OnDemand { cached_rows, .. } if cached_rows[row].get().is_none() => {
                monitor.check_cancelled().map(|()| self.get_row(row))
            }
            _ => Ok(self.get_row(row)),
        };
        rows.iter().map(fetch_row).collect()
    }

    /// Returns the entry for two coordinates of one feature, where `column` < `row`.
    pub fn get_within_feature(&self, row: usize, column: usize) -> T {
        match &self.rows {
            RowStorage::Stored(rows) => rows[row][column],
            RowStorage::OnDemand { near_diagonal, .. } => {
                near_diagonal[row][near_diagonal[row].len() - (row - column)]
            }
        }
    }
}
