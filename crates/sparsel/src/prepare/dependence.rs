//! Inference of the dependence between rows, which folds, splits and subsamples must respect.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sparsel_table::names::quote_text;
use sparsel_table::{Column, Kind, Values};

use super::duplicates::DuplicateStatistics;
use super::hashing::{Columns, hash_levels};
use super::identifiers::IdentifierStatistics;
use super::plan::Dependence;
use super::rows::Rows;
use super::serial::{SerialStatistics, TimedRow};
use crate::encode::naming;
use crate::options::Options;
use crate::statistics::Merge;

/// Only this many identifier columns, and as many date columns, are examined.
const MAX_EXAMINED_COLUMNS: usize = 16;

/// Mergeable statistics for each kind of dependence.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct DependenceStatistics {
    pub identifiers: Vec<IdentifierStatistics>,
    /// Keyed by column name, since a date column that is empty in a chunk may have another kind there.
    dates: BTreeMap<String, SerialStatistics>,
    duplicates: Option<DuplicateStatistics>,
}

impl DependenceStatistics {
    /// Identifier statistics are always collected, since a repeated identifier is never encoded as a number.
    /// Date and duplicate statistics are collected only if `is_inferred`.
    pub fn new(rows: &Rows, is_inferred: bool) -> Self {
        let mut statistics =
            Self { duplicates: is_inferred.then(|| DuplicateStatistics::new(rows)), ..Self::default() };
        let Columns::Table(columns) = &rows.columns else { return statistics };
        let find_columns = |predicate: &dyn Fn(&Column) -> bool| {
            Vec::from_iter(
                columns.iter().copied().filter(|column| predicate(column)).take(MAX_EXAMINED_COLUMNS),
            )
        };
        let identifiers = find_columns(&|column| naming::suggests_entity(&column.name));
        let dates = find_columns(&|column| is_inferred && column.kind() == Kind::Date);
        if identifiers.is_empty() && dates.is_empty() {
            return statistics;
        }
        let scores = compute_target_scores(rows);
        statistics.identifiers = identifiers
            .iter()
            .map(|column| IdentifierStatistics::new(column, &rows.used_rows, &scores))
            .collect();
        for column in dates {
            let Values::Dates(times) = &column.values else { continue };
            let timed_rows = rows
                .used_rows
                .iter()
                .map(|&row| row as usize)
                .map(|row| (rows.compute_key(row), TimedRow { time: times[row], score: scores[row] }));
            statistics.dates.insert(column.name.clone(), SerialStatistics::new(timed_rows));
        }
        statistics
    }

    /// Returns the detected dependence and its notice.
    ///
    /// Identifiers take precedence over time, and both over duplicates, which have equal identifiers and times.
    /// An identifier that an option names as a feature requests predictions for known individuals, so it doesn't
    /// group the rows.
    pub fn infer(&self, options: &Options) -> Option<(Dependence, String)> {
        let identifiers =
            self.identifiers.iter().filter(|statistics| !options.requests_feature(&statistics.name));
        let identifiers =
            identifiers.filter_map(|statistics| Some((&statistics.name, statistics.estimate_correlation()?)));
        let dates = self
            .dates
            .iter()
            .filter_map(|(name, statistics)| Some((name, statistics.estimate_correlation()?)));
        let (dependence, finding) = if let Some((name, correlation)) = find_strongest(identifiers) {
            let finding = format!(
                "rows that share a value of {} have similar targets (intraclass correlation {correlation:.2}), so \
                 they are held out together",
                quote_text(name)
            );
            (Dependence::Identifier(name.clone()), finding)
        } else if let Some((name, correlation)) = find_strongest(dates) {
            let finding = format!(
                "the target is serially correlated in the order of {} (autocorrelation {correlation:.2}), so \
                 held-out rows are predicted from earlier ones only",
                quote_text(name)
            );
            (Dependence::Time(name.clone()), finding)
        } else if self.duplicates.as_ref()?.has_copies() {
            let finding =
                "more rows are exact duplicates than chance explains, so duplicates are held out together";
            (Dependence::Duplicates, finding.to_owned())
        } else {
            return None;
        };
        Some((dependence, format!("{finding}; --independent-rows turns this off")))
    }
}

impl Merge for DependenceStatistics {
    fn merge(&mut self, other: Self) {
        for (statistics, other) in self.identifiers.iter_mut().zip(other.identifiers) {
            statistics.merge(other);
        }
        for (name, mut statistics) in other.dates {
            if let Some(existing) = self.dates.remove(&name) {
                statistics.merge(existing);
            }
            self.dates.insert(name, statistics);
        }
        if let (Some(statistics), Some(other)) = (&mut self.duplicates, other.duplicates) {
            statistics.merge(other);
        }
    }
}

/// Returns the column with the highest correlation. Ties break by name.
fn find_strongest<'a>(columns: impl Iterator<Item = (&'a String, f64)>) -> Option<(&'a String, f64)> {
    columns.max_by(|a, b| a.1.total_cmp(&b.1).then_with(|| b.0.cmp(a.0)))
}

/// Returns a numeric score for each row's target. A label is hashed, so that correlation measures agreement.
fn compute_target_scores<'a>(rows: &Rows<'a>) -> Cow<'a, [f64]> {
    let target = rows.roles.target;
    if target.column.kind() != Kind::Text
        && let Ok(numbers) = target.read_numbers()
    {
        return numbers;
    }
    let hashes = hash_levels(target.column, rows.table_row_count);
    hashes.into_iter().map(|hash| hash.unwrap_or(0) as f64 / u64::MAX as f64).collect()
}
