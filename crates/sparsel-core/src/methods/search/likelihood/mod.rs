//! Evaluates subsets by the deviance of their maximum-likelihood fits.
//!
//! Each evaluation is an iterative fit, so a step prunes its moves in three stages:
//!
//! - `candidate_screen` ranks all candidates by their gradient and an approximate Hessian.
//! - `approximation` predicts the moves of the best candidates from the exact Hessian, with a relative error that
//!   grows with the length of the step.
//! - `training` fits each move that could be the best, starting from its prediction, and prunes the fit once it can't
//!   reach the cutoff.
//!
//! A search of up to [`MAX_EXHAUSTIVE_CANDIDATES`] features fits every move to convergence instead.

mod moves;
mod candidate_screen;
mod approximation;
mod training;
mod held_out;

use self::held_out::HeldOutDevianceScorer;
pub(super) use self::training::MAX_EXHAUSTIVE_CANDIDATES;
use self::training::TrainingDevianceScorer;
use super::branch_and_bound::{ScorerNode, SearchTree};
use super::cache::FitCache;
use super::factory::ScorerFactory;
use super::holdout::Holdout;
use super::linear::AugmentedGram;
use super::objective::SearchObjective;
use super::scorer::Scorer;
use crate::design::Design;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::point::Point;
use crate::solver::SubsetFitter;

/// Returns the maximum-likelihood fit of each of `subsets`, from `cache` where possible.
pub(super) fn fit_subsets(
    design: &Design,
    subsets: &[&[u32]],
    cache: &FitCache,
    monitor: &dyn Monitor,
) -> Result<Vec<Point>> {
    let mut fitter = None;
    let mut fit =
        |subset: &[u32]| fitter.get_or_insert_with(|| SubsetFitter::new(design)).fit(subset, monitor);
    subsets.iter().map(|subset| Ok(cache.get_or_fit(subset, &mut fit)?.to_point(design, subset))).collect()
}

/// Creates the deviance scorers for subsets of some features.
pub(super) struct LikelihoodScorerFactory<'a> {
    /// The Gram matrix of those features. Its ranks hold for every family.
    pub gram: AugmentedGram<'a, f64>,
    pub holdouts: &'a [Holdout<'a>],
    pub objective: &'a SearchObjective,
    pub cache: &'a FitCache,
    /// Whether every move is fitted to convergence.
    pub is_exhaustive: bool,
}

impl LikelihoodScorerFactory<'_> {
    fn create_scorer_with_cache<'s>(
        &'s self,
        cache: FitCache,
        monitor: &'s dyn Monitor,
    ) -> Box<dyn Scorer + 's> {
        let training =
            TrainingDevianceScorer::new(&self.gram, self.objective, self.is_exhaustive, cache, monitor);
        match self.holdouts {
            [] => Box::new(training),
            holdouts => Box::new(HeldOutDevianceScorer::new(self.gram.design, holdouts, training, monitor)),
        }
    }
}

impl ScorerFactory for LikelihoodScorerFactory<'_> {
    fn create_scorer<'s>(&'s self, monitor: &'s dyn Monitor) -> Box<dyn Scorer + 's> {
        self.create_scorer_with_cache(self.cache.clone(), monitor)
    }

    fn explore(&self, tree: &SearchTree) -> Result<()> {
        tree.explore(|| {
            ScorerNode::new(tree, || self.create_scorer_with_cache(FitCache::default(), tree.monitor()))
        })
    }
}
