//! The objective that a search minimises, and its tolerance for ties.

use super::adjustment::Adjustment;
use super::precision::{Anchor, compute_perfect_error};
use super::settings::Score;
use super::subset::SubsetEvaluation;
use crate::design::Design;
use crate::loss::Dispersion;
use crate::selection::InformationCriterion;
use crate::solver::compute_deviance_unit;

/// Errors with a smaller relative difference are tied, so that rounding can't decide a comparison.
const TIE_TOLERANCE: f64 = 1e-10;
/// The same for deviances, which are found by iteration.
const DEVIANCE_TIE_TOLERANCE: f64 = 1e-8;
/// A mean deviance below this indicates a fit that diverges towards a perfect one.
const PERFECT_DEVIANCE: f64 = 1e-6;

/// At this error a criterion's complexity penalty is lost in rounding, which isolates its slope.
const HUGE_ERROR: f64 = 1e100;

/// How the objective depends on the error.
#[derive(Clone, Copy)]
enum ErrorScale {
    /// This multiple of the error, plus a complexity penalty.
    Linear(f64),
    /// This multiple of the error's logarithm, plus a complexity penalty.
    Logarithmic(f64),
}

/// A function of the error, the degrees of freedom and the size.
type CriterionFormula = Box<dyn Fn(f64, f64, usize) -> f64 + Send + Sync>;

/// Maps evaluations of subsets to comparable values.
pub(super) struct SearchObjective {
    criterion: Option<CriterionFormula>,
    adjustment: Option<Adjustment>,
    error_scale: ErrorScale,
    tie_tolerance: f64,
    /// The degrees of freedom of one coordinate.
    response_count: usize,
    /// The error of a perfect fit. Lower errors are clamped to it.
    pub perfect_error: f64,
    /// A model of higher rank fits any target perfectly.
    pub max_rank: usize,
}

impl SearchObjective {
    /// Creates the objective of `score` on `design`, where errors are computed from `anchor`.
    pub fn new(design: &Design, score: Score, anchor: Option<&Anchor>) -> Self {
        let data = design.data();
        let is_least_squares = data.loss.properties().is_least_squares;
        let (criterion, error_scale) = match score {
            Score::Criterion(criterion) => {
                let formula = criterion.bind(design);
                let error_scale = match criterion {
                    InformationCriterion::L0(_) => ErrorScale::Linear(1.0),
                    _ if design.loss_properties().dispersion == Dispersion::Profiled => {
                        ErrorScale::Logarithmic(design.observation_count() as f64)
                    }
                    _ => ErrorScale::Linear(formula(HUGE_ERROR, 0.0, 0) / HUGE_ERROR),
                };
                (Some(Box::new(formula) as CriterionFormula), error_scale)
            }
            _ => (None, ErrorScale::Linear(1.0)),
        };
        let data_rank = design.observation_count().saturating_sub(1 + usize::from(data.has_intercept));
        let (perfect_error, max_rank) = match score {
            Score::Custom(_) => (f64::NEG_INFINITY, usize::MAX),
            _ if is_least_squares => (compute_perfect_error(design, anchor), data_rank),
            _ => (PERFECT_DEVIANCE * compute_deviance_unit(design), data_rank),
        };
        let tie_tolerance = if is_least_squares { TIE_TOLERANCE } else { DEVIANCE_TIE_TOLERANCE };
        let is_adjusted = matches!(score, Score::Folds(_) | Score::AdjustedFit);
        let adjustment = is_adjusted.then(|| Adjustment::new(design)).flatten();
        Self {
            criterion,
            adjustment,
            error_scale,
            tie_tolerance,
            response_count: data.loss.properties().count_free_responses(),
            perfect_error,
            max_rank,
        }
    }

    /// Whether the objective is an information criterion, which penalises size or rank.
    pub fn is_criterion(&self) -> bool {
        self.criterion.is_some()
    }

    /// Whether subsets of one size are compared by more than their errors.
    pub fn penalizes_degrees(&self) -> bool {
        self.is_criterion() || self.adjustment.is_some()
    }

    /// Returns the excess degrees of freedom of `features`, as [`Adjustment`] defines them; zero without one.
    #[inline]
    pub fn sum_excess(&self, features: &[u32]) -> f64 {
        self.adjustment.as_ref().map_or(0.0, |adjustment| adjustment.sum_excess(features))
    }

    /// Returns the objective value of a subset with this `size` and `excess`.
    #[inline]
    pub fn compute_value(
        &self,
        SubsetEvaluation { error, rank }: SubsetEvaluation,
        size: usize,
        excess: f64,
    ) -> f64 {
        // `f64::max` would turn NaN into a perfect fit.
        let error = if error.is_nan() { f64::INFINITY } else { error.max(self.perfect_error) };
        match &self.criterion {
            Some(criterion) => criterion(error, (rank * self.response_count) as f64, size),
            None => self.adjust(error, size, excess),
        }
    }

    /// Returns `error` after the adjustment, if there is one, for a subset of this `size` and `excess`.
    #[inline]
    pub fn adjust(&self, error: f64, size: usize, excess: f64) -> f64 {
        self.adjustment.as_ref().map_or(error, |adjustment| adjustment.apply(error, size, excess))
    }

    /// Estimates how much the adjustment adds to `error` for `feature`.
    pub fn estimate_adjustment(&self, error: f64, feature: u32) -> f64 {
        self.adjust(error, 1, self.sum_excess(&[feature])) - error
    }

    /// Returns the penalty for one unit of rank, in units of error, if the objective is linear in the error.
    pub fn compute_complexity_penalty(&self) -> f64 {
        let (ErrorScale::Linear(slope) | ErrorScale::Logarithmic(slope)) = self.error_scale;
        let get_value = |rank| self.compute_value(SubsetEvaluation { error: 1.0, rank }, 1, 0.0);
        (get_value(1) - get_value(0)) / slope
    }

    /// Returns the highest value that ties with `value`.
    #[inline]
    pub fn add_tie_tolerance(&self, value: f64) -> f64 {
        match self.error_scale {
            ErrorScale::Linear(_) => value * (1.0 + self.tie_tolerance.copysign(value)),
            ErrorScale::Logarithmic(row_count) => value + row_count * self.tie_tolerance,
        }
    }

    /// Whether `value` is lower than `other` by more than the tie tolerance.
    #[inline]
    pub fn is_strictly_better(&self, value: f64, other: f64) -> bool {
        self.add_tie_tolerance(value) < other
    }

    /// Returns the highest error with which a subset of this `rank`, `size` and `excess` ties with `value`.
    pub fn compute_cutoff(&self, value: f64, rank: usize, size: usize, excess: f64) -> f64 {
        if rank > self.max_rank {
            return f64::NEG_INFINITY;
        }
        if !self.is_criterion() {
            let max_tied_value = self.add_tie_tolerance(value);
            return self
                .adjustment
                .as_ref()
                .map_or(max_tied_value, |adjustment| adjustment.invert(max_tied_value, size, excess));
        }
        let slack = self.add_tie_tolerance(value)
            - self.compute_value(SubsetEvaluation { error: self.perfect_error, rank }, size, excess);
        match self.error_scale {
            ErrorScale::Linear(slope) => self.perfect_error + slack / slope,
            ErrorScale::Logarithmic(slope) => self.perfect_error * (slack / slope).exp(),
        }
    }
}
