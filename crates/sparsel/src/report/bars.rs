//! Horizontal bars with a name on each row.

use serde::Serialize;

use super::axis::Axis;

/// Positions are in per cent from the left. Styles are CSS classes.
#[derive(Serialize)]
pub(super) struct Bars {
    pub rows: Vec<Bar>,
    /// The style and position of each vertical line.
    pub rules: Vec<(&'static str, f64)>,
    /// Each entry's style and description.
    pub legend: Vec<(&'static str, String)>,
}

#[derive(Serialize)]
pub(super) struct Bar {
    pub name: String,
    pub style: &'static str,
    /// The position of its left end, and its length.
    pub span: (f64, f64),
    pub value: String,
    pub detail: String,
}

/// Returns the left position and the length of a bar between the values `from` and `to` on `axis`.
pub(super) fn compute_span(axis: &Axis, from: f64, to: f64) -> (f64, f64) {
    let start = axis.compute_position(from);
    let end = axis.compute_position(to);
    (start.min(end), (100.0 * (end - start).abs()).round() / 100.0)
}
