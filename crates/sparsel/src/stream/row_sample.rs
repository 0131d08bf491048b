//! A random sample of the encoded training rows for the leakage test, which needs more than moments.

use serde::{Deserialize, Serialize};
use sparsel_core::{Data, Feature, Matrix, Observations, PerfectFit, find_leaks};

use crate::encode::sparse::SparseColumns;
use crate::model::Target;
use crate::prepare::sample::KeySample;
use crate::statistics::Merge;

/// A column that determines the target does so in any sample, and this many rows rule out chance.
const MAX_ROW_COUNT: usize = 1024;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct SampledRow {
    target: f64,
    weight: f64,
    offset: Option<f64>,
    /// The non-zero (column, value) entries.
    entries: Vec<(usize, f64)>,
}

impl Merge for SampledRow {
    /// Only identical rows have equal keys.
    fn merge(&mut self, _: Self) {}
}

/// A mergeable sample of encoded rows. The default is empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RowSample(KeySample<SampledRow>);

impl Default for RowSample {
    fn default() -> Self {
        Self(KeySample::new(MAX_ROW_COUNT))
    }
}

impl RowSample {
    /// Adds `row` of `observations`, if its random `key` is sampled.
    pub fn add(&mut self, observations: &Observations, row: usize, key: u64) {
        if !self.0.accepts(key) {
            return;
        }
        let Observations { matrix, target, offset, .. } = observations;
        let entries = (0..matrix.column_count()).map(|column| (column, matrix.column(column).get(row)));
        let sampled = SampledRow {
            target: target[row],
            weight: observations.get_weight(row),
            offset: offset.as_ref().map(|offsets| offsets[row]),
            entries: entries.filter(|&(_, value)| value != 0.0).collect(),
        };
        self.0.insert(key, sampled);
    }

    /// Returns those of `features` that each determine `target` in the sample.
    pub fn find_leaks(&self, features: &[Feature], target: &Target) -> Option<PerfectFit> {
        let rows = Vec::from_iter(self.0.sort_entries().into_iter().map(|(_, row)| row));
        let entries = rows
            .iter()
            .zip(0..)
            .flat_map(|(row, index)| row.entries.iter().map(move |&(column, value)| (index, column, value)));
        let columns = SparseColumns::from_entries(features.last()?.columns.end, entries);
        let mut matrix = Matrix::new(rows.len());
        matrix.push_sparse(columns.starts, columns.rows, columns.values);
        let observations = Observations {
            matrix,
            target: rows.iter().map(|row| row.target).collect(),
            weights: Some(rows.iter().map(|row| row.weight).collect()),
            offset: rows.iter().map(|row| row.offset).collect(),
        };
        let indices = Vec::from_iter(0..rows.len() as u32);
        let mut data = Data::new(observations, features.to_vec(), target.loss(), &indices, None);
        data.plan.uses_moments = Some(false);
        let design = data.design(&indices).ok().filter(|design| design.validate().is_ok())?;
        find_leaks(&design, design.iter_usable_features())
    }
}

impl Merge for RowSample {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}
