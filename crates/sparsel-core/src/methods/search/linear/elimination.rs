//! Left-looking symmetric elimination with undo: the update that every least-squares search is built from.
//!
//! A pivot on coordinate j of a bordered matrix [M c; cᵀ s] subtracts u·uᵀ/uⱼ, where u is row j. On [Z y]ᵀW[Z y] that
//! adds j to the model: s becomes the squared error, and adding i next would lower it by cᵢ²/Mᵢᵢ. On the inverse it
//! drops j from the model. Unlike a sweep, a pivot updates only the border and the diagonal. The rest is kept as a
//! stack of rank-one terms, so that a pivot costs terms × coordinates and is undone without arithmetic.

use std::ops::Range;
use std::sync::Arc;

use super::bordered::{Border, BorderedMatrix};
use super::small_ldlt::{MIN_CHECKED_SIZE, SmallLdlt, subtract_scaled};
use crate::error::Result;
use crate::linalg::kernels::run_vectorized;
use crate::linalg::{LANES, LaneBlock, PaddedVector, Real};
use crate::monitor::Monitor;

/// A pivot that reads this many blocks costs much more than a check for cancellation.
const MIN_CHECKED_BLOCKS: usize = 1024;

/// The matrix scale · u·vᵀ, where u is the vector of this term and v is that of the term `partner`.
#[derive(Clone, Copy)]
struct Term<T> {
    coordinate: usize,
    partner: usize,
    scale: T,
    /// The entry of u in the border.
    target: T,
}

/// A bordered matrix minus a stack of rank-one terms.
pub struct Elimination<'a, T> {
    matrix: Arc<BorderedMatrix<'a, T>>,
    border: Border<T>,
    terms: Vec<Term<T>>,
    /// For each block of coordinates, its part of each term's vector. Entries past the last term are stale.
    vectors: Vec<Vec<LaneBlock<T>>>,
    /// For each term, the multiple of each earlier term's vector that was subtracted from its row.
    multipliers: Vec<T>,
    /// Saved depths and borders, of which the first `saved_count` are in use.
    saved_states: Vec<(usize, Border<T>)>,
    saved_count: usize,
    scratch: SmallLdlt<T>,
    monitor: &'a dyn Monitor,
}

/// Returns the offset in `multipliers` of the term at `depth`.
fn get_triangle_offset(depth: usize) -> usize {
    depth * depth.saturating_sub(1) / 2
}

impl<'a, T: Real> Elimination<'a, T> {
    /// Starts from `matrix` with no pivot. Long updates fail once `monitor` cancels them.
    pub fn new(matrix: Arc<BorderedMatrix<'a, T>>, monitor: &'a dyn Monitor) -> Self {
        let border = matrix.border.clone();
        let vectors = vec![Vec::new(); border.cross_products.0.len()];
        Self {
            matrix,
            border,
            terms: Vec::new(),
            vectors,
            multipliers: Vec::new(),
            saved_states: Vec::new(),
            saved_count: 0,
            scratch: SmallLdlt::default(),
            monitor,
        }
    }

    /// The border after subtracting the terms.
    #[inline(always)]
    pub fn border(&self) -> &Border<T> {
        &self.border
    }

    /// The number of terms.
    #[inline(always)]
    pub fn depth(&self) -> usize {
        self.terms.len()
    }

    /// Computes the rows of `coordinates` in batches, which is faster than one at each pivot.
    pub fn prefetch_rows(&self, coordinates: impl Iterator<Item = usize>) -> Result<()> {
        self.matrix.prefetch_rows(coordinates, self.monitor)
    }

    /// Fails if the monitor has cancelled the work. It is only polled once pivots are expensive.
    #[inline(always)]
    pub fn check_cancelled(&self) -> Result<()> {
        if self.depth() * self.vectors.len() < MIN_CHECKED_BLOCKS {
            Ok(())
        } else {
            self.monitor.check_cancelled()
        }
    }

    /// Pivots on each coordinate of `span` that the earlier pivots don't already span.
    #[inline(always)]
    pub fn pivot_independent(&mut self, span: Range<usize>) -> Result<()> {
        for coordinate in span {
            if self.border.diagonal[coordinate].to_f64() > T::MIN_PIVOT {
                self.check_cancelled()?;
                self.pivot(coordinate);
            }
        }
        Ok(())
    }

    /// Pivots on `coordinate`, which the earlier pivots must not span.
    pub fn pivot(&mut self, coordinate: usize) {
        let scale = T::from(1.0) / self.border.diagonal[coordinate];
        let target = self.border.cross_products[coordinate];
        let depth = self.depth();
        self.push_row(
            coordinate,
            #[inline(always)]
            |row, diagonal, cross_products| subtract_term(diagonal, cross_products, scale, row, row, target),
        );
        self.terms.push(Term { coordinate, partner: depth, scale, target });
        self.border.sum_of_squares = self.border.sum_of_squares - scale * target * target;
    }

    /// Applies the column operation of the term `term_index` of `leader`: subtracts k times its coordinate j from the
    /// others, where k holds the multipliers of that term. That subtracts k·wᵀ + w·kᵀ, where w = u − ½uⱼ·k.
    pub fn follow_pivot(&mut self, leader: &Elimination<T>, term_index: usize) {
        let depth = self.depth();
        let Term { coordinate, scale, target, .. } = leader.terms[term_index];
        let half_pivot = T::from(0.5) * scale * self.border.diagonal[coordinate];
        self.push_row(coordinate, |_, _, _| ());
        for (vectors, leader_vectors) in self.vectors.iter_mut().zip(&leader.vectors) {
            vectors[depth].subtract_scaled(half_pivot, &leader_vectors[term_index]);
            vectors.push(leader_vectors[term_index]);
        }
        let adjusted_target = self.border.cross_products[coordinate] - half_pivot * target;
        self.terms.push(Term { coordinate, partner: depth + 1, scale, target: adjusted_target });
        self.terms.push(Term { coordinate, partner: depth, scale, target });
        self.subtract_terms(depth..depth + 2);
    }

    /// Pushes the current row of `coordinate`, and calls `visit` on each of its blocks with those of the border.
    #[inline(always)]
    fn push_row(
        &mut self,
        coordinate: usize,
        visit: impl Fn(&LaneBlock<T>, &mut LaneBlock<T>, &mut LaneBlock<T>),
    ) {
        let depth = self.depth();
        let pivot_block = &self.vectors[coordinate / LANES];
        self.multipliers.resize(get_triangle_offset(depth), T::from(0.0));
        self.multipliers.extend(
            self.terms.iter().map(|term| term.scale * pivot_block[term.partner].0[coordinate % LANES]),
        );
        let multipliers = &self.multipliers[get_triangle_offset(depth)..];
        let original = self.matrix.get_row(coordinate);
        let border = self.border.diagonal.0.iter_mut().zip(&mut self.border.cross_products.0);
        let blocks = self.vectors.iter_mut().zip(&original.0).zip(border);
        run_vectorized(
            #[inline(always)]
            || {
                for ((vectors, original), (diagonal, cross_products)) in blocks {
                    let mut row = *original;
                    for (vector, &multiplier) in vectors.iter().zip(multipliers) {
                        row.subtract_scaled(multiplier, vector);
                    }
                    visit(&row, diagonal, cross_products);
                    vectors.truncate(depth);
                    vectors.push(row);
                }
            },
        );
    }

    fn subtract_terms(&mut self, terms: Range<usize>) {
        let all_terms = &self.terms;
        let border = &mut self.border;
        run_vectorized(
            #[inline(always)]
            || {
                let blocks = border.diagonal.0.iter_mut().zip(&mut border.cross_products.0);
                for (vectors, (out_diagonal, out_cross)) in self.vectors.iter().zip(blocks) {
                    let (mut diagonal, mut cross_products) = (*out_diagonal, *out_cross);
                    for (vector, term) in vectors[terms.clone()].iter().zip(&all_terms[terms.clone()]) {
                        let partner = &vectors[term.partner];
                        let target = all_terms[term.partner].target;
                        subtract_term(
                            &mut diagonal,
                            &mut cross_products,
                            term.scale,
                            vector,
                            partner,
                            target,
                        );
                    }
                    (*out_diagonal, *out_cross) = (diagonal, cross_products);
                }
            },
        );
        for term in &all_terms[terms] {
            border.sum_of_squares =
                border.sum_of_squares - term.scale * term.target * all_terms[term.partner].target;
        }
    }

    /// Undoes all but the first `depth` terms, at the cost of about one pivot.
    pub fn truncate(&mut self, depth: usize) {
        if depth < self.depth() {
            self.terms.truncate(depth);
            self.border.copy_from(&self.matrix.border);
            self.subtract_terms(0..depth);
        }
    }

    /// Saves the current state, for one [`Self::restore`].
    #[inline(always)]
    pub fn save(&mut self) {
        match self.saved_states.get_mut(self.saved_count) {
            Some((depth, border)) => {
                *depth = self.terms.len();
                border.copy_from(&self.border);
            }
            None => self.saved_states.push((self.terms.len(), self.border.clone())),
        }
        self.saved_count += 1;
    }

    /// Restores the last saved state.
    #[inline(always)]
    pub fn restore(&mut self) {
        self.saved_count -= 1;
        let (depth, border) = &mut self.saved_states[self.saved_count];
        self.terms.truncate(*depth);
        std::mem::swap(&mut self.border, border);
    }

    /// Returns s after [`Self::pivot_independent`] on one feature's `span`, and the number of pivots. The state is
    /// unchanged.
    #[inline(always)]
    pub fn preview_pivots(&mut self, span: Range<usize>) -> Result<(f64, usize)> {
        let target = std::slice::from_ref(&self.border.cross_products);
        let (gain, pivot_count) = match span.len() {
            1 => self.compute_single_gain(span.start, target),
            _ => {
                let mut scratch = std::mem::take(&mut self.scratch);
                let gain = self.compute_group_gain(span, target, &mut scratch);
                self.scratch = scratch;
                gain?
            }
        };
        Ok(((self.border.sum_of_squares - gain).to_f64(), pivot_count))
    }

    /// Returns the total decrease in the squared errors of `targets` from one feature's `span`, and the number of
    /// pivots. Like c, each target is given by the products of its residual with every coordinate.
    #[inline(always)]
    pub fn compute_gain(
        &self,
        span: Range<usize>,
        targets: &[PaddedVector<T>],
        scratch: &mut SmallLdlt<T>,
    ) -> Result<(T, usize)> {
        if span.len() == 1 {
            Ok(self.compute_single_gain(span.start, targets))
        } else {
            self.compute_group_gain(span, targets, scratch)
        }
    }

    #[inline(always)]
    fn compute_single_gain(&self, coordinate: usize, targets: &[PaddedVector<T>]) -> (T, usize) {
        let squares = targets
            .iter()
            .map(|cross_products| cross_products[coordinate] * cross_products[coordinate])
            .reduce(T::add);
        match (squares, self.border.diagonal[coordinate]) {
            (Some(squares), diagonal) if diagonal.to_f64() > T::MIN_PIVOT => (squares / diagonal, 1),
            _ => (T::from(0.0), 0),
        }
    }

    /// Computes the gain by elimination within the feature's diagonal block.
    fn compute_group_gain(
        &self,
        span: Range<usize>,
        targets: &[PaddedVector<T>],
        equations: &mut SmallLdlt<T>,
    ) -> Result<(T, usize)> {
        let size = span.len();
        for (column, coordinate) in equations.reset(size, targets.len()).zip(span.clone()) {
            column[coordinate - span.start] = self.border.diagonal[coordinate];
            for row in coordinate + 1..span.end {
                column[row - span.start] = self.matrix.get_within_feature(row, coordinate);
            }
            for (out, cross_products) in column[size..].iter_mut().zip(targets) {
                *out = cross_products[coordinate];
            }
        }
        let get_entry =
            |term: usize, coordinate: usize| self.vectors[coordinate / LANES][term].0[coordinate % LANES];
        let mut term_vector = vec![T::from(0.0); size];
        for (term_index, term) in self.terms.iter().enumerate() {
            if size >= MIN_CHECKED_SIZE {
                self.monitor.check_cancelled()?;
            }
            for (out, coordinate) in term_vector.iter_mut().zip(span.clone()) {
                *out = get_entry(term_index, coordinate);
            }
            for (offset, column) in equations.iter_columns().enumerate() {
                let multiplier = term.scale * get_entry(term.partner, span.start + offset);
                subtract_scaled(&mut column[offset + 1..size], multiplier, &term_vector[offset + 1..]);
            }
        }
        equations.eliminate(size, self.monitor)
    }

    /// Returns the least-squares (coordinate, θ) values by back substitution. Every term must be a pivot.
    pub fn compute_solution(&self) -> impl Iterator<Item = (usize, f64)> {
        let mut values: Vec<T> = self.terms.iter().map(|term| term.scale * term.target).collect();
        run_vectorized(
            #[inline(always)]
            || {
                for index in (0..values.len()).rev() {
                    let value = values[index];
                    subtract_scaled(
                        &mut values[..index],
                        value,
                        &self.multipliers[get_triangle_offset(index)..],
                    );
                }
            },
        );
        self.terms.iter().zip(values).map(|(term, value)| (term.coordinate, value.to_f64()))
    }
}

/// Subtracts scale · vector·partnerᵀ from a block of the border, where `target` is the partner's entry in the border.
#[inline(always)]
fn subtract_term<T: Real>(
    diagonal: &mut LaneBlock<T>,
    cross_products: &mut LaneBlock<T>,
    scale: T,
    vector: &LaneBlock<T>,
    partner: &LaneBlock<T>,
    target: T,
) {
    let (mut new_diagonal, mut new_cross) = (*diagonal, *cross_products);
    for lane in 0..LANES {
        let scaled = scale * vector.0[lane];
        new_diagonal.0[lane] = new_diagonal.0[lane] - scaled * partner.0[lane];
        new_cross.0[lane] = new_cross.0[lane] - scaled * target;
    }
    (*diagonal, *cross_products) = (new_diagonal, new_cross);
}
