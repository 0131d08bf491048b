//! Exact line search on a quadratic model plus the penalty.
//!
//! The search follows the projected path x + t·d, on which a variable or group that reaches a breakpoint at zero
//! stays there. It ends at the first local minimum.

use super::stored_hessian::StoredHessian;
use crate::linalg::kernels::{add_scaled, dot, norm};
use crate::penalty::{Block, RayDerivative};

/// The largest t, as a multiple of the Newton step.
const MAX_STEP_SIZE: f64 = 16.0;

/// A group that has shrunk to this fraction of its norm is treated as having reached its breakpoint.
const VANISHING_FRACTION: f64 = 0.05;

/// A direction d, and Hd.
pub(super) struct Direction {
    pub step: Vec<f64>,
    pub hessian_product: Vec<f64>,
}

/// Moves `x` and the model's `gradient` to the first minimum. Returns whether any variable reached zero.
pub(super) fn minimize_along_direction(
    hessian: &StoredHessian,
    blocks: &[Block],
    mut direction: Direction,
    x: &mut [f64],
    gradient: &mut [f64],
) -> bool {
    let nonsmooth_blocks = blocks.iter().filter(|block| block.has_scalar_breakpoint());
    let shrinking_variables = nonsmooth_blocks
        .map(|block| block.range().end - 1)
        .filter(|&variable| x[variable] * direction.step[variable] < 0.0);
    let mut breakpoints: Vec<(f64, usize)> = shrinking_variables
        .map(|variable| (-x[variable] / direction.step[variable], variable))
        .filter(|breakpoint| breakpoint.0 < MAX_STEP_SIZE)
        .collect();
    breakpoints.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let block_norm = |block: &Block, x: &[f64]| norm(&x[block.range()]);
    let groups = Vec::from_iter(
        blocks.iter().filter(|block| block.has_group_norm()).map(|block| (block, block_norm(block, x))),
    );
    let mut breakpoints = breakpoints.into_iter().peekable();
    let mut total_step_size = 0.0;
    let mut has_hit_breakpoint = false;
    loop {
        let end = breakpoints.peek().map_or(MAX_STEP_SIZE, |breakpoint| breakpoint.0);
        let Direction { step, hessian_product } = &direction;
        let step_size = RayDerivative::new(blocks, x, step, dot(gradient, step), dot(hessian_product, step))
            .find_root(end - total_step_size);
        add_scaled(x, step_size, &direction.step);
        add_scaled(gradient, step_size, &direction.hessian_product);
        let is_at_end = step_size >= end - total_step_size;
        total_step_size = if is_at_end { end } else { total_step_size + step_size };
        let has_vanished = |&&(block, initial_norm): &&(&Block, f64)| {
            (f64::MIN_POSITIVE..VANISHING_FRACTION * initial_norm).contains(&block_norm(block, x))
        };
        let zeroed_variables = match (breakpoints.next_if(|_| is_at_end), groups.iter().find(has_vanished)) {
            (Some((_, variable)), _) => variable..variable + 1,
            (_, Some((block, _))) => block.range(),
            _ => return has_hit_breakpoint,
        };
        for variable in zeroed_variables {
            add_scaled(gradient, -x[variable], hessian.column(variable));
            add_scaled(&mut direction.hessian_product, -direction.step[variable], hessian.column(variable));
            x[variable] = 0.0;
            direction.step[variable] = 0.0;
            has_hit_breakpoint = true;
        }
    }
}
