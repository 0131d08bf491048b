//! exp and ln without branches or tables, so that loops over them vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this leaves the nearest integer in a float's low bits.
const ROUNDING_BIAS: f64 = (3u64 << 51) as f64;
/// The leading bits of ln 2, whose multiples by an exponent are exact.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xFFFF_FFFF);
/// ln 2 − `LN_2_HIGH`; the literal is the part of ln 2 that a double can't hold.
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// eˣ, for x clamped to ±300 so that products of results stay finite and normal.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const INVERSE_FACTORIALS: [f64; 14] = {
        let mut terms = [1.0; 14];
        let mut k = 1;
        while k < 14 {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let x = x.clamp(-300.0, 300.0);
    let rounded = x * LOG2_E + ROUNDING_BIAS;
    let exponent = rounded - ROUNDING_BIAS;
    let remainder = (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW;
    evaluate_polynomial(INVERSE_FACTORIALS, remainder)
        * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// ln x for positive normal x; finite at 0.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const ARTANH_COEFFICIENTS: [f64; 10] = {
        let mut terms = [1.0; 10];
        let mut k = 1;
        while k < 10 {
            terms[k] = 1.0 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    };
    // x = 2ᵉ·m with m in [1/√2, √2), and ln m = 2 artanh((m − 1)/(m + 1)).
    let biased_exponent = (x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
    let exponent = f64::from_bits(ROUNDING_BIAS.to_bits() + biased_exponent) - (ROUNDING_BIAS + 1023.0);
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased_exponent.wrapping_sub(1023) << 52));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    exponent * LN_2 + 2.0 * ratio * evaluate_polynomial(ARTANH_COEFFICIENTS, ratio * ratio)
}

/// Σ cₖxᵏ for an even number of coefficients, in pairs to halve the chain of dependent operations.
#[inline(always)]
fn evaluate_polynomial<const N: usize>(coefficients: [f64; N], x: f64) -> f64 {
    let square = x * x;
    let mut total = 0.0;
    for pair in (0..N / 2).rev() {
        total = total * square + (coefficients[2 * pair] + coefficients[2 * pair + 1] * x);
    }
    total
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for step in -29_000..29_000 {
            let x = f64::from(step) * 0.010_301;
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-15, "exp({x})");
            assert!((super::ln(x.exp()) - x.exp().ln()).abs() <= 1e-15 * x.abs(), "ln(exp({x}))");
        }
        assert!(super::ln(0.0).is_finite());
    }
}
