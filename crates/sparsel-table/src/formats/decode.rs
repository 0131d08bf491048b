//! Calls into the libraries that decode binary formats.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{ErrorKind, bail};
use crate::names::escape_control_characters;

// The names of the formats in error messages.
pub(super) const ARROW: &str = "Arrow";
pub(super) const PARQUET: &str = "Parquet";
pub(super) const WORKBOOK: &str = "a workbook";

/// Runs `call`, which invokes the library for `format`. A panic there on a corrupt file is reported as invalid
/// input.
pub(super) fn decode<T, E: std::fmt::Display>(
    format: &str,
    call: impl FnOnce() -> Result<T, E>,
) -> Result<T, ErrorKind> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => {
            let cause: String = error.to_string().chars().take(200).collect();
            // The Arrow and Parquet libraries report an unsupported codec by naming a Cargo feature of theirs.
            if cause.contains("zstd feature") || cause.contains("Disabled feature") {
                bail!(
                    "its compression is not supported; save it with LZ4, or as Parquet with Snappy or Zstandard"
                );
            }
            bail!("it can't be read as {format}, and may be corrupt ({})", escape_control_characters(&cause))
        }
        Err(_) => bail!("it can't be read as {format}, and may be corrupt"),
    }
}
