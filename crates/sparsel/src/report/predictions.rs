//! Plots of predictions: predicted against actual for a numeric target, and ROC curves for classes.

use super::axis::{Axis, Scale};
use super::chart::Chart;
use super::page::{Body, Section, format_label};
use crate::family::ResponseKind;
use crate::roc::{ScoredRow, compute_roc_curve};
use crate::selection::Selection;
use crate::selection::plot_data::{PredictionSample, RowSet};
use crate::text::{format_count, format_integer};

const MAX_CLASSES: usize = 10;
/// More dots than this are drawn faintly, so that their density shows.
const MAX_OPAQUE_DOTS: usize = 150;

pub(super) fn build_predictions_section(selection: &Selection) -> Option<Section> {
    let sample = selection.plot_data.sample.as_ref()?;
    let row_noun = match sample.row_set {
        RowSet::Test => "test row",
        RowSet::HeldOut => "held-out row",
        RowSet::Training => "training row",
    };
    let mut rows = format_count(sample.total_row_count, row_noun);
    if sample.actual.len() < sample.total_row_count {
        rows = format!("{} of the {rows}", format_integer(sample.actual.len()));
    }
    let (chart, caption) = match selection.family().spec().response_kind() {
        ResponseKind::Numeric => (
            build_scatter_chart(selection, sample),
            format!("Each dot is one of {rows}. Perfect predictions lie on the diagonal."),
        ),
        ResponseKind::Binary | ResponseKind::Multiclass => (
            build_roc_chart(selection, sample),
            format!(
                "The ROC curve, from {rows}. Guessing follows the diagonal; perfection reaches the top left."
            ),
        ),
    };
    let caveat =
        if sample.row_set == RowSet::Training { " New rows will be predicted less well." } else { "" };
    Some(Section::new("predictions", "How well it predicts", caption + caveat, Body::from_chart(chart)))
}

fn build_scatter_chart(selection: &Selection, sample: &PredictionSample) -> Chart {
    let target = selection.model.target();
    let predicted = &sample.predicted[0];
    let name =
        if target.log { format!("log({})", format_label(&target.name)) } else { format_label(&target.name) };
    let iter_values = || sample.actual.iter().chain(predicted).copied().filter(|&value| value < f64::MAX);
    let build_axis =
        |prefix: &str| Axis::new(&format!("{prefix} {name}"), Scale::Linear, iter_values(), 0.03);
    let mut chart = Chart::new_square(build_axis("Predicted"), build_axis("Actual"));
    chart.add_dots(
        if predicted.len() > MAX_OPAQUE_DOTS { "row" } else { "point" },
        predicted.iter().copied().zip(sample.actual.iter().copied()),
    );
    chart
}

fn build_roc_chart(selection: &Selection, sample: &PredictionSample) -> Chart {
    let classes = &selection.model.target().classes;
    let is_binary = sample.predicted.len() == 1;
    let class = if is_binary {
        classes.get(1).map_or("positive".into(), |class| format_label(class))
    } else {
        "the class's".into()
    };
    let build_axis = |title: &str| Axis::new(title, Scale::Linear, [0.0, 1.0], 0.0);
    let mut chart = Chart::new_square(
        build_axis("Share of other rows wrongly flagged"),
        build_axis(&format!("Share of {class} rows found")),
    );
    for (response, scores) in sample.predicted.iter().enumerate().take(MAX_CLASSES) {
        let style = format!("series{response}");
        let class = response + usize::from(is_binary);
        let scored_rows =
            scores.iter().zip(&sample.actual).zip(&sample.weights).map(|((&score, &actual), &weight)| {
                ScoredRow { score, is_positive: actual == class as f64, weight }
            });
        chart.add_line(&style, compute_roc_curve(scored_rows));
        if !is_binary {
            chart.add_legend_entry(&style, format_label(&classes[class]));
        }
    }
    chart
}
