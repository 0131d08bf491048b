//! Maximum likelihood by the BFGS method on thousands of similar subsets, where only the deviance must be accurate.
//!
//! A fit starts from a given point or from the nearest recent fit, and takes steps d = −B·g, where B begins as the
//! inverse of a Hessian that many fits share. It ends when the Newton decrement gᵀB·g, about the deviance left to
//! gain, is negligible, or too small to reach a cutoff. The last of several classes is the reference, with a
//! predictor of zero.

mod fit;
mod objective;
mod hessian;

pub(crate) use self::fit::{SubsetFit, compute_deviance_unit};

use std::collections::VecDeque;
use std::sync::Arc;

use faer::Mat;

use self::fit::DECREMENT_TOLERANCE;
use self::hessian::SubsetHessian;
use self::objective::{Iterate, SubsetObjective};
use crate::design::Design;
use crate::error::Result;
use crate::linalg::kernels::{add_scaled, dot};
use crate::loss::LossEvaluation;
use crate::monitor::Monitor;

/// The null model has converged when its gradient is below this, which allows for a class with no rows.
const NULL_GRADIENT_TOLERANCE: f64 = 1e-9;
const MAX_STEPS: usize = 300;
/// A fit with a fresh Hessian takes about this many steps.
const EXPECTED_STEPS: usize = 4;
/// Each step divides the safety factor by this, as the decrement becomes more accurate.
const SAFETY_FACTOR_DECAY: f64 = 3.0;
/// This many fits are kept as starting points.
const MAX_RECENT_FITS: usize = 32;

/// Fits subsets of one design's features, for a family other than the Gaussian.
pub(crate) struct SubsetFitter<'a> {
    objective: SubsetObjective<'a>,
    hessian: SubsetHessian<'a>,
    /// The steps beyond `EXPECTED_STEPS` that fits have taken since the Hessian was refreshed.
    extra_step_count: usize,
    /// The most recently used comes first.
    recent_fits: VecDeque<Arc<SubsetFit>>,
    /// The fit of the intercepts alone, or an estimate of it.
    null_fit: SubsetFit,
}

/// The start and the pruning rule of a fit that is needed only if its error can reach `max_error`.
pub(crate) struct FitCutoff {
    /// The starting (variable, θ) values.
    pub warm_start: Vec<(u32, f64)>,
    /// Other starting points are tried if the error of `warm_start` is above this.
    pub max_warm_start_error: f64,
    /// The highest error of interest.
    pub max_error: f64,
    /// The error may fall by up to this many decrements from the starting point.
    pub safety_factor: f64,
    /// The lower bound on the safety factor, which decays with each step.
    pub min_safety_factor: f64,
}

/// The result of a fit under a [`FitCutoff`].
pub(crate) enum FitOutcome {
    /// The fit was not pruned.
    Completed(Arc<SubsetFit>),
    /// The error would converge to about `estimate`, and not below `lower_estimate`, which exceeds `max_error`.
    Pruned { estimate: f64, lower_estimate: f64 },
}

/// A BFGS secant pair (s, y).
struct Secant {
    step: Vec<f64>,
    gradient_change: Vec<f64>,
    /// sᵀy, which is positive.
    curvature: f64,
}

impl<'a> SubsetFitter<'a> {
    /// Prepares to fit `design`.
    pub fn new(design: &'a Design<'a>) -> Self {
        let mut objective = SubsetObjective::new(design);
        let mut intercepts = objective.smooth.list_null_values();
        if design.loss_properties().is_shift_invariant()
            && let Some(&(_, reference)) = intercepts.last()
        {
            for (_, intercept) in &mut intercepts {
                *intercept -= reference;
            }
        }
        let mut null_fit = SubsetFit::new(intercepts, 0.0);
        objective.select_variables(objective.iter_intercepts().collect());
        null_fit.error = objective.evaluate_values(&null_fit).error();
        Self {
            hessian: SubsetHessian::new(&objective.smooth),
            objective,
            extra_step_count: 0,
            recent_fits: VecDeque::new(),
            null_fit,
        }
    }

    /// Returns the variables of `feature`, response by response.
    pub fn iter_variables(&self, feature: u32) -> impl Iterator<Item = u32> + use<> {
        self.objective
            .iter_variables(self.objective.smooth.design.groups()[feature as usize].independent_coordinates())
    }

    /// Returns the intercepts' variables, which every fit has.
    pub fn iter_intercepts(&self) -> impl Iterator<Item = u32> + use<> {
        self.objective.iter_intercepts()
    }

    /// Returns θ of `coordinate` in each response of `fit`.
    pub fn iter_response_values(&self, fit: &SubsetFit, coordinate: u32) -> impl Iterator<Item = f64> {
        let layout = self.objective.smooth.layout;
        (0..layout.response_count).map(move |response| {
            fit.get_value(layout.get_variable_index(response, coordinate as usize) as u32)
        })
    }

    /// Returns the fit on the usable ones of `features`.
    pub fn fit(&mut self, features: &[u32], monitor: &dyn Monitor) -> Result<Arc<SubsetFit>> {
        let cutoff = FitCutoff {
            warm_start: Vec::new(),
            max_warm_start_error: 0.0,
            max_error: f64::INFINITY,
            safety_factor: 1.0,
            min_safety_factor: 1.0,
        };
        match self.fit_with_cutoff(features, cutoff, monitor)? {
            FitOutcome::Completed(fit) => Ok(fit),
            FitOutcome::Pruned { .. } => unreachable!("no error exceeds an infinite max_error"),
        }
    }

    /// As [`Self::fit`], but returns [`FitOutcome::Pruned`] once the error's lower estimate exceeds `cutoff`.
    pub fn fit_with_cutoff(
        &mut self,
        features: &[u32],
        cutoff: FitCutoff,
        monitor: &dyn Monitor,
    ) -> Result<FitOutcome> {
        let variables =
            features.iter().flat_map(|&feature| self.iter_variables(feature)).chain(self.iter_intercepts());
        self.objective.select_variables(variables.collect());
        let mut current = self.choose_start(cutoff.warm_start, cutoff.max_warm_start_error);
        // The null model starts at its optimum, and with many classes even its Hessian is expensive.
        let is_stationary = current
            .gradient
            .iter()
            .all(|derivative| derivative.abs() < NULL_GRADIENT_TOLERANCE * self.objective.deviance_unit);
        if features.is_empty() && is_stationary {
            return Ok(self.record_fit(current, true));
        }
        if self.hessian.is_empty_or_oversized(&self.objective.variables) {
            self.refresh_hessian();
        }
        self.hessian.update_factor(&self.objective.variables, monitor)?;
        let mut secants = Vec::new();
        let mut has_converged = false;
        for iteration in 0..MAX_STEPS {
            monitor.check_cancelled()?;
            let direction = compute_bfgs_direction(&self.hessian, &secants, &current.gradient);
            let decrement = -dot(&direction, &current.gradient);
            let safety_factor = (cutoff.safety_factor / SAFETY_FACTOR_DECAY.powi(iteration as i32))
                .max(cutoff.min_safety_factor);
            let lower_estimate = current.error() - safety_factor * decrement;
            has_converged = decrement.abs() < DECREMENT_TOLERANCE * self.objective.deviance_unit;
            if lower_estimate > cutoff.max_error && !has_converged {
                return Ok(FitOutcome::Pruned { estimate: current.error() - decrement, lower_estimate });
            }
            let Some(next) =
                (!has_converged).then(|| self.objective.search_line(&current, &direction)).flatten()
            else {
                break;
            };
            let step = subtract(&next.theta, &current.theta);
            let gradient_change = subtract(&next.gradient, &current.gradient);
            let curvature = dot(&step, &gradient_change);
            if curvature > 0.0 {
                secants.push(Secant { step, gradient_change, curvature });
            }
            current = next;
            // The Hessian is refreshed once the steps that it could have saved have cost as much as it does.
            self.extra_step_count += usize::from(iteration >= EXPECTED_STEPS);
            if self.extra_step_count > EXPECTED_STEPS + current.theta.len() / 16 {
                self.refresh_hessian();
                self.hessian.update_factor(&self.objective.variables, monitor)?;
                secants.clear();
            }
        }
        Ok(self.record_fit(current, has_converged))
    }

    /// Records `iterate` as the fit of the free variables.
    fn record_fit(&mut self, iterate: Iterate, has_converged: bool) -> FitOutcome {
        let variables = self.objective.variables.clone();
        let error = iterate.error();
        let fit = Arc::new(SubsetFit { variables, theta: iterate.theta, error, has_converged });
        self.mark_recent(&fit);
        FitOutcome::Completed(fit)
    }

    /// Returns the loss in the linear predictors of `fit`.
    pub fn evaluate(&mut self, fit: &Arc<SubsetFit>) -> &LossEvaluation<'a> {
        self.mark_recent(fit);
        self.objective.ensure_evaluated_at(fit);
        &self.objective.smooth.evaluation
    }

    /// Returns the loss's gradient at `fit` in `variables`, its Hessian at a nearby point, and the rows' mean
    /// curvature.
    pub fn compute_derivatives(
        &mut self,
        fit: &Arc<SubsetFit>,
        variables: &[u32],
        monitor: &dyn Monitor,
    ) -> Result<(Vec<f64>, Mat<f64>, f64)> {
        self.evaluate(fit);
        if self.hessian.is_empty_or_oversized(variables) || self.hessian.is_stale(&self.objective.smooth) {
            self.refresh_hessian();
        }
        Ok((
            self.objective.compute_gradient(variables),
            self.hessian.compute_submatrix(variables, monitor)?,
            self.hessian.compute_mean_curvature(),
        ))
    }

    fn refresh_hessian(&mut self) {
        self.hessian.refresh(&self.objective.smooth);
        self.extra_step_count = 0;
    }

    fn mark_recent(&mut self, fit: &Arc<SubsetFit>) {
        self.recent_fits.retain(|recent| !Arc::ptr_eq(recent, fit));
        self.recent_fits.truncate(MAX_RECENT_FITS - 1);
        self.recent_fits.push_front(fit.clone());
    }

    /// Returns `warm_start` if its error is at most `max_warm_start_error`. Otherwise returns the best of it, the
    /// nearest recent fit and the null model.
    fn choose_start(&mut self, warm_start: Vec<(u32, f64)>, max_warm_start_error: f64) -> Iterate {
        let mut warm_start = SubsetFit::new(warm_start, f64::INFINITY);
        if warm_start.variable_count() > 0 {
            match self.objective.evaluate_values(&warm_start) {
                iterate if iterate.error() <= max_warm_start_error => return iterate,
                iterate => warm_start.error = iterate.error(),
            }
        }
        let variables = &self.objective.variables;
        let nearest = self
            .recent_fits
            .iter()
            .min_by_key(|fit| count_symmetric_difference(&fit.variables, variables))
            .cloned();
        if let Some(nearest) = &nearest {
            self.mark_recent(nearest);
        }
        let fallback = if warm_start.error < self.null_fit.error { &warm_start } else { &self.null_fit };
        let nearest_iterate = nearest.map(|nearest| self.objective.evaluate_values(&nearest));
        nearest_iterate
            .filter(|iterate| iterate.error() <= fallback.error)
            .unwrap_or_else(|| self.objective.evaluate_values(fallback))
    }
}

/// Returns the number of variables that only one of two increasing lists holds.
fn count_symmetric_difference(a: &[u32], b: &[u32]) -> usize {
    let mut index_a = 0;
    let mut index_b = 0;
    let mut common_count = 0;
    while let (Some(a), Some(b)) = (a.get(index_a), b.get(index_b)) {
        common_count += usize::from(a == b);
        index_a += usize::from(a <= b);
        index_b += usize::from(b <= a);
    }
    a.len() + b.len() - 2 * common_count
}

fn subtract(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// Returns −B·`gradient` by the two-loop recursion, where B is the inverse of the factored `hessian`, updated by
/// the `secants`.
fn compute_bfgs_direction(hessian: &SubsetHessian, secants: &[Secant], gradient: &[f64]) -> Vec<f64> {
    let mut direction: Vec<f64> = gradient.iter().map(|derivative| -derivative).collect();
    let mut weights = Vec::new();
    for Secant { step, gradient_change, curvature } in secants.iter().rev() {
        weights.push(dot(step, &direction) / curvature);
        add_scaled(&mut direction, -weights[weights.len() - 1], gradient_change);
    }
    hessian.solve(&mut direction);
    for (Secant { step, gradient_change, curvature }, weight) in secants.iter().zip(weights.iter().rev()) {
        let correction = weight - dot(gradient_change, &direction) / curvature;
        add_scaled(&mut direction, correction, step);
    }
    direction
}
