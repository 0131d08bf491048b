//! Selections and comparisons.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sparsel::Candidate;
use sparsel::model::write_atomically;

use crate::json::{from_json, to_json};
use crate::model::Model;
use crate::worker;

/// Wraps the library's type `$name` in a class with the methods that both results have, followed by `$methods`.
macro_rules! result_class {
    (impl $name:ident { $($methods:tt)* }) => {
        #[pyclass(frozen, module = "sparsel._native")]
        pub struct $name(pub sparsel::$name);

        #[pymethods]
        impl $name {
            /// Restores a pickled instance.
            #[new]
            fn new(state: &str) -> PyResult<Self> {
                from_json(state).map(Self)
            }

            fn __getnewargs__(&self) -> PyResult<(String,)> {
                Ok((to_json(&self.0)?,))
            }

            fn json(&self, py: Python) -> PyResult<String> {
                worker::run(py, || Ok(self.0.to_json().to_string()))
            }

            fn text(&self, py: Python, top: Option<usize>) -> PyResult<String> {
                worker::run(py, || Ok(self.0.text(top.unwrap_or(sparsel::Selection::TOP))))
            }

            /// Returns the notices, and the leak warning if there is one.
            fn warnings(&self) -> Vec<String> {
                self.0.notices.iter().cloned().chain(self.0.leak_warning()).collect()
            }

            /// Returns the name and HTML of each plot.
            fn plots(&self, py: Python) -> PyResult<Vec<(&'static str, String)>> {
                worker::run(py, || Ok(self.0.plots().into_iter().map(|plot| (plot.name, plot.html)).collect()))
            }

            fn report(&self, py: Python, path: PathBuf) -> PyResult<()> {
                worker::run(py, || write_atomically(path, self.0.report().as_bytes()))
            }

            $($methods)*
        }
    };
}

result_class! { impl Selection {
    fn model(&self) -> Model {
        Model(self.0.model.clone())
    }

    fn column_names(&self) -> Vec<String> {
        (0..self.0.columns() as u32).map(|column| self.0.column_name(column)).collect()
    }

    /// Returns the class, feature, encoded column, coefficient and effect of each non-zero coefficient.
    fn terms(&self) -> Vec<(Option<&str>, String, String, f64, f64)> {
        let selection = &self.0;
        let mut terms = Vec::new();
        for effect in &selection.effects {
            for (response, &standardized) in effect.standardized.iter().enumerate() {
                let class = (effect.standardized.len() > 1)
                    .then(|| selection.model.target().classes[response].as_str());
                for column in selection.encoder.get_feature_columns(effect.feature as usize) {
                    let coefficient = selection.fitted.coefficient(response, column);
                    if coefficient != 0.0 {
                        let feature_name = selection.feature_name(effect.feature);
                        let column_name = selection.column_name(column as u32);
                        terms.push((class, feature_name, column_name, coefficient, standardized));
                    }
                }
            }
        }
        terms
    }

    /// Returns the path's fields as arrays, with NaN for `None`, and its coefficients as compressed sparse rows.
    fn path<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let path = &self.0.path;
        let width = self.0.columns();
        let arrays = PyDict::new(py);
        let add_field = |name: &str, get_field: fn(&Candidate) -> Option<f64>| {
            arrays.set_item(
                name,
                PyArray1::from_iter(py, path.iter().map(|point| get_field(point).unwrap_or(f64::NAN))),
            )
        };
        add_field("lambdas", |point| point.lambda)?;
        add_field("l1_ratios", |point| point.l1_ratio)?;
        add_field("gammas", |point| point.gamma)?;
        add_field("train_errors", |point| Some(point.train_error))?;
        add_field("errors", |point| point.error)?;
        add_field("error_ses", |point| point.error_se)?;
        arrays.set_item(
            "sizes",
            PyArray1::from_iter(py, path.iter().map(|point| point.features.len() as i64)),
        )?;
        let intercepts = path.iter().flat_map(|point| point.intercepts.iter().copied());
        arrays.set_item("intercepts", PyArray1::from_iter(py, intercepts))?;

        let mut row_offsets = vec![0];
        let mut indices = Vec::new();
        let mut values = Vec::new();
        for point in path {
            for (response, terms) in point.coefficients.iter().enumerate() {
                indices.extend(terms.iter().map(|&(column, _)| (response * width + column as usize) as i64));
                values.extend(terms.iter().map(|&(_, value)| value));
            }
            row_offsets.push(values.len() as i64);
        }
        let parts = (
            PyArray1::from_vec(py, values),
            PyArray1::from_vec(py, indices),
            PyArray1::from_vec(py, row_offsets),
        );
        arrays.set_item("coefficients", parts)?;
        arrays.set_item("width", width)?;
        arrays.set_item("chosen", self.0.chosen)?;
        Ok(arrays)
    }
}}

result_class! { impl Comparison {
    fn selections(&self) -> Vec<(String, Selection)> {
        let selections = self.0.entries.iter().map(|entry| &entry.selection);
        selections.map(|selection| (selection.method().to_string(), Selection(selection.clone()))).collect()
    }
}}
