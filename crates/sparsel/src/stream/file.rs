//! A file or a directory of part files, which is either loaded or read once for each pass.

use std::path::Path;

use foldhash::HashSet;
use sparsel_core::Monitor;
use sparsel_table::{Column, ReadOptions, Reader, SizeEstimate, Table};

use super::feasibility::{MAX_PREFERRED_COLUMN_COUNT, StreamDimensions, StreamingUnsupported};
use super::{Accumulator, Source, Summary, Task};
use crate::error::Result;
use crate::memory_limit::MemoryLimit;
use crate::message::message;
use crate::monitor::{TableLoader, check_cancelled};
use crate::option_name::OptionName;
use crate::options::{Options, Streaming};
use crate::text::format_bytes;

/// A table whose cells take more bytes than this is streamed.
const MAX_LOADED_BYTES: f64 = 500e6;
/// The peak memory of a run on a loaded table, as a multiple of the bytes of its cells.
const MEMORY_OVERHEAD_FACTOR: f64 = 1.5;
/// Moments are dense, so a table is preferably loaded if encoding multiplies its column count by more than this.
const MAX_PREFERRED_EXPANSION: usize = 25;

/// An open file, of which only the start has been read.
pub(crate) struct InputFile<'a> {
    path: &'a Path,
    options: &'a Options,
    loader: TableLoader<'a>,
    reader: Reader,
    /// The estimated memory of its cells.
    table_bytes: f64,
}

/// A file that is read again for each pass.
struct FileSource<'a> {
    path: &'a Path,
    name: String,
    options: ReadOptions,
    size: SizeEstimate,
    monitor: &'a dyn Monitor,
}

impl<'a> InputFile<'a> {
    pub fn open(path: &'a Path, options: &'a Options, monitor: &'a dyn Monitor) -> Result<Self> {
        let loader = TableLoader { monitor, memory: MemoryLimit { gigabytes: options.memory } };
        let reader = Reader::open_with_monitor(path, &options.to_read_options()?, &loader.to_read_monitor())?;
        Ok(Self { path, options, loader, table_bytes: reader.size().table_bytes as f64, reader })
    }

    /// Calls `solve_streamed` with the file's source and the preferred column limit, if the options or the file size
    /// require streaming. Otherwise, or if streaming is unsupported, calls `solve_loaded` with the file's table.
    pub fn solve_streamed_or_loaded<T>(
        self,
        solve_streamed: impl FnOnce(&dyn Source, Option<usize>) -> Result<Result<T, StreamingUnsupported>>,
        solve_loaded: impl FnOnce(&Table) -> Result<T>,
    ) -> Result<T> {
        let name = self.reader.name();
        let SizeEstimate { column_count, buffer_bytes, .. } = self.reader.size();
        let min_dimensions =
            StreamDimensions { column_count, part_count: 1, response_count: 0, buffer_bytes };
        let reason = match self.options.stream.unwrap_or(Streaming::Auto) {
            Streaming::Auto if self.table_bytes <= MAX_LOADED_BYTES && self.fits_in_memory() => {
                return solve_loaded(&self.reader.into_table(&self.loader.to_read_monitor())?);
            }
            Streaming::Never => StreamingUnsupported::new(message!(
                "{} was given; leave it out",
                OptionName::Stream.with_value("never")
            )),
            _ if !self.reader.is_chunked() => StreamingUnsupported::new(
                "a pipe, workbook or svmlight file is read only once; save it as CSV or Parquet".into(),
            ),
            _ if let Some(reason) =
                min_dimensions.check_limits(self.compute_max_column_count(), self.options) =>
            {
                reason
            }
            _ => match solve_streamed(&self.create_source()?, self.compute_max_column_count())? {
                Ok(outcome) => return Ok(outcome),
                Err(reason) => reason,
            },
        };
        if self.options.stream == Some(Streaming::Always) {
            return Err(reason.into_error(name));
        }
        if !self.fits_in_memory() {
            let required = format_bytes(MEMORY_OVERHEAD_FACTOR * self.table_bytes);
            let memory = format_bytes(self.loader.memory.get_limit_bytes());
            return Err(reason.into_memory_error(&format!(
                "{name} would take about {required} of the {memory} of memory, and"
            )));
        }
        solve_loaded(&self.reader.into_table(&self.loader.to_read_monitor())?)
    }

    /// Returns the encoded column count above which loading is preferred, or `None` if the file can't be loaded.
    fn compute_max_column_count(&self) -> Option<usize> {
        let can_load = self.fits_in_memory() && self.options.stream != Some(Streaming::Always);
        can_load.then(|| {
            MAX_PREFERRED_COLUMN_COUNT.min(MAX_PREFERRED_EXPANSION * self.reader.size().column_count)
        })
    }

    fn create_source(&self) -> Result<FileSource<'a>> {
        let name = self.reader.name().to_owned();
        let options = self.options.to_read_options()?;
        let size = self.reader.size();
        let monitor = self.loader.monitor;
        let mut source = FileSource { path: self.path, name, options, size, monitor };
        source.resolve_column_kinds()?;
        Ok(source)
    }

    fn fits_in_memory(&self) -> bool {
        self.loader.memory.has_capacity(MEMORY_OVERHEAD_FACTOR * self.table_bytes)
    }
}

impl FileSource<'_> {
    /// Reads ahead for the kinds of columns that are all missing in the first chunk, so that all chunks agree.
    fn resolve_column_kinds(&mut self) -> Result<()> {
        let is_empty = |column: &Column, row_count| column.count_missing() == row_count;
        let first_chunk = Reader::open(self.path, &self.options)?.next().transpose()?;
        let empty_columns = first_chunk
            .iter()
            .flat_map(|chunk| chunk.columns.iter().filter(|column| is_empty(column, chunk.row_count)));
        let names: Vec<String> = empty_columns.map(|column| column.name.clone()).collect();
        let mut unresolved: HashSet<_> = names.iter().cloned().collect();
        let mut chunks = Reader::open(self.path, &ReadOptions { only: Some(names), ..self.options.clone() })?;
        while !unresolved.is_empty()
            && let Some(chunk) = chunks.next().transpose()?
        {
            check_cancelled(self.monitor)?;
            for column in chunk.columns.iter().filter(|column| !is_empty(column, chunk.row_count)) {
                if let Some(name) = unresolved.take(&column.name) {
                    self.options.kinds.push((name, column.kind()));
                }
            }
        }
        Ok(())
    }
}

impl Source for FileSource<'_> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn buffers(&self) -> usize {
        self.size.buffer_bytes
    }

    fn pass(&self, task: &Task) -> Result<Summary> {
        self.monitor.begin(task.stage(), self.size.row_count.unwrap_or(0) as u64);
        let mut accumulator = Accumulator::new_ordered(task.clone());
        for chunk in Reader::open(self.path, &self.options)? {
            let chunk = chunk?;
            check_cancelled(self.monitor)?;
            accumulator.add(&chunk)?;
            self.monitor.advance(chunk.row_count as u64);
        }
        Ok(accumulator.finish())
    }
}
