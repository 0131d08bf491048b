//! Pathwise optimisation: continuation over a decreasing list of λ values, with warm starts and screening.
//!
//! Going from λ₀ to λ, the sequential strong rule keeps the blocks with ‖g_b‖ ≥ (2λ − λ₀)·l1_b. The rule can fail,
//! so an optimum is reported only after the KKT conditions of all other blocks have been verified.

use std::ops::ControlFlow;

use super::kkt::{KktQuery, check_kkt};
use super::plan::choose_iterative_ridge_solver;
use super::proximal_newton::{Extrapolation, ProximalNewton};
use super::solution::Solution;
use super::subspace_ridge::SubspaceNewton;
use crate::data::RidgeSolver;
use crate::design::Design;
use crate::error::Result;
use crate::loss::LossEvaluation;
use crate::matrix::BATCH_SIZE;
use crate::monitor::Monitor;
use crate::penalty::{Block, ElasticNetPenalty};

/// A decrease in λ by a smaller ratio than this is split into unreported steps, which keeps the working set small.
const MIN_LAMBDA_RATIO: f64 = 0.65;
const INTERMEDIATE_STEP_RATIO: f64 = 0.85;
/// Intermediate steps towards a tiny λ end at this fraction of λ_max.
const MIN_INTERMEDIATE_FRACTION: f64 = 1e-5;
/// A block at zero stays in the working set while its gradient norm is at least this fraction of its threshold.
const RETENTION_THRESHOLD: f64 = 0.92;
/// The tolerance of the chosen model.
pub(crate) const FINAL_TOLERANCE: f64 = 1e-8;
/// The tolerance of unreported steps.
const INTERMEDIATE_TOLERANCE: f64 = 0.05;

/// The path solver for one design and one penalty.
pub(crate) struct PathwiseSolver<'a> {
    newton: ProximalNewton<'a>,
    penalty: ElasticNetPenalty,
    /// The smallest λ that selects nothing, or 0 if every penalised gradient is zero.
    pub lambda_max: f64,
    /// The λ for which the current point is optimal.
    lambda: f64,
    /// The optimum before that one, from which the next is extrapolated.
    previous: Option<Snapshot>,
    usable_block_count: usize,
    /// Marks the blocks that have violated their KKT conditions outside the strong set. They then stay in it.
    kkt_violators: Vec<bool>,
    /// Whether ridge is solved by `subspace`, which is created on first use.
    uses_subspace: bool,
    subspace: Option<SubspaceNewton<'a>>,
}

/// An optimum and the loss's gradient there.
struct Snapshot {
    lambda: f64,
    theta: Vec<f64>,
    gradient: Vec<f64>,
}

/// A λ to solve for.
#[derive(Clone, Copy)]
struct GridPoint {
    lambda: f64,
    tolerance: f64,
    is_reported: bool,
}

impl<'a> PathwiseSolver<'a> {
    /// Starts from the model with only the unpenalised features.
    pub fn new(design: &'a Design<'a>, penalty: ElasticNetPenalty, monitor: &dyn Monitor) -> Result<Self> {
        let mut newton = ProximalNewton::new(design, penalty.build_blocks(design));
        let is_unpenalized: Vec<bool> = newton.blocks.iter().map(Block::is_unpenalized).collect();
        newton.set_strong_set(|index| is_unpenalized[index]);
        if !newton.strong_set().is_empty() {
            newton.evaluate();
            newton.minimize(1.0, 1e4 * newton.clamp_tolerance(0.0), monitor)?;
        }
        newton.set_strong_set(|_| true);
        newton.evaluate();
        newton.initial_gradient_norms =
            newton.blocks.iter().map(|block| block.compute_gradient_norm(&newton.gradient)).collect();
        // The residual violation of the unpenalised features' fit appears in the other gradients too.
        let rounding_error = newton.clamp_tolerance(newton.compute_max_violation(1.0));
        let lambda_max = penalty.compute_lambda_max(design, &newton.gradient, rounding_error);
        let usable_block_count = newton.strong_set().len();
        let kkt_violators = vec![false; newton.blocks.len()];
        Ok(Self {
            newton,
            kkt_violators,
            lambda_max,
            lambda: lambda_max,
            previous: None,
            usable_block_count,
            uses_subspace: choose_iterative_ridge_solver(design, &penalty) == RidgeSolver::Subspace,
            penalty,
            subspace: None,
        })
    }

    /// Returns a solver that can continue from this point on another thread. `self` must not have solved any λ.
    pub fn clone_state(&self) -> Self {
        let design = self.newton.objective.design;
        if self.uses_screening() {
            // Otherwise each thread would build a quantised matrix.
            design.partitioned_rows().quantize_matrix();
        }
        Self {
            newton: self.newton.clone_state(),
            kkt_violators: self.kkt_violators.clone(),
            penalty: self.penalty.clone(),
            previous: None,
            subspace: None,
            ..*self
        }
    }

    /// Whether blocks may be left out of the strong set, to be verified by [`check_kkt`].
    fn uses_screening(&self) -> bool {
        let design = self.newton.objective.design;
        design.gram().is_none()
            && self.penalty.l1_ratio > 0.0
            && design.data().plan.uses_screening != Some(false)
    }

    /// Replaces the lasso penalty at λ = 1 of a penalised `feature` in one `response` by the positive `l1`.
    pub fn set_l1_penalty(&mut self, response: usize, feature: usize, l1: f64) {
        let index = self.newton.objective.layout.get_block_index(response, feature);
        self.newton.blocks[index].set_l1_weight(l1);
    }

    /// Returns the norm of the loss's gradient in `feature` of one `response`. It is exact until a λ is solved.
    pub fn compute_gradient_norm(&self, response: usize, feature: usize) -> f64 {
        self.newton.blocks[self.newton.objective.layout.get_block_index(response, feature)]
            .compute_gradient_norm(&self.newton.gradient)
    }

    /// Returns the current model's mean squared error or mean deviance.
    pub fn compute_train_error(&self) -> f64 {
        self.newton.build_solution(self.lambda, false).train_error
    }

    /// The loss at the current model. It has no rows if the design works from moments.
    pub fn evaluation(&self) -> &LossEvaluation<'a> {
        &self.newton.objective.evaluation
    }

    /// Warm-starts from `solution`.
    pub fn warm_start_from(&mut self, solution: &Solution) {
        self.newton.set_coefficients(&solution.values);
        self.newton.set_strong_set(|_| true);
        self.newton.evaluate();
        self.lambda = solution.lambda;
        self.previous = None;
        self.subspace = None;
    }

    /// Solves each of `lambdas` to `tolerance`, relative to λα, until `visit` breaks.
    pub fn solve_path(
        &mut self,
        lambdas: &[f64],
        tolerance: f64,
        monitor: &dyn Monitor,
        mut visit: impl FnMut(Solution) -> ControlFlow<()>,
    ) -> Result<()> {
        let grid = self.build_grid(lambdas, tolerance);
        let mut next_index = 0;
        while next_index < grid.len() {
            // Intermediate steps are long, so the strong set is recomputed after fewer of them.
            let is_reported = grid[next_index].is_reported;
            let same_kind =
                grid[next_index..].iter().take_while(|grid_point| grid_point.is_reported == is_reported);
            let max_batch_size = if is_reported { BATCH_SIZE } else { BATCH_SIZE / 2 };
            let batch = &grid[next_index..next_index + same_kind.take(max_batch_size).count()];
            for (grid_point, solution) in batch.iter().zip(self.solve_batch(batch, monitor)?) {
                next_index += 1;
                if grid_point.is_reported && visit(solution).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Returns `lambdas` with intermediate steps inserted wherever λ falls steeply.
    fn build_grid(&self, lambdas: &[f64], tolerance: f64) -> Vec<GridPoint> {
        let mut grid = Vec::new();
        let mut current = self.lambda;
        for &lambda in lambdas {
            let start = current.min(self.lambda_max);
            if self.penalty.l1_ratio > 0.0 && lambda < MIN_LAMBDA_RATIO * start {
                let steps = std::iter::successors(Some(INTERMEDIATE_STEP_RATIO * start), |step| {
                    Some(INTERMEDIATE_STEP_RATIO * step)
                });
                let steps =
                    steps.take_while(|&step| step > lambda.max(MIN_INTERMEDIATE_FRACTION * self.lambda_max));
                grid.extend(steps.map(|lambda| GridPoint {
                    lambda,
                    tolerance: INTERMEDIATE_TOLERANCE,
                    is_reported: false,
                }));
            }
            grid.push(GridPoint { lambda, tolerance, is_reported: true });
            current = lambda;
        }
        // With a Gram matrix the last point is cheap to solve to full accuracy, so choosing it needs no new factor.
        if let (Some(last), Some(_)) = (grid.last_mut(), self.newton.objective.design.gram()) {
            last.tolerance = tolerance.min(FINAL_TOLERANCE);
        }
        grid
    }

    /// Returns the verified optima at a prefix of `grid`, which is empty if the first point fails the KKT check.
    fn solve_batch(&mut self, grid: &[GridPoint], monitor: &dyn Monitor) -> Result<Vec<Solution>> {
        self.apply_strong_rule(grid[grid.len() - 1].lambda);
        if self.newton.strong_set().len() == self.usable_block_count {
            let count = if self.newton.objective.design.gram().is_some() { 1 } else { grid.len().min(2) };
            return grid[..count]
                .iter()
                .map(|&grid_point| Ok(self.solve_grid_point(grid_point, monitor)?.0))
                .collect();
        }
        let mut solutions = Vec::new();
        let mut states = Vec::new();
        for &grid_point in grid {
            let (solution, tolerance) = self.solve_grid_point(grid_point, monitor)?;
            states.push((solution.lambda, tolerance, self.newton.objective.evaluation.gradient().to_vec()));
            solutions.push(solution);
        }
        let queries = states.iter().map(|&(lambda, tolerance, ref residuals)| KktQuery {
            lambda,
            tolerance,
            residuals,
        });
        let kkt_results = check_kkt(&self.newton, &queries.collect::<Vec<_>>(), monitor)?;
        let failed_index =
            kkt_results.iter().position(|result| grid[0].is_reported && !result.violators.is_empty());
        let last_index = failed_index.unwrap_or(kkt_results.len() - 1);
        self.merge_gradient_estimates(
            &kkt_results[last_index].gradient,
            last_index.checked_sub(1).map(|index| &kkt_results[index].gradient[..]),
        );
        if let Some(failed_index) = failed_index {
            let newton = &mut self.newton;
            for &index in kkt_results.iter().flat_map(|result| &result.violators) {
                self.kkt_violators[index as usize] = true;
            }
            newton.set_coefficients(&solutions[failed_index].values);
            newton.set_strong_set(|index| self.kkt_violators[index]);
            newton.evaluate();
            self.lambda = solutions[failed_index].lambda;
            self.previous = None;
            solutions.truncate(failed_index);
        }
        Ok(solutions)
    }

    /// Takes the gradients outside the strong set, at this optimum and the previous one, from the KKT check.
    fn merge_gradient_estimates(&mut self, current_estimates: &[f64], previous_estimates: Option<&[f64]>) {
        let newton = &self.newton;
        let merge = |exact: &[f64], estimates: &[f64]| {
            let mut merged = estimates.to_vec();
            for &index in newton.strong_set() {
                for variable in newton.blocks[index as usize].range() {
                    merged[variable] = exact[variable];
                }
            }
            merged
        };
        if let Some(previous) = &mut self.previous {
            previous.gradient = merge(&previous.gradient, previous_estimates.unwrap_or(current_estimates));
        }
        self.newton.gradient = merge(&newton.gradient, current_estimates);
    }

    /// Sets the strong set to the blocks that may enter down to `lambda`, or to all if those are the majority.
    fn apply_strong_rule(&mut self, lambda: f64) {
        if !self.uses_screening() {
            return;
        }
        let newton = &mut self.newton;
        let max_strong_count = 3 * newton.working_set.blocks.len() + 64 + self.usable_block_count / 256;
        let compute_entry_lambda =
            |block: &Block| block.compute_entry_lambda(block.compute_gradient_norm(&newton.gradient));
        let entry_lambdas: Vec<f64> = newton.blocks.iter().map(compute_entry_lambda).collect();
        // The strong rule: a gradient seldom moves faster than λ does.
        let mut cutoff = lambda.min(2.0 * lambda - self.lambda.min(self.lambda_max)).min(0.9 * lambda);
        let mut candidates: Vec<f64> =
            entry_lambdas.iter().copied().filter(|&entry| entry >= cutoff).collect();
        if candidates.len() > max_strong_count {
            cutoff = *candidates.select_nth_unstable_by(max_strong_count, |a, b| b.total_cmp(a)).1;
        }
        let is_forced = newton.objective.design.data().plan.uses_screening == Some(true);
        let includes_all = !is_forced && 2 * candidates.len().min(max_strong_count) > self.usable_block_count;
        newton.set_strong_set(|index| {
            includes_all || entry_lambdas[index] >= cutoff || self.kkt_violators[index]
        });
    }

    /// Returns the optimum on the strong set, and the absolute tolerance that it was solved to.
    fn solve_grid_point(&mut self, grid_point: GridPoint, monitor: &dyn Monitor) -> Result<(Solution, f64)> {
        if self.uses_subspace {
            let penalty = &self.penalty;
            let subspace = self.subspace.get_or_insert_with(|| SubspaceNewton::new(&mut self.newton));
            let tolerance = |newton: &ProximalNewton| {
                grid_point.tolerance * newton.compute_max_penalty_gradient(penalty, grid_point.lambda)
            };
            if subspace.minimize(&mut self.newton, grid_point.lambda, tolerance, monitor)? {
                self.lambda = grid_point.lambda;
                return Ok((self.newton.build_solution(grid_point.lambda, true), tolerance(&self.newton)));
            }
            self.uses_subspace = false;
            self.subspace = None;
            self.newton.refresh_hessian();
        }
        let lambda = grid_point.lambda;
        let previous = self.previous.take();
        let current = Snapshot {
            lambda: self.lambda,
            theta: self.newton.theta.clone(),
            gradient: self.newton.gradient.clone(),
        };
        if let Some(previous) = previous.filter(|previous| previous.lambda != current.lambda) {
            let is_active = |block: &Block, theta: &[f64]| {
                block.range().any(|index| theta[index] != 0.0 || previous.theta[index] != 0.0)
            };
            let is_near_threshold = |block: &Block| {
                block.compute_gradient_norm(&current.gradient)
                    >= block.compute_threshold(RETENTION_THRESHOLD * current.lambda)
            };
            if self.newton.objective.design.gram().is_none() {
                self.newton
                    .prune_working_set(|block, theta| is_active(block, theta) || is_near_threshold(block));
            }
            let ratio = ((lambda - current.lambda) / (current.lambda - previous.lambda)).clamp(-1.0, 2.0);
            let extrapolation = Extrapolation { ratio, theta: &previous.theta, gradient: &previous.gradient };
            self.newton.take_predictor_step(
                lambda,
                self.compute_absolute_tolerance(grid_point),
                extrapolation,
                monitor,
            )?;
        }
        let mut tolerance = self.compute_absolute_tolerance(grid_point);
        let mut certified = self.newton.minimize(lambda, tolerance, monitor)?;
        while certified && self.compute_absolute_tolerance(grid_point) < 0.9 * tolerance {
            tolerance = self.compute_absolute_tolerance(grid_point);
            certified = self.newton.minimize(lambda, tolerance, monitor)?;
        }
        self.lambda = lambda;
        self.previous = Some(current);
        Ok((self.newton.build_solution(lambda, certified), self.newton.clamp_tolerance(tolerance)))
    }

    /// Returns the KKT violation allowed at `grid_point`: a fraction of the penalty's largest gradient.
    fn compute_absolute_tolerance(&self, grid_point: GridPoint) -> f64 {
        let max_gradient = self.newton.compute_max_penalty_gradient(&self.penalty, grid_point.lambda);
        // Ridge has no gradient at zero, so its first solve has low accuracy.
        grid_point.tolerance
            * if max_gradient > 0.0 { max_gradient } else { grid_point.lambda.min(1e-3 * self.lambda_max) }
    }
}
