//! Diagnostics of the selected features: stand-ins, clusters, redundancy and target leakage.
//!
//! Each finding tests the difference in training error between unpenalised submodels for significance.

use serde::{Deserialize, Serialize};

use super::candidates::{
    Contribution, MIN_SIMILAR_CORRELATION, compute_contribution, find_candidates, take_within_capacity,
};
use super::dependence::PerfectFit;
use super::derivatives::DirectionalDerivatives;
use super::leakage::find_leaks;
use super::significance::{SignificanceThreshold, is_least_squares};
use super::submodel::{FeaturePool, PoolMember, Submodel};
use crate::data::passes::Stream;
use crate::design::Design;
use crate::monitor::Monitor;
use crate::point::Point;
use crate::solver::solve_least_squares;

const MAX_EXAMINED_FEATURES: usize = 40;
const MAX_EXAMINED_COORDINATES: usize = 256;
/// Every two features of a cluster are correlated at least this strongly.
const MIN_CLUSTER_CORRELATION: f64 = 0.8;
/// A fit is near perfect if it leaves at most this fraction of the null model's error.
const MAX_UNEXPLAINED_FRACTION: f64 = 0.01;
/// With fewer rows for each coefficient, a low training error may be due to overfitting.
const MIN_ROWS_PER_COEFFICIENT: usize = 10;
/// A slope that makes up less than this fraction of a feature's contribution is negligible, even if significant.
const MIN_SLOPE_FRACTION: f64 = 0.05;

/// The findings on one fitted model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// Each examined feature with its stand-ins, the most correlated first. Only the strongest features of a large
    /// model are examined.
    pub stand_ins: Vec<(u32, Vec<StandIn>)>,
    /// Sets of strongly correlated features that are jointly significant, selected or not; the strongest first.
    pub clusters: Vec<Vec<u32>>,
    /// Selected features that are insignificant given the others, singly and jointly.
    pub redundant: Vec<u32>,
    /// Selected numeric features whose effect is due to their missingness rather than their values.
    pub informative_missingness: Vec<u32>,
    /// Present if the fit is near perfect, or if one feature determines the target.
    pub perfect_fit: Option<PerfectFit>,
}

/// An unselected feature that could replace a selected one without a significant increase in error.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct StandIn {
    /// The unselected feature.
    pub feature: u32,
    /// Its correlation with the selected one; the multiple correlation if either has several columns.
    pub correlation: f64,
}

impl Diagnosis {
    /// Examines `model`, which was fitted on `design`. `ranked` holds its features, strongest first, and
    /// `held_out_error` its error on other rows, if that is known. There are no findings if `monitor` cancels the work.
    pub fn new(
        design: &Design,
        model: &Point,
        ranked: &[u32],
        held_out_error: Option<f64>,
        monitor: &dyn Monitor,
    ) -> Self {
        let observation_count = design.observation_count();
        let capacity = MAX_EXAMINED_COORDINATES.min(observation_count.div_ceil(2));
        let usable_features =
            ranked.iter().copied().filter(|&feature| design.groups()[feature as usize].is_usable());
        let examined = take_within_capacity(design, usable_features.take(MAX_EXAMINED_FEATURES), capacity);
        let least_squares_model;
        let (model, held_out_error) = match design.data().stream() {
            None => (model, held_out_error),
            Some(stream) => {
                let Some(point) = fit_least_squares_surrogate(design, stream, model, &examined, monitor)
                else {
                    return Self::default();
                };
                least_squares_model = point;
                (&least_squares_model, None)
            }
        };
        if monitor.cancelled() {
            return Self::default();
        }
        let contributions =
            Vec::from_iter(examined.iter().map(|&feature| compute_contribution(design, model, feature)));
        let directions = DirectionalDerivatives::compute_all(design, model);
        let candidates = find_candidates(design, model, &contributions, &directions);
        let pool = FeaturePool::new(design, examined.iter().copied().chain(candidates));
        let Some(refitted) = Submodel::refit(design, model, &directions, &pool, examined.len(), monitor)
        else {
            return Self::default();
        };

        let rank = design.sum_ranks(&model.features);
        let residual_degrees = observation_count.saturating_sub(rank + 1).max(1);
        let adjusted_error = refitted.compute_error() * observation_count as f64 / residual_degrees as f64;
        let has_enough_rows = rank * MIN_ROWS_PER_COEFFICIENT <= observation_count;
        let error = held_out_error.map_or(adjusted_error, |held_out_error| {
            if has_enough_rows { adjusted_error } else { held_out_error }
        });
        let context = DiagnosticContext {
            design,
            threshold: SignificanceThreshold::new(design, error),
            pool: &pool,
            refitted,
        };
        let indexed_features = examined.iter().zip(&contributions).enumerate();
        let perfect_fit =
            (has_enough_rows || held_out_error.is_some()).then(|| context.find_perfect_fit(error)).flatten();
        let redundant = context.find_redundant();
        Self {
            stand_ins: indexed_features
                .map(|(member, (&feature, contribution))| {
                    (feature, context.find_stand_ins(member, contribution))
                })
                .collect(),
            clusters: context.find_clusters(),
            informative_missingness: context.find_informative_missingness(model, &redundant),
            redundant,
            perfect_fit: perfect_fit
                .or_else(|| find_leaks(design, pool.members.iter().map(|member| member.feature))),
        }
    }
}

/// The state that the diagnostics read. The examined features are the first members of `pool`, and `refitted`
/// includes exactly those.
struct DiagnosticContext<'a> {
    design: &'a Design<'a>,
    pool: &'a FeaturePool,
    refitted: Submodel<'a>,
    threshold: SignificanceThreshold,
}

impl<'a> DiagnosticContext<'a> {
    /// Returns the unselected features that can replace `member` without a significant increase in error.
    fn find_stand_ins(&self, member: usize, contribution: &Contribution) -> Vec<StandIn> {
        let limit = self.threshold.get_limit(self.pool.members[member].rank);
        let test_candidate = |other: usize| {
            let correlation = self.pool.compute_correlation(member, contribution, other);
            (correlation.abs() >= MIN_SIMILAR_CORRELATION
                && self.refitted.compute_loss_increase(&[member], &[other]) <= limit)
                .then_some(StandIn { feature: self.pool.members[other].feature, correlation })
        };
        let candidates = self.refitted.included().len()..self.pool.members.len();
        let mut stand_ins: Vec<StandIn> = candidates.filter_map(test_candidate).collect();
        stand_ins.sort_by(|a, b| b.correlation.abs().total_cmp(&a.correlation.abs()));
        stand_ins
    }

    /// Groups the members greedily by complete linkage, and returns the groups that are jointly significant.
    fn find_clusters(&self) -> Vec<Vec<u32>> {
        let mut sets: Vec<Vec<usize>> = Vec::new();
        for member in 0..self.pool.members.len() {
            let is_similar =
                |other: &usize| self.pool.compute_similarity(member, *other) >= MIN_CLUSTER_CORRELATION;
            match sets.iter_mut().find(|set| set.iter().all(is_similar)) {
                Some(set) => set.push(member),
                None => sets.push(vec![member]),
            }
        }
        let test_cluster = |set: Vec<usize>| {
            let (selected, unselected) =
                set.split_at(set.partition_point(|&member| member < self.refitted.included().len()));
            let loss_increase = self.refitted.compute_loss_increase(selected, &[])
                - self.refitted.compute_loss_increase(&[], unselected);
            let rank = set.iter().map(|&member| self.pool.members[member].rank).sum();
            let limit = if selected.is_empty() {
                self.threshold.compute_adjusted_limit(rank)
            } else {
                self.threshold.get_limit(rank)
            };
            (loss_increase > limit).then(|| (loss_increase, self.list_features(&set)))
        };
        let mut clusters =
            Vec::from_iter(sets.into_iter().filter(|set| set.len() > 1).filter_map(test_cluster));
        clusters.sort_by(|a, b| b.0.total_cmp(&a.0));
        clusters.into_iter().map(|(_, features)| features).collect()
    }

    /// Returns the examined features whose removal is insignificant, both singly and cumulatively.
    fn find_redundant(&self) -> Vec<u32> {
        let mut dropped_rank = 0;
        let pruned = self.prune_features(|member, error, loss_increase| {
            let PoolMember { feature, rank, .. } = self.pool.members[member];
            let can_drop = !self.design.data().features[feature as usize].is_kept
                && loss_increase <= self.threshold.get_limit(rank)
                && error + loss_increase - self.refitted.compute_error()
                    <= self.threshold.get_limit(dropped_rank + rank);
            dropped_rank += if can_drop { rank } else { 0 };
            can_drop
        });
        let dropped =
            self.refitted.included().iter().copied().filter(|member| !pruned.included().contains(member));
        self.list_features(&Vec::from_iter(dropped))
    }

    fn find_informative_missingness(&self, model: &Point, redundant: &[u32]) -> Vec<u32> {
        let examined = &self.pool.members[..self.refitted.included().len()];
        let indicators =
            Vec::from_iter(examined.iter().filter_map(|member| Some(member.get_indicator_and_value()?.0)));
        let is_informative = |member: &&PoolMember| {
            let Some((indicator, value)) = member.get_indicator_and_value() else { return false };
            let slope_fraction = compute_slope_fraction(self.design, model, member.feature);
            let limit = self.threshold.get_limit(1);
            // The indicator is tested without the others, which may mark the same rows.
            let others = Vec::from_iter(indicators.iter().copied().filter(|&other| other != indicator));
            // Neither part of a redundant feature is significant, so its slope's test is uninformative.
            let is_slope_insignificant = || {
                slope_fraction < 0.5
                    && !redundant.contains(&member.feature)
                    && self.refitted.compute_variable_loss_increase(&[value], &[]) <= limit
            };
            (slope_fraction < MIN_SLOPE_FRACTION || is_slope_insignificant())
                && self.refitted.compute_variable_loss_increase(&indicators, &[])
                    - self.refitted.compute_variable_loss_increase(&others, &[])
                    > limit
        };
        examined.iter().filter(is_informative).map(|member| member.feature).collect()
    }

    /// Returns a finding if `error` is a negligible fraction of the null model's error.
    fn find_perfect_fit(&self, error: f64) -> Option<PerfectFit> {
        let null_error = compute_null_error(self.design);
        (error <= MAX_UNEXPLAINED_FRACTION * null_error).then(|| PerfectFit {
            explained: 1.0 - error / null_error,
            features: self.list_features(
                self.prune_features(|_, error, loss_increase| {
                    error + loss_increase <= MAX_UNEXPLAINED_FRACTION * null_error
                })
                .included(),
            ),
            relation: None,
        })
    }

    /// Backward elimination in one pass, from the least significant feature. `can_drop` receives the member, the
    /// current error, and the increase in error that dropping the member would cause.
    fn prune_features(&self, mut can_drop: impl FnMut(usize, f64, f64) -> bool) -> Submodel<'a> {
        let mut submodel = self.refitted.restrict_to_included();
        let score_member = |&member: &usize| {
            let loss_increase =
                submodel.compute_loss_increase(&[member], &[]).max(self.threshold.rounding_error);
            (loss_increase / self.threshold.get_limit(self.pool.members[member].rank), member)
        };
        // Weakest first, which breaks ties.
        let mut order = Vec::from_iter(submodel.included().iter().rev().map(score_member));
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, member) in order {
            if can_drop(member, submodel.compute_error(), submodel.compute_loss_increase(&[member], &[])) {
                submodel.drop_member(member);
            }
        }
        submodel
    }

    fn list_features(&self, members: &[usize]) -> Vec<u32> {
        members.iter().map(|&member| self.pool.members[member].feature).collect()
    }
}

/// Returns the fraction of the mean squared contribution of `feature`, a numeric feature with missing values, that
/// is due to its slope in `model`.
fn compute_slope_fraction(design: &Design, model: &Point, feature: u32) -> f64 {
    let value_coordinate = design.groups()[feature as usize].coordinates.end - 1;
    let responses = 0..model.fit.intercepts.len();
    let values = Vec::from_iter(
        responses.flat_map(|response| design.extract_coordinates(&model.fit, response, feature)),
    );
    let square_value = |&(_, value): &(usize, f64)| value * value;
    let slope_square: f64 =
        values.iter().filter(|(coordinate, _)| *coordinate == value_coordinate).map(square_value).sum();
    slope_square / values.iter().map(square_value).sum::<f64>()
}

/// Fits the `examined` features by least squares, as a surrogate for a streamed likelihood model, of which only
/// moments are in memory. Returns `None` for several classes or an offset, where the surrogate is uninformative.
fn fit_least_squares_surrogate(
    design: &Design,
    stream: &Stream,
    model: &Point,
    examined: &[u32],
    monitor: &dyn Monitor,
) -> Option<Point> {
    if model.fit.intercepts.len() > 1
        || stream.null_statistics.iter().any(|statistics| statistics.has_offsets())
    {
        return None;
    }
    let (point, _) = solve_least_squares(design, examined, monitor).ok()?;
    Some(Point { features: model.features.clone(), ..point })
}

/// Returns the training error of the null model.
fn compute_null_error(design: &Design) -> f64 {
    if is_least_squares(design) {
        design.target_variance()
    } else {
        design.data().compute_held_out_errors(design.rows(), &[&design.null_fit()])[0]
    }
}
