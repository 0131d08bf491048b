//! Comparison of several methods.

use sparsel::{Comparison, Family, Method, Request, Result};

use crate::frame::Frame;
use crate::{FAMILIES, assert_close, assert_contains_all, parse_options};

fn compare(frame: &Frame, arguments: &str, methods: &[Method]) -> Result<Comparison> {
    Request::new(&frame.to_table(), &parse_options(arguments)).compare(methods)
}

#[test]
fn methods_are_ranked_by_nested_error_on_same_folds() {
    for family in FAMILIES {
        let frame = Frame::generate_sample(family);
        let arguments = format!("--family {family} --folds 4");
        let comparison = compare(&frame, &arguments, &[]).unwrap();
        assert!(comparison.entries.len() >= 6 && comparison.skipped.is_empty());
        assert!(comparison.entries.is_sorted_by_key(|entry| entry.performance.error));
        for entry in &comparison.entries {
            let standalone =
                frame.select(&format!("{arguments} --nested --method {}", entry.selection.method()));
            assert_close(entry.performance.error, standalone.nested.unwrap().error, 1e-12);
            assert_eq!(entry.selection.selected(), standalone.selected());
        }
        let agreement = comparison.agreement();
        assert_eq!([&agreement[0].0, &agreement[1].0], ["a", "b"]);
        assert_eq!(agreement[0].1.len(), comparison.selectors().count());
        assert_contains_all(&comparison.to_string(), &["best-subset", "Held-out", "●"]);
    }
}

#[test]
fn option_applies_only_to_methods_that_support_it() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let comparison =
        compare(&frame, "--l1-ratio 0.2 --size 3", &[Method::Forward, Method::ElasticNet]).unwrap();
    assert!(comparison.entries.iter().all(|entry| entry.selection.effects.len() == 3));
    assert!(comparison.entries.iter().any(|entry| entry.selection.fitted.l1_ratio == Some(0.2)));
    let error = compare(&frame, "--l1-ratio 0.2", &[Method::Forward, Method::Lasso]).unwrap_err();
    assert_contains_all(&error.to_string(), &["l1_ratio", "none"]);
    assert_contains_all(&compare(&frame, "--method lasso", &[]).unwrap_err().to_string(), &["with methods"]);
}

#[test]
fn infeasible_methods_are_omitted_or_reported_as_skipped() {
    let wide = Frame::generate_null(30, 60);
    let default_comparison = compare(&wide, "--folds 3", &[]).unwrap();
    assert!(
        default_comparison
            .entries
            .iter()
            .all(|entry| ![Method::Ols, Method::BestSubset].contains(&entry.selection.method()))
    );
    let explicit_comparison = compare(&wide, "--folds 3", &[Method::Backward, Method::Lasso]).unwrap();
    assert_eq!(explicit_comparison.to_json()["skipped"][0]["method"], "backward");
    assert_contains_all(&explicit_comparison.to_string(), &["Skipped backward"]);
}

#[test]
fn comparison_reports_leak_and_excluded_columns() {
    let frame = Frame::generate_sample(Family::Gaussian).with_computed("same", |_| 1.0);
    let with_leak = frame.with_computed("tax", |row| frame.get_numbers("y")[row] / 5.0);
    let comparison = compare(&with_leak, "--folds 3", &[Method::Forward, Method::Lasso]).unwrap();
    assert_contains_all(&comparison.to_string(), &["Set aside same", "Warning", "tax predicts y"]);
    assert_eq!(comparison.to_json()["methods"][0]["perfect_fit"]["features"][0], "tax");
}
