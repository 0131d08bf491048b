//! A time limit, as a monitor that cancels when it is reached.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::monitor::Monitor;

/// Progress is the elapsed fraction of the time limit, in this many steps.
const PROGRESS_STEPS: u64 = 1000;

/// A running timer. Optional work stops at `limit`, and `check_cancelled` fails at the later `hard_limit`.
pub(super) struct Deadline<'a> {
    start: Instant,
    limit: Duration,
    /// `None` if checks fail as soon as the deadline is cancelled.
    hard_limit: Option<Duration>,
    monitor: &'a dyn Monitor,
    reported_steps: AtomicU64,
}

impl<'a> Deadline<'a> {
    /// Starts the timer. Cancellation by `monitor` counts as reaching `limit`.
    pub fn new(limit: Duration, hard_limit: Duration, monitor: &'a dyn Monitor) -> Self {
        monitor.begin("exact search", PROGRESS_STEPS);
        Self { start: Instant::now(), limit, hard_limit: Some(hard_limit), monitor, reported_steps: 0.into() }
    }

    /// Returns a deadline with the same start and this `fraction` of the limit.
    pub fn scale_limit(&self, fraction: f64) -> Self {
        Self { limit: self.limit.mul_f64(fraction), reported_steps: 0.into(), ..*self }
    }

    /// Returns a deadline whose checks fail as soon as it is cancelled.
    pub fn without_grace(&self) -> Self {
        Self { hard_limit: None, ..self.scale_limit(1.0) }
    }

    /// Whether this `fraction` of the limit has elapsed, or the monitor has cancelled.
    pub fn has_used_fraction(&self, fraction: f64) -> bool {
        self.monitor.cancelled() || self.start.elapsed().as_secs_f64() >= fraction * self.limit.as_secs_f64()
    }

    /// Reports the elapsed fraction of the limit to the monitor.
    pub fn report_progress(&self) {
        let steps = PROGRESS_STEPS
            .min((PROGRESS_STEPS as f64 * self.start.elapsed().div_duration_f64(self.limit)) as u64);
        let previous_steps = self.reported_steps.fetch_max(steps, Ordering::Relaxed);
        if steps > previous_steps {
            self.monitor.advance(steps - previous_steps);
        }
    }
}

impl Monitor for Deadline<'_> {
    fn cancelled(&self) -> bool {
        self.has_used_fraction(1.0)
    }

    fn check_cancelled(&self) -> Result<()> {
        self.monitor.check_cancelled()?;
        let has_expired =
            self.hard_limit.map_or_else(|| self.cancelled(), |limit| self.start.elapsed() >= limit);
        if has_expired { Err(Error::Cancelled) } else { Ok(()) }
    }
}
