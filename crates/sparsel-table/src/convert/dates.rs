//! Converting a column to dates.

use super::converter::{ColumnConverter, Converted};
use crate::error::ErrorKind;
use crate::options::DateOrder;
use crate::parse::date::{self, DateCandidates};
use crate::table::{Kind, Values};

impl ColumnConverter<'_> {
    pub(super) fn convert_to_dates(&mut self) -> Result<Converted, ErrorKind> {
        let (string_values, order) = self.parse_date_strings()?;
        if !self.is_stored_as_dates() {
            if let Some((row_index, _)) =
                self.numeric_cells().find(|&(_, value)| date::from_yyyymmdd(value).is_none())
            {
                return Err(self.kind_mismatch_error(row_index, Kind::Date));
            }
            for cell in self.column.values.iter_mut().filter(|cell| !cell.is_nan()) {
                *cell = date::from_yyyymmdd(*cell).unwrap_or(f64::NAN);
            }
        }
        let reason = match order {
            _ if self.is_stored_as_dates() => "stored as dates",
            Some(DateOrder::DayFirst) => "every value is a date, with the day before the month",
            Some(DateOrder::MonthFirst) => "every value is a date, with the month before the day",
            None => "every value is a date",
        };
        Ok((Values::Dates(self.resolve_strings(&string_values).into()), reason.to_owned()))
    }

    /// Returns each string's days since 1970, and the order of day and month if any date was ambiguous.
    pub(super) fn parse_date_strings(&mut self) -> Result<(Vec<f64>, Option<DateOrder>), ErrorKind> {
        let parse_compact = |string: &str| {
            let day = date::from_yyyymmdd(string.parse().ok()?);
            day.map(|_| DateCandidates { day_first: day, month_first: day })
        };
        let parse_string = |(code, string)| match date::parse(string).or_else(|| parse_compact(string)) {
            Some(candidates) => Ok((code, candidates)),
            None => Err(self.kind_mismatch_error(self.find_first_row(code), Kind::Date)),
        };
        let candidates: Vec<_> = self.used_strings().map(parse_string).collect::<Result<_, _>>()?;
        let order = self.resolve_date_order(&candidates)?;
        let mut string_values = vec![f64::NAN; self.counts.len()];
        for (code, candidates) in candidates {
            let Some(day) = candidates.get(order.unwrap_or(DateOrder::DayFirst)) else {
                let first = if order == Some(DateOrder::DayFirst) { "day" } else { "month" };
                let problem = format!(
                    "is not a date if the {first} comes first; write the column's dates in one order, and name it \
                     with --day-first or --month-first"
                );
                return Err(self.cell_error(self.find_first_row(code), &problem));
            };
            string_values[code] = day;
        }
        self.plan.date_order = self.plan.date_order.or(order);
        Ok((string_values, order))
    }

    fn resolve_date_order(
        &self,
        candidates: &[(usize, DateCandidates)],
    ) -> Result<Option<DateOrder>, ErrorKind> {
        let mut ambiguous = candidates
            .iter()
            .filter(|(_, candidates)| candidates.day_first != candidates.month_first)
            .peekable();
        let Some(&&(code, _)) = ambiguous.peek() else {
            return Ok(None);
        };
        let inferred_order =
            ambiguous.find_map(|(_, candidates)| match (candidates.day_first, candidates.month_first) {
                (Some(_), None) => Some(DateOrder::DayFirst),
                (None, Some(_)) => Some(DateOrder::MonthFirst),
                _ => None,
            });
        // Every locale that writes dates with points puts the day first.
        let is_dotted = self.column.strings.as_slice()[code]
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .starts_with('.');
        let order = self.plan.date_order.or(inferred_order).or(is_dotted.then_some(DateOrder::DayFirst));
        let problem = "could have the day or the month first, and no other date shows which; pass --day-first or --month-first";
        order.map(Some).ok_or_else(|| self.cell_error(self.find_first_row(code), problem))
    }
}
