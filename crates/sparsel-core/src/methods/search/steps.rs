//! Finds the best addition to a subset, and the best removal from it.

use super::problem::SearchProblem;
use super::scorer::Scorer;
use super::subset::{ScoredSubset, SearchResult, SubsetEvaluation};
use crate::error::Result;

/// The maximum number of rejected subsets that are recorded for each size.
const MAX_REJECTED_SUBSETS: usize = 24;

/// Returns `subset` with the best of `candidates` added, or `None` if no candidate increases the rank within its
/// limit.
pub(super) fn find_best_addition(
    problem: &SearchProblem,
    scorer: &mut dyn Scorer,
    subset: &ScoredSubset,
    candidates: &[u32],
    result: &mut SearchResult,
) -> Result<Option<ScoredSubset>> {
    problem.monitor.check_cancelled()?;
    let nonmembers = problem.list_nonmembers(subset, candidates);
    let mut evaluations = scorer.evaluate_likely_additions(&subset.features, &nonmembers)?;
    let allowed_ranks = subset.evaluation.rank + 1..=problem.objective.max_rank;
    for evaluation in &mut evaluations {
        evaluation.take_if(|added| !allowed_ranks.contains(&added.rank));
    }
    let excess = problem.objective.sum_excess(&subset.features);
    let moves = (0..nonmembers.len())
        .map(|index| (index, excess + problem.objective.sum_excess(&nonmembers[index..=index])));
    let best = select_best_move(problem, &evaluations, moves, subset.size() + 1, result);
    Ok(best.map(|(index, evaluation)| {
        problem.create_subset([&subset.features, &nonmembers[index..=index]].concat(), evaluation)
    }))
}

/// Returns `subset` after the best of its `removals`. Among tied features, the last in precedence is removed.
pub(super) fn find_best_removal(
    problem: &SearchProblem,
    subset: &ScoredSubset,
    removals: &[Option<SubsetEvaluation>],
    result: &mut SearchResult,
) -> Option<ScoredSubset> {
    let removable = &subset.features[problem.kept.len()..];
    let mut order: Vec<usize> = (0..removals.len()).collect();
    order.sort_by_key(|&index| problem.get_precedence(removable[index]));
    let excess = problem.objective.sum_excess(&subset.features);
    let moves = order
        .into_iter()
        .rev()
        .map(|index| (index, excess - problem.objective.sum_excess(&removable[index..=index])));
    let (index, evaluation) =
        select_best_move(problem, removals, moves, subset.size().checked_sub(1)?, result)?;
    let mut features = subset.features.clone();
    features.remove(problem.kept.len() + index);
    Some(problem.create_subset(features, evaluation))
}

/// Returns the first of the best `moves` to subsets of one `size`, and records a sample of the others in `result`. A
/// move is an index into `evaluations` and the excess after it.
fn select_best_move(
    problem: &SearchProblem,
    evaluations: &[Option<SubsetEvaluation>],
    moves: impl Iterator<Item = (usize, f64)>,
    size: usize,
    result: &mut SearchResult,
) -> Option<(usize, SubsetEvaluation)> {
    let mut best: Option<(usize, SubsetEvaluation, f64, f64)> = None;
    for (index, excess) in moves {
        let Some(evaluation) = evaluations[index] else { continue };
        // A criterion is slow to compute, and the objective never decreases as the error, rank or excess increases.
        let is_dominated = best.is_some_and(|(_, best, best_excess, _)| {
            evaluation.error >= best.error && evaluation.rank >= best.rank && excess >= best_excess
        });
        if is_dominated {
            continue;
        }
        let value = problem.objective.compute_value(evaluation, size, excess);
        if best.is_none_or(|(.., best_value)| problem.objective.is_strictly_better(value, best_value)) {
            best = Some((index, evaluation, excess, value));
        }
    }
    let (best_index, evaluation, ..) = best?;
    result.rejected_subsets.entry(size).or_insert_with(|| {
        let rejected = (0..evaluations.len())
            .filter(|&index| index != best_index)
            .filter_map(|index| evaluations[index]);
        rejected
            .step_by(evaluations.len().div_ceil(MAX_REJECTED_SUBSETS))
            .map(|other| other.error.max(0.0))
            .collect()
    });
    Some((best_index, evaluation))
}
