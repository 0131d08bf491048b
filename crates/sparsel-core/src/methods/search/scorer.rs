//! The interface through which strategies evaluate subsets, for any family and score.

use super::objective::SearchObjective;
use super::subset::SubsetEvaluation;
use crate::error::Result;

/// The position of the leaving feature, the entering feature, and the evaluation after the swap.
pub(super) type Swap = (usize, u32, SubsetEvaluation);

/// Evaluates subsets on one thread. It is fastest when consecutive subsets have a common prefix.
pub(super) trait Scorer: Send {
    /// Returns the error and rank of `subset`.
    fn evaluate(&mut self, subset: &[u32]) -> Result<SubsetEvaluation>;

    /// Returns a guaranteed lower bound on the error of `subset`.
    fn compute_lower_bound(&mut self, subset: &[u32]) -> Result<f64> {
        Ok(self.evaluate(subset)?.error)
    }

    /// Evaluates `subset` with each of `candidates` added.
    fn evaluate_additions(&mut self, subset: &[u32], candidates: &[u32]) -> Result<Vec<SubsetEvaluation>> {
        candidates.iter().map(|&feature| self.evaluate(&[subset, &[feature]].concat())).collect()
    }

    /// As [`Self::evaluate_additions`], but may skip candidates that are very unlikely to be the best.
    fn evaluate_likely_additions(
        &mut self,
        subset: &[u32],
        candidates: &[u32],
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        Ok(self.evaluate_additions(subset, candidates)?.into_iter().map(Some).collect())
    }

    /// Evaluates `subset` without each of its features after the first `kept_count`. It may skip removals that are
    /// very unlikely to be the best.
    fn evaluate_removals(
        &mut self,
        subset: &[u32],
        kept_count: usize,
    ) -> Result<Vec<Option<SubsetEvaluation>>> {
        let mut evaluations = Vec::new();
        visit_leave_one_out(
            &mut subset[..kept_count].to_vec(),
            &subset[kept_count..],
            &mut |remaining, _| {
                evaluations.push(Some(self.evaluate(remaining)?));
                Ok(())
            },
        )?;
        Ok(evaluations)
    }

    /// Evaluates the swaps that could improve `subset` under `objective`, of a feature after the first `kept_count`
    /// for one of `candidates`. Returns `None` if that is no faster than evaluating the additions after each removal.
    fn evaluate_likely_swaps(
        &mut self,
        _subset: &[u32],
        _kept_count: usize,
        _candidates: &[u32],
        _objective: &SearchObjective,
    ) -> Result<Option<Vec<Swap>>> {
        Ok(None)
    }
}

/// Calls `visit` for each of `features`, with `prefix` followed by all the other features. Recursive halving orders
/// the k subsets so that they take k·log k additions in total.
pub(super) fn visit_leave_one_out(
    prefix: &mut Vec<u32>,
    features: &[u32],
    visit: &mut dyn FnMut(&[u32], u32) -> Result<()>,
) -> Result<()> {
    if features.len() < 2 {
        return features.iter().try_for_each(|&feature| visit(prefix, feature));
    }
    let prefix_length = prefix.len();
    let (left, right) = features.split_at(features.len() / 2);
    for (omitted_half, included_half) in [(left, right), (right, left)] {
        prefix.extend(included_half);
        visit_leave_one_out(prefix, omitted_half, visit)?;
        prefix.truncate(prefix_length);
    }
    Ok(())
}
