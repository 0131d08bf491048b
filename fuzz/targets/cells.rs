//! Reads one cell as each kind. A number must agree with `str::parse`, and a label must round-trip.

#![no_main]

use sparsel::table::{Column, DateOrder, DecimalMark, Kind, ReadOptions, Values, make_default_level_key};
use sparsel_fuzz::{ignore_bad_input, use_one_thread, write_temp_file};

/// Reads a column that holds `cell`. The padding after it enables the fast path for unquoted numbers.
fn read_cell(cell: &str, kind: Kind, decimal: DecimalMark) -> Option<Column> {
    let options = ReadOptions {
        separator: Some('|'),
        decimal: Some(decimal),
        date_order: Some(DateOrder::DayFirst),
        header_line: Some(1),
        only: Some(vec!["a".into()]),
        kinds: vec![("a".into(), kind)],
        ..ReadOptions::default()
    };
    let text = format!("a|b\n{cell}|{}\n", "x".repeat(32));
    ignore_bad_input(sparsel::table::read(write_temp_file(text.as_bytes()), &options))?.columns.pop()
}

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |cell: &str| {
    if cell.contains(['|', '"', '\r', '\n']) {
        return;
    }
    for (mark, text) in [(DecimalMark::Point, cell.to_owned()), (DecimalMark::Comma, cell.replace('.', ","))] {
        let actual = read_cell(&text, Kind::Number, mark).map(|column| column.values);
        if let Some(number) = cell.parse().ok().filter(|number: &f64| number.is_finite()) {
            assert_eq!(actual, Some(Values::Numbers(vec![number].into())));
        }
    }
    for kind in [Kind::Number, Kind::Date, Kind::Text] {
        let read_label = |cell: &str| read_cell(cell, kind, DecimalMark::Point)?.factorize(1).labels.pop();
        if let Some(label) = read_label(cell) {
            assert_eq!(make_default_level_key(&make_default_level_key(&label)), make_default_level_key(&label));
            assert!(kind == Kind::Text || read_label(&label).as_ref() == Some(&label), "{kind} {label}");
        }
    }
});
