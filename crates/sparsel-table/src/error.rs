//! Read errors. Each message names the location, the cause and the fix.

use std::io;

use crate::names::{LookupError, quote_text};

/// The result of reading or building a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table could not be read. Text quoted from the input has its control characters escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data or the options are invalid.
    #[error("{input}: {message}")]
    Invalid {
        /// The file or frame.
        input: String,
        /// The location, the cause and the fix.
        message: String,
    },
    /// A requested column is not in the table.
    #[error("{input} has no column {}{}{}", quote_text(.name), format_other_names(.others), format_suggestion(.nearest.as_deref()))]
    NoSuchColumn {
        /// The file or frame.
        input: String,
        /// The requested name.
        name: String,
        /// Other requested names that are also absent.
        others: Vec<String>,
        /// The name in the header that is most similar to `name`.
        nearest: Option<String>,
    },
    /// The operating system failed to read the input.
    #[error("can't read {input}: {cause}")]
    Io {
        /// The file.
        input: String,
        /// The operating system's error.
        cause: io::Error,
    },
    /// A [`ReadMonitor`](crate::ReadMonitor) cancelled the read.
    #[error("interrupted")]
    Cancelled,
}

impl Error {
    /// Whether the user can correct the error by changing the data or the options (exit status 2).
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Invalid { .. } | Self::NoSuchColumn { .. } => true,
            Self::Io { cause, .. } => cause.kind() == io::ErrorKind::NotFound,
            Self::Cancelled => false,
        }
    }
}

/// An [`Error`] without the name of its input, which [`Self::with_input`] adds.
#[derive(Debug)]
pub(crate) enum ErrorKind {
    Invalid(String),
    NoSuchColumn { name: String, others: Vec<String>, nearest: Option<String> },
    Io(io::Error),
    Cancelled,
}

impl ErrorKind {
    /// Prefixes the message with `part`, the name of a file in a directory, unless it already contains it.
    pub(crate) fn with_part(self, part: Option<&str>) -> Self {
        match (self, part) {
            (Self::Invalid(message), Some(part)) if !message.contains(part) => {
                Self::Invalid(format!("{part}: {message}"))
            }
            (error, _) => error,
        }
    }

    pub(crate) fn with_input(self, input: &str) -> Error {
        let input = input.to_owned();
        match self {
            Self::Invalid(message) => Error::Invalid { input, message },
            Self::NoSuchColumn { name, others, nearest } => {
                Error::NoSuchColumn { input, name, others, nearest }
            }
            Self::Io(cause) => Error::Io { input, cause },
            Self::Cancelled => Error::Cancelled,
        }
    }
}

impl From<LookupError> for ErrorKind {
    fn from(error: LookupError) -> Self {
        match error {
            LookupError::Ambiguous { name, matches: [first, second] } => Self::Invalid(format!(
                "{} could mean column {} or {}; spell it exactly",
                quote_text(&name),
                quote_text(&first),
                quote_text(&second)
            )),
            LookupError::NotFound { name, others, nearest } => Self::NoSuchColumn { name, others, nearest },
        }
    }
}

impl From<io::Error> for ErrorKind {
    fn from(cause: io::Error) -> Self {
        // An error without an OS error code comes from a decompressor, so the file's contents caused it.
        match cause.raw_os_error() {
            Some(_) => Self::Io(cause),
            None if cause.kind() == io::ErrorKind::FileTooLarge => Self::Invalid(cause.to_string()),
            None => Self::Invalid(format!("the file is corrupt ({cause})")),
        }
    }
}

/// Returns an [`ErrorKind::Invalid`] with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::error::ErrorKind::Invalid(format!($($message)*))) };
}
pub(crate) use bail;

fn format_other_names(others: &[String]) -> String {
    const MAX_LISTED_NAMES: usize = 10;
    let listed =
        others.iter().take(MAX_LISTED_NAMES).map(|name| quote_text(name)).collect::<Vec<_>>().join(", ");
    match others.len() {
        0 => String::new(),
        1..=MAX_LISTED_NAMES => format!(" (nor {listed})"),
        count => format!(" (nor {listed} and {} more)", count - MAX_LISTED_NAMES),
    }
}

fn format_suggestion(nearest: Option<&str>) -> String {
    nearest.map(|name| format!("; the nearest name is {}", quote_text(name))).unwrap_or_default()
}
