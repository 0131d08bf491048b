//! The encoder and the model, through their public interface.

mod arrays;
mod built_terms;
mod chunks;
mod columns;
mod formats;
mod limits;
mod model;
mod text;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsel::Unwatched;
use sparsel::encode::{Encoded, FeatureOptions, Scope, encode};
use sparsel_table::{Column, Table, Values};

fn create_numbers(name: &str, values: &[f64]) -> Column {
    Column::new(name, Values::Numbers(values.into()))
}

/// An empty label is missing.
fn create_labels(name: &str, cells: &[impl AsRef<str>]) -> Column {
    let cells = cells.iter().map(|cell| Some(cell.as_ref()).filter(|cell| !cell.is_empty()));
    Column::new(name, Values::Text(cells.collect()))
}

fn create_table(columns: impl Into<Vec<Column>>) -> Table {
    Table::new("the table", columns.into()).unwrap()
}

fn parse_options(json: serde_json::Value) -> FeatureOptions {
    serde_json::from_value(json).unwrap()
}

fn to_strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

fn encode_all<'a>(table: &'a Table, options: &FeatureOptions) -> Encoded<'a> {
    encode(table, &vec![1.0; table.row_count], options, &Scope::default(), &Unwatched).unwrap()
}

fn expect_error(table: &Table, options: &FeatureOptions, scope: &Scope) -> String {
    let error = encode(table, &vec![1.0; table.row_count], options, scope, &Unwatched).unwrap_err();
    assert!(error.is_bad_input());
    error.to_message().spell(sparsel::Spelling::Flags)
}

fn list_feature_names(encoded: &Encoded) -> Vec<String> {
    (0..encoded.features.len()).map(|feature| encoded.encoder.feature_name(feature)).collect()
}

fn list_column_names(encoded: &Encoded) -> Vec<String> {
    (0..encoded.matrix.column_count()).map(|column| encoded.encoder.column_name(column)).collect()
}

fn read_column(matrix: &sparsel_core::Matrix, column: usize) -> Vec<f64> {
    (0..matrix.row_count()).map(|row| matrix.column(column).get(row)).collect()
}

fn read_named_column(encoded: &Encoded, name: &str) -> Vec<f64> {
    let column = list_column_names(encoded).iter().position(|column| column == name);
    read_column(&encoded.matrix, column.unwrap_or_else(|| panic!("no column {name}")))
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!((actual - expected).abs() <= 1e-9 * (1.0 + expected.abs()), "{actual} is not {expected}");
    }
}

/// Generates `rows` of a random table with a column of every kind. Each row is seeded by its index.
fn generate_mixed_table(rows: impl IntoIterator<Item = u64>) -> Table {
    let mut amounts = Vec::new();
    let mut incomplete_values = Vec::new();
    let mut days = Vec::new();
    let mut flags = Vec::new();
    let mut towns = Vec::new();
    let mut users = Vec::new();
    let mut notes = Vec::new();
    for row in rows {
        let mut rng = ChaCha8Rng::seed_from_u64(row);
        amounts.push(rng.random_range(1.0..9.0));
        incomplete_values.push(if rng.random_bool(0.2) { f64::NAN } else { rng.random_range(-3.0..3.0) });
        days.push(f64::from(rng.random_range(19_000..19_400)));
        flags.push(Some(rng.random_bool(0.4)));
        let mut choose = |choices: &[&'static str]| choices[rng.random_range(0..choices.len())];
        towns.push(choose(&["Leeds", "Leeds", "LEEDS", "York", "Bath", ""]));
        users.push(choose(&["7", "12", "30", "ann"]));
        notes.push([(); 4].map(|()| choose(&["good", "bad", "not", "very"])).join(" "));
    }
    create_table([
        create_numbers("amount", &amounts),
        create_numbers("gapped", &incomplete_values),
        Column::new("day", Values::Dates(days.into())),
        Column::new("flag", Values::Booleans(flags)),
        create_labels("town", &towns),
        create_labels("user", &users),
        create_labels("note", &notes),
    ])
}

/// Options that build every kind of feature from [`generate_mixed_table`].
fn create_full_options() -> FeatureOptions {
    parse_options(serde_json::json!({
        "text": ["note"], "ngrams": 2, "per": "user", "degree": 3, "interactions": true,
        "basis": ["log", "sqrt", "spline"],
    }))
}
