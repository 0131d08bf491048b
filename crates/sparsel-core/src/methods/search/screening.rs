//! Screens many features by their correlation with the residuals of a fitted model.

use super::objective::SearchObjective;
use crate::design::Design;
use crate::linalg::kernels::{dot, sum, update_elementwise};
use crate::matrix::BATCH_SIZE;
use crate::point::Point;
use crate::sorting::select_lowest_items;

/// The number of features that are selected for each model.
const SCREENED_COUNT: usize = 32;
/// The minimum curvature of a feature, relative to the mean. Without it, the predicted gain of a feature that
/// separates the classes is unbounded.
pub(super) const MIN_RELATIVE_CURVATURE: f64 = 0.01;

/// Adds each row's `curvatures` to `totals`, damped by its `gradient` so that a few badly fitted rows can't inflate
/// the predicted gains. For classification the squared gradient has the same expectation as the curvature. For counts
/// the gradient is unbounded, and the deviance grows only in proportion to it.
pub(super) fn add_damped_curvatures(
    totals: &mut [f64],
    design: &Design,
    curvatures: &[f64],
    gradient: &[f64],
) {
    let is_classifier = design.loss_properties().is_classifier();
    update_elementwise(
        totals,
        [curvatures, gradient, design.weights()],
        move |total, [curvature, gradient, weight]| {
            let damping = if is_classifier {
                gradient * gradient / weight.max(f64::MIN_POSITIVE)
            } else {
                0.4 * gradient.abs()
            };
            total + curvature + damping
        },
    );
}

/// Returns, for each of `points`, the `candidates` with the highest predicted gain, net of the adjustment of
/// `objective` for their degrees of freedom. The rows must be in memory.
pub(super) fn select_most_correlated(
    design: &Design,
    objective: &SearchObjective,
    points: &[Point],
    candidates: &[u32],
) -> Vec<u32> {
    let properties = design.loss_properties();
    let mut residuals = Vec::new();
    let mut curvatures = vec![0.0; design.weights().len()];
    let mut gains = Vec::new();
    for point in points {
        let evaluation = design.evaluate_fit(&point.fit);
        let hessian = evaluation.compute_hessian();
        for (response, gradient) in evaluation.iter_gradients().enumerate() {
            add_damped_curvatures(&mut curvatures, design, &hessian.compute_majorizer(response), gradient);
            residuals.push(gradient.to_vec());
        }
        // A gain is a decrease in the error times the mean variance.
        let mean_variance = hessian.compute_trace() / properties.count_free_responses() as f64;
        let adjustments =
            candidates.iter().map(|&feature| objective.estimate_adjustment(point.train_error, feature));
        gains.push(Vec::from_iter(adjustments.map(|adjustment| -mean_variance * adjustment)));
    }
    let scales = compute_curvature_scales(design, &curvatures);
    // The quantized matrix makes each of the many later passes cheaper.
    design.partitioned_rows().quantize_matrix();
    let vectors: Vec<&[f64]> = residuals.iter().map(Vec::as_slice).collect();
    for (index, products) in
        vectors.chunks(BATCH_SIZE).flat_map(|batch| design.approximate_multiply_transpose(batch)).enumerate()
    {
        for (gain, &feature) in gains[index / properties.response_count].iter_mut().zip(candidates) {
            let feature_products = &products[design.groups()[feature as usize].coordinates.clone()];
            *gain += dot(feature_products, feature_products) / scales[feature as usize];
        }
    }
    let select_best = |gains: Vec<f64>| {
        let scored = gains.into_iter().map(|gain| -gain).zip(0usize..);
        select_lowest_items(scored, SCREENED_COUNT).into_iter().map(|index| candidates[index])
    };
    gains.into_iter().flat_map(select_best).collect()
}

/// Returns each feature's curvature relative to the mean, given the rows' `curvatures`. It is about 1 for a dense
/// feature.
fn compute_curvature_scales(design: &Design, curvatures: &[f64]) -> Vec<f64> {
    let mut scales = vec![1.0; design.groups().len()];
    if !design.loss_properties().has_constant_hessian {
        let is_single = |&coordinate: &u32| {
            design.groups()[design.get_feature_of(coordinate as usize) as usize].coordinates.len() == 1
        };
        let sparse_coordinates =
            (0..design.coordinate_count() as u32).filter(|&coordinate| design.is_sparse(coordinate as usize));
        let sparse_coordinates = Vec::from_iter(sparse_coordinates.filter(is_single));
        let total = sum(curvatures);
        for (&coordinate, diagonal_entry) in sparse_coordinates
            .iter()
            .zip(design.compute_weighted_gram_diagonal(&sparse_coordinates, curvatures))
        {
            scales[design.get_feature_of(coordinate as usize) as usize] =
                (diagonal_entry / total).max(MIN_RELATIVE_CURVATURE);
        }
    }
    scales
}
