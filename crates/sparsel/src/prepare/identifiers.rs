//! Columns that identify an entity with several rows, and the target's correlation within each entity.
//!
//! The intraclass correlation and its F test come from a one-way analysis of variance.

use serde::{Deserialize, Serialize};
use sparsel_table::{Column, Values};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::hashing::hash_levels;
use super::sample::KeySample;
use crate::statistics::{Merge, RunningMoments};

/// The number of sampled groups, which suffices to estimate the correlation.
const GROUP_SAMPLE_CAPACITY: usize = 4096;
/// With fewer groups than the default fold count, an identifier is only a category.
const MIN_GROUPS: usize = 10;
/// An identifier is repeated if at least this fraction of its values repeats an earlier one.
const MIN_REPEATED_FRACTION: f64 = 0.1;
const MIN_CORRELATION: f64 = 0.05;
const MAX_P_VALUE: f64 = 0.01;

/// The target's moments within each group, for a sample of one column's values.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct IdentifierStatistics {
    pub name: String,
    /// Whether the column holds numbers, which the encoder would treat as a numeric feature.
    pub is_numeric: bool,
    has_fractions: bool,
    groups: KeySample<RunningMoments>,
}

impl IdentifierStatistics {
    /// Collects the statistics of `rows`, whose target scores are in `scores`.
    pub fn new(column: &Column, rows: &[u32], scores: &[f64]) -> Self {
        let keys = hash_levels(column, scores.len());
        let mut groups = KeySample::new(GROUP_SAMPLE_CAPACITY);
        for row in rows.iter().map(|&row| row as usize) {
            if let Some(key) = keys[row] {
                groups.insert(key, RunningMoments::from_constant(scores[row], 1.0));
            }
        }
        let numbers = if let Values::Numbers(values) = &column.values { &values[..] } else { &[] };
        Self {
            name: column.name.clone(),
            is_numeric: !column.is_index && numbers.iter().any(|value| !value.is_nan()),
            has_fractions: numbers.iter().any(|value| value.fract().abs() > 0.0),
            groups,
        }
    }

    pub fn estimate_group_count(&self) -> usize {
        self.groups.estimate_key_count()
    }

    /// Returns the mean row count per value, if the column is a repeated identifier.
    pub fn compute_group_size(&self) -> Option<f64> {
        let groups = self.groups.sort_entries();
        let row_count: f64 = groups.iter().map(|(_, group)| group.weight).sum();
        let is_repeated =
            groups.len() > 1 && row_count - groups.len() as f64 > MIN_REPEATED_FRACTION * row_count;
        (is_repeated && !self.has_fractions).then(|| row_count / groups.len() as f64)
    }

    /// Returns the target's intraclass correlation, if the identifier repeats and the correlation is significant.
    pub fn estimate_correlation(&self) -> Option<f64> {
        self.compute_group_size()?;
        let groups = self.groups.sort_entries();
        if groups.len() < MIN_GROUPS {
            return None;
        }
        let mut total = RunningMoments::default();
        let mut within_squares = 0.0;
        let mut squared_counts = 0.0;
        for (_, group) in &groups {
            total.merge(**group);
            within_squares += group.sum_of_squares;
            squared_counts += group.weight * group.weight;
        }
        let between_degrees = groups.len() as f64 - 1.0;
        let within_degrees = total.weight - groups.len() as f64;
        let between_mean_square = (total.sum_of_squares - within_squares) / between_degrees;
        let within_mean_square = within_squares / within_degrees;
        let group_size = (total.weight - squared_counts / total.weight) / between_degrees;
        let correlation = (between_mean_square - within_mean_square)
            / (between_mean_square + (group_size - 1.0) * within_mean_square);
        let distribution = FisherSnedecor::new(between_degrees, within_degrees).ok()?;
        let is_significant = || {
            within_mean_square == 0.0
                || distribution.sf(between_mean_square / within_mean_square) <= MAX_P_VALUE
        };
        (correlation >= MIN_CORRELATION && is_significant()).then_some(correlation)
    }
}

impl Merge for IdentifierStatistics {
    fn merge(&mut self, other: Self) {
        self.is_numeric |= other.is_numeric;
        self.has_fractions |= other.has_fractions;
        self.groups.merge(other.groups);
    }
}
