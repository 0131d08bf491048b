//! The errors of a fit. Features and columns are given by index; callers know their names.

/// Invalid input, or cancellation.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The monitor cancelled the work.
    #[error("interrupted")]
    Cancelled,
    /// A column holds NaN or infinity, or values whose squares overflow.
    #[error("column {0} holds a value that is not finite or is too large")]
    NotFinite(usize),
    /// The target takes one value on the rows to fit.
    #[error("the target is constant on the rows to fit, so there is nothing to predict")]
    ConstantTarget,
    /// Every feature is constant or too rare on the rows to fit.
    #[error("no feature is usable: each one is constant or too rare on the rows to fit")]
    NoUsableFeature,
    /// The method needs random access to the rows, and the data is streamed.
    #[error("this method needs all rows in memory for this loss")]
    RowsRequired,
    /// An argument is invalid for this data. The message suggests a valid one.
    #[error("{0}")]
    InvalidArgument(String),
}

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;
