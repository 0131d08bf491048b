//! The passes of one run over a source.

use std::fmt;
use std::sync::OnceLock;

use sparsel_core::passes::{PassRequest, PassRunner, PassSums};

use super::layout::PartLayout;
use super::scan::ScanStatistics;
use super::task::PassKind;
use super::{Source, Summary, Task};
use crate::encode::Plan;
use crate::error::{Error, Result, bail};
use crate::options::Options;
use crate::prepare::RowPlan;
use crate::prepare::assignment::Allocation;

/// A run whose first scan has determined the row plan.
pub(super) struct StreamedRun<'a> {
    source: &'a dyn Source,
    options: &'a Options,
    pub plan: RowPlan,
    splits: Option<Allocation>,
    row_count: usize,
}

impl<'a> StreamedRun<'a> {
    /// Starts a run with its first scan, which counts every row as a training row unless there is a split column.
    pub fn start(source: &'a dyn Source, options: &'a Options) -> Result<(Self, ScanStatistics)> {
        let summary = source.pass(&Task {
            options: options.clone(),
            plan: None,
            splits: None,
            kind: PassKind::Scan,
        })?;
        let Some(mut scan) = summary.scan else { bail!("{} has no rows", source.name()) };
        let plan =
            scan.row_profile.take().expect("a scan without a plan has a row profile").build_plan(options)?;
        Ok((Self { source, options, plan, splits: None, row_count: summary.row_count }, scan))
    }

    /// Returns the statistics of the final training rows and candidate columns. Rescans only if the plan or random
    /// splits invalidate the first `scan`.
    pub fn complete_scan(&mut self, mut scan: ScanStatistics) -> Result<ScanStatistics> {
        if self.plan.requires_rescan(self.options) {
            scan = self.run_pass(PassKind::Scan)?.scan.unwrap_or(scan);
        }
        if self.options.has_random_splits() {
            self.splits = Some(scan.units.allocate_splits(&self.plan, self.options));
            scan = self.run_pass(PassKind::Scan)?.scan.unwrap_or(scan);
        }
        Ok(scan)
    }

    pub fn run_pass(&self, kind: PassKind) -> Result<Summary> {
        let task = Task {
            options: self.options.clone(),
            plan: Some(self.plan.clone()),
            splits: self.splits.clone(),
            kind,
        };
        let summary = self.source.pass(&task)?;
        if summary.row_count != self.row_count {
            let name = self.source.name();
            let expected = self.row_count;
            let actual = summary.row_count;
            bail!(
                "{name} changed between two passes, from {expected} rows to {actual}; use a copy that stays the same"
            );
        }
        Ok(summary)
    }
}

/// Runs the passes that the core requests. Stores the first error, which the core's error type can't hold.
pub(super) struct SourcePassRunner<'a> {
    pub run: &'a StreamedRun<'a>,
    pub plan: &'a Plan,
    pub layout: &'a PartLayout,
    pub first_error: OnceLock<Error>,
}

impl PassRunner for SourcePassRunner<'_> {
    fn run_pass(&self, request: PassRequest) -> sparsel_core::Result<PassSums> {
        if self.first_error.get().is_none() {
            match self.run.run_pass(PassKind::Derivatives(self.plan.clone(), self.layout.clone(), request)) {
                Ok(summary) => return Ok(summary.sums),
                Err(error) => _ = self.first_error.set(error),
            }
        }
        Err(sparsel_core::Error::Cancelled)
    }
}

impl fmt::Debug for SourcePassRunner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.run.source.name())
    }
}
