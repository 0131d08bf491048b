//! Dense matrix products, split into panels so that their rounding doesn't depend on the thread count.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

/// Results are split into panels of this many columns, each computed by one thread.
pub(super) const PANEL_WIDTH: usize = 192;

/// The lower triangle of `out` += aᵀa.
pub(crate) fn add_gram(out: MatMut<f64>, a: MatRef<f64>) {
    out.par_col_chunks_mut(PANEL_WIDTH).enumerate().with_max_len(1).for_each(|(index, panel)| {
        let (start, width) = (index * PANEL_WIDTH, panel.ncols());
        let (diagonal, below) = panel.get_mut(start.., ..).split_at_row_mut(width);
        let (panel_columns, later_columns) = a.get(.., start..).split_at_col(width);
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        triangular::matmul(
            diagonal,
            lower,
            Accum::Add,
            panel_columns.transpose(),
            full,
            panel_columns,
            full,
            1.0,
            Par::Seq,
        );
        matmul(below, Accum::Add, later_columns.transpose(), panel_columns, 1.0, Par::Seq);
    });
}

/// `out` += ab.
pub(crate) fn add_product(out: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
    let panels = out.par_row_chunks_mut(PANEL_WIDTH).zip(a.par_row_chunks(PANEL_WIDTH));
    panels.for_each(|(out, a)| matmul(out, Accum::Add, a, b, 1.0, Par::Seq));
}

/// Returns the matrix product ab.
pub(crate) fn multiply_matrices(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(a.nrows(), b.ncols());
    add_product(out.as_mut(), a, b);
    out
}

/// Copies the lower triangle of a square matrix over its upper triangle.
pub(crate) fn mirror_lower_triangle(mut square: MatMut<f64>) {
    const BLOCK_WIDTH: usize = 16;
    let size = square.nrows();
    for block_start in (0..size).step_by(BLOCK_WIDTH) {
        for row in block_start..size {
            for column in block_start..row.min(block_start + BLOCK_WIDTH) {
                *square.rb_mut().get_mut(column, row) = *square.rb().get(row, column);
            }
        }
    }
}
