//! A quadratic plus the penalty, restricted to a ray x + t·d.
//!
//! Between breakpoints its derivative in t is a + b·t, plus a term for each group's norm.

use super::block::Block;
use crate::linalg::kernels::sum_elementwise;

/// The derivative along a ray, up to the next breakpoint.
pub(crate) struct RayDerivative {
    constant: f64,
    linear: f64,
    /// l1, xᵀx, xᵀd and dᵀd for each moving group.
    groups: Vec<[f64; 4]>,
}

impl RayDerivative {
    /// Returns the derivative from `x` along `step`, where the quadratic's derivative is `constant` + `linear`·t.
    pub fn new(blocks: &[Block], x: &[f64], step: &[f64], constant: f64, linear: f64) -> Self {
        let mut derivative = Self { constant, linear, groups: Vec::new() };
        for block in blocks {
            let index = block.start as usize;
            let [xx, xd, dd] = match block.len {
                1 => [x[index] * x[index], x[index] * step[index], step[index] * step[index]],
                _ => {
                    sum_elementwise([&x[block.range()], &step[block.range()]], |[x, d]| [x * x, x * d, d * d])
                }
            };
            derivative.constant += block.l2 * xd;
            derivative.linear += block.l2 * dd;
            if dd > 0.0 && block.has_group_norm() {
                derivative.groups.push([block.l1, xx, xd, dd]);
            } else if dd > 0.0 {
                derivative.constant += block.l1.copysign(x[index]) * step[index];
            }
        }
        derivative
    }

    fn evaluate(&self, t: f64) -> f64 {
        let norm_derivative = |&[l1, xx, xd, dd]: &[f64; 4]| {
            l1 * (xd + t * dd) / (xx + t * (2.0 * xd + t * dd)).max(f64::MIN_POSITIVE).sqrt()
        };
        self.constant + self.linear * t + self.groups.iter().map(norm_derivative).sum::<f64>()
    }

    /// Returns the t in [0, `end`] at which the derivative stops being negative, by bisection if any group moves.
    pub fn find_root(&self, end: f64) -> f64 {
        const MAX_BISECTIONS: usize = 60;
        let (mut low, mut high) = (0.0, end);
        match (self.evaluate(low), self.evaluate(high)) {
            (first, _) if first >= 0.0 || first.is_nan() => return low,
            (_, last) if last <= 0.0 => return high,
            _ if self.groups.is_empty() => return -self.constant / self.linear,
            _ => {}
        }
        for _ in 0..MAX_BISECTIONS {
            let middle = 0.5 * (low + high);
            if self.evaluate(middle) < 0.0 {
                low = middle;
            } else {
                high = middle;
            }
            if high - low < 1e-3 * high {
                break;
            }
        }
        low
    }
}
