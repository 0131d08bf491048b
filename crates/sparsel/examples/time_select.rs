//! Times a selection from data in memory: `time_select < JOB.json`.
//!
//! `benchmarks/harness/job.py` describes the job, and `store.py` beside it the stored workload.

use std::error::Error;
use std::io::stdin;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};
use sparsel::{Array, Column, Input, Options, Request, RowMetadata, Table, Values};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The first run is repeated unless it takes this many times `repeat_seconds`.
const FIRST_RUN_BUDGET_FACTOR: f64 = 3.0;
const MAX_RUNS: usize = 50;

#[derive(Deserialize)]
struct Job {
    options: Value,
    layout: String,
    folds: Option<Vec<f64>>,
    workload: PathBuf,
    repeat_seconds: f64,
}

fn main() -> Result<()> {
    let job: Job = serde_json::from_reader(stdin().lock())?;
    let get_path = |name| job.workload.join(name);
    let (row_count, column_count) = serde_json::from_slice(&std::fs::read(get_path("shape.json"))?)?;
    let values = read_values(&get_path("values"), f64::from_le_bytes)?;
    if job.layout == "categories" {
        time_selection(&job, Input::Table(&build_categorical_table(row_count, &values)?))
    } else if get_path("starts").exists() {
        let starts = read_values(&get_path("starts"), |bytes| u32::from_le_bytes(bytes) as usize)?;
        let indices = read_values(&get_path("indices"), u32::from_le_bytes)?;
        time_selection(&job, Input::Array(&Array::csc(row_count, column_count, starts, &indices, &values)?))
    } else {
        time_selection(&job, Input::Array(&Array::column_major(row_count, column_count, &values)?))
    }
}

/// Repeats the selection for `job.repeat_seconds`, and prints the result's JSON with the minimum time.
fn time_selection(job: &Job, input: Input) -> Result<()> {
    let options = Options::from_json(job.options.clone())?;
    let build_numeric_column = |name, values: Vec<f64>| Column::new(name, Values::Numbers(values.into()));
    let row_metadata = RowMetadata {
        target: Some(build_numeric_column("y", read_values(&job.workload.join("y"), f64::from_le_bytes)?)),
        folds: job.folds.clone().map(|labels| build_numeric_column("fold", labels)),
        ..RowMetadata::default()
    };
    let request = Request { row_metadata, ..Request::new(input, &options) };

    let first_start = Instant::now();
    let mut min_seconds = f64::INFINITY;
    let mut budget_seconds = FIRST_RUN_BUDGET_FACTOR * job.repeat_seconds;
    let mut run_count = 0;
    loop {
        run_count += 1;
        let start = Instant::now();
        let selection = request.select()?;
        min_seconds = min_seconds.min(start.elapsed().as_secs_f64());
        if first_start.elapsed().as_secs_f64() >= budget_seconds || run_count == MAX_RUNS {
            println!("{}", json!({ "seconds": min_seconds, "result": selection.to_json() }));
            return Ok(());
        }
        budget_seconds = job.repeat_seconds;
    }
}

/// Builds a table with a categorical column for each `row_count` consecutive `codes`.
fn build_categorical_table(row_count: usize, codes: &[f64]) -> Result<Table> {
    let build_column = |(index, codes): (usize, &[f64])| {
        let labels = codes.iter().map(|&code| Some(char::from(b'a' + code as u8).to_string()));
        Column::new(format!("x{index}"), Values::Text(labels.collect()))
    };
    Ok(Table::new("the workload", codes.chunks(row_count).enumerate().map(build_column).collect())?)
}

fn read_values<const WIDTH: usize, T>(path: &Path, decode: impl Fn([u8; WIDTH]) -> T) -> Result<Vec<T>> {
    Ok(std::fs::read(path)?.as_chunks().0.iter().copied().map(decode).collect())
}
