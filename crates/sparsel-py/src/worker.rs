//! Running tasks on the thread pool, while the calling thread polls for Ctrl-C and reports progress.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparsel::Monitor;

use crate::error::to_exception;

/// How often the calling thread checks for signals.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Carries progress out of a running task, and cancellation into it.
#[derive(Default)]
pub struct WorkerMonitor {
    stage: Mutex<(String, u64)>,
    completed_steps: AtomicU64,
    is_cancelled: AtomicBool,
    reason: Mutex<Option<PyErr>>,
}

impl WorkerMonitor {
    /// Cancels the task. The first `reason` given is raised once the task has returned.
    pub fn cancel(&self, reason: PyErr) {
        self.reason.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(reason);
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    fn poll(&self, py: Python, progress: Option<&Py<PyAny>>) -> PyResult<()> {
        py.check_signals()?;
        if let Some(progress) = progress {
            let (stage, steps) = self.stage.lock().unwrap_or_else(PoisonError::into_inner).clone();
            progress.call1(py, (stage, self.completed_steps.load(Ordering::Relaxed), steps))?;
        }
        Ok(())
    }
}

impl Monitor for WorkerMonitor {
    fn begin(&self, stage: &str, steps: u64) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = (stage.to_owned(), steps);
        self.completed_steps.store(0, Ordering::Relaxed);
    }

    fn advance(&self, steps: u64) {
        self.completed_steps.fetch_add(steps, Ordering::Relaxed);
    }

    fn cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

/// Returns this process's thread pool. A fork copies no threads, so a child process creates a new pool. Rayon's
/// global pool can't be replaced, so it is never used.
fn get_pool(_attached: Python) -> PyResult<&'static ThreadPool> {
    // Only a thread that holds the GIL takes this lock, so it is never held at a fork.
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut current = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = current.filter(|&(process_id, _)| process_id == std::process::id()) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().build().map_err(|cause| PyOSError::new_err(cause.to_string()))?;
    Ok(current.insert((std::process::id(), Box::leak(Box::new(pool)))).1)
}

/// Runs `task` without holding the GIL. `progress` is called with the stage, its completed steps and its total steps.
pub fn run_monitored<T: Send>(
    py: Python,
    progress: Option<&Py<PyAny>>,
    task: impl FnOnce(&WorkerMonitor) -> sparsel::Result<T> + Send,
) -> PyResult<T> {
    let pool = get_pool(py)?;
    let monitor = WorkerMonitor::default();
    let run_catching_panics = || catch_unwind(AssertUnwindSafe(|| task(&monitor)));
    let outcome = py.detach(|| {
        // A reentrant call from a score function is already on a worker, which must not block on another worker.
        if rayon::current_thread_index().is_some() {
            return run_catching_panics();
        }
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(|_| drop(sender.send(run_catching_panics())));
            loop {
                if let Ok(outcome) = receiver.recv_timeout(POLL_INTERVAL) {
                    return outcome;
                }
                if let Some(Err(reason)) = Python::try_attach(|py| monitor.poll(py, progress)) {
                    monitor.cancel(reason);
                }
            }
        })
    });
    match (monitor.reason.into_inner().unwrap_or_else(PoisonError::into_inner), outcome) {
        (Some(reason), _) => Err(reason),
        (None, Ok(result)) => result.map_err(to_exception),
        (None, Err(panic)) => {
            let message =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(PyRuntimeError::new_err(format!(
                "a bug in sparsel; please report it: {}",
                message.unwrap_or("?")
            )))
        }
    }
}

/// As [`run_monitored`], for a task that is too short to cancel.
pub fn run<T: Send>(py: Python, task: impl FnOnce() -> sparsel::Result<T> + Send) -> PyResult<T> {
    run_monitored(py, None, |_| task())
}
