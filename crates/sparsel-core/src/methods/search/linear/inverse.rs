//! Inverts a Gram matrix that may be singular: H inverts a basis of the coordinates, and N spans the null space.

use std::sync::Arc;

use faer::Mat;

use super::bordered::{Border, BorderedMatrix};
use crate::error::Result;
use crate::linalg::{PaddedVector, Real, SweptMatrix, multiply_matrices, try_invert_positive_definite};
use crate::monitor::Monitor;

/// A term of a dependency whose scaled square is below this is due to the rounding of the data.
const MIN_DEPENDENCY_SQUARE: f64 = 1e-28;
/// From this size on, a blocked Cholesky inverse is faster than sweeps.
const MIN_CHOLESKY_SIZE: usize = 96;
/// Up to this trace, H needs no pivoting.
const MAX_UNPIVOTED_TRACE: f64 = 1e7;

/// The matrices that a backward fit starts from.
pub struct GramInverse<T> {
    /// [H θ; θᵀ −error].
    pub inverse: Arc<BorderedMatrix<'static, T>>,
    /// N·Nᵀ.
    pub null_gram: Option<Arc<BorderedMatrix<'static, T>>>,
    /// Each coordinate outside the basis, and the column of N that is 1 there.
    pub dependencies: Vec<(usize, PaddedVector<T>)>,
    pub rank: usize,
    /// The trace of H, which is about the condition number.
    pub trace: f64,
}

impl<T: Real> GramInverse<T> {
    /// Inverts the first `size` coordinates of `matrix`.
    pub fn new(matrix: &BorderedMatrix<T>, size: usize, monitor: &dyn Monitor) -> Result<Self> {
        let prefers_cholesky = size >= MIN_CHOLESKY_SIZE && T::EPSILON == f64::EPSILON;
        if prefers_cholesky && let Some(inverse) = Self::invert_by_cholesky(matrix, size, monitor)? {
            return Ok(inverse);
        }
        Self::invert_by_sweeps(matrix, size, monitor)
    }

    /// Inverts in double precision, if the coordinates are far from dependent.
    fn invert_by_cholesky(
        matrix: &BorderedMatrix<T>,
        size: usize,
        monitor: &dyn Monitor,
    ) -> Result<Option<Self>> {
        let rows = Vec::from_iter((0..size).map(|row| matrix.get_row(row)));
        let gram = Mat::from_fn(size, size, |row, column| rows[column][row].to_f64());
        let Some(inverse) = try_invert_positive_definite(gram.as_ref(), 0.0, monitor)? else {
            return Ok(None);
        };
        let trace = inverse.diagonal().column_vector().sum();
        let cross_products = Mat::from_fn(size, 1, |index, _| matrix.border.cross_products[index].to_f64());
        let theta = multiply_matrices(inverse.as_ref(), cross_products.as_ref());
        // In this form, the rounding of θ affects the error only to second order.
        let fitted = multiply_matrices(gram.as_ref(), theta.as_ref());
        let explained: f64 = (0..size)
            .map(|index| theta[(index, 0)] * (2.0 * cross_products[(index, 0)] - fitted[(index, 0)]))
            .sum();
        let solution = PaddedVector::from_fn(size, |index| theta[(index, 0)].into());
        let sum_of_squares = matrix.border.sum_of_squares;
        let inverse = BorderedMatrix::new_stored(
            size,
            |row, column| inverse[(column, row)].into(),
            solution,
            T::from(explained) - sum_of_squares,
        );
        let inverse = Arc::new(inverse);
        Ok((trace < MAX_UNPIVOTED_TRACE).then_some(Self {
            inverse,
            null_gram: None,
            dependencies: Vec::new(),
            rank: size,
            trace,
        }))
    }

    /// Inverts by Gauss–Jordan sweeps of the lower triangle, taking the largest pivot each time.
    fn invert_by_sweeps(matrix: &BorderedMatrix<T>, size: usize, monitor: &dyn Monitor) -> Result<Self> {
        let (zero, one) = (T::from(0.0), T::from(1.0));
        let copy_lower_row = |row: usize| {
            let values = matrix.get_row(row);
            PaddedVector::from_fn(row + 1, |column| values[column])
        };
        let Border { cross_products, sum_of_squares, .. } = &matrix.border;
        let mut swept = SweptMatrix::new(
            (0..size).map(copy_lower_row).collect(),
            cross_products.clone(),
            *sum_of_squares,
        );
        loop {
            monitor.check_cancelled()?;
            let get_pivot = |index: &usize| swept.get_entry(*index, *index).to_f64();
            let unswept = (0..size).filter(|&index| !swept.is_swept(index));
            let max_pivot = unswept.max_by(|left, right| get_pivot(left).total_cmp(&get_pivot(right)));
            let Some(pivot) = max_pivot.filter(|index| get_pivot(index) > T::MIN_PIVOT) else { break };
            swept.sweep(pivot);
        }
        let get_negated = |row: usize, column: usize| {
            if swept.is_swept(row) { -swept.get_entry(row, column) } else { zero }
        };
        let get_coefficient = |index: usize, dependent: usize| match get_negated(index, dependent) {
            _ if index == dependent => one,
            coefficient
                if coefficient.to_f64().powi(2)
                    > MIN_DEPENDENCY_SQUARE * get_negated(index, index).to_f64() =>
            {
                coefficient
            }
            _ => zero,
        };
        let create_dependency =
            |dependent| (dependent, PaddedVector::from_fn(size, |index| get_coefficient(index, dependent)));
        let dependencies: Vec<_> =
            (0..size).filter(|&index| !swept.is_swept(index)).map(create_dependency).collect();
        let null_gram = if dependencies.is_empty() {
            None
        } else {
            Some(Arc::new(sum_outer_products(&dependencies, size, monitor)?))
        };
        let solution =
            PaddedVector::from_fn(
                size,
                |index| if swept.is_swept(index) { swept.border()[index] } else { zero },
            );
        let get_entry = |row, column| if swept.is_swept(column) { get_negated(row, column) } else { zero };
        Ok(Self {
            inverse: Arc::new(BorderedMatrix::new_stored(size, get_entry, solution, -swept.corner())),
            null_gram,
            rank: size - dependencies.len(),
            dependencies,
            trace: (0..size).map(|index| get_negated(index, index).to_f64()).sum(),
        })
    }

    /// The squared error of the fit on every coordinate.
    pub fn error(&self) -> f64 {
        -self.inverse.border.sum_of_squares.to_f64()
    }
}

/// Returns N·Nᵀ, where the `dependencies` of length `size` are the columns of N.
fn sum_outer_products<T: Real>(
    dependencies: &[(usize, PaddedVector<T>)],
    size: usize,
    monitor: &dyn Monitor,
) -> Result<BorderedMatrix<'static, T>> {
    let mut rows = vec![PaddedVector::zeros(size); size];
    for (_, dependency) in dependencies {
        monitor.check_cancelled()?;
        for (index, row) in rows.iter_mut().enumerate() {
            row.subtract_scaled(-dependency[index], dependency);
        }
    }
    Ok(BorderedMatrix::new_stored(
        size,
        |row, column| rows[row][column],
        PaddedVector::zeros(size),
        T::from(0.0),
    ))
}
