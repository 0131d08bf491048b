//! The null model: intercepts alone, fitted under the rows' weights and offset.

use super::Design;
use crate::fit::Fit;
use crate::loss::Link;
use crate::once::get_or_compute;

impl Design<'_> {
    /// The model without features.
    pub fn null_fit(&self) -> Fit {
        let build_fit = || Fit {
            intercepts: self.fit_null_intercepts(),
            coefficients: vec![Vec::new(); self.loss_properties().response_count],
        };
        get_or_compute(&self.null_fit, build_fit).clone()
    }

    /// Whether the rate varies with the offset under a log link, so that even a constant target can be fitted.
    pub(super) fn has_varying_rate(&self) -> bool {
        let is_positive_rate = self.loss_properties().link == Link::Log && self.target.mean > 0.0;
        is_positive_rate && self.gather_offsets().0.array_windows().any(|[a, b]| a != b)
    }

    fn fit_null_intercepts(&self) -> Vec<f64> {
        let properties = self.loss_properties();
        if properties.is_least_squares || !self.data.has_intercept {
            return vec![self.target_centre(); properties.response_count];
        }
        let statistics = match self.data.stream() {
            Some(stream) => stream.merge_null_statistics(&self.rows).sums,
            None => self.observations().sum_null_statistics(&self.rows, self.loss()),
        };
        let total_weight = self.data.sum_weights(&self.rows);
        let (offsets, weights) = self.gather_offsets();
        let solve_intercept =
            |statistic: f64| self.loss().solve_null_intercept(statistic / total_weight, &offsets, &weights);
        statistics.into_iter().map(solve_intercept).collect()
    }

    /// The offsets of this design's rows and their weights. Both are empty without an offset.
    fn gather_offsets(&self) -> (Vec<f64>, Vec<f64>) {
        if let Some(stream) = self.data.stream() {
            return stream.merge_null_statistics(&self.rows).summarize_offsets();
        }
        let Some(offsets) = &self.observations().offset else { return Default::default() };
        self.rows.iter().map(|&row| (offsets[row as usize], self.data.get_weight(row))).unzip()
    }
}
