//! Metrics of a model's predictions on held-out rows.

use serde::{Deserialize, Serialize};
use sparsel_core::{Data, Estimate, Fit};

use crate::roc::{ScoredRow, compute_auc};
use crate::statistics::find_argmax;

/// A held-out error and related metrics.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Performance {
    /// The mean squared error, or mean deviance.
    pub error: f64,
    /// Its standard error, if there were several folds.
    pub error_se: Option<f64>,
    /// The fraction of the null model's error that the model removes: R², for a Gaussian target.
    pub explained: Option<f64>,
    /// For a classifier, the fraction of rows whose most probable class is correct.
    pub accuracy: Option<f64>,
    /// For a classifier, the accuracy of always predicting the majority class of those rows.
    pub baseline_accuracy: Option<f64>,
    /// For two classes, the probability that a positive row is ranked above a negative one.
    pub auc: Option<f64>,
}

impl Performance {
    /// Creates the performance of a model with error `estimate`, where the null model has the error `baseline`.
    pub(crate) fn new(estimate: Estimate, baseline: Option<f64>) -> Self {
        Self {
            error: estimate.error,
            error_se: estimate.standard_error,
            explained: baseline
                .filter(|&baseline| baseline > 0.0)
                .map(|baseline| 1.0 - estimate.error / baseline),
            accuracy: None,
            baseline_accuracy: None,
            auc: None,
        }
    }

    /// Adds a classifier's metrics, averaged over the (held-out rows, fit) pairs in `fold_fits`.
    pub(crate) fn with_classification_metrics<'a>(
        self,
        data: &Data,
        fold_fits: impl IntoIterator<Item = (&'a [u32], &'a Fit)>,
    ) -> Self {
        let Some(observations) = data.observations().filter(|_| data.loss.properties().is_classifier())
        else {
            return self;
        };
        let mut accuracies = Vec::new();
        let mut aucs = Vec::new();
        let mut class_weights = vec![0.0; data.loss.properties().response_count + 1];
        for (rows, fit) in fold_fits {
            let Some(probabilities) = data.predict(rows, fit) else { continue };
            let labelled_rows: Vec<LabelledRow> = rows
                .iter()
                .map(|&row| LabelledRow {
                    class: observations.target[row as usize] as usize,
                    weight: data.get_weight(row),
                })
                .collect();
            for row in &labelled_rows {
                class_weights[row.class] += row.weight;
            }
            let weight: f64 = labelled_rows.iter().map(|row| row.weight).sum();
            accuracies.push((weight, sum_correct_weights(&labelled_rows, &probabilities) / weight));
            if data.loss.properties().response_count == 1 {
                let scored_rows = labelled_rows.iter().zip(probabilities).map(|(row, score)| ScoredRow {
                    score,
                    is_positive: row.class == 1,
                    weight: row.weight,
                });
                aucs.extend(compute_auc(scored_rows).map(|auc| (weight, auc)));
            }
        }
        let compute_mean = |fold_metrics: &[(f64, f64)]| {
            (!fold_metrics.is_empty()).then(|| Estimate::from_folds(fold_metrics).error)
        };
        let majority_fraction =
            class_weights.iter().copied().fold(0.0, f64::max) / class_weights.iter().sum::<f64>();
        let accuracy = compute_mean(&accuracies);
        Self {
            accuracy,
            baseline_accuracy: accuracy.and(Some(majority_fraction)),
            auc: compute_mean(&aucs),
            ..self
        }
    }
}

/// One held-out row.
struct LabelledRow {
    class: usize,
    weight: f64,
}

/// Sums the weights of the rows whose most probable class is correct. `probabilities` is in response-major order.
fn sum_correct_weights(labelled_rows: &[LabelledRow], probabilities: &[f64]) -> f64 {
    let response_count = probabilities.len() / labelled_rows.len();
    let predict_class = |index: usize| {
        let get_probability = |class: usize| probabilities[class * labelled_rows.len() + index];
        match response_count {
            1 => usize::from(get_probability(0) > 0.5),
            _ => find_argmax((0..response_count).map(get_probability)),
        }
    };
    labelled_rows
        .iter()
        .enumerate()
        .filter(|(index, row)| predict_class(*index) == row.class)
        .map(|(_, row)| row.weight)
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_rows(classes: &[usize], weights: &[f64]) -> Vec<LabelledRow> {
        classes.iter().zip(weights).map(|(&class, &weight)| LabelledRow { class, weight }).collect()
    }

    #[test]
    fn correct_weights_are_summed_for_binary_and_multiclass_layouts() {
        assert_eq!(sum_correct_weights(&build_rows(&[0, 1, 1], &[1.0, 2.0, 4.0]), &[0.2, 0.7, 0.3]), 3.0);
        assert_eq!(
            sum_correct_weights(&build_rows(&[2, 0], &[1.0, 2.0]), &[0.1, 0.3, 0.2, 0.6, 0.7, 0.1]),
            1.0
        );
    }
}
