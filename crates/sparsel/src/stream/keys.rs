//! Pseudorandom keys for unordered rows, derived from their values.

use foldhash::HashMap;
use sparsel_core::mix_bits;
use sparsel_table::Table;

use crate::prepare::hashing::Columns;

/// Repeats are counted for at most this many distinct rows.
const MAX_COUNTED_ROWS: usize = 1 << 16;

/// Generates the row keys of one partition.
#[derive(Default)]
pub(super) struct RowKeys {
    /// The repeat count of each hash. Without it, all copies of a row would be in one fold.
    repeat_counts: HashMap<u64, u64>,
}

impl RowKeys {
    /// Returns the key of each row of `chunk`.
    pub fn generate(&mut self, chunk: &Table) -> Vec<u64> {
        let columns = Columns::Table(chunk.columns.iter().collect());
        let mut keys = vec![0; chunk.row_count];
        for index in 0..columns.len() {
            columns.add_cell_hashes(index, &mut keys);
        }
        for key in &mut keys {
            if let Some(repeat_count) = self.repeat_counts.get_mut(key) {
                *repeat_count += 1;
                *key = key.wrapping_add(*repeat_count);
            } else if self.repeat_counts.len() < MAX_COUNTED_ROWS {
                self.repeat_counts.insert(*key, 0);
            }
            *key = mix_bits(*key);
        }
        keys
    }
}
