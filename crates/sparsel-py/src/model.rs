//! Fitted models.

use std::path::PathBuf;

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use sparsel::Options;
use sparsel::encode::Data;
use sparsel_table::ReadOptions;

use crate::error::to_exception;
use crate::json::{parse_options, to_json};
use crate::source::PyData;
use crate::{columns, worker};

type FloatArray<'py> = Bound<'py, PyArray1<f64>>;
/// Values, labels, each class's probabilities, and notices.
type PredictResult<'py> = (FloatArray<'py>, Bound<'py, PyArray1<u32>>, Vec<FloatArray<'py>>, Vec<String>);
/// The number of rows, the columns, and notices.
type TransformResult<'py> = (usize, Vec<(String, &'static str, Bound<'py, PyAny>)>, Vec<String>);

/// A fitted model, which `_model.py` wraps.
#[pyclass(frozen, module = "sparsel._native")]
pub struct Model(pub sparsel::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, json: &str) -> PyResult<Self> {
        worker::run(py, || sparsel::Model::from_json(json)).map(Self)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_json(),)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        worker::run(py, || sparsel::Model::load(path)).map(Self)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        worker::run(py, || self.0.save(path))
    }

    /// Returns the target as a JSON object.
    fn target(&self) -> PyResult<String> {
        to_json(self.0.target())
    }

    fn features(&self) -> Vec<String> {
        self.0.features()
    }

    fn columns(&self) -> Vec<&str> {
        self.0.columns()
    }

    fn to_mean_model(&self) -> PyResult<Self> {
        self.0.to_mean_model().map(Self).map_err(to_exception)
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        data: PyData,
        options: &str,
        offset: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<PredictResult<'py>> {
        let offset = offset.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let read_options = self.0.restrict_read_options(&parse_read_options(options)?, offset.is_none());
        let source = data.to_source()?;
        let predicted = worker::run_monitored(py, None, |monitor| {
            source.with_data(&read_options, monitor, |data| {
                Ok((get_read_notices(data), self.0.predict_with_offset(data, offset)?))
            })
        });
        let (notices, predicted) = predicted?;
        Ok((
            PyArray1::from_vec(py, predicted.values),
            PyArray1::from_vec(py, predicted.labels),
            predicted.probabilities.into_iter().map(|class| PyArray1::from_vec(py, class)).collect(),
            [notices, predicted.notices].concat(),
        ))
    }

    fn transform<'py>(&self, py: Python<'py>, data: PyData, options: &str) -> PyResult<TransformResult<'py>> {
        let read_options = self.0.restrict_read_options(&parse_read_options(options)?, false);
        let source = data.to_source()?;
        let (row_count, notices, transformed) = worker::run_monitored(py, None, |monitor| {
            source.with_data(&read_options, monitor, |data| {
                Ok((data.row_count(), get_read_notices(data), self.0.transform(data)?))
            })
        })?;
        let columns = transformed.columns.into_iter().map(|column| columns::to_python(py, column));
        Ok((row_count, columns.collect::<PyResult<_>>()?, [notices, transformed.notices].concat()))
    }
}

/// Parses the reading options in a JSON object, and fails if it has any other option.
fn parse_read_options(options: &str) -> PyResult<ReadOptions> {
    let options = parse_options(options)?;
    if options != (Options { reading: options.reading.clone(), ..Options::default() }) {
        return Err(pyo3::exceptions::PyTypeError::new_err(
            "a model takes only the options for reading a file",
        ));
    }
    options.reading.to_read_options().map_err(to_exception)
}

fn get_read_notices(data: Data) -> Vec<String> {
    match data {
        Data::Table(table) => table.notices.clone(),
        Data::Array(_) => Vec::new(),
    }
}
