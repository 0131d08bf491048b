//! The penalty l1‖x‖ + l2‖x‖²/2 on one block of variables x, with its proximal operator and KKT conditions.
//!
//! With g the loss's gradient, a zero block is optimal if ‖g‖ ≤ l1, and a non-zero one if g + (l2 + l1/‖x‖)·x = 0.
//! The block's last variable may be constrained to be non-negative.

use std::ops::Range;

use crate::linalg::kernels::{dot, infinity_norm, max_magnitude, norm, positive_part};

/// Variables that enter or leave the model together, and their penalty.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Block {
    pub start: u32,
    pub len: u32,
    /// Infinite for a block that is fixed at zero.
    pub(super) l1: f64,
    pub(super) l2: f64,
    /// Converts gradients to the units in which the penalty is stated.
    pub(super) inverse_unit: f32,
    /// Whether the last variable is constrained to be non-negative.
    pub(super) is_non_negative: bool,
}

/// The Hessian `isotropic`·I − `radial`·uuᵀ of one block's penalty, where u = x/‖x‖.
pub(crate) struct PenaltyHessian {
    pub isotropic: f64,
    pub radial: f64,
}

impl Block {
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    /// Returns the block with its penalty multiplied by `lambda`.
    #[inline]
    pub fn scale_by(self, lambda: f64) -> Self {
        Self { l1: self.l1 * lambda, l2: self.l2 * lambda, ..self }
    }

    /// Returns the block with its variables numbered from `start`.
    #[inline]
    pub fn with_start(self, start: u32) -> Self {
        Self { start, ..self }
    }

    /// Replaces the weight of the L1 term.
    pub fn set_l1_weight(&mut self, l1: f64) {
        self.l1 = l1;
    }

    /// Constrains the block to zero.
    pub fn fix_at_zero(&mut self) {
        self.l1 = f64::INFINITY;
    }

    /// Removes the penalty, and measures violations in the solver's own coordinates.
    pub fn remove_penalty(&mut self) {
        *self = Self { l1: 0.0, l2: 0.0, inverse_unit: 1.0, ..*self };
    }

    /// Whether the penalty has an L1 term, and so a threshold for entering.
    #[inline]
    pub fn has_l1_term(&self) -> bool {
        self.l1 > 0.0
    }

    #[inline]
    pub fn has_l2_term(&self) -> bool {
        self.l2 > 0.0
    }

    /// Returns the gradient norm up to which the block stays at zero, with its penalty multiplied by `lambda`.
    #[inline]
    pub fn compute_threshold(&self, lambda: f64) -> f64 {
        lambda * self.l1
    }

    /// Returns how far `gradient_norm` exceeds that threshold, in the units of a violation.
    #[inline]
    pub fn compute_excess(&self, gradient_norm: f64, lambda: f64) -> f64 {
        (gradient_norm - lambda * self.l1) * f64::from(self.inverse_unit)
    }

    /// Returns the λ below which a block with this `gradient_norm` enters. It is infinite without an L1 term.
    #[inline]
    pub fn compute_entry_lambda(&self, gradient_norm: f64) -> f64 {
        if self.has_l1_term() { gradient_norm / self.l1 } else { f64::INFINITY }
    }

    /// Returns the violation that a coordinate `step` removes, at this `curvature` of the loss. It is the whole
    /// violation unless the step stops at zero.
    #[inline]
    pub fn compute_step_violation(&self, step: f64, curvature: f64) -> f64 {
        step.abs() * (curvature + self.l2) * f64::from(self.inverse_unit)
    }

    /// Whether the penalty has a breakpoint where the block's last variable alone is zero.
    #[inline]
    pub fn has_scalar_breakpoint(&self) -> bool {
        self.is_non_negative || (self.len == 1 && self.has_l1_term())
    }

    /// Returns the penalty's derivative at `x`, for an active block of one variable.
    #[inline]
    pub fn compute_scalar_derivative(&self, x: f64) -> f64 {
        self.l2 * x + self.l1.copysign(x)
    }

    /// Returns the penalty's Hessian at `x`, where the block is active.
    #[inline]
    pub fn compute_hessian(&self, x: &[f64]) -> PenaltyHessian {
        let radial = if self.has_group_norm() { self.l1 / norm(&x[self.range()]) } else { 0.0 };
        PenaltyHessian { isotropic: self.l2 + radial, radial }
    }

    /// Whether the block is unpenalised.
    pub fn is_unpenalized(&self) -> bool {
        self.l1 == 0.0 && self.l2 == 0.0
    }

    /// Whether the block has neither a penalty nor a bound.
    pub fn is_unconstrained(&self) -> bool {
        self.is_unpenalized() && !self.is_non_negative
    }

    /// Whether the penalty has curvature across the block's direction.
    #[inline]
    pub fn has_group_norm(&self) -> bool {
        self.len > 1 && self.l1 > 0.0
    }

    /// Returns the norm of the loss's `gradient`, projected on the directions that are feasible from zero.
    #[inline]
    pub fn compute_gradient_norm(&self, gradient: &[f64]) -> f64 {
        let values = &gradient[self.range()];
        match values.split_last() {
            Some((&only, [])) => {
                if self.is_non_negative {
                    positive_part(-only)
                } else {
                    only.abs()
                }
            }
            Some((&last, others)) if self.is_non_negative && last > 0.0 => norm(others),
            _ => norm(values),
        }
    }

    /// Returns the number of leading variables that are not at a breakpoint of the penalty.
    #[inline]
    pub fn count_active(&self, x: &[f64]) -> u32 {
        let values = &x[self.range()];
        if let &[only] = values {
            return u32::from((only != 0.0) | (self.l1 == 0.0 && !self.is_non_negative));
        }
        match values.last() {
            _ if self.l1 > 0.0 && values.iter().all(|&x| x == 0.0) => 0,
            Some(&last) if self.is_non_negative && last == 0.0 => self.len - 1,
            _ => self.len,
        }
    }

    /// Returns the variables that cross a breakpoint between `from` and `to`, which a projection sets to zero.
    #[inline]
    pub fn find_crossed_variables(&self, from: &[f64], to: &[f64]) -> Range<usize> {
        let Range { start, end } = self.range();
        if self.l1 > 0.0 && dot(&from[start..end], &to[start..end]) <= 0.0 {
            start..end
        } else {
            end - usize::from(self.is_non_negative && to[end - 1] < 0.0)..end
        }
    }

    /// Returns the factor c for which the penalty's gradient at a non-zero block is c·x.
    #[inline]
    pub fn compute_shrinkage(&self, x: &[f64]) -> f64 {
        self.l2 + if self.l1 > 0.0 { self.l1 / norm(&x[self.range()]) } else { 0.0 }
    }

    /// Returns the KKT violation at `x`, given the loss's `gradient`: the norm of the smallest subgradient.
    #[inline]
    pub fn compute_violation(&self, x: &[f64], gradient: &[f64]) -> f64 {
        let start = self.start as usize;
        let active_count = self.count_active(x) as usize;
        let distance = if active_count == 0 {
            positive_part(self.compute_gradient_norm(gradient) - self.l1)
        } else if self.len == 1 {
            (gradient[start] + self.l2 * x[start] + self.l1.copysign(x[start])).abs()
        } else {
            let shrinkage = self.compute_shrinkage(x);
            let subgradient = |index: usize| {
                if index < start + active_count {
                    gradient[index] + shrinkage * x[index]
                } else {
                    positive_part(-gradient[index])
                }
            };
            self.range().map(|index| subgradient(index).powi(2)).sum::<f64>().sqrt()
        };
        distance * f64::from(self.inverse_unit)
    }

    /// Returns the penalty at `x`.
    #[inline]
    pub fn evaluate(&self, x: &[f64]) -> f64 {
        let block_norm = norm(&x[self.range()]);
        if block_norm == 0.0 { 0.0 } else { block_norm * (self.l1 + 0.5 * self.l2 * block_norm) }
    }

    /// Calls [`Self::minimize`] if the violation exceeds `tolerance`. Returns whether `out` holds an update.
    #[inline]
    pub fn propose_update(
        &self,
        x: &[f64],
        gradient: &[f64],
        curvatures: &[f64],
        tolerance: f64,
        out: &mut Vec<f64>,
    ) -> bool {
        if self.compute_violation(x, gradient) > tolerance {
            self.minimize(x, gradient, curvatures, out);
            return true;
        }
        // A group that is almost zero acts as a breakpoint, which would truncate every joint step.
        let gradient_change = || {
            norm(&x[self.range()]) * infinity_norm(&curvatures[self.range()]) * f64::from(self.inverse_unit)
        };
        let is_negligible =
            self.has_group_norm() && (f64::MIN_POSITIVE..0.25 * tolerance).contains(&gradient_change());
        out.clear();
        out.resize(if is_negligible { self.len as usize } else { 0 }, 0.0);
        is_negligible
    }

    /// The proximal step: minimises gᵀδ + Σ dᵢδᵢ²/2 + penalty(x + δ), given the `gradient` g and `curvatures` d,
    /// and writes x + δ to `out`.
    #[inline]
    fn minimize(&self, x: &[f64], gradient: &[f64], curvatures: &[f64], out: &mut Vec<f64>) {
        out.clear();
        if self.len == 1 {
            let index = self.start as usize;
            return out.push(self.minimize_scalar(x[index], gradient[index], curvatures[index]));
        }
        out.extend(self.range().map(|index| curvatures[index] * x[index] - gradient[index]));
        if self.is_non_negative
            && let Some(last) = out.last_mut()
        {
            *last = last.max(0.0);
        }
        let linear_norm = norm(out);
        let curvatures = &curvatures[self.range()];
        if linear_norm <= self.l1 {
            return out.fill(0.0);
        }
        let shrinkage = if self.l1 > 0.0 {
            self.l1 / self.solve_secular_equation(out, curvatures, linear_norm)
        } else {
            0.0
        };
        for (value, curvature) in out.iter_mut().zip(curvatures) {
            *value /= curvature + self.l2 + shrinkage;
        }
    }

    /// As [`Self::minimize`] for a block of one variable: soft thresholding.
    #[inline]
    pub fn minimize_scalar(&self, x: f64, gradient: f64, curvature: f64) -> f64 {
        let linear_term = curvature * x - gradient;
        let magnitude = if self.is_non_negative { linear_term } else { linear_term.abs() };
        (magnitude - self.l1).max(0.0).copysign(linear_term) / (curvature + self.l2)
    }

    /// Returns the minimiser's norm: the ρ with Σ (vᵢ/((dᵢ + l2)ρ + l1))² = 1, for the `linear_terms` v of norm
    /// `linear_norm`. Newton's method on the inverse square root of the sum converges to it from below.
    fn solve_secular_equation(&self, linear_terms: &[f64], curvatures: &[f64], linear_norm: f64) -> f64 {
        const MAX_ITERATIONS: usize = 30;
        let mut block_norm =
            (linear_norm - self.l1) / (curvatures.iter().copied().fold(0.0, f64::max) + self.l2);
        for _ in 0..MAX_ITERATIONS {
            let mut total = 0.0;
            let mut derivative = 0.0;
            for (term, curvature) in linear_terms.iter().zip(curvatures) {
                let inverse = ((curvature + self.l2) * block_norm + self.l1).recip();
                total += (term * inverse).powi(2);
                derivative += (term * inverse).powi(2) * inverse * (curvature + self.l2);
            }
            block_norm += (total * (total.sqrt() - 1.0) / derivative).max(0.0);
            if total - 1.0 < 1e-10 {
                break;
            }
        }
        block_norm
    }
}

/// Returns the largest KKT violation among `blocks`, or NaN if any is NaN.
pub(crate) fn compute_max_violation(blocks: &[Block], x: &[f64], gradient: &[f64]) -> f64 {
    blocks.iter().map(|block| block.compute_violation(x, gradient)).fold(0.0, max_magnitude)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::{Block, compute_max_violation};

    #[test]
    fn proximal_step_is_below_every_feasible_perturbation() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut zero_count = 0;
        for case in 0..600 {
            let len = 1 + case % 3;
            let l1 = [0.0, 0.4, 2.0][rng.random_range(0..3)];
            let l2 = [0.0, 0.7][rng.random_range(0..2)];
            let block = Block { start: 0, len, l1, l2, inverse_unit: 1.0, is_non_negative: rng.random() };
            let mut draw = |range: std::ops::Range<f64>| {
                Vec::from_iter((0..len).map(|_| rng.random_range(range.clone())))
            };
            let [x, gradient, curvatures] = [0.0..1.0, -2.0..2.0, 0.1..3.0].map(&mut draw);
            let evaluate = |point: &[f64]| {
                let squared_norm: f64 = point.iter().map(|value| value * value).sum();
                let model_term = |index: usize| {
                    let step = point[index] - x[index];
                    step * (gradient[index] + 0.5 * curvatures[index] * step)
                };
                (0..point.len()).map(model_term).sum::<f64>()
                    + l1 * squared_norm.sqrt()
                    + 0.5 * l2 * squared_norm
            };
            let is_feasible = |point: &[f64]| !block.is_non_negative || point[point.len() - 1] >= 0.0;

            let mut minimizer = Vec::new();
            block.minimize(&x, &gradient, &curvatures, &mut minimizer);
            assert!(is_feasible(&minimizer), "{block:?}");
            zero_count += usize::from(minimizer.iter().all(|&value| value == 0.0));
            for radius in [1e-4, 1e-2, 1.0].repeat(20) {
                let perturbed = Vec::from_iter(
                    minimizer.iter().zip(draw(-radius..radius)).map(|(value, step)| value + step),
                );
                assert!(
                    !is_feasible(&perturbed) || evaluate(&minimizer) <= evaluate(&perturbed) + 1e-12,
                    "{block:?}"
                );
            }
        }
        assert!((50..550).contains(&zero_count), "{zero_count} cases were thresholded");
    }

    #[test]
    fn nan_in_any_coefficient_or_gradient_fails_the_kkt_check() {
        for (len, is_non_negative) in [(1, false), (1, true), (2, false), (2, true)] {
            let blocks = [0, len].map(|start| Block {
                start,
                len,
                l1: 1.0,
                l2: 0.0,
                inverse_unit: 1.0,
                is_non_negative,
            });
            // The optimum at zero, and one with the first variable of each block active.
            for active in [0.0, 1.0] {
                let x = Vec::from_iter((0..2 * len).map(|index| if index % len == 0 { active } else { 0.0 }));
                let gradient = Vec::from_iter(x.iter().map(|value| -value));
                assert_eq!(compute_max_violation(&blocks, &x, &gradient), 0.0);
                for index in 0..x.len() {
                    let corrupt =
                        |values: &[f64]| [&values[..index], &[f64::NAN], &values[index + 1..]].concat();
                    assert!(compute_max_violation(&blocks, &corrupt(&x), &gradient).is_nan());
                    assert!(compute_max_violation(&blocks, &x, &corrupt(&gradient)).is_nan());
                }
            }
        }
    }
}
