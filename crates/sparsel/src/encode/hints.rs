//! Checks of numeric columns: low-cardinality ones, such as the hour of the day, that would fit far better as
//! categories, and those whose variance one value dominates.

use rayon::prelude::*;
use sparsel_core::Outliers;
use sparsel_table::names::{NameIndex, quote_text};
use sparsel_table::{Table, Values};

use super::profile::ColumnStatistics;
use super::recipe::{Contents, Input};
use super::{Encoder, TableProfile, replace_codes};

/// The maximum distance of a column's integers from its first value. It covers minutes and weeks.
const MAX_OFFSET: usize = 256;
const MAX_LEVEL_COUNT: usize = 60;
/// The minimum increase in R² from a linear fit to one mean per level.
const MIN_R2_GAIN: f64 = 0.05;
/// The minimum ratio of that increase to its expectation without any effect.
const MIN_GAIN_RATIO: f64 = 6.0;

impl TableProfile {
    /// Returns the numeric columns whose minimum or maximum is extreme enough to be one of their [`Outliers`].
    pub(crate) fn find_dominated_columns(&self) -> impl Iterator<Item = &str> {
        let min_fraction = Outliers::MIN_VARIANCE_FRACTION / Outliers::MAX_CELLS as f64;
        self.columns.iter().filter_map(move |column| {
            let ColumnStatistics::Numbers(statistics) = &column.statistics else { return None };
            let summary = &statistics.summary;
            let distance =
                (summary.range.max - summary.moments.mean).max(summary.moments.mean - summary.range.min);
            let fraction =
                (distance / summary.compute_standard_deviation()).powi(2) / summary.row_count as f64;
            (fraction >= min_fraction).then_some(column.name.as_str())
        })
    }
}

/// Returns a notice for each numeric column that explains at least twice as much of `target` as a category. Only
/// rows whose weight in `training` is positive count.
pub fn list_category_hints(
    table: &Table,
    encoder: &Encoder,
    target: &[f64],
    training: &[f64],
) -> Vec<String> {
    let names = NameIndex::new(table.columns.iter().map(|column| column.name.as_str()));
    let numbers =
        encoder.get_inputs().iter().filter(|input| matches!(input.contents, Contents::Number { .. }));
    let columns: Vec<_> = numbers.filter_map(|input| Some((names.find_index(&input.name)?, input))).collect();
    let format_hint = |(column_index, input): (usize, &Input)| {
        let values = replace_codes(&table.columns[column_index].values, &input.missing_codes);
        let Values::Numbers(values) = &*values else { return None };
        let (linear_r2, levels_r2) = compare_r2(values, target, training)?;
        Some(format!(
            "column {} explains {:.0}% of the target's variance as a category and {:.0}% as a number; \
             consider naming it in --categorical",
            quote_text(&input.name),
            100.0 * levels_r2,
            100.0 * linear_r2
        ))
    };
    columns.into_par_iter().filter_map(format_hint).collect()
}

/// Returns the R² of a linear fit and of the level means, if `values` has few levels and the second is far higher.
fn compare_r2(values: &[f64], target: &[f64], training: &[f64]) -> Option<(f64, f64)> {
    let rows = values.iter().zip(target).zip(training).filter(|&((x, _), &w)| w > 0.0 && !x.is_nan());
    let ((&x_origin, &y_origin), _) = rows.clone().next()?;
    // The weight and the weighted sum of the target, for each integer offset from `x_origin`.
    let mut bins = [(0.0, 0.0); 2 * MAX_OFFSET + 1];
    let mut row_count = 0.0;
    let mut sum_of_squares = 0.0;
    for ((&x, &y), &w) in rows {
        let bin = x - x_origin + MAX_OFFSET as f64;
        let (weight, sum) = bins.get_mut(bin as usize).filter(|_| bin == (bin as usize) as f64)?;
        *weight += w;
        *sum += w * (y - y_origin);
        sum_of_squares += w * (y - y_origin).powi(2);
        row_count += 1.0;
    }
    let levels: Vec<_> = (0..).map(f64::from).zip(bins).filter(|&(_, (weight, _))| weight > 0.0).collect();
    let sum_over_levels =
        |term: &dyn Fn(f64, f64, f64) -> f64| levels.iter().map(|&(x, (w, s))| term(x, w, s)).sum::<f64>();
    let weight = sum_over_levels(&|_, w, _| w);
    let x_mean = sum_over_levels(&|x, w, _| w * x) / weight;
    let y_mean = sum_over_levels(&|_, _, sum| sum) / weight;
    let total_squares = sum_of_squares - weight * y_mean * y_mean;
    let levels_r2 = sum_over_levels(&|_, w, sum| w * (sum / w - y_mean).powi(2)) / total_squares;
    let linear_r2 = sum_over_levels(&|x, _, sum| (x - x_mean) * sum).powi(2)
        / sum_over_levels(&|x, w, _| w * (x - x_mean).powi(2))
        / total_squares;
    let null_gain = levels.len() as f64 / row_count * (1.0 - linear_r2);
    let required_gain = MIN_R2_GAIN.max(linear_r2).max(MIN_GAIN_RATIO * null_gain);
    (levels.len() <= MAX_LEVEL_COUNT && levels_r2 - linear_r2 >= required_gain)
        .then_some((linear_r2, levels_r2))
}
