//! Locking for the state that the threads of a search have in common.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`. A panic in another thread reaches the caller through the thread pool.
pub(super) fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
