//! Detection of sentinel codes for missing values, such as -999, from statistics that merge across chunks.
//!
//! A candidate is a conventional code that lies beyond all other values: above them if it is positive, below them
//! if it is negative. A chunk needs a second pass only if its minimum or maximum is a candidate.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sparsel_table::Values;
use sparsel_table::names::quote_text;

use super::recipe::Recipe;
use crate::error::{Result, bail};
use crate::message::{Message, message};
use crate::option_name::OptionName;
use crate::statistics::{Merge, NumericSummary, ValueRange};
use crate::text::{format_count, format_list, format_truncated_list};

/// The minimum ratio of a code's distance from the other values to their range. It excludes top-coded amounts.
const MIN_DISTANCE_RATIO: f64 = 3.0;
/// The minimum number of other values needed to estimate the column's range.
const MIN_OTHER_ROWS: usize = 10;
/// The maximum number of columns in one notice.
const MAX_LISTED_COLUMNS: usize = 8;

/// The codes of surveys, instruments and integer types, in increasing order.
static CONVENTIONAL_CODES: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let mut codes = vec![-7.0, -8.0, -9.0, -9.99, -200.0, -999.25, -32_767.0, -32_768.0, -2_147_483_648.0];
    codes.extend([32_767.0, 65_535.0, 2_147_483_647.0]);
    for digit_count in 2..=10 {
        let nines = (10_u64.pow(digit_count) - 1) as f64;
        let mut magnitudes = vec![nines, nines - 1.0, nines - 2.0, nines / 9.0 * 8.0, nines / 9.0 * 7.0];
        if digit_count <= 5 {
            magnitudes.extend([(10.0 * nines + 9.0) / 10.0, (100.0 * nines + 99.0) / 100.0]);
        }
        codes.extend(magnitudes.iter().flat_map(|&magnitude| [magnitude, -magnitude]));
    }
    codes.sort_by(f64::total_cmp);
    codes
});

/// Whether `value` is one of `codes`, or a fractional one that was stored in single precision.
pub(super) fn is_code(value: f64, codes: &[f64]) -> bool {
    codes.iter().any(|&code| value == code || (value == f64::from(code as f32) && code.fract() != 0.0))
}

/// Returns the index of `value` among the [`CONVENTIONAL_CODES`].
fn find_conventional_code(value: f64) -> Option<usize> {
    let index = CONVENTIONAL_CODES.partition_point(|&code| code < value);
    let mut neighbours = (index.saturating_sub(1)..CONVENTIONAL_CODES.len().min(index + 1)).rev();
    neighbours.find(|&index| is_code(value, &CONVENTIONAL_CODES[index..=index]))
}

/// Returns `values` with each of `codes` replaced by NaN.
pub(crate) fn replace_codes<'a>(values: &'a Values, codes: &[f64]) -> Cow<'a, Values> {
    let replace = |&value: &f64| if is_code(value, codes) { f64::NAN } else { value };
    match values {
        _ if codes.is_empty() => Cow::Borrowed(values),
        Values::Numbers(values) => Cow::Owned(Values::Numbers(values.iter().map(replace).collect())),
        Values::Sparse { rows, values } => {
            Cow::Owned(Values::Sparse { rows: rows.clone(), values: values.iter().map(replace).collect() })
        }
        _ => Cow::Borrowed(values),
    }
}

/// A column's values, split into the candidate codes and the rest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct CodeStatistics {
    /// The summary of each candidate's rows, by its index in [`CONVENTIONAL_CODES`].
    candidates: BTreeMap<usize, NumericSummary>,
    others: NumericSummary,
}

/// The codes of a column, in increasing order, and the summary of its other values.
pub(super) struct DetectedCodes {
    pub codes: Vec<f64>,
    pub others: NumericSummary,
}

impl CodeStatistics {
    pub const EMPTY: Self = Self { candidates: BTreeMap::new(), others: NumericSummary::EMPTY };

    /// Scans the `values` of positive weight, whose `summary` is known.
    pub fn scan(values: &[f64], weights: &[f64], summary: NumericSummary) -> Self {
        let is_candidate = |value: f64| find_conventional_code(value).is_some();
        if !(summary.range.min < 0.0 && is_candidate(summary.range.min)
            || summary.range.max > 0.0 && is_candidate(summary.range.max))
        {
            return Self { others: summary, ..Self::EMPTY };
        }
        let mut candidates = BTreeMap::new();
        let mut other_weights = weights.to_vec();
        // A value within the range of the others so far is no candidate, so few values are looked up.
        let mut minimum = f64::INFINITY;
        let mut maximum = f64::NEG_INFINITY;
        for (&value, weight) in values.iter().zip(&mut other_weights) {
            if (value < minimum || value > maximum) && *weight > 0.0 {
                if let Some(index) = find_conventional_code(value) {
                    let row = NumericSummary::from_constant(value, 1, std::mem::take(weight));
                    candidates.entry(index).or_insert(NumericSummary::EMPTY).merge(row);
                } else {
                    minimum = minimum.min(value);
                    maximum = maximum.max(value);
                }
            }
        }
        let mut statistics = Self { candidates, others: NumericSummary::from_values(values, &other_weights) };
        statistics.absorb_inner_candidates();
        statistics
    }

    pub fn merge(&mut self, other: Self) {
        self.others.merge(other.others);
        for (index, rows) in other.candidates {
            self.candidates.entry(index).or_insert(NumericSummary::EMPTY).merge(rows);
        }
        self.absorb_inner_candidates();
    }

    /// Moves to `others` each candidate that isn't beyond them.
    fn absorb_inner_candidates(&mut self) {
        let ValueRange { min, max } = self.others.range;
        let is_inner = |rows: &NumericSummary| {
            if rows.moments.mean < 0.0 { rows.range.min >= min } else { rows.range.max <= max }
        };
        for (_, rows) in self.candidates.extract_if(.., |_, rows| is_inner(rows)) {
            self.others.merge(rows);
        }
    }

    /// Returns the candidates that are codes, if any is.
    pub fn detect_codes(&self) -> Option<DetectedCodes> {
        let (mut negative, positive): (Vec<_>, Vec<_>) =
            self.candidates.iter().partition(|(_, rows)| rows.moments.mean < 0.0);
        negative.reverse();
        let mut others = self.others;
        let mut codes = Vec::new();
        for outward_candidates in [negative, positive] {
            for (index, &(_, &rows)) in outward_candidates.iter().enumerate() {
                let outer = &outward_candidates[index..];
                if is_far_outside(rows.moments.mean, &others)
                    && outer.iter().any(|(_, rows)| rows.row_count > 1)
                {
                    codes.extend(outer.iter().map(|&(&index, _)| CONVENTIONAL_CODES[index]));
                    break;
                }
                others.merge(rows);
            }
        }
        codes.sort_by(f64::total_cmp);
        (!codes.is_empty()).then_some(DetectedCodes { codes, others })
    }
}

/// Whether `candidate`, which lies beyond the `others`, is no plausible value of their column.
fn is_far_outside(candidate: f64, others: &NumericSummary) -> bool {
    if others.row_count < MIN_OTHER_ROWS || others.is_constant() {
        return false;
    }
    let nearest = if candidate < 0.0 { others.range.min } else { others.range.max };
    let distance = (candidate - nearest).abs();
    let is_only_negative = candidate < 0.0 && others.range.min >= 0.0;
    is_only_negative
        || distance > nearest.abs().max(MIN_DISTANCE_RATIO * (others.range.max - others.range.min))
}

impl Recipe {
    /// Returns a notice for each set of codes, which names the columns that have it.
    pub(super) fn format_code_notices(&self) -> Vec<String> {
        let mut names_by_codes = BTreeMap::<_, Vec<_>>::new();
        for input in self.inputs.iter().filter(|input| !input.missing_codes.is_empty()) {
            names_by_codes
                .entry(format_list(&input.missing_codes, "and"))
                .or_default()
                .push(quote_text(&input.name));
        }
        let format_notice = |(codes, names): (String, Vec<String>)| {
            let noun = if names.len() == 1 { "column" } else { "columns" };
            format!(
                "read {codes} as missing in {noun} {}, as a repeated code outside the range of the other values; \
                 --no-missing-codes reads such values as numbers",
                format_truncated_list(names.into_iter(), MAX_LISTED_COLUMNS)
            )
        };
        names_by_codes.into_iter().map(format_notice).collect()
    }
}

/// Looks for missing-value codes in a numeric target, chunk by chunk.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TargetCodes {
    statistics: CodeStatistics,
    /// The location of each candidate's first occurrence.
    first_locations: BTreeMap<usize, String>,
}

impl Default for TargetCodes {
    fn default() -> Self {
        Self { statistics: CodeStatistics::EMPTY, first_locations: BTreeMap::new() }
    }
}

impl TargetCodes {
    /// Scans the `values` of positive weight. `locate` formats the location of a row in the input.
    pub fn scan(values: &[f64], weights: &[f64], locate: impl Fn(usize) -> String) -> Self {
        let statistics = CodeStatistics::scan(values, weights, NumericSummary::from_values(values, weights));
        let locate_first = |(&index, rows): (&usize, &NumericSummary)| {
            let mut cells = values.iter().zip(weights);
            Some((
                index,
                locate(cells.position(|(&value, &weight)| value == rows.range.min && weight > 0.0)?),
            ))
        };
        Self { first_locations: statistics.candidates.iter().filter_map(locate_first).collect(), statistics }
    }

    /// Merges the statistics of later rows.
    pub fn merge(&mut self, other: Self) {
        self.statistics.merge(other.statistics);
        for (index, location) in other.first_locations {
            self.first_locations.entry(index).or_insert(location);
        }
    }

    /// Fails if the target has a code. `column` is its name in the table, or `None` if it was given beside the data.
    pub fn check(&self, column: Option<&str>) -> Result<()> {
        let Some(DetectedCodes { codes, others }) = self.statistics.detect_codes() else { return Ok(()) };
        let index = find_conventional_code(codes[0]).expect("a detected code is a conventional one");
        let remedy = match column {
            Some(name) => {
                let settings = codes
                    .iter()
                    .map(|code| OptionName::Missing.with_value(quote_text(&format!("{name}={code}"))));
                message!("pass {}", Message::join(settings, " ", " "))
            }
            None => message!("replace {} with NaN", format_list(&codes, "and")),
        };
        bail!(
            "{}: the target {} looks like a code for a missing value, since it occurs in {} and the other values \
             run from {} to {}; {} to leave those rows out, or pass {} to fit it as a number",
            self.first_locations[&index],
            codes[0],
            format_count(self.statistics.candidates[&index].row_count, "row"),
            others.range.min,
            others.range.max,
            remedy,
            OptionName::NoMissingCodes
        )
    }
}
