//! Paths: the candidate models that a method produces, and the trait that every method implements.

use crate::data::Access;
use crate::design::Design;
use crate::error::Result;
use crate::frequencies::Frequencies;
use crate::loss::LossProperties;
use crate::monitor::Monitor;
use crate::point::Point;

/// Candidate models, from the simplest to the most complex for each `l1_ratio`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Path {
    /// The candidates.
    pub points: Vec<Point>,
    /// The size and training error of some subsets that a search evaluated and rejected.
    pub rejected_subsets: Vec<(usize, f64)>,
    /// How often stability selection selected each feature.
    pub frequencies: Option<Frequencies>,
    /// Warnings for the user about the fit.
    pub notes: Vec<Note>,
}

/// A warning for the user. Callers know the names of features.
#[derive(Debug, Clone, PartialEq)]
pub enum Note {
    /// This feature is linearly dependent on others up to rounding, so least squares dropped it.
    Dependent(u32),
    /// The features separate the target perfectly, so no unpenalised fit exists.
    Separated,
    /// Anything else, as a sentence.
    Other(String),
}

impl Path {
    /// A path of these points.
    pub fn new(points: Vec<Point>) -> Self {
        Self { points, ..Self::default() }
    }

    /// The features of the last candidate.
    pub(crate) fn into_last_features(mut self) -> Vec<u32> {
        self.points.pop().unwrap_or_default().features
    }
}

/// A way of producing candidate models.
pub trait Method: Sync {
    /// Returns the data access that it needs for a loss with these `properties`. [`Procedure`](crate::Procedure)
    /// checks it before any other call.
    fn get_required_access(&self, properties: LossProperties) -> Access {
        Access::for_unpenalized_fit(properties)
    }

    /// Returns the candidates for `design`; at least one.
    fn fit_path(&self, design: &Design, monitor: &dyn Monitor) -> Result<Path>;

    /// Fits `fold`, and returns the counterpart of each point of `path` that the fold's path reaches.
    /// Only the hyperparameters or sizes of `path` may affect the result.
    fn fit_fold(&self, fold: &Design, path: &Path, monitor: &dyn Monitor) -> Result<Vec<Option<Point>>>;

    /// [`Self::fit_fold`] for several `folds` of `design`, whose rows are streamed, so that the folds can
    /// share the passes.
    fn fit_streamed_folds(
        &self,
        _design: &Design,
        folds: &[&Design],
        path: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<Option<Point>>>> {
        folds.iter().map(|fold| self.fit_fold(fold, path, monitor)).collect()
    }

    /// Returns a longer path, if the point at `best_index` lies too near the end of `path` and it can be extended.
    fn extend_path(
        &self,
        _design: &Design,
        _path: &Path,
        _best_index: usize,
        _monitor: &dyn Monitor,
    ) -> Result<Option<Path>> {
        Ok(None)
    }

    /// Returns the chosen `point` solved to full accuracy, and appends any new warnings to `notes`.
    fn polish(
        &self,
        _design: &Design,
        point: &Point,
        _notes: &mut Vec<Note>,
        _monitor: &dyn Monitor,
    ) -> Result<Point> {
        Ok(point.clone())
    }

    /// The features that stability counts as selected from a `subsample`: by default, those of the last candidate.
    fn select_from_subsample(&self, subsample: &Design, monitor: &dyn Monitor) -> Result<Vec<u32>> {
        Ok(self.fit_path(subsample, monitor)?.into_last_features())
    }

    /// Whether the method is an anytime algorithm: when cancelled, it returns its best result so far.
    fn is_anytime(&self) -> bool {
        false
    }

    /// Returns the degrees of freedom of each point, not counting the intercept.
    fn compute_degrees_of_freedom(
        &self,
        design: &Design,
        points: &[Point],
        _monitor: &dyn Monitor,
    ) -> Result<Vec<f64>> {
        let free_response_count = design.loss_properties().count_free_responses();
        Ok(points
            .iter()
            .map(|point| (design.sum_ranks(&point.features) * free_response_count) as f64)
            .collect())
    }
}
