//! Information criteria for overdispersed counts.
//!
//! A criterion divides the deviance by one dispersion for all candidates. It is estimated from the chosen model,
//! and the choice is repeated until the estimate converges. Counts that are not overdispersed are fitted once.

use sparsel_core::{Design, Monitor, estimate_dispersion};

use super::outcome::Outcome;
use crate::error::{Error, Result};

const MAX_ITERATIONS: usize = 5;
/// The iteration stops when the estimate is within this relative distance of the current dispersion.
const RELATIVE_TOLERANCE: f64 = 0.1;

/// Returns the outcome of `choose`, and the estimated dispersion now set in `design` if it replaced the nominal one.
/// `choose` takes a fraction of the time limit, and the fractions of all its calls sum to at most `time_fraction`.
pub(super) fn choose_with_dispersion(
    design: &mut Design,
    mut time_fraction: f64,
    monitor: &dyn Monitor,
    choose: impl Fn(&Design, f64) -> Result<Outcome>,
) -> Result<(Outcome, Option<f64>)> {
    let mut dispersion = None;
    let mut iteration = 1;
    loop {
        time_fraction /= 2.0;
        let outcome = choose(design, time_fraction)?;
        let Some(degrees_of_freedom) =
            outcome.degrees_of_freedom.filter(|_| iteration < MAX_ITERATIONS && !monitor.cancelled())
        else {
            return Ok((outcome, dispersion));
        };
        // The pass runner reports the cause of a failed pass over a stream.
        let estimate = estimate_dispersion(design, &outcome.choice.model.fit, degrees_of_freedom)
            .map_err(|_| Error::Cancelled)?;
        match estimate.filter(|estimate| (estimate / design.dispersion() - 1.0).abs() > RELATIVE_TOLERANCE) {
            Some(estimate) => design.set_dispersion(*dispersion.insert(estimate)),
            None => return Ok((outcome, dispersion)),
        }
        iteration += 1;
    }
}
