//! Splitting a stream into blocks of complete records, which can be parsed independently.

use std::io::Read;

use super::cursor;
use crate::error::ErrorKind;
use crate::formats::input::{Stream, count_lines};
use crate::limits;

const BLOCK_BYTES: usize = 256 << 10;

pub(super) struct BlockReader {
    /// `None` once it has ended or failed.
    stream: Option<Stream>,
    /// The incomplete record that followed the previous block.
    remainder: Vec<u8>,
    /// The number of the next block's first line.
    pub(super) line: usize,
    separator: u8,
}

impl BlockReader {
    /// Creates a reader of `stream`, whose first line has the number `line`.
    pub(super) fn new(stream: Stream, line: usize, separator: u8) -> Self {
        Self { stream: Some(stream), remainder: Vec::new(), line, separator }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.stream.is_none()
    }

    pub(super) fn read_block(&mut self) -> Result<Option<Vec<u8>>, ErrorKind> {
        let Some(mut stream) = self.stream.take() else {
            return Ok(None);
        };
        let mut text = std::mem::take(&mut self.remainder);
        loop {
            // Doubling keeps the rescans of one long record linear in its length.
            let read_len =
                BLOCK_BYTES.max(text.len().min((limits::MAX_LINE_BYTES + 1).saturating_sub(text.len())));
            text.reserve_exact(read_len);
            if stream.by_ref().take(read_len as u64).read_to_end(&mut text)? < read_len {
                return Ok(Some(text));
            }
            if let Some(end) = cursor::find_last_boundary(&text, self.separator) {
                self.remainder = text.split_off(end);
                self.line += count_lines(&text);
                self.stream = Some(stream);
                return Ok(Some(text));
            }
            if text.len() > limits::MAX_LINE_BYTES {
                return Err(limits::long_line_error(self.line));
            }
        }
    }
}
