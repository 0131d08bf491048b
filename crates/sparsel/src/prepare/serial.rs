//! The serial correlation of the target in the order of a date column.

use serde::{Deserialize, Serialize};

use super::sample::KeySample;
use crate::statistics::Merge;

/// The sample size. A subsample of a long series still shows the dependence that affects folds.
const ROW_SAMPLE_CAPACITY: usize = 4096;
/// Fewer distinct dates can't fill the default folds.
const MIN_DISTINCT_DATES: usize = 12;
const MIN_CORRELATION: f64 = 0.5;
/// Under independence the correlation has standard error 1/√n. It must reach this multiple of that.
const MIN_STANDARD_ERRORS: f64 = 3.0;

/// One row's time and target score.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct TimedRow {
    pub time: f64,
    pub score: f64,
}

impl Merge for TimedRow {
    /// Only identical rows have equal keys.
    fn merge(&mut self, _: Self) {}
}

/// A sample of the rows that have a date in one column.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct SerialStatistics(KeySample<TimedRow>);

impl SerialStatistics {
    /// Samples `rows`, each of which has a random key.
    pub fn new(rows: impl Iterator<Item = (u64, TimedRow)>) -> Self {
        let mut sample = KeySample::new(ROW_SAMPLE_CAPACITY);
        for (key, row) in rows.filter(|(_, row)| !row.time.is_nan()) {
            sample.insert(key, row);
        }
        Self(sample)
    }

    /// Returns the target's lag-one autocorrelation, if it is strong. Rows with equal dates are in random order.
    pub fn estimate_correlation(&self) -> Option<f64> {
        let mut rows = Vec::from_iter(self.0.sort_entries().into_iter().map(|(_, row)| *row));
        rows.sort_by(|a, b| a.time.total_cmp(&b.time));
        if rows.chunk_by(|a, b| a.time == b.time).count() < MIN_DISTINCT_DATES {
            return None;
        }
        let row_count = rows.len() as f64;
        let mean = rows.iter().map(|row| row.score).sum::<f64>() / row_count;
        let sum_of_squares: f64 = rows.iter().map(|row| (row.score - mean).powi(2)).sum();
        let lag_product_sum: f64 =
            rows.array_windows().map(|[a, b]| (a.score - mean) * (b.score - mean)).sum();
        let correlation = lag_product_sum / sum_of_squares;
        (correlation >= MIN_CORRELATION.max(MIN_STANDARD_ERRORS / row_count.sqrt())).then_some(correlation)
    }
}

impl Merge for SerialStatistics {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}
