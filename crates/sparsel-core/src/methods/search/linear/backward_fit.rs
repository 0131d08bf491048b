//! A least-squares fit that starts from every coordinate, and is updated by dropping features.
//!
//! With H = (ZᵀWZ)⁻¹ and the solution θ, dropping j raises the squared error by θⱼ²/Hⱼⱼ, and is a pivot on
//! [H θ; θᵀ −error]. If the coordinates are dependent, H inverts a basis and N spans the null space. Dropping a
//! coordinate that N involves leaves the error unchanged: the solution moves along N until θⱼ = 0.

use std::ops::Range;

use super::bordered::Border;
use super::elimination::Elimination;
use super::inverse::GramInverse;
use crate::error::Result;
use crate::linalg::Real;
use crate::monitor::Monitor;

/// A fit from which coordinates have been dropped.
pub struct BackwardFit<'a, T> {
    inverse: Elimination<'a, T>,
    null_gram: Option<Elimination<'a, T>>,
    full_rank: usize,
    nullity: usize,
}

impl<'a, T: Real> BackwardFit<'a, T> {
    /// Creates the fit on every coordinate.
    pub fn new(full_inverse: &GramInverse<T>, monitor: &'a dyn Monitor) -> Self {
        let inverse = Elimination::new(full_inverse.inverse.clone(), monitor);
        let null_gram = full_inverse.null_gram.clone().map(|matrix| Elimination::new(matrix, monitor));
        Self { inverse, null_gram, full_rank: full_inverse.rank, nullity: full_inverse.dependencies.len() }
    }

    /// The diagonal of H, and θ.
    #[inline(always)]
    pub fn border(&self) -> &Border<T> {
        self.inverse.border()
    }

    /// The squared error.
    #[inline(always)]
    pub fn error(&self) -> f64 {
        -self.border().sum_of_squares.to_f64()
    }

    fn compute_rank(&self) -> usize {
        let null_pivot_count = self.null_gram.as_ref().map_or(0, Elimination::depth);
        self.full_rank - (self.inverse.depth() - 2 * null_pivot_count)
    }

    /// Whether some coordinate of `span` is a linear combination of the other remaining coordinates.
    #[inline(always)]
    pub fn is_dependent(&self, mut span: Range<usize>) -> bool {
        self.null_gram.as_ref().filter(|null_gram| null_gram.depth() < self.nullity).is_some_and(
            |null_gram| {
                span.any(|coordinate| null_gram.border().diagonal[coordinate].to_f64() > 100.0 * T::MIN_PIVOT)
            },
        )
    }

    /// Drops one feature's `span`.
    #[inline(always)]
    pub fn drop_span(&mut self, span: Range<usize>) -> Result<()> {
        for coordinate in span {
            let is_dependent = self.is_dependent(coordinate..coordinate + 1);
            match &mut self.null_gram {
                Some(null_gram) if is_dependent => {
                    self.inverse.check_cancelled()?;
                    null_gram.pivot(coordinate);
                    self.inverse.follow_pivot(null_gram, null_gram.depth() - 1);
                }
                _ => self.inverse.pivot_independent(coordinate..coordinate + 1)?,
            }
        }
        Ok(())
    }

    /// Returns the error and rank after dropping one feature's `span`. The state is unchanged.
    #[inline(always)]
    pub fn preview_drop(&mut self, span: Range<usize>) -> Result<(f64, usize)> {
        if !self.is_dependent(span.clone()) {
            let (negated_error, pivot_count) = self.inverse.preview_pivots(span)?;
            return Ok((-negated_error, self.compute_rank() - pivot_count));
        }
        self.save();
        let outcome = self.drop_span(span).map(|()| (self.error(), self.compute_rank()));
        self.restore();
        outcome
    }

    /// Saves the current state, for one [`Self::restore`].
    #[inline(always)]
    pub fn save(&mut self) {
        self.inverse.save();
        if let Some(null_gram) = &mut self.null_gram {
            null_gram.save();
        }
    }

    /// Restores the last saved state.
    #[inline(always)]
    pub fn restore(&mut self) {
        self.inverse.restore();
        if let Some(null_gram) = &mut self.null_gram {
            null_gram.restore();
        }
    }
}
