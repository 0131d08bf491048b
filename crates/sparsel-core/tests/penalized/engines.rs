//! Every engine, forced on the same problem, reaches the same optimum.

use sparsel_core::{Grid, HessianStorage, Method, Penalized, Point, RidgeSolver, SolverPlan, Unwatched};

use crate::optimality::assert_optimal_on;
use crate::problem::{FAMILY_KINDS, FamilyKind, Problem, Shape};

const SHAPE: Shape =
    Shape { row_count: 90, dense_count: 20, sparse_count: 40, category_count: 3, correlation: 0.6 };

/// Returns a plan for each engine that can solve a problem of this `kind` and `l1_ratio`.
fn list_plans(kind: FamilyKind, l1_ratio: f64) -> Vec<SolverPlan> {
    let dense = SolverPlan {
        uses_moments: Some(false),
        hessian_storage: Some(HessianStorage::Dense),
        ridge_solver: Some(RidgeSolver::ProximalNewton),
        uses_screening: Some(false),
        splits_path: Some(false),
    };
    let mut plans = vec![dense, SolverPlan { hessian_storage: Some(HessianStorage::MatrixFree), ..dense }];
    plans.push(SolverPlan { splits_path: Some(true), ..dense });
    if l1_ratio > 0.0 {
        plans.push(SolverPlan { uses_screening: Some(true), ..dense });
    } else {
        plans.push(SolverPlan { ridge_solver: Some(RidgeSolver::Subspace), ..dense });
    }
    if kind == FamilyKind::Gaussian {
        plans.push(SolverPlan { uses_moments: Some(true), ..dense });
    }
    if kind == FamilyKind::Gaussian && l1_ratio == 0.0 {
        plans.push(SolverPlan { ridge_solver: Some(RidgeSolver::Kernel), ..dense });
    }
    plans
}

#[test]
fn every_engine_satisfies_the_kkt_conditions_and_agrees_with_the_others() {
    let lambdas = Vec::from_iter((0..16).map(|index| 0.2 * 0.8f64.powi(index)));
    for (kind, l1_ratio) in
        FAMILY_KINDS.into_iter().flat_map(|kind| [1.0, 0.5, 0.0].map(|l1_ratio| (kind, l1_ratio)))
    {
        let problem = Problem::new(3, kind, SHAPE);
        let method = Penalized {
            l1_ratios: vec![l1_ratio],
            grid: Grid::Given(lambdas.clone()),
            tolerance: 1e-7,
            ..Penalized::default()
        };
        let mut paths: Vec<Vec<Point>> = Vec::new();
        for plan in list_plans(kind, l1_ratio) {
            let case = format!("{kind:?}, l1_ratio {l1_ratio}, {plan:?}");
            let mut data = problem.build_data(None);
            data.plan = plan;
            assert_optimal_on(&data, &problem, &method, &case);
            let points =
                method.fit_path(&data.design(&problem.list_rows()).unwrap(), &Unwatched).unwrap().points;
            // Engines round differently, so identical bits would mean that the plan was ignored. Screening need not
            // change any bit.
            assert!(
                plan.uses_screening == Some(true) || !paths.contains(&points),
                "{case} repeats another engine"
            );
            for (actual, expected) in points.iter().zip(paths.first().unwrap_or(&points)) {
                assert!((actual.train_error / expected.train_error - 1.0).abs() < 1e-5, "{case}");
            }
            paths.push(points);
        }
    }
}
