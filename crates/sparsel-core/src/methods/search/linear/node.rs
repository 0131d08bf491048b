//! A branch-and-bound node for least squares. It holds a forward fit on the included features, and a backward fit on
//! all that are not excluded. Each decision is a pivot on one of the two.

use super::backward_fit::BackwardFit;
use super::elimination::Elimination;
use super::gram::AugmentedGram;
use super::layout::GramLayout;
use crate::error::Result;
use crate::linalg::kernels::run_vectorized;
use crate::linalg::{LANES, LaneBlock, PaddedVector, Real};
use crate::methods::search::branch_and_bound::Node;
use crate::methods::search::subset::SubsetEvaluation;
use crate::monitor::Monitor;

/// A priority carries its position in these low bits, so that one integer maximum finds both.
const POSITION_MASK: i64 = (1 << 28) - 1;
/// A strong feature with near-duplicates costs little to drop, so the gain from adding it counts with this weight.
const GAIN_WEIGHT: f64 = 0.1;

/// The two fits, and which features are undecided.
pub struct LinearNode<'a, T> {
    layout: &'a GramLayout,
    forward: Elimination<'a, T>,
    /// Absent if there are too many coordinates to invert.
    backward: Option<BackwardFit<'a, T>>,
    /// A bound on the rounding in the error of `backward`.
    rounding_bound: f64,
    /// The feature at each position.
    position_features: Vec<u32>,
    /// One more than its position for each undecided feature of one coordinate, else zero.
    single_tags: PaddedVector<i64>,
    /// The candidates of several coordinates.
    groups: Vec<u32>,
    is_undecided: Vec<bool>,
    decision_cost: usize,
}

impl<'a, T: Real> LinearNode<'a, T> {
    /// Creates the root, where all `candidates` are undecided.
    pub fn new(gram: &'a AugmentedGram<'a, T>, candidates: &[u32], monitor: &'a dyn Monitor) -> Self {
        let layout = &gram.layout;
        let inverse = gram.get_cached_inverse();
        let mut node = Self {
            layout,
            forward: Elimination::new(gram.matrix.clone(), monitor),
            backward: inverse.map(|inverse| BackwardFit::new(inverse, monitor)),
            rounding_bound: gram.compute_rounding_bound(),
            position_features: layout
                .coordinates
                .iter()
                .map(|&coordinate| gram.design.get_feature_of(coordinate as usize))
                .collect(),
            single_tags: PaddedVector(vec![LaneBlock([0; LANES]); layout.size().div_ceil(LANES)]),
            groups: candidates
                .iter()
                .copied()
                .filter(|&feature| layout.get_span(feature).len() > 1)
                .collect(),
            is_undecided: vec![false; gram.design.groups().len()],
            decision_cost: layout.size().max(1),
        };
        // Previewing a feature eliminates its diagonal block.
        let widths = node.groups.iter().map(|&group| layout.get_span(group).len());
        node.decision_cost += widths.map(|width| 16 + width.pow(3) / 64).sum::<usize>();
        for &feature in candidates {
            node.set_undecided(feature, true);
        }
        node
    }

    #[inline(always)]
    fn set_undecided(&mut self, feature: u32, is_undecided: bool) {
        let span = self.layout.get_span(feature);
        self.is_undecided[feature as usize] = is_undecided;
        if span.len() == 1 {
            self.single_tags[span.start] = i64::from(is_undecided) * span.end as i64;
        }
    }
}

/// Returns the branching priority of a coordinate: the cost of dropping it, plus `GAIN_WEIGHT` times the gain from
/// adding it.
#[inline(always)]
fn compute_priority<T: Real>([pivot, cross_product]: [T; 2], [inverse, theta]: [T; 2]) -> f64 {
    let (pivot, inverse) = (pivot.to_f64().max(T::MIN_PIVOT), inverse.to_f64().max(T::MIN_PIVOT));
    let (cross_product, theta) = (cross_product.to_f64(), theta.to_f64());
    (theta * theta * pivot + GAIN_WEIGHT * cross_product * cross_product * inverse) / (pivot * inverse)
}

impl<T: Real> Node for LinearNode<'_, T> {
    fn decision_cost(&self) -> usize {
        self.decision_cost
    }

    #[inline(always)]
    fn include(&mut self, feature: u32) -> Result<()> {
        self.set_undecided(feature, false);
        self.forward.save();
        self.forward.pivot_independent(self.layout.get_span(feature))
    }

    #[inline(always)]
    fn exclude(&mut self, feature: u32) -> Result<()> {
        self.set_undecided(feature, false);
        if let Some(backward) = &mut self.backward {
            backward.save();
            backward.drop_span(self.layout.get_span(feature))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn undo(&mut self, feature: u32, is_included: bool) {
        self.set_undecided(feature, true);
        match &mut self.backward {
            _ if is_included => self.forward.restore(),
            Some(backward) => backward.restore(),
            None => {}
        }
    }

    #[inline(always)]
    fn evaluate(&mut self) -> Result<SubsetEvaluation> {
        Ok(SubsetEvaluation {
            error: self.forward.border().sum_of_squares.to_f64(),
            rank: self.forward.depth(),
        })
    }

    #[inline(always)]
    fn compute_lower_bound(&mut self) -> Result<f64> {
        Ok(self.backward.as_ref().map_or(0.0, |backward| backward.error() - self.rounding_bound))
    }

    #[inline(always)]
    fn select_branch(&mut self) -> Result<(u32, f64)> {
        let forward_border = self.forward.border();
        let backward_border = self.backward.as_ref().map_or(forward_border, BackwardFit::border);
        let tag_priority = |priority: f64, tag: i64| priority.to_bits() as i64 & !POSITION_MASK | tag;
        let mut max_priority = run_vectorized(
            #[inline(always)]
            || {
                let mut lane_maxima = [0; LANES];
                let forward_blocks = forward_border.diagonal.0.iter().zip(&forward_border.cross_products.0);
                let backward_blocks =
                    backward_border.diagonal.0.iter().zip(&backward_border.cross_products.0);
                for (((pivots, cross_products), (inverses, thetas)), tags) in
                    forward_blocks.zip(backward_blocks).zip(&self.single_tags.0)
                {
                    for (lane, maximum) in lane_maxima.iter_mut().enumerate() {
                        let priority = compute_priority(
                            [pivots.0[lane], cross_products.0[lane]],
                            [inverses.0[lane], thetas.0[lane]],
                        );
                        let tag = tags.0[lane];
                        *maximum = (*maximum).max(if tag == 0 { 0 } else { tag_priority(priority, tag) });
                    }
                }
                lane_maxima.into_iter().fold(0, i64::max)
            },
        );
        for &group in self.groups.iter().filter(|&&group| self.is_undecided[group as usize]) {
            let get_priority = |position| {
                compute_priority(
                    [forward_border.diagonal[position], forward_border.cross_products[position]],
                    [backward_border.diagonal[position], backward_border.cross_products[position]],
                )
            };
            let span = self.layout.get_span(group);
            max_priority =
                max_priority.max(tag_priority(span.clone().map(get_priority).sum(), span.end as i64));
        }
        let feature = self.position_features[(max_priority & POSITION_MASK) as usize - 1];
        let span = self.layout.get_span(feature);
        match &mut self.backward {
            Some(backward) if span.len() == 1 && !backward.is_dependent(span.clone()) => {
                Ok((feature, backward.preview_drop(span)?.0 - self.rounding_bound))
            }
            _ => Ok((feature, 0.0)),
        }
    }

    #[inline(always)]
    fn collect_additions(&mut self, cutoff: f64, additions: &mut Vec<(u32, SubsetEvaluation)>) -> Result<()> {
        let border = self.forward.border();
        let rank = self.forward.depth();
        let required_gain = (border.sum_of_squares - T::from(cutoff.min(f64::MAX.sqrt()))).to_f64();
        let has_enough_gain = |pivot: T, cross_product: T, tag: i64| {
            (tag != 0) & (cross_product.to_f64() * cross_product.to_f64() >= required_gain * pivot.to_f64())
        };
        let has_single_addition = run_vectorized(
            #[inline(always)]
            || {
                let mut lane_flags = [0i64; LANES];
                for ((diagonal, cross_products), tags) in
                    border.diagonal.0.iter().zip(&border.cross_products.0).zip(&self.single_tags.0)
                {
                    for (lane, flag) in lane_flags.iter_mut().enumerate() {
                        *flag |= i64::from(has_enough_gain(
                            diagonal.0[lane],
                            cross_products.0[lane],
                            tags.0[lane],
                        ));
                    }
                }
                lane_flags.into_iter().fold(0, |combined, flag| combined | flag) != 0
            },
        );
        let positions = 0..if has_single_addition { self.layout.size() } else { 0 };
        let single_features = positions
            .filter(|&position| self.single_tags[position] != 0)
            .map(|position| self.position_features[position]);
        for feature in single_features
            .chain(self.groups.iter().copied().filter(|&group| self.is_undecided[group as usize]))
        {
            let (error, pivot_count) = self.forward.preview_pivots(self.layout.get_span(feature))?;
            if error <= cutoff {
                additions.push((feature, SubsetEvaluation { error, rank: rank + pivot_count }));
            }
        }
        Ok(())
    }
}
