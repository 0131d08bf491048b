//! The interface between the reader and a file format.

use crate::error::ErrorKind;
use crate::header::Header;
use crate::plan::ColumnPlan;
use crate::raw_table::RawTable;

/// An open file of rows and columns.
pub(crate) trait Source: Send {
    fn header(&self) -> &Header;

    /// The estimated row count, unless the length of the input is unknown.
    fn row_count(&self) -> Option<usize>;

    /// Whether rows are read on demand, rather than all on opening.
    fn is_chunked(&self) -> bool {
        true
    }

    /// Sets the field that each plan's column is read from, and adds the file's defaults to `plans`. This is
    /// called once, before `append_rows`.
    fn select_fields(&mut self, fields: &[usize], plans: &mut [ColumnPlan]) -> Result<(), ErrorKind>;

    /// The estimated size of the buffers for reading the selected fields.
    fn buffer_bytes(&self) -> usize {
        0
    }

    /// Appends a bounded number of rows to `raw_table`, and returns whether there may be more.
    fn append_rows(&mut self, raw_table: &mut RawTable, plans: &[ColumnPlan]) -> Result<bool, ErrorKind>;
}

/// Returns the index of each of `fields` in their sorted order.
pub(super) fn compute_ranks(fields: &[usize]) -> Vec<usize> {
    let mut sorted = fields.to_vec();
    sorted.sort_unstable();
    fields.iter().map(|field| sorted.partition_point(|other| other < field)).collect()
}
