//! Weighted least squares, min ‖√W·(y − Zθ)‖², on given features, to the accuracy that the data allow.
//!
//! Well-conditioned problems are solved by Cholesky factorisation of ZᵀWZ, with a step of iterative refinement on
//! the rows. The rest use a QR factorisation of the rows, which doesn't square the condition number. A coordinate
//! that is linearly dependent on those that take precedence gets the coefficient zero.

use faer::Mat;

use crate::design::Design;
use crate::error::Result;
use crate::linalg::kernels::{add_scaled, dot, norm, sum, update_elementwise};
use crate::linalg::{
    EIGEN_MATRIX_COUNT, compute_qr_triangle, decompose_cancellably, factor_cholesky, solve_factored,
    try_compute_symmetric_eigen,
};
use crate::matrix::Tile;
use crate::memory::count_matrix_bytes;
use crate::monitor::Monitor;
use crate::path::Note;
use crate::point::Point;

/// Cholesky is used if each coordinate, of unit norm, has at least this norm orthogonal to the earlier ones.
const MIN_CHOLESKY_PIVOT: f64 = 1e-3;
/// A smaller orthogonal component is rounding error when it is computed from the rows.
const RANK_TOLERANCE_ROWS: f64 = 1e-11;
/// The same from moments, whose rounding errors are in the squares.
const RANK_TOLERANCE_MOMENTS: f64 = 3e-7;
/// The same for other losses, whose Newton steps work from such squares and must still converge.
const RANK_TOLERANCE_LIKELIHOOD: f64 = 2e-6;

/// Returns the least-squares fit on the usable ones of `features`, and a note for each that is linearly dependent.
pub(crate) fn solve_least_squares(
    design: &Design,
    features: &[u32],
    monitor: &dyn Monitor,
) -> Result<(Point, Vec<Note>)> {
    let coordinates = list_independent_coordinates(design, features);
    let target_products: Vec<f64> =
        coordinates.iter().map(|&coordinate| design.target_products()[coordinate as usize]).collect();
    let has_rows = design.data().observations().is_some();
    // The products of the columns, their partial sums, and the Gram matrix.
    let reservation = design.data().memory.reserve(count_matrix_bytes(3, coordinates.len()))?;
    let factor = factor_gram(design, &coordinates, monitor)?;
    let _reservation = factor.is_some().then_some(reservation);
    let solve =
        |right_side: &[f64]| factor.as_ref().map(|factor| solve_factored(factor.as_ref(), right_side));
    let mut theta = match solve(&target_products) {
        Some(theta) => theta.col_as_slice(0).to_vec(),
        None if !design.loss_properties().is_least_squares => solve_by_gram_schmidt(
            factor_gram_by_eigen(design, &coordinates, &target_products, monitor)?,
            RANK_TOLERANCE_LIKELIHOOD,
            monitor,
        )?,
        None if has_rows => solve_by_gram_schmidt(
            factor_rows_by_qr(design, &coordinates, monitor)?,
            RANK_TOLERANCE_ROWS,
            monitor,
        )?,
        None => solve_by_gram_schmidt(
            factor_gram_by_eigen(design, &coordinates, &target_products, monitor)?,
            RANK_TOLERANCE_MOMENTS,
            monitor,
        )?,
    };
    let mut shift = 0.0;
    let mut train_error = (design.target_mean_square() - dot(&theta, &target_products)).max(0.0);
    if has_rows {
        if let Some(correction) =
            solve(&design.multiply_transpose(&coordinates, &compute_residual(design, &coordinates, &theta).0))
        {
            add_scaled(&mut theta, 1.0, correction.col_as_slice(0));
        }
        (_, shift, train_error) = compute_residual(design, &coordinates, &theta);
    }
    let values = || coordinates.iter().copied().zip(theta.iter().copied());
    let mut used_features: Vec<u32> = values()
        .filter(|&(_, value)| value != 0.0 || factor.is_some())
        .map(|(coordinate, _)| design.get_feature_of(coordinate as usize))
        .collect();
    used_features.sort_unstable();
    used_features.dedup();
    let is_dependent = |feature: &&u32| {
        design.groups()[**feature as usize].is_usable() && used_features.binary_search(feature).is_err()
    };
    let notes = features.iter().filter(is_dependent).map(|&feature| Note::Dependent(feature)).collect();
    let fit = design.build_fit(&[design.target_centre() + shift], [values()]);
    let certified = sum(&theta).is_finite();
    Ok((Point { features: used_features, fit, train_error, certified, ..Point::default() }, notes))
}

/// Returns the lower Cholesky factor of ZᵀWZ on `coordinates`, if that matrix is well-conditioned.
fn factor_gram(design: &Design, coordinates: &[u32], monitor: &dyn Monitor) -> Result<Option<Mat<f64>>> {
    let mut factor = design.try_compute_gram(coordinates, coordinates, monitor)?;
    let is_well_conditioned = factor_cholesky(factor.as_mut(), monitor)?
        && factor.diagonal().column_vector().iter().all(|&pivot| pivot > MIN_CHOLESKY_PIVOT);
    Ok(is_well_conditioned.then_some(factor))
}

/// Returns the coordinates that span `features`: those of kept features first, then by precedence.
fn list_independent_coordinates(design: &Design, features: &[u32]) -> Vec<u32> {
    let mut features = features.to_vec();
    features.sort_by_key(|&feature| {
        let feature = &design.data().features[feature as usize];
        (!feature.is_kept, feature.precedence)
    });
    features
        .iter()
        .flat_map(|&feature| design.groups()[feature as usize].independent_coordinates())
        .map(|coordinate| coordinate as u32)
        .collect()
}

/// Returns W times the centred residual, the mean that was subtracted from it, and its mean square.
fn compute_residual(design: &Design, coordinates: &[u32], theta: &[f64]) -> (Vec<f64>, f64, f64) {
    let mut residual = design.centred_target().to_vec();
    design.multiply(
        coordinates.iter().zip(theta).map(|(&coordinate, value)| (coordinate, -value)),
        &mut residual,
    );
    let mean = if design.data().has_intercept {
        dot(&residual, design.weights()) / sum(design.weights())
    } else {
        0.0
    };
    update_elementwise(&mut residual, [], move |r, []| r - mean);
    let mut weighted = residual.clone();
    update_elementwise(&mut weighted, [design.weights()], |r, [w]| w * r);
    let mean_square = dot(&residual, &weighted);
    (weighted, mean, mean_square)
}

/// Returns R with RᵀR = [Z y]ᵀW[Z y], by QR of one chunk of rows after another. A first column of ones absorbs the
/// rounding errors of the centres, and is then dropped.
pub(crate) fn factor_rows_by_qr(
    design: &Design,
    coordinates: &[u32],
    monitor: &dyn Monitor,
) -> Result<Mat<f64>> {
    let target = design.centred_target();
    let intercept_count = usize::from(design.data().has_intercept);
    let column_count = intercept_count + coordinates.len() + 1;
    let chunk_length = 2048.max(4 * column_count).min(design.rows().len());
    // A chunk is held as a tile and below R, beside the old and the new R.
    let _reservation =
        design.data().memory.reserve(2 * (chunk_length + column_count) * column_count * size_of::<f64>())?;
    let mut factor = Mat::zeros(0, column_count);
    let mut tile = Tile::default();
    for rows in design.rows().chunks(chunk_length) {
        monitor.check_cancelled()?;
        let root_weights = design.compute_root_weights(rows);
        let row_offset = factor.nrows();
        design.load_tile(&mut tile, rows, coordinates, |_| 1.0);
        factor.resize_with(row_offset + rows.len(), column_count, |row, column| match column {
            _ if column < intercept_count => root_weights[row - row_offset],
            _ if column == column_count - 1 => {
                root_weights[row - row_offset] * target[rows[row - row_offset] as usize]
            }
            _ => tile.column(column - intercept_count)[row - row_offset],
        });
        factor = decompose_cancellably(factor, compute_qr_triangle, monitor)?;
    }
    Ok(factor.get(intercept_count.., intercept_count..).to_owned())
}

/// Returns R with RᵀR = [Z y]ᵀW[Z y], from that matrix's eigendecomposition.
fn factor_gram_by_eigen(
    design: &Design,
    coordinates: &[u32],
    target_products: &[f64],
    monitor: &dyn Monitor,
) -> Result<Mat<f64>> {
    let coordinate_count = target_products.len();
    let scale = design.target_mean_square().sqrt().max(f64::MIN_POSITIVE);
    let _reservation =
        design.data().memory.reserve(count_matrix_bytes(1 + EIGEN_MATRIX_COUNT, coordinate_count + 1))?;
    let gram = design.try_compute_gram(coordinates, coordinates, monitor)?;
    let bordered = Mat::from_fn(coordinate_count + 1, coordinate_count + 1, |row, column| {
        match (row < coordinate_count, column < coordinate_count) {
            (true, true) => gram[(row, column)],
            (false, false) => 1.0,
            _ => target_products[row.min(column)] / scale,
        }
    });
    let (eigenvalues, eigenvectors) = try_compute_symmetric_eigen(bordered, monitor)?;
    let unit = |column: usize| if column < coordinate_count { 1.0 } else { scale };
    Ok(Mat::from_fn(coordinate_count + 1, coordinate_count + 1, |row, column| {
        eigenvalues[row].max(0.0).sqrt() * eigenvectors[(column, row)] * unit(column)
    }))
}

/// Regresses the last column of `factor` on the others by modified Gram–Schmidt. A column whose orthogonal
/// component has a norm of at most `rank_tolerance` gets the coefficient zero.
fn solve_by_gram_schmidt(
    mut factor: Mat<f64>,
    rank_tolerance: f64,
    monitor: &dyn Monitor,
) -> Result<Vec<f64>> {
    let coordinate_count = factor.ncols() - 1;
    let mut projections = vec![Vec::new(); coordinate_count];
    for (column, projections) in projections.iter_mut().enumerate() {
        monitor.check_cancelled()?;
        let remainder = factor.col_as_slice(column).to_vec();
        let length = norm(&remainder);
        for later_column in (column + 1..=coordinate_count).filter(|_| length > rank_tolerance) {
            projections.push(dot(&remainder, factor.col_as_slice(later_column)) / (length * length));
            add_scaled(
                factor.col_as_slice_mut(later_column),
                -projections[later_column - column - 1],
                &remainder,
            );
        }
    }
    let mut theta = vec![0.0; coordinate_count];
    for (column, projections) in projections.iter().enumerate().rev() {
        if let Some((with_target, with_later)) = projections.split_last() {
            theta[column] = with_target - dot(with_later, &theta[column + 1..]);
        }
    }
    Ok(theta)
}
