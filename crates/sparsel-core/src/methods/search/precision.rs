//! Thresholds below which a squared error is only rounding.
//!
//! A Gram matrix holds a squared error to about 10⁻¹⁶ of the target's mean square, so it can't compare subsets that
//! contain a dominant feature. A search that approaches that limit is repeated in higher precision, from an
//! [`Anchor`].

use crate::data::{MIN_NONZERO_FRACTION, MIN_RESOLVED_FRACTION};
use crate::design::{DATA_ROUNDING, Design, compute_error_floor};
use crate::error::Result;
use crate::monitor::Monitor;
use crate::point::Point;
use crate::solver::refit;

/// Returns the squared error that counts as a perfect fit, in a search with an optional `anchor`.
pub(super) fn compute_perfect_error(design: &Design, anchor: Option<&Anchor>) -> f64 {
    let search_floor = match anchor {
        Some(anchor) => anchor.rounding.max(MIN_NONZERO_FRACTION * anchor.error),
        None => MIN_NONZERO_FRACTION * design.target_mean_square(),
    };
    search_floor.max(compute_error_floor(design))
}

/// Returns the lowest error that can be certified if only moments are known, where errors are off by up to `rounding`.
pub(super) fn compute_min_certified_error(design: &Design, rounding: f64) -> f64 {
    const SAFETY_FACTOR: f64 = 100.0;
    match design.data().observations() {
        Some(_) => f64::NEG_INFINITY,
        None => (MIN_RESOLVED_FRACTION * design.target_mean_square()).max(SAFETY_FACTOR * rounding),
    }
}

/// Returns the first of `subsets` whose squared error is too far below `scale` to be resolved, if the rows can
/// resolve it.
pub(super) fn find_unresolved<'s>(
    design: &Design,
    scale: f64,
    subsets: impl IntoIterator<Item = (&'s [u32], f64)>,
) -> Option<&'s [u32]> {
    design.data().observations()?;
    let (features, _) = subsets.into_iter().find(|&(_, error)| error < MIN_RESOLVED_FRACTION * scale)?;
    // With more columns than rows, a large subset fits any target that closely.
    let is_saturated = design.sum_all_ranks() + 1 >= design.row_count()
        && 3 * design.sum_ranks(features) > design.row_count();
    (!is_saturated).then_some(features)
}

/// A subset whose error is too small for double precision, but above the rounding of the data.
pub(super) struct Anchor {
    pub features: Vec<u32>,
    /// Its squared error, measured on the rows.
    error: f64,
    /// The squared error that the rounding of the data would leave in its fit.
    rounding: f64,
}

impl Anchor {
    /// Returns the first of `subsets` whose error, as computed from the `previous` anchor, needs more precision.
    pub fn find<'s>(
        design: &Design,
        previous: Option<&Self>,
        subsets: impl IntoIterator<Item = (&'s [u32], f64)>,
        monitor: &dyn Monitor,
    ) -> Result<Option<Self>> {
        let scale = previous.map_or_else(|| design.target_mean_square(), |anchor| anchor.error);
        let Some(features) = find_unresolved(design, scale, subsets) else { return Ok(None) };
        let Point { features, fit, train_error: error, .. } = refit(design, features, monitor)?.0;
        let means =
            fit.coefficients[0].iter().map(|&(column, beta)| beta * design.get_column_mean(column as usize));
        let effects = features.iter().map(|&feature| design.compute_effect(&fit, 0, feature));
        let magnitude: f64 = means.chain(effects).map(f64::abs).sum();
        let rounding = (DATA_ROUNDING * magnitude).powi(2).max(compute_error_floor(design));
        // Each anchor's error is far below the previous one's, so the repetitions terminate.
        let is_progress = error < MIN_RESOLVED_FRACTION.sqrt() * scale;
        Ok((is_progress && error > rounding).then_some(Self { features, error, rounding }))
    }
}
