//! The strength of a feature by its standardised coefficients in a ridge or unpenalised model.
//!
//! The effect of a noise feature grows with the square root of its rank. To allow for that, the feature is tested
//! against the residuals that the model leaves without it, and its effect is scaled to that of one column with the same
//! p-value. A coefficient is about its gradient over λ + h·c, where λ is its ridge penalty, h is the mean curvature of the
//! loss, and c is the fraction of the observations' degrees of freedom that the other features leave.

use super::p_value::Statistics;
use crate::design::{Design, compute_effective_count};
use crate::fit::Fit;
use crate::linalg::kernels::{dot, norm, sum};
use crate::loss::PredictorHessian;
use crate::penalty::{ElasticNetPenalty, PenaltyWeights};
use crate::point::Point;

/// Above this χ² statistic of one degree of freedom, a feature is decisively significant.
const MIN_DECISIVE_STATISTIC: f64 = 25.0;
const BISECTION_STEPS: usize = 16;

/// Returns the largest magnitude of the standardised effects of `feature` over the responses of `fit`.
pub(super) fn compute_effect_size(design: &Design, fit: &Fit, feature: u32) -> f64 {
    let effects =
        (0..fit.intercepts.len()).map(|response| design.compute_effect(fit, response, feature).abs());
    effects.fold(0.0, f64::max)
}

/// One response of a model, with one feature removed and the other coefficients held fixed.
struct PartialResiduals {
    /// The weighted mean of the squared residuals.
    mean_square: f64,
    /// The mean curvature h.
    curvature: f64,
    /// The size of the feature's effect after one Newton step from there. It is finite even under separation.
    effect_size: f64,
}

/// Tests the coefficients of one model against their sampling noise.
pub(super) struct CoefficientTest<'a> {
    design: &'a Design<'a>,
    model: &'a Point,
    /// The degrees of freedom of the target's variance.
    total_degrees: f64,
    /// The ridge penalty λ of each feature's coordinates, by feature.
    ridge_penalties: Vec<f64>,
    /// The linear predictors, response by response. Empty for least squares, which needs no rows.
    predictors: Vec<f64>,
    /// The Hessian at `predictors`. `None` for least squares.
    hessian: Option<PredictorHessian<'a>>,
    /// The mean curvature h.
    curvature: f64,
    /// The fraction c for a feature that isn't in the model.
    residual_fraction: f64,
}

impl<'a> CoefficientTest<'a> {
    pub fn new(design: &'a Design<'a>, model: &'a Point) -> Self {
        let lambda =
            model.hyperparameters.lambda.unwrap_or(0.0) / ElasticNetPenalty::compute_target_scale(design);
        let weights = PenaltyWeights::new(design);
        let factors = weights.as_slice().iter().zip(design.groups());
        let mut test = Self {
            design,
            model,
            total_degrees: compute_effective_count(design) - f64::from(design.data().has_intercept),
            ridge_penalties: factors.map(|(factor, group)| lambda * factor * group.unit.powi(2)).collect(),
            predictors: Vec::new(),
            hessian: None,
            curvature: 1.0,
            residual_fraction: 1.0,
        };
        if !design.loss_properties().is_least_squares {
            test.predictors = design.compute_predictors(&model.fit);
            let hessian = design.evaluate_loss(test.predictors.clone()).compute_hessian();
            test.curvature = hessian.compute_trace() / design.loss_properties().count_free_responses() as f64;
            test.hessian = Some(hessian);
        }
        test.residual_fraction = test.find_residual_fraction();
        test
    }

    /// Returns the effect `magnitude` of `feature`, lowered to that of one column with the same p-value.
    pub fn equalize_magnitude(&self, feature: u32, magnitude: f64) -> f64 {
        let rank = self.design.groups()[feature as usize].rank;
        let penalty = self.ridge_penalties[feature as usize];
        let leverage = self.compute_leverage(feature as usize, self.residual_fraction);
        let other_fraction = self.residual_fraction / (1.0 - leverage).max(self.residual_fraction);
        let compute_explained =
            |effect_size: f64, curvature: f64| (effect_size * (penalty + curvature * other_fraction)).powi(2);
        let compute_statistics = |r_squared: f64| Statistics::new(r_squared, rank, self.total_degrees);
        let Some(hessian) = &self.hessian else {
            // At the optimum the feature's gradient has the norm `penalty`·`magnitude`, which its columns
            // would explain too.
            let unexplained = (self.model.train_error - (penalty * magnitude).powi(2)).max(0.0);
            let explained = compute_explained(magnitude, 1.0);
            return magnitude * compute_statistics(explained / (explained + unexplained)).compute_shrinkage();
        };
        let equalize_response = |PartialResiduals { mean_square, curvature, effect_size }| {
            let statistics = compute_statistics(compute_explained(effect_size, curvature) / mean_square);
            // A level with one outcome has an unbounded coefficient, so `magnitude` counts only if the test is decisive.
            let magnitude = if statistics.equalized > MIN_DECISIVE_STATISTIC {
                magnitude
            } else {
                magnitude.min(effect_size)
            };
            magnitude * statistics.compute_shrinkage()
        };
        self.compute_partial_residuals(feature, hessian)
            .into_iter()
            .map(equalize_response)
            .fold(0.0, f64::max)
    }

    /// Returns the degrees of freedom of `feature` per observation, for c = `residual_fraction`. It treats the
    /// features as uncorrelated, which can only overstate their total.
    fn compute_leverage(&self, feature: usize, residual_fraction: f64) -> f64 {
        let curvature = self.curvature * residual_fraction;
        let degrees = self.design.groups()[feature].rank as f64 * curvature
            / (curvature + self.ridge_penalties[feature]);
        degrees / self.design.observation_count() as f64
    }

    /// Solves c + Σ leverage(c) = 1 by bisection.
    fn find_residual_fraction(&self) -> f64 {
        let mut lower = 0.0;
        let mut upper = 1.0;
        for _ in 0..BISECTION_STEPS {
            let middle = f64::midpoint(lower, upper);
            let leverages = self
                .design
                .iter_usable_features()
                .map(|feature| self.compute_leverage(feature as usize, middle));
            if middle + leverages.sum::<f64>() < 1.0 {
                lower = middle;
            } else {
                upper = middle;
            }
        }
        upper
    }

    /// Returns the residuals without `feature`, by response, for a family other than the Gaussian.
    fn compute_partial_residuals(&self, feature: u32, hessian: &PredictorHessian) -> Vec<PartialResiduals> {
        let design = self.design;
        let coordinates = design.groups()[feature as usize].coordinates.clone();
        let coordinates = Vec::from_iter(coordinates.map(|coordinate| coordinate as u32));
        let evaluation = design.evaluate_loss(self.predict_without(feature, hessian));
        let partial_hessian = evaluation.compute_hessian();
        let summarize_response = |(response, (gradient, mean_square)): (usize, (&[f64], f64))| {
            let curvature = sum(&partial_hessian.compute_majorizer(response));
            let gradient_norm = norm(&design.multiply_transpose(&coordinates, gradient));
            let effect_size = gradient_norm / (self.ridge_penalties[feature as usize] + curvature);
            PartialResiduals { mean_square, curvature, effect_size }
        };
        evaluation
            .iter_gradients()
            .zip(evaluation.compute_gradient_mean_squares())
            .enumerate()
            .map(summarize_response)
            .collect()
    }

    /// Returns the linear predictors with the contribution of `feature` replaced by its mean. The mean is weighted
    /// by curvature, which excludes the levels whose coefficients diverge.
    fn predict_without(&self, feature: u32, hessian: &PredictorHessian) -> Vec<f64> {
        let row_count = self.design.weights().len();
        let mut predictors = self.predictors.clone();
        let responses = predictors.chunks_mut(row_count).zip(hessian.iter_diagonals());
        for (response, (predictors, curvatures)) in responses.enumerate() {
            let values = self.design.extract_coordinates(&self.model.fit, response, feature).into_iter();
            let mut contribution = vec![0.0; row_count];
            self.design
                .multiply(values.map(|(coordinate, value)| (coordinate as u32, value)), &mut contribution);
            let mean = dot(&contribution, curvatures) / sum(curvatures);
            for (predictor, contribution) in predictors.iter_mut().zip(contribution) {
                *predictor -= contribution - mean;
            }
        }
        predictors
    }
}
