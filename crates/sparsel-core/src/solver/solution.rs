//! The solver's result at one λ, and its conversion to and from a model.

use crate::design::{Design, VariableLayout};
use crate::fit::Fit;
use crate::point::Point;

/// The optimum at one λ.
#[derive(Debug, Clone)]
pub(crate) struct Solution {
    pub lambda: f64,
    /// The non-zero (variable, θ) values.
    pub(super) values: Vec<(u32, f64)>,
    pub train_error: f64,
    pub certified: bool,
}

impl Solution {
    /// Returns the model, in the matrix's units.
    pub fn to_point(&self, design: &Design) -> Point {
        let layout = VariableLayout::new(design);
        let centre = if design.loss_properties().is_least_squares { design.target_centre() } else { 0.0 };
        let mut intercepts = vec![centre; layout.response_count];
        let mut values = vec![Vec::new(); layout.response_count];
        let mut features = design.list_kept_features();
        for &(variable, value) in &self.values {
            match layout.locate_variable(variable) {
                (response, None) => intercepts[response] = value,
                (response, Some(coordinate)) => {
                    values[response].push((coordinate as u32, value));
                    features.push(design.get_feature_of(coordinate));
                }
            }
        }
        features.sort();
        features.dedup();
        let mut fit = design.build_fit(&intercepts, values);
        if layout.is_shift_invariant {
            // Adding a constant to every class's predictor changes nothing, so report intercepts that sum to zero.
            let mean = fit.intercepts.iter().sum::<f64>() / layout.response_count as f64;
            for intercept in &mut fit.intercepts {
                *intercept -= mean;
            }
        }
        Point { features, fit, train_error: self.train_error, certified: self.certified, ..Point::default() }
    }

    /// The inverse of [`Self::to_point`], for a warm start at `lambda`.
    pub fn from_point(design: &Design, point: &Point, lambda: f64) -> Self {
        let layout = VariableLayout::new(design);
        let mut values = Vec::new();
        let Fit { intercepts, coefficients } = &point.fit;
        let get_intercept = |response: usize| {
            intercepts[response] + design.scaling().evaluate_at_centres(&coefficients[response])
        };
        // Centring the classes' intercepts in the matrix's units may have moved them all far from zero.
        let common_shift = if layout.is_shift_invariant { get_intercept(0) } else { 0.0 };
        for response in 0..layout.response_count {
            let thetas = point
                .features
                .iter()
                .flat_map(|&feature| design.extract_coordinates(&point.fit, response, feature));
            values.extend(
                thetas.map(|(coordinate, theta)| {
                    (layout.get_variable_index(response, coordinate) as u32, theta)
                }),
            );
            if layout.fits_intercept {
                values.push((
                    layout.get_variable_index(response, layout.coordinate_count) as u32,
                    get_intercept(response) - common_shift,
                ));
            }
        }
        values.retain(|&(_, value)| value != 0.0);
        Self { lambda, values, train_error: point.train_error, certified: point.certified }
    }
}
