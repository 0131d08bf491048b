//! Filters match rankings that are computed directly from their definitions.

use sparsel_core::loss::{Binomial, Gaussian};
use sparsel_core::{
    Choice, Data, Filter, Procedure, Ranking, Rule, SelectionCriterion, Sizes, Unpenalized, Unwatched, refit,
};

use crate::table::{Scenario, Table, assert_close, list_path_subsets};

fn run_filter(data: &Data, table: &Table, filter: Filter, criterion: SelectionCriterion) -> Choice {
    let procedure = Procedure { method: &filter, criterion, rule: Rule::Minimum, refit: false };
    procedure.run(&data.design(&table.list_rows()).unwrap(), &Unwatched).unwrap()
}

fn build_correlation_filter(threshold: Option<f64>) -> Filter<'static> {
    Filter { ranking: Ranking::Correlation, threshold, sizes: Sizes::Automatic, equalizes_chances: false }
}

/// Returns the multiple correlation of `feature` with the target, without `held_out_rows`.
fn compute_correlation(table: &Table, feature: u32, held_out_rows: &[u32]) -> f64 {
    (1.0 - table.fit_reference(&[feature], held_out_rows).training_error
        / table.fit_reference(&[], held_out_rows).training_error)
        .sqrt()
}

fn find_strongest(table: &Table, count: usize, held_out_rows: &[u32]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..10).collect();
    order.sort_by(|&a, &b| {
        compute_correlation(table, b, held_out_rows).total_cmp(&compute_correlation(table, a, held_out_rows))
    });
    order.truncate(count);
    order.sort_unstable();
    order
}

#[test]
fn filter_ranks_by_multiple_correlation_in_every_family() {
    let mut table = Table::from_scenario(1, Scenario::Grouped);
    for y in &mut table.target {
        *y = f64::from(*y > 0.5);
    }
    for data in [table.build_data(Gaussian), table.build_data(Binomial)] {
        let list_subsets = |threshold| {
            list_path_subsets(&run_filter(
                &data,
                &table,
                build_correlation_filter(threshold),
                SelectionCriterion::MethodScore,
            ))
        };
        assert_eq!(
            list_subsets(None),
            Vec::from_iter((0..=10).map(|size| find_strongest(&table, size, &[])))
        );
        assert_eq!(
            list_subsets(Some(0.2)),
            [Vec::from_iter((0..10).filter(|&feature| compute_correlation(&table, feature, &[]) > 0.2))]
        );
    }
}

#[test]
fn each_fold_ranks_on_its_training_rows() {
    let table = Table::from_scenario(2, Scenario::Baseline);
    let folds = table.assign_folds(3);
    let choice = run_filter(
        &table.build_data(Gaussian),
        &table,
        build_correlation_filter(None),
        SelectionCriterion::Folds(&folds),
    );
    for (size, estimate) in choice.errors.iter().enumerate() {
        let held_out_sets = (0..3).map(|fold| folds.split(&table.list_rows(), fold).held_out_rows);
        let errors = held_out_sets.map(|held_out_rows| {
            table.fit_reference(&find_strongest(&table, size, &held_out_rows), &held_out_rows).held_out_error
        });
        assert_close(estimate.unwrap().error, errors.sum::<f64>() / 3.0, size);
    }
}

#[test]
fn threshold_selects_large_standardized_coefficients_and_kept_features() {
    let mut table = Table::from_scenario(3, Scenario::Baseline);
    table.features[8].is_kept = true;
    for x in &mut table.columns[0] {
        *x *= 1e6;
    }
    let data = table.build_data(Gaussian);
    let folds = table.assign_folds(3);
    let full_fit =
        refit(&data.design(&table.list_rows()).unwrap(), &Vec::from_iter(0..10), &Unwatched).unwrap().0.fit;
    let compute_standard_deviation = |x: &[f64]| {
        (x.iter().map(|x| x * x / 60.0).sum::<f64>() - (x.iter().sum::<f64>() / 60.0).powi(2)).sqrt()
    };
    let is_selected = |&&(feature, beta): &&(u32, f64)| {
        feature == 8 || beta.abs() * compute_standard_deviation(&table.columns[feature as usize]) > 0.35
    };
    let expected: Vec<u32> = full_fit.coefficients[0].iter().filter(is_selected).map(|term| term.0).collect();
    let filter = Filter {
        ranking: Ranking::Coefficients(&Unpenalized),
        threshold: Some(0.35),
        sizes: Sizes::Automatic,
        equalizes_chances: true,
    };
    let model = run_filter(&data, &table, filter, SelectionCriterion::Folds(&folds)).model;
    assert!(expected.contains(&0) && expected.len() < 8);
    assert_eq!(model.features, expected);
    assert_close(model.train_error, table.compute_error(&expected), "the refit");
}
