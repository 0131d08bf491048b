//! Arrays, row metadata, and options from JSON.

use serde_json::json;
use sparsel::{Array, Column, Family, Options, Request, Result, RowMetadata, Selection, Values};

use crate::frame::{Frame, ROW_COUNT};
use crate::{assert_close, assert_contains_all, assert_same_model, parse_options};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

fn build_column(name: &str, values: &[f64]) -> Option<Column> {
    Some(Column::new(name, Values::Numbers(values.into())))
}

fn select_from_array(frame: &Frame, arguments: &str, metadata: RowMetadata) -> Result<Selection> {
    let values = NAMES.map(|name| frame.get_numbers(name)).concat();
    let array = Array::column_major(ROW_COUNT, NAMES.len(), &values)?;
    let metadata =
        RowMetadata { target: metadata.target.or(build_column("y", frame.get_numbers("y"))), ..metadata };
    Request {
        row_metadata: metadata,
        ..Request::new(&array, &Options { target: None, ..parse_options(arguments) })
    }
    .select()
}

fn build_split(is_training: impl Fn(u32) -> bool, is_held_out: impl Fn(u32) -> bool) -> (Vec<u32>, Vec<u32>) {
    let rows = 0..ROW_COUNT as u32;
    (rows.clone().filter(|&row| is_training(row)).collect(), rows.filter(|&row| is_held_out(row)).collect())
}

#[test]
fn array_with_row_metadata_matches_table() {
    let frame =
        Frame::generate_sample(Family::Poisson).with_folds().with_computed("w", |row| (row % 3) as f64);
    let frame = frame.with_computed("o", |row| (row % 7) as f64 / 10.0);
    let [weights, offset, folds] = ["w", "o", "fold"].map(|name| build_column(name, frame.get_numbers(name)));
    let actual = select_from_array(
        &frame,
        "--family poisson",
        RowMetadata { weights, offset, folds, ..RowMetadata::default() },
    )
    .unwrap();
    let expected = frame.select("--family poisson --weights w --offset o --fold-column fold");
    assert_eq!(actual.selected()[..2], ["x0", "x1"]);
    assert_close(actual.fitted.error.unwrap(), expected.fitted.error.unwrap(), 1e-9);
}

#[test]
fn explicit_splits_become_folds_time_folds_or_validation_rows() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let with_splits = frame.with_text("part", |row| if row < 200 { "train" } else { "validation" });
    let cases = [
        (
            Vec::from_iter((0..5).map(|fold| build_split(|row| row % 5 != fold, |row| row % 5 == fold))),
            frame.with_folds().select("--fold-column fold"),
        ),
        (
            Vec::from_iter((1..5).map(|fold| build_split(|row| row / 60 < fold, |row| row / 60 == fold))),
            frame.with_computed("when", |row| row as f64).select("--time-column when --folds 4"),
        ),
        (vec![build_split(|row| row < 200, |row| row >= 200)], with_splits.select("--split-column part")),
    ];
    for (splits, expected) in cases {
        let actual = Request {
            row_metadata: RowMetadata { splits, ..RowMetadata::default() },
            ..Request::new(&frame.to_table(), &parse_options(""))
        }
        .select()
        .unwrap();
        assert_same_model(&actual, &expected);
        assert_close(actual.fitted.error.unwrap(), expected.fitted.error.unwrap(), 1e-9);
    }
}

#[test]
fn invalid_row_metadata_is_named_in_error() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let get_error_message =
        |arguments, metadata| select_from_array(&frame, arguments, metadata).unwrap_err().to_string();
    let short = RowMetadata { weights: build_column("w", &[1.0; 5]), ..RowMetadata::default() };
    assert_contains_all(&get_error_message("", short), &["\"w\"", "5 values", "300 rows"]);
    let infinite = frame.with_computed("y", |row| if row == 3 { f64::INFINITY } else { row as f64 });
    let infinite =
        RowMetadata { target: build_column("y", infinite.get_numbers("y")), ..RowMetadata::default() };
    assert_contains_all(&get_error_message("", infinite), &["row 4", "infinite"]);
    let overlapping =
        vec![build_split(|row| row >= 100, |row| row < 100), build_split(|row| row >= 150, |row| row < 150)];
    assert_contains_all(
        &get_error_message("", RowMetadata { splits: overlapping, ..RowMetadata::default() }),
        &["at most once"],
    );
    assert_contains_all(
        &get_error_message("--weights w", RowMetadata::default()),
        &["array", "in place of weights"],
    );
    let with_missing_value = frame.with_computed("c", |row| if row == 3 { f64::NAN } else { row as f64 });
    assert_contains_all(
        &select_from_array(&with_missing_value, "", RowMetadata::default()).unwrap_err().to_string(),
        &["x2"],
    );
}

#[test]
fn options_round_trip_through_json_and_arguments() {
    let arguments = "--method elastic-net --lambda 0.5,0.25 --l1-ratio 0.3 --penalty-factor a=b=2 --choose 1se --refit \
                --ignore c,d --basis log,spline --missing -999 --missing none,ever --day-first";
    let json = json!({
        "target": "y", "method": "elastic-net", "lambdas": [0.5, 0.25], "l1_ratio": 0.3, "penalty_factor": {"a=b": 2},
        "choose": "1se", "refit": true, "ignore": ["c", "d"], "basis": ["log", "spline"],
        "missing": ["-999", "none,ever"], "day_first": true, "size": null,
    });
    assert_eq!(Options::from_json(json).unwrap(), parse_options(arguments));
    assert_eq!(parse_options(&parse_options(arguments).to_arguments().join(" ")), parse_options(arguments));
}

#[test]
fn invalid_json_options_are_named_in_error() {
    let get_error_message = |json| Options::from_json(json).unwrap_err().to_string();
    assert_contains_all(&get_error_message(json!({"lambda": 1})), &["\"lambda\"", "\"lambdas\""]);
    assert_contains_all(
        &get_error_message(json!({"size": 2, "method": "laso"})),
        &["\"method\"", "laso", "lasso"],
    );
    assert_contains_all(&get_error_message(json!({"ngrams": -1})), &["\"ngrams\""]);
}

#[test]
fn selection_round_trips_through_serde() {
    let frame =
        Frame::generate_sample(Family::Multinomial).with_text("town", |row| ["Ames", "Bern"][row % 2]);
    for arguments in ["--family multinomial", "--method forward --score bic --test 0.2"] {
        let selection = frame.select(arguments);
        let copy: Selection = serde_json::from_str(&serde_json::to_string(&selection).unwrap()).unwrap();
        assert_eq!((copy.to_json(), copy.to_string()), (selection.to_json(), selection.to_string()));
    }
}
