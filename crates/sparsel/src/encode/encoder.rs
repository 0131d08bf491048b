//! Encoded data, and the mapping from its columns and features to the input columns.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sparsel_core::{Design, Feature, Matrix};
use sparsel_table::Kind;
use sparsel_table::names::quote_text;

use super::data::{self, Array};
use super::recipe::{Contents, Input, InputRef, Recipe, Shape, Term};
use super::{Decision, FeatureOptions, Plan, Scope, Treatment, roles};
use crate::error::{Error, Result, bail};
use crate::message::message;

/// Every column that any fold could use, for all rows.
#[derive(Debug, Clone)]
pub struct Encoded<'a> {
    /// The columns.
    pub matrix: Matrix<'a>,
    /// The features that they form.
    pub features: Vec<Feature>,
    /// Their names and definitions.
    pub encoder: Encoder,
}

/// The names and definitions of the encoded columns and features.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Encoder {
    source: Source,
    decisions: Vec<Decision>,
    notices: Vec<String>,
    pub(crate) last_svmlight_index: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Source {
    /// `ends` holds the exclusive end of each feature's column range.
    Built { recipe: Recipe, ends: Vec<usize> },
    /// These columns of an array. Names and means are computed on demand.
    Plain { columns: Vec<usize>, names: Option<Vec<String>> },
}

/// The kind of a feature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// A numeric column, with or without missing values.
    Number,
    /// A categorical column with all its levels.
    Category,
    /// One level of a split category.
    Level,
    /// A word or phrase of a text column.
    Word,
    /// A power, curve or product.
    Basis,
    /// One person's intercept or copy of a feature.
    Personal,
}

/// A column that produced no feature.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetAside {
    /// Its name.
    pub column: String,
    /// The reason, as shown to the user.
    pub reason: String,
}

impl<'a> Encoded<'a> {
    pub(super) fn from_array(array: &'a Array, options: &FeatureOptions, scope: &Scope) -> Result<Self> {
        options.validate()?;
        let roles = roles::assign_roles(
            array.column_count(),
            |name| array.find_column_index(name).map(Some),
            options,
            scope,
        )?;
        let columns: Vec<_> = (0..roles.len()).filter(|&column| roles[column].is_candidate).collect();
        let mut matrix = array.to_matrix();
        if columns.len() < roles.len() {
            matrix.retain_columns(&columns);
        }
        let mut features = Feature::build_numeric(columns.len());
        scope.apply_penalty_options(&mut features, |option, name| {
            match columns.binary_search(&array.find_column_index(name)?) {
                Ok(index) => Ok(vec![index]),
                Err(_) => {
                    bail!(
                        InvalidOption,
                        "{} names {}, which is not a candidate column",
                        option,
                        quote_text(name)
                    )
                }
            }
        })?;
        Ok(Self {
            matrix,
            features,
            encoder: Encoder {
                source: Source::Plain { columns, names: array.column_names().map(<[String]>::to_vec) },
                decisions: Vec::new(),
                notices: Vec::new(),
                last_svmlight_index: None,
            },
        })
    }
}

impl From<Plan> for Encoder {
    fn from(Plan { recipe, decisions, notices, last_svmlight_index, .. }: Plan) -> Self {
        let accumulate_end = |end: &mut usize, term| {
            *end += recipe.count_columns(term);
            Some(*end)
        };
        let ends = recipe.terms.iter().scan(0, accumulate_end).collect();
        Self { source: Source::Built { recipe, ends }, decisions, notices, last_svmlight_index }
    }
}

impl Encoder {
    /// Returns the treatment of each candidate column. It is empty for an array that is used unchanged.
    pub fn list_decisions(&self) -> &[Decision] {
        &self.decisions
    }

    /// Returns the notices about the encoding.
    pub fn get_notices(&self) -> &[String] {
        &self.notices
    }

    /// Returns the input columns of the features. It is empty for an array that is used unchanged.
    pub(super) fn get_inputs(&self) -> &[Input] {
        if let Source::Built { recipe, .. } = &self.source { &recipe.inputs } else { &[] }
    }

    /// The number of features.
    pub fn feature_count(&self) -> usize {
        let (Source::Built { ends: per_feature, .. } | Source::Plain { columns: per_feature, .. }) =
            &self.source;
        per_feature.len()
    }

    /// The number of encoded columns.
    pub fn column_count(&self) -> usize {
        self.feature_count().checked_sub(1).map_or(0, |last| self.get_feature_columns(last).end)
    }

    /// Returns the column range of `feature`.
    pub fn get_feature_columns(&self, feature: usize) -> Range<usize> {
        match &self.source {
            Source::Built { ends, .. } => {
                feature.checked_sub(1).map_or(0, |previous| ends[previous])..ends[feature]
            }
            Source::Plain { .. } => feature..feature + 1,
        }
    }

    /// A feature's name, such as `area`, `area^2`, `review:not good` or `days@user=17`.
    pub fn feature_name(&self, feature: usize) -> String {
        match &self.source {
            Source::Built { recipe, .. } => recipe.format_feature_name(&recipe.terms[feature]),
            Source::Plain { columns, names } => data::format_column_name(names.as_deref(), columns[feature]),
        }
    }

    /// A column's name: that of its feature, or one such as `town=Leeds` if the feature has several.
    pub fn column_name(&self, column: usize) -> String {
        let feature = self.get_feature_of_column(column);
        match &self.source {
            Source::Built { recipe, .. } => recipe
                .format_column_name(&recipe.terms[feature], column - self.get_feature_columns(feature).start),
            Source::Plain { .. } => self.feature_name(feature),
        }
    }

    /// The feature that `column` belongs to.
    pub fn get_feature_of_column(&self, column: usize) -> usize {
        match &self.source {
            Source::Built { ends, .. } => ends.partition_point(|&end| end <= column),
            Source::Plain { .. } => column,
        }
    }

    /// The kind of a feature.
    pub fn get_origin(&self, feature: usize) -> Origin {
        let Source::Built { recipe, .. } = &self.source else { return Origin::Number };
        let term = &recipe.terms[feature];
        match (&term.shape, &recipe.get_input(term.operand).contents) {
            (Shape::Personal { .. }, _) | (_, Contents::People(_)) => Origin::Personal,
            _ if !term.is_direct() => Origin::Basis,
            (Shape::Category, _) => Origin::Category,
            (_, Contents::Levels(_)) => Origin::Level,
            (_, Contents::Phrases(_)) => Origin::Word,
            (_, Contents::Number { .. }) => Origin::Number,
        }
    }

    /// Returns the names of the input columns of `feature`.
    pub fn list_source_columns(&self, feature: usize) -> Vec<String> {
        match &self.source {
            Source::Built { recipe, .. } => recipe.terms[feature]
                .iter_input_refs()
                .map(|input_ref| recipe.get_input(input_ref).name.clone())
                .collect(),
            Source::Plain { .. } => vec![self.feature_name(feature)],
        }
    }

    /// Returns the candidate columns that produced no feature.
    pub fn list_set_aside(&self) -> Vec<SetAside> {
        let unused = self.decisions.iter().filter(|decision| decision.treatment == Treatment::SetAside);
        unused
            .map(|decision| SetAside { column: decision.column.clone(), reason: decision.reason.clone() })
            .collect()
    }

    /// Builds the error for a fit that finds a non-finite value in `column`.
    pub fn build_not_finite_error(&self, column: usize) -> Error {
        let name = self.column_name(column);
        match self.source {
            Source::Plain { .. } => data::build_not_finite_error(&name),
            Source::Built { .. } => Error::InvalidData(message!(
                "{} holds numbers too large to square; rescale it",
                quote_text(&name)
            )),
        }
    }

    /// Builds the recipe of only `features`. `training` holds the rows of the fit.
    pub(crate) fn build_recipe(&self, features: &[usize], training: &Design) -> Recipe {
        if let Source::Built { recipe, .. } = &self.source {
            return recipe.restrict(features);
        }
        let build_input = |&feature: &usize| {
            let contents = Contents::Number { kind: Kind::Number, mean: training.get_column_mean(feature) };
            Input {
                name: self.feature_name(feature),
                contents,
                exact_labels: false,
                missing_codes: Vec::new(),
            }
        };
        let terms =
            (0..features.len()).map(|input| Term { operand: InputRef::new(input, 0), shape: Shape::Value });
        Recipe { inputs: features.iter().map(build_input).collect(), terms: terms.collect() }
    }
}
