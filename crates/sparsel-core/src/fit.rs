//! A fitted linear model, in the units of the matrix's columns.

use std::borrow::Cow;

use crate::linalg::kernels::add_scaled;
use crate::matrix::Matrix;

/// The linear predictors η = intercept + Σ β·x, one for each response.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fit {
    /// Each response's intercept.
    pub intercepts: Vec<f64>,
    /// Each response's non-zero (column, β) terms, in increasing order of column.
    pub coefficients: Vec<Vec<(u32, f64)>>,
}

impl Fit {
    /// Returns the linear predictors of the rows of `matrix`, response by response.
    ///
    /// Subtracting `centres` from the columns changes only the rounding. Without them the terms are added one at a
    /// time, so that a row's rounding depends neither on the other rows nor on the columns' storage.
    pub fn compute_predictors(
        &self,
        matrix: &Matrix,
        centres: Option<&[f64]>,
        offset: Option<&[f64]>,
    ) -> Vec<f64> {
        let batch_size = if centres.is_some() { usize::MAX } else { 1 };
        let centres = centres.map_or_else(|| Cow::Owned(vec![0.0; matrix.column_count()]), Cow::Borrowed);
        let mut predictors = Vec::with_capacity(self.intercepts.len() * matrix.row_count());
        for (intercept, terms) in self.intercepts.iter().zip(&self.coefficients) {
            let start = predictors.len();
            predictors.resize(start + matrix.row_count(), intercept + sum_terms(terms, &centres));
            if let Some(offset) = offset {
                add_scaled(&mut predictors[start..], 1.0, offset);
            }
            for terms in terms.chunks(batch_size) {
                matrix.multiply(terms, &centres, &mut predictors[start..]);
            }
        }
        predictors
    }

    /// Returns the convex combination `weight`·a + (1 − `weight`)·b.
    pub(crate) fn interpolate(a: &Self, b: &Self, weight: f64) -> Self {
        let scale_terms = |terms: &[(u32, f64)], weight: f64| {
            Vec::from_iter(terms.iter().map(|&(column, beta)| (column, weight * beta)))
        };
        let blend_terms = |(a, b): (&Vec<_>, &Vec<_>)| {
            sum_by_column([scale_terms(a, weight), scale_terms(b, 1.0 - weight)].concat())
        };
        Self {
            intercepts: a
                .intercepts
                .iter()
                .zip(&b.intercepts)
                .map(|(a, b)| weight * a + (1.0 - weight) * b)
                .collect(),
            coefficients: a.coefficients.iter().zip(&b.coefficients).map(blend_terms).collect(),
        }
    }
}

/// Sorts (column, β) terms, adds up those of one column, and drops zeros.
pub(crate) fn sum_by_column(mut terms: Vec<(u32, f64)>) -> Vec<(u32, f64)> {
    terms.sort_by_key(|&(column, _)| column);
    terms.dedup_by(|later, earlier| {
        let is_same_column = later.0 == earlier.0;
        earlier.1 += if is_same_column { later.1 } else { 0.0 };
        is_same_column
    });
    terms.retain(|&(_, beta)| beta != 0.0);
    terms
}

/// Returns Σ β·`values[column]` over (column, β) `terms`.
pub(crate) fn sum_terms(terms: &[(u32, f64)], values: &[f64]) -> f64 {
    terms.iter().map(|&(column, beta)| beta * values[column as usize]).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uncentred_predictors_have_the_same_bits_in_dense_and_sparse_storage() {
        let row = [0.1, 1e9, 0.3, 0.7, 1e-3];
        let fit =
            Fit { intercepts: vec![-1e9], coefficients: vec![(0..5).map(|column| (column, 1.0)).collect()] };
        let mut dense = Matrix::new(1);
        dense.push_columns(row.len(), &row[..]);
        let mut sparse = Matrix::new(2);
        sparse.push_sparse((0..=row.len()).collect(), vec![0; row.len()], &row[..]);
        assert_eq!(
            fit.compute_predictors(&dense, None, None)[0],
            fit.compute_predictors(&sparse, None, None)[0]
        );
    }
}
