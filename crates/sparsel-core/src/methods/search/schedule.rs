//! Divides the time limit of an exact search among its runs.
//!
//! Under cross-validation, the run on all rows has half of the limit and the folds share the rest. With many features,
//! pilot runs come first, and their time is taken from the run on all rows.

use std::time::Duration;

use super::deadline::Deadline;
use super::settings::{Score, Search};
use crate::monitor::Monitor;

/// Searches that have no subset of some size yet may overrun the time limit by this much in all.
const GRACE_PERIOD: Duration = Duration::from_millis(600);
/// The fraction of the limit for which a pilot run tries swaps, on all rows or in all folds.
const PILOT_FRACTION: f64 = 1.0 / 64.0;
/// The fraction after which a pilot run on all rows ends.
const PILOT_HARD_FRACTION: f64 = 1.0 / 16.0;
/// The same for the folds together.
const FOLD_PILOT_HARD_FRACTION: f64 = 3.0 / 16.0;
/// No further pilot run starts after this fraction.
const LAST_PILOT_FRACTION: f64 = 1.0 / 8.0;
/// A search with a feature of w coefficients takes about w³ divided by this many seconds.
const OPERATIONS_PER_SECOND: f64 = 2e9;

/// Which of a procedure's runs a search is.
#[derive(Clone, Copy)]
pub(super) struct RunKind {
    /// Whether it only determines the maximum size to search.
    pub is_pilot: bool,
    pub is_fold: bool,
}

impl Search<'_> {
    /// Starts the timer of a run of `run_kind`.
    pub(super) fn start_deadline<'m>(&self, run_kind: RunKind, monitor: &'m dyn Monitor) -> Deadline<'m> {
        let elapsed = monitor.get_elapsed();
        let (limit, hard_limit) = self.compute_limits(run_kind, elapsed.unwrap_or_default());
        // Outside a procedure, as on a half-sample, a truncated path would not be reported.
        Deadline::new(limit, elapsed.map_or(Duration::MAX, |_| hard_limit), monitor)
    }

    /// Returns the limit and the hard limit of a run of `run_kind` that starts after `elapsed`.
    fn compute_limits(&self, run_kind: RunKind, elapsed: Duration) -> (Duration, Duration) {
        let total = self.time_limit;
        let hard_total = self.get_hard_limit();
        let Score::Folds(folds) = self.score else { return (total, hard_total) };
        let (limit, hard_limit) = match (run_kind.is_pilot, run_kind.is_fold) {
            (true, false) => return (total.mul_f64(PILOT_FRACTION), hard_total.mul_f64(PILOT_HARD_FRACTION)),
            (true, true) => (total.mul_f64(PILOT_FRACTION), hard_total.mul_f64(FOLD_PILOT_HARD_FRACTION)),
            (false, false) => {
                let hard_limit = (hard_total / 2).saturating_sub(elapsed).max(hard_total / 8);
                return ((total / 2).saturating_sub(elapsed), hard_limit);
            }
            (false, true) => (total / 2, hard_total / 2),
        };
        let round_count = folds.fold_count().div_ceil(rayon::current_num_threads()).max(1) as u32;
        (total.saturating_sub(elapsed).min(limit / round_count), hard_limit / round_count)
    }

    /// Whether a further pilot run would leave enough time for the exact search.
    pub(super) fn has_time_for_pilot(&self, monitor: &dyn Monitor) -> bool {
        monitor.get_elapsed().unwrap_or_default() < self.get_hard_limit().mul_f64(LAST_PILOT_FRACTION)
    }

    /// Returns the maximum number of coefficients of one feature that every run can fit in time.
    pub(super) fn compute_max_width(&self) -> usize {
        let run_count = if let Score::Folds(folds) = self.score { 2 * folds.fold_count().max(1) } else { 1 };
        (OPERATIONS_PER_SECOND * self.get_hard_limit().as_secs_f64() / run_count as f64).cbrt() as usize
    }

    fn get_hard_limit(&self) -> Duration {
        self.time_limit.saturating_add(GRACE_PERIOD)
    }
}
