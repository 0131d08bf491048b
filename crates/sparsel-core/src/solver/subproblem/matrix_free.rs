//! A matrix-free quadratic model gᵀδ + ‖e‖²/2, where e = √W·Zδ, for working sets that are sparse or very large.
//!
//! With s the square roots of the Hessian's row weights W, a variable's weighted column is a − m·s, where a is as
//! sparse as the data. The model tracks e = Σ δ·(a − m·s) as a vector and a multiple of s, so a coordinate
//! step costs the non-zeros of a. Single precision is enough for a: the caller checks the true gradient.
//!
//! Several responses are coupled row by row: the quadratic is Σ ‖eₖ‖² − Σ (ρₖeₖ)ᵀ(ρₗeₗ) over k ≠ l, where ρ = √w·μ/s.

use std::ops::Range;

use crate::linalg::kernels::{
    add_combination, add_scaled, add_scaled_sparse, compute_centred_dots, dot, sparse_dot, sum_elementwise,
    update_elementwise,
};
use crate::matrix::Column;
use crate::penalty::Block;
use crate::solver::hessian::ObjectiveHessian;
use crate::solver::objective::SmoothObjective;

/// One variable's weighted column.
struct WeightedColumn {
    /// Its entries of `values`.
    values: Range<usize>,
    /// Where its row indices begin in `rows`, or `None` if it is dense.
    row_offset: Option<usize>,
    response: u32,
    /// m.
    centre: f64,
    /// aᵀs.
    root_product: f64,
    /// (a − m·s)ᵀs.
    centred_root_product: f64,
}

/// The weighted columns of the working set.
#[derive(Default)]
pub(super) struct MatrixFreeSubproblem {
    columns: Vec<WeightedColumn>,
    rows: Vec<u32>,
    values: Vec<f32>,
    pub diagonal: Vec<f64>,
    row_count: usize,
    /// s for each response.
    roots: Vec<Vec<f64>>,
    /// ρ for each response, if there are several.
    couplings: Vec<Vec<f64>>,
    /// sᵀs for each response.
    weight_sums: Vec<f64>,
}

/// A point x with its e. For each response, `e` holds t = Σ δ·a, then h = Σ δ·m, then eᵀs.
#[derive(Clone)]
pub(super) struct MatrixFreeIterate {
    pub x: Vec<f64>,
    pub e: Vec<f64>,
}

impl MatrixFreeIterate {
    /// Adds Σ coefficient·step over the (coefficient, step) `terms`.
    pub fn add_combination<'a>(&mut self, terms: impl IntoIterator<Item = (f64, &'a Self)> + Clone) {
        add_combination(
            &mut self.x,
            terms.clone().into_iter().map(|(coefficient, step)| (coefficient, &step.x[..])),
        );
        add_combination(&mut self.e, terms.into_iter().map(|(coefficient, step)| (coefficient, &step.e[..])));
    }

    /// Replaces each entry by `operation` of it and the same entry of `other`.
    #[inline(always)]
    pub fn update_elementwise(&mut self, other: &Self, operation: impl Fn(f64, f64) -> f64 + Copy) {
        update_elementwise(&mut self.x, [&other.x], move |value, [other]| operation(value, other));
        update_elementwise(&mut self.e, [&other.e], move |value, [other]| operation(value, other));
    }
}

impl MatrixFreeSubproblem {
    /// Appends the `variables` and `blocks` beyond those that it has.
    pub fn extend(&mut self, hessian: &ObjectiveHessian, variables: &[u32], blocks: &[Block]) {
        let old_count = self.columns.len();
        if self.roots.is_empty() {
            let compute_roots =
                |response| hessian.get_row_weights(response).iter().map(|weight| weight.sqrt()).collect();
            self.roots = (0..hessian.layout.response_count).map(compute_roots).collect();
            self.row_count = self.roots[0].len();
            self.weight_sums = self.roots.iter().map(|roots| dot(roots, roots)).collect();
            self.couplings.clear();
            if let Some(softmax) = hessian.predictor_hessian.as_softmax() {
                for (response, roots) in self.roots.iter().enumerate() {
                    let mut coupling = softmax.compute_coupling_factor(response);
                    update_elementwise(
                        &mut coupling,
                        [roots],
                        |factor, [root]| if root > 0.0 { factor / root } else { 0.0 },
                    );
                    self.couplings.push(coupling);
                }
            }
        }
        for &variable in &variables[old_count..] {
            self.append_column(hessian, variable);
        }
        for block in blocks.iter().filter(|block| block.start as usize >= old_count && block.len > 1) {
            hessian.majorize(block, variables, &mut self.diagonal);
        }
    }

    /// Returns the bytes that it holds once it is extended to `variables`.
    pub fn count_bytes(&self, objective: &SmoothObjective, variables: &[u32]) -> usize {
        /// A single-precision value, and its row index or the vector's spare capacity.
        const BYTES_PER_VALUE: usize = 8;
        let matrix = objective.design.matrix();
        let scaling = objective.design.scaling();
        let new_coordinates = variables[self.columns.len()..]
            .iter()
            .filter_map(|&variable| objective.layout.locate_variable(variable).1);
        let new_values: usize = new_coordinates
            .map(|coordinate| matrix.count_stored(scaling.get_terms(coordinate)[0].0 as usize))
            .sum();
        BYTES_PER_VALUE * (self.values.len() + new_values) + size_of::<WeightedColumn>() * variables.len()
    }

    /// Removes every variable and the weights, but keeps the allocations.
    pub fn clear(&mut self) {
        self.columns.clear();
        self.rows.clear();
        self.values.clear();
        self.diagonal.clear();
        self.roots.clear();
    }

    /// Returns the iterate at `origin`, where e is zero.
    pub fn create_iterate(&self, origin: &[f64]) -> MatrixFreeIterate {
        MatrixFreeIterate { x: origin.to_vec(), e: vec![0.0; self.roots.len() * (self.row_count + 2)] }
    }

    fn append_column(&mut self, hessian: &ObjectiveHessian, variable: u32) {
        let design = hessian.design;
        let (response, coordinate) = hessian.layout.locate_variable(variable);
        let roots = &self.roots[response][..];
        let weight_sum = self.weight_sums[response];
        let start = self.values.len();
        let mut row_offset = Some(self.rows.len());
        let mut centre = 0.0;
        let mut root_product = 0.0;
        let mut squared_norm = 0.0;
        let mut apply_weight = |value: f64, root: f64| {
            let weighted = if root > 0.0 { (value * root) as f32 } else { 0.0 };
            root_product += f64::from(weighted) * root;
            squared_norm += f64::from(weighted).powi(2);
            weighted
        };
        match coordinate {
            None => centre = -1.0,
            Some(coordinate) if design.is_sparse(coordinate) => {
                for &(column, factor) in design.scaling().get_terms(coordinate) {
                    let Column::Sparse { rows, values } = design.matrix().column(column as usize) else {
                        continue;
                    };
                    centre += factor * design.scaling().centres[column as usize];
                    self.rows.extend_from_slice(rows);
                    let entries = rows.iter().zip(values);
                    self.values.extend(
                        entries.map(|(&row, value)| apply_weight(factor * value, roots[row as usize])),
                    );
                }
            }
            Some(coordinate) => {
                let mut dense = vec![0.0; roots.len()];
                design.multiply([(coordinate as u32, 1.0)], &mut dense);
                self.values.extend(dense.iter().zip(roots).map(|(&value, &root)| apply_weight(value, root)));
                row_offset = None;
            }
        }
        let centred_root_product = root_product - centre * weight_sum;
        self.diagonal.push(
            (squared_norm - centre * (root_product + centred_root_product))
                .max(1e-12 * squared_norm)
                .max(f64::MIN_POSITIVE),
        );
        let values = start..self.values.len();
        let response = response as u32;
        self.columns.push(WeightedColumn {
            values,
            row_offset,
            response,
            centre,
            root_product,
            centred_root_product,
        });
    }

    /// Estimates the cost of a sweep, in dense multiplications.
    pub fn estimate_sweep_cost(&self) -> usize {
        const SPARSE_ENTRY_COST: usize = 5;
        self.values.len() + SPARSE_ENTRY_COST * self.rows.len() + self.row_count
    }

    pub fn response_count(&self) -> usize {
        self.roots.len()
    }

    /// Returns the response that `variable` belongs to.
    pub fn get_response(&self, variable: usize) -> usize {
        self.columns[variable].response as usize
    }

    /// Returns the number of values that the column of `variable` stores.
    #[inline(always)]
    pub fn count_stored(&self, variable: usize) -> usize {
        self.columns[variable].values.len()
    }

    /// Returns (a − m·s)ᵀe, the change in the gradient of `variable` since the origin.
    #[inline(always)]
    pub fn compute_gradient_change(&self, variable: usize, e: &[f64]) -> f64 {
        let column = &self.columns[variable];
        let (t, scalars) = e[column.response as usize * (self.row_count + 2)..].split_at(self.row_count);
        let values = &self.values[column.values.clone()];
        let uncentred = match column.row_offset {
            Some(offset) => sparse_dot(&self.rows[offset..], values, t),
            None => compute_centred_dots([(values, 0.0)], t)[0],
        };
        uncentred - (scalars[0] * column.root_product + scalars[1] * column.centre)
    }

    /// Sets `variable` to `value` in `iterate`, and updates e.
    #[inline(always)]
    pub fn set_variable(&self, variable: usize, value: f64, iterate: &mut MatrixFreeIterate) {
        /// Adding zeros to a shorter column than this is faster than a mispredicted branch.
        const SHORT_COLUMN_LENGTH: usize = 8;
        let column = &self.columns[variable];
        let change = value - iterate.x[variable];
        if column.values.len() >= SHORT_COLUMN_LENGTH && change == 0.0 {
            return;
        }
        let (t, scalars) =
            iterate.e[column.response as usize * (self.row_count + 2)..].split_at_mut(self.row_count);
        let values = &self.values[column.values.clone()];
        match column.row_offset {
            Some(offset) => add_scaled_sparse(t, change, &self.rows[offset..], values),
            None => add_scaled(t, change, values),
        }
        scalars[0] += change * column.centre;
        scalars[1] += change * column.centred_root_product;
        iterate.x[variable] = value;
    }

    /// Calls `update`, which moves only variables of `response`, with the other responses' coupling added to its e.
    pub fn with_others_fixed(
        &self,
        response: usize,
        iterate: &mut MatrixFreeIterate,
        update: impl FnOnce(&mut MatrixFreeIterate),
    ) {
        let Some(coupling) = self.couplings.get(response) else { return update(iterate) };
        let mut coupling_term = vec![0.0; self.row_count + 2];
        for other in (0..self.response_count()).filter(|&other| other != response) {
            self.add_coupled(other, iterate, &mut coupling_term[..self.row_count]);
        }
        update_elementwise(&mut coupling_term[..self.row_count], [coupling], |others, [coupling]| {
            -others * coupling
        });
        coupling_term[self.row_count + 1] = dot(&self.roots[response], &coupling_term);
        let response_range = response * coupling_term.len()..(response + 1) * coupling_term.len();
        add_scaled(&mut iterate.e[response_range.clone()], 1.0, &coupling_term);
        update(iterate);
        add_scaled(&mut iterate.e[response_range], -1.0, &coupling_term);
    }

    /// `out` += ρ·e for one response.
    fn add_coupled(&self, response: usize, iterate: &MatrixFreeIterate, out: &mut [f64]) {
        let response_terms = &iterate.e[response * (self.row_count + 2)..];
        let h = response_terms[self.row_count];
        let vectors = [response_terms, &self.roots[response], &self.couplings[response]];
        update_elementwise(out, vectors, move |out, [t, s, coupling]| out + coupling * (t - h * s));
    }

    /// Returns δ_aᵀHδ_b for the steps `a` and `b`.
    pub fn compute_inner_product(&self, a: &MatrixFreeIterate, b: &MatrixFreeIterate) -> f64 {
        let row_count = self.row_count;
        let responses = a.e.chunks(row_count + 2).zip(b.e.chunks(row_count + 2)).zip(&self.weight_sums);
        let product = |((a, b), weight_sum): ((&[f64], &[f64]), &f64)| {
            dot(&a[..row_count], b)
                - a[row_count] * b[row_count + 1]
                - b[row_count] * a[row_count + 1]
                - a[row_count] * b[row_count] * weight_sum
        };
        responses.map(product).sum::<f64>() - self.compute_cross_term(a, b) - self.compute_cross_term(b, a)
    }

    /// Returns Σ (ρₖaₖ)ᵀ(ρₗbₗ) over l < k.
    fn compute_cross_term(&self, a: &MatrixFreeIterate, b: &MatrixFreeIterate) -> f64 {
        let mut coupled_sum = Vec::new();
        let product = |response: usize| {
            coupled_sum.resize(self.row_count, 0.0);
            self.add_coupled(response - 1, b, &mut coupled_sum);
            let response_terms = &a.e[response * (self.row_count + 2)..];
            let h = response_terms[self.row_count];
            let vectors =
                [&coupled_sum[..], response_terms, &self.roots[response], &self.couplings[response]];
            sum_elementwise(vectors, move |[coupled_sum, t, s, coupling]| {
                [coupled_sum * coupling * (t - h * s)]
            })[0]
        };
        (1..self.response_count()).map(product).sum()
    }
}
