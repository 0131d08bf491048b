//! The errors of this crate. Each message names the location, the cause and the fix.

use std::convert::Infallible;
use std::{fmt, io};

use crate::message::{Message, Spelling};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request failed. `Display` writes options as Rust and Python do; see [`Error::to_message`] for flags.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An option is unknown, or its value is out of range.
    InvalidOption(Message),
    /// Options contradict each other, or one doesn't apply to the method, the family or the input.
    IncompatibleOptions(Message),
    /// The data or the model file can't be used as it is.
    InvalidData(Message),
    /// The work needs more memory than it may use.
    MemoryLimit(Message),
    /// The request or the model needs this Cargo feature of the crate, which is disabled.
    MissingFeature(&'static str),
    /// A table could not be read.
    Table(sparsel_table::Error),
    /// The operating system could not read or write a file.
    Io {
        /// What was attempted, such as "can't write model.json".
        action: String,
        /// The operating system's error.
        cause: io::Error,
    },
    /// The monitor requested cancellation.
    Cancelled,
}

impl Error {
    /// Whether the user can fix the error by changing the data or the options.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::InvalidOption(_)
            | Self::IncompatibleOptions(_)
            | Self::InvalidData(_)
            | Self::MemoryLimit(_)
            | Self::MissingFeature(_) => true,
            Self::Table(error) => error.is_bad_input(),
            Self::Io { cause, .. } => cause.kind() == io::ErrorKind::NotFound,
            Self::Cancelled => false,
        }
    }

    /// The full message, which lists the options that it names and can spell them as flags.
    pub fn to_message(&self) -> Message {
        match self {
            Self::InvalidOption(message)
            | Self::IncompatibleOptions(message)
            | Self::InvalidData(message)
            | Self::MemoryLimit(message) => message.clone(),
            Self::MissingFeature(feature) => format!(
                "sparsel was built without the Cargo feature \"{feature}\", which this needs; enable it"
            )
            .into(),
            Self::Table(error) => Message::parse_flags(&error.to_string()),
            Self::Io { action, cause } => format!("{action}: {cause}").into(),
            Self::Cancelled => "interrupted".into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_message().spell(Spelling::Identifiers))
    }
}

impl std::error::Error for Error {}

impl From<Infallible> for Error {
    fn from(never: Infallible) -> Self {
        match never {}
    }
}

impl From<sparsel_table::Error> for Error {
    fn from(error: sparsel_table::Error) -> Self {
        match error {
            sparsel_table::Error::Cancelled => Self::Cancelled,
            sparsel_table::Error::Io { input, cause } => {
                Self::Io { action: format!("can't read {input}"), cause }
            }
            error => Self::Table(error),
        }
    }
}

/// Returns the given variant of [`Error`], or else [`Error::InvalidData`], with a formatted [`Message`].
macro_rules! bail {
    ($variant:ident, $($message:tt)*) => {
        return Err($crate::error::Error::$variant($crate::message::message!($($message)*)))
    };
    ($($message:tt)*) => {
        $crate::error::bail!(InvalidData, $($message)*)
    };
}
pub(crate) use bail;
