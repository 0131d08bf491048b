//! The path of one `l1_ratio` along a list of λ values, by whichever engine suits the design.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use super::get_lambda;
use crate::data::RidgeSolver;
use crate::design::Design;
use crate::error::Result;
use crate::monitor::{CancellationOnly, Monitor};
use crate::penalty::ElasticNetPenalty;
use crate::point::{Hyperparameters, Point};
use crate::solver::{
    FINAL_TOLERANCE, KernelRidge, PathwiseSolver, Solution, StreamedPathSolver, choose_ridge_solver,
    find_split_index,
};

/// Finds the optimum at each λ.
enum Engine<'a> {
    Pathwise(Box<PathwiseSolver<'a>>),
    Streamed(Box<StreamedPathSolver<'a>>),
    KernelRidge(Box<KernelRidge<'a>>),
}

/// The engine for one `l1_ratio`, with what it needs to label its points.
pub(super) struct Subpath<'a> {
    pub design: &'a Design<'a>,
    engine: Engine<'a>,
    pub penalty: ElasticNetPenalty,
}

impl<'a> Subpath<'a> {
    /// Returns the subpath with the fastest engine.
    pub fn new(design: &'a Design<'a>, penalty: ElasticNetPenalty, monitor: &dyn Monitor) -> Result<Self> {
        if choose_ridge_solver(design, &penalty) != RidgeSolver::Kernel {
            return Self::with_iterative_engine(design, penalty, monitor);
        }
        Ok(Self {
            design,
            engine: Engine::KernelRidge(Box::new(KernelRidge::new(design, &penalty, monitor)?)),
            penalty,
        })
    }

    /// Returns the subpath with an engine that can be warm-started.
    pub fn with_iterative_engine(
        design: &'a Design<'a>,
        penalty: ElasticNetPenalty,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let engine = match design.data().stream() {
            Some(stream) => {
                Engine::Streamed(Box::new(StreamedPathSolver::new(design, stream, penalty.clone(), monitor)?))
            }
            None => Engine::Pathwise(Box::new(PathwiseSolver::new(design, penalty.clone(), monitor)?)),
        };
        Ok(Self { design, engine, penalty })
    }

    /// The smallest λ that selects nothing.
    pub fn lambda_max(&self) -> f64 {
        match &self.engine {
            Engine::Pathwise(solver) => solver.lambda_max,
            Engine::Streamed(solver) => solver.lambda_max,
            Engine::KernelRidge(solver) => solver.lambda_max,
        }
    }

    /// Returns the points at `lambdas`, up to and including the first for which `is_last` of all so far holds.
    pub fn solve_path(
        &mut self,
        lambdas: &[f64],
        tolerance: f64,
        monitor: &dyn Monitor,
        mut is_last: impl FnMut(&[Point]) -> bool,
    ) -> Result<Vec<Point>> {
        let design = self.design;
        let l1_ratio = Some(self.penalty.l1_ratio);
        let mut points = Vec::new();
        let mut visit = |lambda: f64, point: Point| {
            points.push(Point {
                hyperparameters: Hyperparameters { lambda: Some(lambda), l1_ratio, gamma: None },
                ..point
            });
            monitor.advance(1);
            if is_last(&points) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let visit_solution = |solution: Solution| visit(solution.lambda, solution.to_point(design));
        match &mut self.engine {
            Engine::Pathwise(solver) => solver.solve_path(lambdas, tolerance, monitor, visit_solution)?,
            Engine::Streamed(solver) => solver.solve_path(lambdas, tolerance, monitor, visit_solution)?,
            Engine::KernelRidge(solver) => {
                for (&lambda, mut point) in
                    lambdas.iter().zip(solver.solve_path(lambdas, tolerance.min(FINAL_TOLERANCE), monitor)?)
                {
                    if !point.certified {
                        point.hyperparameters.lambda = Some(lambda);
                        point = Self::with_iterative_engine(design, self.penalty.clone(), monitor)?
                            .refine(&point, tolerance, monitor)?;
                    }
                    if visit(lambda, point).is_break() {
                        break;
                    }
                }
            }
        }
        Ok(points)
    }

    /// As [`Self::solve_path`], but splits `lambdas` into two segments and solves them in parallel. The second
    /// segment reaches its first λ by low-accuracy continuation steps. `is_last` may read only the first point and
    /// the last two.
    pub fn solve_segments(
        mut self,
        lambdas: &[f64],
        tolerance: f64,
        monitor: &dyn Monitor,
        is_last: impl Fn(&[Point]) -> bool + Sync,
    ) -> Result<Vec<Point>> {
        let design = self.design;
        let penalty = self.penalty.clone();
        let (Engine::Pathwise(solver), Some(split_index)) = (&self.engine, find_split_index(design, lambdas))
        else {
            return self.solve_path(lambdas, tolerance, monitor, is_last);
        };
        let mut second_subpath =
            Self { design, engine: Engine::Pathwise(Box::new(solver.clone_state())), penalty };
        // Both segments begin with the first λ, which `is_last` measures from.
        let second_lambdas = [&lambdas[..1], &lambdas[split_index..]].concat();
        let segment_monitor = SegmentMonitor { monitor, has_path_ended: AtomicBool::new(false) };
        let solve_first_segment = || {
            let points = self.solve_path(&lambdas[..split_index], tolerance, monitor, &is_last);
            drop(self);
            segment_monitor.has_path_ended.store(points.as_deref().map_or(true, &is_last), Ordering::Relaxed);
            points
        };
        let (first, second) = rayon::join(solve_first_segment, || {
            second_subpath.solve_path(&second_lambdas, tolerance, &segment_monitor, &is_last)
        });
        let mut points = first?;
        if !is_last(&points) {
            for point in second?.into_iter().skip(1) {
                points.push(point);
                if is_last(&points) {
                    break;
                }
            }
        }
        Ok(points)
    }

    /// Solves the λ of `point` from that start, to full accuracy if possible and otherwise to `tolerance`.
    pub fn refine(&mut self, point: &Point, tolerance: f64, monitor: &dyn Monitor) -> Result<Point> {
        self.warm_start_from(point);
        let mut solve = |tolerance: f64| {
            Ok(self
                .solve_path(&[get_lambda(point)], tolerance, &CancellationOnly(monitor), |_| true)?
                .remove(0))
        };
        let refined = solve(FINAL_TOLERANCE.min(tolerance))?;
        if refined.certified { Ok(refined) } else { solve(tolerance) }
    }

    /// Warm-starts from `point`, which is on this subpath.
    fn warm_start_from(&mut self, point: &Point) {
        let solution = Solution::from_point(self.design, point, get_lambda(point));
        match &mut self.engine {
            Engine::Pathwise(solver) => solver.warm_start_from(&solution),
            Engine::Streamed(solver) => solver.warm_start_from(&solution),
            Engine::KernelRidge(_) => {}
        }
    }
}

/// Cancels the second segment once the path has ended in the first.
struct SegmentMonitor<'a> {
    monitor: &'a dyn Monitor,
    has_path_ended: AtomicBool,
}

impl Monitor for SegmentMonitor<'_> {
    fn advance(&self, steps: u64) {
        self.monitor.advance(steps);
    }

    fn cancelled(&self) -> bool {
        self.has_path_ended.load(Ordering::Relaxed) || self.monitor.cancelled()
    }
}
