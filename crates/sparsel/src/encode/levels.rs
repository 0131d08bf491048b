//! The levels of a category: their counts in the training rows, and their lookup in new rows.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sparsel_table::{
    Column, Dictionary, MISSING_CODE, Values, is_missing_token, make_default_level_key, make_level_key,
};

use super::sparse::SparseColumns;

/// The number and total weight of the training rows that have one level.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct LevelCount {
    pub row_count: usize,
    pub weight: f64,
}

impl LevelCount {
    fn add(&mut self, other: Self) {
        self.row_count += other.row_count;
        self.weight += other.weight;
    }
}

/// Returns the labels of `column` without normalisation, which at this stage would depend on held-out rows.
pub(super) fn to_raw_labels(column: &Column, row_count: usize) -> Cow<'_, Dictionary> {
    match &column.values {
        Values::Text(text) => Cow::Borrowed(text),
        _ => Cow::Owned(column.factorize(row_count)),
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct LevelCounts {
    /// The count of each raw label. Counting stops once there are more than `limit` labels.
    by_label: BTreeMap<String, LevelCount>,
    pub limit: usize,
    /// The number of non-missing rows.
    pub present_count: usize,
    pub missing: LevelCount,
    /// Whether each spelling of a number is a separate level.
    pub has_exact_labels: bool,
}

impl LevelCounts {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn add(&mut self, column: &Column, weights: &[f64]) {
        self.has_exact_labels |= column.has_exact_labels;
        let text = to_raw_labels(column, weights.len());
        let mut counts = vec![LevelCount::default(); text.labels.len()];
        for (&code, &weight) in text.codes.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0) {
            counts
                .get_mut(code as usize)
                .unwrap_or(&mut self.missing)
                .add(LevelCount { row_count: 1, weight });
        }
        for (label, count) in text.labels.iter().zip(counts) {
            self.add_label(label, count);
        }
    }

    pub fn merge(&mut self, other: Self) {
        let present_count = self.present_count + other.present_count;
        for (label, &count) in &other.by_label {
            self.add_label(label, count);
        }
        self.missing.add(other.missing);
        self.has_exact_labels |= other.has_exact_labels;
        self.present_count = present_count;
    }

    fn add_label(&mut self, label: &str, count: LevelCount) {
        self.present_count += count.row_count;
        if count.row_count > 0 && !self.exceeds_limit() {
            self.by_label.entry(label.to_owned()).or_default().add(count);
        }
    }

    pub fn exceeds_limit(&self) -> bool {
        self.by_label.len() > self.limit
    }

    pub fn raw_label_count(&self) -> usize {
        self.by_label.len()
    }

    /// Returns the non-missing levels in sorted order, each named by its most frequent spelling.
    pub fn list_levels(&self) -> Vec<(String, LevelCount)> {
        let mut by_key = HashMap::<String, (&str, usize, LevelCount)>::default();
        for (label, &count) in &self.by_label {
            let key = make_level_key(label, self.has_exact_labels);
            let (modal_label, max_row_count, total) = by_key.entry(key).or_default();
            if count.row_count >= *max_row_count {
                *modal_label = label;
                *max_row_count = count.row_count;
            }
            total.add(count);
        }
        let (labels, counts): (Vec<_>, Vec<_>) =
            by_key.into_values().map(|(label, _, count)| (label.to_owned(), count)).unzip();
        let codes = (0..labels.len() as u32).collect();
        let column = Column::new("", Values::Text(Dictionary { codes, labels }));
        let sorted = Column { has_exact_labels: self.has_exact_labels, ..column }.factorize(counts.len());
        let mut levels: Vec<_> =
            sorted.labels.into_iter().map(|label| (label, LevelCount::default())).collect();
        for (&code, count) in sorted.codes.iter().zip(counts) {
            levels[code as usize].1.add(count);
        }
        levels
    }
}

/// Finds known levels in new rows.
#[derive(Debug)]
pub(super) struct LevelIndex {
    /// The levels by their exact keys, if training had exact labels.
    by_exact_key: Option<HashMap<String, u32>>,
    /// A key that is common to several exact labels maps to [`MISSING_CODE`].
    by_key: HashMap<String, u32>,
    missing_level: u32,
    level_count: usize,
}

impl LevelIndex {
    pub fn new(levels: &[Option<String>], has_exact_labels: bool) -> Self {
        let iter_labels =
            || levels.iter().zip(0..).filter_map(|(label, index)| Some((label.clone()?, index)));
        let by_exact_key = has_exact_labels
            .then(|| iter_labels().map(|(label, index)| (make_level_key(&label, true), index)).collect());
        let mut by_key = HashMap::default();
        for (label, index) in iter_labels() {
            by_key
                .entry(make_default_level_key(&label))
                .and_modify(|level| *level = MISSING_CODE)
                .or_insert(index);
        }
        let missing_level =
            levels.iter().position(Option::is_none).map_or(MISSING_CODE, |index| index as u32);
        Self { by_exact_key, by_key, missing_level, level_count: levels.len() }
    }

    /// Returns the level of `label`, or [`MISSING_CODE`] if it is unknown. A number must match as spelled only if
    /// both it and the levels are exact.
    fn find_level(&self, label: &str, is_exact: bool) -> u32 {
        match self.by_exact_key.as_ref().map(|by_exact_key| by_exact_key.get(&make_level_key(label, true))) {
            Some(Some(&level)) => level,
            Some(None) if is_exact => MISSING_CODE,
            _ if is_missing_token(label) && self.missing_level != MISSING_CODE => self.missing_level,
            _ => self.by_key.get(&make_default_level_key(label)).copied().unwrap_or(MISSING_CODE),
        }
    }

    /// Builds the indicator column of each level. A row with an unknown level is zero in all of them.
    pub fn build_indicators(&self, column: &Column, row_count: usize) -> SparseColumns {
        let text = to_raw_labels(column, row_count);
        let level_by_code: Vec<_> =
            text.labels.iter().map(|label| self.find_level(label, column.has_exact_labels)).collect();
        let levels = text
            .codes
            .iter()
            .map(|&code| level_by_code.get(code as usize).copied().unwrap_or(self.missing_level));
        let entries = levels.zip(0..).filter(|&(level, _)| level != MISSING_CODE);
        SparseColumns::from_entries(self.level_count, entries.map(|(level, row)| (row, level as usize, 1.0)))
    }
}
