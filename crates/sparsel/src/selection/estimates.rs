//! Whether the reported coefficients are shrunken by a penalty, or refitted without one.

use serde::Serialize;

use super::{Effect, Selection};
use crate::encode::Origin;
use crate::method::Algorithm;
use crate::option_name::OptionName;
use crate::options::Score;

/// How the reported coefficients were estimated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Estimates {
    /// Under a penalty, which shrinks them towards zero.
    Shrunken,
    /// As the relaxed lasso's blend of shrunken and refitted coefficients.
    PartlyShrunken,
    /// Without a penalty, on features that were selected from the same rows.
    Refitted,
    /// Without a penalty on any feature in the model.
    Unpenalized,
}

impl Estimates {
    pub(crate) fn is_shrunken(self) -> bool {
        matches!(self, Self::Shrunken | Self::PartlyShrunken)
    }
}

impl Selection {
    /// How the reported coefficients were estimated.
    pub fn estimates(&self) -> Estimates {
        let chosen = &self.path[self.chosen];
        // A refit is abandoned if the features separate the target.
        let is_refitted = self.options.refit && self.fitted.coefficients != chosen.coefficients;
        match self.method().spec().algorithm {
            _ if self.options.threshold.is_some() => Estimates::Refitted,
            Algorithm::Unpenalized => Estimates::Unpenalized,
            Algorithm::Penalized(_) => match chosen.gamma {
                _ if chosen.lambda == Some(0.0) => Estimates::Unpenalized,
                _ if is_refitted || chosen.gamma == Some(0.0) => Estimates::Refitted,
                _ if !self.effects.iter().any(|effect| effect.is_penalized) => Estimates::Unpenalized,
                Some(..1.0) => Estimates::PartlyShrunken,
                _ => Estimates::Shrunken,
            },
            Algorithm::Search(_) | Algorithm::Correlation | Algorithm::Stability => Estimates::Refitted,
        }
    }

    /// Returns a legend sentence on the value that `--threshold` was compared with, if the method has one.
    pub(crate) fn describe_thresholded(&self) -> Option<String> {
        let threshold = self.options.threshold?;
        let value = self.method().spec().thresholded_value?;
        // A category of two levels has one degree of freedom.
        let has_multiple_degrees_of_freedom = |effect: &Effect| {
            let feature = effect.feature as usize;
            self.encoder.get_feature_columns(feature).len()
                > 1 + usize::from(self.encoder.get_origin(feature) == Origin::Category)
        };
        let is_equalized = self.options.score != Some(Score::Fit)
            && self.effects.iter().any(has_multiple_degrees_of_freedom);
        let adjustment = if is_equalized {
            " For a feature of several columns it is that of a number with the same p-value, unless --score is fit."
        } else {
            ""
        };
        Some(format!("Thresholded: the size of {value}, which was compared with {threshold}.{adjustment}"))
    }

    /// Returns [`Self::estimates`] as a legend sentence, or `None` for an unpenalised fit.
    pub(crate) fn describe_estimates(&self) -> Option<String> {
        let unpenalized = Vec::from_iter(self.effects.iter().filter(|effect| !effect.is_penalized));
        let exception = match unpenalized[..] {
            [] => String::new(),
            _ => {
                let features = Vec::from_iter(unpenalized.iter().map(|effect| effect.feature));
                format!(", which does not apply to {}", self.format_feature_names(&features))
            }
        };
        let can_refit = self.method().accepts(OptionName::Refit)
            && !self.options.refit
            && !self.options.relax
            && !self.options.non_negative;
        let hint = if can_refit { "; --refit removes it" } else { "" };
        match self.estimates() {
            Estimates::Shrunken => Some(format!("Values are shrunken by the penalty{exception}{hint}.")),
            Estimates::PartlyShrunken => {
                Some(format!("Values are partly shrunken by the penalty{exception}."))
            }
            Estimates::Refitted => {
                Some("Values are refitted on the selected features, without shrinkage.".into())
            }
            Estimates::Unpenalized => None,
        }
    }
}
