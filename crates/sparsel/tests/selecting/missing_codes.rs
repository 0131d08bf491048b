//! Sentinel values that denote a missing value, such as -999.

use sparsel::encode::{FeatureOptions, Scope, TableProfile, TargetCodes};
use sparsel::{Array, Family, Model, Unwatched};

use crate::frame::{Frame, ROW_COUNT, generate_noise};
use crate::{assert_close, assert_contains_all, assert_same_model, parse_options};

/// Returns `frame` with `code` in every `step`th row of `column`.
fn insert_code(frame: &Frame, column: &str, code: f64, step: usize) -> Frame {
    frame.with_computed(column, |row| if row % step == 3 { code } else { frame.get_numbers(column)[row] })
}

/// Returns the notices about a column of `values`, profiled in chunks of `chunk_row_count`.
fn collect_column_notices(values: &[f64], chunk_row_count: usize) -> Vec<String> {
    let profile_chunk = |chunk: &[f64]| {
        let table = Frame::default().with_numbers("v", chunk.iter().copied()).to_table();
        let mut profile = TableProfile::new(&table, &FeatureOptions::default(), &Scope::default()).unwrap();
        profile.add(&table, &vec![1.0; table.row_count], &Unwatched).unwrap();
        profile
    };
    let mut profile = profile_chunk(&[]);
    for chunk in values.chunks(chunk_row_count) {
        profile.merge(profile_chunk(chunk)).unwrap();
    }
    profile.decide(&Unwatched).unwrap().get_notices().to_vec()
}

#[test]
fn code_detection_is_independent_of_chunk_size() {
    let generate_scale = |low: i32, high: i32| Vec::from_iter((low..=high).cycle().take(200).map(f64::from));
    let amounts = Vec::from_iter((0..200).map(|row| if row % 4 == 0 { 200.0 * f64::from(row) } else { 0.0 }));
    let cases: [(Vec<f64>, &[f64], Option<&str>); 16] = [
        (generate_scale(1, 7), &[99.0, 99.0], Some("99")),
        (generate_scale(0, 1), &[98.0, 99.0, 99.0], Some("98 and 99")),
        (generate_scale(18, 95), &[99.0, 999.0, 99.0, 999.0], Some("999")),
        (generate_scale(-20, 35), &[9999.0, -999.0, -999.0, 9999.0], Some("-999 and 9999")),
        (generate_scale(-20, 35), &[f64::from(-999.9_f32); 2], Some("-999.9")),
        (amounts.clone(), &[-9.0, -9.0], Some("-9")),
        (amounts.clone(), &[99_999.0; 9], None),
        (amounts, &[1e8; 9], None),
        (generate_scale(1, 7), &[99.0], None),
        (generate_scale(1, 7), &[99.0, 99.0, 140.0], None),
        (generate_scale(1, 7), &[120.0, 120.0], None),
        (generate_scale(18, 70), &[99.0; 5], None),
        (generate_scale(90, 92), &[99.0; 5], None),
        (generate_scale(-5, 5), &[-9.0; 5], None),
        (generate_scale(0, 0), &[999.0; 20], None),
        (generate_scale(0, 1), &[], None),
    ];
    for (ordinary, extremes, expected) in cases {
        let values = [&ordinary[..50], extremes, &ordinary[50..]].concat();
        for chunk_row_count in [1, 17, values.len()] {
            let notices = collect_column_notices(&values, chunk_row_count);
            let actual =
                notices.first().and_then(|notice| notice.strip_prefix("read ")?.split(" as ").next());
            assert_eq!(actual, expected, "{extremes:?} in chunks of {chunk_row_count}");
        }
    }
}

#[test]
fn coded_feature_fits_and_predicts_as_missing_values_do() {
    for family in crate::FAMILIES {
        let frame = Frame::generate_sample(family);
        let coded = insert_code(&frame, "a", -9999.0, 11);
        let with_missing = insert_code(&frame, "a", f64::NAN, 11);
        let arguments = format!("--family {family} --degree 2");
        let actual = coded.select(&arguments);
        let expected = with_missing.select(&arguments);
        assert_same_model(&actual, &expected);

        let model = Model::from_json(&actual.model.to_json()).unwrap();
        assert_eq!(
            model.predict(&coded.to_table()).unwrap(),
            model.predict(&with_missing.to_table()).unwrap()
        );
        let transformed = model.transform(&coded.to_table()).unwrap().columns;
        let column = transformed.iter().find(|column| column.name == "a").unwrap();
        assert_eq!(column.count_missing(), with_missing.to_table().column("a").unwrap().count_missing());
    }
}

#[test]
fn option_and_arrays_keep_codes_as_numbers() {
    let coded = insert_code(&Frame::generate_sample(Family::Gaussian), "a", 999.0, 11);
    let selection = coded.select("--method ols --no-missing-codes");
    assert!(!selection.model.to_json().contains("missing_codes"));

    let array = Array::column_major(ROW_COUNT, 1, coded.get_numbers("a")).unwrap();
    let feature_options = FeatureOptions { degree: Some(2), ..FeatureOptions::default() };
    let encoded =
        sparsel::encode::encode(&array, &[1.0; ROW_COUNT], &feature_options, &Scope::default(), &Unwatched)
            .unwrap();
    assert_close(encoded.matrix.column(0).get(3), 999.0, 0.0);
}

#[test]
fn inspection_shows_codes() {
    let coded = insert_code(&Frame::generate_sample(Family::Gaussian), "b", 999.0, 10);
    let inspection = sparsel::inspect(&coded.to_table(), &parse_options("")).unwrap();
    assert_contains_all(&inspection.to_string(), &["missing (30 rows); 999 is read as missing"]);
}

#[test]
fn target_code_is_named_at_its_first_row() {
    let mut values = generate_noise(5, 60);
    for row in [27, 28, 55] {
        values[row] = -999.0;
    }
    let mut codes = TargetCodes::default();
    for (chunk, start) in values.chunks(20).zip([0, 20, 40]) {
        codes.merge(TargetCodes::scan(chunk, &[1.0; 20], |row| format!("index {}", start + row)));
    }
    let message = codes.check(Some("y")).unwrap_err().to_string();
    assert_contains_all(&message, &["index 27:", "3 rows", "missing=\"y=-999\""]);
}

#[test]
fn streamed_and_loaded_files_detect_same_codes() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let coded = insert_code(&insert_code(&frame, "a", 9999.0, 7), "y", -999.0, 50);
    let [a, y] = ["a", "y"].map(|name| coded.get_numbers(name));
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("coded.csv");
    let lines = a.iter().zip(y).map(|(a, y)| format!("{a},{y}\n"));
    std::fs::write(&path, "a,y\n".to_owned() + &String::from_iter(lines)).unwrap();

    let with_missing = insert_code(&insert_code(&frame, "a", f64::NAN, 7), "y", f64::NAN, 50);
    let expected = with_missing.select("--method ols --features a");
    for stream in ["always", "never"] {
        let arguments = format!("--method ols --stream {stream}");
        let error = sparsel::select(&path, &parse_options(&arguments)).err().unwrap();
        assert_contains_all(&error.to_string(), &["line 5", "missing=\"y=-999\""]);
        let actual =
            sparsel::select(&path, &parse_options(&format!("{arguments} --missing y=-999"))).unwrap();
        assert_same_model(&actual, &expected);
        assert_contains_all(&actual.notices.concat(), &["9999", "column \"a\"", "--no-missing-codes"]);
    }
}

#[test]
fn code_does_not_trigger_categorical_hint() {
    let errors = generate_noise(8, ROW_COUNT);
    let frame = Frame::default().with_numbers("rating", (0..ROW_COUNT).map(|row| (row % 5) as f64));
    let frame = frame.with_computed("y", |row| (row % 5) as f64 + errors[row]);
    let notices = insert_code(&frame, "rating", 99.0, 9).select("").notices;
    assert!(!notices.concat().contains("--categorical"), "{notices:?}");
}
