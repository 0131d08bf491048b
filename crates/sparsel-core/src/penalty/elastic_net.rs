//! The elastic-net penalty of one design, with a norm for each feature's group of coefficients βⱼ:
//!
//! λ·Σⱼ pfⱼ·(α·wⱼ‖βⱼ‖ + (1 − α)‖βⱼ‖²/2s), with penalty weights pf, group weights w and the target's scale s.

use super::block::Block;
use super::weights::PenaltyWeights;
use crate::design::{Design, VariableLayout};
use crate::feature::Scale;
use crate::linalg::kernels::infinity_norm;

/// The shape of the penalty, apart from its strength λ.
#[derive(Debug, Clone)]
pub(crate) struct ElasticNetPenalty {
    /// The mixing parameter α: 1 is the lasso and 0 is ridge.
    pub l1_ratio: f64,
    pub non_negative: bool,
    pub weights: PenaltyWeights,
}

impl ElasticNetPenalty {
    /// Whether the penalty is differentiable everywhere: ridge without sign constraints.
    pub fn is_smooth(&self) -> bool {
        self.l1_ratio == 0.0 && !self.non_negative
    }

    /// Returns the target's scale s, by which the ridge penalty is divided.
    pub fn compute_target_scale(design: &Design) -> f64 {
        if design.loss_properties().is_least_squares { design.target_variance().sqrt() } else { 1.0 }
    }

    /// Returns the smallest λ that selects nothing, given the loss's `gradient` there. It is 0 if every penalised
    /// gradient is within a margin of `rounding_error`. Ridge has no such λ, so it is treated as having a small α.
    pub fn compute_lambda_max(&self, design: &Design, gradient: &[f64], rounding_error: f64) -> f64 {
        const ROUNDING_MARGIN: f64 = 10.0;
        self.find_entry_lambda(design, |block| {
            let gradient_norm = block.compute_gradient_norm(gradient);
            if gradient_norm > ROUNDING_MARGIN * rounding_error { gradient_norm } else { 0.0 }
        })
    }

    /// Returns an upper bound on λ_max that holds however the features correlate with the target. By
    /// Cauchy–Schwarz, no gradient of the null model exceeds the target's root mean square. Ridge gets the lasso's
    /// bound.
    pub fn bound_lambda_max(&self, design: &Design) -> f64 {
        let root_mean_square = design.target_mean_square().sqrt();
        let penalty =
            Self { l1_ratio: if self.l1_ratio > 0.0 { self.l1_ratio } else { 1.0 }, ..self.clone() };
        penalty.find_entry_lambda(design, |_| root_mean_square)
    }

    /// Returns the λ at which the first penalised block enters, given each block's `gradient_norm`.
    fn find_entry_lambda(&self, design: &Design, gradient_norm: impl Fn(&Block) -> f64) -> f64 {
        let blocks = Self { l1_ratio: self.l1_ratio.max(1e-3), ..self.clone() }.build_blocks(design);
        let penalized = blocks.iter().filter(|block| block.l1 > 0.0 && block.len > 0);
        penalized.map(|block| gradient_norm(block) / block.l1).fold(0.0, f64::max)
    }

    /// Returns the penalty's largest gradient at `theta`, to which tolerances are relative. `blocks` are already
    /// scaled by `lambda`.
    pub fn compute_max_gradient(
        &self,
        lambda: f64,
        blocks: impl Iterator<Item = Block>,
        theta: &[f64],
    ) -> f64 {
        let ridge_gradient =
            |block: Block| block.l2 * infinity_norm(&theta[block.range()]) * f64::from(block.inverse_unit);
        match self.l1_ratio {
            0.0 => blocks.map(ridge_gradient).fold(0.0, f64::max).min(lambda),
            l1_ratio => l1_ratio * lambda,
        }
    }

    /// Returns every block at λ = 1: for each response, one for each feature and then the intercept's.
    pub fn build_blocks(&self, design: &Design) -> Vec<Block> {
        let layout = VariableLayout::new(design);
        let scale = Self::compute_target_scale(design);
        let mut blocks = Vec::with_capacity(layout.get_block_index(layout.response_count, 0));
        for response in 0..layout.response_count {
            for ((feature, group), factor) in
                design.data().features.iter().zip(design.groups()).zip(self.weights.as_slice())
            {
                let is_category = matches!(feature.scale, Scale::Levels | Scale::Basis);
                let group_weight = if is_category { ((group.rank as f64).sqrt() + 2.0) / 3.0 } else { 1.0 };
                let unit = if group.is_usable() { group.unit } else { 1.0 };
                blocks.push(Block {
                    start: layout.get_variable_index(response, group.coordinates.start) as u32,
                    len: group.coordinates.len() as u32,
                    l1: self.l1_ratio * factor * group_weight * unit,
                    l2: (1.0 - self.l1_ratio) * factor * unit * unit / scale,
                    inverse_unit: unit.recip() as f32,
                    is_non_negative: self.non_negative && !is_category,
                });
            }
            let start = layout.get_variable_index(response, layout.coordinate_count) as u32;
            let len = u32::from(layout.fits_intercept);
            blocks.push(Block { start, len, l1: 0.0, l2: 0.0, inverse_unit: 1.0, is_non_negative: false });
        }
        blocks
    }
}

/// Whether `feature` is kept or has a penalty factor of 0.
pub(crate) fn is_unpenalized_feature(design: &Design, feature: u32) -> bool {
    let feature = &design.data().features[feature as usize];
    feature.is_kept || feature.penalty_factor == 0.0
}
