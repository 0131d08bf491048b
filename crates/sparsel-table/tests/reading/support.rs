//! Helpers that write test files and compare the tables read from them.

use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use sparsel_table::{ReadOptions, Result, Table, Values};
use tempfile::TempDir;

/// A small table with every kind of column, and a missing value in two.
pub const HOUSES: &str = "\
town,area,price,sold,garden
Leeds,81.5,215000,2024-01-31,true
York,120,1250000,2024-02-02,false
Hull,,98000,2024-03-15,true
York,64.25,187500,2024-04-01,
Leeds,99,305000,2024-05-20,false
";

/// A file that is deleted on drop.
pub struct TempFile {
    pub path: PathBuf,
    _directory: TempDir,
}

pub fn write_temp_file(bytes: impl AsRef<[u8]>) -> TempFile {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("data");
    std::fs::write(&path, bytes).unwrap();
    TempFile { path, _directory: directory }
}

pub fn read_bytes(bytes: impl AsRef<[u8]>) -> Result<Table> {
    read_with_options(bytes, |_| {})
}

pub fn read_with_options(bytes: impl AsRef<[u8]>, configure: impl FnOnce(&mut ReadOptions)) -> Result<Table> {
    let mut options = ReadOptions::default();
    configure(&mut options);
    sparsel_table::read(&write_temp_file(bytes).path, &options)
}

pub fn compress_gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Each column's name, kind and values, in a form in which NaNs compare equal.
pub fn format_columns(table: &Table) -> Vec<String> {
    table.columns.iter().map(|column| format!("{} {:?}", column.name, column.values)).collect()
}

pub fn get_numbers(table: &Table, name: &str) -> Vec<f64> {
    match &table.column(name).unwrap().values {
        Values::Numbers(values) => values.to_vec(),
        other => panic!("{name} holds {other:?}"),
    }
}

/// Each row's level, or "" where it is missing.
pub fn get_labels(table: &Table, name: &str) -> Vec<String> {
    let levels = table.column(name).unwrap().factorize(table.row_count);
    (0..table.row_count).map(|row| levels.get(row).unwrap_or("").to_owned()).collect()
}

#[track_caller]
pub fn assert_equals_houses(table: Result<Table>) {
    assert_eq!(format_columns(&table.unwrap()), format_columns(&read_bytes(HOUSES).unwrap()));
}

/// Asserts that `result` is a bad-input error whose message contains all of `expected_substrings`.
#[track_caller]
pub fn assert_bad_input<T>(result: Result<T>, expected_substrings: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {expected_substrings:?}") };
    assert!(error.is_bad_input(), "{error}");
    for substring in expected_substrings {
        assert!(error.to_string().contains(substring), "{substring:?} is not in: {error}");
    }
}

pub fn read_directory(parts: &[(&str, &[u8])]) -> Result<Table> {
    let directory = tempfile::tempdir().unwrap();
    for (name, bytes) in parts {
        std::fs::write(directory.path().join(name), bytes).unwrap();
    }
    sparsel_table::read(directory.path(), &ReadOptions::default())
}
