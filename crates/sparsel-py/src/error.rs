//! Converting errors to Python exceptions.

use pyo3::PyErr;
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use sparsel::Error;

/// Returns `KeyboardInterrupt` for a cancellation, an `OSError` of the matching kind for an I/O error, and
/// otherwise a `ValueError`.
pub fn to_exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    match &error {
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        Error::Io { cause, .. } => std::io::Error::new(cause.kind(), error.to_string()).into(),
        _ => PyValueError::new_err(error.to_string()),
    }
}
