//! Per-person copies of features. They depend on the people in the profile, so they need a second pass.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sparsel_core::Monitor;
use sparsel_table::Table;

use super::load::{LoadedInput, Loader};
use super::recipe::{Contents, InputRef, Shape, Term};
use super::sparse::iter_entries;
use super::{Plan, limits};
use crate::error::{Result, bail};
use crate::option_name::OptionName;

/// The number of training rows for each pair of a copyable feature and a person.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PairCounts {
    /// The row count of each (index in `Plan::per_person_operands`, person), in increasing order.
    counts: Vec<((u32, u32), usize)>,
}

impl PairCounts {
    /// Merges the counts of other rows.
    pub fn merge(&mut self, other: Self) {
        self.counts.extend(other.counts);
        self.counts.sort();
        self.counts.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 += if is_same { next.1 } else { 0 };
            is_same
        });
    }
}

impl Plan {
    /// Whether `--per` requests copies, which need [`Self::count_pairs`] and [`Self::add_copies`].
    pub fn needs_pairs(&self) -> bool {
        !self.per_person_operands.is_empty() && self.find_people_input().is_some()
    }

    fn find_people_input(&self) -> Option<usize> {
        self.recipe.inputs.iter().position(|input| matches!(input.contents, Contents::People(_)))
    }

    /// Counts the rows of `chunk` whose weight in `training` is positive.
    pub fn count_pairs(&self, chunk: &Table, training: &[f64], monitor: &dyn Monitor) -> Result<PairCounts> {
        let Some(people_input) = self.find_people_input() else { return Ok(PairCounts::default()) };
        let loaded = Loader::new(&self.recipe).load(chunk, monitor)?;
        let mut person_by_row = vec![None; chunk.row_count];
        let mut row_counts = vec![0; self.recipe.inputs[people_input].contents.item_count()];
        for (person, row_count) in row_counts.iter_mut().enumerate() {
            for (row, _) in iter_entries(loaded[people_input].get_item(person))
                .filter(|&(row, _)| training[row as usize] > 0.0)
            {
                person_by_row[row as usize] = Some(person as u32);
                *row_count += 1;
            }
        }
        let is_in_every_row = |operand: InputRef| match (
            &self.recipe.get_input(operand).contents,
            &loaded[operand.input as usize],
        ) {
            (Contents::Levels(levels), _) => levels.len() == 2,
            (_, LoadedInput::Dense { missing_rows, .. }) => missing_rows.is_empty(),
            (_, loaded) => matches!(loaded, LoadedInput::Sparse { .. }),
        };
        let dense_operand_count =
            self.per_person_operands.iter().filter(|(operand, _)| is_in_every_row(*operand)).count();
        check_copy_count(
            dense_operand_count * row_counts.iter().filter(|&&count| count >= self.min_count).count(),
        )?;

        let count_by_person = |(index, &(operand, _)): (usize, &(InputRef, f64))| -> Vec<_> {
            if is_in_every_row(operand) {
                return row_counts
                    .iter()
                    .zip(0..)
                    .map(|(&count, person)| ((index as u32, person), count))
                    .collect();
            }
            let input = &loaded[operand.input as usize];
            let rows = iter_entries(input.get_item(operand.item as usize)).map(|(row, _)| row);
            let present = rows.filter(|row| input.missing_rows().binary_search(row).is_err());
            let mut people: Vec<_> = present.filter_map(|row| person_by_row[row as usize]).collect();
            people.sort_unstable();
            people.chunk_by(|a, b| a == b).map(|run| ((index as u32, run[0]), run.len())).collect()
        };
        Ok(PairCounts {
            counts: self.per_person_operands.par_iter().enumerate().flat_map_iter(count_by_person).collect(),
        })
    }

    /// Adds a copy for each pair with at least `min_count` rows.
    pub fn add_copies(&mut self, pairs: &PairCounts) -> Result<()> {
        let Some(people_input) = self.find_people_input() else { return Ok(()) };
        let frequent_pairs = pairs.counts.iter().filter(|&&(_, count)| count >= self.min_count);
        check_copy_count(frequent_pairs.clone().count())?;
        self.recipe.terms.extend(frequent_pairs.map(|&((index, person), _)| {
            let (operand, centre) = self.per_person_operands[index as usize];
            Term {
                operand,
                shape: Shape::Personal { centre, person: InputRef::new(people_input, person as usize) },
            }
        }));
        Ok(())
    }
}

fn check_copy_count(copy_count: usize) -> Result<()> {
    if copy_count > limits::MAX_FEATURES {
        bail!(
            "{} would build at least {copy_count} features, and the limit is {}; \
             choose fewer columns with {}, or raise {}",
            OptionName::Per,
            limits::MAX_FEATURES,
            OptionName::PerFeatures,
            OptionName::MinCount
        );
    }
    Ok(())
}
