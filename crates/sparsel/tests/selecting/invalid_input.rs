//! Invalid options and data are rejected with their location and a remedy.

use sparsel::Family;

use crate::assert_contains_all;
use crate::frame::Frame;

#[test]
fn inapplicable_or_conflicting_options_are_named_in_error() {
    let frame = Frame::generate_sample(Family::Gaussian).with_folds();
    let cases: &[(&str, &[&str])] = &[
        ("--method forward --lambda 1", &["--lambda", "forward", "lasso"]),
        ("--l1-ratio 0.5", &["--l1-ratio", "elastic-net"]),
        ("--method ridge --size 2", &["--size", "ridge"]),
        ("--method ols --refit", &["--refit"]),
        ("--threshold 1", &["--threshold", "correlation"]),
        ("--time-limit 5", &["--time-limit", "best-subset"]),
        ("--method l0 --non-negative", &["--non-negative"]),
        ("--score cv-each", &["cv-each", "forward"]),
        ("--score l0", &["--l0"]),
        ("--score bic --l0 3", &["--l0", "bic"]),
        ("--score validation", &["--validation"]),
        ("--score cv --validation 0.2", &["--validation", "--test"]),
        ("--score bic --folds 5", &["folds", "bic"]),
        ("--validation 0.2 --fold-column fold", &["folds", "validation"]),
        ("--score bic --choose 1se", &["--choose"]),
        ("--size 2 --choose min", &["--choose"]),
        ("--size 2 --lambda 1", &["--size", "--lambda"]),
        ("--refit --relax", &["--refit", "--relax"]),
        ("--non-negative --refit", &["--non-negative", "--refit"]),
        ("--non-negative --method ridge --threshold 1", &["--non-negative", "--threshold"]),
        ("--folds 5 --fold-column fold", &["--folds", "--fold-column"]),
        ("--folds 2 --nested", &["3 folds"]),
        ("--ngrams 2", &["--ngrams", "--text"]),
        ("--family poisson --log-target", &["--log-target", "poisson"]),
        ("--weights y", &["target", "\"y\""]),
        ("--day-first --month-first", &["--day-first"]),
    ];
    for (arguments, substrings) in cases {
        assert_contains_all(&frame.get_error_message(arguments), substrings);
    }
}

#[test]
fn out_of_range_options_are_named_in_error() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let cases = [
        "--lambda -1",
        "--lambda nan",
        "--budget inf",
        "--tol 0",
        "--test 20",
        "--test 0.0000001",
        "--validation 0.5 --test 0.5",
        "--folds 1",
        "--folds 301",
        "--threads 0",
        "--l1-ratio 2 --method elastic-net",
        "--threshold 1.5 --method correlation",
        "--time-limit 0 --method best-subset",
        "--penalty-factor a=-1",
    ];
    for arguments in cases {
        assert_contains_all(&frame.get_error_message(arguments), &[arguments.split(' ').next().unwrap()]);
    }
}

#[test]
fn invalid_cells_are_reported_with_location() {
    let frame = Frame::generate_sample(Family::Poisson);
    let with_invalid_cell = |name, invalid_value: f64| {
        frame.with_computed(name, |row| if row == 4 { invalid_value } else { 1.0 + (row % 3) as f64 })
    };
    let cases: [(Frame, &str, &[&str]); 9] = [
        (with_invalid_cell("w", -1.0), "--weights w", &["negative"]),
        (with_invalid_cell("w", f64::NAN), "--weights w", &["weight is missing"]),
        (with_invalid_cell("o", f64::NAN), "--offset o", &["offset is missing"]),
        (with_invalid_cell("fold", f64::NAN), "--fold-column fold", &["fold is missing"]),
        (with_invalid_cell("when", f64::NAN), "--time-column when", &["time is missing"]),
        (with_invalid_cell("y", -2.0), "--family poisson", &["negative", "gaussian"]),
        (with_invalid_cell("y", 0.0), "--log-target", &["logarithm"]),
        (with_invalid_cell("y", 9.0), "--family multinomial", &["class \"9\""]),
        (
            frame.with_text("part", |row| if row == 4 { "tset" } else { "train" }),
            "--split-column part",
            &["\"tset\""],
        ),
    ];
    for (frame, arguments, substrings) in cases {
        assert_contains_all(&frame.get_error_message(arguments), &[substrings, &["row 5"]].concat());
    }
}

#[test]
fn invalid_targets_are_rejected_with_cause() {
    let frame = Frame::generate_sample(Family::Multinomial);
    assert_contains_all(&frame.get_error_message("--target yy"), &["\"yy\"", "\"y\""]);
    assert_contains_all(
        &frame.get_error_message("--family binomial"),
        &["3 values", "--positive", "multinomial"],
    );
    assert_contains_all(&frame.get_error_message("--positive 7"), &["never \"7\""]);
    assert_contains_all(
        &frame.get_error_message("--family multinomial --offset a"),
        &["offset", "multinomial"],
    );
    assert_contains_all(
        &frame.with_text("y", |row| format!("name {row}")).get_error_message(""),
        &["300 different values"],
    );
    assert_contains_all(
        &frame.with_text("y", |row| ["no", "yes"][row % 2]).get_error_message("--family gaussian"),
        &["number", "\"no\""],
    );
    assert_contains_all(&frame.with_computed("y", |_| f64::NAN).get_error_message(""), &["too few rows"]);
    assert_contains_all(
        &frame.with_computed("y", |row| 1e200 * row as f64).get_error_message(""),
        &["too large"],
    );
    assert_contains_all(
        &Frame::generate_sample(Family::Gaussian).select_rows(0..2).get_error_message(""),
        &["too few rows"],
    );
}

#[test]
fn table_without_features_reports_excluded_columns() {
    let frame =
        Frame::generate_sample(Family::Binomial).with_text("body", |row| format!("message number {row}"));
    assert_contains_all(
        &frame.get_error_message("--ignore a,b,c,d,e,f"),
        &["no feature", "\"body\"", "--text"],
    );
}

#[test]
fn unpartitionable_rows_are_rejected_with_cause() {
    let frame = Frame::generate_sample(Family::Gaussian)
        .with_computed("same", |_| 1.0)
        .with_computed("team", |row| (row % 3) as f64);
    for flag in ["--fold-column", "--group-column", "--time-column"] {
        assert_contains_all(&frame.get_error_message(&format!("{flag} same")), &["two folds", "\"same\""]);
    }
    assert_contains_all(&frame.get_error_message("--group-column team --folds 5"), &["3 groups"]);
    assert_contains_all(&frame.with_computed("w", |_| 0.0).get_error_message("--weights w"), &["weight"]);
}
