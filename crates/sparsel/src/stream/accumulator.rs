//! Accumulation of a task's summary over chunks.

use sparsel_core::passes::NullStatistics;
use sparsel_core::{Moments, Unwatched};
use sparsel_table::Table;

use super::keys::RowKeys;
use super::layout::PartLayout;
use super::scan::ScanStatistics;
use super::task::PassKind;
use super::{Summary, Task};
use crate::encode::Data;
use crate::error::{Result, bail};
use crate::prepare::assignment::Assigner;
use crate::prepare::rows::{Extent, Rows, Stage};
use crate::prepare::splits::{TEST, TRAIN, VALIDATION};
use crate::prepare::{RowMetadata, RowPlan};

/// Computes the [`Summary`] of a [`Task`] over the rows that it is given.
pub struct Accumulator {
    task: Task,
    /// Present if the rows have no order.
    keys: Option<RowKeys>,
    splits: Option<Assigner>,
    folds: Option<Assigner>,
    summary: Summary,
}

impl Accumulator {
    /// Creates an accumulator for one unordered partition. A row's fold comes from a hash of its values.
    pub fn new(task: Task) -> Self {
        Self { keys: Some(RowKeys::default()), ..Self::new_ordered(task) }
    }

    /// Creates an accumulator for all rows in file order. They get the same folds as in memory.
    pub(super) fn new_ordered(task: Task) -> Self {
        let folds = match task.kind.layout() {
            Some(PartLayout::Assigned(allocation)) => Some(Assigner::new(allocation)),
            _ => None,
        };
        let splits = task.splits.as_ref().map(Assigner::new);
        Self { task, keys: None, splits, folds, summary: Summary::default() }
    }

    /// Adds the rows of `chunk`. A column must be of the same kind in every chunk in which it has values.
    pub fn add(&mut self, chunk: &Table) -> Result<()> {
        let max_row_count = match &self.task.kind {
            PassKind::Scan | PassKind::Pairs(_) => chunk.row_count,
            PassKind::Moments(plan, _) | PassKind::Derivatives(plan, ..) => {
                plan.recipe.choose_chunk_row_count(0)
            }
        };
        chunk.split_rows(max_row_count).try_for_each(|batch| self.add_batch(&batch))
    }

    fn add_batch(&mut self, chunk: &Table) -> Result<()> {
        let task = &self.task;
        let metadata = RowMetadata::default();
        let extent = match &mut self.keys {
            Some(keys) => Extent::Unordered(keys.generate(chunk)),
            None => Extent::Chunk(self.summary.row_count),
        };
        let mut rows = Rows::new(Data::Table(chunk), &task.options, &metadata, extent)?;
        if let Some(plan) = &task.plan {
            rows.apply_plan(plan)?;
        }
        for (stage, assigner) in [(Stage::Split, &mut self.splits), (Stage::Fold, &mut self.folds)] {
            if let Some(assigner) = assigner {
                rows.assign(stage, assigner);
            }
        }
        let get_row_plan = || task.plan.as_ref().expect("the target is known before rows are encoded");
        let mut summary = Summary { row_count: chunk.row_count, ..Summary::default() };
        match &task.kind {
            PassKind::Scan => {
                summary.scan =
                    Some(ScanStatistics::from_chunk(chunk, &rows, task.plan.as_ref(), &task.options)?)
            }
            PassKind::Pairs(plan) => {
                summary.pairs = plan.count_pairs(chunk, &rows.sum_weights(TRAIN), &Unwatched)?
            }
            PassKind::Moments(plan, layout) => {
                let loss = get_row_plan().target.loss();
                let parts = divide_into_parts(&mut rows, get_row_plan(), layout)?;
                let keys = rows.list_keys();
                let mut observations = rows.into_observations(plan.apply(chunk)?);
                for &row in parts[..layout.count_folds() as usize].iter().flatten() {
                    self.summary.sample.add(&observations, row as usize, keys[row as usize]);
                }
                let non_empty_parts = (0..).zip(&parts).filter(|(_, rows)| !rows.is_empty());
                let (part_indices, row_sets): (Vec<u32>, Vec<&[u32]>) =
                    non_empty_parts.map(|(part, rows)| (part, &rows[..])).unzip();
                if !get_row_plan().target.family.spec().is_least_squares() {
                    let null_statistics =
                        row_sets.iter().map(|rows| NullStatistics::compute(&observations, rows, &*loss));
                    summary.null_statistics = part_indices.iter().copied().zip(null_statistics).collect();
                    observations.offset = None;
                }
                summary.moments = part_indices
                    .into_iter()
                    .zip(Moments::compute_for_sets(&observations, &row_sets))
                    .collect();
            }
            PassKind::Derivatives(plan, layout, request) => {
                let parts = divide_into_parts(&mut rows, get_row_plan(), layout)?;
                let observations = rows.into_observations(plan.apply(chunk)?);
                self.summary.sums.add(request, &observations, &parts, &*get_row_plan().target.loss());
            }
        }
        self.summary.merge(summary)
    }

    /// Returns the summary of all rows added so far.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Consumes the accumulator and returns its [`Self::summary`].
    pub fn finish(self) -> Summary {
        self.summary
    }
}

/// Returns the row indices in each part of `layout`.
fn divide_into_parts(rows: &mut Rows, row_plan: &RowPlan, layout: &PartLayout) -> Result<Vec<Vec<u32>>> {
    if let (PartLayout::Labelled(labels), Some(role)) = (layout, rows.roles.folds) {
        let keys = Vec::from_iter(labels.iter().map(|label| role.column.get_level_key(label)));
        let levels = role.gather_levels(&rows.select_split(TRAIN))?;
        let find_fold = |label: &String| keys.iter().position(|key| *key == role.column.get_level_key(label));
        let Some(folds) = levels.labels.iter().map(find_fold).collect::<Option<Vec<_>>>() else {
            bail!("the folds changed between two passes over the data")
        };
        rows.set_labels(Stage::Fold, levels.codes.iter().map(|&code| folds[code as usize] as u32).collect());
    }
    if row_plan.target.is_proportion() {
        rows.expand_proportions();
    }
    let mut parts = vec![Vec::new(); layout.count_parts()];
    for row in rows.select_split(TRAIN) {
        let fold = rows.get_labels(Stage::Fold).get(row as usize).copied().unwrap_or(0);
        parts[fold as usize].push(row);
    }
    for split in [VALIDATION, TEST] {
        parts[layout.find_part(split) as usize] = rows.select_split(split);
    }
    Ok(parts)
}
