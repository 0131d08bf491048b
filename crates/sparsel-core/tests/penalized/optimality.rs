//! Every point of every path satisfies the KKT conditions.

use sparsel_core::{
    Data, Floats, Grid, Matrix, Method, Order, Penalized, Point, Procedure, Rule, SelectionCriterion,
    Unwatched,
};

use crate::problem::{FAMILY_KINDS, FamilyKind, Problem, Shape};

const TALL: Shape = Shape::dense(150, 12, 0.9);
const WIDE: Shape = Shape::dense(30, 400, 0.6);
const MIXED: Shape =
    Shape { row_count: 200, dense_count: 4, sparse_count: 5, category_count: 6, correlation: 0.5 };
const SPARSE: Shape =
    Shape { row_count: 300, dense_count: 1, sparse_count: 500, category_count: 2, correlation: 0.0 };

pub fn fit_last_point(problem: &Problem, method: &Penalized) -> Point {
    let data = problem.build_data(None);
    let procedure =
        Procedure { method, criterion: SelectionCriterion::MethodScore, rule: Rule::Last, refit: false };
    procedure.run(&data.design(&problem.list_rows()).unwrap(), &Unwatched).unwrap().model
}

fn assert_optimal(problem: &Problem, method: &Penalized, case: &str) {
    assert_optimal_on(&problem.build_data(None), problem, method, case);
}

pub fn assert_optimal_on(data: &Data, problem: &Problem, method: &Penalized, case: &str) {
    let design = data.design(&problem.list_rows()).unwrap();
    let path = method.fit_path(&design, &Unwatched).unwrap();
    assert!(path.points.len() > 5, "{case}: a path of {} points", path.points.len());
    let assert_point_optimal = |point: &Point, tolerance: f64| {
        let lambda = point.hyperparameters.lambda.unwrap();
        let alpha = point.hyperparameters.l1_ratio.unwrap();
        let bound = tolerance * lambda * if alpha > 0.0 { alpha } else { 1.0 } + 1e-11;
        let violation = problem.compute_kkt_violation(point, method.non_negative);
        assert!(
            point.certified && violation <= 1.1 * bound,
            "{case}: {violation:e} over {bound:e} at λ = {lambda}"
        );
    };
    for point in &path.points {
        assert_point_optimal(point, method.tolerance);
    }
    assert_point_optimal(
        &method.polish(&design, &path.points[path.points.len() / 2], &mut Vec::new(), &Unwatched).unwrap(),
        1e-8,
    );
}

fn build_elastic_net(l1_ratio: f64) -> Penalized {
    Penalized { l1_ratios: vec![l1_ratio], ..Penalized::default() }
}

#[test]
fn path_is_optimal_for_every_family_shape_and_l1_ratio() {
    for (seed, kind) in (0..).zip(FAMILY_KINDS) {
        for shape in [TALL, WIDE, MIXED, SPARSE] {
            for l1_ratio in [1.0, 0.4, 0.0] {
                assert_optimal(
                    &Problem::new(seed, kind, shape),
                    &build_elastic_net(l1_ratio),
                    &format!("{kind:?} {shape:?} α = {l1_ratio}"),
                );
            }
        }
    }
}

#[test]
fn path_is_optimal_for_every_array_order_and_precision() {
    for (kind, shape) in FAMILY_KINDS.into_iter().flat_map(|kind| [(kind, TALL), (kind, WIDE)]) {
        let mut problem = Problem::new(8, kind, shape);
        for value in problem.columns.iter_mut().flatten() {
            *value = f64::from(*value as f32);
        }
        let row_major_values =
            (0..shape.row_count).flat_map(|row| problem.columns.iter().map(move |column| column[row]));
        for (order, doubles) in
            [(Order::ColumnMajor, problem.columns.concat()), (Order::RowMajor, row_major_values.collect())]
        {
            let singles = Vec::from_iter(doubles.iter().map(|&value| value as f32));
            for values in [Floats::Double(&doubles), Floats::Single(&singles)] {
                let mut matrix = Matrix::new(shape.row_count);
                matrix.push_array(shape.dense_count, order, values);
                let data = problem.build_data_from_matrix(matrix, None);
                for l1_ratio in [1.0, 0.0] {
                    assert_optimal_on(
                        &data,
                        &problem,
                        &build_elastic_net(l1_ratio),
                        &format!("{kind:?} {shape:?} {order:?}"),
                    );
                }
            }
        }
    }
}

#[test]
fn ridge_converges_at_small_lambda_on_collinear_columns() {
    for kind in [FamilyKind::Binomial, FamilyKind::Poisson] {
        let problem = Problem::new(2, kind, Shape::dense(900, 140, 0.999));
        let point =
            fit_last_point(&problem, &Penalized { grid: Grid::Given(vec![1e-8]), ..build_elastic_net(0.0) });
        assert!(point.certified && problem.compute_kkt_violation(&point, false) < 1e-10, "{kind:?}");
    }
}

#[test]
fn kkt_oracle_rejects_nan() {
    for (kind, has_intercept) in FAMILY_KINDS.into_iter().flat_map(|kind| [(kind, true), (kind, false)]) {
        let problem = Problem { has_intercept, ..Problem::new(1, kind, TALL) };
        let mut point =
            fit_last_point(&problem, &Penalized { grid: Grid::Given(vec![0.01]), ..build_elastic_net(1.0) });
        assert!(problem.compute_kkt_violation(&point, false) < 1e-9);
        point.fit.coefficients[0][0].1 = f64::NAN;
        assert!(problem.compute_kkt_violation(&point, false).is_nan(), "{kind:?}");
    }
}

#[test]
fn nan_target_is_never_certified() {
    for (kind, shape) in [FamilyKind::Gaussian, FamilyKind::Poisson]
        .into_iter()
        .flat_map(|kind| [(kind, TALL), (kind, WIDE), (kind, SPARSE)])
    {
        let mut problem = Problem::new(1, kind, shape);
        problem.target[3] = f64::NAN;
        let data = problem.build_data(None);
        let design = data.design(&problem.list_rows()).unwrap();
        for l1_ratio in [1.0, 0.0] {
            let method = Penalized { grid: Grid::Given(vec![0.1, 0.05]), ..build_elastic_net(l1_ratio) };
            let path = method.fit_path(&design, &Unwatched).unwrap();
            assert!(path.points.iter().all(|point| !point.certified), "{kind:?} {shape:?} α = {l1_ratio}");
        }
    }
}

#[test]
fn wide_ridge_is_certified_only_at_the_optimum() {
    // A column on a far larger scale than the rest puts their eigenvalues below the rounding of the closed form.
    for scale in [1.0, 1e5, 1e8] {
        let mut problem = Problem { standardize: false, ..Problem::new(11, FamilyKind::Gaussian, WIDE) };
        problem.columns[0] = problem.columns[0].iter().map(|value| value * scale).collect();
        let data = problem.build_data(None);
        let method = Penalized { grid: Grid::Given(vec![100.0, 10.0, 1.0]), ..build_elastic_net(0.0) };
        for point in method.fit_path(&data.design(&problem.list_rows()).unwrap(), &Unwatched).unwrap().points
        {
            let violation = problem.compute_kkt_violation(&point, false);
            assert!(point.certified && violation < 1e-3, "{violation:e} at scale {scale:e}");
        }
    }
}

#[test]
fn lambda_without_an_intercept_converts_from_glmnet() {
    let problem = Problem { has_intercept: false, ..Problem::new(12, FamilyKind::Gaussian, TALL) };
    let root_mean_square = problem.compute_mean(|row| problem.target[row].powi(2)).sqrt();
    let scale_ratio = problem.compute_standard_deviation(|row| problem.target[row]) / root_mean_square;
    for (glmnet_lambda, glmnet_alpha) in [(2.0, 0.0), (0.5, 0.3), (0.2, 1.0)] {
        let factor = glmnet_alpha + (1.0 - glmnet_alpha) * scale_ratio;
        let method = Penalized {
            grid: Grid::Given(vec![glmnet_lambda * factor]),
            ..build_elastic_net(glmnet_alpha / factor)
        };
        let fit = fit_last_point(&problem, &method).fit;
        // Stationarity of glmnet's objective, whose ridge term is divided by the target's root mean square.
        let residuals = problem.compute_residuals(&fit);
        assert!(!fit.coefficients[0].is_empty());
        for (column, values) in (0..).zip(&problem.columns) {
            let deviation = problem.compute_standard_deviation(|row| values[row]);
            let term = fit.coefficients[0].iter().find(|term| term.0 == column);
            let beta = term.map_or(0.0, |term| term.1 * deviation);
            let smooth_gradient = problem.compute_mean(|row| values[row] * residuals[row][0]) / deviation
                - glmnet_lambda * (1.0 - glmnet_alpha) * beta / root_mean_square;
            let threshold = glmnet_lambda * glmnet_alpha;
            let violation = match term {
                Some(_) => (smooth_gradient - threshold * beta.signum()).abs(),
                None => smooth_gradient.abs() - threshold,
            };
            assert!(violation < 1e-7, "{violation:e} at α = {glmnet_alpha}");
        }
    }
}

#[test]
fn path_converges_when_category_norm_approaches_zero() {
    let shape =
        Shape { row_count: 40, dense_count: 5, sparse_count: 0, category_count: 25, correlation: 0.6 };
    let mut problem = Problem::new(834, FamilyKind::Poisson, shape);
    problem.features[0].is_kept = true;
    let data = problem.build_data(None);
    let path =
        Penalized::default().fit_path(&data.design(&problem.list_rows()).unwrap(), &Unwatched).unwrap();
    assert!(path.points.iter().all(|point| point.certified));
}

#[test]
fn path_is_optimal_with_many_categories() {
    let shape =
        Shape { row_count: 700, dense_count: 2, sparse_count: 40, category_count: 30, correlation: 0.3 };
    for kind in FAMILY_KINDS {
        assert_optimal(&Problem::new(9, kind, shape), &Penalized::default(), &format!("{kind:?}"));
    }
}

#[test]
fn path_is_optimal_on_moments_of_sparse_columns() {
    let shape =
        Shape { row_count: 1200, dense_count: 1, sparse_count: 150, category_count: 2, correlation: 0.0 };
    assert_optimal(&Problem::new(7, FamilyKind::Gaussian, shape), &Penalized::default(), "sparse moments");
}

#[test]
fn path_is_optimal_with_weights_offsets_factors_and_bounds() {
    for (seed, kind) in (10..).zip(FAMILY_KINDS) {
        for (variant, shape) in [TALL, WIDE, MIXED, SPARSE].into_iter().cycle().take(12).enumerate() {
            let mut problem = Problem::new(seed, kind, shape);
            problem.weights = (0..shape.row_count).map(|row| (row % 7) as f64).collect();
            problem.offset = (kind != FamilyKind::Multinomial)
                .then(|| (0..shape.row_count).map(|row| (row % 5) as f64 / 4.0).collect());
            problem.features[0].is_kept = true;
            problem.features[2].penalty_factor = 3.0;
            problem.has_intercept = variant % 3 != 1;
            problem.standardize = variant % 5 != 2;
            let method = Penalized {
                non_negative: variant % 3 == 0,
                ..build_elastic_net([1.0, 0.5, 1.0, 0.0, 1.0][variant % 5])
            };
            assert_optimal(&problem, &method, &format!("{kind:?} variant {variant}"));
        }
    }
}

#[test]
fn path_is_optimal_with_dependent_and_collinear_columns() {
    for (seed, kind) in (20..).zip(FAMILY_KINDS) {
        let mut problem = Problem::new(seed, kind, Shape::dense(120, 10, 0.5));
        let combine =
            |a: &[f64], factor: f64, b: &[f64]| a.iter().zip(b).map(|(a, b)| a + factor * b).collect();
        problem.columns[1] = combine(&problem.columns[0], 1.0, &problem.columns[2]);
        problem.columns[5] = combine(&problem.columns[4], 1e-7, &problem.columns[5]);
        problem.columns[7].fill(3.0);
        assert_optimal(&problem, &Penalized::default(), &format!("{kind:?}"));
    }
}

#[test]
fn duplicate_columns_are_selected_by_precedence() {
    for shape in [TALL, WIDE, SPARSE] {
        for kind in [FamilyKind::Gaussian, FamilyKind::Binomial] {
            let mut problem = Problem::new(3, kind, shape);
            let is_high = |row: usize| problem.columns[0][row] > 0.5;
            problem.target =
                (0..shape.row_count).map(|row| f64::from(is_high(row) || row % 9 == 0)).collect();
            problem.columns[1] = problem.columns[0].iter().map(|x| -2.0 * x).collect();
            problem.features[0].precedence = 1;
            problem.features[1].precedence = 0;
            let features = fit_last_point(
                &problem,
                &Penalized { grid: Grid::Given(vec![0.01]), ..Penalized::default() },
            )
            .features;
            assert!(features.contains(&1) && !features.contains(&0), "{kind:?} {shape:?}: {features:?}");
        }
    }
}

#[test]
fn grid_starts_at_lambda_max() {
    for (kind, non_negative) in FAMILY_KINDS.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let problem = Problem::new(4, kind, TALL);
        let data = problem.build_data(None);
        let method = Penalized { non_negative, ..Penalized::default() };
        let path = method.fit_path(&data.design(&problem.list_rows()).unwrap(), &Unwatched).unwrap();
        assert!(path.points[0].features.is_empty() && !path.points[1].features.is_empty(), "{kind:?}");
    }
}

#[test]
fn size_and_budget_constraints_are_met_exactly() {
    for kind in FAMILY_KINDS {
        let problem = Problem::new(5, kind, Shape::dense(80, 30, 0.7));
        for size in [1, 4, 9] {
            assert_eq!(
                fit_last_point(&problem, &Penalized { grid: Grid::Size(size), ..Penalized::default() })
                    .features
                    .len(),
                size
            );
        }
        for (l1_ratio, power, budget) in [(1.0, 1, 0.4), (0.0, 2, 0.05), (0.0, 2, 1e-9)] {
            let point = fit_last_point(
                &problem,
                &Penalized { grid: Grid::Budget(budget), ..build_elastic_net(l1_ratio) },
            );
            let compute_term = |&(column, beta): &(u32, f64)| {
                (beta * problem.compute_standard_deviation(|row| problem.columns[column as usize][row]))
                    .abs()
                    .powi(power)
            };
            let constraint_value: f64 = point.fit.coefficients.iter().flatten().map(compute_term).sum();
            assert!(
                (constraint_value / budget - 1.0).abs() < 1e-6,
                "{kind:?}: {constraint_value} of {budget}"
            );
        }
    }
}

#[test]
fn fit_is_independent_of_thread_count() {
    for (kind, shape) in [
        (FamilyKind::Gaussian, Shape::dense(9000, 60, 0.5)),
        (FamilyKind::Binomial, Shape::dense(5000, 80, 0.5)),
        (FamilyKind::Gaussian, SPARSE),
    ] {
        let problem = Problem::new(6, kind, shape);
        let fit_on_threads = |thread_count| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(thread_count)
                .build()
                .unwrap()
                .install(|| fit_last_point(&problem, &Penalized::default()))
        };
        assert_eq!(fit_on_threads(1), fit_on_threads(3));
    }
}
