//! Standardised effects, which put all selected features on one scale.

use serde::{Deserialize, Serialize};
use sparsel_core::{Design, Point};

/// A selected feature and its standardised effect on the linear predictor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Effect {
    /// The feature's index; [`Selection::feature_name`](crate::Selection::feature_name) gives its name.
    pub feature: u32,
    /// The root mean square of its contribution: for a number, its coefficient times its standard
    /// deviation, with that sign. There is one, or one for each class of a multinomial target.
    pub standardized: Vec<f64>,
    /// Whether `--keep` forced it into the model.
    pub kept: bool,
    /// Whether a penalty would apply to it: it is not kept, and its penalty factor is above zero.
    pub is_penalized: bool,
    /// The value that `--threshold` was compared with before the refit: the magnitude of its standardised coefficient
    /// or of its correlation, after any adjustment for its degrees of freedom.
    pub thresholded: Option<f64>,
}

impl Effect {
    /// The magnitude of its largest standardised effect, by which features are ranked.
    pub fn strength(&self) -> f64 {
        self.standardized.iter().fold(0.0, |largest, effect| effect.abs().max(largest))
    }
}

/// Returns the effects of the features in `model`, strongest first.
pub(crate) fn compute_effects(design: &Design, model: &Point) -> Vec<Effect> {
    let features = &design.data().features;
    let build_effect = |&feature: &u32| Effect {
        feature,
        standardized: (0..model.fit.intercepts.len())
            .map(|response| design.compute_effect(&model.fit, response, feature))
            .collect(),
        kept: features[feature as usize].is_kept,
        is_penalized: !features[feature as usize].is_kept && features[feature as usize].penalty_factor > 0.0,
        thresholded: model.thresholded.get(&feature).copied(),
    };
    let mut effects: Vec<Effect> = model.features.iter().map(build_effect).collect();
    // The bit patterns of non-negative floats sort in numerical order.
    effects.sort_by_cached_key(|effect| {
        (!effect.strength().to_bits(), features[effect.feature as usize].precedence)
    });
    effects
}
