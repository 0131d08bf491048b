//! The result of running one procedure.

use sparsel_core::Choice;

use super::saturation::SaturationLimit;
use crate::options::Options;

/// The result of one procedure.
pub(super) struct Outcome {
    pub choice: Choice,
    /// The degrees of freedom of the chosen model, if a dispersion may be estimated from it.
    pub degrees_of_freedom: Option<f64>,
    /// The options of the last run and the limit that restricted them, if the first choice exceeded it.
    pub restriction: Option<(Options, SaturationLimit)>,
}
