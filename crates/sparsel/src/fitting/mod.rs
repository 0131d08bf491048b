//! From encoded data to a selection. Nothing here depends on how the data was loaded.

mod saturation;
mod outcome;
mod dispersion;
mod nested;
mod assemble;

use sparsel_core::{ComplementaryPairs, Design, Frequencies, Monitor, Procedure};

use self::nested::evaluate_nested;
use self::outcome::Outcome;
use self::saturation::SaturationLimit;
use crate::error::{Error, Result};
use crate::message::message;
use crate::option_name::OptionName;
use crate::options::{Options, Score};
use crate::problem::Problem;
use crate::procedure;
use crate::selection::Selection;

/// Scores a subset of features, given their names. Lower is better, and an error ends the search.
pub type SubsetScore<'a> = dyn Fn(&[String]) -> Result<f64> + Sync + 'a;

impl Problem<'_> {
    /// Runs the procedure that `options` describe, and evaluates its model.
    pub fn select(
        &self,
        options: &Options,
        score_function: Option<&SubsetScore>,
        monitor: &dyn Monitor,
    ) -> Result<Selection> {
        let score = options
            .resolve_score(!self.partition.validation_rows.is_empty(), self.partition.has_explicit_folds)?;
        let mut design = self.build_design()?;
        let score_subset = |features: &[u32]| self.call_score_function(score_function, features);
        let core_score = procedure::to_core_score(options, score, &self.partition, &score_subset);
        let rule = procedure::resolve_choice_rule(options, score);
        let outer_folds = self.partition.folds.as_ref().filter(|_| options.nested);
        let time_fraction = if outer_folds.is_some() { 0.5 } else { 1.0 };
        let choose_model = |design: &Design, time_fraction| {
            self.choose_within_limit(design, options, score, core_score, time_fraction, monitor)
        };
        let (Outcome { choice, restriction, .. }, dispersion) = if self.estimates_dispersion(score) {
            dispersion::choose_with_dispersion(&mut design, time_fraction, monitor, choose_model)?
        } else {
            (choose_model(&design, time_fraction)?, None)
        };
        let mut selection =
            Selection { dispersion, ..self.build_selection(&design, choice, options, score, monitor) };
        selection.notices.extend(restriction.as_ref().map(|(_, limit)| limit.format_notice(score)));
        let options = restriction.as_ref().map_or(options, |(options, _)| options);
        // An interrupted exact search still returns its incumbent, which any further step would discard.
        if monitor.cancelled() {
            return if options.method().is_exact_search() { Ok(selection) } else { Err(Error::Cancelled) };
        }
        if let Some(folds) = outer_folds {
            let batch_count = folds.fold_count().div_ceil(rayon::current_num_threads());
            let run = |procedure: Procedure| evaluate_nested(procedure, &design, folds, monitor);
            let nested = procedure::with_procedure(
                options,
                core_score,
                rule,
                self.partition.blocks.as_ref(),
                time_fraction / batch_count as f64,
                run,
            );
            selection.nested = Some(nested.map_err(|error| self.convert_error(error))?);
        }
        if options.stability && selection.frequencies.is_none() {
            let pinned_options = procedure::pin_options(options, &selection.path[selection.chosen]);
            selection.frequencies =
                Some(self.compute_frequencies(&design, &pinned_options, score, monitor)?);
        }
        Ok(selection)
    }

    fn estimates_dispersion(&self, score: Score) -> bool {
        score.is_criterion() && self.plan.target.family.spec().estimates_dispersion()
    }

    /// Runs the procedure, and repeats it with restricted options while its choice exceeds the saturation limit.
    fn choose_within_limit(
        &self,
        design: &Design,
        options: &Options,
        score: Score,
        core_score: sparsel_core::Score,
        mut time_fraction: f64,
        monitor: &dyn Monitor,
    ) -> Result<Outcome> {
        let rule = procedure::resolve_choice_rule(options, score);
        let limit = SaturationLimit::for_design(design, options, score);
        let mut restricted_options = None;
        loop {
            let options = restricted_options.as_ref().unwrap_or(options);
            // Half of the time is reserved for the next run, if there may be one.
            if limit.is_some() {
                time_fraction /= 2.0;
            }
            let run = |procedure: Procedure| {
                let choice = procedure.run(design, monitor).map_err(|error| self.convert_error(error))?;
                let count_degrees = |points| {
                    procedure
                        .method
                        .compute_degrees_of_freedom(design, points, monitor)
                        .map_err(|error| self.convert_error(error))
                };
                let next_options = match limit {
                    Some(limit) => {
                        limit.restrict_options(options, count_degrees(&choice.path.points)?, design, &choice)
                    }
                    None => None,
                };
                let chosen = std::slice::from_ref(&choice.path.points[choice.chosen_index]);
                let degrees_of_freedom =
                    if self.estimates_dispersion(score) { Some(count_degrees(chosen)?[0]) } else { None };
                Ok::<_, Error>((choice, degrees_of_freedom, next_options))
            };
            match procedure::with_procedure(
                options,
                core_score,
                rule,
                self.partition.blocks.as_ref(),
                time_fraction,
                run,
            )? {
                (choice, degrees_of_freedom, None) => {
                    return Ok(Outcome {
                        choice,
                        degrees_of_freedom,
                        restriction: restricted_options.zip(limit),
                    });
                }
                (.., next_options) => restricted_options = next_options,
            }
        }
    }

    /// Returns each feature's selection frequency under `pinned_options`, over half-size subsamples.
    fn compute_frequencies(
        &self,
        design: &Design,
        pinned_options: &Options,
        score: Score,
        monitor: &dyn Monitor,
    ) -> Result<Frequencies> {
        let subsampling = procedure::build_subsampling(pinned_options, &self.partition);
        let batch_count = ComplementaryPairs::SUBSAMPLE_COUNT.div_ceil(rayon::current_num_threads());
        let run = |procedure: Procedure| Frequencies::new(procedure.method, design, subsampling, monitor);
        let subsample_score = match score {
            Score::Fit => sparsel_core::Score::Fit,
            _ => sparsel_core::Score::AdjustedFit,
        };
        procedure::with_procedure(
            pinned_options,
            subsample_score,
            None,
            self.partition.blocks.as_ref(),
            1.0 / batch_count as f64,
            run,
        )
        .map_err(|error| match self.convert_error(error) {
            Error::InvalidData(reason) => {
                Error::InvalidData(message!("{} uses half of the rows: {}", OptionName::Stability, reason))
            }
            error => error,
        })
    }

    /// Calls `score_function` with the names of `features`, and converts its error for the core.
    fn call_score_function(
        &self,
        score_function: Option<&SubsetScore>,
        features: &[u32],
    ) -> sparsel_core::Result<f64> {
        let names =
            Vec::from_iter(features.iter().map(|&feature| self.encoder.feature_name(feature as usize)));
        score_function.expect("only a given function is called")(&names).map_err(|error| match error {
            Error::Cancelled => sparsel_core::Error::Cancelled,
            error => sparsel_core::Error::InvalidArgument(error.to_string()),
        })
    }
}
