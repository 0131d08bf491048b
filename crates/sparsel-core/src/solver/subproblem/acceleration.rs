//! Sequential subspace optimisation, which accelerates coordinate descent as conjugate gradients would.
//!
//! With the last few steps as the columns of S, it solves (SᵀHS)c = −Sᵀg on the active set and moves by Sc. That
//! needs only products of the steps' vectors e, and no pass over the columns.

use std::ops::Range;

use faer::Mat;

use super::Subproblem;
use super::matrix_free::{MatrixFreeIterate, MatrixFreeSubproblem};
use crate::linalg::kernels::{add_scaled, dot, infinity_norm, norm, sum_elementwise};
use crate::linalg::solve_positive_definite;
use crate::penalty::PenaltyHessian;

/// The number of earlier steps that are combined with the latest.
const HISTORY_LENGTH: usize = 3;
/// The bound on each entry of c: nearly dependent steps magnify their rounding errors.
const MAX_COEFFICIENT: f64 = 1e3;
/// A group's penalty is treated as quadratic while the group moves by less than this fraction of its norm.
const TRUST_RADIUS: f64 = 0.5;

/// The history of steps.
pub(super) struct SubspaceAccelerator {
    /// The iterate after the last acceleration.
    start: MatrixFreeIterate,
    /// The differences between successive accelerated iterates, the latest last.
    steps: Vec<MatrixFreeIterate>,
    direction: MatrixFreeIterate,
}

/// The subproblem's linear term and penalty, to second order, around a point whose zeros are fixed.
struct ActiveSetModel<'a> {
    x: &'a [f64],
    /// The variables at a breakpoint.
    fixed_variables: Vec<usize>,
    gradient: Vec<f64>,
    /// The diagonal of the penalty's Hessian; empty if that is zero.
    penalty_diagonal: Vec<f64>,
    /// Each active group, with the factor r for which its Hessian is the diagonal minus r·xxᵀ.
    radial_terms: Vec<(Range<usize>, f64)>,
}

impl SubspaceAccelerator {
    pub fn new(start: &MatrixFreeIterate) -> Self {
        Self { start: start.clone(), steps: Vec::new(), direction: start.clone() }
    }

    /// Moves `iterate`, which sweeps have changed since the last call, to the minimum over the recent steps' span.
    pub fn accelerate(
        &mut self,
        model: &MatrixFreeSubproblem,
        subproblem: &Subproblem,
        iterate: &mut MatrixFreeIterate,
    ) {
        let buffer = if self.steps.len() > HISTORY_LENGTH { self.steps.remove(0) } else { iterate.clone() };
        let mut step = std::mem::replace(&mut self.start, buffer);
        step.update_elementwise(iterate, |previous, current| current - previous);
        self.steps.push(step);
        match self.compute_direction(model, subproblem, iterate) {
            Some(step_size) => {
                iterate.add_combination([(step_size, &self.direction)]);
                if let Some(step) = self.steps.last_mut() {
                    step.add_combination([(step_size, &self.direction)]);
                }
            }
            None => self.steps.clear(),
        }
        self.start.update_elementwise(iterate, |_, current| current);
    }

    /// Computes `self.direction`, and returns the step size to take along it.
    fn compute_direction(
        &mut self,
        model: &MatrixFreeSubproblem,
        subproblem: &Subproblem,
        iterate: &MatrixFreeIterate,
    ) -> Option<f64> {
        let active_set = ActiveSetModel::new(subproblem, &iterate.x);
        for step in &mut self.steps {
            for &variable in &active_set.fixed_variables {
                if step.x[variable] != 0.0 {
                    model.set_variable(variable, 0.0, step);
                }
            }
        }
        let coefficients = active_set.minimize_over_span(model, &self.steps, iterate)?;
        let direction = &mut self.direction;
        direction.update_elementwise(iterate, |_, _| 0.0);
        direction.add_combination(coefficients.iter().copied().zip(&self.steps));
        let mut end = iterate.x.clone();
        add_scaled(&mut end, 1.0, &direction.x);
        let mut is_projected = false;
        for variable in
            subproblem.blocks.iter().flat_map(|block| block.find_crossed_variables(&iterate.x, &end))
        {
            if direction.x[variable] != -iterate.x[variable] {
                model.set_variable(variable, -iterate.x[variable], direction);
                is_projected = true;
            }
        }
        // A direction that was projected to stop variables at zero may overshoot.
        let optimal_step_size = if is_projected {
            active_set.minimize_over_span(model, std::slice::from_ref(direction), iterate)?[0]
        } else {
            1.0
        };
        let compute_max_step_size = |(group, _): &(Range<usize>, f64)| {
            TRUST_RADIUS * norm(&iterate.x[group.clone()]) / norm(&direction.x[group.clone()])
        };
        let step_size = active_set
            .radial_terms
            .iter()
            .map(compute_max_step_size)
            .fold(if optimal_step_size > 0.6 { 1.0 } else { optimal_step_size }, f64::min);
        (step_size > 0.0).then_some(step_size)
    }
}

impl<'a> ActiveSetModel<'a> {
    fn new(subproblem: &Subproblem, x: &'a [f64]) -> Self {
        let has_curvature =
            subproblem.blocks.iter().any(|block| block.has_l2_term() || block.has_group_norm());
        let mut gradient = subproblem.gradient.clone();
        let mut penalty_diagonal = vec![0.0; x.len()];
        let mut fixed_variables = Vec::new();
        let mut radial_terms = Vec::new();
        for block in subproblem.blocks {
            let start = block.start as usize;
            let active_count = block.count_active(x) as usize;
            fixed_variables.extend(start + active_count..block.range().end);
            if active_count > 0 && block.len == 1 {
                gradient[start] += block.compute_scalar_derivative(x[start]);
                penalty_diagonal[start] = block.compute_hessian(x).isotropic;
            } else if active_count > 0 {
                let values = &x[block.range()];
                let PenaltyHessian { isotropic: shrinkage, radial } = block.compute_hessian(x);
                add_scaled(&mut gradient[block.range()], shrinkage, values);
                penalty_diagonal[block.range()].fill(shrinkage);
                radial_terms
                    .extend(block.has_group_norm().then(|| (block.range(), radial / dot(values, values))));
            }
        }
        penalty_diagonal.truncate(if has_curvature { x.len() } else { 0 });
        Self { x, fixed_variables, gradient, penalty_diagonal, radial_terms }
    }

    /// Returns the penalty's second derivative along the steps `a` and `b`.
    fn compute_curvature(&self, a: &[f64], b: &[f64]) -> f64 {
        let radial_product =
            |group: &Range<usize>, step: &[f64]| dot(&self.x[group.clone()], &step[group.clone()]);
        let radial_sum: f64 = self
            .radial_terms
            .iter()
            .map(|(group, factor)| factor * radial_product(group, a) * radial_product(group, b))
            .sum();
        sum_elementwise([&self.penalty_diagonal, a, b], |[k, a, b]| [k * a * b])[0] - radial_sum
    }

    /// Returns the coefficients of the combination of `steps` from `iterate` that minimises the quadratic model.
    fn minimize_over_span(
        &self,
        model: &MatrixFreeSubproblem,
        steps: &[MatrixFreeIterate],
        iterate: &MatrixFreeIterate,
    ) -> Option<Vec<f64>> {
        let compute_derivative = |step: &MatrixFreeIterate| {
            dot(&self.gradient, &step.x) + model.compute_inner_product(step, iterate)
        };
        let compute_curvature = |a: &MatrixFreeIterate, b: &MatrixFreeIterate| {
            model.compute_inner_product(a, b) + self.compute_curvature(&a.x, &b.x)
        };
        let step_count = steps.len();
        let compute_lower_entry =
            |a: usize, b: usize| if a < b { 0.0 } else { compute_curvature(&steps[a], &steps[b]) };
        let hessian = Mat::from_fn(step_count, step_count, compute_lower_entry);
        let coefficients = solve_positive_definite(
            hessian.as_ref(),
            &Vec::from_iter(steps.iter().map(|step| -compute_derivative(step))),
        )?;
        (infinity_norm(&coefficients) < MAX_COEFFICIENT).then_some(coefficients)
    }
}
