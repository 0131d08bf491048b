//! Data from Python, in a form that can be read without holding the GIL.

use std::path::PathBuf;

use arrow_array::RecordBatchReader;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use numpy::{Element, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use sparsel::encode::Data;
use sparsel::{Array, Floats, Input, Table, TableLoader};
use sparsel_table::ReadOptions;

use crate::columns::{self, Columns, to_frame_error};
use crate::worker::WorkerMonitor;

/// Data, in the forms that `_inputs.py` passes.
#[derive(FromPyObject)]
pub enum PyData<'py> {
    Float64(PyReadonlyArray2<'py, f64>),
    Float32(PyReadonlyArray2<'py, f32>),
    /// Whether it is CSR rather than CSC, its shape, and its offsets, indices and values.
    Sparse(
        bool,
        (usize, usize),
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f64>,
    ),
    Stream(Bound<'py, PyCapsule>),
    Path(PathBuf),
    Columns(Columns<'py>),
}

/// Data that is still to be read.
pub enum Source<'a> {
    Path(PathBuf),
    Frame(Box<dyn RecordBatchReader + Send>),
    Array(Box<dyn FnOnce() -> sparsel::Result<Array<'a>> + Send + 'a>),
}

impl PyData<'_> {
    pub fn to_source(&self) -> PyResult<Source<'_>> {
        Ok(match self {
            Self::Float64(array) => to_dense_source(array)?,
            Self::Float32(array) => to_dense_source(array)?,
            &Self::Sparse(is_csr, (row_count, column_count), ref offsets, ref indices, ref values) => {
                let offsets = offsets.to_vec()?;
                let indices = indices.as_slice()?;
                let values = values.as_slice()?;
                Source::Array(Box::new(move || {
                    if is_csr {
                        Array::csr(row_count, column_count, offsets, indices, values)
                    } else {
                        Array::csc(row_count, column_count, offsets, indices, values)
                    }
                }))
            }
            Self::Stream(capsule) => {
                let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
                // SAFETY: a capsule of this name holds an ArrowArrayStream, which its consumer moves out.
                let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) };
                Source::Frame(Box::new(reader.map_err(to_frame_error)?))
            }
            Self::Path(path) => Source::Path(path.clone()),
            Self::Columns(columns) => Source::Frame(columns::build_frame(columns)?),
        })
    }
}

fn to_dense_source<'a, T: Element>(array: &'a PyReadonlyArray2<T>) -> PyResult<Source<'a>>
where
    &'a [T]: Into<Floats<'a>>,
{
    let row_count = array.shape()[0];
    let column_count = array.shape()[1];
    let values = array.as_slice()?;
    let build_array = if array.is_fortran_contiguous() { Array::column_major } else { Array::row_major };
    Ok(Source::Array(Box::new(move || build_array(row_count, column_count, values))))
}

impl Source<'_> {
    /// Calls `task` with the data as the input of a fit. A path is passed unread, since the fit may stream it.
    pub fn with_input<T>(
        self,
        read_options: &ReadOptions,
        monitor: &WorkerMonitor,
        task: impl FnOnce(Input) -> sparsel::Result<T>,
    ) -> sparsel::Result<T> {
        match self {
            Self::Path(path) => task(Input::Path(&path)),
            Self::Frame(frame) => task(Input::Table(&Table::from_arrow(
                frame,
                read_options,
                &TableLoader::new(monitor).to_read_monitor(),
            )?)),
            Self::Array(array) => task(Input::Array(&array()?)),
        }
    }

    /// Reads a file or data frame into a table.
    pub fn into_table(self, read_options: &ReadOptions, monitor: &WorkerMonitor) -> sparsel::Result<Table> {
        match self {
            Self::Path(path) => TableLoader::new(monitor).read(path, read_options),
            Self::Frame(frame) => {
                Ok(Table::from_arrow(frame, read_options, &TableLoader::new(monitor).to_read_monitor())?)
            }
            Self::Array(_) => Err(sparsel::Error::InvalidData("an array has no named columns".into())),
        }
    }

    /// Calls `task` with the data in memory.
    pub fn with_data<T>(
        self,
        read_options: &ReadOptions,
        monitor: &WorkerMonitor,
        task: impl FnOnce(Data) -> sparsel::Result<T>,
    ) -> sparsel::Result<T> {
        match self {
            Self::Array(array) => task(Data::Array(&array()?)),
            table => task(Data::Table(&table.into_table(read_options, monitor)?)),
        }
    }
}
