//! The subspace Newton method for ridge, on problems whose Hessian is too large to store.
//!
//! It minimises loss(θ) + λ·θᵀDθ/2 over θ + Vδ, for a few directions V. Given their images U = ZV, that needs no
//! pass over the columns, so Newton's method on δ is cheap. One pass then gives the full gradient, which either
//! verifies the KKT conditions or becomes the next direction. Ridge paths are smooth, so the subspace of one λ
//! nearly contains the next optimum.

use std::convert::Infallible;

use faer::Mat;

use super::hessian::ObjectiveHessian;
use super::line_search::Backtracking;
use super::proximal_newton::ProximalNewton;
use crate::error::Result;
use crate::linalg::kernels::{add_combination, add_scaled, dot, norm, update_elementwise};
use crate::linalg::{retry_with_jitter, solve_positive_definite};
use crate::monitor::Monitor;

/// A subspace of this many directions is restarted from the last `RESTART_STEP_COUNT` steps.
const MAX_DIRECTIONS: usize = 20;
const RESTART_STEP_COUNT: usize = 6;
/// A λ that takes more passes than this is ill-conditioned, and is left to the proximal Newton method.
const MAX_PASSES: usize = 100;
const MAX_NEWTON_STEPS: usize = 30;

/// Added to the diagonal, relative to it, so that dependent directions have a factor.
const INITIAL_JITTER: f64 = 1e-12;

/// The subspace, and the objective restricted to it.
pub(super) struct SubspaceNewton<'a> {
    /// Each variable's ridge term D at λ = 1.
    ridge_weights: Vec<f64>,
    /// The linear predictors at θ.
    predictors: Vec<f64>,
    /// The columns of V.
    directions: Vec<Vec<f64>>,
    /// The columns of U.
    images: Vec<Vec<f64>>,
    /// VᵀDθ.
    penalty_gradient: Vec<f64>,
    /// VᵀDV.
    penalty_hessian: Mat<f64>,
    /// The loss's Hessian in δ, as of `objective_hessian`.
    loss_hessian: Mat<f64>,
    objective_hessian: ObjectiveHessian<'a>,
    /// The latest steps δ, which may have fewer entries than there are directions now.
    steps: Vec<Vec<f64>>,
}

impl<'a> SubspaceNewton<'a> {
    /// Returns an empty subspace where `newton` was last evaluated. Every block must be in its strong set.
    pub fn new(newton: &mut ProximalNewton<'a>) -> Self {
        let mut ridge_weights = vec![0.0; newton.theta.len()];
        for (index, block) in (0..).zip(&newton.blocks) {
            newton.working_set.insert(&newton.blocks, index);
            ridge_weights[block.range()].fill(block.compute_hessian(&newton.theta).isotropic);
        }
        Self {
            ridge_weights,
            predictors: newton.compute_predictors(),
            directions: Vec::new(),
            images: Vec::new(),
            penalty_gradient: Vec::new(),
            penalty_hessian: Mat::new(),
            loss_hessian: Mat::new(),
            objective_hessian: ObjectiveHessian::new(&newton.objective),
            steps: Vec::new(),
        }
    }

    /// Moves `newton` until no KKT violation exceeds the `tolerance` at its point. Returns whether it converged.
    pub fn minimize(
        &mut self,
        newton: &mut ProximalNewton<'a>,
        lambda: f64,
        tolerance: impl Fn(&ProximalNewton) -> f64,
        monitor: &dyn Monitor,
    ) -> Result<bool> {
        for _ in 0..MAX_PASSES {
            monitor.check_cancelled()?;
            if !self.directions.is_empty() {
                self.minimize_in_subspace(
                    newton,
                    lambda,
                    0.3 * newton.clamp_tolerance(tolerance(newton)),
                    monitor,
                )?;
                newton.update_gradient();
            }
            if newton.compute_max_violation(lambda) <= newton.clamp_tolerance(tolerance(newton)) {
                return Ok(true);
            }
            if self.directions.len() == MAX_DIRECTIONS {
                self.restart();
            }
            self.add_direction(newton, lambda);
        }
        Ok(false)
    }

    /// Takes Newton steps on δ, until its gradient norm is within `tolerance` or has fallen a hundredfold.
    fn minimize_in_subspace(
        &mut self,
        newton: &mut ProximalNewton<'a>,
        lambda: f64,
        mut tolerance: f64,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let mut total_step = vec![0.0; self.directions.len()];
        let mut previous_norm = f64::INFINITY;
        for iteration in 0..MAX_NEWTON_STEPS {
            monitor.check_cancelled()?;
            let compute_derivative = |(image, penalty_derivative): (&Vec<f64>, &f64)| {
                dot(image, newton.objective.evaluation.gradient()) + lambda * penalty_derivative
            };
            let gradient: Vec<f64> =
                self.images.iter().zip(&self.penalty_gradient).map(compute_derivative).collect();
            let gradient_norm = norm(&gradient);
            if iteration == 0 {
                tolerance = tolerance.max(0.01 * gradient_norm);
            } else if gradient_norm <= tolerance {
                break;
            } else if gradient_norm > 0.1 * previous_norm && !newton.objective.has_constant_hessian() {
                self.refresh_hessian(newton);
            }
            previous_norm = gradient_norm;
            let Some(step) = self.take_newton_step(newton, lambda, &gradient) else { break };
            add_scaled(&mut total_step, 1.0, &step);
        }
        add_combination(&mut newton.theta, zip_terms(&total_step, &self.directions));
        self.steps.push(total_step);
        self.steps.drain(..self.steps.len().saturating_sub(RESTART_STEP_COUNT));
        Ok(())
    }

    /// Takes a Newton step with backtracking, and returns it. Updates the predictors and `penalty_gradient`, but
    /// not θ.
    fn take_newton_step(
        &mut self,
        newton: &mut ProximalNewton,
        lambda: f64,
        gradient: &[f64],
    ) -> Option<Vec<f64>> {
        let hessian = &self.loss_hessian + &self.penalty_hessian * lambda;
        let negative_gradient = Vec::from_iter(gradient.iter().map(|derivative| -derivative));
        let Ok(direction) = retry_with_jitter(INITIAL_JITTER, |jitter| {
            let mut jittered = hessian.clone();
            for index in 0..gradient.len() {
                jittered[(index, index)] *= 1.0 + jitter;
            }
            Ok::<_, Infallible>(solve_positive_definite(jittered.as_ref(), &negative_gradient))
        });
        let direction = direction?;
        let acceptance_threshold = newton.compute_acceptance_threshold(0.0);
        let accepted = Backtracking::halving().find_map(|step_size| {
            let step = Mat::from_fn(direction.len(), 1, |index, _| step_size * direction[index]);
            let gradient_change = &self.penalty_hessian * &step;
            let step = step.col_as_slice(0);
            let gradient_change = gradient_change.col_as_slice(0);
            let penalty = lambda * (dot(step, &self.penalty_gradient) + 0.5 * dot(step, gradient_change));
            let mut predictors = self.predictors.clone();
            add_combination(&mut predictors, zip_terms(step, &self.images));
            (newton.evaluate_loss(predictors.clone()) + penalty <= acceptance_threshold).then(|| {
                self.predictors = predictors;
                add_scaled(&mut self.penalty_gradient, 1.0, gradient_change);
                step.to_vec()
            })
        });
        if accepted.is_none() {
            newton.evaluate_loss(self.predictors.clone());
        }
        accepted
    }

    /// Adds the objective's gradient, preconditioned by an estimate of the Hessian's diagonal, as a direction.
    fn add_direction(&mut self, newton: &ProximalNewton, lambda: f64) {
        let mean_curvature = self.objective_hessian.compute_mean_curvature();
        let mut direction = vec![0.0; self.ridge_weights.len()];
        for &variable in &newton.working_set.variables {
            let variable = variable as usize;
            let ridge = lambda * self.ridge_weights[variable];
            direction[variable] =
                (newton.gradient[variable] + ridge * newton.theta[variable]) / (mean_curvature + ridge);
        }
        let length = norm(&direction);
        update_elementwise(&mut direction, [], move |value, []| value / length);
        let mut penalty_product = direction.clone();
        update_elementwise(&mut penalty_product, [&self.ridge_weights], |value, [ridge]| value * ridge);
        self.penalty_gradient.push(dot(&penalty_product, &newton.theta));
        let image = newton.compute_image(&direction);
        let loss_product = self.objective_hessian.predictor_hessian.multiply(&image);
        self.directions.push(direction);
        self.images.push(image);
        append_border(&mut self.penalty_hessian, &self.directions, &penalty_product);
        append_border(&mut self.loss_hessian, &self.images, &loss_product);
    }

    /// Recomputes the Hessian at the point of the loss's last evaluation.
    fn refresh_hessian(&mut self, newton: &ProximalNewton<'a>) {
        self.objective_hessian = ObjectiveHessian::new(&newton.objective);
        self.loss_hessian = Mat::new();
        for (index, image) in self.images.iter().enumerate() {
            append_border(
                &mut self.loss_hessian,
                &self.images[..=index],
                &self.objective_hessian.predictor_hessian.multiply(image),
            );
        }
    }

    /// Reduces the subspace to the span of the latest steps, which preserves conjugate-gradient convergence.
    fn restart(&mut self) {
        let get_entry = |row: usize, column: usize| self.steps[column].get(row).copied().unwrap_or(0.0);
        let basis = Mat::from_fn(self.directions.len(), self.steps.len(), get_entry).qr().compute_thin_Q();
        let columns = || (0..basis.ncols()).map(|index| basis.col_as_slice(index));
        let combine = |vectors: &[Vec<f64>]| {
            let combine_one = |coefficients| {
                let mut combined = vec![0.0; vectors[0].len()];
                add_combination(&mut combined, zip_terms(coefficients, vectors));
                combined
            };
            columns().map(combine_one).collect()
        };
        let project =
            |vector: &[f64]| Vec::from_iter(columns().map(|coefficients| dot(vector, coefficients)));
        self.directions = combine(&self.directions);
        self.images = combine(&self.images);
        self.penalty_gradient = project(&self.penalty_gradient);
        self.steps = self.steps.iter().map(|step| project(step)).collect();
        self.penalty_hessian = basis.transpose() * &self.penalty_hessian * &basis;
        self.loss_hessian = basis.transpose() * &self.loss_hessian * &basis;
    }
}

/// Returns the (coefficient, vector) terms of a linear combination.
fn zip_terms<'a>(coefficients: &'a [f64], vectors: &'a [Vec<f64>]) -> impl Iterator<Item = (f64, &'a [f64])> {
    coefficients.iter().copied().zip(vectors.iter().map(Vec::as_slice))
}

/// Appends a row and a column to the symmetric `products`: the dot products of `vectors` with `last`.
fn append_border(products: &mut Mat<f64>, vectors: &[Vec<f64>], last: &[f64]) {
    let border: Vec<f64> = vectors.iter().map(|vector| dot(vector, last)).collect();
    products.resize_with(border.len(), border.len(), |row, column| border[row.min(column)]);
}
