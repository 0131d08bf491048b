//! Inference of the weights' interpretation: relative importance, frequencies, exposures or trials.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use sparsel_core::Weighting;
use sparsel_table::names::quote_text;

use super::hashing::add_cell_hashes;
use super::rows::Rows;
use super::sample::KeySample;
use crate::encode::naming;
use crate::error::{Result, bail};
use crate::model::Target;
use crate::option_name::OptionName;
use crate::options::Options;
use crate::statistics::Merge;
use crate::text::format_count;

/// A column of an aggregated table has at most this many values.
const MAX_LEVELS: usize = 256;
/// The minimum expected number of identical pairs of rows, if the rows were single observations.
const MIN_EXPECTED_COINCIDENCES: f64 = 5.0;
/// A rate is usually rounded, so its product with an exposure is an integer only to this relative precision.
const RATE_PRECISION: f64 = 1e-3;
/// Above this, `f64` doesn't represent every integer.
const MAX_OBSERVATIONS: f64 = (1_u64 << 53) as f64;

/// The distinct values of each column and the distinct rows, while no column exceeds [`MAX_LEVELS`].
#[derive(Debug, Clone, Serialize, Deserialize)]
struct CellStatistics {
    /// The value hashes of each column, starting with the target.
    levels: Vec<HashSet<u64>>,
    rows: KeySample<u64>,
}

impl CellStatistics {
    fn new(rows: &Rows) -> Option<Self> {
        let collect_levels = |add_hashes: &dyn Fn(&mut [u64])| {
            let mut hashes = vec![0; rows.table_row_count];
            add_hashes(&mut hashes);
            let mut levels = HashSet::default();
            for &row in &rows.used_rows {
                levels.insert(hashes[row as usize]);
                if levels.len() > MAX_LEVELS {
                    return None;
                }
            }
            Some(levels)
        };
        let mut levels =
            vec![collect_levels(&|hashes| add_cell_hashes(&rows.roles.target.column.values, 0, hashes))?];
        for index in 0..rows.columns.len() {
            levels.push(collect_levels(&|hashes| rows.columns.add_cell_hashes(index, hashes))?);
            // No table fills a grid of more cells, so the remaining columns are skipped.
            if count_cells(&levels) > MAX_OBSERVATIONS.powi(2) || levels.len() > MAX_LEVELS {
                return None;
            }
        }
        let hashes = rows.hash_rows();
        let mut sample = KeySample::new(rows.get_sample_capacity());
        for &row in &rows.used_rows {
            sample.insert(hashes.compute_hash(row as usize), 1);
        }
        Some(Self { levels, rows: sample })
    }

    fn merge(mut self, other: Self) -> Option<Self> {
        for (levels, other) in self.levels.iter_mut().zip(other.levels) {
            levels.extend(other);
        }
        self.rows.merge(other.rows);
        self.levels.iter().all(|levels| levels.len() <= MAX_LEVELS).then_some(self)
    }

    /// Whether the `row_count` rows are the cells of a contingency table: none is repeated, although the grid of
    /// values is so small that single observations would be. A questionnaire with many items repeats no row either.
    fn is_aggregated(&self, row_count: f64, may_repeat: bool) -> bool {
        let cell_count = count_cells(&self.levels);
        let expected_coincidences = row_count * (row_count - 1.0) / 2.0 / cell_count;
        2.0 * self.levels[0].len() as f64 <= row_count
            && (2.0 * row_count >= cell_count || expected_coincidences >= MIN_EXPECTED_COINCIDENCES)
            && (may_repeat || self.rows.sort_entries().iter().all(|(_, count)| **count == 1))
    }
}

fn count_cells(levels: &[HashSet<u64>]) -> f64 {
    levels.iter().map(|levels| levels.len() as f64).product()
}

/// Mergeable statistics of the weights.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct WeightStatistics {
    name: String,
    are_frequencies: bool,
    row_count: usize,
    total: f64,
    are_integers: bool,
    /// Whether each weight times its target is an integer.
    are_products_integers: bool,
    /// Whether the column name suggests counts, and the options exclude some columns.
    allows_repeated_rows: bool,
    cells: Option<CellStatistics>,
}

impl WeightStatistics {
    /// Collects the statistics of `rows`, or returns `None` if they have no weights.
    pub fn new(rows: &Rows, options: &Options) -> Option<Self> {
        let name = rows.roles.weights?.column.name.clone();
        let iter_weights = || rows.used_rows.iter().map(|&row| rows.weights[row as usize]);
        let are_integers = iter_weights().all(|weight| weight.fract() == 0.0);
        let is_count = |count: f64| (count - count.round()).abs() <= RATE_PRECISION * count;
        let are_products_integers = options.family.is_some_and(|family| family.spec().is_count)
            && rows.roles.target.read_numbers().is_ok_and(|rates| {
                rows.used_rows
                    .iter()
                    .zip(iter_weights())
                    .all(|(&row, weight)| is_count(rates[row as usize] * weight))
            });
        let is_inferred = are_integers && !rows.roles.has_frequencies && !options.relative_weights;
        let omits_columns = !options.features.is_empty() || !options.ignore.is_empty();
        Some(Self {
            are_frequencies: rows.roles.has_frequencies,
            row_count: rows.used_rows.len(),
            total: iter_weights().sum(),
            are_integers,
            are_products_integers,
            allows_repeated_rows: omits_columns && naming::suggests_frequency(&name),
            cells: is_inferred.then(|| CellStatistics::new(rows)).flatten(),
            name,
        })
    }

    /// Returns the weights' interpretation, with a notice if it was inferred.
    pub fn infer(
        &self,
        target: &Target,
        is_integer_target: bool,
        options: &Options,
    ) -> Result<(Weighting, Option<String>)> {
        let name = quote_text(&self.name);
        let is_aggregated =
            |cells: &CellStatistics| cells.is_aggregated(self.row_count as f64, self.allows_repeated_rows);
        let (weighting, finding) = if self.are_frequencies {
            (Weighting::Frequency, None)
        } else if options.relative_weights {
            (Weighting::Relative, None)
        } else if target.is_proportion() {
            if !self.are_integers {
                bail!(
                    "the target is a proportion, so the weights in {name} must be whole numbers of trials; correct \
                     them, or add {}",
                    OptionName::RelativeWeights
                );
            }
            (
                Weighting::Frequency,
                Some(format!("the target is a proportion, so {name} was read as its number of trials")),
            )
        } else if target.family.spec().is_count && !is_integer_target && self.are_products_integers {
            (Weighting::Exposure, Some(format!("the target is a rate, so {name} was read as its exposure")))
        } else if self.total > self.row_count as f64 && self.cells.as_ref().is_some_and(is_aggregated) {
            let observations = format_count(self.total as usize, "observation");
            (
                Weighting::Frequency,
                Some(format!(
                    "the table is aggregated, so {name} was read as the frequencies of {observations}"
                )),
            )
        } else {
            (Weighting::Relative, None)
        };
        if weighting == Weighting::Frequency && self.total > MAX_OBSERVATIONS {
            bail!(
                "the weights in {name} count more than 2^53 observations; use {} with {}",
                OptionName::Weights,
                OptionName::RelativeWeights
            );
        }
        Ok((weighting, finding.map(|finding| format!("{finding}; --relative-weights turns this off"))))
    }
}

impl Merge for WeightStatistics {
    fn merge(&mut self, other: Self) {
        self.row_count += other.row_count;
        self.total += other.total;
        self.are_integers &= other.are_integers;
        self.are_products_integers &= other.are_products_integers;
        self.cells = self.cells.take().zip(other.cells).and_then(|(cells, other)| cells.merge(other));
    }
}
