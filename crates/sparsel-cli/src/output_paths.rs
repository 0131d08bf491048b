//! Checks, before any computation, that a command's outputs can be written and overwrite no input or other output.

use std::fs;
use std::path::{Path, PathBuf};

use same_file::Handle;
use sparsel::{Error, Result};

/// Fails if standard output or one of the (flag, path) `outputs` would modify an input or another output.
pub fn check_paths(inputs: &[&Path], outputs: &[(&str, Option<&Path>)]) -> Result<()> {
    let is_input = |file: &Handle| inputs.iter().any(|input| contains_file(input, file));
    let stdout = filter_regular_file(Handle::stdout().ok());
    if stdout.as_ref().is_some_and(is_input) {
        return Err(Error::InvalidOption(
            "standard output goes to the input; redirect it to another file".into(),
        ));
    }
    let mut claimed_paths: Vec<(&str, PathBuf)> = Vec::new();
    for (flag, path) in outputs.iter().filter_map(|&(flag, path)| Some((flag, path?))) {
        let reject =
            |reason: &str| Err(Error::InvalidOption(format!("{flag} {} {reason}", path.display()).into()));
        let Some(canonical_path) = canonicalize_path(path) else {
            return reject("is in a directory that doesn't exist; create it first");
        };
        let existing = open_regular_file(&canonical_path);
        if canonical_path.is_dir() {
            return reject("is a directory; name a file");
        }
        if existing.as_ref().is_some_and(is_input) {
            return reject("would overwrite the input; name another file");
        }
        if inputs.iter().any(|input| canonicalize_path(input).as_deref() == canonical_path.parent()) {
            return reject("would be read as a part of the input; name a file in another directory");
        }
        if existing.is_some() && existing == stdout {
            return reject("is also where standard output goes; name another file");
        }
        if let Some((other, _)) = claimed_paths.iter().find(|(_, other)| *other == canonical_path) {
            return reject(&format!("would overwrite {other}; name another file"));
        }
        let extension = path.extension().map(|extension| extension.to_ascii_lowercase());
        if flag == "--report" && extension.is_some_and(|extension| extension != "html" && extension != "htm")
        {
            return reject("would hold a web page; end its name with .html");
        }
        claimed_paths.push((flag, canonical_path));
    }
    Ok(())
}

/// Whether `file`, through any link, is `input` or one of its parts.
fn contains_file(input: &Path, file: &Handle) -> bool {
    if input == Path::new("-") {
        return Handle::stdin().is_ok_and(|stdin| stdin == *file);
    }
    let parts = fs::read_dir(input).into_iter().flatten().flatten().map(|part| part.path());
    parts.chain([input.to_owned()]).any(|path| open_regular_file(&path).as_ref() == Some(file))
}

/// Opens `path` only if it is a regular file, since opening a pipe could block indefinitely.
fn open_regular_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Returns `handle` if it is a regular file. A terminal or a pipe can safely be both input and output.
fn filter_regular_file(handle: Option<Handle>) -> Option<Handle> {
    handle.filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file()))
}

/// Returns the canonical form of `path`. The file needn't exist, but its directory must.
fn canonicalize_path(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    })
}
