//! Cyclic block coordinate descent on a matrix-free subproblem, with subspace acceleration after every few sweeps.
//!
//! A single variable is updated by soft thresholding: x ← S(d·x − g, l1)/(d + l2), where g is the model's gradient
//! and d the Hessian's diagonal entry. A group takes a proximal step under a diagonal majoriser of its Hessian.

use super::Subproblem;
use super::acceleration::SubspaceAccelerator;
use super::matrix_free::{MatrixFreeIterate, MatrixFreeSubproblem};
use crate::error::Result;
use crate::linalg::kernels::infinity_norm;
use crate::monitor::Monitor;
use crate::penalty::Block;

/// Blocks at zero are visited once in this many sweeps.
const FULL_SWEEP_INTERVAL: usize = 4;
/// Acceleration costs about as much as a sweep, so it runs once in this many sweeps.
const ACCELERATION_INTERVAL: usize = 2;
/// After a sweep, the few short columns with the largest violations get up to this many extra sweeps.
const MAX_EXTRA_SWEEPS: usize = 6;
/// A column of fewer values than this is short: updating it costs less than a branch on whether to.
const SHORT_COLUMN_LENGTH: usize = 24;

impl MatrixFreeSubproblem {
    /// Minimises over each of `blocks` in turn. Writes their violations before the update to `violations`, and
    /// returns the largest.
    fn sweep(
        &self,
        blocks: &[Block],
        subproblem: &Subproblem,
        iterate: &mut MatrixFreeIterate,
        violations: &mut Vec<f64>,
    ) -> f64 {
        violations.resize(blocks.len(), 0.0);
        let mut remaining = &mut violations[..];
        let response = |block: &Block| self.get_response(block.start as usize);
        for run in blocks.chunk_by(|a, b| self.response_count() == 1 || response(a) == response(b)) {
            let violations = remaining.split_off_mut(..run.len()).unwrap_or_default();
            self.with_others_fixed(response(&run[0]), iterate, |iterate| {
                self.sweep_response(run, subproblem, iterate, violations)
            });
        }
        infinity_norm(violations)
    }

    fn sweep_response(
        &self,
        blocks: &[Block],
        subproblem: &Subproblem,
        iterate: &mut MatrixFreeIterate,
        violations: &mut [f64],
    ) {
        let mut gradient = Vec::new();
        let mut updated = Vec::new();
        for (block, violation) in blocks.iter().zip(violations) {
            if block.len == 1 {
                let variable = block.start as usize;
                let x = iterate.x[variable];
                let gradient =
                    subproblem.gradient[variable] + self.compute_gradient_change(variable, &iterate.e);
                let updated = block.minimize_scalar(x, gradient, self.diagonal[variable]);
                *violation = block.compute_step_violation(updated - x, self.diagonal[variable]);
                if self.count_stored(variable) < SHORT_COLUMN_LENGTH
                    || *violation > 0.1 * subproblem.tolerance
                    || updated == 0.0
                {
                    self.set_variable(variable, updated, iterate);
                }
                continue;
            }
            gradient.resize(iterate.x.len(), 0.0);
            for variable in block.range() {
                gradient[variable] =
                    subproblem.gradient[variable] + self.compute_gradient_change(variable, &iterate.e);
            }
            *violation = block.compute_violation(&iterate.x, &gradient);
            if block.propose_update(
                &iterate.x,
                &gradient,
                &self.diagonal,
                0.1 * subproblem.tolerance,
                &mut updated,
            ) {
                for (variable, &value) in block.range().zip(&updated) {
                    self.set_variable(variable, value, iterate);
                }
            }
        }
    }

    /// Moves `x` towards the minimiser of `subproblem`. Returns whether it converged within `max_sweeps`.
    pub fn minimize(
        &self,
        subproblem: &Subproblem,
        x: &mut [f64],
        max_sweeps: usize,
        monitor: &dyn Monitor,
    ) -> Result<bool> {
        let mut iterate = self.create_iterate(&subproblem.origin);
        for variable in (0..x.len()).filter(|&variable| x[variable] != subproblem.origin[variable]) {
            self.set_variable(variable, x[variable], &mut iterate);
        }
        let mut active_blocks = Vec::new();
        let mut violations = Vec::new();
        let mut accelerator = SubspaceAccelerator::new(&iterate);
        for sweep in 0..max_sweeps {
            monitor.check_cancelled()?;
            let is_full_sweep = sweep % FULL_SWEEP_INTERVAL == 0;
            let blocks = if is_full_sweep { subproblem.blocks } else { &active_blocks };
            let max_violation = self.sweep(blocks, subproblem, &mut iterate, &mut violations);
            if max_violation <= subproblem.tolerance {
                x.copy_from_slice(&iterate.x);
                return Ok(true);
            }
            // Rare columns with rows in common converge slowly, but interact only with each other.
            let threshold = (0.3 * subproblem.tolerance).max(0.1 * max_violation);
            let unconverged_blocks = filter_blocks(blocks, |index, block| {
                (violations[index] > threshold)
                    & (self.count_stored(block.start as usize) < SHORT_COLUMN_LENGTH)
            });
            let extra_sweep_count =
                if 3 * unconverged_blocks.len() < blocks.len() { MAX_EXTRA_SWEEPS } else { 0 };
            for _ in 0..extra_sweep_count {
                if self.sweep(&unconverged_blocks, subproblem, &mut iterate, &mut violations) < threshold {
                    break;
                }
            }
            if is_full_sweep {
                active_blocks =
                    filter_blocks(subproblem.blocks, |_, block| block.count_active(&iterate.x) > 0);
            }
            if (sweep + 1) % ACCELERATION_INTERVAL == 0 {
                accelerator.accelerate(self, subproblem, &mut iterate);
            }
        }
        x.copy_from_slice(&iterate.x);
        Ok(false)
    }
}

/// Returns the `blocks` that satisfy `predicate`, without a branch to mispredict.
fn filter_blocks(blocks: &[Block], predicate: impl Fn(usize, &Block) -> bool) -> Vec<Block> {
    let mut indices = vec![0; blocks.len()];
    let mut count = 0;
    for (index, block) in blocks.iter().enumerate() {
        indices[count] = index as u32;
        count += usize::from(predicate(index, block));
    }
    indices[..count].iter().map(|&index| blocks[index as usize]).collect()
}
