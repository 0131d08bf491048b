//! Predicting means where the target's logarithm was fitted.

use sparsel_table::names::quote_text;

use super::Model;
use crate::error::{Result, bail};
use crate::option_name::OptionName;

impl Model {
    /// The ratio of the mean to the prediction, if the target's logarithm was fitted and the model stores it.
    pub fn smearing_factor(&self) -> Option<f64> {
        self.smearing_factor
    }

    /// The model that predicts means. It differs only under `--log-target`, where this one predicts medians.
    pub fn to_mean_model(&self) -> Result<Self> {
        let name = quote_text(&self.target.name);
        if !self.target.classes.is_empty() {
            bail!(
                IncompatibleOptions,
                "the target {name} has classes, so it has no mean; leave out {} and use the probabilities",
                OptionName::Mean
            );
        }
        if !self.target.log {
            return Ok(self.clone());
        }
        let Some(factor) = self.smearing_factor else {
            bail!(
                "the model has no smearing factor, so it predicts only medians of {name}; fit and save it \
                 again to use {}",
                OptionName::Mean
            )
        };
        Ok(Self {
            intercepts: vec![self.intercepts[0] + factor.ln()],
            smearing_factor: Some(1.0),
            ..self.clone()
        })
    }
}
