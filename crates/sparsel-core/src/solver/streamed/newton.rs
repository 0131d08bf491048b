//! The loop of passes, and the cache of Hessians that problems share.

use std::ops::ControlFlow;

use faer::MatMut;
use rayon::prelude::*;

use super::problem::{ProblemStatus, StreamedProblem};
use super::transform::CoordinateTransform;
use crate::data::passes::{ModelQuery, PassRequest, Quantity, Stream};
use crate::design::Design;
use crate::error::{Error, Result};
use crate::linalg::kernels::{sum_elementwise, update_elementwise};
use crate::linalg::mirror_lower_triangle;
use crate::monitor::Monitor;
use crate::solver::subproblem::DenseSubproblem;

/// One pass computes at most this many Hessians on all rows, or on single folds, and fewer if they would hold more
/// than `MAX_HESSIAN_VALUES` values.
const MAX_SHARED_HESSIANS: usize = 8;
const MAX_FOLD_HESSIANS: usize = 64;
const MAX_HESSIAN_VALUES: usize = 1 << 23;
/// A problem that is unfinished after this many passes depends on few rows, as when classes are nearly separated.
/// Another fold's Hessian is then a poor approximation, so each fold's are computed on its rows, and more of them.
const MAX_SHARED_PASSES: usize = 6;

/// The mean loss's Hessian at some coefficients.
#[derive(Clone)]
struct CachedHessian {
    /// The transform of the fold on whose rows it was computed, or `None` for all training rows.
    transform_index: Option<usize>,
    coefficients: Vec<f64>,
    hessian: Vec<f64>,
}

/// Solves problems on one design and its folds.
pub(super) struct StreamedNewton<'a> {
    design: &'a Design<'a>,
    stream: &'a Stream<'a>,
    /// Each coefficient's weight in distances: the mean square of its column.
    metric: Vec<f64>,
    /// The latest first.
    cached_hessians: Vec<CachedHessian>,
}

impl<'a> StreamedNewton<'a> {
    pub fn new(design: &'a Design<'a>, stream: &'a Stream<'a>) -> Self {
        let data = design.data();
        let centres = &design.scaling().centres;
        let moments = data.compute_moments(design.rows());
        let mean_square = |column: usize| {
            moments.covariance(column, column) + (moments.mean(column) - centres[column]).powi(2)
        };
        let metric = Vec::from_iter((0..data.column_count()).map(mean_square).chain([1.0]))
            .repeat(data.loss.properties().response_count);
        Self { design, stream, metric, cached_hessians: Vec::new() }
    }

    /// Runs passes until every problem is finished, or until `inspect`, which is called between passes, breaks.
    pub fn solve(
        &mut self,
        transforms: &[CoordinateTransform],
        problems: &mut [StreamedProblem],
        monitor: &dyn Monitor,
        mut inspect: impl FnMut(&[StreamedProblem]) -> ControlFlow<()>,
    ) -> Result<()> {
        let is_unfinished =
            |problem: &StreamedProblem| !matches!(problem.status, ProblemStatus::Finished { .. });
        let mut pass_count = 0;
        while inspect(problems).is_continue() && problems.iter().any(is_unfinished) {
            monitor.check_cancelled()?;
            self.propose_steps(transforms, problems, monitor)?;
            self.run_pass(transforms, problems, pass_count >= MAX_SHARED_PASSES)?;
            pass_count += 1;
        }
        Ok(())
    }

    /// Gives a trial point to each unfinished problem that has none. Adjacent problems with the same Hessian share
    /// its factorisation.
    fn propose_steps(
        &self,
        transforms: &[CoordinateTransform],
        problems: &mut [StreamedProblem],
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let awaiting_step =
            problems.iter_mut().filter(|problem| problem.status == ProblemStatus::AwaitingStep);
        let assignments = awaiting_step.map(|problem| {
            Ok((self.find_nearest_hessian(&transforms[problem.transform_index], problem)?, problem))
        });
        let mut assignments: Vec<_> = assignments.collect::<Result<_>>()?;
        let runs =
            assignments.par_chunk_by_mut(|a, b| (a.0, a.1.transform_index) == (b.0, b.1.transform_index));
        runs.try_for_each(|run| {
            let (hessian_index, first) = &run[0];
            let transform = &transforms[first.transform_index];
            let hessian = &self.cached_hessians[*hessian_index].hessian;
            let mut model =
                DenseSubproblem::new(transform.transform_hessian(hessian).as_ref(), &first.blocks);
            run.iter_mut().try_for_each(|(_, problem)| problem.propose_step(transform, &mut model, monitor))
        })
    }

    /// Evaluates every trial point, and computes new Hessians at some of them: on their folds' rows if
    /// `uses_fold_rows`, and otherwise on all rows.
    fn run_pass(
        &mut self,
        transforms: &[CoordinateTransform],
        problems: &mut [StreamedProblem],
        uses_fold_rows: bool,
    ) -> Result<()> {
        let mut evaluated_problems = Vec::new();
        let mut candidates = Vec::new();
        let mut queries = Vec::new();
        let get_partitions = |transform_index: Option<usize>| {
            transform_index.map_or(self.design, |index| transforms[index].design).rows()
        };
        let build_query = |transform_index, candidate: &CachedHessian, quantity| ModelQuery {
            partitions: get_partitions(transform_index).to_vec(),
            coefficients: candidate.coefficients.clone(),
            quantity,
        };
        for problem in problems {
            let ProblemStatus::AwaitingEvaluation(trial) = &problem.status else { continue };
            let coefficients = transforms[problem.transform_index].compute_coefficients(trial);
            let candidate = CachedHessian {
                transform_index: uses_fold_rows.then_some(problem.transform_index),
                coefficients,
                hessian: Vec::new(),
            };
            queries.push(build_query(Some(problem.transform_index), &candidate, Quantity::Gradient));
            candidates.push(candidate);
            evaluated_problems.push(problem);
        }
        let coefficient_count = self.metric.len();
        let max_count = (MAX_HESSIAN_VALUES / (coefficient_count * coefficient_count))
            .clamp(1, if uses_fold_rows { MAX_FOLD_HESSIANS } else { MAX_SHARED_HESSIANS });
        let chosen = self.select_farthest_points(&candidates, max_count);
        queries.extend(chosen.iter().map(|&index| {
            build_query(candidates[index].transform_index, &candidates[index], Quantity::Hessian)
        }));

        let request = PassRequest { centres: self.design.scaling().centres.clone(), queries };
        let mut results = self.stream.runner.run_pass(request)?.results;
        let hessians = results.split_off(evaluated_problems.len());
        let mut is_accepted = Vec::with_capacity(evaluated_problems.len());
        for (problem, result) in evaluated_problems.into_iter().zip(&results) {
            is_accepted.push(problem.accept_or_backtrack(&transforms[problem.transform_index], result));
        }
        for (index, result) in chosen.into_iter().zip(hessians).filter(|&(index, _)| is_accepted[index]) {
            let weight = self.design.data().sum_weights(get_partitions(candidates[index].transform_index));
            let mut hessian = result.derivatives;
            update_elementwise(&mut hessian, [], move |sum, []| sum / weight);
            mirror_lower_triangle(MatMut::from_column_major_slice_mut(
                &mut hessian,
                coefficient_count,
                coefficient_count,
            ));
            self.cached_hessians.insert(0, CachedHessian { hessian, ..candidates[index].clone() });
        }
        // Only the oldest of this pass's kind are evicted, so a shared Hessian always remains as a fallback.
        let mut position = 0;
        self.cached_hessians.retain(|cached| {
            position += usize::from(cached.transform_index.is_some() == uses_fold_rows);
            cached.transform_index.is_some() != uses_fold_rows || position <= 2 * max_count
        });
        Ok(())
    }

    /// Returns the indices of up to `max_count` of `candidates` by farthest-point sampling: each is as far as
    /// possible from the cached Hessians and from those before it.
    fn select_farthest_points(&self, candidates: &[CachedHessian], max_count: usize) -> Vec<usize> {
        let mut distances = vec![f64::INFINITY; candidates.len()];
        let update_distances = |distances: &mut [f64], cached: &CachedHessian| {
            for (distance, candidate) in distances
                .iter_mut()
                .zip(candidates)
                .filter(|(_, candidate)| candidate.transform_index == cached.transform_index)
            {
                *distance =
                    distance.min(self.compute_distance(&candidate.coefficients, &cached.coefficients));
            }
        };
        for cached in &self.cached_hessians {
            update_distances(&mut distances, cached);
        }
        let select_farthest = || {
            let index = (0..distances.len())
                .filter(|&index| distances[index] > 0.0)
                .max_by(|&a, &b| distances[a].total_cmp(&distances[b]))?;
            update_distances(&mut distances, &candidates[index]);
            Some(index)
        };
        std::iter::from_fn(select_farthest).take(max_count).collect()
    }

    /// Returns the index of the cached Hessian nearest to the best point of `problem`, among those that it may use.
    fn find_nearest_hessian(
        &self,
        transform: &CoordinateTransform,
        problem: &StreamedProblem,
    ) -> Result<usize> {
        let coefficients = transform.compute_coefficients(problem.theta());
        let usable = self.cached_hessians.iter().enumerate().filter(|(_, cached)| {
            cached.transform_index.is_none_or(|index| index == problem.transform_index)
        });
        let distances =
            usable.map(|(index, cached)| (index, self.compute_distance(&cached.coefficients, &coefficients)));
        let nearest = distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index);
        nearest.ok_or_else(|| {
            Error::InvalidArgument("the likelihood overflows; rescale the target or the offset".into())
        })
    }

    /// Returns an estimate of the mean squared difference between two models' predictors.
    fn compute_distance(&self, a: &[f64], b: &[f64]) -> f64 {
        sum_elementwise([a, b, &self.metric], |[a, b, weight]| [weight * (a - b) * (a - b)])[0]
    }
}
