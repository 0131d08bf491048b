//! A move from one subset to an adjacent one.

use crate::methods::search::objective::SearchObjective;

/// An addition, a drop or a swap.
#[derive(Clone, Copy)]
pub struct Move {
    /// The position in the subset of the feature that leaves.
    pub leaving: Option<usize>,
    /// The feature that enters.
    pub entering: Option<u32>,
    /// The rank afterwards.
    pub rank: usize,
}

impl Move {
    /// Returns `subset` after this move.
    pub fn apply(&self, subset: &[u32]) -> Vec<u32> {
        let remaining = subset.iter().enumerate().filter(|&(index, _)| Some(index) != self.leaving);
        remaining.map(|(_, &feature)| feature).chain(self.entering).collect()
    }

    /// Returns the change in the excess degrees of freedom under `objective` from applying this move to `subset`.
    pub fn compute_excess_change(&self, subset: &[u32], objective: &SearchObjective) -> f64 {
        let leaving = self.leaving.map(|index| subset[index]);
        objective.sum_excess(self.entering.as_slice()) - objective.sum_excess(leaving.as_slice())
    }
}
