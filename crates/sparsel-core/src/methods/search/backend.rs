//! Dispatches the evaluation of subsets to a custom score, least squares or maximum likelihood.

use super::cache::FitCache;
use super::custom::CustomScorerFactory;
use super::factory::ScorerFactory;
use super::likelihood::LikelihoodScorerFactory;
use super::problem::SearchProblem;
use super::settings::Score;
use super::subset::SearchResult;
use super::{likelihood, linear};
use crate::design::Design;
use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::point::Point;

/// Creates the factory for subsets of the kept features and `candidates`. Set `needs_inverse` if the search will drop
/// features from the full model.
pub(super) fn create_scorer_factory<'a>(
    problem: &'a SearchProblem,
    candidates: &[u32],
    needs_inverse: bool,
    monitor: &dyn Monitor,
) -> Result<Box<dyn ScorerFactory + 'a>> {
    let design = problem.design;
    let features = problem.prepend_kept(candidates);
    Ok(match problem.score {
        Score::Custom(score) => Box::new(CustomScorerFactory(score)),
        _ if !design.loss_properties().is_least_squares => {
            let gram = linear::AugmentedGram::new(design, &features, monitor)?;
            let is_exhaustive = problem.candidates.len() <= likelihood::MAX_EXHAUSTIVE_CANDIDATES;
            Box::new(LikelihoodScorerFactory {
                gram,
                holdouts: &problem.holdouts,
                objective: &problem.objective,
                cache: &problem.cache,
                is_exhaustive,
            })
        }
        _ if problem.holdouts.is_empty() => linear::create_training_factory(
            design,
            &features,
            needs_inverse,
            problem.anchor.as_ref(),
            monitor,
        )?,
        _ => {
            let held_out = linear::HeldOutGrams::new(design, &problem.holdouts, &features, monitor)?;
            match &problem.anchor {
                Some(anchor) => Box::new(held_out.anchor_at(&anchor.features, monitor)?),
                None => Box::new(held_out),
            }
        }
    })
}

/// Returns the value of `outcome`, or `None` if a deadline cancelled the work. `result` is then marked as truncated,
/// and holds at least the kept features.
pub(super) fn recover_from_timeout<T>(
    problem: &SearchProblem,
    outcome: Result<T>,
    result: &mut SearchResult,
) -> Result<Option<T>> {
    if !matches!(outcome, Err(Error::Cancelled)) {
        return outcome.map(Some);
    }
    problem.monitor.check_cancelled()?;
    if result.best.is_empty() {
        let factory = create_scorer_factory(problem, &[], false, problem.monitor)?;
        let initial =
            problem.evaluate_subset(factory.create_scorer(problem.monitor).as_mut(), problem.kept.clone())?;
        problem.update_best(result, &initial);
    }
    result.is_truncated = result.best.values().next_back().is_some_and(|last| problem.can_grow(last));
    Ok(None)
}

/// Returns the unpenalised fit of each of `subsets`. Likelihood fits are looked up in `cache` first.
pub(super) fn fit_subsets(
    design: &Design,
    subsets: &[&[u32]],
    cache: &FitCache,
    monitor: &dyn Monitor,
) -> Result<Vec<Point>> {
    if design.loss_properties().is_least_squares {
        linear::fit_subsets(design, subsets, monitor)
    } else {
        likelihood::fit_subsets(design, subsets, cache, monitor)
    }
}
