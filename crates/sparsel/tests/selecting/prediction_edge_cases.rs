//! Prediction inputs on which similar tools have failed, for every method and family.

use sparsel::Selection;

use crate::frame::Frame;
use crate::{assert_close, assert_contains_all, for_each_case};

/// Returns the predicted values, or the last class's probabilities, and the concatenated notices.
fn predict_with_notices(selection: &Selection, frame: &Frame) -> (Vec<f64>, String) {
    let mut predictions = selection.model.predict(&frame.to_table()).unwrap();
    (predictions.probabilities.pop().unwrap_or(predictions.values), predictions.notices.concat())
}

/// Returns `frame` with its strongest column replaced by the text `high` or `low`, according to its sign.
fn dichotomize(frame: &Frame, high: &str, low: &str) -> Frame {
    frame.with_text("a", |row| if frame.get_numbers("a")[row] > 0.0 { high } else { low })
}

#[test]
fn prediction_needs_only_selected_columns_in_any_order() {
    for_each_case(|frame, case| {
        let selection = frame.select(case);
        let mut reduced = frame.with_text("extra", |_| "word");
        reduced.0.retain(|column| column.name == "extra" || selection.selected().contains(&column.name));
        reduced.0.reverse();
        let predict = |frame: &Frame| selection.model.predict(&frame.to_table());
        assert_eq!(predict(&reduced).unwrap(), predict(frame).unwrap());
        reduced.0.retain(|column| column.name != "a");
        assert_contains_all(&predict(&reduced).unwrap_err().to_string(), &["\"a\""]);
    });
}

#[test]
fn unseen_level_is_predicted_between_known_levels_and_reported() {
    for_each_case(|frame, case| {
        let selection = dichotomize(frame, "high", "low").select(case);
        let [high, new, low] = ["high", "new", "low"]
            .map(|level| predict_with_notices(&selection, &dichotomize(frame, level, level)));
        assert!(high.0[0] > new.0[0] && new.0[0] > low.0[0]);
        assert_contains_all(&new.1, &["level not seen in training in 300 rows"]);
        assert_eq!(high.1, "");
    });
}

#[test]
fn unseen_person_gets_population_model_and_is_reported() {
    for_each_case(|frame, case| {
        let arguments = format!("{case} --per a --features b --per-features b --keep b");
        let selection = dichotomize(frame, "ann", "bob").select(&arguments);
        let [ann, cy, di] =
            ["ann", "cy", "di"].map(|name| predict_with_notices(&selection, &dichotomize(frame, name, name)));
        // The two personal intercepts are collinear and split their selection frequency, so neither need be stable.
        if selection.model.columns().contains(&"a") {
            assert_contains_all(&cy.1, &["person not seen in training in 300 rows"]);
        } else {
            assert!(case.ends_with("stability"));
        }
        assert_eq!((cy, ann.1.as_str()), (di, ""));
    });
}

#[test]
fn tokens_of_any_script_stay_intact_and_match_in_any_normalization_form() {
    let scripts = [("यह किताब", "यह", "किताब"), ("อาหารอร่อย", "อาหาร", "อร่อย"), ("喜欢电影", "喜欢", "电影")];
    for_each_case(|frame, case| {
        let arguments = format!("{case} --text a --features a");
        for (high, low, word) in scripts {
            let selected = dichotomize(frame, high, low).select(&arguments).selected();
            assert!(selected.contains(&format!("a:{word}")), "{selected:?}");
        }
        let composed = dichotomize(frame, "un café", "un");
        let selection = composed.select(&arguments);
        assert!(selection.selected().contains(&"a:café".into()));
        let decomposed = predict_with_notices(&selection, &dichotomize(frame, "un cafe\u{301}", "un")).0;
        for (&actual, expected) in decomposed.iter().zip(predict_with_notices(&selection, &composed).0) {
            assert_close(actual, expected, 0.0);
        }
    });
}
