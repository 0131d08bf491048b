//! The subproblem with a stored Hessian H, solved by coordinate descent and an active-set Newton method.
//!
//! Coordinate descent lets blocks enter, and is all that well-conditioned problems need. Otherwise Newton steps
//! solve (H + E)d = −r on the active set, where the penalty is smooth. Here r is the objective's gradient, and E is
//! the penalty's Hessian as it was when each block joined the Cholesky factor.

use faer::MatRef;

use super::Subproblem;
use super::exact_line_search::{Direction, minimize_along_direction};
use super::stored_hessian::StoredHessian;
use crate::error::Result;
use crate::linalg::kernels::{add_combination, dot, norm};
use crate::linalg::{ResizableMatrix, UpdatableCholesky, retry_with_jitter};
use crate::monitor::Monitor;
use crate::penalty::{Block, PenaltyHessian, compute_max_violation};
use crate::solver::hessian::ObjectiveHessian;
use crate::solver::stall::StallDetector;

const MAX_STALLED_ITERATIONS: usize = 60;
/// A sweep is slow if it leaves more than this fraction of the violation.
const SLOW_SWEEP_RATIO: f64 = 0.4;
/// Newton steps take over after this many slow sweeps.
const MAX_SLOW_SWEEPS: usize = 6;
/// Factorising n variables costs about as much as n / `STEPS_PER_FACTOR` Newton steps.
const STEPS_PER_FACTOR: usize = 70;
/// Added to the diagonal, relative to it, so that dependent variables have a factor.
const INITIAL_JITTER: f64 = 1e-12;

/// The Hessian and the Cholesky factor on its active set.
#[derive(Default)]
pub(in crate::solver) struct DenseSubproblem<'a> {
    hessian: StoredHessian<'a>,
    /// Bounds on each block's Hessian, for coordinate descent.
    diagonal: Vec<f64>,
    factor: UpdatableCholesky,
    /// For each block, how many of its variables the factor holds.
    factored_counts: Vec<u32>,
    /// E on a block is diag(`isotropic`) − `radial`·`radial`ᵀ.
    isotropic: Vec<f64>,
    radial: Vec<f64>,
    slow_sweep_count: usize,
    /// Newton steps that did not converge on the active set since the factor was last recomputed.
    inexact_step_count: usize,
}

impl<'a> DenseSubproblem<'a> {
    /// Returns the model with this complete `hessian`. Its rows' absolute sums within a block majorise that block.
    pub fn new(hessian: MatRef<f64>, blocks: &[Block]) -> Self {
        let zeros = vec![0.0; hessian.nrows()];
        let mut diagonal = zeros.clone();
        let mut matrix = ResizableMatrix::default();
        for (block, variable) in
            blocks.iter().flat_map(|block| block.range().map(move |variable| (block, variable)))
        {
            diagonal[variable] = block
                .range()
                .map(|other| hessian[(other, variable)].abs())
                .sum::<f64>()
                .max(f64::MIN_POSITIVE);
        }
        matrix.append_border(hessian);
        let factored_counts = vec![0; blocks.len()];
        Self {
            hessian: StoredHessian { matrix, gram_design: None },
            diagonal,
            factored_counts,
            isotropic: zeros.clone(),
            radial: zeros,
            ..Self::default()
        }
    }

    /// Appends the `variables` and `blocks` beyond those that it has.
    pub fn extend(
        &mut self,
        objective_hessian: &ObjectiveHessian<'a>,
        variables: &[u32],
        blocks: &[Block],
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let old_count = self.diagonal.len();
        let variable_count = variables.len();
        let design = objective_hessian.design;
        if design.gram().is_some() && variables.iter().copied().eq(0..design.coordinate_count() as u32) {
            self.hessian = StoredHessian { matrix: ResizableMatrix::default(), gram_design: Some(design) };
            self.factor.reserve(variable_count);
        } else {
            self.hessian.matrix.append_border(
                objective_hessian
                    .try_compute_submatrix(variables, &variables[old_count..], monitor)?
                    .as_ref(),
            );
        }
        self.diagonal.extend(
            (old_count..variable_count)
                .map(|variable| self.hessian.column(variable)[variable].max(f64::MIN_POSITIVE)),
        );
        for block in blocks[self.factored_counts.len()..].iter().filter(|block| block.len > 1) {
            objective_hessian.majorize(block, variables, &mut self.diagonal);
        }
        self.factored_counts.resize(blocks.len(), 0);
        self.isotropic.resize(variable_count, 0.0);
        self.radial.resize(variable_count, 0.0);
        Ok(())
    }

    /// Removes every variable, but keeps the allocations and the count of slow sweeps.
    pub fn clear(&mut self) {
        self.hessian.matrix.resize(0);
        self.hessian.gram_design = None;
        self.diagonal.clear();
        self.factored_counts.clear();
        self.factor.clear();
    }

    /// Moves `x` to the minimiser of `subproblem`.
    pub fn minimize(&mut self, subproblem: Subproblem, x: &mut [f64], monitor: &dyn Monitor) -> Result<()> {
        let Subproblem { blocks, origin, mut gradient, tolerance } = subproblem;
        let moved = (0..x.len()).filter(|&variable| x[variable] != origin[variable]);
        add_combination(
            &mut gradient,
            moved.map(|variable| (x[variable] - origin[variable], self.hessian.column(variable))),
        );
        let mut previous_violation = f64::INFINITY;
        let mut has_hit_breakpoint = false;
        let mut stall_detector = StallDetector::new(MAX_STALLED_ITERATIONS);
        for iteration in 0.. {
            let max_violation = compute_max_violation(blocks, x, &gradient);
            if max_violation <= tolerance
                || max_violation.is_nan()
                || stall_detector.detect_stall(max_violation)
            {
                break;
            }
            monitor.check_cancelled()?;
            if self.slow_sweep_count < MAX_SLOW_SWEEPS {
                self.slow_sweep_count += usize::from(max_violation > SLOW_SWEEP_RATIO * previous_violation);
                self.sweep(blocks, x, &mut gradient, 0.25 * tolerance, |_, _| true);
                previous_violation = max_violation;
                continue;
            }
            // Until the active set is stable, a block that has just left would re-enter at once.
            if !has_hit_breakpoint || iteration % 8 == 0 {
                self.sweep(blocks, x, &mut gradient, 0.25 * tolerance, |block, x| {
                    block.has_group_norm() || block.count_active(x) < block.len
                });
            }
            self.update_factor(blocks, x, monitor)?;
            let direction = self.compute_direction(blocks, x, &gradient);
            has_hit_breakpoint = minimize_along_direction(&self.hessian, blocks, direction, x, &mut gradient);
            let is_unconverged = |block: &Block| {
                block.count_active(x) > 0 && block.compute_violation(x, &gradient) > tolerance
            };
            self.inexact_step_count += usize::from(!has_hit_breakpoint && blocks.iter().any(is_unconverged));
        }
        Ok(())
    }

    /// Minimises over each block that satisfies `predicate` in turn, if its violation exceeds `tolerance`.
    fn sweep(
        &self,
        blocks: &[Block],
        x: &mut [f64],
        gradient: &mut [f64],
        tolerance: f64,
        predicate: impl Fn(&Block, &[f64]) -> bool,
    ) {
        let mut updated = Vec::new();
        for block in blocks {
            if predicate(block, x)
                && block.propose_update(x, gradient, &self.diagonal, tolerance, &mut updated)
            {
                add_combination(
                    gradient,
                    block
                        .range()
                        .zip(&updated)
                        .map(|(variable, value)| (value - x[variable], self.hessian.column(variable))),
                );
                x[block.range()].copy_from_slice(&updated);
            }
        }
    }

    /// Updates the factor to cover the active set of `x`.
    fn update_factor(&mut self, blocks: &[Block], x: &[f64], monitor: &dyn Monitor) -> Result<()> {
        if self.inexact_step_count * STEPS_PER_FACTOR > self.factor.members.len() {
            self.inexact_step_count = 0;
            self.factor.clear();
        }
        let mut block_indices = vec![0; x.len()];
        for (index, block) in blocks.iter().enumerate() {
            block_indices[block.range()].fill(index);
        }
        let active_counts: Vec<u32> = blocks.iter().map(|block| block.count_active(x)).collect();
        self.factor.retain(|member| {
            active_counts[block_indices[member]] == self.factored_counts[block_indices[member]]
        });
        let outcome = retry_with_jitter(INITIAL_JITTER, |jitter| {
            if self.factor.members.is_empty() {
                self.factored_counts.fill(0);
            }
            let mut new_variables = Vec::new();
            for (index, block) in blocks
                .iter()
                .enumerate()
                .filter(|&(index, _)| active_counts[index] != self.factored_counts[index])
            {
                let block_norm = norm(&x[block.range()]);
                let PenaltyHessian { isotropic, radial } = block.compute_hessian(x);
                for variable in block.range().take(active_counts[index] as usize) {
                    self.isotropic[variable] =
                        isotropic * (1.0 + 1e-3 * jitter) + jitter * self.diagonal[variable];
                    self.radial[variable] =
                        if block.has_group_norm() { radial.sqrt() * x[variable] / block_norm } else { 0.0 };
                    new_variables.push(variable);
                }
            }
            self.factored_counts.clone_from(&active_counts);
            let (isotropic, radial) = (&self.isotropic, &self.radial);
            let penalty =
                |a: usize, b: usize| if a == b { isotropic[a] } else { 0.0 } - radial[a] * radial[b];
            let entry = |a: usize, b: usize| {
                self.hessian.column(b)[a]
                    + if block_indices[a] == block_indices[b] { penalty(a, b) } else { 0.0 }
            };
            self.factor
                .try_append(&new_variables, entry, monitor)
                .map(|is_factored| is_factored.then_some(()))
        })?;
        if outcome.is_none() {
            self.factored_counts.fill(0);
        }
        Ok(())
    }

    /// Solves (H + E)d = −r on the active set. There Hd is then −r − Ed, which needs no matrix product.
    fn compute_direction(&self, blocks: &[Block], x: &[f64], gradient: &[f64]) -> Direction {
        let mut step = vec![0.0; x.len()];
        let mut hessian_product = vec![0.0; x.len()];
        let iter_active_ranges = || {
            blocks
                .iter()
                .zip(&self.factored_counts)
                .map(|(block, &len)| (block, block.start as usize..(block.start + len) as usize))
        };
        for (block, active_range) in iter_active_ranges().filter(|(_, active_range)| !active_range.is_empty())
        {
            let shrinkage = block.compute_shrinkage(x);
            for variable in active_range {
                hessian_product[variable] = -(gradient[variable] + shrinkage * x[variable]);
            }
        }
        let mut solution: Vec<f64> =
            self.factor.members.iter().map(|&variable| hessian_product[variable]).collect();
        self.factor.solve(&mut solution);
        for (&variable, value) in self.factor.members.iter().zip(solution) {
            step[variable] = value;
        }
        for (block, active_range) in iter_active_ranges() {
            let radial_product = if block.has_group_norm() {
                dot(&self.radial[active_range.clone()], &step[active_range.clone()])
            } else {
                0.0
            };
            for variable in active_range.clone() {
                hessian_product[variable] -=
                    self.isotropic[variable] * step[variable] - self.radial[variable] * radial_product;
            }
            let inactive_range = active_range.end..block.range().end;
            for variable in inactive_range {
                hessian_product[variable] = dot(self.hessian.column(variable), &step);
            }
        }
        Direction { step, hessian_product }
    }
}
