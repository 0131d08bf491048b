//! What losses with a canonical link share.
//!
//! A row's gradient in η is μ − y, and its curvature is the variance function V(μ). So the intercept b of the model
//! without features solves Σ w·μ(b + offset) = Σ w·y.

use super::link::Link;
use super::response::Response;
use crate::linalg::elementary::ln;
use crate::linalg::kernels::{dot, sum, update_elementwise};

/// Keeps the link finite when a class is absent, or every count is zero.
const MIN_MEAN: f64 = 1e-10;
const MAX_ITERATIONS: usize = 100;
const INTERCEPT_TOLERANCE: f64 = 1e-12;
/// Held-out probabilities are kept this far from 0 and 1, so that one row can't decide a comparison.
const MIN_PROBABILITY: f64 = 1e-5;

/// Replaces the `means` of one response by w·(μ − y).
pub(super) fn compute_weighted_residuals(means: &mut [f64], response: Response) {
    update_elementwise(means, [response.target, response.weights], |mean, [y, w]| w * (mean - y));
}

/// Returns the deviance of a held-out row whose class was predicted with `probability`.
#[inline(always)]
pub(super) fn compute_clipped_deviance(probability: f64) -> f64 {
    -2.0 * ln(probability.clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY))
}

/// Returns the intercept at which the weighted mean of the expected responses is `mean`, under a `link` other than
/// the identity, whose variance function is `variance`.
///
/// This is Newton's method on the link of that mean, which takes one step for the log link. A step that leaves
/// the bracket is replaced by bisection.
pub(super) fn solve_intercept(
    link: Link,
    variance: impl Fn(f64) -> f64,
    mean: f64,
    offsets: &[f64],
    weights: &[f64],
) -> f64 {
    let max_mean = if link == Link::Log { f64::MAX } else { 1.0 - MIN_MEAN };
    let linked_mean = link.apply(mean.clamp(MIN_MEAN, max_mean));
    if offsets.is_empty() {
        return linked_mean;
    }
    let mut lower = linked_mean - offsets.iter().copied().fold(f64::MIN, f64::max);
    let mut upper = linked_mean - offsets.iter().copied().fold(f64::MAX, f64::min);
    let total_weight = sum(weights);
    // No expected response overflows at the lower end.
    let mut intercept = lower;
    for _ in 0..MAX_ITERATIONS {
        let mut means = Vec::from_iter(offsets.iter().map(|offset| intercept + offset));
        link.apply_inverse(&mut means, offsets.len());
        let fitted_mean = dot(&means, weights) / total_weight;
        let residual = linked_mean - link.apply(fitted_mean);
        if residual.abs() <= INTERCEPT_TOLERANCE {
            break;
        } else if residual > 0.0 {
            lower = intercept;
        } else {
            upper = intercept;
        }
        let total_variance: f64 = means.iter().zip(weights).map(|(&mean, w)| w * variance(mean)).sum();
        let newton = intercept + residual * variance(fitted_mean) * total_weight / total_variance;
        intercept = if (lower..=upper).contains(&newton) { newton } else { lower.midpoint(upper) };
    }
    intercept
}
