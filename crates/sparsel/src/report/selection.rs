//! The page for a selection.

use super::page::{Body, Page, Section, format_label};
use super::{curves, feature_bars, predictions, provenance};
use crate::options::Score;
use crate::performance::Performance;
use crate::selection::{Selection, get_error_label};
use crate::text::{
    format_count, format_estimate, format_integer, format_list, format_number, format_percent,
};

/// The summary names at most this many features.
const MAX_NAMED_FEATURES: usize = 3;
const MAX_FINDINGS: usize = 10;

pub(super) fn build_page(selection: &Selection) -> Page {
    let sections = [
        feature_bars::build_effects_section(selection),
        Some(build_diagnostics_section(selection, "How far to trust it")),
        build_stand_ins_section(selection),
        feature_bars::build_stability_section(selection),
        curves::build_paths_section(selection),
        curves::build_error_section(selection),
        curves::build_subsets_section(selection),
        predictions::build_predictions_section(selection),
        Some(provenance::build_columns_section(selection)),
        Some(provenance::build_command_section(
            "select",
            selection.source.as_deref(),
            &selection.options,
            &[],
        )),
    ];
    Page {
        title: format!("What predicts {}", describe_target(selection)),
        summary: [
            Some(selection.headline()),
            describe_top_features(selection),
            describe_performance(selection),
        ]
        .into_iter()
        .flatten()
        .collect(),
        warning: selection.leak_warning(),
        metrics: list_metrics(selection),
        sections: sections.into_iter().flatten().collect(),
        version: env!("CARGO_PKG_VERSION"),
    }
}

/// Describes the target, for a page title.
pub(super) fn describe_target(selection: &Selection) -> String {
    let target = selection.model.target();
    match target.positive_class() {
        Some(class) => format!("whether {} is {}", format_label(&target.name), format_label(class)),
        None if target.is_proportion() => format!("the proportion {}", format_label(&target.name)),
        None => format_label(&target.name),
    }
}

fn describe_top_features(selection: &Selection) -> Option<String> {
    let names = selection
        .effects
        .iter()
        .take(MAX_NAMED_FEATURES)
        .map(|effect| format_label(&selection.feature_name(effect.feature)));
    let opening = match selection.effects.len() {
        0 => return None,
        1 => "It is",
        2..=MAX_NAMED_FEATURES => "They are",
        _ => "The strongest are",
    };
    Some(format!("{opening} {}.", format_list(names, "and")))
}

/// Returns the performance estimate with the least selection bias, and a description of its rows.
fn find_least_biased_performance(selection: &Selection) -> Option<(Performance, &'static str)> {
    let test = selection.test.map(|test| (test, "test rows"));
    let nested = selection.nested.map(|nested| (nested, "rows that the whole procedure never saw"));
    let held_out = selection.held_out.map(|held_out| (held_out, "held-out rows"));
    if selection.error_was_optimised() { test.or(nested) } else { test.or(held_out).or(nested) }
}

fn describe_performance(selection: &Selection) -> Option<String> {
    let (performance, rows) = find_least_biased_performance(selection)?;
    let quantity = if selection.family().spec().is_least_squares() { "variation" } else { "deviance" };
    Some(match (performance.accuracy.zip(performance.baseline_accuracy), performance.explained?) {
        (_, ..=0.0) => format!("On {rows}, the model does no better than the average does."),
        (Some((accuracy, baseline)), _) => format!(
            "On {rows}, the model names the right class {} of the time, against {} for always naming the commonest.",
            format_percent(accuracy),
            format_percent(baseline)
        ),
        (None, fraction) => {
            format!("On {rows}, the model explains {} of the {quantity}.", format_percent(fraction))
        }
    })
}

fn list_metrics(selection: &Selection) -> Vec<(String, String)> {
    let size = (
        format_integer(selection.effects.len()),
        format!("of {} selected", format_count(selection.usable, "feature")),
    );
    let rows = (format_integer(selection.rows.training), format!("{}s fitted on", selection.rows.get_noun()));
    let Some((Performance { error, explained, accuracy, auc, .. }, _)) =
        find_least_biased_performance(selection)
    else {
        return vec![size, rows];
    };
    let is_least_squares = selection.family().spec().is_least_squares();
    let metrics = [
        explained.filter(|_| is_least_squares).map(|fraction| (format!("{fraction:.3}"), "R²")),
        is_least_squares.then(|| (format_number(error.sqrt()), "typical miss (RMSE)")),
        accuracy.map(|accuracy| (format_percent(accuracy), "accuracy")),
        auc.map(|auc| (format!("{auc:.3}"), "area under the ROC curve")),
        (!is_least_squares && auc.is_none()).then(|| (format_number(error), "mean deviance")),
    ];
    [size, rows]
        .into_iter()
        .chain(metrics.into_iter().flatten().map(|(value, description)| (value, description.into())))
        .collect()
}

/// Builds the section with the diagnostics, then each measured error, then the notices.
pub(super) fn build_diagnostics_section(selection: &Selection, title: &str) -> Section {
    let mut notes = selection.list_diagnostics(MAX_FINDINGS);
    let stand_in_summary = match selection.iter_stand_in_texts().count() {
        0 => "No similar feature was found that could replace a selected one.".into(),
        count => format!(
            "{} could be replaced by a similar one, as listed below.",
            format_count(count, "selected feature")
        ),
    };
    notes.splice(..0, (!selection.diagnosis.stand_ins.is_empty()).then_some(("Stand-ins", stand_in_summary)));
    let error_label = get_error_label(selection.model.target());
    let format_error = |performance: Option<Performance>, source: &str| {
        performance.map(|performance| {
            format!("{error_label} {}, {source}.", format_estimate(performance.error, performance.error_se))
        })
    };
    let held_out = match (selection.error_was_optimised(), selection.score) {
        (true, _) => "which the search optimised, so that it is too low".to_owned(),
        (_, Score::Validation) => format!("on {}", format_count(selection.rows.validation, "validation row")),
        _ => format!("by cross-validation in {}", selection.describe_folds()),
    };
    let errors = [
        ("Held-out error", format_error(selection.held_out, &held_out)),
        ("Nested error", format_error(selection.nested, "with the whole choice made again in each fold")),
        (
            "Test error",
            format_error(
                selection.test,
                &format!("on {}", format_count(selection.rows.test, "untouched row")),
            ),
        ),
        (
            "Training error",
            Some(format!(
                "{error_label} {}, on the rows fitted on.",
                format_estimate(selection.fitted.train_error, None)
            )),
        ),
        ("Proof", selection.describe_certification()),
    ];
    notes.extend(errors.into_iter().filter_map(|(label, text)| Some((label, text?))));
    notes.extend(
        selection
            .notices
            .iter()
            .map(|notice| ("Note", sparsel_table::names::escape_control_characters(notice))),
    );
    let caption = "A selected feature helps to predict. That doesn't show that it is a cause, or that no other would do.";
    Section::new("trust", title, caption, Body::from_notes(notes))
}

pub(super) fn build_stand_ins_section(selection: &Selection) -> Option<Section> {
    let rows =
        Vec::from_iter(selection.iter_stand_in_texts().map(|(name, replacements)| vec![name, replacements]));
    let headings = ["Selected", "Could be replaced by"].map(String::from).to_vec();
    let caption = "Swapping these in would lose too little fit to tell from noise. The correlation between their values is r.";
    (!rows.is_empty()).then(|| {
        Section::new("stand-ins", "Stand-ins", caption, Body::Table { style: "plain", headings, rows })
    })
}
