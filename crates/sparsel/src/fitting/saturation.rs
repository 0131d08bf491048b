//! Guards information criteria against saturated models.
//!
//! Where the columns can fit any target exactly, n·ln(RSS/n) falls without bound as a model nears that fit,
//! and no complexity penalty can offset it. A criterion is then restricted to models whose degrees of freedom are
//! at most half the row count.

use sparsel_core::{Choice, Design};

use crate::options::{Options, Score};
use crate::selection::is_same_subpath;
use crate::text::format_integer;

/// The maximum degrees of freedom of a model that a criterion may choose.
#[derive(Clone, Copy)]
pub(super) struct SaturationLimit(usize);

impl SaturationLimit {
    /// Returns the limit if `score` is a criterion, `options` allow several models and `design` can fit any target.
    pub fn for_design(design: &Design, options: &Options, score: Score) -> Option<Self> {
        let data = design.data();
        let can_saturate =
            design.coordinate_count() + usize::from(data.has_intercept) >= design.observation_count();
        let free_response_count = data.loss.properties().count_free_responses();
        (score.is_criterion() && !options.specifies_single_model() && can_saturate)
            .then(|| Self(design.observation_count() / 2 * free_response_count))
    }

    /// If the model of `choice` exceeds the limit, returns `options` restricted to the candidates before it.
    /// `degrees_of_freedom` has an entry for each candidate.
    pub fn restrict_options(
        self,
        options: &Options,
        degrees_of_freedom: Vec<f64>,
        design: &Design,
        choice: &Choice,
    ) -> Option<Options> {
        let points = &choice.path.points;
        let max_degrees = self.0 as f64;
        let chosen = &points[choice.chosen_index];
        if degrees_of_freedom[choice.chosen_index] <= max_degrees {
            return None;
        }
        if chosen.hyperparameters.lambda.is_none() {
            let size = (chosen.features.len() as f64 * max_degrees / degrees_of_freedom[choice.chosen_index])
                as usize;
            return (size >= design.list_kept_features().len())
                .then(|| Options { max_size: Some(size), ..options.clone() });
        }
        let subpath =
            points.iter().zip(degrees_of_freedom).filter(|(point, _)| is_same_subpath(point, chosen));
        let within_limit = subpath.take_while(|(_, degrees_of_freedom)| *degrees_of_freedom <= max_degrees);
        let lambdas = Vec::from_iter(within_limit.filter_map(|(point, _)| point.hyperparameters.lambda));
        (!lambdas.is_empty()).then(|| Options { lambdas, ..options.clone() })
    }

    /// Returns the notice for a choice by `score` that the limit restricted.
    pub fn format_notice(self, score: Score) -> String {
        let suggestion =
            if score == Score::Ebic { "--score cv suits" } else { "--score ebic and --score cv suit" };
        format!(
            "{} would reward a model for interpolating so few rows, so it chose among those with at most {} degrees \
             of freedom; {suggestion} wide data better",
            score.to_string().to_uppercase(),
            format_integer(self.0)
        )
    }
}
