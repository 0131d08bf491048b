//! Assignment of rows to splits, folds and blocks, independently of chunk boundaries.
//!
//! The `UnitCounts` of all rows give an [`Allocation`], from which an [`Assigner`] labels the rows sequentially.

use serde::{Deserialize, Serialize};
use sparsel_core::FoldAssigner;

/// The sampling unit: the rows of one unit are held out together.
pub(crate) enum Units {
    Rows,
    /// The observations that a row's weight counts.
    Observations,
    /// The rows with equal keys.
    Groups(Vec<u64>),
    /// The rows with equal times, ordered by time.
    Times(Vec<f64>),
}

/// The parameters that determine the labels of one stage.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Allocation {
    /// The relative size of each part.
    pub(super) sizes: Vec<f64>,
    /// The unit count of each class, or the total without classes. Empty if the units are groups.
    pub(super) stratum_counts: Vec<u64>,
    /// The last time in each part but the final one, if the units are times.
    pub(super) time_boundaries: Option<Vec<f64>>,
    pub(super) seed: u64,
}

impl Allocation {
    pub fn count_parts(&self) -> usize {
        self.sizes.len()
    }

    /// Whether the parts are consecutive time intervals.
    pub fn is_forward(&self) -> bool {
        self.time_boundaries.is_some()
    }
}

/// Labels rows by an [`Allocation`]. An unordered row has a key, which alone determines its label.
pub(crate) struct Assigner {
    folds: FoldAssigner,
    time_boundaries: Vec<f64>,
    is_stratified: bool,
}

impl Assigner {
    pub fn new(allocation: &Allocation) -> Self {
        let Allocation { sizes, stratum_counts, time_boundaries, seed } = allocation;
        Self {
            folds: FoldAssigner::new(sizes, stratum_counts, *seed),
            time_boundaries: time_boundaries.clone().unwrap_or_default(),
            is_stratified: stratum_counts.len() > 1,
        }
    }

    /// Returns the label of `row`, or `None` if the units are observations.
    pub(super) fn assign_unit(
        &mut self,
        units: &Units,
        row: usize,
        class: f64,
        key: Option<u64>,
    ) -> Option<u32> {
        Some(match (units, key) {
            (Units::Observations, _) => return None,
            (Units::Times(times), _) => {
                self.time_boundaries.partition_point(|&boundary| boundary < times[row]) as u32
            }
            (Units::Groups(groups), None) => self.folds.assign_group(groups[row]),
            (Units::Groups(groups), Some(_)) => self.folds.assign_hash(groups[row]),
            (Units::Rows, None) => self.folds.assign_row(self.find_stratum(class)),
            (Units::Rows, Some(key)) => self.folds.assign_hash(key),
        })
    }

    /// Returns how many of a row's `observation_count` observations get each label.
    pub(super) fn assign_observations(
        &mut self,
        observation_count: u64,
        class: f64,
        key: Option<u64>,
    ) -> Vec<u64> {
        match key {
            Some(key) => self.folds.assign_hashed_observations(key, observation_count),
            None => self.folds.assign_observations(self.find_stratum(class), observation_count),
        }
    }

    fn find_stratum(&self, class: f64) -> usize {
        if self.is_stratified { class as usize } else { 0 }
    }
}
