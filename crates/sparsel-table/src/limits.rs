//! Input size limits. All are well above the sizes of real data.

use crate::error::{ErrorKind, bail};

/// Columns in a file, and distinct features in an svmlight file.
pub const MAX_COLUMNS: usize = 2_000_000;
/// Rows in a table or chunk.
pub const MAX_ROWS: usize = 4_000_000_000;
/// Bytes in one cell.
pub const MAX_CELL_BYTES: usize = 16 << 20;
/// Bytes in one line of text, counting a line with quoted line breaks as one.
pub const MAX_LINE_BYTES: usize = 64 << 20;
/// Non-empty rows times columns in a worksheet.
pub const MAX_SHEET_CELLS: usize = 100_000_000;
/// Bytes in a binary file that must be decompressed in memory: a workbook, or a piped or gzipped file. A
/// Parquet row group or an Arrow batch may exceed this, if it stays within [`MAX_COMPRESSION_RATIO`].
pub const MAX_DECOMPRESSED_BYTES: u64 = 2 << 30;
/// The ratio of decompressed to compressed size, which applies only to large data.
pub const MAX_COMPRESSION_RATIO: u64 = 500;
/// The decompressed size up to which a gzip file is exempt from [`MAX_COMPRESSION_RATIO`].
pub const GZIP_EXEMPT_BYTES: u64 = 128 << 20;

pub(crate) fn check_column_count(column_count: usize) -> Result<(), ErrorKind> {
    if column_count > MAX_COLUMNS {
        bail!("there are more than {MAX_COLUMNS} columns, which is the limit");
    }
    Ok(())
}

pub(crate) fn check_row_count(row_count: usize) -> Result<(), ErrorKind> {
    if row_count > MAX_ROWS {
        bail!("there are more than {MAX_ROWS} rows, which is the limit");
    }
    Ok(())
}

pub(crate) fn check_decompressed_size(bytes: u64) -> Result<(), ErrorKind> {
    if bytes > MAX_DECOMPRESSED_BYTES {
        let limit = MAX_DECOMPRESSED_BYTES >> 30;
        bail!("it unpacks to more than {limit} GiB, which is the limit; save it as a CSV or Parquet file");
    }
    Ok(())
}

/// Checks the compression ratio of a Parquet row group or an Arrow batch.
pub(crate) fn check_compression_ratio(
    compressed_bytes: u64,
    decompressed_bytes: u64,
) -> Result<(), ErrorKind> {
    if decompressed_bytes > MAX_DECOMPRESSED_BYTES.max(compressed_bytes.saturating_mul(MAX_COMPRESSION_RATIO))
    {
        bail!(
            "a group of its rows unpacks to more than {} GiB and {MAX_COMPRESSION_RATIO} times its size, which is the limit; save \
             it in smaller groups, or leave long repeated text out with --ignore",
            MAX_DECOMPRESSED_BYTES >> 30
        );
    }
    Ok(())
}

pub(crate) fn long_line_error(line: usize) -> ErrorKind {
    let limit = MAX_LINE_BYTES >> 20;
    ErrorKind::Invalid(format!(
        "line {line} is longer than {limit} MiB, which is the limit; is a quote left open?"
    ))
}

pub(crate) fn long_cell_error(location: &str) -> ErrorKind {
    ErrorKind::Invalid(format!(
        "{location} has a cell longer than {} MiB, which is the limit",
        MAX_CELL_BYTES >> 20
    ))
}
