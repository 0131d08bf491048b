//! Behaviour specific to subset searches.

use std::sync::atomic::{AtomicBool, Ordering};

use sparsel::{Error, Family, Monitor, Request};

use crate::frame::Frame;
use crate::{FAMILIES, assert_contains_all, get_sorted_features, parse_options};

const SEARCHES: [&str; 5] = ["best-subset", "forward", "backward", "stepwise", "l0"];

#[test]
fn fixed_size_gives_same_subset_as_size_range() {
    for (family, method) in FAMILIES.into_iter().flat_map(|family| SEARCHES.map(|method| (family, method))) {
        let frame = Frame::generate_sample(family);
        let case = format!("--family {family} --method {method}");
        let range = frame.select(&format!("{case} --score fit --max-size 5"));
        for size in [2, 3] {
            let in_range = range.path.iter().find(|point| point.features.len() == size).unwrap();
            assert_eq!(
                frame.select(&format!("{case} --size {size}")).fitted.features,
                in_range.features,
                "{case}"
            );
        }
    }
}

#[test]
fn criteria_do_not_select_saturated_model() {
    for (row_count, column_count) in [(10, 9), (10, 12), (20, 24)] {
        let frame = Frame::generate_null(row_count, column_count);
        for method in ["best-subset", "forward", "stepwise", "l0", "correlation", "lasso", "lasso --relax"] {
            for score in ["aic", "bic", "ebic"] {
                let selection = frame.select(&format!("--method {method} --score {score}"));
                assert!(2 * selection.effects.len() <= row_count, "{method} {score}: {selection}");
            }
        }
    }
}

#[test]
fn saturation_guard_gives_notice() {
    let wide = Frame::generate_null(30, 300);
    let tall = Frame::generate_null(300, 30);
    for method in ["forward", "lasso", "ridge", "elastic-net --l1-ratio 0.3,0.9"] {
        let arguments = format!("--method {method} --score aic");
        let selection = wide.select(&arguments);
        assert_contains_all(&selection.notices.concat(), &["AIC", "15 degrees", "--score cv"]);
        assert!(selection.fitted.train_error > 1e-5 && selection.options.max_size.is_none(), "{method}");
        assert!(tall.select(&arguments).notices.is_empty());
    }
    assert_eq!(wide.select("--method forward --score aic --size 20").effects.len(), 20);
}

#[test]
fn size_unreached_in_a_fold_has_no_error() {
    let frame = Frame::generate_sample(Family::Gaussian).with_folds();
    let frame = frame.with_computed("only in fold 0", |row| if row % 5 == 0 { row as f64 } else { 0.0 });
    for method in ["best-subset", "forward", "correlation"] {
        let path = frame.select(&format!("--method {method} --fold-column fold --max-size 7")).path;
        assert_eq!(
            Vec::from_iter(path.iter().map(|point| point.error.is_some())),
            [true, true, true, true, true, true, true, false]
        );
    }
}

#[test]
fn backward_search_keeps_all_informative_features() {
    for (family, score) in
        FAMILIES.into_iter().flat_map(|family| ["cv", "cv-each", "bic"].map(|score| (family, score)))
    {
        let arguments = format!("--family {family} --method backward --score {score} --features a,b");
        assert_eq!(
            get_sorted_features(&Frame::generate_sample(family).select(&arguments)),
            ["a", "b"],
            "{arguments}"
        );
    }
}

#[test]
fn infeasible_requests_suggest_other_methods() {
    let wide = Frame::generate_null(20, 40);
    assert_contains_all(&wide.get_error_message("--method backward"), &["forward", "l0"]);
    assert_contains_all(&wide.get_error_message("--method ols"), &["lasso"]);
    assert_contains_all(&wide.get_error_message("--method forward --size 30"), &["30"]);
}

#[test]
fn ties_break_by_name() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let with_duplicates = frame
        .with_numbers("A twin", frame.get_numbers("a").to_vec())
        .with_numbers("a0", frame.get_numbers("a").to_vec());
    let mut reversed = with_duplicates.clone();
    reversed.0.reverse();
    for method in SEARCHES.into_iter().chain(["correlation"]) {
        for frame in [&with_duplicates, &reversed] {
            assert_eq!(frame.select(&format!("--method {method} --size 1")).selected(), ["a"], "{method}");
        }
    }
}

#[test]
fn exact_search_reports_optimality_gap_at_time_limit() {
    let selection =
        Frame::generate_null(400, 300).select("--method best-subset --score fit --size 20 --time-limit 0.2");
    assert_eq!(selection.effects.len(), 20);
    assert!(!selection.fitted.certified && selection.fitted.gap.unwrap() > 0.0);
    assert_contains_all(&selection.to_string(), &["cut short", "--time-limit"]);
}

/// Cancels as soon as there is progress.
#[derive(Default)]
struct CancelOnProgress(AtomicBool);

impl Monitor for CancelOnProgress {
    fn advance(&self, _steps: u64) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[test]
fn cancellation_returns_incumbent_of_exact_search_and_aborts_other_methods() {
    let table = Frame::generate_null(400, 300).to_table();
    let run = |arguments| {
        Request { monitor: &CancelOnProgress::default(), ..Request::new(&table, &parse_options(arguments)) }
            .select()
    };
    for arguments in ["--method best-subset --score fit --size 20", "--method best-subset --size 20 --nested"]
    {
        let selection = run(arguments).unwrap();
        assert!(selection.effects.len() == 20 && selection.fitted.gap.unwrap() > 0.0);
    }
    assert!(matches!(run("--nested"), Err(Error::Cancelled)));
}

#[test]
fn search_minimizes_custom_score() {
    let table = Frame::generate_sample(Family::Gaussian).to_table();
    let compute_distance = |names: &[String]| {
        let match_count = names.iter().filter(|name| ["c", "e"].contains(&name.as_str())).count();
        Ok(names.len() as f64 - 2.0 * match_count as f64)
    };
    let fail_evaluation = |_: &[String]| Err(Error::InvalidData("evaluation failed".into()));
    for method in SEARCHES {
        let options = parse_options(&format!("--method {method}"));
        let selection =
            Request { score: Some(&compute_distance), ..Request::new(&table, &options) }.select().unwrap();
        assert_eq!(get_sorted_features(&selection), ["c", "e"], "{method}");
        let error =
            Request { score: Some(&fail_evaluation), ..Request::new(&table, &options) }.select().unwrap_err();
        assert_contains_all(&error.to_string(), &["evaluation failed"]);
    }
    let error = Request { score: Some(&compute_distance), ..Request::new(&table, &parse_options("")) }
        .select()
        .unwrap_err();
    assert_contains_all(&error.to_string(), &["score function", "lasso", "forward"]);
}
