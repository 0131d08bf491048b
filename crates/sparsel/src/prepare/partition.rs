//! The training, validation and test rows, and the folds of the training rows.

use serde::{Deserialize, Serialize};
use sparsel_core::Folds;
use sparsel_table::names::quote_text;

use super::assignment::{Assigner, Units};
use super::plan::RowPlan;
use super::rows::{Rows, Stage};
use super::splits::{self, TEST, TRAIN, VALIDATION};
use super::unit_counts::UnitCounts;
use crate::error::{Result, bail};
use crate::message::message;
use crate::option_name::OptionName;
use crate::options::{Options, Score};
use crate::prepare::RowMetadata;
use crate::statistics::Merge;
use crate::text::format_count;

const MIN_TRAINING_ROWS: usize = 3;
/// Groups, times and proportions are subsampled in at most this many blocks.
const MAX_BLOCK_COUNT: usize = 100;
/// The block count where each block requires a copy of a row, or separate moments.
pub(crate) const REDUCED_BLOCK_COUNT: usize = 20;

/// The number of rows in each split. Rows with a missing target or weight 0 are in none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowCounts {
    /// The rows that the model was fitted on.
    pub training: usize,
    /// The rows held out to select the model.
    pub validation: usize,
    /// The rows held out to test the model.
    pub test: usize,
    /// Whether these count the observations of a frequency table, rather than its rows.
    pub are_observations: bool,
}

impl RowCounts {
    /// Returns the counted unit: "row" or "observation".
    pub(crate) fn get_noun(self) -> &'static str {
        if self.are_observations { "observation" } else { "row" }
    }

    /// Formats `row_count` with its unit, as in "442 rows".
    pub(crate) fn format_with_unit(self, row_count: usize) -> String {
        format_count(row_count, self.get_noun())
    }

    /// Fails if there are too few training rows, or a requested split is empty.
    pub(crate) fn check(self, options: &Options) -> Result<()> {
        if self.training < MIN_TRAINING_ROWS {
            bail!(
                "too few rows: {} to train on, and a fit needs at least {MIN_TRAINING_ROWS}",
                self.training
            );
        }
        for (option, fraction, row_count) in [
            (OptionName::Validation, options.validation, self.validation),
            (OptionName::Test, options.test, self.test),
        ] {
            if let (Some(fraction), 0) = (fraction, row_count) {
                bail!(
                    InvalidOption,
                    "{} holds out no row of so small a table; raise it or leave it out",
                    option.with_value(fraction)
                );
            }
        }
        Ok(())
    }
}

/// The row count and total weight of each split.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct SplitCounts([(usize, f64); 3]);

impl SplitCounts {
    pub fn new(rows: &Rows) -> Self {
        let mut counts = Self::default();
        for (&split, weight) in rows.get_labels(Stage::Split).iter().zip(&rows.weights) {
            if let Some((row_count, total_weight)) = counts.0.get_mut(split as usize) {
                *row_count += 1;
                *total_weight += weight;
            }
        }
        counts
    }

    pub fn count_rows(self, plan: &RowPlan) -> RowCounts {
        let are_observations = plan.assigns_observations();
        let [training, validation, test] =
            self.0.map(|(row_count, weight)| if are_observations { weight as usize } else { row_count });
        RowCounts { training, validation, test, are_observations }
    }
}

impl Merge for SplitCounts {
    fn merge(&mut self, other: Self) {
        for ((row_count, weight), other) in self.0.iter_mut().zip(other.0) {
            *row_count += other.0;
            *weight += other.1;
        }
    }
}

/// The row indices of each split in increasing order, with the folds and blocks of the training rows.
pub(crate) struct Partition {
    pub training_rows: Vec<u32>,
    pub validation_rows: Vec<u32>,
    pub test_rows: Vec<u32>,
    pub counts: RowCounts,
    /// Present if the score or `--nested` needs them.
    pub folds: Option<Folds>,
    /// Whether the user specified the folds.
    pub has_explicit_folds: bool,
    /// The sets of rows that are the units of subsampling.
    pub blocks: Option<Folds>,
}

impl Partition {
    /// Partitions the `rows` of a full table, to which `plan` has been applied.
    pub fn new(rows: &mut Rows, plan: &RowPlan, options: &Options, metadata: &RowMetadata) -> Result<Self> {
        let has_fold_labels = rows.roles.folds.is_some();
        let grouping = rows.roles.groups.or(rows.roles.times);
        let fold_sources =
            [has_fold_labels, !metadata.splits.is_empty(), options.folds.is_some() || grouping.is_some()];
        if fold_sources.into_iter().filter(|&is_given| is_given).count() > 1 {
            bail!(
                IncompatibleOptions,
                "the folds were given, so leave out {}, groups and {}",
                OptionName::Folds,
                OptionName::TimeColumn
            );
        }
        if options.has_random_splits() {
            let allocation = UnitCounts::from_training_rows(rows, options)?.allocate_splits(plan, options);
            rows.assign(Stage::Split, &mut Assigner::new(&allocation));
        }
        let counts = SplitCounts::new(rows).count_rows(plan);
        counts.check(options)?;
        let has_explicit_folds =
            metadata.splits.len() > 1 || requests_folds(options, has_fold_labels, grouping.is_some());
        let score = options.resolve_score(counts.validation > 0, has_explicit_folds)?;
        let is_forward = (score.uses_folds() || options.nested)
            .then(|| assign_folds(rows, plan, options, metadata))
            .transpose()?;
        let block_count = match rows.get_units() {
            Units::Rows if !plan.target.is_proportion() => None,
            // Only a comparison subsamples when `options` don't say so, and it draws from its folds.
            Units::Observations if !options.uses_subsampling() => None,
            Units::Observations => Some(REDUCED_BLOCK_COUNT),
            _ => Some(MAX_BLOCK_COUNT),
        };
        if let Some(block_count) = block_count {
            let allocation =
                UnitCounts::from_training_rows(rows, options)?.allocate_blocks(block_count, plan, options);
            rows.assign(Stage::Block, &mut Assigner::new(&allocation));
        }
        if plan.target.is_proportion() {
            rows.expand_proportions();
        }

        let training_rows = rows.select_split(TRAIN);
        let gather_labels =
            |stage| Vec::from_iter(training_rows.iter().map(|&row| rows.get_labels(stage)[row as usize]));
        let folds =
            is_forward.map(|is_forward| build_folds(&training_rows, &gather_labels(Stage::Fold), is_forward));
        if let Some(folds) = &folds {
            check_folds(
                folds,
                &training_rows,
                rows.roles.folds.or(grouping).map(|role| role.column.name.as_str()),
            )?;
        }
        let blocks = match block_count {
            Some(_) => Some(Folds::new(&training_rows, &gather_labels(Stage::Block))),
            None => folds.clone().filter(|_| plan.assigns_observations()),
        };
        Ok(Self {
            validation_rows: rows.select_split(VALIDATION),
            test_rows: rows.select_split(TEST),
            training_rows,
            counts,
            folds,
            has_explicit_folds,
            blocks,
        })
    }
}

/// Labels the training rows with their folds, and returns whether those are forward-chaining.
fn assign_folds(rows: &mut Rows, plan: &RowPlan, options: &Options, metadata: &RowMetadata) -> Result<bool> {
    let (labels, is_forward) = match (rows.roles.folds, &metadata.splits[..]) {
        (Some(role), _) => (role.gather_levels(&rows.select_split(TRAIN))?.codes, false),
        (None, splits @ [_, _, ..]) => splits::convert_to_folds(splits, &rows.select_split(TRAIN))?,
        _ => {
            let allocation = UnitCounts::from_training_rows(rows, options)?.allocate_folds(plan, options)?;
            rows.assign(Stage::Fold, &mut Assigner::new(&allocation));
            return Ok(allocation.is_forward());
        }
    };
    rows.set_labels(Stage::Fold, labels);
    Ok(is_forward)
}

/// Builds the folds of `rows` from their `labels`.
pub(crate) fn build_folds(rows: &[u32], labels: &[u32], is_forward: bool) -> Folds {
    if is_forward { Folds::new_forward(rows, labels) } else { Folds::new(rows, labels) }
}

/// Whether the user specified the folds, by a count, by fold labels or by groups.
pub(crate) fn requests_folds(options: &Options, has_fold_labels: bool, has_groups: bool) -> bool {
    let groups_have_another_use = options.has_random_splits() || options.stability;
    options.folds.is_some() || has_fold_labels || (has_groups && !groups_have_another_use)
}

/// Fails if no fold can be held out of `training_rows`. `column` names the column that defines the folds, if any.
pub(crate) fn check_folds(folds: &Folds, training_rows: &[u32], column: Option<&str>) -> Result<()> {
    if folds.list_usable_folds(training_rows).is_empty() {
        let remedy = column
            .map_or(message!("add rows, or use {}", OptionName::Score.with_value(Score::Bic)), |name| {
                message!("check that {} varies", quote_text(name))
            });
        bail!("cross-validation needs training rows in at least two folds; {}", remedy);
    }
    Ok(())
}
