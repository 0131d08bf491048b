//! Reads CSV, Excel, Parquet, Arrow and svmlight files into typed columns for sparsel.
//!
//! [`read`] loads a whole file, [`Reader`] yields it in chunks, and [`Table::from_arrow`] takes a data frame.
//!
//! ```
//! use sparsel_table::{Kind, ReadOptions, Values};
//!
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("houses.csv");
//! std::fs::write(&path, "Sales\n\narea;sold\n81,5;31.01.2024\n120;02.02.2024\n")?;
//! let table = sparsel_table::read(&path, &ReadOptions::default())?;
//! assert_eq!(table.column("Area")?.values, Values::Numbers(vec![81.5, 120.0].into()));
//! assert_eq!(table.column("sold")?.kind(), Kind::Date);
//! assert_eq!(table.place(1), "line 5");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A format only splits its input into cells, which it appends to a raw table as numbers or strings. One module
//! infers and converts each column's kind, so the same rules apply to every format.
//!
//! # Cargo features
//!
//! All are on by default. Reading a file whose format is disabled is an error that names the feature.
//!
//! | Feature | Adds |
//! |---|---|
//! | `arrow` | Arrow IPC files and [`Table::from_arrow`] |
//! | `parquet` | Parquet files; implies `arrow` |
//! | `excel` | Excel and OpenDocument workbooks |

#![forbid(unsafe_code)]
#![cfg_attr(
    not(all(feature = "excel", feature = "parquet")),
    expect(dead_code, reason = "the optional formats are the only users of some shared items")
)]

pub mod names;
mod error;
pub mod limits;
mod monitor;
mod interner;
mod locations;
mod numbers;
mod table;
mod slicing;
mod options;
mod parse;
mod levels;
mod raw_table;
mod header;
mod repeated_header;
mod selection;
mod plan;
mod convert;
mod totals;
mod formats;
mod reader;
#[cfg(feature = "arrow")]
mod frame;

pub use error::{Error, Result};
pub use levels::{make_default_level_key, make_level_key};
pub use monitor::ReadMonitor;
pub use numbers::Numbers;
pub use options::{DateOrder, DecimalMark, ReadOptions};
pub use parse::date::format_date;
pub use parse::is_missing_token;
pub use reader::{Reader, SizeEstimate, read};
pub use table::{Column, Dictionary, Kind, MISSING_CODE, Table, Values};
