//! The loss as a function of one subset's variables, and an Armijo line search on it.

use std::ops::Range;

use super::fit::{DECREMENT_TOLERANCE, SubsetFit, compute_deviance_unit};
use crate::design::{Design, ResponseVariables};
use crate::linalg::kernels::{add_scaled, dot, infinity_norm};
use crate::solver::line_search::Backtracking;
use crate::solver::objective::SmoothObjective;

/// No coefficient changes by more than this in the first trial of a line search.
const MAX_INITIAL_CHANGE: f64 = 4.0;
const CONTRACTION_FACTOR: f64 = 0.3;
const MAX_TRIALS: usize = 24;
/// A step must achieve this fraction of the decrease that the derivative predicts.
const ARMIJO_FRACTION: f64 = 1e-4;
const EXPANSION_FACTOR: f64 = 3.0;

/// The loss, and the variables that are free in it.
pub(super) struct SubsetObjective<'a> {
    pub smooth: SmoothObjective<'a>,
    /// The unit of tolerances.
    pub deviance_unit: f64,
    /// In increasing order.
    pub variables: Vec<u32>,
    response_variables: Vec<ResponseVariables>,
    /// Where the loss was last evaluated, and its gradient there in the free variables, both by variable.
    all_theta: Vec<f64>,
    all_gradient: Vec<f64>,
}

/// A value of the free variables, with the loss and its gradient there.
pub(super) struct Iterate {
    pub theta: Vec<f64>,
    loss: f64,
    pub gradient: Vec<f64>,
}

impl Iterate {
    /// The mean deviance.
    pub fn error(&self) -> f64 {
        2.0 * self.loss
    }
}

impl<'a> SubsetObjective<'a> {
    /// Returns the loss of `design`, with no variable free.
    pub fn new(design: &'a Design<'a>) -> Self {
        let smooth = SmoothObjective::new(design);
        let zeros = || vec![0.0; smooth.layout.variable_count()];
        Self {
            variables: Vec::new(),
            response_variables: Vec::new(),
            all_theta: zeros(),
            all_gradient: zeros(),
            smooth,
            deviance_unit: compute_deviance_unit(design),
        }
    }

    /// Returns the variables of `coordinates` in each response but the reference class.
    pub fn iter_variables(&self, coordinates: Range<usize>) -> impl Iterator<Item = u32> + use<> {
        let layout = self.smooth.layout;
        let iter_response_variables = move |response| {
            coordinates.clone().map(move |coordinate| layout.get_variable_index(response, coordinate) as u32)
        };
        (0..self.smooth.design.loss_properties().count_free_responses()).flat_map(iter_response_variables)
    }

    /// Returns the variables of the intercepts, if there are any.
    pub fn iter_intercepts(&self) -> impl Iterator<Item = u32> + use<> {
        let layout = self.smooth.layout;
        self.iter_variables(
            layout.coordinate_count..layout.coordinate_count + usize::from(layout.fits_intercept),
        )
    }

    /// Frees `variables`, and fixes all others at zero.
    pub fn select_variables(&mut self, variables: Vec<u32>) {
        for &variable in &self.variables {
            self.all_theta[variable as usize] = 0.0;
        }
        self.variables = variables;
        self.variables.sort_unstable();
        self.response_variables = self.smooth.layout.split_by_response(&self.variables);
    }

    /// Evaluates the loss with the free variables as in `values`.
    pub fn evaluate_values(&mut self, values: &SubsetFit) -> Iterate {
        self.evaluate(self.variables.iter().map(|&variable| values.get_value(variable)).collect())
    }

    /// Evaluates the loss at `fit`, unless that was the last evaluation.
    pub fn ensure_evaluated_at(&mut self, fit: &SubsetFit) {
        let theta = self.variables.iter().map(|&variable| &self.all_theta[variable as usize]);
        if self.variables != fit.variables || theta.ne(&fit.theta) {
            self.select_variables(fit.variables.clone());
            self.evaluate(fit.theta.clone());
        }
    }

    /// Returns the gradient in any `variables`, at the point of the last evaluation.
    pub fn compute_gradient(&mut self, variables: &[u32]) -> Vec<f64> {
        let SmoothObjective { design, layout, evaluation, .. } = &self.smooth;
        let mut fixed_variables = variables.to_vec();
        fixed_variables.retain(|variable| self.variables.binary_search(variable).is_err());
        for (subset, residuals) in
            layout.split_by_response(&fixed_variables).iter().zip(evaluation.iter_gradients())
        {
            for (&position, product) in
                subset.positions.iter().zip(design.multiply_transpose(&subset.coordinates, residuals))
            {
                self.all_gradient[fixed_variables[position] as usize] = product;
            }
        }
        variables.iter().map(|&variable| self.all_gradient[variable as usize]).collect()
    }

    fn evaluate(&mut self, theta: Vec<f64>) -> Iterate {
        for (&variable, &value) in self.variables.iter().zip(&theta) {
            self.all_theta[variable as usize] = value;
        }
        let loss = self.smooth.evaluate(&self.response_variables, &self.all_theta, &mut self.all_gradient);
        let gradient = self.variables.iter().map(|&variable| self.all_gradient[variable as usize]).collect();
        Iterate { theta, loss, gradient }
    }

    /// Returns a point along `direction` from `start` with a lower loss, if rounding allows one.
    pub fn search_line(&mut self, start: &Iterate, direction: &[f64]) -> Option<Iterate> {
        let derivative = dot(direction, &start.gradient);
        let tolerance = DECREMENT_TOLERANCE * self.deviance_unit;
        let mut evaluate_step = |step_size: f64| {
            let mut theta = start.theta.clone();
            add_scaled(&mut theta, step_size, direction);
            self.evaluate(theta)
        };
        let initial_step_size = (MAX_INITIAL_CHANGE / infinity_norm(direction)).min(1.0);
        let mut trials = Backtracking::new(initial_step_size, CONTRACTION_FACTOR, MAX_TRIALS)
            .map(|step_size| (step_size, evaluate_step(step_size)));
        let (mut step_size, mut best) = trials
            .find(|(step_size, trial)| trial.loss <= start.loss + ARMIJO_FRACTION * step_size * derivative)?;
        // A derivative that has barely shrunk indicates a diverging coefficient, so expand the step.
        if step_size == initial_step_size && dot(direction, &best.gradient) < 0.3 * derivative {
            while dot(direction, &best.gradient) * step_size < -tolerance {
                step_size *= EXPANSION_FACTOR;
                match evaluate_step(step_size) {
                    extended if extended.loss < best.loss => best = extended,
                    _ => return Some(evaluate_step(step_size / EXPANSION_FACTOR)),
                }
            }
        }
        Some(best)
    }
}
