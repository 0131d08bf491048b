//! The sparsel command, as a function, so that other programs such as the Python package can ship it.

#![forbid(unsafe_code)]

mod exit_status;
mod arguments;
mod output;
mod interrupt;
mod progress;
mod output_paths;
mod commands;

use std::ffi::OsString;
use std::io::ErrorKind;

use sparsel::Error;

use crate::arguments::Command;
use crate::exit_status::{BAD_INPUT, FAILURE, SUCCESS};

/// Runs the command line `arguments`, of which the first is the program's name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let outcome = match Command::parse_arguments(arguments.into_iter().map(Into::into).collect()) {
        Ok(command) => {
            if matches!(&command, Command::Select(select) if select.options.method().is_exact_search()) {
                interrupt::wait_for_partial_result();
            }
            commands::run(command)
        }
        Err(message) if !message.use_stderr() => output::print_help(&message),
        Err(message) => {
            // A failure to write to standard error can't be reported.
            let _ = message.print();
            output::print_notices(arguments::suggest_correction(&message).as_slice());
            return BAD_INPUT;
        }
    };
    match outcome {
        Ok(()) => SUCCESS,
        // The reader, such as `head`, closed the pipe because it needs no more output.
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => SUCCESS,
        Err(error) => {
            output::print_error(&error);
            if error.is_bad_input() { BAD_INPUT } else { FAILURE }
        }
    }
}
