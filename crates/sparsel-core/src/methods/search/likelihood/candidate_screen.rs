//! Ranks all candidates approximately, at the cost of a few passes over their columns.
//!
//! The gradient is exact. The Hessian is approximated by D·ZᵀWZ·D in each contrast of the responses, where D² holds
//! each feature's mean curvature. ZᵀWZ is the same at every fit, so its elimination is updated as in least squares.

use std::sync::Arc;

use crate::error::Result;
use crate::linalg::PaddedVector;
use crate::linalg::kernels::{add_combination, sum};
use crate::loss::{Contrast, LossEvaluation, PredictorHessian};
use crate::methods::search::linear::{AugmentedGram, ForwardFit, QuadraticExpansion, SmallLdlt};
use crate::methods::search::objective::SearchObjective;
use crate::methods::search::screening::{MIN_RELATIVE_CURVATURE, add_damped_curvatures};
use crate::monitor::Monitor;
use crate::solver::{SubsetFit, SubsetFitter};
use crate::sorting::select_lowest_items;

/// The curvatures of dense columns change slowly, so they are reused for this many fits.
const SCALE_REUSE_COUNT: usize = 6;

/// Selects the candidates whose moves from a fitted subset are predicted in detail.
pub struct CandidateScreen<'a> {
    gram: &'a AugmentedGram<'a, f64>,
    forward: ForwardFit<'a, f64>,
    objective: &'a SearchObjective,
    /// The objective's penalty for one unit of rank, in units of error.
    complexity_penalty: f64,
    /// The fit at which the fields below were computed.
    fitted: Option<Arc<SubsetFit>>,
    contrasts: Vec<Contrast>,
    /// The rows' total curvature.
    total_curvature: f64,
    /// D divided by the square root of that, by position, and the number of further fits that may reuse it.
    scales: Vec<f64>,
    remaining_reuses: usize,
    /// D⁻¹ times the gradient in each contrast, by position.
    gradients: Vec<PaddedVector<f64>>,
    monitor: &'a dyn Monitor,
}

impl<'a> CandidateScreen<'a> {
    /// Prepares to rank the features of `gram`, under `objective`.
    pub fn new(
        gram: &'a AugmentedGram<'a, f64>,
        objective: &'a SearchObjective,
        monitor: &'a dyn Monitor,
    ) -> Self {
        Self {
            gram,
            forward: ForwardFit::new(gram, monitor),
            objective,
            complexity_penalty: objective.compute_complexity_penalty(),
            fitted: None,
            contrasts: Vec::new(),
            total_curvature: 0.0,
            scales: Vec::new(),
            remaining_reuses: 0,
            gradients: Vec::new(),
            monitor,
        }
    }

    /// Returns the number of independent coordinates of `subset`, which doesn't depend on the family.
    pub fn compute_rank(&mut self, subset: &[u32]) -> Result<usize> {
        self.forward.fit_subset(subset)?;
        Ok(self.forward.get_evaluation().rank)
    }

    /// Returns how much `candidate` increases the rank of `subset`.
    pub fn compute_added_rank(&mut self, subset: &[u32], candidate: u32) -> Result<usize> {
        self.forward.fit_subset(subset)?;
        Ok(self.forward.elimination.preview_pivots(self.gram.layout.get_span(candidate))?.1)
    }

    /// Computes the gradient and the curvatures at `fitted`.
    pub fn linearize_at(&mut self, fitter: &mut SubsetFitter, fitted: &Arc<SubsetFit>) -> Result<()> {
        if self.fitted.replace(fitted.clone()).is_some_and(|previous| Arc::ptr_eq(&previous, fitted)) {
            return Ok(());
        }
        let design = self.gram.design;
        let coordinates = &self.gram.layout.coordinates;
        let evaluation = fitter.evaluate(fitted);
        let hessian = evaluation.compute_hessian();
        self.total_curvature = hessian.compute_trace();
        if self.remaining_reuses == 0 {
            self.update_scales(evaluation, &hessian);
        }
        self.remaining_reuses -= 1;
        self.contrasts = hessian.find_contrasts();
        let compute_gradient = |Contrast { direction, curvature_fraction }: &Contrast| {
            self.monitor.check_cancelled()?;
            let mut combined = vec![0.0; evaluation.row_count()];
            let terms = direction
                .iter()
                .map(|component| component / (curvature_fraction * self.total_curvature).sqrt());
            add_combination(&mut combined, terms.zip(evaluation.iter_gradients()));
            let products = design.multiply_transpose(coordinates, &combined);
            Ok(PaddedVector::from_fn(products.len(), |position| products[position] / self.scales[position]))
        };
        self.gradients = self.contrasts.iter().map(compute_gradient).collect::<Result<_>>()?;
        Ok(())
    }

    /// Recomputes `scales` from each feature's mean curvature.
    fn update_scales(&mut self, evaluation: &LossEvaluation, hessian: &PredictorHessian) {
        let AugmentedGram { design, layout, matrix, .. } = self.gram;
        let coordinates = &layout.coordinates;
        let mut damped_curvatures = vec![0.0; evaluation.row_count()];
        for (curvatures, gradient) in hessian.iter_diagonals().zip(evaluation.iter_gradients()) {
            add_damped_curvatures(&mut damped_curvatures, design, curvatures, gradient);
        }
        let total_curvature = sum(&damped_curvatures);
        let mut start = 0;
        self.scales = design.compute_weighted_gram_diagonal(coordinates, &damped_curvatures);
        for feature_coordinates in coordinates
            .chunk_by(|&a, &b| design.get_feature_of(a as usize) == design.get_feature_of(b as usize))
        {
            let span = start..start + feature_coordinates.len();
            let unweighted_trace: f64 = span.clone().map(|position| matrix.border.diagonal[position]).sum();
            let weighted_trace: f64 = self.scales[span.clone()].iter().sum();
            self.scales[span].fill(
                (weighted_trace / (total_curvature * unweighted_trace)).max(MIN_RELATIVE_CURVATURE).sqrt(),
            );
            start += feature_coordinates.len();
        }
        let has_sparse = coordinates.iter().any(|&coordinate| design.is_sparse(coordinate as usize));
        self.remaining_reuses = if has_sparse { 1 } else { SCALE_REUSE_COUNT };
    }

    /// Returns the objective's penalty for `feature` when it adds `rank`, in units of error.
    fn compute_penalty(&self, feature: u32, rank: usize) -> f64 {
        let error = self.fitted.as_ref().map_or(0.0, |fitted| fitted.error);
        self.complexity_penalty * rank as f64 + self.objective.estimate_adjustment(error, feature)
    }

    /// Returns the indices of up to `max_count` of the `candidates`, the best addition to `subset` first. Each
    /// increases the rank by 1 to `max_added_rank`.
    pub fn select_additions(
        &mut self,
        subset: &[u32],
        candidates: &[u32],
        max_added_rank: usize,
        max_count: usize,
    ) -> Result<Vec<usize>> {
        self.forward.fit_subset(subset)?;
        let mut equations = SmallLdlt::default();
        let mut changes = Vec::with_capacity(candidates.len());
        for (index, &candidate) in candidates.iter().enumerate() {
            let span = self.gram.layout.get_span(candidate);
            let (gain, rank) =
                self.forward.elimination.compute_gain(span, &self.gradients, &mut equations)?;
            if (1..=max_added_rank).contains(&rank) {
                changes.push((self.compute_penalty(candidate, rank) - gain, index));
            }
        }
        Ok(select_lowest_items(changes, max_count))
    }

    /// Returns the indices of up to `max_count` of the `candidates`, ordered by their best swap with a feature of
    /// `subset` after the first `kept_count`.
    pub fn select_swaps(
        &self,
        fitter: &SubsetFitter,
        (subset, kept_count): (&[u32], usize),
        candidates: &[u32],
        max_count: usize,
    ) -> Result<Vec<usize>> {
        let Some(fitted) = &self.fitted else { return Ok(Vec::new()) };
        let layout = &self.gram.layout;
        let get_theta = |contrast: usize, position: usize| {
            let Contrast { direction, curvature_fraction } = &self.contrasts[contrast];
            let terms = fitter.iter_response_values(fitted, layout.coordinates[position]).zip(direction);
            terms.map(|(theta, component)| theta * component).sum::<f64>()
                * (curvature_fraction * self.total_curvature).sqrt()
                * self.scales[position]
        };
        let get_gradient = |contrast: usize, position: usize| self.gradients[contrast][position];
        let mut expansion = QuadraticExpansion::from_gram(
            self.gram,
            (subset, candidates),
            self.contrasts.len(),
            get_theta,
            get_gradient,
            self.monitor,
        )?;
        let members = layout.list_relative_spans(subset);
        let mut changes = vec![0.0; members.len()];
        let mut best_changes = Vec::new();
        let get_penalty = |&feature: &u32| self.compute_penalty(feature, layout.get_span(feature).len());
        let member_penalties = Vec::from_iter(subset.iter().map(get_penalty));
        for (entering, candidate) in layout.list_relative_spans(candidates).into_iter().zip(candidates) {
            expansion.predict_swaps(&members, &entering, &mut changes)?;
            let net_changes = changes
                .iter()
                .zip(&member_penalties)
                .skip(kept_count)
                .map(|(change, penalty)| change - penalty);
            best_changes.push(net_changes.fold(f64::INFINITY, f64::min) + get_penalty(candidate));
        }
        Ok(select_lowest_items(best_changes.into_iter().zip(0..), max_count))
    }
}
