//! Out-of-core selection, from a large file or from partitions on other machines.
//!
//! A run makes a few passes. In each, an [`Accumulator`] applies one [`Task`] to some chunks of rows and returns a
//! [`Summary`], whose size doesn't depend on the row count. Summaries merge, so chunks may be on any machine.
//!
//! 1. A scan finds the classes, folds and levels, which determine the encoded columns.
//! 2. The next pass computes the moments of each fold. Every Gaussian method runs from those alone.
//! 3. Other families make one more pass for each Newton step, shared by all folds and values of λ.

mod feasibility;
mod keys;
mod layout;
mod row_sample;
mod scan;
mod task;
mod source;
mod accumulator;
mod run;
mod prepare;
mod file;

pub use accumulator::Accumulator;
pub(crate) use feasibility::StreamingUnsupported;
pub(crate) use file::InputFile;
pub(crate) use prepare::solve_streamed;
pub use source::Source;
pub use task::{Summary, Task};
