//! Basis terms: powers, logarithms, roots, splines and products.

use super::numeric::NumericStatistics;
use super::recipe::{InputRef, Shape, Term};
use super::{Basis, FeatureOptions, limits};
use crate::error::{Result, bail};
use crate::option_name::OptionName;

const KNOT_COUNT: usize = 5;
/// The maximum distance of a spline's boundary knots from the mean, in standard deviations.
const MAX_KNOT_DEVIATIONS: f64 = 2.0;

/// Returns the basis functions of one numeric column, except those that its distinct count makes redundant.
pub(super) fn list_shapes(statistics: &NumericStatistics, options: &FeatureOptions) -> Vec<Shape> {
    let summary = &statistics.summary;
    let distinct_count = statistics.distinct_count();
    if distinct_count <= 2 || summary.is_constant() {
        return Vec::new();
    }
    let degrees = (2..=options.get_max_degree()).filter(|&degree| (degree as usize) < distinct_count);
    let mut shapes: Vec<_> =
        degrees.map(|degree| Shape::Power { centre: summary.moments.mean, degree }).collect();
    if options.basis.contains(&Basis::Log) && summary.range.min > 0.0 {
        shapes.push(Shape::Log { floor: summary.range.min });
    }
    if options.basis.contains(&Basis::Sqrt) && summary.range.min >= 0.0 {
        shapes.push(Shape::Sqrt { floor: summary.range.min });
    }
    if options.basis.contains(&Basis::Spline) && distinct_count >= KNOT_COUNT {
        // Unlike quantiles, these knots depend only on statistics that merge exactly.
        let max_distance = MAX_KNOT_DEVIATIONS * summary.compute_standard_deviation();
        let low = summary.range.min.max(summary.moments.mean - max_distance);
        let high = summary.range.max.min(summary.moments.mean + max_distance);
        let knots: Vec<_> = (0..KNOT_COUNT)
            .map(|index| low + (high - low) * index as f64 / (KNOT_COUNT - 1) as f64)
            .collect();
        if knots.is_sorted_by(|a, b| a < b) {
            shapes.push(Shape::Spline { knots });
        }
    }
    shapes
}

/// Returns the product of each pair of (operand, centre) `factors` that come from different inputs.
pub(super) fn list_products(factors: &[(InputRef, f64)]) -> Result<Vec<Term>> {
    let count_pairs = |count: usize| count * count.saturating_sub(1) / 2;
    let inputs = factors.chunk_by(|a, b| a.0.input == b.0.input);
    let pair_count = count_pairs(factors.len())
        - inputs.clone().map(|input_factors| count_pairs(input_factors.len())).sum::<usize>();
    if pair_count > limits::MAX_FEATURES {
        bail!(
            "{} would build {pair_count} features, and the limit is {}; choose fewer columns with {}",
            OptionName::Interactions,
            limits::MAX_FEATURES,
            OptionName::Features
        );
    }
    let mut terms = Vec::with_capacity(pair_count);
    let mut later_factors = factors;
    for input_factors in inputs {
        later_factors = &later_factors[input_factors.len()..];
        for &(operand, centre) in input_factors {
            let build_product = |&(other, other_centre)| Term {
                operand,
                shape: Shape::Product { centre, other, other_centre },
            };
            terms.extend(later_factors.iter().map(build_product));
        }
    }
    Ok(terms)
}

/// Evaluates column `index` of the natural cubic spline basis at `x`.
///
/// With x and the knots ξ₁ … ξₖ rescaled to run from 0 to 1, column 0 is x and column j is dⱼ − dₖ₋₁, where
/// dⱼ = ((x − ξⱼ)₊³ − (x − 1)₊³)/(1 − ξⱼ). Each is a straight line outside the knots.
pub(super) fn evaluate_spline(knots: &[f64], index: usize, x: f64) -> f64 {
    let last = knots.len() - 1;
    let rescale = |x: f64| (x - knots[0]) / (knots[last] - knots[0]);
    let x = rescale(x);
    if index == 0 {
        return x;
    }
    let knot = rescale(knots[index - 1]);
    let last_inner_knot = rescale(knots[last - 1]);
    // Beyond the last knot the cubic terms cancel, so the function is extrapolated linearly.
    let d = |knot: f64| (x.min(1.0) - knot).max(0.0).powi(3) / (1.0 - knot);
    d(knot) - d(last_inner_knot) + 3.0 * (last_inner_knot - knot) * (x - 1.0).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::evaluate_spline;

    #[test]
    fn spline_basis_matches_definition_inside_and_outside_knots() {
        let knots = [0.0, 0.25, 0.5, 0.75, 1.0];
        let cube = |x: f64| x.max(0.0).powi(3);
        for x in (-10..30).map(|step| f64::from(step) / 10.0) {
            let d = |knot: f64| (cube(x - knot) - cube(x - 1.0)) / (1.0 - knot);
            for index in 1..4 {
                assert!(
                    (evaluate_spline(&knots, index, x) - (d(knots[index - 1]) - d(0.75))).abs() < 1e-12,
                    "{index} at {x}"
                );
            }
        }
    }
}
