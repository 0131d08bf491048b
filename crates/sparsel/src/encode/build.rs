//! The last step of encoding: the columns of each term, from the loaded inputs.

use std::sync::Arc;

use rayon::prelude::*;
use sparsel_core::{Column, Matrix, Monitor};

use super::load::LoadedInput;
use super::recipe::{InputRef, Recipe, Shape, Term};
use super::sparse::{SparseColumns, iter_entries, map_dense};
use super::{basis, limits};
use crate::error::{Result, bail};
use crate::monitor::check_cancelled;
use crate::option_name::OptionName;

/// The approximate number of values to compute per chunk, where rows can be processed in chunks.
const VALUES_PER_CHUNK: usize = 16 << 20;

/// Consecutive columns of the matrix.
enum ColumnRun<'a> {
    /// All items of an input. They are moved into the matrix once no other term refers to them.
    Input(Arc<LoadedInput<'a>>),
    Dense(Vec<f64>),
    Sparse(SparseColumns),
}

impl Recipe {
    /// Returns the number of rows to build per chunk, if each row needs `extra_value_count` further values.
    pub(crate) fn choose_chunk_row_count(&self, extra_value_count: usize) -> usize {
        VALUES_PER_CHUNK / (self.count_dense_built_columns() + extra_value_count).max(1)
    }

    /// Returns the number of columns of basis terms and interactions.
    pub(super) fn count_dense_built_columns(&self) -> usize {
        let is_dense = |term: &&Term| !term.is_direct() && !matches!(term.shape, Shape::Personal { .. });
        self.terms.iter().filter(is_dense).map(|term| self.count_columns(term)).sum()
    }

    pub(crate) fn build<'a>(
        &self,
        inputs: Vec<LoadedInput<'a>>,
        row_count: usize,
        monitor: &dyn Monitor,
    ) -> Result<Matrix<'a>> {
        let builder =
            MatrixBuilder { recipe: self, inputs: inputs.into_iter().map(Arc::new).collect(), row_count };
        builder.check_size()?;
        let is_same_group = |a: &Term, b: &Term| match (&a.shape, &b.shape) {
            (Shape::Value, Shape::Value) => {
                a.operand.input == b.operand.input && a.operand.item < b.operand.item
            }
            (Shape::Personal { .. }, Shape::Personal { .. }) => a.operand.input == b.operand.input,
            _ => false,
        };
        let groups: Vec<_> = self.terms.chunk_by(is_same_group).collect();
        let column_runs: Vec<_> = groups
            .into_par_iter()
            .filter(|_| !monitor.cancelled())
            .flat_map_iter(|group| builder.build_columns(group))
            .collect();
        check_cancelled(monitor)?;
        drop(builder);

        let mut matrix = Matrix::new(row_count);
        for column_run in column_runs {
            let loaded = match column_run {
                ColumnRun::Input(input) => Arc::unwrap_or_clone(input),
                ColumnRun::Dense(values) => {
                    LoadedInput::Dense { values: values.into(), missing_rows: Vec::new() }
                }
                ColumnRun::Sparse(columns) => LoadedInput::Items(columns),
            };
            match loaded {
                LoadedInput::Dense { values, .. } => matrix.push_columns(1, values),
                LoadedInput::Sparse { rows, values } => matrix.push_sparse(vec![0, rows.len()], rows, values),
                LoadedInput::Items(items) => matrix.push_sparse(items.starts, items.rows, items.values),
            }
        }
        Ok(matrix)
    }
}

struct MatrixBuilder<'r, 'a> {
    recipe: &'r Recipe,
    inputs: Vec<Arc<LoadedInput<'a>>>,
    row_count: usize,
}

impl<'a> MatrixBuilder<'_, 'a> {
    fn get_column(&self, input_ref: InputRef) -> Column<'_> {
        self.inputs[input_ref.input as usize].get_item(input_ref.item as usize)
    }

    fn check_size(&self) -> Result<()> {
        let count_values = |term: &Term| match term.shape {
            Shape::Personal { centre: 0.0, .. } => 0,
            Shape::Personal { person, .. } => self.get_column(person).stored_count(),
            _ if term.is_direct() => 0,
            _ => self.row_count * self.recipe.count_columns(term),
        };
        let value_count: usize = self.recipe.terms.iter().map(count_values).sum();
        if value_count > limits::MAX_BUILT_VALUES {
            bail!(
                "basis, interaction and per-person terms would hold {value_count} values, and the limit is {}; \
                 choose fewer columns with {} or {}",
                limits::MAX_BUILT_VALUES,
                OptionName::Features,
                OptionName::PerFeatures
            );
        }
        Ok(())
    }

    /// Builds the columns of `group`: one term, or several sparse terms of the same input.
    fn build_columns(&self, group: &[Term]) -> Vec<ColumnRun<'a>> {
        let term = &group[0];
        let x = self.get_column(term.operand);
        let input = &self.inputs[term.operand.input as usize];
        let reuse_input = || ColumnRun::Input(Arc::clone(input));
        let clamp_to_domain = |x: f64, floor: f64| if term.shape.is_defined_at(x) { x } else { floor };
        let values = match term.shape {
            Shape::Category => return vec![reuse_input()],
            Shape::Value if group.len() == self.recipe.get_input(term.operand).contents.item_count() => {
                return vec![reuse_input()];
            }
            Shape::Value | Shape::Personal { .. } => {
                return vec![ColumnRun::Sparse(self.build_sparse_columns(group))];
            }
            Shape::WithMissingIndicator => {
                let mut is_missing = SparseColumns::default();
                is_missing.push(input.missing_rows().iter().map(|&row| (row, 1.0)));
                return vec![ColumnRun::Sparse(is_missing), reuse_input()];
            }
            Shape::Spline { ref knots } => {
                let build_column = |index| {
                    ColumnRun::Dense(map_dense(x, self.row_count, |x| {
                        basis::evaluate_spline(knots, index, x)
                    }))
                };
                return (0..knots.len() - 1).map(build_column).collect();
            }
            Shape::Power { centre, degree } => {
                map_dense(x, self.row_count, |x| (x - centre).powi(degree as i32))
            }
            Shape::Log { floor } => map_dense(x, self.row_count, |x| clamp_to_domain(x, floor).ln()),
            Shape::Sqrt { floor } => map_dense(x, self.row_count, |x| clamp_to_domain(x, floor).sqrt()),
            Shape::Product { centre, other, other_centre } => {
                let mut values = map_dense(x, self.row_count, |x| x - centre);
                let factors = map_dense(self.get_column(other), self.row_count, |x| x - other_centre);
                for (value, factor) in values.iter_mut().zip(factors) {
                    *value *= factor;
                }
                values
            }
        };
        vec![ColumnRun::Dense(values)]
    }

    fn build_sparse_columns(&self, group: &[Term]) -> SparseColumns {
        let mut columns = SparseColumns::default();
        for term in group {
            let x = self.get_column(term.operand);
            let Shape::Personal { centre, person } = term.shape else {
                columns.push(iter_entries(x));
                continue;
            };
            let person = self.get_column(person);
            if centre == 0.0 && x.stored_count() < person.stored_count() {
                columns.push(iter_entries(x).filter(|&(row, _)| person.get(row as usize) != 0.0));
            } else {
                let centred = iter_entries(person).map(|(row, _)| (row, x.get(row as usize) - centre));
                columns.push(centred.filter(|&(_, value)| value != 0.0));
            }
        }
        columns
    }
}
