//! Chooses engines from the shape of a problem, wherever the data's [`SolverPlan`](crate::SolverPlan) leaves the
//! choice open. No choice depends on the thread count, so neither does a result.

use super::kernel_ridge::count_workspace_bytes;
use crate::data::{HessianStorage, RidgeSolver};
use crate::design::{Design, VariableLayout};
use crate::memory::count_matrix_bytes;
use crate::penalty::{Block, ElasticNetPenalty, is_unpenalized_feature};

/// A Hessian of more variables than this takes too much memory, unless the design has one anyway.
const MAX_DENSE_SIZE: usize = 8192;

/// A stored Hessian and its factor, with their spare capacity and the products that extend them, take this many
/// matrices of its size.
pub(super) const HESSIAN_MATRIX_COUNT: usize = 6;

/// A Hessian of more variables than this is stored only after coordinate descent has failed to converge.
pub(super) const MAX_PREFERRED_DENSE_SIZE: usize = 4096;

/// Whether a Hessian of `variable_count` variables may be stored.
pub(super) fn can_store_hessian(design: &Design, variable_count: usize) -> bool {
    let data = design.data();
    data.plan.hessian_storage != Some(HessianStorage::MatrixFree)
        && variable_count <= MAX_DENSE_SIZE
        && data.memory.can_afford(count_matrix_bytes(HESSIAN_MATRIX_COUNT, variable_count))
}

/// Returns the representation of the Hessian on `variables`, whose penalty is `blocks`. `has_exceeded_sweep_limit`
/// says that coordinate descent has already cost more than a stored Hessian would.
pub(super) fn choose_hessian_storage(
    design: &Design,
    variables: &[u32],
    blocks: &[Block],
    has_exceeded_sweep_limit: bool,
) -> HessianStorage {
    let is_faster = || {
        design.data().plan.hessian_storage.is_none()
            && !has_exceeded_sweep_limit
            && prefers_matrix_free(design, variables, blocks)
    };
    if design.gram().is_none() && (!can_store_hessian(design, variables.len()) || is_faster()) {
        HessianStorage::MatrixFree
    } else {
        HessianStorage::Dense
    }
}

fn prefers_matrix_free(design: &Design, variables: &[u32], blocks: &[Block]) -> bool {
    /// Any Hessian this small is cheap.
    const SMALL_SIZE: usize = 48;
    let variable_count = variables.len();
    let layout = VariableLayout::new(design);
    if variable_count <= SMALL_SIZE {
        return false;
    }
    let coordinates: Vec<usize> =
        variables.iter().filter_map(|&variable| layout.locate_variable(variable).1).collect();
    let matrix = design.matrix();
    let scaling = design.scaling();
    let stored_count = matrix
        .estimate_stored_count(coordinates.iter().map(|&coordinate| scaling.get_terms(coordinate)[0].0));
    let equation_count = design.row_count() * design.loss_properties().count_free_responses();
    // A ridge term soon outweighs a classifier's curvature, and sweeps then converge quickly.
    let is_well_conditioned =
        design.loss_properties().is_classifier() && blocks.iter().any(Block::has_l2_term);
    variable_count > MAX_PREFERRED_DENSE_SIZE
        || matrix.are_columns_low_density(variable_count, stored_count)
        || variable_count > equation_count * if is_well_conditioned { 1 } else { 4 }
}

/// Returns the engine for a path under `penalty`.
pub(crate) fn choose_ridge_solver(design: &Design, penalty: &ElasticNetPenalty) -> RidgeSolver {
    /// More rows than this make the eigendecomposition slower than iterating.
    const MAX_KERNEL_ROWS: usize = 4096;
    let data = design.data();
    let is_applicable = penalty.is_smooth()
        && design.loss_properties().is_least_squares
        && design.gram().is_none()
        && !design.iter_usable_features().any(|feature| is_unpenalized_feature(design, feature))
        && data.memory.can_afford(count_workspace_bytes(design));
    let is_faster = || {
        design.row_count() <= design.coordinate_count().min(MAX_KERNEL_ROWS)
            && !design.matrix().is_low_density()
    };
    if is_applicable && data.plan.ridge_solver.map_or_else(is_faster, |forced| forced == RidgeSolver::Kernel)
    {
        RidgeSolver::Kernel
    } else {
        choose_iterative_ridge_solver(design, penalty)
    }
}

/// As [`choose_ridge_solver`], among the engines that improve on a starting point.
pub(super) fn choose_iterative_ridge_solver(design: &Design, penalty: &ElasticNetPenalty) -> RidgeSolver {
    /// Any Hessian this small is cheap.
    const MAX_DIRECT_VARIABLES: usize = 128;
    let is_applicable = penalty.is_smooth() && design.gram().is_none();
    let is_faster =
        design.coordinate_count() * design.loss_properties().response_count > MAX_DIRECT_VARIABLES;
    if is_applicable
        && design.data().plan.ridge_solver.map_or(is_faster, |forced| forced == RidgeSolver::Subspace)
    {
        RidgeSolver::Subspace
    } else {
        RidgeSolver::ProximalNewton
    }
}

/// Returns the index at which the second segment begins, if `lambdas` are worth splitting. Later points have more
/// features, so the second segment is the shorter.
pub(crate) fn find_split_index(design: &Design, lambdas: &[f64]) -> Option<usize> {
    const MIN_POINT_COUNT: usize = 20;
    /// Paths on tall data reach a plateau by this fraction of their first λ.
    const PLATEAU_FRACTION: f64 = 1e-3;
    /// Passes over tall columns with this many values are parallel already, and are bound by memory bandwidth.
    const MEMORY_BOUND_VALUE_COUNT: usize = 1 << 21;
    if let Some(is_forced) = design.data().plan.splits_path {
        return (is_forced && lambdas.len() > 1).then_some(lambdas.len() / 2);
    }
    let point_count = lambdas.partition_point(|&lambda| lambda >= PLATEAU_FRACTION * lambdas[0]);
    let row_count = design.row_count();
    let column_count = design.data().column_count();
    // A classifier stops gaining features sooner.
    let saturation = if design.loss_properties().is_classifier() { 0.06 } else { 0.0 };
    let split_fraction = match design.gram().is_none().then(|| design.matrix()) {
        Some(matrix) if matrix.is_low_density() => 0.89 - saturation,
        Some(matrix)
            if row_count > column_count
                && matrix.estimate_stored_count(0..column_count as u32) > MEMORY_BOUND_VALUE_COUNT =>
        {
            return None;
        }
        Some(_) if row_count < column_count => 0.71 - saturation,
        _ => 0.62,
    };
    (point_count >= MIN_POINT_COUNT).then_some((split_fraction * point_count as f64) as usize)
}
