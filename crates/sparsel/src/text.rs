//! Formatting of numbers, lists and tables for a terminal.

use std::fmt::{self, Display};

pub(crate) use comfy_table::CellAlignment as Align;
use comfy_table::presets::NOTHING;
use comfy_table::{ColumnConstraint, Table};
use sparsel_table::names::escape_control_characters;
use textwrap::WordSplitter;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Prose is wrapped at this many terminal columns.
const LINE_WIDTH: usize = 100;
/// Names are truncated to this many terminal columns.
const NAME_WIDTH: usize = 40;
/// Numbers of these magnitudes are written without an exponent.
const PLAIN_RANGE: std::ops::Range<f64> = 1e-4..1e9;

/// `value` to `digits` significant digits, or more if it has more before the point.
pub(crate) fn format_significant(value: f64, digits: i32) -> String {
    let magnitude = value.abs();
    if magnitude == 0.0 || !magnitude.is_finite() {
        return magnitude.to_string();
    }
    if !PLAIN_RANGE.contains(&magnitude) {
        return format!("{value:.*e}", digits as usize - 1);
    }
    let decimals = (digits - 1 - magnitude.log10().floor() as i32).max(0) as usize;
    let plain = format!("{magnitude:.decimals$}");
    let (integer_part, fraction) = plain.split_at(plain.find('.').unwrap_or(plain.len()));
    format!("{}{}{fraction}", if value < 0.0 { "-" } else { "" }, group_thousands(integer_part))
}

/// `value` to three significant digits.
pub(crate) fn format_number(value: f64) -> String {
    format_significant(value, 3)
}

/// [`format_number`] with a plus sign if it is positive.
pub(crate) fn format_signed(value: f64) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, format_number(value))
}

/// Formats an error with its optional standard error, with a common exponent unless their magnitudes are far apart.
pub(crate) fn format_estimate(error: f64, standard_error: Option<f64>) -> String {
    let needs_exponent = error.is_normal() && error > 0.0 && !(1e-3..1e6).contains(&error);
    let (unit, suffix) = if needs_exponent {
        (10f64.powf(error.log10().floor()), format!("e{}", error.log10().floor()))
    } else {
        (1.0, String::new())
    };
    let format_value = |value: f64, digits: i32| {
        if PLAIN_RANGE.contains(&(value / unit)) {
            format_significant(value / unit, digits) + &suffix
        } else {
            format_significant(value, digits)
        }
    };
    let error = format_value(error, 3);
    match standard_error {
        Some(standard_error) => format!("{error} ± {}", format_value(standard_error, 2)),
        None => error,
    }
}

/// A fraction as a percentage. One that rounds to zero has no sign.
pub(crate) fn format_percent(fraction: f64) -> String {
    format!("{:.1}%", if fraction.abs() < 0.0005 { 0.0 } else { 100.0 * fraction })
}

/// Formats an integer with thousands separators.
pub(crate) fn format_integer(number: usize) -> String {
    group_thousands(&number.to_string())
}

/// "1 row" or "1,200 rows".
pub(crate) fn format_count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_integer(number), if number == 1 { "" } else { "s" })
}

fn group_thousands(digits: &str) -> String {
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// "a, b and c", with `conjunction` before the last item.
pub(crate) fn format_list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match &items[..] {
        [others @ .., last] if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// Joins the first `max_count` of `items` with commas, and appends the number omitted.
pub(crate) fn format_truncated_list(
    items: impl ExactSizeIterator<Item = String>,
    max_count: usize,
) -> String {
    let omitted_count = items.len().saturating_sub(max_count);
    let formatted = items.take(max_count).collect::<Vec<_>>().join(", ");
    if omitted_count == 0 {
        formatted
    } else {
        format!("{formatted} and {} more", format_integer(omitted_count))
    }
}

/// Escapes control characters in `text`, and truncates it to fit a table.
pub(crate) fn format_name(text: &str) -> String {
    truncate_text(text, NAME_WIDTH)
}

/// Escapes control characters in `text`, and truncates it to `max_width` terminal columns.
pub(crate) fn truncate_text(text: &str, max_width: usize) -> String {
    if text.is_empty() {
        return "(unnamed)".into();
    }
    let text = escape_control_characters(text);
    if text.width() <= max_width {
        return text;
    }
    let mut width = 0;
    let fits = |c: &char| {
        width += c.width().unwrap_or(0);
        width < max_width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Draws a bar whose length is `fraction` of the maximum.
pub(crate) fn draw_bar(fraction: f64) -> String {
    const MAX_WIDTH: f64 = 12.0;
    const PARTIAL_BLOCKS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = ((fraction * MAX_WIDTH * 8.0).round() as usize).max(1);
    "█".repeat(eighths / 8) + PARTIAL_BLOCKS[eighths % 8]
}

/// Rows of cells, shown in aligned columns. A column without any text is left out.
pub(crate) struct TextTable(Table);

impl TextTable {
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Align)>) -> Self {
        let (headings, alignments): (Vec<String>, Vec<_>) =
            columns.into_iter().map(|(heading, align)| (heading.into(), align)).unzip();
        let mut table = Table::new();
        for (column, align) in
            table.load_style(NOTHING).set_header(headings).column_iter_mut().zip(alignments)
        {
            column.set_padding((2, 0)).set_constraint(ColumnConstraint::Hidden).set_cell_alignment(align);
        }
        Self(table)
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        let cells = Vec::from_iter(cells);
        for (column, _) in self.0.column_iter_mut().zip(&cells).filter(|(_, cell)| !cell.is_empty()) {
            column.remove_constraint();
        }
        self.0.add_row(cells);
    }
}

impl Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.0.trim_fmt())
    }
}

/// Writes `text` after `label`, wrapped with a hanging indent.
pub(crate) fn format_labelled(f: &mut dyn fmt::Write, label: &str, text: &str) -> fmt::Result {
    const LABEL_WIDTH: usize = 15;
    wrap_text(f, &format!("{label:LABEL_WIDTH$} "), text)
}

/// Writes `text` after `prefix`, wrapped with a hanging indent.
pub(crate) fn wrap_text(f: &mut dyn fmt::Write, prefix: &str, text: &str) -> fmt::Result {
    let indent = " ".repeat(prefix.width());
    // Options and names are never split, so that they can be copied.
    let wrap_options =
        textwrap::Options::new(LINE_WIDTH).break_words(false).word_splitter(WordSplitter::NoHyphenation);
    writeln!(f, "{}", textwrap::fill(text, wrap_options.initial_indent(prefix).subsequent_indent(&indent)))
}

/// Formats `bytes` in MB or GB.
pub(crate) fn format_bytes(bytes: f64) -> String {
    if bytes < 1e9 { format!("{:.1} MB", bytes / 1e6) } else { format!("{:.1} GB", bytes / 1e9) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_significant_digits() {
        let formatted = [0.0, 0.012345, -5.678, 1234567.8, 4.56e10, -1.2e-7].map(format_number);
        assert_eq!(formatted, ["0", "0.0123", "-5.68", "1,234,568", "4.56e10", "-1.20e-7"]);
    }

    #[test]
    fn estimate_and_standard_error_use_common_exponent() {
        assert_eq!(format_estimate(1.16e9, Some(2.2e8)), "1.16e9 ± 0.22e9");
        assert_eq!(format_estimate(3180.1, Some(199.0)), "3,180 ± 199");
        assert_eq!(format_estimate(0.0, None), "0");
    }

    #[test]
    fn estimate_round_trips_at_any_magnitude() {
        let values = Vec::from_iter(
            (-300..300)
                .step_by(7)
                .chain(-12..12)
                .flat_map(|power| [1.0, 2.345, 9.999].map(|mantissa| mantissa * 10f64.powi(power)))
                .chain([0.0]),
        );
        for &error in &values {
            for &standard_error in &values {
                let text = format_estimate(error, Some(standard_error));
                let actual = Vec::from_iter(
                    text.split(" ± ").map(|part| part.replace(',', "").parse::<f64>().expect(&text)),
                );
                assert!((actual[0] - error).abs() <= 0.005 * error, "{error} became {text}");
                assert!(
                    (actual[1] - standard_error).abs() <= 0.05 * standard_error,
                    "{standard_error} became {text}"
                );
            }
        }
    }

    #[test]
    fn percentage_rounding_to_zero_has_no_sign() {
        assert_eq!([-1e-9, -0.0, -0.0006, 0.1234].map(format_percent), ["0.0%", "0.0%", "-0.1%", "12.3%"]);
    }

    #[test]
    fn wide_characters_are_aligned() {
        let mut table = TextTable::new([("Name", Align::Left), ("Unused", Align::Left), ("N", Align::Right)]);
        table.push(["面积".into(), String::new(), "10".into()]);
        table.push(["a".into(), String::new(), "2".into()]);
        assert_eq!(table.to_string(), "  Name   N\n  面积  10\n  a      2\n");
    }

    #[test]
    fn long_names_are_truncated() {
        assert_eq!(format_name(&"x".repeat(100)).width(), NAME_WIDTH);
    }
}
