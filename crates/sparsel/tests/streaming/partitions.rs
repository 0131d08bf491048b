//! Rows in partitions that have no order, as on a cluster.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use sparsel::stream::{Accumulator, Source, Summary, Task};
use sparsel::{Error, Input, Options, Result, Selection, Table, select, table};

use crate::fixtures::{HEADER, assert_selections_agree, generate_lines, parse_options, write_csv};

/// A mock cluster of partitions of chunks. It serialises tasks and summaries, and counts passes.
pub struct Cluster {
    partitions: Vec<Vec<Table>>,
    pass_count: AtomicUsize,
}

fn round_trip<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_slice(&serde_json::to_vec(value).unwrap()).unwrap()
}

impl Source for Cluster {
    fn name(&self) -> String {
        "the cluster".to_owned()
    }

    fn pass(&self, task: &Task) -> Result<Summary> {
        self.pass_count.fetch_add(1, Ordering::Relaxed);
        let mut merged = Summary::default();
        for chunks in &self.partitions {
            let mut accumulator = Accumulator::new(round_trip(task));
            chunks.iter().try_for_each(|chunk| accumulator.add(chunk))?;
            merged.merge(round_trip(&accumulator.finish()))?;
        }
        Ok(merged)
    }
}

impl Cluster {
    /// Splits `lines` into chunks of `chunk_row_count`, two per partition, after an empty partition.
    pub fn new(header: &str, lines: &[String], chunk_row_count: usize) -> Self {
        let chunks: Vec<_> = lines.chunks(chunk_row_count).map(|lines| read_table(header, lines)).collect();
        let partitions = std::iter::once(Vec::new()).chain(chunks.chunks(2).map(<[Table]>::to_vec));
        Self { partitions: partitions.collect(), pass_count: AtomicUsize::new(0) }
    }

    pub fn select(&self, options: &Options) -> Result<Selection> {
        select(Input::Stream(self), options)
    }
}

fn read_table(header: &str, lines: &[String]) -> Table {
    let options = table::ReadOptions { header_line: Some(1), keep_last_row: true, ..Default::default() };
    table::read(&write_csv(&(header.to_owned() + &lines.concat())).1, &options).unwrap()
}

#[test]
fn explicit_folds_match_loaded_fit_in_two_passes() {
    let lines = generate_lines(2_000);
    let cluster = Cluster::new(HEADER, &lines, 130);
    let options = parse_options(&json!({"fold_column": "fold", "weights": "weight"}));
    assert_selections_agree(
        &cluster.select(&options).unwrap(),
        &select(&read_table(HEADER, &lines), &options).unwrap(),
        1e-8,
    );
    assert_eq!(cluster.pass_count.into_inner(), 2);
}

#[test]
fn cross_validated_logistic_path_needs_at_most_20_passes() {
    let lines = generate_lines(20_000);
    let cluster = Cluster::new(HEADER, &lines, 1_300);
    let options = parse_options(&json!({"target": "sold", "fold_column": "fold"}));
    assert_selections_agree(
        &cluster.select(&options).unwrap(),
        &select(&read_table(HEADER, &lines), &options).unwrap(),
        1e-6,
    );
    let pass_count = cluster.pass_count.into_inner();
    assert!(pass_count <= 20, "{pass_count}");
}

#[test]
fn error_in_any_pass_is_propagated() {
    struct FailingSource(Cluster, usize);
    impl Source for FailingSource {
        fn name(&self) -> String {
            self.0.name()
        }
        fn pass(&self, task: &Task) -> Result<Summary> {
            let is_failing_pass = self.0.pass_count.load(Ordering::Relaxed) == self.1;
            if is_failing_pass { Err(Error::InvalidData("lost".into())) } else { self.0.pass(task) }
        }
    }
    let lines = generate_lines(300);
    let options = parse_options(&json!({"target": "sold", "lambdas": [0.1, 0.01], "test": 0.2}));
    let reference = Cluster::new(HEADER, &lines, 100);
    reference.select(&options).unwrap();
    for pass in 0..reference.pass_count.into_inner() {
        let source = FailingSource(Cluster::new(HEADER, &lines, 100), pass);
        assert_eq!(select(Input::Stream(&source), &options).unwrap_err().to_string(), "lost");
    }
}

#[test]
fn hashed_folds_do_not_depend_on_partitions_or_order() {
    let lines = generate_lines(2_000);
    let reversed: Vec<_> = lines.iter().rev().cloned().collect();
    for options in [json!({"test": 0.25}), json!({"test": 0.25, "group_column": "street"})]
        .map(|overrides| parse_options(&overrides))
    {
        let single_chunk = Cluster::new(HEADER, &lines, 2_000).select(&options).unwrap();
        assert_selections_agree(
            &Cluster::new(HEADER, &reversed, 77).select(&options).unwrap(),
            &single_chunk,
            1e-8,
        );
        assert!((200..800).contains(&single_chunk.rows.test), "{:?}", single_chunk.rows);
    }
}

#[test]
fn identical_rows_are_distributed_across_folds() {
    let lines: Vec<_> = (0..6_000).map(|row| format!("{},{}\n", row % 2, row % 2 * 4 + row % 3)).collect();
    let options = Options { test: Some(0.25), ..Options::predicting("y") };
    let selection = Cluster::new("x,y\n", &lines, 1_000).select(&options).unwrap();
    assert_eq!(selection.folds, Some(10));
    assert!(selection.rows.test.abs_diff(1_500) < 200, "{:?}", selection.rows);
    assert!((selection.test.unwrap().error - 2.0 / 3.0).abs() < 0.1);
}

#[test]
fn empty_or_changing_source_is_rejected() {
    struct ShrinkingSource(Cluster, Cluster);
    impl Source for ShrinkingSource {
        fn name(&self) -> String {
            self.0.name()
        }
        fn pass(&self, task: &Task) -> Result<Summary> {
            if self.0.pass_count.load(Ordering::Relaxed) == 0 { self.0.pass(task) } else { self.1.pass(task) }
        }
    }
    let lines = generate_lines(200);
    let options = parse_options(&json!({}));
    let source = ShrinkingSource(Cluster::new(HEADER, &lines, 50), Cluster::new(HEADER, &lines[..150], 50));
    assert!(
        select(Input::Stream(&source), &options).unwrap_err().to_string().contains("from 200 rows to 150")
    );
    assert!(Cluster::new(HEADER, &[], 1).select(&options).unwrap_err().to_string().contains("no rows"));
}
