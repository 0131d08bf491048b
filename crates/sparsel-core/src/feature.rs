//! Features: the ranges of matrix columns that enter or leave a model together.

use std::ops::Range;

/// The unit of selection. A model's size is its number of features.
#[derive(Debug, Clone, PartialEq)]
pub struct Feature {
    /// Its columns. The ranges of consecutive features are contiguous.
    pub columns: Range<usize>,
    /// The unit of its coefficients in the penalty.
    pub scale: Scale,
    /// A sparse column needs this many non-zero rows among those fitted on. A rarer level is
    /// pooled; any other rarer feature is unusable there.
    pub min_count: usize,
    /// Whether the last column of a category is the level of missing values.
    pub has_missing_level: bool,
    /// Multiplies its penalty.
    pub penalty_factor: f64,
    /// Whether it is forced into every model, unpenalised.
    pub is_kept: bool,
    /// Of features that fit equally well, the one with the lowest value is preferred.
    pub precedence: u32,
}

/// The unit in which a feature's coefficients are penalised, learned from the rows fitted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// One column, in units of its standard deviation.
    Standard,
    /// Sparse indicators of a category's levels, of which each row fitted on has exactly one.
    /// Its norm is the root mean square of its contribution.
    Levels,
    /// The two columns [is-missing, value] of a number with missing values, normed by their contribution.
    WithMissingIndicator,
    /// A few columns normed by their contribution, such as a spline basis.
    Basis,
    /// One column whose unit is common to every feature of this pool, such as a text's terms.
    Pooled(u32),
    /// One column in units of this other column's standard deviation, such as a per-person copy.
    LikeColumn(usize),
    /// One column in its original units, such as a per-person intercept.
    Raw,
}

impl Feature {
    /// An ordinary penalised feature, whose precedence is its position.
    pub fn new(columns: Range<usize>, scale: Scale) -> Self {
        let precedence = columns.start as u32;
        Self {
            columns,
            scale,
            min_count: 0,
            has_missing_level: false,
            penalty_factor: 1.0,
            is_kept: false,
            precedence,
        }
    }

    /// The column that indicates where it is missing, if it has one.
    pub fn get_missing_indicator_column(&self) -> Option<usize> {
        match self.scale {
            Scale::WithMissingIndicator => Some(self.columns.start),
            _ => self.has_missing_level.then(|| self.columns.end - 1),
        }
    }

    /// One standard feature for each of `column_count` columns.
    pub fn build_numeric(column_count: usize) -> Vec<Self> {
        (0..column_count).map(|column| Self::new(column..column + 1, Scale::Standard)).collect()
    }
}
