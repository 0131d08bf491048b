//! The quadratic model of the loss on the working set, dense or matrix-free, whichever is cheaper.

use super::Subproblem;
use super::dense::DenseSubproblem;
use super::matrix_free::MatrixFreeSubproblem;
use crate::data::HessianStorage;
use crate::error::Result;
use crate::memory::{Reservation, count_matrix_bytes};
use crate::monitor::Monitor;
use crate::solver::hessian::ObjectiveHessian;
use crate::solver::objective::SmoothObjective;
use crate::solver::plan::{
    HESSIAN_MATRIX_COUNT, MAX_PREFERRED_DENSE_SIZE, can_store_hessian, choose_hessian_storage,
};
use crate::solver::working_set::WorkingSet;

/// The bounds on the sweep limit of one matrix-free solve.
const MIN_SWEEPS: usize = 40;
const MAX_SWEEPS: usize = 2000;
/// A dense Hessian of n variables costs about n / `EVALUATIONS_PER_HESSIAN` evaluations of the loss.
const EVALUATIONS_PER_HESSIAN: usize = 40;

/// The model, built when it is first needed and extended as the working set grows.
#[derive(Default)]
pub(in crate::solver) struct QuadraticModel<'a> {
    hessian: Option<ObjectiveHessian<'a>>,
    dense: DenseSubproblem<'a>,
    matrix_free: MatrixFreeSubproblem,
    is_matrix_free: bool,
    /// Whether sweeps have once cost more than a Hessian would, as they do on correlated columns.
    has_exceeded_sweep_limit: bool,
    variable_count: usize,
    block_count: usize,
    /// The peak memory of the two forms, which keep their allocations when cleared.
    reservation: Option<Reservation>,
    dense_bytes: usize,
    matrix_free_bytes: usize,
}

impl<'a> QuadraticModel<'a> {
    /// Drops the model, so that the next step rebuilds it where the loss was last evaluated.
    pub fn discard(&mut self) {
        self.hessian = None;
        self.dense.clear();
        self.matrix_free.clear();
        self.variable_count = 0;
        self.block_count = 0;
    }

    pub fn is_matrix_free(&self) -> bool {
        self.is_matrix_free
    }

    /// Returns the cost of rebuilding the model, in evaluations of the loss.
    pub fn estimate_rebuild_cost(&self) -> usize {
        if self.is_matrix_free { 0 } else { 1 + self.variable_count / EVALUATIONS_PER_HESSIAN }
    }

    /// Whether adding variables costs a pass over tall columns, so that they are best added many at a time.
    pub fn is_growth_expensive(&self, objective: &SmoothObjective) -> bool {
        !self.is_matrix_free
            && objective.design.gram().is_none()
            && 2 * objective.layout.coordinate_count < objective.design.row_count()
    }

    /// Moves `x` to the minimiser of `subproblem`, which is posed on the working set, unless it reaches the sweep
    /// limit. Returns whether it converged.
    pub fn minimize(
        &mut self,
        objective: &SmoothObjective<'a>,
        working_set: &WorkingSet,
        subproblem: Subproblem,
        x: &mut [f64],
        monitor: &dyn Monitor,
    ) -> Result<bool> {
        let variables = &working_set.variables;
        if self.block_count < subproblem.blocks.len() {
            if self.variable_count == 0 || !self.is_matrix_free {
                let storage = choose_hessian_storage(
                    objective.design,
                    variables,
                    subproblem.blocks,
                    self.has_exceeded_sweep_limit,
                );
                self.is_matrix_free = storage == HessianStorage::MatrixFree;
            }
            self.reserve_memory(objective, variables)?;
            let hessian = self.hessian.get_or_insert_with(|| ObjectiveHessian::new(objective));
            if self.is_matrix_free {
                self.matrix_free.extend(hessian, variables, subproblem.blocks);
            } else {
                self.dense.extend(hessian, variables, subproblem.blocks, monitor)?;
            }
            self.variable_count = variables.len();
            self.block_count = subproblem.blocks.len();
        }
        if !self.is_matrix_free {
            return self.dense.minimize(subproblem, x, monitor).map(|()| true);
        }
        let break_even_sweeps = (estimate_dense_cost(self.variable_count)
            / self.matrix_free.estimate_sweep_cost())
        .clamp(MIN_SWEEPS, MAX_SWEEPS);
        let has_fallback = can_store_hessian(objective.design, self.variable_count);
        let max_sweeps = if self.variable_count > MAX_PREFERRED_DENSE_SIZE || !has_fallback {
            MAX_SWEEPS
        } else {
            break_even_sweeps
        };
        let has_converged = self.matrix_free.minimize(&subproblem, x, max_sweeps, monitor)?;
        if has_converged || !has_fallback {
            return Ok(has_converged);
        }
        self.has_exceeded_sweep_limit = true;
        self.discard();
        self.minimize(objective, working_set, subproblem, x, monitor)
    }

    /// Reserves the memory of the current form for `variables`. A Gram matrix's is in the baseline already.
    fn reserve_memory(&mut self, objective: &SmoothObjective, variables: &[u32]) -> Result<()> {
        if objective.design.gram().is_some() {
            return Ok(());
        }
        if self.is_matrix_free {
            self.matrix_free_bytes =
                self.matrix_free_bytes.max(self.matrix_free.count_bytes(objective, variables));
        } else {
            self.dense_bytes =
                self.dense_bytes.max(count_matrix_bytes(HESSIAN_MATRIX_COUNT, variables.len()));
        }
        let bytes = self.dense_bytes + self.matrix_free_bytes;
        match &mut self.reservation {
            Some(reservation) => reservation.grow_to(bytes)?,
            None => self.reservation = Some(objective.design.data().memory.reserve(bytes)?),
        }
        Ok(())
    }
}

/// Estimates the multiplications of a dense solve on `variable_count` variables, with amortised factor updates.
fn estimate_dense_cost(variable_count: usize) -> usize {
    variable_count * variable_count * (30 + variable_count / 50)
}
