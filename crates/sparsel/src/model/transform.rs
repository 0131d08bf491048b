//! The selected features of new rows, for training another model.

use sparsel_core::Unwatched;
use sparsel_table::{Column, Table, Values};

use super::Model;
use crate::encode::recipe::{Contents, Shape};
use crate::encode::{Data, Loader, replace_codes};
use crate::error::Result;

/// The selected features of some rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Transformed {
    /// Numbers and unsplit categories unchanged, including missing values, and built features as numbers.
    pub columns: Vec<Column>,
    /// Counts of unseen levels, unseen people and missing values that changed a built feature.
    pub notices: Vec<String>,
}

impl Model {
    /// The selected features of each row of `data`, whose columns are matched by name.
    pub fn transform<'a>(&self, data: impl Into<Data<'a>>) -> Result<Transformed> {
        let data = data.into();
        self.check_numbering(data)?;
        let mut loader = Loader::new(&self.recipe);
        let columns = self.transform_chunk(&mut loader, &*data.to_table_with(&self.columns())?)?;
        Ok(Transformed { columns, notices: self.list_transform_notices(&loader) })
    }

    pub(super) fn transform_chunk(&self, loader: &mut Loader, table: &Table) -> Result<Vec<Column>> {
        let matrix = self.recipe.build(loader.load(table, &Unwatched)?, table.row_count, &Unwatched)?;
        let column_indices = table.find_column_indices(&self.columns())?;
        let mut columns = Vec::new();
        let mut start = 0;
        for (index, term) in self.recipe.terms.iter().enumerate() {
            let column_count = self.recipe.count_columns(term);
            if self.is_copied(index) {
                let source = &table.columns[column_indices[term.operand.input as usize]];
                let values =
                    replace_codes(&source.values, &self.recipe.get_input(term.operand).missing_codes)
                        .into_owned();
                columns.push(Column {
                    has_exact_labels: source.has_exact_labels,
                    ..Column::new(self.recipe.format_feature_name(term), values)
                });
            } else {
                columns.extend((0..column_count).map(|column| {
                    let values = match matrix.column(start + column) {
                        sparsel_core::Column::Dense(values) => Values::Numbers(values.into()),
                        sparsel_core::Column::Sparse { rows, values } => {
                            Values::Sparse { rows: rows.to_vec(), values: values.to_vec() }
                        }
                    };
                    Column::new(self.recipe.format_column_name(term, column), values)
                }));
            }
            start += column_count;
        }
        Ok(columns)
    }

    /// Whether the term at `term_index` is an input column that is copied unchanged.
    fn is_copied(&self, term_index: usize) -> bool {
        let term = &self.recipe.terms[term_index];
        let is_number = matches!(self.recipe.get_input(term.operand).contents, Contents::Number { .. });
        term.shape == Shape::Category || (term.is_direct() && is_number)
    }

    /// Returns the notices about the inputs of built features. Copied values are never imputed.
    pub(super) fn list_transform_notices(&self, loader: &Loader) -> Vec<String> {
        let mut is_operand = vec![false; self.recipe.inputs.len()];
        for (_, term) in self.recipe.terms.iter().enumerate().filter(|&(index, _)| !self.is_copied(index)) {
            for input_ref in term.iter_input_refs() {
                is_operand[input_ref.input as usize] = true;
            }
        }
        loader.list_notices_about(|input| is_operand[input])
    }
}
