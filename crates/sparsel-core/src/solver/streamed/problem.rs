//! The proximal Newton iteration of one design at one λ, as a state machine that advances between passes.

use super::transform::CoordinateTransform;
use crate::data::passes::QueryResult;
use crate::design::VariableLayout;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::penalty::{Block, ElasticNetPenalty, compute_max_violation};
use crate::solver::line_search::halve_step;
use crate::solver::solution::Solution;
use crate::solver::subproblem::{DenseSubproblem, Subproblem};

/// The error that rounding may leave in a sum over all rows, relative to its terms.
const SUM_ROUNDING: f64 = 1e-13;
/// A problem is abandoned after this many evaluations.
const MAX_EVALUATIONS: usize = 100;

/// One problem, with its best point and its status.
#[derive(Clone)]
pub(super) struct StreamedProblem {
    /// The index of its design's transform.
    pub transform_index: usize,
    penalty: ElasticNetPenalty,
    lambda: f64,
    /// The KKT violation allowed, as a fraction of the penalty's largest gradient.
    tolerance: f64,
    /// The penalty, at `lambda`.
    pub blocks: Vec<Block>,
    /// The best point so far, with its mean loss and that loss's gradient.
    theta: Vec<f64>,
    loss_value: f64,
    gradient: Vec<f64>,
    /// The order of magnitude of the terms that a gradient sums.
    gradient_scale: f64,
    evaluation_count: usize,
    pub status: ProblemStatus,
}

/// What a problem needs next.
#[derive(Clone, PartialEq)]
pub(super) enum ProblemStatus {
    /// This point awaits the next pass.
    AwaitingEvaluation(Vec<f64>),
    /// The best point is known not to be optimal.
    AwaitingStep,
    Finished {
        certified: bool,
    },
}

impl StreamedProblem {
    /// Returns the problem at the λ of `start`, for the `transform` at `transform_index`.
    pub fn new(
        transform: &CoordinateTransform,
        transform_index: usize,
        penalty: &ElasticNetPenalty,
        start: &Solution,
        tolerance: f64,
    ) -> Self {
        let mut theta = vec![0.0; transform.variable_count()];
        for &(variable, value) in &start.values {
            theta[variable as usize] = value;
        }
        Self {
            transform_index,
            penalty: penalty.clone(),
            lambda: start.lambda,
            tolerance,
            blocks: build_scaled_blocks(transform, penalty, start.lambda),
            status: ProblemStatus::AwaitingEvaluation(theta.clone()),
            theta,
            loss_value: f64::INFINITY,
            gradient: Vec::new(),
            gradient_scale: 1.0
                + transform.design.loss().compute_deviance_scale(transform.design.target_mean()),
            evaluation_count: 0,
        }
    }

    /// Returns the problem in which every penalised block is fixed at zero, starting from the null model.
    pub fn with_penalized_fixed(transform: &CoordinateTransform, penalty: &ElasticNetPenalty) -> Self {
        let design = transform.design;
        let layout = VariableLayout::new(design);
        let intercepts =
            design.null_fit().intercepts.into_iter().enumerate().filter(|_| layout.fits_intercept);
        let values = intercepts.map(|(response, intercept)| {
            (layout.get_variable_index(response, layout.coordinate_count) as u32, intercept)
        });
        let start = Solution { lambda: 1.0, values: values.collect(), train_error: 0.0, certified: false };
        let mut problem = Self::new(transform, 0, penalty, &start, 0.0);
        for block in problem.blocks.iter_mut().filter(|block| !block.is_unpenalized()) {
            block.fix_at_zero();
        }
        problem
    }

    /// Returns the problem at another `lambda`, which starts from this one's best point.
    pub fn warm_start_at(&self, transform: &CoordinateTransform, lambda: f64, tolerance: f64) -> Self {
        let mut problem = Self {
            lambda,
            tolerance,
            blocks: build_scaled_blocks(transform, &self.penalty, lambda),
            evaluation_count: 0,
            ..self.clone()
        };
        if !problem.gradient.is_empty() {
            problem.status = problem.check_convergence();
        }
        problem
    }

    /// Returns the smallest λ that selects nothing, if this is the solved problem [`Self::with_penalized_fixed`].
    pub fn compute_lambda_max(&self, transform: &CoordinateTransform) -> f64 {
        self.penalty.compute_lambda_max(transform.design, &self.gradient, self.estimate_rounding())
    }

    /// Returns the best point, once the problem is finished.
    pub fn build_solution(&self, transform: &CoordinateTransform) -> Option<Solution> {
        let ProblemStatus::Finished { certified } = self.status else { return None };
        let layout = VariableLayout::new(transform.design);
        let is_unconstrained = |index: usize| self.blocks[index].is_unconstrained();
        let identify_value = |variable| {
            (
                variable,
                layout.compute_identified_value(transform.design, &self.theta, variable, is_unconstrained),
            )
        };
        let values =
            (0..self.theta.len() as u32).map(identify_value).filter(|&(_, value)| value != 0.0).collect();
        Some(Solution { lambda: self.lambda, values, train_error: 2.0 * self.loss_value, certified })
    }

    /// The best point so far.
    pub fn theta(&self) -> &[f64] {
        &self.theta
    }

    /// Proposes the minimum of the quadratic `model` around the best point.
    pub fn propose_step(
        &mut self,
        transform: &CoordinateTransform,
        model: &mut DenseSubproblem,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let origin = self.theta.clone();
        let gradient = self.gradient.clone();
        let mut trial = origin.clone();
        let tolerance = (0.1 * self.compute_absolute_tolerance()).max(1e-5 * self.compute_max_violation());
        model.minimize(
            Subproblem {
                blocks: &self.build_blocks_without_duplicates(transform),
                origin,
                gradient,
                tolerance,
            },
            &mut trial,
            monitor,
        )?;
        self.status = ProblemStatus::AwaitingEvaluation(trial);
        Ok(())
    }

    /// Accepts the trial point if its `result` lowers the objective, and otherwise halves the step. Returns whether
    /// it was accepted.
    pub fn accept_or_backtrack(&mut self, transform: &CoordinateTransform, result: &QueryResult) -> bool {
        let ProblemStatus::AwaitingEvaluation(trial) =
            std::mem::replace(&mut self.status, ProblemStatus::AwaitingStep)
        else {
            return false;
        };
        let weight = transform.design.data().sum_weights(transform.design.rows());
        let evaluate_penalty =
            |theta: &[f64]| self.blocks.iter().map(|block| block.evaluate(theta)).sum::<f64>();
        let acceptance_threshold = (self.loss_value + evaluate_penalty(&self.theta))
            * (1.0 + 10.0 * SUM_ROUNDING)
            + self.estimate_rounding();
        let is_accepted = result.value.is_finite()
            && result.value / weight + evaluate_penalty(&trial) <= acceptance_threshold;
        self.evaluation_count += 1;
        if is_accepted {
            self.theta = trial;
            self.loss_value = result.value / weight;
            self.gradient =
                transform.transform_gradient(&result.derivatives).iter().map(|sum| sum / weight).collect();
            self.status = self.check_convergence();
        } else if self.evaluation_count < MAX_EVALUATIONS && !self.gradient.is_empty() {
            self.status = ProblemStatus::AwaitingEvaluation(halve_step(&self.theta, &trial));
        } else {
            self.status = ProblemStatus::Finished { certified: false };
        }
        is_accepted
    }

    /// Returns the blocks, with each duplicate column fixed at zero while its gradient equals its original's. The
    /// lasso is indifferent between them, and the duplicate meets its KKT conditions whenever the original does.
    fn build_blocks_without_duplicates(&self, transform: &CoordinateTransform) -> Vec<Block> {
        let mut blocks = self.blocks.clone();
        let compute_entry_lambda = |index: usize| {
            self.blocks[index].compute_entry_lambda(self.blocks[index].compute_gradient_norm(&self.gradient))
        };
        for &(duplicate, original) in &transform.duplicates {
            let is_zero_lasso_block =
                !blocks[duplicate].has_l2_term() && blocks[duplicate].count_active(&self.theta) == 0;
            if is_zero_lasso_block
                && (compute_entry_lambda(duplicate) - compute_entry_lambda(original)).abs()
                    <= 1e-9 * compute_entry_lambda(duplicate)
            {
                blocks[duplicate].fix_at_zero();
            }
        }
        blocks
    }

    fn check_convergence(&self) -> ProblemStatus {
        let certified = self.compute_max_violation() <= self.compute_absolute_tolerance();
        if certified || self.evaluation_count >= MAX_EVALUATIONS {
            ProblemStatus::Finished { certified }
        } else {
            ProblemStatus::AwaitingStep
        }
    }

    fn compute_max_violation(&self) -> f64 {
        compute_max_violation(&self.blocks, &self.theta, &self.gradient)
    }

    fn compute_absolute_tolerance(&self) -> f64 {
        let max_gradient =
            self.penalty.compute_max_gradient(self.lambda, self.blocks.iter().copied(), &self.theta);
        (self.tolerance * max_gradient).max(self.estimate_rounding())
    }

    fn estimate_rounding(&self) -> f64 {
        SUM_ROUNDING * self.gradient_scale * (1.0 + self.theta.iter().map(|value| value.abs()).sum::<f64>())
    }
}

fn build_scaled_blocks(
    transform: &CoordinateTransform,
    penalty: &ElasticNetPenalty,
    lambda: f64,
) -> Vec<Block> {
    penalty.build_blocks(transform.design).into_iter().map(|block| block.scale_by(lambda)).collect()
}
