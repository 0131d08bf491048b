//! Assignment of rows to folds and splits.

mod assigner;
mod folds;

pub use assigner::{FoldAssigner, mix_bits};
pub use folds::{Folds, Split};
