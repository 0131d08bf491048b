//! Searches on which similar tools have failed, in the families other than the Gaussian.

use sparsel::Family;

use crate::frame::Frame;
use crate::{assert_contains_all, get_sorted_features};

const FAMILIES: [Family; 3] = [Family::Binomial, Family::Multinomial, Family::Poisson];

/// Generates a target of `family` and columns that are independent of it.
fn generate_null(family: Family, row_count: usize, column_count: usize) -> Frame {
    Frame::generate_null(row_count, column_count)
        .with_numbers("y", Frame::generate_sample(family).get_numbers("y")[..row_count].to_vec())
}

#[test]
fn size_unreached_in_a_fold_has_no_error() {
    for family in FAMILIES {
        let frame = Frame::generate_sample(family).with_folds();
        let frame = frame.with_computed("only in fold 0", |row| if row % 5 == 0 { row as f64 } else { 0.0 });
        for method in ["best-subset", "forward", "correlation"] {
            let arguments = format!("--family {family} --method {method} --fold-column fold --max-size 7");
            let has_error =
                Vec::from_iter(frame.select(&arguments).path.iter().map(|point| point.error.is_some()));
            assert_eq!(has_error, [true, true, true, true, true, true, true, false], "{arguments}");
        }
    }
}

#[test]
fn ties_break_by_name() {
    for family in FAMILIES {
        let frame = Frame::generate_sample(family);
        let mut with_duplicates = frame.with_numbers("a0", frame.get_numbers("a").to_vec());
        for method in ["best-subset", "forward", "backward", "l0", "correlation"] {
            for _ in 0..2 {
                with_duplicates.0.reverse();
                let arguments = format!("--family {family} --method {method} --size 1");
                assert_eq!(get_sorted_features(&with_duplicates.select(&arguments)), ["a"], "{arguments}");
            }
        }
    }
}

#[test]
fn backward_search_on_wide_data_suggests_other_methods() {
    for family in FAMILIES {
        let message =
            generate_null(family, 30, 40).get_error_message(&format!("--family {family} --method backward"));
        assert_contains_all(&message, &["forward", "l0"]);
    }
}

#[test]
fn exact_search_reports_optimality_gap_at_time_limit() {
    for family in FAMILIES {
        let arguments =
            format!("--family {family} --method best-subset --score fit --size 6 --time-limit 0.2");
        let selection = generate_null(family, 300, 300).select(&arguments);
        assert_eq!(selection.effects.len(), 6);
        assert!(!selection.fitted.certified && selection.fitted.gap.unwrap() > 0.0, "{arguments}");
    }
}

#[test]
fn noise_features_are_rarely_selected() {
    // One sample in about eight holds a chance correlation that cross-validation confirms, so sizes are pooled.
    let mut sizes = Vec::new();
    for family in FAMILIES {
        let frame = generate_null(family, 150, 2000);
        for method in ["lasso", "elastic-net", "forward", "stepwise", "l0", "correlation"] {
            let arguments = format!("--family {family} --method {method} --folds 5");
            let selection = frame.select(&arguments);
            sizes.push(selection.effects.len());
            assert!(selection.held_out.unwrap().explained.unwrap() < 0.1, "{arguments}");
        }
    }
    assert!(sizes.iter().sum::<usize>() <= 2 * sizes.len(), "{sizes:?}");
}

#[test]
fn leaking_category_is_reported() {
    for family in FAMILIES {
        let frame = Frame::generate_sample(family);
        // Each count must be common enough to be a separate level.
        let frame = frame.with_computed("y", |row| frame.get_numbers("y")[row].min(5.0));
        let with_leak = frame.with_text("leak", |row| format!("kind {}", frame.get_numbers("y")[row]));
        for method in ["lasso", "elastic-net", "ols", "best-subset", "forward", "backward", "stepwise", "l0"]
        {
            let arguments = format!("--family {family} --method {method}");
            assert_contains_all(&with_leak.select(&arguments).leak_warning().expect(&arguments), &["leak"]);
            assert!(frame.select(&arguments).leak_warning().is_none(), "{arguments}");
        }
    }
}
