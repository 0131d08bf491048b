//! The interface that creates the scorers and the branch-and-bound nodes of a search.

use super::branch_and_bound::{ScorerNode, SearchTree};
use super::scorer::Scorer;
use super::subset::SearchResult;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::point::Point;

/// The state that all scorers of one search have in common.
pub(super) trait ScorerFactory: Sync {
    /// Creates a scorer for one thread.
    fn create_scorer<'s>(&'s self, monitor: &'s dyn Monitor) -> Box<dyn Scorer + 's>;

    /// Explores `tree` with the most efficient node type for this score.
    fn explore(&self, tree: &SearchTree) -> Result<()> {
        tree.explore(|| ScorerNode::new(tree, || self.create_scorer(tree.monitor())))
    }

    /// Fits each of `subsets`, or returns `None` if this factory holds no state that makes the fits cheap.
    fn try_fit_subsets(&self, _subsets: &[&[u32]], _monitor: &dyn Monitor) -> Option<Result<Vec<Point>>> {
        None
    }

    /// Returns a bound on the rounding in an evaluated error, or zero if none is known.
    fn estimate_rounding(&self) -> f64 {
        0.0
    }
}

/// The scorer factory for all candidates, if the search created one, and the result.
pub(super) type SearchOutput<'a> = (Option<Box<dyn ScorerFactory + 'a>>, SearchResult);
