//! The data that the plots need, collected while the design is in memory. Its size and cost are bounded.

use serde::{Deserialize, Serialize};
use sparsel_core::{Choice, Data, Design, Fit, Scale};

use super::candidate::is_same_subpath;
use super::effect::Effect;
use crate::encode::sparse::find_coefficient;

/// The maximum number of selected features whose effect paths are stored.
const MAX_SELECTED_PATHS: usize = 20;
/// The maximum number of unselected features whose effect paths are stored.
const MAX_UNSELECTED_PATHS: usize = 10;
/// The bounds on the number of rows that are predicted, for each class if there are two.
const MIN_SAMPLE_SIZE: usize = 200;
const MAX_SAMPLE_SIZE: usize = 1000;
/// The target number of multiplications for those predictions.
const PREDICTION_BUDGET: usize = 1 << 17;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PlotData {
    /// The path indices of the candidates that differ from the chosen one only in λ or size.
    pub subpath_indices: Vec<usize>,
    /// The strongest selected features, then the first unselected ones to enter the path.
    pub effect_paths: Vec<EffectPath>,
    pub sample: Option<PredictionSample>,
}

/// A feature's standardised effect along the subpath, on the response where that effect is largest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EffectPath {
    pub feature: u32,
    pub response: usize,
    pub effects: Vec<f64>,
}

/// Evenly spaced rows, with their predictions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PredictionSample {
    pub row_set: RowSet,
    /// The number of rows that it was sampled from.
    pub total_row_count: usize,
    pub actual: Vec<f64>,
    /// For each sampled row, its weight times the sampling stride.
    pub weights: Vec<f64>,
    /// The expected value of each response.
    pub predicted: Vec<Vec<f64>>,
}

/// Which rows were predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RowSet {
    Test,
    HeldOut,
    Training,
}

impl PlotData {
    /// Collects the plot data of `choice`. `effects` must be sorted, strongest first.
    pub(crate) fn collect(design: &Design, choice: &Choice, effects: &[Effect], test_rows: &[u32]) -> Self {
        let points = &choice.path.points;
        let is_on_subpath = |&index: &usize| is_same_subpath(&points[index], &points[choice.chosen_index]);
        let subpath_indices = Vec::from_iter((0..points.len()).filter(is_on_subpath));
        let fits = Vec::from_iter(subpath_indices.iter().map(|&index| &points[index].fit));
        let mut features =
            Vec::from_iter(effects.iter().take(MAX_SELECTED_PATHS).map(|effect| effect.feature));
        let max_feature_count =
            if effects.len() < MAX_SELECTED_PATHS { features.len() + MAX_UNSELECTED_PATHS } else { 0 };
        for &feature in subpath_indices.iter().flat_map(|&index| &points[index].features) {
            if features.len() >= max_feature_count {
                break;
            }
            if !features.contains(&feature) {
                features.push(feature);
            }
        }
        let model = &choice.model.fit;
        let sample = match &choice.held_out_fits[..] {
            _ if !test_rows.is_empty() => {
                PredictionSample::new(design.data(), RowSet::Test, &[(test_rows, model)])
            }
            [] => PredictionSample::new(design.data(), RowSet::Training, &[(design.rows(), model)]),
            folds => {
                let fold_fits = Vec::from_iter(folds.iter().map(|(rows, fit)| (&rows[..], fit)));
                PredictionSample::new(design.data(), RowSet::HeldOut, &fold_fits)
            }
        };
        let effect_paths =
            features.into_iter().map(|feature| compute_effect_path(design, model, &fits, feature)).collect();
        Self { subpath_indices, effect_paths, sample }
    }
}

/// Returns the effect of `feature` in each of `fits`, on the response where its effect in `model` is largest.
fn compute_effect_path(design: &Design, model: &Fit, fits: &[&Fit], feature: u32) -> EffectPath {
    let compute_magnitudes = |response: usize| {
        [model, fits[fits.len() - 1]].map(|fit| design.compute_effect(fit, response, feature).abs())
    };
    let response = (1..model.intercepts.len()).fold(0, |best, response| {
        if compute_magnitudes(response) > compute_magnitudes(best) { response } else { best }
    });
    let columns = &design.data().features[feature as usize].columns;
    let last_column = columns.end as u32 - 1;
    let get_coefficient = |fit: &Fit| find_coefficient(&fit.coefficients[response], last_column as usize);
    if columns.len() == 1 {
        let unit_effect = design.compute_effect(
            &Fit { intercepts: vec![0.0], coefficients: vec![vec![(last_column, 1.0)]] },
            0,
            feature,
        );
        return EffectPath {
            feature,
            response,
            effects: fits.iter().map(|fit| unit_effect * get_coefficient(fit)).collect(),
        };
    }
    // As in the table of effects, a two-level category takes the sign of its second level. A number with missing values
    // takes the sign of its slope, unless the missing indicator dominates its effect, in which case that sign is noise.
    let is_mainly_missing = design.data().features[feature as usize].scale == Scale::WithMissingIndicator
        && {
            let slope = Fit {
                intercepts: vec![0.0],
                coefficients: vec![vec![(last_column, get_coefficient(model))]],
            };
            2.0 * design.compute_effect(&slope, 0, feature).powi(2)
                < design.compute_effect(model, response, feature).powi(2)
        };
    let get_sign =
        |fit: &Fit| if columns.len() == 2 && !is_mainly_missing { get_coefficient(fit) } else { 1.0 };
    let effects = fits
        .iter()
        .map(|fit| design.compute_effect(fit, response, feature).copysign(get_sign(fit)))
        .collect();
    EffectPath { feature, response, effects }
}

impl PredictionSample {
    /// Samples the rows of each (rows, fit) pair in `fold_fits`. Returns `None` unless the rows are in memory.
    /// The sample is stratified by class, so that rare classes are represented.
    fn new(data: &Data, row_set: RowSet, fold_fits: &[(&[u32], &Fit)]) -> Option<Self> {
        let target = &data.observations()?.target;
        let is_classifier = data.loss.properties().is_classifier();
        let get_class = |row: u32| if is_classifier { target[row as usize] as usize } else { 0 };
        let response_count = data.loss.properties().response_count;
        let mut class_sizes = vec![0usize; response_count + 1];
        for &row in fold_fits.iter().flat_map(|&(rows, _)| rows) {
            class_sizes[get_class(row)] += 1;
        }
        let term_count: usize = fold_fits[0].1.coefficients.iter().map(Vec::len).sum();
        let max_rows_per_class = (PREDICTION_BUDGET / term_count.max(1))
            .clamp(MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE)
            .div_ceil(response_count.div_ceil(2));
        let strides = Vec::from_iter(class_sizes.iter().map(|size| size.div_ceil(max_rows_per_class)));
        let mut countdowns = vec![0; response_count + 1];
        let mut sample = Self {
            row_set,
            total_row_count: class_sizes.iter().sum(),
            actual: Vec::new(),
            weights: Vec::new(),
            predicted: vec![Vec::new(); response_count],
        };
        for (rows, fit) in fold_fits {
            let is_sampled = |&row: &u32| {
                let countdown = &mut countdowns[get_class(row)];
                if *countdown == 0 {
                    *countdown = strides[get_class(row)];
                }
                *countdown -= 1;
                *countdown == 0
            };
            let rows = Vec::from_iter(rows.iter().copied().filter(is_sampled));
            if rows.is_empty() {
                continue;
            }
            let predictions = data.predict(&rows, fit)?;
            sample.actual.extend(rows.iter().map(|&row| target[row as usize]));
            sample
                .weights
                .extend(rows.iter().map(|&row| data.get_weight(row) * strides[get_class(row)] as f64));
            // A selection's serde form may be JSON, which has no infinity.
            let to_finite = |value: &f64| if value.is_finite() { *value } else { f64::MAX };
            for (predicted, fold_predictions) in
                sample.predicted.iter_mut().zip(predictions.chunks(rows.len()))
            {
                predicted.extend(fold_predictions.iter().map(to_finite));
            }
        }
        Some(sample)
    }
}
