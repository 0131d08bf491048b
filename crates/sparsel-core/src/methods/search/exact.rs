//! Exact search: finds initial subsets heuristically, then proves or improves them by branch and bound.

use super::backend::{create_scorer_factory, recover_from_timeout};
use super::branch_and_bound::{OpenNode, SearchTree};
use super::deadline::Deadline;
use super::factory::{ScorerFactory, SearchOutput};
use super::problem::SearchProblem;
use super::subset::{ScoredSubset, SearchResult};
use super::{greedy, swaps};
use crate::error::{Error, Result};

/// Inverting more coordinates than this takes too much memory.
const MAX_INVERTED_RANK: usize = 4096;
/// For other families, a bound from more coefficients than this takes too long to fit.
const MAX_LIKELIHOOD_COEFFICIENTS: usize = 512;
/// If coordinates outnumber rows by more than this, too many must be excluded before the bound is positive.
const MAX_RANK_SURPLUS: usize = 32;
/// Up to this many candidates, branch and bound finds good subsets sooner than swaps do. For held-out and custom
/// scores, which have no bound, the limit is a quarter of this.
const MAX_FORWARD_SEEDED_CANDIDATES: usize = 48;

/// Returns the scorer factory for [`search`], and whether it provides lower bounds on the error.
fn create_bounding_factory<'a>(
    problem: &'a SearchProblem,
    deadline: &Deadline,
) -> Result<(Box<dyn ScorerFactory + 'a>, bool)> {
    let design = problem.design;
    let properties = design.loss_properties();
    let max_rank = if properties.is_least_squares {
        MAX_INVERTED_RANK
    } else {
        MAX_LIKELIHOOD_COEFFICIENTS / properties.response_count
    };
    if problem.score.uses_training_error()
        && problem.get_full_rank() <= max_rank.min(design.row_count() + MAX_RANK_SURPLUS)
    {
        // The other half of the time is reserved for finding subsets without a bound.
        match create_scorer_factory(
            problem,
            &problem.candidates,
            true,
            &deadline.scale_limit(0.5).without_grace(),
        ) {
            Err(Error::Cancelled) => {}
            factory => return Ok((factory?, true)),
        }
    }
    Ok((create_scorer_factory(problem, &problem.candidates, false, deadline)?, false))
}

/// Searches until `deadline`. Returns the best subsets with their gaps, and the scorer factory unless the deadline
/// passed during the setup.
pub(super) fn search<'a>(problem: &'a SearchProblem, deadline: &Deadline) -> Result<SearchOutput<'a>> {
    let mut result = SearchResult::default();
    let seeded = create_bounding_factory(problem, deadline).and_then(|(factory, is_bounded)| {
        find_initial_subsets(problem, &*factory, deadline, &mut result).map(|()| (factory, is_bounded))
    });
    let mut factory = None;
    if let Some((seeded_factory, is_bounded)) = recover_from_timeout(problem, seeded, &mut result)? {
        // If the search will be repeated in higher precision, only that run proves optimality.
        if problem.skipped.is_empty() && problem.find_anchor(&result)?.is_none() {
            let result = run_branch_and_bound(problem, &*seeded_factory, is_bounded, deadline, result)?;
            return Ok((Some(seeded_factory), result));
        }
        factory = Some(seeded_factory);
    }
    // The subset of the kept features is the only one of its size, so its gap is zero.
    let has_single_optimum = problem.objective.is_criterion() && !problem.size_limit.is_required;
    let get_gap = |size: usize| f64::from(has_single_optimum || size > problem.kept.len());
    result.gaps = result.best.keys().map(|&size| (size, get_gap(size))).collect();
    Ok((factory, result))
}

/// Improves the subsets in `result` by branch and bound, and adds their gaps.
fn run_branch_and_bound(
    problem: &SearchProblem,
    factory: &dyn ScorerFactory,
    is_bounded: bool,
    deadline: &Deadline,
    mut result: SearchResult,
) -> Result<SearchResult> {
    let (Some(first), Some(last)) = (result.best.values().next(), result.best.values().next_back()) else {
        return Ok(result);
    };
    let size_limit = problem.size_limit;
    let has_single_optimum = problem.objective.is_criterion() && !size_limit.is_required;
    // Smaller sizes are proven along with a required one, unless it is past the middle, where they cost more.
    let skips_smaller_sizes =
        size_limit.is_required && 2 * size_limit.max_size > 2 * first.size() + problem.candidates.len();
    let root = OpenNode {
        min_size: if skips_smaller_sizes { size_limit.max_size } else { first.size() + 1 },
        max_size: if size_limit.allows_early_stop && !has_single_optimum {
            last.size()
        } else {
            size_limit.max_size
        },
        lower_bound: problem.objective.perfect_error,
        size: first.size(),
        rank: first.evaluation.rank,
    };
    let tree = SearchTree::new(problem, root, order_candidates(problem, &result), is_bounded, deadline);
    for subset in result.best.values() {
        tree.incumbents.update_incumbent(subset.clone());
    }
    factory.explore(&tree)?;
    let gaps = tree.compute_gaps();
    let mut subsets = tree.incumbents.list_subsets();
    let mut scorer = factory.create_scorer(problem.monitor);
    // A score's last digits depend on the order of a thread's updates, so it is evaluated again.
    let mut reevaluate = |subset: ScoredSubset| {
        if problem.score.can_prefer_smaller() {
            problem.evaluate_subset(scorer.as_mut(), subset.features)
        } else {
            Ok(subset)
        }
    };
    if has_single_optimum {
        // Only the optimum is found on every thread count, so the other sizes keep their initial subsets.
        let select_better = |a: ScoredSubset, b: ScoredSubset| {
            if problem.objective.is_strictly_better(b.value, a.value) { b } else { a }
        };
        if let Some(optimum) = subsets.into_iter().reduce(select_better) {
            result.gaps.insert(optimum.size(), gaps.iter().copied().fold(0.0, f64::max));
            result.best.insert(optimum.size(), reevaluate(optimum)?);
        }
        return Ok(result);
    }
    result.gaps.extend((root.min_size..=root.max_size).chain([root.size]).map(|size| (size, gaps[size])));
    let perfect_index =
        subsets.iter().position(|subset| subset.evaluation.error <= problem.objective.perfect_error);
    let first_perfect = subsets.drain(perfect_index.unwrap_or(subsets.len())..).next();
    result.best =
        subsets.into_iter().map(|subset| Ok((subset.size(), reevaluate(subset)?))).collect::<Result<_>>()?;
    if let Some(subset) = first_perfect {
        let subset = reevaluate(subset)?;
        greedy::run_forward_steps(problem, scorer.as_mut(), subset, false, &mut result)?;
    }
    Ok(result)
}

/// Records the initial incumbents in `result`.
fn find_initial_subsets(
    problem: &SearchProblem,
    factory: &dyn ScorerFactory,
    deadline: &Deadline,
    result: &mut SearchResult,
) -> Result<()> {
    let divisor = if problem.score.uses_training_error() { 1 } else { 4 };
    if problem.candidates.len() > MAX_FORWARD_SEEDED_CANDIDATES / divisor {
        let full_factory = (!swaps::is_screened(problem)).then_some(factory);
        return swaps::search(problem, full_factory, &deadline.scale_limit(0.5), result);
    }
    let mut scorer = factory.create_scorer(deadline);
    let first = problem.evaluate_subset(scorer.as_mut(), problem.kept.clone())?;
    greedy::run_forward_steps(problem, scorer.as_mut(), first, false, result)
}

/// Returns the candidates in the order in which they first appear in the best subsets.
fn order_candidates(problem: &SearchProblem, result: &SearchResult) -> Vec<u32> {
    let mut first_size = vec![usize::MAX; problem.design.groups().len()];
    for subset in result.best.values().rev() {
        for &feature in &subset.features {
            first_size[feature as usize] = subset.size();
        }
    }
    let mut order = problem.candidates.clone();
    order.sort_by_key(|&feature| first_size[feature as usize]);
    order
}
