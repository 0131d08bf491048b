//! Procedures: a method together with the criterion and the rule that choose one of its candidates.

use super::criterion::InformationCriterion;
use super::estimate::Estimate;
use super::fold_result::{FoldResult, map_folds, pool_errors};
use super::rule::{Rule, RuleOutcome, find_argmin};
use crate::data::{Access, MIN_NONZERO_FRACTION};
use crate::design::Design;
use crate::error::Result;
use crate::fit::Fit;
use crate::loss::LossProperties;
use crate::monitor::{CancellationOnly, DeferredCancellation, Monitor};
use crate::path::{Method, Note, Path};
use crate::point::Point;
use crate::resampling::Folds;
use crate::solver::refit;

/// The source of the candidates' scores.
#[derive(Debug, Clone, Copy)]
pub enum SelectionCriterion<'a> {
    /// Their error when the method is repeated without each fold.
    Folds(&'a Folds),
    /// Their error on these rows.
    Validation(&'a [u32]),
    /// An information criterion.
    Criterion(InformationCriterion),
    /// The method's [`Point::score`], or else the training error.
    MethodScore,
}

/// A complete model-selection procedure, from a design to one model.
#[derive(Clone, Copy)]
pub struct Procedure<'a> {
    /// Fits the candidates.
    pub method: &'a dyn Method,
    /// Scores the candidates.
    pub criterion: SelectionCriterion<'a>,
    /// Selects one candidate by its score.
    pub rule: Rule,
    /// Whether the chosen features are then refitted without a penalty.
    pub refit: bool,
}

/// A chosen model, with the candidates and their scores.
#[derive(Debug, Clone)]
pub struct Choice {
    /// The candidates and the notes on them; the chosen one is solved to full accuracy.
    pub path: Path,
    /// Each candidate's held-out error, if rows were held out and every fold reached it.
    pub errors: Vec<Option<Estimate>>,
    /// Each candidate's score; infinite for one that can't be chosen.
    pub scores: Vec<f64>,
    /// The index of the chosen candidate.
    pub chosen_index: usize,
    /// The index of the candidate that the other rule of `Minimum` and `OneStandardError` picks.
    pub alternative_index: Option<usize>,
    /// Whether [`Rule::Adaptive`] used the standard error of the paired differences.
    pub is_paired: bool,
    /// The final model: the chosen candidate, or its refit.
    pub model: Point,
    /// The held-out error of the refit.
    pub refit_error: Option<Estimate>,
    /// The held-out error of the null model.
    pub null_error: Option<Estimate>,
    /// Each set of held-out rows, with the final model's counterpart that was fitted without them. Empty if
    /// nothing was held out, or if the folds' models were too large to keep and aren't classifiers.
    pub held_out_fits: Vec<(Vec<u32>, Fit)>,
}

impl Procedure<'_> {
    /// Returns the access to the data that [`Self::run`] needs, for a loss with these `properties`.
    pub fn get_required_access(&self, properties: LossProperties) -> Access {
        let refit_access = if self.refit { Access::for_unpenalized_fit(properties) } else { Access::Moments };
        self.method.get_required_access(properties).max(refit_access)
    }

    /// Chooses a model using the rows of `design` alone, besides any validation rows.
    pub fn run(&self, design: &Design, monitor: &dyn Monitor) -> Result<Choice> {
        design.data().require_access(self.get_required_access(design.loss_properties()))?;
        design.validate()?;
        let monitor = if self.method.is_anytime() { &DeferredCancellation::new(monitor) } else { monitor };
        let mut path = self.method.fit_path(design, monitor)?;
        let mut fold_results = self.evaluate_path(design, &path, monitor)?;
        let (errors, scores) = loop {
            let errors: Vec<_> = (0..path.points.len())
                .map(|index| pool_errors(&fold_results, |result| result.errors[index]))
                .collect();
            let scores = self.compute_scores(design, &path, &errors, monitor)?;
            let extended_path = match self.rule {
                Rule::Last => None,
                _ if self.is_saturated(design, &path.points[find_argmin(&scores)], monitor)? => None,
                _ => self.method.extend_path(design, &path, find_argmin(&scores), monitor)?,
            };
            let Some(extended_path) = extended_path else { break (errors, scores) };
            fold_results =
                self.evaluate_extended_path(design, fold_results, &path, &extended_path, monitor)?;
            path = extended_path;
        };
        let RuleOutcome { chosen_index, alternative_index, is_paired } =
            self.rule.apply(&path, &scores, &fold_results, design.observation_count());
        // An exact search may time out in a fold but not on all rows, which leaves no note on the path.
        let best_index = find_argmin(&scores);
        let is_truncated = self.rule != Rule::Last && matches!(errors[best_index..], [Some(_), None, ..]);
        if is_truncated && self.method.is_anytime() {
            let size = path.points[best_index].features.len();
            path.notes.push(Note::Other(format!(
                "Not every fold reached a size above {size}, so no larger subset could be chosen."
            )));
        }
        path.points[chosen_index] =
            self.method.polish(design, &path.points[chosen_index], &mut path.notes, monitor)?;
        let model = path.points[chosen_index].clone();
        let null_error = pool_errors(&fold_results, |result| Some(result.null_error));
        let held_out_fits =
            self.collect_held_out_fits(design, &fold_results, &model, chosen_index, monitor)?;
        let mut choice = Choice {
            path,
            errors,
            scores,
            chosen_index,
            alternative_index,
            is_paired,
            model,
            refit_error: None,
            null_error,
            held_out_fits,
        };
        if self.refit {
            self.refit_chosen(design, &fold_results, &mut choice, monitor)?;
        }
        Ok(choice)
    }

    /// Nested cross-validation: repeats the procedure, selection included, without each of `folds`.
    pub fn estimate_nested_error(
        &self,
        design: &Design,
        folds: &Folds,
        monitor: &dyn Monitor,
    ) -> Result<Estimate> {
        let errors = map_folds(design, folds, "nested cross-validation", monitor, |fold, held_out_rows| {
            let fit = match fold.validate() {
                Ok(()) => self.run(fold, &CancellationOnly(monitor))?.model.fit,
                Err(_) => fold.null_fit(),
            };
            Ok((
                design.data().sum_weights(held_out_rows),
                design.data().compute_held_out_errors(held_out_rows, &[&fit])[0],
            ))
        })?;
        Ok(Estimate::from_folds(&errors))
    }

    /// Whether an information criterion favours `point` only because it is near saturation, with so many degrees
    /// of freedom that it would fit any target.
    fn is_saturated(&self, design: &Design, point: &Point, monitor: &dyn Monitor) -> Result<bool> {
        let SelectionCriterion::Criterion(criterion) = self.criterion else { return Ok(false) };
        let observation_count = design.observation_count();
        if matches!(criterion, InformationCriterion::L0(_))
            || design.iter_usable_features().count() < observation_count
        {
            return Ok(false);
        }
        let degrees =
            self.method.compute_degrees_of_freedom(design, std::slice::from_ref(point), monitor)?[0];
        Ok(2.0 * degrees > observation_count as f64)
    }

    /// Returns the score of each candidate of `path`, given their held-out `errors`.
    fn compute_scores(
        &self,
        design: &Design,
        path: &Path,
        errors: &[Option<Estimate>],
        monitor: &dyn Monitor,
    ) -> Result<Vec<f64>> {
        let points = &path.points;
        Ok(match self.criterion {
            SelectionCriterion::Criterion(criterion) => {
                let compute_score = criterion.bind(design);
                let degrees = self.method.compute_degrees_of_freedom(design, points, monitor)?;
                // A penalised fit's squared error comes from cross-products, and below this it is rounding error.
                let is_least_squares = design.loss_properties().is_least_squares;
                let penalized_floor =
                    if is_least_squares { MIN_NONZERO_FRACTION * design.target_variance() } else { 0.0 };
                let score_point = |(point, degrees): (&Point, f64)| {
                    let floor = if point.hyperparameters.lambda.is_some() { penalized_floor } else { 0.0 };
                    compute_score(
                        point.train_error.clamp(floor, f64::INFINITY),
                        degrees,
                        point.features.len(),
                    )
                };
                points.iter().zip(degrees).map(score_point).collect()
            }
            SelectionCriterion::MethodScore => {
                points.iter().map(|point| point.score.unwrap_or(point.train_error)).collect()
            }
            _ => errors
                .iter()
                .map(|estimate| estimate.map_or(f64::INFINITY, |estimate| estimate.error))
                .collect(),
        })
    }

    /// Replaces the model of `choice` by its unpenalised refit, unless the classes are separated.
    fn refit_chosen(
        &self,
        design: &Design,
        fold_results: &[FoldResult],
        choice: &mut Choice,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let (model, notes) = refit(design, &choice.model.features, monitor)?;
        let is_separated = notes.contains(&Note::Separated);
        choice.path.notes.extend(notes);
        if is_separated {
            return Ok(());
        }
        choice.held_out_fits = match self.criterion {
            SelectionCriterion::Validation(held_out_rows) => {
                vec![(held_out_rows.to_vec(), model.fit.clone())]
            }
            SelectionCriterion::Folds(folds) if choice.errors[choice.chosen_index].is_some() => {
                let usable_folds = folds.list_usable_folds(design.rows());
                map_folds(design, folds, "refitting", monitor, |fold, held_out_rows| {
                    let result = &fold_results[usable_folds
                        .partition_point(|&other| Some(other) < folds.get_fold(held_out_rows[0]))];
                    Ok((
                        held_out_rows.to_vec(),
                        refit(fold, &result.features[choice.chosen_index], monitor)?.0.fit,
                    ))
                })?
            }
            _ => Vec::new(),
        };
        let evaluate_fit = |(held_out_rows, fit): &(Vec<u32>, Fit)| {
            (
                design.data().sum_weights(held_out_rows),
                design.data().compute_held_out_errors(held_out_rows, &[fit])[0],
            )
        };
        let errors: Vec<_> = choice.held_out_fits.iter().map(evaluate_fit).collect();
        choice.refit_error = (!errors.is_empty()).then(|| Estimate::from_folds(&errors));
        let certified = choice.model.certified && model.certified;
        choice.model = Point { hyperparameters: choice.model.hyperparameters, certified, ..model };
        Ok(())
    }
}
