//! Selection frequencies over half-samples.

use serde::{Deserialize, Serialize};

/// How often features were selected from half-samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frequencies {
    /// Each feature that was ever selected, with its fraction of the half-samples, in descending order.
    pub fractions: Vec<(u32, f64)>,
    /// The selection threshold, if the method was stability selection.
    pub cutoff: Option<Cutoff>,
}

/// The frequency threshold of stability selection, and its error bound.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cutoff {
    /// The frequency τ.
    pub frequency: f64,
    /// The number q of features that each half-sample may select, besides unpenalised ones.
    pub size: usize,
    /// The bound on the expected number of false selections.
    pub false_selections: f64,
}
