//! The operations that branch and bound needs from a node.

use crate::error::Result;
use crate::methods::search::subset::SubsetEvaluation;

/// The set of subsets that contain every included feature and no excluded one.
pub trait Node: Send {
    /// The approximate number of multiplications for one decision.
    fn decision_cost(&self) -> usize;

    /// Restricts the node to the subsets that contain `feature`.
    fn include(&mut self, feature: u32) -> Result<()>;

    /// Restricts the node to the subsets without `feature`.
    fn exclude(&mut self, feature: u32) -> Result<()>;

    /// Reverts the latest decision.
    fn undo(&mut self, feature: u32, is_included: bool);

    /// Evaluates the included features.
    fn evaluate(&mut self) -> Result<SubsetEvaluation>;

    /// Returns a lower bound on the errors of the subsets.
    fn compute_lower_bound(&mut self) -> Result<f64>;

    /// Returns the most important undecided feature, and a lower bound for the subsets without it.
    fn select_branch(&mut self) -> Result<(u32, f64)>;

    /// Appends to `additions` the undecided features whose addition gives an error up to `cutoff`.
    fn collect_additions(&mut self, cutoff: f64, additions: &mut Vec<(u32, SubsetEvaluation)>) -> Result<()>;
}
