//! Refits, relaxed blends and the limits in which a penalty vanishes.

use sparsel_core::{Grid, Method, Note, Penalized, Point, Refitter, Unwatched, refit};

use crate::optimality::fit_last_point;
use crate::problem::{FAMILY_KINDS, FamilyKind, Problem, Shape};

const MIXED: Shape =
    Shape { row_count: 400, dense_count: 5, sparse_count: 2, category_count: 2, correlation: 0.8 };

/// Whether the residuals of `point` are orthogonal to the columns of its features.
fn is_stationary(problem: &Problem, point: &Point) -> bool {
    let features = point.features.iter().map(|&feature| problem.features[feature as usize].clone()).collect();
    Problem { features, ..problem.clone() }
        .compute_kkt_violation(&Point { hyperparameters: Default::default(), ..point.clone() }, false)
        < 1e-9
}

#[test]
fn reused_refitter_matches_fresh_refit() {
    for kind in FAMILY_KINDS {
        let problem = Problem::new(1, kind, MIXED);
        let data = problem.build_data(None);
        let design = data.design(&problem.list_rows()).unwrap();
        let mut refitter = Refitter::new(&design);
        for subset in [&[0, 3][..], &[], &[1, 2, 8], &[0, 1, 2, 3, 4, 5, 6, 7, 8], &[7]] {
            let (point, notes) = refitter.fit(subset, &Unwatched).unwrap();
            let (expected, _) = refit(&design, subset, &Unwatched).unwrap();
            assert!(notes.is_empty() && point.certified && point.features == subset, "{kind:?} {subset:?}");
            assert!(
                is_stationary(&problem, &point) && is_stationary(&problem, &expected),
                "{kind:?} {subset:?}"
            );
            assert!((point.train_error - expected.train_error).abs() < 1e-10);
        }
    }
}

#[test]
fn linearly_dependent_column_is_dropped() {
    for kind in FAMILY_KINDS {
        let mut problem = Problem::new(2, kind, Shape::dense(200, 4, 0.3));
        problem.columns[3] =
            (0..200).map(|row| problem.columns[0][row] - 0.1 * problem.columns[1][row]).collect();
        let data = problem.build_data(None);
        let (point, notes) =
            refit(&data.design(&problem.list_rows()).unwrap(), &[0, 1, 2, 3], &Unwatched).unwrap();
        assert_eq!((notes, &point.features[..]), (vec![Note::Dependent(3)], &[0, 1, 2][..]));
        assert!(is_stationary(&problem, &point));
    }
}

#[test]
fn likelihood_refit_converges_with_near_duplicate_column() {
    for (distance, size) in [(1e-9, 3), (1e-5, 4)] {
        let mut problem = Problem::new(6, FamilyKind::Binomial, Shape::dense(300, 4, 0.0));
        problem.columns[3] =
            problem.columns[0].iter().zip(&problem.columns[3]).map(|(a, b)| a + distance * b).collect();
        let data = problem.build_data(None);
        let (point, _) =
            refit(&data.design(&problem.list_rows()).unwrap(), &[0, 1, 2, 3], &Unwatched).unwrap();
        assert!(
            point.certified && point.features.len() == size && is_stationary(&problem, &point),
            "{distance}"
        );
    }
}

#[test]
fn separation_is_reported_with_finite_coefficients() {
    for overlap in [0, 60] {
        let mut problem = Problem::new(3, FamilyKind::Binomial, Shape::dense(80, 3, 0.0));
        // With an overlap, only the later rows are predicted perfectly.
        problem.columns[0] = (0..80)
            .map(|row| if row < overlap { 0.0 } else { (problem.target[row] - 0.5) * (1 + row) as f64 })
            .collect();
        let data = problem.build_data(None);
        let (point, notes) =
            refit(&data.design(&problem.list_rows()).unwrap(), &[0, 1, 2], &Unwatched).unwrap();
        assert!(notes == [Note::Separated] && !point.certified, "{overlap}: {notes:?}");
        assert!(point.fit.coefficients[0].iter().all(|term| term.1.is_finite()));
    }
}

#[test]
fn zero_penalty_limit_equals_least_squares() {
    let mut problem = Problem::new(4, FamilyKind::Gaussian, MIXED);
    let tiny_ridge =
        Penalized { l1_ratios: vec![0.0], grid: Grid::Given(vec![1e-11]), ..Penalized::default() };
    assert!(is_stationary(&problem, &fit_last_point(&problem, &tiny_ridge)));
    assert!(is_stationary(
        &problem,
        &fit_last_point(&problem, &Penalized { grid: Grid::Given(vec![0.0]), ..Penalized::default() })
    ));
    for feature in &mut problem.features {
        feature.penalty_factor = 0.0;
    }
    let point = fit_last_point(&problem, &Penalized::default());
    assert!(point.features.len() == problem.features.len() && is_stationary(&problem, &point));
}

#[test]
fn relaxed_path_interpolates_between_lasso_and_refit() {
    for kind in FAMILY_KINDS {
        let problem = Problem::new(5, kind, MIXED);
        let data = problem.build_data(None);
        let method = Penalized { relax: true, grid: Grid::Given(vec![0.1, 0.03]), ..Penalized::default() };
        let path = method.fit_path(&data.design(&problem.list_rows()).unwrap(), &Unwatched).unwrap();
        assert_eq!(path.points.len(), 10);
        for blends in path.points.chunks(5) {
            assert!(
                problem.compute_kkt_violation(&blends[0], false) < 1e-4
                    && is_stationary(&problem, &blends[4]),
                "{kind:?}"
            );
            assert!(blends.is_sorted_by(|a, b| a.train_error >= b.train_error), "{kind:?}");
        }
    }
}
