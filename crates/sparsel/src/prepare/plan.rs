//! The inferred properties of the rows: the target, the interpretation of the weights, and the dependence.

use serde::{Deserialize, Serialize};
use sparsel_core::{Data, Weighting};
use sparsel_table::names::fold_case;

use crate::encode::{FeatureOptions, Scope, SetAside};
use crate::memory_limit::MemoryLimit;
use crate::model::Target;
use crate::options::Options;

/// A dependence between rows that was found in the data.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "column", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dependence {
    /// Rows with equal values of this column are held out together.
    Identifier(String),
    /// Rows are predicted forward in the order of this column.
    Time(String),
    /// Identical rows are held out together.
    Duplicates,
}

/// The target, the interpretation of the rows, and the resulting overrides for some columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RowPlan {
    pub target: Target,
    pub weighting: Weighting,
    /// Whether the family models counts, but the target is neither a count nor a rate with exposures.
    pub has_arbitrary_unit: bool,
    /// The dependence that was inferred, if any was.
    pub dependence: Option<Dependence>,
    /// Numeric identifiers that are encoded as categories.
    pub(super) categorical: Vec<String>,
    /// Columns excluded from the candidates because they identify, group or order the rows.
    pub set_aside: Vec<SetAside>,
    pub notices: Vec<String>,
}

impl RowPlan {
    /// Returns the feature options and the column scope under `options`, with the overrides of `plan`.
    pub fn resolve_features(plan: Option<&Self>, options: &Options) -> (FeatureOptions, Scope) {
        let mut feature_options = options.building.clone();
        let mut scope = options.build_scope();
        if let Some(plan) = plan {
            feature_options.categorical.extend(plan.categorical.iter().cloned());
            scope.reserved.extend(plan.set_aside.iter().map(|excluded| excluded.column.clone()));
        }
        (feature_options, scope)
    }

    /// Returns `data` with the settings of `options` and of this plan.
    pub fn configure_data<'a>(&self, mut data: Data<'a>, options: &Options) -> Data<'a> {
        data.memory = MemoryLimit { gigabytes: options.memory }.create_budget();
        data.has_intercept = !options.no_intercept;
        data.standardize = !options.no_standardize;
        data.weighting = self.weighting;
        data.has_arbitrary_unit = self.has_arbitrary_unit;
        data
    }

    /// Whether a row's observations may be assigned to different folds. The trials of a proportion stay together,
    /// since they may be dependent given the features.
    pub fn assigns_observations(&self) -> bool {
        self.weighting == Weighting::Frequency && !self.target.is_proportion()
    }

    /// Whether the plan changes the training rows or the candidate columns that `options` alone would give.
    pub fn requires_rescan(&self, options: &Options) -> bool {
        let is_role = |excluded: &SetAside| {
            options.iter_role_columns().any(|name| fold_case(name) == fold_case(&excluded.column))
        };
        self.dependence.is_some() || !self.categorical.is_empty() || !self.set_aside.iter().all(is_role)
    }
}
