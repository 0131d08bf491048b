//! Options and results are passed to and from Python as JSON.

use pyo3::PyResult;
use pyo3::exceptions::PyValueError;

use crate::error;

/// Parses the options in a JSON object.
pub fn parse_options(text: &str) -> PyResult<sparsel::Options> {
    sparsel::Options::from_json(from_json(text)?).map_err(error::to_exception)
}

pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|error| PyValueError::new_err(error.to_string()))
}

pub fn to_json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()))
}
