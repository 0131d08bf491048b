//! Inferred dependence and weighting, and the resulting fits, are the same for loaded and streamed input.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use sparsel::{Dependence, Options, Selection, Streaming, Weighting, select};

use crate::fixtures::{HEADER, assert_selections_agree, generate_lines, parse_options, write_csv};
use crate::partitions::Cluster;

/// Runs on `text` loaded and streamed, asserts that they agree, and returns the streamed run.
#[track_caller]
fn select_streamed_and_loaded(text: &str, options: &Options) -> Selection {
    let (_directory, path) = write_csv(text);
    let [streamed, loaded] = [Streaming::Always, Streaming::Never]
        .map(|stream| select(&path, &Options { stream: Some(stream), ..options.clone() }).unwrap());
    assert_selections_agree(&streamed, &loaded, 1e-4);
    assert_eq!((&streamed.dependence, streamed.weighting), (&loaded.dependence, loaded.weighting));
    let get_explained =
        |selection: &Selection| selection.held_out.and_then(|held_out| held_out.explained).unwrap_or(0.0);
    assert!((get_explained(&streamed) - get_explained(&loaded)).abs() < 1e-4);
    assert!((streamed.dispersion.unwrap_or(1.0) / loaded.dispersion.unwrap_or(1.0) - 1.0).abs() < 1e-3);
    streamed
}

/// Runs on `text` split into unordered partitions.
fn select_from_partitions(text: &str, options: &Options) -> Selection {
    let lines = Vec::from_iter(text.split_inclusive('\n').map(str::to_owned));
    Cluster::new(&lines[0], &lines[1..], 70).select(options).unwrap()
}

fn deserialize_options(entries: Value) -> Options {
    Options::from_json(entries).unwrap()
}

/// Generates CSV with `x`, `y` and a column `name`, in which `y` has an effect for each of 40 runs of 15 rows.
fn generate_runs(name: &str, format_run: impl Fn(usize) -> String) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut text = format!("x,y,{name}\n");
    let mut effect = 0.0;
    for row in 0..600_usize {
        if row.is_multiple_of(15) {
            effect = random.random_range(-3.0..3.0);
        }
        let [x, error] = [(); 2].map(|()| random.random_range(-1.0..1.0_f64));
        writeln!(text, "{x:.4},{:.4},{}", 2.0 * x + effect + error, format_run(row / 15)).unwrap();
    }
    text
}

#[test]
fn dependent_rows_get_the_same_folds() {
    let visits = generate_runs("patient_id", |run| run.to_string());
    let series = generate_runs("day", |run| format!("{}-06-01", 1980 + run));
    let distinct = generate_runs("site", |_| "a".into());
    let doubled = distinct.clone() + distinct.split_once('\n').unwrap().1;
    for (text, expected) in [
        (visits, Dependence::Identifier("patient_id".into())),
        (series, Dependence::Time("day".into())),
        (doubled, Dependence::Duplicates),
    ] {
        for entries in [json!({"target": "y"}), json!({"target": "y", "test": 0.2, "nested": true})] {
            let options = deserialize_options(entries);
            assert_eq!(select_streamed_and_loaded(&text, &options).dependence.as_ref(), Some(&expected));
            assert_eq!(select_from_partitions(&text, &options).dependence.as_ref(), Some(&expected));
        }
    }
}

#[test]
fn time_column_and_categorical_identifier_are_streamed() {
    let text = generate_runs("store_id", |run| run.to_string());
    select_streamed_and_loaded(
        &text,
        &deserialize_options(json!({"target": "y", "time_column": "store_id", "validation": 0.2})),
    );
    let selection = select_streamed_and_loaded(
        &text,
        &deserialize_options(json!({"target": "y", "independent_rows": true})),
    );
    assert!(selection.to_json()["coefficients"]["store_id=7"].is_number());
}

#[test]
fn frequency_and_trial_weights_match_loaded_fit() {
    let mut cells = "a,b,y,n,fraction\n".to_owned();
    for row in 0..24 {
        let (a, b, y) = (row % 3, row / 3 % 4, row / 12);
        let count = 50 + 40 * a * y + row * 7 % 11;
        writeln!(cells, "{a},{b},{y},{count},{}", f64::from(count * (1 + a) / 5 + b) / f64::from(count))
            .unwrap();
    }
    for entries in [
        json!({"target": "y", "weights": "n", "ignore": "fraction"}),
        json!({"target": "y", "frequency_weights": "n", "ignore": "fraction", "family": "gaussian", "test": 0.2}),
        json!({"target": "y", "frequency_weights": "n", "ignore": "fraction", "score": "bic"}),
        json!({"target": "fraction", "weights": "n", "family": "binomial", "ignore": "y", "folds": 4}),
    ] {
        let options = deserialize_options(entries);
        let streamed = select_streamed_and_loaded(&cells, &options);
        let partitioned = select_from_partitions(&cells, &options);
        assert_eq!([streamed.weighting, partitioned.weighting], [Weighting::Frequency; 2]);
        assert_eq!(
            partitioned.rows.training + partitioned.rows.test,
            streamed.rows.training + streamed.rows.test
        );
        assert_eq!(partitioned.selected()[0], "a");
    }
}

#[test]
fn null_models_and_dispersions_agree_under_an_offset() {
    let text = HEADER.to_owned() + &generate_lines(1500).concat();
    select_streamed_and_loaded(&text, &parse_options(&json!({"target": "sold", "offset": "exposure"})));
    select_streamed_and_loaded(&text, &parse_options(&json!({"target": "visits", "exposure": "exposure"})));
    let dispersed = json!({"target": "visits", "family": "poisson", "offset": "noise", "features": ["area"], "score": "bic"});
    assert!(select_streamed_and_loaded(&text, &parse_options(&dispersed)).dispersion.is_some());
}

#[test]
fn leak_is_detected_in_row_sample() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let mut text = "x,z,code,low,band,cost,noise\n".to_owned();
    for _ in 0..3000 {
        let [x, z, noise] = [(); 3].map(|()| random.random_range(-1.0..1.0_f64));
        let code = random.random_range(0..6);
        let band = (1.5 * x + 1.5) as u32;
        writeln!(text, "{x},{z},c{code},{},b{band},{},{}", x < 0.3, (6.0 * x).exp(), z + noise).unwrap();
    }
    for (target, expected) in
        [("low", json!(["x"])), ("band", json!(["x"])), ("cost", json!(["x"])), ("noise", Value::Null)]
    {
        let options =
            deserialize_options(json!({"target": target, "features": ["x", "z", "code"], "lambdas": 0.05}));
        assert_eq!(
            select_streamed_and_loaded(&text, &options).to_json()["perfect_fit"]["features"],
            expected,
            "{target}"
        );
        assert_eq!(select_from_partitions(&text, &options).to_json()["perfect_fit"]["features"], expected);
    }
}
