//! Seeded random tables, and least squares on their subsets computed independently of the crate.

use std::time::Duration;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsel_core::loss::{Gaussian, Loss};
use sparsel_core::{
    Choice, Data, Feature, Folds, Matrix, Observations, Result, Rule, Scale, Score, Search, Sizes, Strategy,
    Unwatched,
};

pub const STRATEGIES: [Strategy; 5] =
    [Strategy::BestSubset, Strategy::Forward, Strategy::Backward, Strategy::Stepwise, Strategy::L0];

/// The numerical or structural difficulty that a generated table has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scenario {
    Baseline,
    Duplicated,
    Dependent,
    NearlyCollinear,
    Polynomial,
    Grouped,
    KeptAndWeighted,
    Wide,
}

pub const SCENARIOS: [Scenario; 8] = [
    Scenario::Baseline,
    Scenario::Duplicated,
    Scenario::Dependent,
    Scenario::NearlyCollinear,
    Scenario::Polynomial,
    Scenario::Grouped,
    Scenario::KeptAndWeighted,
    Scenario::Wide,
];

#[derive(Clone)]
pub struct Table {
    pub columns: Vec<Vec<f64>>,
    pub features: Vec<Feature>,
    pub target: Vec<f64>,
    pub weights: Vec<f64>,
    random: ChaCha8Rng,
}

/// The weighted mean squared errors and the rank of a reference least-squares fit.
pub struct ReferenceFit {
    pub training_error: f64,
    pub held_out_error: f64,
    pub rank: usize,
}

impl Table {
    /// Generates correlated numeric features. Every third one of the first twelve has an effect on the target.
    pub fn generate_numeric(seed: u64, row_count: usize, feature_count: usize) -> Self {
        let random = ChaCha8Rng::seed_from_u64(seed);
        let weights = vec![1.0; row_count];
        let mut table =
            Self { columns: Vec::new(), features: Vec::new(), target: Vec::new(), weights, random };
        let mut column = table.sample_noise();
        table.target = table.sample_noise();
        for index in 0..feature_count {
            column = combine_columns(&[(0.7, &column), (0.7, &table.sample_noise())]);
            let effect = if index % 3 == 0 && index < 12 { [0.8, -0.6][index % 2] } else { 0.0 };
            table.target = combine_columns(&[(1.0, &table.target), (effect, &column)]);
            table.push_numeric(column.clone());
        }
        table
    }

    /// Generates the table of `scenario`, with ten features or, for `Polynomial`, eight.
    pub fn from_scenario(seed: u64, scenario: Scenario) -> Self {
        let baseline_count =
            if matches!(scenario, Scenario::Baseline | Scenario::KeptAndWeighted | Scenario::Wide) {
                10
            } else {
                7
            };
        let mut table =
            Self::generate_numeric(seed, if scenario == Scenario::Wide { 8 } else { 60 }, baseline_count);
        let x = table.columns.clone();
        let noise = table.sample_noise();
        match scenario {
            Scenario::Baseline | Scenario::Wide => {}
            Scenario::Duplicated => {
                for index in [0, 0, 4] {
                    table.push_numeric(combine_columns(&[(-3.0, &x[index])]));
                }
            }
            Scenario::Dependent => {
                for (a, b) in [(0, 3), (1, 2), (0, 1)] {
                    table.push_numeric(combine_columns(&[(1.0, &x[a]), (-0.5, &x[b])]));
                }
            }
            Scenario::NearlyCollinear => {
                table.target = combine_columns(&[(1.0, &table.target), (1.0, &noise)]);
                table.push_numeric(combine_columns(&[
                    (1.0, &x[1]),
                    (10f64.powi(-3 - (seed % 5) as i32), &noise),
                ]));
                table.push_numeric(combine_columns(&[(1.0, &x[2]), (1e-5, &x[3])]));
                table.push_numeric(x[5].clone());
            }
            Scenario::Polynomial => {
                let x: Vec<f64> = noise.iter().map(|x| 3.0 + x.tanh()).collect();
                table.columns.clear();
                table.features.clear();
                for power in 1..=8 {
                    table.push_numeric(x.iter().map(|x| x.powi(power)).collect());
                }
                for (y, x) in table.target.iter_mut().zip(&x) {
                    *y = 0.1 * *y + (5.0 * x).sin();
                }
            }
            Scenario::Grouped => {
                // The two categories have a level in common, so their joint rank is below the sum of their ranks.
                let first: Vec<usize> = (0..60).map(|row| row * 7 % 11 % 4).collect();
                let second =
                    (0..60).map(|row| if first[row] == 0 { 0 } else { 1 + row * 5 % 13 % 2 }).collect();
                for (y, &level) in table.target.iter_mut().zip(&first) {
                    *y += 0.7 * (level % 3) as f64;
                }
                for codes in [first, second, (0..60).map(|row| row % 7 % 5).collect()] {
                    table.push_category(&codes);
                }
            }
            Scenario::KeptAndWeighted => {
                table.features[2].is_kept = true;
                table.features[7].is_kept = true;
                table.weights = (0..60).map(|row| (row % 7 % 4) as f64).collect();
            }
        }
        table
    }

    pub fn sample_noise(&mut self) -> Vec<f64> {
        let mut sample_normal = || (0..12).map(|_| self.random.random::<f64>()).sum::<f64>() - 6.0;
        self.weights.iter().map(|_| sample_normal()).collect()
    }

    pub fn push_numeric(&mut self, column: Vec<f64>) {
        self.features.push(Feature::new(self.columns.len()..self.columns.len() + 1, Scale::Standard));
        self.columns.push(column);
    }

    pub fn push_category(&mut self, codes: &[usize]) {
        let level_count = codes.iter().max().unwrap() + 1;
        self.features.push(Feature::new(self.columns.len()..self.columns.len() + level_count, Scale::Levels));
        self.columns.extend(
            (0..level_count).map(|level| codes.iter().map(|&code| f64::from(code == level)).collect()),
        );
    }

    pub fn list_rows(&self) -> Vec<u32> {
        (0..self.target.len() as u32).collect()
    }

    pub fn assign_folds(&self, fold_count: usize) -> Folds {
        let mut labels = Vec::from_iter(self.list_rows().iter().map(|row| row % fold_count as u32));
        labels.shuffle(&mut ChaCha8Rng::seed_from_u64(1));
        Folds::new(&self.list_rows(), &labels)
    }

    pub fn build_observations(&self) -> Observations<'static> {
        let mut matrix = Matrix::new(self.target.len());
        for column in &self.columns {
            let (rows, values): (Vec<u32>, Vec<f64>) =
                (0..).zip(column.iter().copied()).filter(|entry| entry.1 != 0.0).unzip();
            matrix.push_sparse(vec![0, rows.len()], rows, values);
        }
        Observations {
            matrix,
            target: self.target.clone(),
            weights: Some(self.weights.clone()),
            offset: None,
        }
    }

    pub fn build_data(&self, loss: impl Loss + 'static) -> Data<'static> {
        Data::new(self.build_observations(), self.features.clone(), Box::new(loss), &self.list_rows(), None)
    }

    /// Runs a least-squares search on all rows.
    pub fn run_search(&self, strategy: Strategy, score: Score, sizes: Sizes) -> Result<Choice> {
        run_procedure(&self.build_data(Gaussian), &self.list_rows(), build_search(strategy, score, sizes))
    }

    pub fn list_kept_features(&self) -> Vec<u32> {
        (0..).zip(&self.features).filter(|(_, feature)| feature.is_kept).map(|(index, _)| index).collect()
    }

    /// Returns every subset that contains the kept features.
    pub fn enumerate_subsets(&self) -> Vec<Vec<u32>> {
        let feature_count = self.features.len() as u32;
        let subsets = (0..1u32 << feature_count)
            .map(|bits| Vec::from_iter((0..feature_count).filter(|feature| bits >> feature & 1 == 1)));
        subsets.filter(|subset| self.list_kept_features().iter().all(|kept| subset.contains(kept))).collect()
    }

    /// Fits `subset` without `held_out_rows`, by Gram–Schmidt with reorthogonalisation.
    pub fn fit_reference(&self, subset: &[u32], held_out_rows: &[u32]) -> ReferenceFit {
        let mask_weights = |is_held_out| -> Vec<f64> {
            let mask =
                |(row, weight): (u32, &f64)| weight * f64::from(held_out_rows.contains(&row) == is_held_out);
            (0..).zip(&self.weights).map(mask).collect()
        };
        let training_weights = mask_weights(false);
        let held_out_weights = mask_weights(true);
        let compute_mean_product = |a: &[f64], b: &[f64], weights: &[f64]| {
            (0..a.len()).map(|row| weights[row] * a[row] * b[row]).sum::<f64>() / weights.iter().sum::<f64>()
        };
        let orthogonalize = |column: &[f64], basis: &[Vec<f64>]| {
            let project_out = |residual: Vec<f64>, unit: &Vec<f64>| {
                combine_columns(&[
                    (1.0, &residual),
                    (-compute_mean_product(&residual, unit, &training_weights), unit),
                ])
            };
            basis.iter().chain(basis).fold(column.to_vec(), project_out)
        };
        let mut basis = vec![vec![1.0; self.target.len()]];
        for column in
            subset.iter().flat_map(|&feature| &self.columns[self.features[feature as usize].columns.clone()])
        {
            let residual = orthogonalize(column, &basis);
            let mean_square = compute_mean_product(&residual, &residual, &training_weights);
            if mean_square > 1e-18 * compute_mean_product(column, column, &training_weights) {
                basis.push(combine_columns(&[(mean_square.sqrt().recip(), &residual)]));
            }
        }
        let residual = orthogonalize(&self.target, &basis);
        let training_error = compute_mean_product(&residual, &residual, &training_weights);
        let held_out_error = compute_mean_product(&residual, &residual, &held_out_weights);
        ReferenceFit { training_error, held_out_error, rank: basis.len() - 1 }
    }

    pub fn compute_error(&self, subset: &[u32]) -> f64 {
        self.fit_reference(subset, &[]).training_error
    }

    /// Returns AIC or BIC, given the `penalty` for each degree of freedom as a function of the number of rows.
    pub fn compute_criterion(&self, subset: &[u32], penalty: fn(f64) -> f64) -> f64 {
        let row_count = self.weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
        let ReferenceFit { training_error, rank, .. } = self.fit_reference(subset, &[]);
        let degrees = (rank + 1) as f64;
        if degrees < row_count {
            row_count * training_error.ln() + penalty(row_count) * degrees
        } else {
            f64::INFINITY
        }
    }

    pub fn compute_cross_validated_error(&self, subset: &[u32], folds: &Folds) -> f64 {
        let sum_weights = |rows: &[u32]| rows.iter().map(|&row| self.weights[row as usize]).sum::<f64>();
        let held_out_sets =
            (0..folds.fold_count()).map(|fold| folds.split(&self.list_rows(), fold).held_out_rows);
        held_out_sets
            .map(|held_out_rows| {
                sum_weights(&held_out_rows) * self.fit_reference(subset, &held_out_rows).held_out_error
            })
            .sum::<f64>()
            / sum_weights(&self.list_rows())
    }
}

pub fn combine_columns(terms: &[(f64, &Vec<f64>)]) -> Vec<f64> {
    (0..terms[0].1.len()).map(|row| terms.iter().map(|(factor, column)| factor * column[row]).sum()).collect()
}

pub fn build_search(strategy: Strategy, score: Score, sizes: Sizes) -> Search {
    Search { strategy, score, sizes, time_limit: Duration::from_secs(3600) }
}

pub fn run_procedure(data: &Data, rows: &[u32], search: Search) -> Result<Choice> {
    search.procedure(Rule::Minimum).run(&data.design(rows)?, &Unwatched)
}

pub fn list_path_subsets(choice: &Choice) -> Vec<Vec<u32>> {
    choice.path.points.iter().map(|point| point.features.clone()).collect()
}

pub fn find_minimum(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::INFINITY, f64::min)
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, context: impl std::fmt::Debug) {
    assert!((actual - expected).abs() <= 2e-6 * expected.abs(), "{context:?}: {actual} is not {expected}");
}
