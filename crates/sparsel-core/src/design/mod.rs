//! A view of some rows, in coordinates learned from those rows alone. No column is copied.
//!
//! Below, Z holds the coordinates, y is the target minus its offset and centre, and W holds the
//! rows' weights, which sum to 1.

mod scaling;
mod gram;
mod products;
mod evaluation;
mod null_model;
mod effective_count;
mod error_floor;
mod variables;
mod conversion;

use std::sync::{Arc, OnceLock};

pub(crate) use self::effective_count::compute_effective_count;
pub(crate) use self::error_floor::DATA_ROUNDING;
pub(crate) use self::error_floor::compute_error_floor;
pub(crate) use self::variables::ResponseVariables;
pub(crate) use self::variables::VariableLayout;
pub use scaling::FeatureGroup;

use self::gram::Gram;
pub(crate) use self::scaling::Scaling;
use self::scaling::is_varying;
use crate::data::{Data, Moments, Observations, PartitionedRows, Weighting};
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::linalg::kernels::sum_elementwise;
use crate::loss::{Dispersion, Loss, LossProperties};
use crate::matrix::{Column, ColumnSummary, Matrix};
use crate::once::get_or_compute;

/// Some rows of a [`Data`], with the centring, scaling and usable features of those rows.
#[derive(Debug)]
pub struct Design<'a> {
    data: &'a Data<'a>,
    rows: Vec<u32>,
    row_count: usize,
    observation_count: usize,
    /// The estimate that replaces the nominal dispersion in criteria.
    dispersion: Option<f64>,
    null_fit: OnceLock<Fit>,
    scaling: Arc<Scaling>,
    target: ColumnSummary,
    /// Present when the design works from moments.
    gram: Option<Gram>,
    weights: OnceLock<Vec<f64>>,
    centred_target: OnceLock<Vec<f64>>,
    target_products: OnceLock<Vec<f64>>,
}

impl Data<'_> {
    /// The view of some sorted training `rows`, centred and scaled by those rows alone.
    pub fn design(&self, rows: &[u32]) -> Result<Design<'_>> {
        Design::new(self, rows)
    }
}

impl<'a> Design<'a> {
    fn new(data: &'a Data<'a>, rows: &[u32]) -> Result<Self> {
        let rows = data.filter_weighted_rows(rows);
        if rows.is_empty() {
            return Err(Error::InvalidArgument("there are no rows to fit".into()));
        }
        match data.observations() {
            Some(observations) if !data.uses_moments() => Self::from_rows(data, observations, rows),
            _ => Self::from_moments(data, rows),
        }
    }

    fn from_moments(data: &'a Data<'a>, rows: Vec<u32>) -> Result<Self> {
        let moments = data.compute_moments(&rows);
        let summarize = |variable| ColumnSummary {
            mean: moments.mean(variable),
            variance: moments.covariance(variable, variable),
            nonzero_count: moments.nonzero_counts[variable],
        };
        let summaries: Vec<ColumnSummary> = (0..data.column_count()).map(summarize).collect();
        let scaling = Arc::new(Scaling::fit(data, &count_by_frequency(data, &rows, summaries), |a, b| {
            moments.covariance(a, b)
        })?);
        Ok(Self::from_scaling(data, rows, scaling, summarize(data.column_count())).with_moments(&moments))
    }

    fn from_rows(data: &'a Data<'a>, observations: &Observations, rows: Vec<u32>) -> Result<Self> {
        let matrix = &observations.matrix;
        let weights = normalize_row_weights(observations, &rows);
        let summarize = |column: Column| column.summarize(&weights, rows[0] as usize, rows.len());
        let summaries = matrix.map_columns(|_, column| summarize(column));
        let centres: Vec<f64> = summaries.iter().map(|column| column.mean).collect();
        let covariance = |a: usize, b: usize| {
            matrix.compute_weighted_gram(&[a as u32], &[b as u32], &centres, &weights)[(0, 0)]
        };
        let scaling = Arc::new(Scaling::fit(data, &count_by_frequency(data, &rows, summaries), covariance)?);
        let target = if data.loss.properties().is_least_squares {
            let net_target =
                Vec::from_iter((0..matrix.row_count()).map(|row| observations.compute_net_target(row)));
            summarize(Column::Dense(&net_target))
        } else {
            summarize(Column::Dense(&observations.target))
        };
        Ok(Self { weights: weights.into(), ..Self::from_scaling(data, rows, scaling, target) })
    }

    fn from_scaling(
        data: &'a Data<'a>,
        rows: Vec<u32>,
        scaling: Arc<Scaling>,
        target: ColumnSummary,
    ) -> Self {
        Self {
            data,
            row_count: rows.len(),
            observation_count: count_observations(data, &rows, rows.len()),
            dispersion: None,
            null_fit: OnceLock::new(),
            rows,
            scaling,
            target,
            gram: None,
            weights: OnceLock::new(),
            centred_target: OnceLock::new(),
            target_products: OnceLock::new(),
        }
    }

    fn with_moments(self, moments: &Moments) -> Self {
        Self {
            row_count: moments.row_count,
            observation_count: count_observations(self.data, &self.rows, moments.row_count),
            gram: Some(Gram::new(moments, &self.data.features, &self.scaling, self.target_centre())),
            ..self
        }
    }

    /// The view of other sorted training `rows`, centred and scaled by those rows alone.
    pub fn for_rows(&self, rows: &[u32]) -> Result<Design<'a>> {
        Ok(Self { dispersion: self.dispersion, ..Self::new(self.data, rows)? })
    }

    /// Makes criteria divide the deviance by `dispersion`, here and on [`Self::for_rows`].
    pub fn set_dispersion(&mut self, dispersion: f64) {
        self.dispersion = Some(dispersion);
    }

    /// The divisor of the deviance of n observations in criteria: the estimate if one was set, or else the value
    /// that the family and the weights imply.
    pub fn dispersion(&self) -> f64 {
        self.dispersion.unwrap_or_else(|| self.compute_implied_dispersion())
    }

    /// The dispersion that the loss implies once the weights average 1, or 0 if it must be estimated.
    pub fn nominal_dispersion(&self) -> f64 {
        let is_unknown =
            self.data.has_arbitrary_unit || self.loss_properties().dispersion == Dispersion::Estimated;
        if is_unknown { 0.0 } else { self.compute_implied_dispersion() }
    }

    fn compute_implied_dispersion(&self) -> f64 {
        match self.data.weighting {
            Weighting::Exposure => self.row_count as f64 / self.data.sum_weights(&self.rows),
            Weighting::Relative | Weighting::Frequency => 1.0,
        }
    }

    /// Returns a view of held-out `rows` with this design's coordinates and centres. Only its products are meaningful.
    pub fn view_held_out_rows(&self, rows: &[u32]) -> Design<'a> {
        let view = Self::from_scaling(
            self.data,
            self.data.filter_weighted_rows(rows),
            self.scaling.clone(),
            self.target,
        );
        if self.gram.is_none() {
            return view;
        }
        let moments = self.data.compute_moments(&view.rows);
        view.with_moments(&moments)
    }

    /// Fails if the target is constant or overflows, or if no feature is usable.
    pub fn validate(&self) -> Result<()> {
        if !self.target.variance.is_finite() {
            Err(Error::InvalidArgument("the target's values are too large to square; rescale it".into()))
        } else if !is_varying(&self.target) && !self.has_varying_rate() {
            Err(Error::ConstantTarget)
        } else if self.coordinate_count() == 0 {
            Err(Error::NoUsableFeature)
        } else {
            Ok(())
        }
    }

    /// The data that this is a view of.
    pub fn data(&self) -> &'a Data<'a> {
        self.data
    }

    /// The loss that models minimise.
    pub fn loss(&self) -> &'a dyn Loss {
        &*self.data.loss
    }

    /// The properties of [`Self::loss`].
    pub fn loss_properties(&self) -> LossProperties {
        self.data.loss.properties()
    }

    /// The rows of positive weight, or the partitions if only moments are known.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// The number of rows of positive weight.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The sample size n of criteria and tests.
    pub fn observation_count(&self) -> usize {
        self.observation_count
    }

    /// A column's weighted mean on the rows that the scaling was learned from.
    pub fn get_column_mean(&self, column: usize) -> f64 {
        self.scaling.means[column]
    }

    /// The coordinates and rank of each feature.
    pub fn groups(&self) -> &[FeatureGroup] {
        &self.scaling.groups
    }

    /// The features that models can use.
    pub fn iter_usable_features(&self) -> impl Iterator<Item = u32> + '_ {
        (0..).zip(self.groups()).filter(|(_, group)| group.is_usable()).map(|(feature, _)| feature)
    }

    /// The usable features that are forced into every model.
    pub fn list_kept_features(&self) -> Vec<u32> {
        self.scaling.kept_features.clone()
    }

    /// The degrees of freedom of `features` together.
    pub fn sum_ranks(&self, features: &[u32]) -> usize {
        features.iter().map(|&feature| self.groups()[feature as usize].rank).sum()
    }

    /// The degrees of freedom of all features.
    pub fn sum_all_ranks(&self) -> usize {
        self.groups().iter().map(|group| group.rank).sum()
    }

    /// The number of coordinates.
    pub fn coordinate_count(&self) -> usize {
        self.scaling.feature_by_coordinate.len()
    }

    /// The feature that `coordinate` belongs to.
    pub fn get_feature_of(&self, coordinate: usize) -> u32 {
        self.scaling.feature_by_coordinate[coordinate]
    }

    /// The weighted mean of the target.
    pub(crate) fn target_mean(&self) -> f64 {
        self.target.mean
    }

    /// The weighted 1/n variance of the target.
    pub fn target_variance(&self) -> f64 {
        self.target.variance
    }

    /// The value subtracted from the target to give y; also the intercept of least squares in these coordinates.
    pub fn target_centre(&self) -> f64 {
        if self.data.has_intercept { self.target.mean } else { 0.0 }
    }

    pub(crate) fn scaling(&self) -> &Scaling {
        &self.scaling
    }

    /// The rows, which must be in memory. Entry points ensure that with [`Data::require_access`].
    pub(crate) fn partitioned_rows(&self) -> &'a PartitionedRows<'a> {
        self.data.as_rows().expect("a method that reads rows declares Access::Rows")
    }

    pub(crate) fn observations(&self) -> &'a Observations<'a> {
        &self.partitioned_rows().observations
    }

    pub(crate) fn matrix(&self) -> &'a Matrix<'a> {
        &self.observations().matrix
    }

    /// W, with zeros for the matrix's other rows. The rows must be in memory.
    pub(crate) fn weights(&self) -> &[f64] {
        get_or_compute::<Vec<_>>(&self.weights, || normalize_row_weights(self.observations(), &self.rows))
    }

    /// y for each of the matrix's rows, which must be in memory.
    pub(crate) fn centred_target(&self) -> &[f64] {
        get_or_compute::<Vec<_>>(&self.centred_target, || {
            let (observations, centre) = (self.observations(), self.target_centre());
            (0..observations.target.len()).map(|row| observations.compute_net_target(row) - centre).collect()
        })
    }

    /// yᵀWy: the squared error of least squares without features.
    pub fn target_mean_square(&self) -> f64 {
        match &self.gram {
            Some(gram) => gram.target_mean_square(),
            None => sum_elementwise([self.centred_target(), self.weights()], |[y, w]| [w * y * y])[0],
        }
    }
}

/// The number of observations in `rows`, which hold `row_count` rows of the table.
fn count_observations(data: &Data, rows: &[u32], row_count: usize) -> usize {
    if data.weighting == Weighting::Frequency { data.sum_weights(rows).round() as usize } else { row_count }
}

/// Makes each of `summaries` count observations rather than `rows`, so that a level in one frequent row isn't rare.
/// This is exact for indicators.
fn count_by_frequency(data: &Data, rows: &[u32], mut summaries: Vec<ColumnSummary>) -> Vec<ColumnSummary> {
    if data.weighting == Weighting::Frequency {
        let total_weight = data.sum_weights(rows);
        for column in summaries.iter_mut().filter(|column| column.nonzero_count > 0) {
            let nonzero_fraction = column.mean.powi(2) / (column.variance + column.mean.powi(2));
            column.nonzero_count =
                column.nonzero_count.max((nonzero_fraction * total_weight).round() as usize);
        }
    }
    summaries
}

/// Returns the weights of `rows` scaled to sum to 1, with zeros for the matrix's other rows.
fn normalize_row_weights(observations: &Observations, rows: &[u32]) -> Vec<f64> {
    let total_weight: f64 = rows.iter().map(|&row| observations.get_weight(row as usize)).sum();
    let mut weights = vec![0.0; observations.target.len()];
    for &row in rows {
        weights[row as usize] = observations.get_weight(row as usize) / total_weight;
    }
    weights
}
