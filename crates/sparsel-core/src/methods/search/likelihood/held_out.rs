//! Evaluates subsets by their deviance on held-out rows.
//!
//! The training rows predict that poorly, so many moves are fitted to convergence.

use std::collections::HashMap;

use super::moves::Move;
use super::training::TrainingDevianceScorer;
use crate::design::Design;
use crate::error::Result;
use crate::methods::search::cache::SubsetKey;
use crate::methods::search::holdout::Holdout;
use crate::methods::search::scorer::Scorer;
use crate::methods::search::subset::SubsetEvaluation;
use crate::monitor::Monitor;
use crate::solver::SubsetFitter;

/// The maximum number of moves that one step fits.
const MAX_FITTED_MOVES: usize = 64;
/// The cache is cleared when it holds this many errors.
const MAX_CACHED_ERRORS: usize = 1 << 14;

/// One thread's fits for each holdout.
pub struct HeldOutDevianceScorer<'a> {
    /// Chooses the moves to fit.
    training: TrainingDevianceScorer<'a>,
    fitters: Vec<(&'a Holdout<'a>, &'a Design<'a>, SubsetFitter<'a>)>,
    cached_errors: HashMap<SubsetKey, f64>,
    monitor: &'a dyn Monitor,
}

impl<'a> HeldOutDevianceScorer<'a> {
    /// Creates a scorer for the `holdouts` of `design`.
    pub fn new(
        design: &'a Design<'a>,
        holdouts: &'a [Holdout<'a>],
        training: TrainingDevianceScorer<'a>,
        monitor: &'a dyn Monitor,
    ) -> Self {
        let create_fitter = |holdout: &'a Holdout<'a>| {
            let design = holdout.get_training_design(design);
            (holdout, design, SubsetFitter::new(design))
        };
        Self {
            training,
            fitters: holdouts.iter().map(create_fitter).collect(),
            cached_errors: HashMap::new(),
            monitor,
        }
    }

    fn compute_error(&mut self, subset: &[u32]) -> Result<f64> {
        let key = SubsetKey::from_features(subset);
        if let Some(&error) = self.cached_errors.get(&key) {
            return Ok(error);
        }
        let mut error = 0.0;
        for (holdout, design, fitter) in &mut self.fitters {
            let fit = fitter.fit(subset, self.monitor)?.to_point(design, subset).fit;
            error += holdout.weight * design.data().compute_held_out_errors(&holdout.rows, &[&fit])[0];
        }
        if self.cached_errors.len() == MAX_CACHED_ERRORS {
            self.cached_errors.clear();
        }
        self.cached_errors.insert(key, error);
        Ok(error)
    }

    /// Evaluates the indexed `moves` from `subset`. The rest of the `move_count` results are `None`.
    fn evaluate_moves(
        &mut self,
        subset: &[u32],
        moves: impl Iterator<Item = (usize, Move)>,
        move_count: usize,
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        // Each fit is warm-started from the nearest recent one, which should be that of `subset`.
        for (_, _, fitter) in &mut self.fitters {
            fitter.fit(subset, self.monitor)?;
        }
        let mut evaluations = vec![None; move_count];
        for (index, step) in moves {
            evaluations[index] =
                Some(SubsetEvaluation { error: self.compute_error(&step.apply(subset))?, rank: step.rank });
        }
        Ok(evaluations)
    }
}

impl Scorer for HeldOutDevianceScorer<'_> {
    fn evaluate(&mut self, subset: &[u32]) -> Result<SubsetEvaluation> {
        Ok(SubsetEvaluation {
            error: self.compute_error(subset)?,
            rank: self.training.candidate_screen.compute_rank(subset)?,
        })
    }

    fn evaluate_likely_additions(
        &mut self,
        subset: &[u32],
        candidates: &[u32],
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        let (indices, moves) = self.training.select_additions(subset, candidates, MAX_FITTED_MOVES)?;
        self.evaluate_moves(subset, indices.into_iter().zip(moves), candidates.len())
    }

    fn evaluate_removals(
        &mut self,
        subset: &[u32],
        kept_count: usize,
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        let removals = self.training.list_removals(subset, kept_count)?;
        let indices = if removals.len() > MAX_FITTED_MOVES {
            self.training.select_best_moves(subset, &removals, MAX_FITTED_MOVES)?
        } else {
            (0..removals.len()).collect()
        };
        self.evaluate_moves(subset, indices.into_iter().map(|index| (index, removals[index])), removals.len())
    }
}
