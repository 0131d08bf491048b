//! Bar charts of the features' effects and selection frequencies.

use sparsel_core::ComplementaryPairs;

use super::axis::{Axis, Scale};
use super::bars::{Bar, Bars, compute_span};
use super::page::{Body, Section, format_label};
use crate::selection::{Effect, Selection};
use crate::text::{format_count, format_integer, format_number, format_signed};

pub(super) const MAX_BARS: usize = 25;

pub(super) fn build_effects_section(selection: &Selection) -> Option<Section> {
    let top_effects = &selection.effects[..selection.effects.len().min(MAX_BARS)];
    let summaries =
        Vec::from_iter(top_effects.iter().map(|effect| (effect, selection.summarize_coefficients(effect))));
    let compute_signed_effect =
        |effect: &Effect, sign: Option<f64>| effect.strength().copysign(sign.unwrap_or(1.0));
    let iter_signed_effects =
        || summaries.iter().map(|(effect, summary)| compute_signed_effect(effect, summary.coefficient));
    let threshold = selection.options.threshold.filter(|_| selection.method().spec().keeps_all_features());
    let has_negative_effect = iter_signed_effects().any(|signed_effect| signed_effect < 0.0);
    let negative_threshold = threshold.filter(|_| has_negative_effect).map(|threshold| -threshold);
    let thresholds = Vec::from_iter(threshold.into_iter().chain(negative_threshold));
    let axis =
        Axis::new("", Scale::Linear, iter_signed_effects().chain([0.0]).chain(thresholds.clone()), 0.005);
    let rows = Vec::from_iter(summaries.iter().zip(iter_signed_effects()).map(
        |((effect, summary), signed_effect)| {
            Bar {
                name: format_label(&selection.feature_name(effect.feature))
                    + if effect.kept { " (kept)" } else { "" },
                style: summary.coefficient.map_or(
                    if selection.has_informative_missingness(effect.feature) { "faint" } else { "mixed" },
                    |sign| if sign < 0.0 { "down" } else { "up" },
                ),
                span: compute_span(&axis, 0.0, signed_effect),
                value: if summary.coefficient.is_some() {
                    format_signed(signed_effect)
                } else {
                    format_number(signed_effect)
                },
                detail: match summary.coefficient.map(format_signed) {
                    Some(coefficient) if summary.detail.is_empty() => format!("{coefficient} per unit"),
                    Some(coefficient) if summary.detail.starts_with(['+', '-']) => {
                        format!("{coefficient} per unit; {}", summary.detail)
                    }
                    Some(coefficient) => format!("{coefficient} for {}", summary.detail),
                    None => summary.detail.clone(),
                } + &effect
                    .thresholded
                    .map(|value| format!(" (thresholded: {})", format_number(value)))
                    .unwrap_or_default(),
            }
        },
    ));
    let style_descriptions = [
        ("up", "raises it"),
        ("down", "lowers it"),
        ("mixed", "goes either way"),
        ("faint", "matters through being missing"),
    ];
    let used_styles =
        style_descriptions.into_iter().filter(|(style, _)| rows.iter().any(|row| row.style == *style));
    let legend = used_styles
        .map(|(style, description)| (style, description.into()))
        .chain(
            threshold
                .map(|threshold| ("threshold", format!("threshold {threshold}, applied before the refit"))),
        )
        .collect();
    let rules = thresholds
        .iter()
        .map(|&value| ("threshold", axis.compute_position(value)))
        .chain([("zero", axis.compute_position(0.0))])
        .collect();
    let caption = format!(
        "How far one standard deviation of each feature moves {}.{}{}{}",
        selection.describe_linear_predictor(),
        selection.describe_estimates().map(|sentence| format!(" {sentence}")).unwrap_or_default(),
        selection.describe_thresholded().map(|sentence| format!(" {sentence}")).unwrap_or_default(),
        describe_omitted(selection.effects.len(), "weaker")
    );
    (!top_effects.is_empty())
        .then(|| Section::new("effects", "What matters", caption, Body::Bars(Bars { rows, rules, legend })))
}

pub(super) fn build_stability_section(selection: &Selection) -> Option<Section> {
    const MAX_UNSELECTED_BARS: usize = 8;
    let (mut frequencies, unselected) = selection.list_top_frequencies(MAX_UNSELECTED_BARS)?;
    frequencies.truncate(MAX_BARS);
    frequencies.extend(unselected);
    frequencies.sort_by(|a, b| b.1.total_cmp(&a.1));
    let axis = Axis::new("", Scale::Linear, [0.0, 1.0], 0.0);
    let build_bar = |&(feature, frequency): &(u32, f64)| Bar {
        name: format_label(&selection.feature_name(feature)),
        style: if selection.is_selected(feature) { "up" } else { "faint" },
        span: compute_span(&axis, 0.0, frequency),
        value: format!("{:.0}%", 100.0 * frequency),
        detail: String::new(),
    };
    let cutoff = selection.frequencies.as_ref()?.cutoff.map(|cutoff| cutoff.frequency);
    let legend = [("up", "selected".into()), ("faint", "not selected".into())].into_iter();
    let bars = Bars {
        rows: frequencies.iter().map(build_bar).collect(),
        rules: cutoff
            .map(|value| ("threshold", axis.compute_position(value)))
            .into_iter()
            .chain([("zero", 0.0)])
            .collect(),
        legend: legend
            .chain(cutoff.map(|value| ("threshold", format!("cutoff {:.0}%", 100.0 * value))))
            .collect(),
    };
    let caption = format!(
        "How often the selected features, and their closest rivals, were picked from {} random halves of the rows.{}",
        format_integer(ComplementaryPairs::SUBSAMPLE_COUNT),
        describe_omitted(selection.effects.len(), "weaker")
    );
    Some(Section::new("stability", "Would another sample agree?", caption, Body::Bars(bars)))
}

/// Returns a sentence on the number of features beyond [`MAX_BARS`], or an empty string if there are none.
pub(super) fn describe_omitted(feature_count: usize, adjective: &str) -> String {
    match feature_count.saturating_sub(MAX_BARS) {
        0 => String::new(),
        omitted_count => {
            format!(" Not shown: {}.", format_count(omitted_count, &format!("{adjective} feature")))
        }
    }
}
