//! The strength of a feature by its correlation with the target.

use super::p_value::equalize_correlation;
use crate::data::Observations;
use crate::design::{Design, compute_effective_count};
use crate::linalg::kernels::dot;

/// A correlation below this is rounding error, and counts as zero.
const MIN_CORRELATION: f64 = 1e-13;

/// Returns each feature's correlation with the target. A feature's coordinates are orthonormal, or for a category
/// a projection, so the norm of their products with the target is the multiple correlation.
pub(super) fn compute_correlations(design: &Design) -> Vec<f64> {
    let compute_by_feature = |products: &[f64], mean_square: f64| -> Vec<f64> {
        let compute_correlation =
            |products: &[f64]| match (dot(products, products) / mean_square.max(f64::MIN_POSITIVE)).sqrt() {
                ..MIN_CORRELATION => 0.0,
                correlation => correlation,
            };
        design
            .groups()
            .iter()
            .map(|group| compute_correlation(&products[group.coordinates.clone()]))
            .collect()
    };
    let properties = design.loss_properties();
    if properties.is_least_squares {
        return compute_by_feature(design.target_products(), design.target_mean_square());
    }
    let Observations { target, offset, .. } = design.observations();
    let weights = design.weights();
    // The refit needs these products too, so this saves a pass over the columns.
    if properties.response_count == 1 && offset.is_none() && design.data().has_intercept {
        return compute_by_feature(design.target_products(), design.target_mean_square());
    }
    let coordinates: Vec<u32> = (0..design.coordinate_count() as u32).collect();
    let compute_for_response = |response: usize| {
        let observed: Vec<f64> = target.iter().map(|&y| properties.link.encode_target(y, response)).collect();
        let mean = dot(&observed, weights);
        let weighted: Vec<f64> = observed.iter().zip(weights).map(|(y, w)| w * (y - mean)).collect();
        compute_by_feature(&design.multiply_transpose(&coordinates, &weighted), dot(&weighted, &observed))
    };
    let take_maximum = |a: Vec<f64>, b: Vec<f64>| a.into_iter().zip(b).map(|(a, b)| a.max(b)).collect();
    (0..properties.response_count).map(compute_for_response).reduce(take_maximum).unwrap_or_default()
}

/// Replaces the multiple correlation of each feature of rank above 1 by the correlation of one column that has the
/// same p-value.
pub(super) fn equalize_correlations(design: &Design, correlations: &mut [f64]) {
    if design.groups().iter().all(|group| group.rank <= 1) {
        return;
    }
    let total_degrees = compute_effective_count(design) - f64::from(design.data().has_intercept);
    for (correlation, group) in correlations.iter_mut().zip(design.groups()) {
        if group.rank > 1 {
            *correlation = correlation.min(equalize_correlation(*correlation, group.rank, total_degrees));
        }
    }
}
