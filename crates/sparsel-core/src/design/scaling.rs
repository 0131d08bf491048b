//! The coordinates in which some rows are fitted: Z = (X − centres)·T.
//!
//! T is sparse and block diagonal, with a block for each feature. A numeric feature gets one coordinate of unit
//! mean square. A small group is whitened. A level of frequency π is divided by √π, which makes the category's
//! Gram matrix a projection, so that in every case ‖θ‖ is the root mean square of the feature's contribution.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::data::Data;
use crate::error::{Error, Result};
use crate::feature::{Feature, Scale};
use crate::fit::sum_terms;
use crate::matrix::ColumnSummary;

/// A standard deviation below this fraction of the mean is rounding error.
const CONSTANT_TOLERANCE: f64 = 1e-14;
/// A column of a group is dropped if the earlier ones explain all but this fraction of its variance.
const COLLINEARITY_TOLERANCE: f64 = 1e-11;

/// The coordinates of one feature in a design.
#[derive(Debug, Clone)]
pub struct FeatureGroup {
    /// Its coordinates; none if it is constant or too rare on these rows.
    pub coordinates: Range<usize>,
    /// Its degrees of freedom. The first `rank` coordinates span all of them.
    pub rank: usize,
    /// Multiplies ‖θ‖ to give the norm that is penalised.
    pub(crate) unit: f64,
}

impl FeatureGroup {
    /// Whether models can use the feature.
    pub fn is_usable(&self) -> bool {
        self.rank > 0
    }

    /// Linearly independent coordinates that span the feature.
    pub fn independent_coordinates(&self) -> Range<usize> {
        self.coordinates.start..self.coordinates.start + self.rank
    }
}

/// The centres and the matrix T.
#[derive(Debug)]
pub(crate) struct Scaling {
    pub centres: Vec<f64>,
    /// The columns' means, which are the centres unless there is no intercept.
    pub means: Vec<f64>,
    pub groups: Vec<FeatureGroup>,
    /// The usable features that are forced into every model.
    pub kept_features: Vec<u32>,
    /// The feature of each coordinate.
    pub feature_by_coordinate: Vec<u32>,
    /// Coordinate c is Σ factor·(x − centre) over the (column, factor) `terms[starts[c]..starts[c + 1]]`.
    starts: Vec<u32>,
    terms: Vec<(u32, f64)>,
}

pub(super) fn is_varying(summary: &ColumnSummary) -> bool {
    summary.variance > (CONSTANT_TOLERANCE * summary.mean).powi(2)
}

impl Scaling {
    /// Fits the scaling from each column's summary, and from `covariance` within small groups.
    pub fn fit(
        data: &Data,
        summaries: &[ColumnSummary],
        covariance: impl Fn(usize, usize) -> f64,
    ) -> Result<Self> {
        if let Some(column) = summaries.iter().position(|summary| !summary.variance.is_finite()) {
            return Err(Error::NotFinite(column));
        }
        let mut scaling = Self {
            centres: summaries
                .iter()
                .map(|summary| if data.has_intercept { summary.mean } else { 0.0 })
                .collect(),
            means: summaries.iter().map(|summary| summary.mean).collect(),
            groups: Vec::with_capacity(data.features.len()),
            feature_by_coordinate: Vec::with_capacity(summaries.len()),
            kept_features: Vec::new(),
            starts: vec![0],
            terms: Vec::with_capacity(summaries.len()),
        };
        let get_uncentred_mean =
            |column: usize| if data.has_intercept { 0.0 } else { summaries[column].mean };
        let inner_product =
            |a: usize, b: usize| covariance(a, b) + get_uncentred_mean(a) * get_uncentred_mean(b);
        let pooled_scales = compute_pooled_scales(&data.features, summaries);
        let get_pooled_scale = |column: usize| {
            let feature_index = data.features.partition_point(|feature| feature.columns.end <= column);
            match data.features[feature_index].scale {
                Scale::Pooled(pool) if data.standardize => pooled_scales.get(&pool).copied(),
                _ => None,
            }
        };
        for feature in &data.features {
            let start = scaling.feature_by_coordinate.len();
            let last_column = feature.columns.end - 1;
            let get_deviation =
                |column: usize| if data.standardize { summaries[column].variance.sqrt() } else { 1.0 };
            let root_mean_square =
                (summaries[last_column].variance + get_uncentred_mean(last_column).powi(2)).sqrt();
            let unit = match feature.scale {
                Scale::WithMissingIndicator if !data.standardize && root_mean_square > 0.0 => {
                    root_mean_square.recip()
                }
                Scale::Levels | Scale::WithMissingIndicator | Scale::Basis => 1.0,
                Scale::LikeColumn(parent) if is_varying(&summaries[parent]) => {
                    get_pooled_scale(parent).unwrap_or_else(|| get_deviation(parent)) / root_mean_square
                }
                Scale::Pooled(pool) if data.standardize => {
                    pooled_scales.get(&pool).map_or(1.0, |scale| scale / root_mean_square)
                }
                Scale::Standard | Scale::LikeColumn(_) | Scale::Pooled(_) => {
                    get_deviation(last_column) / root_mean_square
                }
                Scale::Raw => root_mean_square.recip(),
            };
            match feature.scale {
                Scale::Levels => scaling.push_levels(feature, summaries),
                Scale::WithMissingIndicator | Scale::Basis => {
                    scaling.push_whitened(feature, summaries, inner_product)
                }
                _ if is_usable(feature, &summaries[last_column]) => {
                    scaling.push_coordinate([(last_column as u32, root_mean_square.recip())])
                }
                _ => {}
            }
            let coordinates = start..scaling.feature_by_coordinate.len();
            if feature.is_kept && !coordinates.is_empty() {
                scaling.kept_features.push(scaling.groups.len() as u32);
            }
            let redundant_count = usize::from(feature.scale == Scale::Levels && data.has_intercept);
            scaling.groups.push(FeatureGroup {
                rank: coordinates.len().saturating_sub(redundant_count),
                coordinates,
                unit,
            });
        }
        Ok(scaling)
    }

    fn push_coordinate(&mut self, terms: impl IntoIterator<Item = (u32, f64)>) {
        self.terms.extend(terms);
        self.starts.push(self.terms.len() as u32);
        self.feature_by_coordinate.push(self.groups.len() as u32);
    }

    /// One coordinate for the rare levels together and one for each other level, the most frequent last.
    fn push_levels(&mut self, feature: &Feature, summaries: &[ColumnSummary]) {
        let observed_levels = feature
            .columns
            .clone()
            .filter(|&level| summaries[level].nonzero_count > 0 && summaries[level].mean > 0.0);
        let (rare, common): (Vec<usize>, Vec<usize>) =
            observed_levels.partition(|&level| summaries[level].nonzero_count < feature.min_count);
        let sum_frequencies =
            |levels: &[usize]| levels.iter().map(|&level| summaries[level].mean).sum::<f64>();
        let mut level_sets: Vec<&[usize]> =
            common.chunks(1).chain((!rare.is_empty()).then_some(&rare[..])).collect();
        let most_frequent = (0..level_sets.len())
            .max_by(|&a, &b| sum_frequencies(level_sets[a]).total_cmp(&sum_frequencies(level_sets[b])));
        let Some(most_frequent) = most_frequent.filter(|_| level_sets.len() > 1) else { return };
        level_sets[most_frequent..].rotate_left(1);
        for levels in level_sets {
            let factor = sum_frequencies(levels).sqrt().recip();
            self.push_coordinate(levels.iter().map(|&level| (level as u32, factor)));
        }
    }

    /// Gram–Schmidt in column order, so only the last coordinate involves the last column.
    fn push_whitened(
        &mut self,
        feature: &Feature,
        summaries: &[ColumnSummary],
        inner_product: impl Fn(usize, usize) -> f64,
    ) {
        let first_coordinate = self.feature_by_coordinate.len();
        for column in feature.columns.clone().filter(|&column| is_varying(&summaries[column])) {
            let squared_norm = inner_product(column, column);
            let mut residual = squared_norm;
            let mut terms = BTreeMap::from([(column as u32, 1.0)]);
            for earlier_coordinate in first_coordinate..self.feature_by_coordinate.len() {
                let earlier_terms = self.get_terms(earlier_coordinate);
                let projection: f64 = earlier_terms
                    .iter()
                    .map(|&(other, factor)| factor * inner_product(other as usize, column))
                    .sum();
                for &(other, factor) in earlier_terms {
                    *terms.entry(other).or_default() -= projection * factor;
                }
                residual -= projection * projection;
            }
            if residual > COLLINEARITY_TOLERANCE * squared_norm {
                self.push_coordinate(
                    terms.into_iter().map(|(column, factor)| (column, factor / residual.sqrt())),
                );
            }
        }
    }

    /// The (column, factor) terms of a coordinate.
    #[inline]
    pub fn get_terms(&self, coordinate: usize) -> &[(u32, f64)] {
        &self.terms[self.starts[coordinate] as usize..self.starts[coordinate + 1] as usize]
    }

    /// Each coordinate's term, if none has several.
    pub fn get_single_terms(&self) -> Option<&[(u32, f64)]> {
        (self.terms.len() == self.feature_by_coordinate.len()).then_some(&self.terms)
    }

    /// One entry of Tᵀv, where `get_value` gives v by column.
    #[inline]
    pub fn combine_columns(&self, coordinate: usize, get_value: impl Fn(usize) -> f64) -> f64 {
        self.get_terms(coordinate).iter().map(|&(column, factor)| factor * get_value(column as usize)).sum()
    }

    /// Tθ as (column, β) terms, for (coordinate, θ) `values`. A column may appear more than once.
    pub fn expand_to_columns(&self, values: impl IntoIterator<Item = (u32, f64)>) -> Vec<(u32, f64)> {
        let values = values.into_iter();
        let mut terms = Vec::with_capacity(values.size_hint().0);
        for (coordinate, value) in values.filter(|&(_, value)| value != 0.0) {
            self.get_terms(coordinate as usize)
                .iter()
                .for_each(|&(column, factor)| terms.push((column, factor * value)));
        }
        terms
    }

    /// Σ β·centre over (column, β) `terms`.
    pub fn evaluate_at_centres(&self, terms: &[(u32, f64)]) -> f64 {
        sum_terms(terms, &self.centres)
    }
}

fn is_usable(feature: &Feature, summary: &ColumnSummary) -> bool {
    is_varying(summary) && summary.nonzero_count >= feature.min_count
}

/// Returns each pool's unit √(Σσ⁴/Σσ²): the root of its terms' mean variance, weighted by variance.
fn compute_pooled_scales(features: &[Feature], summaries: &[ColumnSummary]) -> BTreeMap<u32, f64> {
    let mut sums: BTreeMap<u32, [f64; 2]> = BTreeMap::new();
    for feature in features {
        let summary = &summaries[feature.columns.start];
        if let Scale::Pooled(pool) = feature.scale
            && is_usable(feature, summary)
        {
            let [variance_sum, squared_variance_sum] = sums.entry(pool).or_default();
            *variance_sum += summary.variance;
            *squared_variance_sum += summary.variance * summary.variance;
        }
    }
    sums.into_iter()
        .map(|(pool, [variance_sum, squared_variance_sum])| {
            (pool, (squared_variance_sum / variance_sum).sqrt())
        })
        .collect()
}
