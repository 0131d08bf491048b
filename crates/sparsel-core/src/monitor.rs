//! Progress reporting and cooperative cancellation.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// Receives progress from long-running work, and can cancel it. Methods are called from worker threads,
/// often, and must be cheap.
pub trait Monitor: Sync {
    /// A new stage of `step_count` steps begins.
    fn begin(&self, _stage: &str, _step_count: u64) {}

    /// `step_count` more steps of the current stage are done.
    fn advance(&self, _step_count: u64) {}

    /// Whether the work should stop as soon as it can.
    fn cancelled(&self) -> bool {
        false
    }

    /// Fails with [`Error::Cancelled`] if the work should stop.
    fn check_cancelled(&self) -> Result<()> {
        if self.cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Returns how long the enclosing procedure has run, if it has a time limit.
    fn get_elapsed(&self) -> Option<Duration> {
        None
    }
}

/// Ignores progress and never cancels.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unwatched;

impl Monitor for Unwatched {}

/// Forwards cancellation but not progress, for work that is one step of a larger stage.
#[derive(Clone, Copy)]
pub struct CancellationOnly<'a>(pub &'a dyn Monitor);

impl Monitor for CancellationOnly<'_> {
    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }

    fn check_cancelled(&self) -> Result<()> {
        self.0.check_cancelled()
    }

    fn get_elapsed(&self) -> Option<Duration> {
        self.0.get_elapsed()
    }
}

/// Reports cancellation at once, but lets checks pass for a grace period, so that the work can return a result.
pub(crate) struct DeferredCancellation<'a> {
    monitor: &'a dyn Monitor,
    start_time: Instant,
    cancellation_time: OnceLock<Instant>,
}

impl<'a> DeferredCancellation<'a> {
    const GRACE_PERIOD: Duration = Duration::from_millis(600);

    pub fn new(monitor: &'a dyn Monitor) -> Self {
        Self { monitor, start_time: Instant::now(), cancellation_time: OnceLock::new() }
    }
}

impl Monitor for DeferredCancellation<'_> {
    fn begin(&self, stage: &str, step_count: u64) {
        self.monitor.begin(stage, step_count);
    }

    fn advance(&self, step_count: u64) {
        self.monitor.advance(step_count);
    }

    fn cancelled(&self) -> bool {
        self.monitor.cancelled()
    }

    fn check_cancelled(&self) -> Result<()> {
        let has_expired = self.cancelled()
            && self.cancellation_time.get_or_init(Instant::now).elapsed() > Self::GRACE_PERIOD;
        if has_expired { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn get_elapsed(&self) -> Option<Duration> {
        Some(self.start_time.elapsed())
    }
}

/// Cancels from its second poll on.
#[cfg(test)]
#[derive(Default)]
pub(crate) struct SecondPollMonitor(std::sync::atomic::AtomicUsize);

#[cfg(test)]
impl Monitor for SecondPollMonitor {
    fn cancelled(&self) -> bool {
        self.0.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 0
    }
}
