//! Finds the few cells that account for most of a column's variance and do not continue its tail.
//!
//! Let d₁ ≥ d₂ ≥ … be the distances from the median. In a Pareto tail, and roughly in any lighter one, the scaled
//! spacings i·ln(dᵢ/dᵢ₊₁) are independent and exponential, and their mean is Hill's estimator. The first few
//! cells are outliers if the spacing below them is many times that mean, so skewness alone yields no outliers.

use rayon::prelude::*;

use super::rows::{load_values, remove_offset};
use crate::design::Design;
use crate::feature::Scale;
use crate::matrix::Tile;
use crate::sorting::{select_lowest, select_lowest_items};

/// Outliers are at least this many times as far from the median as any other cell.
const MIN_DISTANCE_RATIO: f64 = 5.0;
/// Their log spacing is at least this many times Hill's estimator, plus the logarithm of the column count.
const MIN_SPACING_RATIO: f64 = 4.0;
/// From this ratio on they are outliers however heavy the tail is.
const MAX_DISTANCE_RATIO: f64 = 40.0;
/// The number of spacings that estimate the tail. An indicator of a rare event has too few.
const TAIL_LENGTH: std::ops::RangeInclusive<usize> = 8..=30;
const SCREENED_ROW_COUNT: usize = 32;
/// A column is a candidate if the screened rows show at most this fraction of its variance.
const MAX_SCREENED_VARIANCE: f64 = 0.4;
/// The maximum number of candidate columns that are read in full.
const MAX_CANDIDATES: usize = 32;
const COLUMNS_PER_TILE: usize = 512;

/// The outlying cells of one column.
#[derive(Debug, Clone, PartialEq)]
pub struct Outliers {
    /// The row index and value of each, the most extreme first.
    pub cells: Vec<(usize, f64)>,
    /// The decrease in the weighted sum of squares about the mean when they are removed.
    pub sum_of_squares: f64,
    /// That decrease as a fraction of the sum.
    pub variance_fraction: f64,
}

impl Outliers {
    /// More extreme cells than this are a subpopulation.
    pub const MAX_CELLS: usize = 3;
    /// Outliers account for at least this fraction of their column's variance.
    pub const MIN_VARIANCE_FRACTION: f64 = 0.75;

    /// Finds the outliers among the `values` that are not NaN and have positive `weights`. `column_count` is the
    /// number of columns that are searched, which raises the threshold.
    pub fn find(values: &[f64], weights: &[f64], column_count: usize) -> Option<Self> {
        let mut rows =
            Vec::from_iter((0..values.len()).filter(|&row| weights[row] > 0.0 && !values[row].is_nan()));
        if rows.len() <= *TAIL_LENGTH.start() {
            return None;
        }
        let middle = rows.len() / 2;
        let median = values[*rows.select_nth_unstable_by(middle, |&a, &b| values[a].total_cmp(&values[b])).1];
        let compute_distance = |row: usize| (values[row] - median).abs();
        let deviations =
            rows.iter().filter(|&&row| compute_distance(row) > 0.0).map(|&row| (-compute_distance(row), row));
        let tail_length = (rows.len() / 4).clamp(*TAIL_LENGTH.start(), *TAIL_LENGTH.end());
        let tail = select_lowest_items(deviations, Self::MAX_CELLS + tail_length + 1);
        let outlier_count =
            count_outliers(&Vec::from_iter(tail.iter().map(|&row| compute_distance(row))), column_count)?;
        let outlier_rows = &tail[..outlier_count];

        let total_sum_of_squares = sum_squares(values, weights, &rows);
        rows.retain(|row| !outlier_rows.contains(row));
        let sum_of_squares = total_sum_of_squares - sum_squares(values, weights, &rows);
        let outliers = Self {
            cells: outlier_rows.iter().map(|&row| (row, values[row])).collect(),
            sum_of_squares,
            variance_fraction: sum_of_squares / total_sum_of_squares,
        };
        (outliers.variance_fraction >= Self::MIN_VARIANCE_FRACTION).then_some(outliers)
    }

    /// Finds the outliers of the target of `design`. With an offset they must also be outliers net of it, since a
    /// large exposure explains a large count. Returns `None` if the rows are not in memory.
    pub fn find_in_target(design: &Design) -> Option<Self> {
        let observations =
            design.data().observations().filter(|_| !design.loss_properties().is_classifier())?;
        let centre = design.target_centre();
        let variance = design.target_variance();
        // The centre is 0 without an intercept, and least squares has subtracted the offset.
        let has_raw_moments = design.data().has_intercept
            && (observations.offset.is_none() || !design.loss_properties().is_least_squares);
        if has_raw_moments && !has_dominant_cell(&observations.target, design.weights(), centre, variance) {
            return None;
        }
        let outliers = Self::find(&observations.target, design.weights(), 1)?;
        if observations.offset.is_none() {
            return Some(outliers);
        }
        let net_target =
            (0..observations.target.len()).map(|row| remove_offset(design.data(), observations, row));
        let net_outliers = Self::find(&Vec::from_iter(net_target), design.weights(), 1)?;
        (net_outliers.cells[0].0 == outliers.cells[0].0).then_some(outliers)
    }

    /// Finds the dense numeric features of `design` that have outliers, among those that `predicate` accepts.
    /// The variances are known, so a few rows of each column show whether the other rows could account for it.
    pub fn find_in_features(design: &Design, predicate: impl Fn(u32) -> bool + Sync) -> Vec<(u32, Self)> {
        let Some(observations) = design.data().observations() else { return Vec::new() };
        let matrix = &observations.matrix;
        let features = &design.data().features;
        let scaling = design.scaling();
        // The last term of a numeric feature is its value column, with the reciprocal of its standard deviation.
        let find_value_term = |feature: u32| {
            let is_numeric =
                matches!(features[feature as usize].scale, Scale::Standard | Scale::WithMissingIndicator);
            let coordinate = design.groups()[feature as usize].coordinates.end - 1;
            let &(column, factor) = scaling.get_terms(coordinate).last().filter(|_| is_numeric)?;
            (!matrix.is_sparse(column as usize) && predicate(feature)).then_some((feature, column, factor))
        };
        let terms = Vec::from_iter(design.iter_usable_features().filter_map(find_value_term));
        let rows = choose_screened_rows(design);
        let weights = Vec::from_iter(rows.iter().map(|&row| design.weights()[row as usize]));
        let screen_terms = |terms: &[(u32, u32, f64)]| {
            let mut tile = Tile::default();
            tile.load(matrix, &rows, &Vec::from_iter(terms.iter().map(|term| term.1)));
            let screen_term = |(index, &(feature, column, factor)): (usize, &(u32, u32, f64))| {
                let centre = scaling.centres[column as usize];
                Some((screen_column(tile.column(index), &weights, centre, factor.powi(-2))?, feature))
            };
            Vec::from_iter(terms.iter().enumerate().filter_map(screen_term))
        };
        let candidates: Vec<_> = terms.par_chunks(COLUMNS_PER_TILE).flat_map_iter(screen_terms).collect();
        let find_in_candidate = |(_, feature): (f64, u32)| {
            let (_, column, factor) = find_value_term(feature)?;
            let centre = scaling.centres[column as usize];
            let variance = factor.powi(-2);
            let values = load_values(design, feature, &Vec::from_iter(0..matrix.row_count() as u32));
            // Most candidates are only skewed, and this check is cheaper than their median.
            if !has_dominant_cell(&values, design.weights(), centre, variance) {
                return None;
            }
            Some((feature, Self::find(&values, design.weights(), terms.len())?))
        };
        select_lowest(candidates, MAX_CANDIDATES).into_par_iter().filter_map(find_in_candidate).collect()
    }
}

/// Returns the number of leading `distances`, sorted in descending order, that are separated from the tail.
fn count_outliers(distances: &[f64], column_count: usize) -> Option<usize> {
    let spacings = Vec::from_iter(distances.array_windows().map(|[larger, smaller]| (larger / smaller).ln()));
    let spacing_ratio = MIN_SPACING_RATIO + (column_count as f64).ln();
    (1..=Outliers::MAX_CELLS).rev().find(|&count| {
        let Some(tail) = spacings.get(count..).filter(|tail| tail.len() >= *TAIL_LENGTH.start()) else {
            return false;
        };
        let hill_estimate =
            tail.iter().zip(1..).map(|(spacing, rank)| spacing * f64::from(rank)).sum::<f64>()
                / tail.len() as f64;
        spacings[count - 1]
            >= (spacing_ratio * hill_estimate).clamp(MIN_DISTANCE_RATIO.ln(), MAX_DISTANCE_RATIO.ln())
    })
}

/// Returns the weighted sum of squares of `values` about their mean on `rows`.
fn sum_squares(values: &[f64], weights: &[f64], rows: &[usize]) -> f64 {
    let weight: f64 = rows.iter().map(|&row| weights[row]).sum();
    let mean = rows.iter().map(|&row| weights[row] * values[row]).sum::<f64>() / weight;
    rows.iter().map(|&row| weights[row] * (values[row] - mean).powi(2)).sum()
}

/// Returns the middle rows of `design`. Consecutive rows share cache lines, and in a sorted column these are typical.
fn choose_screened_rows(design: &Design) -> Vec<u32> {
    let start = design.row_count().saturating_sub(SCREENED_ROW_COUNT) / 2;
    design.rows()[start..].iter().take(SCREENED_ROW_COUNT).copied().collect()
}

/// Whether one of `values` accounts for enough of `variance` to be an outlier. The column's weights sum to 1.
fn has_dominant_cell(values: &[f64], weights: &[f64], centre: f64, variance: f64) -> bool {
    let limit = variance * Outliers::MIN_VARIANCE_FRACTION / Outliers::MAX_CELLS as f64;
    values.iter().zip(weights).any(|(value, weight)| weight * (value - centre).powi(2) >= limit)
}

/// Returns the fraction of a column's `variance` seen in a sample of its `values`, if that suggests outliers: either
/// the sample varies far less than the column, or it contains an outlier itself.
fn screen_column(values: &[f64], weights: &[f64], centre: f64, variance: f64) -> Option<f64> {
    let sum: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    let fraction = sum / (values.len() as f64 * variance);
    // A rare indicator is constant in the sample.
    let has_low_variance =
        fraction <= MAX_SCREENED_VARIANCE && values.iter().any(|&value| value != values[0]);
    (has_low_variance || has_dominant_cell(values, weights, centre, variance))
        .then_some(fraction.min(MAX_SCREENED_VARIANCE))
}
