//! Counts of the sampling units, from which splits, folds and blocks are allocated.

use serde::{Deserialize, Serialize};
use sparsel_core::FoldAssigner;

use super::assignment::{Allocation, Units};
use super::classes::{ClassIndex, LabelCounts};
use super::plan::RowPlan;
use super::rows::Rows;
use super::sample::KeySample;
use super::serial::TimedRow;
use super::splits::TRAIN;
use crate::error::{Result, bail};
use crate::option_name::OptionName;
use crate::options::Options;
use crate::statistics::Merge;
use crate::text::format_count;

const DEFAULT_FOLD_COUNT: usize = 10;

/// Mergeable counts of the sampling units.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct UnitCounts {
    row_count: usize,
    weight: f64,
    labels: LabelCounts,
    groups: Option<KeySample<()>>,
    times: Option<KeySample<TimedRow>>,
}

impl UnitCounts {
    /// Counts the rows currently labelled as training rows.
    pub fn from_training_rows(rows: &Rows, options: &Options) -> Result<Self> {
        let weights = &rows.sum_weights(TRAIN);
        let iter_training_rows = || (0..weights.len()).filter(|&row| weights[row] > 0.0);
        let labels = LabelCounts::new(&rows.roles.target, weights, options)?;
        let mut counts = Self {
            row_count: iter_training_rows().count(),
            weight: weights.iter().sum(),
            labels,
            groups: None,
            times: None,
        };
        match rows.get_units() {
            Units::Groups(keys) => {
                let sample = counts.groups.insert(KeySample::new(rows.get_sample_capacity()));
                for row in iter_training_rows() {
                    sample.insert(keys[row], ());
                }
            }
            Units::Times(times) => {
                let capacity = if rows.is_full_table() { usize::MAX } else { rows.get_sample_capacity() };
                let sample = counts.times.insert(KeySample::new(capacity));
                for row in iter_training_rows() {
                    sample.insert(rows.compute_key(row), TimedRow { time: times[row], score: 0.0 });
                }
            }
            Units::Rows | Units::Observations => {}
        }
        Ok(counts)
    }

    /// Allocates units to the training, validation and test splits, labelled in that order.
    pub fn allocate_splits(&self, plan: &RowPlan, options: &Options) -> Allocation {
        let validation = options.validation.unwrap_or(0.0);
        let test = options.test.unwrap_or(0.0);
        self.allocate(vec![1.0 - validation - test, validation, test], plan, options.seed().wrapping_add(1))
    }

    /// Allocates units to the folds that `options` request.
    pub fn allocate_folds(&self, plan: &RowPlan, options: &Options) -> Result<Allocation> {
        // The first time interval is never held out.
        let extra_count = usize::from(self.times.is_some());
        let (unit_count, noun) = match &self.groups {
            Some(groups) => (groups.estimate_key_count(), "group"),
            None if self.times.is_none() && plan.assigns_observations() => {
                (self.weight as usize, "observation")
            }
            None => (self.row_count - extra_count, "row"),
        };
        let fold_count = options.folds.unwrap_or(DEFAULT_FOLD_COUNT);
        // With inferred units, a fold count equal to the row count still means leave-one-unit-out.
        let max_fold_count =
            if plan.dependence.is_some() { unit_count.max(self.row_count) } else { unit_count };
        if options.folds.is_some() && fold_count > max_fold_count {
            bail!(
                InvalidOption,
                "{} is more than the {} to hold out; use fewer folds",
                OptionName::Folds.with_value(fold_count),
                format_count(unit_count, noun)
            );
        }
        Ok(self.allocate(vec![1.0; fold_count.min(unit_count) + extra_count], plan, options.seed()))
    }

    /// Allocates units to `block_count` blocks, from which subsamples are drawn.
    pub fn allocate_blocks(&self, block_count: usize, plan: &RowPlan, options: &Options) -> Allocation {
        self.allocate(vec![1.0; block_count], plan, options.seed().wrapping_add(2))
    }

    fn allocate(&self, sizes: Vec<f64>, plan: &RowPlan, seed: u64) -> Allocation {
        let time_boundaries = self.times.as_ref().map(|sample| {
            let times = sample.sort_entries().into_iter().map(|(_, row)| row.time).collect();
            FoldAssigner::new(&sizes, &[], seed).find_time_cuts(times)
        });
        let stratum_counts = if self.groups.is_some() { Vec::new() } else { self.count_strata(plan) };
        Allocation { sizes, stratum_counts, time_boundaries, seed }
    }

    /// Returns the row or observation count of each class of `plan`, or the total if there are no classes.
    pub fn count_strata(&self, plan: &RowPlan) -> Vec<u64> {
        let count_units = |row_count: usize, weight: f64| {
            if plan.assigns_observations() { weight as u64 } else { row_count as u64 }
        };
        if plan.target.classes.is_empty() {
            return vec![count_units(self.row_count, self.weight)];
        }
        let classes = ClassIndex::new(&plan.target, self.labels.has_exact_labels());
        let mut counts = vec![0; plan.target.classes.len()];
        for (label, row_count, weight) in self.labels.iter() {
            counts[classes.find(&label)] += count_units(row_count, weight);
        }
        counts
    }
}

impl Merge for UnitCounts {
    fn merge(&mut self, other: Self) {
        self.row_count += other.row_count;
        self.weight += other.weight;
        self.labels.merge(other.labels);
        if let (Some(groups), Some(other)) = (&mut self.groups, other.groups) {
            groups.merge(other);
        }
        if let (Some(times), Some(other)) = (&mut self.times, other.times) {
            times.merge(other);
        }
    }
}
