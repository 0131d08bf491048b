//! Every option, declared once for the command line, Python and Rust.

mod enums;
mod reading;
mod penalty_factor;
mod fields;
mod convert;
mod check;
mod builder;

pub use builder::{CheckedOptions, OptionsBuilder};
pub use enums::{Choose, Score, Streaming};
pub use reading::Reading;
use serde::{Deserialize, Serialize};
use sparsel_table::names::fold_case;
use sparsel_table::{Kind, ReadOptions};

use crate::encode::{FeatureOptions, Scope};
use crate::error::Result;
use crate::family::Family;
use crate::method::Method;

/// The headings of `--help`.
#[cfg(feature = "clap")]
mod heading {
    pub const TARGET: &str = "What to predict";
    pub const COLUMNS: &str = "Columns";
    pub const CHOOSING: &str = "Choosing a model";
    pub const PENALTY: &str = "Lasso, ridge and elastic net";
    pub const HELD_OUT: &str = "Held-out rows";
    pub const RUNNING: &str = "Running";
}

/// What to predict, from what, and how. The default is a cross-validated lasso on every usable column.
///
/// An option that doesn't apply to the chosen method is an error, never ignored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(allow_negative_numbers = true))]
#[serde(default)]
pub struct Options {
    /// The column to predict.
    #[cfg_attr(feature = "clap", arg(short, long, value_name = "COLUMN", help_heading = heading::TARGET))]
    pub target: Option<String>,
    /// The kind of target [default: binomial for two values, multinomial for other text, else gaussian]
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::TARGET))]
    pub family: Option<Family>,
    /// The class whose probability is predicted [default: the later of two in sort order]
    #[cfg_attr(feature = "clap", arg(long, value_name = "CLASS", help_heading = heading::TARGET))]
    pub positive: Option<String>,
    /// Fit the target's logarithm; predictions come back in the target's units.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::TARGET))]
    pub log_target: bool,
    /// The column of row weights: relative ones, unless they are plainly counts, exposures or trials.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = heading::TARGET))]
    pub weights: Option<String>,
    /// Take --weights as relative, whatever the table looks like.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::TARGET))]
    pub relative_weights: bool,
    /// The column that says how many observations each row stands for.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = heading::TARGET))]
    pub frequency_weights: Option<String>,
    /// The time or population at risk, to which a count is proportional; its logarithm is the offset.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = heading::TARGET))]
    pub exposure: Option<String>,
    /// A column that is added to the linear predictor as it is.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = heading::TARGET))]
    pub offset: Option<String>,

    /// Consider only these columns.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN,…", value_delimiter = ','))]
    #[cfg_attr(feature = "clap", arg(help_heading = heading::COLUMNS))]
    pub features: Vec<String>,
    /// Leave these columns out.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN,…", value_delimiter = ','))]
    #[cfg_attr(feature = "clap", arg(help_heading = heading::COLUMNS))]
    pub ignore: Vec<String>,
    /// Hold these columns in every model, unpenalised.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN,…", value_delimiter = ','))]
    #[cfg_attr(feature = "clap", arg(help_heading = heading::COLUMNS))]
    pub keep: Vec<String>,
    /// Fit without an intercept.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::COLUMNS))]
    pub no_intercept: bool,

    /// How features are selected [default: lasso]
    #[cfg_attr(feature = "clap", arg(short, long, help_heading = heading::CHOOSING))]
    pub method: Option<Method>,
    /// What decides between models [default: cv, or validation if there are validation rows]
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::CHOOSING))]
    pub score: Option<Score>,
    /// Which model wins under cross-validation [default: 1se, unless it gives up over half of the fit]
    #[cfg_attr(feature = "clap", arg(long, value_name = "RULE", help_heading = heading::CHOOSING))]
    pub choose: Option<Choose>,
    /// Select exactly this many features.
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", help_heading = heading::CHOOSING))]
    pub size: Option<usize>,
    /// Select at most this many features.
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", help_heading = heading::CHOOSING))]
    pub max_size: Option<usize>,
    /// Select the features whose standardised coefficient (ols, ridge), correlation or frequency passes this.
    #[cfg_attr(feature = "clap", arg(long, value_name = "δ", help_heading = heading::CHOOSING))]
    pub threshold: Option<f64>,
    /// The price of a feature under --score l0, in units of training error.
    #[cfg_attr(feature = "clap", arg(long, value_name = "P", help_heading = heading::CHOOSING))]
    pub l0: Option<f64>,
    /// End exact search after this long, with the best found and its proven gap [default: 60]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", help_heading = heading::CHOOSING))]
    pub time_limit: Option<f64>,

    /// The strengths of the penalty to try; one value means that model.
    #[cfg_attr(feature = "clap", arg(long = "lambda", value_name = "λ,…", value_delimiter = ','))]
    #[cfg_attr(feature = "clap", arg(help_heading = heading::PENALTY))]
    pub lambdas: Vec<f64>,
    /// The lasso's share of the elastic net; a list is cross-validated [default: 0.5]
    #[cfg_attr(feature = "clap", arg(long, value_name = "α,…", value_delimiter = ',', help_heading = heading::PENALTY))]
    pub l1_ratio: Vec<f64>,
    /// The best fit whose standardised coefficients have ‖β‖₁ (for ridge, ‖β‖₂²) at most this.
    #[cfg_attr(feature = "clap", arg(long, value_name = "B", help_heading = heading::PENALTY))]
    pub budget: Option<f64>,
    /// Fit the selected features again, without the penalty.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::PENALTY))]
    pub refit: bool,
    /// Also try blends of each fit with its unpenalised refit.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::PENALTY))]
    pub relax: bool,
    /// Multiply one column's penalty by F. Repeatable.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN=F", value_parser = penalty_factor::parse_pair))]
    #[cfg_attr(feature = "clap", arg(help_heading = heading::PENALTY))]
    #[serde(with = "penalty_factor")]
    pub penalty_factor: Vec<(String, f64)>,
    /// Hold the coefficients of numbers at zero or above.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::PENALTY))]
    pub non_negative: bool,
    /// Penalise coefficients in the data's units rather than in standard deviations.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::PENALTY))]
    pub no_standardize: bool,
    /// The largest violation of the optimality conditions, as a share of λα [default: 0.001]
    #[cfg_attr(feature = "clap", arg(long, value_name = "T", help_heading = heading::PENALTY))]
    pub tol: Option<f64>,

    /// The number of folds [default: 10]
    #[cfg_attr(feature = "clap", arg(long, value_name = "K", help_heading = heading::HELD_OUT))]
    pub folds: Option<usize>,
    /// The column that gives each row's fold.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = heading::HELD_OUT))]
    pub fold_column: Option<String>,
    /// Hold out together the rows that share a value of this column.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = heading::HELD_OUT))]
    pub group_column: Option<String>,
    /// Predict only forward in the order of this column.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = heading::HELD_OUT))]
    pub time_column: Option<String>,
    /// Hold out rows one by one, without looking for duplicates, repeated identifiers or a time series.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::HELD_OUT))]
    pub independent_rows: bool,
    /// The share of rows that is held out to choose the model.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", help_heading = heading::HELD_OUT))]
    pub validation: Option<f64>,
    /// The share of rows that is held out to test the chosen model.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", help_heading = heading::HELD_OUT))]
    pub test: Option<f64>,
    /// The column that marks each row as train, validation or test.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = heading::HELD_OUT))]
    pub split_column: Option<String>,
    /// Measure the error of the whole procedure, choice included, by an outer cross-validation.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::HELD_OUT))]
    pub nested: bool,
    /// Count how often each feature is selected from 100 random halves of the rows.
    #[cfg_attr(feature = "clap", arg(long, help_heading = heading::HELD_OUT))]
    pub stability: bool,

    /// The seed of folds, splits and subsamples [default: 0]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = heading::RUNNING))]
    pub seed: Option<u64>,
    /// The number of threads, which never changes the result [default: one for each core]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = heading::RUNNING))]
    pub threads: Option<usize>,
    /// When to read a file in passes rather than load it [default: auto]
    #[cfg_attr(feature = "clap", arg(long, value_name = "WHEN", help_heading = heading::RUNNING))]
    pub stream: Option<Streaming>,
    /// The gigabytes of memory that a run may take [default: all that the process may use]
    #[cfg_attr(feature = "clap", arg(long, value_name = "GB", help_heading = heading::RUNNING))]
    pub memory: Option<f64>,

    /// How features are built from columns.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub building: FeatureOptions,
    /// How a file is read.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub reading: Reading,
}

impl Options {
    /// The defaults, predicting the column `target`.
    pub fn predicting(target: impl Into<String>) -> Self {
        Self { target: Some(target.into()), ..Self::default() }
    }

    /// The requested method, or else the lasso.
    pub fn method(&self) -> Method {
        self.method.unwrap_or(Method::Lasso)
    }

    /// The requested seed, or else the fixed default.
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    /// Returns the reader options that these options imply.
    pub fn to_read_options(&self) -> Result<ReadOptions> {
        let mut read_options = self.reading.to_read_options()?;
        read_options.kinds = self.building.list_column_kinds();
        let numeric_roles = [&self.weights, &self.frequency_weights, &self.offset, &self.exposure];
        read_options
            .kinds
            .extend(numeric_roles.into_iter().flatten().map(|name| (name.clone(), Kind::Number)));
        // A skipped column can't cause a parse error, and costs no time.
        let FeatureOptions { categorical, text, per, per_features, .. } = &self.building;
        let required = self.iter_role_columns().chain(categorical).chain(text).chain(per).chain(per_features);
        let penalised = self.keep.iter().chain(self.penalty_factor.iter().map(|(name, _)| name));
        let may_be_built = |name: &String| name.contains(['^', '*', '(', ':', '=', '@']);
        if !self.features.is_empty() && !penalised.clone().any(may_be_built) {
            read_options.only =
                Some(required.clone().chain(penalised).chain(&self.features).cloned().collect());
        }
        let required: Vec<String> = required.map(|name| fold_case(name)).collect();
        read_options.skip =
            self.ignore.iter().filter(|name| !required.contains(&fold_case(name))).cloned().collect();
        Ok(read_options)
    }

    /// The columns that have a role other than that of a feature.
    pub(crate) fn iter_role_columns(&self) -> impl Iterator<Item = &String> + Clone {
        let Self { target, weights, frequency_weights, offset, exposure, .. } = self;
        let Self { fold_column, split_column, group_column, time_column, .. } = self;
        [
            target,
            weights,
            frequency_weights,
            offset,
            exposure,
            fold_column,
            split_column,
            group_column,
            time_column,
        ]
        .into_iter()
        .flatten()
    }

    /// Whether an option requests the column `name` as a feature.
    pub(crate) fn requests_feature(&self, name: &str) -> bool {
        let FeatureOptions { categorical, per, .. } = &self.building;
        let mut requested = self.features.iter().chain(&self.keep).chain(categorical).chain(per);
        requested.any(|other| fold_case(other) == fold_case(name))
    }

    /// Whether validation or test rows are drawn at random.
    pub(crate) fn has_random_splits(&self) -> bool {
        self.validation.or(self.test).is_some()
    }

    /// Returns the candidate columns. A group or time column is one only if an option requests it.
    pub(crate) fn build_scope(&self) -> Scope {
        let is_feature = |name: &String| {
            [&self.group_column, &self.time_column].contains(&&Some(name.clone()))
                && self.requests_feature(name)
        };
        Scope {
            reserved: self.iter_role_columns().filter(|name| !is_feature(name)).cloned().collect(),
            features: self.features.clone(),
            ignore: self.ignore.clone(),
            keep: self.keep.clone(),
            penalty_factors: self.penalty_factor.clone(),
        }
    }

    /// Whether the selection is repeated on half-samples.
    pub(crate) fn uses_subsampling(&self) -> bool {
        self.stability || self.method().spec().uses_subsampling()
    }

    /// Whether the options name one model, so that a score can only describe it.
    pub fn specifies_single_model(&self) -> bool {
        let has_single_lambda = self.lambdas.len() == 1 && self.l1_ratio.len() < 2 && !self.relax;
        has_single_lambda
            || self.size.is_some()
            || self.budget.is_some()
            || self.method().spec().has_single_model(self.threshold.is_some())
    }
}
