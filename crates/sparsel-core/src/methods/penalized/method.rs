//! [`Penalized`] as a [`Method`]: its path on all rows, and the same λ values on each fold.

use rayon::prelude::*;

use super::grid::{PathStoppingRule, PathTarget};
use super::settings::{Grid, Penalized};
use super::subpath::Subpath;
use super::{degrees_of_freedom, get_l1_ratio, get_lambda, grid, relax};
use crate::data::{Access, RidgeSolver};
use crate::design::Design;
use crate::error::{Error, Result};
use crate::loss::LossProperties;
use crate::methods::unpenalized::Unpenalized;
use crate::monitor::{CancellationOnly, Monitor};
use crate::path::{Method, Note, Path};
use crate::penalty::{ElasticNetPenalty, PenaltyWeights, is_unpenalized_feature};
use crate::point::{Hyperparameters, Point};
use crate::solver::{Solution, choose_ridge_solver, refit, solve_streamed_folds};

/// Returns the runs of `points` that have the same `l1_ratio`.
fn split_subpaths(points: &[Point]) -> impl Iterator<Item = &[Point]> {
    points.chunk_by(|a, b| a.hyperparameters.l1_ratio == b.hyperparameters.l1_ratio)
}

impl Penalized {
    pub(super) fn build_penalty(&self, l1_ratio: f64, weights: &PenaltyWeights) -> ElasticNetPenalty {
        ElasticNetPenalty { l1_ratio, non_negative: self.non_negative, weights: weights.clone() }
    }

    /// Whether the problem at `lambda` is plain least squares or maximum likelihood.
    pub(super) fn is_unpenalized(&self, design: &Design, lambda: f64) -> bool {
        !self.non_negative
            && (lambda == 0.0
                || design.iter_usable_features().all(|feature| is_unpenalized_feature(design, feature)))
    }

    /// Returns the `l1_ratio` with which folds refit `subpath`. Where every gradient is zero, an automatic grid has
    /// only the model without penalised features. Ridge reaches that model in a fold at no finite λ, but the lasso
    /// does.
    fn choose_fold_l1_ratio(&self, design: &Design, subpath: &[Point]) -> f64 {
        let is_null =
            |point: &Point| point.features.iter().all(|&feature| is_unpenalized_feature(design, feature));
        let l1_ratio = get_l1_ratio(&subpath[0]);
        let is_null_ridge =
            l1_ratio == 0.0 && !matches!(self.grid, Grid::Given(_)) && subpath.iter().all(is_null);
        if is_null_ridge { 1.0 } else { l1_ratio }
    }

    pub(super) fn is_too_large(&self, point: &Point) -> bool {
        self.max_size.is_some_and(|max_size| point.features.len() > max_size)
    }

    /// Returns the path for one `penalty`. An automatic grid is lengthened by `extension_count` extensions.
    fn fit_subpath(
        &self,
        design: &Design,
        penalty: ElasticNetPenalty,
        extension_count: usize,
        monitor: &dyn Monitor,
    ) -> Result<Path> {
        let mut subpath = Subpath::new(design, penalty, monitor)?;
        let mut path = match &self.grid {
            Grid::Size(size) => PathTarget::Size(*size).solve_path(&mut subpath, monitor)?,
            Grid::Budget(budget) => PathTarget::Budget(*budget).solve_path(&mut subpath, monitor)?,
            Grid::Given(lambdas) => {
                let mut lambdas = lambdas.clone();
                lambdas.sort_by(|a, b| b.total_cmp(a));
                lambdas.dedup();
                self.solve_until(subpath, &lambdas, monitor, |_| false)?
            }
            Grid::Automatic => {
                let stopping_rule = PathStoppingRule::new(design, extension_count);
                let lambdas = stopping_rule.build_grid(&subpath);
                self.solve_until(subpath, &lambdas, monitor, |points| stopping_rule.should_stop(points))?
            }
        };
        path.points.retain(|point| !self.is_too_large(point));
        if self.relax {
            path.points = relax::relax_points(design, path.points, monitor)?;
            relax::update_train_errors(design, &mut path.points);
        }
        Ok(path)
    }

    /// Returns the path down `lambdas`, until it `has_ended` or a model exceeds `max_size`.
    fn solve_until(
        &self,
        mut subpath: Subpath,
        lambdas: &[f64],
        monitor: &dyn Monitor,
        has_ended: impl Fn(&[Point]) -> bool + Sync,
    ) -> Result<Path> {
        let is_last = |points: &[Point]| self.is_too_large(&points[points.len() - 1]) || has_ended(points);
        // A path of limited size seldom reaches a second segment, and several subpaths already run in parallel.
        let points = if self.max_size.is_none() && self.l1_ratios.len() == 1 {
            subpath.solve_segments(lambdas, self.tolerance, monitor, is_last)?
        } else {
            subpath.solve_path(lambdas, self.tolerance, monitor, is_last)?
        };
        Ok(Path::new(points))
    }

    fn fit_all_subpaths(
        &self,
        design: &Design,
        extension_count: usize,
        monitor: &dyn Monitor,
    ) -> Result<Path> {
        let lambda_count =
            if let Grid::Given(lambdas) = &self.grid { lambdas.len() } else { grid::DEFAULT_POINT_COUNT };
        monitor.begin("path", (lambda_count * self.l1_ratios.len()) as u64);
        let weights = self.weighting.compute_weights(design, &CancellationOnly(monitor))?;
        let subpaths = self.l1_ratios.par_iter().map(|&l1_ratio| {
            self.fit_subpath(design, self.build_penalty(l1_ratio, &weights), extension_count, monitor)
        });
        let mut path = Path::default();
        for subpath in subpaths.collect::<Vec<_>>() {
            let Path { points, notes, .. } = subpath?;
            path.points.extend(points);
            path.notes.extend(notes);
        }
        if path.points.is_empty() {
            return Err(Error::InvalidArgument("every model on the path has more features than the largest size allowed; raise it, or raise lambda".into()));
        }
        Ok(path)
    }
}

impl Method for Penalized {
    fn get_required_access(&self, properties: LossProperties) -> Access {
        let has_unpenalized_fit = match &self.grid {
            Grid::Automatic | Grid::Size(_) => false,
            Grid::Given(lambdas) => lambdas.contains(&0.0),
            Grid::Budget(_) => true,
        };
        let can_use_passes = properties.is_row_separable && !self.relax && !has_unpenalized_fit;
        Access::for_unpenalized_fit(properties).min(if can_use_passes {
            Access::Passes
        } else {
            Access::Rows
        })
    }

    fn fit_path(&self, design: &Design, monitor: &dyn Monitor) -> Result<Path> {
        if self.is_unpenalized(design, 1.0) {
            let mut path = Unpenalized.fit_path(design, monitor)?;
            path.points[0].hyperparameters =
                Hyperparameters { lambda: Some(0.0), l1_ratio: self.l1_ratios.first().copied(), gamma: None };
            return Ok(path);
        }
        self.fit_all_subpaths(design, 0, monitor)
    }

    fn fit_fold(&self, fold: &Design, path: &Path, monitor: &dyn Monitor) -> Result<Vec<Option<Point>>> {
        let weights = self.weighting.compute_weights(fold, &CancellationOnly(monitor))?;
        let mut fold_points = Vec::with_capacity(path.points.len());
        for requested_points in split_subpaths(&path.points) {
            let mut lambdas: Vec<f64> = requested_points.iter().map(get_lambda).collect();
            lambdas.dedup();
            let mut subpath = Subpath::new(
                fold,
                self.build_penalty(self.choose_fold_l1_ratio(fold, requested_points), &weights),
                monitor,
            )?;
            let mut points = subpath.solve_path(&lambdas, self.tolerance, monitor, |_| false)?;
            for point in &mut points {
                point.hyperparameters.l1_ratio = requested_points[0].hyperparameters.l1_ratio;
            }
            if self.relax {
                points = relax::relax_points(fold, points, monitor)?;
            }
            let mut solved = points.into_iter().peekable();
            for requested in requested_points {
                while solved.next_if(|point| get_lambda(point) > get_lambda(requested)).is_some() {}
                // An uncertified point would make the cross-validated error uncertified too.
                fold_points.push(
                    solved
                        .next_if(|point| point.hyperparameters == requested.hyperparameters)
                        .filter(|point| point.certified || !requested.certified),
                );
            }
        }
        Ok(fold_points)
    }

    fn fit_streamed_folds(
        &self,
        design: &Design,
        folds: &[&Design],
        path: &Path,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<Option<Point>>>> {
        let stream = design.data().stream().expect("only streamed folds are fitted together");
        let warm_starts = Vec::from_iter(path.points.iter().map(|point| (get_lambda(point), point)));
        let mut l1_ratios = Vec::with_capacity(path.points.len());
        for subpath in split_subpaths(&path.points) {
            l1_ratios.extend(std::iter::repeat_n(self.choose_fold_l1_ratio(design, subpath), subpath.len()));
        }
        let weights =
            folds.iter().map(|fold| self.weighting.compute_weights(fold, &CancellationOnly(monitor)));
        let weights = weights.collect::<Result<Vec<_>>>()?;
        let get_penalty = |fold_index: usize, point_index: usize| {
            self.build_penalty(l1_ratios[point_index], &weights[fold_index])
        };
        let build_fold_points = |(solutions, fold): (Vec<Solution>, &&Design)| {
            let solved = solutions.into_iter().zip(&path.points);
            let build_fold_point = |(solution, requested): (Solution, &Point)| {
                (solution.certified || !requested.certified)
                    .then(|| Point { hyperparameters: requested.hyperparameters, ..solution.to_point(fold) })
            };
            solved.map(build_fold_point).collect()
        };
        Ok(solve_streamed_folds(design, stream, folds, &warm_starts, get_penalty, self.tolerance, monitor)?
            .into_iter()
            .zip(folds)
            .map(build_fold_points)
            .collect())
    }

    fn extend_path(
        &self,
        design: &Design,
        path: &Path,
        best_index: usize,
        monitor: &dyn Monitor,
    ) -> Result<Option<Path>> {
        let best = &path.points[best_index];
        let subpath = split_subpaths(&path.points)
            .find(|subpath| subpath[0].hyperparameters.l1_ratio == best.hyperparameters.l1_ratio);
        let unrelaxed_points: Vec<&Point> = subpath
            .into_iter()
            .flatten()
            .filter(|point| point.hyperparameters.gamma.is_none_or(|gamma| gamma == 1.0))
            .collect();
        let Some(extension_count) = grid::choose_extension_count(design, &unrelaxed_points, get_lambda(best))
            .filter(|_| self.grid == Grid::Automatic)
        else {
            return Ok(None);
        };
        Ok(Some(self.fit_all_subpaths(design, extension_count, monitor)?)
            .filter(|longer| longer.points.len() > path.points.len()))
    }

    fn polish(
        &self,
        design: &Design,
        point: &Point,
        _: &mut Vec<Note>,
        monitor: &dyn Monitor,
    ) -> Result<Point> {
        if self.is_unpenalized(design, get_lambda(point))
            && design.coordinate_count() < design.observation_count()
        {
            let (exact, _) = refit(design, &design.iter_usable_features().collect::<Vec<_>>(), monitor)?;
            return Ok(Point { hyperparameters: point.hyperparameters, ..exact });
        }
        let penalty = self.build_penalty(
            get_l1_ratio(point),
            &self.weighting.compute_weights(design, &CancellationOnly(monitor))?,
        );
        // Every point of such a path was checked to full accuracy.
        if choose_ridge_solver(design, &penalty) == RidgeSolver::Kernel && point.certified {
            return Ok(point.clone());
        }
        let polished = Subpath::with_iterative_engine(design, penalty, monitor)?.refine(
            point,
            self.tolerance,
            monitor,
        )?;
        match point.hyperparameters.gamma {
            Some(gamma) => relax::relax_point_exactly(design, polished, gamma, monitor),
            None => Ok(polished),
        }
    }

    fn select_from_subsample(&self, subsample: &Design, monitor: &dyn Monitor) -> Result<Vec<u32>> {
        if self.needs_equalizing(subsample) {
            self.select_equalized(subsample, monitor)
        } else {
            Ok(self.fit_path(subsample, monitor)?.into_last_features())
        }
    }

    fn compute_degrees_of_freedom(
        &self,
        design: &Design,
        points: &[Point],
        monitor: &dyn Monitor,
    ) -> Result<Vec<f64>> {
        degrees_of_freedom::compute_degrees_of_freedom(
            design,
            &self.weighting.compute_weights(design, &CancellationOnly(monitor))?,
            points,
            monitor,
        )
    }
}
