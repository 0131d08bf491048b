//! First-pass statistics of the rows, and the plan derived from them. Profiles merge, so loaded and streamed
//! input give the same plan.

use serde::{Deserialize, Serialize};
use sparsel_core::Weighting;
use sparsel_table::Table;
use sparsel_table::names::{fold_case, quote_text};

use super::dependence::DependenceStatistics;
use super::identifiers::IdentifierStatistics;
use super::plan::{Dependence, RowPlan};
use super::rows::{Extent, Rows};
use super::target::TargetStatistics;
use super::weighting::WeightStatistics;
use crate::encode::SetAside;
use crate::error::Result;
use crate::options::Options;
use crate::prepare::RowMetadata;
use crate::statistics::Merge;

/// A numeric identifier with more values than this is a feature only on request.
const MAX_IDENTIFIER_LEVELS: usize = 1000;

/// Mergeable statistics of the target, the weights and the dependence between rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RowProfile {
    target: TargetStatistics,
    weights: Option<WeightStatistics>,
    dependence: DependenceStatistics,
    /// The group and time columns that the options name, with the table's spelling.
    group_column: Option<String>,
    time_column: Option<String>,
    /// Whether the options leave the rows' dependence to be inferred.
    infers_dependence: bool,
    has_validation_rows: bool,
}

impl RowProfile {
    pub fn new(rows: &Rows, options: &Options) -> Result<Self> {
        let infers_dependence =
            !options.independent_rows && !rows.has_explicit_folds() && assigns_rows(options, false);
        let get_name = |role: Option<super::roles::RoleColumn>| role.map(|role| role.column.name.clone());
        Ok(Self {
            target: TargetStatistics::new(rows, options)?,
            weights: WeightStatistics::new(rows, options),
            dependence: DependenceStatistics::new(rows, infers_dependence),
            group_column: get_name(rows.roles.groups).filter(|_| options.group_column.is_some()),
            time_column: get_name(rows.roles.times),
            infers_dependence,
            has_validation_rows: rows.has_validation_rows(),
        })
    }

    pub fn build_plan(&self, options: &Options) -> Result<RowPlan> {
        let (target, mut notices) = self.target.resolve(options)?;
        let is_integer = self.target.is_integer;
        let inferred = self.weights.as_ref().map(|weights| weights.infer(&target, is_integer, options));
        let (weighting, notice) = inferred.transpose()?.unwrap_or_default();
        notices.extend(notice);
        let is_inferred = self.infers_dependence && assigns_rows(options, self.has_validation_rows);
        let (dependence, notice) = is_inferred
            .then(|| self.dependence.infer(options))
            .flatten()
            // Frequencies declare repeated observations independent.
            .filter(|(dependence, _)| {
                (dependence, weighting) != (&Dependence::Duplicates, Weighting::Frequency)
            })
            .unzip();
        notices.extend(notice);
        let mut plan = RowPlan {
            has_arbitrary_unit: target.family.spec().is_count
                && !is_integer
                && weighting != Weighting::Exposure,
            target,
            weighting,
            dependence,
            categorical: Vec::new(),
            set_aside: Vec::new(),
            notices,
        };
        let roles = [
            (&self.group_column, "it groups the rows; name it in --categorical to make it a feature too"),
            (
                &self.time_column,
                "it orders the rows; name it in --keep, or among --features, to make it a feature too",
            ),
        ];
        for (name, reason) in roles {
            if let Some(name) = name.as_ref().filter(|name| !options.requests_feature(name)) {
                plan.exclude_column(name, reason);
            }
        }
        for identifier in &self.dependence.identifiers {
            plan.resolve_identifier(identifier, options);
        }
        Ok(plan)
    }
}

impl Merge for RowProfile {
    fn merge(&mut self, other: Self) {
        self.target.merge(other.target);
        if let (Some(weights), Some(other)) = (&mut self.weights, other.weights) {
            weights.merge(other);
        }
        self.dependence.merge(other.dependence);
        self.has_validation_rows |= other.has_validation_rows;
    }
}

impl RowPlan {
    /// Builds the plan for all rows of `table`.
    pub fn new(table: &Table, options: &Options) -> Result<Self> {
        let metadata = RowMetadata::default();
        RowProfile::new(&Rows::new(table.into(), options, &metadata, Extent::FullTable)?, options)?
            .build_plan(options)
    }

    /// Excludes an identifier column or marks it as categorical, if its values repeat.
    fn resolve_identifier(&mut self, identifier: &IdentifierStatistics, options: &Options) {
        let name = &identifier.name;
        if matches!(&self.dependence, Some(Dependence::Identifier(grouping)) if grouping == name) {
            return self.exclude_column(
                name,
                "it groups the rows; name it in --categorical to make it a feature instead",
            );
        }
        let has_explicit_kind = options
            .building
            .list_column_kinds()
            .iter()
            .any(|(typed_name, _)| fold_case(typed_name) == fold_case(name));
        let is_excluded = self.set_aside.iter().any(|excluded| excluded.column == *name);
        let Some(group_size) = identifier.compute_group_size() else { return };
        if !identifier.is_numeric || has_explicit_kind || is_excluded {
            return;
        }
        let has_few_levels = group_size >= 2.0 && identifier.estimate_group_count() <= MAX_IDENTIFIER_LEVELS;
        if has_few_levels || options.requests_feature(name) {
            self.notices.push(format!(
                "column {} is an identifier with repeated values, so it was read as a category",
                quote_text(name)
            ));
            self.categorical.push(name.clone());
        } else {
            self.exclude_column(name, "an identifier with many values; name it in --categorical to use it");
        }
    }

    fn exclude_column(&mut self, name: &str, reason: &str) {
        self.set_aside.push(SetAside { column: name.to_owned(), reason: reason.to_owned() });
    }
}

/// Whether a run under `options` generates folds, splits or subsamples.
fn assigns_rows(options: &Options, has_validation_rows: bool) -> bool {
    let score = options.resolve_score(has_validation_rows, options.folds.is_some());
    options.has_random_splits()
        || options.nested
        || options.uses_subsampling()
        || score.is_ok_and(|score| score.uses_folds())
}
