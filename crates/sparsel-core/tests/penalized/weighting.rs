//! Penalty weights that depend on the target are computed inside each fold.

use std::sync::{Arc, Mutex};

use sparsel_core::{
    Design, Folds, Grid, Monitor, Penalized, PenaltyWeighting, PenaltyWeights, Procedure, Result, Rule,
    SelectionCriterion, Unwatched,
};

use crate::optimality::fit_last_point;
use crate::problem::{FamilyKind, Problem, Shape};

/// Divides each feature's penalty by its absolute covariance with the target, and records the rows that it sees.
#[derive(Debug, Default)]
struct MarginalWeighting {
    row_sets: Mutex<Vec<Vec<u32>>>,
}

impl PenaltyWeighting for MarginalWeighting {
    fn compute_weights(&self, design: &Design, _monitor: &dyn Monitor) -> Result<PenaltyWeights> {
        self.row_sets.lock().unwrap().push(design.rows().to_vec());
        Ok(PenaltyWeights::with_multipliers(design, |feature| {
            design.target_products()[feature].abs().recip()
        }))
    }
}

fn build_method(weighting: Arc<MarginalWeighting>) -> Penalized {
    Penalized { weighting, grid: Grid::Given(vec![0.3]), ..Penalized::default() }
}

#[test]
fn weighted_fit_is_optimal_under_the_same_penalty_factors() {
    let mut problem = Problem::new(1, FamilyKind::Gaussian, Shape::dense(80, 10, 0.3));
    let point = fit_last_point(&problem, &build_method(Arc::default()));
    assert!(problem.compute_kkt_violation(&point, false) > 1e-2);

    let target_mean = problem.compute_mean(|row| problem.target[row]);
    let compute_factor = |column: &Vec<f64>| {
        problem.compute_standard_deviation(|row| column[row])
            / problem.compute_mean(|row| column[row] * (problem.target[row] - target_mean)).abs()
    };
    let factors = Vec::from_iter(problem.columns.iter().map(compute_factor));
    for (feature, factor) in problem.features.iter_mut().zip(factors) {
        feature.penalty_factor = factor;
    }
    assert!(problem.compute_kkt_violation(&point, false) < 1e-8);
}

#[test]
fn each_fold_is_weighted_by_its_training_rows() {
    let problem = Problem::new(2, FamilyKind::Gaussian, Shape::dense(60, 8, 0.3));
    let rows = problem.list_rows();
    let folds = Folds::new(&rows, &Vec::from_iter(rows.iter().map(|row| row % 3)));
    let data = problem.build_data(Some(&folds));
    let weighting = Arc::new(MarginalWeighting::default());
    let method = build_method(weighting.clone());
    let procedure = Procedure {
        method: &method,
        criterion: SelectionCriterion::Folds(&folds),
        rule: Rule::Minimum,
        refit: false,
    };
    let choice = procedure.run(&data.design(&rows).unwrap(), &Unwatched).unwrap();

    for (fold, (_, fit)) in choice.held_out_fits.iter().enumerate() {
        let training_rows = folds.split(&rows, fold).training_rows;
        assert!(weighting.row_sets.lock().unwrap().contains(&training_rows));
        // The same fit results when the held-out rows have no weight at all.
        let mut subproblem = problem.clone();
        subproblem.weights = rows.iter().map(|row| f64::from(training_rows.contains(row))).collect();
        let expected = fit_last_point(&subproblem, &build_method(Arc::default())).fit;
        assert!((fit.intercepts[0] - expected.intercepts[0]).abs() < 1e-2);
        assert_eq!(fit.coefficients[0].len(), expected.coefficients[0].len());
    }
    assert_eq!(choice.held_out_fits.len(), 3);
}
