//! A generated sales table with every kind of column and a target of every family, and assertions on its fits.

use std::fmt::Write;
use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use sparsel::{Options, Selection};
use tempfile::TempDir;

pub const HEADER: &str = "area,age,serial,noise,town,weight,exposure,fold,street,price,sold,grade,visits\n";

/// Generates lines for [`HEADER`]. `serial` is about 10⁹ ± 1, `age` and `price` have missing values, and Ely
/// occurs in the last 40 lines only.
pub fn generate_lines(row_count: usize) -> Vec<String> {
    let mut random = ChaCha8Rng::seed_from_u64(8);
    let generate_line = |row: usize| {
        let [area, age, serial, noise, error, class_error, exposure] =
            [(); 7].map(|()| random.random_range(-1.0..1.0_f64));
        let town = if row + 40 >= row_count { 3 } else { random.random_range(0..3) };
        let signal = 1.5 * area - age + 0.5 * serial + 0.4 * town as f64;
        let format_or_omit = |value: f64, period: usize| {
            if row.is_multiple_of(period) { String::new() } else { format!("{value:.6}") }
        };
        let mut line =
            format!("{:.6},{},{:.6},{noise:.6},", 80.0 + 20.0 * area, format_or_omit(age, 11), 1e9 + serial);
        let town = ["Hull", "Leeds", "York", "Ely"][town];
        let weight = random.random_range(0..4);
        write!(line, "{town},{weight},{:.6},{},s{},", 5.0 + exposure, row * 7 % 5, row / 9 % 37).unwrap();
        let grade = ["low", "mid", "top"][(signal + 2.5 * error + 1.0).clamp(0.0, 2.0) as usize];
        let visits = ((0.3 * signal + exposure).exp() * (1.0 + error)).round();
        let sold = if signal + 3.0 * class_error > 0.5 { "yes" } else { "no" };
        writeln!(line, "{},{sold},{grade},{visits}", format_or_omit(10.0 + signal + error, 53)).unwrap();
        line
    };
    (0..row_count).map(generate_line).collect()
}

pub fn write_csv(text: &str) -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("sales.csv");
    std::fs::write(&path, text).unwrap();
    (directory, path)
}

/// Returns options that predict the price from the first five columns, with `overrides` applied.
pub fn parse_options(overrides: &Value) -> Options {
    let mut entries = json!({"target": "price", "features": ["area", "age", "serial", "noise", "town"]});
    entries.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    Options::from_json(entries).unwrap()
}

/// Asserts the same selected features, coefficients within `tolerance`, and the same errors.
#[track_caller]
pub fn assert_selections_agree(streamed: &Selection, loaded: &Selection, tolerance: f64) {
    let context = format!("{:?}", loaded.options.to_arguments());
    assert!(!loaded.selected().is_empty(), "{context}");
    assert_eq!(streamed.rows, loaded.rows, "{context}");
    let streamed = streamed.to_json();
    let loaded = loaded.to_json();
    let strict_keys = ["selected", "family", "certified", "set_aside", "coefficients", "lambda"]
        .map(|key| (key, tolerance));
    // The other points of a path, and so the errors, are solved to a looser tolerance.
    let loose_keys = ["intercept", "train_error", "error", "test_error", "nested_error", "refit_error"]
        .map(|key| (key, tolerance.max(1e-4)));
    for (key, tolerance) in strict_keys.into_iter().chain(loose_keys) {
        assert!(
            is_close(&streamed[key], &loaded[key], tolerance),
            "{key} {} is not {} with {context}",
            streamed[key],
            loaded[key]
        );
    }
}

fn is_close(a: &Value, b: &Value, tolerance: f64) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_close(a, b, tolerance)))
        }
        _ => match a.as_f64().zip(b.as_f64()) {
            Some((a, b)) => (a - b).abs() <= tolerance * b.abs().max(1.0),
            None => a == b,
        },
    }
}
