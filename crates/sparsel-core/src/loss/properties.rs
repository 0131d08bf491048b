//! The facts about a loss that algorithms are chosen by. Each has one meaning, and none has a default.

use super::link::Link;

/// What the rest of the crate may assume about a loss.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LossProperties {
    /// The number of linear predictors for each row.
    pub response_count: usize,
    /// How predictors map to expected responses.
    pub link: Link,
    /// Whether the loss is half the squared error of one response. Moments then suffice to fit it, centring solves
    /// its intercept, and its offset is subtracted from the target.
    pub is_least_squares: bool,
    /// Whether the Hessian is the same at every point, so that a quadratic model is exact.
    pub has_constant_hessian: bool,
    /// Whether the loss of some rows is the sum of each row's, so that rows can be evaluated in chunks and streamed.
    pub is_row_separable: bool,
    /// The scale of the deviance, in criteria and tests.
    pub dispersion: Dispersion,
}

/// Where the dispersion φ in Var(y) = φ·V(μ) comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dispersion {
    /// It is 1.
    Fixed,
    /// It is nominally 1, and Pearson's estimate replaces that if it is clearly larger.
    Nominal,
    /// It has no nominal value, so Pearson's estimate is used.
    Estimated,
    /// It is each model's own mean squared error, so criteria take the logarithm of that.
    Profiled,
}

impl LossProperties {
    /// Whether the target is a class, numbered from 0.
    pub fn is_classifier(self) -> bool {
        matches!(self.link, Link::Logit | Link::Softmax)
    }

    /// Whether adding a constant to all of a row's predictors leaves the loss unchanged.
    pub fn is_shift_invariant(self) -> bool {
        self.link == Link::Softmax
    }

    /// Returns the number of responses that are identifiable.
    pub fn count_free_responses(self) -> usize {
        self.response_count - usize::from(self.is_shift_invariant())
    }

    /// Returns the number of classes, if the target is a class.
    pub fn count_classes(self) -> Option<usize> {
        self.is_classifier().then_some(self.response_count.max(2))
    }
}
