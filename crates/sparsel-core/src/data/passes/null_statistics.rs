//! The statistics that fit the null model to streamed rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::data::observations::Observations;
use crate::linalg::kernels::add_scaled;
use crate::loss::Loss;

/// Two moments of each bin of this width give the null model's intercept to about 10⁻⁷.
const OFFSET_BIN_WIDTH: f64 = 1.0 / 32.0;

/// Mergeable sums over some rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct NullStatistics {
    /// The weighted sum of [`Loss::compute_null_statistic`], for each response.
    pub(crate) sums: Vec<f64>,
    /// For each bin of offsets, Σ w·dᵏ for k = 0, 1, 2, where d is the distance from the bin's centre.
    offset_bins: BTreeMap<i16, [f64; 3]>,
}

impl NullStatistics {
    /// Computes the statistics of `rows`.
    pub fn compute(observations: &Observations, rows: &[u32], loss: &dyn Loss) -> Self {
        let mut statistics = Self { sums: observations.sum_null_statistics(rows, loss), ..Self::default() };
        let Some(offsets) = &observations.offset else { return statistics };
        for row in rows.iter().map(|&row| row as usize) {
            let weight = observations.get_weight(row);
            let bin = (offsets[row] / OFFSET_BIN_WIDTH).round() as i16;
            let distance = offsets[row] - f64::from(bin) * OFFSET_BIN_WIDTH;
            statistics.add_to_bin(bin, [weight, weight * distance, weight * distance * distance]);
        }
        statistics
    }

    /// Adds the statistics of `other` rows.
    pub fn merge(&mut self, other: &Self) {
        self.sums.resize(self.sums.len().max(other.sums.len()), 0.0);
        add_scaled(&mut self.sums[..other.sums.len()], 1.0, &other.sums);
        for (&bin, &sums) in &other.offset_bins {
            self.add_to_bin(bin, sums);
        }
    }

    pub(crate) fn has_offsets(&self) -> bool {
        !self.offset_bins.is_empty()
    }

    /// Returns quadrature nodes and weights for the offsets: two nodes for each bin, which match its mean and variance.
    pub(crate) fn summarize_offsets(&self) -> (Vec<f64>, Vec<f64>) {
        let find_nodes = |(&bin, &[weight, linear_sum, quadratic_sum]): (&i16, &[f64; 3])| {
            let mean = linear_sum / weight;
            let deviation = (quadratic_sum / weight - mean * mean).max(0.0).sqrt();
            [-deviation, deviation]
                .map(|displacement| (f64::from(bin) * OFFSET_BIN_WIDTH + mean + displacement, weight / 2.0))
        };
        self.offset_bins.iter().flat_map(find_nodes).unzip()
    }

    fn add_to_bin(&mut self, bin: i16, sums: [f64; 3]) {
        for (total, sum) in self.offset_bins.entry(bin).or_default().iter_mut().zip(sums) {
            *total += sum;
        }
    }
}
