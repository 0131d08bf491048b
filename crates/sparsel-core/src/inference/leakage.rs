//! Finds the columns that determine the target individually, whether or not they were selected.
//!
//! Only the few candidates that correlate most with the target are tested, each on growing samples of the rows.
//! An unrelated column fails on the first, so the rows are rarely sorted.

use super::candidates::select_highest;
use super::dependence::{Observation, PerfectFit, Relation, Sample};
use super::rows::{load_values, remove_offset};
use crate::design::Design;
use crate::feature::Scale;
use crate::linalg::kernels::dot;
use crate::loss::LossProperties;

const MAX_CANDIDATES: usize = 8;
/// A category that explains less of the target's variance than this cannot determine it.
const MIN_CATEGORY_R_SQUARED: f64 = 0.5;
/// The size of each screening sample, and the tolerance that allows for its sampling error.
const SCREENS: [(usize, f64); 3] = [(32, 10.0), (1024, 3.0), (16_384, 1.5)];
/// A relation is reported only if the odds against that order of the target arising by chance exceed e to this power.
const MIN_LOG_ODDS: f64 = 18.0;
/// The same for a screening sample to rule a relation out.
const MIN_SCREEN_LOG_ODDS: f64 = 10.0;

/// Finds the features that each determine the target of `design`, the most accurate first. The candidates are
/// `screened_features` and all multi-column features, which may be too wide to pass a screen. Returns `None` if the
/// rows are not in memory.
pub fn find_leaks(design: &Design, screened_features: impl IntoIterator<Item = u32>) -> Option<PerfectFit> {
    let observations = design.data().observations()?;
    let mut candidates = Vec::from_iter(screened_features);
    candidates.extend(design.iter_usable_features().filter(|&feature| design.sum_ranks(&[feature]) > 1));
    candidates.sort_unstable();
    candidates.dedup();

    let get_raw_target = |row: usize| observations.target[row];
    let get_net_target = |row: usize| remove_offset(design.data(), observations, row);
    // A target that the offset determines is also determined by any copy of the offset, which is not a leak.
    let tests_raw_target = observations.offset.as_ref().is_some_and(|offset| {
        let load_offset = |rows: &[u32]| rows.iter().map(|&row| offset[row as usize]).collect();
        test_column(design, &load_offset, false, &get_raw_target).is_none()
    });
    let test_feature = |feature: u32| {
        let is_category = design.data().features[feature as usize].scale == Scale::Levels;
        let test_target = |target: &dyn Fn(usize) -> f64| {
            test_column(design, &|rows| load_values(design, feature, rows), is_category, target)
        };
        let (relation, explained) = test_target(&get_net_target)
            .or_else(|| tests_raw_target.then(|| test_target(&get_raw_target))?)?;
        Some((feature, relation, explained))
    };
    let mut leaks = Vec::from_iter(rank_candidates(design, &candidates).filter_map(test_feature));
    leaks.sort_by(|a, b| b.2.total_cmp(&a.2));
    let &(_, relation, explained) = leaks.first()?;
    Some(PerfectFit {
        explained,
        features: leaks.iter().map(|leak| leak.0).collect(),
        relation: Some(relation),
    })
}

/// Returns the `candidates` to test, in descending order of correlation with the target.
fn rank_candidates(design: &Design, candidates: &[u32]) -> impl Iterator<Item = u32> {
    let is_plausible =
        |&(r_squared, feature): &(f64, u32)| match design.data().features[feature as usize].scale {
            Scale::Levels => r_squared >= MIN_CATEGORY_R_SQUARED,
            Scale::Basis => false,
            _ => true,
        };
    let scored = compute_r_squared(design, candidates).into_iter().zip(candidates.iter().copied());
    select_highest(design, scored.filter(is_plausible).collect(), MAX_CANDIDATES)
        .into_iter()
        .map(|(_, feature)| feature)
}

/// Returns the squared multiple correlation of each of `features` with the target, or with its best-fitting class.
fn compute_r_squared(design: &Design, features: &[u32]) -> Vec<f64> {
    let ranges =
        Vec::from_iter(features.iter().map(|&feature| &design.groups()[feature as usize].coordinates));
    let coordinates = Vec::from_iter(ranges.iter().copied().cloned().flatten().map(|index| index as u32));
    let mut r_squared = vec![0.0; features.len()];
    let mut update_r_squared = |products: Vec<f64>, variance: f64| {
        let mut products = products.into_iter();
        for (max_r_squared, range) in r_squared.iter_mut().zip(&ranges) {
            let explained: f64 = products.by_ref().take(range.len()).map(|product| product * product).sum();
            *max_r_squared = f64::max(*max_r_squared, explained / variance);
        }
    };
    if design.gram().is_some() {
        let products = design.target_products();
        update_r_squared(
            coordinates.iter().map(|&index| products[index as usize]).collect(),
            design.target_mean_square(),
        );
        return r_squared;
    }
    let LossProperties { link, response_count, .. } = design.loss_properties();
    let observations = design.observations();
    let weights = design.weights();
    for response in 0..response_count {
        let encode_target =
            |row: usize| link.encode_target(remove_offset(design.data(), observations, row), response);
        let observed = Vec::from_iter((0..weights.len()).map(encode_target));
        let mean = dot(&observed, weights);
        let weighted = Vec::from_iter(observed.iter().zip(weights).map(|(y, weight)| weight * (y - mean)));
        update_r_squared(design.multiply_transpose(&coordinates, &weighted), dot(&weighted, &observed));
    }
    r_squared
}

/// Returns the relation by which a column determines `target`, and the fraction that it explains. `load_keys`
/// returns the column's values on the given rows.
fn test_column(
    design: &Design,
    load_keys: &dyn Fn(&[u32]) -> Vec<f64>,
    is_category: bool,
    target: &dyn Fn(usize) -> f64,
) -> Option<(Relation, f64)> {
    let class_count = design.loss_properties().count_classes();
    let load_sample = |rows: &[u32]| {
        let build_observation = |(&row, key): (&u32, f64)| Observation {
            key,
            target: target(row as usize),
            weight: design.data().get_weight(row),
        };
        let observation_count = design.observation_count() * rows.len() / design.row_count();
        Sample::new(
            rows.iter().zip(load_keys(rows)).map(build_observation).collect(),
            class_count,
            observation_count,
        )
    };
    // A category was screened by its correlation, and a small sample has too few rows of each level.
    let screens = SCREENS.into_iter().filter(|&(size, _)| !is_category && 2 * size <= design.row_count());
    for (size, tolerance) in screens {
        let rows = Vec::from_iter((0..size).map(|index| design.rows()[index * design.row_count() / size]));
        let sample = load_sample(&rows);
        // A sample with few rows of a rare class is uninformative.
        if sample.log_permutations >= MIN_SCREEN_LOG_ODDS {
            sample.find_relation(false, tolerance)?;
        }
    }
    let sample = load_sample(design.rows());
    let is_informative = sample.log_permutations >= MIN_LOG_ODDS + (design.groups().len() as f64).ln();
    sample.find_relation(is_category, 1.0).filter(|_| is_informative)
}
