//! Predictions for new rows.

use sparsel_core::{Fit, Unwatched};
use sparsel_table::names::quote_text;
use sparsel_table::{Kind, Table};

use super::Model;
use crate::encode::{Data, Loader, convert_to_numbers};
use crate::error::{Result, bail};
use crate::statistics::find_argmax;

/// A model's predictions for each row.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The expected number, count or proportion, in the target's units. It is empty for classes. If the target's
    /// logarithm was fitted it is the median; [`Model::to_mean_model`] gives means.
    pub values: Vec<f64>,
    /// The most probable class, as an index into [`Target::classes`](super::Target::classes).
    pub labels: Vec<u32>,
    /// For each class, its probability in each row.
    pub probabilities: Vec<Vec<f64>>,
    /// Counts of unseen levels, unseen people and missing values.
    pub notices: Vec<String>,
}

impl Model {
    /// Predicts each row of `data`, whose columns are matched by name.
    pub fn predict<'a>(&self, data: impl Into<Data<'a>>) -> Result<Predictions> {
        self.predict_with_offset(data, None)
    }

    /// As [`Self::predict`], with each row's offset given here if it isn't a column of `data`. A model
    /// fitted with an exposure takes each row's exposure instead.
    pub fn predict_with_offset<'a>(
        &self,
        data: impl Into<Data<'a>>,
        offset: Option<&[f64]>,
    ) -> Result<Predictions> {
        let data = data.into();
        self.check_numbering(data)?;
        let mut names = self.columns();
        match (offset, &self.target.offset) {
            (Some(_), None) => bail!("the model was fitted without an offset or exposure, so it takes none"),
            (Some(offset), _) if offset.len() != data.row_count() => {
                bail!("there are {} {}s for {} rows", offset.len(), self.get_offset_noun(), data.row_count())
            }
            (Some(_), _) => {}
            (None, name) => names.extend(name.as_deref()),
        }
        let mut loader = Loader::new(&self.recipe);
        let predictions = self.predict_chunk(&mut loader, &*data.to_table_with(&names)?, offset)?;
        Ok(Predictions { notices: loader.list_notices(), ..predictions })
    }

    pub(super) fn predict_chunk(
        &self,
        loader: &mut Loader,
        table: &Table,
        offset: Option<&[f64]>,
    ) -> Result<Predictions> {
        let row_count = table.row_count;
        let offset = match offset {
            Some(offset) => offset.to_vec(),
            None => self.read_offsets(table)?,
        };
        if let Some(row) = offset.iter().position(|offset| !offset.is_finite()) {
            bail!(
                "{}: {} has no {}, which the model needs",
                table.source,
                table.place(row),
                self.get_offset_noun()
            );
        }
        if let Some(row) = offset.iter().position(|&exposure| self.target.exposure && exposure < 0.0) {
            bail!(
                "{}: {} has the negative exposure {}; correct it",
                table.source,
                table.place(row),
                offset[row]
            );
        }
        // An exposure multiplies the prediction, since one of 0 has no logarithm.
        let additive_offset = (!self.target.exposure).then_some(&offset[..]);
        let matrix = self.recipe.build(loader.load(table, &Unwatched)?, row_count, &Unwatched)?;
        let mut means = self.to_fit().compute_predictors(&matrix, None, additive_offset);
        check_finite(table, &means)?;
        self.target.link().apply_inverse(&mut means, row_count);
        if self.target.exposure {
            for (value, exposure) in means.iter_mut().zip(&offset) {
                *value *= exposure;
            }
        }
        check_finite(table, &means)?;
        if self.target.classes.is_empty() {
            return Ok(Predictions { values: means, ..Predictions::default() });
        }

        let mut probabilities: Vec<_> = (0..self.intercepts.len())
            .map(|class| means[class * row_count..][..row_count].to_vec())
            .collect();
        if self.target.family.spec().is_binary() {
            probabilities.insert(0, means.iter().map(|positive| 1.0 - positive).collect());
        }
        let predict_label = |row: usize| find_argmax(probabilities.iter().map(|class| class[row])) as u32;
        Ok(Predictions {
            labels: (0..row_count).map(predict_label).collect(),
            probabilities,
            ..Predictions::default()
        })
    }

    /// The coefficients, over the columns that the recipe builds.
    fn to_fit(&self) -> Fit {
        let index_terms = |coefficients: &Vec<f64>| (0..).zip(coefficients.iter().copied()).collect();
        Fit {
            intercepts: self.intercepts.clone(),
            coefficients: self.coefficients.iter().map(index_terms).collect(),
        }
    }

    fn get_offset_noun(&self) -> &'static str {
        if self.target.exposure { "exposure" } else { "offset" }
    }

    fn read_offsets(&self, table: &Table) -> Result<Vec<f64>> {
        let Some(name) = &self.target.offset else { return Ok(vec![0.0; table.row_count]) };
        let column = table.column(name)?;
        match convert_to_numbers(&column.values, table.row_count) {
            Ok(values) if column.kind() == Kind::Number => Ok(values.into_owned()),
            _ => bail!(
                "{}: column {} is the {}, so it must hold numbers",
                table.source,
                quote_text(name),
                self.get_offset_noun()
            ),
        }
    }
}

fn check_finite(table: &Table, values: &[f64]) -> Result<()> {
    if let Some(index) = values.iter().position(|value| !value.is_finite()) {
        let location = table.place(index % table.row_count);
        bail!("{}: {location} is so far from the training rows that its prediction overflows", table.source);
    }
    Ok(())
}
