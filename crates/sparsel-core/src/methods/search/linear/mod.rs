//! Least squares on many subsets, by updates of one Gram matrix.
//!
//! Z holds the design's coordinates, W the row weights, y the target and θ the coefficients.

mod small_ldlt;
mod bordered;
mod elimination;
mod inverse;
mod backward_fit;
mod layout;
mod gram;
mod forward_fit;
mod expansion;
mod anchored;
mod node;
mod training;
mod held_out;

use faer::fx128;

pub(super) use self::expansion::{MovePrediction, QuadraticExpansion};
pub(super) use self::forward_fit::ForwardFit;
pub(super) use self::gram::AugmentedGram;
pub(super) use self::held_out::HeldOutGrams;
use self::inverse::GramInverse;
pub(super) use self::layout::compute_spans;
pub(super) use self::small_ldlt::SmallLdlt;
use super::factory::ScorerFactory;
use super::precision::{Anchor, find_unresolved};
use crate::design::Design;
use crate::error::Result;
use crate::linalg::kernels::sum_elementwise;
use crate::monitor::Monitor;
use crate::point::Point;

/// Up to this many coordinates, estimating the condition number by inversion has negligible cost.
const MAX_CHEAP_INVERSE_RANK: usize = 128;
/// Above this condition number, double precision could misorder subsets.
const MAX_CONDITION_NUMBER: f64 = 1e9;
/// The same holds for errors below this fraction of the target's mean square.
const MIN_RELATIVE_ERROR: f64 = 1e-6;

/// Creates a factory that evaluates subsets of `features` by training error, in the precision that the data need. Set
/// `needs_inverse` if the search will drop features from the full model. An `anchor` means that double precision was
/// insufficient.
pub(super) fn create_training_factory<'a>(
    design: &'a Design<'a>,
    features: &[u32],
    needs_inverse: bool,
    anchor: Option<&Anchor>,
    monitor: &dyn Monitor,
) -> Result<Box<dyn ScorerFactory + 'a>> {
    if !needs_inverse && design.sum_ranks(features) > MAX_CHEAP_INVERSE_RANK {
        let gram = AugmentedGram::<f64>::new(design, features, monitor)?;
        let Some(anchor) = anchor else { return Ok(Box::new(gram)) };
        let coefficients = gram.solve(&anchor.features, monitor)?;
        return Ok(Box::new(gram.anchor_at(&coefficients)));
    }
    if anchor.is_none() {
        let gram = AugmentedGram::<f64>::new_stored(design, features, monitor)?;
        let inverse = gram.get_or_compute_inverse(monitor)?;
        if design.data().observations().is_none() || is_accurate(&gram, inverse) {
            return Ok(Box::new(gram));
        }
    }
    Ok(Box::new(AugmentedGram::<fx128>::from_rows(design, features, monitor)?))
}

/// Returns the least-squares fit of each of `subsets`.
pub(super) fn fit_subsets(design: &Design, subsets: &[&[u32]], monitor: &dyn Monitor) -> Result<Vec<Point>> {
    let mut used_features = subsets.concat();
    used_features.sort_unstable();
    used_features.dedup();
    let points = if design.sum_ranks(&used_features) <= MAX_CHEAP_INVERSE_RANK {
        create_training_factory(design, &used_features, true, None, monitor)?
            .try_fit_subsets(subsets, monitor)
            .expect("a stored Gram matrix can fit its subsets")?
    } else {
        AugmentedGram::<f64>::new_stored(design, &used_features, monitor)?.fit_subsets(subsets, monitor)?
    };
    let errors = points.iter().map(|point| (&point.features[..], point.train_error));
    let Some(anchor) = find_unresolved(design, design.target_mean_square(), errors) else {
        return Ok(points);
    };
    if design.sum_ranks(&used_features) <= MAX_CHEAP_INVERSE_RANK {
        return AugmentedGram::<fx128>::from_rows(design, &used_features, monitor)?
            .fit_subsets(subsets, monitor);
    }
    let gram = AugmentedGram::<f64>::new_stored(design, &used_features, monitor)?;
    let coefficients = gram.solve(anchor, monitor)?;
    gram.anchor_at(&coefficients).fit_subsets(subsets, monitor)
}

/// Whether double precision can order subsets, and distinguish dependent coordinates from ill-conditioned ones.
fn is_accurate(gram: &AugmentedGram<f64>, inverse: &GramInverse<f64>) -> bool {
    let design = gram.design;
    let coordinates = &gram.layout.coordinates;
    let is_wide = coordinates.len() + usize::from(design.data().has_intercept) >= design.row_count();
    if inverse.trace.is_nan() || inverse.trace > MAX_CONDITION_NUMBER {
        return false;
    }
    if is_wide {
        return true;
    }
    // If a coordinate has a small coefficient in a dependency, dropping it leaves an ill-conditioned subset.
    let is_weak = |coefficient: f64| (1e-9..1e-3).contains(&coefficient.abs());
    let mut combination = vec![0.0; coordinates.len()];
    for (index, (_, dependency)) in inverse.dependencies.iter().enumerate() {
        for (position, entry) in combination.iter_mut().enumerate() {
            if is_weak(dependency[position]) {
                return false;
            }
            *entry += dependency[position] * (index as f64 + 2.0).ln();
        }
    }
    let is_null_vector = || {
        let mut values = vec![0.0; design.weights().len()];
        design.multiply(coordinates.iter().copied().zip(combination.iter().copied()), &mut values);
        sum_elementwise([&values, design.weights()], |[z, w]| [w * z * z])[0] < 1e-20
    };
    inverse.error() > MIN_RELATIVE_ERROR * gram.matrix.border.sum_of_squares
        && (inverse.dependencies.is_empty() || is_null_vector())
}
