//! Parsing of plain and locale-formatted numbers. Every result is the nearest `f64` to the decimal.

use std::borrow::Cow;

use crate::names::normalize;
use crate::options::DecimalMark;

const CURRENCIES: &[&str] =
    &["US$", "R$", "$", "€", "£", "¥", "₹", "₩", "₽", "USD", "EUR", "GBP", "CHF", "JPY"];

const UNITS: &[&str] = &[
    "%", "kg", "g", "mg", "lb", "lbs", "oz", "km", "m", "cm", "mm", "mi", "ft", "in", "m2", "sqft", "sq ft",
    "ha", "l", "ml", "cc", "ms", "s", "sec", "min", "h", "hours", "days", "weeks", "months", "years", "hz",
    "v", "w", "kw", "kwh", "hp", "kb", "mb", "gb", "km/h", "mph", "°", "°c", "°f",
];

/// Integers with more digits than this may not be exact in an `f64`.
const MAX_EXACT_DIGITS: usize = 15;
/// Longer text is not a number: even 10³⁰⁸ written in full is shorter.
const MAX_NUMBER_BYTES: usize = 400;

impl DecimalMark {
    pub(crate) fn to_byte(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }

    pub(crate) fn opposite(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

/// Parses the first `len` bytes of `window`, if they have 1 to 8 integer and up to 8 fractional digits.
///
/// This is the inner loop of reading a large file, so it converts eight digits at a time (SWAR) and doesn't branch
/// on their number or the sign. With `len` below 16 both operands of the division are exact, so it rounds
/// correctly.
#[inline(always)]
pub(crate) fn parse_short(window: &[u8; 32], len: usize, mark: u8) -> Option<f64> {
    const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let is_negative = window[0] == b'-';
    let start = usize::from(is_negative);
    let (integer, digit_count) = parse_leading_digits(window, start);
    let end = start + digit_count;
    let magnitude = if end == len {
        integer as i64 as f64
    } else {
        let (fraction, fraction_len) = parse_leading_digits(window, end + 1);
        if window[end] != mark || end + 1 + fraction_len != len {
            return None;
        }
        (integer * POWERS[fraction_len] + fraction) as i64 as f64 / POWERS[fraction_len] as i64 as f64
    };
    (digit_count > 0).then_some(f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63))
}

/// Returns the value and count of the digits, at most eight, that start at `offset`.
#[inline(always)]
fn parse_leading_digits(window: &[u8; 32], offset: usize) -> (u64, usize) {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    let bytes = window[offset..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
    let values = bytes ^ (LOW_BITS * u64::from(b'0'));
    let above_nine = (values.wrapping_add(LOW_BITS * 0x76) | values) & (LOW_BITS * 0x80);
    let count = above_nine.trailing_zeros() / 8;
    // The shift discards the bytes after the digits. Adjacent digits are then merged in groups of 2, 4 and 8.
    let ones = values.unbounded_shl(64 - 8 * count);
    let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize)
}

/// Parses a finite floating-point literal at the start of `text`, and returns its value and length.
///
/// Possible identifiers that conversion would alter are rejected: very long integers, and codes like `12E3`.
#[inline]
pub(crate) fn parse_plain_prefix(text: &[u8]) -> Option<(f64, usize)> {
    let (value, len) = fast_float2::parse_partial::<f64, _>(text).ok()?;
    let body = &text[usize::from(matches!(text[0], b'-' | b'+'))..len];
    let is_short_integer = || body.len() <= MAX_EXACT_DIGITS && body.iter().all(u8::is_ascii_digit);
    let is_safe = body.iter().any(|byte| matches!(byte, b'.' | b'-' | b'+')) || is_short_integer();
    (value.is_finite() && is_safe).then_some((value, len))
}

/// Parses all of `cell` like [`parse_plain_prefix`]. If `mark` is `None`, a number with a decimal mark is
/// rejected.
pub(crate) fn parse_plain(cell: &[u8], mark: Option<DecimalMark>) -> Option<f64> {
    let parse_complete =
        |text: &[u8]| parse_plain_prefix(text).filter(|&(_, len)| len == text.len()).map(|(value, _)| value);
    if !matches!(cell.first()?, b'0'..=b'9' | b'-' | b'+' | b'.' | b',') {
        return None;
    }
    match mark {
        Some(DecimalMark::Point) => parse_complete(cell),
        _ if cell.contains(&b'.') => None,
        None => parse_complete(cell),
        Some(DecimalMark::Comma) => {
            let mut buffer = [0; 40];
            let text = buffer.get_mut(..cell.len())?;
            for (target, &byte) in text.iter_mut().zip(cell) {
                *target = if byte == b',' { b'.' } else { byte };
            }
            parse_complete(text)
        }
    }
}

/// A number and its currency or unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FormattedNumber {
    /// The value, which may be infinite. A percentage is a fraction.
    pub(crate) value: f64,
    /// The currency or unit, or "".
    pub(crate) unit: &'static str,
}

/// Whether `unit` is a currency, which often appears in only some cells of a column.
pub(crate) fn is_currency(unit: &str) -> bool {
    CURRENCIES.contains(&unit)
}

/// Parses a number with any of: grouped thousands, a currency or unit, brackets or a trailing minus.
pub(crate) fn parse_formatted(text: &str, mark: DecimalMark) -> Option<FormattedNumber> {
    if text.len() > MAX_NUMBER_BYTES {
        return None;
    }
    let text = if text.is_ascii() {
        Cow::from(text)
    } else {
        normalize(text).replace(['−', '–'], "-").replace('’', "'").into()
    };
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let (has_outer_minus, rest) = strip_sign(bracketed.unwrap_or(&text));
    if ["inf", "infinity", "∞"].iter().any(|token| rest.eq_ignore_ascii_case(token)) {
        return Some(FormattedNumber { value: f64::INFINITY, unit: "" });
    }
    let last_digit_offset = rest.bytes().rposition(|byte| byte.is_ascii_digit())?;
    let (rest, suffix) = rest.split_at(last_digit_offset + 1);
    let (rest, suffix) = rest
        .strip_suffix("m2")
        .map_or((rest, suffix), |rest| (rest, if suffix.is_empty() { "m2" } else { "?" }));
    let suffix = suffix.strip_prefix(char::from(mark.to_byte())).unwrap_or(suffix);
    let (has_trailing_minus, suffix) =
        suffix.strip_prefix('-').map_or((false, suffix), |suffix| (true, suffix));
    let prefix = CURRENCIES.iter().find_map(|&currency| Some((currency, rest.strip_prefix(currency)?)));
    let (unit, rest) = match prefix {
        Some(found) if suffix.is_empty() => found,
        _ => (parse_unit(suffix)?, rest),
    };
    let (has_inner_minus, rest) =
        if prefix.is_some() { strip_sign(rest.trim_start()) } else { (false, rest) };
    let minus_count = [bracketed.is_some(), has_outer_minus, has_inner_minus, has_trailing_minus]
        .iter()
        .filter(|&&minus| minus)
        .count();
    let mut digits = remove_grouping(rest.trim_end(), mark).filter(|_| minus_count < 2)?;
    if unit == "%" {
        digits.push_str("e-2");
    }
    let magnitude: f64 = fast_float2::parse(&digits).ok()?;
    Some(FormattedNumber { value: if minus_count == 1 { -magnitude } else { magnitude }, unit })
}

fn strip_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn parse_unit(suffix: &str) -> Option<&'static str> {
    let name = suffix.trim_start();
    // A single letter directly after a number is a code (5G) or a multiplier (3m) as often as a unit.
    let is_code = suffix.len() == 1 && suffix != "%" && suffix != "$";
    let find_known_unit =
        || UNITS.iter().chain(CURRENCIES).copied().find(|unit| name.eq_ignore_ascii_case(unit));
    if name.is_empty() { Some("") } else { find_known_unit().filter(|_| !is_code) }
}

/// Returns unsigned `text` without thousands separators and with a decimal point, if its grouping is valid.
fn remove_grouping(text: &str, mark: DecimalMark) -> Option<String> {
    let (integer, rest) =
        text.split_at(text.find([char::from(mark.to_byte()), 'e', 'E']).unwrap_or(text.len()));
    let mut digits = integer.to_owned();
    if let Some(separator) = integer.chars().find(|c| !c.is_ascii_digit()) {
        let groups: Vec<_> = integer.split(separator).collect();
        let (first, middle, last) = (groups[0], &groups[1..groups.len() - 1], groups[groups.len() - 1]);
        let middle_groups_have_len = |len| middle.iter().all(|group| group.len() == len);
        let is_indian = separator == ',' && first.len() < 3 && middle_groups_have_len(2);
        let is_grouped = matches!(separator, ',' | '.' | ' ' | '\'')
            && (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && last.len() == 3
            && (middle_groups_have_len(3) || is_indian);
        digits = groups.concat();
        if !is_grouped || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
    }
    match rest.strip_prefix(char::from(mark.to_byte())) {
        Some(fraction) => digits.extend([".", fraction]),
        None => digits.push_str(rest),
    }
    Some(digits)
}

/// The evidence that one cell gives about the decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DecimalMarkHint {
    /// It is a number only with this mark, which it contains: 12,5.
    Fraction(DecimalMark),
    /// It is a number only with this mark, because the other one groups it: 1.234.567.
    Grouping(DecimalMark),
    /// It is a different number with each mark: 1.234.
    Ambiguous,
}

pub(crate) fn find_mark_hint(text: &str) -> Option<DecimalMarkHint> {
    if text.len() > MAX_NUMBER_BYTES || !text.contains(['.', ',']) {
        return None;
    }
    let mark = match (parse_formatted(text, DecimalMark::Point), parse_formatted(text, DecimalMark::Comma)) {
        (Some(point), Some(comma)) => return (point != comma).then_some(DecimalMarkHint::Ambiguous),
        (Some(_), None) => DecimalMark::Point,
        (None, Some(_)) => DecimalMark::Comma,
        (None, None) => return None,
    };
    Some(if text.contains(char::from(mark.to_byte())) {
        DecimalMarkHint::Fraction(mark)
    } else {
        DecimalMarkHint::Grouping(mark)
    })
}

/// Returns the shortest text that parses to `value`.
pub(crate) fn format_number(value: f64) -> String {
    let is_extreme = value != 0.0 && !(1e-7..1e21).contains(&value.abs());
    if is_extreme { format!("{value:e}") } else { (value + 0.0).to_string() }
}

/// Returns the canonical label of the number in `text`. Long integers keep all their digits.
pub(crate) fn canonicalize(text: &str) -> Option<String> {
    if text.len() > MAX_EXACT_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit()) {
        let digits = text.trim_start_matches('0');
        return Some(if digits.is_empty() { "0" } else { digits }.to_owned());
    }
    parse_plain(text.as_bytes(), Some(DecimalMark::Point)).map(format_number)
}
