//! The Cholesky factorisation A = LLᵀ, and solves and inverses through it.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
use rayon::prelude::*;

use super::products::{PANEL_WIDTH, mirror_lower_triangle};
use crate::error::Result;
use crate::monitor::Monitor;

/// Returns how many columns of a Cholesky factor of `size` rows to compute between two checks for cancellation.
pub(crate) fn choose_block_width(size: usize) -> usize {
    /// About a third of a second.
    const FLOPS_PER_BLOCK: usize = 1 << 33;
    const MIN_WIDTH: usize = 32;
    (FLOPS_PER_BLOCK / (size * size).max(1)).max(MIN_WIDTH)
}

/// Overwrites the lower triangle of `matrix` with its Cholesky factor, and returns whether it is positive definite.
pub(crate) fn factor_cholesky(mut matrix: MatMut<f64>, monitor: &dyn Monitor) -> Result<bool> {
    let parallelism = faer::get_global_parallelism();
    while matrix.nrows() > 0 {
        monitor.check_cancelled()?;
        let width = choose_block_width(matrix.nrows()).min(matrix.nrows());
        let (mut diagonal, _, mut below, mut trailing) = matrix.split_at_mut(width, width);
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(width, parallelism, Default::default()));
        let stack = MemStack::new(&mut scratch);
        if cholesky_in_place(diagonal.rb_mut(), Default::default(), parallelism, stack, Default::default())
            .is_err()
        {
            return Ok(false);
        }
        solve_lower_triangular_in_place(diagonal.rb(), below.rb_mut().transpose_mut(), parallelism);
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let below = below.rb();
        triangular::matmul(
            trailing.rb_mut(),
            lower,
            Accum::Add,
            below,
            full,
            below.transpose(),
            full,
            -1.0,
            parallelism,
        );
        matrix = trailing;
    }
    Ok(true)
}

/// Returns (LLᵀ)⁻¹·`right_hand_side` as one column, where L is the lower triangle of `factor`.
pub(crate) fn solve_factored(factor: MatRef<f64>, right_hand_side: &[f64]) -> Mat<f64> {
    let mut solution = MatRef::from_column_major_slice(right_hand_side, right_hand_side.len(), 1).to_owned();
    solve_lower_triangular_in_place(factor, solution.as_mut(), Par::Seq);
    solve_upper_triangular_in_place(factor.transpose(), solution.as_mut(), Par::Seq);
    solution
}

/// Returns (M + `ridge`·I)⁻¹ for a symmetric M given by its lower triangle, if that is positive definite.
fn invert_positive_definite(lower: MatRef<f64>, ridge: f64) -> Option<Mat<f64>> {
    use faer::linalg::cholesky::llt::inverse::{inverse, inverse_scratch};

    let size = lower.nrows();
    let mut factor = lower.to_owned();
    for index in 0..size {
        factor[(index, index)] += ridge;
    }
    let factor_scratch = cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(factor_scratch.or(inverse_scratch::<f64>(size, Par::Seq)));
    let stack = MemStack::new(&mut scratch);
    let mut out = Mat::zeros(size, size);
    cholesky_in_place(factor.as_mut(), Default::default(), Par::Seq, stack, Default::default()).ok()?;
    inverse(out.as_mut(), factor.as_ref(), Par::Seq, stack);
    mirror_lower_triangle(out.as_mut());
    Some(out)
}

/// As [`invert_positive_definite`], but fails if `monitor` cancels.
pub(crate) fn try_invert_positive_definite(
    lower: MatRef<f64>,
    ridge: f64,
    monitor: &dyn Monitor,
) -> Result<Option<Mat<f64>>> {
    let size = lower.nrows();
    if choose_block_width(size) >= 2 * size {
        monitor.check_cancelled()?;
        return Ok(invert_positive_definite(lower, ridge));
    }
    let mut factor = lower.to_owned();
    for index in 0..size {
        factor[(index, index)] += ridge;
    }
    if !factor_cholesky(factor.as_mut(), monitor)? {
        return Ok(None);
    }
    // The inverse's trailing block is the inverse of L₂₂L₂₂ᵀ, so each panel needs only the factor from its diagonal on.
    let mut inverse = Mat::identity(size, size);
    inverse.par_col_chunks_mut(PANEL_WIDTH).enumerate().with_max_len(1).try_for_each(|(index, panel)| {
        let start = index * PANEL_WIDTH;
        let trailing = factor.get(start.., start..);
        let mut panel = panel.get_mut(start.., ..);
        monitor.check_cancelled()?;
        solve_lower_triangular_in_place(trailing, panel.rb_mut(), Par::Seq);
        solve_upper_triangular_in_place(trailing.transpose(), panel, Par::Seq);
        Ok(())
    })?;
    mirror_lower_triangle(inverse.as_mut());
    Ok(Some(inverse))
}

/// Returns M⁻¹·`right_hand_side` for a small symmetric M given by its `lower` triangle, if M is positive definite.
pub(crate) fn solve_positive_definite(lower: MatRef<f64>, right_hand_side: &[f64]) -> Option<Vec<f64>> {
    let solution = lower.llt(Side::Lower).ok()?.solve(MatRef::from_column_major_slice(
        right_hand_side,
        right_hand_side.len(),
        1,
    ));
    Some(solution.col_as_slice(0).to_vec())
}

/// Factors a matrix that rounding may have left indefinite. `factor` adds its argument, the jitter, to the diagonal
/// on a scale of its choice, and returns `None` if the factorisation fails. The jitter then grows from `initial_jitter`.
pub(crate) fn retry_with_jitter<T, E>(
    initial_jitter: f64,
    mut factor: impl FnMut(f64) -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    const GROWTH: f64 = 1e3;
    const MAX_ATTEMPTS: usize = 5;
    let jitters = std::iter::successors(Some(initial_jitter), |jitter| Some(jitter * GROWTH));
    jitters.take(MAX_ATTEMPTS).find_map(|jitter| factor(jitter).transpose()).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;
    use crate::monitor::{SecondPollMonitor, Unwatched};

    #[test]
    fn blocked_cholesky_is_exact_and_cancellable() {
        // The factor of min(i, j) + 1 is a lower triangle of ones.
        const SIZE: usize = 2200;
        let mut matrix = Mat::from_fn(SIZE, SIZE, |row, column| row.min(column) as f64 + 1.0);
        assert_eq!(
            factor_cholesky(matrix.clone().as_mut(), &SecondPollMonitor::default()),
            Err(Error::Cancelled)
        );
        assert_eq!(factor_cholesky(matrix.as_mut(), &Unwatched), Ok(true));
        assert!(
            (0..SIZE).all(|column| matrix.col_as_slice(column)[column..].iter().all(|&entry| entry == 1.0))
        );
    }

    #[test]
    fn blocked_inverse_is_exact() {
        // The inverse of min(i, j) + 1 is the second difference operator.
        const SIZE: usize = 1700;
        let matrix = Mat::from_fn(SIZE, SIZE, |row, column| row.min(column) as f64 + 1.0);
        let expected = Mat::from_fn(SIZE, SIZE, |row, column| match row.abs_diff(column) {
            0 => 1.0 + f64::from(row + 1 < SIZE),
            distance => -f64::from(distance == 1),
        });
        assert!(try_invert_positive_definite(matrix.as_ref(), 0.0, &Unwatched) == Ok(Some(expected)));
    }
}
