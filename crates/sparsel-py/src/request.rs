//! `select`, `compare`, and the column names of a data frame.

use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sparsel::{Error, Method, Request, RowMetadata, SubsetScore};
use sparsel_table::ReadOptions;
use sparsel_table::names::quote_text;

use crate::columns::PyColumn;
use crate::json::parse_options;
use crate::results::{Comparison, Selection};
use crate::source::PyData;
use crate::worker;

type RowIndices<'py> = PyReadonlyArray1<'py, u32>;
type NamedColumn<'py> = Option<(String, PyColumn<'py>)>;

/// The attributes of a `Call` from `_call.py`.
#[derive(FromPyObject)]
pub struct Call<'py> {
    data: PyData<'py>,
    /// A JSON object.
    options: String,
    target: NamedColumn<'py>,
    weights: NamedColumn<'py>,
    frequency_weights: NamedColumn<'py>,
    exposure: NamedColumn<'py>,
    offset: NamedColumn<'py>,
    folds: NamedColumn<'py>,
    groups: NamedColumn<'py>,
    splits: Vec<(RowIndices<'py>, RowIndices<'py>)>,
    score: Option<Py<PyAny>>,
    progress: Option<Py<PyAny>>,
}

impl Call<'_> {
    fn run<T: Send>(
        self,
        py: Python,
        task: impl FnOnce(Request) -> sparsel::Result<T> + Send,
    ) -> PyResult<T> {
        let options = parse_options(&self.options)?;
        let to_column =
            |named: NamedColumn| named.map(|(name, cells)| cells.into_metadata_column(py, &name)).transpose();
        let splits = self.splits.iter().map(|(train, held_out)| Ok((train.to_vec()?, held_out.to_vec()?)));
        let row_metadata = RowMetadata {
            target: to_column(self.target)?,
            weights: to_column(self.weights)?,
            frequency_weights: to_column(self.frequency_weights)?,
            exposure: to_column(self.exposure)?,
            offset: to_column(self.offset)?,
            folds: to_column(self.folds)?,
            groups: to_column(self.groups)?,
            splits: splits.collect::<PyResult<_>>()?,
        };
        let source = self.data.to_source()?;
        let score_function = self.score.as_ref();
        worker::run_monitored(py, self.progress.as_ref(), |monitor| {
            let score = score_function.map(|score_function| {
                move |names: &[String]| {
                    Python::attach(|py| score_function.call1(py, (names,))?.extract(py)).map_err(
                        |exception| {
                            monitor.cancel(exception);
                            Error::Cancelled
                        },
                    )
                }
            });
            let score = score.as_ref().map(|score| score as &SubsetScore);
            source.with_input(&options.to_read_options()?, monitor, |input| {
                task(Request { input, options: &options, row_metadata, score, monitor })
            })
        })
    }
}

/// Selects features and fits a model on them.
#[pyfunction]
pub fn select(py: Python, call: Call) -> PyResult<Selection> {
    call.run(py, |request| request.select()).map(Selection)
}

/// Runs `methods`, or if it is empty the methods that are practical for the data.
#[pyfunction]
pub fn compare(py: Python, call: Call, methods: Vec<String>) -> PyResult<Comparison> {
    let parse_method = |name: &String| {
        serde_json::from_value(name.as_str().into()).map_err(|cause| {
            PyValueError::new_err(format!("methods can't hold {}: {cause}", quote_text(name)))
        })
    };
    let methods: Vec<Method> = methods.iter().map(parse_method).collect::<PyResult<_>>()?;
    call.run(py, |request| request.compare(&methods)).map(Comparison)
}

/// Returns the names under which the columns of `frame` are read.
#[pyfunction]
pub fn header(py: Python, frame: PyData) -> PyResult<Vec<String>> {
    let source = frame.to_source()?;
    worker::run_monitored(py, None, |monitor| Ok(source.into_table(&ReadOptions::default(), monitor)?.header))
}
