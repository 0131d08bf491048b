//! The symmetric sweep operator, which minimises a quadratic e − 2bᵀθ + θᵀHθ over a changing set of variables.
//!
//! The matrix starts as [H b; bᵀ e]. After sweeps on the variables S, it holds −H_SS⁻¹ in the block of S, the
//! minimiser θ_S in the border and the minimum in the corner. A second sweep on a variable fixes it at zero again.

use faer::Mat;

use super::lanes::{PaddedVector, Real};

/// A variable whose pivot is below this fraction of its diagonal entry in H is a combination of the swept ones.
const MIN_RELATIVE_PIVOT: f64 = 1e-8;

/// The matrix [H b; bᵀ e] after some sweeps. The caller chooses the pivots.
pub(crate) struct SweptMatrix<T> {
    /// Row i holds the columns up to i. Its padding is arbitrary.
    lower_rows: Vec<PaddedVector<T>>,
    border: PaddedVector<T>,
    corner: T,
    is_swept: Vec<bool>,
}

impl<T: Real> SweptMatrix<T> {
    /// Creates the unswept matrix from the lower triangle of H, with b = `border` and e = `corner`.
    pub fn new(lower_rows: Vec<PaddedVector<T>>, border: PaddedVector<T>, corner: T) -> Self {
        let is_swept = vec![false; lower_rows.len()];
        Self { lower_rows, border, corner, is_swept }
    }

    /// Returns an entry of the symmetric block that started as H.
    #[inline]
    pub fn get_entry(&self, row: usize, column: usize) -> T {
        self.lower_rows[row.max(column)][row.min(column)]
    }

    /// The last column. Its entry for a swept variable is that of the minimiser.
    pub fn border(&self) -> &PaddedVector<T> {
        &self.border
    }

    /// The minimum over the swept variables.
    pub fn corner(&self) -> T {
        self.corner
    }

    /// Whether the minimum is taken over `variable`.
    pub fn is_swept(&self, variable: usize) -> bool {
        self.is_swept[variable]
    }

    /// Sweeps on `pivot`, or reverses that sweep if it is swept already. Its diagonal entry must be nonzero.
    pub fn sweep(&mut self, pivot: usize) {
        let size = self.lower_rows.len();
        let column = PaddedVector::from_fn(size, |index| self.get_entry(index, pivot));
        let scale = T::from(1.0) / column[pivot];
        let signed_scale = if self.is_swept[pivot] { -scale } else { scale };
        let border_entry = self.border[pivot];
        for (index, row) in self.lower_rows.iter_mut().enumerate() {
            row.subtract_scaled(scale * column[index], &column);
        }
        for index in 0..size {
            self.lower_rows[index.max(pivot)][index.min(pivot)] = signed_scale * column[index];
        }
        self.lower_rows[pivot][pivot] = -scale;
        self.border.subtract_scaled(scale * border_entry, &column);
        self.border[pivot] = signed_scale * border_entry;
        self.corner = self.corner - scale * border_entry * border_entry;
        self.is_swept[pivot] ^= true;
    }

    /// Returns the submatrix of `variables`, which are renumbered by their positions.
    fn restrict(&self, variables: &[usize]) -> Self {
        let copy_row = |row: usize| {
            PaddedVector::from_fn(row + 1, |column| self.get_entry(variables[row], variables[column]))
        };
        Self {
            lower_rows: (0..variables.len()).map(copy_row).collect(),
            border: PaddedVector::from_fn(variables.len(), |index| self.border[variables[index]]),
            corner: self.corner,
            is_swept: variables.iter().map(|&variable| self.is_swept[variable]).collect(),
        }
    }
}

/// A [`SweptMatrix`] in double precision that skips linearly dependent variables.
pub(crate) struct SweepTableau {
    matrix: SweptMatrix<f64>,
    hessian_diagonal: Vec<f64>,
}

impl SweepTableau {
    /// Creates the unswept tableau with the symmetric H = `hessian`, b = `linear` and e = `constant`.
    pub fn new(hessian: &Mat<f64>, linear: &[f64], constant: f64) -> Self {
        let size = linear.len();
        let copy_row = |row: usize| PaddedVector::from_fn(row + 1, |column| hessian[(column, row)]);
        let border = PaddedVector::from_fn(size, |index| linear[index]);
        Self {
            matrix: SweptMatrix::new((0..size).map(copy_row).collect(), border, constant),
            hessian_diagonal: (0..size).map(|index| hessian[(index, index)]).collect(),
        }
    }

    /// The minimum over the swept variables.
    pub fn minimum(&self) -> f64 {
        self.matrix.corner()
    }

    /// Whether the minimum is taken over `variable`.
    pub fn is_swept(&self, variable: usize) -> bool {
        self.matrix.is_swept(variable)
    }

    /// Returns a copy in which only `variables` can change. They are renumbered by their positions.
    pub fn restrict(&self, variables: &[usize]) -> Self {
        Self {
            matrix: self.matrix.restrict(variables),
            hessian_diagonal: variables.iter().map(|&variable| self.hessian_diagonal[variable]).collect(),
        }
    }

    /// Includes `variable` in the minimisation, unless the swept variables span it.
    pub fn sweep_in(&mut self, variable: usize) {
        let min_pivot = MIN_RELATIVE_PIVOT * self.hessian_diagonal[variable].abs();
        if !self.is_swept(variable) && self.matrix.get_entry(variable, variable) > min_pivot {
            self.matrix.sweep(variable);
        }
    }

    /// Fixes `variable` at zero.
    pub fn sweep_out(&mut self, variable: usize) {
        if self.is_swept(variable) {
            self.matrix.sweep(variable);
        }
    }
}

#[cfg(test)]
mod tests {
    use faer::Side;
    use faer::linalg::solvers::{DenseSolveCore, Solve};

    use super::*;

    /// More than one block of lanes.
    const SIZE: usize = 20;
    const CONSTANT: f64 = 50.0;
    const TOLERANCE: f64 = 1e-11;

    /// Returns a positive definite H, and b.
    fn create_quadratic() -> (Mat<f64>, Vec<f64>) {
        let hessian = Mat::from_fn(SIZE, SIZE, |row, column| {
            (-0.6f64).powi(row.abs_diff(column) as i32) + 1.0 / (1 + row + column) as f64
        });
        (hessian, (1..=SIZE).map(|index| (index as f64).sin()).collect())
    }

    /// Asserts that `matrix` agrees with a Cholesky solve on `variables`.
    fn assert_matches_direct_solve(matrix: &SweptMatrix<f64>, variables: &[usize]) {
        let (hessian, linear) = create_quadratic();
        let size = variables.len();
        let block = Mat::from_fn(size, size, |row, column| hessian[(variables[row], variables[column])]);
        let factor = block.llt(Side::Lower).unwrap();
        let solution = factor.solve(Mat::from_fn(size, 1, |row, _| linear[variables[row]]));
        let inverse = factor.inverse();
        let mut expected_minimum = CONSTANT;
        for (row, &variable) in variables.iter().enumerate() {
            assert!((matrix.border()[variable] - solution[(row, 0)]).abs() < TOLERANCE);
            for (column, &other) in variables.iter().enumerate() {
                assert!((matrix.get_entry(variable, other) + inverse[(row, column)]).abs() < TOLERANCE);
            }
            expected_minimum -= linear[variable] * solution[(row, 0)];
        }
        assert!((matrix.corner() - expected_minimum).abs() < TOLERANCE);
    }

    #[test]
    fn forward_and_reverse_sweeps_match_direct_solve() {
        let (hessian, linear) = create_quadratic();
        let mut matrix = SweepTableau::new(&hessian, &linear, CONSTANT).matrix;
        for pivot in [17, 2, 3, 19, 0] {
            matrix.sweep(pivot);
        }
        assert_matches_direct_solve(&matrix, &[0, 2, 3, 17, 19]);
        for pivot in [2, 16, 17] {
            matrix.sweep(pivot);
        }
        assert_matches_direct_solve(&matrix, &[0, 3, 16, 19]);
        matrix.sweep(2);
        assert_matches_direct_solve(&matrix, &[0, 2, 3, 16, 19]);
    }

    #[test]
    fn restricted_tableau_has_same_minimum() {
        let (hessian, linear) = create_quadratic();
        let mut tableau = SweepTableau::new(&hessian, &linear, CONSTANT);
        tableau.sweep_in(4);
        tableau.sweep_in(18);
        let mut restricted = tableau.restrict(&[18, 5]);
        restricted.sweep_out(0);
        restricted.sweep_in(1);
        tableau.sweep_out(18);
        tableau.sweep_in(5);
        assert!((restricted.minimum() - tableau.minimum()).abs() < TOLERANCE);
    }

    #[test]
    fn dependent_variable_is_not_swept() {
        let mut tableau = SweepTableau::new(&Mat::full(2, 2, 4.0), &[2.0, 2.0], 3.0);
        tableau.sweep_in(0);
        tableau.sweep_in(1);
        assert!(!tableau.is_swept(1));
        assert_eq!(tableau.minimum(), 2.0);
    }
}
