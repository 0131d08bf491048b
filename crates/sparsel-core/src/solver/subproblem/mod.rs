//! The subproblem of one proximal Newton step: a quadratic model of the loss, plus the penalty.

mod stored_hessian;
mod exact_line_search;
mod dense;
mod matrix_free;
mod acceleration;
mod coordinate_descent;
mod quadratic_model;

pub(super) use self::dense::DenseSubproblem;
pub(super) use self::quadratic_model::QuadraticModel;

use crate::penalty::Block;

/// Minimise gᵀδ + δᵀHδ/2 + penalty(x) over x = origin + δ, until no block's violation exceeds `tolerance`.
pub(super) struct Subproblem<'a> {
    pub blocks: &'a [Block],
    pub origin: Vec<f64>,
    pub gradient: Vec<f64>,
    pub tolerance: f64,
}
