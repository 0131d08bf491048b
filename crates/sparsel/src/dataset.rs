//! A matrix of features with its target.

use std::borrow::Borrow;

use sparsel_table::{Column, Values};

use crate::encode::{Array, Data};
use crate::error::{Error, Result};

const DEFAULT_TARGET_NAME: &str = "y";

/// An [`Array`] of features, with a target for each row. The features may be anything that converts to an array,
/// such as a faer or ndarray view.
#[derive(Debug)]
pub struct Dataset<'a> {
    features: Array<'a>,
    target: Column,
}

impl<'a> Dataset<'a> {
    /// Features with a numeric target, in which NaN is a missing value.
    pub fn new(
        features: impl TryInto<Array<'a>, Error: Into<Error>>,
        target: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        let values = Values::Numbers(target.into_iter().map(|value| *value.borrow()).collect());
        let target = Column::new(DEFAULT_TARGET_NAME, values);
        Ok(Self { features: features.try_into().map_err(Into::into)?, target })
    }

    /// Features with the label of each row's class.
    pub fn from_labels(
        features: impl TryInto<Array<'a>, Error: Into<Error>>,
        labels: impl IntoIterator<Item: ToString>,
    ) -> Result<Self> {
        let values = Values::Text(labels.into_iter().map(|label| Some(label.to_string())).collect());
        let target = Column { has_exact_labels: true, ..Column::new(DEFAULT_TARGET_NAME, values) };
        Ok(Self { features: features.try_into().map_err(Into::into)?, target })
    }

    /// Names the features' columns, instead of `x0`, `x1`, ….
    pub fn with_column_names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Ok(Self { features: self.features.with_column_names(names)?, ..self })
    }

    /// Names the target, instead of `y`.
    #[must_use]
    pub fn with_target_name(mut self, name: impl Into<String>) -> Self {
        self.target.name = name.into();
        self
    }

    /// The features.
    pub fn features(&self) -> &Array<'a> {
        &self.features
    }

    /// The target.
    pub fn target(&self) -> &Column {
        &self.target
    }
}

impl<'a> From<&'a Dataset<'_>> for Data<'a> {
    fn from(dataset: &'a Dataset<'_>) -> Self {
        Self::Array(&dataset.features)
    }
}
