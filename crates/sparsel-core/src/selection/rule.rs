//! The rules that pick one candidate from a scored path.

use super::estimate::Estimate;
use super::fold_result::{FoldResult, pool_errors};
use crate::path::Path;

/// [`Rule::Adaptive`] forgoes at most this fraction of the best candidate's explained deviance for a simpler model.
const MAX_FORGONE_FRACTION: f64 = 0.5;
/// The best candidate explains something only if n times its explained fraction exceeds this. That product is about
/// twice the logarithm of a held-out likelihood ratio, and even high-dimensional noise exceeds it in only about
/// 5% of samples.
const MIN_LIKELIHOOD_RATIO_STATISTIC: f64 = 10.0;

/// The rule that selects one candidate by its score.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// The simplest one within a standard error of the best, as in glmnet.
    OneStandardError,
    /// As [`Self::OneStandardError`], unless that forgoes over half of the best candidate's explained deviance.
    /// Then the standard error is that of each fold's difference from the best. A skewed target makes some folds
    /// hard for every candidate, which inflates the standard error of one error but cancels in a difference.
    Adaptive,
    /// The one with the lowest score.
    Minimum,
    /// The last one; the criterion only reports its score.
    Last,
}

/// The result of a rule, as indices into the path.
pub(super) struct RuleOutcome {
    pub chosen_index: usize,
    /// The best candidate under a standard-error rule, and the simplest within a standard error under `Minimum`.
    pub alternative_index: Option<usize>,
    /// Whether the standard error of the paired differences changed the choice.
    pub is_paired: bool,
}

impl Rule {
    /// Picks a candidate of `path` by its `scores`, which are the errors pooled from `fold_results` if there are any.
    pub(super) fn apply(
        self,
        path: &Path,
        scores: &[f64],
        fold_results: &[FoldResult],
        observation_count: usize,
    ) -> RuleOutcome {
        let best_index = find_argmin(scores);
        let limit = pool_errors(fold_results, |result| result.errors[best_index])
            .and_then(|estimate| Some(estimate.error + estimate.standard_error?));
        let is_within_limit = |index: usize| limit.is_some_and(|limit| scores[index] <= limit);
        let simplest = find_simplest(path, scores, is_within_limit);
        let (chosen_index, alternative_index) = match (self, simplest) {
            (Self::Last, _) => (path.points.len() - 1, None),
            (Self::Minimum, _) | (_, None) => (best_index, simplest),
            (_, Some(simplest)) => (simplest, Some(best_index)),
        };
        let null_error =
            pool_errors(fold_results, |result| Some(result.null_error)).map_or(0.0, |null| null.error);
        let explained = null_error - scores[best_index];
        let has_signal = observation_count as f64 * explained > MIN_LIKELIHOOD_RATIO_STATISTIC * null_error;
        let forgoes_too_much =
            has_signal && scores[chosen_index] - scores[best_index] > MAX_FORGONE_FRACTION * explained;
        if self != Self::Adaptive || !forgoes_too_much {
            return RuleOutcome { chosen_index, alternative_index, is_paired: false };
        }
        let is_within_paired_error = |index: usize| {
            let difference =
                pool_errors(fold_results, |result| Some(result.errors[index]? - result.errors[best_index]?));
            matches!(difference, Some(Estimate { error, standard_error: Some(limit) }) if error <= limit)
        };
        let paired =
            find_simplest(path, scores, |index| is_within_limit(index) && is_within_paired_error(index));
        let paired = paired.unwrap_or(best_index);
        RuleOutcome { chosen_index: paired, alternative_index, is_paired: paired != chosen_index }
    }
}

/// Returns the index of the first minimum of `scores`.
pub(super) fn find_argmin(scores: &[f64]) -> usize {
    (0..scores.len())
        .fold(0, |best_index, index| if scores[index] < scores[best_index] { index } else { best_index })
}

/// Takes the first candidate of each `l1_ratio` that satisfies `predicate`, and returns the index of the smallest.
fn find_simplest(path: &Path, scores: &[f64], predicate: impl Fn(usize) -> bool) -> Option<usize> {
    let mut first_indices = Vec::from_iter((0..scores.len()).filter(|&index| predicate(index)));
    first_indices.dedup_by_key(|index| path.points[*index].hyperparameters.l1_ratio);
    let get_size = |index: usize| path.points[index].features.len();
    first_indices
        .into_iter()
        .min_by(|&a, &b| get_size(a).cmp(&get_size(b)).then(scores[a].total_cmp(&scores[b])))
}
