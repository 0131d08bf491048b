//! The request and the result of a pass. Both can be serialised, in a self-describing format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sparsel_core::Moments;
use sparsel_core::passes::{NullStatistics, PassRequest, PassSums};

use super::layout::PartLayout;
use super::row_sample::RowSample;
use super::scan::ScanStatistics;
use crate::encode::{PairCounts, Plan};
use crate::error::Result;
use crate::options::Options;
use crate::prepare::RowPlan;
use crate::prepare::assignment::Allocation;
use crate::statistics::Merge;

/// What one pass computes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    pub(super) options: Options,
    /// Known after the first scan.
    pub(super) plan: Option<RowPlan>,
    /// The allocation of validation and test rows, once it is known.
    pub(super) splits: Option<Allocation>,
    pub(super) kind: PassKind,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum PassKind {
    /// First-pass statistics.
    Scan,
    /// The (individual, feature) pairs that occur, for `--per`.
    Pairs(Plan),
    Moments(Plan, PartLayout),
    /// Losses and their derivatives, for families other than the Gaussian.
    Derivatives(Plan, PartLayout, PassRequest),
}

impl PassKind {
    /// Returns the layout of the parts, if this pass distinguishes them.
    pub fn layout(&self) -> Option<&PartLayout> {
        match self {
            Self::Scan | Self::Pairs(_) => None,
            Self::Moments(_, layout) | Self::Derivatives(_, layout, _) => Some(layout),
        }
    }
}

impl Task {
    /// The options of the run, which say how to read the rows.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The label of the pass in a progress bar.
    pub fn stage(&self) -> &'static str {
        match self.kind {
            PassKind::Scan | PassKind::Pairs(_) => "scanning the rows",
            PassKind::Moments(..) => "summing the rows",
            PassKind::Derivatives(..) => "fitting, pass by pass",
        }
    }
}

/// The result of a [`Task`] for some rows. The default is that for no rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub(super) row_count: usize,
    pub(super) scan: Option<ScanStatistics>,
    pub(super) pairs: PairCounts,
    /// Keyed by part index in the [`PartLayout`]. Empty parts are omitted.
    pub(super) moments: BTreeMap<u32, Moments>,
    pub(super) null_statistics: BTreeMap<u32, NullStatistics>,
    pub(super) sums: PassSums,
    pub(super) sample: RowSample,
}

impl Summary {
    /// Merges the summary of other rows for the same task.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.row_count += other.row_count;
        match (&mut self.scan, other.scan) {
            (Some(scan), Some(other_scan)) => scan.merge(other_scan)?,
            (scan @ None, other_scan) => *scan = other_scan,
            (Some(_), None) => {}
        }
        self.pairs.merge(other.pairs);
        self.sums.merge(other.sums);
        self.sample.merge(other.sample);
        for (&part, statistics) in &other.null_statistics {
            self.null_statistics.entry(part).or_default().merge(statistics);
        }
        for (part, other_moments) in other.moments {
            let merged = self.moments.get(&part).map(|moments| Moments::merge(&[moments, &other_moments]));
            self.moments.insert(part, merged.unwrap_or(other_moments));
        }
        Ok(())
    }
}
