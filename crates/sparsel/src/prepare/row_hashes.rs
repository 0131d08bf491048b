//! Row hashes for duplicate detection.

use sparsel_table::Values;

use super::hashing::{Columns, add_cell_hashes};

/// Each row's hash, as the sum of three parts.
pub(super) struct RowHashes {
    /// The hashes of the columns at even and at odd indices.
    pub halves: [Vec<u64>; 2],
    pub target: Vec<u64>,
}

impl RowHashes {
    /// Hashes `target` and all `columns`.
    pub fn new(columns: &Columns, target: &Values, row_count: usize) -> Self {
        let mut hashes = Self::from_target(target, row_count);
        for index in 0..columns.len() {
            columns.add_cell_hashes(index, &mut hashes.halves[index % 2]);
        }
        hashes
    }

    /// As [`Self::new`], but returns `None` once a prefix of the columns shows that under `min_copy_fraction` of
    /// `used_rows` are duplicates. One column usually suffices.
    pub fn hash_if_repeated(
        columns: &Columns,
        target: &Values,
        row_count: usize,
        used_rows: &[u32],
        min_copy_fraction: f64,
    ) -> Option<Self> {
        let mut hashes = Self::from_target(target, row_count);
        for index in 0..columns.len() {
            columns.add_cell_hashes(index, &mut hashes.halves[index % 2]);
            let is_checkpoint = (index + 1).is_power_of_two();
            if is_checkpoint && hashes.bound_copy_fraction(used_rows) < min_copy_fraction {
                return None;
            }
        }
        Some(hashes)
    }

    fn from_target(values: &Values, row_count: usize) -> Self {
        let create_zeros = || vec![0; row_count];
        let mut target = create_zeros();
        add_cell_hashes(values, 0, &mut target);
        Self { halves: [create_zeros(), create_zeros()], target }
    }

    pub fn compute_hash(&self, row: usize) -> u64 {
        sparsel_core::mix_bits(self.sum_parts(row))
    }

    pub fn sum_parts(&self, row: usize) -> u64 {
        self.halves[0][row].wrapping_add(self.halves[1][row]).wrapping_add(self.target[row])
    }

    /// Returns an upper bound on the fraction of `rows` that repeat an earlier hash, from a bitmap of hashes.
    fn bound_copy_fraction(&self, rows: &[u32]) -> f64 {
        let mut bitmap = vec![0_u64; rows.len().next_power_of_two()];
        let mut collision_count = 0_u32;
        for &row in rows {
            let hash = self.compute_hash(row as usize);
            let word = hash as usize & (bitmap.len() - 1);
            let bit = 1 << (hash >> 58);
            collision_count += u32::from(bitmap[word] & bit != 0);
            bitmap[word] |= bit;
        }
        f64::from(collision_count) / rows.len() as f64
    }
}
