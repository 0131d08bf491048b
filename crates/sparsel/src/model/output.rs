//! Applying a model to a file, chunk by chunk.

use std::io::Write;
use std::path::Path;

use foldhash::HashSet;
use sparsel_table::names::NameIndex;
use sparsel_table::{Column, Dictionary, Kind, ReadOptions, Reader, Table, Values};

use super::Model;
use super::writer::CsvWriter;
use crate::encode::Loader;
use crate::error::{Result, bail};

impl Model {
    /// Returns `options` restricted to the model's columns, with their training kinds, and its offset if
    /// `with_offset`.
    pub fn restrict_read_options(&self, options: &ReadOptions, with_offset: bool) -> ReadOptions {
        self.build_read_options(options, self.target.offset.as_ref().filter(|_| with_offset), &[])
    }

    /// Writes a `prediction` column for the file at `data`, and for classes a probability column each.
    /// The columns named in `carry` are copied in front. Returns the notices.
    pub fn write_predictions(
        &self,
        data: impl AsRef<Path>,
        options: &ReadOptions,
        carry: &[String],
        output: impl Write,
    ) -> Result<Vec<String>> {
        let reader =
            Reader::open(data, &self.build_read_options(options, self.target.offset.as_ref(), carry))?;
        let mut loader = Loader::new(&self.recipe);
        // Each class has a linear predictor and a probability.
        let max_row_count = self.recipe.choose_chunk_row_count(2 * self.target.classes.len());
        let notices = write_chunks(reader, max_row_count, carry, output, |chunk| {
            let predictions = self.predict_chunk(&mut loader, chunk, None)?;
            let classes = &self.target.classes;
            let prediction = if classes.is_empty() {
                Values::Numbers(predictions.values.into())
            } else {
                Values::Text(Dictionary { codes: predictions.labels, labels: classes.clone() })
            };
            let probabilities = classes.iter().zip(predictions.probabilities);
            let probabilities = probabilities.map(|(class, values)| {
                Column::new(format!("probability_{class}"), Values::Numbers(values.into()))
            });
            Ok(std::iter::once(Column::new("prediction", prediction)).chain(probabilities).collect())
        })?;
        Ok([notices, loader.list_notices()].concat())
    }

    /// Writes the selected features of the file at `data`, after the columns named in `carry`. Returns the notices.
    pub fn write_transformed(
        &self,
        data: impl AsRef<Path>,
        options: &ReadOptions,
        carry: &[String],
        output: impl Write,
    ) -> Result<Vec<String>> {
        if self.recipe.terms.is_empty() && carry.is_empty() {
            bail!("the model selected no features, so there is nothing to write");
        }
        let reader = Reader::open(data, &self.build_read_options(options, None, carry))?;
        let mut loader = Loader::new(&self.recipe);
        // A column that is both carried and selected is written once.
        let features = self.features();
        let header = NameIndex::new(reader.header().iter().map(String::as_str));
        let selected: HashSet<_> = features.iter().filter_map(|name| header.find_index(name)).collect();
        let is_unselected =
            |name: &&String| header.find_index(name).is_none_or(|index| !selected.contains(&index));
        let carry: Vec<_> = carry.iter().filter(is_unselected).cloned().collect();
        let notices = write_chunks(reader, self.recipe.choose_chunk_row_count(0), &carry, output, |chunk| {
            self.transform_chunk(&mut loader, chunk)
        })?;
        Ok([notices, self.list_transform_notices(&loader)].concat())
    }

    fn build_read_options(
        &self,
        options: &ReadOptions,
        offset: Option<&String>,
        carry: &[String],
    ) -> ReadOptions {
        // Carried columns are text, so that they are copied as written. A later kind overrides an earlier one.
        let carried = carry.iter().map(|name| (name.clone(), Kind::Text));
        let inputs = self.recipe.inputs.iter().map(|input| (input.name.clone(), input.contents.kind()));
        let kinds: Vec<_> =
            carried.chain(inputs).chain(offset.map(|name| (name.clone(), Kind::Number))).collect();
        let exact_inputs = self.recipe.inputs.iter().filter(|input| input.exact_labels);
        ReadOptions {
            only: Some(kinds.iter().map(|(name, _)| name.clone()).collect()),
            skip: Vec::new(),
            saved_missing: self.missing.clone(),
            verbatim: exact_inputs.map(|input| input.name.clone()).collect(),
            keep_empty_records: true,
            kinds,
            ..options.clone()
        }
    }
}

/// Writes the `carry` columns and the result of `compute`, in chunks of at most `max_row_count` rows. Returns the
/// reader's notices.
fn write_chunks(
    reader: Reader,
    max_row_count: usize,
    carry: &[String],
    output: impl Write,
    mut compute: impl FnMut(&Table) -> Result<Vec<Column>>,
) -> Result<Vec<String>> {
    let mut writer = CsvWriter::new(output);
    let mut notices = Vec::new();
    for chunk in reader {
        let mut chunk = chunk?;
        notices.append(&mut chunk.notices);
        for batch in chunk.split_rows(max_row_count) {
            let computed = compute(&batch)?;
            let carried = batch.find_column_indices(carry)?.into_iter().map(|index| &batch.columns[index]);
            writer.write(&Vec::from_iter(carried.chain(&computed)), batch.row_count)?;
        }
    }
    Ok(notices)
}
