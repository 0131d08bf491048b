//! The public settings of a search.

use std::time::Duration;

use crate::design::Design;
use crate::error::{Error, Result};
use crate::resampling::Folds;
use crate::selection::{InformationCriterion, SelectionCriterion};

/// Up to this many features, `Sizes::Automatic` covers every size.
pub(crate) const MAX_FULL_PATH_FEATURES: usize = 40;
/// With more features, a search continues for this many sizes past its best score.
pub(crate) const LOOKAHEAD_SIZES: usize = 5;

/// A search for the best subsets of features.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// How subsets are explored.
    pub strategy: Strategy,
    /// The score that subsets are compared by.
    pub score: Score<'a>,
    /// The subset sizes to search.
    pub sizes: Sizes,
    /// The time limit of [`Strategy::BestSubset`] for one run of its procedure. If the search is repeated on folds,
    /// they have half of it in total.
    pub time_limit: Duration,
}

/// A function from a subset's features, in increasing order, to a score to minimise.
pub type SubsetScore<'a> = dyn Fn(&[u32]) -> Result<f64> + Sync + 'a;

/// How subsets are explored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// Branch and bound, which proves its answer.
    BestSubset,
    /// Adds the best feature at each step.
    Forward,
    /// Starts from every feature, and drops the least useful at each step.
    Backward,
    /// Starts from the kept features, and both adds and drops.
    Stepwise,
    /// Swaps features at each size, until no swap improves the score.
    L0,
}

/// What subsets are compared by, and what chooses among their sizes.
#[derive(Clone, Copy)]
pub enum Score<'a> {
    /// As [`Self::AdjustedFit`] within a size. The search is repeated without each fold, and the held-out error
    /// chooses the size.
    Folds(&'a Folds),
    /// The error on these sorted rows.
    Validation(&'a [u32]),
    /// The cross-validated error of each subset.
    EachFold(&'a Folds),
    /// An information criterion.
    Criterion(InformationCriterion),
    /// Training error alone.
    Fit,
    /// Training error, adjusted for the degrees of freedom of features with several columns. Among features of one
    /// column it equals [`Self::Fit`].
    AdjustedFit,
    /// A function supplied by the caller. It is called from worker threads.
    Custom(&'a SubsetScore<'a>),
}

impl<'a> Score<'a> {
    /// Returns the criterion by which a procedure selects a point of the path under this score.
    pub fn to_selection_criterion(self) -> SelectionCriterion<'a> {
        match self {
            Self::Folds(folds) | Self::EachFold(folds) => SelectionCriterion::Folds(folds),
            Self::Validation(rows) => SelectionCriterion::Validation(rows),
            Self::Criterion(criterion) => SelectionCriterion::Criterion(criterion),
            Self::Fit | Self::AdjustedFit | Self::Custom(_) => SelectionCriterion::MethodScore,
        }
    }

    /// Whether a search evaluates training errors, which never increase as features are added.
    pub(super) fn uses_training_error(self) -> bool {
        matches!(self, Self::Folds(_) | Self::Criterion(_) | Self::Fit | Self::AdjustedFit)
    }

    /// Whether the search itself can prefer a smaller subset.
    pub(super) fn can_prefer_smaller(self) -> bool {
        !matches!(self, Self::Folds(_) | Self::Fit | Self::AdjustedFit)
    }
}

/// How many features a model may have, counting the kept ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sizes {
    /// Every size of up to 40 features. With more, until a few sizes after the best score.
    Automatic,
    /// At most this many.
    UpTo(usize),
    /// Exactly this many. The path also lists the smaller models that lead to it.
    Exactly(usize),
}

impl Sizes {
    /// Fails if `design` has too many kept features or too few usable ones.
    pub(crate) fn validate(self, design: &Design) -> Result<()> {
        let (kept_count, usable_count) =
            (design.list_kept_features().len(), design.iter_usable_features().count());
        match self {
            Self::UpTo(size) | Self::Exactly(size) if size < kept_count => {
                Err(Error::InvalidArgument(format!(
                    "a size of {size} can't hold the {kept_count} kept features, which count towards it; ask for {kept_count} or more"
                )))
            }
            Self::Exactly(size) if size > usable_count => Err(Error::InvalidArgument(format!(
                "a size of {size} needs more than the {usable_count} usable features; ask for {usable_count} or fewer"
            ))),
            _ => Ok(()),
        }
    }

    /// Fails if the size of `Sizes::Exactly` is above `reached_size`, the largest that the data allow.
    pub(crate) fn check_reached(self, reached_size: usize) -> Result<()> {
        match self {
            Self::Exactly(size) if reached_size < size => Err(Error::InvalidArgument(format!(
                "a size of {size} is above the rank of the data: past {reached_size} features, the rest add nothing or \
                 leave no rows to spare; ask for {reached_size} or fewer, or use the method ridge or elastic-net"
            ))),
            _ => Ok(()),
        }
    }
}
