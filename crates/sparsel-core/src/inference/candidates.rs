//! Screens the unselected features for diagnostic candidates, in about one pass over the data.
//!
//! Correlated candidates correlate with an examined feature. Gradient candidates have the largest loss gradient.
//! Where a pass for each examined feature costs too much, several use one test vector v, chosen so that vᵀWu = 1
//! for the contribution u of each. A copy of any of them then scores 1, and an unrelated feature about 0.

use std::collections::BTreeSet;

use faer::Mat;

use super::derivatives::{Derivatives, DirectionalDerivatives};
use super::missingness::remove_missingness;
use crate::design::Design;
use crate::linalg::kernels::{add_combination, dot, norm, update_elementwise};
use crate::linalg::solve_positive_definite;
use crate::matrix::BATCH_SIZE;
use crate::point::Point;
use crate::sorting::select_lowest;

/// The correlation from which features are similar: each explains half of the other's variance.
pub(super) const MIN_SIMILAR_CORRELATION: f64 = 0.7;
/// The lower threshold for a test vector of several features, whose scores are approximate.
const MIN_BATCHED_SCORE: f64 = 0.5;
/// Bounds the norm of a test vector when its features are nearly dependent.
const RIDGE_PENALTY: f64 = 0.02;
/// The number of values that the passes may read, unless one pass reads more.
const MAX_VALUES_READ: usize = 1 << 22;
/// Scoring a feature costs as much as reading this many values.
const SCORING_COST: usize = 16;
const MAX_CORRELATED_PER_FEATURE: usize = 8;
const MAX_CORRELATED_COORDINATES: usize = 160;
const MAX_GRADIENT_COORDINATES: usize = 16;

/// A feature's contribution to the prediction as (coordinate, θ) values, scaled to a mean square of 1.
pub(super) type Contribution = Vec<(u32, f64)>;

/// Returns the contribution of the values of `feature`, excluding its missingness, to the response of `model` on
/// which its effect is largest.
pub(super) fn compute_contribution(design: &Design, model: &Point, feature: u32) -> Contribution {
    let compute_effect_size = |response: usize| design.compute_effect(&model.fit, response, feature).abs();
    let strongest_response = (0..model.fit.intercepts.len())
        .max_by(|&a, &b| compute_effect_size(a).total_cmp(&compute_effect_size(b)))
        .unwrap_or(0);
    let values = design.extract_coordinates(&model.fit, strongest_response, feature);
    let mut values = Vec::from_iter(values.into_iter().map(|(coordinate, value)| (coordinate as u32, value)));
    let variance =
        compute_effect_size(strongest_response).powi(2) - remove_missingness(design, feature, &mut values);
    let scale = if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
    values.into_iter().map(|(coordinate, value)| (coordinate, scale * value)).collect()
}

/// Returns features outside `model`: those correlated with `contributions`, then those with large gradients along
/// `directions`.
pub(super) fn find_candidates(
    design: &Design,
    model: &Point,
    contributions: &[Contribution],
    directions: &[DirectionalDerivatives],
) -> Vec<u32> {
    let mut is_unselected = Vec::from_iter(design.groups().iter().map(|group| group.is_usable()));
    for &feature in &model.features {
        is_unselected[feature as usize] = false;
    }
    let unselected =
        Vec::from_iter((0..is_unselected.len() as u32).filter(|&feature| is_unselected[feature as usize]));
    if unselected.iter().map(|&feature| count_coordinates(design, feature)).sum::<usize>()
        <= MAX_GRADIENT_COORDINATES
    {
        return unselected;
    }
    let mut scorer = CandidateScorer {
        design,
        unselected: &unselected,
        residual_count: directions.len(),
        features_per_vector: 1,
        scored_vector_count: 0,
        gradient_scores: vec![0.0; unselected.len()],
        correlated_candidates: Vec::new(),
    };
    match directions {
        [DirectionalDerivatives { derivatives: Derivatives::Gram(gradient), .. }] => {
            score_from_gram(&mut scorer, gradient, contributions)
        }
        _ => score_from_rows(&mut scorer, directions, contributions),
    }
    scorer.into_candidates()
}

fn count_coordinates(design: &Design, feature: u32) -> usize {
    design.groups()[feature as usize].coordinates.len()
}

/// Takes, in order, each feature of `ranked` that still fits into `capacity` coordinates.
pub(super) fn take_within_capacity(
    design: &Design,
    ranked: impl Iterator<Item = u32>,
    mut capacity: usize,
) -> Vec<u32> {
    let try_reserve = |&feature: &u32| {
        capacity
            .checked_sub(count_coordinates(design, feature))
            .map(|remaining| capacity = remaining)
            .is_some()
    };
    ranked.filter(try_reserve).collect()
}

/// Scores the unselected features against the residual of each direction, and then against each test vector.
struct CandidateScorer<'a> {
    design: &'a Design<'a>,
    unselected: &'a [u32],
    residual_count: usize,
    /// The number of examined features in one test vector.
    features_per_vector: usize,
    scored_vector_count: usize,
    /// Each unselected feature's squared gradient, per degree of freedom.
    gradient_scores: Vec<f64>,
    correlated_candidates: Vec<(f64, u32)>,
}

impl CandidateScorer<'_> {
    /// Scores the next vector from its `products` with every coordinate.
    fn add_products(&mut self, products: &[f64]) {
        let design = self.design;
        let get_group = |feature: u32| &design.groups()[feature as usize];
        let scores = self
            .unselected
            .iter()
            .map(|&feature| (norm(&products[get_group(feature).coordinates.clone()]), feature));
        if self.scored_vector_count < self.residual_count {
            for (gradient_score, (score, feature)) in self.gradient_scores.iter_mut().zip(scores) {
                *gradient_score += score * score / get_group(feature).rank as f64;
            }
        } else {
            // The margin allows for the error of the quantized matrix.
            let min_score =
                if self.features_per_vector > 1 { MIN_BATCHED_SCORE } else { 0.99 * MIN_SIMILAR_CORRELATION };
            let correlated = scores.filter(|&(score, _)| score >= min_score).collect();
            self.correlated_candidates.extend(select_highest(
                design,
                correlated,
                MAX_CORRELATED_PER_FEATURE * self.features_per_vector,
            ));
        }
        self.scored_vector_count += 1;
    }

    fn into_candidates(self) -> Vec<u32> {
        let design = self.design;
        let mut seen_features = BTreeSet::new();
        let correlated_candidates = select_highest(design, self.correlated_candidates, usize::MAX)
            .into_iter()
            .map(|(_, feature)| feature);
        let mut candidates = take_within_capacity(
            design,
            correlated_candidates.filter(|&feature| seen_features.insert(feature)),
            MAX_CORRELATED_COORDINATES,
        );
        let gradient_scores = self.gradient_scores.into_iter().zip(self.unselected.iter().copied()).collect();
        let gradient_candidates = select_highest(design, gradient_scores, MAX_GRADIENT_COORDINATES)
            .into_iter()
            .map(|(_, feature)| feature);
        candidates.extend(take_within_capacity(
            design,
            gradient_candidates.filter(|feature| !candidates.contains(feature)),
            MAX_GRADIENT_COORDINATES,
        ));
        candidates
    }
}

/// Returns the `max_count` highest (score, feature) pairs in descending order, with ties broken by precedence.
pub(super) fn select_highest(design: &Design, scored: Vec<(f64, u32)>, max_count: usize) -> Vec<(f64, u32)> {
    let get_precedence = |feature: u32| design.data().features[feature as usize].precedence;
    let negated = scored.into_iter().map(|(score, feature)| (-score, (get_precedence(feature), feature)));
    select_lowest(negated, max_count).into_iter().map(|(score, (_, feature))| (-score, feature)).collect()
}

fn score_from_gram(scorer: &mut CandidateScorer, gradient: &[f64], contributions: &[Contribution]) {
    let design = scorer.design;
    let mut products = gradient.to_vec();
    scorer.add_products(&products);
    for contribution in contributions {
        products.fill(0.0);
        let columns = contribution
            .iter()
            .map(|&(coordinate, value)| (value, design.get_gram_column(coordinate as usize)));
        add_combination(&mut products, columns);
        scorer.add_products(&products);
    }
}

fn score_from_rows(
    scorer: &mut CandidateScorer,
    directions: &[DirectionalDerivatives],
    contributions: &[Contribution],
) {
    let design = scorer.design;
    let matrix = design.matrix();
    let pass_cost = matrix.estimate_stored_count(0..matrix.column_count() as u32)
        + SCORING_COST * (matrix.column_count() + matrix.row_count());
    let vector_count = BATCH_SIZE
        * (MAX_VALUES_READ / pass_cost).max((directions.len() + BATCH_SIZE - 1).div_ceil(BATCH_SIZE));
    let test_vector_count = (vector_count - directions.len()).min(contributions.len());
    scorer.features_per_vector = contributions.len().div_ceil(test_vector_count.max(1));
    let residuals = directions.iter().filter_map(|direction| match &direction.derivatives {
        Derivatives::Rows { gradients, .. } => Some(gradients.clone()),
        Derivatives::Gram(_) => None,
    });
    let build_vector = |first: usize| {
        build_test_vector(design, &Vec::from_iter(contributions[first..].iter().step_by(test_vector_count)))
    };
    let vectors: Vec<Vec<f64>> = residuals.chain((0..test_vector_count).map(build_vector)).collect();
    // Quantizing sparse columns is free, and a whole batch then reads each column once.
    if (0..matrix.column_count()).all(|column| matrix.is_sparse(column)) {
        design.partitioned_rows().quantize_matrix();
    }
    for batch in vectors.chunks(BATCH_SIZE) {
        let products =
            design.approximate_multiply_transpose(&Vec::from_iter(batch.iter().map(Vec::as_slice)));
        for vector_products in &products {
            scorer.add_products(vector_products);
        }
    }
}

/// Returns Wv for the minimum-norm v whose product with each of `contributions` is about 1.
fn build_test_vector(design: &Design, contributions: &[&Contribution]) -> Vec<f64> {
    let coefficients = match contributions.len() {
        1 => vec![1.0],
        count => {
            let mut correlations = compute_correlations(design, contributions);
            for index in 0..count {
                correlations[(index, index)] += RIDGE_PENALTY;
            }
            let ones = vec![1.0; count];
            solve_positive_definite(correlations.as_ref(), &ones).unwrap_or(ones)
        }
    };
    let terms = contributions.iter().zip(coefficients);
    let mut vector = vec![0.0; design.weights().len()];
    let values = terms.flat_map(|(contribution, coefficient)| {
        contribution.iter().map(move |&(coordinate, value)| (coordinate, coefficient * value))
    });
    design.multiply(values, &mut vector);
    update_elementwise(&mut vector, [design.weights()], |v, [w]| if w > 0.0 { w * v } else { 0.0 });
    vector
}

/// Returns the correlation matrix of `contributions`.
fn compute_correlations(design: &Design, contributions: &[&Contribution]) -> Mat<f64> {
    let (coordinates, values): (Vec<u32>, Vec<f64>) =
        contributions.iter().copied().flatten().copied().unzip();
    let gram = design.compute_gram(&coordinates, &coordinates);
    let find_range = |index: usize| {
        let start: usize = contributions[..index].iter().map(|contribution| contribution.len()).sum();
        start..start + contributions[index].len()
    };
    Mat::from_fn(contributions.len(), contributions.len(), |a, b| {
        find_range(b)
            .map(|index| {
                values[index] * dot(&gram.col_as_slice(index)[find_range(a)], &values[find_range(a)])
            })
            .sum()
    })
}
