//! Rows in memory, with the summaries of them that all designs share.

use std::sync::OnceLock;

use super::moments::Moments;
use super::observations::Observations;
use crate::error::Result;
use crate::matrix::QuantizedMatrix;
use crate::monitor::{Monitor, Unwatched};
use crate::once::get_or_compute;
use crate::resampling::Folds;

/// More folds than this share partitions, so that memory doesn't grow with the fold count.
const MAX_PARTITIONS: usize = 16;
const NO_PARTITION: u32 = u32::MAX;

/// Observations whose training rows are in disjoint partitions. Each partition's moments are computed once, and
/// those of a fold are merged from them.
#[derive(Debug)]
pub(crate) struct PartitionedRows<'a> {
    pub observations: Observations<'a>,
    /// Every row of positive weight that any model is fitted on.
    pub training_rows: Vec<u32>,
    partitions: Vec<Vec<u32>>,
    partition_by_row: Vec<u32>,
    moments: OnceLock<Vec<Moments>>,
    quantized_matrix: OnceLock<QuantizedMatrix>,
}

impl<'a> PartitionedRows<'a> {
    /// Partitions the sorted `training_rows` by their `folds`.
    pub fn new(observations: Observations<'a>, training_rows: &[u32], folds: Option<&Folds>) -> Self {
        let mut training_rows = training_rows.to_vec();
        training_rows.retain(|&row| observations.get_weight(row as usize) > 0.0);
        let mut partitions =
            vec![Vec::new(); folds.map_or(1, |folds| folds.fold_count().clamp(1, MAX_PARTITIONS))];
        let mut partition_by_row = vec![NO_PARTITION; observations.matrix.row_count()];
        for &row in &training_rows {
            let partition = folds.and_then(|folds| folds.get_fold(row)).unwrap_or(0) % partitions.len();
            partition_by_row[row as usize] = partition as u32;
            partitions[partition].push(row);
        }
        Self {
            observations,
            training_rows,
            partitions,
            partition_by_row,
            moments: OnceLock::new(),
            quantized_matrix: OnceLock::new(),
        }
    }

    /// Computes the partitions' moments eagerly. Fails if `monitor` cancels.
    pub fn precompute_moments(&self, monitor: &dyn Monitor) -> Result<()> {
        let moments = self.compute_moments(monitor);
        monitor.check_cancelled()?;
        self.moments.get_or_init(|| moments);
        Ok(())
    }

    /// Returns the moments of the partitions that lie wholly in `rows`, and the remaining rows.
    pub fn cover_with_partitions(&self, rows: &[u32]) -> (Vec<&Moments>, Vec<u32>) {
        let get_partition = |row: u32| self.partition_by_row[row as usize] as usize;
        let mut row_counts = vec![0; self.partitions.len()];
        for &row in rows {
            if let Some(row_count) = row_counts.get_mut(get_partition(row)) {
                *row_count += 1;
            }
        }
        let is_covered = Vec::from_iter(
            row_counts
                .iter()
                .zip(&self.partitions)
                .map(|(&row_count, partition)| row_count > 0 && row_count == partition.len()),
        );
        let remaining_rows =
            rows.iter().copied().filter(|&row| is_covered.get(get_partition(row)) != Some(&true)).collect();
        let get_moments =
            |partition: usize| &get_or_compute(&self.moments, || self.compute_moments(&Unwatched))[partition];
        (
            (0..is_covered.len()).filter(|&partition| is_covered[partition]).map(get_moments).collect(),
            remaining_rows,
        )
    }

    fn compute_moments(&self, monitor: &dyn Monitor) -> Vec<Moments> {
        Moments::compute_until_cancelled(
            &self.observations,
            &Vec::from_iter(self.partitions.iter().map(Vec::as_slice)),
            monitor,
        )
    }

    /// Returns the quantized copy of the training rows, if it has been built.
    pub fn get_quantized_matrix(&self) -> Option<&QuantizedMatrix> {
        self.quantized_matrix.get()
    }

    /// Returns the quantized copy of the training rows, which is built on first use.
    pub fn quantize_matrix(&self) -> &QuantizedMatrix {
        get_or_compute(&self.quantized_matrix, || {
            QuantizedMatrix::new(&self.observations.matrix, &self.training_rows)
        })
    }
}
