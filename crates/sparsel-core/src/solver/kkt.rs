//! The KKT check of the blocks outside the strong set, at several λ values in one pass.
//!
//! A block at zero is optimal if ‖g_b‖ ≤ λ·l1_b. A quantised copy of the matrix gives an estimate ĝ with
//! ‖ĝ_b − g_b‖ ≤ ε_b, so g_b is computed exactly only where ‖ĝ_b‖ + ε_b exceeds that threshold.

use super::proximal_newton::ProximalNewton;
use crate::error::Result;
use crate::linalg::kernels::{max_magnitude, norm};
use crate::matrix::BATCH_SIZE;
use crate::monitor::Monitor;

/// A point that is optimal on the strong set.
pub(super) struct KktQuery<'a> {
    pub lambda: f64,
    pub tolerance: f64,
    pub residuals: &'a [f64],
}

/// The result of the check at one point.
pub(super) struct KktResult {
    /// An estimate of the gradient, by variable.
    pub gradient: Vec<f64>,
    /// The blocks outside the strong set that violate their KKT conditions.
    pub violators: Vec<u32>,
}

/// Returns a result for each of `queries`, all of which were solved on the current strong set of `newton`.
pub(super) fn check_kkt(
    newton: &ProximalNewton,
    queries: &[KktQuery],
    monitor: &dyn Monitor,
) -> Result<Vec<KktResult>> {
    let design = newton.objective.design;
    let layout = newton.objective.layout;
    let matrix = design.matrix();
    let scaling = design.scaling();
    let vectors: Vec<&[f64]> =
        queries.iter().flat_map(|query| query.residuals.chunks(matrix.row_count())).collect();
    let mut gradients = vec![vec![0.0; layout.variable_count()]; queries.len()];
    let mut error_bounds = vec![0.0f64; layout.coordinate_count];
    // Each coordinate's largest estimate, at any point and for any response.
    let mut max_estimates = error_bounds.clone();
    for (batch_index, vectors) in vectors.chunks(BATCH_SIZE).enumerate() {
        monitor.check_cancelled()?;
        let bounds =
            design.partitioned_rows().quantize_matrix().bound_products(matrix, &scaling.centres, vectors);
        let outputs =
            gradients.iter_mut().flat_map(|gradient| gradient.chunks_mut(layout.coordinate_count + 1));
        let mut outputs: Vec<&mut [f64]> = outputs.skip(batch_index * BATCH_SIZE).take(BATCH_SIZE).collect();
        for (coordinate, (max_error, max_estimate)) in
            error_bounds.iter_mut().zip(&mut max_estimates).enumerate()
        {
            let mut estimates = [0.0; BATCH_SIZE];
            let mut error = 0.0;
            for &(column, factor) in scaling.get_terms(coordinate) {
                let (products, bound) = &bounds[column as usize];
                estimates = std::array::from_fn(|k| estimates[k] + factor * products[k]);
                error += factor.abs() * bound;
            }
            for (output, estimate) in outputs.iter_mut().zip(estimates) {
                output[coordinate] = estimate;
            }
            *max_error = max_magnitude(*max_error, error);
            *max_estimate = estimates.into_iter().fold(*max_estimate, max_magnitude);
        }
    }
    let min_lambda = queries.iter().map(|query| query.lambda).fold(f64::INFINITY, f64::min);
    let mut violators = vec![Vec::new(); queries.len()];
    let mut strong_set = newton.strong_set().iter().peekable();
    for (index, block) in
        (0..).zip(&newton.blocks).filter(|(index, _)| strong_set.next_if_eq(&index).is_none())
    {
        let (response, Some(first_coordinate)) = layout.locate_variable(block.start) else { continue };
        if block.len == 1
            && max_estimates[first_coordinate] + error_bounds[first_coordinate]
                < block.compute_threshold(min_lambda)
        {
            continue;
        }
        let coordinates = first_coordinate..first_coordinate + block.len as usize;
        let error = norm(&error_bounds[coordinates.clone()]);
        for ((query, gradient), violators) in queries.iter().zip(&mut gradients).zip(&mut violators) {
            let violates = |gradient_norm: f64| {
                gradient_norm.is_nan() || block.compute_excess(gradient_norm, query.lambda) > query.tolerance
            };
            if violates(block.compute_gradient_norm(gradient) + error) {
                let residuals = &query.residuals[response * matrix.row_count()..][..matrix.row_count()];
                let exact_gradient = design.multiply_transpose(
                    &Vec::from_iter(coordinates.clone().map(|coordinate| coordinate as u32)),
                    residuals,
                );
                gradient[block.range()].copy_from_slice(&exact_gradient);
                violators.extend(violates(block.compute_gradient_norm(gradient)).then_some(index));
            }
        }
    }
    Ok(gradients
        .into_iter()
        .zip(violators)
        .map(|(gradient, violators)| KktResult { gradient, violators })
        .collect())
}
