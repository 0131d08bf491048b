//! Checks of whether a job can be streamed: its options, its family and its memory requirement.

use crate::error::Error;
use crate::family::Family;
use crate::memory_limit::MemoryLimit;
use crate::message::{Message, message};
use crate::option_name::OptionName;
use crate::options::Options;
use crate::procedure::find_row_requirement;
use crate::text::format_bytes;

/// Above this many encoded columns, fitting from the rows is faster than fitting from moments.
pub(super) const MAX_PREFERRED_COLUMN_COUNT: usize = 4096;

/// The reason that a job can't be streamed, as a clause that ends with the remedy.
pub(crate) struct StreamingUnsupported {
    reason: Message,
    is_memory_limit: bool,
}

impl StreamingUnsupported {
    pub(crate) fn new(reason: Message) -> Self {
        Self { reason, is_memory_limit: false }
    }

    /// The reason for a job that fits in memory and runs better there.
    pub(super) fn from_preference() -> Self {
        Self::new("it runs better in memory".into())
    }

    /// Returns the error for `subject`, which can't be loaded instead.
    pub(crate) fn into_error(self, subject: &str) -> Error {
        let variant = if self.is_memory_limit { Error::MemoryLimit } else { Error::IncompatibleOptions };
        variant(message!("{subject} can't be streamed: {}", self.reason))
    }

    /// Returns the error for `subject`, which is too large to be loaded instead.
    pub(super) fn into_memory_error(self, subject: &str) -> Error {
        Self { is_memory_limit: true, ..self }.into_error(subject)
    }

    /// Returns a reason if `options` need all rows in memory in every family.
    pub(super) fn check_options(options: &Options) -> Option<Self> {
        (!options.building.text.is_empty())
            .then(|| Self::new(message!("{} needs all rows at once; leave it out", OptionName::Text)))
    }

    /// Returns a reason if `options` need all rows in memory in `family`. Least squares never does.
    pub(super) fn check_family(family: Family, options: &Options, is_comparison: bool) -> Option<Self> {
        if family.spec().is_least_squares() {
            return None;
        }
        let requirement =
            if is_comparison { "compare".into() } else { find_row_requirement(options, family)? };
        Some(Self::new(message!(
            "for the {family} family, {} needs all rows at once; do without it",
            requirement
        )))
    }
}

/// The dimensions that determine the memory of a streamed run.
pub(super) struct StreamDimensions {
    pub column_count: usize,
    pub part_count: usize,
    /// The number of responses in a Hessian; 0 for least squares.
    pub response_count: usize,
    /// The bytes that the source holds while it is read.
    pub buffer_bytes: usize,
}

impl StreamDimensions {
    /// Returns a reason if the run exceeds the memory limit, or has more than `max_column_count` columns.
    pub fn check_limits(
        &self,
        max_column_count: Option<usize>,
        options: &Options,
    ) -> Option<StreamingUnsupported> {
        let column_count = self.column_count;
        let thread_count = rayon::current_num_threads().min(self.part_count);
        // Each part has running moments and a chunk's, and each fold in progress has moments and a Gram matrix.
        let moment_matrix_count = 2 * (self.part_count + thread_count + 1);
        // A few Hessians are kept, and each thread has copies and a factor of one.
        let hessian_block_count = (3 + 6 * thread_count) * self.response_count.pow(2);
        let matrix_bytes =
            8.0 * (moment_matrix_count + hessian_block_count) as f64 * (column_count as f64 + 1.0).powi(2);
        let required_bytes = matrix_bytes + self.buffer_bytes as f64;
        let memory = MemoryLimit { gigabytes: options.memory };
        if max_column_count.is_some_and(|max_column_count| column_count > max_column_count) {
            return Some(StreamingUnsupported::from_preference());
        }
        (!memory.has_capacity(required_bytes)).then(|| {
            let buffer_clause = if self.buffer_bytes > 0 { ", with the file's pages," } else { "" };
            let reason = message!(
                "the moments of {column_count} encoded columns{buffer_clause} would take {} of the {} there is; use fewer \
                 columns, levels or folds",
                format_bytes(required_bytes),
                format_bytes(memory.get_limit_bytes())
            );
            StreamingUnsupported { reason, is_memory_limit: true }
        })
    }
}
