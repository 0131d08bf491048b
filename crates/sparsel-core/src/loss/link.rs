//! Link functions, which map an expected response μ to its linear predictor η.

use crate::linalg::elementary::exp;
use crate::linalg::kernels::{add_scaled, update_elementwise};

/// The link of a generalised linear model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// μ = η.
    Identity,
    /// μ = e^η.
    Log,
    /// μ = 1/(1 + e^−η), the probability of the second of two classes.
    Logit,
    /// μₖ = e^ηₖ / Σ e^ηₗ, the probability of each class.
    Softmax,
}

impl Link {
    /// Returns the linear predictor whose expected response is `mean`.
    pub fn apply(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Log | Self::Softmax => mean.ln(),
            Self::Logit => (mean / (1.0 - mean)).ln(),
        }
    }

    /// Replaces the `predictors` of `row_count` rows by their expected responses. The log link may overflow.
    pub fn apply_inverse(self, predictors: &mut [f64], row_count: usize) {
        match self {
            Self::Identity => {}
            Self::Log => update_elementwise(predictors, [], |eta, []| eta.exp()),
            Self::Logit => {
                update_elementwise(predictors, [], |eta, []| compute_sigmoid(eta, exp(-eta.abs())))
            }
            Self::Softmax => drop(apply_softmax(predictors, row_count)),
        }
    }

    /// Returns what `target` corresponds to at an offset of zero, such as a count's rate. A class is unchanged.
    pub(crate) fn remove_offset(self, target: f64, offset: f64) -> f64 {
        match self {
            Self::Identity => target - offset,
            Self::Log => target / offset.exp(),
            Self::Logit | Self::Softmax => target,
        }
    }

    /// Returns the observed value of one response: `target` itself, or under softmax the indicator of that class.
    #[inline(always)]
    pub(crate) fn encode_target(self, target: f64, response_index: usize) -> f64 {
        if self == Self::Softmax { f64::from(target == response_index as f64) } else { target }
    }
}

/// Returns 1/(1 + e^−η), given `odds` = e^−|η|, which can't overflow.
#[inline(always)]
pub(super) fn compute_sigmoid(eta: f64, odds: f64) -> f64 {
    (if eta > 0.0 { 1.0 } else { odds }) / (1.0 + odds)
}

/// Replaces `predictors` by probabilities. Returns each row's largest predictor m, and its Σ e^(ηₖ − m).
pub(super) fn apply_softmax(predictors: &mut [f64], row_count: usize) -> (Vec<f64>, Vec<f64>) {
    let stride = row_count.max(1);
    let mut maxima = vec![f64::NEG_INFINITY; row_count];
    for class in predictors.chunks(stride) {
        update_elementwise(&mut maxima, [class], |maximum, [eta]| maximum.max(eta));
    }
    let mut normalizers = vec![0.0; row_count];
    for class in predictors.chunks_mut(stride) {
        update_elementwise(
            class,
            [&maxima],
            #[inline(always)]
            |eta, [maximum]| exp(eta - maximum),
        );
        add_scaled(&mut normalizers, 1.0, class);
    }
    for class in predictors.chunks_mut(stride) {
        update_elementwise(class, [&normalizers], |odds, [normalizer]| odds / normalizer);
    }
    (maxima, normalizers)
}
