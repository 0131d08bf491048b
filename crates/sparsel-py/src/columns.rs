//! Converting NumPy columns to Arrow arrays, so that they are typed like any data frame, and columns back to NumPy.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int32Array, LargeStringArray, RecordBatch,
    RecordBatchIterator, RecordBatchReader, TimestampMicrosecondArray,
};
use arrow_buffer::Buffer;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sparsel::{Column, Table, Values};
use sparsel_table::{ReadMonitor, ReadOptions};

/// One column, in the forms that `_inputs.py` passes.
#[derive(FromPyObject)]
pub enum PyColumn<'py> {
    /// NaN is missing.
    Numbers(PyReadonlyArray1<'py, f64>),
    Booleans(PyReadonlyArray1<'py, bool>),
    /// Microseconds since 1970, where `i64::MIN` is missing.
    Dates(PyReadonlyArray1<'py, i64>),
    /// Codes, of which negative ones are missing, and their labels.
    Categories(PyReadonlyArray1<'py, i32>, Vec<String>),
    Text(Vec<Option<String>>),
}

/// Named columns of equal length.
pub type Columns<'py> = Vec<(String, PyColumn<'py>)>;

impl PyColumn<'_> {
    fn to_arrow(&self) -> PyResult<ArrayRef> {
        Ok(match self {
            Self::Numbers(array) => {
                let values = array.as_slice()?;
                let owner = Arc::new(AssertUnwindSafe(array.as_any().clone().unbind()));
                // SAFETY: the bytes belong to the array, which `owner` keeps alive for as long as the buffer.
                let buffer = unsafe {
                    Buffer::from_custom_allocation(NonNull::from(values).cast(), size_of_val(values), owner)
                };
                Arc::new(Float64Array::new(buffer.into(), None))
            }
            Self::Booleans(values) => Arc::new(BooleanArray::from(values.as_slice()?.to_vec())),
            Self::Dates(times) => {
                let times = times.as_slice()?.iter().map(|&time| (time != i64::MIN).then_some(time));
                Arc::new(TimestampMicrosecondArray::from_iter(times))
            }
            Self::Categories(codes, labels) => {
                let codes =
                    Int32Array::from_iter(codes.as_slice()?.iter().map(|&code| (code >= 0).then_some(code)));
                let labels = Arc::new(LargeStringArray::from_iter_values(labels));
                Arc::new(DictionaryArray::try_new(codes, labels).map_err(to_frame_error)?)
            }
            Self::Text(cells) => Arc::new(LargeStringArray::from_iter(cells)),
        })
    }

    /// Converts to a column of `RowMetadata`. Its labels are taken literally, so "NA" is a class.
    pub fn into_metadata_column(self, py: Python, name: &str) -> PyResult<Column> {
        let values = match self {
            Self::Numbers(values) => Values::Numbers(values.to_vec()?.into()),
            Self::Text(cells) => Values::Text(cells.into_iter().collect()),
            Self::Categories(codes, labels) => {
                Values::Text(codes.as_slice()?.iter().map(|&code| labels.get(code as usize)).collect())
            }
            cells => {
                let frame = build_frame(&[(name.to_owned(), cells)])?;
                let mut table = crate::worker::run(py, || {
                    Ok(Table::from_arrow(frame, &ReadOptions::default(), &ReadMonitor::default())?)
                })?;
                table.columns.remove(0).values
            }
        };
        Ok(Column { has_exact_labels: matches!(values, Values::Text(_)), ..Column::new(name, values) })
    }
}

/// Builds a data frame from `columns`. Numbers aren't copied.
pub fn build_frame(columns: &[(String, PyColumn)]) -> PyResult<Box<dyn RecordBatchReader + Send>> {
    let arrays = columns.iter().map(|(name, cells)| Ok((name, cells.to_arrow()?)));
    let batch = RecordBatch::try_from_iter(arrays.collect::<PyResult<Vec<_>>>()?).map_err(to_frame_error)?;
    let schema = batch.schema();
    Ok(Box::new(RecordBatchIterator::new([Ok(batch)], schema)))
}

/// Returns the exception for a data frame that Arrow rejects.
pub fn to_frame_error(cause: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("the data frame can't be read: {cause}"))
}

/// Returns the name, kind and values of `column`, in the form that `_model.py` takes.
pub fn to_python<'py>(
    py: Python<'py>,
    column: Column,
) -> PyResult<(String, &'static str, Bound<'py, PyAny>)> {
    let (kind, values) = match column.values {
        Values::Numbers(values) => ("numbers", PyArray1::from_slice(py, &values).into_any()),
        Values::Dates(days) => ("dates", PyArray1::from_slice(py, &days).into_any()),
        Values::Booleans(values) => {
            let numbers = values.into_iter().map(|value| value.map_or(f64::NAN, f64::from));
            ("numbers", PyArray1::from_iter(py, numbers).into_any())
        }
        Values::Text(text) => {
            ("text", (PyArray1::from_vec(py, text.codes), text.labels).into_pyobject(py)?.into_any())
        }
        Values::Sparse { rows, values } => (
            "sparse",
            (PyArray1::from_vec(py, rows), PyArray1::from_vec(py, values)).into_pyobject(py)?.into_any(),
        ),
    };
    Ok((column.name, kind, values))
}
