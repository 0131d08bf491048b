//! A least-squares fit that is updated by adding features.

use super::elimination::Elimination;
use super::gram::AugmentedGram;
use super::layout::GramLayout;
use crate::error::Result;
use crate::linalg::Real;
use crate::methods::search::subset::SubsetEvaluation;
use crate::monitor::Monitor;

/// A fit that moves from subset to subset, and reuses the pivots of their common prefix.
pub struct ForwardFit<'a, T> {
    pub layout: &'a GramLayout,
    pub elimination: Elimination<'a, T>,
    /// Each feature, and the depth before it.
    members: Vec<(u32, usize)>,
}

impl<'a, T: Real> ForwardFit<'a, T> {
    /// Creates the fit on the empty subset.
    pub fn new(gram: &'a AugmentedGram<'a, T>, monitor: &'a dyn Monitor) -> Self {
        let elimination = Elimination::new(gram.matrix.clone(), monitor);
        Self { layout: &gram.layout, elimination, members: Vec::new() }
    }

    /// Fits `subset`, and returns the number of earlier pivots that were retained.
    pub fn fit_subset(&mut self, subset: &[u32]) -> Result<usize> {
        let prefix_length =
            self.members.iter().zip(subset).take_while(|((member, _), feature)| member == *feature).count();
        let retained_depth =
            self.members.get(prefix_length).map_or(self.elimination.depth(), |&(_, depth)| depth);
        self.members.truncate(prefix_length);
        self.elimination.truncate(retained_depth);
        self.elimination.prefetch_rows(
            subset[prefix_length..].iter().flat_map(|&feature| self.layout.get_span(feature)),
        )?;
        for &feature in &subset[prefix_length..] {
            let depth = self.elimination.depth();
            if let Err(error) = self.elimination.pivot_independent(self.layout.get_span(feature)) {
                self.elimination.truncate(depth);
                return Err(error);
            }
            self.members.push((feature, depth));
        }
        Ok(retained_depth)
    }

    /// Returns the squared error and rank of the current subset.
    pub fn get_evaluation(&self) -> SubsetEvaluation {
        SubsetEvaluation {
            error: self.elimination.border().sum_of_squares.to_f64(),
            rank: self.elimination.depth(),
        }
    }
}
