//! The gradient and Hessian of the loss at a fitted model, from the Gram matrix or from the rows.

use faer::Mat;

use crate::design::Design;
use crate::linalg::kernels::{add_combination, dot, sum, update_elementwise};
use crate::loss::{Contrast, PredictorHessian};
use crate::point::Point;

/// A row's curvature is kept above this fraction of the target's variance. A separating feature flattens the loss
/// around its fit, and its removal would otherwise appear not to increase the loss.
const MIN_CURVATURE_FRACTION: f64 = 0.01;

/// The derivatives of the loss along one combination of the responses.
pub(super) struct DirectionalDerivatives {
    /// Each response's weight in the combination, as a unit vector.
    pub direction: Vec<f64>,
    pub derivatives: Derivatives,
}

/// The representation of the derivatives, which depends on whether the design has a Gram matrix.
pub(super) enum Derivatives {
    /// The gradient, by coordinate.
    Gram(Vec<f64>),
    /// Derivatives in each row's linear predictor, times the row's weight.
    Rows {
        gradients: Vec<f64>,
        /// `None` for least squares, where they are the weights.
        curvatures: Option<Vec<f64>>,
    },
}

impl DirectionalDerivatives {
    /// Computes the derivatives at `model` along contrasts of the responses that can be treated independently.
    pub fn compute_all(design: &Design, model: &Point) -> Vec<Self> {
        if design.gram().is_some() {
            let mut gradient = Vec::from_iter(design.target_products().iter().map(|product| -product));
            let values =
                model.features.iter().flat_map(|&feature| design.extract_coordinates(&model.fit, 0, feature));
            add_combination(
                &mut gradient,
                values.map(|(index, value)| (value, design.get_gram_column(index))),
            );
            return vec![Self { direction: vec![1.0], derivatives: Derivatives::Gram(gradient) }];
        }
        let weights = design.weights();
        let evaluation = design.evaluate_fit(&model.fit);
        let hessian = evaluation.compute_hessian();
        let average_means =
            Vec::from_iter(evaluation.means().chunks(weights.len()).map(|means| dot(means, weights)));
        let information = design.loss().compute_fisher_information(&average_means);
        let compute_along = |Contrast { direction, .. }| {
            let compute_curvatures = || {
                let floor =
                    MIN_CURVATURE_FRACTION * information.compute_directional_curvatures(&direction)[0];
                let mut curvatures = hessian.compute_directional_curvatures(&direction);
                update_elementwise(&mut curvatures, [weights], move |curvature, [w]| {
                    curvature.max(w * floor)
                });
                curvatures
            };
            let curvatures = (!matches!(hessian, PredictorHessian::Weights(_))).then(compute_curvatures);
            let mut gradients = vec![0.0; weights.len()];
            add_combination(&mut gradients, direction.iter().copied().zip(evaluation.iter_gradients()));
            Self { direction, derivatives: Derivatives::Rows { gradients, curvatures } }
        };
        hessian.find_contrasts().into_iter().map(compute_along).collect()
    }

    /// Returns the gradient and Hessian in `coordinates`, whose block of ZᵀWZ is `gram`. The intercept is refitted.
    pub fn restrict(&self, design: &Design, coordinates: &[u32], gram: &Mat<f64>) -> (Vec<f64>, Mat<f64>) {
        let (gradients, curvatures) = match &self.derivatives {
            Derivatives::Gram(full_gradient) => {
                return (
                    coordinates.iter().map(|&index| full_gradient[index as usize]).collect(),
                    gram.clone(),
                );
            }
            Derivatives::Rows { gradients, curvatures } => (gradients, curvatures),
        };
        let mut gradient = design.multiply_transpose(coordinates, gradients);
        let Some(curvatures) = curvatures else { return (gradient, gram.clone()) };
        let mut hessian = design.compute_weighted_gram(coordinates, coordinates, curvatures);
        if design.data().has_intercept {
            let intercept_products = design.multiply_transpose(coordinates, curvatures);
            let curvature_sum = sum(curvatures);
            let gradient_sum = sum(gradients);
            add_combination(&mut gradient, [(-gradient_sum / curvature_sum, &intercept_products[..])]);
            for (index, product) in intercept_products.iter().enumerate() {
                add_combination(
                    hessian.col_as_slice_mut(index),
                    [(-product / curvature_sum, &intercept_products[..])],
                );
            }
        }
        (gradient, hessian)
    }
}
