//! A lazily computed Hessian at one point, with an updatable Cholesky factor, shared by the subsets fitted near it.

use faer::Mat;

use crate::error::Result;
use crate::linalg::kernels::sum_elementwise;
use crate::linalg::{ResizableMatrix, UpdatableCholesky, retry_with_jitter};
use crate::monitor::Monitor;
use crate::solver::hessian::ObjectiveHessian;
use crate::solver::objective::SmoothObjective;

/// Added to the diagonal, relative to its largest entry, so that dependent coordinates can be factored.
const INITIAL_JITTER: f64 = 1e-10;
/// The rows' curvatures may change by this fraction on average. The changes mostly cancel in the Hessian.
const MAX_CURVATURE_CHANGE: f64 = 0.1;
/// Entries are kept for twice the variables in use, and this many more.
const SPARE_CAPACITY: usize = 64;

/// The entries among the variables that have been requested, and a factor of a submatrix.
pub(super) struct SubsetHessian<'a> {
    objective_hessian: ObjectiveHessian<'a>,
    variables: Vec<u32>,
    /// Each variable's index in `variables` and `entries`.
    entry_indices: Vec<Option<u32>>,
    entries: ResizableMatrix,
    factor: UpdatableCholesky,
    /// For each member of the factor, its position among the variables that were factored.
    order: Vec<usize>,
}

impl<'a> SubsetHessian<'a> {
    /// Returns the Hessian at the point where `objective` was last evaluated.
    pub fn new(objective: &SmoothObjective<'a>) -> Self {
        Self {
            objective_hessian: ObjectiveHessian::new(objective),
            variables: Vec::new(),
            entry_indices: vec![None; objective.layout.variable_count()],
            entries: ResizableMatrix::default(),
            factor: UpdatableCholesky::default(),
            order: Vec::new(),
        }
    }

    /// Discards all entries, and moves to the point where `objective` was last evaluated.
    pub fn refresh(&mut self, objective: &SmoothObjective<'a>) {
        self.objective_hessian = ObjectiveHessian::new(objective);
        for variable in self.variables.drain(..) {
            self.entry_indices[variable as usize] = None;
        }
        self.entries.resize(0);
        self.factor.clear();
    }

    /// Whether it holds nothing, or so much besides `variables` that extending it costs more than a refresh.
    pub fn is_empty_or_oversized(&self, variables: &[u32]) -> bool {
        self.variables.is_empty() || self.variables.len() > 2 * variables.len() + SPARE_CAPACITY
    }

    /// Whether it no longer describes the point where `objective` was last evaluated.
    pub fn is_stale(&self, objective: &SmoothObjective<'a>) -> bool {
        let current = ObjectiveHessian::new(objective);
        (0..objective.layout.response_count).any(|response| {
            let weights =
                [current.get_row_weights(response), self.objective_hessian.get_row_weights(response)];
            sum_elementwise(weights, |[new, old]| [(new - old).abs() - MAX_CURVATURE_CHANGE * new])[0] > 0.0
        })
    }

    /// Returns the mean over the rows and responses of the second derivative in the linear predictor.
    pub fn compute_mean_curvature(&self) -> f64 {
        self.objective_hessian.compute_mean_curvature()
    }

    /// Returns the submatrix on `variables`.
    pub fn compute_submatrix(&mut self, variables: &[u32], monitor: &dyn Monitor) -> Result<Mat<f64>> {
        let entry_indices = self.ensure_entries(variables, monitor)?;
        Ok(Mat::from_fn(entry_indices.len(), entry_indices.len(), |row, column| {
            self.entries.column(entry_indices[column])[entry_indices[row]]
        }))
    }

    /// Prepares to [`Self::solve`] on `variables`, by updating the last factor.
    pub fn update_factor(&mut self, variables: &[u32], monitor: &dyn Monitor) -> Result<()> {
        let entry_indices = self.ensure_entries(variables, monitor)?;
        let mut positions = vec![None; self.variables.len()];
        for (position, &index) in entry_indices.iter().enumerate() {
            positions[index] = Some(position);
        }
        let removed_count = self.factor.members.iter().filter(|&&index| positions[index].is_none()).count();
        if 8 * removed_count > entry_indices.len() {
            self.factor.clear();
        } else {
            self.factor.retain(|index| positions[index].is_some());
        }
        let mut is_new = vec![true; positions.len()];
        for &index in &self.factor.members {
            is_new[index] = false;
        }
        let new_indices = Vec::from_iter(entry_indices.iter().copied().filter(|&index| is_new[index]));
        let entry = |a: usize, b: usize| self.entries.column(b)[a];
        let max_diagonal =
            entry_indices.iter().map(|&index| entry(index, index)).fold(f64::MIN_POSITIVE, f64::max);
        retry_with_jitter(INITIAL_JITTER, |jitter| {
            let jittered = |a: usize, b: usize| entry(a, b) + f64::from(a == b) * jitter * max_diagonal;
            // A failure empties the factor, so the next attempt starts from all of the variables.
            let new_indices = if self.factor.members.is_empty() { &entry_indices } else { &new_indices };
            self.factor
                .try_append(new_indices, jittered, monitor)
                .map(|is_factored| is_factored.then_some(()))
        })?;
        self.order = self.factor.members.iter().filter_map(|&index| positions[index]).collect();
        Ok(())
    }

    /// Multiplies `vector`, which has an entry for each factored variable, by the inverse.
    pub fn solve(&self, vector: &mut [f64]) {
        let mut ordered = Vec::from_iter(self.order.iter().map(|&position| vector[position]));
        self.factor.solve(&mut ordered);
        for (&position, value) in self.order.iter().zip(ordered) {
            vector[position] = value;
        }
    }

    /// Extends `entries` to hold `variables`, and returns their indices in it.
    fn ensure_entries(&mut self, variables: &[u32], monitor: &dyn Monitor) -> Result<Vec<usize>> {
        let mut new_variables = variables.to_vec();
        new_variables.retain(|&variable| self.entry_indices[variable as usize].is_none());
        if !new_variables.is_empty() {
            let all_variables = [&self.variables[..], &new_variables].concat();
            self.entries.append_border(
                self.objective_hessian
                    .try_compute_submatrix(&all_variables, &new_variables, monitor)?
                    .as_ref(),
            );
            for variable in new_variables {
                self.entry_indices[variable as usize] = Some(self.variables.len() as u32);
                self.variables.push(variable);
            }
        }
        let entry_indices = variables.iter().filter_map(|&variable| self.entry_indices[variable as usize]);
        Ok(entry_indices.map(|index| index as usize).collect())
    }
}
