//! Everything that is fixed for a run: the source of the rows, the features and the loss.

mod observations;
mod moments;
pub mod passes;
mod rows;
mod source;
mod plan;
mod prediction;

use std::borrow::Cow;

pub(crate) use self::rows::PartitionedRows;
pub use moments::Moments;
pub(crate) use moments::{MIN_NONZERO_FRACTION, MIN_RESOLVED_FRACTION};
pub use observations::{Observations, Weighting};
pub use plan::{HessianStorage, RidgeSolver, SolverPlan};
pub use source::Access;

use self::passes::Stream;
use self::source::DataSource;
use crate::error::{Error, Result};
use crate::feature::Feature;
use crate::loss::{Gaussian, Loss};
use crate::memory::MemoryBudget;
use crate::monitor::Monitor;
use crate::resampling::Folds;

/// Beyond this many columns, moments take more memory and time than they save.
const MAX_MOMENT_COLUMNS: usize = 4096;

/// The data of a run. [`Data::design`] restricts it to some rows.
#[derive(Debug)]
pub struct Data<'a> {
    /// The features, which cover the columns in order.
    pub features: Vec<Feature>,
    /// The loss that models minimise.
    pub loss: Box<dyn Loss>,
    /// Whether models have an intercept.
    pub has_intercept: bool,
    /// Whether numeric coefficients are penalised in standard deviations.
    pub standardize: bool,
    /// The interpretation of the weights.
    pub weighting: Weighting,
    /// Whether the target's unit is arbitrary, so that the loss implies no dispersion for it.
    pub has_arbitrary_unit: bool,
    /// The engines to use.
    pub plan: SolverPlan,
    /// The memory budget of all fits.
    pub memory: MemoryBudget,
    source: DataSource<'a>,
}

impl<'a> Data<'a> {
    /// Data whose rows are in memory. Models are fitted on the sorted `training_rows`, or on some of them.
    /// Passing the `folds` that will be used lets them share their moments.
    pub fn new(
        observations: Observations<'a>,
        features: Vec<Feature>,
        loss: Box<dyn Loss>,
        training_rows: &[u32],
        folds: Option<&Folds>,
    ) -> Self {
        let rows = PartitionedRows::new(observations, training_rows, folds);
        Self::from_source(DataSource::Rows(Box::new(rows)), features, loss)
    }

    /// Least-squares data known only by the moments of disjoint `partitions`, such as folds and a test set.
    /// Wherever this crate takes rows, it then takes the indices of partitions.
    pub fn from_moments(partitions: Vec<Moments>, features: Vec<Feature>) -> Self {
        Self::from_source(DataSource::Moments(partitions), features, Box::new(Gaussian))
    }

    /// As [`Self::from_moments`], for another `loss`, whose rows `stream` passes over. The offset is not
    /// subtracted from the moments' target.
    pub fn from_stream(
        partitions: Vec<Moments>,
        features: Vec<Feature>,
        loss: Box<dyn Loss>,
        stream: Stream<'a>,
    ) -> Self {
        Self::from_source(DataSource::Passes(partitions, stream), features, loss)
    }

    fn from_source(source: DataSource<'a>, features: Vec<Feature>, loss: Box<dyn Loss>) -> Self {
        Self {
            features,
            loss,
            has_intercept: true,
            standardize: true,
            weighting: Weighting::Relative,
            has_arbitrary_unit: false,
            plan: SolverPlan::default(),
            memory: MemoryBudget::default(),
            source,
        }
    }

    /// Returns this least-squares data on the training `rows`, partitioned so that unions of other `folds` share
    /// their moments. `None` unless the rows are in memory.
    pub(crate) fn repartition(&self, rows: &[u32], folds: &Folds) -> Option<Data<'_>> {
        let Observations { matrix, target, weights, offset } = self.observations()?;
        let observations = Observations {
            matrix: matrix.as_borrowed(),
            target: target.clone(),
            weights: weights.clone(),
            offset: offset.clone(),
        };
        let data = Data::new(observations, self.features.clone(), Box::new(Gaussian), rows, Some(folds));
        Some(Data {
            has_intercept: self.has_intercept,
            standardize: self.standardize,
            weighting: self.weighting,
            plan: self.plan,
            memory: self.memory.clone(),
            ..data
        })
    }

    /// Fails unless the source provides `access`.
    pub fn require_access(&self, access: Access) -> Result<()> {
        if access <= self.source.access() { Ok(()) } else { Err(Error::RowsRequired) }
    }

    /// Computes the moments that the first design would compute lazily. Fails if `monitor` cancels.
    pub fn precompute_moments(&self, monitor: &dyn Monitor) -> Result<()> {
        match self.as_rows() {
            Some(rows) if self.uses_moments() => rows.precompute_moments(monitor),
            _ => Ok(()),
        }
    }

    pub(crate) fn as_rows(&self) -> Option<&PartitionedRows<'a>> {
        match &self.source {
            DataSource::Rows(rows) => Some(rows),
            DataSource::Moments(_) | DataSource::Passes(..) => None,
        }
    }

    /// The rows, if they are in memory.
    pub fn observations(&self) -> Option<&Observations<'a>> {
        self.as_rows().map(|rows| &rows.observations)
    }

    /// The stream, if the source provides sequential passes.
    pub(crate) fn stream(&self) -> Option<&Stream<'a>> {
        match &self.source {
            DataSource::Passes(_, stream) => Some(stream),
            DataSource::Rows(_) | DataSource::Moments(_) => None,
        }
    }

    /// The number of matrix columns.
    pub fn column_count(&self) -> usize {
        self.features.last().map_or(0, |feature| feature.columns.end)
    }

    /// Returns those of `rows` that have positive weight.
    pub(crate) fn filter_weighted_rows(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().copied().filter(|&row| self.get_weight(row) > 0.0).collect()
    }

    /// Returns the weight of a row, or of a partition.
    pub fn get_weight(&self, row: u32) -> f64 {
        self.source.get_weight(row)
    }

    /// Returns the total weight of `rows`.
    pub(crate) fn sum_weights(&self, rows: &[u32]) -> f64 {
        rows.iter().map(|&row| self.get_weight(row)).sum()
    }

    /// Whether designs work from moments rather than from rows.
    pub fn uses_moments(&self) -> bool {
        let Some(rows) = self.as_rows() else { return true };
        let matrix = &rows.observations.matrix;
        let is_faster = || {
            matrix.column_count() <= rows.training_rows.len().min(MAX_MOMENT_COLUMNS)
                && !matrix.is_low_density()
        };
        self.loss.properties().is_least_squares && self.plan.uses_moments.unwrap_or_else(is_faster)
    }

    /// Returns the moments of the partitions that lie wholly in `rows`, and the remaining rows.
    pub(crate) fn cover_with_partitions(&self, rows: &[u32]) -> (Vec<&Moments>, Vec<u32>) {
        self.source.cover_with_partitions(rows)
    }

    /// Returns the moments of `rows`, which have positive weight.
    pub(crate) fn compute_moments(&self, rows: &[u32]) -> Cow<'_, Moments> {
        let (partitions, remaining_rows) = self.cover_with_partitions(rows);
        let remaining_moments = match self.observations() {
            Some(observations) if !remaining_rows.is_empty() => {
                Moments::compute_for_sets(observations, &[&remaining_rows]).pop()
            }
            _ => None,
        };
        match (&partitions[..], remaining_moments) {
            (&[only], None) => Cow::Borrowed(only),
            ([], remaining_moments) => {
                Cow::Owned(remaining_moments.unwrap_or_else(|| Moments::empty(self.column_count() + 1)))
            }
            (_, remaining_moments) => {
                Cow::Owned(Moments::merge(&Vec::from_iter(partitions.into_iter().chain(&remaining_moments))))
            }
        }
    }
}
