//! The screening of streamed rows. A cell that dominates its column also dominates its chunk, so each chunk
//! keeps its outliers as candidates.

use serde::{Deserialize, Serialize};
use sparsel_core::Outliers;
use sparsel_table::{Table, Values};

use super::outliers::ColumnOutliers;
use super::skewness::PowerSums;
use crate::encode::TableProfile;
use crate::error::Result;
use crate::options::Options;
use crate::prepare::rows::Rows;

/// The candidate outliers and the target's power sums over some chunks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ScreeningStatistics {
    pub(super) outliers: Vec<ColumnOutliers>,
    /// `None` once the target has a value that is not a positive number.
    pub(super) target_sums: Option<PowerSums>,
}

impl ScreeningStatistics {
    /// Screens the rows of `chunk` that have positive `weights`. `table_profile` holds their column statistics.
    pub fn new(
        chunk: &Table,
        rows: &Rows,
        weights: &[f64],
        table_profile: &TableProfile,
        options: &Options,
    ) -> Result<Self> {
        let locate = |row: usize| if rows.is_ordered() { chunk.place(row) } else { "one row".into() };
        let mut outliers = Vec::new();
        let mut screen_column = |feature_name: Option<&str>, values: &[f64], column_count: usize| {
            let column_outliers = Outliers::find(values, weights, column_count);
            outliers.extend(column_outliers.map(|column_outliers| {
                ColumnOutliers::new(feature_name.map(str::to_owned), column_outliers, locate)
            }));
        };
        for name in table_profile.find_dominated_columns() {
            if let Values::Numbers(values) = &chunk.column(name)?.values {
                screen_column(Some(name), values, chunk.columns.len());
            }
        }
        let target = match &rows.roles.target.column.values {
            Values::Numbers(values) if rows.roles.offset.is_none() => &values[..],
            _ => return Ok(Self { outliers, target_sums: None }),
        };
        if options.log_target {
            screen_column(None, &Vec::from_iter(target.iter().map(|value| value.ln())), 1);
        } else {
            screen_column(None, target, 1);
        }
        Ok(Self {
            outliers,
            target_sums: PowerSums::new(target.iter().copied().zip(weights.iter().copied())),
        })
    }

    /// Merges the statistics of later rows.
    pub fn merge(&mut self, other: Self) {
        self.outliers.extend(other.outliers);
        self.target_sums =
            self.target_sums.zip(other.target_sums).map(|(sums, other_sums)| sums.merge(other_sums));
    }
}
