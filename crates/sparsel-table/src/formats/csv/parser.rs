//! Parsing a block of complete records into cells.

use super::cursor::Cursor;
use crate::error::{ErrorKind, bail};
use crate::limits;
use crate::names::quote_text;
use crate::options::DecimalMark;
use crate::parse::number;
use crate::raw_table::{RawBlock, trim_padding};

/// How to parse one field of every record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    /// Parse plain numbers, and keep anything else as a string.
    Number {
        mark: Option<DecimalMark>,
        /// The decimal mark's byte, if it can occur outside quotes. Otherwise a digit, which can never follow a
        /// run of digits.
        unquoted_mark: u8,
    },
    /// Keep every cell as a string.
    Text,
    Skip,
    /// The header has no name here, so there must be no value.
    Unnamed,
}

impl Field {
    pub(super) fn new_number(mark: Option<DecimalMark>, separator: u8) -> Self {
        let unquoted_mark = mark.map(DecimalMark::to_byte).filter(|&byte| byte != separator).unwrap_or(b'0');
        Self::Number { mark, unquoted_mark }
    }
}

pub(super) struct Parser {
    pub(super) separator: u8,
    /// One entry for each field up to the last named one.
    pub(super) fields: Vec<Field>,
    /// Sorted.
    pub(super) skip_lines: Vec<usize>,
    pub(super) is_transcoded: bool,
    /// The header's cells, if a record that equals them is to be skipped.
    pub(super) header_cells: Option<Vec<String>>,
    pub(super) keep_empty_records: bool,
}

/// The rows of one block of text, and the line numbers of the records that it skips.
pub(super) struct ParsedBlock {
    pub(super) block: RawBlock,
    pub(super) repeated_headers: Vec<usize>,
    /// The empty records after the last other row. They are rows only if a later block has one.
    pub(super) trailing_empty_records: Vec<usize>,
}

enum RecordKind {
    Data,
    /// An empty cell for each field, under `keep_empty_records`.
    Empty,
    Blank,
}

impl Parser {
    /// Parses `text`, whose first line has the number `line`.
    pub(super) fn parse_block(&self, text: &[u8], line: usize) -> Result<ParsedBlock, ErrorKind> {
        let mut cursor = Cursor { text, offset: 0, line, separator: self.separator };
        let mut block = RawBlock::default();
        let mut repeated_headers = Vec::new();
        let mut last_start = None;
        // The numbers of rows and of cells up to the last record that has data.
        let mut data_row_count = 0;
        let mut data_cell_count = 0;
        while !cursor.is_done() {
            let start = cursor.offset;
            let line = cursor.line;
            let previous_cell_count = block.cells.len();
            if self.skip_lines.binary_search(&line).is_ok() {
                cursor.read_record(1)?;
            } else if self.is_at_header(&cursor) {
                cursor.read_record(1)?;
                repeated_headers.push(line);
            } else {
                match self.parse_record(&mut cursor, &mut block)? {
                    RecordKind::Data => {
                        if cursor.line > line + 1 || cursor.is_done() {
                            self.check_spanned_lines(&text[start..cursor.offset], line)?;
                        }
                        if block.row_numbers.is_empty() {
                            let estimated_row_count = text.len() / (cursor.offset - start);
                            block
                                .cells
                                .reserve((estimated_row_count + estimated_row_count / 8) * block.cells.len());
                        }
                        block.row_numbers.push(line);
                        last_start = Some(start);
                        data_row_count = block.row_numbers.len();
                        data_cell_count = block.cells.len();
                    }
                    RecordKind::Empty => block.row_numbers.push(line),
                    RecordKind::Blank => block.cells.truncate(previous_cell_count),
                }
            }
            if cursor.offset - start > limits::MAX_LINE_BYTES {
                return Err(limits::long_line_error(line));
            }
        }
        if let Some(start) = last_start {
            cursor.offset = start;
            let mut first = cursor.read_cell()?;
            while first.is_empty() && cursor.advance() {
                first = cursor.read_cell()?;
            }
            block.last_label = Some(String::from_utf8_lossy(&first).into_owned());
        }
        let trailing_empty_records = block.row_numbers.split_off(data_row_count);
        block.cells.truncate(data_cell_count);
        Ok(ParsedBlock { block, repeated_headers, trailing_empty_records })
    }

    /// Whether the next record repeats the header, perhaps after a concatenated file's byte-order mark.
    #[inline]
    fn is_at_header(&self, cursor: &Cursor) -> bool {
        let Some(names) = &self.header_cells else { return false };
        let rest = &cursor.text[cursor.offset..];
        let record = rest.strip_prefix("\u{feff}".as_bytes()).unwrap_or(rest);
        // The first byte rules out most records.
        let first_byte = names[0].bytes().next().unwrap_or(self.separator);
        if record
            .strip_prefix(b"\"")
            .unwrap_or(record)
            .first()
            .is_none_or(|&byte| byte != first_byte && byte != b'"')
        {
            return false;
        }
        let mut cursor = Cursor { text: record, offset: 0, ..*cursor };
        names.iter().enumerate().all(|(field, name)| {
            cursor.read_cell().is_ok_and(|cell| cell == name.as_bytes())
                && cursor.advance() == (field + 1 < names.len())
        })
    }

    /// Rejects a tab-separated `record` of several lines that are each a complete row: in a file without
    /// quoting, two unescaped quotes have joined them.
    fn check_spanned_lines(&self, record: &[u8], line: usize) -> Result<(), ErrorKind> {
        let lines = || record.split(|byte| b"\r\n".contains(byte)).filter(|text| !text.is_empty());
        let is_row = |text: &[u8]| memchr::memchr_iter(b'\t', text).count() + 1 == self.fields.len();
        if self.separator == b'\t' && self.fields.len() > 1 && lines().count() > 1 && lines().all(is_row) {
            bail!(
                "line {line}: a quote opens a cell that takes in {} complete rows; if the quote is text, put the \
                 cell in quotes and double each quote within it",
                lines().count()
            );
        }
        Ok(())
    }

    /// Adds the next record's cells to `block`.
    fn parse_record(&self, cursor: &mut Cursor, block: &mut RawBlock) -> Result<RecordKind, ErrorKind> {
        let start = cursor.offset;
        let line = cursor.line;
        let mut cell_count = 0;
        let mut empty_count = 0;
        let mut has_next_cell = true;
        while has_next_cell {
            cell_count += self.parse_unquoted_numbers(
                &self.fields[cell_count.min(self.fields.len())..],
                cursor,
                &mut block.cells,
            );
            let cell = cursor.read_cell()?;
            has_next_cell = cursor.advance();
            empty_count += usize::from(cell.is_empty());
            let value = match self.fields.get(cell_count).unwrap_or(&Field::Unnamed) {
                Field::Number { mark, .. } => Some(match number::parse_plain(&cell, *mark) {
                    Some(value) => value,
                    None => block.add_string(self.decode_string(&cell, line)?),
                }),
                Field::Text => Some(block.add_string(self.decode_string(&cell, line)?)),
                Field::Unnamed if !cell.is_empty() => {
                    return Err(self.unnamed_cell_error(line, cell_count + 1, &cell));
                }
                Field::Unnamed | Field::Skip => None,
            };
            block.cells.extend(value);
            cell_count += 1;
        }
        // With one column, programs write a missing value as "" to tell it from a blank line.
        let is_blank = empty_count == cell_count && !(self.fields.len() == 1 && cursor.text[start] == b'"');
        if !is_blank && cell_count < self.fields.len() {
            let noun = if cell_count == 1 { "cell" } else { "cells" };
            let expected_count = self.fields.len();
            bail!(
                "line {line} has {cell_count} {noun}, but the header has {expected_count}; complete the line, or leave it out \
                 with --skip-lines {line}"
            );
        }
        let is_complete = cell_count >= self.fields.len().max(2) && self.separator != b' ';
        Ok(if !is_blank {
            RecordKind::Data
        } else if self.keep_empty_records && is_complete {
            RecordKind::Empty
        } else {
            RecordKind::Blank
        })
    }

    /// The fast path: parses consecutive unquoted numbers that end in a separator, and returns their count.
    #[inline(never)]
    fn parse_unquoted_numbers(&self, fields: &[Field], cursor: &mut Cursor, cells: &mut Vec<f64>) -> usize {
        let mut rest = &cursor.text[cursor.offset..];
        let separator = self.separator;
        let previous_cell_count = cells.len();
        for field in fields {
            let (&Field::Number { unquoted_mark, .. }, Some(window)) = (field, rest.first_chunk()) else {
                break;
            };
            let (value, len) = match find_separator(window, separator) {
                Some(len) if let Some(value) = number::parse_short(window, len, unquoted_mark) => {
                    (value, len)
                }
                _ if unquoted_mark != b'.' => break,
                _ => match number::parse_plain_prefix(rest) {
                    Some((value, len)) if rest.get(len) == Some(&separator) => (value, len),
                    _ => break,
                },
            };
            cells.push(value);
            rest = &rest[len + 1..];
        }
        cursor.offset = cursor.text.len() - rest.len();
        cells.len() - previous_cell_count
    }

    fn decode_string<'a>(&self, cell: &'a [u8], line: usize) -> Result<&'a str, ErrorKind> {
        if cell.len() > limits::MAX_CELL_BYTES {
            return Err(limits::long_cell_error(&format!("line {line}")));
        }
        decode_utf8(cell, line, self.is_transcoded).map(trim_padding)
    }

    fn unnamed_cell_error(&self, line: usize, cell_number: usize, cell: &[u8]) -> ErrorKind {
        let cell = quote_text(&String::from_utf8_lossy(cell));
        let separator = char::from(self.separator);
        ErrorKind::Invalid(format!(
            "line {line} has {cell} in cell {cell_number}, where the header has no name; put quotes around values that \
             contain {separator:?}, name the column, or leave the line out with --skip-lines {line}"
        ))
    }
}

/// Returns the offset of the first `separator` in the first 16 bytes of `window`.
///
/// Finding a cell's end independently of its value lets the processor start on the next cell without waiting.
#[inline(always)]
fn find_separator(window: &[u8; 32], separator: u8) -> Option<usize> {
    const LOW_BITS: u128 = u128::from_le_bytes([1; 16]);
    let differences = u128::from_le_bytes(*window.first_chunk()?) ^ (LOW_BITS * u128::from(separator));
    let zeros = differences.wrapping_sub(LOW_BITS) & !differences & (LOW_BITS * 0x80);
    (zeros != 0).then(|| zeros.trailing_zeros() as usize / 8)
}

/// Returns `bytes` as text, unless they aren't UTF-8 or the decoder has replaced some with U+FFFD.
pub(super) fn decode_utf8(bytes: &[u8], line: usize, is_transcoded: bool) -> Result<&str, ErrorKind> {
    match str::from_utf8(bytes) {
        Ok(text) if !(is_transcoded && text.contains(char::REPLACEMENT_CHARACTER)) => Ok(text),
        _ => Err(encoding_error(line, is_transcoded)),
    }
}

pub(super) fn encoding_error(line: usize, is_transcoded: bool) -> ErrorKind {
    ErrorKind::Invalid(if is_transcoded {
        format!("line {line} is not valid in the encoding that --encoding names")
    } else {
        format!(
            "line {line} is not UTF-8 text; name the file's encoding with --encoding, such as windows-1252"
        )
    })
}
