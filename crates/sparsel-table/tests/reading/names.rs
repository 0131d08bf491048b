//! Column lookup, escaping of names, and validation of constructed tables.

use sparsel_table::names::{escape_control_characters, quote_text};
use sparsel_table::{Column, Table, Values};

use crate::support::*;

#[test]
fn lookup_prefers_exact_match_to_case_insensitive() {
    let table = read_bytes("Sale Price,x,X,größe\n1,2,3,4\n").unwrap();
    assert_eq!(table.find_column_indices(&[" sale  price", "X", "GRO\u{308}ßE"]).unwrap(), [0, 2, 3]);
    assert_bad_input(table.find_column_index("x "), &["could mean"]);
    assert_bad_input(table.find_column_index("price"), &["no column \"price\"", "\"Sale Price\""]);
}

#[test]
fn quoted_text_is_truncated_and_escaped() {
    assert_eq!(escape_control_characters("a\x1b[2J\u{202e}é\n"), "a\\u{1b}[2J\\u{202e}é\\n");
    assert_eq!(quote_text(&"é".repeat(100)), format!("\"{}…\"", "é".repeat(60)));
    let message = read_bytes("a\x1b[31m,b\n1,1\n2,2\n\x07,3\n").unwrap_err().to_string();
    assert!(!message.contains(char::is_control), "{message:?}");
}

#[test]
fn constructor_validates_columns() {
    let create_column = |name: &str, values: &[f64]| Column::new(name, Values::Numbers(values.into()));
    assert_bad_input(
        Table::new("t", vec![create_column("a", &[1.0]), create_column("a", &[2.0])]),
        &["two columns"],
    );
    assert_bad_input(
        Table::new("t", vec![create_column("a", &[1.0]), create_column("b", &[])]),
        &["0 values"],
    );
    assert_bad_input(
        Table::new("t", vec![create_column("a", &[1.0, f64::INFINITY])]),
        &["row 2", "infinite"],
    );
    let unsorted = Column::new("s", Values::Sparse { rows: vec![1, 0], values: vec![1.0, 2.0] });
    assert_bad_input(Table::with_row_count("t", 2, vec![unsorted]), &["increasing"]);
}

#[test]
fn error_lists_absent_columns_and_suggests_only_similar_names() {
    let error =
        read_bytes(HOUSES).unwrap().find_column_indices(&["bmi", "area", "s5"]).unwrap_err().to_string();
    assert!(error.ends_with("has no column \"bmi\" (nor \"s5\")"), "{error}");
}
