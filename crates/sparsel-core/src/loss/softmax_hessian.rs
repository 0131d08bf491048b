//! The Hessian of the multinomial loss, which is w·(diag(μ) − μμᵀ) in each row's predictors.

use faer::Mat;

use crate::linalg::compute_symmetric_eigen;
use crate::linalg::kernels::{dot, sum_elementwise, update_elementwise};

/// Added to every row's curvature, which keeps Newton steps finite where fitted probabilities reach 0 or 1.
pub(super) const MIN_CURVATURE: f64 = 1e-12;

/// The Hessian at some class probabilities μ.
#[derive(Debug, Clone)]
pub struct SoftmaxHessian<'a> {
    weights: &'a [f64],
    probabilities: Vec<f64>,
    /// w·μ·(1 − μ), by class.
    pub(super) diagonals: Vec<Vec<f64>>,
}

/// A combination of the responses. Averaged over the rows, the Hessian has no term between two contrasts.
pub(crate) struct Contrast {
    /// Each response's coefficient, as a unit vector.
    pub direction: Vec<f64>,
    /// Its fraction of the total curvature.
    pub curvature_fraction: f64,
}

impl<'a> SoftmaxHessian<'a> {
    pub(super) fn new(probabilities: &[f64], weights: &'a [f64]) -> Self {
        let compute_diagonal = |class: &[f64]| {
            class.iter().zip(weights).map(|(p, weight)| weight * (p - p * p + MIN_CURVATURE)).collect()
        };
        let diagonals = probabilities.chunks(weights.len()).map(compute_diagonal).collect();
        Self { weights, probabilities: probabilities.to_vec(), diagonals }
    }

    fn get_probabilities(&self, class: usize) -> &[f64] {
        &self.probabilities[class * self.weights.len()..][..self.weights.len()]
    }

    /// Returns w·μₖ·μₗ, which is minus the entry between two classes. If `is_regularized`, it is raised as the
    /// diagonal is, so that a diagonal that is recovered from the zero row sums stays positive.
    pub(crate) fn compute_coupling(&self, [first, second]: [usize; 2], is_regularized: bool) -> Vec<f64> {
        let floor = if is_regularized { MIN_CURVATURE } else { 0.0 };
        let mut coupling = self.weights.to_vec();
        let probabilities = [self.get_probabilities(first), self.get_probabilities(second)];
        update_elementwise(&mut coupling, probabilities, move |weight, [p, q]| weight * (p * q + floor));
        coupling
    }

    /// Returns √w·μ for `class`. The coupling between two classes is the product of their factors.
    pub(crate) fn compute_coupling_factor(&self, class: usize) -> Vec<f64> {
        self.get_probabilities(class).iter().zip(self.weights).map(|(p, weight)| weight.sqrt() * p).collect()
    }

    /// Returns w·μ for `class`: the Hessian without its negative semidefinite term.
    pub(super) fn compute_majorizer(&self, class: usize) -> Vec<f64> {
        self.get_probabilities(class).iter().zip(self.weights).map(|(p, weight)| weight * p).collect()
    }

    /// Adds the off-diagonal part of the Hessian times `vector` to `product`.
    pub(super) fn add_off_diagonal_product(&self, vector: &[f64], product: &mut [f64]) {
        let row_count = self.weights.len();
        let classes = self.probabilities.chunks(row_count).zip(vector.chunks(row_count));
        let mut expectations = vec![0.0; row_count];
        for (probabilities, vector) in classes.clone() {
            update_elementwise(&mut expectations, [probabilities, vector], |sum, [p, v]| sum + p * v);
        }
        for (product, (probabilities, vector)) in product.chunks_mut(row_count).zip(classes) {
            let slices = [self.weights, probabilities, vector, &expectations];
            update_elementwise(product, slices, |product, [w, p, v, expectation]| {
                product - w * p * (expectation - p * v)
            });
        }
    }

    /// Returns dᵀHd in each row, for the `direction` d.
    pub(super) fn compute_directional_curvatures(&self, direction: &[f64]) -> Vec<f64> {
        let compute_row = |(row, weight): (usize, &f64)| {
            let mut first_moment = 0.0;
            let mut second_moment = 0.0;
            for (class, coefficient) in direction.iter().enumerate() {
                let term = coefficient * self.get_probabilities(class)[row];
                first_moment += term;
                second_moment += term * coefficient;
            }
            weight * (second_moment - first_moment * first_moment)
        };
        self.weights.iter().enumerate().map(compute_row).collect()
    }

    /// Returns the eigenvectors of the Hessian's sum over rows, whose weights must sum to 1.
    pub(super) fn find_contrasts(&self) -> Vec<Contrast> {
        /// This fraction of the null model's Hessian is added, so that a perfect fit has contrasts too.
        const REGULARIZATION: f64 = 0.01;
        /// A direction with a smaller eigenvalue changes no probability.
        const MIN_EIGENVALUE: f64 = 1e-10;
        let class_count = self.diagonals.len();
        let means =
            Vec::from_iter((0..class_count).map(|class| dot(self.get_probabilities(class), self.weights)));
        let compute_entry = |row: usize, column: usize| {
            if row < column {
                return 0.0;
            }
            let slices = [self.get_probabilities(row), self.get_probabilities(column), self.weights];
            let [coupling] = sum_elementwise(slices, |[p, q, w]| [p * q * w]);
            let diagonal = if row == column { means[row] } else { 0.0 };
            diagonal - coupling + REGULARIZATION * (diagonal - means[row] * means[column])
        };
        let (eigenvalues, eigenvectors) =
            compute_symmetric_eigen(Mat::from_fn(class_count, class_count, compute_entry).as_ref());
        let trace: f64 = eigenvalues.iter().sum();
        let build_contrast = |index: usize| Contrast {
            direction: eigenvectors.col_as_slice(index).to_vec(),
            curvature_fraction: eigenvalues[index] / trace,
        };
        (0..class_count).filter(|&index| eigenvalues[index] > MIN_EIGENVALUE).map(build_contrast).collect()
    }
}
