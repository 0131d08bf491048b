//! Which columns to encode, and what to build from them.

use serde::{Deserialize, Serialize};
use sparsel_table::Kind;

use super::limits;
use crate::error::{Error, Result, bail};
use crate::option_name::OptionName;

/// Features to build beyond one for each column.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Building features"))]
#[serde(default)]
pub struct FeatureOptions {
    /// Columns to read as categories, whatever they hold
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN,…", value_delimiter = ','))]
    pub categorical: Vec<String>,
    /// Read a repeated value such as -999 as a number, however far it is from the column's other values
    #[cfg_attr(feature = "clap", arg(long))]
    pub no_missing_codes: bool,
    /// Make each level of a category a feature of its own
    #[cfg_attr(feature = "clap", arg(long))]
    pub split_levels: bool,
    /// Columns of free text, whose word counts become features
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN,…", value_delimiter = ','))]
    pub text: Vec<String>,
    /// Also count runs of up to N words [default: 1]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub ngrams: Option<usize>,
    /// Training rows that a level, text term or per-person copy needs [default: 2]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub min_count: Option<usize>,
    /// Give each value of this column, such as a person, its own departures from the shared model
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub per: Option<String>,
    /// Columns whose effect may differ from person to person [default: all]
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN,…", value_delimiter = ','))]
    pub per_features: Vec<String>,
    /// Add the powers of each number up to N
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub degree: Option<u32>,
    /// Add the product of each pair of numbers and two-level categories
    #[cfg_attr(feature = "clap", arg(long))]
    pub interactions: bool,
    /// Add these curves of each number
    #[cfg_attr(feature = "clap", arg(long, value_name = "CURVE,…", value_delimiter = ','))]
    pub basis: Vec<Basis>,
}

/// A curve of one number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// The natural logarithm, of columns that are positive
    Log,
    /// The square root, of columns that aren't negative
    Sqrt,
    /// A natural cubic spline, which enters or leaves whole
    Spline,
}

impl FeatureOptions {
    /// Rejects values out of range, and options that would have no effect.
    pub fn validate(&self) -> Result<()> {
        if !self.text.is_empty() {
            check_text_feature()?;
        }
        if self.ngrams.is_some() && self.text.is_empty() {
            bail!(
                IncompatibleOptions,
                "{} applies to text; name a column with {}",
                OptionName::Ngrams,
                OptionName::Text
            );
        }
        if !(1..=limits::MAX_NGRAM_LENGTH).contains(&self.get_max_ngram_length()) {
            bail!(InvalidOption, "{} must be from 1 to {}", OptionName::Ngrams, limits::MAX_NGRAM_LENGTH);
        }
        if !(1..=limits::MAX_DEGREE).contains(&self.get_max_degree()) {
            bail!(InvalidOption, "{} must be from 1 to {}", OptionName::Degree, limits::MAX_DEGREE);
        }
        if self.min_count == Some(0) {
            bail!(InvalidOption, "{} must be at least 1", OptionName::MinCount);
        }
        if self.per.is_none() && !self.per_features.is_empty() {
            bail!(
                IncompatibleOptions,
                "{} needs {}, which names the column of people",
                OptionName::PerFeatures,
                OptionName::Per
            );
        }
        Ok(())
    }

    /// The columns that must be read as text, for [`ReadOptions::kinds`](sparsel_table::ReadOptions).
    pub fn list_column_kinds(&self) -> Vec<(String, Kind)> {
        let names = self.categorical.iter().chain(&self.text).chain(&self.per);
        names.map(|name| (name.clone(), Kind::Text)).collect()
    }

    pub(super) fn get_max_ngram_length(&self) -> usize {
        self.ngrams.unwrap_or(1)
    }

    pub(super) fn get_min_count(&self) -> usize {
        self.min_count.unwrap_or(2)
    }

    pub(super) fn get_max_degree(&self) -> u32 {
        self.degree.unwrap_or(1)
    }

    pub(super) fn has_basis_terms(&self) -> bool {
        self.get_max_degree() > 1 || self.interactions || !self.basis.is_empty()
    }

    /// Whether numeric columns without missing values would be encoded unchanged.
    pub(super) fn is_plain(&self) -> bool {
        self.list_column_kinds().is_empty() && !self.has_basis_terms()
    }
}

/// Which columns are candidates, and how they are penalised.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Columns with another role, such as the target, weights and folds.
    pub reserved: Vec<String>,
    /// The columns to consider; all of them if this is empty.
    pub features: Vec<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns or built features that every model holds, unpenalised.
    pub keep: Vec<String>,
    /// Columns or built features, with their penalty factors.
    pub penalty_factors: Vec<(String, f64)>,
}

/// Fails if the crate was built without the feature that splits text into words.
pub(crate) fn check_text_feature() -> Result<()> {
    if cfg!(feature = "text") { Ok(()) } else { Err(Error::MissingFeature("text")) }
}
