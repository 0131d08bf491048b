//! Applying a `Monitor` to long operations: cancellation checks, and reading tables.

use std::path::Path;

use sparsel_core::Monitor;
use sparsel_table::{ReadMonitor, ReadOptions, Reader, Table};

use crate::error::{Error, Result};
use crate::memory_limit::MemoryLimit;

/// Reads tables, and stops if a [`Monitor`] cancels the read or the cells exceed the memory limit.
#[derive(Clone, Copy)]
pub struct TableLoader<'a> {
    pub(crate) monitor: &'a dyn Monitor,
    pub(crate) memory: MemoryLimit,
}

impl<'a> TableLoader<'a> {
    /// Creates a loader whose memory limit is that of this process.
    pub fn new(monitor: &'a dyn Monitor) -> Self {
        Self { monitor, memory: MemoryLimit { gigabytes: None } }
    }

    /// Reads an entire file, as [`sparsel_table::read`] does.
    pub fn read(&self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
        let monitor = self.to_read_monitor();
        Ok(Reader::open_with_monitor(path, options, &monitor)?.into_table(&monitor)?)
    }

    /// Returns the callbacks that apply this monitor and memory limit to a [`Reader`] or a data frame.
    pub fn to_read_monitor(self) -> ReadMonitor<'a> {
        ReadMonitor {
            is_cancelled: Box::new(move || self.monitor.cancelled()),
            has_capacity: Box::new(move |bytes| self.memory.has_capacity(bytes as f64)),
        }
    }
}

/// Fails with [`Error::Cancelled`] if `monitor` has cancelled the operation.
pub(crate) fn check_cancelled(monitor: &dyn Monitor) -> Result<()> {
    if monitor.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}
