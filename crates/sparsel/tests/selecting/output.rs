//! The text and JSON output of a selection.

use serde_json::json;
use sparsel::Family;

use crate::frame::{Frame, ROW_COUNT, generate_noise};
use crate::{assert_close, assert_contains_all, for_each_case, get_coefficients};

#[test]
fn text_ranks_features_and_reports_error_and_alternative_rule() {
    let selection = Frame::generate_sample(Family::Gaussian).with_computed("same", |_| 1.0).select("");
    let text = selection.to_string();
    assert!(text.starts_with("The lasso selects 2 of 6 features to predict y, from 300 rows.\n"), "{text}");
    assert!(text.find("\n  a ").unwrap() < text.find("\n  b ").unwrap());
    let r_squared = format!("R² {:.3}", selection.to_json()["r_squared"].as_f64().unwrap());
    assert_contains_all(&text, &["████", &r_squared, "10 folds", "--choose min gives", "Set aside same"]);
    assert_contains_all(&selection.text(1), &["and 1 weaker"]);
}

#[test]
fn effect_is_coefficient_times_standard_deviation() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let selection = frame.with_numbers("b", frame.get_numbers("b").iter().map(|b| 1000.0 * b)).select("");
    let compute_moment = |power| {
        frame.get_numbers("b").iter().map(|b| (1000.0 * b).powi(power)).sum::<f64>() / ROW_COUNT as f64
    };
    let expected =
        get_coefficients(&selection, "b")[0] * (compute_moment(2) - compute_moment(1).powi(2)).sqrt();
    assert_close(selection.to_json()["effects"]["b"].as_f64().unwrap(), expected, 1e-9);
}

#[test]
fn positive_class_defaults_to_last_label() {
    let frame = Frame::generate_sample(Family::Binomial);
    let frame = frame.with_text("y", |row| ["healthy", "sick"][frame.get_numbers("y")[row] as usize]);
    let sick = frame.select("--method ols");
    let healthy = frame.select("--method ols --positive Healthy");
    assert_eq!([&sick.to_json()["positive"], &healthy.to_json()["positive"]], ["sick", "healthy"]);
    let coefficient = get_coefficients(&sick, "a")[0];
    assert_close(get_coefficients(&healthy, "a")[0], -coefficient, 1e-7);
    assert_contains_all(
        &sick.to_string(),
        &["whether y is sick", "Odds ratio", &format!("{:.1}", coefficient.exp()), "AUC"],
    );
}

#[test]
fn accuracy_is_reported_with_majority_class_baseline() {
    let frame = Frame::generate_sample(Family::Binomial).with_computed("y", |row| f64::from(row % 10 != 0));
    let selection = frame.select("--test 0.2");
    assert_close(selection.to_json()["test_baseline_accuracy"].as_f64().unwrap(), 0.9, 1e-12);
    assert_contains_all(&selection.to_string(), &["accuracy 90.0% (commonest class 90.0%)"]);
}

#[test]
fn positive_option_fits_one_versus_rest() {
    let frame = Frame::generate_sample(Family::Multinomial);
    let actual = frame.select("--positive 2");
    assert_eq!(actual.to_json()["classes"], json!(["not 2", "2"]));
    assert_eq!(
        actual.fitted,
        frame.with_computed("y", |row| f64::from(frame.get_numbers("y")[row] == 2.0)).select("").fitted
    );
}

#[test]
fn multinomial_json_is_keyed_by_class() {
    let frame = Frame::generate_sample(Family::Multinomial);
    let json = frame
        .with_text("y", |row| ["low", "mid", "high"][frame.get_numbers("y")[row] as usize])
        .select("")
        .to_json();
    assert_eq!(json["family"], "multinomial");
    assert!(json["coefficients"]["high"]["a"].as_f64().unwrap() > 0.0);
    assert!(json["coefficients"]["low"]["a"].as_f64().unwrap() < 0.0);
    assert!(json["intercept"]["mid"].is_f64());
}

#[test]
fn words_are_listed_under_their_associated_class() {
    let frame = Frame::generate_sample(Family::Binomial).with_text("y", |row| ["ham", "spam"][row % 2]);
    let frame = frame.with_text("body", |row| ["see you", "free prize", "lunch", "hello"][row % 4]);
    let text = frame.select("--text body --features body").to_string();
    let find_line = |class| text.lines().find(|line| line.trim_start().starts_with(class)).unwrap();
    assert!(find_line("spam").contains("hello") && find_line("ham").contains("lunch"), "{text}");
}

#[test]
fn personal_effects_are_listed_separately() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let personal_effects = generate_noise(9, 5);
    let frame = frame.with_computed("y", |row| frame.get_numbers("y")[row] + 3.0 * personal_effects[row % 5]);
    let text = frame.with_text("user", |row| format!("u{}", row % 5)).select("--per user").to_string();
    let (population, personal) = text.split_once("Personal departure").unwrap();
    assert!(
        population.contains("\n  a ") && !population.contains("user=") && personal.contains("user=u"),
        "{text}"
    );
}

#[test]
fn error_optimized_by_search_is_labelled() {
    let frame = Frame::generate_sample(Family::Gaussian);
    for (arguments, is_optimized) in
        [("--score cv", false), ("--score cv-each", true), ("--validation 0.3", true)]
    {
        let selection = frame.select(&format!("--method forward {arguments}"));
        assert_eq!(selection.to_string().contains("optimised this error"), is_optimized);
        assert_eq!(selection.to_json()["error_optimized"], is_optimized);
    }
}

#[test]
fn control_characters_in_names_and_labels_are_escaped() {
    const CONTROL_CHARACTERS: &str = "\u{1b}[2J\u{9b}\u{202e}\r";
    for_each_case(|frame, case| {
        let y = frame.get_numbers("y");
        let frame = frame.with_text("town", |row| {
            format!("t{CONTROL_CHARACTERS}{}", (y[row] + frame.get_numbers("c")[row] * 2.0 > 1.0) as u8)
        });
        let mut frame = frame.with_computed("same", |_| 0.0);
        if case.contains("nomial") {
            frame = frame.with_text("y", |row| format!("y{CONTROL_CHARACTERS}{}", y[row]));
        }
        for column in frame.0.iter_mut().filter(|column| column.name != "y") {
            column.name += CONTROL_CHARACTERS;
        }
        let text = frame.select(case).to_string();
        assert!(
            text.contains("a\\u{1b}") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{text:?}"
        );
    });
}
