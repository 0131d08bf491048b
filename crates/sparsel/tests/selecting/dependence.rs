//! Folds, splits and subsamples respect the dependence between rows, and only where it exists.

use sparsel::{Array, Column, Dependence, Family, Request, RowMetadata, Values};

use crate::frame::{Frame, Random, generate_noise};
use crate::{assert_contains_all, assert_same_model, get_sorted_features, parse_options};

/// Generates six visits each of 30 patients, whose features and target are unrelated but nearly constant
/// within a patient.
fn generate_visits(identifier: &str) -> Frame {
    let patients = Frame::generate_null(30, 25).select_rows((0..180).map(|row| row % 30));
    let add_jitter = |(seed, column): (u64, &Column)| {
        let values = patients.get_numbers(&column.name).iter().zip(generate_noise(seed, 180));
        Column::new(&column.name, Values::Numbers(values.map(|(value, z)| value + 0.1 * z).collect()))
    };
    Frame((0..).zip(&patients.0).map(add_jitter).collect())
        .with_computed(identifier, |row| (1000 + row % 30) as f64)
}

fn compute_explained(frame: &Frame, arguments: &str) -> f64 {
    let selection = frame.select(arguments);
    selection.test.or(selection.held_out).unwrap().explained.unwrap()
}

#[test]
fn repeated_identifier_groups_rows() {
    let numbered = generate_visits("PatientID");
    let labelled = numbered.with_text("PatientID", |row| format!("P{:03}", row % 30));
    let classes = numbered.with_text("y", |row| if row % 30 % 2 == 0 { "ill" } else { "well" });
    for frame in [&numbered, &labelled, &classes] {
        let selection = frame.select("");
        assert_eq!(selection.dependence, Some(Dependence::Identifier("PatientID".into())));
        assert_same_model(&selection, &frame.select("--group-column PatientID"));
        assert_contains_all(&selection.to_string(), &["grouped by PatientID", "Set aside PatientID"]);
        assert!(compute_explained(frame, "") < 0.3 && compute_explained(frame, "--independent-rows") > 0.7);
    }
    assert!(compute_explained(&numbered, "--test 0.3 -m ridge") < 0.5);
    assert_eq!(numbered.select("--folds 180").folds, Some(30));
}

#[test]
fn explicit_folds_or_identifier_feature_disable_inference() {
    let frame = generate_visits("subject").with_folds();
    for arguments in ["--independent-rows", "--fold-column fold", "--categorical subject", "--score bic"] {
        let selection = frame.select(arguments);
        assert_eq!(selection.dependence, None, "{arguments}");
        let columns =
            Vec::from_iter((0..selection.columns() as u32).map(|column| selection.column_name(column)));
        assert!(columns.contains(&"subject=1007".to_owned()) && !columns.contains(&"subject".to_owned()));
    }
}

#[test]
fn missing_identifiers_keep_inferred_grouping() {
    let frame = generate_visits("user_id");
    let frame = frame.with_computed("user_id", |row| if row < 4 { f64::NAN } else { (row % 30) as f64 });
    assert_eq!(frame.select("").dependence, Some(Dependence::Identifier("user_id".into())));
}

#[test]
fn uncorrelated_identifier_rarely_groups_rows() {
    let is_grouped = |seed: &u64| {
        let frame = Frame::generate_null(120, 1)
            .with_numbers("y", generate_noise(*seed, 120))
            .with_computed("id", |row| (row / 4) as f64);
        frame.select("-m ols").dependence.is_some()
    };
    assert!((0..100).filter(is_grouped).count() <= 3);
}

#[test]
fn oversampled_rows_are_held_out_together_in_tables_and_arrays() {
    let originals = Frame::generate_null(100, 30).with_computed("y", |row| f64::from(row < 15));
    let frame = originals.select_rows((0..100).chain((0..70).map(|copy| copy % 15)));
    let numbered = frame.with_computed("index", |row| row as f64);
    assert_eq!(numbered.select("").dependence, Some(Dependence::Duplicates));
    let explained = ["", "--independent-rows"].map(|arguments| compute_explained(&frame, arguments));
    assert!(explained[0] < 0.05 && explained[1] > 0.15, "{explained:?}");

    let values = Vec::from_iter((0..30).flat_map(|column| frame.get_numbers(&format!("x{column}")).to_vec()));
    let array = Array::column_major(170, 30, &values).unwrap();
    let options = sparsel::Options { target: None, ..parse_options("") };
    let metadata = RowMetadata { target: frame.0.last().cloned(), ..RowMetadata::default() };
    let selection = Request { row_metadata: metadata, ..Request::new(&array, &options) }.select().unwrap();
    assert_eq!(selection.dependence, Some(Dependence::Duplicates));
    assert_eq!(selection.fitted.error, frame.select("").fitted.error);
}

#[test]
fn chance_duplicates_are_not_grouped() {
    for (seed, row_count, level_counts, rate) in [
        (1, 2000, &[2, 3, 4][..], 0.5),
        (2, 300, &[60], 0.03),
        (3, 500, &[50, 2], 0.02),
        (4, 3000, &[2; 12], 0.3),
        (5, 400, &[5; 4], 0.1),
    ] {
        let mut random = Random::new(seed);
        let mut frame = Frame::default();
        for (index, &level_count) in level_counts.iter().enumerate() {
            let levels = Vec::from_iter(
                (0..row_count).map(|_| (random.draw_uniform() * f64::from(level_count)).floor()),
            );
            // A recoded copy makes the columns as dependent as one-hot encoding does.
            frame = frame
                .with_numbers(&format!("x{index}"), levels.clone())
                .with_numbers(&format!("z{index}"), levels.iter().map(|level| level * level));
        }
        let frame = frame.with_numbers(
            "y",
            Vec::from_iter((0..row_count).map(|_| f64::from(random.draw_uniform() < rate))),
        );
        assert_eq!(frame.select("-m correlation --size 1").dependence, None, "{level_counts:?}");
    }
}

fn generate_random_walk(seed: u64, length: usize) -> Vec<f64> {
    let steps = generate_noise(seed, length).into_iter();
    steps.scan(0.0, |position, step| Some(*position + step).inspect(|&next| *position = next)).collect()
}

#[test]
fn time_series_uses_forward_folds_in_any_row_order() {
    let mut forward_explained = 0.0;
    let mut shuffled_explained = 0.0;
    for seed in (0..100).step_by(20) {
        let walks = (1..=10).fold(Frame::default(), |frame, index| {
            frame.with_numbers(&format!("x{index}"), generate_random_walk(seed + index, 150))
        });
        let shuffled = walks
            .with_numbers("y", generate_random_walk(seed, 150))
            .select_rows((0..150).map(|row| row * 77 % 150));
        let frame = shuffled
            .with_values("day", Values::Dates((0..150).map(|row| f64::from(row * 77 % 150)).collect()));
        let selection = frame.select("");
        assert_eq!(selection.dependence, Some(Dependence::Time("day".into())));
        assert_eq!(
            selection.fitted.error,
            frame.select("--time-column day --features day,x1,x2,x3,x4,x5,x6,x7,x8,x9,x10").fitted.error
        );
        forward_explained += compute_explained(&frame, "") / 5.0;
        shuffled_explained += compute_explained(&frame, "--independent-rows") / 5.0;
    }
    assert!(
        forward_explained < shuffled_explained - 0.25,
        "{forward_explained} against {shuffled_explained}"
    );
}

#[test]
fn date_without_serial_correlation_is_not_a_dependence() {
    let frame = Frame::generate_sample(Family::Gaussian)
        .with_values("day", Values::Dates((0..300).map(f64::from).collect()));
    assert_eq!(frame.select("").dependence, None);
}

#[test]
fn sorting_by_noise_category_does_not_cause_its_selection() {
    // Folds stratified by town and class would reproduce the training rows' chance differences.
    let is_selected = |seed: &u64| {
        let mut random = Random::new(*seed);
        let classes = Vec::from_iter((0..1000).map(|_| f64::from(random.draw_uniform() < 0.5)));
        let frame =
            Frame::default().with_numbers("y", classes).with_text("town", |row| format!("t{}", row / 50));
        !frame.select("--folds 5").selected().is_empty()
    };
    assert!((0..10).filter(is_selected).count() <= 2);
}

#[test]
fn stratified_folds_have_requested_count() {
    for family in [Family::Binomial, Family::Multinomial] {
        let frame = Frame::generate_sample(family).select_rows(0..36);
        for fold_count in [10, 25, 36] {
            assert_eq!(
                frame.select(&format!("--family {family} --folds {fold_count} --lambda 0.1")).folds,
                Some(fold_count)
            );
        }
    }
}

#[test]
fn group_or_time_column_is_reported_as_set_aside() {
    let frame = Frame::generate_sample(Family::Gaussian).with_computed("site", |row| (row % 20) as f64);
    for arguments in ["--group-column SITE", "--time-column site"] {
        assert_eq!(frame.select(arguments).set_aside()[0].column, "site");
    }
    let selection = frame.select("--group-column site --categorical site");
    assert!(selection.set_aside().is_empty() && get_sorted_features(&selection).contains(&"a".to_owned()));
}
