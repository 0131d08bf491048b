//! The page for a comparison.

use super::axis::{Axis, Scale};
use super::bars::{Bar, Bars, compute_span};
use super::feature_bars::{MAX_BARS, describe_omitted};
use super::page::{Body, Page, Section, format_label};
use super::{provenance, selection};
use crate::comparison::{Comparison, Entry};
use crate::selection::{Selection, get_error_label};
use crate::text::{format_count, format_estimate};

pub(super) fn build_page(comparison: &Comparison) -> Page {
    let simplest = &comparison.simplest().selection;
    let methods = Vec::from_iter(comparison.methods.iter().map(ToString::to_string)).join(",");
    let extra_arguments = if methods.is_empty() { Vec::new() } else { vec!["--methods".into(), methods] };
    let sections = [
        Some(build_errors_section(comparison)),
        build_agreement_section(comparison),
        Some(selection::build_diagnostics_section(
            simplest,
            &format!("How far to trust the simplest: {}", simplest.method()),
        )),
        selection::build_stand_ins_section(simplest),
        build_skipped_section(comparison),
        Some(provenance::build_columns_section(simplest)),
        Some(provenance::build_command_section(
            "compare",
            simplest.source.as_deref(),
            &comparison.options,
            &extra_arguments,
        )),
    ];
    Page {
        title: format!("Which method best predicts {}", selection::describe_target(simplest)),
        summary: vec![comparison.headline()],
        warning: comparison.leak_warning(),
        metrics: Vec::new(),
        sections: sections.into_iter().flatten().collect(),
        version: env!("CARGO_PKG_VERSION"),
    }
}

fn build_errors_section(comparison: &Comparison) -> Section {
    let compute_interval = |entry: &Entry| {
        [-1.0, 1.0].map(|sign| entry.performance.error + sign * entry.performance.error_se.unwrap_or(0.0))
    };
    let axis = Axis::new("", Scale::Linear, comparison.entries.iter().flat_map(compute_interval), 0.03);
    let build_bar = |entry: &Entry| {
        let Entry { selection, performance, seconds } = entry;
        let test = selection.test.map(|test| format!(", test error {}", format_estimate(test.error, None)));
        Bar {
            name: selection.method().to_string(),
            style: "range",
            span: compute_span(&axis, compute_interval(entry)[0], compute_interval(entry)[1]),
            value: format_estimate(performance.error, performance.error_se),
            detail: format!(
                "{}, {seconds:.2} s{}",
                format_count(selection.effects.len(), "feature"),
                test.unwrap_or_default()
            ),
        }
    };
    let bars = Bars {
        rows: comparison.entries.iter().map(build_bar).collect(),
        rules: vec![("threshold", axis.compute_position(compute_interval(&comparison.entries[0])[1]))],
        legend: vec![("threshold", "one standard error above the best".into())],
    };
    let caption = format!(
        "Held-out {} ± one standard error; lower is better. {}",
        get_error_label(comparison.entries[0].selection.model.target()),
        comparison.format_legend()
    );
    Section::new("methods", "How well each predicts", caption, Body::Bars(bars))
}

fn build_agreement_section(comparison: &Comparison) -> Option<Section> {
    let agreement = comparison.agreement();
    let methods = Vec::from_iter(comparison.selectors().map(Selection::method));
    let build_row = |(feature, selectors): &(String, Vec<_>)| {
        let marks = methods.iter().map(|method| if selectors.contains(method) { "●" } else { "·" }.into());
        [format_label(feature)].into_iter().chain(marks).collect()
    };
    let body = Body::Table {
        style: "grid",
        headings: ["Feature".into()].into_iter().chain(methods.iter().map(ToString::to_string)).collect(),
        rows: agreement.iter().take(MAX_BARS).map(build_row).collect(),
    };
    let caption = format!(
        "A large dot marks each method that selected the feature.{}",
        describe_omitted(agreement.len(), "other")
    );
    (!agreement.is_empty()).then(|| Section::new("agreement", "Where they agree", caption, body))
}

fn build_skipped_section(comparison: &Comparison) -> Option<Section> {
    let reasons = comparison.skipped.iter().map(|(method, reason)| (method.to_string(), reason.clone()));
    let caption = "These could not run on this data.";
    (!comparison.skipped.is_empty())
        .then(|| Section::new("skipped", "Methods left out", caption, Body::from_notes(reasons)))
}
