//! The target of a model.

use serde::{Deserialize, Serialize};
use sparsel_core::loss::{self, Link};

use crate::family::{Family, ResponseKind};

/// The column that was fitted, and how linear predictors become its values.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The column's name.
    pub name: String,
    /// Its family.
    pub family: Family,
    /// The classes, if it has any. Of two, the positive one is second. A binomial proportion has none.
    pub classes: Vec<String>,
    /// Whether its logarithm was fitted.
    pub log: bool,
    /// The column that is added to the linear predictor.
    pub offset: Option<String>,
    /// Whether that column holds exposures, whose logarithm is what is added.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exposure: bool,
}

impl Target {
    /// The family's loss and link.
    pub fn loss(&self) -> Box<dyn loss::Loss> {
        (self.family.spec().create_loss)(self.classes.len())
    }

    /// Whether it is a binomial target between 0 and 1, rather than a class.
    pub fn is_proportion(&self) -> bool {
        self.family.spec().is_binary() && self.classes.is_empty()
    }

    /// The scale of the linear predictor, relative to the column's values.
    pub(crate) fn link(&self) -> Link {
        if self.log { Link::Log } else { self.family.spec().link() }
    }

    /// The class whose probability is modelled, if there are two classes and one linear predictor.
    pub(crate) fn positive_class(&self) -> Option<&String> {
        self.classes.get(1).filter(|_| self.family.spec().is_binary())
    }

    /// Whether predictions are the exponential of the linear predictor.
    pub(crate) fn has_log_link(&self) -> bool {
        self.link() == Link::Log
    }

    pub(super) fn is_consistent(&self) -> bool {
        let spec = self.family.spec();
        let has_valid_classes = match spec.response_kind() {
            ResponseKind::Numeric => self.classes.is_empty(),
            ResponseKind::Binary => matches!(self.classes.len(), 0 | 2),
            ResponseKind::Multiclass => self.classes.len() >= 2,
        };
        let has_valid_exposure = !self.exposure || (self.offset.is_some() && self.has_log_link());
        has_valid_classes && has_valid_exposure && (!self.log || spec.is_least_squares())
    }
}
