//! Score and Wald approximations of a few moves, from the deviance's gradient and Hessian, with error estimates.
//!
//! In each family a row's curvature v changes by at most the factor e^|Δη|. A step δ changes the linear predictor of
//! the rows that it affects by about |Δη| = √(κ·δᵀHδ/v̄). Here κ is the kurtosis of the feature that moves, scaled up
//! if its rows have less curvature than the mean v̄. A third of |Δη| is taken as the relative error of δᵀHδ.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use faer::Mat;

use super::moves::Move;
use crate::design::Design;
use crate::error::Result;
use crate::feature::Scale;
use crate::linalg::kernels::sum_elementwise;
use crate::methods::search::linear::{MovePrediction, QuadraticExpansion, compute_spans};
use crate::monitor::Monitor;
use crate::solver::{FitCutoff, SubsetFit, SubsetFitter};

/// The relative error due to a Hessian from a nearby point.
const MIN_RELATIVE_ERROR: f64 = 0.03;
/// The safety factor stops increasing at this relative error.
const MAX_RELATIVE_ERROR: f64 = 2.0;
/// Above this κ, a few rows dominate a feature.
const HIGH_KURTOSIS: f64 = 10.0;
/// After any number of iterations, a fit may still gain this many Newton decrements.
const MIN_SAFETY_FACTOR: f64 = 3.0;
/// Outliers can hold nearly all of a feature's curvature, and lose it after a short step. The feature may then gain
/// this many times what the quadratic model predicts.
const OUTLIER_SAFETY_FACTOR: f64 = 100.0;
/// The minimum curvature of a variable, relative to the mean. Without it, dropping a variable that separates the
/// classes appears to cost nothing.
const MIN_VARIABLE_CURVATURE: f64 = 0.003;

/// The kurtosis of each feature that has been part of a move.
#[derive(Default)]
pub struct KurtosisCache(HashMap<u32, f64>);

impl KurtosisCache {
    /// Returns the kurtosis of `feature`. For several coordinates, it is that of their alternating sum.
    fn get_or_compute(&mut self, design: &Design, feature: u32) -> f64 {
        *self.0.entry(feature).or_insert_with(|| {
            let coordinates = design.groups()[feature as usize]
                .independent_coordinates()
                .map(|coordinate| coordinate as u32);
            let mut values = vec![0.0; design.weights().len()];
            design.multiply(coordinates.zip([1.0, -1.0].into_iter().cycle()), &mut values);
            let [second_moment, fourth_moment] =
                sum_elementwise([&values, design.weights()], |[z, w]| [w * z * z, w * z * z * z * z]);
            fourth_moment / (second_moment * second_moment)
        })
    }
}

/// Whether the `kurtosis` of `feature` is due to outliers, rather than to its being zero in most rows.
fn has_outliers(design: &Design, feature: u32, kurtosis: f64) -> bool {
    let feature = &design.data().features[feature as usize];
    let stored_count = design.matrix().column(feature.columns.end - 1).stored_count();
    feature.scale != Scale::Levels
        && kurtosis * stored_count as f64 > HIGH_KURTOSIS * design.weights().len() as f64
}

/// The deviance near one fit, in units of the rows' mean curvature.
pub struct QuadraticApproximation<'a> {
    expansion: QuadraticExpansion<'a>,
    error: f64,
    mean_curvature: f64,
    /// The members' variables, the intercepts', and from `candidate_offset` on the candidates'.
    variables: Vec<u32>,
    candidate_offset: usize,
    /// The positions and κ of each member, and of each candidate with its feature.
    members: Vec<(Range<usize>, f64)>,
    candidates: Vec<(u32, (Range<usize>, f64))>,
    /// The candidates that have outliers.
    heavy_tailed: Vec<u32>,
}

/// The predicted outcome of one move.
pub struct MoveEstimate {
    /// The predicted error.
    pub error: f64,
    /// The lowest error that is plausible.
    pub lower_estimate: f64,
    /// Whether a few rows dominate the move, so that its prediction error may differ from those of other moves.
    pub has_high_kurtosis: bool,
    /// Whether the prediction is too inaccurate for the move to be skipped after other moves were rejected.
    pub is_unreliable: bool,
    min_safety_factor: f64,
    relative_error: f64,
    leaving: Range<usize>,
    entering: Range<usize>,
    prediction: MovePrediction,
}

impl<'a> QuadraticApproximation<'a> {
    /// Expands the deviance around the `fitted` `subset`, in the features that `moves` involve.
    pub fn new(
        (design, kurtosis_cache): (&Design, &mut KurtosisCache),
        fitter: &mut SubsetFitter,
        (subset, fitted): (&[u32], &Arc<SubsetFit>),
        moves: &[Move],
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let mut entering = Vec::from_iter(moves.iter().filter_map(|step| step.entering));
        entering.sort_unstable();
        entering.dedup();
        let list_variables = |features: &[u32]| {
            Vec::from_iter(features.iter().flat_map(|&feature| fitter.iter_variables(feature)))
        };
        let list_spans = |features: &[u32]| {
            compute_spans(features.iter().map(|&feature| fitter.iter_variables(feature).count()))
        };
        let member_spans = list_spans(subset);
        let entering_spans = list_spans(&entering);
        let variables =
            [list_variables(subset), fitter.iter_intercepts().collect(), list_variables(&entering)].concat();
        let candidate_offset = fitted.variable_count();
        let candidate_variable_count = variables.len() - candidate_offset;

        let (mut gradient, mut hessian, mean_curvature) =
            fitter.compute_derivatives(fitted, &variables, monitor)?;
        for entry in &mut gradient {
            *entry /= mean_curvature;
        }
        hessian *= mean_curvature.recip();
        for index in 0..candidate_offset {
            hessian[(index, index)] = hessian[(index, index)].max(MIN_VARIABLE_CURVATURE);
        }
        let mut expansion = QuadraticExpansion::new(
            (
                hessian.get(..candidate_offset, ..candidate_offset),
                Mat::from_fn(candidate_offset, 1, |index, _| fitted.get_value(variables[index])),
            ),
            (
                &hessian.get(..candidate_offset, candidate_offset..).to_owned(),
                Mat::from_fn(candidate_variable_count, 1, |index, _| gradient[candidate_offset + index]),
            ),
            &entering_spans,
            |row, column| hessian[(candidate_offset + row, candidate_offset + column)],
            monitor,
        )?;
        expansion.correct_gradient(&gradient[..candidate_offset]);

        let mut heavy_tailed = entering.clone();
        heavy_tailed
            .retain(|&feature| has_outliers(design, feature, kurtosis_cache.get_or_compute(design, feature)));
        let mut attach_kurtosis = |offset: usize, span: Range<usize>, feature: u32| {
            let trace: f64 = span.clone().map(|index| hessian[(offset + index, offset + index)]).sum();
            let curvature_ratio = (span.len() as f64 / trace).clamp(1.0, MIN_VARIABLE_CURVATURE.recip());
            (span, curvature_ratio * kurtosis_cache.get_or_compute(design, feature))
        };
        let members = member_spans
            .into_iter()
            .zip(subset)
            .map(|(span, &feature)| attach_kurtosis(0, span, feature))
            .collect();
        let candidates = entering_spans
            .into_iter()
            .zip(entering)
            .map(|(span, feature)| (feature, attach_kurtosis(candidate_offset, span, feature)))
            .collect();
        Ok(Self {
            expansion,
            error: fitted.error,
            mean_curvature,
            variables,
            candidate_offset,
            members,
            candidates,
            heavy_tailed,
        })
    }

    /// Predicts `step`, which must be one of the moves passed to [`Self::new`].
    pub fn estimate_move(&mut self, step: &Move) -> Result<MoveEstimate> {
        let (leaving, leaving_kurtosis) =
            step.leaving.map(|index| self.members[index].clone()).unwrap_or_default();
        let candidate = self.candidates.iter().find(|(feature, _)| Some(*feature) == step.entering);
        let (entering, entering_kurtosis) = candidate.map(|(_, entry)| entry.clone()).unwrap_or_default();
        let prediction = self.expansion.predict(&leaving, &entering)?;
        let kurtosis = leaving_kurtosis.max(entering_kurtosis);
        let relative_error = MIN_RELATIVE_ERROR + (kurtosis * prediction.curvature).sqrt() / 3.0;
        // A gain may be 1 + relative_error times larger than predicted, and a cost that many times smaller. A gain
        // doubles by |Δη| = 1, where the counts in a feature's rows may all be zero.
        let gain = prediction.gain;
        let cost = (prediction.curvature - gain).max(0.0);
        let slack = gain * (relative_error + (entering_kurtosis * gain).min(1.0) * 2.0 / 3.0)
            + cost * relative_error / (1.0 + relative_error);
        let error = self.error + self.mean_curvature * prediction.change;
        let has_high_kurtosis = kurtosis > HIGH_KURTOSIS;
        // The screen leaves few additions, but too many swaps to fit each with the higher safety factor.
        let is_heavy_tailed = step.leaving.is_none()
            && step.entering.is_some_and(|feature| self.heavy_tailed.contains(&feature));
        let is_unreliable = is_heavy_tailed || self.expansion.is_distorted(&leaving, &entering);
        let (lower_estimate, min_safety_factor) = if is_unreliable {
            (f64::NEG_INFINITY, OUTLIER_SAFETY_FACTOR)
        } else {
            (error - self.mean_curvature * slack, MIN_SAFETY_FACTOR)
        };
        Ok(MoveEstimate {
            error,
            lower_estimate,
            has_high_kurtosis,
            is_unreliable,
            min_safety_factor,
            relative_error,
            leaving,
            entering,
            prediction,
        })
    }

    /// Returns the warm start and the pruning rule for fitting the move of `estimate`, which must reach `max_error`.
    pub fn create_cutoff(&self, estimate: &MoveEstimate, max_error: f64) -> FitCutoff {
        let MoveEstimate { leaving, entering, prediction, .. } = estimate;
        let (members, candidates) = self.variables.split_at(self.candidate_offset);
        let variables = members.iter().chain(&candidates[entering.clone()]).copied();
        FitCutoff {
            warm_start: variables
                .zip(self.expansion.compute_coefficients(leaving, entering, prediction))
                .collect(),
            max_warm_start_error: estimate.error + self.mean_curvature * prediction.curvature,
            max_error,
            // A diverging fit gains two Newton decrements, and more as its curvature vanishes.
            safety_factor: 2.0 * (2.0 * estimate.relative_error.min(MAX_RELATIVE_ERROR)).exp(),
            min_safety_factor: estimate.min_safety_factor,
        }
    }
}
