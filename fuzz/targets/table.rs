//! Any text, read as CSV or svmlight, yields a valid table or a bad-input error. Its last byte selects an
//! option.

#![no_main]

use sparsel::table::{DateOrder, DecimalMark, Kind, ReadOptions, Table};
use sparsel_fuzz::{assert_printable, ignore_bad_input, use_one_thread, write_temp_file};

fn decode_options(selector: u8) -> ReadOptions {
    let mut options = ReadOptions::default();
    let variant = usize::from(selector % 4);
    match selector / 4 {
        4 => options.header_line = Some(variant),
        5 => options.skip_lines = vec![variant + 1],
        6 => options.separator = Some([',', ';', ' ', '\t'][variant]),
        7 => options.decimal = Some([DecimalMark::Point, DecimalMark::Comma][variant % 2]),
        8 => options.date_order = Some([DateOrder::DayFirst, DateOrder::MonthFirst][variant % 2]),
        9 => {
            options.kinds = vec![("a".into(), [Kind::Number, Kind::Boolean, Kind::Date, Kind::Text][variant])]
        }
        10 => options.only = Some(vec!["a".into()]),
        11 => options.missing = vec!["-".into(), "0".into()],
        12 => options.encoding = Some(["windows-1252", "utf-16le"][variant % 2].into()),
        _ => {}
    }
    options
}

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |bytes: &[u8]| {
    let Some((&selector, text)) = bytes.split_last() else { return };
    // Other formats are decoded by libraries, whose panics the reader catches but a fuzzer treats as crashes.
    if [&b"PAR1"[..], b"ARROW1", b"PK", b"\xff\xff", b"\xd0\xcf"].iter().any(|magic| text.starts_with(magic)) {
        return;
    }
    let Some(table) = ignore_bad_input(sparsel::table::read(write_temp_file(text), &decode_options(selector))) else { return };
    assert_printable(&table.notices.concat());
    for column in &table.columns {
        assert_eq!(column.factorize(table.row_count).codes.len(), table.row_count);
    }
    if let Some(inspection) = ignore_bad_input(sparsel::inspect(&table, &Default::default())) {
        assert_printable(&inspection.to_string());
    }
    Table::with_row_count("", table.row_count, table.columns).unwrap();
});
