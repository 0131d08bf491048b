//! Text input just past each stated limit is rejected.

use sparsel_table::limits::*;

use crate::support::*;

#[test]
fn column_count_is_limited() {
    let text = format!("{}\n{}\n", "a,".repeat(MAX_COLUMNS + 1), "1,".repeat(MAX_COLUMNS + 1));
    assert_bad_input(read_bytes(text), &["more than 2000000 columns"]);
}

#[test]
fn svmlight_feature_count_is_limited() {
    let pairs: String = (0..=MAX_COLUMNS).map(|index| format!(" {index}:0")).collect();
    assert_bad_input(read_bytes(format!("1{pairs}\n")), &["more than 2000000 columns"]);
}

#[test]
fn cell_size_is_limited() {
    let cell = "x".repeat(MAX_CELL_BYTES);
    assert_eq!(read_bytes(format!("a,b\n{cell},1\n")).unwrap().row_count, 1);
    assert_bad_input(read_bytes(format!("a,b\n{cell}x,1\n")), &["line 2", "16 MiB"]);
    assert_bad_input(read_bytes(format!("{cell}x,b\n1,1\n")), &["the header", "16 MiB"]);
}

#[test]
fn line_length_is_limited() {
    let line = "x".repeat(MAX_LINE_BYTES + (1 << 20));
    assert_bad_input(
        read_bytes(format!("a,b\n1,2{}\n3,4\n", " ".repeat(MAX_LINE_BYTES))),
        &["line 2", "64 MiB"],
    );
    assert_bad_input(read_bytes(&line), &["line 1", "64 MiB"]);
    assert_bad_input(read_bytes(format!("{}\"{line}", HOUSES.repeat(3))), &["line 19", "64 MiB", "quote"]);
    assert_bad_input(read_bytes(format!("1 1:1\n1 1:1\n1 1:1\n{line}")), &["line 4", "64 MiB"]);
}

#[test]
fn gzip_compression_ratio_is_limited() {
    let megabyte = compress_gzip(format!("{},1\n", "x".repeat(1 << 20)));
    let compressed =
        [compress_gzip("a,b\n".to_owned() + &"x,1\n".repeat(20)), megabyte.repeat(10_000)].concat();
    assert_bad_input(read_bytes(compressed), &["500 times"]);
}
