//! Searches under the binomial, multinomial and Poisson losses agree with refitting every subset from scratch.

use sparsel_core::loss::{Binomial, Multinomial, Poisson};
use sparsel_core::{
    Data, Design, InformationCriterion, Note, Point, Score, Sizes, Strategy, Unwatched, refit,
};

use crate::table::{
    STRATEGIES, Table, assert_close, build_search, combine_columns, find_minimum, list_path_subsets,
    run_procedure,
};

/// Returns the data of `table` with its target transformed into two classes, three classes and counts.
fn build_data_for_each_family(table: &Table) -> [Data<'static>; 3] {
    let transform_target = |transform: fn(f64) -> f64| {
        let mut table = table.clone();
        for y in &mut table.target {
            *y = transform(*y);
        }
        table
    };
    [
        transform_target(|y| f64::from(y > 0.0)).build_data(Binomial),
        transform_target(|y| f64::from(y > -0.6) + f64::from(y > 0.6))
            .build_data(Multinomial { class_count: 3 }),
        transform_target(|y| (0.6 * y).exp().floor()).build_data(Poisson),
    ]
}

fn refit_subset(design: &Design, subset: &[u32]) -> Point {
    refit(design, subset, &Unwatched).unwrap().0
}

#[test]
fn exact_search_minimizes_deviance() {
    let mut table = Table::generate_numeric(1, 150, 6);
    table.push_numeric(table.columns[0].clone());
    table.push_category(&Vec::from_iter((0..150).map(|row| row % 3)));
    let rows = table.list_rows();
    for data in build_data_for_each_family(&table) {
        let design = data.design(&rows).unwrap();
        let refits: Vec<Point> =
            table.enumerate_subsets().iter().map(|subset| refit_subset(&design, subset)).collect();
        let run_search = |score| {
            run_procedure(&data, &rows, build_search(Strategy::BestSubset, score, Sizes::Automatic)).unwrap()
        };
        let points = run_search(Score::Fit).path.points;
        assert_eq!(points.len(), 8);
        for (size, point) in points.iter().enumerate() {
            let minimum = find_minimum(
                refits.iter().filter(|point| point.features.len() == size).map(|point| point.train_error),
            );
            assert_close(point.train_error, minimum, (&data.loss, size));
            assert!(point.certified && !point.features.contains(&6));
        }
        let count_degrees = |point: &Point| {
            (point.features.len() + usize::from(point.features.contains(&7)))
                * data.loss.properties().count_free_responses()
        };
        let compute_aic = |point: &Point| 150.0 * point.train_error + 2.0 * count_degrees(point) as f64;
        assert_close(
            compute_aic(&run_search(Score::Criterion(InformationCriterion::Aic)).model),
            find_minimum(refits.iter().map(compute_aic)),
            &data.loss,
        );
    }
}

#[test]
fn exact_search_minimizes_validation_deviance() {
    let table = Table::generate_numeric(2, 200, 6);
    let rows = table.list_rows();
    let (training_rows, held_out_rows) = rows.split_at(140);
    for data in build_data_for_each_family(&table) {
        let design = data.design(training_rows).unwrap();
        let minimum = find_minimum(table.enumerate_subsets().iter().map(|subset| {
            data.compute_held_out_errors(held_out_rows, &[&refit_subset(&design, subset).fit])[0]
        }));
        let choice = run_procedure(
            &data,
            training_rows,
            build_search(Strategy::BestSubset, Score::Validation(held_out_rows), Sizes::Automatic),
        )
        .unwrap();
        assert_close(choice.errors[choice.chosen_index].unwrap().error, minimum, &data.loss);
    }
}

#[test]
fn screened_steps_match_brute_force() {
    let table = Table::generate_numeric(3, 1000, 24);
    let rows = table.list_rows();
    for data in build_data_for_each_family(&table) {
        let design = data.design(&rows).unwrap();
        let fit_path = |strategy, sizes| {
            run_procedure(&data, &rows, build_search(strategy, Score::Fit, sizes)).unwrap().path.points
        };
        for pair in fit_path(Strategy::Forward, Sizes::UpTo(7)).windows(2) {
            let minimum = find_best_addition_error(
                &design,
                &pair[0].features,
                &list_unselected(&design, &pair[0].features),
            );
            assert_close(pair[1].train_error, minimum, &data.loss);
        }
        for pair in fit_path(Strategy::Backward, Sizes::Automatic)[20..].windows(2) {
            let errors = pair[1].features.iter().map(|&removed| {
                refit_subset(&design, &remove_feature(&pair[1].features, removed)).train_error
            });
            assert_close(pair[0].train_error, find_minimum(errors), &data.loss);
        }
    }
}

/// Generates numeric features, two categories, rare counts and a heavy-tailed column, most with a small effect.
fn generate_mixed_table(seed: u64) -> Table {
    let mut table = Table::generate_numeric(seed, 400, 12);
    for level_count in [3, 5] {
        let codes =
            Vec::from_iter(table.sample_noise().iter().map(|x| (1e3 * x.abs()) as usize % level_count));
        for (y, &code) in table.target.iter_mut().zip(&codes) {
            *y += 0.4 * (code % 2) as f64;
        }
        table.push_category(&codes);
    }
    for index in 0..8 {
        let transform =
            |x: &f64| if index == 0 { 0.2 * x.powi(2).min(6.0).exp2() } else { (x - 0.6).floor().max(0.0) };
        let column = Vec::from_iter(table.sample_noise().iter().map(transform));
        table.target = combine_columns(&[(1.0, &table.target), ([0.3, -0.8, 0.0][index % 3], &column)]);
        table.push_numeric(column);
    }
    table
}

fn remove_feature(subset: &[u32], removed: u32) -> Vec<u32> {
    subset.iter().copied().filter(|&feature| feature != removed).collect()
}

/// Returns the minimum deviance of `subset` with one of `others` added.
fn find_best_addition_error(design: &Design, subset: &[u32], others: &[u32]) -> f64 {
    find_minimum(others.iter().map(|&other| refit_subset(design, &[subset, &[other]].concat()).train_error))
}

fn list_unselected(design: &Design, subset: &[u32]) -> Vec<u32> {
    design.iter_usable_features().filter(|other| !subset.contains(other)).collect()
}

#[test]
fn steps_among_rare_skewed_and_grouped_features_match_brute_force() {
    for table in (0..3).map(generate_mixed_table) {
        let rows = table.list_rows();
        for data in build_data_for_each_family(&table) {
            let design = data.design(&rows).unwrap();
            let fit_path = |strategy| {
                run_procedure(&data, &rows, build_search(strategy, Score::Fit, Sizes::UpTo(10)))
                    .unwrap()
                    .path
                    .points
            };
            for pair in fit_path(Strategy::Forward).windows(2) {
                let minimum = find_best_addition_error(
                    &design,
                    &pair[0].features,
                    &list_unselected(&design, &pair[0].features),
                );
                assert_close(pair[1].train_error, minimum, &data.loss);
            }
            for pair in fit_path(Strategy::Backward).windows(2) {
                let compute_removal_error = |&removed: &u32| {
                    refit_subset(&design, &remove_feature(&pair[1].features, removed)).train_error
                };
                assert_close(
                    pair[0].train_error,
                    find_minimum(pair[1].features.iter().map(compute_removal_error)),
                    &data.loss,
                );
            }
        }
    }
}

#[test]
fn no_swap_lowers_the_deviance_of_an_l0_subset() {
    for table in (3..5).map(generate_mixed_table) {
        let rows = table.list_rows();
        for data in build_data_for_each_family(&table) {
            let design = data.design(&rows).unwrap();
            let choice =
                run_procedure(&data, &rows, build_search(Strategy::L0, Score::Fit, Sizes::UpTo(8))).unwrap();
            for Point { features, train_error, .. } in choice.path.points.iter().step_by(2) {
                assert_close(*train_error, refit_subset(&design, features).train_error, &data.loss);
                let others = list_unselected(&design, features);
                let swap_errors = features.iter().map(|&removed| {
                    find_best_addition_error(&design, &remove_feature(features, removed), &others)
                });
                assert!(find_minimum(swap_errors) > train_error - 1e-6, "{:?} {features:?}", data.loss);
            }
        }
    }
}

/// Generates `feature_count` features: lognormal columns and, depending on `seed`, a near duplicate or a category.
fn generate_skewed_table(seed: u64, feature_count: usize) -> Table {
    let mut table = Table::generate_numeric(seed, 120 + 40 * (seed as usize % 4), 0);
    for index in 0..feature_count {
        let noise = table.sample_noise();
        if index == 1 && seed % 3 == 1 {
            let original = &table.columns[0];
            let scale = (original.iter().map(|x| x * x).sum::<f64>() / original.len() as f64).sqrt();
            table.push_numeric(combine_columns(&[
                (1.0, original),
                (scale * 10f64.powi(-2 - (seed % 4) as i32), &noise),
            ]));
        } else if index == 2 && seed % 3 == 2 {
            table.push_category(&Vec::from_iter(noise.iter().map(|x| (1e3 * x.abs()) as usize % 4)));
        } else {
            let skew = [1.5, 1.0, 0.01, 2.0][(index + seed as usize) % 4];
            table.push_numeric(noise.iter().map(|x| (skew * x).exp_m1() / skew).collect());
        }
        let effect = [0.7, -0.5, 0.0, 0.4, 0.0, 0.0][index % 6];
        table.target = combine_columns(&[(1.0, &table.target), (effect, &noise)]);
    }
    table
}

/// Returns the sizes at which a refit of some move has a lower error than the subset that `strategy` found.
fn find_suboptimal_sizes(data: &Data, rows: &[u32], strategy: Strategy) -> Vec<usize> {
    let design = data.design(rows).unwrap();
    let points =
        run_procedure(data, rows, build_search(strategy, Score::Fit, Sizes::Automatic)).unwrap().path.points;
    let mut suboptimal_sizes = Vec::new();
    for [smaller, larger] in points.array_windows() {
        let removals = larger.features.iter().map(|&feature| remove_feature(&larger.features, feature));
        let (actual, expected) = match strategy {
            Strategy::Backward => (
                smaller,
                find_minimum(removals.map(|remaining| refit_subset(&design, &remaining).train_error)),
            ),
            Strategy::L0 => {
                let others = list_unselected(&design, &larger.features);
                (
                    larger,
                    find_minimum(
                        removals.map(|remaining| find_best_addition_error(&design, &remaining, &others)),
                    ),
                )
            }
            _ => (
                larger,
                find_best_addition_error(
                    &design,
                    &smaller.features,
                    &list_unselected(&design, &smaller.features),
                ),
            ),
        };
        if actual.train_error.is_nan() || actual.train_error > expected + 1e-6 {
            suboptimal_sizes.push(actual.features.len());
        }
    }
    suboptimal_sizes
}

#[test]
fn moves_among_few_candidates_match_brute_force() {
    for seed in 0..24 {
        let table = generate_skewed_table(seed, 5 + seed as usize / 6);
        for data in build_data_for_each_family(&table) {
            for strategy in [Strategy::Forward, Strategy::Backward, Strategy::L0] {
                let suboptimal_sizes = find_suboptimal_sizes(&data, &table.list_rows(), strategy);
                assert_eq!(suboptimal_sizes, [], "{seed} {strategy:?} {:?}", data.loss);
            }
        }
    }
}

#[test]
fn stepwise_among_few_candidates_matches_brute_force() {
    for seed in 24..48 {
        let table = generate_skewed_table(seed, 5 + seed as usize % 4);
        let rows = table.list_rows();
        for data in build_data_for_each_family(&table) {
            let design = data.design(&rows).unwrap();
            let compute_aic = |subset: &[u32]| {
                let degrees = design.sum_ranks(subset) * data.loss.properties().count_free_responses();
                InformationCriterion::Aic.bind(&design)(
                    refit_subset(&design, subset).train_error,
                    degrees as f64,
                    subset.len(),
                )
            };
            let mut subset = Vec::new();
            loop {
                let additions = list_unselected(&design, &subset)
                    .into_iter()
                    .map(|other| [&subset[..], &[other]].concat());
                let moves = subset.iter().map(|&feature| remove_feature(&subset, feature)).chain(additions);
                let scored_moves = moves.map(|next| (compute_aic(&next), next));
                match scored_moves.min_by(|a, b| a.0.total_cmp(&b.0)) {
                    Some((aic, next)) if aic < compute_aic(&subset) => subset = next,
                    _ => break,
                }
            }
            let stepwise = build_search(
                Strategy::Stepwise,
                Score::Criterion(InformationCriterion::Aic),
                Sizes::Automatic,
            );
            let actual = run_procedure(&data, &rows, stepwise).unwrap().model.features;
            assert_close(compute_aic(&actual), compute_aic(&subset), (seed, &data.loss));
        }
    }
}

#[test]
fn quadratic_screening_keeps_best_move_among_outliers_and_near_duplicates() {
    for seed in [4, 5, 7, 10, 19] {
        let table = generate_skewed_table(seed, 11);
        for data in build_data_for_each_family(&table) {
            for strategy in [Strategy::Forward, Strategy::Backward] {
                let suboptimal_sizes = find_suboptimal_sizes(&data, &table.list_rows(), strategy);
                assert_eq!(suboptimal_sizes, [], "{seed} {strategy:?} {:?}", data.loss);
            }
        }
    }
}

#[test]
fn poisson_selection_is_invariant_to_target_scale() {
    let mut counts = Table::generate_numeric(6, 200, 10);
    counts.target = counts.target.iter().map(|y| (1.0 + 0.5 * y).exp().floor()).collect();
    let mut rates = counts.clone();
    rates.target = combine_columns(&[(1e-7, &counts.target)]);
    for strategy in STRATEGIES {
        let [expected, actual] = [&counts, &rates].map(|table| {
            let choice = run_procedure(
                &table.build_data(Poisson),
                &table.list_rows(),
                build_search(strategy, Score::Fit, Sizes::UpTo(5)),
            );
            list_path_subsets(&choice.unwrap())
        });
        assert_eq!(actual, expected, "{strategy:?}");
    }
}

#[test]
fn duplicate_ties_follow_precedence_for_every_thread_count() {
    let mut table = generate_mixed_table(5);
    table.push_numeric(combine_columns(&[(-3.0, &table.columns[0])]));
    let duplicate = table.features.len() as u32 - 1;
    for data in build_data_for_each_family(&table) {
        for strategy in [Strategy::Forward, Strategy::Backward, Strategy::Stepwise, Strategy::L0] {
            let run_on_threads = |thread_count| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
                let bic =
                    build_search(strategy, Score::Criterion(InformationCriterion::Bic), Sizes::Automatic);
                pool.install(|| run_procedure(&data, &table.list_rows(), bic).unwrap())
            };
            let serial = run_on_threads(1);
            let parallel = run_on_threads(3);
            assert_eq!(serial.path, parallel.path);
            let features = &serial.model.features;
            assert!(features.contains(&0) && !features.contains(&duplicate), "{strategy:?} {features:?}");
        }
    }
}

#[test]
fn wide_searches_find_the_true_features() {
    let table = Table::generate_numeric(4, 600, 700);
    for data in build_data_for_each_family(&table) {
        for strategy in [Strategy::Forward, Strategy::Stepwise, Strategy::L0] {
            let choice = run_procedure(
                &data,
                &table.list_rows(),
                build_search(strategy, Score::Fit, Sizes::Exactly(4)),
            )
            .unwrap();
            assert_eq!(choice.model.features, [0, 3, 6, 9], "{strategy:?} {:?}", data.loss);
        }
    }
}

#[test]
fn separation_gives_a_finite_model_and_a_note() {
    let mut table = Table::generate_numeric(5, 60, 5);
    table.target = table.columns[2].iter().map(|&x| f64::from(x > 0.0)).collect();
    let data = table.build_data(Binomial);
    let folds = table.assign_folds(4);
    for strategy in STRATEGIES {
        for score in [Score::Criterion(InformationCriterion::Bic), Score::Folds(&folds)] {
            let choice =
                run_procedure(&data, &table.list_rows(), build_search(strategy, score, Sizes::Automatic))
                    .unwrap();
            assert_eq!(choice.model.features, [2], "{strategy:?}");
            assert!(choice.model.fit.coefficients[0][0].1.is_finite());
            assert!(choice.path.notes.contains(&Note::Separated), "{strategy:?}");
        }
    }
}
