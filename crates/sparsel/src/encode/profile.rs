//! The first step of encoding: statistics of the training rows, which merge across chunks.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sparsel_core::Monitor;
use sparsel_table::names::{NameIndex, quote_text};
use sparsel_table::{Column, Kind, Table};

use super::levels::LevelCounts;
use super::numeric::{NumericStatistics, TrainingRows};
use super::roles::{self, ColumnType, Role};
use super::text::Corpus;
use super::{FeatureOptions, Scope, limits, naming};
use crate::error::{Result, bail};
use crate::monitor::check_cancelled;

/// Statistics of the training rows. Their size is independent of the row count, except for free text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableProfile {
    pub(super) options: FeatureOptions,
    pub(super) scope: Scope,
    pub(super) columns: Vec<ColumnProfile>,
    pub(super) last_svmlight_index: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ColumnProfile {
    pub name: String,
    pub is_named: bool,
    pub has_per_person_copies: bool,
    /// Whether the file marks it as an index.
    pub is_index: bool,
    pub statistics: ColumnStatistics,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum ColumnStatistics {
    Numbers(NumericStatistics),
    /// Numbers that are set aside if they are integers and nearly all distinct.
    Identifiers(NumericStatistics),
    /// Numbers that are a category if they are integers.
    PostalCodes(NumericStatistics, LevelCounts),
    Levels(LevelCounts),
    People(LevelCounts),
    Text(Corpus),
}

impl TableProfile {
    /// Creates an empty profile of the candidate columns of `table`. Only names and kinds are read.
    pub fn new(table: &Table, options: &FeatureOptions, scope: &Scope) -> Result<Self> {
        options.validate()?;
        let loaded_names = NameIndex::new(table.columns.iter().map(|column| column.name.as_str()));
        let header = NameIndex::new(table.header.iter().map(String::as_str));
        let find = |name: &str| match loaded_names.find_index(name) {
            None if header.find_index(name).is_some() => Ok(None),
            None => Ok(Some(table.find_column_index(name)?)),
            index => Ok(index),
        };
        let roles = roles::assign_roles(table.columns.len(), find, options, scope)?;
        let candidates = table.columns.iter().zip(roles).filter(|(_, role)| role.is_candidate);
        let columns = candidates.map(|(column, role)| ColumnProfile::new(column, role, options)).collect();
        Ok(Self {
            options: options.clone(),
            scope: scope.clone(),
            columns,
            last_svmlight_index: table.last_svmlight_index,
        })
    }

    /// Counts the rows of `chunk` whose weight in `training` is positive.
    ///
    /// # Panics
    /// If `training` doesn't have one weight for each row.
    pub fn add(&mut self, chunk: &Table, training: &[f64], monitor: &dyn Monitor) -> Result<()> {
        assert_eq!(training.len(), chunk.row_count, "each row has a weight");
        let names: Vec<_> = self.columns.iter().map(|column| column.name.as_str()).collect();
        let column_indices = chunk.find_column_indices(&names)?;
        let training = TrainingRows::new(training);
        let add_column = |(column, index): (&mut ColumnProfile, usize)| {
            column.add(&chunk.columns[index], training, monitor)
        };
        self.columns
            .par_iter_mut()
            .zip(column_indices)
            .map(add_column)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    /// Merges the profile of other rows, which must have started as a clone of the same empty profile.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.columns
            .iter_mut()
            .zip(other.columns)
            .try_for_each(|(column, other)| column.merge(other.statistics))
    }
}

impl ColumnProfile {
    fn new(column: &Column, role: Role, options: &FeatureOptions) -> Self {
        let name = column.name.clone();
        let kind = column.kind();
        let create_counts =
            || LevelCounts::new(if role.is_named { limits::MAX_LEVELS } else { limits::MAX_INFERRED_LEVELS });
        let distinct_limit = limits::MAX_DEGREE as usize + 1;
        let statistics = match (role.column_type, kind) {
            (ColumnType::Text, _) => ColumnStatistics::Text(Corpus::default()),
            (ColumnType::People, _) => ColumnStatistics::People(create_counts()),
            (ColumnType::Category, _) | (_, Kind::Text) => ColumnStatistics::Levels(create_counts()),
            (_, Kind::Number) if naming::suggests_postal_code(&name) => {
                ColumnStatistics::PostalCodes(NumericStatistics::new(kind, distinct_limit), create_counts())
            }
            (_, Kind::Number) if !role.is_named && naming::suggests_identifier(&name) => {
                ColumnStatistics::Identifiers(NumericStatistics::new(kind, limits::MAX_INFERRED_LEVELS))
            }
            _ => ColumnStatistics::Numbers(NumericStatistics::new(
                kind,
                if options.has_basis_terms() { distinct_limit } else { 0 },
            )),
        };
        Self {
            name,
            is_named: role.is_named,
            has_per_person_copies: role.has_per_person_copies,
            is_index: column.is_index,
            statistics,
        }
    }

    fn add(&mut self, column: &Column, training: TrainingRows, monitor: &dyn Monitor) -> Result<()> {
        check_cancelled(monitor)?;
        match &mut self.statistics {
            ColumnStatistics::Numbers(numbers)
            | ColumnStatistics::Identifiers(numbers)
            | ColumnStatistics::PostalCodes(numbers, _) => {
                if column.kind() != numbers.kind && column.count_missing() < training.weights.len() {
                    return self.reject_kind_change();
                }
                numbers.add(&column.values, training);
            }
            ColumnStatistics::Text(corpus) => {
                corpus.add(column, training.weights.len(), |row| training.weights[row] > 0.0, monitor)?
            }
            ColumnStatistics::Levels(_) | ColumnStatistics::People(_) => {}
        }
        if let ColumnStatistics::Levels(levels)
        | ColumnStatistics::People(levels)
        | ColumnStatistics::PostalCodes(_, levels) = &mut self.statistics
        {
            levels.add(column, training.weights);
        }
        Ok(())
    }

    fn merge(&mut self, other: ColumnStatistics) -> Result<()> {
        match (&mut self.statistics, other) {
            (ColumnStatistics::Numbers(statistics), ColumnStatistics::Numbers(other))
            | (ColumnStatistics::Identifiers(statistics), ColumnStatistics::Identifiers(other)) => {
                statistics.merge(other)
            }
            (
                ColumnStatistics::PostalCodes(numbers, levels),
                ColumnStatistics::PostalCodes(other_numbers, other_levels),
            ) => {
                numbers.merge(other_numbers);
                levels.merge(other_levels);
            }
            (ColumnStatistics::Levels(statistics), ColumnStatistics::Levels(other))
            | (ColumnStatistics::People(statistics), ColumnStatistics::People(other)) => {
                statistics.merge(other);
            }
            (ColumnStatistics::Text(corpus), ColumnStatistics::Text(other)) => {
                corpus.append(other, &self.name)?
            }
            _ => return self.reject_kind_change(),
        }
        Ok(())
    }

    pub fn has_exact_labels(&self) -> bool {
        match &self.statistics {
            ColumnStatistics::Levels(levels) | ColumnStatistics::People(levels) => levels.has_exact_labels,
            _ => false,
        }
    }

    /// Counts the missing-value codes of a numeric column as missing, and returns them.
    pub fn remove_codes(&mut self) -> Vec<f64> {
        if let ColumnStatistics::Numbers(numbers) = &mut self.statistics {
            numbers.remove_codes()
        } else {
            Vec::new()
        }
    }

    fn reject_kind_change(&self) -> Result<()> {
        bail!(
            "column {} holds different kinds of value in different parts of the data",
            quote_text(&self.name)
        )
    }
}
