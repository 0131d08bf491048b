//! The textual formats of numbers, dates, missing values and levels.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsel_table::{DateOrder, DecimalMark, Kind, ReadOptions, Result, Table};

use crate::support::*;

/// Reads a table whose column `v` holds `cells`, from line 2 on.
fn read_column_with_options(cells: &[&str], configure: impl FnOnce(&mut ReadOptions)) -> Result<Table> {
    read_with_options(
        cells.iter().fold("k;v\n".to_owned(), |text, cell| format!("{text}a;{cell}\n")),
        configure,
    )
}

fn read_column(cells: &[&str]) -> Result<Table> {
    read_column_with_options(cells, |_| {})
}

#[test]
fn numbers_are_correctly_rounded_in_every_format() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut format_random_number = || {
        let value = rng.random_range(-1.0..1.0) * 10_f64.powi(rng.random_range(-3..11));
        match rng.random_range(0..14) {
            12 => format!("{value}"),
            13 => format!("{value:e}").replace("e", "E+").replace("+-", "-"),
            precision => format!("{value:.precision$}"),
        }
    };
    let rows: Vec<[String; 3]> = (0..20_000)
        .map(|_| [format_random_number(), format_random_number(), format_random_number()])
        .collect();
    let lines: Vec<_> = rows.iter().map(|row| row.join(",")).collect();
    let text = format!("a,b,c\n{}", lines.join("\n"));
    for text in [text.replace(',', ";").replace('.', ","), text] {
        let table = read_bytes(text).unwrap();
        for (column_index, name) in ["a", "b", "c"].into_iter().enumerate() {
            let expected: Vec<f64> = rows.iter().map(|row| row[column_index].parse().unwrap()).collect();
            assert!(get_numbers(&table, name) == expected, "column {name}");
        }
    }
}

#[test]
fn formatted_numbers_are_parsed() {
    let variants = [
        ["1234.5", "-7"],
        ["+1234.50", "-7."],
        ["1.2345E+03", "-7e0"],
        ["1,234.5", "(7)"],
        ["1.234,5", "7-"],
        ["1234,5", "−7"],
        ["1 234,5", "-7,0"],
        ["1\u{202f}234,5", "-7"],
        ["1'234.5", "-7"],
        ["\"$1,234.50\"", "-$7"],
        ["$ 1234.5", "($7.00)"],
        ["1.234,50 €", "-7 €"],
        ["1234.5 kg", "-7kg"],
        ["123450%", "-700 %"],
        ["１２３４.５", "-7"],
    ];
    for cells in variants {
        assert_eq!(get_numbers(&read_column(&cells).unwrap(), "v"), [1234.5, -7.0], "{cells:?}");
    }
    assert_eq!(get_numbers(&read_column(&["12,34,567", "1,000"]).unwrap(), "v"), [1_234_567.0, 1000.0]);
}

#[test]
fn ambiguous_decimal_mark_is_resolved_by_file_or_option() {
    assert_bad_input(read_column(&["1.250", "2.500"]), &["line 2", "1.250", "--decimal"]);
    for (mark, value) in [(DecimalMark::Point, 1.25), (DecimalMark::Comma, 1250.0)] {
        assert_eq!(
            get_numbers(
                &read_column_with_options(&["1.250"], |options| options.decimal = Some(mark)).unwrap(),
                "v"
            ),
            [value]
        );
    }
    assert_eq!(get_numbers(&read_bytes("a;v\n0,5;1.250\n1,5;2.500\n").unwrap(), "v"), [1250.0, 2500.0]);
    assert_eq!(get_numbers(&read_bytes("a,v\n1,1.250\n2,2.500\n").unwrap(), "v"), [1.25, 2.5]);
    assert_bad_input(read_column(&["1.5", "2.5", "3,5"]), &["line 4", "3,5", "decimal mark"]);
}

#[test]
fn mixed_units_and_infinities_are_rejected() {
    assert_bad_input(read_column(&["5 kg", "7 lb"]), &["line 3", "one unit"]);
    assert_bad_input(read_column(&["5%", "7"]), &["line 3", "one unit"]);
    assert_bad_input(read_column(&["5", "inf", "1"]), &["line 3", "infinite"]);
    assert_bad_input(read_column(&["5", "1.0e999", "1"]), &["line 3", "infinite"]);
}

#[test]
fn missing_tokens_are_recognized() {
    let tokens = ["", "NA", "n/a", "NaN", "?", "null", "NULL", "#N/A", "#DIV/0!", "#VALUE!", "\"\""];
    let table = read_column(&[&["1"], &tokens[..]].concat()).unwrap();
    assert_eq!((table.columns[1].kind(), table.columns[1].count_missing()), (Kind::Number, tokens.len()));
    let table_with_tokens = read_column_with_options(&["1", "-", "-999", "-999.0"], |options| {
        options.missing = vec!["-".into(), "-999".into()]
    });
    assert_eq!(get_labels(&table_with_tokens.unwrap(), "v"), ["1", "", "", ""]);
    assert_eq!(get_labels(&read_column(&["None", "Na", "K"]).unwrap(), "v"), ["None", "Na", "K"]);
}

#[test]
fn numeric_missing_token_matches_any_format() {
    let table = read_column_with_options(&["1", "−999", "(999)", "999-"], |options| {
        options.missing = vec!["-999".into()]
    });
    assert_eq!(get_labels(&table.unwrap(), "v"), ["1", "", "", ""]);
}

#[test]
fn error_names_text_cell_in_numeric_column() {
    let cells = ["1", "2", "three", "4", "5"];
    assert_bad_input(
        read_column(&cells),
        &["line 4", "column \"v\"", "\"three\"", "--missing", "--categorical"],
    );
    let as_text = read_column_with_options(&cells, |options| options.kinds = vec![("v".into(), Kind::Text)]);
    assert_eq!(get_labels(&as_text.unwrap(), "v"), cells);
    assert_bad_input(read_column(&["2024-01-01", "2024-02-30", "2024-03-01"]), &["line 3", "not a date"]);
}

#[test]
fn text_column_may_contain_numbers() {
    let table = read_column(&["A", "B", "7", "C", "8"]).unwrap();
    assert_eq!(get_labels(&table, "v"), ["A", "B", "7", "C", "8"]);
    assert!(table.notices[0].contains("2 of its 5"));
}

#[test]
fn long_identifiers_keep_their_digits_as_text() {
    let cells = ["9007199254740993", "9007199254740992"];
    let table =
        read_column_with_options(&cells, |options| options.kinds = vec![("v".into(), Kind::Text)]).unwrap();
    assert_eq!(get_labels(&table, "v"), cells);
}

#[test]
fn date_formats_parse_to_same_day() {
    let variants = [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/2024",
        "1/31/24",
        "31.01.2024",
        "31-Jan-24",
        "31 January 2024",
        "Jan 31, 2024",
        "Wednesday, January 31st 2024",
        "20240131T000000",
        "2024-01-31 00:00:00",
        "1/31/2024 12:00 AM",
        "2024-01-31T01:00:00+01:00",
    ];
    for variant in variants {
        let table = read_column(&[variant]).unwrap();
        assert_eq!(table.columns[1].kind(), Kind::Date, "{variant}");
        assert_eq!(get_labels(&table, "v"), ["2024-01-31"], "{variant}");
    }
    assert_eq!(get_labels(&read_column(&["2024-01-31 6:30 pm"]).unwrap(), "v"), ["2024-01-31T18:30:00"]);
    assert_eq!(get_labels(&read_bytes("sale date,n\n20240131,1\n").unwrap(), "sale date"), ["2024-01-31"]);
    assert_eq!(read_column(&["1.2.10", "1.3.11"]).unwrap().columns[1].kind(), Kind::Text);
}

#[test]
fn date_order_is_resolved_by_other_dates_or_option() {
    assert_bad_input(read_column(&["01/02/2024", "03/04/2024"]), &["line 2", "--day-first", "--month-first"]);
    assert_eq!(get_labels(&read_column(&["01/02/2024", "13/04/2024"]).unwrap(), "v")[0], "2024-02-01");
    assert_eq!(get_labels(&read_column(&["01/02/2024", "04/13/2024"]).unwrap(), "v")[0], "2024-01-02");
    let table =
        read_column_with_options(&["01/02/2024"], |options| options.date_order = Some(DateOrder::MonthFirst));
    assert_eq!(get_labels(&table.unwrap(), "v"), ["2024-01-02"]);
    assert_bad_input(read_column(&["13/04/2024", "04/13/2024"]), &["line 3", "one order"]);
}

#[test]
fn levels_ignore_case_padding_and_unicode_form_except_in_codes() {
    let table =
        read_column(&["New York", "new  york", "New York", "Café", "Cafe\u{301}", "Aa", "aa"]).unwrap();
    assert_eq!(get_labels(&table, "v"), ["New York", "New York", "New York", "Café", "Café", "Aa", "aa"]);
    assert!(table.notices[0].contains("one level"));
}

#[test]
fn levels_are_sorted_by_value() {
    let table = read_column(&["b", "10", "a", "9", "c", "d"]).unwrap();
    assert_eq!(table.columns[1].factorize(6).labels, ["9", "10", "a", "b", "c", "d"]);
}
