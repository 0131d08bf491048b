//! The rows of a table or of one chunk, with their targets, weights, splits and folds.
//!
//! A row whose observations are in several folds, or whose trials have both outcomes, gets copies among which its
//! weight is divided. Copies are indexed after the table's rows.

use sparsel_core::{Matrix, Observations, mix_bits};
use sparsel_table::Table;
use sparsel_table::names::{fold_case, quote_text};

use super::assignment::{Assigner, Units};
use super::hashing::{Columns, hash_levels};
use super::plan::{Dependence, RowPlan};
use super::roles::{RoleColumn, RoleColumns};
use super::row_hashes::RowHashes;
use super::splits::{self, TEST, TRAIN, UNUSED, VALIDATION};
use super::{copies, response};
use crate::encode::{Data, naming};
use crate::error::{Result, bail};
use crate::option_name::OptionName;
use crate::options::Options;
use crate::prepare::RowMetadata;

/// The capacity of a key sample.
const SAMPLE_CAPACITY: usize = 1 << 16;
/// The smaller capacity for a partition, whose summary is sent between machines.
const PARTITION_SAMPLE_CAPACITY: usize = 1 << 12;

/// The position of a set of rows within the data.
pub(crate) enum Extent {
    FullTable,
    /// A chunk with this row offset.
    Chunk(usize),
    /// A chunk of an unordered partition, with a random key for each row.
    Unordered(Vec<u64>),
}

/// A level at which the rows are partitioned.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    /// Into training, validation and test rows.
    Split,
    /// Of the training rows, for cross-validation.
    Fold,
    /// Of the training rows, for subsampling.
    Block,
}

/// The rows of a table or chunk, with their label in each [`Stage`].
pub(crate) struct Rows<'a> {
    pub roles: RoleColumns<'a>,
    /// The columns that describe a row, besides its target.
    pub columns: Columns<'a>,
    pub table_row_count: usize,
    /// The table's rows of positive weight.
    pub used_rows: Vec<u32>,
    /// Each row's weight, which is 0 without a target.
    pub weights: Vec<f64>,
    /// Each row's response value. Empty until a plan is applied.
    pub target: Vec<f64>,
    offsets: Option<Vec<f64>>,
    table: Option<&'a Table>,
    has_explicit_splits: bool,
    extent: Extent,
    units: Units,
    /// Each row's label in each stage. Empty until that stage is assigned.
    labels: [Vec<u32>; 3],
    /// The source row of each copy.
    copied_rows: Vec<u32>,
}

impl<'a> Rows<'a> {
    /// Reads the rows of `data`, and applies a split column or the splits in `metadata`.
    pub fn new(data: Data<'a>, options: &Options, metadata: &'a RowMetadata, extent: Extent) -> Result<Self> {
        let table = if let Data::Table(table) = data { Some(table) } else { None };
        let roles = RoleColumns::find(table, data.row_count(), options, metadata)?;
        splits::check_indices(&metadata.splits, data.row_count())?;
        let weights = roles.compute_row_weights()?;
        let used_rows =
            Vec::from_iter((0..).zip(&weights).filter(|(_, weight)| **weight > 0.0).map(|(row, _)| row));
        let splits = match (roles.split, &metadata.splits[..]) {
            (Some(role), []) => read_split_column(&role, &used_rows)?,
            (_, [_, ..]) if roles.split.is_some() || options.has_random_splits() => {
                bail!(
                    IncompatibleOptions,
                    "the splits were given, so leave out {}, {} and {}",
                    OptionName::Validation,
                    OptionName::Test,
                    OptionName::SplitColumn
                )
            }
            (_, [(train, held_out)]) => splits::assign_split_labels(train, held_out, &used_rows)?,
            _ => vec![TRAIN; used_rows.len()],
        };
        let mut rows = Self {
            columns: select_columns(data, &roles, options),
            table_row_count: data.row_count(),
            target: Vec::new(),
            offsets: None,
            table,
            has_explicit_splits: !metadata.splits.is_empty(),
            extent,
            units: Units::Rows,
            labels: [scatter(data.row_count(), UNUSED, &used_rows, splits), Vec::new(), Vec::new()],
            copied_rows: Vec::new(),
            roles,
            used_rows,
            weights,
        };
        rows.units = rows.read_explicit_units()?;
        Ok(rows)
    }

    /// Reads the explicit groups or times. Fails if one is missing in a training row.
    fn read_explicit_units(&self) -> Result<Units> {
        Ok(match (self.roles.times, self.roles.groups) {
            (Some(role), _) => {
                role.gather_numbers(&self.select_split(TRAIN))?;
                Units::Times(role.read_numbers()?.into_owned())
            }
            (_, Some(role)) => {
                let keys = hash_levels(role.column, self.table_row_count);
                if let Some(row) =
                    self.select_split(TRAIN).into_iter().find(|&row| keys[row as usize].is_none())
                {
                    return role.fail_on_missing_value(row as usize);
                }
                Units::Groups(keys.into_iter().map(Option::unwrap_or_default).collect())
            }
            (None, None) => Units::Rows,
        })
    }

    /// Reads the targets and offsets, and the units that `plan` infers.
    pub fn apply_plan(&mut self, plan: &RowPlan) -> Result<()> {
        let scatter_values = |values| scatter(self.table_row_count, 0.0, &self.used_rows, values);
        let values = response::read_response(&self.roles.target, &plan.target, &self.used_rows)?;
        self.target = scatter_values(values);
        self.offsets = self.roles.compute_offsets(&self.used_rows)?.map(scatter_values);
        let find_role =
            |name, noun| RoleColumn::find(self.table.expect("only a table has named columns"), name, noun);
        self.units = match &plan.dependence {
            Some(Dependence::Identifier(name)) => {
                // A row with a missing identifier is a singleton group.
                let keys = hash_levels(find_role(name, "group")?.column, self.table_row_count)
                    .into_iter()
                    .enumerate();
                Units::Groups(keys.map(|(row, key)| key.unwrap_or_else(|| self.compute_key(row))).collect())
            }
            Some(Dependence::Time(name)) => {
                // A row with a missing date sorts first, so it is never held out.
                Units::Times(
                    find_role(name, "time")?.read_numbers()?.iter().map(|time| time.max(f64::MIN)).collect(),
                )
            }
            Some(Dependence::Duplicates) => {
                let hashes = self.hash_rows();
                Units::Groups((0..self.table_row_count).map(|row| hashes.compute_hash(row)).collect())
            }
            None if plan.assigns_observations() && matches!(self.units, Units::Rows) => Units::Observations,
            None => return Ok(()),
        };
        Ok(())
    }

    /// Whether the user specified which rows are held out together.
    pub fn has_explicit_folds(&self) -> bool {
        self.has_explicit_splits || self.roles.folds.or(self.roles.groups).or(self.roles.times).is_some()
    }

    pub fn has_validation_rows(&self) -> bool {
        self.get_labels(Stage::Split).contains(&VALIDATION)
    }

    pub fn is_full_table(&self) -> bool {
        matches!(self.extent, Extent::FullTable)
    }

    /// Whether the rows have positions in a table or file, which those of a partition lack.
    pub fn is_ordered(&self) -> bool {
        !matches!(self.extent, Extent::Unordered(_))
    }

    pub fn get_units(&self) -> &Units {
        &self.units
    }

    pub fn get_sample_capacity(&self) -> usize {
        if let Extent::Unordered(_) = self.extent { PARTITION_SAMPLE_CAPACITY } else { SAMPLE_CAPACITY }
    }

    /// Returns a pseudorandom key that identifies the table's `row`.
    pub fn compute_key(&self, row: usize) -> u64 {
        match &self.extent {
            Extent::FullTable => mix_bits(row as u64),
            Extent::Chunk(row_offset) => mix_bits((row_offset + row) as u64),
            Extent::Unordered(keys) => keys[row],
        }
    }

    /// Returns a pseudorandom key for each row and each copy.
    pub fn list_keys(&self) -> Vec<u64> {
        let copies = self.copied_rows.iter().zip(1..);
        let copy_keys =
            copies.map(|(&row, copy_number)| mix_bits(self.compute_key(row as usize) ^ copy_number));
        (0..self.table_row_count).map(|row| self.compute_key(row)).chain(copy_keys).collect()
    }

    /// Maps a copy to its source row in the table, and any other `row` to itself.
    pub fn find_source_row(&self, row: u32) -> u32 {
        (row as usize).checked_sub(self.table_row_count).map_or(row, |copy| self.copied_rows[copy])
    }

    /// Returns the rows in `split`, in increasing order.
    pub fn select_split(&self, split: u32) -> Vec<u32> {
        let labels = (0..).zip(self.get_labels(Stage::Split));
        labels.filter(|(_, label)| **label == split).map(|(row, _)| row).collect()
    }

    /// Returns each row's label in `stage`. Fold and block labels are valid for training rows only.
    pub fn get_labels(&self, stage: Stage) -> &[u32] {
        &self.labels[stage as usize]
    }

    /// Returns the weight in `split` of each table row, summed over its copies.
    pub fn sum_weights(&self, split: u32) -> Vec<f64> {
        let mut weights = vec![0.0; self.table_row_count];
        for (row, _) in (0..).zip(self.get_labels(Stage::Split)).filter(|(_, label)| **label == split) {
            weights[self.find_source_row(row) as usize] += self.weights[row as usize];
        }
        weights
    }

    /// Hashes every column of each row.
    pub(super) fn hash_rows(&self) -> RowHashes {
        RowHashes::new(&self.columns, &self.roles.target.column.values, self.table_row_count)
    }

    /// Sets the `labels` of the training rows in `stage`, in row order.
    pub fn set_labels(&mut self, stage: Stage, labels: Vec<u32>) {
        self.labels[stage as usize] = scatter(self.weights.len(), 0, &self.select_split(TRAIN), labels);
    }

    /// Labels the training rows for `stage`.
    pub fn assign(&mut self, stage: Stage, assigner: &mut Assigner) {
        self.labels[stage as usize].resize(self.weights.len(), 0);
        for row in self.select_split(TRAIN).into_iter().map(|row| row as usize) {
            let key = matches!(self.extent, Extent::Unordered(_))
                .then(|| self.compute_key(self.find_source_row(row as u32) as usize));
            let class = self.target.get(row).copied().unwrap_or_default();
            if let Some(label) = assigner.assign_unit(&self.units, row, class, key) {
                self.labels[stage as usize][row] = label;
                continue;
            }
            let counts = assigner.assign_observations(self.weights[row] as u64, class, key);
            for (index, (label, count)) in (0..).zip(counts).filter(|&(_, count)| count > 0).enumerate() {
                let destination = if index == 0 { row } else { self.append_copy(row) };
                self.weights[destination] = count as f64;
                self.labels[stage as usize][destination] = label;
            }
        }
    }

    /// Expands each proportion into a row of successes and a row of failures, which preserves the likelihood.
    pub fn expand_proportions(&mut self) {
        for row in 0..self.target.len() {
            let proportion = self.target[row];
            let weight = self.weights[row];
            if proportion > 0.0 && proportion < 1.0 {
                let copy = self.append_copy(row);
                self.target[row] = 1.0;
                self.weights[row] = weight * proportion;
                self.target[copy] = 0.0;
                self.weights[copy] = weight * (1.0 - proportion);
            }
        }
    }

    fn append_copy(&mut self, row: usize) -> usize {
        self.copied_rows.push(self.find_source_row(row as u32));
        for values in [&mut self.weights, &mut self.target].into_iter().chain(&mut self.offsets) {
            values.push(values[row]);
        }
        for labels in self.labels.iter_mut().filter(|labels| !labels.is_empty()) {
            labels.push(labels[row]);
        }
        self.weights.len() - 1
    }

    /// Converts the rows to the core's observations, given the encoded `matrix` of the table's rows.
    pub fn into_observations(self, matrix: Matrix) -> Observations {
        Observations {
            matrix: copies::append_rows(matrix, &self.copied_rows),
            target: self.target,
            weights: self.roles.weights.map(|_| self.weights),
            offset: self.offsets,
        }
    }
}

/// Returns a vector of `length` with `values` at the indices `rows`, and `fill_value` elsewhere.
fn scatter<T: Copy>(length: usize, fill_value: T, rows: &[u32], values: Vec<T>) -> Vec<T> {
    if rows.len() == length {
        return values;
    }
    let mut scattered = vec![fill_value; length];
    for (&row, value) in rows.iter().zip(values) {
        scattered[row as usize] = value;
    }
    scattered
}

/// Returns the columns of `data` except the target, the weights, row labels, and those that `options` exclude.
fn select_columns<'a>(data: Data<'a>, roles: &RoleColumns, options: &Options) -> Columns<'a> {
    let table = match data {
        Data::Array(array) => return Columns::Array(array),
        Data::Table(table) => table,
    };
    let fold_names = |names: &mut dyn Iterator<Item = &String>| {
        foldhash::HashSet::from_iter(names.map(|name| fold_case(name)))
    };
    let ignored = fold_names(&mut options.ignore.iter());
    let listed = fold_names(
        &mut options
            .features
            .iter()
            .chain(&options.keep)
            .chain(options.iter_role_columns())
            .chain(&options.building.text),
    );
    let is_selected = |column: &&sparsel_table::Column| {
        let is_role = [Some(roles.target), roles.weights]
            .iter()
            .flatten()
            .any(|role| std::ptr::eq(role.column, *column));
        let is_excluded = (!ignored.is_empty() && ignored.contains(&fold_case(&column.name)))
            || (!options.features.is_empty() && !listed.contains(&fold_case(&column.name)));
        !is_role && !is_excluded && !column.is_index && !naming::suggests_row_label(&column.name)
    };
    Columns::Table(table.columns.iter().filter(is_selected).collect())
}

/// Returns the split label of each of `rows` from the column of `role`.
fn read_split_column(role: &RoleColumn, rows: &[u32]) -> Result<Vec<u32>> {
    let levels = role.gather_levels(rows)?;
    let parse_label = |(code, label): (u32, &String)| match fold_case(label).as_str() {
        "train" | "training" => Ok(TRAIN),
        "validation" | "validate" | "valid" | "val" | "dev" => Ok(VALIDATION),
        "test" | "testing" => Ok(TEST),
        _ => {
            let index = levels.codes.iter().position(|&other| other == code).expect("every label is in use");
            bail!(
                "{}: {} is not a split; write train, validation or test",
                role.format_location(rows[index] as usize),
                quote_text(label)
            )
        }
    };
    let splits: Vec<u32> = (0..).zip(&levels.labels).map(parse_label).collect::<Result<_>>()?;
    Ok(levels.codes.iter().map(|&code| splits[code as usize]).collect())
}
