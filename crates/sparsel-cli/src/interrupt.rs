//! Handling Ctrl-C. Before the handler is installed there is nothing to save, and the signal has its default action.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};
use std::thread;
use std::time::Duration;

use crate::exit_status::FAILURE;
use crate::output;

/// How long the computation has to stop after Ctrl-C before the process exits, unless it has a partial result.
const STOP_TIMEOUT: Duration = Duration::from_millis(500);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static HAS_PARTIAL_RESULT: AtomicBool = AtomicBool::new(false);
/// Held while the process must not exit.
static EXIT_LOCK: Mutex<()> = Mutex::new(());

/// Makes Ctrl-C wait for the computation to stop, so that exact search can return its incumbent subsets.
pub fn wait_for_partial_result() {
    HAS_PARTIAL_RESULT.store(true, Ordering::Relaxed);
}

/// Installs a handler with which Ctrl-C cancels the computation, and exits the process after `STOP_TIMEOUT`.
/// If there is a partial result to wait for, only a second Ctrl-C exits.
pub fn install_handler() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // Without a handler, Ctrl-C keeps its default action.
        let _ = ctrlc::set_handler(|| {
            if !IS_INTERRUPTED.swap(true, Ordering::Relaxed) {
                if !is_terminating() {
                    return;
                }
                thread::sleep(STOP_TIMEOUT);
            }
            let _guard = EXIT_LOCK.lock();
            output::print_error(&sparsel::Error::Cancelled);
            std::process::exit(FAILURE.into());
        });
    });
}

/// Whether the handler has received Ctrl-C.
pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// Whether the handler is about to exit the process.
pub fn is_terminating() -> bool {
    is_interrupted() && !HAS_PARTIAL_RESULT.load(Ordering::Relaxed)
}

/// Runs `task` to completion even after Ctrl-C, so that it leaves no temporary file behind.
pub fn run_uninterrupted<T>(task: impl FnOnce() -> T) -> T {
    install_handler();
    let _guard = EXIT_LOCK.lock();
    task()
}
