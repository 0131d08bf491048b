//! Inputs on which similar tools have failed, for every method and family to which they apply.

use sparsel::{Family, Method, Selection, Values};

use crate::frame::{Frame, ROW_COUNT, generate_noise};
use crate::{
    FAMILIES, assert_close, assert_contains_all, assert_same_model, for_each_case, get_coefficients,
    get_sorted_features,
};

fn assert_finite(selection: &Selection) {
    for candidate in selection.path.iter().chain([&selection.fitted]) {
        let coefficients = candidate.coefficients.iter().flatten().map(|term| &term.1);
        assert!(
            coefficients.chain(&candidate.intercepts).chain([&candidate.train_error]).all(|x| x.is_finite())
        );
    }
}

/// Returns the held-out error, or the training error of a method that holds nothing out by default.
fn get_error(selection: &Selection) -> f64 {
    selection.fitted.error.unwrap_or(selection.fitted.train_error)
}

fn assert_finds_signal(selection: &Selection) {
    match selection.held_out {
        Some(held_out) => assert!(held_out.explained.unwrap() > 0.25),
        None => assert!(selection.selected().contains(&"a".into())),
    }
}

fn list_excluded_columns(selection: &Selection) -> Vec<String> {
    let mut columns: Vec<_> = selection.set_aside().into_iter().map(|excluded| excluded.column).collect();
    columns.sort();
    columns
}

#[test]
fn every_method_finds_the_signal_in_every_family() {
    for_each_case(|frame, case| {
        let selection = frame.select(case);
        assert_eq!(selection.selected()[..2], ["a", "b"]);
        if !matches!(selection.method(), Method::Ridge | Method::Ols) {
            // The ridge term of the elastic net selects more weak features.
            let max_size = if selection.method() == Method::ElasticNet { 5 } else { 4 };
            assert!(selection.effects.len() <= max_size, "{:?}", selection.selected());
        }
        assert_finds_signal(&selection);
    });
}

#[test]
fn constant_columns_are_set_aside_without_changing_fit() {
    for_each_case(|frame, case| {
        let frame = frame.with_computed("w", |row| (row % 4) as f64);
        let padded = frame.with_computed("zero", |_| 0.0).with_computed("same", |_| 1e9 + 0.1);
        let padded = padded.with_computed("weightless", |row| f64::from(row % 4 == 0));
        let padded = padded.with_values("sparse", Values::Sparse { rows: Vec::new(), values: Vec::new() });
        let case = format!("{case} --weights w");
        let selection = padded.select(&case);
        assert_eq!(list_excluded_columns(&selection), ["same", "sparse", "weightless", "zero"]);
        assert_same_model(&selection, &frame.select(&case));
    });
}

#[test]
fn column_constant_within_fold_gives_finite_fit() {
    for_each_case(|frame, case| {
        let frame =
            frame.with_folds().with_computed("rare", |row| if row % 5 == 0 { (row % 3) as f64 } else { 0.0 });
        let frame =
            frame.with_values("sparse", Values::Sparse { rows: vec![1, 6, 11], values: vec![1.0; 3] });
        // With these weights, one column varies only in fold 2 among the rows of positive weight.
        let frame = frame.with_computed("w", |row| (row % 4) as f64);
        let frame = frame.with_computed("weighted", |row| f64::from(row % 4 == 0 || row % 15 == 2));
        let selection = frame.select(&format!("{case} --fold-column fold --weights w"));
        assert_finite(&selection);
        assert_finds_signal(&selection);
    });
}

#[test]
fn tiny_scales_and_huge_offsets_give_the_same_selection() {
    for_each_case(|frame, case| {
        let rescaled = frame.with_numbers("a", frame.get_numbers("a").iter().map(|a| a * 1e-12));
        let rescaled = rescaled.with_numbers("b", frame.get_numbers("b").iter().map(|b| b + 1e9));
        let actual = rescaled.select(case);
        let expected = frame.select(case);
        assert_eq!(get_sorted_features(&actual), get_sorted_features(&expected));
        assert_close(get_coefficients(&actual, "a")[0] * 1e-12, get_coefficients(&expected, "a")[0], 1e-4);
        assert_close(get_error(&actual), get_error(&expected), 1e-3);
    });
}

#[test]
fn single_feature_fits_and_no_usable_feature_is_an_error() {
    for_each_case(|frame, case| {
        let one = frame.select(&format!("{case} --features a"));
        assert_eq!(one.selected(), ["a"]);
        assert_contains_all(
            &frame.with_computed("a", |_| 2.0).get_error_message(&format!("{case} --features a")),
            &["constant"],
        );
    });
}

#[test]
fn duplicate_column_keeps_coefficients_bounded() {
    for noise_scale in [0.0, 1e-9] {
        for_each_case(|frame, case| {
            let duplicate = frame
                .get_numbers("a")
                .iter()
                .zip(generate_noise(50, ROW_COUNT))
                .map(|(a, noise)| a + noise_scale * noise);
            let selection = frame.with_numbers("twin", duplicate).select(case);
            assert_finite(&selection);
            // Duplicates split their selection frequency, so neither need be stable. Only a penalty bounds the
            // coefficients of near duplicates.
            let method = selection.method();
            if method != Method::Stability {
                assert_finds_signal(&selection);
            }
            if noise_scale == 0.0
                || matches!(method, Method::Lasso | Method::Ridge | Method::ElasticNet | Method::BestSubset)
            {
                assert!(selection.effects.iter().all(|effect| effect.strength() < 10.0));
            }
        });
    }
}

#[test]
fn zero_weight_equals_deleting_row() {
    for_each_case(|frame, case| {
        let weighted = frame.with_computed("w", |row| f64::from(row % 4 != 1));
        let deleted = frame.select_rows((0..ROW_COUNT).filter(|row| row % 4 != 1));
        for score in ["cv", "bic"] {
            let actual = weighted.select(&format!("{case} --score {score} --weights w"));
            let expected = deleted.select(&format!("{case} --score {score}"));
            assert_same_model(&actual, &expected);
            assert_eq!(actual.rows, expected.rows);
            let get_score =
                |selection: &Selection| selection.path[selection.chosen].score.or(selection.fitted.error);
            assert_close(get_score(&actual).unwrap(), get_score(&expected).unwrap(), 1e-4);
        }
    });
}

#[test]
fn integer_weights_equal_repeated_rows() {
    for_each_case(|frame, case| {
        // Subsamples are drawn row by row, so they distinguish a repeated row from a weighted one.
        if case.ends_with("stability") {
            return;
        }
        let frame = frame.with_folds();
        let case = format!("{case} --fold-column fold");
        let actual =
            frame.with_computed("w", |row| (1 + row % 3) as f64).select(&format!("{case} --weights w"));
        let expected = frame.select_rows((0..ROW_COUNT).flat_map(|row| vec![row; 1 + row % 3])).select(&case);
        assert_same_model(&actual, &expected);
        for (actual, expected) in actual.path.iter().zip(&expected.path) {
            assert_close(actual.lambda.unwrap_or(0.0), expected.lambda.unwrap_or(0.0), 1e-9);
        }
    });
}

#[test]
fn zero_penalty_and_tiny_ridge_give_unpenalized_fit() {
    let zero_penalty_arguments =
        ["a", "b", "c", "d", "e", "f"].map(|name| format!("--penalty-factor {name}=0")).join(" ");
    for family in FAMILIES {
        let frame = Frame::generate_sample(family);
        let expected = frame.select(&format!("--family {family} --method ols")).fitted.train_error;
        for arguments in [&zero_penalty_arguments, "--method ridge --lambda 1e-9"] {
            assert_close(
                frame.select(&format!("--family {family} {arguments}")).fitted.train_error,
                expected,
                1e-7,
            );
        }
    }
}

#[test]
fn non_negative_path_starts_from_strongest_positive_correlation() {
    for family in [Family::Gaussian, Family::Binomial, Family::Poisson] {
        let frame = Frame::generate_sample(family);
        let negate = |name| frame.get_numbers(name).iter().map(|x| -x);
        let flipped = frame.with_numbers("a", negate("a")).with_numbers("b", negate("b"));
        let actual = flipped.select(&format!("--family {family} --non-negative"));
        let expected = flipped.select(&format!("--family {family} --features b"));
        assert_close(actual.path[0].lambda.unwrap(), expected.path[0].lambda.unwrap(), 1e-9);
        assert_eq!(actual.selected()[0], "b");
        assert!(actual.path.iter().flat_map(|point| &point.coefficients[0]).all(|term| term.1 > 0.0));
    }
}

#[test]
fn constant_target_is_an_error_overall_but_not_within_fold() {
    for_each_case(|frame, case| {
        assert_contains_all(
            &frame.with_computed("y", |_| 1.0).get_error_message(case),
            &["\"y\"", "constant"],
        );
        let y = frame.get_numbers("y");
        let nearly_constant =
            frame.with_folds().with_computed("y", |row| if row % 5 == 0 { y[row] } else { 1.0 });
        let selection = nearly_constant.select(&format!("{case} --fold-column fold"));
        assert_finite(&selection);
        assert!(get_error(&selection).is_finite());
    });
}

#[test]
fn class_with_two_rows_is_fitted() {
    for_each_case(|frame, case| {
        let y = frame.get_numbers("y");
        let rare = match case.split_whitespace().nth(1) {
            Some("binomial") => frame.with_computed("y", |row| f64::from(row < 2)),
            Some("multinomial") => frame.with_computed("y", |row| if row < 2 { 7.0 } else { y[row] }),
            _ => return,
        };
        let selection = rare.select(case);
        assert_finite(&selection);
        assert!(get_error(&selection).is_finite());
    });
}

#[test]
fn perfect_separation_gives_finite_coefficients_and_notice() {
    for_each_case(|frame, case| {
        if case.contains("nomial") {
            let a = frame.get_numbers("a");
            let selection = frame.with_computed("y", |row| f64::from(a[row] > 0.0)).select(case);
            assert_finite(&selection);
            assert_eq!(selection.selected()[0], "a");
        }
    });
    let frame = Frame::generate_sample(Family::Binomial);
    let separated = frame.with_computed("y", |row| f64::from(frame.get_numbers("a")[row] > 0.0));
    for arguments in ["--refit", "--method ols"] {
        assert_contains_all(
            &separated.select(arguments).notices.concat(),
            &["separate", "no unpenalised fit"],
        );
    }
}

#[test]
fn fit_is_invariant_to_row_and_column_order() {
    for_each_case(|frame, case| {
        let frame = frame.with_folds();
        let arguments = format!("{case} --fold-column fold");
        let mut shuffled = frame.select_rows((0..ROW_COUNT).map(|row| row * 7 % ROW_COUNT));
        shuffled.0.reverse();
        let actual = shuffled.select(&arguments);
        let expected = frame.select(&arguments);
        assert_same_model(&actual, &expected);
        assert_close(get_error(&actual), get_error(&expected), 1e-3);
    });
}

#[test]
fn folds_are_stratified_when_rows_are_sorted_by_label() {
    let frame = Frame::generate_sample(Family::Binomial);
    let y = frame.get_numbers("y");
    let filter_class = |class: f64| (0..ROW_COUNT).filter(move |&row| y[row] == class);
    let sorted = frame.select_rows(filter_class(0.0).take(90).chain(filter_class(1.0).take(10)));
    // With one positive row in each of the ten folds, the empty model has the same error in all of them.
    assert!(sorted.select("--lambda 100 --folds 10").fitted.error_se.unwrap() < 1e-9);
    assert!(sorted.select("--choose min").held_out.unwrap().auc.unwrap() > 0.7);
    let three_classes =
        Frame::generate_sample(Family::Multinomial).with_computed("y", |row| (row / 280 + row / 290) as f64);
    assert!(
        three_classes.select("--family multinomial --lambda 100 --folds 10").fitted.error_se.unwrap() < 1e-9
    );
}

#[test]
fn duplicate_column_is_reported_as_stand_in() {
    for (family, method) in
        FAMILIES.into_iter().flat_map(|family| [(family, "lasso"), (family, "best-subset")])
    {
        let frame = Frame::generate_sample(family);
        let selection = frame
            .with_numbers("twin", frame.get_numbers("a").to_vec())
            .select(&format!("--family {family} --method {method}"));
        let json = selection.to_json();
        let is_stand_in =
            |feature: &str, duplicate| json["stand_ins"][feature] == serde_json::json!([duplicate]);
        assert!(is_stand_in("a", "twin") || is_stand_in("twin", "a"), "{family} {method}: {selection}");
    }
}

#[test]
fn leaking_column_pair_is_reported() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let with_leak =
        frame.with_computed("rest", |row| frame.get_numbers("y")[row] - frame.get_numbers("c")[row]);
    for method in
        ["lasso", "elastic-net", "ridge", "ols", "best-subset", "forward", "backward", "stepwise", "l0"]
    {
        let selection = with_leak.select(&format!("--method {method}"));
        assert_contains_all(&selection.leak_warning().expect(method), &["rest and c"]);
        assert!(frame.select(&format!("--method {method}")).leak_warning().is_none());
    }
}

#[test]
fn noise_features_are_rarely_selected() {
    let frame = Frame::generate_null(200, 2000);
    for method in ["lasso", "elastic-net", "forward", "stepwise", "l0", "correlation", "stability"] {
        let selection = frame.select(&format!("--method {method} --folds 5"));
        assert!(selection.effects.len() <= 2, "{method}: {:?}", selection.selected());
        assert!(selection.held_out.unwrap().explained.unwrap() < 0.1, "{method}");
    }
}

#[test]
fn result_is_independent_of_thread_count() {
    for_each_case(|frame, case| {
        let frame = frame.with_text("town", |row| ["Ames", "Bern", "Cork"][row % 3]);
        let [one, three] =
            [1, 3].map(|threads| frame.select(&format!("{case} --threads {threads}")).to_json());
        assert_eq!(one, three);
    });
}
