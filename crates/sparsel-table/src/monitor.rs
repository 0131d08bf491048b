//! Callbacks with which a caller cancels a read or limits its memory.

use crate::error::{ErrorKind, bail};

/// The callbacks that can stop a read. They are called often, from worker threads, and must be cheap.
///
/// The default never stops a read.
pub struct ReadMonitor<'a> {
    /// Returns whether the read should end with [`Error::Cancelled`](crate::Error::Cancelled).
    pub is_cancelled: Box<dyn Fn() -> bool + Send + Sync + 'a>,
    /// Returns whether there is memory for this many bytes of cells.
    pub has_capacity: Box<dyn Fn(usize) -> bool + Send + Sync + 'a>,
}

impl Default for ReadMonitor<'_> {
    fn default() -> Self {
        Self { is_cancelled: Box::new(|| false), has_capacity: Box::new(|_| true) }
    }
}

impl ReadMonitor<'_> {
    pub(crate) fn check_cancelled(&self) -> Result<(), ErrorKind> {
        if (self.is_cancelled)() { Err(ErrorKind::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn check_capacity(&self, row_count: usize, column_count: usize) -> Result<(), ErrorKind> {
        if !(self.has_capacity)(row_count.saturating_mul(column_count * size_of::<f64>())) {
            bail!(
                "it is too large for the memory, with about {row_count} rows or more; use fewer rows or columns"
            );
        }
        Ok(())
    }
}
