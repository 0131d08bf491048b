//! Loading a recipe's inputs from a table, and counting missing values, unseen levels and undefined terms.

use std::borrow::Cow;

use rayon::prelude::*;
use sparsel_core::{Column, Monitor};
use sparsel_table::names::quote_text;
use sparsel_table::{Kind, Table, Values};

use super::levels::LevelIndex;
use super::limits;
use super::missing_codes::is_code;
use super::numeric::convert_to_numbers;
use super::recipe::{Contents, Input, Recipe, Shape};
use super::sparse::SparseColumns;
use super::text::Corpus;
use crate::error::{Result, bail};
use crate::monitor::check_cancelled;
use crate::text::format_count;

/// The items of one input in some rows.
#[derive(Debug, Clone)]
pub(crate) enum LoadedInput<'a> {
    /// A numeric column whose `missing_rows` have been imputed.
    Dense { values: Cow<'a, [f64]>, missing_rows: Vec<u32> },
    /// A sparse numeric column without missing values.
    Sparse { rows: &'a [u32], values: &'a [f64] },
    /// Indicators of levels, or counts of phrases.
    Items(SparseColumns),
}

impl LoadedInput<'_> {
    pub fn get_item(&self, item: usize) -> Column<'_> {
        match self {
            Self::Dense { values, .. } => Column::Dense(values),
            Self::Sparse { rows, values } => Column::Sparse { rows, values },
            Self::Items(items) => items.column(item),
        }
    }

    pub fn missing_rows(&self) -> &[u32] {
        if let Self::Dense { missing_rows, .. } = self { missing_rows } else { &[] }
    }
}

/// Loads a recipe's inputs from successive chunks.
pub(crate) struct Loader<'r> {
    recipe: &'r Recipe,
    level_indexes: Vec<Option<LevelIndex>>,
    /// For each input, whether it must be scanned for missing values.
    may_have_missing: Vec<bool>,
    /// For each input, the number of loaded rows with a missing value or an unknown level.
    unknown_counts: Vec<usize>,
    /// For each term, the number of loaded rows where it is undefined.
    undefined_counts: Vec<usize>,
}

impl<'r> Loader<'r> {
    pub fn new(recipe: &'r Recipe) -> Self {
        let build_index = |input: &Input| match &input.contents {
            Contents::Levels(levels) | Contents::People(levels) => {
                Some(LevelIndex::new(levels, input.exact_labels))
            }
            _ => None,
        };
        let level_indexes = recipe.inputs.iter().map(build_index).collect();
        Self {
            recipe,
            level_indexes,
            may_have_missing: vec![true; recipe.inputs.len()],
            unknown_counts: vec![0; recipe.inputs.len()],
            undefined_counts: vec![0; recipe.terms.len()],
        }
    }

    /// Creates a loader for exactly the profiled rows, where it is known which columns have missing values.
    pub fn for_profiled_rows(recipe: &'r Recipe) -> Self {
        let mut may_have_missing = vec![false; recipe.inputs.len()];
        for term in recipe.terms.iter().filter(|term| term.shape == Shape::WithMissingIndicator) {
            may_have_missing[term.operand.input as usize] = true;
        }
        Self { may_have_missing, ..Self::new(recipe) }
    }

    pub fn load<'a>(&mut self, table: &'a Table, monitor: &dyn Monitor) -> Result<Vec<LoadedInput<'a>>> {
        let inputs = &self.recipe.inputs;
        let column_indices =
            table.find_column_indices(&inputs.iter().map(|input| &input.name).collect::<Vec<_>>())?;
        check_imputed_size(table, &column_indices)?;
        let load_input = |(input, index, column_index, &may_have_missing, unknown_count): (
            &Input,
            &Option<LevelIndex>,
            usize,
            &bool,
            &mut usize,
        )| {
            check_cancelled(monitor)?;
            let column = &table.columns[column_index];
            Ok(match (&input.contents, index) {
                (_, Some(index)) => {
                    let indicators = index.build_indicators(column, table.row_count);
                    *unknown_count += table.row_count - indicators.rows.len();
                    LoadedInput::Items(indicators)
                }
                (&Contents::Number { kind, mean }, _) => {
                    let loaded = load_numeric_column(
                        table,
                        column_index,
                        kind,
                        mean,
                        &input.missing_codes,
                        may_have_missing,
                    )?;
                    *unknown_count += loaded.missing_rows().len();
                    loaded
                }
                (Contents::Phrases(phrases), _) => {
                    let mut corpus = Corpus::default();
                    corpus.add(column, table.row_count, |_| true, monitor)?;
                    LoadedInput::Items(corpus.count_phrases(phrases, monitor)?)
                }
                (Contents::Levels(_) | Contents::People(_), None) => unreachable!("levels are indexed"),
            })
        };
        let loaded: Vec<Result<_>> =
            (inputs, &self.level_indexes, column_indices, &self.may_have_missing, &mut self.unknown_counts)
                .into_par_iter()
                .map(load_input)
                .collect();
        let loaded = loaded.into_iter().collect::<Result<Vec<_>>>()?;
        for (term, undefined_count) in self.recipe.terms.iter().zip(&mut self.undefined_counts) {
            if let Shape::Log { .. } | Shape::Sqrt { .. } = term.shape {
                let x = loaded[term.operand.input as usize].get_item(0);
                *undefined_count +=
                    (0..table.row_count).filter(|&row| !term.shape.is_defined_at(x.get(row))).count();
            }
        }
        Ok(loaded)
    }

    /// Returns the notices about the rows loaded so far.
    pub fn list_notices(&self) -> Vec<String> {
        self.list_notices_about(|_| true)
    }

    /// As [`Self::list_notices`], for the inputs whose indices satisfy `predicate`.
    pub fn list_notices_about(&self, predicate: impl Fn(usize) -> bool) -> Vec<String> {
        let Recipe { inputs, terms } = self.recipe;
        let mut unknown_counts: Vec<_> = (0..inputs.len())
            .map(|index| if predicate(index) { self.unknown_counts[index] } else { 0 })
            .collect();
        for term in terms.iter().filter(|term| term.shape == Shape::WithMissingIndicator) {
            unknown_counts[term.operand.input as usize] = 0;
        }
        let input_notices =
            inputs.iter().zip(unknown_counts).filter(|&(_, count)| count > 0).map(|(input, row_count)| {
                let (problem, remedy) = match input.contents {
                    Contents::Levels(_) => {
                        ("a level not seen in training", "it adds nothing to the prediction")
                    }
                    Contents::People(_) => ("a person not seen in training", "the shared model is used"),
                    _ => ("a missing value", "the training mean stands in"),
                };
                format!(
                    "column {} has {problem} in {}; {remedy}",
                    quote_text(&input.name),
                    format_count(row_count, "row")
                )
            });
        let term_notices = terms.iter().zip(&self.undefined_counts).filter(|&(_, &count)| count > 0).map(
            |(term, &row_count)| {
                let name = quote_text(&self.recipe.format_feature_name(term));
                let rows = format_count(row_count, "row");
                format!("{name} is undefined in {rows}; the smallest training value stands in")
            },
        );
        input_notices.chain(term_notices).collect()
    }
}

/// Checks the size of the sparse columns with missing values, which imputation makes dense.
fn check_imputed_size(table: &Table, column_indices: &[usize]) -> Result<()> {
    let needs_imputation = |&&index: &&usize| match &table.columns[index].values {
        Values::Sparse { values, .. } => has_missing(values),
        _ => false,
    };
    let value_count = column_indices.iter().filter(needs_imputation).count() * table.row_count;
    if value_count > limits::MAX_BUILT_VALUES {
        bail!(
            "{}: filling the missing values of its sparse columns would take {value_count} values, and the limit is {}; \
             replace each NaN with a number",
            table.source,
            limits::MAX_BUILT_VALUES
        );
    }
    Ok(())
}

fn load_numeric_column<'a>(
    table: &'a Table,
    column_index: usize,
    kind: Kind,
    mean: f64,
    missing_codes: &[f64],
    may_have_missing: bool,
) -> Result<LoadedInput<'a>> {
    let column = &table.columns[column_index];
    let is_compatible = column.kind() != Kind::Text && (column.kind() == Kind::Date) == (kind == Kind::Date);
    if !is_compatible && column.count_missing() < table.row_count {
        let source = &table.source;
        let name = quote_text(&column.name);
        let actual_kind = column.kind();
        bail!(
            "{source}: column {name} is of kind {actual_kind}, but was of kind {kind} in training; convert it"
        );
    }
    let mut values = match &column.values {
        Values::Sparse { rows, values } if !has_missing(values) && missing_codes.is_empty() => {
            return Ok(LoadedInput::Sparse { rows, values });
        }
        values => convert_to_numbers(values, table.row_count)
            .unwrap_or_else(|_| vec![f64::NAN; table.row_count].into()),
    };
    let mut missing_rows = Vec::new();
    if !missing_codes.is_empty() || (may_have_missing && has_missing(&values)) {
        let is_missing = |value: f64| value.is_nan() || is_code(value, missing_codes);
        for (value, row) in values.to_mut().iter_mut().zip(0..).filter(|(value, _)| is_missing(**value)) {
            *value = mean;
            missing_rows.push(row);
        }
    }
    Ok(LoadedInput::Dense { values, missing_rows })
}

/// The scan has no early exit, so that it vectorises.
fn has_missing(values: &[f64]) -> bool {
    values.iter().fold(false, |found, value| found | value.is_nan())
}
