//! The squared error below which a fit is exact to the precision of the data.

use super::Design;
use crate::data::MIN_NONZERO_FRACTION;

/// The relative rounding of the data: that of 15 significant digits, with a margin.
pub(crate) const DATA_ROUNDING: f64 = 1e-14;

/// Returns the squared error that the rounding of the target alone may leave. No lower error is a better fit.
pub(crate) fn compute_error_floor(design: &Design) -> f64 {
    match design.data().observations() {
        Some(_) => DATA_ROUNDING.powi(2) * (design.target_centre().powi(2) + design.target_variance()),
        None => MIN_NONZERO_FRACTION * design.target_variance(),
    }
}
