//! The definition of one search on one design: its candidates, objective and size limit.

use super::cache::FitCache;
use super::holdout::Holdout;
use super::objective::SearchObjective;
use super::precision::Anchor;
use super::scorer::Scorer;
use super::settings::Score;
use super::subset::{ScoredSubset, SearchResult, SubsetEvaluation};
use crate::design::Design;
use crate::error::Result;
use crate::monitor::Monitor;

/// The subset sizes that a search covers.
#[derive(Debug, Clone, Copy)]
pub(super) struct SizeLimit {
    pub max_size: usize,
    /// Whether the search must reach `max_size`, even if the score worsens on the way.
    pub is_required: bool,
    /// Whether the search may stop a few sizes after its best score.
    pub allows_early_stop: bool,
}

/// The inputs of one search, which all strategies and threads read.
pub(super) struct SearchProblem<'a> {
    pub design: &'a Design<'a>,
    pub score: Score<'a>,
    pub objective: SearchObjective,
    pub size_limit: SizeLimit,
    pub kept: Vec<u32>,
    /// The other usable features, in order of precedence.
    pub candidates: Vec<u32>,
    /// Usable features that are too wide to be candidates.
    pub skipped: Vec<u32>,
    /// The fit that squared errors are computed from, if they are too small for double precision.
    pub anchor: Option<Anchor>,
    pub monitor: &'a dyn Monitor,
    pub holdouts: Vec<Holdout<'a>>,
    /// The likelihood fits computed so far.
    pub cache: FitCache,
}

impl<'a> SearchProblem<'a> {
    /// Prepares to search the usable features of `design`. Those with several columns and more than `max_width`
    /// coefficients are skipped, unless they are kept.
    pub fn new(
        design: &'a Design<'a>,
        score: Score<'a>,
        size_limit: SizeLimit,
        max_width: usize,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let features = &design.data().features;
        let mut usable: Vec<u32> = design.iter_usable_features().collect();
        usable.sort_by_key(|&feature| features[feature as usize].precedence);
        let max_rank = (max_width / design.loss_properties().count_free_responses()).max(1);
        let is_too_wide = |feature: &mut u32| {
            design.sum_ranks(&[*feature]) > max_rank && !features[*feature as usize].is_kept
        };
        let skipped = usable.extract_if(.., is_too_wide).collect();
        let size_limit = SizeLimit { max_size: size_limit.max_size.min(usable.len()), ..size_limit };
        let (kept, candidates) = usable.into_iter().partition(|&feature| features[feature as usize].is_kept);
        let objective = SearchObjective::new(design, score, None);
        let holdouts = Holdout::from_score(design, score)?;
        Ok(Self {
            design,
            score,
            objective,
            size_limit,
            kept,
            candidates,
            skipped,
            anchor: None,
            monitor,
            holdouts,
            cache: FitCache::default(),
        })
    }

    /// Returns an anchor for a more precise search, if double precision can't compare the subsets in `result`.
    pub fn find_anchor(&self, result: &SearchResult) -> Result<Option<Anchor>> {
        if matches!(self.score, Score::Custom(_)) || !self.design.loss_properties().is_least_squares {
            return Ok(None);
        }
        let errors = result.best.values().map(|subset| (&subset.features[..], subset.evaluation.error));
        Anchor::find(self.design, self.anchor.as_ref(), errors, self.monitor)
    }

    /// Computes squared errors from `anchor` from now on.
    pub fn set_anchor(&mut self, anchor: Anchor) {
        self.objective = SearchObjective::new(self.design, self.score, Some(&anchor));
        self.anchor = Some(anchor);
    }

    /// Returns the degrees of freedom of the kept features and the candidates.
    pub fn get_full_rank(&self) -> usize {
        self.design.sum_all_ranks() - self.design.sum_ranks(&self.skipped)
    }

    /// Returns the kept features followed by `features`.
    pub fn prepend_kept(&self, features: &[u32]) -> Vec<u32> {
        [&self.kept, features].concat()
    }

    /// Returns the sort key that breaks ties between features. The preferred feature has the lower key.
    pub fn get_precedence(&self, feature: u32) -> (u32, u32) {
        (self.design.data().features[feature as usize].precedence, feature)
    }

    /// Returns the `candidates` that aren't in `subset`.
    pub fn list_nonmembers(&self, subset: &ScoredSubset, candidates: &[u32]) -> Vec<u32> {
        let mut is_member = vec![false; self.design.groups().len()];
        for &feature in &subset.features {
            is_member[feature as usize] = true;
        }
        candidates.iter().copied().filter(|&candidate| !is_member[candidate as usize]).collect()
    }

    /// Whether a greedy search ends when no move improves its score.
    pub fn stops_at_local_minimum(&self) -> bool {
        self.score.can_prefer_smaller() && !self.size_limit.is_required
    }

    /// Whether a search should look for subsets larger than `subset`.
    pub fn can_grow(&self, subset: &ScoredSubset) -> bool {
        subset.size() < self.size_limit.max_size
            && (self.size_limit.is_required || subset.evaluation.error > self.objective.perfect_error)
    }

    /// Combines `features` with their `evaluation` and its objective value.
    pub fn create_subset(&self, features: Vec<u32>, evaluation: SubsetEvaluation) -> ScoredSubset {
        let value =
            self.objective.compute_value(evaluation, features.len(), self.objective.sum_excess(&features));
        ScoredSubset { features, evaluation, value }
    }

    /// Evaluates `features` with `scorer`.
    pub fn evaluate_subset(&self, scorer: &mut dyn Scorer, features: Vec<u32>) -> Result<ScoredSubset> {
        let evaluation = scorer.evaluate(&features)?;
        Ok(self.create_subset(features, evaluation))
    }

    /// Stores `subset` in `result` if it is strictly better than the best of its size. Returns whether it was stored.
    pub fn update_best(&self, result: &mut SearchResult, subset: &ScoredSubset) -> bool {
        let is_best = result
            .best
            .get(&subset.size())
            .is_none_or(|best| self.objective.is_strictly_better(subset.value, best.value));
        if is_best && result.best.insert(subset.size(), subset.clone()).is_none() {
            self.monitor.advance(1);
        }
        is_best
    }
}
