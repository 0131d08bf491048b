//! Exact search equals brute force.

use sparsel_core::loss::Gaussian;
use sparsel_core::{Data, InformationCriterion, Moments, Score, Sizes, Strategy::BestSubset};

use crate::table::{
    SCENARIOS, Scenario, Table, assert_close, build_search, combine_columns, find_minimum, list_path_subsets,
    run_procedure,
};

fn generate_tables(seed_count: u64) -> impl Iterator<Item = ((Scenario, u64), Table)> {
    SCENARIOS.into_iter().flat_map(move |scenario| {
        (0..seed_count).map(move |seed| ((scenario, seed), Table::from_scenario(seed, scenario)))
    })
}

#[test]
fn best_subset_of_every_size_matches_brute_force() {
    for (case, table) in generate_tables(10) {
        let scored_subsets: Vec<_> = table
            .enumerate_subsets()
            .into_iter()
            .map(|subset| (table.compute_error(&subset), subset))
            .collect();
        let points = table.run_search(BestSubset, Score::Fit, Sizes::Automatic).unwrap().path.points;
        for (size, point) in (table.list_kept_features().len()..).zip(&points) {
            let minimum = find_minimum(
                scored_subsets.iter().filter(|(_, subset)| subset.len() == size).map(|&(error, _)| error),
            );
            assert_eq!(
                (point.features.len(), point.certified, point.gap),
                (size, true, Some(0.0)),
                "{case:?}"
            );
            assert_close(table.compute_error(&point.features), minimum, (case, size));
            assert_close(point.train_error, minimum, (case, size));
        }
        let compute_rank = |subset: &[u32]| table.fit_reference(subset, &[]).rank;
        let full_rank = compute_rank(&scored_subsets.last().unwrap().1).min(table.target.len() - 2);
        assert_eq!(compute_rank(&points.last().unwrap().features), full_rank, "{case:?}");
    }
}

#[test]
fn pruned_search_matches_enumeration() {
    for seed in 0..6 {
        let mut table = Table::generate_numeric(seed, [14, 24, 40][seed as usize % 3], 14);
        table.push_numeric(combine_columns(&[(1.0, &table.columns[0]), (2.0, &table.columns[5])]));
        table.push_numeric(table.columns[3].clone());
        let rows = table.list_rows();
        let sizes = Sizes::UpTo(11);
        // Validating on the training rows gives the training error, without its bound.
        let [pruned, enumerated] = [Score::Fit, Score::Validation(&rows)]
            .map(|score| table.run_search(BestSubset, score, sizes).unwrap());
        assert_eq!(pruned.path.points.len(), 12);
        for (pruned, enumerated) in pruned.path.points.iter().zip(&enumerated.path.points) {
            assert_close(pruned.train_error, enumerated.train_error, seed);
        }
    }
}

#[test]
fn criteria_are_minimized_over_all_subsets() {
    let penalties =
        [(InformationCriterion::Aic, (|_| 2.0) as fn(f64) -> f64), (InformationCriterion::Bic, f64::ln)];
    for ((case, table), (criterion, penalty)) in
        generate_tables(6).flat_map(|entry| penalties.map(|penalty| (entry.clone(), penalty)))
    {
        let model =
            table.run_search(BestSubset, Score::Criterion(criterion), Sizes::Automatic).unwrap().model;
        let minimum = find_minimum(
            table.enumerate_subsets().iter().map(|subset| table.compute_criterion(subset, penalty)),
        );
        assert!(
            (table.compute_criterion(&model.features, penalty) - minimum).abs() < 1e-4 && model.certified,
            "{case:?}"
        );
        assert!((model.score.unwrap() - minimum).abs() < 1e-4, "{case:?}");
    }
}

#[test]
fn size_penalties_are_minimized_over_all_subsets() {
    let compute_log_subset_count =
        |size: usize| (0..size).map(|k| ((10 - k) as f64 / (k + 1) as f64).ln()).sum::<f64>();
    for (seed, scenario) in (0..12).zip([Scenario::Baseline, Scenario::Grouped].into_iter().cycle()) {
        let table = Table::from_scenario(seed, scenario);
        let l0 = |subset: &[u32]| table.compute_error(subset) + 0.03 * subset.len() as f64;
        let ebic = |subset: &[u32]| {
            table.compute_criterion(subset, f64::ln) + 2.0 * compute_log_subset_count(subset.len())
        };
        for (criterion, objective) in [
            (InformationCriterion::L0(0.03), &l0 as &dyn Fn(&[u32]) -> f64),
            (InformationCriterion::Ebic, &ebic),
        ] {
            let model =
                table.run_search(BestSubset, Score::Criterion(criterion), Sizes::Automatic).unwrap().model;
            assert_close(
                objective(&model.features),
                find_minimum(table.enumerate_subsets().iter().map(|subset| objective(subset))),
                seed,
            );
        }
    }
}

#[test]
fn held_out_and_custom_scores_are_minimized_over_all_subsets() {
    for scenario in [Scenario::Baseline, Scenario::Dependent, Scenario::Grouped, Scenario::KeptAndWeighted] {
        let table = Table::from_scenario(3, scenario);
        let data = table.build_data(Gaussian);
        let rows = table.list_rows();
        let folds = table.assign_folds(3);
        let (training_rows, held_out_rows) = rows.split_at(40);
        let non_monotone_score = |subset: &[u32]| {
            subset.iter().map(|&feature| f64::from(feature * feature + 1)).sum::<f64>().sin()
        };
        let assert_matches_brute_force = |score, rows, objective: &dyn Fn(&[u32]) -> f64| {
            let model =
                run_procedure(&data, rows, build_search(BestSubset, score, Sizes::Automatic)).unwrap().model;
            let minimum = find_minimum(table.enumerate_subsets().iter().map(|subset| objective(subset)));
            assert_close(objective(&model.features), minimum, scenario);
            assert_close(model.score.unwrap(), minimum, scenario);
            assert!(model.certified);
        };
        let custom = |subset: &[u32]| Ok(non_monotone_score(subset));
        assert_matches_brute_force(Score::Validation(held_out_rows), training_rows, &|subset| {
            table.fit_reference(subset, held_out_rows).held_out_error
        });
        assert_matches_brute_force(Score::EachFold(&folds), &rows, &|subset| {
            table.compute_cross_validated_error(subset, &folds)
        });
        assert_matches_brute_force(Score::Custom(&custom), &rows, &non_monotone_score);
    }
}

#[test]
fn cross_validation_repeats_the_search_in_each_fold() {
    let table = Table::from_scenario(4, Scenario::Baseline);
    let folds = table.assign_folds(3);
    let choice = table.run_search(BestSubset, Score::Folds(&folds), Sizes::UpTo(4)).unwrap();
    for (size, estimate) in choice.errors.iter().enumerate() {
        let compute_fold_error = |fold| {
            let held_out_rows = folds.split(&table.list_rows(), fold).held_out_rows;
            let fits = table
                .enumerate_subsets()
                .into_iter()
                .filter(|subset| subset.len() == size)
                .map(|subset| table.fit_reference(&subset, &held_out_rows));
            fits.min_by(|a, b| a.training_error.total_cmp(&b.training_error)).unwrap().held_out_error
        };
        assert_close(estimate.unwrap().error, (0..3).map(compute_fold_error).sum::<f64>() / 3.0, size);
    }
}

/// Returns the adjusted error as the manual defines it, for up to 20 features of up to 4 degrees of freedom.
fn compute_adjusted_error(table: &Table, subset: &[u32]) -> f64 {
    const CRITICAL_VALUES: [f64; 4] = [3.841459, 5.991465, 7.814728, 9.487729];
    let compute_excess = |&feature: &u32| {
        let extra_degrees = table.features[feature as usize].columns.len().saturating_sub(2);
        (extra_degrees as f64).max((CRITICAL_VALUES[extra_degrees] - CRITICAL_VALUES[0]) / 2.0)
    };
    let excess: f64 = subset.iter().map(compute_excess).sum();
    let residual_degrees = (table.target.len() - 1 - subset.len()) as f64;
    table.compute_error(subset) * (residual_degrees / (residual_degrees - excess)).powi(2)
}

#[test]
fn certified_subsets_minimize_the_adjusted_error() {
    let mut changed_path_count = 0;
    for seed in 0..10 {
        let table = Table::from_scenario(seed, Scenario::Grouped);
        let all_subsets = table.enumerate_subsets();
        let errors = Vec::from_iter(all_subsets.iter().map(|subset| compute_adjusted_error(&table, subset)));
        let choice = table.run_search(BestSubset, Score::AdjustedFit, Sizes::Automatic).unwrap();
        for point in &choice.path.points {
            let scored_subsets = all_subsets.iter().zip(&errors);
            let same_size = scored_subsets.filter(|(subset, _)| subset.len() == point.features.len());
            let expected = find_minimum(same_size.map(|(_, &error)| error));
            assert_close(compute_adjusted_error(&table, &point.features), expected, seed);
            assert_close(point.train_error, table.compute_error(&point.features), seed);
            assert!(point.certified);
        }
        let unadjusted = table.run_search(BestSubset, Score::Fit, Sizes::Automatic).unwrap();
        changed_path_count += usize::from(list_path_subsets(&choice) != list_path_subsets(&unadjusted));
    }
    assert!(changed_path_count > 5);
}

#[test]
fn path_is_independent_of_thread_count() {
    let mut table = Table::generate_numeric(5, 80, 30);
    for index in 0..4 {
        table.push_numeric(table.columns[3 * index].clone());
    }
    let fit_on_threads = |thread_count, score| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        pool.install(|| table.run_search(BestSubset, score, Sizes::Automatic).unwrap().path)
    };
    for score in [Score::Fit, Score::Criterion(InformationCriterion::Aic)] {
        let expected = fit_on_threads(1, score);
        assert!(expected.points.iter().flat_map(|point| &point.features).all(|&feature| feature < 30));
        for thread_count in [2, 3, 8] {
            assert_eq!(fit_on_threads(thread_count, score), expected);
        }
    }
}

#[test]
fn search_from_moments_matches_search_from_rows() {
    let table = Table::from_scenario(6, Scenario::Dependent);
    let parts = Moments::compute_for_sets(&table.build_observations(), &[&table.list_rows()]);
    let streamed = run_procedure(
        &Data::from_moments(parts, table.features.clone()),
        &[0],
        build_search(BestSubset, Score::Fit, Sizes::Automatic),
    );
    let from_rows = table.run_search(BestSubset, Score::Fit, Sizes::Automatic);
    assert_eq!(list_path_subsets(&streamed.unwrap()), list_path_subsets(&from_rows.unwrap()));
}
