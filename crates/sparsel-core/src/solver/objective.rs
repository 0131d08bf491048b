//! The smooth part of the objective, f(θ) = Σ wᵢ·lossᵢ(Zθ), and its gradient, from the rows or the Gram matrix.

use rayon::prelude::*;

use crate::design::{Design, ResponseVariables, VariableLayout};
use crate::fit::Fit;
use crate::linalg::kernels::{add_combination, add_scaled, sum, sum_elementwise};
use crate::loss::{LossEvaluation, Response};

/// A gradient's rounding error, relative to the sizes of the terms that it sums.
pub(crate) const GRADIENT_ROUNDING: f64 = 1e-14;

/// The loss of one design, with the state of its last evaluation.
#[derive(Clone)]
pub(super) struct SmoothObjective<'a> {
    pub design: &'a Design<'a>,
    pub layout: VariableLayout,
    /// The order of magnitude of the terms that a gradient sums.
    gradient_scale: f64,
    /// The loss in the linear predictors. It has no rows when the Gram matrix is used.
    pub evaluation: LossEvaluation<'a>,
}

impl<'a> SmoothObjective<'a> {
    pub fn new(design: &'a Design<'a>) -> Self {
        let loss = design.loss();
        let is_least_squares = loss.properties().is_least_squares;
        let response = match design.gram() {
            Some(_) => Response::default(),
            None if is_least_squares => {
                Response { target: design.centred_target(), weights: design.weights() }
            }
            None => design.response(),
        };
        let gradient_scale = if is_least_squares {
            design.target_mean_square().sqrt()
        } else {
            1.0 + loss.compute_deviance_scale(design.target_mean())
        };
        Self {
            design,
            layout: VariableLayout::new(design),
            gradient_scale,
            evaluation: LossEvaluation::new(loss, response),
        }
    }

    pub fn has_constant_hessian(&self) -> bool {
        self.design.loss_properties().has_constant_hessian
    }

    fn is_least_squares(&self) -> bool {
        self.design.loss_properties().is_least_squares
    }

    /// Returns the (variable, θ) values of the null model.
    pub fn list_null_values(&self) -> Vec<(u32, f64)> {
        let layout = self.layout;
        let Fit { intercepts, .. } =
            if layout.fits_intercept { self.design.null_fit() } else { Fit::default() };
        let get_intercept_variable =
            |response| layout.get_variable_index(response, layout.coordinate_count) as u32;
        intercepts
            .iter()
            .enumerate()
            .map(|(response, intercept)| (get_intercept_variable(response), *intercept))
            .collect()
    }

    /// Returns the rounding error of a gradient entry, where ‖θ‖₁ is `l1_norm`.
    pub fn estimate_gradient_rounding(&self, l1_norm: f64) -> f64 {
        GRADIENT_ROUNDING
            * if self.is_least_squares() {
                self.gradient_scale + l1_norm
            } else {
                self.gradient_scale * (1.0 + l1_norm)
            }
    }

    /// Returns the rounding error of the loss, where ‖θ‖₁ is `l1_norm`.
    pub fn estimate_value_rounding(&self, l1_norm: f64) -> f64 {
        self.estimate_gradient_rounding(l1_norm)
            * if self.is_least_squares() { self.gradient_scale + l1_norm } else { 1.0 }
    }

    /// Returns Zθ plus the intercept, response by response. `theta` is zero outside `support`.
    pub fn compute_image(&self, support: &[ResponseVariables], theta: &[f64]) -> Vec<f64> {
        let mut image = Vec::with_capacity(self.evaluation.row_count() * self.layout.response_count);
        for (response, variables) in support.iter().enumerate() {
            let response_theta = &theta[self.layout.get_variable_index(response, 0)..];
            let start = image.len();
            image.resize(start + self.evaluation.row_count(), response_theta[self.layout.coordinate_count]);
            self.design.multiply(
                variables.coordinates.iter().map(|&index| (index, response_theta[index as usize])),
                &mut image[start..],
            );
        }
        image
    }

    /// Returns the linear predictors: [`Self::compute_image`] plus any offset.
    pub fn compute_predictors(&self, support: &[ResponseVariables], theta: &[f64]) -> Vec<f64> {
        let mut predictors = self.compute_image(support, theta);
        if let Some(offset) = self.design.observations().offset.as_ref().filter(|_| !self.is_least_squares())
        {
            add_scaled(&mut predictors, 1.0, offset);
        }
        predictors
    }

    /// Returns the loss at `theta`, which is zero outside `support`. Fills `gradient` for at least those variables.
    pub fn evaluate(&mut self, support: &[ResponseVariables], theta: &[f64], gradient: &mut [f64]) -> f64 {
        if self.design.gram().is_some() {
            return self.evaluate_gram(theta, &mut gradient[..self.layout.coordinate_count]);
        }
        let value = self.evaluation.evaluate(self.compute_predictors(support, theta));
        self.compute_gradient(support, gradient);
        value
    }

    /// Fills `gradient` for the variables in `support`, at the point of the last evaluation.
    pub fn compute_gradient(&self, support: &[ResponseVariables], gradient: &mut [f64]) {
        for (response, (residuals, variables)) in self.evaluation.iter_gradients().zip(support).enumerate() {
            let response_gradient = &mut gradient[self.layout.get_variable_index(response, 0)..];
            let products = self.design.multiply_transpose(&variables.coordinates, residuals);
            for (&coordinate, product) in variables.coordinates.iter().zip(products) {
                response_gradient[coordinate as usize] = product;
            }
            response_gradient[self.layout.coordinate_count] = sum(residuals);
        }
    }

    /// With G = ZᵀWZ and c = ZᵀWy, the gradient is Gθ − c, and the loss is (yᵀWy + θᵀ(gradient − c))/2.
    fn evaluate_gram(&self, theta: &[f64], gradient: &mut [f64]) -> f64 {
        /// Fewer products than this are faster on one thread.
        const MIN_PARALLEL_PRODUCTS: usize = 1 << 18;
        let design = self.design;
        let target = design.target_products();
        for (entry, product) in gradient.iter_mut().zip(target) {
            *entry = -product;
        }
        let support: Vec<usize> = (0..gradient.len()).filter(|&index| theta[index] != 0.0).collect();
        let add_columns = |first_row: usize, out: &mut [f64]| {
            add_combination(
                out,
                support.iter().map(|&index| (theta[index], &design.get_gram_column(index)[first_row..])),
            );
        };
        if support.len() * gradient.len() < MIN_PARALLEL_PRODUCTS {
            add_columns(0, gradient);
        } else {
            let chunk_length = gradient.len().div_ceil(rayon::current_num_threads());
            gradient
                .par_chunks_mut(chunk_length)
                .enumerate()
                .for_each(|(chunk_index, out)| add_columns(chunk_index * chunk_length, out));
        }
        let [explained] = sum_elementwise([gradient, target, theta], |[gradient, target, theta]| {
            [theta * (gradient - target)]
        });
        0.5 * (design.target_mean_square() + explained).max(0.0)
    }
}
