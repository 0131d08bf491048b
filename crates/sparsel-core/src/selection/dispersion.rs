//! The dispersion φ of a target whose variance is φ·V(μ), which scales the deviance in information criteria.
//!
//! The estimate is Pearson's: φ = Σ w·(y − μ)²/V(μ) ÷ (n − df).

use crate::design::Design;
use crate::error::Result;
use crate::fit::Fit;

/// A smaller ratio to the nominal dispersion changes a criterion too little to matter.
const MIN_OVERDISPERSION: f64 = 1.25;
/// The estimate must exceed the nominal dispersion by this many of its standard errors under the Poisson distribution.
const MIN_STANDARD_ERRORS: f64 = 3.0;

/// Estimates the dispersion around `fit`, which has `degrees` degrees of freedom besides the intercept. Returns
/// `None` unless it is significantly above [`Design::nominal_dispersion`].
pub fn estimate_dispersion(design: &Design, fit: &Fit, degrees: f64) -> Result<Option<f64>> {
    let observation_count = design.observation_count() as f64;
    let residual_degrees = observation_count - degrees - f64::from(design.data().has_intercept);
    if residual_degrees < 1.0 {
        return Ok(None);
    }
    let mean_square = design.data().compute_pearson_mean_square(design.rows(), fit)?;
    let dispersion = mean_square * observation_count / residual_degrees;
    // A squared Pearson residual of a Poisson count has variance 2 + 1/μ.
    let nominal = design.nominal_dispersion();
    let standard_error = ((2.0 + nominal / design.target_mean()) / residual_degrees).sqrt();
    let threshold = nominal * MIN_OVERDISPERSION.max(1.0 + MIN_STANDARD_ERRORS * standard_error);
    Ok((dispersion.is_finite() && dispersion > threshold).then_some(dispersion))
}
