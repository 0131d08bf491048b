//! Plots along the path: the effects, the error, and the subsets that a search rejected.

use super::axis::{Axis, Scale};
use super::chart::Chart;
use super::page::{Body, Section, format_label};
use crate::options::{Choose, Score};
use crate::selection::plot_data::EffectPath;
use crate::selection::{Candidate, Selection, get_error_label};
use crate::text::format_count;

const MAX_LABELS: usize = 10;
const MAX_REJECTED_SUBSETS: usize = 1500;
const MARGIN: f64 = 0.04;

/// The candidates that differ from the chosen one only in λ or size.
struct Subpath<'a> {
    selection: &'a Selection,
    /// Indices into `selection.path`.
    indices: &'a [usize],
}

impl<'a> Subpath<'a> {
    /// Returns the subpath of the chosen candidate, if it has at least two points.
    fn from_selection(selection: &'a Selection) -> Option<Self> {
        let indices = &selection.plot_data.subpath_indices[..];
        (indices.len() > 1).then_some(Self { selection, indices })
    }

    fn iter_candidates(&self) -> impl Iterator<Item = &'a Candidate> + Clone {
        let path = &self.selection.path;
        self.indices.iter().map(move |&index| &path[index])
    }

    fn build_axis(&self) -> Axis {
        let values = self.iter_candidates().map(get_x_value);
        match self.selection.path[0].lambda {
            Some(_) => Axis::new("Penalty λ (weaker to the right)", Scale::DescendingLog, values, 0.01),
            None => Axis::new("Number of features", Scale::Integer, values, 0.01),
        }
    }

    fn mark_choice(&self, chart: &mut Chart) {
        let chosen = &self.selection.path[self.selection.chosen];
        chart.add_rule(
            "chosen",
            get_x_value(chosen),
            format!("chosen: {}", format_count(chosen.features.len(), "feature")),
        );
    }
}

fn get_x_value(candidate: &Candidate) -> f64 {
    candidate.lambda.unwrap_or(candidate.features.len() as f64)
}

pub(super) fn build_paths_section(selection: &Selection) -> Option<Section> {
    let full_subpath = Subpath::from_selection(selection)?;
    let effect_paths = &selection.plot_data.effect_paths;
    // Far beyond the chosen candidate, the effects of correlated features diverge and would dominate the y axis.
    let chosen_end = full_subpath.indices.partition_point(|&index| index <= selection.chosen);
    let full_length = full_subpath.indices.len();
    let length = full_length.min(chosen_end + (chosen_end / 2).max(full_length / 8).max(2));
    let subpath = Subpath { indices: &full_subpath.indices[..length], ..full_subpath };
    let effects = effect_paths.iter().flat_map(|path| path.effects[..length].iter().copied());
    let mut chart =
        Chart::new(subpath.build_axis(), Axis::new("Effect", Scale::Linear, effects.chain([0.0]), MARGIN));
    let nonzero_paths = Vec::from_iter(
        effect_paths.iter().filter(|path| path.effects[..length].iter().any(|&effect| effect != 0.0)),
    );
    for (rank, EffectPath { feature, response, effects }) in nonzero_paths.iter().enumerate().rev() {
        let style = if rank < MAX_LABELS { format!("series{rank}") } else { "faint".into() };
        chart.add_line(&style, subpath.iter_candidates().map(get_x_value).zip(effects.iter().copied()));
        if rank < MAX_LABELS {
            let mut name = format_label(&selection.feature_name(*feature));
            if selection.family().spec().is_multiclass() {
                name += &format!(" ({})", format_label(&selection.model.target().classes[*response]));
            }
            chart.add_label(&style, effects[length - 1], name);
        }
    }
    subpath.mark_choice(&mut chart);
    let caption = "The leading features' effects as the model is allowed to grow.";
    (!nonzero_paths.is_empty())
        .then(|| Section::new("paths", "How the effects grow", caption, Body::from_chart(chart)))
}

pub(super) fn build_error_section(selection: &Selection) -> Option<Section> {
    let subpath = Subpath::from_selection(selection)?;
    let build_curve = |get_value: &dyn Fn(&Candidate) -> Option<f64>| {
        Vec::from_iter(
            subpath
                .iter_candidates()
                .filter_map(|candidate| Some((get_x_value(candidate), get_value(candidate)?))),
        )
    };
    let error_label = get_error_label(selection.model.target());
    let is_held_out = selection.score.is_held_out();
    let (title, scores) = match selection.score {
        _ if is_held_out => (format!("Error ({error_label})"), build_curve(&|candidate| candidate.error)),
        Score::Fit => {
            (format!("Training error ({error_label})"), build_curve(&|candidate| Some(candidate.train_error)))
        }
        Score::L0 | Score::Function => ("Score".into(), build_curve(&|candidate| candidate.score)),
        criterion => (criterion.to_string().to_uppercase(), build_curve(&|candidate| candidate.score)),
    };
    let training = build_curve(&|candidate| is_held_out.then_some(candidate.train_error));
    let [lows, highs] =
        [-1.0, 1.0].map(|sign| build_curve(&|candidate| Some(candidate.error? + sign * candidate.error_se?)));
    let values = [&scores, &training, &lows, &highs].into_iter().flatten().map(|point| point.1);
    let mut chart = Chart::new(subpath.build_axis(), Axis::new(&title, Scale::Linear, values, MARGIN));
    for (low, high) in lows.iter().zip(&highs) {
        chart.add_error_bar(low.0, low.1, high.1);
    }
    if is_held_out {
        chart.add_legend_entry(
            "series0",
            if lows.is_empty() { "held out" } else { "held out, ± one standard error" },
        );
        chart.add_legend_entry("guide", "on the training rows");
        chart.add_line("guide", training);
    }
    chart.add_line("series0", scores.iter().copied());
    chart.add_dots("point", scores);
    subpath.mark_choice(&mut chart);
    let is_drawn = |index: &usize| *index != selection.chosen && subpath.indices.contains(index);
    if let Some(alternative) = selection.alternative.filter(is_drawn).map(|index| &selection.path[index]) {
        let rule =
            if selection.choose == Some(Choose::Minimum) { "simplest as good" } else { "lowest error" };
        chart.add_rule(
            "other",
            get_x_value(alternative),
            format!("{rule}: {}", format_count(alternative.features.len(), "feature")),
        );
    }
    let caption = match selection.choose {
        Some(Choose::OneStandardError) if selection.is_paired => {
            "Lower is better. The choice is the simplest model within one standard error of its paired difference from the best, \
             which is smaller than the standard errors drawn."
        }
        Some(Choose::OneStandardError) => {
            "Lower is better. The choice is the simplest model within one standard error of the best."
        }
        Some(Choose::Minimum) => "Lower is better, and the lowest was chosen.",
        None => "Lower is better. The options, not this curve, decided where to stop.",
    };
    Some(Section::new("error", "How many features are enough", caption, Body::from_chart(chart)))
}

pub(super) fn build_subsets_section(selection: &Selection) -> Option<Section> {
    let subpath = Subpath::from_selection(selection).filter(|_| selection.method().is_search())?;
    let best = Vec::from_iter(
        subpath.iter_candidates().map(|candidate| (get_x_value(candidate), candidate.train_error)),
    );
    let is_in_range = |&(size, _): &(f64, f64)| (best[0].0..=best[best.len() - 1].0).contains(&size);
    let rejected = selection.rivals.iter().map(|&(size, error)| (size as f64, error)).filter(is_in_range);
    let rejected =
        Vec::from_iter(rejected.step_by(selection.rivals.len().div_ceil(MAX_REJECTED_SUBSETS).max(1)));
    let title = format!("Training error ({})", get_error_label(selection.model.target()));
    let errors = best.iter().chain(&rejected).map(|point| point.1);
    let mut chart = Chart::new(subpath.build_axis(), Axis::new(&title, Scale::Linear, errors, MARGIN));
    chart.add_legend_entry("series1", "the best found of each size");
    if !rejected.is_empty() {
        chart.add_legend_entry("rival", "other subsets that were tried");
    }
    chart.add_dots("rival", rejected);
    chart.add_line("series1", best.iter().copied());
    chart.add_dots("best", best);
    subpath.mark_choice(&mut chart);
    let caption = "Where other subsets lie close to the best, the data barely prefer it.";
    Some(Section::new("subsets", "The subsets that were compared", caption, Body::from_chart(chart)))
}
