//! Evaluated subsets, and the result of a search.

use std::collections::BTreeMap;

/// The error and rank of a subset.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct SubsetEvaluation {
    /// Its training error, held-out error or custom score.
    pub error: f64,
    /// The number of independent coordinates that it spans.
    pub rank: usize,
}

impl SubsetEvaluation {
    /// Returns the pooled evaluation after adding `other`, from one more holdout with this `weight`.
    pub fn add_weighted(self, weight: f64, other: Self) -> Self {
        Self { error: self.error + weight * other.error, rank: self.rank.max(other.rank) }
    }
}

/// A subset with its evaluation and objective value.
#[derive(Debug, Clone)]
pub(super) struct ScoredSubset {
    /// The kept features come first.
    pub features: Vec<u32>,
    pub evaluation: SubsetEvaluation,
    /// The objective value, which searches minimise.
    pub value: f64,
}

impl ScoredSubset {
    /// The number of features.
    pub fn size(&self) -> usize {
        self.features.len()
    }
}

/// The best subsets of a search, and the evidence about them.
#[derive(Debug, Clone, Default)]
pub(super) struct SearchResult {
    /// The best subset of each size.
    pub best: BTreeMap<usize, ScoredSubset>,
    /// The relative optimality gap, by size.
    pub gaps: BTreeMap<usize, f64>,
    /// The errors of a sample of the rejected subsets, by size.
    pub rejected_subsets: BTreeMap<usize, Vec<f64>>,
    /// Features that the others span.
    pub dependent: Vec<u32>,
    /// Whether the deadline passed before every size had a subset.
    pub is_truncated: bool,
}
