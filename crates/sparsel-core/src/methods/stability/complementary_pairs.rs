//! Complementary pairs of half-samples: each pair splits the rows at random into two.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::design::Design;
use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::resampling::{FoldAssigner, Folds, mix_bits};

const PAIR_COUNT: usize = 50;
/// Fewer rows or blocks than this can be halved in too few ways.
const MIN_UNIT_COUNT: usize = 8;
/// Where one Gram matrix takes more multiplications than this, halves are merged from blocks' moments.
const MAX_DIRECT_GRAM_COST: usize = 1 << 28;
/// The number of blocks whose moments are merged. They can be halved in 6,435 ways.
const BLOCK_COUNT: usize = 16;

/// How rows are subsampled.
#[derive(Debug, Clone, Copy, Default)]
pub struct ComplementaryPairs<'a> {
    /// The seed of the splits.
    pub seed: u64,
    /// Sets of rows that stay together, such as one patient's. Without them, rows are split class by class.
    pub blocks: Option<&'a Folds>,
}

impl ComplementaryPairs<'_> {
    /// The number of half-samples.
    pub const SUBSAMPLE_COUNT: usize = 2 * PAIR_COUNT;

    /// Applies `task` to the design of each half of the rows of `design`, in parallel.
    pub(super) fn map_subsamples<T: Send>(
        &self,
        design: &Design,
        monitor: &dyn Monitor,
        task: impl Fn(&Design) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let data = design.data();
        let rows = design.rows();
        let unit_count = self.blocks.map_or(rows.len(), |blocks| blocks.list_usable_folds(rows).len());
        if unit_count < MIN_UNIT_COUNT {
            let unit_name = match (self.blocks, data.observations()) {
                (_, None) => "folds of a streamed file",
                (Some(_), _) => "groups",
                (None, _) => "rows",
            };
            return Err(Error::InvalidArgument(format!(
                "measuring stability needs at least {MIN_UNIT_COUNT} {unit_name} to subsample, \
                 and there are {unit_count}"
            )));
        }
        let is_costly = rows.len().saturating_mul(data.column_count().pow(2)) > MAX_DIRECT_GRAM_COST
            && unit_count >= BLOCK_COUNT;
        let blocks = (is_costly && design.gram().is_some())
            .then(|| Folds::new(rows, &self.assign_parts(design, BLOCK_COUNT, Self::SUBSAMPLE_COUNT)));
        let repartitioned = blocks.as_ref().and_then(|blocks| data.repartition(rows, blocks));
        let sampler = ComplementaryPairs { blocks: blocks.as_ref().or(self.blocks), ..*self };
        let data = repartitioned.as_ref().unwrap_or(data);
        // Shared moments are computed here, once, rather than by each thread that finds them uncached.
        if let Some(repartitioned) = &repartitioned {
            repartitioned.design(rows)?;
        }
        monitor.begin("subsamples", Self::SUBSAMPLE_COUNT as u64);
        let run_subsample = |subsample_index: usize| {
            monitor.check_cancelled()?;
            let assignments = rows.iter().zip(sampler.assign_parts(design, 2, subsample_index / 2));
            let subsample_rows =
                assignments.filter(|&(_, part)| part as usize == subsample_index % 2).map(|(&row, _)| row);
            let result = task(&data.design(&Vec::from_iter(subsample_rows))?);
            monitor.advance(1);
            result
        };
        // One worker for each thread. With a task for each subsample, blocked threads would steal further tasks and
        // keep all of their designs in memory.
        let next_index = AtomicUsize::new(0);
        let run_worker = |_| {
            let indices = std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed));
            Vec::from_iter(
                indices
                    .take_while(|&subsample_index| subsample_index < Self::SUBSAMPLE_COUNT)
                    .map(|subsample_index| (subsample_index, run_subsample(subsample_index))),
            )
        };
        let workers = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
        let mut results: Vec<_> = workers.flat_map_iter(run_worker).collect();
        // Sorted before checking for errors, so that the error reported doesn't depend on timing.
        results.sort_by_key(|&(subsample_index, _)| subsample_index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Assigns each row of `design` to one of `part_count` equal parts. Each `round` draws another assignment.
    fn assign_parts(&self, design: &Design, part_count: usize, round: usize) -> Vec<u32> {
        let seed = mix_bits(mix_bits(self.seed) ^ round as u64);
        let rows = design.rows();
        if let Some(blocks) = self.blocks {
            let usable_blocks = blocks.list_usable_folds(rows);
            let mut assigner =
                FoldAssigner::with_equal_folds(part_count, &[usable_blocks.len() as u64], seed);
            let mut block_parts = vec![0; blocks.fold_count()];
            for block in usable_blocks {
                block_parts[block] = assigner.assign_row(0);
            }
            return rows
                .iter()
                .map(|&row| blocks.get_fold(row).map_or(0, |block| block_parts[block]))
                .collect();
        }
        let data = design.data();
        let observations = data.observations().filter(|_| data.loss.properties().is_classifier());
        let get_stratum =
            |row: u32| observations.map_or(0, |observations| observations.target[row as usize] as usize);
        let mut stratum_counts = vec![0; design.loss_properties().count_classes().unwrap_or(1).max(2)];
        for &row in rows {
            stratum_counts[get_stratum(row)] += 1;
        }
        let mut assigner = FoldAssigner::with_equal_folds(part_count, &stratum_counts, seed);
        rows.iter().map(|&row| assigner.assign_row(get_stratum(row))).collect()
    }
}
