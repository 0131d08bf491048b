//! Likelihoods of streamed rows. Moments give the scaling, and sequential passes give the loss and its derivatives.
//!
//! A pass is costly to start, so one [`PassRequest`] queries many models, and its [`PassSums`] can be merged.

mod request;
mod sums;
mod null_statistics;

use std::fmt;

pub use null_statistics::NullStatistics;
pub use request::PassRequest;
pub(crate) use request::{ModelQuery, Quantity};
pub use sums::PassSums;
pub(crate) use sums::QueryResult;

use crate::error::Result;
use crate::fit::Fit;

/// Runs sequential passes over rows that are divided into numbered partitions.
pub trait PassRunner: Sync + fmt::Debug {
    /// Returns the [`PassSums`] of `request` over all rows. After one failure, the caller must discard the run's result.
    fn run_pass(&self, request: PassRequest) -> Result<PassSums>;
}

/// The access of a [`Data`](crate::Data) to rows that are not in memory.
#[derive(Debug)]
pub struct Stream<'a> {
    /// Runs the passes.
    pub runner: &'a dyn PassRunner,
    /// The null model's statistics for each partition.
    pub null_statistics: Vec<NullStatistics>,
}

impl Stream<'_> {
    /// Returns the null model's statistics for the union of `partitions`.
    pub(crate) fn merge_null_statistics(&self, partitions: &[u32]) -> NullStatistics {
        let mut statistics = NullStatistics::default();
        for &partition in partitions {
            statistics.merge(&self.null_statistics[partition as usize]);
        }
        statistics
    }

    /// Returns the weighted sum of `quantity` for each fit on its partitions, in one pass.
    pub(crate) fn compute_sums(
        &self,
        column_count: usize,
        fits: &[(&[u32], &Fit)],
        quantity: Quantity,
    ) -> Result<Vec<f64>> {
        let stride = column_count + 1;
        let build_query = |&(partitions, fit): &(&[u32], &Fit)| {
            let mut coefficients = vec![0.0; stride * fit.intercepts.len()];
            for ((response_coefficients, terms), &intercept) in
                coefficients.chunks_mut(stride).zip(&fit.coefficients).zip(&fit.intercepts)
            {
                for &(column, beta) in terms {
                    response_coefficients[column as usize] = beta;
                }
                response_coefficients[column_count] = intercept;
            }
            ModelQuery { partitions: partitions.to_vec(), coefficients, quantity }
        };
        let request =
            PassRequest { centres: vec![0.0; column_count], queries: fits.iter().map(build_query).collect() };
        Ok(self.runner.run_pass(request)?.results.iter().map(|result| result.value).collect())
    }
}
