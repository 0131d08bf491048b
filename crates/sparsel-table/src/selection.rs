//! Applying the options that name columns to a header.

use crate::error::ErrorKind;
use crate::names::{NameIndex, quote_text};
use crate::options::ReadOptions;
use crate::table::Kind;

/// The options that apply to one column.
#[derive(Clone, Default)]
pub(crate) struct ColumnOptions {
    pub(crate) is_read: bool,
    pub(crate) kind: Option<Kind>,
    pub(crate) is_verbatim: bool,
    /// The values of `--missing` that apply to it.
    pub(crate) missing: Vec<String>,
}

/// Returns the options for each of `names`. Adds a notice for each `--missing COLUMN=VALUE` that names no
/// column.
pub(crate) fn resolve_column_options(
    names: &[String],
    options: &ReadOptions,
    notices: &mut Vec<String>,
) -> Result<Vec<ColumnOptions>, ErrorKind> {
    let name_index = NameIndex::new(names.iter().map(String::as_str));
    // An entry with an equals sign is also a missing-value token itself, as in `--missing "=NA()"`.
    let missing = [&options.missing[..], &options.saved_missing[..]].concat();
    let default = ColumnOptions {
        is_read: options.only.is_none(),
        missing: missing.clone(),
        ..ColumnOptions::default()
    };
    let mut column_options = vec![default; names.len()];
    for column_index in name_index.find_all(options.only.as_deref().unwrap_or_default())? {
        column_options[column_index].is_read = true;
    }
    for column_index in name_index.find_all(&options.skip)? {
        column_options[column_index].is_read = false;
    }
    for (name, kind) in &options.kinds {
        column_options[name_index.find_all(&[name])?[0]].kind = Some(*kind);
    }
    for column_index in name_index.find_all(&options.verbatim)? {
        column_options[column_index].is_verbatim = true;
    }
    for entry in &missing {
        if let Some((column_index, value)) = split_column_value(entry, &name_index) {
            column_options[column_index].missing.push(value.to_owned());
        } else if options.missing.contains(entry)
            && let Some((name, _)) = entry.split_once('=').filter(|(name, _)| !name.is_empty())
        {
            let (entry, name) = (quote_text(entry), quote_text(name));
            notices.push(format!(
                "there is no column {name}, so --missing takes all of {entry} as a spelling of a missing value"
            ));
        }
    }
    Ok(column_options)
}

/// Splits `COLUMN=VALUE` at the first equals sign that follows the name of a column.
fn split_column_value<'a>(entry: &'a str, names: &NameIndex) -> Option<(usize, &'a str)> {
    let mut offsets = entry.match_indices('=').map(|(offset, _)| offset);
    offsets.find_map(|offset| Some((names.find_index(&entry[..offset])?, &entry[offset + 1..])))
}
