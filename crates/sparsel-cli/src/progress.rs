//! The progress bar.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use sparsel::Monitor;

use crate::interrupt;

/// The bar appears after this delay, so that short runs show none.
const DISPLAY_DELAY: Duration = Duration::from_millis(300);
const TICK_INTERVAL: Duration = Duration::from_millis(100);
const TEMPLATE: &str = "{msg} {wide_bar} {percent:>3}%  {elapsed}";

/// Draws a bar on standard error, if that is a terminal, until it is dropped.
pub struct Progress {
    bar: ProgressBar,
    /// Dropping the sender stops the thread.
    draw_thread: Option<(mpsc::Sender<()>, thread::JoinHandle<()>)>,
}

impl Progress {
    /// Creates a bar that shows "reading" until the first stage begins.
    pub fn new() -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::hidden().with_style(style).with_message("reading");
        bar.set_length(1);
        let (stop_sender, stop_receiver) = mpsc::channel();
        let thread_bar = bar.clone();
        let draw = move || {
            if stop_receiver.recv_timeout(DISPLAY_DELAY) == Err(RecvTimeoutError::Timeout) {
                thread_bar.set_draw_target(ProgressDrawTarget::stderr());
                while stop_receiver.recv_timeout(TICK_INTERVAL) == Err(RecvTimeoutError::Timeout)
                    && !interrupt::is_terminating()
                {
                    thread_bar.tick();
                }
                thread_bar.finish_and_clear();
            }
        };
        Self { bar, draw_thread: thread::Builder::new().spawn(draw).ok().map(|thread| (stop_sender, thread)) }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop_sender, thread)) = self.draw_thread.take() {
            drop(stop_sender);
            let _ = thread.join();
        }
        self.bar.finish_and_clear();
    }
}

impl Monitor for Progress {
    fn begin(&self, stage: &str, steps: u64) {
        interrupt::install_handler();
        self.bar.set_position(0);
        self.bar.set_length(steps);
        self.bar.set_message(stage.to_owned());
    }

    fn advance(&self, steps: u64) {
        self.bar.inc(steps);
    }

    fn cancelled(&self) -> bool {
        interrupt::is_interrupted()
    }
}
