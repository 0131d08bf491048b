//! The L0 search: finds, for each size, a subset that no swap of one feature improves.
//!
//! A size starts from the next smaller subset plus its best addition, or from forward selection's subset if that is
//! better. It is restarted from the next larger subset minus its worst feature. With many features the swaps run in a
//! working set, which is expanded by the features most correlated with the residuals until nothing changes.

use std::ops::RangeInclusive;

use super::backend::{create_scorer_factory, fit_subsets};
use super::factory::ScorerFactory;
use super::problem::SearchProblem;
use super::scorer::{Scorer, visit_leave_one_out};
use super::screening::select_most_correlated;
use super::settings::{LOOKAHEAD_SIZES, Score};
use super::steps::{find_best_addition, find_best_removal};
use super::subset::{ScoredSubset, SearchResult};
use crate::error::Result;
use crate::matrix::BATCH_SIZE;
use crate::monitor::Monitor;

/// Above this many coordinates, swaps among all features cost more than screening does.
const MAX_UNSCREENED_RANK: usize = 512;
/// The working set is expanded at most this many times for each batch of sizes.
const MAX_EXPANSION_ROUNDS: usize = 4;

/// Whether the search would use a working set.
pub(super) fn is_screened(problem: &SearchProblem) -> bool {
    problem.get_full_rank() > MAX_UNSCREENED_RANK
        && problem.design.gram().is_none()
        && !matches!(problem.score, Score::Custom(_))
}

/// Searches all candidates with `full_factory`, or a working set without one. Once `deadline` is cancelled, the
/// remaining sizes get additions but no swaps. Once its check fails, the search ends with its subsets so far in
/// `result`.
pub(super) fn search(
    problem: &SearchProblem,
    full_factory: Option<&dyn ScorerFactory>,
    deadline: &dyn Monitor,
    result: &mut SearchResult,
) -> Result<()> {
    let outcome = search_size_batches(
        &mut SwapSearch { problem, deadline, result, forward_path: Vec::new() },
        full_factory,
    );
    let last_size =
        result.best.values().find(|subset| !problem.can_grow(subset)).map_or(usize::MAX, ScoredSubset::size);
    result.best.retain(|&size, _| size <= last_size);
    outcome
}

fn search_size_batches(search: &mut SwapSearch, full_factory: Option<&dyn ScorerFactory>) -> Result<()> {
    let problem = search.problem;
    let mut scorer = full_factory.map(|factory| factory.create_scorer(search.deadline));
    let mut working_set = problem.anchor.as_ref().map_or_else(Vec::new, |anchor| anchor.features.clone());
    working_set.retain(|feature| !problem.kept.contains(feature));
    if full_factory.is_none() {
        search.expand_working_set(&mut working_set, &[&problem.kept])?;
    }
    // Whole batches are searched, so that the subset of a size is independent of the size limit.
    for first_size in (problem.kept.len() + 1..).step_by(BATCH_SIZE) {
        let sizes = first_size..=first_size + BATCH_SIZE - 1;
        match &mut scorer {
            Some(scorer) => {
                search.run_local_search(scorer.as_mut(), &problem.candidates, sizes.clone())?;
            }
            None => search.run_screened_search(&mut working_set, sizes.clone())?,
        }
        if !search.should_continue_after(*sizes.end()) {
            break;
        }
    }
    Ok(())
}

struct SwapSearch<'a> {
    problem: &'a SearchProblem<'a>,
    deadline: &'a dyn Monitor,
    result: &'a mut SearchResult,
    /// The subsets of forward selection, which can be better than the local minima that swaps reach.
    forward_path: Vec<ScoredSubset>,
}

impl SwapSearch<'_> {
    /// Whether the search should continue with sizes above `size`.
    fn should_continue_after(&self, size: usize) -> bool {
        let problem = self.problem;
        let best = &self.result.best;
        let best_size =
            best.values().min_by(|a, b| a.value.total_cmp(&b.value)).map_or(0, ScoredSubset::size);
        best.get(&size).is_some_and(|last| problem.can_grow(last))
            && !(problem.size_limit.allows_early_stop && best_size + LOOKAHEAD_SIZES <= size)
    }

    fn run_screened_search(
        &mut self,
        working_set: &mut Vec<u32>,
        sizes: RangeInclusive<usize>,
    ) -> Result<()> {
        for round in 0..MAX_EXPANSION_ROUNDS {
            let factory = create_scorer_factory(self.problem, working_set, false, self.deadline)?;
            let has_improved = self.run_local_search(
                factory.create_scorer(self.deadline).as_mut(),
                working_set,
                sizes.clone(),
            )?;
            let subsets: Vec<&[u32]> =
                self.result.best.range(sizes.clone()).map(|(_, subset)| &subset.features[..]).collect();
            if (round > 0 && !has_improved)
                || !self.expand_working_set(working_set, &subsets)?
                || self.deadline.cancelled()
            {
                break;
            }
        }
        Ok(())
    }

    /// Adds the most promising features for `subsets` to `working_set`. Returns whether any was new.
    fn expand_working_set(&self, working_set: &mut Vec<u32>, subsets: &[&[u32]]) -> Result<bool> {
        let problem = self.problem;
        let previous_count = working_set.len();
        self.deadline.check_cancelled()?;
        let points = fit_subsets(problem.design, subsets, &problem.cache, problem.monitor)?;
        working_set.extend(select_most_correlated(
            problem.design,
            &problem.objective,
            &points,
            &problem.candidates,
        ));
        working_set.sort_unstable_by_key(|&feature| problem.get_precedence(feature));
        working_set.dedup();
        Ok(working_set.len() > previous_count)
    }

    /// Improves the subsets of `sizes`. Returns whether any changed.
    fn run_local_search(
        &mut self,
        scorer: &mut dyn Scorer,
        candidates: &[u32],
        sizes: RangeInclusive<usize>,
    ) -> Result<bool> {
        let problem = self.problem;
        let mut has_improved = false;
        let initial = problem.evaluate_subset(scorer, problem.kept.clone())?;
        problem.update_best(self.result, &initial);
        self.forward_path.retain(|subset| subset.size() < *sizes.start());
        if self.forward_path.is_empty() {
            self.forward_path.push(initial);
        }
        // One extra size lets the last one be restarted from a larger subset.
        let last_size = sizes.end() + 1;
        let mut size = *sizes.start();
        while size <= last_size {
            let smaller = self.result.best[&(size - 1)].clone();
            let Some(grown) = find_best_addition(problem, scorer, &smaller, candidates, self.result)? else {
                break;
            };
            has_improved |= problem.update_best(self.result, &grown);
            if let Some(last) = self.forward_path.last().filter(|last| last.size() < size) {
                let next = if last.features == smaller.features {
                    Some(grown)
                } else {
                    find_best_addition(problem, scorer, last, candidates, self.result)?
                };
                has_improved |= next.as_ref().is_some_and(|next| problem.update_best(self.result, next));
                self.forward_path.extend(next);
            }
            // A perfect fit can't be improved, so the larger sizes get no swaps.
            if smaller.evaluation.error <= problem.objective.perfect_error {
                size += 1;
                continue;
            }
            let (swapped, shrunk) =
                self.swap_to_local_minimum(scorer, self.result.best[&size].clone(), candidates)?;
            has_improved |= problem.update_best(self.result, &swapped);
            match shrunk {
                Some(shrunk) if size > *sizes.start() && problem.update_best(self.result, &shrunk) => {
                    size -= 1;
                    has_improved = true;
                }
                _ => size += 1,
            }
        }
        Ok(has_improved)
    }

    /// Applies the best swap until none improves `current`. Also returns the best subset with one feature fewer.
    fn swap_to_local_minimum(
        &mut self,
        scorer: &mut dyn Scorer,
        mut current: ScoredSubset,
        candidates: &[u32],
    ) -> Result<(ScoredSubset, Option<ScoredSubset>)> {
        while !self.deadline.cancelled() {
            let best = self.find_best_swap(scorer, &current, candidates)?;
            // The same features in another order can differ by rounding.
            if best.features.iter().all(|feature| current.features.contains(feature)) {
                let removals = scorer.evaluate_removals(&current.features, self.problem.kept.len())?;
                let shrunk = find_best_removal(self.problem, &current, &removals, self.result);
                return Ok((current, shrunk));
            }
            current = best;
        }
        Ok((current, None))
    }

    /// Returns the best of `current` and the subsets that differ from it by one swap.
    fn find_best_swap(
        &mut self,
        scorer: &mut dyn Scorer,
        current: &ScoredSubset,
        candidates: &[u32],
    ) -> Result<ScoredSubset> {
        let problem = self.problem;
        let kept_count = problem.kept.len();
        let mut best = current.clone();
        let mut keep_if_better = |swapped: ScoredSubset| {
            if problem.objective.is_strictly_better(swapped.value, best.value) {
                best = swapped;
            }
        };
        if current.evaluation.error <= problem.objective.perfect_error
            && !problem.objective.penalizes_degrees()
        {
            return Ok(best);
        }
        if let Some(mut swaps) = scorer.evaluate_likely_swaps(
            &current.features,
            kept_count,
            &problem.list_nonmembers(current, candidates),
            &problem.objective,
        )? {
            swaps.sort_by_key(|&(leaving, entering, _)| (leaving, problem.get_precedence(entering)));
            for (leaving, entering, evaluation) in swaps {
                let (before, after) = (&current.features[..leaving], &current.features[leaving + 1..]);
                keep_if_better(problem.create_subset([before, after, &[entering]].concat(), evaluation));
            }
            return Ok(best);
        }
        let mut removals = scorer.evaluate_removals(&current.features, kept_count)?.into_iter();
        visit_leave_one_out(
            &mut problem.kept.clone(),
            &current.features[kept_count..],
            &mut |remaining, _| {
                if let Some(evaluation) = removals.next().flatten().filter(|_| !self.deadline.cancelled()) {
                    let remaining = problem.create_subset(remaining.to_vec(), evaluation);
                    if let Some(swapped) =
                        find_best_addition(problem, scorer, &remaining, candidates, self.result)?
                    {
                        keep_if_better(swapped);
                    }
                }
                Ok(())
            },
        )?;
        Ok(best)
    }
}
