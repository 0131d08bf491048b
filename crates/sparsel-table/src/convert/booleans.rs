//! Converting a column to booleans.

use super::converter::{ColumnConverter, Converted};
use crate::error::ErrorKind;
use crate::parse;
use crate::raw_table::unbox_string_code;
use crate::table::{Kind, Values};

impl ColumnConverter<'_> {
    pub(super) fn convert_to_booleans(&mut self) -> Result<Converted, ErrorKind> {
        let parse_text = if self.plan.forced_kind.is_some() {
            parse::parse_boolean_leniently
        } else {
            parse::parse_boolean
        };
        let string_values: Vec<_> =
            self.column.strings.as_slice().iter().map(|string| parse_text(string)).collect();
        let is_zero_or_one = |cell: f64| {
            self.plan.forced_kind.is_some() && !self.is_stored_as_dates() && (cell == 0.0 || cell == 1.0)
        };
        let get_code = |cell| unbox_string_code(cell).filter(|&code| self.counts[code] > 0);
        let convert_cell =
            |(row_index, &cell): (usize, &f64)| match get_code(cell).map(|code| string_values[code]) {
                Some(Some(value)) => Ok(Some(value)),
                None if cell.is_nan() => Ok(None),
                None if is_zero_or_one(cell) => Ok(Some(cell == 1.0)),
                _ => Err(self.kind_mismatch_error(row_index, Kind::Boolean)),
            };
        let values = self.column.values.iter().enumerate().map(convert_cell).collect::<Result<_, _>>()?;
        Ok((Values::Booleans(values), "every value is true or false".to_owned()))
    }
}
