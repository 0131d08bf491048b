//! The encoding plan: the terms to build, as decided from a [`TableProfile`].

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sparsel_core::{Matrix, Monitor, Unwatched};
use sparsel_table::Table;
use sparsel_table::names::quote_text;

use super::decide::{ColumnEncoding, Decision};
use super::levels::LevelCount;
use super::load::Loader;
use super::profile::ColumnProfile;
use super::recipe::{Contents, Input, InputRef, Recipe, Shape, Term};
use super::{FeatureOptions, Scope, TableProfile, basis, naming};
use crate::error::Result;
use crate::memory_limit::{MemoryLimit, suggest_fewer_columns};
use crate::text::{format_count, format_list, format_truncated_list};

/// The memory for a column's term, feature, scaling and result, which are held for the whole run.
pub(crate) const BYTES_PER_COLUMN: f64 = 400.0;

/// The encoding decided from a [`TableProfile`]. It produces the same columns for any rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) recipe: Recipe,
    pub(super) decisions: Vec<Decision>,
    /// The operands that may get per-person copies, with their centres.
    pub(super) per_person_operands: Vec<(InputRef, f64)>,
    pub(super) min_count: usize,
    pub(super) notices: Vec<String>,
    pub(super) last_svmlight_index: Option<u32>,
    pub(super) scope: Scope,
}

impl TableProfile {
    /// Decides the treatment of each column. Under `--per`, call [`Plan::count_pairs`] next.
    pub fn decide(self, monitor: &dyn Monitor) -> Result<Plan> {
        let Self { options, scope, columns, last_svmlight_index } = self;
        let decide_column = |mut column: ColumnProfile| {
            let codes = if options.no_missing_codes { Vec::new() } else { column.remove_codes() };
            (column.has_per_person_copies, column.has_exact_labels(), codes, column.decide(&options, monitor))
        };
        let decided: Vec<_> = columns.into_par_iter().map(decide_column).collect();
        let mut plan =
            Plan { min_count: options.get_min_count(), last_svmlight_index, scope, ..Plan::default() };
        let mut basis_terms = Vec::new();
        let mut factors = Vec::new();
        let mut unpaired_categories = Vec::new();
        for (has_per_person_copies, exact_labels, missing_codes, outcome) in decided {
            let (mut decision, encoding) = outcome?;
            if let Some(encoding) = encoding {
                if let ColumnEncoding::Number(statistics) = &encoding {
                    let operand = InputRef::new(plan.recipe.inputs.len(), 0);
                    let shapes = basis::list_shapes(statistics, &options);
                    basis_terms.extend(shapes.into_iter().map(|shape| Term { operand, shape }));
                }
                let is_pairable = !matches!(encoding, ColumnEncoding::Text(_) | ColumnEncoding::People(_));
                if !missing_codes.is_empty() {
                    decision.reason += &format!("; {} is read as missing", format_list(&missing_codes, "or"));
                }
                let (contents, centred_operands) = plan.add_direct_terms(encoding, &options);
                plan.recipe.inputs.push(Input {
                    name: decision.column.clone(),
                    contents,
                    exact_labels,
                    missing_codes,
                });
                if options.interactions
                    && is_pairable
                    && (centred_operands.len() == 1 || options.split_levels)
                {
                    factors.extend(&centred_operands);
                } else if is_pairable && centred_operands.len() > 1 {
                    unpaired_categories.push(quote_text(&decision.column));
                }
                if has_per_person_copies {
                    plan.per_person_operands.extend(centred_operands);
                }
            }
            plan.decisions.push(decision);
        }
        // Sorting by name makes a product's name independent of the column order.
        let get_name = |input_ref: InputRef| &plan.recipe.get_input(input_ref).name;
        factors.sort_by(|a: &(InputRef, f64), b| naming::compare_names(get_name(a.0), get_name(b.0)));
        let products = basis::list_products(&factors)?;
        plan.notices = plan.recipe.format_code_notices();
        if options.interactions && products.is_empty() {
            plan.notices.push(explain_no_interactions(unpaired_categories));
        }
        plan.recipe.terms.extend(basis_terms.into_iter().chain(products));
        Ok(plan)
    }
}

fn explain_no_interactions(unpaired_categories: Vec<String>) -> String {
    if unpaired_categories.is_empty() {
        return "--interactions built nothing: it needs two columns that are numbers or two-level categories"
            .into();
    }
    format!(
        "--interactions built nothing: it leaves out categories with more than two levels ({}); add --split-levels \
         to pair their levels",
        format_truncated_list(unpaired_categories.into_iter(), 3)
    )
}

impl Plan {
    /// Adds the next input's direct terms. Returns its contents, and the operands of built terms, each with its centre.
    fn add_direct_terms(
        &mut self,
        encoding: ColumnEncoding,
        options: &FeatureOptions,
    ) -> (Contents, Vec<(InputRef, f64)>) {
        let input = self.recipe.inputs.len();
        let to_ref = |item: usize| InputRef::new(input, item);
        let build_value_term = |item: usize| Term { operand: to_ref(item), shape: Shape::Value };
        let to_labels =
            |levels: Vec<(Option<String>, LevelCount)>| levels.into_iter().map(|(label, _)| label).collect();
        let terms = &mut self.recipe.terms;
        let mut centred_operands = Vec::new();
        let contents = match encoding {
            ColumnEncoding::Number(statistics) => {
                terms.push(Term {
                    operand: to_ref(0),
                    shape: if statistics.missing_count > 0 {
                        Shape::WithMissingIndicator
                    } else {
                        Shape::Value
                    },
                });
                centred_operands.extend(
                    (!statistics.summary.is_constant())
                        .then_some((to_ref(0), statistics.summary.moments.mean)),
                );
                Contents::Number { kind: statistics.kind, mean: statistics.summary.moments.mean }
            }
            ColumnEncoding::Category(levels) => {
                let frequent_levels =
                    (0..levels.len()).filter(|&item| levels[item].1.row_count >= self.min_count);
                if options.split_levels {
                    terms.extend(frequent_levels.clone().map(build_value_term));
                } else {
                    terms.push(Term { operand: to_ref(0), shape: Shape::Category });
                }
                // Once centred, the indicators of two levels differ only in sign.
                let independent_levels = frequent_levels.filter(|&item| levels.len() > 2 || item == 1);
                let total_weight: f64 = levels.iter().map(|(_, count)| count.weight).sum();
                centred_operands.extend(
                    independent_levels.map(|item| (to_ref(item), levels[item].1.weight / total_weight)),
                );
                Contents::Levels(to_labels(levels))
            }
            ColumnEncoding::People(people) => {
                terms.extend((0..people.len()).map(build_value_term));
                Contents::People(to_labels(people))
            }
            ColumnEncoding::Text(phrases) => {
                terms.extend((0..phrases.len()).map(build_value_term));
                // Counts have a natural zero, and centred copies of them would be dense.
                centred_operands.extend((0..phrases.len()).map(|item| (to_ref(item), 0.0)));
                Contents::Phrases(phrases)
            }
        };
        (contents, centred_operands)
    }

    /// Returns the notices about the encoding.
    pub fn get_notices(&self) -> &[String] {
        &self.notices
    }

    /// The treatment of each candidate column.
    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    /// The number of encoded columns.
    pub fn column_count(&self) -> usize {
        self.recipe.terms.iter().map(|term| self.recipe.count_columns(term)).sum()
    }

    /// Fails if the encoded columns would not fit in `memory` for `row_count` rows.
    pub(super) fn check_memory(&self, memory: MemoryLimit, row_count: usize) -> Result<()> {
        let column_count = self.column_count();
        let built_bytes = self.count_built_values(row_count) as f64 * size_of::<f64>() as f64;
        let required_bytes = built_bytes + BYTES_PER_COLUMN * column_count as f64;
        if memory.has_capacity(required_bytes) {
            return Ok(());
        }
        let subject = format!("encoding {}", format_count(column_count, "column"));
        Err(memory.build_error(&subject, required_bytes, None, vec![suggest_fewer_columns()]))
    }

    /// Returns the number of values in the basis terms, interactions and centred copies for `row_count` rows.
    fn count_built_values(&self, row_count: usize) -> usize {
        // Together, the copies of one feature have one value per row.
        let centred_copy_count = self.per_person_operands.iter().filter(|(_, centre)| *centre != 0.0).count();
        row_count * (self.recipe.count_dense_built_columns() + centred_copy_count)
    }

    /// Encodes every row of `chunk`, borrowing its complete numeric columns.
    pub fn apply<'a>(&self, chunk: &'a Table) -> Result<Matrix<'a>> {
        self.recipe.build(Loader::new(&self.recipe).load(chunk, &Unwatched)?, chunk.row_count, &Unwatched)
    }
}
