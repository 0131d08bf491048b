//! Submodels: the models that differ from a fitted one by a few added or dropped features.
//!
//! Around the fitted θ₀, with gradient g and Hessian H, the error is e₀ + 2gᵀ(θ − θ₀) + (θ − θ₀)ᵀH(θ − θ₀):
//! exactly for least squares, and to second order for a likelihood. A submodel minimises that, without a
//! penalty, over a subset of a feature pool. The fitted model's other features keep their coefficients.

use std::ops::Range;

use faer::Mat;

use super::candidates::Contribution;
use super::derivatives::DirectionalDerivatives;
use super::missingness::{find_missing_coordinate, project_out};
use crate::design::Design;
use crate::feature::{Feature, Scale};
use crate::linalg::SweepTableau;
use crate::linalg::kernels::{add_combination, dot, norm};
use crate::monitor::Monitor;
use crate::point::Point;

/// A feature that a submodel may include or exclude.
#[derive(Clone)]
pub(super) struct PoolMember {
    pub feature: u32,
    pub rank: usize,
    /// The indices of its coordinates among those of the pool.
    range: Range<usize>,
    /// The index of its missing indicator among the coordinates of the pool.
    missing_index: Option<usize>,
    /// Whether it is a single numeric column, whose value is its last coordinate.
    is_numeric: bool,
}

impl PoolMember {
    fn variables(&self) -> Range<usize> {
        self.range.start..self.range.start + self.rank
    }

    /// The rank of its values, apart from its missingness.
    fn value_rank(&self) -> usize {
        self.rank - usize::from(self.missing_index.is_some())
    }

    /// Returns the variables of the missing indicator and of the value, if it is numeric and has both.
    pub fn get_indicator_and_value(&self) -> Option<(usize, usize)> {
        Some((self.missing_index.filter(|_| self.is_numeric)?, self.range.end - 1))
    }
}

/// The features that submodels draw from, and their correlations. A member is identified by its index.
pub(super) struct FeaturePool {
    pub members: Vec<PoolMember>,
    coordinates: Vec<u32>,
    gram: Mat<f64>,
    /// `gram` with each member's missing indicator projected out of that member.
    value_gram: Mat<f64>,
}

impl FeaturePool {
    /// Computes the correlations among `features`.
    pub fn new(design: &Design, features: impl Iterator<Item = u32>) -> Self {
        let mut coordinates = Vec::new();
        let build_member = |feature: u32| {
            let group = &design.groups()[feature as usize];
            let start = coordinates.len();
            coordinates.extend(group.coordinates.clone().map(|index| index as u32));
            let missing_index =
                find_missing_coordinate(design, feature).map(|index| start + index - group.coordinates.start);
            let is_numeric = match &design.data().features[feature as usize] {
                Feature { scale: Scale::WithMissingIndicator, .. } => missing_index.is_some(),
                Feature { columns, .. } => columns.len() == 1,
            };
            PoolMember {
                feature,
                rank: group.rank,
                range: start..coordinates.len(),
                missing_index,
                is_numeric,
            }
        };
        let members: Vec<PoolMember> = features.map(build_member).collect();
        let gram = design.compute_gram(&coordinates, &coordinates);
        let mut value_gram = gram.clone();
        for member in &members {
            if let Some(indicator) = member.missing_index {
                project_out(&mut value_gram, member.range.clone(), indicator);
            }
        }
        Self { members, coordinates, gram, value_gram }
    }

    /// Returns the correlation between the values of `member` and `other`. Unless both are numeric, it is the
    /// multiple correlation of the `contribution` of `member` with `other`.
    pub fn compute_correlation(&self, member: usize, contribution: &Contribution, other: usize) -> f64 {
        let are_numeric = self.members[member].is_numeric && self.members[other].is_numeric;
        let range = &self.members[member].range;
        let other_range = &self.members[other].range;
        if are_numeric {
            return self.value_gram[(range.end - 1, other_range.end - 1)].clamp(-1.0, 1.0);
        }
        let first_coordinate = self.coordinates[range.start];
        let compute_product = |index: usize| -> f64 {
            let column = &self.value_gram.col_as_slice(index)[range.clone()];
            contribution
                .iter()
                .map(|&(coordinate, value)| value * column[(coordinate - first_coordinate) as usize])
                .sum()
        };
        norm(&Vec::from_iter(other_range.clone().map(compute_product))).min(1.0)
    }

    /// Returns the absolute correlation between two members' values: for several columns, its root mean square over
    /// their directions.
    pub fn compute_similarity(&self, a: usize, b: usize) -> f64 {
        let (a, b) = (&self.members[a], &self.members[b]);
        let columns = b.range.clone().map(|index| &self.value_gram.col_as_slice(index)[a.range.clone()]);
        (columns.map(|column| dot(column, column)).sum::<f64>() / a.value_rank().max(b.value_rank()) as f64)
            .sqrt()
    }
}

/// A submodel in swept form, from which the errors of adjacent submodels are computed.
pub(super) struct Submodel<'a> {
    members: &'a [PoolMember],
    included: Vec<usize>,
    /// The error at the fitted model.
    fitted_error: f64,
    /// The change in error from `fitted_error`, along each direction.
    tableaux: Vec<SweepTableau>,
    /// The variables of included members that depend linearly on swept ones. A drop may make them independent.
    dependent_variables: Vec<usize>,
}

impl<'a> Submodel<'a> {
    /// Refits the first `included_count` members of `pool`, which are in `model`. Returns `None` if cancelled.
    pub fn refit(
        design: &Design,
        model: &Point,
        directions: &[DirectionalDerivatives],
        pool: &'a FeaturePool,
        included_count: usize,
        monitor: &dyn Monitor,
    ) -> Option<Self> {
        let coefficients = extract_coefficients(design, model, pool, included_count);
        let build_tableau = |derivatives: &DirectionalDerivatives| {
            let mut theta = vec![0.0; pool.coordinates.len()];
            add_combination(
                &mut theta,
                derivatives.direction.iter().copied().zip(coefficients.iter().map(Vec::as_slice)),
            );
            let (gradient, hessian) = derivatives.restrict(design, &pool.coordinates, &pool.gram);
            let linear = Vec::from_iter(
                gradient
                    .iter()
                    .enumerate()
                    .map(|(index, derivative)| dot(hessian.col_as_slice(index), &theta) - derivative),
            );
            SweepTableau::new(&hessian, &linear, dot(&theta, &linear) - dot(&theta, &gradient))
        };
        let tableaux = directions
            .iter()
            .map(|derivatives| (!monitor.cancelled()).then(|| build_tableau(derivatives)))
            .collect::<Option<_>>()?;
        let mut submodel = Self {
            members: &pool.members,
            included: (0..included_count).collect(),
            fitted_error: model.train_error,
            tableaux,
            dependent_variables: pool.members[..included_count]
                .iter()
                .flat_map(PoolMember::variables)
                .collect(),
        };
        submodel.sweep_in_dependent();
        Some(submodel)
    }

    /// Returns a copy that can only drop members, and does so faster.
    pub fn restrict_to_included(&self) -> Self {
        let end = self.included.last().map_or(0, |&last| self.members[last].range.end);
        let variables = Vec::from_iter(0..end);
        Self {
            tableaux: self.tableaux.iter().map(|tableau| tableau.restrict(&variables)).collect(),
            included: self.included.clone(),
            dependent_variables: self.dependent_variables.clone(),
            ..*self
        }
    }

    /// The indices of the included members.
    pub fn included(&self) -> &[usize] {
        &self.included
    }

    /// Returns the training error.
    pub fn compute_error(&self) -> f64 {
        (self.fitted_error + self.tableaux.iter().map(SweepTableau::minimum).sum::<f64>()).max(0.0)
    }

    /// Returns the increase in error if some members are `dropped` and others `added`.
    pub fn compute_loss_increase(&self, dropped: &[usize], added: &[usize]) -> f64 {
        let list_variables = |members: &[usize]| {
            Vec::from_iter(members.iter().flat_map(|&index| self.members[index].variables()))
        };
        self.compute_variable_loss_increase(&list_variables(dropped), &list_variables(added))
    }

    /// As [`Self::compute_loss_increase`], for variables that are `leaving` and `entering`.
    pub fn compute_variable_loss_increase(&self, leaving: &[usize], entering: &[usize]) -> f64 {
        let dependent_variables =
            self.dependent_variables.iter().copied().filter(|variable| !leaving.contains(variable));
        let variables = Vec::from_iter(
            leaving.iter().copied().chain(dependent_variables).chain(entering.iter().copied()),
        );
        let compute_increase = |tableau: &SweepTableau| {
            let mut changed = tableau.restrict(&variables);
            for index in 0..leaving.len() {
                changed.sweep_out(index);
            }
            for index in leaving.len()..variables.len() {
                changed.sweep_in(index);
            }
            changed.minimum() - tableau.minimum()
        };
        self.tableaux.iter().map(compute_increase).sum()
    }

    /// Removes `member` from the submodel.
    pub fn drop_member(&mut self, member: usize) {
        let variables = self.members[member].variables();
        for tableau in &mut self.tableaux {
            for variable in variables.clone() {
                tableau.sweep_out(variable);
            }
        }
        self.included.retain(|&other| other != member);
        self.dependent_variables.retain(|variable| !variables.contains(variable));
        self.sweep_in_dependent();
    }

    /// Sweeps in those of `dependent_variables` that have become independent.
    fn sweep_in_dependent(&mut self) {
        for tableau in &mut self.tableaux {
            for &variable in &self.dependent_variables {
                tableau.sweep_in(variable);
            }
        }
        self.dependent_variables
            .retain(|&variable| self.tableaux.iter().any(|tableau| !tableau.is_swept(variable)));
    }
}

/// Returns θ₀ on the coordinates of `pool`, for each response.
fn extract_coefficients(
    design: &Design,
    model: &Point,
    pool: &FeaturePool,
    included_count: usize,
) -> Vec<Vec<f64>> {
    let response_count = model.fit.intercepts.len();
    let mut coefficients = vec![vec![0.0; pool.coordinates.len()]; response_count];
    for (response, theta) in coefficients.iter_mut().enumerate() {
        for PoolMember { feature, range, .. } in &pool.members[..included_count] {
            let first_coordinate = pool.coordinates[range.start] as usize;
            for (coordinate, value) in design.extract_coordinates(&model.fit, response, *feature) {
                theta[range.start + coordinate - first_coordinate] = value;
            }
        }
    }
    coefficients
}
