//! The statistics of the first passes: the target, the folds and the candidate columns.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sparsel_core::Unwatched;
use sparsel_table::Table;

use super::layout::PartLayout;
use crate::encode::{LevelCounts, TableProfile};
use crate::error::{Result, bail};
use crate::options::Options;
use crate::prepare::partition::{REDUCED_BLOCK_COUNT, SplitCounts};
use crate::prepare::rows::Rows;
use crate::prepare::splits::TRAIN;
use crate::prepare::unit_counts::UnitCounts;
use crate::prepare::{RowPlan, RowProfile};
use crate::screening::ScreeningStatistics;
use crate::statistics::Merge;

/// The maximum fold count of a stream, since each fold has separate moments.
const MAX_FOLD_COUNT: usize = 1_000;

/// Mergeable first-pass statistics.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ScanStatistics {
    /// Present only in the scan that precedes the row plan.
    pub row_profile: Option<RowProfile>,
    pub table_profile: TableProfile,
    pub splits: SplitCounts,
    /// The units of the training rows.
    pub units: UnitCounts,
    /// The reader's notices.
    pub notices: BTreeSet<String>,
    pub screening: ScreeningStatistics,
    /// The training rows' values of the fold column.
    fold_labels: LevelCounts,
}

impl ScanStatistics {
    /// Collects the statistics of one chunk.
    pub fn from_chunk(chunk: &Table, rows: &Rows, plan: Option<&RowPlan>, options: &Options) -> Result<Self> {
        let training_weights = rows.sum_weights(TRAIN);
        let (feature_options, scope) = RowPlan::resolve_features(plan, options);
        let mut table_profile = TableProfile::new(chunk, &feature_options, &scope)?;
        table_profile.add(chunk, &training_weights, &Unwatched)?;
        let mut fold_labels = LevelCounts::new(MAX_FOLD_COUNT);
        if let Some(role) = rows.roles.folds {
            fold_labels.add(role.column, &training_weights);
        }
        Ok(Self {
            row_profile: plan.is_none().then(|| RowProfile::new(rows, options)).transpose()?,
            screening: ScreeningStatistics::new(chunk, rows, &training_weights, &table_profile, options)?,
            table_profile,
            splits: SplitCounts::new(rows),
            units: UnitCounts::from_training_rows(rows, options)?,
            notices: chunk.notices.iter().cloned().collect(),
            fold_labels,
        })
    }

    /// Merges the statistics of other rows.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if let (Some(row_profile), Some(other)) = (&mut self.row_profile, other.row_profile) {
            row_profile.merge(other);
        }
        self.splits.merge(other.splits);
        self.units.merge(other.units);
        self.notices.extend(other.notices);
        self.screening.merge(other.screening);
        self.fold_labels.merge(other.fold_labels);
        self.table_profile.merge(other.table_profile)
    }

    /// Builds the layout of the parts, with the training rows in folds if `needs_folds`.
    pub fn build_layout(&self, needs_folds: bool, plan: &RowPlan, options: &Options) -> Result<PartLayout> {
        let layout = if needs_folds && options.fold_column.is_some() {
            PartLayout::Labelled(self.fold_labels.list_levels().into_iter().map(|(label, _)| label).collect())
        } else if needs_folds {
            PartLayout::Assigned(self.units.allocate_folds(plan, options)?)
        } else if options.uses_subsampling() {
            PartLayout::Assigned(self.units.allocate_blocks(REDUCED_BLOCK_COUNT, plan, options))
        } else {
            PartLayout::Undivided
        };
        if layout.count_folds() as usize > MAX_FOLD_COUNT {
            bail!("streamed data can have at most {MAX_FOLD_COUNT} folds; use fewer");
        }
        Ok(layout)
    }
}
