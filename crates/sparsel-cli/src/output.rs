//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use sparsel::table::names::{escape_control_characters, is_control_character};
use sparsel::{Error, Result, Spelling};

/// Writes `result` to standard output.
pub fn print_text(result: impl Display) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    let written = write!(stdout, "{result}").and_then(|()| stdout.flush());
    written.map_err(|cause| Error::Io { action: "can't write the result".into(), cause })
}

/// Writes the help or the version to standard output.
pub fn print_help(message: &clap::Error) -> Result<()> {
    let written = message.print().and_then(|()| io::stdout().flush());
    written.map_err(|cause| Error::Io { action: "can't write to standard output".into(), cause })
}

/// Writes `result` to standard output as JSON, with terminal control characters escaped.
pub fn print_json(result: &serde_json::Value) -> Result<()> {
    let mut json = String::new();
    for character in format!("{result:#}\n").chars() {
        // JSON already escapes the characters below U+0020 in strings, so those that remain are its whitespace.
        if character > ' ' && is_control_character(character) {
            json += &format!("\\u{:04x}", character as u32)
        } else {
            json.push(character)
        }
    }
    print_text(json)
}

/// Writes each notice to standard error.
pub fn print_notices(notices: &[impl AsRef<str>]) {
    for notice in notices {
        print_diagnostic("note", AnsiColor::Yellow, notice.as_ref());
    }
}

/// Writes `error` to standard error.
pub fn print_error(error: &Error) {
    print_diagnostic("error", AnsiColor::Red, &error.to_message().spell(Spelling::Flags));
    if let Error::Table(sparsel::table::Error::NoSuchColumn { nearest: Some(nearest), .. }) = error
        && nearest.contains(',')
    {
        print_notices(&["in a list of columns, write a comma that is part of a name as \\,"]);
    }
}

fn print_diagnostic(label: &str, colour: AnsiColor, message: &str) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    // A failure to write to standard error can't be reported.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", escape_control_characters(message));
}
