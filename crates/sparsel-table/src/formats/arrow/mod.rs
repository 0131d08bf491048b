//! Arrow data, from a data frame, an IPC file or the Parquet decoder.

pub(crate) mod arrays;
pub(super) mod batches;
pub(super) mod ipc;
