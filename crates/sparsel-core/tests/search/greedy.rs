//! Greedy and swap searches take the steps that refitting every candidate would.

use sparsel_core::loss::Gaussian;
use sparsel_core::{InformationCriterion, Note, Score, Sizes, Strategy};

use crate::table::{
    SCENARIOS, STRATEGIES, Scenario, Table, assert_close, build_search, find_minimum, list_path_subsets,
    run_procedure,
};

fn list_additions(table: &Table, subset: &[u32]) -> Vec<Vec<u32>> {
    let others = (0..table.features.len() as u32).filter(|other| !subset.contains(other));
    others.map(|other| [subset, &[other]].concat()).collect()
}

fn list_removals(table: &Table, subset: &[u32]) -> Vec<Vec<u32>> {
    let removable = subset.iter().filter(|&&feature| !table.features[feature as usize].is_kept);
    removable.map(|removed| subset.iter().copied().filter(|feature| feature != removed).collect()).collect()
}

/// Takes the best move until none lowers `objective`, and returns the final value.
fn run_greedy_descent(
    mut subset: Vec<u32>,
    moves: impl Fn(&[u32]) -> Vec<Vec<u32>>,
    objective: &dyn Fn(&[u32]) -> f64,
) -> f64 {
    loop {
        match moves(&subset).into_iter().min_by(|a, b| objective(a).total_cmp(&objective(b))) {
            Some(next) if objective(&next) < objective(&subset) => subset = next,
            _ => return objective(&subset),
        }
    }
}

#[test]
fn forward_and_backward_steps_match_brute_force() {
    for (scenario, seed) in
        SCENARIOS.into_iter().flat_map(|scenario| (0..6).map(move |seed| (scenario, seed)))
    {
        let table = Table::from_scenario(seed, scenario);
        let find_min_error =
            |moves: Vec<Vec<u32>>| find_minimum(moves.iter().map(|subset| table.compute_error(subset)));
        let fit_path =
            |strategy| table.run_search(strategy, Score::Fit, Sizes::Automatic).unwrap().path.points;
        for pair in fit_path(Strategy::Forward).windows(2) {
            assert_close(
                pair[1].train_error,
                find_min_error(list_additions(&table, &pair[0].features)),
                (scenario, seed),
            );
        }
        if scenario == Scenario::Wide {
            continue;
        }
        for pair in fit_path(Strategy::Backward).windows(2) {
            assert_close(
                pair[0].train_error,
                find_min_error(list_removals(&table, &pair[1].features)),
                (scenario, seed),
            );
        }
    }
}

#[test]
fn searches_stop_when_no_move_improves_the_score() {
    for (scenario, seed) in [Scenario::Baseline, Scenario::Grouped, Scenario::KeptAndWeighted]
        .into_iter()
        .flat_map(|scenario| (0..4).map(move |seed| (scenario, seed)))
    {
        let table = Table::from_scenario(seed, scenario);
        let data = table.build_data(Gaussian);
        let rows = table.list_rows();
        let folds = table.assign_folds(4);
        let (training_rows, held_out_rows) = rows.split_at(40);
        let assert_matches_reference = |score, rows, objective: &dyn Fn(&[u32]) -> f64| {
            let add = |subset: &[u32]| list_additions(&table, subset);
            let drop = |subset: &[u32]| list_removals(&table, subset);
            for (strategy, expected) in [
                (Strategy::Forward, run_greedy_descent(table.list_kept_features(), add, objective)),
                (Strategy::Backward, run_greedy_descent((0..10).collect(), drop, objective)),
                (
                    Strategy::Stepwise,
                    run_greedy_descent(
                        table.list_kept_features(),
                        |subset| [add(subset), drop(subset)].concat(),
                        objective,
                    ),
                ),
            ] {
                let model = run_procedure(&data, rows, build_search(strategy, score, Sizes::Automatic))
                    .unwrap()
                    .model;
                assert_close(objective(&model.features), expected, (scenario, seed, strategy));
                assert_close(model.score.unwrap(), expected, (scenario, seed, strategy));
                assert!(!model.certified);
            }
        };
        let custom = |subset: &[u32]| Ok(table.compute_criterion(subset, f64::ln));
        assert_matches_reference(Score::Criterion(InformationCriterion::Aic), &rows, &|subset| {
            table.compute_criterion(subset, |_| 2.0)
        });
        assert_matches_reference(Score::Validation(held_out_rows), training_rows, &|subset| {
            table.fit_reference(subset, held_out_rows).held_out_error
        });
        assert_matches_reference(Score::EachFold(&folds), &rows, &|subset| {
            table.compute_cross_validated_error(subset, &folds)
        });
        assert_matches_reference(Score::Custom(&custom), &rows, &|subset| {
            table.compute_criterion(subset, f64::ln)
        });
    }
}

#[test]
fn no_swap_improves_an_l0_subset() {
    for scenario in SCENARIOS {
        let table = Table::from_scenario(1, scenario);
        for point in table.run_search(Strategy::L0, Score::Fit, Sizes::Automatic).unwrap().path.points {
            let swaps = list_removals(&table, &point.features)
                .into_iter()
                .flat_map(|remaining| list_additions(&table, &remaining));
            assert!(
                point.train_error
                    <= find_minimum(swaps.map(|subset| table.compute_error(&subset))) * (1.0 + 1e-6),
                "{scenario:?}"
            );
        }
    }
}

#[test]
fn l0_is_never_worse_than_forward() {
    for seed in 0..20 {
        let table = Table::generate_numeric(seed, 30, 40);
        let fit_path =
            |strategy| table.run_search(strategy, Score::Fit, Sizes::UpTo(15)).unwrap().path.points;
        for (l0_point, forward_point) in fit_path(Strategy::L0).iter().zip(fit_path(Strategy::Forward)) {
            assert!(l0_point.train_error <= forward_point.train_error * (1.0 + 1e-9), "{seed}");
        }
    }
}

#[test]
fn wide_searches_find_the_true_features() {
    let mut table = Table::generate_numeric(2, 250, 1500);
    table.push_category(&Vec::from_iter((0..250).map(|row| row % 3)));
    for (row, y) in table.target.iter_mut().enumerate() {
        *y += (row % 3) as f64;
    }
    let folds = table.assign_folds(5);
    for strategy in [Strategy::Forward, Strategy::Stepwise, Strategy::L0] {
        for score in [Score::Criterion(InformationCriterion::Ebic), Score::Folds(&folds)] {
            let model = table.run_search(strategy, score, Sizes::Automatic).unwrap().model;
            assert_eq!(model.features, [0, 3, 6, 9, 1500], "{strategy:?}");
        }
        let model = table.run_search(strategy, Score::EachFold(&folds), Sizes::Exactly(3)).unwrap().model;
        assert_close(
            model.score.unwrap(),
            table.compute_cross_validated_error(&model.features, &folds),
            strategy,
        );
    }
}

#[test]
fn exact_size_matches_same_size_on_path() {
    for (table, strategies) in [
        (Table::generate_numeric(3, 30, 16), &STRATEGIES[..]),
        (Table::generate_numeric(3, 30, 700), &STRATEGIES[3..]),
    ] {
        for &strategy in strategies {
            let range = list_path_subsets(&table.run_search(strategy, Score::Fit, Sizes::UpTo(14)).unwrap());
            for (size, subset) in range.iter().enumerate() {
                let model = table.run_search(strategy, Score::Fit, Sizes::Exactly(size)).unwrap().model;
                assert_eq!(&model.features, subset, "{strategy:?}");
            }
        }
    }
}

#[test]
fn ties_are_broken_by_precedence() {
    let mut table = Table::from_scenario(2, Scenario::Duplicated);
    for feature in &mut table.features {
        feature.precedence = 100 - feature.precedence;
    }
    for strategy in STRATEGIES {
        let choice = table.run_search(strategy, Score::Fit, Sizes::Automatic).unwrap();
        assert_eq!(choice.model.features, [1, 2, 3, 5, 6, 8, 9], "{strategy:?}");
        assert!(
            list_path_subsets(&choice).concat().iter().all(|feature| ![0, 4, 7].contains(feature)),
            "{strategy:?}"
        );
        assert_eq!(choice.path.notes.contains(&Note::Dependent(7)), strategy == Strategy::Backward);
    }
}

#[test]
fn backward_retains_all_relevant_features() {
    let mut table = Table::generate_numeric(4, 200, 5);
    for (row, y) in table.target.iter_mut().enumerate() {
        *y += table.columns.iter().map(|x| 3.0 * x[row]).sum::<f64>();
    }
    let model = table
        .run_search(Strategy::Backward, Score::Criterion(InformationCriterion::Bic), Sizes::Automatic)
        .unwrap()
        .model;
    assert_eq!(model.features, [0, 1, 2, 3, 4]);
}

#[test]
fn rejected_subsets_report_errors_of_actual_subsets() {
    let table = Table::from_scenario(5, Scenario::Baseline);
    let sizes_and_errors: Vec<_> = table
        .enumerate_subsets()
        .into_iter()
        .map(|subset| (subset.len(), table.compute_error(&subset)))
        .collect();
    for strategy in STRATEGIES {
        let rejected_subsets =
            table.run_search(strategy, Score::Fit, Sizes::Automatic).unwrap().path.rejected_subsets;
        let is_enumerated = |&(size, error): &(usize, f64)| {
            sizes_and_errors.iter().any(|entry| entry.0 == size && (entry.1 - error).abs() < 1e-9)
        };
        assert!(rejected_subsets.len() > 20 && rejected_subsets.iter().all(is_enumerated), "{strategy:?}");
    }
}

#[test]
fn backward_steps_among_many_features_match_brute_force() {
    let table = Table::generate_numeric(11, 130, 100);
    let subsets =
        list_path_subsets(&table.run_search(Strategy::Backward, Score::Fit, Sizes::Automatic).unwrap());
    for size in [100, 70, 30] {
        let remove_feature =
            |removed| Vec::from_iter(subsets[size].iter().copied().filter(|&feature| feature != removed));
        let best =
            find_minimum(subsets[size].iter().map(|&removed| table.compute_error(&remove_feature(removed))));
        assert_close(table.compute_error(&subsets[size - 1]), best, size);
    }
}
