//! Tests of `select` and `compare` through the public API.

mod comparison;
mod default_rule;
mod dependence;
mod diagnostics;
mod edge_cases;
mod filter_categories;
mod frame;
mod held_out;
mod inputs;
mod invalid_input;
mod likelihood;
mod misleading_findings;
mod missing_codes;
mod output;
mod prediction_edge_cases;
mod resources;
mod rust_api;
mod search_categories;
mod search_edge_cases;
mod stability;
mod subset_search;

use clap::Parser;
use sparsel::{Family, Method, Options, Selection};

use crate::frame::Frame;

const FAMILIES: [Family; 4] = [Family::Gaussian, Family::Binomial, Family::Multinomial, Family::Poisson];

/// Parses command-line `arguments`. The default target is `y`.
fn parse_options(arguments: &str) -> Options {
    #[derive(Parser)]
    struct CommandLine {
        #[command(flatten)]
        options: Options,
    }
    let options =
        CommandLine::parse_from(["sparsel"].into_iter().chain(arguments.split_whitespace())).options;
    Options { target: options.target.clone().or(Some("y".into())), ..options }
}

/// Calls `test` with a sample of each family, and the arguments for that family and each method.
fn for_each_case(test: impl Fn(&Frame, &str)) {
    for family in FAMILIES {
        let frame = Frame::generate_sample(family);
        for method in <Method as clap::ValueEnum>::value_variants() {
            let case = format!("--family {family} --method {method}");
            println!("{case}");
            test(&frame, &case);
        }
    }
}

fn get_sorted_features(selection: &Selection) -> Vec<String> {
    let mut names = selection.selected();
    names.sort();
    names
}

/// Returns the coefficient of the encoded column `name` for each response.
fn get_coefficients(selection: &Selection, name: &str) -> Vec<f64> {
    let column = (0..selection.columns()).find(|&column| selection.column_name(column as u32) == name);
    let get_coefficient =
        |response| column.map_or(0.0, |column| selection.fitted.coefficient(response, column));
    (0..selection.fitted.intercepts.len()).map(get_coefficient).collect()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance * expected.abs().max(1.0), "{actual} is not {expected}");
}

/// Asserts that two selections have the same features, coefficients and training error.
#[track_caller]
fn assert_same_model(actual: &Selection, expected: &Selection) {
    assert_eq!(get_sorted_features(actual), get_sorted_features(expected));
    assert_close(actual.fitted.train_error, expected.fitted.train_error, 1e-6);
    for name in expected.selected() {
        let pairs = get_coefficients(actual, &name).into_iter().zip(get_coefficients(expected, &name));
        for (actual, expected) in pairs {
            assert_close(actual, expected, 1e-5);
        }
    }
}

/// Asserts that `text` contains each of `substrings`, after its whitespace is normalised.
#[track_caller]
fn assert_contains_all(text: &str, substrings: &[&str]) {
    let normalized = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        substrings.iter().all(|substring| normalized.contains(substring)),
        "{substrings:?} are not all in: {text}"
    );
}
