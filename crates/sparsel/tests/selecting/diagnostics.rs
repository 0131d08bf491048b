//! Stand-ins, clusters, redundant features and leaks, checked against known structure and against refitting.

use serde_json::{Value, json};
use sparsel::{Array, Column, Family, Method, Options, Request, RowMetadata, Selection, Values};

use crate::frame::{Frame, ROW_COUNT, generate_noise};
use crate::{FAMILIES, assert_contains_all, for_each_case};

/// Returns `values` with noise of standard deviation `noise_scale` added.
fn add_noise(values: &[f64], noise_scale: f64, seed: u64) -> Vec<f64> {
    values
        .iter()
        .zip(generate_noise(seed, values.len()))
        .map(|(value, noise)| value + noise_scale * noise)
        .collect()
}

fn get_sorted_names(list: &Value) -> Vec<&str> {
    let mut names = Vec::from_iter(list.as_array().unwrap().iter().map(|name| name.as_str().unwrap()));
    names.sort_unstable();
    names
}

#[test]
fn duplicate_is_stand_in_or_redundant_and_always_clustered() {
    for_each_case(|frame, case| {
        let selection =
            frame.with_numbers("twin", frame.get_numbers("a").iter().map(|a| 7.0 - 2.0 * a)).select(case);
        let json = selection.to_json();
        let selected = selection.selected();
        assert_eq!(
            Vec::from_iter(json["clusters"].as_array().unwrap().iter().map(get_sorted_names)),
            [["a", "twin"]]
        );
        let redundant = get_sorted_names(&json["redundant"]);
        match ["a", "twin"].map(|name| selected.contains(&name.into())) {
            [true, false] => assert_eq!(json["stand_ins"]["a"], json!(["twin"])),
            [false, true] => assert_eq!(json["stand_ins"]["twin"], json!(["a"])),
            [true, true] => assert!(redundant.contains(&"a") != redundant.contains(&"twin"), "{redundant:?}"),
            [false, false] => assert_eq!(selection.method(), Method::Stability),
        }
        assert!(!redundant.contains(&"b"));
        assert_eq!(json["perfect_fit"], Value::Null);
    });
}

#[test]
fn stand_ins_match_refitting() {
    for family in FAMILIES {
        let sample = Frame::generate_sample(family);
        let noise_scales = [0.02, 0.04, 0.1, 0.2, 0.3, 0.6, 0.9];
        let frame = (0..noise_scales.len()).fold(sample.clone(), |frame, index| {
            frame.with_numbers(
                &format!("like{index}"),
                add_noise(sample.get_numbers("a"), noise_scales[index], 20 + index as u64),
            )
        });
        let arguments = format!("--family {family} --score fit");
        let json = frame.select(&format!("{arguments} --method forward --keep a,b --size 2")).to_json();
        let compute_error =
            |a: &str| frame.select(&format!("{arguments} --method ols --features {a},b")).fitted.train_error;
        let dispersion = if family == Family::Gaussian { compute_error("a") } else { 1.0 };
        // The 95% quantiles of χ² with two degrees of freedom and with one.
        let limit = if family == Family::Multinomial { 5.99 } else { 3.84 } * dispersion / ROW_COUNT as f64;
        let detected = get_sorted_names(&json["stand_ins"]["a"]);
        for name in (0..noise_scales.len()).map(|index| format!("like{index}")) {
            let loss = (compute_error(&name) - compute_error("a")) / limit;
            let tolerance_factor = if family == Family::Gaussian { 1.1 } else { 2.0 };
            let is_consistent = if detected.contains(&&*name) {
                loss < tolerance_factor
            } else {
                loss > 1.0 / tolerance_factor
            };
            assert!(is_consistent, "{family}: {name} loses {loss} of the limit; found {detected:?}");
        }
        assert!(detected.contains(&"like0") && !detected.contains(&"like6"), "{family}: {detected:?}");
        assert_eq!(json["stand_ins"]["b"], json!([]));
    }
}

#[test]
fn category_is_stand_in_for_equivalent_category() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let y = frame.get_numbers("y").iter().enumerate().map(|(row, y)| y + [0.0, 3.0, -2.0, 1.0][row % 4]);
    let frame = frame.with_numbers("y", y).with_text("town", |row| ["w", "x", "y", "z"][row % 4]);
    let json =
        frame.with_text("zone", |row| ["n", "e", "s", "m"][row % 4]).select("--method forward").to_json();
    assert_eq!(json["stand_ins"]["town"], json!(["zone"]));
    assert_eq!(json["clusters"], json!([["town", "zone"]]));
}

#[test]
fn joint_missingness_does_not_form_cluster() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let insert_missing = |values: Vec<f64>| {
        values.into_iter().enumerate().map(|(row, value)| if row % 9 == 0 { f64::NAN } else { value })
    };
    let frame = frame
        .with_numbers("a", insert_missing(frame.get_numbers("a").to_vec()))
        .with_numbers("c", insert_missing(add_noise(frame.get_numbers("a"), 1.2, 9)));
    assert_eq!(frame.select("--method ols").to_json()["clusters"], json!([]));
}

#[test]
fn duplicates_below_threshold_are_reported_as_cluster() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let frame = frame.with_numbers("twin", add_noise(frame.get_numbers("a"), 0.05, 9));
    let selection = frame
        .with_numbers("idle", add_noise(frame.get_numbers("c"), 0.05, 8))
        .select("--method ridge --lambda 0.1 --threshold 0.85");
    assert_eq!(selection.selected(), ["b"]);
    let json = selection.to_json();
    assert_eq!(
        Vec::from_iter(json["clusters"].as_array().unwrap().iter().map(get_sorted_names)),
        [["a", "twin"]]
    );
    assert_contains_all(&selection.to_string(), &["Clusters", "none is selected"]);
}

#[test]
fn noisy_copy_is_redundant_unless_kept() {
    for family in FAMILIES {
        let frame = Frame::generate_sample(family);
        let frame = frame.with_numbers("echo", add_noise(frame.get_numbers("a"), 0.7, 9));
        let arguments = format!("--family {family} --method correlation --size 3");
        let selection = frame.select(&arguments);
        assert_eq!(selection.to_json()["redundant"], json!(["echo"]), "{family}");
        assert_contains_all(&selection.to_string(), &["echo adds nothing"]);
        assert_eq!(frame.select(&format!("{arguments} --keep echo")).to_json()["redundant"], json!([]));
    }
}

#[test]
fn leak_is_reported_and_never_redundant() {
    for_each_case(|frame, case| {
        let y = frame.get_numbers("y");
        let (frame, causes) = match case {
            _ if case.contains("gaussian") => {
                let rest = add_noise(y, -0.4, 9);
                let part = Vec::from_iter(y.iter().zip(&rest).map(|(y, rest)| y - rest));
                // These two methods rank features marginally, and would not select the smaller term.
                if case.contains("correlation") || case.contains("stability") {
                    (frame.with_numbers("rest", y.to_vec()), vec!["rest"])
                } else {
                    (frame.with_numbers("rest", rest).with_numbers("part", part), vec!["part", "rest"])
                }
            }
            _ => (frame.with_text("label", |row| format!("is {}", y[row])), vec!["label"]),
        };
        let selection = frame.select(&format!("{case} --min-count 1"));
        let json = selection.to_json();
        // Rare counts are unseen in some folds, so a held-out Poisson fit need not be perfect.
        if !case.contains("poisson") {
            assert_eq!(get_sorted_names(&json["perfect_fit"]["features"]), causes);
            assert_contains_all(&selection.to_string(), &["near perfect", causes[0], "--ignore"]);
        }
        assert!(!get_sorted_names(&json["redundant"]).contains(&causes[0]));
    });
}

#[test]
fn saturated_fit_of_noise_is_not_a_leak() {
    let selection = Frame::generate_null(40, 200).select("--score fit");
    assert!(selection.fitted.train_error < 0.01);
    assert_eq!(selection.diagnosis.perfect_fit, None);
}

/// Selects from an array that is too large for a separate pass per examined feature.
fn select_from_wide(options: Options) -> Selection {
    let row_count = 400;
    let column_count = 6000;
    let mut values = generate_noise(1, row_count * column_count);
    let mut y = generate_noise(2, row_count);
    for feature in 0..12 {
        let column = values[feature * row_count..][..row_count].to_vec();
        for (y, x) in y.iter_mut().zip(&column) {
            *y += x;
        }
        let duplicate = add_noise(&column, 0.005, 10 + feature as u64);
        values[(5000 + feature) * row_count..][..row_count].copy_from_slice(&duplicate);
    }
    let array = Array::column_major(row_count, column_count, &values).unwrap();
    let metadata =
        RowMetadata { target: Some(Column::new("y", Values::Numbers(y.into()))), ..RowMetadata::default() };
    Request { row_metadata: metadata, ..Request::new(&array, &options) }.select().unwrap()
}

#[test]
fn batched_search_finds_every_duplicate_in_wide_data() {
    for method in [Method::Lasso, Method::Forward] {
        let selection = select_from_wide(Options {
            target: None,
            ..crate::parse_options(&format!("--method {method} --size 30 --score fit"))
        });
        for feature in 0..12 {
            let find_stand_ins = |queried_feature: u32| {
                let detected =
                    selection.diagnosis.stand_ins.iter().find(|(examined, _)| *examined == queried_feature);
                detected.map(|(_, others)| Vec::from_iter(others.iter().map(|other| other.feature)))
            };
            match (find_stand_ins(feature), find_stand_ins(feature + 5000)) {
                (Some(others), None) => assert_eq!(others, [feature + 5000]),
                (None, Some(others)) => assert_eq!(others, [feature]),
                both => assert!(both.0.is_some(), "{method} missed x{feature}"),
            }
        }
    }
}

#[test]
fn large_model_reports_examined_feature_count() {
    let selection = Frame::generate_null(200, 60).select("--method ridge");
    assert_eq!(selection.diagnosis.stand_ins.len(), 40);
    assert_contains_all(&selection.to_string(), &["40 of the strongest features, out of 60"]);
}

#[test]
fn every_method_and_family_has_a_report() {
    for_each_case(|frame, case| {
        let selection = frame.select(case);
        let page = selection.report();
        let plots = selection.plots();
        assert!(!page.contains("NaN") && !page.contains("inf%"));
        let mut expected = vec!["effects"];
        match selection.method() {
            Method::Ols => {}
            Method::Stability => expected.push("stability"),
            _ => expected.extend(["paths", "error"]),
        }
        expected.extend(selection.method().is_search().then_some("subsets"));
        expected.push("predictions");
        assert_eq!(Vec::from_iter(plots.iter().map(|plot| plot.name)), expected);
    });
    assert_contains_all(&Frame::generate_null(50, 5).select("--lambda 9").report(), &["selects none"]);
}
