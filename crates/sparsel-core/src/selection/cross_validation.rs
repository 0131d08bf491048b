//! Cross-validation and hold-out validation of a path's candidates.

use super::fold_result::{FoldResult, map_folds};
use super::procedure::{Procedure, SelectionCriterion};
use crate::data::passes::{Quantity, Stream};
use crate::design::Design;
use crate::error::Result;
use crate::fit::Fit;
use crate::monitor::{CancellationOnly, Monitor};
use crate::path::Path;
use crate::point::Point;
use crate::resampling::{Folds, Split};

/// The maximum number of coefficients that are cached from each fold.
const MAX_CACHED_COEFFICIENTS: usize = 1 << 16;

impl Procedure<'_> {
    /// Returns each set of held-out rows with the fit, on the other rows, that corresponds to `model`, which is
    /// the candidate at `chosen_index`.
    pub(super) fn collect_held_out_fits(
        &self,
        design: &Design,
        fold_results: &[FoldResult],
        model: &Point,
        chosen_index: usize,
        monitor: &dyn Monitor,
    ) -> Result<Vec<(Vec<u32>, Fit)>> {
        let folds = match self.criterion {
            SelectionCriterion::Validation(held_out_rows) => {
                return Ok(vec![(held_out_rows.to_vec(), model.fit.clone())]);
            }
            SelectionCriterion::Folds(folds) => folds,
            _ => return Ok(Vec::new()),
        };
        let mut fits: Option<Vec<Fit>> =
            fold_results.iter().map(|result| result.fits.get(chosen_index)?.clone()).collect();
        // A classifier's accuracy is measured on these fits, so those too large to be cached are recomputed.
        if fits.is_none()
            && design.loss_properties().is_classifier()
            && design.data().observations().is_some()
        {
            let single_point_path = Path::new(vec![model.clone()]);
            let recomputed_fits = map_folds(design, folds, "measuring", monitor, |fold, _| {
                Ok(self.fit_fold_points(fold, &single_point_path, monitor)?.remove(0).map(|point| point.fit))
            })?;
            fits = recomputed_fits.into_iter().collect();
        }
        let held_out_sets = folds
            .list_usable_folds(design.rows())
            .into_iter()
            .map(|fold| folds.list_held_out_rows(design.rows(), fold));
        Ok(fits.into_iter().flatten().zip(held_out_sets).map(|(fit, rows)| (rows, fit)).collect())
    }

    /// Fits on `fold` the point that corresponds to each point of `path`.
    fn fit_fold_points(
        &self,
        fold: &Design,
        path: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Option<Point>>> {
        let fitted =
            fold.validate().is_ok().then(|| self.method.fit_fold(fold, path, &CancellationOnly(monitor)));
        Ok(fill_null_models(fold, path, fitted.transpose()?))
    }

    /// Evaluates the candidates of `path` on each fold, or on the validation rows.
    pub(super) fn evaluate_path(
        &self,
        design: &Design,
        path: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Vec<FoldResult>> {
        match self.criterion {
            SelectionCriterion::Folds(folds) if let Some(stream) = design.data().stream() => {
                self.evaluate_streamed_folds(design, stream, folds, path, monitor)
            }
            SelectionCriterion::Folds(folds) => {
                map_folds(design, folds, "cross-validation", monitor, |fold, held_out_rows| {
                    let points = self.fit_fold_points(fold, path, monitor)?;
                    Ok(self.evaluate_points(
                        fold,
                        held_out_rows,
                        &points.iter().map(Option::as_ref).collect::<Vec<_>>(),
                    ))
                })
            }
            SelectionCriterion::Validation(held_out_rows) => Ok(vec![self.evaluate_points(
                design,
                held_out_rows,
                &Vec::from_iter(path.points.iter().map(Some)),
            )]),
            SelectionCriterion::Criterion(_) | SelectionCriterion::MethodScore => Ok(Vec::new()),
        }
    }

    /// Evaluates `extended_path`. If it only appends λ values to `path`, the `fold_results` of `path` are reused.
    pub(super) fn evaluate_extended_path(
        &self,
        design: &Design,
        mut fold_results: Vec<FoldResult>,
        path: &Path,
        extended_path: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Vec<FoldResult>> {
        let has_same_lambda = |(a, b): (&Point, &Point)| {
            a.hyperparameters.lambda.is_some() && a.hyperparameters == b.hyperparameters
        };
        if !path.points.iter().zip(&extended_path.points).all(has_same_lambda) {
            return self.evaluate_path(design, extended_path, monitor);
        }
        let extension = Path::new(extended_path.points[path.points.len()..].to_vec());
        for (result, appended) in
            fold_results.iter_mut().zip(self.evaluate_path(design, &extension, monitor)?)
        {
            result.fits.resize(result.errors.len(), None);
            result.fits.extend(appended.fits);
            result.errors.extend(appended.errors);
            result.features.extend(appended.features);
        }
        Ok(fold_results)
    }

    /// Cross-validates with all folds sharing each pass over the rows.
    fn evaluate_streamed_folds(
        &self,
        design: &Design,
        stream: &Stream,
        folds: &Folds,
        path: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Vec<FoldResult>> {
        let splits: Vec<_> = folds
            .list_usable_folds(design.rows())
            .into_iter()
            .map(|fold| folds.split(design.rows(), fold))
            .collect();
        let designs =
            splits.iter().map(|split| design.for_rows(&split.training_rows)).collect::<Result<Vec<_>>>()?;
        let valid_designs: Vec<&Design> = designs.iter().filter(|fold| fold.validate().is_ok()).collect();
        let mut fold_paths =
            self.method.fit_streamed_folds(design, &valid_designs, path, monitor)?.into_iter();
        let take_points = |fold: &Design| {
            fill_null_models(fold, path, fold.validate().ok().and_then(|()| fold_paths.next()))
        };
        let fold_points: Vec<_> = designs.iter().map(take_points).collect();
        let null_fits: Vec<_> = designs.iter().map(Design::null_fit).collect();
        let mut queries = Vec::new();
        for ((split, points), null_fit) in splits.iter().zip(&fold_points).zip(&null_fits) {
            let fits = points.iter().flatten().map(|point| &point.fit).chain([null_fit]);
            queries.extend(fits.map(|fit| (&split.held_out_rows[..], fit)));
        }
        let mut errors = design.data().average_over_stream(stream, &queries, Quantity::Deviance)?.into_iter();
        let build_result = |(split, points): (&Split, &Vec<Option<Point>>)| {
            let points = Vec::from_iter(points.iter().map(Option::as_ref));
            self.build_fold_result(design.data().sum_weights(&split.held_out_rows), &points, &mut errors)
        };
        Ok(splits.iter().zip(&fold_points).map(build_result).collect())
    }

    /// Evaluates `points`, which were fitted on `design`, and the null model on `held_out_rows`.
    fn evaluate_points(
        &self,
        design: &Design,
        held_out_rows: &[u32],
        points: &[Option<&Point>],
    ) -> FoldResult {
        let null_fit = design.null_fit();
        let fits: Vec<&Fit> = points.iter().flatten().map(|point| &point.fit).chain([&null_fit]).collect();
        self.build_fold_result(
            design.data().sum_weights(held_out_rows),
            points,
            &mut design.data().compute_held_out_errors(held_out_rows, &fits).into_iter(),
        )
    }

    /// Takes from `errors` one for each of the `points` that exist, and then that of the null model.
    fn build_fold_result(
        &self,
        weight: f64,
        points: &[Option<&Point>],
        errors: &mut impl Iterator<Item = f64>,
    ) -> FoldResult {
        let copy_features = |point: &Option<&Point>| {
            point.filter(|_| self.refit).map_or(Vec::new(), |point| point.features.clone())
        };
        let cached_fits = points.iter().scan(0, |coefficient_count, point| {
            *coefficient_count += point.map_or(0, |point| point.fit.coefficients.iter().map(Vec::len).sum());
            (*coefficient_count <= MAX_CACHED_COEFFICIENTS).then(|| point.map(|point| point.fit.clone()))
        });
        FoldResult {
            fits: cached_fits.collect(),
            weight,
            errors: points.iter().map(|point| point.and_then(|_| errors.next())).collect(),
            null_error: errors.next().expect("the last error is that of the null model"),
            features: points.iter().map(copy_features).collect(),
        }
    }
}

/// Returns the point on `fold` for each point of `path`. `fitted` is `None` if the fold had nothing to fit.
///
/// An empty candidate maps to the null model, although the fold might select features at its λ.
fn fill_null_models(fold: &Design, path: &Path, fitted: Option<Vec<Option<Point>>>) -> Vec<Option<Point>> {
    let null_point = Point { fit: fold.null_fit(), ..Point::default() };
    let Some(mut points) = fitted else { return vec![Some(null_point); path.points.len()] };
    points.resize(path.points.len(), None);
    for (point, candidate) in points.iter_mut().zip(&path.points) {
        if candidate.features.is_empty() {
            *point = Some(null_point.clone());
        }
    }
    points
}
