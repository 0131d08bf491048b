//! Evaluates subsets by their training deviance, and fits only the moves that could be the best.

use std::sync::Arc;

use super::approximation::{KurtosisCache, QuadraticApproximation};
use super::candidate_screen::CandidateScreen;
use super::moves::Move;
use crate::error::Result;
use crate::methods::search::cache::{CacheEntry, FitCache, SubsetKey};
use crate::methods::search::factory::ScorerFactory;
use crate::methods::search::linear::AugmentedGram;
use crate::methods::search::objective::SearchObjective;
use crate::methods::search::scorer::{Scorer, Swap};
use crate::methods::search::subset::SubsetEvaluation;
use crate::monitor::Monitor;
use crate::solver::{FitOutcome, SubsetFit, SubsetFitter};
use crate::sorting::select_lowest_items;

/// Up to this many candidates, no move is pruned. The screen passes at least this many.
pub const MAX_EXHAUSTIVE_CANDIDATES: usize = 8;
/// The screen passes this many candidates for an addition, and this many for a swap.
const SCREENED_ADDITIONS: usize = 12;
const SCREENED_SWAPS: usize = MAX_EXHAUSTIVE_CANDIDATES;
/// Prediction errors are correlated, so a step stops fitting after this many consecutive rejected moves. The second
/// limit is for moves of high kurtosis.
const MAX_REJECTIONS: usize = 3;
const MAX_HIGH_KURTOSIS_REJECTIONS: usize = 12;

/// One thread's fits on the training rows.
pub struct TrainingDevianceScorer<'a> {
    gram: &'a AugmentedGram<'a, f64>,
    objective: &'a SearchObjective,
    /// Whether every move is fitted to convergence.
    is_exhaustive: bool,
    fitter: SubsetFitter<'a>,
    /// Also computes the ranks.
    pub candidate_screen: CandidateScreen<'a>,
    kurtosis_cache: KurtosisCache,
    cache: FitCache,
    /// The key and rank of the last subset whose rank was computed.
    last_rank: (SubsetKey, usize),
    monitor: &'a dyn Monitor,
}

impl<'a> TrainingDevianceScorer<'a> {
    /// Creates a scorer that reads and updates `cache`.
    pub fn new(
        gram: &'a AugmentedGram<'a, f64>,
        objective: &'a SearchObjective,
        is_exhaustive: bool,
        cache: FitCache,
        monitor: &'a dyn Monitor,
    ) -> Self {
        let fitter = SubsetFitter::new(gram.design);
        let candidate_screen = CandidateScreen::new(gram, objective, monitor);
        Self {
            gram,
            objective,
            is_exhaustive,
            fitter,
            candidate_screen,
            kurtosis_cache: KurtosisCache::default(),
            cache,
            last_rank: (SubsetKey::default(), 0),
            monitor,
        }
    }

    fn get_or_fit(&mut self, subset: &[u32]) -> Result<Arc<SubsetFit>> {
        self.cache.get_or_fit(subset, |subset| self.fitter.fit(subset, self.monitor))
    }

    fn compute_rank(&mut self, subset: &[u32]) -> Result<usize> {
        if self.last_rank.0 != SubsetKey::from_features(subset) {
            self.last_rank = (SubsetKey::from_features(subset), self.candidate_screen.compute_rank(subset)?);
        }
        Ok(self.last_rank.1)
    }

    /// Returns the indices in `candidates` and the moves of up to `max_count` promising additions to `subset`.
    pub fn select_additions(
        &mut self,
        subset: &[u32],
        candidates: &[u32],
        max_count: usize,
    ) -> Result<(Vec<usize>, Vec<Move>)> {
        let fitted = self.get_or_fit(subset)?;
        let rank = self.compute_rank(subset)?;
        self.candidate_screen.linearize_at(&mut self.fitter, &fitted)?;
        let max_added_rank = self.objective.max_rank.saturating_sub(rank);
        let indices =
            self.candidate_screen.select_additions(subset, candidates, max_added_rank, max_count)?;
        let create_move = |&index: &usize| {
            let added_rank = self.candidate_screen.compute_added_rank(subset, candidates[index])?;
            Ok(Move { leaving: None, entering: Some(candidates[index]), rank: rank + added_rank })
        };
        let moves = indices.iter().map(create_move).collect::<Result<_>>()?;
        Ok((indices, moves))
    }

    /// Returns the removal of each feature of `subset` after the first `kept_count`.
    pub fn list_removals(&mut self, subset: &[u32], kept_count: usize) -> Result<Vec<Move>> {
        let design = self.gram.design;
        let rank = self.compute_rank(subset)?;
        let ranks: Vec<usize> = if rank == design.sum_ranks(subset) {
            subset[kept_count..].iter().map(|&feature| rank - design.sum_ranks(&[feature])).collect()
        } else {
            let removals = self.gram.create_scorer(self.monitor).evaluate_removals(subset, kept_count)?;
            removals.into_iter().flatten().map(|removal| removal.rank).collect()
        };
        Ok((kept_count..)
            .zip(ranks)
            .map(|(index, rank)| Move { leaving: Some(index), entering: None, rank })
            .collect())
    }

    /// Returns the indices of up to `max_count` of the `moves` from `subset`, the best predicted move first.
    pub fn select_best_moves(
        &mut self,
        subset: &[u32],
        moves: &[Move],
        max_count: usize,
    ) -> Result<Vec<usize>> {
        let mut approximation = self.create_approximation(subset, moves)?;
        let complexity_penalty = self.objective.compute_complexity_penalty();
        let values = moves
            .iter()
            .map(|step| Ok(approximation.estimate_move(step)?.error + complexity_penalty * step.rank as f64));
        Ok(select_lowest_items(values.collect::<Result<Vec<f64>>>()?.into_iter().zip(0..), max_count))
    }

    fn create_approximation(&mut self, subset: &[u32], moves: &[Move]) -> Result<QuadraticApproximation<'a>> {
        let design = self.gram.design;
        let fitted = self.get_or_fit(subset)?;
        QuadraticApproximation::new(
            (design, &mut self.kurtosis_cache),
            &mut self.fitter,
            (subset, &fitted),
            moves,
            self.monitor,
        )
    }

    /// Evaluates the best of the `moves` from `subset` to a subset of `size`, if its objective value reaches
    /// `best_value`. The other moves get an estimate or `None`.
    fn evaluate_moves(
        &mut self,
        subset: &[u32],
        moves: &[Move],
        size: usize,
        mut best_value: f64,
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        let objective = self.objective;
        let subset_key = SubsetKey::from_features(subset);
        let compute_key = |step: &Move| {
            let moved = step.leaving.map(|index| subset[index]).into_iter().chain(step.entering);
            moved
                .map(|feature| SubsetKey::from_features(&[feature]))
                .fold(subset_key, SubsetKey::symmetric_difference)
        };
        let excess = objective.sum_excess(subset);
        let get_excess = |step: &Move| excess + step.compute_excess_change(subset, objective);
        let is_exhaustive = self.is_exhaustive;
        let get_cutoff = |best_value: f64, step: &Move| {
            if is_exhaustive {
                f64::INFINITY
            } else {
                objective.compute_cutoff(
                    best_value,
                    step.rank.min(objective.max_rank),
                    size,
                    get_excess(step),
                )
            }
        };
        let keys = Vec::from_iter(moves.iter().map(compute_key));
        let mut evaluations = vec![None; moves.len()];
        let mut lower_estimates = vec![f64::NEG_INFINITY; moves.len()];
        for (index, step) in moves.iter().enumerate() {
            match self.cache.get(keys[index]) {
                Some(CacheEntry::Fitted(fitted)) => {
                    let evaluation = SubsetEvaluation { error: fitted.error, rank: step.rank };
                    evaluations[index] = Some(evaluation);
                    best_value = best_value.min(objective.compute_value(evaluation, size, get_excess(step)));
                }
                Some(CacheEntry::LowerEstimate(lower_estimate)) => lower_estimates[index] = lower_estimate,
                None => {}
            }
        }
        let is_unresolved = |&index: &usize| {
            evaluations[index].is_none() && lower_estimates[index] <= get_cutoff(best_value, &moves[index])
        };
        let unresolved = Vec::from_iter((0..moves.len()).filter(is_unresolved));
        if unresolved.is_empty() {
            return Ok(evaluations);
        }
        let mut approximation =
            self.create_approximation(subset, &Vec::from_iter(unresolved.iter().map(|&index| moves[index])))?;
        let estimates =
            unresolved.into_iter().map(|index| Ok((index, approximation.estimate_move(&moves[index])?)));
        let mut estimates = estimates.collect::<Result<Vec<_>>>()?;
        let complexity_penalty = objective.compute_complexity_penalty();
        let mut rejection_count = 0;
        let mut perfect_move = None;
        let add_penalty = |index: usize, error: f64| {
            objective.adjust(error, size, get_excess(&moves[index]))
                + complexity_penalty * moves[index].rank as f64
        };
        estimates.sort_by(|a, b| add_penalty(a.0, a.1.error).total_cmp(&add_penalty(b.0, b.1.error)));
        for (index, estimate) in estimates {
            let step = &moves[index];
            let cutoff = get_cutoff(best_value, step);
            let max_rejections =
                if estimate.has_high_kurtosis { MAX_HIGH_KURTOSIS_REJECTIONS } else { MAX_REJECTIONS };
            // Only a duplicate can tie with a perfect fit and take precedence.
            let is_dominated = perfect_move.is_some_and(|(rank, error)| {
                step.rank >= rank && objective.is_strictly_better(error, estimate.error)
            });
            let has_reached_limit = rejection_count >= max_rejections && !estimate.is_unreliable;
            if !is_exhaustive && (estimate.lower_estimate > cutoff || has_reached_limit || is_dominated) {
                self.cache.insert(keys[index], CacheEntry::LowerEstimate(estimate.lower_estimate));
                continue;
            }
            let (error, entry) = match self.fitter.fit_with_cutoff(
                &step.apply(subset),
                approximation.create_cutoff(&estimate, cutoff),
                self.monitor,
            )? {
                FitOutcome::Completed(fitted) => (fitted.error, CacheEntry::Fitted(fitted)),
                FitOutcome::Pruned { estimate: estimated_error, lower_estimate } => {
                    (estimated_error, CacheEntry::LowerEstimate(lower_estimate))
                }
            };
            self.cache.insert(keys[index], entry);
            rejection_count = if error > cutoff { rejection_count + 1 } else { 0 };
            perfect_move =
                perfect_move.or((error <= objective.perfect_error).then_some((step.rank, estimate.error)));
            let evaluation = SubsetEvaluation { error, rank: step.rank };
            evaluations[index] = Some(evaluation);
            best_value = best_value.min(objective.compute_value(evaluation, size, get_excess(step)));
        }
        Ok(evaluations)
    }
}

impl Scorer for TrainingDevianceScorer<'_> {
    fn evaluate(&mut self, subset: &[u32]) -> Result<SubsetEvaluation> {
        Ok(SubsetEvaluation { error: self.get_or_fit(subset)?.error, rank: self.compute_rank(subset)? })
    }

    fn compute_lower_bound(&mut self, subset: &[u32]) -> Result<f64> {
        let fitted = self.get_or_fit(subset)?;
        // A converged fit may be above the minimum deviance by as much as `perfect_error`.
        Ok(if fitted.has_converged { fitted.error - self.objective.perfect_error } else { 0.0 })
    }

    fn evaluate_likely_additions(
        &mut self,
        subset: &[u32],
        candidates: &[u32],
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        let (indices, moves) = self.select_additions(subset, candidates, SCREENED_ADDITIONS)?;
        let mut all_evaluations = vec![None; candidates.len()];
        let evaluations = self.evaluate_moves(subset, &moves, subset.len() + 1, f64::INFINITY)?;
        for (index, evaluation) in indices.into_iter().zip(evaluations) {
            all_evaluations[index] = evaluation;
        }
        Ok(all_evaluations)
    }

    fn evaluate_removals(
        &mut self,
        subset: &[u32],
        kept_count: usize,
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        let current = self.evaluate(subset)?;
        let removals = self.list_removals(subset, kept_count)?;
        // Removing a linearly dependent feature is always the best removal.
        if removals.iter().any(|step| step.rank == current.rank) {
            return Ok(removals.iter().map(|step| (step.rank == current.rank).then_some(current)).collect());
        }
        let evaluations =
            self.evaluate_moves(subset, &removals, subset.len().saturating_sub(1), f64::INFINITY)?;
        // Backward search continues from the best removal, so caching its rank saves an elimination.
        let fitted =
            removals.iter().zip(&evaluations).filter_map(|(step, evaluation)| Some((step, (*evaluation)?)));
        let objective = self.objective;
        let excess = objective.sum_excess(subset);
        let get_value = |&(step, evaluation): &(&Move, SubsetEvaluation)| {
            objective.compute_value(
                evaluation,
                subset.len() - 1,
                excess + step.compute_excess_change(subset, objective),
            )
        };
        if let Some((best, _)) = fitted.min_by(|a, b| get_value(a).total_cmp(&get_value(b))) {
            self.last_rank = (SubsetKey::from_features(&best.apply(subset)), best.rank);
        }
        Ok(evaluations)
    }

    fn evaluate_likely_swaps(
        &mut self,
        subset: &[u32],
        kept_count: usize,
        candidates: &[u32],
        objective: &SearchObjective,
    ) -> Result<Option<Vec<Swap>>> {
        let design = self.gram.design;
        let fitted = self.get_or_fit(subset)?;
        let current = self.evaluate(subset)?;
        let removals = self.list_removals(subset, kept_count)?;
        self.candidate_screen.linearize_at(&mut self.fitter, &fitted)?;
        let mut moves = Vec::new();
        for index in self.candidate_screen.select_swaps(
            &self.fitter,
            (subset, kept_count),
            candidates,
            SCREENED_SWAPS,
        )? {
            let candidate = candidates[index];
            let candidate_rank = design.sum_ranks(&[candidate]);
            let is_independent =
                self.candidate_screen.compute_added_rank(subset, candidate)? == candidate_rank;
            for removal in &removals {
                let added_rank = if is_independent {
                    candidate_rank
                } else {
                    self.candidate_screen.compute_added_rank(&removal.apply(subset), candidate)?
                };
                let swap = Move { entering: Some(candidate), rank: removal.rank + added_rank, ..*removal };
                moves.extend((added_rank > 0 && swap.rank <= objective.max_rank).then_some(swap));
            }
        }
        let current_value = objective.compute_value(current, subset.len(), objective.sum_excess(subset));
        let evaluations = self.evaluate_moves(subset, &moves, subset.len(), current_value)?;
        let to_swap = |(step, evaluation): (&Move, Option<SubsetEvaluation>)| {
            Some((step.leaving?, step.entering?, evaluation?))
        };
        Ok(Some(moves.iter().zip(evaluations).filter_map(to_swap).collect()))
    }
}
