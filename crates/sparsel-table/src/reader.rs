//! Reading a file or a directory of parts, at once or in chunks.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use crate::convert;
use crate::error::{ErrorKind, Result, bail};
use crate::formats::source::Source;
use crate::formats::{self, OpenedFile};
use crate::monitor::ReadMonitor;
use crate::names::{NameIndex, escape_control_characters, quote_text};
use crate::options::ReadOptions;
use crate::plan::{ColumnPlan, create_plans};
use crate::raw_table::RawTable;
use crate::table::Table;
use crate::totals::{TotalsDetector, check_subtotals};

/// Parts of a directory are combined into one chunk until it has this many cells.
const CHUNK_CELLS: usize = 1 << 20;

/// Reads a file, a directory of parts, or standard input if `path` is `-`.
///
/// The format is detected from the contents. A table without rows is an error.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Table> {
    Reader::open(path, options)?.into_table(&ReadMonitor::default())
}

/// The size of a table, estimated from its first rows and its files' sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeEstimate {
    /// The estimated row count, which is unknown for long piped input.
    pub row_count: Option<usize>,
    /// The number of selected columns.
    pub column_count: usize,
    /// The estimated memory for the unread rows, or 0 if their count is unknown.
    pub table_bytes: usize,
    /// The estimated memory for the decoder's buffers, such as a page of each Parquet column.
    pub buffer_bytes: usize,
}

/// An open table: an iterator over chunks of its rows, which ends after an error.
///
/// CSV, Parquet and Arrow files take bounded memory; a worksheet or svmlight file is one chunk. Chunks are never
/// empty and don't depend on the number of threads. A column's first values determine its kind, and a later
/// cell of another kind is an error. Each chunk has its own text dictionaries, and the notices not yet reported.
pub struct Reader {
    name: String,
    is_chunked: bool,
    options: ReadOptions,
    header: Vec<String>,
    size: SizeEstimate,
    plans: Vec<ColumnPlan>,
    /// The file being read, and its name within the directory.
    current: Option<(OpenedFile, Option<Arc<str>>)>,
    /// The parts still to be opened, last first.
    pending_parts: Vec<PathBuf>,
    totals: TotalsDetector,
    has_rows: bool,
    notices: Vec<String>,
    reported_notices: HashSet<String>,
}

impl Reader {
    /// Opens an input of [`read`], and reads only its start. A worksheet or svmlight file is read in full.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::open_with_monitor(path, options, &ReadMonitor::default())
    }

    /// As [`Reader::open`], until `monitor` stops it.
    pub fn open_with_monitor(
        path: impl AsRef<Path>,
        options: &ReadOptions,
        monitor: &ReadMonitor,
    ) -> Result<Self> {
        let path = path.as_ref();
        let is_piped = path == Path::new("-");
        let name = if is_piped {
            "standard input".to_owned()
        } else {
            escape_control_characters(&path.to_string_lossy())
        };
        Self::open_parts(path, name.clone(), options, monitor).map_err(|error| error.with_input(&name))
    }

    /// Every name in the file, including those of columns that aren't read.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The table's size, known before its rows are read.
    pub fn size(&self) -> SizeEstimate {
        self.size
    }

    /// The table's name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the input can be reread in bounded memory, unlike a pipe, a workbook or an svmlight file.
    pub fn is_chunked(&self) -> bool {
        self.is_chunked
    }

    /// All remaining rows as one table, unless `monitor` stops it.
    pub fn into_table(mut self, monitor: &ReadMonitor) -> Result<Table> {
        let table = self.read_chunk(None, monitor).and_then(|table| table.ok_or_else(no_rows_error));
        table.map_err(|error| error.with_input(&self.name))
    }

    fn open_parts(
        path: &Path,
        name: String,
        options: &ReadOptions,
        monitor: &ReadMonitor,
    ) -> Result<Self, ErrorKind> {
        let parts = formats::list_parts(path)?;
        let (first_path, first_bytes) = &parts[0];
        let part = (first_path != path).then(|| format_part_name(first_path));
        let mut opened = formats::open(first_path, part.clone(), options, monitor)
            .map_err(|error| error.with_part(part.as_deref()))?;
        let (header, notices, plans, size) = match &mut opened {
            OpenedFile::Loaded(_) if parts.len() > 1 => return Err(svmlight_part_error()),
            OpenedFile::Loaded(table) => {
                let size = SizeEstimate {
                    row_count: Some(table.row_count),
                    column_count: table.columns.len(),
                    table_bytes: 0,
                    buffer_bytes: 0,
                };
                (table.header.clone(), Vec::new(), Vec::new(), size)
            }
            OpenedFile::Rows(source) => {
                let mut header = source.header().clone();
                let (fields, mut plans) = create_plans(&mut header, options)?;
                source.select_fields(&fields, &mut plans)?;
                let other_bytes: u64 = parts[1..].iter().map(|(_, bytes)| bytes).sum();
                let scale = 1.0 + other_bytes as f64 / (*first_bytes).max(1) as f64;
                // An Arrow file doesn't store its row count, but has about 8 bytes per cell.
                let cell_count = std::fs::metadata(first_path)
                    .ok()
                    .filter(Metadata::is_file)
                    .map(|metadata| metadata.len() as usize / 8);
                let row_count =
                    source.row_count().or_else(|| cell_count?.checked_div(source.header().names.len()));
                let row_count = row_count.map(|row_count| (row_count as f64 * scale) as usize);
                let bytes = row_count.unwrap_or(0).saturating_mul(size_of::<f64>() * plans.len());
                let size = SizeEstimate {
                    row_count,
                    column_count: plans.len(),
                    table_bytes: bytes,
                    buffer_bytes: source.buffer_bytes(),
                };
                (header.names, header.notices, plans, size)
            }
        };
        let is_on_disk = path != Path::new("-") && (path.is_file() || path.is_dir());
        let is_chunked = is_on_disk && matches!(&opened, OpenedFile::Rows(source) if source.is_chunked());
        Ok(Self {
            name,
            is_chunked,
            options: options.clone(),
            header,
            size,
            plans,
            current: Some((opened, part)),
            pending_parts: parts.into_iter().skip(1).rev().map(|(path, _)| path).collect(),
            totals: TotalsDetector::default(),
            has_rows: false,
            notices,
            reported_notices: HashSet::default(),
        })
    }

    /// Reads rows until there are at least `target_cell_count` cells, or all rows if that is `None`.
    fn read_chunk(
        &mut self,
        target_cell_count: Option<usize>,
        monitor: &ReadMonitor,
    ) -> Result<Option<Table>, ErrorKind> {
        let mut table = match self.current.take_if(|(opened, _)| matches!(opened, OpenedFile::Loaded(_))) {
            Some((OpenedFile::Loaded(table), _)) => table,
            _ => convert::convert_table(
                self.read_raw_table(target_cell_count, monitor)?,
                &mut self.plans,
                monitor,
            )?,
        };
        self.has_rows |= table.row_count > 0;
        if table.row_count == 0 {
            return if self.has_rows { Ok(None) } else { Err(no_rows_error()) };
        }
        self.notices.append(&mut table.notices);
        let notices =
            self.notices.drain(..).filter(|notice| self.reported_notices.insert(notice.clone())).collect();
        Ok(Some(Table { source: self.name.clone(), header: self.header.clone(), notices, ..table }))
    }

    fn read_raw_table(
        &mut self,
        target_cell_count: Option<usize>,
        monitor: &ReadMonitor,
    ) -> Result<RawTable, ErrorKind> {
        let mut raw_table = RawTable::new(self.plans.len());
        if let (None, Some(row_count)) = (target_cell_count, self.size.row_count) {
            monitor.check_capacity(row_count, self.plans.len())?;
            raw_table.reserve(row_count.saturating_add(row_count / 16));
        }
        let mut part_start = 0;
        while target_cell_count.is_none_or(|target| raw_table.row_count * self.plans.len().max(8) < target) {
            let Some((OpenedFile::Rows(source), part)) = &mut self.current else {
                break;
            };
            monitor.check_cancelled()?;
            monitor.check_capacity(raw_table.row_count, self.plans.len())?;
            if source
                .append_rows(&mut raw_table, &self.plans)
                .map_err(|error| error.with_part(part.as_deref()))?
            {
                continue;
            }
            let totals = std::mem::take(&mut self.totals);
            if !self.options.keep_last_row {
                if raw_table.last_label.is_some() {
                    check_subtotals(&raw_table, part_start)?;
                }
                totals.check_last_row(&raw_table, part_start)?;
            }
            part_start = raw_table.row_count;
            raw_table.last_label = None;
            self.current = None;
            if let Some(path) = self.pending_parts.pop() {
                let part = format_part_name(&path);
                let source =
                    self.open_part(&path, &part, monitor).map_err(|error| error.with_part(Some(&part)))?;
                self.current = Some((OpenedFile::Rows(source), Some(part)));
            }
        }
        if raw_table.last_label.is_some() {
            if !self.options.keep_last_row {
                check_subtotals(&raw_table, part_start)?;
            }
            self.totals.accumulate(&raw_table, part_start);
        }
        Ok(raw_table)
    }

    /// Opens a later part, whose columns are matched to the first part's by name.
    fn open_part(
        &mut self,
        path: &Path,
        part: &Arc<str>,
        monitor: &ReadMonitor,
    ) -> Result<Box<dyn Source>, ErrorKind> {
        let OpenedFile::Rows(mut source) =
            formats::open(path, Some(Arc::clone(part)), &self.options, monitor)?
        else {
            return Err(svmlight_part_error());
        };
        let header = source.header();
        let names = NameIndex::new(header.names.iter().map(String::as_str));
        let mut fields = Vec::new();
        for plan in &self.plans {
            let Some(index) = names.find_index(&plan.name) else {
                bail!(
                    "it has no column {}; all parts of a directory need the same columns",
                    quote_text(&plan.name)
                );
            };
            fields.push(header.fields[index]);
        }
        let has_extra_columns = self.options.only.is_none() && header.names.len() > self.header.len();
        if has_extra_columns || fields.iter().collect::<HashSet<_>>().len() < fields.len() {
            bail!("its columns differ from the first part's; all parts of a directory need the same columns");
        }
        source.select_fields(&fields, &mut self.plans)?;
        Ok(source)
    }
}

impl Iterator for Reader {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Self::Item> {
        self.current.as_ref()?;
        let chunk =
            self.read_chunk(Some(CHUNK_CELLS), &ReadMonitor::default()).inspect_err(|_| self.current = None);
        chunk.map_err(|error| error.with_input(&self.name)).transpose()
    }
}

fn format_part_name(path: &Path) -> Arc<str> {
    escape_control_characters(&path.file_name().unwrap_or_default().to_string_lossy()).into()
}

fn no_rows_error() -> ErrorKind {
    ErrorKind::Invalid("it has no rows of data".to_owned())
}

fn svmlight_part_error() -> ErrorKind {
    ErrorKind::Invalid("svmlight files can't be parts of a directory; join them into one file".to_owned())
}
