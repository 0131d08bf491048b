//! Building a `Selection` from the core's `Choice`: metrics, diagnostics and the model.

use sparsel_core::{Choice, Design, Diagnosis, Estimate, Fit, Monitor, Note};

use crate::model::Model;
use crate::options::{Options, Score};
use crate::performance::Performance;
use crate::problem::Problem;
use crate::procedure;
use crate::screening::Screening;
use crate::selection::plot_data::PlotData;
use crate::selection::{Candidate, Selection, compute_effects};
use crate::text::format_count;

impl Problem<'_> {
    /// Evaluates and diagnoses the model of `choice`, which was chosen on `design` with `options` and `score`.
    pub(super) fn build_selection(
        &self,
        design: &Design,
        choice: Choice,
        options: &Options,
        score: Score,
        monitor: &dyn Monitor,
    ) -> Selection {
        let held_out = self.evaluate_held_out(&choice);
        let test = self.evaluate_test(design, &choice);
        let effects = compute_effects(design, &choice.model);
        let ranked_features = Vec::from_iter(effects.iter().map(|effect| effect.feature));
        let held_out_error = held_out.map(|held_out| held_out.error);
        let (mut diagnosis, (plot_data, screening_notices)) = rayon::join(
            || Diagnosis::new(design, &choice.model, &ranked_features, held_out_error, monitor),
            || {
                (
                    PlotData::collect(design, &choice, &effects, &self.partition.test_rows),
                    self.screen_values(design),
                )
            },
        );
        if let Screening::Streamed { leak, .. } = &self.screening {
            diagnosis.perfect_fit = diagnosis.perfect_fit.or_else(|| leak.clone());
        }
        let Choice {
            path,
            errors,
            scores,
            chosen_index: chosen,
            alternative_index: alternative,
            is_paired,
            model,
            refit_error,
            ..
        } = choice;
        let mut notices = self.notices.clone();
        notices.extend(screening_notices);
        if score != Score::Validation && self.partition.counts.validation > 0 {
            notices.push(format!(
                "--score {score} has no use for the {}",
                format_count(self.partition.counts.validation, "validation row")
            ));
        }
        let mut dependent = Vec::new();
        for note in path.notes {
            match note {
                Note::Dependent(feature) => dependent.push(feature),
                Note::Separated => notices.push(format_separation_notice(options)),
                Note::Other(notice) => notices.push(notice),
            }
        }
        let is_penalized = model.hyperparameters.lambda.is_some();
        let certified = model.certified && (!is_penalized || path.points.iter().all(|point| point.certified));
        let is_scored = !score.is_held_out() && score != Score::Fit;
        let build_candidate = |((point, error), score): ((_, _), f64)| {
            Candidate::new(point, error, (is_scored && score.is_finite()).then_some(score))
        };
        let unusable = (0..).zip(design.groups()).filter(|(_, group)| !group.is_usable());
        Selection {
            options: options.clone(),
            source: self.source_name.clone(),
            score,
            choose: procedure::resolve_choice_rule(options, score),
            is_paired,
            weighting: self.plan.weighting,
            dependence: self.plan.dependence.clone(),
            dispersion: None,
            role_columns: self.plan.set_aside.clone(),
            rows: self.partition.counts,
            folds: self.partition.folds.as_ref().map(|folds| folds.list_usable_folds(design.rows()).len()),
            usable: design.iter_usable_features().count(),
            effects,
            model: Model::new(
                &self.encoder,
                design,
                &model.fit,
                self.plan.target.clone(),
                &options.reading.missing,
            ),
            fitted: Candidate { certified, ..Candidate::new(model, refit_error.or(errors[chosen]), None) },
            path: path.points.into_iter().zip(errors).zip(scores).map(build_candidate).collect(),
            chosen,
            alternative,
            rivals: path.rejected_subsets,
            held_out,
            test,
            nested: None,
            diagnosis,
            frequencies: path.frequencies,
            plot_data,
            notices,
            encoder: self.encoder.clone(),
            unusable: unusable.map(|(feature, _)| feature).collect(),
            dependent,
        }
    }

    fn evaluate_held_out(&self, choice: &Choice) -> Option<Performance> {
        let estimate = choice.refit_error.or(choice.errors[choice.chosen_index])?;
        let performance = Performance::new(estimate, choice.null_error.map(|baseline| baseline.error));
        Some(self.add_classification_metrics(
            performance,
            choice.held_out_fits.iter().map(|(rows, fit)| (&rows[..], fit)),
        ))
    }

    fn evaluate_test(&self, design: &Design, choice: &Choice) -> Option<Performance> {
        let rows = &self.partition.test_rows[..];
        let fit = &choice.model.fit;
        (!rows.is_empty()).then(|| {
            let errors = self.data.compute_held_out_errors(rows, &[fit, &design.null_fit()]);
            let estimate = Estimate { error: errors[0], standard_error: None };
            self.add_classification_metrics(Performance::new(estimate, Some(errors[1])), [(rows, fit)])
        })
    }

    /// Skips a proportion: its trials are fitted as classes, but the outcome of one trial is not a prediction target.
    fn add_classification_metrics<'a>(
        &self,
        performance: Performance,
        fold_fits: impl IntoIterator<Item = (&'a [u32], &'a Fit)>,
    ) -> Performance {
        if self.plan.target.is_proportion() {
            performance
        } else {
            performance.with_classification_metrics(&self.data, fold_fits)
        }
    }
}

fn format_separation_notice(options: &Options) -> String {
    let outcome = if options.refit {
        "the penalised coefficients are reported"
    } else {
        "the coefficients' sizes mean little; the lasso gives finite ones"
    };
    format!("the features separate the target perfectly, so no unpenalised fit exists and {outcome}")
}
