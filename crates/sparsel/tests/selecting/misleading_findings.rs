//! Findings and labels that could mislead: missingness, leaks, shrinkage, outliers and medians.

use serde_json::{Value, json};
use sparsel::{Array, Column, Estimates, Family, Model, Options, Request, RowMetadata, Selection, Values};

use crate::frame::{Frame, ROW_COUNT, generate_noise};
use crate::{FAMILIES, assert_close, assert_contains_all, for_each_case, get_coefficients, parse_options};

/// Returns `values` with NaN in the rows that satisfy `is_missing`.
fn mask_values(values: &[f64], is_missing: impl Fn(usize) -> bool) -> Vec<f64> {
    values.iter().enumerate().map(|(row, &value)| if is_missing(row) { f64::NAN } else { value }).collect()
}

/// Builds a sample in which the noise columns `c` and `d` are missing where the omitted predictor `b` is high.
fn build_joint_missingness(family: Family) -> Frame {
    let frame = Frame::generate_sample(family);
    let is_missing = |row: usize| frame.get_numbers("b")[row] > 0.2;
    frame
        .with_numbers("c", mask_values(frame.get_numbers("c"), is_missing))
        .with_numbers("d", mask_values(frame.get_numbers("d"), is_missing))
        .with_numbers("b", generate_noise(30, ROW_COUNT))
}

fn compute_correlation(x: &[f64], y: &[f64]) -> f64 {
    let pairs = Vec::from_iter(x.iter().zip(y).filter(|(x, y)| !x.is_nan() && !y.is_nan()));
    let compute_mean = |term: fn(f64, f64) -> f64| {
        pairs.iter().map(|&(&x, &y)| term(x, y)).sum::<f64>() / pairs.len() as f64
    };
    let x_mean = compute_mean(|x, _| x);
    let y_mean = compute_mean(|_, y| y);
    let variances =
        (compute_mean(|x, _| x * x) - x_mean * x_mean) * (compute_mean(|_, y| y * y) - y_mean * y_mean);
    (compute_mean(|x, y| x * y) - x_mean * y_mean) / variances.sqrt()
}

fn find_notices<'a>(selection: &'a Selection, word: &str) -> Vec<&'a str> {
    selection.notices.iter().map(String::as_str).filter(|notice| notice.contains(word)).collect()
}

#[test]
fn joint_missingness_gives_no_stand_in_or_slope() {
    for family in FAMILIES {
        for method in ["lasso --choose min", "forward --size 2", "ols", "ridge"] {
            let arguments = format!("--family {family} --method {method}");
            let selection = build_joint_missingness(family).select(&arguments);
            let json = selection.to_json();
            let text = selection.to_string();
            assert!(selection.diagnosis.stand_ins.iter().all(|(_, others)| others.is_empty()), "{arguments}");
            assert_eq!(json["clusters"], json!([]), "{arguments}");
            let name = json["informative_missingness"][0].as_str().expect(&arguments);
            assert!(["c", "d"].contains(&name), "{arguments}");
            assert_contains_all(&text, &["mainly through being missing"]);
            assert_contains_all(&selection.report(), &["matters through being missing"]);
            let row = text.lines().find(|row| row.starts_with(&format!("  {name} "))).unwrap();
            let signed_count = row.split_whitespace().filter(|word| word.starts_with(['+', '-'])).count();
            assert!(
                row.ends_with("where missing") && (signed_count == 1 || family == Family::Multinomial),
                "{row}"
            );
        }
    }
}

#[test]
fn uninformative_missingness_is_not_reported() {
    for_each_case(|frame, case| {
        let selection =
            frame.with_numbers("a", mask_values(frame.get_numbers("a"), |row| row % 4 == 0)).select(case);
        assert_eq!(selection.to_json()["informative_missingness"], json!([]));
    });
}

#[test]
fn stand_in_correlation_uses_observed_values() {
    let frame = build_joint_missingness(Family::Gaussian);
    let opposite = Vec::from_iter(
        frame.get_numbers("c").iter().zip(generate_noise(31, ROW_COUNT)).map(|(c, error)| 0.5 * error - c),
    );
    let selection = frame.with_numbers("d", opposite.clone()).select("--method forward --keep a,c --size 2");
    let stand_ins = Vec::from_iter(selection.diagnosis.stand_ins.iter().flat_map(|(_, others)| others));
    assert_eq!(stand_ins.len(), 1);
    assert_close(stand_ins[0].correlation, compute_correlation(frame.get_numbers("c"), &opposite), 1e-9);
}

#[test]
fn categories_with_only_joint_missingness_are_not_stand_ins() {
    let frame = build_joint_missingness(Family::Gaussian);
    let to_levels = |name: &str| {
        let to_level = |&value: &f64| (!value.is_nan()).then_some(if value > 0.0 { "yes" } else { "no" });
        Values::Text(frame.get_numbers(name).iter().map(to_level).collect())
    };
    let arguments = "--method forward --keep a,c --size 2";
    let categories = frame.with_values("c", to_levels("c"));
    let unrelated = categories.with_values("d", to_levels("d")).select(arguments).to_json();
    assert_eq!([&unrelated["stand_ins"]["c"], &unrelated["clusters"]], [&json!([]); 2]);
    let duplicate = categories.with_values("d", to_levels("c")).select(arguments).to_json();
    assert_eq!([&duplicate["stand_ins"]["c"], &duplicate["clusters"]], [&json!(["d"]), &json!([["c", "d"]])]);
}

#[test]
fn monotone_function_of_target_is_a_leak() {
    for_each_case(|frame, case| {
        // Values within one class or count differ, and the relation is far from linear.
        let y = frame.get_numbers("y");
        let jitter = generate_noise(32, ROW_COUNT);
        let scale = if case.contains("gaussian") { 0.0 } else { 0.4 };
        let frame = frame.with_computed("source", |row| -(y[row] + scale * jitter[row].tanh()).exp());
        let json = frame.select(case).to_json();
        let features = json["perfect_fit"]["features"].as_array().unwrap();
        assert!(features.contains(&json!("source")), "{features:?}");
    });
}

#[test]
fn unselected_leak_is_described_by_its_relation() {
    let frame = Frame::generate_sample(Family::Binomial);
    let y = frame.get_numbers("y");
    let code = |row: usize| (2 * (row % 4)) as f64 + y[row];
    let cases = [
        (
            frame.with_computed("leak", |row| y[row] + (row % 10) as f64 / 10.0),
            "threshold",
            "A threshold on leak",
        ),
        (
            frame.with_numbers("leak", mask_values(frame.get_numbers("c"), |row| y[row] == 0.0)),
            "missingness",
            "Whether leak is missing",
        ),
        (frame.with_text("leak", |row| format!("{}-{}", y[row], row % 12)), "levels", "The value of leak"),
        (frame.with_computed("leak", code), "levels", "The value of leak"),
    ];
    for (frame, relation, expected_text) in cases {
        let selection = frame.select("--lambda 10");
        let perfect_fit = &selection.to_json()["perfect_fit"];
        assert!(selection.selected().is_empty());
        assert_eq!(
            [&perfect_fit["features"], &perfect_fit["relation"]],
            [&json!(["leak"]), &json!(relation)]
        );
        assert_contains_all(&selection.to_string(), &[expected_text, "--ignore"]);
        assert!(!selection.to_string().contains("fit is near perfect"));
    }
}

#[test]
fn threshold_leak_is_detected_with_label_noise_rare_class_or_many_columns() {
    for (row_count, column_count, threshold, error_step) in
        [(5000, 3, 0.0, 150), (5000, 3, 2.5, 5000), (150, 600, 0.0, 150)]
    {
        let frame = Frame::generate_null(row_count, column_count);
        let is_flipped = |row: usize| row % error_step == error_step - 1 && error_step < row_count;
        let frame = frame.with_computed("y", |row| {
            f64::from((frame.get_numbers("x2")[row] > threshold) != is_flipped(row))
        });
        assert_eq!(
            frame.select("--lambda 0.5 --score fit").to_json()["perfect_fit"]["features"],
            json!(["x2"])
        );
    }
}

#[test]
fn strong_feature_in_small_table_is_not_a_leak() {
    for row_count in [8, 12, 20, 30, 60] {
        for seed in 0..20 {
            let x = generate_noise(200 + seed, row_count);
            let error = generate_noise(300 + seed, row_count);
            let frame = Frame::default().with_numbers("x", x.clone());
            let latent = |row: usize| 2.0 * x[row] + error[row];
            // The last case separates a rare class perfectly.
            let max_value = x.iter().copied().fold(f64::MIN, f64::max);
            let targets: [&dyn Fn(usize) -> f64; 3] =
                [&latent, &|row| f64::from(latent(row) > latent(0).min(latent(1))), &|row| {
                    f64::from(x[row] == max_value)
                }];
            for target in targets {
                let selection = frame.with_computed("y", target).select("--lambda 0.1 --score fit");
                assert_eq!(selection.to_json()["perfect_fit"], Value::Null, "{row_count} rows, seed {seed}");
            }
        }
    }
}

#[test]
fn copy_of_offset_is_not_a_leak() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let frame = frame.with_computed("size", |row| 9.0 + 2.0 * frame.get_numbers("c")[row]);
    let counts = frame.with_computed("y", |row| {
        (frame.get_numbers("size")[row] + 0.02 * frame.get_numbers("y")[row]).exp().round()
    });
    let selection = counts.select("--family poisson --offset size --method ols");
    assert_eq!(selection.to_json()["perfect_fit"], Value::Null);
}

#[test]
fn dominant_feature_does_not_make_others_redundant() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let frame =
        frame.with_computed("y", |row| frame.get_numbers("y")[row] + 1e6 * frame.get_numbers("c")[row]);
    assert_eq!(frame.select("--method ols --features a,b,c").to_json()["redundant"], json!([]));
}

#[test]
fn estimates_label_matches_shrinkage() {
    let cases = [
        ("", Estimates::Shrunken),
        ("--keep a", Estimates::Shrunken),
        ("--method ridge", Estimates::Shrunken),
        ("--method elastic-net", Estimates::Shrunken),
        ("--refit", Estimates::Refitted),
        ("--method ridge --threshold 0.1", Estimates::Refitted),
        ("--method stability", Estimates::Refitted),
        ("--method forward", Estimates::Refitted),
        ("--method ols", Estimates::Unpenalized),
        ("--lambda 0", Estimates::Unpenalized),
        ("--lambda 9 --keep a", Estimates::Unpenalized),
    ];
    for (family, ratio) in
        [(Family::Gaussian, None), (Family::Binomial, Some("odds")), (Family::Poisson, Some("rate"))]
    {
        let frame = Frame::generate_sample(family);
        for (arguments, expected) in cases {
            let selection = frame.select(&format!("--family {family} {arguments}"));
            assert_eq!(selection.estimates(), expected, "{family} {arguments}");
            let features = selection.selected().join(",");
            let unpenalized = frame.select(&format!("--family {family} --method ols --features {features}"));
            let is_shrunken = selection.fitted.train_error > unpenalized.fitted.train_error + 1e-6;
            assert_eq!(is_shrunken, expected == Estimates::Shrunken, "{family} {arguments}");
            for output in [selection.to_string(), selection.report(), selection.to_json().to_string()] {
                assert_eq!(output.contains("shrunken"), is_shrunken, "{output}");
                assert_eq!(output.contains("refitted"), expected == Estimates::Refitted, "{output}");
            }
            if let Some(ratio) = ratio {
                assert_eq!(selection.to_string().contains(&format!("Shrunken {ratio} ratio")), is_shrunken);
            }
        }
        assert_contains_all(&frame.select("--keep a").to_string(), &["does not apply to a"]);
    }
}

#[test]
fn relaxed_fit_is_labelled_by_its_blend() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let unpenalized = get_coefficients(&frame.select("--method ols --features a,b"), "a")[0];
    for arguments in ["--relax", "--relax --lambda 0.6 --choose min"] {
        let selection = frame.select(arguments);
        let is_refitted = (get_coefficients(&selection, "a")[0] - unpenalized).abs() < 1e-9;
        assert_eq!(selection.estimates() == Estimates::Refitted, is_refitted, "{arguments}");
    }
}

#[test]
fn outlier_is_located_by_row_and_column() {
    for_each_case(|frame, case| {
        assert_eq!(find_notices(&frame.select(case), "outlier"), [""; 0]);
        let frame =
            frame.with_computed("a", |row| if row == 16 { -250.0 } else { frame.get_numbers("a")[row] });
        let selection =
            frame.with_numbers("a", mask_values(frame.get_numbers("a"), |row| row % 7 == 0)).select(case);
        assert_contains_all(
            &find_notices(&selection, "outlier").concat(),
            &["row 17, column \"a\": -250 is an outlier"],
        );
    });
}

#[test]
fn target_outliers_suppress_skewness_notice() {
    let frame = Frame::generate_sample(Family::Poisson);
    let frame = frame.with_computed("y", |row| match row {
        0 => 9000.0,
        200 => 7000.0,
        _ => frame.get_numbers("y")[row] + 1.0,
    });
    for family in [Family::Gaussian, Family::Poisson] {
        let selection = frame.select(&format!("--family {family}"));
        assert_contains_all(
            &selection.notices.concat(),
            &["row 1 and row 201, column \"y\": 9,000 and 7,000 are outliers"],
        );
        assert_eq!(find_notices(&selection, "--log-target"), [""; 0]);
    }
    let weighted = frame.with_computed("weight", |row| if row % 200 == 0 { 0.0 } else { 0.5 });
    assert_eq!(find_notices(&weighted.select("--weights weight"), "outlier"), [""; 0]);
}

#[test]
fn outlier_is_detected_in_wide_row_major_array() {
    let row_count = 200;
    let column_count = 2000;
    let mut values = generate_noise(33, row_count * column_count);
    values[120 * column_count + 1500] = 999.0;
    let array = Array::row_major(row_count, column_count, &values).unwrap();
    let target = Column::new("y", Values::Numbers(generate_noise(34, row_count).into()));
    let metadata = RowMetadata { target: Some(target), ..RowMetadata::default() };
    let options = Options { target: None, ..parse_options("--lambda 1 --score fit") };
    let selection = Request { row_metadata: metadata, ..Request::new(&array, &options) }.select().unwrap();
    let notices = find_notices(&selection, "outlier");
    assert!(notices.len() == 1 && notices[0].starts_with("row 121, column \"x1500\""), "{notices:?}");
}

#[test]
fn skewed_columns_and_rare_indicators_have_no_outliers() {
    let transforms: [fn(f64) -> f64; 5] = [
        f64::exp,
        |z| (2.0 * z).exp(),
        |z| f64::from(z > 2.5),
        |z| if z > 1.5 { (3.0 * z).exp() } else { 0.0 },
        |z| (z.exp() / 4.0).floor(),
    ];
    let frame = Frame::generate_null(200, 25);
    for transform in transforms {
        let names = (0..25).map(|index| format!("x{index}"));
        let skewed = names.fold(frame.clone(), |skewed, name| {
            skewed.with_numbers(&name, frame.get_numbers(&name).iter().copied().map(transform))
        });
        assert_eq!(find_notices(&skewed.select("--lambda 1 --score fit"), "outlier"), [""; 0]);
    }
}

#[test]
fn log_target_is_suggested_only_for_skewed_positive_target() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let has_suggestion = |transform: fn(f64) -> f64, arguments: &str| {
        let selection =
            frame.with_numbers("y", frame.get_numbers("y").iter().copied().map(transform)).select(arguments);
        !find_notices(&selection, "consider --log-target").is_empty()
    };
    assert!(has_suggestion(f64::exp, ""));
    assert!(!has_suggestion(f64::exp, "--log-target"));
    assert!(!has_suggestion(f64::exp, "--family poisson"));
    assert!(!has_suggestion(|y| y.exp() - 1.0, ""));
    assert!(!has_suggestion(|y| y.exp() + 1e4, ""));
    assert!(!has_suggestion(|y| y + 10.0, ""));
}

#[test]
fn mean_predictions_recover_the_total_of_a_lognormal_target() {
    let row_count = 20_000;
    let frame = Frame::default()
        .with_numbers("x", generate_noise(35, row_count))
        .with_numbers("error", generate_noise(36, row_count));
    let frame = frame.with_computed("y", |row| {
        (0.5 * frame.get_numbers("x")[row] + frame.get_numbers("error")[row]).exp()
    });
    let selection = frame.select("--log-target --method ols --features x");
    assert_contains_all(&selection.to_string(), &["medians", "--mean"]);
    let compute_ratio = |model: &Model| {
        model.predict(&frame.to_table()).unwrap().values.iter().sum::<f64>()
            / frame.get_numbers("y").iter().sum::<f64>()
    };
    let saved = Model::from_json(&selection.model.to_json()).unwrap();
    assert_close(compute_ratio(&saved), (-0.5_f64).exp(), 0.02);
    assert_close(compute_ratio(&saved.to_mean_model().unwrap()), 1.0, 0.02);

    let mut file: Value = serde_json::from_str(&saved.to_json()).unwrap();
    file.as_object_mut().unwrap().remove("smearing_factor").unwrap();
    let without_factor = Model::from_json(&file.to_string()).unwrap();
    assert_eq!(compute_ratio(&without_factor), compute_ratio(&saved));
    assert_contains_all(&without_factor.to_mean_model().unwrap_err().to_string(), &["no smearing factor"]);
}

#[test]
fn streamed_notices_and_smearing_factor_match_loaded() {
    // Enough lines for several chunks.
    let row_count = 150_000;
    let x = generate_noise(37, row_count);
    let error = generate_noise(38, row_count);
    let format_line = |row: usize| {
        let recorded = if row == 140_000 { 99_999.0 } else { x[row] };
        format!("{recorded},{},{}\n", x[row], (x[row] + error[row]).exp())
    };
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(
        file.path(),
        "recorded,x,y\n".to_owned() + &String::from_iter((0..row_count).map(format_line)),
    )
    .unwrap();
    let select = |arguments: &str| {
        ["always", "never"].map(|mode| {
            sparsel::select(file.path(), &parse_options(&format!("{arguments} --stream {mode}"))).unwrap()
        })
    };
    let [streamed, loaded] = select("--method ols");
    assert_eq!(streamed.notices, loaded.notices);
    assert_contains_all(&streamed.notices.concat(), &["line 140002, column \"recorded\"", "--log-target"]);
    let [streamed, loaded] =
        select("--method ols --log-target").map(|selection| selection.model.smearing_factor().unwrap());
    assert_close(streamed, loaded, 0.01);
}

#[test]
fn frequency_table_has_diagnostics_of_expanded_table() {
    let counts = Vec::from_iter((0..40).map(|row| 3 + row % 9));
    for family in FAMILIES {
        let sample = Frame::generate_sample(family);
        let frame = sample
            .with_computed("d", |row| sample.get_numbers("a")[row] + 0.1 * sample.get_numbers("d")[row])
            .select_rows(0..40);
        let expanded = frame.select_rows((0..40).flat_map(|row| std::iter::repeat_n(row, counts[row])));
        let table = frame.with_numbers("count", counts.iter().map(|&count| count as f64));
        let arguments = format!("--family {family} --lambda 0.08 --score fit");
        let actual = table.select(&format!("{arguments} --frequency-weights count")).to_json();
        let expected = expanded.select(&format!("{arguments} --independent-rows")).to_json();
        for key in ["stand_ins", "clusters", "redundant"] {
            assert_eq!(actual[key], expected[key], "{family}: {key}");
        }
    }
}

#[test]
fn rate_with_exposure_weights_has_diagnostics_of_its_counts() {
    let frame = Frame::generate_sample(Family::Poisson).with_computed("years", |row| 1000.0 + row as f64);
    let rates = frame.with_computed("y", |row| frame.get_numbers("y")[row] / frame.get_numbers("years")[row]);
    let arguments = "--family poisson --method ols";
    let expected = frame.select(&format!("{arguments} --exposure years")).diagnosis.redundant;
    assert!(!expected.is_empty() && !expected.contains(&0) && !expected.contains(&1), "{expected:?}");
    assert_eq!(rates.select(&format!("{arguments} --weights years")).diagnosis.redundant, expected);
}

#[test]
fn prediction_is_proportional_to_exposure() {
    let frame = Frame::generate_sample(Family::Poisson).with_computed("years", |row| 1.0 + (row % 3) as f64);
    let model = frame.select("--family poisson --exposure years").model;
    let predict = |exposures: [f64; 3]| {
        model.predict(&frame.select_rows([0; 3]).with_numbers("years", exposures).to_table())
    };
    let values = predict([0.0, 1.0, 2.5]).unwrap().values;
    assert!(values[1] > 0.0);
    assert_eq!([values[0], values[2]], [0.0, 2.5 * values[1]]);
    assert_contains_all(&predict([1.0, -1.0, 1.0]).unwrap_err().to_string(), &["row 2", "negative exposure"]);
    assert_contains_all(&predict([1.0, 1.0, f64::NAN]).unwrap_err().to_string(), &["row 3", "no exposure"]);
}
