//! The augmented Gram matrix [Z y]ᵀW[Z y] of some features of a design.

use std::sync::{Arc, OnceLock};

use super::bordered::{Border, BorderedMatrix};
use super::inverse::GramInverse;
use super::layout::GramLayout;
use crate::design::Design;
use crate::error::Result;
use crate::linalg::{PaddedVector, Real};
use crate::monitor::Monitor;
use crate::solver::factor_rows_by_qr;

/// The Gram matrix of up to this many coordinates is computed in full at the start.
const MAX_STORED_RANK: usize = 256;

/// An augmented Gram matrix, with its lazily computed inverse.
pub struct AugmentedGram<'a, T> {
    pub design: &'a Design<'a>,
    pub layout: GramLayout,
    pub matrix: Arc<BorderedMatrix<'a, T>>,
    inverse: OnceLock<GramInverse<T>>,
}

impl<'a, T: Real> AugmentedGram<'a, T> {
    /// Creates the Gram matrix of `features`, whatever its condition number. It is stored if it is small.
    pub fn new(design: &'a Design<'a>, features: &[u32], monitor: &dyn Monitor) -> Result<Self> {
        if design.sum_ranks(features) <= MAX_STORED_RANK {
            Self::new_stored(design, features, monitor)
        } else {
            Self::new_on_demand(design, features, monitor)
        }
    }

    /// Wraps `matrix`, the augmented Gram matrix of the coordinates in `layout`.
    pub fn from_parts(design: &'a Design<'a>, layout: GramLayout, matrix: BorderedMatrix<'a, T>) -> Self {
        Self { design, layout, matrix: Arc::new(matrix), inverse: OnceLock::new() }
    }

    /// Computes and stores every entry.
    pub fn new_stored(design: &'a Design<'a>, features: &[u32], monitor: &dyn Monitor) -> Result<Self> {
        let layout = GramLayout::new(design, features);
        let entries = design.try_compute_gram(&layout.coordinates, &layout.coordinates, monitor)?;
        let cross_products = gather_target_products(design, &layout);
        let sum_of_squares = design.target_mean_square().into();
        let matrix = BorderedMatrix::new_stored(
            layout.size(),
            |row, column| entries[(column, row)].into(),
            cross_products,
            sum_of_squares,
        );
        Ok(Self::from_parts(design, layout, matrix))
    }

    /// Defers computing the row of a coordinate until it first enters a model.
    pub fn new_on_demand(design: &'a Design<'a>, features: &[u32], monitor: &dyn Monitor) -> Result<Self> {
        let layout = GramLayout::new(design, features);
        let size = layout.size();
        let coordinates = layout.coordinates.clone();
        let mut near_diagonal = vec![Box::default(); size];
        for span in features.iter().map(|&feature| layout.get_span(feature)).filter(|span| span.len() > 1) {
            let block =
                design.try_compute_gram(&coordinates[span.clone()], &coordinates[span.clone()], monitor)?;
            for (row, entries) in near_diagonal[span].iter_mut().enumerate() {
                *entries = (0..row).map(|column| block[(column, row)].into()).collect();
            }
        }
        let squares = match design.gram() {
            Some(gram) => coordinates.iter().map(|&index| gram[(index as usize, index as usize)]).collect(),
            None => design.compute_weighted_gram_diagonal(&coordinates, design.weights()),
        };
        let diagonal = PaddedVector::from_fn(size, |position| squares[position].into());
        let border = Border {
            diagonal,
            cross_products: gather_target_products(design, &layout),
            sum_of_squares: design.target_mean_square().into(),
        };
        let compute_rows = move |rows: &[usize]| {
            let entries =
                design.compute_gram(&coordinates, &Vec::from_iter(rows.iter().map(|&row| coordinates[row])));
            let pad_row = |values: &[f64]| PaddedVector::from_fn(size, |position| values[position].into());
            (0..rows.len()).map(|index| pad_row(entries.col_as_slice(index))).collect()
        };
        Ok(Self::from_parts(
            design,
            layout,
            BorderedMatrix::new_on_demand(border, near_diagonal, Box::new(compute_rows)),
        ))
    }

    /// Computes the matrix and its inverse from a QR factorisation of the rows. In double-double precision this keeps
    /// the accuracy of QR.
    pub fn from_rows(design: &'a Design<'a>, features: &[u32], monitor: &dyn Monitor) -> Result<Self> {
        let layout = GramLayout::new(design, features);
        let factor = factor_rows_by_qr(design, &layout.coordinates, monitor)?;
        let pad_row =
            |row: usize| PaddedVector::from_fn(factor.ncols(), |position| T::from(factor[(row, position)]));
        let mut factor: Vec<PaddedVector<T>> = (0..factor.nrows()).map(pad_row).collect();
        let gram =
            Self::from_parts(design, layout.clone(), multiply_factor(&factor, layout.size(), monitor)?);
        if gram.get_or_compute_inverse(monitor)?.dependencies.is_empty() {
            return Ok(gram);
        }
        // Dependencies are made exact. Their rounding would otherwise count as an independent direction.
        for (dependent, dependency) in &gram.get_or_compute_inverse(monitor)?.dependencies {
            monitor.check_cancelled()?;
            for row in &mut factor {
                row[*dependent] = (0..layout.size()).fold(row[*dependent], |remainder, position| {
                    remainder - dependency[position] * row[position]
                });
            }
        }
        let matrix = multiply_factor(&factor, layout.size(), monitor)?;
        let gram = Self::from_parts(design, layout, matrix);
        gram.get_or_compute_inverse(monitor)?;
        Ok(gram)
    }

    /// Returns the stored submatrix of `features`.
    pub fn restrict(&self, features: &[u32], monitor: &dyn Monitor) -> Result<Self> {
        // Only double precision can be recomputed from the design.
        if !self.matrix.is_stored() && T::EPSILON == f64::EPSILON {
            return Self::new_stored(self.design, features, monitor);
        }
        let positions = self.layout.list_positions(features);
        let rows = self.matrix.get_rows(&positions, monitor)?;
        let Border { cross_products, sum_of_squares, .. } = &self.matrix.border;
        let cross_products =
            PaddedVector::from_fn(positions.len(), |position| cross_products[positions[position]]);
        let matrix = BorderedMatrix::new_stored(
            positions.len(),
            |row, column| rows[row][positions[column]],
            cross_products,
            *sum_of_squares,
        );
        Ok(Self::from_parts(self.design, GramLayout::new(self.design, features), matrix))
    }

    /// Whether `features` occupy every position of this matrix.
    pub fn is_covered_by(&self, features: &[u32]) -> bool {
        features.iter().map(|&feature| self.layout.get_span(feature).len()).sum::<usize>()
            == self.layout.size()
    }

    /// Returns the inverse, which is computed on first use.
    pub fn get_or_compute_inverse(&self, monitor: &dyn Monitor) -> Result<&GramInverse<T>> {
        if let Some(inverse) = self.inverse.get() {
            return Ok(inverse);
        }
        let inverse = GramInverse::new(&self.matrix, self.layout.size(), monitor)?;
        Ok(self.inverse.get_or_init(|| inverse))
    }

    /// Returns the inverse, if it has been computed.
    pub fn get_cached_inverse(&self) -> Option<&GramInverse<T>> {
        self.inverse.get()
    }

    /// Returns a bound on the rounding in a squared error, or zero if the inverse has not been computed.
    pub fn compute_rounding_bound(&self) -> f64 {
        let sum_of_squares = self.matrix.border.sum_of_squares.to_f64();
        self.get_cached_inverse().map_or(0.0, |inverse| 16.0 * T::EPSILON * sum_of_squares * inverse.trace)
    }
}

/// Returns RᵀR, given the rows of a `factor` R whose last column is the target's.
fn multiply_factor<T: Real>(
    factor: &[PaddedVector<T>],
    size: usize,
    monitor: &dyn Monitor,
) -> Result<BorderedMatrix<'static, T>> {
    let mut lower_rows: Vec<PaddedVector<T>> = (0..=size).map(|row| PaddedVector::zeros(row + 1)).collect();
    for values in factor {
        monitor.check_cancelled()?;
        for (position, sums) in
            lower_rows.iter_mut().enumerate().filter(|(position, _)| values[*position].to_f64() != 0.0)
        {
            sums.subtract_scaled(-values[position], values);
        }
    }
    let cross_products = PaddedVector::from_fn(size, |position| lower_rows[size][position]);
    let sum_of_squares = lower_rows[size][size];
    Ok(BorderedMatrix::new_stored(
        size,
        |row, column| lower_rows[row.max(column)][row.min(column)],
        cross_products,
        sum_of_squares,
    ))
}

fn gather_target_products<T: Real>(design: &Design, layout: &GramLayout) -> PaddedVector<T> {
    let target_products = design.target_products();
    PaddedVector::from_fn(layout.size(), |position| {
        target_products[layout.coordinates[position] as usize].into()
    })
}
