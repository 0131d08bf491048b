//! The enumerated option values.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What decides between candidate models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Score {
    /// Held-out error, with the whole path or search redone in each fold.
    Cv,
    /// Error on the validation rows; searches compare every candidate by it.
    Validation,
    /// Cross-validated error; searches compare every candidate by it.
    CvEach,
    /// Akaike's information criterion.
    Aic,
    /// The Bayesian information criterion.
    Bic,
    /// The extended BIC, for many features.
    Ebic,
    /// Training error plus --l0 for each feature.
    L0,
    /// Training error alone; the last candidate is chosen.
    Fit,
    /// A function of a subset that the caller supplies.
    #[cfg_attr(feature = "clap", value(skip))]
    #[serde(rename = "function")]
    Function,
}

impl Score {
    /// Whether the score needs folds.
    pub fn uses_folds(self) -> bool {
        matches!(self, Self::Cv | Self::CvEach)
    }

    /// Whether the score is an error on held-out rows.
    pub(crate) fn is_held_out(self) -> bool {
        self.uses_folds() || self == Self::Validation
    }

    /// Whether the score is an information criterion.
    pub(crate) fn is_criterion(self) -> bool {
        matches!(self, Self::Aic | Self::Bic | Self::Ebic)
    }
}

/// Which candidate wins under cross-validation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Choose {
    /// The simplest model within one standard error of the best.
    #[cfg_attr(feature = "clap", value(name = "1se"))]
    #[serde(rename = "1se")]
    OneStandardError,
    /// The model with the lowest error.
    #[cfg_attr(feature = "clap", value(name = "min"))]
    #[serde(rename = "min")]
    Minimum,
}

/// Whether a file is read in passes rather than loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Streaming {
    /// If it is large and the other options allow it.
    Auto,
    /// Whatever its size.
    Always,
    /// Load it, if it fits.
    Never,
}

macro_rules! impl_display_via_serde {
    ($($type:ty),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
impl_display_via_serde!(Score, Choose);
