//! Evaluates subsets by their squared error on the training rows.

use std::ops::Range;

use super::backward_fit::BackwardFit;
use super::expansion::QuadraticExpansion;
use super::forward_fit::ForwardFit;
use super::gram::AugmentedGram;
use super::layout::GramLayout;
use super::node::LinearNode;
use crate::error::Result;
use crate::linalg::Real;
use crate::methods::search::branch_and_bound::SearchTree;
use crate::methods::search::factory::ScorerFactory;
use crate::methods::search::objective::SearchObjective;
use crate::methods::search::scorer::{Scorer, Swap};
use crate::methods::search::subset::SubsetEvaluation;
use crate::monitor::Monitor;
use crate::point::Point;

/// The error of a predicted swap is at most this fraction of the cost of its drop plus the gain of its addition.
const SWAP_TOLERANCE: f64 = 1e-3;

impl<T: Real> ScorerFactory for AugmentedGram<'_, T> {
    fn create_scorer<'s>(&'s self, monitor: &'s dyn Monitor) -> Box<dyn Scorer + 's> {
        Box::new(TrainingErrorScorer {
            gram: self,
            forward: ForwardFit::new(self, monitor),
            removal_state: None,
            monitor,
        })
    }

    fn explore(&self, tree: &SearchTree) -> Result<()> {
        tree.explore(|| LinearNode::new(self, tree.candidates(), tree.monitor()))
    }

    fn try_fit_subsets(&self, subsets: &[&[u32]], monitor: &dyn Monitor) -> Option<Result<Vec<Point>>> {
        self.matrix.is_stored().then(|| self.fit_subsets(subsets, monitor))
    }

    fn estimate_rounding(&self) -> f64 {
        self.compute_rounding_bound()
    }
}

impl<T: Real> AugmentedGram<'_, T> {
    /// Returns the least-squares fit of each of `subsets`.
    pub fn fit_subsets(&self, subsets: &[&[u32]], monitor: &dyn Monitor) -> Result<Vec<Point>> {
        let mut forward = ForwardFit::new(self, monitor);
        let mut order = Vec::new();
        let mut is_requested = vec![false; self.design.groups().len()];
        let fit = |subset: &&[u32]| {
            monitor.check_cancelled()?;
            // The remaining features keep their order, so their pivots are reused.
            for &feature in *subset {
                is_requested[feature as usize] = true;
            }
            order.retain(|&feature| std::mem::take(&mut is_requested[feature as usize]));
            order.extend(
                subset.iter().filter(|&&feature| std::mem::take(&mut is_requested[feature as usize])),
            );
            forward.fit_subset(&order)?;
            let to_coordinate = |(position, value): (usize, f64)| (self.layout.coordinates[position], value);
            let values: Vec<_> = forward.elimination.compute_solution().map(to_coordinate).collect();
            Ok(self.design.build_least_squares_point(
                order.clone(),
                &values,
                forward.get_evaluation().error.max(0.0),
            ))
        };
        subsets.iter().map(fit).collect()
    }
}

struct TrainingErrorScorer<'a, T> {
    gram: &'a AugmentedGram<'a, T>,
    forward: ForwardFit<'a, T>,
    removal_state: Option<RemovalState<'a, T>>,
    monitor: &'a dyn Monitor,
}

/// The backward fit of the last subset whose removals were evaluated.
struct RemovalState<'a, T> {
    members: Vec<u32>,
    layout: GramLayout,
    fit: BackwardFit<'a, T>,
}

impl<'a, T: Real> RemovalState<'a, T> {
    fn new(gram: &AugmentedGram<T>, subset: &[u32], monitor: &'a dyn Monitor) -> Result<Self> {
        let restricted = (!gram.is_covered_by(subset)).then(|| gram.restrict(subset, monitor)).transpose()?;
        let (layout, inverse) = match &restricted {
            Some(restricted) => (&restricted.layout, restricted.get_or_compute_inverse(monitor)?),
            None => (&gram.layout, gram.get_or_compute_inverse(monitor)?),
        };
        Ok(Self { members: subset.to_vec(), layout: layout.clone(), fit: BackwardFit::new(inverse, monitor) })
    }

    /// Drops features until `subset` remains. Returns `None` if it is not a subsequence of the members, or a new
    /// inverse is cheaper.
    fn shrink_to(mut self, subset: &[u32]) -> Result<Option<Self>> {
        let mut requested = subset.iter().peekable();
        let dropped: Vec<u32> =
            self.members.extract_if(.., |member| requested.next_if_eq(&&*member).is_none()).collect();
        // Each drop costs more than the last, so once half of the coordinates are dropped a new inverse is cheaper.
        let remaining_rank: usize = subset.iter().map(|&feature| self.layout.get_span(feature).len()).sum();
        if requested.peek().is_some() || 2 * remaining_rank <= self.layout.size() {
            return Ok(None);
        }
        for feature in dropped {
            self.fit.drop_span(self.layout.get_span(feature))?;
        }
        Ok(Some(self))
    }
}

impl<T: Real> Scorer for TrainingErrorScorer<'_, T> {
    fn evaluate(&mut self, subset: &[u32]) -> Result<SubsetEvaluation> {
        // Backward search starts from the full model, whose error the inverse already holds.
        if let Some(inverse) = self.gram.get_cached_inverse().filter(|_| self.gram.is_covered_by(subset)) {
            return Ok(SubsetEvaluation { error: inverse.error(), rank: inverse.rank });
        }
        self.forward.fit_subset(subset)?;
        Ok(self.forward.get_evaluation())
    }

    fn evaluate_additions(&mut self, subset: &[u32], candidates: &[u32]) -> Result<Vec<SubsetEvaluation>> {
        self.monitor.check_cancelled()?;
        self.forward.fit_subset(subset)?;
        let rank = self.forward.get_evaluation().rank;
        let mut evaluations = Vec::with_capacity(candidates.len());
        for &feature in candidates {
            let (error, pivot_count) =
                self.forward.elimination.preview_pivots(self.gram.layout.get_span(feature))?;
            evaluations.push(SubsetEvaluation { error, rank: rank + pivot_count });
        }
        Ok(evaluations)
    }

    fn evaluate_removals(
        &mut self,
        subset: &[u32],
        kept_count: usize,
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        let removal_state = match self
            .removal_state
            .take()
            .map_or(Ok(None), |removal_state| removal_state.shrink_to(subset))?
        {
            Some(removal_state) => removal_state,
            None => RemovalState::new(self.gram, subset, self.monitor)?,
        };
        let RemovalState { layout, fit, .. } = self.removal_state.insert(removal_state);
        let mut evaluations = Vec::with_capacity(subset.len());
        for &feature in &subset[kept_count..] {
            let (error, rank) = fit.preview_drop(layout.get_span(feature))?;
            evaluations.push(Some(SubsetEvaluation { error, rank }));
        }
        Ok(evaluations)
    }

    /// Predicts every swap at once and evaluates the best, unless the rank after a swap could affect the comparison.
    fn evaluate_likely_swaps(
        &mut self,
        subset: &[u32],
        kept_count: usize,
        candidates: &[u32],
        objective: &SearchObjective,
    ) -> Result<Option<Vec<Swap>>> {
        self.forward.fit_subset(subset)?;
        let layout = &self.gram.layout;
        let SubsetEvaluation { error, rank } = self.forward.get_evaluation();
        let members = layout.list_relative_spans(subset);
        let candidate_spans = layout.list_relative_spans(candidates);
        let max_width =
            members[kept_count..].iter().chain(&candidate_spans).map(Range::len).max().unwrap_or(0);
        let is_rank_relevant =
            max_width > 1 && (objective.penalizes_degrees() || rank + max_width > objective.max_rank);
        if is_rank_relevant || rank < self.gram.design.sum_ranks(subset) {
            return Ok(None);
        }
        let cross_products = &self.forward.elimination.border().cross_products;
        let mut theta = vec![0.0; layout.size()];
        for (position, value) in self.forward.elimination.compute_solution() {
            theta[position] = value;
        }
        let mut expansion = QuadraticExpansion::from_gram(
            self.gram,
            (subset, candidates),
            1,
            |_, position| theta[position],
            |_, position| -cross_products[position].to_f64(),
            self.monitor,
        )?;
        if !expansion.is_accurate() {
            return Ok(None);
        }
        let mut changes = vec![0.0; members.len()];
        let mut best_changes = vec![f64::INFINITY; members.len()];
        for entering in &candidate_spans {
            expansion.predict_swaps(&members, entering, &mut changes)?;
            for (best_change, change) in best_changes.iter_mut().zip(&changes) {
                *best_change = change.min(*best_change);
            }
        }
        // For each member, the bounds on the change from its best swap.
        let compute_bounds = |position: usize| {
            let margin = SWAP_TOLERANCE
                * (expansion.predict(&members[position], &(0..0))?.change - best_changes[position].min(0.0));
            Ok((best_changes[position] - margin, best_changes[position] + margin))
        };
        let bounds = (kept_count..subset.len()).map(compute_bounds).collect::<Result<Vec<_>>>()?;
        let cutoff = bounds.iter().fold(0.0, |minimum, (_, upper)| upper.min(minimum));
        let mut swaps = Vec::new();
        for (leaving, _) in (kept_count..).zip(bounds).filter(|&(_, (lower, _))| lower <= cutoff) {
            let evaluations =
                self.evaluate_additions(&[&subset[..leaving], &subset[leaving + 1..]].concat(), candidates)?;
            let improving =
                candidates.iter().zip(evaluations).filter(|(_, evaluation)| evaluation.error < error);
            swaps.extend(improving.map(|(&entering, evaluation)| (leaving, entering, evaluation)));
        }
        Ok(Some(swaps))
    }
}
