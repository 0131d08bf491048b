//! The proximal Newton method at one λ, on a working set that grows until the strong set meets its KKT conditions.
//!
//! Each step approximately minimises gᵀδ + δᵀHδ/2 + penalty(θ + δ), where g and H are the loss's gradient and
//! Hessian. A backtracking line search makes the descent monotone. H is reused across steps and λ values until the
//! extra steps have cost as much as a new one.

use super::line_search::{Backtracking, interpolate};
use super::objective::SmoothObjective;
use super::solution::Solution;
use super::stall::StallDetector;
use super::subproblem::{QuadraticModel, Subproblem};
use super::working_set::WorkingSet;
use crate::design::{Design, ResponseVariables};
use crate::error::Result;
use crate::linalg::kernels::{max_magnitude, sum};
use crate::monitor::Monitor;
use crate::penalty::{Block, ElasticNetPenalty};

const MAX_STALLED_ITERATIONS: usize = 30;
/// A λ is abandoned after this many subproblems that reach their sweep limit.
const MAX_UNSOLVED_SUBPROBLEMS: usize = 3;

/// The solver's state. Vectors are indexed by variable.
pub(super) struct ProximalNewton<'a> {
    pub objective: SmoothObjective<'a>,
    /// Every block, at λ = 1.
    pub blocks: Vec<Block>,
    pub theta: Vec<f64>,
    /// The loss's gradient at `theta`; exact on the strong set.
    pub gradient: Vec<f64>,
    loss_value: f64,
    pub working_set: WorkingSet,
    /// The blocks whose KKT conditions are checked at every step; they include the working set.
    strong_set: Vec<u32>,
    strong_variables: Vec<ResponseVariables>,
    /// Each block's gradient norm before any entered, by which duplicate columns are recognised.
    pub initial_gradient_norms: Vec<f64>,
    model: QuadraticModel<'a>,
    /// The steps that a current Hessian would have saved since it was last refreshed.
    extra_step_count: usize,
    /// The subproblems at this λ that were left unsolved.
    unsolved_count: usize,
    /// The KKT violation after the last predictor step, as a multiple of the tolerance.
    predictor_violation_ratio: f64,
}

/// A linear prediction θ + `ratio`·(θ − previous θ) of the next optimum, and likewise of its gradient.
pub(super) struct Extrapolation<'a> {
    pub ratio: f64,
    /// θ and the gradient at the previous λ.
    pub theta: &'a [f64],
    pub gradient: &'a [f64],
}

impl<'a> ProximalNewton<'a> {
    /// Starts at the null model. Call [`Self::set_strong_set`] and [`Self::evaluate`] next.
    pub fn new(design: &'a Design<'a>, blocks: Vec<Block>) -> Self {
        let objective = SmoothObjective::new(design);
        let zeros = vec![0.0; objective.layout.variable_count()];
        let mut newton = Self {
            working_set: WorkingSet::new(blocks.len()),
            blocks,
            theta: zeros.clone(),
            gradient: zeros,
            loss_value: 0.0,
            strong_set: Vec::new(),
            strong_variables: Vec::new(),
            initial_gradient_norms: Vec::new(),
            model: QuadraticModel::default(),
            extra_step_count: 0,
            unsolved_count: 0,
            predictor_violation_ratio: 0.0,
            objective,
        };
        newton.set_coefficients(&newton.objective.list_null_values());
        newton
    }

    /// Returns a solver at the same point, without the quadratic model.
    pub fn clone_state(&self) -> Self {
        Self {
            objective: self.objective.clone(),
            blocks: self.blocks.clone(),
            theta: self.theta.clone(),
            gradient: self.gradient.clone(),
            working_set: self.working_set.clone(),
            strong_set: self.strong_set.clone(),
            strong_variables: self.strong_variables.clone(),
            initial_gradient_norms: self.initial_gradient_norms.clone(),
            model: QuadraticModel::default(),
            ..*self
        }
    }

    /// Moves to the (variable, θ) `values`. Call [`Self::set_strong_set`] and [`Self::evaluate`] next.
    pub fn set_coefficients(&mut self, values: &[(u32, f64)]) {
        for &variable in &self.working_set.variables {
            self.theta[variable as usize] = 0.0;
        }
        for &(variable, value) in values {
            let block_index = self.objective.layout.get_block_of(self.objective.design, variable);
            self.working_set.insert(&self.blocks, block_index as u32);
            self.theta[variable as usize] = value;
        }
    }

    /// Sets the strong set to the working set and the blocks whose index satisfies `predicate`. Their gradients are
    /// not updated.
    pub fn set_strong_set(&mut self, predicate: impl Fn(usize) -> bool) {
        let is_strong = |&index: &u32| {
            self.working_set.contains(index)
                || (self.blocks[index as usize].len > 0 && predicate(index as usize))
        };
        self.strong_set = (0..self.blocks.len() as u32).filter(is_strong).collect();
        let variables = self.strong_set.iter().flat_map(|&index| self.blocks[index as usize].range());
        self.strong_variables = self
            .objective
            .layout
            .split_by_response(&Vec::from_iter(variables.map(|variable| variable as u32)));
    }

    pub fn strong_set(&self) -> &[u32] {
        &self.strong_set
    }

    /// Updates the loss and the strong set's gradient for the current `theta`.
    pub fn evaluate(&mut self) {
        self.loss_value = self.objective.evaluate(&self.strong_variables, &self.theta, &mut self.gradient);
    }

    /// Returns the linear predictors at the current point.
    pub fn compute_predictors(&self) -> Vec<f64> {
        self.objective.compute_predictors(&self.strong_variables, &self.theta)
    }

    /// Returns the change in the linear predictors along `direction`, which is zero outside the strong set.
    pub fn compute_image(&self, direction: &[f64]) -> Vec<f64> {
        self.objective.compute_image(&self.strong_variables, direction)
    }

    /// The first half of [`Self::evaluate`], for known `predictors`. Returns the loss.
    pub fn evaluate_loss(&mut self, predictors: Vec<f64>) -> f64 {
        self.loss_value = self.objective.evaluation.evaluate(predictors);
        self.loss_value
    }

    /// The second half of [`Self::evaluate`].
    pub fn update_gradient(&mut self) {
        self.objective.compute_gradient(&self.strong_variables, &mut self.gradient);
    }

    /// Returns the largest objective that a step may reach: the current loss plus `penalty`, allowing for rounding.
    pub fn compute_acceptance_threshold(&self, penalty: f64) -> f64 {
        (self.loss_value + penalty) * (1.0 + 1e-13)
            + self.objective.estimate_value_rounding(self.compute_l1_norm())
    }

    /// Returns the current point. It is certified if the solver `has_converged` and every value is finite: a NaN
    /// gradient never enters the working set, and an infinite coefficient makes the tolerance infinite.
    pub fn build_solution(&self, lambda: f64, has_converged: bool) -> Solution {
        let certified =
            has_converged && (self.loss_value + self.compute_l1_norm() + sum(&self.gradient)).is_finite();
        let is_unconstrained =
            |index: usize| self.blocks[index].is_unconstrained() && self.working_set.contains(index as u32);
        let SmoothObjective { design, layout, .. } = self.objective;
        let identify_value = |&variable: &u32| {
            (variable, layout.compute_identified_value(design, &self.theta, variable, is_unconstrained))
        };
        let values = self.working_set.variables.iter().map(identify_value);
        Solution {
            lambda,
            values: values.filter(|value| value.1 != 0.0).collect(),
            train_error: 2.0 * self.loss_value,
            certified,
        }
    }

    /// Removes the blocks that fail `predicate` from the working set, if they are enough to justify a new model.
    pub fn prune_working_set(&mut self, predicate: impl Fn(&Block, &[f64]) -> bool) {
        let members = self.working_set.blocks.iter().map(|&index| &self.blocks[index as usize]);
        let retained_count: u32 =
            members.filter(|block| predicate(block, &self.theta)).map(|block| block.len).sum();
        let max_size_ratio = if self.is_growth_expensive() { 4.0 } else { 1.3 };
        if self.working_set.variables.len() > (max_size_ratio * f64::from(retained_count)) as usize + 32 {
            self.working_set.retain(&self.blocks, |block| predicate(block, &self.theta));
            self.refresh_hessian();
        }
    }

    /// Returns `tolerance`, or the gradient's rounding error if that is larger.
    pub fn clamp_tolerance(&self, tolerance: f64) -> f64 {
        tolerance.max(self.objective.estimate_gradient_rounding(self.compute_l1_norm()))
    }

    /// Returns ‖θ‖₁.
    fn compute_l1_norm(&self) -> f64 {
        self.working_set.variables.iter().map(|&variable| self.theta[variable as usize].abs()).sum()
    }

    /// Returns the penalty's largest gradient at the current point, to which tolerances are relative.
    pub fn compute_max_penalty_gradient(&self, penalty: &ElasticNetPenalty, lambda: f64) -> f64 {
        let blocks =
            self.working_set.blocks.iter().map(|&index| self.blocks[index as usize].scale_by(lambda));
        penalty.compute_max_gradient(lambda, blocks, &self.theta)
    }

    /// Returns the largest KKT violation in the working set, or NaN if any is NaN.
    pub fn compute_max_violation(&self, lambda: f64) -> f64 {
        let compute_violation = |&index: &u32| {
            self.blocks[index as usize].scale_by(lambda).compute_violation(&self.theta, &self.gradient)
        };
        self.working_set.blocks.iter().map(compute_violation).fold(0.0, max_magnitude)
    }

    /// Iterates until no KKT violation in the strong set exceeds `tolerance`. Returns whether it converged.
    pub fn minimize(&mut self, lambda: f64, tolerance: f64, monitor: &dyn Monitor) -> Result<bool> {
        self.unsolved_count = 0;
        let mut stall_detector = StallDetector::new(MAX_STALLED_ITERATIONS);
        for step in 0.. {
            monitor.check_cancelled()?;
            let tolerance = self.clamp_tolerance(tolerance);
            let gradient = std::mem::take(&mut self.gradient);
            let has_expanded = self.expand_working_set(lambda, tolerance, &gradient);
            self.gradient = gradient;
            let max_violation = self.compute_max_violation(lambda);
            if step == 0 && !self.objective.has_constant_hessian() {
                self.predictor_violation_ratio = (max_violation / tolerance).min(100.0);
            }
            if max_violation <= tolerance {
                return Ok(true);
            }
            if self.unsolved_count == MAX_UNSOLVED_SUBPROBLEMS || max_violation.is_nan() {
                break;
            } else if has_expanded {
                stall_detector = StallDetector::new(MAX_STALLED_ITERATIONS);
            } else if stall_detector.detect_stall(max_violation) {
                break;
            }
            if !self.objective.has_constant_hessian() {
                // The first correction is expected, unless it is large and a new model is cheap.
                let is_extra = step > 0 || (max_violation > 4.0 * tolerance && self.model.is_matrix_free());
                self.extra_step_count += usize::from(is_extra);
                if self.extra_step_count > self.model.estimate_rebuild_cost() {
                    self.refresh_hessian();
                }
            }

            let origin = self.working_set.gather(&self.theta);
            let gradient = self.working_set.gather(&self.gradient);
            // A subproblem can meet its tolerance while the true violation just exceeds it, so it is tightened.
            let subproblem_tolerance =
                (0.7f64.powi(1 + step.min(8)) * tolerance).max(self.get_forcing_term() * max_violation);
            let blocks = &self.working_set.localize(&self.blocks, lambda);
            let subproblem =
                Subproblem { blocks, origin: origin.clone(), gradient, tolerance: subproblem_tolerance };
            if !self.take_step(subproblem, origin, Backtracking::halving(), monitor)? {
                break;
            }
        }
        Ok(false)
    }

    /// Takes a first step at a new `lambda` from the `extrapolation`, which needs no evaluation of the loss.
    pub fn take_predictor_step(
        &mut self,
        lambda: f64,
        tolerance: f64,
        extrapolation: Extrapolation,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let extrapolate = |current: &[f64], previous: &[f64], variable: usize| {
            current[variable] + extrapolation.ratio * (current[variable] - previous[variable])
        };
        let mut predicted_gradient = self.gradient.clone();
        let variables = self.strong_set.iter().flat_map(|&index| self.blocks[index as usize].range());
        for variable in variables {
            predicted_gradient[variable] = extrapolate(&self.gradient, extrapolation.gradient, variable);
        }
        self.expand_working_set(lambda, tolerance, &predicted_gradient);
        let origin = Vec::from_iter(
            self.working_set
                .variables
                .iter()
                .map(|&variable| extrapolate(&self.theta, extrapolation.theta, variable as usize)),
        );
        let current = self.working_set.gather(&self.theta);
        let mut start = origin.clone();
        let blocks = &self.working_set.localize(&self.blocks, lambda);
        for variable in blocks.iter().flat_map(|block| block.find_crossed_variables(&current, &origin)) {
            start[variable] = 0.0;
        }
        // The subproblem need not be solved much more accurately than it approximates the loss.
        let tolerance_factor =
            if self.model.is_matrix_free() { (0.5 * self.predictor_violation_ratio).max(0.85) } else { 0.5 };
        let gradient = self.working_set.gather(&predicted_gradient);
        let tolerance = tolerance_factor * self.clamp_tolerance(tolerance);
        let subproblem = Subproblem { blocks, origin, gradient, tolerance };
        self.take_step(subproblem, start, Backtracking::full_step(), monitor)?;
        Ok(())
    }

    /// Returns the inexact Newton forcing term: the fraction of the violation that a step leaves however accurately
    /// its subproblem is solved.
    fn get_forcing_term(&self) -> f64 {
        match self.objective.design.gram() {
            Some(_) => 0.0,
            None if self.objective.has_constant_hessian() => 1e-5,
            None => 0.02,
        }
    }

    /// Makes the next step use the Hessian at the current point.
    pub fn refresh_hessian(&mut self) {
        self.model.discard();
        self.working_set.sort(&self.blocks);
        self.extra_step_count = 0;
    }

    /// Solves `subproblem` from `x`, and moves towards its minimiser by the first of `step_sizes` that lowers the
    /// objective. Returns whether there was one; if not, θ is unchanged.
    fn take_step(
        &mut self,
        subproblem: Subproblem,
        mut x: Vec<f64>,
        step_sizes: Backtracking,
        monitor: &dyn Monitor,
    ) -> Result<bool> {
        let blocks = subproblem.blocks;
        let is_solved =
            self.model.minimize(&self.objective, &self.working_set, subproblem, &mut x, monitor)?;
        self.unsolved_count += usize::from(!is_solved);
        let evaluate_penalty = |x: &[f64]| blocks.iter().map(|block| block.evaluate(x)).sum::<f64>();
        let current = self.working_set.gather(&self.theta);
        let acceptance_threshold = self.compute_acceptance_threshold(evaluate_penalty(&current));
        for step_size in step_sizes {
            let trial = interpolate(&current, &x, step_size);
            self.working_set.scatter(&trial, &mut self.theta);
            self.evaluate();
            if self.loss_value + evaluate_penalty(&trial) <= acceptance_threshold {
                if step_size < 1.0 {
                    self.refresh_hessian();
                }
                return Ok(true);
            }
        }
        self.working_set.scatter(&current, &mut self.theta);
        self.evaluate();
        self.refresh_hessian();
        Ok(false)
    }

    /// Whether blocks should join the working set many at a time.
    pub fn is_growth_expensive(&self) -> bool {
        self.model.is_growth_expensive(&self.objective)
    }
}
