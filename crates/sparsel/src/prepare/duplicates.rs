//! Exact duplicates that chance cannot explain, such as those of oversampling or a faulty join.
//!
//! Rows of a few discrete columns often coincide by chance, but then rows that agree on half of the columns usually
//! differ on the rest. Copies agree on the rest too. The other columns may be functions of that half, so only the
//! target is expected to differ by chance.

use serde::{Deserialize, Serialize};

use super::row_hashes::RowHashes;
use super::rows::Rows;
use super::sample::KeySample;
use crate::statistics::Merge;

/// Below this fraction of duplicate rows, the optimistic bias of a held-out error is negligible.
const MIN_COPY_FRACTION: f64 = 0.02;
/// With fewer distinct rows, the table is treated as a small contingency table.
const MIN_DISTINCT_ROWS: usize = 20;
/// The minimum expected number of rows that agree with another row on only one half of the columns.
const MIN_EXPECTED_MISMATCHES: f64 = 8.0;
/// The maximum ratio of the observed to the expected number of such rows.
const MAX_MISMATCH_RATIO: f64 = 0.2;

/// A set of rows that agree on one half of the columns.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct MatchingRows {
    row_count: u64,
    /// The minimum hash of their remaining cells.
    rest_hash: u64,
    /// The minimum hash of their targets.
    target_hash: u64,
    /// Whether the rows differ in their remaining cells.
    has_mismatch: bool,
}

impl Merge for MatchingRows {
    fn merge(&mut self, other: Self) {
        self.row_count += other.row_count;
        self.has_mismatch |= other.has_mismatch || other.rest_hash != self.rest_hash;
        self.rest_hash = self.rest_hash.min(other.rest_hash);
        self.target_hash = self.target_hash.min(other.target_hash);
    }
}

/// Two samples of the rows, each keyed by the hash of one half of the columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct DuplicateStatistics([KeySample<MatchingRows>; 2]);

impl DuplicateStatistics {
    pub fn new(rows: &Rows) -> Self {
        let mut samples = [(); 2].map(|()| KeySample::new(rows.get_sample_capacity()));
        let hashes = if rows.is_full_table() {
            let target = &rows.roles.target.column.values;
            RowHashes::hash_if_repeated(
                &rows.columns,
                target,
                rows.table_row_count,
                &rows.used_rows,
                MIN_COPY_FRACTION,
            )
        } else {
            Some(rows.hash_rows())
        };
        let Some(hashes) = hashes else { return Self(samples) };
        for (sample, half) in samples.iter_mut().zip(&hashes.halves) {
            for row in rows.used_rows.iter().map(|&row| row as usize) {
                let rest_hash = hashes.sum_parts(row).wrapping_sub(half[row]);
                sample.insert(
                    sparsel_core::mix_bits(half[row]),
                    MatchingRows {
                        row_count: 1,
                        rest_hash,
                        target_hash: hashes.target[row],
                        has_mismatch: false,
                    },
                );
            }
        }
        Self(samples)
    }

    /// Whether either sample holds more duplicates than chance explains.
    pub fn has_copies(&self) -> bool {
        self.0.iter().any(has_copies)
    }
}

impl Merge for DuplicateStatistics {
    fn merge(&mut self, other: Self) {
        for (sample, other) in self.0.iter_mut().zip(other.0) {
            sample.merge(other);
        }
    }
}

fn has_copies(sample: &KeySample<MatchingRows>) -> bool {
    let entries = sample.sort_entries();
    let count_repeats = |has_mismatch: bool| {
        let matches = entries.iter().filter(|(_, matches)| matches.has_mismatch == has_mismatch);
        matches.map(|(_, matches)| matches.row_count - 1).sum::<u64>() as f64
    };
    let copy_count = count_repeats(false);
    let mismatch_count = count_repeats(true);
    let row_count = entries.len() as f64 + copy_count + mismatch_count;
    if entries.len() < MIN_DISTINCT_ROWS || copy_count < MIN_COPY_FRACTION * row_count {
        return false;
    }
    let mut target_hashes = Vec::from_iter(entries.iter().map(|(_, matches)| matches.target_hash));
    target_hashes.sort_unstable();
    let fractions = target_hashes.chunk_by(u64::eq).map(|equal| equal.len() as f64 / entries.len() as f64);
    let chance_agreement: f64 = fractions.map(|fraction| fraction * fraction).sum();
    let expected_mismatches = (1.0 - chance_agreement) * (copy_count + mismatch_count);
    expected_mismatches >= MIN_EXPECTED_MISMATCHES
        && mismatch_count <= MAX_MISMATCH_RATIO * expected_mismatches
}
