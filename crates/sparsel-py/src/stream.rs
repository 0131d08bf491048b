//! Streaming passes over partitions in other processes. Tasks and summaries are serialised as MessagePack.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sparsel::stream::{self, Summary, Task};
use sparsel::{Error, Input, Request};
use sparsel_table::{Kind, ReadOptions};

use crate::error::to_exception;
use crate::json::{from_json, parse_options};
use crate::results::Selection;
use crate::source::PyData;
use crate::worker::{self, WorkerMonitor};

/// A source whose `run_pass` maps a task to the summary of all rows, or to `None` if there are no partitions.
struct RemoteSource<'a> {
    name: &'a str,
    run_pass: &'a Py<PyAny>,
    monitor: &'a WorkerMonitor,
}

impl stream::Source for RemoteSource<'_> {
    fn name(&self) -> String {
        self.name.to_owned()
    }

    fn pass(&self, task: &Task) -> sparsel::Result<Summary> {
        let task = serialize(task)?;
        let call = |py: Python| -> PyResult<Option<PyBackedBytes>> {
            Ok(self.run_pass.call1(py, (task,))?.extract(py)?)
        };
        match Python::attach(call) {
            Ok(summary) => summary.map_or_else(|| Ok(Summary::default()), |summary| deserialize(&summary)),
            Err(exception) => {
                self.monitor.cancel(exception);
                Err(Error::Cancelled)
            }
        }
    }
}

/// Selects from the rows that `run_pass` streams. `options` is a JSON object.
#[pyfunction]
pub fn select_in_passes(py: Python, name: &str, run_pass: Py<PyAny>, options: &str) -> PyResult<Selection> {
    let options = parse_options(options)?;
    let select = |monitor: &WorkerMonitor| {
        let source = RemoteSource { name, run_pass: &run_pass, monitor };
        Request { monitor, ..Request::new(Input::Stream(&source), &options) }.select()
    };
    worker::run_monitored(py, None, select).map(Selection)
}

/// Returns whether `options` read each column of `header`, which is a table without rows.
#[pyfunction]
pub fn columns_read(py: Python, header: PyData, options: &str) -> PyResult<Vec<bool>> {
    let options = parse_options(options)?;
    let source = header.to_source()?;
    worker::run_monitored(py, None, |monitor| {
        let table = source.into_table(&options.to_read_options()?, monitor)?;
        let mut read_columns = table.columns.iter().peekable();
        Ok(table
            .header
            .iter()
            .map(|name| read_columns.next_if(|column| column.name == *name).is_some())
            .collect())
    })
}

/// Accumulates the summary of one task over the batches of one partition.
#[pyclass(frozen, module = "sparsel._native")]
pub struct Accumulator {
    read_options: ReadOptions,
    accumulator: Mutex<stream::Accumulator>,
}

#[pymethods]
impl Accumulator {
    /// `kinds` is a JSON list of (column, kind) pairs, so that a batch of only missing values gets the same types.
    #[new]
    fn new(task: &[u8], kinds: &str) -> PyResult<Self> {
        let task: Task = deserialize(task).map_err(to_exception)?;
        let mut read_options = task.options().to_read_options().map_err(to_exception)?;
        read_options.kinds.splice(..0, from_json::<Vec<(String, Kind)>>(kinds)?);
        Ok(Self { read_options, accumulator: Mutex::new(stream::Accumulator::new(task)) })
    }

    fn add(&self, py: Python, batch: PyData) -> PyResult<()> {
        let source = batch.to_source()?;
        worker::run_monitored(py, None, |monitor| {
            let chunk = source.into_table(&self.read_options, monitor)?;
            self.accumulator.lock().unwrap_or_else(PoisonError::into_inner).add(&chunk)
        })
    }

    fn summary(&self, py: Python) -> PyResult<Vec<u8>> {
        worker::run(py, || {
            serialize(self.accumulator.lock().unwrap_or_else(PoisonError::into_inner).summary())
        })
    }
}

/// Merges two serialised summaries.
#[pyfunction]
pub fn merge_summaries(py: Python, first: &[u8], second: &[u8]) -> PyResult<Vec<u8>> {
    worker::run(py, || {
        let mut merged: Summary = deserialize(first)?;
        merged.merge(deserialize(second)?)?;
        serialize(&merged)
    })
}

fn serialize(value: &impl Serialize) -> sparsel::Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|cause| Error::InvalidData(cause.to_string().into()))
}

fn deserialize<T: DeserializeOwned>(bytes: &[u8]) -> sparsel::Result<T> {
    rmp_serde::from_slice(bytes).map_err(|cause| {
        Error::InvalidData(
            format!("the driver and the executors must have the same version of sparsel ({cause})").into(),
        )
    })
}
