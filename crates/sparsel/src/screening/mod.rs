//! Notices about values that distort any fit: outlying cells, and a heavily skewed target.

mod outliers;
mod skewness;
mod statistics;

use sparsel_core::{Design, PerfectFit};
use sparsel_table::Table;

use self::outliers::OutlierScreen;
use self::skewness::PowerSums;
pub(crate) use self::statistics::ScreeningStatistics;
use crate::encode::Encoder;
use crate::model::Target;

/// The input of the screening, besides the design.
pub(crate) enum Screening<'a> {
    /// The rows are in memory. An array has no `table`.
    Loaded { table: Option<&'a Table>, row_count: usize },
    /// The rows were screened chunk by chunk, and a sample of them was tested for target leakage.
    Streamed { statistics: ScreeningStatistics, leak: Option<PerfectFit> },
}

impl Screening<'_> {
    /// Returns the notices about the training rows, which `design` holds.
    pub fn collect_notices(&self, design: &Design, encoder: &Encoder, target: &Target) -> Vec<String> {
        let screen = OutlierScreen { encoder, target };
        let (outliers, target_sums) = match self {
            &Screening::Loaded { table, row_count } => {
                (screen.find_outliers(design, table, row_count), PowerSums::from_design(design))
            }
            Screening::Streamed { statistics, .. } => {
                (screen.confirm_outliers(design, &statistics.outliers), statistics.target_sums)
            }
        };
        let mut notices = screen.describe_outliers(&outliers);
        // An outlier also skews the target, but a logarithm is not its remedy.
        if outliers.iter().all(|column| column.feature_name.is_some()) {
            notices.extend(target_sums.and_then(|sums| sums.suggest_logarithm(target)));
        }
        notices
    }
}
