//! Evaluates subsets by the caller's score function.

use super::factory::ScorerFactory;
use super::scorer::Scorer;
use super::settings::SubsetScore;
use super::subset::SubsetEvaluation;
use crate::error::{Error, Result};
use crate::monitor::Monitor;

/// Creates scorers that call a [`SubsetScore`].
pub(super) struct CustomScorerFactory<'a>(pub &'a SubsetScore<'a>);

impl ScorerFactory for CustomScorerFactory<'_> {
    fn create_scorer<'s>(&'s self, monitor: &'s dyn Monitor) -> Box<dyn Scorer + 's> {
        Box::new(CustomScorer { score: self.0, monitor })
    }
}

struct CustomScorer<'a> {
    score: &'a SubsetScore<'a>,
    monitor: &'a dyn Monitor,
}

impl Scorer for CustomScorer<'_> {
    fn evaluate(&mut self, subset: &[u32]) -> Result<SubsetEvaluation> {
        self.monitor.check_cancelled()?;
        let mut sorted = subset.to_vec();
        sorted.sort_unstable();
        match (self.score)(&sorted)? {
            error if error.is_nan() => Err(Error::InvalidArgument(format!(
                "the score function gave NaN for a subset of {} features; give infinity to rule a subset out",
                subset.len()
            ))),
            error => Ok(SubsetEvaluation { error, rank: subset.len() }),
        }
    }
}
