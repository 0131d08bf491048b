//! Distinct sampling: a bounded, mergeable random sample of keys.
//!
//! Only keys with enough leading zero bits are kept, and one more bit is required whenever the capacity is
//! exceeded. The sample is therefore a function of the set of keys alone, whatever their order or chunks.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::statistics::Merge;

/// A sample of uniformly hashed keys, each with the merge of all values inserted under it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct KeySample<T> {
    entries: HashMap<u64, T>,
    zero_bit_count: u32,
    capacity: usize,
}

impl<T: Merge> KeySample<T> {
    pub fn new(capacity: usize) -> Self {
        Self { entries: HashMap::default(), zero_bit_count: 0, capacity }
    }

    /// Whether `key` passes the current sampling threshold.
    #[inline]
    pub fn accepts(&self, key: u64) -> bool {
        key.leading_zeros() >= self.zero_bit_count
    }

    #[inline]
    pub fn insert(&mut self, key: u64, value: T) {
        if !self.accepts(key) {
            return;
        }
        if let Some(entry) = self.entries.get_mut(&key) {
            return entry.merge(value);
        }
        self.entries.insert(key, value);
        while self.entries.len() > self.capacity {
            self.require_zero_bits(self.zero_bit_count + 1);
        }
    }

    /// Estimates the number of distinct keys inserted. The estimate is exact up to the capacity.
    pub fn estimate_key_count(&self) -> usize {
        self.entries.len().saturating_mul(1 << self.zero_bit_count.min(usize::BITS - 1))
    }

    /// Returns the entries in key order, so that sums over them are reproducible.
    pub fn sort_entries(&self) -> Vec<(u64, &T)> {
        let mut entries = Vec::from_iter(self.entries.iter().map(|(&key, value)| (key, value)));
        entries.sort_unstable_by_key(|&(key, _)| key);
        entries
    }

    fn require_zero_bits(&mut self, zero_bit_count: u32) {
        if zero_bit_count > self.zero_bit_count {
            self.zero_bit_count = zero_bit_count;
            self.entries.retain(|key, _| key.leading_zeros() >= zero_bit_count);
        }
    }
}

impl<T: Merge> Merge for KeySample<T> {
    fn merge(&mut self, other: Self) {
        self.require_zero_bits(other.zero_bit_count);
        for (key, value) in other.entries {
            self.insert(key, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use sparsel_core::mix_bits;

    use super::*;

    #[test]
    fn merged_chunk_samples_equal_single_sample() {
        let sample_rows = |rows: std::ops::Range<u64>| {
            let mut sample = KeySample::new(500);
            for row in rows {
                sample.insert(mix_bits(row % 20_000), 1_u64);
            }
            sample
        };
        let expected = sample_rows(0..60_000);
        let mut merged = sample_rows(0..100);
        merged.merge(sample_rows(41_000..60_000));
        merged.merge(sample_rows(100..41_000));
        assert_eq!(merged.sort_entries(), expected.sort_entries());
        assert!(expected.sort_entries().iter().all(|(_, count)| **count == 3));
        assert!((17_000..23_000).contains(&expected.estimate_key_count()));
    }
}
