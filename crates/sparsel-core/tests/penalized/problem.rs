//! Seeded random problems, and their optimality conditions computed independently of the crate.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsel_core::loss::{Binomial, Gamma, Gaussian, Loss, Multinomial, Poisson};
use sparsel_core::{Data, Feature, Fit, Folds, Matrix, Observations, Point, Scale};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FamilyKind {
    Gaussian,
    Binomial,
    Poisson,
    Multinomial,
    Gamma,
}

pub const FAMILY_KINDS: [FamilyKind; 5] = [
    FamilyKind::Gaussian,
    FamilyKind::Binomial,
    FamilyKind::Poisson,
    FamilyKind::Multinomial,
    FamilyKind::Gamma,
];

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub row_count: usize,
    pub dense_count: usize,
    pub sparse_count: usize,
    pub category_count: usize,
    pub correlation: f64,
}

impl Shape {
    pub const fn dense(rows: usize, numbers: usize, correlation: f64) -> Self {
        Self { row_count: rows, dense_count: numbers, sparse_count: 0, category_count: 0, correlation }
    }
}

#[derive(Debug, Clone)]
pub struct Problem {
    pub kind: FamilyKind,
    pub columns: Vec<Vec<f64>>,
    pub features: Vec<Feature>,
    pub target: Vec<f64>,
    pub weights: Vec<f64>,
    pub offset: Option<Vec<f64>>,
    pub has_intercept: bool,
    pub standardize: bool,
}

fn sample_normal(random: &mut ChaCha8Rng) -> f64 {
    (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0
}

fn max_or_nan(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { a.max(b) }
}

impl Problem {
    pub fn new(seed: u64, kind: FamilyKind, shape: Shape) -> Self {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let row_count = shape.row_count;
        let mut columns = Vec::new();
        let mut previous = vec![0.0; row_count];
        for index in 0..shape.dense_count {
            let innovation_scale = (1.0 - shape.correlation.powi(2)).sqrt();
            for x in &mut previous {
                *x = shape.correlation * *x + innovation_scale * sample_normal(random);
            }
            columns.push(Vec::from_iter(previous.iter().map(|x| (x + 0.5) * (1 + index % 3) as f64)));
        }
        for index in 0..shape.sparse_count {
            let density = 0.3 / (1.0 + index as f64).sqrt().max(index as f64 / 8.0);
            columns.push((0..row_count).map(|_| f64::from(random.random_bool(density))).collect());
        }
        let mut features = Feature::build_numeric(columns.len());
        for category in 0..shape.category_count {
            let level_count = 2 + category % 5;
            let codes: Vec<usize> = (0..row_count)
                .map(|_| random.random_range(0..level_count).min(random.random_range(0..level_count)))
                .collect();
            features.push(Feature::new(columns.len()..columns.len() + level_count, Scale::Levels));
            columns.extend(
                (0..level_count)
                    .map(|level| Vec::from_iter(codes.iter().map(|&code| f64::from(code == level)))),
            );
        }
        let step = columns.len() / 6 + 1;
        let mut sample_target = |row: usize| {
            let signal: f64 = columns
                .iter()
                .step_by(step)
                .zip([0.6, -0.5].iter().cycle())
                .map(|(x, beta)| beta * x[row])
                .sum();
            let latent = signal + sample_normal(random);
            match kind {
                FamilyKind::Gaussian => 10.0 + latent,
                FamilyKind::Binomial => f64::from(latent > 0.0),
                FamilyKind::Gamma => 1e3 * (0.4 * latent).exp(),
                FamilyKind::Poisson => (0.4 * latent).exp().floor(),
                FamilyKind::Multinomial => f64::from(latent > -0.7) + f64::from(latent > 0.7),
            }
        };
        let target = (0..row_count).map(&mut sample_target).collect();
        Self {
            kind,
            columns,
            features,
            target,
            weights: vec![1.0; row_count],
            offset: None,
            has_intercept: true,
            standardize: true,
        }
    }

    pub fn list_rows(&self) -> Vec<u32> {
        (0..self.target.len() as u32).collect()
    }

    pub fn build_data(&self, folds: Option<&Folds>) -> Data<'static> {
        let mut matrix = Matrix::new(self.target.len());
        for column in &self.columns {
            let (rows, values): (Vec<u32>, Vec<f64>) =
                (0..).zip(column.iter().copied()).filter(|entry| entry.1 != 0.0).unzip();
            matrix.push_sparse(vec![0, rows.len()], rows, values);
        }
        self.build_data_from_matrix(matrix, folds)
    }

    /// Builds the data from a `matrix` that holds the problem's columns.
    pub fn build_data_from_matrix<'a>(&self, matrix: Matrix<'a>, folds: Option<&Folds>) -> Data<'a> {
        let loss: Box<dyn Loss> = match self.kind {
            FamilyKind::Gaussian => Box::new(Gaussian),
            FamilyKind::Binomial => Box::new(Binomial),
            FamilyKind::Gamma => Box::new(Gamma),
            FamilyKind::Poisson => Box::new(Poisson),
            FamilyKind::Multinomial => Box::new(Multinomial { class_count: 3 }),
        };
        let observations = Observations {
            matrix,
            target: self.target.clone(),
            weights: Some(self.weights.clone()),
            offset: self.offset.clone(),
        };
        let mut data = Data::new(observations, self.features.clone(), loss, &self.list_rows(), folds);
        data.has_intercept = self.has_intercept;
        data.standardize = self.standardize;
        data
    }

    pub fn compute_mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        self.weights.iter().enumerate().map(|(row, weight)| weight * value(row)).sum::<f64>()
            / self.weights.iter().sum::<f64>()
    }

    pub fn compute_standard_deviation(&self, value: impl Fn(usize) -> f64) -> f64 {
        let mean = self.compute_mean(&value);
        self.compute_mean(|row| (value(row) - mean).powi(2)).sqrt()
    }

    fn get_offset(&self, row: usize) -> f64 {
        self.offset.as_ref().map_or(0.0, |offset| offset[row])
    }

    /// Returns minus the gradient, which is y − μ under a canonical link, by row and then by response.
    pub fn compute_residuals(&self, fit: &Fit) -> Vec<Vec<f64>> {
        let compute_residual = |(row, &y): (usize, &f64)| {
            let sum_terms = |terms: &Vec<(u32, f64)>| {
                terms.iter().map(|&(column, beta)| beta * self.columns[column as usize][row]).sum::<f64>()
            };
            let eta: Vec<f64> = fit
                .intercepts
                .iter()
                .zip(&fit.coefficients)
                .map(|(intercept, terms)| intercept + sum_terms(terms) + self.get_offset(row))
                .collect();
            let compute_probability =
                |class: usize| eta.iter().map(|other| (other - eta[class]).exp()).sum::<f64>().recip();
            match self.kind {
                FamilyKind::Gaussian => vec![y - eta[0]],
                FamilyKind::Binomial => vec![y - 1.0 / (1.0 + (-eta[0]).exp())],
                FamilyKind::Gamma => vec![y / eta[0].exp() - 1.0],
                FamilyKind::Poisson => vec![y - eta[0].exp()],
                FamilyKind::Multinomial => {
                    (0..3).map(|class| f64::from(y == class as f64) - compute_probability(class)).collect()
                }
            }
        };
        self.target.iter().enumerate().map(compute_residual).collect()
    }

    /// Returns the largest violation of the KKT conditions, in the units of the penalty, or NaN if any is NaN.
    pub fn compute_kkt_violation(&self, point: &Point, non_negative: bool) -> f64 {
        let lambda = point.hyperparameters.lambda.unwrap_or(0.0);
        let alpha = point.hyperparameters.l1_ratio.unwrap_or(1.0);
        let scale = if self.kind == FamilyKind::Gaussian {
            self.compute_standard_deviation(|row| self.target[row] - self.get_offset(row))
        } else {
            1.0
        };
        let is_varying =
            |column: &usize| self.compute_standard_deviation(|row| self.columns[*column][row]) > 1e-12;
        let usable_features: Vec<&Feature> = self
            .features
            .iter()
            .filter(|feature| feature.columns.clone().any(|column| is_varying(&column)))
            .collect();
        let get_factor = |feature: &Feature| if feature.is_kept { 0.0 } else { feature.penalty_factor };
        let mean_factor = (usable_features.iter().map(|feature| get_factor(feature)).sum::<f64>()
            / usable_features.len() as f64)
            .max(1e-300);
        let residuals = self.compute_residuals(&point.fit);
        let mut max_violation = 0.0f64;
        for (response, terms) in point.fit.coefficients.iter().enumerate() {
            let mean_residual =
                if self.has_intercept { self.compute_mean(|row| residuals[row][response]) } else { 0.0 };
            max_violation = max_or_nan(max_violation, mean_residual.abs());
            for feature in &usable_features {
                let is_category = feature.scale == Scale::Levels;
                let standardize_column = |column: usize| {
                    let x = &self.columns[column];
                    let unit = match (is_category, self.standardize) {
                        (true, _) => self.compute_mean(|row| x[row]).sqrt(),
                        (false, true) => self.compute_standard_deviation(|row| x[row]),
                        (false, false) => 1.0,
                    };
                    let beta = terms.iter().find(|term| term.0 as usize == column).map_or(0.0, |term| term.1);
                    (
                        beta * unit,
                        self.compute_mean(|row| x[row] * (residuals[row][response] - mean_residual)) / unit,
                    )
                };
                let pairs: Vec<(f64, f64)> =
                    feature.columns.clone().filter(is_varying).map(standardize_column).collect();
                let rank = (pairs.len() - usize::from(is_category && self.has_intercept)) as f64;
                let strength = lambda * get_factor(feature) / mean_factor;
                let l1 = strength * alpha * (rank.sqrt() + 2.0) / 3.0;
                let l2 = strength * (1.0 - alpha) / scale;
                let compute_norm = |component: &dyn Fn(f64, f64) -> f64| {
                    pairs
                        .iter()
                        .map(|&(beta, negative_gradient)| component(beta, negative_gradient).powi(2))
                        .sum::<f64>()
                        .sqrt()
                };
                let coefficient_norm = compute_norm(&|beta, _| beta);
                let is_bounded = non_negative && !is_category;
                assert!(!is_bounded || pairs[0].0 >= 0.0, "a bounded coefficient is negative");
                max_violation = max_or_nan(
                    max_violation,
                    match coefficient_norm {
                        0.0 => {
                            compute_norm(&|_, negative_gradient| {
                                if is_bounded {
                                    max_or_nan(negative_gradient, 0.0)
                                } else {
                                    negative_gradient
                                }
                            }) - l1
                        }
                        _ => compute_norm(&|beta, negative_gradient| {
                            negative_gradient - (l2 + l1 / coefficient_norm) * beta
                        }),
                    },
                );
            }
        }
        max_violation
    }
}
