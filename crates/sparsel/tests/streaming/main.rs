//! Streamed and partitioned runs give the same results as runs in memory.

mod fixtures;
mod files;
mod inference;
mod partitions;
