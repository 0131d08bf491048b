//! Conversion between a design's coordinates θ and a [`Fit`]'s coefficients β = Tθ, in the units of the columns.

use super::Design;
use crate::feature::Scale;
use crate::fit::{Fit, sum_by_column};
use crate::point::Point;

impl Design<'_> {
    /// Returns the model with these `intercepts` and, for each response, these (coordinate, θ) `values`.
    pub fn build_fit<V: IntoIterator<Item = (u32, f64)>>(
        &self,
        intercepts: &[f64],
        values: impl IntoIterator<Item = V>,
    ) -> Fit {
        let mut fit = Fit::default();
        for (&intercept, values) in intercepts.iter().zip(values) {
            let mut values: Vec<(u32, f64)> = values.into_iter().filter(|&(_, value)| value != 0.0).collect();
            values.sort_unstable_by_key(|&(coordinate, _)| coordinate);
            let terms = sum_by_column(self.scaling.expand_to_columns(self.centre_level_effects(values)));
            fit.intercepts.push(intercept - self.scaling.evaluate_at_centres(&terms));
            fit.coefficients.push(terms);
        }
        fit
    }

    /// Shifts each category's levels to average zero. That changes no prediction, and an unseen level has no effect.
    fn centre_level_effects(&self, values: Vec<(u32, f64)>) -> Vec<(u32, f64)> {
        let mut centred_values = Vec::with_capacity(values.len());
        for values in
            values.chunk_by(|a, b| self.get_feature_of(a.0 as usize) == self.get_feature_of(b.0 as usize))
        {
            let feature = self.get_feature_of(values[0].0 as usize) as usize;
            centred_values.extend(values);
            if self.data.has_intercept && self.data.features[feature].scale == Scale::Levels {
                let get_root_frequency = |coordinate: usize| self.scaling.get_terms(coordinate)[0].1.recip();
                let mean: f64 = values
                    .iter()
                    .map(|&(coordinate, value)| value * get_root_frequency(coordinate as usize))
                    .sum();
                centred_values.extend(
                    self.groups()[feature]
                        .coordinates
                        .clone()
                        .map(|coordinate| (coordinate as u32, -mean * get_root_frequency(coordinate))),
                );
            }
        }
        centred_values
    }

    /// Returns the least-squares model with these (coordinate, θ) `values`, which uses `features`.
    pub fn build_least_squares_point(
        &self,
        mut features: Vec<u32>,
        values: &[(u32, f64)],
        train_error: f64,
    ) -> Point {
        features.sort_unstable();
        Point {
            features,
            fit: self.build_fit(&[self.target_centre()], [values.iter().copied()]),
            train_error,
            ..Point::default()
        }
    }

    /// Returns the standardised effect of `feature` in one response of `fit`: the root mean square of its
    /// contribution, signed if the feature is one column.
    pub fn compute_effect(&self, fit: &Fit, response: usize, feature: u32) -> f64 {
        match &self.extract_coordinates(fit, response, feature)[..] {
            [(_, value)] if self.data.features[feature as usize].columns.len() == 1 => *value,
            values => values.iter().map(|(_, value)| value * value).sum::<f64>().sqrt(),
        }
    }

    /// Returns the (coordinate, θ) values of `feature` in one response of `fit`: the inverse of [`Self::build_fit`].
    pub(crate) fn extract_coordinates(&self, fit: &Fit, response: usize, feature: u32) -> Vec<(usize, f64)> {
        let terms = &fit.coefficients[response];
        let get_coefficient = |column: u32| {
            terms.binary_search_by_key(&column, |term| term.0).map_or(0.0, |index| terms[index].1)
        };
        // T is triangular: each coordinate's last column appears in no earlier coordinate.
        let mut values: Vec<(usize, f64)> = Vec::new();
        let is_levels = self.data.features[feature as usize].scale == Scale::Levels;
        for coordinate in self.groups()[feature as usize].coordinates.clone().rev() {
            let &(column, factor) =
                self.scaling.get_terms(coordinate).last().expect("a coordinate has a term");
            let compute_contribution = |&(later_coordinate, value): &(usize, f64)| {
                value
                    * self
                        .scaling
                        .combine_columns(later_coordinate, |index| f64::from(index as u32 == column))
            };
            let later_contribution: f64 =
                if is_levels { 0.0 } else { values.iter().map(compute_contribution).sum() };
            values.push((coordinate, (get_coefficient(column) - later_contribution) / factor));
        }
        values
    }
}
