//! A directory whose files are the parts of one table.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{ErrorKind, bail};
use crate::names::quote_text;

/// Returns the files to read for `path`, with their sizes: itself, or a directory's parts sorted by name.
pub(crate) fn list_parts(path: &Path) -> Result<Vec<(PathBuf, u64)>, ErrorKind> {
    if path == Path::new("-") || !path.is_dir() {
        return Ok(vec![(path.to_owned(), 0)]);
    }
    check_table_format(path)?;
    let mut parts = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(['.', '_']) && !(name.contains('=') && entry.path().is_dir()) {
            continue;
        }
        let metadata = fs::metadata(entry.path())?;
        if metadata.is_dir() {
            if let Some((column, _)) = name.split_once('=') {
                bail!(
                    "it is Hive-partitioned by {}, whose values are only in its subdirectories' names; save it \
                     without partitions, or load it in Spark and use sparsel.spark",
                    quote_text(column)
                );
            }
            bail!(
                "it holds the directory {}; the parts of a table must all be files in one directory",
                quote_text(&name)
            );
        }
        if metadata.len() > 0 {
            parts.push((entry.path(), metadata.len()));
        }
    }
    if parts.is_empty() {
        bail!("the directory holds no data files");
    }
    parts.sort();
    Ok(parts)
}

/// Rejects a table with a transaction log, and its data or partition directories: they keep deleted rows' files.
fn check_table_format(directory: &Path) -> Result<(), ErrorKind> {
    for ancestor in directory.canonicalize()?.ancestors() {
        if let Some(format) = detect_table_format(ancestor) {
            bail!(
                "it belongs to {format} table, whose files may hold deleted or replaced rows; load the table in \
                 Spark and use sparsel.spark, or export it as Parquet"
            );
        }
        let name = ancestor.file_name().unwrap_or_default().to_string_lossy();
        if name != "data" && !name.contains('=') {
            break;
        }
    }
    Ok(())
}

/// Returns the name, with its article, of the table format whose root is `directory`.
fn detect_table_format(directory: &Path) -> Option<&'static str> {
    let mut metadata_files = fs::read_dir(directory.join("metadata")).into_iter().flatten().flatten();
    if directory.join("_delta_log").is_dir() {
        Some("a Delta Lake")
    } else if directory.join(".hoodie").is_dir() {
        Some("an Apache Hudi")
    } else if metadata_files.any(|file| file.file_name().to_string_lossy().contains(".metadata.json")) {
        Some("an Apache Iceberg")
    } else {
        None
    }
}
