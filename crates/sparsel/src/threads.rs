//! Running work on a thread pool.

use crate::error::{Error, Result};

/// Runs `task` on a worker thread, from which parallel steps start faster than from outside the pool.
pub(crate) fn run_on_thread_pool<T: Send>(
    thread_count: Option<usize>,
    task: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let Some(thread_count) = thread_count else { return rayon::scope(|_| task()) };
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().map_err(|cause| Error::Io {
            action: format!("can't start {thread_count} threads"),
            cause: std::io::Error::other(cause),
        })?;
    pool.install(task)
}
