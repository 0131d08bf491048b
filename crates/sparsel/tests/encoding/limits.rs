//! Size limits and cancellation.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use sparsel::encode::limits::*;
use sparsel::{Error, Monitor};

use super::*;

#[track_caller]
fn assert_exceeds_limit(table: &Table, json: serde_json::Value, limit: usize) {
    let message = expect_error(table, &parse_options(json), &Scope::default());
    assert!(message.contains(&limit.to_string()), "{message}");
}

fn create_numeric_columns(column_count: usize, row_count: usize) -> Vec<Column> {
    let values = Values::Numbers((0..row_count).map(|row| row as f64).collect());
    (0..column_count).map(|index| Column::new(format!("x{index}"), values.clone())).collect()
}

#[test]
fn level_and_person_counts_are_limited() {
    let table = create_table([create_labels(
        "key",
        &Vec::from_iter((0..=MAX_LEVELS).map(|index| format!("k{index}"))),
    )]);
    assert_exceeds_limit(&table, json!({"categorical": ["key"]}), MAX_LEVELS);
    assert_exceeds_limit(&table, json!({"per": "key"}), MAX_LEVELS);
}

#[test]
fn ngram_length_and_degree_are_limited() {
    assert_exceeds_limit(
        &generate_mixed_table(0..9),
        json!({"text": ["note"], "ngrams": MAX_NGRAM_LENGTH + 1}),
        MAX_NGRAM_LENGTH,
    );
    assert_exceeds_limit(&generate_mixed_table(0..9), json!({"degree": MAX_DEGREE + 1}), MAX_DEGREE as usize);
}

#[test]
fn word_and_term_counts_are_limited() {
    let document = String::from_iter((0..MAX_FEATURES / 7).map(|word| format!("{word} ")));
    assert_exceeds_limit(
        &create_table([create_labels("note", &[&document; 2])]),
        json!({"text": ["note"], "ngrams": 8}),
        MAX_FEATURES,
    );
    let repeated = sparsel_table::Dictionary { codes: vec![0; 2_000], labels: vec![document] };
    assert_exceeds_limit(
        &create_table([Column::new("note", Values::Text(repeated))]),
        json!({"text": ["note"]}),
        MAX_WORDS,
    );
}

#[test]
fn per_person_copy_count_is_limited() {
    let mut columns = create_numeric_columns(2_501, 4_000);
    columns.push(create_labels("user", &Vec::from_iter((0..4_000).map(|row| format!("u{}", row / 2)))));
    assert_exceeds_limit(&create_table(columns), json!({"per": "user"}), MAX_FEATURES);
}

#[test]
fn built_value_count_is_limited() {
    assert_exceeds_limit(
        &create_table(create_numeric_columns(300, 12_000)),
        json!({"interactions": true}),
        MAX_BUILT_VALUES,
    );
}

#[test]
fn imputed_sparse_value_count_is_limited() {
    let create_incomplete_column =
        |index| Column::new(format!("x{index}"), Values::Sparse { rows: vec![0], values: vec![f64::NAN] });
    let table =
        Table::with_row_count("the table", 1_000_000, (0..501).map(create_incomplete_column).collect())
            .unwrap();
    assert_exceeds_limit(&table, json!({}), MAX_BUILT_VALUES);
}

/// A monitor that cancels after `check_limit` cancellation checks.
struct CancellingMonitor {
    check_limit: usize,
    check_count: AtomicUsize,
}

impl CancellingMonitor {
    fn new(check_limit: usize) -> Self {
        Self { check_limit, check_count: AtomicUsize::new(0) }
    }
}

impl Monitor for CancellingMonitor {
    fn cancelled(&self) -> bool {
        self.check_count.fetch_add(1, Ordering::Relaxed) >= self.check_limit
    }
}

#[test]
fn cancellation_at_any_check_returns_error() {
    let table = generate_mixed_table(0..20);
    let run = |monitor: &CancellingMonitor| {
        encode(&table, &[1.0; 20], &create_full_options(), &Scope::default(), monitor)
    };
    let monitor = CancellingMonitor::new(usize::MAX);
    run(&monitor).unwrap();
    let check_count = monitor.check_count.into_inner();
    assert!(check_count > 2 * table.row_count, "each document has a cancellation check");
    for check_limit in 0..check_count {
        assert!(matches!(run(&CancellingMonitor::new(check_limit)), Err(Error::Cancelled)), "{check_limit}");
    }
}
