//! `sparsel._native`: the bindings between the Python package and the library. They contain no statistics.

mod error;
mod json;
mod worker;
mod columns;
mod source;
mod model;
mod results;
mod request;
mod stream;

use pyo3::prelude::*;

// The worker pool's lock relies on the GIL.
#[pymodule(name = "_native", gil_used = true)]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::request::{compare, header, select};
    #[pymodule_export]
    use crate::results::{Comparison, Selection};
    #[pymodule_export]
    use crate::stream::{Accumulator, columns_read, merge_summaries, select_in_passes};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command and returns its exit status.
    #[pyfunction]
    fn command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| sparsel_cli::run(arguments))
    }
}
