//! Time limits, interruptions, invalid requests and ill-conditioned data.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use sparsel_core::loss::{Gaussian, Multinomial};
use sparsel_core::{
    Data, Error, InformationCriterion, Moments, Monitor, Note, Rule, Score, Search, Sizes, Strategy,
};

use crate::table::{
    STRATEGIES, Scenario, Table, assert_close, build_search, combine_columns, find_minimum,
    list_path_subsets, run_procedure,
};

/// Cancels after this number of polls.
struct CancelAfterPolls(AtomicUsize);

impl Monitor for CancelAfterPolls {
    fn cancelled(&self) -> bool {
        self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, |remaining| remaining.checked_sub(1)).is_err()
    }
}

fn get_error_message(table: &Table, strategy: Strategy, sizes: Sizes) -> String {
    table.run_search(strategy, Score::Fit, sizes).unwrap_err().to_string()
}

#[test]
fn gap_of_interrupted_search_bounds_the_optimum() {
    let table = Table::generate_numeric(1, 70, 44);
    let data = table.build_data(Gaussian);
    let rows = table.list_rows();
    let search = build_search(Strategy::BestSubset, Score::Fit, Sizes::UpTo(20));
    let optimal = run_procedure(&data, &rows, search).unwrap().path.points;
    for poll_count in [0, 60, 75] {
        let path = search
            .procedure(Rule::Minimum)
            .run(&data.design(&rows).unwrap(), &CancelAfterPolls(poll_count.into()))
            .unwrap()
            .path;
        assert!(matches!(&path.notes[..], [Note::Other(note)] if note.contains("interrupted")));
        assert_eq!(path.points.len(), optimal.len());
        for (point, optimal) in path.points.iter().zip(&optimal) {
            assert!(point.train_error * (1.0 - point.gap.unwrap()) <= optimal.train_error * (1.0 + 1e-9));
            assert_eq!(point.certified, point.gap == Some(0.0));
        }
    }
}

#[test]
fn only_exact_search_returns_a_model_when_cross_validation_is_interrupted() {
    let table = Table::generate_numeric(2, 400, 300);
    let data = table.build_data(Gaussian);
    let folds = table.assign_folds(5);
    let run_interrupted = |strategy| {
        let search = build_search(strategy, Score::Folds(&folds), Sizes::Automatic);
        search
            .procedure(Rule::OneStandardError)
            .run(&data.design(&table.list_rows()).unwrap(), &CancelAfterPolls(5.into()))
    };
    assert_eq!(run_interrupted(Strategy::Forward).unwrap_err(), Error::Cancelled);
    let choice = run_interrupted(Strategy::BestSubset).unwrap();
    assert_eq!(choice.model.features, [0, 3, 6, 9]);
    assert!(choice.model.gap.unwrap() > 0.0 && choice.errors[choice.chosen_index].is_some());
}

#[test]
fn timed_out_search_adds_a_note() {
    let table = Table::generate_numeric(3, 50, 600);
    let time_limited = Search {
        time_limit: Duration::from_millis(50),
        ..build_search(Strategy::BestSubset, Score::Fit, Sizes::Exactly(12))
    };
    let choice = run_procedure(&table.build_data(Gaussian), &table.list_rows(), time_limited).unwrap();
    assert_eq!((choice.model.features.len(), choice.model.certified), (12, false));
    assert!(choice.model.gap.unwrap() > 0.0);
    assert!(matches!(&choice.path.notes[..], [Note::Other(note)] if note.contains("time limit")));
}

#[test]
fn infeasible_request_error_names_a_valid_alternative() {
    assert!(
        get_error_message(&Table::from_scenario(1, Scenario::Wide), Strategy::Backward, Sizes::Automatic)
            .contains("forward or l0")
    );
    for strategy in STRATEGIES {
        assert!(
            get_error_message(&Table::from_scenario(1, Scenario::Dependent), strategy, Sizes::Exactly(8))
                .contains("ask for 7 or fewer")
        );
        assert!(
            get_error_message(&Table::from_scenario(1, Scenario::Baseline), strategy, Sizes::Exactly(11))
                .contains("ask for 10 or fewer")
        );
        assert!(
            get_error_message(&Table::from_scenario(1, Scenario::KeptAndWeighted), strategy, Sizes::UpTo(1))
                .contains("ask for 2 or more")
        );
    }
}

#[test]
fn score_function_error_aborts_the_search() {
    let table = Table::from_scenario(1, Scenario::Baseline);
    let failing_score =
        |subset: &[u32]| if subset == [2, 5, 8] { Err(Error::InvalidArgument("no".into())) } else { Ok(1.0) };
    let get_message =
        |score| table.run_search(Strategy::BestSubset, score, Sizes::Automatic).unwrap_err().to_string();
    assert_eq!(get_message(Score::Custom(&failing_score)), "no");
    assert!(get_message(Score::Custom(&|_| Ok(f64::NAN))).contains("NaN"));
}

#[test]
fn perfect_fit_ends_the_path() {
    let mut table = Table::generate_numeric(4, 100, 36);
    table.target = combine_columns(&[(2.0, &table.columns[4]), (-1.0, &table.columns[20])]);
    for strategy in STRATEGIES {
        let run_search = |score, sizes| table.run_search(strategy, score, sizes).unwrap().model.features;
        assert_eq!(
            run_search(Score::Criterion(InformationCriterion::Aic), Sizes::Automatic),
            [4, 20],
            "{strategy:?}"
        );
        assert_eq!(run_search(Score::Fit, Sizes::Exactly(4)), [0, 1, 4, 20], "{strategy:?}");
    }
}

/// Adds `scale` times each of `features` to the target, and returns the tables (reference, dominated).
/// The reference has the original target and marks `features` as kept.
fn add_dominant_features(table: Table, features: &[usize], scale: f64) -> (Table, Table) {
    let mut dominated = table.clone();
    for &feature in features {
        dominated.target = combine_columns(&[(1.0, &dominated.target), (scale, &table.columns[feature])]);
    }
    let mut reference = table;
    for &feature in features {
        reference.features[feature].is_kept = true;
    }
    (reference, dominated)
}

#[test]
fn dominant_features_select_as_if_they_were_kept() {
    for (feature_count, scale) in [(8, 1e6), (8, 1e9), (140, 1e9), (600, 1e9)] {
        let (reference, dominated) =
            add_dominant_features(Table::generate_numeric(9, 240, feature_count), &[2, 7], scale);
        let folds = reference.assign_folds(3);
        for score in
            [Score::Criterion(InformationCriterion::Bic), Score::Folds(&folds), Score::EachFold(&folds)]
        {
            for strategy in STRATEGIES {
                let is_too_slow = match strategy {
                    Strategy::BestSubset | Strategy::Backward => feature_count > 8,
                    _ => feature_count > 8 && strategy == Strategy::L0 && matches!(score, Score::EachFold(_)),
                };
                if is_too_slow {
                    continue;
                }
                let expected = reference.run_search(strategy, score, Sizes::UpTo(5)).unwrap();
                let actual = dominated.run_search(strategy, score, Sizes::UpTo(5)).unwrap();
                let case = (feature_count, scale, strategy);
                assert_eq!(actual.model.features, expected.model.features, "{case:?}");
                assert_eq!(actual.model.certified, strategy == Strategy::BestSubset, "{case:?}");
                assert_close(actual.model.train_error, expected.model.train_error, case);
                if let Some(estimate) = expected.errors[expected.chosen_index] {
                    assert_close(actual.errors[actual.chosen_index].unwrap().error, estimate.error, case);
                }
            }
        }
    }
}

#[test]
fn certificates_beside_a_dominant_feature_match_brute_force() {
    for row_count in [9, 80] {
        let (reference, dominated) =
            add_dominant_features(Table::generate_numeric(10, row_count, 9), &[4], 1e8);
        let choice = dominated.run_search(Strategy::BestSubset, Score::Fit, Sizes::UpTo(5)).unwrap();
        assert_eq!(choice.path.points.len(), 6);
        for point in &choice.path.points[1..] {
            let same_size = reference
                .enumerate_subsets()
                .into_iter()
                .filter(|subset| subset.len() == point.features.len());
            assert_close(
                point.train_error,
                find_minimum(same_size.map(|subset| reference.compute_error(&subset))),
                row_count,
            );
            assert!(point.certified);
        }
    }
}

#[test]
fn moments_certify_nothing_below_their_precision() {
    let (_, table) = add_dominant_features(Table::generate_numeric(11, 80, 6), &[4], 1e8);
    let parts = Moments::compute_for_sets(&table.build_observations(), &[&table.list_rows()]);
    let data = Data::from_moments(parts, table.features.clone());
    for score in [Score::Fit, Score::Criterion(InformationCriterion::Bic)] {
        let choice =
            run_procedure(&data, &[0], build_search(Strategy::BestSubset, score, Sizes::Automatic)).unwrap();
        assert_eq!((choice.model.certified, choice.model.gap), (false, None));
        assert!(matches!(&choice.path.notes[..], [Note::Other(note)] if note.contains("streamed sums")));
    }
}

/// Generates four numeric features, of which the first and last are relevant, and a category of `level_count` levels.
fn generate_wide_category(level_count: usize) -> Table {
    let mut table = Table::generate_numeric(12, 2 * level_count, 4);
    table.push_category(&Vec::from_iter((0..2 * level_count).map(|row| row % level_count)));
    table
}

#[test]
fn category_too_wide_for_the_time_limit_is_skipped_without_a_certificate() {
    let table = generate_wide_category(1200);
    let run_search = |sizes| {
        let bic = build_search(Strategy::BestSubset, Score::Criterion(InformationCriterion::Bic), sizes);
        run_procedure(
            &table.build_data(Gaussian),
            &table.list_rows(),
            Search { time_limit: Duration::from_millis(200), ..bic },
        )
    };
    let choice = run_search(Sizes::Automatic).unwrap();
    assert_eq!((&choice.model.features[..], choice.model.certified), (&[0, 3][..], false));
    assert!(matches!(&choice.path.notes[..], [Note::Other(note)] if note.contains("1199 or more")));
    assert!(run_search(Sizes::Exactly(5)).unwrap_err().to_string().contains("time limit is too short"));
}

#[test]
fn wide_category_polls_for_cancellation_within_one_step() {
    let mut table = generate_wide_category(300);
    let gaussian = table.build_data(Gaussian);
    table.target = table.target.iter().map(|&y| f64::from(y > -0.5) + f64::from(y > 0.5)).collect();
    for data in [gaussian, table.build_data(Multinomial { class_count: 3 })] {
        let design = data.design(&table.list_rows()).unwrap();
        let forward = build_search(Strategy::Forward, Score::Fit, Sizes::UpTo(1));
        let result = forward.procedure(Rule::Minimum).run(&design, &CancelAfterPolls(200.into()));
        assert_eq!(result.unwrap_err(), Error::Cancelled);
    }
}

#[test]
fn path_is_invariant_to_scaling_constant_columns_and_zero_weight_rows() {
    let original = Table::generate_numeric(5, 50, 8);
    let mut perturbed = original.clone();
    for x in &mut perturbed.columns[0] {
        *x *= 1e-12;
    }
    for x in &mut perturbed.columns[3] {
        *x += 1e9;
    }
    perturbed.push_numeric(vec![7.0; 50]);
    for column in perturbed.columns.iter_mut().chain([&mut perturbed.target]) {
        column.extend([40.0, -9.0]);
    }
    perturbed.weights.extend([0.0; 2]);
    for strategy in STRATEGIES {
        let list_subsets = |table: &Table| {
            list_path_subsets(
                &table
                    .run_search(strategy, Score::Criterion(InformationCriterion::Bic), Sizes::Automatic)
                    .unwrap(),
            )
        };
        assert_eq!(list_subsets(&perturbed), list_subsets(&original), "{strategy:?}");
    }
}

#[test]
fn search_accepts_a_single_feature() {
    let table = Table::generate_numeric(6, 60, 1);
    let folds = table.assign_folds(5);
    for strategy in STRATEGIES {
        assert_eq!(
            table.run_search(strategy, Score::Folds(&folds), Sizes::Automatic).unwrap().model.features,
            [0]
        );
    }
}

#[test]
fn pure_noise_selects_at_most_one_feature() {
    let mut table = Table::generate_numeric(7, 100, 2000);
    table.target = table.sample_noise();
    let folds = table.assign_folds(10);
    for strategy in [Strategy::Forward, Strategy::Stepwise, Strategy::L0] {
        assert!(
            table.run_search(strategy, Score::Folds(&folds), Sizes::Automatic).unwrap().model.features.len()
                <= 1
        );
    }
}

#[test]
fn automatic_path_extends_beyond_the_best_size() {
    let mut table = Table::generate_numeric(8, 400, 45);
    let sum = combine_columns(&Vec::from_iter(table.columns[..18].iter().map(|column| (2.0, column))));
    table.target = combine_columns(&[(1.0, &table.target), (1.0, &sum)]);
    let folds = table.assign_folds(4);
    for strategy in STRATEGIES {
        let choice = table.run_search(strategy, Score::Folds(&folds), Sizes::Automatic).unwrap();
        assert!(choice.model.features.starts_with(&Vec::from_iter(0..18)), "{strategy:?}");
        assert!(choice.path.points.len() > choice.chosen_index + 2, "{strategy:?}");
        assert_eq!(choice.model.certified, strategy == Strategy::BestSubset);
    }
}
