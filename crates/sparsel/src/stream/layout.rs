//! The division of streamed rows into parts, each with separate moments.

use serde::{Deserialize, Serialize};

use crate::prepare::assignment::Allocation;

/// The parts of the rows, numbered in order: the folds, the validation rows and the test rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum PartLayout {
    /// The training rows are one part.
    Undivided,
    /// The fold column gives the folds, which have these labels.
    Labelled(Vec<String>),
    Assigned(Allocation),
}

impl PartLayout {
    pub fn count_folds(&self) -> u32 {
        match self {
            Self::Undivided => 1,
            Self::Labelled(labels) => labels.len().max(1) as u32,
            Self::Assigned(allocation) => allocation.count_parts() as u32,
        }
    }

    pub fn count_parts(&self) -> usize {
        self.count_folds() as usize + 2
    }

    /// Returns the index of the part for `split`, which is `VALIDATION` or `TEST`.
    pub fn find_part(&self, split: u32) -> u32 {
        self.count_folds() + split - 1
    }

    /// Whether the folds are consecutive time intervals.
    pub fn is_forward(&self) -> bool {
        matches!(self, Self::Assigned(allocation) if allocation.is_forward())
    }
}
