//! Compares penalised fits with the coefficients that glmnet gives for `data.csv`.
//!
//! `generate.R` simulates the table and writes `glmnet.json`. Each test repeats one of its cases.

use std::path::Path;

use serde_json::Value;
use sparsel::{Family, Method, Options};

const FEATURES: [&str; 6] = ["x1", "x2", "x3", "x4", "x5", "x6"];
/// The absolute tolerance for a coefficient. glmnet's own error at `thresh = 1e-14` is of order 10⁻⁷.
const TOLERANCE: f64 = 1e-6;

/// Returns the options for a lasso of the column that is named after `family`.
fn make_options(family: Family) -> Options {
    Options {
        family: Some(family),
        features: FEATURES.map(String::from).into(),
        ..Options::predicting(family.to_string())
    }
}

fn make_elastic_net_options(l1_ratio: f64) -> Options {
    Options { method: Some(Method::ElasticNet), l1_ratio: vec![l1_ratio], ..make_options(Family::Gaussian) }
}

/// Fits each λ of the stored `case` with `options`, and compares the coefficients.
fn assert_matches_glmnet(case: &str, options: &Options) {
    let reference: Value = serde_json::from_str(include_str!("glmnet.json")).unwrap();
    let data_path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference/data.csv");
    for model in reference["cases"][case].as_array().expect("the case is in glmnet.json") {
        let lambda = model["lambda"].as_f64().unwrap();
        let options = Options { lambdas: vec![lambda], ..options.clone() };
        let result = sparsel::select(&data_path, &options).unwrap().to_json();
        assert_eq!(result["certified"], true, "λ = {lambda}");
        if let Some(classes) = model["coefficients"].as_object() {
            for (class, expected) in classes {
                let context = format!("λ = {lambda}, class {class}");
                assert_coefficients(
                    &result["intercept"][class],
                    &result["coefficients"][class],
                    expected,
                    &context,
                );
            }
        } else {
            let context = format!("λ = {lambda}");
            assert_coefficients(
                &result["intercept"],
                &result["coefficients"],
                &model["coefficients"],
                &context,
            );
        }
    }
}

/// Compares one response. `coefficients` holds the non-zero ones by name; `expected` lists all, intercept first.
fn assert_coefficients(intercept: &Value, coefficients: &Value, expected: &Value, context: &str) {
    let assert_close = |name: &str, actual: f64, expected: f64| {
        assert!((actual - expected).abs() <= TOLERANCE, "{context}: {name} is {actual}, expected {expected}");
    };
    assert_close("the intercept", intercept.as_f64().unwrap(), expected[0].as_f64().unwrap());
    for (index, name) in FEATURES.into_iter().enumerate() {
        let actual = coefficients[name].as_f64();
        let expected = expected[index + 1].as_f64().unwrap();
        assert_eq!(actual.is_some(), expected != 0.0, "{context}: {name} is in only one of the supports");
        assert_close(name, actual.unwrap_or(0.0), expected);
    }
}

#[test]
fn lasso_matches_glmnet() {
    assert_matches_glmnet("lasso", &make_options(Family::Gaussian));
}

#[test]
fn elastic_net_matches_glmnet() {
    assert_matches_glmnet("elastic_net", &make_elastic_net_options(0.4));
}

#[test]
fn ridge_matches_glmnet() {
    assert_matches_glmnet(
        "ridge",
        &Options { method: Some(Method::Ridge), ..make_options(Family::Gaussian) },
    );
}

#[test]
fn weights_and_penalty_factors_match_glmnet() {
    let factors = [2.0, 0.5, 1.0, 0.0, 1.0, 3.0];
    let options = Options {
        weights: Some("weight".into()),
        penalty_factor: FEATURES.map(String::from).into_iter().zip(factors).collect(),
        ..make_elastic_net_options(0.7)
    };
    assert_matches_glmnet("weights_and_penalty_factors", &options);
}

#[test]
fn non_negative_lasso_matches_glmnet() {
    assert_matches_glmnet("non_negative", &Options { non_negative: true, ..make_options(Family::Gaussian) });
}

#[test]
fn lasso_without_intercept_matches_glmnet() {
    assert_matches_glmnet("no_intercept", &Options { no_intercept: true, ..make_options(Family::Gaussian) });
}

#[test]
fn unstandardized_elastic_net_matches_glmnet() {
    assert_matches_glmnet(
        "no_standardize",
        &Options { no_standardize: true, ..make_elastic_net_options(0.4) },
    );
}

#[test]
fn binomial_lasso_matches_glmnet() {
    assert_matches_glmnet("binomial", &make_options(Family::Binomial));
}

#[test]
fn multinomial_lasso_matches_glmnet() {
    assert_matches_glmnet("multinomial", &make_options(Family::Multinomial));
}

#[test]
fn poisson_lasso_with_offset_matches_glmnet() {
    let options = Options { offset: Some("offset".into()), ..make_options(Family::Poisson) };
    assert_matches_glmnet("poisson_with_offset", &options);
}

#[test]
fn gamma_lasso_matches_glmnet() {
    assert_matches_glmnet("gamma", &make_options(Family::Gamma));
}
