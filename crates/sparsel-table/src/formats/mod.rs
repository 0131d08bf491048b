//! The file formats, each of which appends its rows to a raw table.

pub(crate) mod source;
mod decode;
mod directory;
mod input;
mod csv;
mod svmlight;
#[cfg(feature = "arrow")]
pub(crate) mod arrow;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "excel")]
mod workbook;

use std::path::Path;
use std::sync::Arc;

use self::input::{Content, Input};
use self::source::Source;
use crate::error::{ErrorKind, bail};
use crate::monitor::ReadMonitor;
use crate::options::ReadOptions;
use crate::table::Table;

pub(crate) use self::directory::list_parts;

pub(crate) enum OpenedFile {
    Rows(Box<dyn Source>),
    /// An svmlight file, whose columns are known only once all of it has been read.
    Loaded(Table),
}

/// Opens a file in the format detected from its contents. `part` is its name within a directory.
pub(crate) fn open(
    path: &Path,
    part: Option<Arc<str>>,
    options: &ReadOptions,
    monitor: &ReadMonitor,
) -> Result<OpenedFile, ErrorKind> {
    let content = Input::open(path)?.detect_format(options)?;
    if options.sheet.is_some() && !matches!(content, Content::Workbook(_)) {
        bail!("--sheet applies only to Excel and OpenDocument workbooks");
    }
    Ok(OpenedFile::Rows(match content {
        Content::Text(text) if svmlight::is_svmlight(path, &text.head) => {
            return svmlight::read(text, options, monitor).map(OpenedFile::Loaded);
        }
        Content::Text(text) => Box::new(csv::CsvSource::open(text, part, options)?),
        #[cfg(feature = "excel")]
        Content::Workbook(bytes) => Box::new(workbook::WorksheetSource::open(bytes, part, options, monitor)?),
        #[cfg(not(feature = "excel"))]
        Content::Workbook(_) => return Err(disabled_format_error("a workbook", "excel")),
        #[cfg(feature = "parquet")]
        Content::Parquet(file) => Box::new(parquet::ParquetSource::open(file, part)?),
        #[cfg(not(feature = "parquet"))]
        Content::Parquet(_) => return Err(disabled_format_error("a Parquet file", "parquet")),
        #[cfg(feature = "arrow")]
        Content::Arrow(input) => Box::new(arrow::ipc::open(input, part)?),
        #[cfg(not(feature = "arrow"))]
        Content::Arrow(_) => return Err(disabled_format_error("an Arrow file", "arrow")),
    }))
}

#[cfg(not(all(feature = "excel", feature = "parquet")))]
fn disabled_format_error(format: &str, feature: &str) -> ErrorKind {
    ErrorKind::Invalid(format!(
        "it is {format}, which this build can't read; enable the Cargo feature `{feature}`, or save it as CSV"
    ))
}
