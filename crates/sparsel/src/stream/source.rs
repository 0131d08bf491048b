//! Data that is read once for each pass.

use super::task::{Summary, Task};
use crate::error::Result;

/// Rows that can be read repeatedly, such as the partitions of a distributed data frame.
pub trait Source: Sync {
    /// The name of the data in messages.
    fn name(&self) -> String;

    /// The estimated bytes that the source buffers during a pass, in addition to a chunk of rows.
    fn buffers(&self) -> usize {
        0
    }

    /// Gives every row to exactly one [`Accumulator`](super::Accumulator) for `task`, and merges their summaries.
    fn pass(&self, task: &Task) -> Result<Summary>;
}
