//! Every addition, drop and swap of one feature, from a quadratic model of the error.
//!
//! At the fit θ of the members S, a step δ changes the error by 2gᵀδ + δᵀHδ, where g is zero on S. Let P = H_SS⁻¹,
//! A = P·H_Sj and R = H_jj − H_jS·A for a candidate j. Setting j to t and the member i to zero moves
//! the members by −P·u − A·t, where u is zero outside i, and
//!
//! ```text
//! Pᵢᵢ·u + Aᵢ·t = θᵢ        Aᵢᵀ·u − R·t = gⱼ
//! ```
//!
//! The error then changes by θᵢᵀu + gⱼᵀt. An addition has no i and a drop no j. Several targets may share H.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::gram::AugmentedGram;
use super::small_ldlt::{MIN_CHECKED_SIZE, SmallLdlt};
use crate::error::Result;
use crate::linalg::Real;
use crate::linalg::kernels::{add_scaled, dot};
use crate::linalg::{multiply_matrices, retry_with_jitter, try_invert_positive_definite};
use crate::monitor::Monitor;

/// Raises the diagonal of H, which is about 1, so that dependent features can be inverted.
const RIDGE: f64 = 1e-8;
/// If every feature's pivot given the members is above this, the error of a predicted change is about `RIDGE` divided
/// by this, times the cost of the drop.
const MIN_ACCURATE_PIVOT: f64 = 1e-4;
/// Below this pivot, the ridge changes a feature's predicted move by over 1%.
const MIN_UNDISTORTED_PIVOT: f64 = 100.0 * RIDGE;

/// The quadratic model. Members and candidates have separate positions, each from zero.
pub struct QuadraticExpansion<'a> {
    /// P, and its diagonal.
    inverse: Mat<f64>,
    inverse_diagonal: Vec<f64>,
    /// A, with a column for each position of the candidates.
    projections: Mat<f64>,
    /// For each position of the candidates, its column of the Schur complement R, from the diagonal to the end of its
    /// feature.
    schur_entries: Vec<f64>,
    schur_offsets: Vec<usize>,
    /// θ and g, with a row for each position and a column for each target.
    theta: Mat<f64>,
    gradient: Mat<f64>,
    equations: SmallLdlt<f64>,
    monitor: &'a dyn Monitor,
}

/// The model's prediction for one move.
pub struct MovePrediction {
    /// The change in the error.
    pub change: f64,
    /// δᵀHδ, the only term of the change that is approximate.
    pub curvature: f64,
    /// −gⱼᵀt, the part of `curvature` that the entering feature gains.
    pub gain: f64,
    /// u and then t.
    solution: Vec<f64>,
}

impl<'a> QuadraticExpansion<'a> {
    /// Creates the model with H_SS = `member_hessian` and H_Sj = `cross_hessian`, given θ and g.
    /// `get_candidate_hessian` returns H in the lower triangle of each of the candidates' `spans`, which are
    /// consecutive.
    pub fn new(
        (member_hessian, theta): (MatRef<f64>, Mat<f64>),
        (cross_hessian, gradient): (&Mat<f64>, Mat<f64>),
        spans: &[Range<usize>],
        get_candidate_hessian: impl Fn(usize, usize) -> f64,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let inverse =
            retry_with_jitter(RIDGE, |jitter| try_invert_positive_definite(member_hessian, jitter, monitor))?;
        let inverse =
            inverse.unwrap_or_else(|| Mat::identity(member_hessian.nrows(), member_hessian.nrows()));
        let projections = multiply_matrices(inverse.as_ref(), cross_hessian.as_ref());
        let mut schur_entries = Vec::new();
        let mut schur_offsets = Vec::new();
        for (column, end) in spans.iter().flat_map(|span| span.clone().map(|column| (column, span.end))) {
            let compute_explained =
                |row: usize| dot(cross_hessian.col_as_slice(row), projections.col_as_slice(column));
            if end - column >= MIN_CHECKED_SIZE {
                monitor.check_cancelled()?;
            }
            schur_offsets.push(schur_entries.len());
            schur_entries
                .extend((column..end).map(|row| get_candidate_hessian(row, column) - compute_explained(row)));
            schur_entries[schur_offsets[column]] += RIDGE;
        }
        let inverse_diagonal = inverse.diagonal().column_vector().iter().copied().collect();
        Ok(Self {
            inverse,
            inverse_diagonal,
            projections,
            schur_entries,
            schur_offsets,
            theta,
            gradient,
            equations: SmallLdlt::default(),
            monitor,
        })
    }

    /// Corrects g for the nonzero `member_gradient` of a fit that has not fully converged. There must be one target.
    pub fn correct_gradient(&mut self, member_gradient: &[f64]) {
        for index in 0..self.gradient.nrows() {
            self.gradient[(index, 0)] -= dot(self.projections.col_as_slice(index), member_gradient);
        }
    }

    /// Creates the least-squares model on `gram`, for a fitted `subset` and some `candidates`. `get_theta` and
    /// `get_gradient` take a target index and a position in `gram`.
    pub fn from_gram<T: Real>(
        gram: &AugmentedGram<T>,
        (subset, candidates): (&[u32], &[u32]),
        target_count: usize,
        get_theta: impl Fn(usize, usize) -> f64,
        get_gradient: impl Fn(usize, usize) -> f64,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let AugmentedGram { layout, matrix, .. } = gram;
        let member_positions = layout.list_positions(subset);
        let candidate_positions = layout.list_positions(candidates);
        let rows = matrix.get_rows(&member_positions, monitor)?;
        let rows = Vec::from_iter(rows.iter().map(|row| &**row));
        let extract_block = |columns: &[usize]| {
            Mat::from_fn(rows.len(), columns.len(), |row, column| rows[row][columns[column]].to_f64())
        };
        let get_candidate_hessian = |row: usize, column: usize| {
            if row == column {
                matrix.border.diagonal[candidate_positions[row]].to_f64()
            } else {
                matrix.get_within_feature(candidate_positions[row], candidate_positions[column]).to_f64()
            }
        };
        Self::new(
            (
                extract_block(&member_positions).as_ref(),
                Mat::from_fn(member_positions.len(), target_count, |row, column| {
                    get_theta(column, member_positions[row])
                }),
            ),
            (
                &extract_block(&candidate_positions),
                Mat::from_fn(candidate_positions.len(), target_count, |row, column| {
                    get_gradient(column, candidate_positions[row])
                }),
            ),
            &layout.list_relative_spans(candidates),
            get_candidate_hessian,
            monitor,
        )
    }

    /// Whether the features are far enough from dependent for the ridge to matter little.
    pub fn is_accurate(&self) -> bool {
        self.inverse_diagonal.iter().all(|&inverse_entry| inverse_entry * MIN_ACCURATE_PIVOT < 1.0)
            && self.schur_offsets.iter().all(|&offset| self.schur_entries[offset] > MIN_ACCURATE_PIVOT)
    }

    /// Whether a feature that is `leaving` or `entering` is so nearly dependent that the ridge distorts its move.
    pub fn is_distorted(&self, leaving: &Range<usize>, entering: &Range<usize>) -> bool {
        self.inverse_diagonal[leaving.clone()].iter().any(|inverse| inverse * MIN_UNDISTORTED_PIVOT > 1.0)
            || self.schur_offsets[entering.clone()]
                .iter()
                .any(|&offset| self.schur_entries[offset] < MIN_UNDISTORTED_PIVOT)
    }

    /// Fills `changes`, summed over the targets, for `entering` to replace each of the `members`, which are
    /// consecutive from zero.
    pub fn predict_swaps(
        &mut self,
        members: &[Range<usize>],
        entering: &Range<usize>,
        changes: &mut [f64],
    ) -> Result<()> {
        if entering.len() > 1 || members.len() < self.inverse_diagonal.len() {
            for (change, leaving) in changes.iter_mut().zip(members) {
                *change = self.solve_move(leaving, entering)?;
            }
            return Ok(());
        }
        // Two equations have a closed form.
        let projections = self.projections.col_as_slice(entering.start);
        let inverse_diagonal = &self.inverse_diagonal;
        let schur_entry = self.schur_entries[self.schur_offsets[entering.start]].max(RIDGE);
        changes.fill(0.0);
        for target in 0..self.theta.ncols() {
            let g = self.gradient[(entering.start, target)];
            let theta = self.theta.col_as_slice(target);
            for ((out, theta), (projection, inverse_entry)) in
                changes.iter_mut().zip(theta).zip(projections.iter().zip(inverse_diagonal))
            {
                *out += theta * (theta * schur_entry + 2.0 * projection * g) - inverse_entry * g * g;
            }
        }
        for (out, (projection, inverse_entry)) in
            changes.iter_mut().zip(projections.iter().zip(inverse_diagonal))
        {
            *out /= inverse_entry * schur_entry + projection * projection;
        }
        Ok(())
    }

    /// Predicts the move that drops the positions `leaving` and adds `entering`. There must be one target.
    pub fn predict(&mut self, leaving: &Range<usize>, entering: &Range<usize>) -> Result<MovePrediction> {
        let change = self.solve_move(leaving, entering)?;
        let solution = self.equations.compute_solution();
        let linear_term: f64 = entering
            .clone()
            .zip(&solution[leaving.len()..])
            .map(|(index, t)| self.gradient[(index, 0)] * t)
            .sum();
        Ok(MovePrediction {
            change,
            curvature: (change - 2.0 * linear_term).max(0.0),
            gain: (-linear_term).max(0.0),
            solution,
        })
    }

    /// Returns θ after a predicted move, on the members and then on the entering positions.
    pub fn compute_coefficients(
        &self,
        leaving: &Range<usize>,
        entering: &Range<usize>,
        prediction: &MovePrediction,
    ) -> Vec<f64> {
        let mut theta = self.theta.col_as_slice(0).to_vec();
        let columns = leaving.clone().map(|index| self.inverse.col_as_slice(index));
        let columns = columns.chain(entering.clone().map(|index| self.projections.col_as_slice(index)));
        for (column, value) in columns.zip(&prediction.solution) {
            add_scaled(&mut theta, -value, column);
        }
        theta.extend(&prediction.solution[leaving.len()..]);
        theta
    }

    fn solve_move(&mut self, leaving: &Range<usize>, entering: &Range<usize>) -> Result<f64> {
        let leaving_count = leaving.len();
        let size = leaving.len() + entering.len();
        for (index, column) in self.equations.reset(size, self.theta.ncols()).enumerate() {
            let (column, right_sides) = column.split_at_mut(size);
            if index < leaving_count {
                let member = leaving.start + index;
                column[..leaving_count].copy_from_slice(&self.inverse.col_as_slice(member)[leaving.clone()]);
                let projections = entering.clone().map(|candidate| self.projections[(member, candidate)]);
                for (out, projection) in column[leaving_count..].iter_mut().zip(projections) {
                    *out = projection;
                }
                for (out, theta) in right_sides.iter_mut().zip(self.theta.row(member).iter()) {
                    *out = *theta;
                }
            } else {
                let candidate = entering.start + index - leaving_count;
                let schur_entries = &self.schur_entries[self.schur_offsets[candidate]..];
                for (out, schur_entry) in column[index..].iter_mut().zip(schur_entries) {
                    *out = -schur_entry;
                }
                for (out, g) in right_sides.iter_mut().zip(self.gradient.row(candidate).iter()) {
                    *out = *g;
                }
            }
        }
        Ok(self.equations.eliminate(leaving_count, self.monitor)?.0)
    }
}
