//! Compares features of different ranks by the p-value of the variance that they explain.

use crate::chi_square::{compute_log_tail, find_critical_value};

/// A feature's test statistic, and the statistic of one column that has the same p-value.
pub(super) struct Statistics {
    /// χ² with the feature's rank as its degrees of freedom, if it is noise.
    observed: f64,
    /// χ² with one degree of freedom, if it is noise.
    pub equalized: f64,
}

impl Statistics {
    /// Tests a feature of `rank` that explains `r_squared` of a variance that has `total_degrees` of freedom.
    pub fn new(r_squared: f64, rank: usize, total_degrees: f64) -> Self {
        let degrees = rank as f64;
        if degrees >= total_degrees {
            return Self { observed: degrees, equalized: 0.0 };
        }
        let observed = compute_scale(degrees, total_degrees) * (-r_squared.min(1.0 - f64::EPSILON)).ln_1p();
        Self { observed, equalized: find_critical_value(compute_log_tail(observed, degrees), 1.0) }
    }

    /// Returns the factor from the feature's effect to that of one column with the same p-value.
    pub fn compute_shrinkage(&self) -> f64 {
        (self.equalized / self.observed).min(1.0).sqrt()
    }
}

/// Returns the correlation of one column with the p-value of a feature of `rank` and this multiple `correlation`.
pub(super) fn equalize_correlation(correlation: f64, rank: usize, total_degrees: f64) -> f64 {
    match Statistics::new(correlation.powi(2), rank, total_degrees).equalized {
        0.0 => 0.0,
        statistic => (-(statistic / compute_scale(1.0, total_degrees)).exp_m1()).sqrt(),
    }
}

/// Returns the factor that makes ln(1 − R²) equal to `degrees` at the mean R² of noise, `degrees`/`total_degrees`.
/// The product is then close to χ², even where `degrees` is half of `total_degrees`.
fn compute_scale(degrees: f64, total_degrees: f64) -> f64 {
    degrees / (-degrees / total_degrees).ln_1p()
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Beta, ContinuousCDF};

    use super::*;

    #[test]
    fn equalized_correlation_has_the_p_value_of_the_f_test() {
        let total_degrees = 299.0;
        let build_null = |rank: f64| Beta::new(rank / 2.0, (total_degrees - rank) / 2.0).unwrap();
        for rank in [2, 10, 60, 150] {
            for p_value in [0.5, 0.05, 0.001] {
                let correlation = build_null(rank as f64).inverse_cdf(1.0 - p_value).sqrt();
                let actual =
                    build_null(1.0).sf(equalize_correlation(correlation, rank, total_degrees).powi(2));
                assert!((0.6..1.4).contains(&(actual / p_value)), "rank {rank}: {actual}, not {p_value}");
            }
        }
    }
}
