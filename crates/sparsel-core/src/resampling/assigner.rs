//! Random assignment of rows to folds, or to the training, validation and test sets.
//!
//! Each stratum has a quota in each fold, and its rows draw from those quotas without replacement. The result is
//! a uniformly random balanced assignment, whatever the order of the rows. Rows are assigned one at a time, so a
//! stream gets the same folds as a table.

use std::collections::HashMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, Distribution};

/// Without a known count, units are assigned in blocks of at most this length, which approximates any fraction.
const MAX_BLOCK_LENGTH: f64 = 1000.0;
/// Further groups are assigned by their hash, which bounds the memory.
const MAX_STORED_GROUPS: usize = 1 << 16;

/// Assigns rows, groups or observations to folds numbered from 0.
#[derive(Debug, Clone)]
pub struct FoldAssigner {
    /// Each fold's fraction of the units. They sum to 1.
    fractions: Vec<f64>,
    /// Each fold's quotas so far, over all strata.
    allocated: Vec<u64>,
    /// For each stratum, the cumulative sums of its remaining quotas.
    cumulative_quotas: Vec<Vec<u64>>,
    fold_by_group: HashMap<u64, u32>,
    seed: u64,
    rng: ChaCha8Rng,
}

impl FoldAssigner {
    /// An assigner to folds of these relative `sizes`, of which at least one is positive.
    ///
    /// `stratum_counts` has the number of units in each stratum. Units beyond those are balanced block by block.
    pub fn new(sizes: &[f64], stratum_counts: &[u64], seed: u64) -> Self {
        let total: f64 = sizes.iter().sum();
        let mut assigner = Self {
            fractions: sizes.iter().map(|size| size / total).collect(),
            allocated: vec![0; sizes.len()],
            cumulative_quotas: Vec::new(),
            fold_by_group: HashMap::new(),
            seed,
            rng: ChaCha8Rng::seed_from_u64(seed),
        };
        assigner.cumulative_quotas =
            stratum_counts.iter().map(|&count| assigner.allocate_quotas(count)).collect();
        assigner
    }

    /// As [`Self::new`], for `fold_count` folds of equal size.
    pub fn with_equal_folds(fold_count: usize, stratum_counts: &[u64], seed: u64) -> Self {
        Self::new(&vec![1.0; fold_count], stratum_counts, seed)
    }

    /// Returns the fold of the next row in `stratum`. Pass 0 for unstratified data.
    pub fn assign_row(&mut self, stratum: usize) -> u32 {
        let total = self.reserve_units(stratum, 1);
        let drawn = self.rng.random_range(0..total);
        let mut fold = 0;
        for bound in &mut self.cumulative_quotas[stratum] {
            fold += u32::from(*bound <= drawn);
            *bound -= u64::from(*bound > drawn);
        }
        fold
    }

    /// Returns the fold of the group with this well-mixed `key`, which is the same at every call.
    pub fn assign_group(&mut self, key: u64) -> u32 {
        if let Some(&fold) = self.fold_by_group.get(&key) {
            return fold;
        }
        if self.fold_by_group.len() == MAX_STORED_GROUPS {
            return self.assign_hash(key);
        }
        let fold = self.assign_row(0);
        self.fold_by_group.insert(key, fold);
        fold
    }

    /// Returns how many of the next `count` observations in `stratum` go to each fold.
    pub fn assign_observations(&mut self, stratum: usize, count: u64) -> Vec<u64> {
        let total = self.reserve_units(stratum, count);
        let mut counts = Vec::with_capacity(self.fractions.len());
        let mut previous_bound = 0;
        let mut unassigned = count;
        for bound in &mut self.cumulative_quotas[stratum] {
            let (quota, later_quotas) = (*bound - previous_bound, total - *bound);
            let drawn = draw_binomial(unassigned, quota as f64, later_quotas as f64, &mut self.rng);
            let drawn = drawn.clamp(unassigned.saturating_sub(later_quotas), quota);
            counts.push(drawn);
            unassigned -= drawn;
            previous_bound = *bound;
            *bound -= count - unassigned;
        }
        counts
    }

    /// Returns the fold of a unit from its `hash` alone, for units that arrive in no fixed order.
    pub fn assign_hash(&self, hash: u64) -> u32 {
        let mut position = (self.mix_with_seed(hash) >> 11) as f64 / (1_u64 << 53) as f64;
        let fold = self.fractions.iter().position(|fraction| {
            position -= fraction;
            position < 0.0
        });
        // Rounding may leave the fractions' sum just below 1.
        fold.or_else(|| self.fractions.iter().rposition(|&fraction| fraction > 0.0)).unwrap_or(0) as u32
    }

    /// As [`Self::assign_observations`], from the `hash` of their row alone.
    pub fn assign_hashed_observations(&self, hash: u64, count: u64) -> Vec<u64> {
        let mut rng = ChaCha8Rng::seed_from_u64(self.mix_with_seed(hash));
        let mut unassigned = count;
        let draw = |(fold, &fraction): (usize, &f64)| {
            let later_fractions = self.fractions[fold + 1..].iter().sum();
            let drawn = draw_binomial(unassigned, fraction, later_fractions, &mut rng);
            unassigned -= drawn;
            drawn
        };
        self.fractions.iter().enumerate().map(draw).collect()
    }

    /// Returns the last time in each fold but the final one, when earlier `times` fill earlier folds.
    /// Equal times share a fold. `times` may be a sample of the rows' times.
    pub fn find_time_cuts(&self, mut times: Vec<f64>) -> Vec<f64> {
        times.sort_unstable_by(f64::total_cmp);
        let mut cumulative = 0.0;
        let find_cut = |fraction: &f64| {
            cumulative += fraction;
            let row_count = ((cumulative * times.len() as f64).round() as usize).min(times.len());
            match row_count.checked_sub(1) {
                Some(last) if row_count < times.len() => times[last],
                Some(_) => f64::INFINITY,
                None => f64::NEG_INFINITY,
            }
        };
        self.fractions[..self.fractions.len() - 1].iter().map(find_cut).collect()
    }

    fn mix_with_seed(&self, hash: u64) -> u64 {
        mix_bits(hash ^ mix_bits(self.seed))
    }

    /// Makes the quotas of `stratum` hold at least `count` units, and returns their total.
    fn reserve_units(&mut self, stratum: usize, count: u64) -> u64 {
        let fold_count = self.fractions.len();
        if self.cumulative_quotas.len() <= stratum {
            self.cumulative_quotas.resize(stratum + 1, vec![0; fold_count]);
        }
        if self.cumulative_quotas[stratum][fold_count - 1] < count {
            let min_fraction =
                self.fractions.iter().copied().filter(|&fraction| fraction > 0.0).fold(1.0, f64::min);
            let block_length = min_fraction.recip().round().min(MAX_BLOCK_LENGTH.max(fold_count as f64));
            let added = self.allocate_quotas(count.max(block_length as u64));
            for (bound, added) in self.cumulative_quotas[stratum].iter_mut().zip(added) {
                *bound += added;
            }
        }
        self.cumulative_quotas[stratum][fold_count - 1]
    }

    /// Divides `count` units among the folds, and returns the cumulative sums. The remainder goes to the folds that
    /// are furthest below their fraction over all strata, so no fold is empty unless there are fewer units than folds.
    fn allocate_quotas(&mut self, count: u64) -> Vec<u64> {
        let mut quotas =
            Vec::from_iter(self.fractions.iter().map(|fraction| (fraction * count as f64) as u64));
        let total = (self.allocated.iter().sum::<u64>() + count) as f64;
        let compute_surplus =
            |fold: usize| (self.allocated[fold] + quotas[fold]) as f64 - self.fractions[fold] * total;
        let mut by_surplus = Vec::from_iter((0..quotas.len()).filter(|&fold| self.fractions[fold] > 0.0));
        by_surplus.sort_by(|&a, &b| compute_surplus(a).total_cmp(&compute_surplus(b)));
        let remainder = count.saturating_sub(quotas.iter().sum());
        for &fold in by_surplus.iter().cycle().take(remainder as usize) {
            quotas[fold] += 1;
        }
        let mut bound = 0;
        for (allocated, quota) in self.allocated.iter_mut().zip(&mut quotas) {
            *allocated += *quota;
            bound += *quota;
            *quota = bound;
        }
        quotas
    }
}

/// Draws the number of successes in `trials`, where the odds of a success are `success` to `failure`.
fn draw_binomial(trials: u64, success: f64, failure: f64, rng: &mut ChaCha8Rng) -> u64 {
    if trials == 0 || success == 0.0 {
        return 0;
    }
    Binomial::new(trials, success / (success + failure)).expect("odds give a probability").sample(rng)
}

/// Hashes `value` by one step of SplitMix64, identically on every machine.
#[inline]
pub fn mix_bits(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_by_fold(folds: impl IntoIterator<Item = u32>, fold_count: usize) -> Vec<u64> {
        let mut counts = vec![0; fold_count];
        for fold in folds {
            counts[fold as usize] += 1;
        }
        counts
    }

    fn compute_range(counts: &[u64]) -> u64 {
        counts.iter().max().unwrap() - counts.iter().min().unwrap()
    }

    #[test]
    fn folds_are_balanced_overall_and_in_each_stratum() {
        for (stratum_counts, fold_count) in
            [(&[25, 25][..], 50), (&[3; 10], 10), (&[7, 2, 41], 10), (&[5, 4, 3], 12), (&[1003], 7)]
        {
            let mut assigner = FoldAssigner::with_equal_folds(fold_count, stratum_counts, 3);
            let mut all_folds = Vec::new();
            for (stratum, &count) in stratum_counts.iter().enumerate() {
                let folds = Vec::from_iter((0..count).map(|_| assigner.assign_row(stratum)));
                assert!(compute_range(&count_by_fold(folds.iter().copied(), fold_count)) <= 1);
                all_folds.extend(folds);
            }
            assert!(compute_range(&count_by_fold(all_folds, fold_count)) <= 1, "{stratum_counts:?}");
        }
    }

    #[test]
    fn unequal_fractions_are_met_with_known_and_unknown_counts() {
        for stratum_counts in [&[700][..], &[]] {
            let mut assigner = FoldAssigner::new(&[0.55, 0.0, 0.15, 0.3], stratum_counts, 5);
            assert_eq!(count_by_fold((0..700).map(|_| assigner.assign_row(0)), 4), [385, 0, 105, 210]);
        }
    }

    #[test]
    fn consecutive_rows_have_hypergeometric_variance() {
        // Round-robin assignment of sorted rows would make every fold nearly identical to its training rows.
        let count_in_first_fold = |seed| {
            let mut assigner = FoldAssigner::with_equal_folds(10, &[1000], seed);
            (0..100).filter(|_| assigner.assign_row(0) == 0).count() as f64
        };
        let variance = (0..1000).map(|seed| (count_in_first_fold(seed) - 10.0).powi(2)).sum::<f64>() / 1000.0;
        assert!((variance / (100.0 * 0.1 * 0.9 * 0.9) - 1.0).abs() < 0.15, "{variance}");
    }

    #[test]
    fn observations_fill_the_quotas_exactly() {
        let counts = [1, 40_000_000_000, 7, 2, 990];
        let mut assigner = FoldAssigner::with_equal_folds(4, &[counts.iter().sum()], 1);
        let mut totals = [0; 4];
        for count in counts {
            let by_fold = assigner.assign_observations(0, count);
            assert_eq!(by_fold.iter().sum::<u64>(), count);
            assert_eq!(assigner.assign_hashed_observations(9, count).iter().sum::<u64>(), count);
            for (total, drawn) in totals.iter_mut().zip(by_fold) {
                *total += drawn;
            }
        }
        assert_eq!(totals, [10_000_000_250; 4]);
    }

    #[test]
    fn group_keeps_its_fold_past_the_storage_limit() {
        let mut assigner = FoldAssigner::with_equal_folds(3, &[], 5);
        let keys = || (0..MAX_STORED_GROUPS as u64 + 3000).map(mix_bits);
        let folds = Vec::from_iter(keys().map(|key| assigner.assign_group(key)));
        assert!(keys().map(|key| assigner.assign_group(key)).eq(folds.iter().copied()));
        assert_eq!(count_by_fold(folds[..6].iter().copied(), 3), [2; 3]);
        assert!(compute_range(&count_by_fold(folds, 3)) < 200);
    }

    #[test]
    fn time_cuts_keep_equal_times_together() {
        let assigner = FoldAssigner::with_equal_folds(3, &[], 0);
        assert_eq!(assigner.find_time_cuts(vec![5.0, 1.0, 2.0, 2.0, 9.0, 4.0]), [2.0, 4.0]);
    }
}
