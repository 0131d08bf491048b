//! Held-out rows: their isolation from training, and the errors measured on them.

use serde_json::{Value, json};
use sparsel::{Family, Selection};

use crate::frame::{Frame, ROW_COUNT, generate_noise};
use crate::{assert_close, assert_contains_all, for_each_case};

fn compute_squared_error(selection: &Selection, frame: &Frame) -> f64 {
    let predictions = selection.model.predict(&frame.to_table()).unwrap().values;
    let squared_residuals =
        predictions.iter().zip(frame.get_numbers("y")).map(|(prediction, y)| (prediction - y).powi(2));
    squared_residuals.sum::<f64>() / predictions.len() as f64
}

/// Returns the squared error on fold `held_out` of a model fitted on the folds that satisfy `is_training_fold`.
fn compute_fold_error(
    frame: &Frame,
    arguments: &str,
    held_out: f64,
    is_training_fold: impl Fn(f64) -> bool,
) -> f64 {
    let filter_rows = |predicate: &dyn Fn(f64) -> bool| {
        frame.select_rows((0..ROW_COUNT).filter(|&row| predicate(frame.get_numbers("fold")[row])))
    };
    compute_squared_error(
        &filter_rows(&is_training_fold).select(arguments),
        &filter_rows(&|fold| fold == held_out),
    )
}

/// Asserts equality to the solver's accuracy: a level that only test rows have adds a column of zeros,
/// which changes the rounding.
fn assert_json_close(actual: &Value, expected: &Value) {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            assert!(actual.keys().eq(expected.keys()), "{actual:?} is not {expected:?}");
            for (actual, expected) in actual.values().zip(expected.values()) {
                assert_json_close(actual, expected);
            }
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            for (actual, expected) in actual.iter().zip(expected) {
                assert_json_close(actual, expected);
            }
        }
        _ if actual.is_f64() && expected.is_f64() => {
            assert_close(actual.as_f64().unwrap(), expected.as_f64().unwrap(), 1e-7)
        }
        _ => assert_eq!(actual, expected),
    }
}

fn compute_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn test_rows_affect_only_test_metrics() {
    for_each_case(|frame, case| {
        let is_test = |row: usize| row.is_multiple_of(5);
        let select_with_test_rows = |perturbs_test_rows: bool| {
            let is_perturbed = |row| perturbs_test_rows && is_test(row);
            let a = frame.get_numbers("a");
            let y = frame.get_numbers("y");
            frame
                .with_text("part", |row| if is_test(row) { "test" } else { "train" })
                .with_computed("a", |row| if is_perturbed(row) { 100.0 * a[row] } else { a[row] })
                .with_computed(
                    "c",
                    |row| if is_perturbed(row) { f64::NAN } else { frame.get_numbers("c")[row] },
                )
                .with_computed("y", |row| if is_perturbed(row) { y[(row + 1) % ROW_COUNT] } else { y[row] })
                .with_text(
                    "town",
                    |row| if is_perturbed(row) { "Zug" } else { ["Ames", "Bern", "Cork"][row % 3] },
                )
                .with_text("note", |row| {
                    if is_perturbed(row) { "brand new" } else { ["old", "fine", "", "?!"][row % 4] }
                })
                .select(&format!("{case} --split-column part --text note --ignore e,f"))
        };
        let before = select_with_test_rows(false);
        let after = select_with_test_rows(true);
        assert_ne!(before.test, after.test);
        assert_json_close(&json!(before.model), &json!(after.model));
        let omit_test_keys = |selection: &Selection| {
            let mut json = selection.to_json();
            json.as_object_mut().unwrap().retain(|key, _| !key.starts_with("test_"));
            json
        };
        assert_json_close(&omit_test_keys(&before), &omit_test_keys(&after));
    });
}

#[test]
fn cross_validation_equals_separate_fold_fits() {
    let frame = Frame::generate_sample(Family::Gaussian).with_folds();
    for arguments in [
        "--lambda 0.1 --tol 1e-9",
        "--method ols",
        "--method forward --size 3",
        "--method correlation --size 3",
    ] {
        let fold_arguments = format!("{arguments} --ignore fold");
        let expected =
            compute_mean((0..5).map(f64::from).map(|held_out| {
                compute_fold_error(&frame, &fold_arguments, held_out, |fold| fold != held_out)
            }));
        assert_close(
            frame.select(&format!("{arguments} --fold-column fold")).fitted.error.unwrap(),
            expected,
            1e-7,
        );
    }
}

#[test]
fn nested_error_equals_separate_selection_in_each_fold() {
    let frame = Frame::generate_sample(Family::Gaussian).with_folds();
    for arguments in
        ["--choose min --fold-column fold", "--method forward --score cv-each --fold-column fold"]
    {
        let expected = compute_mean(
            (0..5)
                .map(f64::from)
                .map(|held_out| compute_fold_error(&frame, arguments, held_out, |fold| fold != held_out)),
        );
        assert_close(frame.select(&format!("{arguments} --nested")).nested.unwrap().error, expected, 1e-7);
    }
}

#[test]
fn nested_error_at_fixed_size_repeats_search_in_each_fold() {
    let frame = Frame::generate_null(ROW_COUNT, 30).with_folds();
    let arguments = "--method forward --score cv-each --size 4 --fold-column fold";
    let expected = compute_mean(
        (0..5)
            .map(f64::from)
            .map(|held_out| compute_fold_error(&frame, arguments, held_out, |fold| fold != held_out)),
    );
    let selection = frame.select(&format!("{arguments} --nested"));
    assert_close(selection.nested.unwrap().error, expected, 1e-7);
    assert!(selection.fitted.error.unwrap() < expected);
}

#[test]
fn time_folds_predict_only_forward() {
    let frame = Frame::generate_sample(Family::Gaussian).with_computed("when", |row| -(row as f64));
    let frame = frame.with_computed("fold", |row| (4 - row / 60) as f64);
    let fold_arguments = "--method ols --ignore fold,when";
    let expected = compute_mean(
        (1..5)
            .map(f64::from)
            .map(|held_out| compute_fold_error(&frame, fold_arguments, held_out, |fold| fold < held_out)),
    );
    let selection = frame.select("--method ols --ignore fold --time-column when --folds 4");
    assert_close(selection.fitted.error.unwrap(), expected, 1e-9);
    assert!(frame.select("--ignore fold --time-column when --nested").nested.unwrap().error < 1.5);

    let tested = frame.select("--method ols --ignore fold --time-column when --test 0.2");
    assert_close(
        tested.test.unwrap().error,
        compute_fold_error(&frame, fold_arguments, 4.0, |fold| fold < 4.0),
        1e-9,
    );
}

#[test]
fn groups_are_held_out_together() {
    // Each person's rows are identical, so only a fold that splits a person can predict them.
    let people = Frame::generate_null(30, 40).with_computed("person", |row| row as f64);
    let frame = people.select_rows((0..ROW_COUNT).map(|row| row % 30));
    let compute_explained = |arguments| frame.select(arguments).held_out.unwrap().explained.unwrap();
    assert!(compute_explained("--ignore person --independent-rows") > 0.9);
    assert!(compute_explained("--group-column person") < 0.2);
    assert!(frame.select("--group-column person --test 0.2").rows.test.is_multiple_of(10));
}

#[test]
fn debiased_lasso_reports_refit_errors() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let parts = ["train", "Train", "training", "validation", "TEST"];
    let selection = frame.with_text("part", |row| parts[row % 5]).select("--split-column part --refit");
    let arguments = format!("--method ols --features {}", selection.selected().join(","));
    let refit = frame.select_rows((0..ROW_COUNT).filter(|row| row % 5 < 3)).select(&arguments);
    let json = selection.to_json();
    for (key, part) in [("refit_error", 3), ("test_error", 4)] {
        let expected =
            compute_squared_error(&refit, &frame.select_rows((0..ROW_COUNT).filter(|row| row % 5 == part)));
        assert_close(json[key].as_f64().unwrap(), expected, 1e-9);
    }
    assert_close(json["train_error"].as_f64().unwrap(), refit.fitted.train_error, 1e-9);
    assert_eq!(json["error"], json["path"][selection.chosen]["error"]);
}

#[test]
fn seed_determines_validation_and_test_rows() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let select_with_seed = |seed| frame.select(&format!("--validation 0.2 --test 0.1 --seed {seed}"));
    let rows = select_with_seed(1).rows;
    assert_eq!((rows.training, rows.validation, rows.test), (210, 60, 30));
    assert_eq!(select_with_seed(1).test, select_with_seed(1).test);
    assert_ne!(select_with_seed(1).test, select_with_seed(2).test);
}

#[test]
fn test_accuracy_counts_the_predicted_labels() {
    for family in [Family::Binomial, Family::Multinomial] {
        let frame = Frame::generate_sample(family);
        let with_splits = frame.with_text("part", |row| if row < 200 { "train" } else { "test" });
        let selection = with_splits.select(&format!("--family {family} --split-column part"));
        let labels = selection.model.predict(&frame.to_table()).unwrap().labels;
        let correct_count =
            (200..ROW_COUNT).filter(|&row| f64::from(labels[row]) == frame.get_numbers("y")[row]).count();
        assert_close(selection.test.unwrap().accuracy.unwrap(), correct_count as f64 / 100.0, 1e-12);
        assert_close(selection.held_out.unwrap().accuracy.unwrap(), correct_count as f64 / 100.0, 0.12);
    }
}

#[test]
fn rows_with_missing_target_are_excluded_and_counted() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let with_missing_targets = frame
        .with_computed("y", |row| if row < 7 { f64::NAN } else { frame.get_numbers("y")[row] })
        .select("");
    assert_contains_all(&with_missing_targets.notices.concat(), &["7 rows", "\"y\""]);
    assert_close(
        with_missing_targets.fitted.error.unwrap(),
        frame.select_rows(7..ROW_COUNT).select("").fitted.error.unwrap(),
        1e-9,
    );
}

#[test]
fn offset_and_logarithm_transform_the_target() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let y = frame.get_numbers("y");
    let offset = generate_noise(77, ROW_COUNT);
    let expected = frame.select("").fitted.error.unwrap();
    let shifted = frame.with_computed("y", |row| y[row] + offset[row]).with_numbers("o", offset.clone());
    assert_close(shifted.select("--offset o").fitted.error.unwrap(), expected, 1e-9);
    assert_close(
        frame.with_computed("y", |row| y[row].exp()).select("--log-target").fitted.error.unwrap(),
        expected,
        1e-9,
    );
}
