//! Notices that locate the core's outliers by row and column.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sparsel_core::{Design, Fit, Outliers, Weighting};
use sparsel_table::Table;
use sparsel_table::names::quote_text;

use crate::encode::{Encoder, Origin};
use crate::model::Target;
use crate::text::{format_list, format_number, format_truncated_list};

/// The number of columns whose outliers get a notice each.
const MAX_NOTICES: usize = 5;

/// The outlying cells of one column.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ColumnOutliers {
    /// `None` for the target.
    pub feature_name: Option<String>,
    /// Each cell's location, such as "line 42", and its value.
    cells: Vec<(String, f64)>,
    sum_of_squares: f64,
    variance_fraction: f64,
}

impl ColumnOutliers {
    /// Converts the row indices of `outliers` to locations with `locate`.
    pub fn new(feature_name: Option<String>, outliers: Outliers, locate: impl Fn(usize) -> String) -> Self {
        let Outliers { cells, sum_of_squares, variance_fraction } = outliers;
        let cells = cells.into_iter().map(|(row, value)| (locate(row), value)).collect();
        Self { feature_name, cells, sum_of_squares, variance_fraction }
    }
}

/// Finds outliers, and names them by the columns of `encoder` and by `target`.
pub(super) struct OutlierScreen<'a> {
    pub encoder: &'a Encoder,
    pub target: &'a Target,
}

impl OutlierScreen<'_> {
    /// Returns the outliers of in-memory data with `row_count` rows, starting with those of the target.
    pub(super) fn find_outliers(
        &self,
        design: &Design,
        table: Option<&Table>,
        row_count: usize,
    ) -> Vec<ColumnOutliers> {
        let is_number = |feature: u32| self.encoder.get_origin(feature as usize) == Origin::Number;
        let mut in_features = Outliers::find_in_features(design, is_number);
        in_features.sort_by_key(|&(feature, _)| feature);
        let in_features = in_features
            .into_iter()
            .map(|(feature, outliers)| (Some(self.encoder.feature_name(feature as usize)), outliers));
        let locate = |row: usize| table.map_or_else(|| format!("row {}", row + 1), |table| table.place(row));
        let locate_cells = |(feature_name, mut outliers): (Option<String>, Outliers)| {
            let weight: f64 =
                outliers.cells.iter().map(|&(row, _)| design.data().get_weight(row as u32)).sum();
            let is_frequent =
                design.data().weighting == Weighting::Frequency && weight > Outliers::MAX_CELLS as f64;
            // Rows from `row_count` on are copies that hold part of a row's frequency weight.
            outliers.cells.retain(|&(row, _)| row < row_count);
            (!is_frequent && !outliers.cells.is_empty())
                .then(|| ColumnOutliers::new(feature_name, outliers, locate))
        };
        let in_target = Outliers::find_in_target(design).map(|outliers| (None, outliers));
        in_target.into_iter().chain(in_features).filter_map(locate_cells).collect()
    }

    /// Returns those per-chunk outliers among `candidates` that also dominate the variance of the full column.
    pub(super) fn confirm_outliers(
        &self,
        design: &Design,
        candidates: &[ColumnOutliers],
    ) -> Vec<ColumnOutliers> {
        let mut by_column: BTreeMap<Option<&str>, Vec<&ColumnOutliers>> = BTreeMap::new();
        for candidate in candidates {
            by_column.entry(candidate.feature_name.as_deref()).or_default().push(candidate);
        }
        let total_weight: f64 = design.rows().iter().map(|&part| design.data().get_weight(part)).sum();
        let confirm = |(feature_name, chunks): (Option<&str>, Vec<&ColumnOutliers>)| {
            let cells = Vec::from_iter(chunks.iter().flat_map(|chunk| chunk.cells.clone()));
            let sum_of_squares: f64 = chunks.iter().map(|chunk| chunk.sum_of_squares).sum();
            let variance_fraction =
                sum_of_squares / (total_weight * self.compute_variance(design, feature_name)?);
            // A fraction well above 1 means that the cells were encoded as missing values.
            let is_dominant = (Outliers::MIN_VARIANCE_FRACTION..1.1).contains(&variance_fraction);
            (is_dominant && cells.len() <= Outliers::MAX_CELLS).then(|| ColumnOutliers {
                feature_name: feature_name.map(str::to_owned),
                cells,
                sum_of_squares,
                variance_fraction,
            })
        };
        by_column.into_iter().filter_map(confirm).collect()
    }

    /// Returns the variance of the numeric feature `feature_name`, or of a numeric target if it is `None`.
    fn compute_variance(&self, design: &Design, feature_name: Option<&str>) -> Option<f64> {
        let Some(feature_name) = feature_name else {
            return (!design.data().loss.properties().is_classifier()).then(|| design.target_variance());
        };
        let feature = design.iter_usable_features().find(|&feature| {
            self.encoder.get_origin(feature as usize) == Origin::Number
                && self.encoder.feature_name(feature as usize) == feature_name
        })?;
        // The effect of a coefficient of 1 is the standard deviation.
        let column = self.encoder.get_feature_columns(feature as usize).end as u32 - 1;
        let unit_fit = Fit { intercepts: vec![0.0], coefficients: vec![vec![(column, 1.0)]] };
        Some(design.compute_effect(&unit_fit, 0, feature).powi(2))
    }

    pub(super) fn describe_outliers(&self, columns: &[ColumnOutliers]) -> Vec<String> {
        let quote_name =
            |column: &ColumnOutliers| quote_text(column.feature_name.as_ref().unwrap_or(&self.target.name));
        let describe = |column: &ColumnOutliers| {
            let is_logarithm = self.target.log && column.feature_name.is_none();
            let values = column
                .cells
                .iter()
                .map(|&(_, value)| format_number(if is_logarithm { value.exp() } else { value }));
            let (verb, remedy) = match column.cells.len() {
                1 => ("is an outlier that accounts", "correct the cell or remove its row"),
                _ => ("are outliers that account", "correct the cells or remove their rows"),
            };
            format!(
                "{}, column {}: {} {verb} for {:.0}% of the variance of {}, which distorts {}; {remedy}",
                format_list(column.cells.iter().map(|(location, _)| location), "and"),
                quote_name(column),
                format_list(values, "and"),
                (100.0 * column.variance_fraction).floor().min(99.0),
                if is_logarithm { "the column's logarithm" } else { "the column" },
                if column.feature_name.is_some() { "its effect" } else { "the whole fit" },
            )
        };
        let (described, others) = columns.split_at(columns.len().min(MAX_NOTICES));
        let mut notices = Vec::from_iter(described.iter().map(describe));
        if !others.is_empty() {
            notices.push(format!(
                "further columns with outliers: {}",
                format_truncated_list(others.iter().map(quote_name), MAX_NOTICES)
            ));
        }
        notices
    }
}
