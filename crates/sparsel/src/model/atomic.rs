//! Atomic file writes, through a temporary file and a rename.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use sparsel_table::names::escape_control_characters;

use crate::error::{Error, Result};

/// Replaces the file at `path` with `contents` in one step, or leaves it as it was.
///
/// A link is followed, and an existing file keeps its permissions. A pipe or device is simply written to.
pub fn write_atomically(path: impl AsRef<Path>, contents: &[u8]) -> Result<()> {
    let path = path.as_ref();
    let action = format!("can't write {}", escape_control_characters(&path.to_string_lossy()));
    replace_file(path, contents).map_err(|cause| Error::Io { action, cause })
}

fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, contents);
    }
    let path = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let directory = path.parent().unwrap_or(&path);
    // Creating the file here gives it the usual permissions, not a temporary file's private ones.
    let mut temporary_file =
        tempfile::Builder::new().make_in(directory, |temporary_file| fs::File::create_new(temporary_file))?;
    if let Some(existing) = existing {
        if existing.permissions().readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        temporary_file.as_file().set_permissions(existing.permissions())?;
    }
    temporary_file.write_all(contents)?;
    temporary_file.as_file().sync_all()?;
    temporary_file.persist(&path)?;
    Ok(())
}
