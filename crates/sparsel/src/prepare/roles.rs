//! The non-feature columns: the target, weights, offset, and those that partition the rows.

use std::borrow::Cow;

use sparsel_table::names::{fold_case, quote_text};
use sparsel_table::{Column, Dictionary, MISSING_CODE, Table, Values};

use crate::encode::convert_to_numbers;
use crate::error::{Result, bail};
use crate::option_name::OptionName;
use crate::options::Options;
use crate::prepare::RowMetadata;
use crate::text::format_truncated_list;

/// A column with a role other than feature.
#[derive(Clone, Copy)]
pub(crate) struct RoleColumn<'a> {
    pub column: &'a Column,
    /// The table that holds the column, or `None` if it comes from [`RowMetadata`].
    table: Option<&'a Table>,
    row_count: usize,
    /// The role's name in messages, such as "weight".
    noun: &'static str,
}

/// The column of each role.
pub(crate) struct RoleColumns<'a> {
    pub target: RoleColumn<'a>,
    pub weights: Option<RoleColumn<'a>>,
    /// Whether the weights were given as frequencies.
    pub has_frequencies: bool,
    pub offset: Option<RoleColumn<'a>>,
    /// Whether the offset's column holds exposures, of which the logarithm is taken.
    pub has_exposures: bool,
    pub folds: Option<RoleColumn<'a>>,
    pub groups: Option<RoleColumn<'a>>,
    pub times: Option<RoleColumn<'a>>,
    pub split: Option<RoleColumn<'a>>,
}

impl<'a> RoleColumns<'a> {
    /// Looks up each role in `table` by its name in `options`, or else takes it from `metadata`.
    pub fn find(
        table: Option<&'a Table>,
        row_count: usize,
        options: &Options,
        metadata: &'a RowMetadata,
    ) -> Result<Self> {
        let find_role =
            |noun, option: OptionName, name: &Option<String>, provided_column: Option<&'a Column>| {
                Ok(match (name, table, provided_column) {
                    (None, _, None) => None,
                    (None, _, Some(column)) => Some(RoleColumn::from_metadata(column, row_count, noun)?),
                    (Some(name), Some(table), None) => Some(RoleColumn::find(table, name, noun)?),
                    (Some(_), None, None) => {
                        bail!(
                            IncompatibleOptions,
                            "an array has no named columns; give each row's {noun} in place of {}",
                            option
                        )
                    }
                    (Some(_), _, Some(_)) => {
                        bail!(IncompatibleOptions, "each row's {noun} was given, so leave out {}", option)
                    }
                })
            };
        let Some(target) =
            find_role("target", OptionName::Target, &options.target, metadata.target.as_ref())?
        else {
            let names = table.map_or(&[][..], |table| &table.header).iter().map(|name| quote_text(name));
            let choices =
                table.map(|_| format!(": {}", format_truncated_list(names, 12))).unwrap_or_default();
            bail!(
                IncompatibleOptions,
                "there is nothing to predict; name a column with {}{choices}",
                OptionName::Target
            )
        };
        if options
            .iter_role_columns()
            .skip(1)
            .any(|name| options.target.as_deref().map(fold_case) == Some(fold_case(name)))
        {
            bail!(
                IncompatibleOptions,
                "the target {} can't also weigh, offset or divide the rows",
                quote_text(&target.column.name)
            );
        }
        let weights = find_role("weight", OptionName::Weights, &options.weights, metadata.weights.as_ref())?;
        let frequencies = find_role(
            "frequency",
            OptionName::FrequencyWeights,
            &options.frequency_weights,
            metadata.frequency_weights.as_ref(),
        )?;
        let offset = find_role("offset", OptionName::Offset, &options.offset, metadata.offset.as_ref())?;
        let exposures =
            find_role("exposure", OptionName::Exposure, &options.exposure, metadata.exposure.as_ref())?;
        if weights.and(frequencies).is_some() {
            bail!(
                IncompatibleOptions,
                "{} and {} can't be combined; give one of them",
                OptionName::FrequencyWeights,
                OptionName::Weights
            );
        }
        if offset.and(exposures).is_some() {
            bail!(
                IncompatibleOptions,
                "{} and {} can't be combined; give one of them",
                OptionName::Exposure,
                OptionName::Offset
            );
        }
        if options.relative_weights && weights.is_none() {
            bail!(
                IncompatibleOptions,
                "{} applies to {}; give those, or leave it out",
                OptionName::RelativeWeights,
                OptionName::Weights
            );
        }
        Ok(Self {
            target,
            weights: weights.or(frequencies),
            has_frequencies: frequencies.is_some(),
            offset: offset.or(exposures),
            has_exposures: exposures.is_some(),
            folds: find_role("fold", OptionName::FoldColumn, &options.fold_column, metadata.folds.as_ref())?,
            groups: find_role(
                "group",
                OptionName::GroupColumn,
                &options.group_column,
                metadata.groups.as_ref(),
            )?,
            times: find_role("time", OptionName::TimeColumn, &options.time_column, None)?,
            split: find_role("split", OptionName::SplitColumn, &options.split_column, None)?,
        })
    }

    /// Returns each row's weight, which is 0 for a row with a missing target or zero exposure.
    pub fn compute_row_weights(&self) -> Result<Vec<f64>> {
        let is_present = self.target.compute_presence_mask();
        let mut weights = match self.weights {
            None => vec![1.0; is_present.len()],
            Some(role) => role.read_numbers()?.into_owned(),
        };
        for (row, weight) in weights.iter_mut().enumerate() {
            match self.weights {
                _ if !is_present[row] => *weight = 0.0,
                Some(role) if weight.is_nan() => return role.fail_on_missing_value(row),
                Some(role) if *weight < 0.0 => {
                    bail!(
                        "{}: the weight {weight} is negative; use 0 to leave a row out",
                        role.format_location(row)
                    )
                }
                Some(role) if self.has_frequencies && weight.fract() != 0.0 => bail!(
                    "{}: the frequency {weight} is not a whole number; use {} for relative weights",
                    role.format_location(row),
                    OptionName::Weights
                ),
                _ => {}
            }
        }
        if let Some(role) = self.offset.filter(|_| self.has_exposures) {
            self.exclude_unexposed_rows(role, &mut weights)?;
        }
        if !weights.iter().sum::<f64>().is_finite() {
            bail!("the weights are too large to add up; divide them all by one number");
        }
        Ok(weights)
    }

    /// Returns the offsets of `rows`, on the scale of the linear predictor.
    pub fn compute_offsets(&self, rows: &[u32]) -> Result<Option<Vec<f64>>> {
        let Some(role) = self.offset else { return Ok(None) };
        let values = role.gather_numbers(rows)?;
        Ok(Some(if self.has_exposures { values.into_iter().map(f64::ln).collect() } else { values }))
    }

    /// Gives weight 0 to rows with neither exposure nor events, which add nothing to the likelihood.
    fn exclude_unexposed_rows(&self, role: RoleColumn, weights: &mut [f64]) -> Result<()> {
        let exposures = role.read_numbers()?;
        let counts = self.target.read_numbers()?;
        for (row, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
            let exposure = exposures[row];
            let count = counts[row];
            if exposure == 0.0 && count == 0.0 {
                *weight = 0.0;
            } else if exposure <= 0.0 {
                bail!(
                    "{}: the exposure {exposure} must be above zero where the target is {count}; correct it, or use \
                     {} if the column holds logarithms",
                    role.format_location(row),
                    OptionName::Offset
                );
            }
        }
        Ok(())
    }
}

impl<'a> RoleColumn<'a> {
    /// Looks up the column `name` in `table`.
    pub fn find(table: &'a Table, name: &str, noun: &'static str) -> Result<Self> {
        Ok(Self { column: table.column(name)?, table: Some(table), row_count: table.row_count, noun })
    }

    fn from_metadata(column: &'a Column, row_count: usize, noun: &'static str) -> Result<Self> {
        let length = match &column.values {
            Values::Numbers(values) | Values::Dates(values) => values.len(),
            Values::Booleans(values) => values.len(),
            Values::Text(text) => text.codes.len(),
            Values::Sparse { .. } => bail!("{} is sparse; give each row's {noun}", quote_text(&column.name)),
        };
        if length != row_count {
            bail!("{} has {length} values, but the data has {row_count} rows", quote_text(&column.name));
        }
        let role = Self { column, table: None, row_count, noun };
        if let Values::Numbers(values) = &column.values
            && let Some(row) = values.iter().position(|value| value.is_infinite())
        {
            bail!("{}: the {noun} is infinite; correct it or leave the row out", role.format_location(row));
        }
        Ok(role)
    }

    /// Formats the location of the cell in `row`, as the prefix of a message.
    pub fn format_location(&self, row: usize) -> String {
        let name = quote_text(&self.column.name);
        match self.table {
            Some(table) => format!("{}: {}, column {name}", table.source, table.place(row)),
            None => format!("row {} of {name}", row + 1),
        }
    }

    /// Returns whether each row has a value.
    pub fn compute_presence_mask(&self) -> Vec<bool> {
        match self.convert_to_numbers() {
            Ok(numbers) => numbers.iter().map(|number| !number.is_nan()).collect(),
            Err(text) => text.codes.iter().map(|&code| code != MISSING_CODE).collect(),
        }
    }

    /// Returns each row's number, or NaN if missing. Dates count days, and true is 1.
    pub fn read_numbers(&self) -> Result<Cow<'a, [f64]>> {
        self.convert_to_numbers().or_else(|text| {
            let row = text.codes.iter().position(|&code| code != MISSING_CODE).unwrap_or(0);
            let label = quote_text(text.get(row).unwrap_or_default());
            bail!("{}: the {} must be a number here, but is {label}", self.format_location(row), self.noun)
        })
    }

    /// Returns the numbers of `rows`, or an error if one is missing.
    pub fn gather_numbers(&self, rows: &[u32]) -> Result<Vec<f64>> {
        let numbers = self.read_numbers()?;
        let get_number = |&row: &u32| match numbers[row as usize] {
            number if number.is_nan() => self.fail_on_missing_value(row as usize),
            number => Ok(number),
        };
        rows.iter().map(get_number).collect()
    }

    /// Returns the column as categories, in sort order.
    pub fn factorize(&self) -> Dictionary {
        self.column.factorize(self.row_count)
    }

    /// Returns the categories of `rows`, or an error if one is missing. Unused labels are dropped.
    pub fn gather_levels(&self, rows: &[u32]) -> Result<Dictionary> {
        let levels = self.factorize();
        if let Some(&row) = rows.iter().find(|&&row| levels.codes[row as usize] == MISSING_CODE) {
            return self.fail_on_missing_value(row as usize);
        }
        let mut renumbered = vec![MISSING_CODE; levels.labels.len()];
        for &row in rows {
            renumbered[levels.codes[row as usize] as usize] = 0;
        }
        let mut labels = Vec::new();
        for (label, code) in
            levels.labels.into_iter().zip(&mut renumbered).filter(|(_, code)| **code != MISSING_CODE)
        {
            *code = labels.len() as u32;
            labels.push(label);
        }
        Ok(Dictionary {
            codes: rows.iter().map(|&row| renumbered[levels.codes[row as usize] as usize]).collect(),
            labels,
        })
    }

    fn convert_to_numbers(&self) -> Result<Cow<'a, [f64]>, &'a Dictionary> {
        convert_to_numbers(&self.column.values, self.row_count)
    }

    pub fn fail_on_missing_value<T>(&self, row: usize) -> Result<T> {
        bail!("{}: the {} is missing; fill it in or remove the row", self.format_location(row), self.noun)
    }
}
