//! Mergeable statistics of a numeric column's training rows.

use std::borrow::Cow;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use sparsel_core::Column;
use sparsel_table::{Dictionary, Kind, Values};

use super::missing_codes::{CodeStatistics, DetectedCodes, is_code};
use super::sparse::map_dense;
use crate::statistics::{Merge, NumericSummary};

/// The training rows of a chunk: those of positive weight.
#[derive(Clone, Copy)]
pub(super) struct TrainingRows<'a> {
    pub weights: &'a [f64],
    row_count: usize,
    total_weight: f64,
}

impl<'a> TrainingRows<'a> {
    pub fn new(weights: &'a [f64]) -> Self {
        Self {
            weights,
            row_count: weights.iter().filter(|&&weight| weight > 0.0).count(),
            total_weight: weights.iter().sum(),
        }
    }
}

/// Returns the number in each of `row_count` rows, with NaN for a missing value, or else the column's text.
pub(crate) fn convert_to_numbers(values: &Values, row_count: usize) -> Result<Cow<'_, [f64]>, &Dictionary> {
    Ok(match values {
        Values::Numbers(values) | Values::Dates(values) => Cow::Borrowed(values),
        Values::Booleans(values) => values.iter().map(|value| value.map_or(f64::NAN, f64::from)).collect(),
        Values::Sparse { rows, values } => {
            map_dense(Column::Sparse { rows, values }, row_count, |x| x).into()
        }
        Values::Text(text) => return Err(text),
    })
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct NumericStatistics {
    pub kind: Kind,
    pub summary: NumericSummary,
    pub missing_count: usize,
    /// Only dense numbers are searched for missing-value codes.
    codes: CodeStatistics,
    /// The bit patterns of at most `distinct_limit` distinct values.
    distinct_bits: HashSet<u64>,
    distinct_limit: usize,
    /// Whether every value is an integer. It is checked only where distinct values are counted.
    pub is_integer: bool,
}

impl NumericStatistics {
    /// Creates empty statistics that count up to `distinct_limit` distinct values.
    pub fn new(kind: Kind, distinct_limit: usize) -> Self {
        let is_integer = distinct_limit > 0 && kind == Kind::Number;
        Self {
            kind,
            summary: NumericSummary::EMPTY,
            missing_count: 0,
            codes: CodeStatistics::EMPTY,
            distinct_bits: HashSet::default(),
            distinct_limit,
            is_integer,
        }
    }

    pub fn add(&mut self, values: &Values, training: TrainingRows) {
        let previous_row_count = self.summary.row_count;
        if let Values::Sparse { rows, values } = values {
            let weights: Vec<_> = rows.iter().map(|&row| training.weights[row as usize]).collect();
            self.add_values(values, &weights);
            let stored = TrainingRows::new(&weights);
            if stored.row_count < training.row_count {
                let zero_count = training.row_count - stored.row_count;
                let zero_weight = training.total_weight - stored.total_weight;
                self.summary.merge(NumericSummary::from_constant(0.0, zero_count, zero_weight));
                self.record_value(0.0);
            }
        } else if let Ok(values) = convert_to_numbers(values, training.weights.len()) {
            let summary = self.add_values(&values, training.weights);
            if self.kind == Kind::Number {
                self.codes.merge(CodeStatistics::scan(&values, training.weights, summary));
            }
        }
        self.missing_count += training.row_count - (self.summary.row_count - previous_row_count);
    }

    /// Returns the summary of only these `values`.
    fn add_values(&mut self, values: &[f64], weights: &[f64]) -> NumericSummary {
        let summary = NumericSummary::from_values(values, weights);
        self.summary.merge(summary);
        for (&value, _) in values.iter().zip(weights).filter(|&(x, &w)| w > 0.0 && !x.is_nan()) {
            if !self.is_integer && self.is_distinct_limit_reached() {
                break;
            }
            self.record_value(value);
        }
        summary
    }

    /// Counts the rows that hold a missing-value code as missing, and returns the codes.
    pub fn remove_codes(&mut self) -> Vec<f64> {
        let Some(DetectedCodes { codes, others }) = self.codes.detect_codes() else { return Vec::new() };
        self.missing_count += self.summary.row_count - others.row_count;
        self.summary = others;
        if !self.is_distinct_limit_reached() {
            self.distinct_bits.retain(|&bits| !is_code(f64::from_bits(bits), &codes));
        }
        codes
    }

    fn record_value(&mut self, value: f64) {
        self.is_integer &= value == (value as i128) as f64;
        if !self.is_distinct_limit_reached() {
            // Adding zero turns -0 into 0.
            self.distinct_bits.insert((value + 0.0).to_bits());
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.summary.merge(other.summary);
        self.missing_count += other.missing_count;
        self.codes.merge(other.codes);
        self.is_integer &= other.is_integer;
        for bits in other.distinct_bits {
            self.record_value(f64::from_bits(bits));
        }
    }

    /// Returns the number of distinct values, capped at `distinct_limit`.
    pub fn distinct_count(&self) -> usize {
        self.distinct_bits.len()
    }

    pub fn is_distinct_limit_reached(&self) -> bool {
        self.distinct_bits.len() >= self.distinct_limit
    }
}
