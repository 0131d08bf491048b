//! Tests whether the target is a function of one column.
//!
//! Each [`Relation`] partitions the rows into cells by the column's value. It holds if the target varies little
//! within the cells, after allowing one degree of freedom for each cell.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statrs::function::gamma::ln_gamma;

/// The largest fraction of the target's variance, or of the classes' Gini impurity, that a relation may leave
/// unexplained.
const MAX_UNEXPLAINED: f64 = 0.05;
/// The same for the ranks of a numeric target, whose variance a few extreme values cannot dominate.
const MAX_UNEXPLAINED_RANKS: f64 = 0.01;
/// A numeric column with at most this many distinct values may hold the codes of a category.
const MAX_CODES: usize = 12;
/// Levels with fewer observations on average could overfit any target.
const MIN_OBSERVATIONS_PER_LEVEL: f64 = 5.0;

/// How one column determines the target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    /// The target depends on whether the column is missing.
    Missingness,
    /// Each level or code of the column has one value of the target.
    Levels,
    /// Each class of the target takes one interval of the column.
    Threshold,
    /// The target is an increasing or decreasing function of the column.
    Monotone,
}

/// One row's column value, target and weight.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    /// The column's value or the index of its level. NaN is a missing value.
    pub key: f64,
    /// The numeric target, or the index of the class.
    pub target: f64,
    pub weight: f64,
}

/// Rows in order of their key, with the missing keys last.
pub(super) struct Sample {
    rows: Vec<Observation>,
    /// The mid-rank of each row's target. For classes, the mean rank of the keys in the row's class.
    scores: Vec<f64>,
    /// `None` for a numeric target.
    class_count: Option<usize>,
    observation_count: f64,
    /// The logarithm of the number of distinguishable orders of the target's values.
    pub log_permutations: f64,
}

impl Sample {
    /// Sorts and ranks `rows`, which represent `observation_count` observations.
    pub fn new(mut rows: Vec<Observation>, class_count: Option<usize>, observation_count: usize) -> Self {
        rows.sort_unstable_by(|a, b| a.key.is_nan().cmp(&b.key.is_nan()).then(a.key.total_cmp(&b.key)));
        let observation_count = observation_count as f64;
        let total_weight: f64 = rows.iter().map(|row| row.weight).sum();
        let mut order = Vec::from_iter(0..rows.len());
        order.sort_unstable_by(|&a, &b| rows[a].target.total_cmp(&rows[b].target));

        let mut scores = vec![0.0; rows.len()];
        let mut log_permutations = ln_gamma(observation_count + 1.0);
        let mut weight_below = 0.0;
        for tied in order.chunk_by(|&a, &b| rows[a].target == rows[b].target) {
            let weight: f64 = tied.iter().map(|&index| rows[index].weight).sum();
            let score = match class_count {
                Some(_) => tied.iter().map(|&index| rows[index].weight * index as f64).sum::<f64>() / weight,
                None => weight_below + weight / 2.0,
            };
            for &index in tied {
                scores[index] = score;
            }
            weight_below += weight;
            let count = observation_count * weight / total_weight;
            if count > 1.5 {
                log_permutations -= ln_gamma(count + 1.0);
            }
        }
        Self { rows, scores, class_count, observation_count, log_permutations }
    }

    /// Returns the simplest relation that holds, with the fraction of the target's variation that it explains.
    /// `tolerance` multiplies the fractions that may be left unexplained, and the number of levels allowed.
    pub fn find_relation(&self, is_category: bool, tolerance: f64) -> Option<(Relation, f64)> {
        let present_count = self.rows.partition_point(|row| !row.key.is_nan());
        let test_relation = |relation: Relation, mut cells: Vec<Range<usize>>| {
            cells.push(present_count..self.rows.len());
            cells.retain(|cell| !cell.is_empty());
            Some((relation, self.measure_explained(&cells, tolerance)?))
        };
        if present_count < self.rows.len()
            && let Some(result) =
                test_relation(Relation::Missingness, Vec::from_iter(std::iter::once(0..present_count)))
        {
            return Some(result);
        }
        let levels = self.find_ties(present_count);
        let ordered_relation =
            if self.class_count.is_some() { Relation::Threshold } else { Relation::Monotone };
        if !is_category
            && let Some(result) = test_relation(ordered_relation, self.pool_adjacent_violators(&levels))
        {
            return Some(result);
        }
        let has_few_levels = (is_category || levels.len() <= MAX_CODES)
            && MIN_OBSERVATIONS_PER_LEVEL * levels.len() as f64 <= tolerance * self.observation_count;
        if has_few_levels { test_relation(Relation::Levels, levels) } else { None }
    }

    /// Returns the runs of equal keys among the first `row_count` rows.
    fn find_ties(&self, row_count: usize) -> Vec<Range<usize>> {
        let mut end = 0;
        let to_range = |run: &[Observation]| {
            end += run.len();
            end - run.len()..end
        };
        self.rows[..row_count].chunk_by(|a, b| a.key == b.key).map(to_range).collect()
    }

    /// Returns the cells of the isotonic regression of the scores on `levels`, in the direction of their trend.
    fn pool_adjacent_violators(&self, levels: &[Range<usize>]) -> Vec<Range<usize>> {
        let present = 0..levels.last().map_or(0, |level| level.end);
        let get_score = |index: usize| self.scores[index];
        let (_, mean_score) = self.compute_mean(&present, get_score);
        let (_, trend) = self.compute_mean(&present, |index| (get_score(index) - mean_score) * index as f64);
        let mut blocks: Vec<(Range<usize>, f64, f64)> = Vec::new();
        for level in levels {
            let (mut weight, mut mean) = self.compute_mean(level, |index| trend.signum() * get_score(index));
            let mut start = level.start;
            while let Some((cell, previous_weight, previous_mean)) =
                blocks.pop_if(|(_, _, previous_mean)| *previous_mean >= mean)
            {
                weight += previous_weight;
                mean += (previous_mean - mean) * previous_weight / weight;
                start = cell.start;
            }
            blocks.push((start..level.end, weight, mean));
        }
        blocks.into_iter().map(|(cell, ..)| cell).collect()
    }

    /// Returns the fraction of the target's variation that `cells` explain, if the remainder is within the limits.
    fn measure_explained(&self, cells: &[Range<usize>], tolerance: f64) -> Option<f64> {
        let inflation =
            (self.observation_count - 1.0) / (self.observation_count - cells.len() as f64).max(1.0);
        let measure_unexplained = |variation: &dyn Fn(&Range<usize>) -> f64| {
            inflation * cells.iter().map(variation).sum::<f64>() / variation(&(0..self.rows.len()))
        };
        let unexplained = match self.class_count {
            Some(class_count) => measure_unexplained(&|cell| self.compute_impurity(cell, class_count)),
            None => {
                let unexplained_ranks =
                    measure_unexplained(&|cell| self.sum_squares(cell, |index| self.scores[index]));
                if unexplained_ranks > tolerance * MAX_UNEXPLAINED_RANKS {
                    return None;
                }
                measure_unexplained(&|cell| self.sum_squares(cell, |index| self.rows[index].target))
            }
        };
        (unexplained <= tolerance * MAX_UNEXPLAINED).then_some((1.0 - unexplained).min(1.0))
    }

    /// Returns the weight of `cell`, and the weighted mean of `value` in it.
    fn compute_mean(&self, cell: &Range<usize>, value: impl Fn(usize) -> f64) -> (f64, f64) {
        let weight: f64 = self.rows[cell.clone()].iter().map(|row| row.weight).sum();
        let sum: f64 = cell.clone().map(|index| self.rows[index].weight * value(index)).sum();
        (weight, sum / weight)
    }

    /// Returns the weighted sum of squares of `value` about its mean in `cell`.
    fn sum_squares(&self, cell: &Range<usize>, value: impl Fn(usize) -> f64) -> f64 {
        let (_, mean) = self.compute_mean(cell, &value);
        cell.clone().map(|index| self.rows[index].weight * (value(index) - mean).powi(2)).sum()
    }

    /// Returns the Gini impurity of `cell` times its weight.
    fn compute_impurity(&self, cell: &Range<usize>, class_count: usize) -> f64 {
        let mut class_weights = vec![0.0; class_count];
        for row in &self.rows[cell.clone()] {
            class_weights[row.target as usize] += row.weight;
        }
        let weight: f64 = class_weights.iter().sum();
        class_weights.iter().map(|class_weight| class_weight * (1.0 - class_weight / weight)).sum()
    }
}

/// A near-perfect fit, which suggests target leakage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PerfectFit {
    /// The fraction of the null model's error that the model removes. With a `relation`, the fraction of the
    /// target's variance or Gini impurity that the first feature explains.
    pub explained: f64,
    /// The features that the fit requires, strongest first. With a `relation`, each suffices alone.
    pub features: Vec<u32>,
    /// How the first feature determines the target, if the model itself is not near perfect.
    pub relation: Option<Relation>,
}
