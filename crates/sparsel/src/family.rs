//! The families, and in [`FamilySpec`] all that differs between them.

use std::fmt;

use serde::{Deserialize, Serialize};
use sparsel_core::loss::{self, Dispersion, Link, LossProperties};

use crate::message::{Message, message};
use crate::option_name::OptionName;

/// The kind of target, which sets the loss and the link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Family {
    /// Numbers
    Gaussian,
    /// Two classes
    Binomial,
    /// Several classes
    Multinomial,
    /// Counts
    Poisson,
    /// Positive amounts, whose spread grows with their mean
    Gamma,
}

impl Family {
    /// Everything else asks this for a property, so a new family is one variant and one arm.
    pub(crate) fn spec(self) -> FamilySpec {
        match self {
            Self::Gaussian => FamilySpec::new(|_| Box::new(loss::Gaussian)),
            Self::Binomial => FamilySpec {
                ratio_label: Some("Odds ratio"),
                ..FamilySpec::new(|_| Box::new(loss::Binomial))
            },
            Self::Multinomial => FamilySpec::new(|class_count| Box::new(loss::Multinomial { class_count })),
            Self::Poisson => FamilySpec {
                find_domain_error: |count| {
                    let fix = || OptionName::Family.with_value(Self::Gaussian);
                    (count < 0.0)
                        .then(|| message!("the count {count} is negative; correct it, or use {}", fix()))
                },
                is_count: true,
                ratio_label: Some("Rate ratio"),
                ..FamilySpec::new(|_| Box::new(loss::Poisson))
            },
            Self::Gamma => FamilySpec {
                find_domain_error: |amount| {
                    let fix = || OptionName::Family.with_value(Self::Poisson);
                    (amount <= 0.0).then(|| {
                        message!(
                            "the amount {amount} is not positive; remove such rows, or use {} for zeros",
                            fix()
                        )
                    })
                },
                ratio_label: Some("Mean ratio"),
                ..FamilySpec::new(|_| Box::new(loss::Gamma))
            },
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// All that differs by family. What the loss already declares is read from it, so the two can't disagree.
pub(crate) struct FamilySpec {
    /// Creates the core's loss, given the number of classes.
    pub create_loss: fn(usize) -> Box<dyn loss::Loss>,

    /// Returns what is wrong with a numeric target value, if it is outside the loss's domain.
    pub find_domain_error: fn(f64) -> Option<Message>,

    /// Whether the target counts events, so that a fractional one is a rate, and its weights may be exposures.
    pub is_count: bool,

    /// What the exponential of a coefficient is called, if it is shown.
    pub ratio_label: Option<&'static str>,
}

/// What the target holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResponseKind {
    Numeric,
    /// Two classes or a proportion, with one linear predictor.
    Binary,
    /// Classes, with one linear predictor each.
    Multiclass,
}

impl FamilySpec {
    /// The spec of a family whose target is any number.
    fn new(create_loss: fn(usize) -> Box<dyn loss::Loss>) -> Self {
        Self { create_loss, find_domain_error: |_| None, is_count: false, ratio_label: None }
    }

    /// The properties of the loss, if there are two classes. Only the response count depends on that.
    pub fn loss_properties(&self) -> LossProperties {
        (self.create_loss)(2).properties()
    }

    pub fn link(&self) -> Link {
        self.loss_properties().link
    }

    /// Whether the loss is the squared error. Then moments suffice to fit it, its error is the MSE and not a
    /// deviance, and `log_target` applies.
    pub fn is_least_squares(&self) -> bool {
        self.loss_properties().is_least_squares
    }

    /// Whether an information criterion divides the deviance by a dispersion that the core estimates.
    pub fn estimates_dispersion(&self) -> bool {
        matches!(self.loss_properties().dispersion, Dispersion::Nominal | Dispersion::Estimated)
    }

    pub fn response_kind(&self) -> ResponseKind {
        match self.link() {
            Link::Identity | Link::Log => ResponseKind::Numeric,
            Link::Logit => ResponseKind::Binary,
            Link::Softmax => ResponseKind::Multiclass,
        }
    }

    pub fn is_binary(&self) -> bool {
        self.response_kind() == ResponseKind::Binary
    }

    pub fn is_multiclass(&self) -> bool {
        self.response_kind() == ResponseKind::Multiclass
    }

    /// What its errors are called.
    pub fn error_label(&self) -> &'static str {
        if self.is_least_squares() { "MSE" } else { "deviance" }
    }
}
