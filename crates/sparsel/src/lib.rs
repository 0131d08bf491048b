//! Which columns of my data matter? Feature selection and sparse regression, on tables as they come.
//!
//! [`select`] reads a file, a [`Table`] or an [`Array`], and returns a [`Selection`]: the features, their
//! fitted [`Model`], and the evidence for the choice.
//!
//! ```
//! use sparsel::{Method, Options};
//!
//! # let directory = tempfile::tempdir()?;
//! # let houses = directory.path().join("houses.csv");
//! # let format_row = |i: usize| format!("{},{},{}\n", 50 + i, i * 7 % 5, 3 * (50 + i) + i * i % 3);
//! # std::fs::write(&houses, "area,floor,price\n".to_owned() + &(0..40).map(format_row).collect::<String>())?;
//! let options = Options { method: Some(Method::BestSubset), ..Options::predicting("price") };
//! let selection = sparsel::select(&houses, &options)?;
//! assert_eq!(selection.selected(), ["area"]);
//! println!("{selection}");
//! selection.model.save(directory.path().join("model.json"))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An ndarray or faer matrix comes with its target in a [`Dataset`], and [`Options::builder`] builds checked options.
//!
//! [`compare`] runs several methods on the same folds. A [`Request`] adds a target or weights that are separate from
//! the data, a score function, and a [`Monitor`] for progress and cancellation.

#![forbid(unsafe_code)]

mod text;
mod statistics;
mod roc;
mod option_name;
mod message;
mod error;
mod threads;
mod memory_limit;
mod monitor;
mod family;
mod method;
pub mod encode;
mod options;
pub mod model;
mod prepare;
mod screening;
mod problem;
mod load;
mod performance;
mod selection;
mod procedure;
mod fitting;
mod memory;
mod comparison;
#[cfg(feature = "report")]
mod report;
pub mod stream;
mod dataset;
mod request;
mod inspection;

pub use comparison::{Comparison, Entry};
pub use dataset::Dataset;
pub use encode::{Array, FeatureOptions};
pub use error::{Error, Result};
pub use family::Family;
pub use fitting::SubsetScore;
pub use inspection::{ColumnSummary, Inspection, inspect};
pub use message::{Message, Spelling};
pub use method::Method;
pub use model::{Coefficient, Model};
pub use monitor::TableLoader;
pub use option_name::OptionName;
pub use options::{CheckedOptions, Choose, Options, OptionsBuilder, Reading, Score, Streaming};
pub use performance::Performance;
pub use prepare::{Dependence, RowCounts, RowMetadata};
#[cfg(feature = "report")]
pub use report::Plot;
pub use request::{Input, Request, compare, select};
pub use selection::{Candidate, Effect, Estimates, Selection};
pub use sparsel_core::{
    Cutoff, Diagnosis, Floats, Frequencies, Monitor, PerfectFit, Relation, StandIn, Unwatched, Weighting,
};
pub use sparsel_table::{self as table, Column, Table, Values};

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct ReadmeExamples;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct ManualExamples;
