//! Evaluates subsets by their squared error on held-out rows.
//!
//! The Gram matrix of the held-out rows follows each pivot on the training rows, so its border describes the held-out
//! residuals. Adding j with the step t = cⱼ/Mⱼⱼ of the training rows then changes the held-out error by
//! t²·Mⱼⱼ − 2t·cⱼ, where M and c are now those of the held-out rows.

use rayon::prelude::*;

use super::anchored::ExtendedReal;
use super::elimination::Elimination;
use super::forward_fit::ForwardFit;
use super::gram::AugmentedGram;
use crate::design::Design;
use crate::error::Result;
use crate::linalg::Real;
use crate::methods::search::factory::ScorerFactory;
use crate::methods::search::holdout::Holdout;
use crate::methods::search::scorer::Scorer;
use crate::methods::search::subset::SubsetEvaluation;
use crate::monitor::Monitor;

/// The weight, the training Gram matrix and the held-out Gram matrix of each holdout.
pub struct HeldOutGrams<'a, T>(Vec<(f64, AugmentedGram<'a, T>, AugmentedGram<'a, T>)>);

impl<'a> HeldOutGrams<'a, f64> {
    /// Computes the Gram matrices of `features` for each of the `holdouts` of `design`.
    pub fn new(
        design: &'a Design<'a>,
        holdouts: &'a [Holdout<'a>],
        features: &[u32],
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let compute_grams = |holdout: &'a Holdout<'a>| {
            let held_out_design =
                holdout.held_out_design.as_ref().expect("least squares has a design for held-out rows");
            let training = AugmentedGram::new(holdout.get_training_design(design), features, monitor)?;
            Ok((holdout.weight, training, AugmentedGram::new(held_out_design, features, monitor)?))
        };
        holdouts.par_iter().map(compute_grams).collect::<Result<_>>().map(Self)
    }

    /// Recomputes the targets' products from the residuals of the `anchor` features' training fits.
    pub fn anchor_at(self, anchor: &[u32], monitor: &dyn Monitor) -> Result<HeldOutGrams<'a, ExtendedReal>> {
        let mut holdouts = Vec::new();
        for (weight, training, held_out) in self.0 {
            let coefficients = training.solve(anchor, monitor)?;
            holdouts.push((weight, training.anchor_at(&coefficients), held_out.anchor_at(&coefficients)));
        }
        Ok(HeldOutGrams(holdouts))
    }
}

impl<T: Real> ScorerFactory for HeldOutGrams<'_, T> {
    fn create_scorer<'s>(&'s self, monitor: &'s dyn Monitor) -> Box<dyn Scorer + 's> {
        let fits = self.0.iter().map(|(weight, training, held_out)| HoldoutFit {
            weight: *weight,
            training: ForwardFit::new(training, monitor),
            held_out: Elimination::new(held_out.matrix.clone(), monitor),
        });
        Box::new(HeldOutErrorScorer { fits: fits.collect(), monitor })
    }
}

struct HeldOutErrorScorer<'a, T> {
    fits: Vec<HoldoutFit<'a, T>>,
    monitor: &'a dyn Monitor,
}

struct HoldoutFit<'a, T> {
    weight: f64,
    training: ForwardFit<'a, T>,
    held_out: Elimination<'a, T>,
}

impl<T: Real> HoldoutFit<'_, T> {
    fn evaluate(&mut self, subset: &[u32]) -> Result<SubsetEvaluation> {
        let retained_depth = self.training.fit_subset(subset)?;
        self.held_out.truncate(2 * retained_depth);
        self.follow_training(retained_depth)
    }

    fn follow_training(&mut self, first_term: usize) -> Result<SubsetEvaluation> {
        let training = &self.training.elimination;
        for term in first_term..training.depth() {
            self.held_out.check_cancelled()?;
            self.held_out.follow_pivot(training, term);
        }
        Ok(SubsetEvaluation { error: self.held_out.border().sum_of_squares.to_f64(), rank: training.depth() })
    }

    fn evaluate_addition(&mut self, feature: u32) -> Result<SubsetEvaluation> {
        let span = self.training.layout.get_span(feature);
        let training = &mut self.training.elimination;
        let position = span.start;
        let rank = training.depth();
        let held_out = self.held_out.border();
        if span.len() == 1 && training.border().diagonal[position].to_f64() > T::MIN_PIVOT {
            let step = training.border().cross_products[position] / training.border().diagonal[position];
            let error = held_out.sum_of_squares
                + step
                    * (step * held_out.diagonal[position] - T::from(2.0) * held_out.cross_products[position]);
            return Ok(SubsetEvaluation { error: error.to_f64(), rank: rank + 1 });
        }
        training.save();
        self.held_out.save();
        let evaluation = training.pivot_independent(span).and_then(|()| self.follow_training(rank));
        self.training.elimination.restore();
        self.held_out.restore();
        evaluation
    }
}

impl<T: Real> Scorer for HeldOutErrorScorer<'_, T> {
    fn evaluate(&mut self, subset: &[u32]) -> Result<SubsetEvaluation> {
        self.monitor.check_cancelled()?;
        self.fits.iter_mut().try_fold(SubsetEvaluation::default(), |pooled, fit| {
            Ok(pooled.add_weighted(fit.weight, fit.evaluate(subset)?))
        })
    }

    fn evaluate_additions(&mut self, subset: &[u32], candidates: &[u32]) -> Result<Vec<SubsetEvaluation>> {
        let mut pooled_evaluations = vec![SubsetEvaluation::default(); candidates.len()];
        for fit in &mut self.fits {
            self.monitor.check_cancelled()?;
            fit.evaluate(subset)?;
            for (pooled, &feature) in pooled_evaluations.iter_mut().zip(candidates) {
                *pooled = pooled.add_weighted(fit.weight, fit.evaluate_addition(feature)?);
            }
        }
        Ok(pooled_evaluations)
    }
}
