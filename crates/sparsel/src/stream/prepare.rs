//! Construction of the [`Problem`] from passes over a source.

use std::sync::OnceLock;

use sparsel_core::passes::Stream;
use sparsel_core::{Data, Moments, Monitor};

use super::Source;
use super::feasibility::{StreamDimensions, StreamingUnsupported};
use super::run::{SourcePassRunner, StreamedRun};
use super::task::PassKind;
use crate::error::Result;
use crate::family::Family;
use crate::options::Options;
use crate::prepare::classes::check_class_counts;
use crate::prepare::partition::{build_folds, check_folds, requests_folds};
use crate::prepare::splits::{TEST, VALIDATION};
use crate::prepare::{Dependence, Partition};
use crate::problem::Problem;
use crate::screening::Screening;

const NO_DIAGNOSTICS_NOTICE: &str =
    "the rows were streamed, so stand-ins and redundant features were not looked for";

/// Calls `callback` with the problem built from `source`, unless streaming is unsupported.
///
/// `max_column_count` is given if the source could be loaded instead, which is preferred above that many encoded
/// columns. `is_comparison` says that `callback` runs several methods.
pub(crate) fn solve_streamed<T>(
    source: &dyn Source,
    options: &Options,
    max_column_count: Option<usize>,
    is_comparison: bool,
    monitor: &dyn Monitor,
    callback: impl FnOnce(&Problem) -> Result<T>,
) -> Result<Result<T, StreamingUnsupported>> {
    // Loading is preferred where it gives more: diagnostics for non-Gaussian families, row-level subsamples for
    // stability selection, and exact quantiles for time folds.
    let needs_rows = options.uses_subsampling() || options.time_column.is_some();
    let prefers_loading =
        |family: Family| max_column_count.is_some() && (!family.spec().is_least_squares() || needs_rows);
    let check_family = |family| {
        StreamingUnsupported::check_family(family, options, is_comparison)
            .or_else(|| prefers_loading(family).then(StreamingUnsupported::from_preference))
    };
    if let Some(reason) =
        StreamingUnsupported::check_options(options).or_else(|| check_family(options.family?))
    {
        return Ok(Err(reason));
    }
    let (mut run, scan) = StreamedRun::start(source, options)?;
    let family = run.plan.target.family;
    if let Some(reason) = check_family(family) {
        return Ok(Err(reason));
    }
    if max_column_count.is_some() && matches!(run.plan.dependence, Some(Dependence::Time(_))) {
        return Ok(Err(StreamingUnsupported::from_preference()));
    }
    let scan = run.complete_scan(scan)?;
    let grouping = options.group_column.as_deref().or(options.time_column.as_deref());
    let has_explicit_folds = requests_folds(options, options.fold_column.is_some(), grouping.is_some());
    let counts = scan.splits.count_rows(&run.plan);
    counts.check(options)?;
    if family.spec().is_multiclass() {
        check_class_counts(&run.plan.target, &scan.units.count_strata(&run.plan), |_| None)?;
    }
    let score = options.resolve_score(counts.validation > 0, has_explicit_folds)?;
    let needs_folds = score.uses_folds() || options.nested;
    let layout = scan.build_layout(needs_folds, &run.plan, options)?;
    let mut notices = Vec::from_iter(scan.notices.into_iter().chain(run.plan.notices.iter().cloned()));

    let mut encoding_plan = scan.table_profile.decide(monitor)?;
    notices.extend_from_slice(encoding_plan.get_notices());
    if encoding_plan.needs_pairs() {
        encoding_plan.add_copies(&run.run_pass(PassKind::Pairs(encoding_plan.clone()))?.pairs)?;
    }
    let response_count =
        if family.spec().is_least_squares() { 0 } else { run.plan.target.loss().properties().response_count };
    let dimensions = StreamDimensions {
        column_count: encoding_plan.column_count(),
        part_count: layout.count_parts(),
        response_count,
        buffer_bytes: source.buffers(),
    };
    if let Some(reason) = dimensions.check_limits(max_column_count, options) {
        return Ok(Err(reason));
    }
    let features = encoding_plan.build_features()?;
    let mut summary = run.run_pass(PassKind::Moments(encoding_plan.clone(), layout.clone()))?;
    let leak = summary.sample.find_leaks(&features, &run.plan.target);
    let part_indices = 0..layout.count_parts() as u32;
    let take_moments = |part| {
        summary.moments.remove(&part).unwrap_or_else(|| Moments::empty(encoding_plan.column_count() + 1))
    };
    let moments: Vec<_> = part_indices.clone().map(take_moments).collect();

    let filter_non_empty = |parts: std::ops::Range<u32>| {
        Vec::from_iter(parts.filter(|&part| moments[part as usize].row_count > 0))
    };
    let training_rows = filter_non_empty(0..layout.count_folds());
    let folds = needs_folds.then(|| build_folds(&training_rows, &training_rows, layout.is_forward()));
    if let Some(folds) = &folds {
        check_folds(folds, &training_rows, options.fold_column.as_deref().or(grouping))?;
    }
    let [validation_rows, test_rows] =
        [VALIDATION, TEST].map(|split| layout.find_part(split)).map(|part| filter_non_empty(part..part + 1));
    let partition = Partition {
        training_rows,
        validation_rows,
        test_rows,
        counts,
        folds,
        has_explicit_folds,
        blocks: None,
    };

    let runner =
        SourcePassRunner { run: &run, plan: &encoding_plan, layout: &layout, first_error: OnceLock::new() };
    let data = if family.spec().is_least_squares() {
        Data::from_moments(moments, features)
    } else {
        let null_statistics = part_indices
            .map(|part| summary.null_statistics.remove(&part).unwrap_or_default())
            .collect::<Vec<_>>();
        notices.extend(
            (response_count > 1 || run.plan.target.offset.is_some())
                .then(|| NO_DIAGNOSTICS_NOTICE.to_owned()),
        );
        Data::from_stream(
            moments,
            features,
            run.plan.target.loss(),
            Stream { runner: &runner, null_statistics },
        )
    };
    let outcome = callback(&Problem {
        source_name: Some(source.name()),
        data: run.plan.configure_data(data, options),
        encoder: encoding_plan.clone().into(),
        plan: run.plan.clone(),
        partition,
        notices,
        screening: Screening::Streamed { statistics: scan.screening, leak },
    });
    runner.first_error.into_inner().map_or(outcome.map(Ok), Err)
}
