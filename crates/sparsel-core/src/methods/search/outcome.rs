//! Converts the result of a search to a path with certificates and notes.

use super::backend::fit_subsets;
use super::factory::ScorerFactory;
use super::precision::compute_min_certified_error;
use super::problem::SearchProblem;
use super::settings::Score;
use super::subset::SearchResult;
use crate::error::Result;
use crate::path::{Note, Path};

/// Fits the subsets in `result`, and attaches their gaps, scores and notes.
pub(super) fn assemble_path(
    problem: &SearchProblem,
    factory: Option<&dyn ScorerFactory>,
    result: SearchResult,
) -> Result<Path> {
    let subsets: Vec<&[u32]> = result.best.values().map(|subset| &subset.features[..]).collect();
    let fitted = factory.and_then(|factory| factory.try_fit_subsets(&subsets, problem.monitor));
    let mut path = Path::new(
        fitted.unwrap_or_else(|| fit_subsets(problem.design, &subsets, &problem.cache, problem.monitor))?,
    );
    let is_custom = matches!(problem.score, Score::Custom(_));
    let min_error =
        compute_min_certified_error(problem.design, factory.map_or(0.0, ScorerFactory::estimate_rounding));
    let mut lacks_precision = false;
    for (point, (size, subset)) in path.points.iter_mut().zip(&result.best) {
        let is_only_subset = *size == problem.kept.len() && !problem.score.can_prefer_smaller();
        let is_resolved = is_custom || is_only_subset || subset.evaluation.error >= min_error;
        lacks_precision |= subset.evaluation.error < min_error && !is_resolved;
        let gap = result.gaps.get(size).copied().filter(|_| is_resolved);
        point.certified = gap == Some(0.0);
        // A custom score has no known lower bound, so it has no relative gap.
        point.gap = gap.filter(|_| point.certified || !is_custom);
        point.score = problem.score.can_prefer_smaller().then_some(subset.value);
    }
    if problem.score.uses_training_error() {
        let rejected_subsets =
            result.rejected_subsets.iter().filter(|(size, _)| result.best.contains_key(size));
        path.rejected_subsets = rejected_subsets
            .flat_map(|(&size, errors)| errors.iter().map(move |&error| (size, error)))
            .collect();
    }
    path.notes.extend(result.dependent.iter().copied().map(Note::Dependent));
    path.notes.extend(describe_limits(problem, &result).into_iter().map(Note::Other));
    if lacks_precision {
        path.notes.push(Note::Other(
            "Some subsets fit too closely for streamed sums to compare them, so a feature with a small effect may be \
             missed. With the rows in memory, the search uses more digits."
                .into(),
        ));
    }
    Ok(path)
}

/// Returns a sentence for each way in which the time limit or an interruption restricted the search.
fn describe_limits(problem: &SearchProblem, result: &SearchResult) -> Vec<String> {
    let mut sentences = Vec::new();
    let skipped_ranks = problem.skipped.iter().map(|&feature| problem.design.sum_ranks(&[feature]));
    let has_gap = result.gaps.iter().any(|(size, &gap)| gap > 0.0 && result.best.contains_key(size));
    if let Some(rank) = skipped_ranks.min() {
        let count = problem.skipped.len();
        let features = if count == 1 { "a feature".into() } else { format!("{count} features") };
        sentences.push(format!(
            "The exact search left out {features} with {rank} or more degrees of freedom, which it can't fit within its \
             time limit."
        ));
    } else if has_gap {
        let cause = if problem.monitor.cancelled() { "was interrupted" } else { "reached its time limit" };
        sentences.push(format!(
            "The exact search {cause}, so a subset that isn't proven is the best that it found."
        ));
    }
    if result.is_truncated
        && let Some(size) = result.best.keys().next_back()
    {
        sentences.push(format!("There was no time to try any size above {size}."));
    }
    sentences
}
