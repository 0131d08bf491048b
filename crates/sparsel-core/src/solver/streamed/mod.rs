//! The proximal Newton method on streamed rows, for many λ values and folds at once.
//!
//! Each pass evaluates the loss and gradient of every unfinished problem at its trial point, which is all that the
//! KKT conditions need. Hessians cost more and affect only the rate of convergence, so the pass computes them at a
//! few well-separated trial points, and each problem uses the nearest.

mod transform;
mod problem;
mod newton;

use std::ops::ControlFlow;

use self::newton::StreamedNewton;
use self::problem::StreamedProblem;
use self::transform::CoordinateTransform;
use super::solution::Solution;
use crate::data::passes::Stream;
use crate::design::Design;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::penalty::ElasticNetPenalty;
use crate::point::Point;

/// The streamed counterpart of [`super::PathwiseSolver`].
pub(crate) struct StreamedPathSolver<'a> {
    transform: CoordinateTransform<'a>,
    penalty: ElasticNetPenalty,
    newton: StreamedNewton<'a>,
    /// The problem last solved, whose point is the warm start of the next ones.
    latest: StreamedProblem,
    /// The smallest λ that selects nothing.
    pub lambda_max: f64,
}

impl<'a> StreamedPathSolver<'a> {
    /// Starts from the model with only the unpenalised features.
    pub fn new(
        design: &'a Design<'a>,
        stream: &'a Stream<'a>,
        penalty: ElasticNetPenalty,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let transform = CoordinateTransform::new(design, &design.scaling().centres);
        let mut newton = StreamedNewton::new(design, stream);
        let mut problems = [StreamedProblem::with_penalized_fixed(&transform, &penalty)];
        newton
            .solve(std::slice::from_ref(&transform), &mut problems, monitor, |_| ControlFlow::Continue(()))?;
        let [latest] = problems;
        Ok(Self { lambda_max: latest.compute_lambda_max(&transform), transform, penalty, newton, latest })
    }

    /// Warm-starts from `solution`.
    pub fn warm_start_from(&mut self, solution: &Solution) {
        self.latest = StreamedProblem::new(&self.transform, 0, &self.penalty, solution, 0.0);
    }

    /// Solves each of `lambdas` to `tolerance`, relative to λα, until `visit` breaks.
    pub fn solve_path(
        &mut self,
        lambdas: &[f64],
        tolerance: f64,
        monitor: &dyn Monitor,
        mut visit: impl FnMut(Solution) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut problems: Vec<_> = lambdas
            .iter()
            .map(|&lambda| self.latest.warm_start_at(&self.transform, lambda, tolerance))
            .collect();
        let mut visited_count = 0;
        self.newton.solve(std::slice::from_ref(&self.transform), &mut problems, monitor, |problems| {
            while let Some(solution) =
                problems.get(visited_count).and_then(|problem| problem.build_solution(&self.transform))
            {
                visited_count += 1;
                visit(solution)?;
            }
            ControlFlow::Continue(())
        })?;
        if let Some(last) = visited_count.checked_sub(1) {
            self.latest = problems.swap_remove(last);
        }
        Ok(())
    }
}

/// Returns, for each of `folds` of `design`, the optimum at the λ of each of `points`, which are the warm starts.
/// `get_penalty` takes the indices of a fold and of a point.
pub(crate) fn solve_streamed_folds(
    design: &Design,
    stream: &Stream,
    folds: &[&Design],
    points: &[(f64, &Point)],
    get_penalty: impl Fn(usize, usize) -> ElasticNetPenalty,
    tolerance: f64,
    monitor: &dyn Monitor,
) -> Result<Vec<Vec<Solution>>> {
    let transforms: Vec<_> =
        folds.iter().map(|fold| CoordinateTransform::new(fold, &design.scaling().centres)).collect();
    let mut problems = Vec::new();
    for (fold_index, transform) in transforms.iter().enumerate() {
        let build_problem = |(point_index, &(lambda, point))| {
            StreamedProblem::new(
                transform,
                fold_index,
                &get_penalty(fold_index, point_index),
                &Solution::from_point(transform.design, point, lambda),
                tolerance,
            )
        };
        problems.extend(points.iter().enumerate().map(build_problem));
    }
    StreamedNewton::new(design, stream)
        .solve(&transforms, &mut problems, monitor, |_| ControlFlow::Continue(()))?;
    let solution = |problem: &StreamedProblem| problem.build_solution(&transforms[problem.transform_index]);
    Ok(problems.chunks(points.len().max(1)).map(|fold| fold.iter().filter_map(solution).collect()).collect())
}
