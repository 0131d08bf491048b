//! Kernel ridge regression: least-squares ridge in its dual form, for more coordinates than rows, from one
//! eigendecomposition.
//!
//! With A = √W·Z·S, where the diagonal S makes the penalty uniform, and AAᵀ = U·diag(d)·Uᵀ, the optimum for the
//! ridge term κ = λ/s is θ = S·Aᵀa, where a = U·diag(1/(d + κ))·Uᵀ√W·y. The weighted residual is κa.
//!
//! Each point is checked against AAᵀ itself. Let u be the part of √W·y outside the columns' span, and
//! e = √W·y − u − (AAᵀ + κI)a. The objective's gradient is −S⁻¹Aᵀ(e + u), and ‖Aᵀe‖ ≤ √max(d)·‖e‖. So the check
//! takes one product with the columns for the whole path, Aᵀu, and none for each point.

use faer::Mat;
use rayon::prelude::*;

use super::objective::GRADIENT_ROUNDING;
use crate::design::Design;
use crate::error::Result;
use crate::linalg::kernels::{add_combination, dot, infinity_norm, max_magnitude, norm, update_elementwise};
use crate::linalg::{
    EIGEN_MATRIX_COUNT, add_gram, mirror_lower_triangle, multiply_matrices, sum_stripes,
    try_compute_symmetric_eigen,
};
use crate::matrix::Tile;
use crate::memory::{Reservation, count_matrix_bytes};
use crate::monitor::Monitor;
use crate::penalty::ElasticNetPenalty;
use crate::point::Point;

/// Coordinates are loaded in panels of this many.
const PANEL_WIDTH: usize = 256;

/// The eigendecomposition of one design's kernel, which serves every λ.
pub(crate) struct KernelRidge<'a> {
    design: &'a Design<'a>,
    /// The diagonal of S.
    scales: Vec<f64>,
    eigenvectors: Mat<f64>,
    eigenvalues: Vec<f64>,
    /// Uᵀ√W·y.
    rotated_target: Vec<f64>,
    /// AAᵀ.
    kernel: Mat<f64>,
    /// √W·y − u, and u.
    spanned_target: Vec<f64>,
    orthogonal_target: Vec<f64>,
    /// Where the grid starts: as for an elastic net that is almost ridge.
    pub lambda_max: f64,
    _reservation: Reservation,
}

impl<'a> KernelRidge<'a> {
    pub fn new(design: &'a Design<'a>, penalty: &ElasticNetPenalty, monitor: &dyn Monitor) -> Result<Self> {
        let reservation = design.data().memory.reserve(count_workspace_bytes(design))?;
        let factors = penalty.weights.as_slice();
        let compute_scale =
            |feature: usize| (design.groups()[feature].unit * factors[feature].sqrt()).recip();
        let scales: Vec<f64> = (0..design.coordinate_count())
            .map(|index| compute_scale(design.get_feature_of(index) as usize))
            .collect();
        let mut kernel =
            compute_row_kernel(design, &Vec::from_iter(0..scales.len() as u32), &scales, monitor)?;
        mirror_lower_triangle(kernel.as_mut());
        let (mut eigenvalues, eigenvectors) = try_compute_symmetric_eigen(kernel.clone(), monitor)?;
        // Directions outside the columns' span have no effect on θ, but their rounding would.
        let rounding_error = 1e-14 * infinity_norm(&eigenvalues);
        for eigenvalue in &mut eigenvalues {
            *eigenvalue = if *eigenvalue > rounding_error { *eigenvalue } else { 0.0 };
        }
        let centred_target = design.centred_target();
        let weighted_target: Vec<f64> = design
            .rows()
            .iter()
            .zip(design.compute_root_weights(design.rows()))
            .map(|(&row, root)| root * centred_target[row as usize])
            .collect();
        let rotated_target = Vec::from_iter(
            (0..eigenvalues.len()).map(|index| dot(eigenvectors.col_as_slice(index), &weighted_target)),
        );
        let mut orthogonal_target = vec![0.0; weighted_target.len()];
        let null_space = (0..eigenvalues.len()).filter(|&index| eigenvalues[index] == 0.0);
        add_combination(
            &mut orthogonal_target,
            null_space.map(|index| (rotated_target[index], eigenvectors.col_as_slice(index))),
        );
        let spanned_target = weighted_target.iter().zip(&orthogonal_target).map(|(y, u)| y - u).collect();
        let lambda_max = penalty.compute_lambda_max(
            design,
            design.target_products(),
            GRADIENT_ROUNDING * norm(&weighted_target),
        );
        Ok(Self {
            design,
            scales,
            eigenvectors,
            eigenvalues,
            rotated_target,
            kernel,
            spanned_target,
            orthogonal_target,
            lambda_max,
            _reservation: reservation,
        })
    }

    /// Returns the optimum at each of `lambdas`, certified if the bound on its KKT violation is within `tolerance`.
    pub fn solve_path(&self, lambdas: &[f64], tolerance: f64, monitor: &dyn Monitor) -> Result<Vec<Point>> {
        let design = self.design;
        let ridge_terms: Vec<f64> =
            lambdas.iter().map(|lambda| lambda / ElasticNetPenalty::compute_target_scale(design)).collect();
        // Where every gradient is zero, the rest of the target is rounding too.
        let compute_dual_coefficient = |index: usize, point_index: usize| {
            if self.eigenvalues[index] > 0.0 && self.lambda_max > 0.0 {
                self.rotated_target[index] / (self.eigenvalues[index] + ridge_terms[point_index])
            } else {
                0.0
            }
        };
        let row_count = self.eigenvalues.len();
        let mut duals = multiply_matrices(
            self.eigenvectors.as_ref(),
            Mat::from_fn(row_count, ridge_terms.len(), compute_dual_coefficient).as_ref(),
        );
        let predictions = multiply_matrices(self.kernel.as_ref(), duals.as_ref());
        duals.resize_with(row_count, ridge_terms.len() + 1, |row, _| self.orthogonal_target[row]);
        let panels = self.multiply_transpose(&duals, monitor)?;
        let iter_column =
            |column: usize| panels.iter().flat_map(move |panel| panel.col_as_slice(column).iter().copied());

        // A coordinate's penalty has the gradient κθ/s², and its violation is measured in the feature's unit.
        let get_unit = |coordinate: usize| design.groups()[design.get_feature_of(coordinate) as usize].unit;
        let gradient_factors = Vec::from_iter(
            self.scales.iter().enumerate().map(|(index, scale)| (scale * scale * get_unit(index)).recip()),
        );
        let compute_max_gradient = |column: usize| {
            let measure_panel = |(panel, factors): (&Mat<f64>, &[f64])| {
                let mut gradients = [0.0; PANEL_WIDTH];
                let gradients = &mut gradients[..factors.len()];
                update_elementwise(gradients, [panel.col_as_slice(column), factors], |_, [theta, factor]| {
                    theta * factor
                });
                infinity_norm(gradients)
            };
            panels
                .iter()
                .zip(gradient_factors.chunks(PANEL_WIDTH))
                .map(measure_panel)
                .fold(0.0, max_magnitude)
        };
        let orthogonal_violation = compute_max_gradient(ridge_terms.len());
        let max_scaled_factor = gradient_factors
            .iter()
            .zip(&self.scales)
            .map(|(factor, scale)| factor * scale)
            .fold(0.0, max_magnitude);
        let operator_norm = infinity_norm(&self.eigenvalues).sqrt() * max_scaled_factor;

        let features = Vec::from_iter(design.iter_usable_features().filter(|_| self.lambda_max > 0.0));
        let build_point = |index: usize| {
            monitor.check_cancelled()?;
            let ridge = ridge_terms[index];
            let dual_residual = Vec::from_iter((0..row_count).map(|row| {
                self.spanned_target[row] - predictions[(row, index)] - ridge * duals[(row, index)]
            }));
            let violation = operator_norm * norm(&dual_residual) + orthogonal_violation;
            let penalty_gradient = ridge * compute_max_gradient(index);
            let certified =
                penalty_gradient.is_finite() && violation <= tolerance * penalty_gradient.min(lambdas[index]);
            let compute_residual = |(&eigenvalue, target): (&f64, &f64)| {
                if eigenvalue > 0.0 { target * ridge / (eigenvalue + ridge) } else { *target }
            };
            let train_error = self
                .eigenvalues
                .iter()
                .zip(&self.rotated_target)
                .map(|pair| compute_residual(pair).powi(2))
                .sum();
            let fit = design.build_fit(&[design.target_centre()], [(0..).zip(iter_column(index))]);
            Ok(Point { features: features.clone(), fit, train_error, certified, ..Point::default() })
        };
        (0..ridge_terms.len()).into_par_iter().map(build_point).collect()
    }

    /// Returns S·Aᵀ·`duals`, in panels of rows.
    fn multiply_transpose(&self, duals: &Mat<f64>, monitor: &dyn Monitor) -> Result<Vec<Mat<f64>>> {
        let coordinates: Vec<u32> = (0..self.scales.len() as u32).collect();
        let panels = coordinates.par_chunks(PANEL_WIDTH).zip(self.scales.par_chunks(PANEL_WIDTH));
        let products = panels.map_init(Tile::default, |tile, (coordinates, scales)| {
            monitor.check_cancelled()?;
            self.design
                .load_tile(tile, self.design.rows(), coordinates, |index| scales[index] * scales[index]);
            Ok(multiply_matrices(tile.view().transpose(), duals.as_ref()))
        });
        products.collect()
    }
}

/// Returns the lower triangle of AAᵀ for `coordinates` times their `scales`.
pub(crate) fn compute_row_kernel(
    design: &Design,
    coordinates: &[u32],
    scales: &[f64],
    monitor: &dyn Monitor,
) -> Result<Mat<f64>> {
    sum_stripes(coordinates.len(), design.row_count(), |stripe| {
        let mut kernel = Mat::zeros(design.row_count(), design.row_count());
        let mut tile = Tile::default();
        for (coordinates, scales) in
            coordinates[stripe.clone()].chunks(PANEL_WIDTH).zip(scales[stripe].chunks(PANEL_WIDTH))
        {
            monitor.check_cancelled()?;
            design.load_tile(&mut tile, design.rows(), coordinates, |index| scales[index]);
            add_gram(kernel.as_mut(), tile.view().transpose());
        }
        Ok(kernel)
    })
}

/// Returns the bytes of the kernel and its eigendecomposition. Its stripes take less, and are freed before that.
pub(super) fn count_workspace_bytes(design: &Design) -> usize {
    count_matrix_bytes(1 + EIGEN_MATRIX_COUNT, design.row_count())
}
