//! Files that are read in passes.

use std::path::Path;
use std::sync::Mutex;

use serde_json::{Value, json};
use sparsel::{Monitor, Options, Request, Result, Selection, Streaming, select};

use crate::fixtures::{HEADER, assert_selections_agree, generate_lines, parse_options, write_csv};

/// A row count that spans two chunks.
const MULTI_CHUNK_ROW_COUNT: usize = 240_000;

fn select_from_file(path: &Path, overrides: &Value, stream: Streaming) -> Result<Selection> {
    select(path, &Options { stream: Some(stream), ..parse_options(overrides) })
}

#[track_caller]
fn assert_streamed_matches_loaded(text: &str, cases: &[Value], tolerance: f64) {
    let (_directory, path) = write_csv(text);
    for overrides in cases {
        let [streamed, loaded] = [Streaming::Always, Streaming::Never]
            .map(|stream| select_from_file(&path, overrides, stream).unwrap());
        assert_selections_agree(&streamed, &loaded, tolerance);
    }
}

fn generate_csv(row_count: usize) -> String {
    HEADER.to_owned() + &generate_lines(row_count).concat()
}

/// Records the stages that a run reports.
#[derive(Default)]
struct StageRecorder(Mutex<Vec<String>>);

impl Monitor for StageRecorder {
    fn begin(&self, stage: &str, _steps: u64) {
        self.0.lock().unwrap().push(stage.to_owned());
    }
}

fn is_streamed(path: &Path, overrides: &Value) -> Result<bool> {
    let stages = StageRecorder::default();
    let options = parse_options(overrides);
    Request { monitor: &stages, ..Request::new(path, &options) }.select()?;
    Ok(stages.0.into_inner().unwrap().iter().any(|stage| stage == "summing the rows"))
}

#[test]
fn gaussian_methods_match_loaded_fit() {
    let methods = [
        "lasso",
        "ridge",
        "elastic-net",
        "ols",
        "best-subset",
        "forward",
        "backward",
        "stepwise",
        "l0",
        "correlation",
    ];
    assert_streamed_matches_loaded(
        &generate_csv(2_000),
        &methods.map(|method| json!({"method": method, "weights": "weight"})),
        1e-8,
    );
}

#[test]
fn splits_and_folds_match_loaded_fit() {
    let cases = [
        json!({"test": 0.2, "folds": 4, "seed": 3}),
        json!({"validation": 0.3, "test": 0.1}),
        json!({"fold_column": "fold", "nested": true}),
        json!({"group_column": "street", "test": 0.2}),
        json!({"score": "bic"}),
    ];
    assert_streamed_matches_loaded(&generate_csv(2_000), &cases, 1e-8);
}

#[test]
fn derived_features_and_fit_options_match_loaded_fit() {
    let cases = [
        json!({"log_target": true, "refit": true}),
        json!({"offset": "exposure", "relax": true, "keep": "noise"}),
        json!({"features": ["area", "age", "town"], "degree": 2, "interactions": true}),
        json!({"features": ["area", "age"], "per": "town"}),
        json!({"features": ["area", "age"], "no_intercept": true, "no_standardize": true}),
    ];
    assert_streamed_matches_loaded(&generate_csv(2_000), &cases, 1e-8);
}

#[test]
fn stability_selection_subsamples_the_parts() {
    let (_directory, path) = write_csv(&generate_csv(4_000));
    let selection =
        select_from_file(&path, &json!({"method": "stability", "max_size": 2}), Streaming::Always).unwrap();
    assert_eq!(selection.selected(), ["area", "age"]);
}

#[test]
fn non_gaussian_families_match_loaded_fit() {
    let targets = [
        json!({"target": "sold"}),
        json!({"target": "grade"}),
        json!({"target": "visits", "family": "poisson", "offset": "exposure"}),
    ];
    let settings = [
        json!({"weights": "weight", "test": 0.2}),
        json!({"method": "ridge", "folds": 2, "tol": 1e-6}),
        json!({"method": "elastic-net", "l1_ratio": [0.3, 0.8], "keep": "noise", "validation": 0.3}),
        json!({"score": "bic", "non_negative": true}),
        json!({"size": 2, "fold_column": "fold"}),
    ];
    let merge_objects = |target: &Value, setting: &Value| {
        Value::from_iter(
            [target, setting].into_iter().flat_map(|entries| entries.as_object().unwrap().clone()),
        )
    };
    let cases =
        targets.iter().flat_map(|target| settings.iter().map(move |setting| merge_objects(target, setting)));
    assert_streamed_matches_loaded(&generate_csv(2_000), &cases.collect::<Vec<_>>(), 1e-6);
}

#[test]
fn separable_classes_match_loaded_fit() {
    let text = (0..300)
        .fold("x,z,y\n".to_owned(), |text, row| format!("{text}{row},{},{}\n", row * 37 % 11, row > 140));
    // The likelihood is so flat here that rounding moves the coefficients.
    assert_streamed_matches_loaded(&text, &[json!({"target": "y", "features": ["x", "z"]})], 1e-3);
}

#[test]
fn rows_get_the_same_folds_across_chunks() {
    let text = generate_csv(MULTI_CHUNK_ROW_COUNT);
    assert_streamed_matches_loaded(&text, &[json!({"test": 0.1, "weights": "weight"})], 1e-8);
    assert_streamed_matches_loaded(
        &text,
        &[json!({"target": "sold", "lambdas": [0.01, 0.001], "folds": 3, "test": 0.1})],
        1e-6,
    );
}

#[test]
fn column_missing_in_first_chunk_is_categorical() {
    let text = generate_csv(MULTI_CHUNK_ROW_COUNT)
        .replace(",Hull,", ",,")
        .replace(",Leeds,", ",,")
        .replace(",York,", ",,");
    assert_streamed_matches_loaded(&text, &[json!({"keep": "town"})], 1e-8);
}

#[test]
fn late_text_in_numeric_column_reports_its_location() {
    let (_directory, path) =
        write_csv(&(generate_csv(MULTI_CHUNK_ROW_COUNT) + "large,1,1,1,Ely,1,1,1,s1,9,no,low,1\n"));
    let error = select_from_file(&path, &json!({}), Streaming::Always).unwrap_err().to_string();
    assert!(error.contains(&format!("line {}, column \"area\"", MULTI_CHUNK_ROW_COUNT + 2)), "{error}");
}

#[test]
fn file_above_memory_limit_is_streamed() {
    let (_directory, path) = write_csv(&generate_csv(10_000));
    assert!(!is_streamed(&path, &json!({})).unwrap());
    assert!(is_streamed(&path, &json!({"memory": 0.0005})).unwrap());
}

#[test]
fn unstreamable_job_above_memory_limit_reports_its_size() {
    let (_directory, path) = write_csv(&generate_csv(10_000));
    let cases = [
        (json!({"memory": 0.0005, "text": "street"}), "streamed: text needs"),
        (json!({"memory": 0.0005, "target": "sold", "refit": true}), "binomial family, refit"),
        (json!({"memory": 0.0005, "stream": "never"}), "stream=never"),
        (
            json!({"memory": 0.0002, "features": ["area", "street", "town"]}),
            "the moments of 42 encoded columns",
        ),
    ];
    for (overrides, expected_message) in cases {
        let error = is_streamed(&path, &overrides).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(expected_message), "{error}");
        assert!(error.to_string().contains("would take about 0."), "{error}");
    }
}

#[test]
fn duplicate_column_and_leak_are_detected_when_streamed() {
    let prepend_duplicate = |line: &str| format!("{},{line}", line.split(',').next().unwrap());
    let lines = String::from_iter(generate_lines(2000).iter().map(|line| prepend_duplicate(line)));
    let (_directory, path) = write_csv(&format!("twin,{HEADER}{lines}"));
    for (target, family) in [("price", "gaussian"), ("sold", "binomial"), ("visits", "poisson")] {
        let overrides =
            json!({"target": target, "family": family, "features": ["area", "twin", "age", "noise"]});
        let json = select_from_file(&path, &overrides, Streaming::Always).unwrap().to_json();
        assert_eq!(json["stand_ins"]["area"], json!(["twin"]), "{family}");
        assert_eq!(json["perfect_fit"], Value::Null);
    }
    let leaked = select_from_file(&path, &json!({"target": "twin"}), Streaming::Always).unwrap().to_json();
    assert_eq!(leaked["perfect_fit"]["features"], json!(["area"]));
}

#[test]
fn cancellation_stops_loading_before_malformed_line() {
    struct CancellingMonitor;
    impl Monitor for CancellingMonitor {
        fn cancelled(&self) -> bool {
            true
        }
    }
    let (_directory, path) = write_csv(&(generate_csv(1_000) + "a short line\n"));
    let options = parse_options(&json!({}));
    let outcome = Request { monitor: &CancellingMonitor, ..Request::new(&path, &options) }.select();
    assert!(matches!(outcome, Err(sparsel::Error::Cancelled)));
}
