//! Lazy initialisation that is safe inside a work-stealing thread pool.

use std::sync::OnceLock;

/// Fills `cell` without holding its lock: parallel work that steals a task needing the same cell would deadlock.
pub(crate) fn get_or_compute<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = compute();
        cell.get_or_init(|| value)
    })
}
