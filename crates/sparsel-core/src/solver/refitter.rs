//! Maximum likelihood by Newton's method, on one subset of features after another, each warm-started from the last.

use super::proximal_newton::ProximalNewton;
use crate::design::Design;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::path::Note;
use crate::penalty::{ElasticNetPenalty, PenaltyWeights};
use crate::point::Point;

/// The two gradient tolerances of a fit, as multiples of the gradient's rounding error.
const COARSE_TOLERANCE: f64 = 1e7;
const FINE_TOLERANCE: f64 = 1e3;
/// Between those two tolerances, a linear predictor changes by more than this only if it diverges.
const DIVERGENCE_THRESHOLD: f64 = 1.0;

/// Fits subsets of one design's features by maximum likelihood.
pub struct Refitter<'a> {
    newton: ProximalNewton<'a>,
}

impl<'a> Refitter<'a> {
    /// Prepares to fit `design`.
    pub fn new(design: &'a Design<'a>) -> Self {
        let mut blocks =
            ElasticNetPenalty { l1_ratio: 1.0, non_negative: false, weights: PenaltyWeights::new(design) }
                .build_blocks(design);
        for block in &mut blocks {
            block.remove_penalty();
        }
        Self { newton: ProximalNewton::new(design, blocks) }
    }

    /// Returns the fit on the usable ones of `features`. If they separate the target, it is finite but uncertified,
    /// its error is near the infimum, and the notes hold [`Note::Separated`].
    pub fn fit(&mut self, features: &[u32], monitor: &dyn Monitor) -> Result<(Point, Vec<Note>)> {
        self.select_features(features);
        let newton = &mut self.newton;
        let rounding_error = newton.objective.estimate_gradient_rounding(0.0);
        let mut coarse_predictors = None;
        if !newton.objective.has_constant_hessian() {
            newton.minimize(1.0, COARSE_TOLERANCE * rounding_error, monitor)?;
            coarse_predictors = Some(newton.compute_predictors());
        }
        let has_converged = newton.minimize(1.0, FINE_TOLERANCE * rounding_error, monitor)?;
        let design = newton.objective.design;
        let is_separated = coarse_predictors.is_some_and(|coarse_predictors| {
            let changes = newton
                .compute_predictors()
                .into_iter()
                .zip(coarse_predictors)
                .map(|(fine, coarse)| (fine - coarse).abs());
            changes
                .zip(design.weights().iter().cycle())
                .any(|(change, &weight)| weight > 0.0 && change > DIVERGENCE_THRESHOLD)
        });
        let mut point = newton.build_solution(0.0, has_converged && !is_separated).to_point(design);
        point.features = features
            .iter()
            .copied()
            .filter(|&feature| design.groups()[feature as usize].is_usable())
            .collect();
        point.features.sort_unstable();
        if !point.certified {
            *self = Self::new(design);
        }
        Ok((point, is_separated.then_some(Note::Separated).into_iter().collect()))
    }

    /// Frees the blocks of `features`, and fixes all others at zero.
    fn select_features(&mut self, features: &[u32]) {
        let newton = &mut self.newton;
        let layout = newton.objective.layout;
        let is_intercept = |index: u32| index as usize % (layout.feature_count + 1) == layout.feature_count;
        for &index in newton.working_set.blocks.iter().filter(|&&index| !is_intercept(index)) {
            newton.blocks[index as usize].fix_at_zero();
        }
        let iter_blocks = |&feature: &u32| {
            (0..layout.response_count).map(move |response| layout.get_block_index(response, feature as usize))
        };
        for index in features.iter().flat_map(iter_blocks) {
            newton.blocks[index].remove_penalty();
            newton.working_set.insert(&newton.blocks, index as u32);
        }
        for &index in &newton.working_set.blocks {
            let block = newton.blocks[index as usize];
            if !block.is_unpenalized() {
                newton.theta[block.range()].fill(0.0);
            }
        }
        newton.prune_working_set(|block, _| block.is_unpenalized());
        newton.set_strong_set(|_| false);
        newton.evaluate();
    }
}
