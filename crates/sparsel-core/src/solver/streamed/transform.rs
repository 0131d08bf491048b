//! The linear map b = Tθ from one design's variables θ to the coefficients b that a pass takes.
//!
//! So the gradient in θ is Tᵀg and the Hessian is TᵀHT. Folds differ only in T, and can share H.

use faer::Mat;

use crate::design::{Design, VariableLayout};
use crate::linalg::kernels::add_scaled;

/// One design's T.
pub(super) struct CoordinateTransform<'a> {
    pub design: &'a Design<'a>,
    /// For each variable, its (coefficient, factor) entries of T.
    terms: Vec<Vec<(usize, f64)>>,
    coefficient_count: usize,
    /// The (duplicate, original) block indices of each column that repeats another, which takes precedence.
    pub duplicates: Vec<(usize, usize)>,
}

impl<'a> CoordinateTransform<'a> {
    /// Returns the transform for passes that subtract `centres` from the columns.
    pub fn new(design: &'a Design<'a>, centres: &[f64]) -> Self {
        let layout = VariableLayout::new(design);
        let scaling = design.scaling();
        let stride = centres.len() + 1;
        let list_terms = |variable: usize| {
            let (response, coordinate) = layout.locate_variable(variable as u32);
            let first = response * stride;
            let intercept = (response + 1) * stride - 1;
            let Some(coordinate) = coordinate else { return vec![(intercept, 1.0)] };
            let shift =
                scaling.combine_columns(coordinate, |column| centres[column] - scaling.centres[column]);
            let column_terms = scaling
                .get_terms(coordinate)
                .iter()
                .map(|&(column, factor)| (first + column as usize, factor));
            column_terms.chain([(intercept, shift)]).collect()
        };
        Self {
            design,
            terms: (0..layout.variable_count()).map(list_terms).collect(),
            coefficient_count: layout.response_count * stride,
            duplicates: find_duplicates(design),
        }
    }

    pub fn variable_count(&self) -> usize {
        self.terms.len()
    }

    /// Returns Tθ.
    pub fn compute_coefficients(&self, theta: &[f64]) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.coefficient_count];
        for (terms, value) in self.terms.iter().zip(theta) {
            for &(index, factor) in terms {
                coefficients[index] += factor * value;
            }
        }
        coefficients
    }

    /// Returns Tᵀg.
    pub fn transform_gradient(&self, gradient: &[f64]) -> Vec<f64> {
        self.terms
            .iter()
            .map(|terms| terms.iter().map(|&(index, factor)| factor * gradient[index]).sum())
            .collect()
    }

    /// Returns TᵀHT, for a column-major H.
    pub fn transform_hessian(&self, hessian: &[f64]) -> Mat<f64> {
        let mut transformed = Mat::zeros(self.variable_count(), self.variable_count());
        for (variable, terms) in self.terms.iter().enumerate() {
            let mut combined = vec![0.0; self.coefficient_count];
            for &(index, factor) in terms {
                add_scaled(&mut combined, factor, &hessian[index * self.coefficient_count..]);
            }
            transformed.col_as_slice_mut(variable).copy_from_slice(&self.transform_gradient(&combined));
        }
        transformed
    }
}

fn find_duplicates(design: &Design) -> Vec<(usize, usize)> {
    /// A correlation this near to 1 is that of equal columns.
    const CORRELATION_TOLERANCE: f64 = 1e-12;
    let layout = VariableLayout::new(design);
    let groups = design.groups();
    let mut scalar_features =
        Vec::from_iter((0..groups.len()).filter(|&feature| groups[feature].coordinates.len() == 1));
    scalar_features.sort_by_key(|&feature| design.data().features[feature].precedence);
    let mut duplicates = Vec::new();
    for (index, &duplicate) in scalar_features.iter().enumerate() {
        let products = design.get_gram_column(groups[duplicate].coordinates.start);
        let is_equal =
            |&&other: &&usize| products[groups[other].coordinates.start].abs() > 1.0 - CORRELATION_TOLERANCE;
        if let Some(&original) = scalar_features[..index].iter().find(is_equal) {
            duplicates.extend((0..layout.response_count).map(|response| {
                (layout.get_block_index(response, duplicate), layout.get_block_index(response, original))
            }));
        }
    }
    duplicates
}
