//! A Cholesky factor LLᵀ that supports insertion and deletion of rows and columns without refactorisation.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::cholesky::llt::update::rank_r_update_clobber;
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::prelude::ReborrowMut;
use faer::{Accum, Col, Mat, Par};

use super::cholesky::choose_block_width;
use super::kernels::{add_combination, dot};
use super::square::ResizableMatrix;
use crate::error::Result;
use crate::monitor::Monitor;

/// The factor of the principal submatrix that `members` indexes.
#[derive(Default)]
pub(crate) struct UpdatableCholesky {
    lower: ResizableMatrix,
    /// The index in the full matrix of each row and column.
    pub members: Vec<usize>,
}

impl UpdatableCholesky {
    pub fn reserve(&mut self, size: usize) {
        self.lower.reserve(size);
    }

    pub fn clear(&mut self) {
        self.members.clear();
        self.lower.resize(0);
    }

    /// Appends `new_members`, given `entry`(member, new member). Returns false, and is then empty, if the
    /// matrix isn't positive definite.
    pub fn append(&mut self, new_members: &[usize], entry: impl Fn(usize, usize) -> f64) -> bool {
        if new_members.is_empty() {
            return true;
        }
        let old_size = self.members.len();
        let mut border = Mat::from_fn(old_size, new_members.len(), |row, column| {
            entry(self.members[row], new_members[column])
        });
        self.members.extend(new_members);
        self.lower.resize(self.members.len());
        for (index, &member) in new_members.iter().enumerate() {
            let column = &mut self.lower.column_mut(old_size + index)[old_size + index..];
            for (out, &other) in column.iter_mut().zip(&new_members[index..]) {
                *out = entry(other, member);
            }
        }
        let (old_factor, _, mut below, mut corner) = self.lower.view_mut().split_at_mut(old_size, old_size);
        solve_lower_triangular_in_place(old_factor.as_ref(), border.as_mut(), Par::Seq);
        below.copy_from(border.transpose());
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(
            corner.rb_mut(),
            lower,
            Accum::Add,
            border.transpose(),
            full,
            border.as_ref(),
            full,
            -1.0,
            Par::Seq,
        );
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(new_members.len(), Par::Seq, Default::default()));
        let outcome = cholesky_in_place(
            corner,
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        );
        outcome.map_err(|_| self.clear()).is_ok()
    }

    /// As [`Self::append`], but fails if `monitor` cancels, and is then empty.
    pub fn try_append(
        &mut self,
        new_members: &[usize],
        entry: impl Fn(usize, usize) -> f64,
        monitor: &dyn Monitor,
    ) -> Result<bool> {
        let size = self.members.len() + new_members.len();
        self.lower.grow_capacity(size);
        for block in new_members.chunks(choose_block_width(size)) {
            monitor.check_cancelled().inspect_err(|_| self.clear())?;
            if !self.append(block, &entry) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Removes the members for which `predicate` is false. Their columns of L become a low-rank update of the
    /// trailing block.
    pub fn retain(&mut self, predicate: impl Fn(usize) -> bool) {
        let size = self.members.len();
        let removed: Vec<usize> =
            (0..size).filter(|&column_index| !predicate(self.members[column_index])).collect();
        let Some(&first_removed) = removed.first() else { return };
        let new_size = size - removed.len();
        let mut update = Mat::zeros(new_size - first_removed, removed.len());
        let mut removed_count = 0;
        for column_index in 0..size {
            // Compact the column, one range of retained rows at a time.
            let column = self.lower.column_mut(column_index);
            for (removed_index, &row) in removed.iter().enumerate() {
                let retained_rows =
                    (row + 1).max(column_index)..removed.get(removed_index + 1).copied().unwrap_or(size);
                if !retained_rows.is_empty() {
                    column.copy_within(retained_rows.clone(), retained_rows.start - removed_index - 1);
                }
            }
            if removed.get(removed_count) == Some(&column_index) {
                update.col_as_slice_mut(removed_count)[column_index - removed_count - first_removed..]
                    .copy_from_slice(&column[column_index - removed_count..new_size]);
                removed_count += 1;
            } else if removed_count > 0 {
                self.lower.copy_column(
                    column_index,
                    column_index - removed_count,
                    column_index - removed_count..new_size,
                );
            }
        }
        self.members.retain(|&member| predicate(member));
        self.lower.resize(new_size);
        let trailing = self.lower.view_mut().get_mut(first_removed.., first_removed..);
        if rank_r_update_clobber(trailing, update.as_mut(), Col::ones(removed.len()).as_diagonal_mut())
            .is_err()
        {
            self.clear();
        }
    }

    /// Replaces `vector`, which has an entry for each member, by (LLᵀ)⁻¹·`vector`.
    pub fn solve(&self, vector: &mut [f64]) {
        /// Forward substitution updates the rest of the vector once for this many columns.
        const BLOCK_WIDTH: usize = 4;
        let size = vector.len();
        for start in (0..size).step_by(BLOCK_WIDTH) {
            let end = size.min(start + BLOCK_WIDTH);
            let (solved, unsolved) = vector.split_at_mut(end);
            for index in start..end {
                let column = self.lower.column(index);
                solved[index] /= column[index];
                (index + 1..end).for_each(|row| solved[row] -= solved[index] * column[row]);
            }
            add_combination(
                unsolved,
                (start..end).map(|index| (-solved[index], &self.lower.column(index)[end..])),
            );
        }
        for index in (0..size).rev() {
            let column = self.lower.column(index);
            vector[index] = (vector[index] - dot(&column[index + 1..], &vector[index + 1..])) / column[index];
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn solves_the_principal_submatrix_after_any_insertions_and_deletions() {
        const SIZE: usize = 40;
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let samples = Mat::from_fn(2 * SIZE, SIZE, |_, _| rng.random_range(-1.0..1.0));
        let matrix: Mat<f64> = samples.transpose() * &samples;
        let mut factor = UpdatableCholesky::default();
        for round in 0..60 {
            let mut inserted = Vec::from_iter((0..SIZE).filter(|index| !factor.members.contains(index)));
            inserted.retain(|_| rng.random_bool(0.4));
            assert!(factor.append(&inserted, |row, column| matrix[(row, column)]));
            let is_retained = Vec::from_iter((0..SIZE).map(|_| rng.random_bool(0.8)));
            let expected_members =
                Vec::from_iter(factor.members.iter().copied().filter(|&index| is_retained[index]));
            factor.retain(|index| is_retained[index]);
            assert_eq!(factor.members, expected_members);

            let expected = Vec::from_iter(expected_members.iter().map(|_| rng.random_range(-1.0..1.0)));
            let multiply_row = |&row: &usize| {
                expected_members
                    .iter()
                    .zip(&expected)
                    .map(|(&column, value)| matrix[(row, column)] * value)
                    .sum()
            };
            let mut actual: Vec<f64> = expected_members.iter().map(multiply_row).collect();
            factor.solve(&mut actual);
            for (actual, expected) in actual.iter().zip(&expected) {
                assert!((actual - expected).abs() < 1e-12, "round {round}: {actual}, expected {expected}");
            }
        }
    }

    #[test]
    fn indefinite_matrix_empties_the_factor() {
        let entry = |row: usize, column: usize| if row == column { 1.0 } else { 2.0 };
        let mut factor = UpdatableCholesky::default();
        assert!(factor.append(&[0], entry));
        assert!(!factor.append(&[1], entry));
        assert!(factor.members.is_empty());
    }
}
