//! Each variant of a file yields the clean file's table, or an error that names the cause.

mod chunks;
#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "parquet")]
mod parquet;
mod features;
mod delimited;
mod limits;
mod mutations;
mod names;
mod cell_formats;
mod support;
mod svmlight;
mod monitoring;
#[cfg(feature = "excel")]
mod workbooks;
