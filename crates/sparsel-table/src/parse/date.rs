//! Parsing and formatting of dates and times, represented as days since 1970-01-01.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use crate::options::DateOrder;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const SECONDS_PER_DAY: i64 = 86_400;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A cell's date under each [`DateOrder`]. The two are equal if the text is unambiguous.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DateCandidates {
    pub(crate) day_first: Option<f64>,
    pub(crate) month_first: Option<f64>,
}

impl DateCandidates {
    pub(crate) fn get(self, order: DateOrder) -> Option<f64> {
        match order {
            DateOrder::DayFirst => self.day_first,
            DateOrder::MonthFirst => self.month_first,
        }
    }
}

/// Converts a timestamp to days since 1970. Every format uses this, so that rounding is identical.
pub(crate) fn timestamp_to_days(seconds: i64, nanoseconds: i64) -> f64 {
    let within_day = seconds.rem_euclid(SECONDS_PER_DAY) as f64 + nanoseconds as f64 / 1e9;
    seconds.div_euclid(SECONDS_PER_DAY) as f64 + within_day / SECONDS_PER_DAY as f64
}

/// Formats `days` since 1970 in ISO 8601, with the time to the millisecond unless that is midnight.
pub fn format_date(days: f64) -> String {
    let since_epoch = SignedDuration::from_millis((days * 1e3 * SECONDS_PER_DAY as f64).round() as i64);
    match EPOCH.checked_add(since_epoch) {
        Ok(date_time) if date_time.time() == EPOCH.time() => date_time.date().to_string(),
        Ok(date_time) => date_time.to_string(),
        Err(_) => days.to_string(),
    }
}

/// Converts a number of the form YYYYMMDD, such as 20240131, to days since 1970.
pub(crate) fn from_yyyymmdd(value: f64) -> Option<f64> {
    let digits = (value.fract() == 0.0 && (1e7..1e8).contains(&value)).then_some(value as i64)?;
    Some(timestamp_to_days(compute_midnight(digits / 10_000, digits / 100 % 100, digits % 100)?, 0))
}

/// Parses a date, with or without a time and an offset from UTC.
pub(crate) fn parse(text: &str) -> Option<DateCandidates> {
    if !(6..=60).contains(&text.len()) {
        return None;
    }
    let mut scanner = Scanner(text.as_bytes());
    if scanner.consume_name(&WEEKDAYS).is_some() {
        scanner.consume_delimiter();
    }
    let [day_first, month_first] = parse_calendar_date(&mut scanner)?;
    let (seconds, nanoseconds) = if scanner.0.is_empty() { (0, 0) } else { parse_time(&mut scanner)? };
    let to_days =
        |midnight: Option<i64>| midnight.map(|midnight| timestamp_to_days(midnight + seconds, nanoseconds));
    let is_date = scanner.0.is_empty() && day_first.or(month_first).is_some();
    is_date.then(|| DateCandidates { day_first: to_days(day_first), month_first: to_days(month_first) })
}

/// Parses a date into the timestamp of its midnight, in day-first and month-first order.
fn parse_calendar_date(scanner: &mut Scanner) -> Option<[Option<i64>; 2]> {
    if let Some(month) = scanner.consume_name(&MONTHS) {
        scanner.consume_delimiter();
        let (day, _) = scanner.consume_integer()?;
        scanner.skip_ordinal_suffix();
        scanner.consume_delimiter();
        return Some([compute_midnight(expand_year(scanner.consume_integer()?)?, month, day); 2]);
    }
    let (first, first_len) = scanner.consume_integer()?;
    if first_len == 8 {
        // Without a time, eight digits are a number.
        return (!scanner.0.is_empty())
            .then(|| [compute_midnight(first / 10_000, first / 100 % 100, first % 100); 2]);
    }
    scanner.skip_ordinal_suffix();
    let delimiter = scanner.consume_delimiter();
    let named_month = scanner.consume_name(&MONTHS);
    let (second, second_len) = named_month.map(|month| (month, 2)).or_else(|| scanner.consume_integer())?;
    let has_consistent_delimiters =
        scanner.consume_delimiter() == delimiter && matches!(delimiter, b"-" | b"/" | b"." | b". ");
    let (third, third_len) = scanner
        .consume_integer()
        .filter(|_| second_len <= 2 && (has_consistent_delimiters || named_month.is_some()))?;
    if first_len == 4 {
        return (third_len <= 2).then(|| [compute_midnight(first, second, third); 2]);
    }
    // 1.2.10 is a version and 1-2-10 a score.
    let is_too_short = delimiter != b"/" && named_month.is_none() && first_len + second_len + third_len < 6;
    let year = expand_year((third, third_len)).filter(|_| first_len <= 2 && !is_too_short)?;
    let day_first = compute_midnight(year, second, first);
    Some([day_first, if named_month.is_some() { day_first } else { compute_midnight(year, first, second) }])
}

fn expand_year((year, digit_count): (i64, usize)) -> Option<i64> {
    match digit_count {
        2 => Some(year + if year < 69 { 2000 } else { 1900 }),
        4 => Some(year),
        _ => None,
    }
}

/// Returns the start of a day, in seconds since 1970.
fn compute_midnight(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(EPOCH.date()).as_secs())
}

/// Parses a time into seconds and nanoseconds after the date's midnight in UTC.
fn parse_time(scanner: &mut Scanner) -> Option<(i64, i64)> {
    let is_iso = scanner.consume("T");
    if !is_iso {
        scanner.consume_delimiter();
    }
    let (mut hour, minute, second) = match scanner.consume_integer()? {
        (digits, 6) if is_iso => (digits / 10_000, digits / 100 % 100, digits % 100),
        (digits, 4) if is_iso => (digits / 100, digits % 100, 0),
        (hour, 1 | 2) if scanner.consume(":") => (
            hour,
            scanner.consume_integer()?.0,
            if scanner.consume(":") { scanner.consume_integer()?.0 } else { 0 },
        ),
        _ => return None,
    };
    let (fraction, fraction_len) =
        if scanner.consume(".") || scanner.consume(",") { scanner.consume_integer()? } else { (0, 0) };
    scanner.consume(" ");
    let is_afternoon = scanner.consume("pm");
    if is_afternoon || scanner.consume("am") {
        hour = (hour <= 12).then_some(hour % 12 + if is_afternoon { 12 } else { 0 })?;
        scanner.consume(" ");
    }
    let seconds = hour * 3600 + minute * 60 + second - parse_utc_offset(scanner)?;
    (hour <= 24 && minute < 60 && second <= 60)
        .then(|| (seconds, fraction * 10_i64.pow(9 - fraction_len as u32)))
}

/// Parses an offset into seconds ahead of UTC, or returns zero if there is none.
fn parse_utc_offset(scanner: &mut Scanner) -> Option<i64> {
    let _ = scanner.consume("Z") || scanner.consume("UTC") || scanner.consume("GMT");
    let is_negative = scanner.consume("-");
    if !is_negative && !scanner.consume("+") {
        return Some(0);
    }
    let (hours, minutes) = match scanner.consume_integer()? {
        (digits, 4) => (digits / 100, digits % 100),
        (hours, _) => (hours, if scanner.consume(":") { scanner.consume_integer()?.0 } else { 0 }),
    };
    (hours < 24 && minutes < 60).then_some((hours * 3600 + minutes * 60) * if is_negative { -1 } else { 1 })
}

/// The unparsed remainder of the text.
struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    fn consume_while(&mut self, predicate: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (prefix, rest) = self.0.split_at(self.0.iter().take_while(|byte| predicate(byte)).count());
        self.0 = rest;
        prefix
    }

    fn consume(&mut self, expected: &str) -> bool {
        let is_match =
            self.0.get(..expected.len()).is_some_and(|start| start.eq_ignore_ascii_case(expected.as_bytes()));
        if is_match {
            self.0 = &self.0[expected.len()..];
        }
        is_match
    }

    /// Consumes up to nine digits, and returns their value and count.
    fn consume_integer(&mut self) -> Option<(i64, usize)> {
        let digits = self.consume_while(u8::is_ascii_digit);
        let value = || digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
        (1..=9).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    fn consume_delimiter(&mut self) -> &'a [u8] {
        self.consume_while(|byte| b" ,./-".contains(byte))
    }

    fn skip_ordinal_suffix(&mut self) {
        let _ = self.consume("st") || self.consume("nd") || self.consume("rd") || self.consume("th");
    }

    /// Consumes one of `names`, in full or abbreviated to at least three letters, and returns its 1-based
    /// index.
    fn consume_name(&mut self, names: &[&str]) -> Option<i64> {
        let mut lookahead = Scanner(self.0);
        let text = Some(lookahead.consume_while(u8::is_ascii_alphabetic)).filter(|text| text.len() >= 3)?;
        let has_prefix = |name: &&str| {
            name.as_bytes().get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text))
        };
        let index = names.iter().position(has_prefix)?;
        *self = lookahead;
        Some(index as i64 + 1)
    }
}
