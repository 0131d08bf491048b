//! A node of the exact search for any scorer.

use super::node::Node;
use super::tree::SearchTree;
use crate::error::Result;
use crate::methods::search::scorer::Scorer;
use crate::methods::search::subset::SubsetEvaluation;

/// Evaluates each subset with a [`Scorer`].
pub struct ScorerNode<'a> {
    tree: &'a SearchTree<'a>,
    subset_scorer: Box<dyn Scorer + 'a>,
    /// Fits all the features that aren't excluded, if that bounds the error.
    bound_scorer: Option<Box<dyn Scorer + 'a>>,
    included: Vec<u32>,
    /// The number of decided features, including the kept ones. They are decided in the tree's order.
    decided_count: usize,
    decision_cost: usize,
}

impl<'a> ScorerNode<'a> {
    /// Creates the root of `tree`, before the kept features are included.
    pub fn new(tree: &'a SearchTree<'a>, create_scorer: impl Fn() -> Box<dyn Scorer + 'a>) -> Self {
        Self {
            tree,
            subset_scorer: create_scorer(),
            bound_scorer: tree.is_bounded.then(create_scorer),
            included: Vec::new(),
            decided_count: 0,
            decision_cost: 64 * tree.problem.get_full_rank().max(1),
        }
    }

    fn get_undecided(&self) -> &'a [u32] {
        &self.tree.candidates()[self.decided_count - self.tree.problem.kept.len()..]
    }
}

impl Node for ScorerNode<'_> {
    fn decision_cost(&self) -> usize {
        self.decision_cost
    }

    fn include(&mut self, feature: u32) -> Result<()> {
        self.included.push(feature);
        self.decided_count += 1;
        Ok(())
    }

    fn exclude(&mut self, _feature: u32) -> Result<()> {
        self.decided_count += 1;
        Ok(())
    }

    fn undo(&mut self, _feature: u32, is_included: bool) {
        self.included.truncate(self.included.len() - usize::from(is_included));
        self.decided_count -= 1;
    }

    fn evaluate(&mut self) -> Result<SubsetEvaluation> {
        self.subset_scorer.evaluate(&self.included)
    }

    fn compute_lower_bound(&mut self) -> Result<f64> {
        let undecided = self.get_undecided();
        match &mut self.bound_scorer {
            Some(scorer) => scorer.compute_lower_bound(&[&self.included, undecided].concat()),
            None => Ok(f64::NEG_INFINITY),
        }
    }

    fn select_branch(&mut self) -> Result<(u32, f64)> {
        Ok((self.get_undecided()[0], f64::NEG_INFINITY))
    }

    fn collect_additions(&mut self, cutoff: f64, additions: &mut Vec<(u32, SubsetEvaluation)>) -> Result<()> {
        let undecided = self.get_undecided();
        let evaluations = self.subset_scorer.evaluate_additions(&self.included, undecided)?;
        additions.extend(
            undecided.iter().copied().zip(evaluations).filter(|(_, evaluation)| evaluation.error <= cutoff),
        );
        Ok(())
    }
}
