//! The provenance of a result: how the columns were read, and the command that reproduces it.

use std::collections::BTreeMap;
use std::path::Path;

use sparsel_table::names::escape_control_characters;

use super::page::{Body, Section, format_label};
use crate::encode::Treatment;
use crate::options::Options;
use crate::selection::Selection;
use crate::text::{format_count, format_truncated_list};

/// Columns are grouped by treatment and reason if that gives at most this many rows, and otherwise by treatment.
const MAX_ROWS: usize = 16;
const MAX_NAMES: usize = 30;

pub(super) fn build_columns_section(selection: &Selection) -> Section {
    let set_aside = selection.set_aside();
    let group_columns = |is_detailed: bool| {
        let decisions = selection.encoder.list_decisions().iter();
        let used = decisions
            .filter(|decision| decision.treatment != Treatment::SetAside)
            .map(|decision| (&decision.column, decision.treatment, is_detailed.then_some(&decision.reason)));
        let unused = set_aside.iter().map(|entry| (&entry.column, Treatment::SetAside, Some(&entry.reason)));
        let mut groups = BTreeMap::<_, Vec<&String>>::new();
        for (column, treatment, reason) in used.chain(unused) {
            groups
                .entry((treatment == Treatment::SetAside, treatment.to_string(), reason))
                .or_default()
                .push(column);
        }
        groups
    };
    let groups = Some(group_columns(true))
        .filter(|groups| groups.len() <= MAX_ROWS)
        .unwrap_or_else(|| group_columns(false));
    let omitted_count = groups.values().skip(MAX_ROWS).map(Vec::len).sum();
    let notes = groups.into_iter().take(MAX_ROWS).map(|((_, treatment, reason), columns)| {
        let details =
            reason.map(|reason| format!(" ({})", escape_control_characters(reason))).unwrap_or_default();
        (
            treatment,
            format_truncated_list(columns.into_iter().map(|column| format_label(column)), MAX_NAMES)
                + &details,
        )
    });
    let body = Body::from_notes(notes.chain(
        (omitted_count > 0).then(|| ("set aside".into(), format_count(omitted_count, "more column"))),
    ));
    let caption = format!("They gave {} to choose from.", format_count(selection.usable, "feature"));
    Section::new("columns", "How the columns were read", caption, body)
}

/// Builds the section that shows `command` with `options` and `extra_arguments`, on the table named `source`.
pub(super) fn build_command_section(
    command: &str,
    source: Option<&str>,
    options: &Options,
    extra_arguments: &[String],
) -> Section {
    // Reports are passed on to other people, so the directories in the path are omitted.
    let file_name = source.map(Path::new).filter(|path| path.extension().is_some()).and_then(Path::file_name);
    let file_name = file_name.map(|file_name| file_name.to_string_lossy().into_owned());
    let data_argument = file_name.clone().map_or("DATA".into(), |file_name| {
        if file_name.starts_with('-') { format!("./{file_name}") } else { file_name }
    });
    let arguments = ["sparsel".into(), command.into(), data_argument];
    let arguments =
        arguments.into_iter().chain(options.to_arguments()).chain(extra_arguments.iter().cloned());
    let quote = |argument: String| {
        shlex::try_quote(&argument)
            .map_or_else(|_| escape_control_characters(&argument), |quoted| quoted.into_owned())
    };
    let caption = match file_name {
        Some(_) => "Run this in the directory that holds the data.",
        None => "Save the data, with its target, as a file and put its name for DATA.",
    };
    Section::new(
        "command",
        "To reproduce this",
        caption,
        Body::Code(Vec::from_iter(arguments.map(quote)).join(" ")),
    )
}
