//! The held-out errors of one fold, and the parallel loop over folds.

use rayon::prelude::*;

use super::estimate::Estimate;
use crate::design::Design;
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::monitor::Monitor;
use crate::resampling::Folds;

/// The evaluation of a path's candidates on one set of held-out rows.
pub(super) struct FoldResult {
    /// The total weight of the held-out rows.
    pub weight: f64,
    /// The held-out error of the null model.
    pub null_error: f64,
    /// Each candidate's held-out error. `None` if the fold's path ended before that candidate.
    pub errors: Vec<Option<f64>>,
    /// Each candidate's features, kept only for a refit.
    pub features: Vec<Vec<u32>>,
    /// The fits of the first candidates, as far as `MAX_CACHED_COEFFICIENTS` allows.
    pub fits: Vec<Option<Fit>>,
}

/// Applies `task` to each fold's design and held-out rows, in parallel.
pub(super) fn map_folds<T: Send>(
    design: &Design,
    folds: &Folds,
    stage: &str,
    monitor: &dyn Monitor,
    task: impl Fn(&Design, &[u32]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let usable_folds = folds.list_usable_folds(design.rows());
    if usable_folds.is_empty() {
        return Err(Error::InvalidArgument("cross-validation needs rows in at least two folds".into()));
    }
    monitor.begin(stage, usable_folds.len() as u64);
    let run_fold = |&fold: &usize| {
        monitor.check_cancelled()?;
        let split = folds.split(design.rows(), fold);
        let result = task(&design.for_rows(&split.training_rows)?, &split.held_out_rows);
        monitor.advance(1);
        result
    };
    // Collected before checking for errors, so that the error reported doesn't depend on timing.
    usable_folds.par_iter().with_max_len(1).map(run_fold).collect::<Vec<_>>().into_iter().collect()
}

/// Pools the value of `get_error` for each of `fold_results`. Returns `None` if there are none, or if any has no value.
pub(super) fn pool_errors(
    fold_results: &[FoldResult],
    get_error: impl Fn(&FoldResult) -> Option<f64>,
) -> Option<Estimate> {
    let errors: Option<Vec<_>> =
        fold_results.iter().map(|result| Some((result.weight, get_error(result)?))).collect();
    errors.filter(|errors| !errors.is_empty()).map(|errors| Estimate::from_folds(&errors))
}
