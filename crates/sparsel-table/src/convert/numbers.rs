//! Converting a column to numbers.

use super::converter::{ColumnConverter, Converted};
use crate::error::ErrorKind;
use crate::names::quote_text;
use crate::options::DecimalMark;
use crate::parse;
use crate::parse::number::{self, DecimalMarkHint, FormattedNumber};
use crate::table::{Kind, Values};

impl ColumnConverter<'_> {
    pub(super) fn convert_to_numbers(&mut self) -> Result<Converted, ErrorKind> {
        if self.is_stored_as_dates()
            && let Some((row_index, _)) = self.numeric_cells().next()
        {
            return Err(self.kind_mismatch_error(row_index, Kind::Number));
        }
        let mark = self.resolve_decimal_mark()?;
        let mut parsed = vec![FormattedNumber { value: f64::NAN, unit: "" }; self.counts.len()];
        for (code, string) in self.used_strings() {
            parsed[code] = self.parse_number(code, string, mark)?;
        }
        let unit = self.resolve_unit(&parsed)?;
        if unit == "%" {
            self.add_notice("holds percentages, which are read as fractions: 12% is 0.12".to_owned());
        }
        let is_empty = self.is_empty();
        let grouped =
            self.used_strings().find(|(_, string)| string.contains(char::from(mark.opposite().to_byte())));
        let mut reason = if is_empty { "it has no values" } else { "every value is a number" }.to_owned();
        if mark == DecimalMark::Comma && !is_empty {
            reason.push_str(", with a comma as the decimal mark");
        }
        if let Some((code, string)) = grouped {
            reason.push_str(&format!(
                "; {} is {}",
                quote_text(string),
                number::format_number(parsed[code].value)
            ));
        }
        if !unit.is_empty() {
            reason.push_str(&format!("; the unit is {unit}"));
        }
        let values: Vec<_> = parsed.iter().map(|number| number.value).collect();
        Ok((Values::Numbers(self.resolve_strings(&values).into()), reason))
    }

    /// Returns the decimal mark, which matters only if some cell has a different value under each.
    fn resolve_decimal_mark(&mut self) -> Result<DecimalMark, ErrorKind> {
        if let Some(mark) = self.plan.decimal_mark {
            return Ok(mark);
        }
        let mut ambiguous = self
            .used_strings()
            .filter(|(_, string)| number::find_mark_hint(string) == Some(DecimalMarkHint::Ambiguous))
            .peekable();
        let assumed = ambiguous.peek().map(|_| DecimalMark::Point);
        if let Some((code, _)) =
            ambiguous.find(|(_, string)| self.plan.point_may_be_thousands_separator || string.contains(','))
        {
            let problem = "could have a decimal mark or a thousands mark, and no other value shows which; pass \
                           --decimal point or --decimal comma";
            return Err(self.cell_error(self.find_first_row(code), problem));
        }
        drop(ambiguous);
        self.plan.decimal_mark = assumed;
        Ok(DecimalMark::Point)
    }

    fn parse_number(
        &self,
        code: usize,
        string: &str,
        mark: DecimalMark,
    ) -> Result<FormattedNumber, ErrorKind> {
        let parse_flag =
            || parse::parse_boolean(string).map(|flag| FormattedNumber { value: flag.into(), unit: "" });
        let problem = match number::parse_formatted(string, mark)
            .or_else(|| self.plan.forced_kind.and_then(|_| parse_flag()))
        {
            Some(number) if number.value.is_finite() => return Ok(number),
            Some(_) => "is infinite; correct the cell, or pass --missing to treat it as missing",
            None if number::parse_formatted(string, mark.opposite()).is_none() => {
                return Err(self.kind_mismatch_error(self.find_first_row(code), Kind::Number));
            }
            None if mark == DecimalMark::Point => {
                "is not a number if the decimal mark is a point; correct the cell, or pass --decimal comma, or \
                 --categorical if the column holds codes"
            }
            None => {
                "is not a number if the decimal mark is a comma; correct the cell, or pass --decimal point, or \
                 --categorical if the column holds codes"
            }
        };
        Err(self.cell_error(self.find_first_row(code), problem))
    }

    /// Returns the unit that all cells share. Only a currency may be omitted from some.
    fn resolve_unit(&mut self, parsed: &[FormattedNumber]) -> Result<&'static str, ErrorKind> {
        let first = self.used_strings().map(|(code, _)| parsed[code].unit).find(|unit| !unit.is_empty());
        let Some(unit) = self.plan.unit.filter(|unit| !unit.is_empty()).or(first) else {
            let empty_unit = self.numeric_cells().next().map(|_| "");
            self.plan.unit = self.plan.unit.or(empty_unit);
            return Ok("");
        };
        let fix = "write the whole column in one unit, or pass --categorical to read it as categories";
        let find_row_with_unit = |predicate: &dyn Fn(&str) -> bool| {
            self.used_strings()
                .find(|&(code, _)| predicate(parsed[code].unit))
                .map(|(code, _)| self.find_first_row(code))
        };
        if let Some(row_index) = find_row_with_unit(&|other| !other.is_empty() && other != unit) {
            return Err(
                self.cell_error(row_index, &format!("is not in {unit}, as earlier values are; {fix}"))
            );
        }
        // Zero is the same in every unit.
        let unitless_row = self
            .numeric_cells()
            .find(|&(_, value)| value != 0.0)
            .map(|(row_index, _)| row_index)
            .or_else(|| {
                let is_unitless =
                    |&(code, _): &(usize, &str)| parsed[code].unit.is_empty() && parsed[code].value != 0.0;
                self.used_strings().find(is_unitless).map(|(code, _)| self.find_first_row(code))
            });
        if !number::is_currency(unit) && (unitless_row.is_some() || self.plan.unit == Some("")) {
            return Err(match (find_row_with_unit(&|other| other == unit), unitless_row) {
                (Some(row_index), unitless_row)
                    if unitless_row.is_none_or(|unitless_row| unitless_row < row_index) =>
                {
                    self.cell_error(row_index, &format!("has a unit, but earlier values have none; {fix}"))
                }
                (_, unitless_row) => self.cell_error(
                    unitless_row.unwrap_or(0),
                    &format!("is not in {unit}, as earlier values are; {fix}"),
                ),
            });
        }
        self.plan.unit = Some(unit);
        Ok(unit)
    }
}
