//! Header rows that occur again among the data, as in concatenated files.

use crate::locations::RowNumbering;

/// Returns the notice that the rows with these `row_numbers` were skipped, if there are any.
pub(crate) fn format_notice(row_numbers: &[usize], numbering: &RowNumbering) -> Option<String> {
    let first = numbering.format_location(*row_numbers.first()?);
    Some(match row_numbers.len() - 1 {
        0 => format!("left out {first}, which repeats the header"),
        other_count => format!("left out {first} and {other_count} more that repeat the header"),
    })
}
