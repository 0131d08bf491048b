//! Accounting for the allocations that grow faster than the data: Gram matrices, Hessians and their factors.

use std::fmt;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};

/// The memory that concurrent fits share. Clones refer to the same budget, and the default is unlimited.
#[derive(Clone)]
pub struct MemoryBudget(Arc<BudgetState>);

struct BudgetState {
    is_within_limit: Box<dyn Fn(usize) -> bool + Send + Sync>,
    baseline_bytes: AtomicUsize,
    reserved_bytes: AtomicUsize,
    rejection: Mutex<Option<Rejection>>,
}

/// A reservation that exceeded the limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rejection {
    /// The baseline plus the requested bytes: what the fit needs with no other reservation held.
    pub required_bytes: usize,
    /// The same with the reservations that were held at the time.
    pub total_bytes: usize,
}

/// Bytes of a [`MemoryBudget`], released on drop.
#[must_use]
pub struct Reservation {
    budget: MemoryBudget,
    bytes: usize,
}

impl MemoryBudget {
    /// A budget that allows any total number of bytes for which `is_within_limit` holds.
    pub fn new(is_within_limit: impl Fn(usize) -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(BudgetState {
            is_within_limit: Box::new(is_within_limit),
            baseline_bytes: AtomicUsize::new(0),
            reserved_bytes: AtomicUsize::new(0),
            rejection: Default::default(),
        }))
    }

    /// Sets the bytes in use without a reservation: the data and one fit's vectors.
    pub fn set_baseline(&self, bytes: usize) {
        self.0.baseline_bytes.store(bytes, Relaxed);
    }

    /// Whether an optional workspace of `bytes` fits within the limit twice, which leaves a margin for the fit.
    /// Reservations are ignored, so that the choice of algorithm never depends on the thread count.
    pub fn can_afford(&self, bytes: usize) -> bool {
        (self.0.is_within_limit)(self.0.baseline_bytes.load(Relaxed).saturating_add(bytes.saturating_mul(2)))
    }

    /// Reserves `bytes`, or fails and records a [`Rejection`].
    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation { budget: self.clone(), bytes: 0 };
        reservation.grow_to(bytes)?;
        Ok(reservation)
    }

    /// Returns and clears the largest rejection since the last call. If there is one, the fit's result is invalid.
    pub fn take_rejection(&self) -> Option<Rejection> {
        self.lock_rejection().take()
    }

    fn lock_rejection(&self) -> MutexGuard<'_, Option<Rejection>> {
        self.0.rejection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reservation {
    /// Raises the reservation to `bytes`, unless it is already that large.
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        let state = &self.budget.0;
        let added_bytes = bytes.saturating_sub(self.bytes);
        let baseline_bytes = state.baseline_bytes.load(Relaxed);
        let add_to_total =
            |reserved: usize| reserved.saturating_add(added_bytes).saturating_add(baseline_bytes);
        let try_add =
            |reserved| (state.is_within_limit)(add_to_total(reserved)).then(|| reserved + added_bytes);
        if let Err(reserved) = state.reserved_bytes.try_update(Relaxed, Relaxed, try_add) {
            let required_bytes = baseline_bytes.saturating_add(bytes);
            let mut rejection = self.budget.lock_rejection();
            *rejection =
                rejection.max(Some(Rejection { required_bytes, total_bytes: add_to_total(reserved) }));
            return Err(Error::InvalidArgument(format!(
                "a workspace of {bytes} bytes exceeds the memory limit"
            )));
        }
        self.bytes += added_bytes;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.reserved_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

impl Default for MemoryBudget {
    fn default() -> Self {
        Self::new(|_| true)
    }
}

impl fmt::Debug for MemoryBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryBudget").field("reserved_bytes", &self.0.reserved_bytes).finish_non_exhaustive()
    }
}

/// Returns the size in bytes of `matrix_count` square matrices of doubles, each with `size` rows.
pub(crate) fn count_matrix_bytes(matrix_count: usize, size: usize) -> usize {
    (matrix_count * size_of::<f64>()).saturating_mul(size.saturating_mul(size))
}
