//! A Gram matrix whose target is recomputed around one fit, so that errors far below the target's mean square stay
//! accurate.
//!
//! Let y = Zθ + r, where the residual r is computed on the rows. Then Zᵀy = Gθ + Zᵀr and yᵀy = θᵀGθ + 2θᵀZᵀr + rᵀr.
//! These sums are formed and eliminated in double-double arithmetic, with G taken as exact, so the terms in θ cancel
//! exactly in any subset that spans Zθ. What remains is as accurate as least squares on r.

use std::ops::{Add, Div, Mul, Neg, Sub};

use faer::fx128;

use super::bordered::{Border, BorderedMatrix};
use super::forward_fit::ForwardFit;
use super::gram::AugmentedGram;
use crate::error::Result;
use crate::linalg::kernels::{dot, update_elementwise};
use crate::linalg::{PaddedVector, Real};
use crate::monitor::Monitor;

/// Double-double arithmetic on a Gram matrix whose entries were rounded to `f64`.
#[derive(Clone, Copy)]
pub struct ExtendedReal(fx128);

macro_rules! delegate_operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator for ExtendedReal {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}

delegate_operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl Neg for ExtendedReal {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl From<f64> for ExtendedReal {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self(value.into())
    }
}

impl Real for ExtendedReal {
    const EPSILON: f64 = <fx128 as Real>::EPSILON;
    const MIN_PIVOT: f64 = f64::MIN_PIVOT;

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.0.to_f64()
    }
}

impl<'a> AugmentedGram<'a, f64> {
    /// Returns the least-squares (position, θ) values of those of `features` that this matrix covers.
    pub fn solve(&self, features: &[u32], monitor: &dyn Monitor) -> Result<Vec<(usize, f64)>> {
        let mut forward = ForwardFit::new(self, monitor);
        forward.fit_subset(features)?;
        Ok(forward.elimination.compute_solution().collect())
    }

    /// Rebuilds the target around the (position, θ) `coefficients`. The rows must be in memory.
    pub fn anchor_at(self, coefficients: &[(usize, f64)]) -> AugmentedGram<'a, ExtendedReal> {
        let Self { design, layout, matrix, .. } = self;
        let size = layout.size();
        let mut residuals = design.centred_target().to_vec();
        let negated = coefficients.iter().map(|&(position, theta)| (layout.coordinates[position], -theta));
        design.multiply(negated, &mut residuals);
        let mut weighted_residuals = residuals.clone();
        update_elementwise(&mut weighted_residuals, [design.weights()], |residual, [weight]| {
            weight * residual
        });
        let residual_products = design.multiply_transpose(&layout.coordinates, &weighted_residuals);

        let position_features =
            Vec::from_iter(layout.coordinates.iter().map(|&index| design.get_feature_of(index as usize)));
        let get_feature_entries = |row: usize| {
            (layout.get_span(position_features[row]).start..row)
                .map(|column| matrix.get_within_feature(row, column).into())
                .collect()
        };
        let near_diagonal = (0..size).map(get_feature_entries).collect();
        let diagonal = PaddedVector::from_fn(size, |position| matrix.border.diagonal[position].into());
        // The stored copies of an entry may be rounded differently, and θ would magnify the difference.
        let positions = Vec::from_iter(coefficients.iter().map(|&(position, _)| position));
        let compute_row = move |row: usize| {
            let entries = matrix.get_row(row);
            let mut entries = PaddedVector::from_fn(size, |column| ExtendedReal::from(entries[column]));
            if positions.contains(&row) {
                for &column in &positions {
                    let (later, earlier) = (row.max(column), row.min(column));
                    entries[column] = ExtendedReal::from(if row == column {
                        matrix.border.diagonal[row]
                    } else if position_features[row] == position_features[column] {
                        matrix.get_within_feature(later, earlier)
                    } else {
                        matrix.get_row(later)[earlier]
                    });
                }
            }
            entries
        };

        let mut cross_products =
            PaddedVector::from_fn(size, |position| ExtendedReal::from(residual_products[position]));
        for &(position, theta) in coefficients {
            cross_products.subtract_scaled(ExtendedReal::from(-theta), &compute_row(position));
        }
        let mut sum_of_squares = ExtendedReal::from(dot(&residuals, &weighted_residuals));
        for &(position, theta) in coefficients {
            sum_of_squares = sum_of_squares
                + ExtendedReal::from(theta) * (cross_products[position] + residual_products[position].into());
        }
        let compute_rows = Box::new(move |rows: &[usize]| rows.iter().map(|&row| compute_row(row)).collect());
        let matrix = BorderedMatrix::new_on_demand(
            Border { diagonal, cross_products, sum_of_squares },
            near_diagonal,
            compute_rows,
        );
        AugmentedGram::from_parts(design, layout, matrix)
    }
}
