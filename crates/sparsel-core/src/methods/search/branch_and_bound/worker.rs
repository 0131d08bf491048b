//! One thread's depth-first traversal of a subtree.

use super::incumbents::{Incumbents, PruningBounds};
use super::node::Node;
use crate::error::Result;
use crate::methods::search::problem::SearchProblem;
use crate::methods::search::subset::SubsetEvaluation;

/// The range of sizes that is not yet pruned below a node.
#[derive(Debug, Clone, Copy)]
pub struct OpenNode {
    pub min_size: usize,
    pub max_size: usize,
    /// A lower bound on the errors of the node's subsets.
    pub lower_bound: f64,
    /// The size and rank of the included features.
    pub size: usize,
    pub rank: usize,
}

impl OpenNode {
    /// Whether the error of every subset exceeds `cutoff`. False if either value is NaN.
    #[inline(always)]
    pub fn is_pruned_by(&self, cutoff: f64) -> bool {
        self.lower_bound > cutoff
    }
}

/// A node that is waiting to be explored.
#[derive(Debug, Clone)]
pub struct Task {
    /// Each feature that was decided, and whether it was included.
    pub decisions: Vec<(u32, bool)>,
    pub open: OpenNode,
}

/// Traverses subtrees by applying and reverting decisions on one node.
pub struct DepthFirstWorker<'a, N> {
    problem: &'a SearchProblem<'a>,
    incumbents: &'a Incumbents<'a>,
    pruning_bounds: PruningBounds<'a>,
    node: N,
    decisions: Vec<(u32, bool)>,
    additions: Vec<(u32, SubsetEvaluation)>,
    /// The number of nodes that may still be visited.
    node_budget: usize,
    unfinished_tasks: Vec<Task>,
}

impl<'a, N: Node> DepthFirstWorker<'a, N> {
    /// Starts at the root, where `node` includes the kept features.
    pub fn new(problem: &'a SearchProblem<'a>, incumbents: &'a Incumbents<'a>, mut node: N) -> Result<Self> {
        for &feature in &problem.kept {
            node.include(feature)?;
        }
        Ok(Self {
            problem,
            incumbents,
            pruning_bounds: PruningBounds::new(incumbents),
            node,
            decisions: Vec::new(),
            additions: Vec::new(),
            node_budget: 0,
            unfinished_tasks: Vec::new(),
        })
    }

    /// Spends about `work_budget` multiplications on `task`, and returns its unfinished subtasks, deepest first.
    pub fn run_task(&mut self, task: &Task, work_budget: usize) -> Result<Vec<Task>> {
        let common_depth = self
            .decisions
            .iter()
            .zip(&task.decisions)
            .take_while(|(current, requested)| current == requested)
            .count();
        self.undo_to(common_depth);
        for &(feature, is_included) in &task.decisions[common_depth..] {
            self.apply_decision(feature, is_included)?;
        }
        self.pruning_bounds.refresh();
        self.unfinished_tasks.clear();
        self.node_budget = (work_budget / self.node.decision_cost()).max(task.open.size + 2);
        self.visit(task.open)?;
        Ok(std::mem::take(&mut self.unfinished_tasks))
    }

    #[inline(always)]
    fn apply_decision(&mut self, feature: u32, is_included: bool) -> Result<()> {
        self.decisions.push((feature, is_included));
        if is_included { self.node.include(feature) } else { self.node.exclude(feature) }
    }

    #[inline(always)]
    fn undo_to(&mut self, depth: usize) {
        for (feature, is_included) in self.decisions.drain(depth..).rev() {
            self.node.undo(feature, is_included);
        }
    }

    /// Searches the strict supersets of the included features. Each iteration explores the subtree that includes one
    /// feature, and then excludes that feature.
    fn visit(&mut self, mut open: OpenNode) -> Result<()> {
        let depth = self.decisions.len();
        while self.prune_sizes(&mut open) {
            if self.node_budget == 0 {
                self.unfinished_tasks.push(Task { decisions: self.decisions.clone(), open });
                break;
            }
            self.node_budget -= 1;
            if open.max_size == open.size + 1 {
                self.visit_additions(open)?;
                break;
            }
            let (feature, bound_without) = self.node.select_branch()?;
            self.apply_decision(feature, true)?;
            let evaluation = self.node.evaluate()?;
            // A subset with a linearly dependent feature is no better than a smaller one.
            if evaluation.rank > open.rank {
                let size = open.size + 1;
                if size >= open.min_size {
                    self.update_incumbent(None, size, evaluation);
                }
                self.visit(OpenNode { size, rank: evaluation.rank, ..open })?;
            }
            self.undo_to(self.decisions.len() - 1);
            open.lower_bound = open.lower_bound.max(bound_without);
            if !self.prune_sizes(&mut open) {
                break;
            }
            self.apply_decision(feature, false)?;
            open.lower_bound = open.lower_bound.max(self.node.compute_lower_bound()?);
        }
        self.undo_to(depth);
        Ok(())
    }

    /// Removes the sizes that are unreachable or pruned by the bound. Returns whether any remains.
    #[inline(always)]
    fn prune_sizes(&mut self, open: &mut OpenNode) -> bool {
        let undecided_count = self.problem.candidates.len() - self.decisions.len();
        let cutoffs = self.pruning_bounds.get_cutoffs(open.size, open.rank);
        open.min_size = open.min_size.max(open.size + 1);
        open.max_size = open.max_size.min(open.size + undecided_count);
        while open.max_size >= open.min_size && open.is_pruned_by(cutoffs[open.max_size]) {
            open.max_size -= 1;
        }
        open.max_size >= open.min_size
    }

    #[inline(always)]
    fn visit_additions(&mut self, open: OpenNode) -> Result<()> {
        let cutoff = self.pruning_bounds.get_cutoffs(open.size, open.rank)[open.max_size];
        self.node.collect_additions(cutoff, &mut self.additions)?;
        while let Some((feature, evaluation)) = self.additions.pop() {
            if evaluation.rank > open.rank {
                self.update_incumbent(Some(feature), open.max_size, evaluation);
            }
        }
        Ok(())
    }

    /// Updates the incumbents with the included features and `added_feature`, if their error is within the cutoff.
    #[inline(always)]
    fn update_incumbent(&mut self, added_feature: Option<u32>, size: usize, evaluation: SubsetEvaluation) {
        if evaluation.error <= self.pruning_bounds.get_cutoffs(size, evaluation.rank)[size] {
            let included_features =
                self.decisions.iter().filter(|decision| decision.1).map(|decision| decision.0);
            let features =
                self.problem.kept.iter().copied().chain(included_features).chain(added_feature).collect();
            self.incumbents.update_incumbent(self.problem.create_subset(features, evaluation));
            self.pruning_bounds.refresh();
        }
    }
}
