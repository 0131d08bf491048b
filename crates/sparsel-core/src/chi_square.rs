//! Compares χ² statistics of different degrees of freedom by their tail probabilities.

use statrs::function::gamma::{gamma_ur, ln_gamma};

/// Tail probabilities below this are near underflow, and come from an asymptotic expansion.
const MIN_DIRECT_TAIL: f64 = 1e-280;
const BISECTION_STEPS: usize = 60;

/// Returns ln P(χ² > `statistic`) for positive `degrees_of_freedom`. It stays finite where the probability underflows.
pub(crate) fn compute_log_tail(statistic: f64, degrees_of_freedom: f64) -> f64 {
    let (shape, x) = (degrees_of_freedom / 2.0, statistic / 2.0);
    if x <= 0.0 {
        return 0.0;
    }
    if !x.is_finite() {
        return -x;
    }
    match gamma_ur(shape, x) {
        tail if tail > MIN_DIRECT_TAIL => tail.ln(),
        _ => shape * x.ln() - x - ln_gamma(shape) - (x - shape + 1.0).ln(),
    }
}

/// Returns the statistic for which [`compute_log_tail`] is `log_tail`.
pub(crate) fn find_critical_value(log_tail: f64, degrees_of_freedom: f64) -> f64 {
    // The upper end is the tail bound of Laurent and Massart.
    let (mut lower, mut upper) =
        (0.0, degrees_of_freedom + 2.0 * (-log_tail * degrees_of_freedom).sqrt() - 2.0 * log_tail);
    for _ in 0..BISECTION_STEPS {
        let middle = f64::midpoint(lower, upper);
        if compute_log_tail(middle, degrees_of_freedom) > log_tail {
            lower = middle;
        } else {
            upper = middle;
        }
    }
    upper
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_tail_matches_closed_form_past_underflow() {
        for statistic in [0.5, 10.0, 1200.0, 1400.0, 1e7_f64] {
            let expected = -statistic / 2.0 + (1.0 + statistic / 2.0).ln();
            assert!((compute_log_tail(statistic, 4.0) / expected - 1.0).abs() < 1e-8, "{statistic}");
        }
    }

    #[test]
    fn critical_values_match_tabulated_quantiles() {
        for (degrees_of_freedom, expected) in [(1.0, 3.8415), (10.0, 18.3070), (100.0, 124.3421)] {
            assert!(
                (find_critical_value(0.05_f64.ln(), degrees_of_freedom) - expected).abs() < 1e-3,
                "{degrees_of_freedom}"
            );
        }
    }
}
