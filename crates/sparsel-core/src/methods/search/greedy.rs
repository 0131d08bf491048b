//! Searches that add or drop one feature at a time.

use super::problem::SearchProblem;
use super::scorer::Scorer;
use super::steps::{find_best_addition, find_best_removal};
use super::subset::{ScoredSubset, SearchResult};
use crate::error::Result;

/// Forward selection: adds the best feature at each step.
pub(super) fn search_forward(problem: &SearchProblem, scorer: &mut dyn Scorer) -> Result<SearchResult> {
    let mut result = SearchResult::default();
    let initial = problem.evaluate_subset(scorer, problem.kept.clone())?;
    run_forward_steps(problem, scorer, initial, problem.stops_at_local_minimum(), &mut result)?;
    Ok(result)
}

/// Records `current` in `result`, and then each subset that forward selection reaches from it.
pub(super) fn run_forward_steps(
    problem: &SearchProblem,
    scorer: &mut dyn Scorer,
    mut current: ScoredSubset,
    stops_at_local_minimum: bool,
    result: &mut SearchResult,
) -> Result<()> {
    problem.update_best(result, &current);
    while problem.can_grow(&current) {
        match find_best_addition(problem, scorer, &current, &problem.candidates, result)? {
            Some(next)
                if !stops_at_local_minimum
                    || problem.objective.is_strictly_better(next.value, current.value) =>
            {
                current = next
            }
            _ => break,
        }
        problem.update_best(result, &current);
    }
    Ok(())
}

/// Backward elimination: starts from every feature, and drops the least useful at each step.
pub(super) fn search_backward(problem: &SearchProblem, scorer: &mut dyn Scorer) -> Result<SearchResult> {
    let mut result = SearchResult::default();
    let kept_count = problem.kept.len();
    let mut current = problem.evaluate_subset(scorer, problem.prepend_kept(&problem.candidates))?;
    loop {
        problem.monitor.check_cancelled()?;
        let removals = scorer.evaluate_removals(&current.features, kept_count)?;
        // A linearly dependent feature is dropped first, regardless of the score.
        let redundant_index = removals
            .iter()
            .rposition(|removal| removal.is_some_and(|removal| removal.rank == current.evaluation.rank));
        if let Some((index, Some(evaluation))) = redundant_index.map(|index| (index, removals[index])) {
            result.dependent.push(current.features.remove(kept_count + index));
            current = problem.create_subset(current.features, evaluation);
            continue;
        }
        let is_allowed = current.size() <= problem.size_limit.max_size
            && current.evaluation.rank <= problem.objective.max_rank;
        if is_allowed || current.size() == kept_count {
            problem.update_best(&mut result, &current);
        }
        let can_stop = is_allowed && problem.stops_at_local_minimum();
        match find_best_removal(problem, &current, &removals, &mut result) {
            Some(next) if !can_stop || !problem.objective.is_strictly_better(current.value, next.value) => {
                current = next
            }
            _ => return Ok(result),
        }
    }
}

/// Stepwise selection: starts from the kept features, and both adds and drops.
pub(super) fn search_stepwise(problem: &SearchProblem, scorer: &mut dyn Scorer) -> Result<SearchResult> {
    let mut result = SearchResult::default();
    let initial = problem.evaluate_subset(scorer, problem.kept.clone())?;
    problem.update_best(&mut result, &initial);
    if problem.stops_at_local_minimum() {
        search_steepest_descent(problem, scorer, initial, result)
    } else {
        search_floating(problem, scorer, initial, result)
    }
}

/// Takes the best of all additions and removals, until none improves the score.
fn search_steepest_descent(
    problem: &SearchProblem,
    scorer: &mut dyn Scorer,
    mut current: ScoredSubset,
    mut result: SearchResult,
) -> Result<SearchResult> {
    loop {
        let removals = scorer.evaluate_removals(&current.features, problem.kept.len())?;
        let smaller = find_best_removal(problem, &current, &removals, &mut result);
        let larger = if problem.can_grow(&current) {
            find_best_addition(problem, scorer, &current, &problem.candidates, &mut result)?
        } else {
            None
        };
        let select_better = |a: ScoredSubset, b: ScoredSubset| {
            if problem.objective.is_strictly_better(b.value, a.value) { b } else { a }
        };
        match smaller.into_iter().chain(larger).reduce(select_better) {
            Some(next) if problem.objective.is_strictly_better(next.value, current.value) => current = next,
            _ => return Ok(result),
        }
        problem.update_best(&mut result, &current);
    }
}

/// Floating forward selection: after each addition, drops features while that improves on the best smaller subset.
/// The subset of a size is fixed when the search first passes that size, so it is independent of the size limit.
fn search_floating(
    problem: &SearchProblem,
    scorer: &mut dyn Scorer,
    mut current: ScoredSubset,
    mut visited: SearchResult,
) -> Result<SearchResult> {
    let mut best_by_size = visited.best.clone();
    while problem.can_grow(&current) {
        let Some(larger) = find_best_addition(problem, scorer, &current, &problem.candidates, &mut visited)?
        else {
            break;
        };
        problem.update_best(&mut visited, &larger);
        current = visited.best[&larger.size()].clone();
        loop {
            let removals = scorer.evaluate_removals(&current.features, problem.kept.len())?;
            match find_best_removal(problem, &current, &removals, &mut visited) {
                Some(smaller) if problem.update_best(&mut visited, &smaller) => current = smaller,
                _ => break,
            }
        }
        best_by_size.entry(current.size()).or_insert_with(|| current.clone());
    }
    Ok(SearchResult { best: best_by_size, ..visited })
}
