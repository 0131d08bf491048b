//! The degrees of freedom of penalised fits, for information criteria.
//!
//! The lasso's are the rank of its selected features. A ridge term D shrinks them to tr G(G + D)⁻¹, where G
//! is the Gram matrix of those features, times the null model's Fisher information for losses other than least squares.

use faer::Mat;

use super::{get_l1_ratio, get_lambda};
use crate::design::Design;
use crate::error::Result;
use crate::linalg::{EIGEN_MATRIX_COUNT, try_compute_symmetric_eigen};
use crate::memory::count_matrix_bytes;
use crate::monitor::Monitor;
use crate::penalty::{ElasticNetPenalty, PenaltyWeights};
use crate::point::Point;
use crate::solver::compute_row_kernel;

/// Returns the effective degrees of freedom of each of `points`.
pub(super) fn compute_degrees_of_freedom<'a>(
    design: &Design,
    weights: &PenaltyWeights,
    points: &'a [Point],
    monitor: &dyn Monitor,
) -> Result<Vec<f64>> {
    let factors = weights.as_slice();
    let properties = design.loss_properties();
    let curvature = match properties.response_count {
        _ if properties.is_least_squares => ElasticNetPenalty::compute_target_scale(design),
        1 if design.data().has_intercept => {
            design.loss().compute_fisher_information(&[design.target_mean()]).compute_trace()
        }
        response_count => 1.0 / response_count.max(4) as f64,
    };
    let mut cached_spectrum: Option<(&[u32], Vec<f64>)> = None;
    let compute_for_point = |point: &'a Point| {
        let Point { features, fit, hyperparameters, .. } = point;
        let count_nonzero_responses = |feature: u32| {
            (0..fit.intercepts.len())
                .filter(|&response| design.compute_effect(fit, response, feature) != 0.0)
                .count()
        };
        let count_responses =
            |feature: u32| count_nonzero_responses(feature).clamp(1, properties.count_free_responses());
        let rank = |&feature: &u32| design.groups()[feature as usize].rank as f64;
        let unshrunk: f64 =
            features.iter().map(|feature| rank(feature) * count_responses(*feature) as f64).sum();
        let ridge = get_lambda(point) * (1.0 - get_l1_ratio(point)) / curvature;
        if ridge == 0.0 || features.is_empty() {
            return Ok(unshrunk);
        }
        let spectrum = match cached_spectrum.take().filter(|cached| cached.0 == &features[..]) {
            Some((_, spectrum)) => spectrum,
            None => compute_spectrum(design, features, factors, monitor)?,
        };
        let unpenalized_rank: f64 =
            features.iter().filter(|&&feature| factors[feature as usize] == 0.0).map(rank).sum();
        let shrunk = unpenalized_rank + spectrum.iter().map(|value| value / (value + ridge)).sum::<f64>();
        cached_spectrum = Some((features, spectrum));
        let gamma = hyperparameters.gamma.unwrap_or(1.0);
        Ok(unshrunk * (gamma * shrunk / features.iter().map(rank).sum::<f64>() + 1.0 - gamma))
    };
    points.iter().map(compute_for_point).collect()
}

/// Returns the eigenvalues of the penalised features' Gram matrix, in units where each has the same ridge penalty.
fn compute_spectrum(
    design: &Design,
    features: &[u32],
    factors: &[f64],
    monitor: &dyn Monitor,
) -> Result<Vec<f64>> {
    let penalized =
        features.iter().map(|&feature| feature as usize).filter(|&feature| factors[feature] > 0.0);
    let scale_coordinates = |feature: usize| {
        let group = &design.groups()[feature];
        group
            .coordinates
            .clone()
            .map(move |coordinate| (coordinate as u32, (group.unit * factors[feature].sqrt()).recip()))
    };
    let (coordinates, scales): (Vec<u32>, Vec<f64>) = penalized.flat_map(scale_coordinates).unzip();
    let is_wide = design.gram().is_none() && coordinates.len() > design.row_count();
    let size = if is_wide { design.row_count() } else { coordinates.len() };
    let _reservation = design.data().memory.reserve(count_matrix_bytes(EIGEN_MATRIX_COUNT, size))?;
    let gram_or_kernel = if is_wide {
        compute_row_kernel(design, &coordinates, &scales, monitor)?
    } else {
        let gram = design.try_compute_gram(&coordinates, &coordinates, monitor)?;
        Mat::from_fn(scales.len(), scales.len(), |a, b| gram[(a, b)] * scales[a] * scales[b])
    };
    Ok(try_compute_symmetric_eigen(gram_or_kernel, monitor)?
        .0
        .into_iter()
        .map(|value| value.max(0.0))
        .collect())
}
