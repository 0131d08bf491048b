//! Rows from readers of Arrow record batches.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use rayon::prelude::*;

use super::arrays;
use crate::error::{ErrorKind, bail};
use crate::formats::decode::decode;
use crate::formats::source::Source;
use crate::header::Header;
use crate::limits;
use crate::locations::RowNumbering;
use crate::monitor::ReadMonitor;
use crate::plan::ColumnPlan;
use crate::raw_table::RawTable;

/// About this many cells are appended in one call of `append_rows`.
pub(crate) const CELLS_PER_APPEND: usize = 2 << 20;

pub(crate) type BatchReader = Box<dyn RecordBatchReader + Send>;

pub(crate) struct BatchSource {
    format: &'static str,
    header: Header,
    row_count: Option<usize>,
    rows_read: usize,
    numbering: RowNumbering,
    /// Readers of the same rows, each for some of the columns, so that they can decode in parallel.
    readers: Vec<BatchReader>,
    /// The index of each column of the raw table among the readers' columns.
    positions: Vec<usize>,
}

impl BatchSource {
    pub(crate) fn new(
        format: &'static str,
        header: Header,
        row_count: Option<usize>,
        part: Option<Arc<str>>,
    ) -> Self {
        let numbering = RowNumbering { unit: "row", part };
        Self {
            format,
            header,
            row_count,
            rows_read: 0,
            numbering,
            readers: Vec::new(),
            positions: Vec::new(),
        }
    }

    pub(crate) fn set_readers(&mut self, readers: Vec<BatchReader>) {
        self.readers = readers;
    }

    /// Reads the next batch of every reader, or returns `None` at the end.
    fn read_batches(&mut self) -> Result<Option<Vec<RecordBatch>>, ErrorKind> {
        let results =
            self.readers.par_iter_mut().map(|reader| decode(self.format, || reader.next().transpose()));
        let batches: Vec<_> = results.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
        let count_rows = |batch: &Option<RecordBatch>| batch.as_ref().map(RecordBatch::num_rows);
        if batches.iter().any(|batch| count_rows(batch) != count_rows(&batches[0])) {
            bail!("its columns differ in length, so the file is corrupt");
        }
        Ok(batches.into_iter().collect())
    }
}

impl Source for BatchSource {
    fn header(&self) -> &Header {
        &self.header
    }

    fn row_count(&self) -> Option<usize> {
        self.row_count
    }

    fn select_fields(&mut self, fields: &[usize], _: &mut [ColumnPlan]) -> Result<(), ErrorKind> {
        self.positions = fields.to_vec();
        Ok(())
    }

    fn append_rows(&mut self, raw_table: &mut RawTable, plans: &[ColumnPlan]) -> Result<bool, ErrorKind> {
        let start = raw_table.row_count;
        while (raw_table.row_count - start) * plans.len().max(8) < CELLS_PER_APPEND / 2 {
            let Some(batches) = self.read_batches()? else {
                if self.row_count.is_some_and(|row_count| row_count != self.rows_read) {
                    bail!("it holds another number of rows than it says, so the file is corrupt");
                }
                return Ok(false);
            };
            let columns: Vec<_> = batches.iter().flat_map(RecordBatch::columns).collect();
            let arrays: Option<Vec<_>> =
                self.positions.iter().map(|&position| columns.get(position).copied()).collect();
            let Some(arrays) = arrays else {
                bail!("it lacks some of the columns that it names, so the file is corrupt");
            };
            check_expansion(&arrays)?;
            raw_table.record_rows(batches[0].num_rows(), self.rows_read + 1, &self.numbering)?;
            arrays::append_arrays(raw_table, &arrays, plans, &ReadMonitor::default())?;
            self.rows_read += batches[0].num_rows();
        }
        Ok(true)
    }
}

/// Rejects arrays that are far larger as cells: nulls may take no memory in them, and repeated text is shared.
fn check_expansion(arrays: &[&ArrayRef]) -> Result<(), ErrorKind> {
    let measure_cell_bytes = |array: &&ArrayRef| {
        let text_bytes = array.as_string_view_opt().map_or(0, |text_bytes| text_bytes.total_bytes_len());
        array.len().saturating_mul(size_of::<f64>()).saturating_add(text_bytes) as u64
    };
    let buffer_bytes: usize = arrays.iter().map(|array| array.get_buffer_memory_size()).sum();
    limits::check_compression_ratio(
        buffer_bytes as u64,
        arrays.iter().map(measure_cell_bytes).fold(0, u64::saturating_add),
    )
}
