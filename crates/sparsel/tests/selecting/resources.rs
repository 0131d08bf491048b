//! Degenerate gradients, the memory limit and cancellation.

use std::sync::atomic::{AtomicUsize, Ordering};

use sparsel::{Error, Family, Method, Monitor, Options, Request, Selection, Streaming};

use crate::frame::{Frame, ROW_COUNT, generate_noise};
use crate::{FAMILIES, assert_close, assert_contains_all, assert_same_model, parse_options};

const PENALIZED_METHODS: [&str; 3] = ["lasso", "ridge", "elastic-net"];

/// Selects from the numeric `frame` as a CSV file.
fn select_from_file(frame: &Frame, arguments: &str, stream: Streaming) -> Selection {
    let names = Vec::from_iter(frame.0.iter().map(|column| column.name.as_str()));
    let format_row = |row: usize| {
        Vec::from_iter(names.iter().map(|name| frame.get_numbers(name)[row].to_string())).join(",") + "\n"
    };
    let rows = String::from_iter((0..frame.get_numbers("y").len()).map(format_row));
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("table.csv");
    std::fs::write(&path, names.join(",") + "\n" + &rows).unwrap();
    sparsel::select(&path, &Options { stream: Some(stream), ..parse_options(arguments) }).unwrap()
}

/// Repeats each of `distinct_row_count` rows with every value of the target, so that no column correlates with it.
fn build_balanced_frame(family: Family, distinct_row_count: usize, column_count: usize) -> Frame {
    let class_count = if family == Family::Binomial { 2 } else { 3 };
    let rows = (0..distinct_row_count * class_count).map(|row| row / class_count);
    Frame::generate_null(distinct_row_count, column_count)
        .select_rows(rows)
        .with_computed("y", |row| (row % class_count) as f64)
}

#[test]
fn zero_gradients_select_nothing() {
    for (family, method) in
        FAMILIES.into_iter().flat_map(|family| PENALIZED_METHODS.map(|method| (family, method)))
    {
        for (column_count, stream) in [(5, Streaming::Never), (5, Streaming::Always), (150, Streaming::Never)]
        {
            let frame = build_balanced_frame(family, 20, column_count);
            for extra in ["--choose min", "--score aic", "--non-negative", "--keep x0"] {
                let arguments = format!("--family {family} --method {method} {extra}");
                let selection = select_from_file(&frame, &arguments, stream);
                let case = format!("{arguments}, {column_count} columns, {stream:?}");
                assert!(selection.selected().iter().all(|name| extra.ends_with(name)), "{case}");
                assert!(selection.fitted.certified && selection.fitted.lambda.unwrap() > 0.0, "{case}");
                // The folds fit the null model too, rather than every feature without a penalty.
                if let Some(error) = selection.fitted.error {
                    assert!(error < 1.2 * selection.fitted.train_error, "{case}: {error}");
                    let lasso = select_from_file(&frame, &arguments.replace(method, "lasso"), stream);
                    assert_close(error, lasso.fitted.error.unwrap(), 1e-6);
                }
            }
        }
    }
}

#[test]
fn zero_gradients_in_one_fold_leave_every_error_defined() {
    for (family, method) in
        FAMILIES.into_iter().flat_map(|family| PENALIZED_METHODS.map(|method| (family, method)))
    {
        // Without the last fold, the table is balanced.
        let balanced = build_balanced_frame(family, 24, 4);
        let balanced_row_count = balanced.to_table().row_count;
        let frame = balanced
            .select_rows((0..balanced_row_count).chain([0; 6]))
            .with_computed("fold", |row| if row < balanced_row_count { (row / 6 % 2) as f64 } else { 2.0 });
        let arguments = format!("--family {family} --method {method} --fold-column fold");
        let [loaded, streamed] =
            [Streaming::Never, Streaming::Always].map(|stream| select_from_file(&frame, &arguments, stream));
        assert!(loaded.fitted.certified && streamed.fitted.certified, "{arguments}");
        for (loaded, streamed) in loaded.path.iter().zip(&streamed.path) {
            assert_close(streamed.error.unwrap(), loaded.error.unwrap(), 1e-2);
        }
    }
}

#[test]
fn integer_weights_give_same_lambda_grid_loaded_and_streamed() {
    // The feature count exceeds the row count, but not the total weight.
    let frame = Frame::generate_null(12, 15).with_computed("w", |row| (1 + row % 4) as f64);
    let frame = frame.with_numbers("y", frame.get_numbers("x1").iter().map(|x| (2.0 + x).exp().round()));
    let arguments = "--family poisson --method ridge --weights w --keep x0 --score ebic --tol 1e-7";
    let [loaded, streamed] =
        [Streaming::Never, Streaming::Always].map(|stream| select_from_file(&frame, arguments, stream));
    assert_eq!(loaded.path.len(), streamed.path.len());
    for (loaded, streamed) in loaded.path.iter().zip(&streamed.path) {
        assert_close(streamed.lambda.unwrap(), loaded.lambda.unwrap(), 1e-8);
    }
    assert_eq!(loaded.chosen, streamed.chosen);
}

/// Builds a table whose target depends on the number `a` and on a category `store` of 1,500 levels.
fn build_store_frame() -> Frame {
    const LEVEL_COUNT: usize = 1500;
    let a = generate_noise(1, 6 * LEVEL_COUNT);
    let effects = generate_noise(2, LEVEL_COUNT);
    let y = Vec::from_iter(a.iter().enumerate().map(|(row, a)| a + 3.0 * effects[row % LEVEL_COUNT]));
    Frame::default()
        .with_numbers("a", a)
        .with_numbers("y", y)
        .with_text("store", |row| format!("s{}", row % LEVEL_COUNT))
}

#[test]
fn dense_fit_above_memory_limit_suggests_working_remedies() {
    let frame = build_store_frame();
    let lasso = "--categorical store --memory 0.03 --folds 3";
    for request in ["--method ols", "--method backward", "--refit", "--method ridge --score bic --lambda 1,2"]
    {
        let arguments = format!(
            "{} {request}",
            if request.contains("--score") { lasso.trim_end_matches("--folds 3") } else { lasso }
        );
        let message = frame.get_error_message(&arguments);
        assert_contains_all(&message, &["needs", "--memory allows 30.0 MB", "store", "--ignore"]);
        assert_contains_all(
            &message,
            &[if request == "--refit" { "leave out --refit" } else { "the method lasso" }],
        );
        assert_eq!(frame.select(&arguments.replace("--categorical", "--ignore")).selected(), ["a"]);
    }
    assert_eq!(frame.select(lasso).selected(), ["store", "a"]);
}

#[test]
fn compare_skips_a_method_that_exceeds_the_memory() {
    let table = build_store_frame().to_table();
    let options = parse_options("--categorical store --memory 0.03 --folds 3 --score bic");
    let comparison = Request::new(&table, &options).compare(&[Method::Ols, Method::Lasso]).unwrap();
    assert_eq!(comparison.entries[0].selection.method(), Method::Lasso);
    let [(Method::Ols, reason)] = &comparison.skipped[..] else { panic!("{:?}", comparison.skipped) };
    assert_contains_all(reason, &["--memory allows 30.0 MB"]);
}

#[test]
fn repeated_fits_respect_memory_limit() {
    let frame = build_store_frame();
    for request in
        ["--relax", "--method ols --nested", "--method forward --stability", "--method correlation"]
    {
        assert_contains_all(
            &frame.get_error_message(&format!("--categorical store --memory 0.03 --folds 3 {request}")),
            &["30.0 MB"],
        );
    }
}

#[test]
fn suggested_memory_limit_suffices() {
    let frame = Frame::generate_null(400, 300);
    for request in ["--method lasso --folds 3", "--method ols --folds 3", "--method backward --score bic"] {
        let message = frame.get_error_message(&format!("{request} --memory 0.0015"));
        let (_, gigabytes) = message.split_once("raise --memory to ").unwrap();
        frame.select(&format!("{request} --memory {gigabytes}"));
    }
}

#[test]
fn interactions_above_memory_limit_are_rejected() {
    let message = Frame::generate_null(100, 300).get_error_message("--interactions --memory 0.02");
    assert_contains_all(&message, &["encoding 45,150 columns", "20.0 MB", "--features"]);
}

#[test]
fn optional_moments_and_hessians_are_skipped_above_memory_limit() {
    let frame = Frame::generate_null(600, 300);
    for family in [Family::Gaussian, Family::Binomial] {
        let y = frame
            .get_numbers("y")
            .iter()
            .map(|&y| if family == Family::Gaussian { y } else { f64::from(y > 0.0) });
        let frame = frame.with_numbers("y", y);
        // The moments would take 17 MB, and a Hessian 4.3 MB beside 2 MB of data.
        let arguments = "--lambda 0.001 --score bic";
        assert_same_model(&frame.select(&format!("{arguments} --memory 0.005")), &frame.select(arguments));
    }
}

#[test]
fn folds_above_memory_limit_run_sequentially() {
    let frame = build_store_frame();
    // One least-squares fit reserves 54 MB.
    let arguments = "--categorical store --method ols --folds 3 --threads 3";
    let limited = frame.select(&format!("{arguments} --memory 0.07"));
    let unlimited = frame.select(arguments);
    assert_eq!(limited.fitted.coefficients, unlimited.fitted.coefficients);
    assert_eq!(limited.fitted.error, unlimited.fitted.error);
}

/// Cancels from its `first_cancelled_poll`th poll on.
struct CountingMonitor {
    first_cancelled_poll: usize,
    poll_count: AtomicUsize,
}

impl Monitor for CountingMonitor {
    fn cancelled(&self) -> bool {
        self.poll_count.fetch_add(1, Ordering::Relaxed) >= self.first_cancelled_poll
    }
}

/// Runs `arguments` on one thread, and returns the outcome and the number of cancellation polls.
fn run_counting_polls(
    frame: &Frame,
    arguments: &str,
    first_cancelled_poll: usize,
) -> (sparsel::Result<Selection>, usize) {
    let monitor = CountingMonitor { first_cancelled_poll, poll_count: AtomicUsize::new(0) };
    let table = frame.to_table();
    let options = Options { threads: Some(1), ..parse_options(arguments) };
    let outcome = Request { monitor: &monitor, ..Request::new(&table, &options) }.select();
    (outcome, monitor.poll_count.into_inner())
}

#[test]
fn cancellation_at_any_poll_stops_the_run() {
    let wide = Frame::generate_null(30, 300);
    let [gaussian, multinomial] = [Family::Gaussian, Family::Multinomial].map(Frame::generate_sample);
    let dependent =
        gaussian.with_computed("g", |row| gaussian.get_numbers("a")[row] - gaussian.get_numbers("b")[row]);
    for (frame, arguments) in [
        (&wide, "--method ridge --score ebic"),
        (&wide, "--relax --folds 3"),
        (&dependent, "--method ols"),
        (&multinomial, "--family multinomial --refit --folds 3"),
    ] {
        let (_, poll_count) = run_counting_polls(frame, arguments, usize::MAX);
        for first_cancelled_poll in (0..20).map(|step| step * (poll_count - 1) / 19) {
            let (outcome, _) = run_counting_polls(frame, arguments, first_cancelled_poll);
            assert!(matches!(outcome, Err(Error::Cancelled)), "{arguments} at poll {first_cancelled_poll}");
        }
    }
}

#[test]
fn multinomial_hessian_polls_for_each_class_pair() {
    const CLASS_COUNT: usize = 30;
    let frame = Frame::generate_null(ROW_COUNT, 1).with_text("y", |row| format!("c{}", row % CLASS_COUNT));
    let (outcome, poll_count) =
        run_counting_polls(&frame, "--family multinomial --method ols --score bic", usize::MAX);
    assert!(outcome.is_ok() && poll_count >= CLASS_COUNT * (CLASS_COUNT - 1) / 2, "{poll_count} polls");
}

#[test]
fn interactions_of_many_level_categories_get_a_notice() {
    let frame = Frame::default()
        .with_numbers("y", generate_noise(1, 120))
        .with_text("town", |row| format!("t{}", row % 4))
        .with_text("shop", |row| format!("s{}", row % 5));
    assert_contains_all(
        &frame.select("--interactions").notices.concat(),
        &["built nothing", "town", "--split-levels"],
    );
    assert!(!frame.select("--interactions --split-levels").notices.concat().contains("built nothing"));
}
