//! The method that fits every feature without a penalty.

use crate::design::Design;
use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::path::{Method, Path};
use crate::point::Point;
use crate::solver::refit;

/// Least squares, or maximum likelihood, on every feature.
#[derive(Debug, Clone, Copy)]
pub struct Unpenalized;

impl Method for Unpenalized {
    fn fit_path(&self, design: &Design, monitor: &dyn Monitor) -> Result<Path> {
        let rank = design.sum_all_ranks();
        if rank + usize::from(design.data().has_intercept) > design.observation_count() {
            let row_count = design.observation_count();
            return Err(Error::InvalidArgument(format!(
                "an unpenalised fit of {rank} coefficients needs more than {row_count} rows; use the method lasso, ridge or forward"
            )));
        }
        let (point, notes) = refit(design, &design.iter_usable_features().collect::<Vec<_>>(), monitor)?;
        Ok(Path { notes, ..Path::new(vec![point]) })
    }

    fn fit_fold(&self, fold: &Design, _path: &Path, monitor: &dyn Monitor) -> Result<Vec<Option<Point>>> {
        Ok(vec![Some(refit(fold, &fold.iter_usable_features().collect::<Vec<_>>(), monitor)?.0)])
    }
}
