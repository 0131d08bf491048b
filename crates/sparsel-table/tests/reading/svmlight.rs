//! svmlight files.

use sparsel_table::Values;

use crate::support::*;

pub const SVMLIGHT_TEXT: &str =
    "# three rows\n+1 qid:4 10:0.5 2:-3\n-1 qid:4 2:1e2 # a note\n\n0.5 qid:7 10:0\n";

#[test]
fn features_are_sparse_columns_sorted_by_index() {
    let table = read_bytes(SVMLIGHT_TEXT).unwrap();
    assert_eq!(table.header, ["target", "qid", "x2", "x10"]);
    assert_eq!(get_numbers(&table, "target"), [1.0, -1.0, 0.5]);
    assert_eq!(table.columns[2].values, Values::Sparse { rows: vec![0, 1], values: vec![-3.0, 100.0] });
    assert_eq!(get_labels(&table, "x10"), ["0.5", "0", "0"]);
    assert_eq!(table.place(2), "line 5");
    assert_eq!(format_columns(&read_bytes(compress_gzip(SVMLIGHT_TEXT)).unwrap()), format_columns(&table));
}

#[test]
fn absent_feature_is_zero() {
    let table = read_with_options(SVMLIGHT_TEXT, |options| options.only = Some(vec!["x99".into()])).unwrap();
    assert_eq!(get_labels(&table, "x99"), ["0", "0", "0"]);
}

#[test]
fn large_index_allocates_one_column() {
    assert_eq!(read_bytes("1 4000000000:1\n0 1:1\n").unwrap().columns.len(), 3);
}

#[test]
fn error_names_malformed_line() {
    assert_bad_input(read_bytes(format!("{SVMLIGHT_TEXT}1 2:1 2:3\n")), &["line 6", "repeats"]);
    assert_bad_input(read_bytes(format!("{SVMLIGHT_TEXT}1 2:inf\n")), &["line 6", "2:inf"]);
    assert_bad_input(read_bytes(format!("{SVMLIGHT_TEXT}1,2 3:1\n")), &["line 6", "target"]);
}

#[test]
fn missing_values_apply_to_stored_entries() {
    let table =
        read_with_options(SVMLIGHT_TEXT, |options| options.missing = vec!["target=-1".into(), "100".into()])
            .unwrap();
    assert_eq!(get_labels(&table, "target"), ["1", "", "0.5"]);
    assert_eq!(get_labels(&table, "x2"), ["-3", "", "0"]);
}
