//! Folds, cross-validation and moments.

use sparsel_core::{
    Choice, Data, Design, FoldAssigner, Folds, Grid, InformationCriterion, Method, Moments, Penalized,
    Procedure, Rule, SelectionCriterion, Unwatched,
};

use crate::optimality::fit_last_point;
use crate::problem::{FamilyKind, Problem, Shape};

fn assign_folds(problem: &Problem, fold_count: usize) -> Folds {
    let mut assigner = FoldAssigner::with_equal_folds(fold_count, &[problem.target.len() as u64], 1);
    Folds::new(&problem.list_rows(), &Vec::from_iter(problem.target.iter().map(|_| assigner.assign_row(0))))
}

fn cross_validate(design: &Design, method: &Penalized, folds: &Folds) -> Choice {
    Procedure {
        method,
        criterion: SelectionCriterion::Folds(folds),
        rule: Rule::OneStandardError,
        refit: false,
    }
    .run(design, &Unwatched)
    .unwrap()
}

#[test]
fn cross_validation_equals_refitting_without_each_fold() {
    let mixed =
        Shape { row_count: 300, dense_count: 4, sparse_count: 3, category_count: 2, correlation: 0.5 };
    for (shape, fold_count) in [(mixed, 4), (mixed, 23), (Shape::dense(40, 200, 0.5), 4)] {
        let mut problem = Problem::new(1, FamilyKind::Gaussian, shape);
        problem.weights = (0..shape.row_count).map(|row| (1 + row % 3) as f64).collect();
        let folds = assign_folds(&problem, fold_count);
        let method = Penalized { grid: Grid::Given(vec![0.1]), tolerance: 1e-9, ..Penalized::default() };
        let data = problem.build_data(Some(&folds));
        let estimate =
            cross_validate(&data.design(&problem.list_rows()).unwrap(), &method, &folds).errors[0].unwrap();
        let compute_fold_residuals = |fold: usize| {
            let get_weight = |row: usize| {
                if folds.get_fold(row as u32) == Some(fold) { 0.0 } else { problem.weights[row] }
            };
            problem.compute_residuals(
                &fit_last_point(
                    &Problem { weights: (0..shape.row_count).map(get_weight).collect(), ..problem.clone() },
                    &method,
                )
                .fit,
            )
        };
        let residuals: Vec<_> = (0..fold_count).map(compute_fold_residuals).collect();
        let expected =
            problem.compute_mean(|row| residuals[folds.get_fold(row as u32).unwrap()][row][0].powi(2));
        assert!((estimate.error / expected - 1.0).abs() < 1e-7, "{shape:?}: {estimate:?} against {expected}");
    }
}

#[test]
fn fit_from_moments_matches_fit_from_rows() {
    let mut problem = Problem::new(
        2,
        FamilyKind::Gaussian,
        Shape { row_count: 700, dense_count: 6, sparse_count: 2, category_count: 3, correlation: 0.7 },
    );
    for x in &mut problem.columns[0] {
        *x += 1e9;
    }
    let folds = assign_folds(&problem, 5);
    let data = problem.build_data(Some(&folds));
    let compute_fold_moments = |fold: usize| {
        let held_out_rows = folds.split(&problem.list_rows(), fold).held_out_rows;
        let partial_moments = Moments::compute_for_sets(
            data.observations().unwrap(),
            &[&held_out_rows[..9], &[], &held_out_rows[9..]],
        );
        Moments::merge(&partial_moments.iter().collect::<Vec<_>>())
    };
    let streamed = Data::from_moments((0..5).map(compute_fold_moments).collect(), problem.features.clone());
    let parts = [0, 1, 2, 3, 4];
    let from_rows =
        cross_validate(&data.design(&problem.list_rows()).unwrap(), &Penalized::default(), &folds).model;
    let from_moments =
        cross_validate(&streamed.design(&parts).unwrap(), &Penalized::default(), &Folds::new(&parts, &parts))
            .model;
    assert!(from_rows.features.contains(&0) && from_rows.features == from_moments.features);
    for (a, b) in from_rows.fit.coefficients[0].iter().zip(&from_moments.fit.coefficients[0]) {
        assert!((a.1 - b.1).abs() < 1e-9, "{a:?} against {b:?}");
    }
}

#[test]
fn grid_is_extended_while_minimum_is_at_its_end() {
    let mut problem = Problem::new(3, FamilyKind::Gaussian, Shape::dense(200, 8, 0.0));
    problem.target = (0..200).map(|row| problem.target[row] + 1e5 * problem.columns[1][row]).collect();
    let folds = assign_folds(&problem, 5);
    let data = problem.build_data(Some(&folds));
    let design = data.design(&problem.list_rows()).unwrap();
    let choice = cross_validate(&design, &Penalized::default(), &folds);
    assert!(
        choice.path.points.len() > Penalized::default().fit_path(&design, &Unwatched).unwrap().points.len()
    );
    assert!(choice.errors[choice.chosen_index].unwrap().error < 1.5, "the noise has variance 1");
}

#[test]
fn saturated_criterion_does_not_extend_path() {
    let problem = Problem::new(5, FamilyKind::Gaussian, Shape::dense(30, 400, 0.0));
    let data = problem.build_data(None);
    let method = &Penalized::default();
    let design = data.design(&problem.list_rows()).unwrap();
    let criterion = SelectionCriterion::Criterion(InformationCriterion::Aic);
    let choice =
        Procedure { method, criterion, rule: Rule::Minimum, refit: false }.run(&design, &Unwatched).unwrap();
    assert_eq!(choice.path.points.len(), method.fit_path(&design, &Unwatched).unwrap().points.len());
}

#[test]
fn cancelled_pass_caches_no_partial_moments() {
    struct AlwaysCancelled;
    impl sparsel_core::Monitor for AlwaysCancelled {
        fn cancelled(&self) -> bool {
            true
        }
    }
    let problem = Problem::new(6, FamilyKind::Gaussian, Shape::dense(50, 3, 0.0));
    let data = problem.build_data(None);
    assert_eq!(data.precompute_moments(&AlwaysCancelled), Err(sparsel_core::Error::Cancelled));
    assert_eq!(data.design(&problem.list_rows()).unwrap().row_count(), 50);
}

#[test]
fn fold_with_constant_target_has_finite_error() {
    for kind in [FamilyKind::Gaussian, FamilyKind::Binomial] {
        let mut problem = Problem::new(4, kind, Shape::dense(40, 3, 0.0));
        problem.target = (0..40).map(|row| f64::from(row == 7)).collect();
        let folds = assign_folds(&problem, 4);
        let data = problem.build_data(Some(&folds));
        let choice =
            cross_validate(&data.design(&problem.list_rows()).unwrap(), &Penalized::default(), &folds);
        assert!(choice.errors.iter().all(|estimate| estimate.unwrap().error.is_finite()));
    }
}

#[test]
fn forward_folds_train_only_on_earlier_folds() {
    let rows = [0, 1, 2, 3, 4, 5];
    let forward = Folds::new_forward(&rows, &[2, 0, 0, 0, 2, 1]);
    assert_eq!(
        (forward.list_usable_folds(&rows), forward.split(&rows, 1).training_rows),
        (vec![1, 2], vec![1, 2, 3])
    );
}

#[test]
fn large_classifier_recomputes_held_out_fits() {
    let problem = Problem::new(12, FamilyKind::Binomial, Shape::dense(40, 3000, 0.9));
    let rows = problem.list_rows();
    let ridge = Penalized { l1_ratios: vec![0.0], ..Penalized::default() };
    let folds = Folds::new(&rows, &Vec::from_iter(rows.iter().map(|row| row % 4)));
    let data = problem.build_data(Some(&folds));
    let procedure = Procedure {
        method: &ridge,
        criterion: SelectionCriterion::Folds(&folds),
        rule: Rule::Last,
        refit: false,
    };
    let choice = procedure.run(&data.design(&rows).unwrap(), &Unwatched).unwrap();
    let error: f64 = choice
        .held_out_fits
        .iter()
        .map(|(held_out_rows, fit)| data.compute_held_out_errors(held_out_rows, &[fit])[0] / 4.0)
        .sum();
    assert!((error / choice.errors[choice.chosen_index].unwrap().error - 1.0).abs() < 1e-2);
}
