//! The grammar of delimited text.
//!
//! A quote opens a cell only at the cell's start, after any spaces, and `""` within it is one quote. Lines end
//! with LF, CRLF or CR. [`find_last_boundary`] must agree with [`Cursor`] on all of this, as it decides where
//! blocks of a file can be parsed independently.

use std::borrow::Cow;

use memchr::{memchr, memchr3, memrchr2};

use crate::error::{ErrorKind, bail};
use crate::formats::input::count_lines;

/// A position in text that starts at the beginning of a record.
pub(super) struct Cursor<'a> {
    pub(super) text: &'a [u8],
    pub(super) offset: usize,
    pub(super) line: usize,
    pub(super) separator: u8,
}

impl<'a> Cursor<'a> {
    pub(super) fn is_done(&self) -> bool {
        self.offset >= self.text.len()
    }

    /// Reads the next cell, without quotes or ASCII padding. The cursor stops at the cell's end.
    #[inline]
    pub(super) fn read_cell(&mut self) -> Result<Cow<'a, [u8]>, ErrorKind> {
        self.skip_spaces();
        let start = self.offset;
        if self.text.get(start) == Some(&b'"')
            && let Some(cell) = self.read_quoted_cell()?
        {
            return Ok(cell);
        }
        let rest = &self.text[self.offset..];
        self.offset += memchr3(self.separator, b'\n', b'\r', rest).unwrap_or(rest.len());
        Ok(self.text[start..self.offset].trim_ascii().into())
    }

    /// Consumes the delimiter after a cell, and returns whether the record has another cell.
    #[inline]
    pub(super) fn advance(&mut self) -> bool {
        let Some(&delimiter) = self.text.get(self.offset) else {
            return false;
        };
        self.offset += 1;
        if delimiter != self.separator {
            self.offset += usize::from(delimiter == b'\r' && self.text.get(self.offset) == Some(&b'\n'));
            self.line += 1;
        }
        delimiter == self.separator
    }

    /// Reads the remaining cells of the record, and returns at most `max_cell_count` of them.
    pub(super) fn read_record(&mut self, max_cell_count: usize) -> Result<Vec<Cow<'a, [u8]>>, ErrorKind> {
        let mut cells = vec![self.read_cell()?];
        while self.advance() {
            let cell = self.read_cell()?;
            if cells.len() < max_cell_count {
                cells.push(cell);
            }
        }
        Ok(cells)
    }

    pub(super) fn is_cell_end(&self, offset: usize) -> bool {
        self.text.get(offset).is_none_or(|&byte| byte == self.separator || byte == b'\n' || byte == b'\r')
    }

    fn skip_spaces(&mut self) {
        while self.separator != b' ' && self.text.get(self.offset) == Some(&b' ') {
            self.offset += 1;
        }
    }

    /// Reads a quoted cell, or returns `None` if more text follows the closing quote, as in `"Jaws" poster`.
    fn read_quoted_cell(&mut self) -> Result<Option<Cow<'a, [u8]>>, ErrorKind> {
        let line = self.line;
        let Some(close_offset) = find_closing_quote(self.text, self.offset) else {
            bail!("line {line}: a quote opens a cell and never closes; close it, or double it if it is text");
        };
        let inner = &self.text[self.offset + 1..close_offset];
        self.offset = close_offset + 1;
        self.skip_spaces();
        let is_simple = memchr3(b'"', b'\n', b'\r', inner).is_none();
        let line_break_count = if is_simple { 0 } else { count_lines(inner) };
        self.line += line_break_count;
        if !self.is_cell_end(self.offset) {
            if line_break_count > 0 {
                bail!(
                    "line {line}: a quote opens a cell and isn't closed at a cell's end; double it if it is text"
                );
            }
            return Ok(None);
        }
        let inner = inner.trim_ascii();
        Ok(Some(if is_simple { inner.into() } else { unescape_quotes(inner).into() }))
    }
}

fn find_closing_quote(text: &[u8], open_offset: usize) -> Option<usize> {
    let mut offset = open_offset + 1;
    loop {
        offset += memchr(b'"', &text[offset..])?;
        if text.get(offset + 1) != Some(&b'"') {
            return Some(offset);
        }
        offset += 2;
    }
}

fn unescape_quotes(mut inner: &[u8]) -> Vec<u8> {
    let mut cell = Vec::with_capacity(inner.len());
    while let Some(quote) = memchr(b'"', inner) {
        cell.extend_from_slice(&inner[..=quote]);
        inner = &inner[quote + 2..];
    }
    cell.extend_from_slice(inner);
    cell
}

/// Returns the end offset of the last record that is complete regardless of what follows `text`.
pub(super) fn find_last_boundary(text: &[u8], separator: u8) -> Option<usize> {
    // A final CR may be half of a CRLF.
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let opens_cell = |quote: usize| {
        let before = text[..quote].iter().rev().find(|&&byte| byte != b' ' || separator == b' ');
        before.is_none_or(|&byte| byte == separator || byte == b'\n' || byte == b'\r')
    };
    let mut unquoted = Vec::new();
    let mut start = 0;
    let mut offset = 0;
    while let Some(quote) = memchr(b'"', &text[offset..]).map(|distance| offset + distance) {
        offset = quote + 1;
        if opens_cell(quote) {
            unquoted.push(start..quote);
            offset = find_closing_quote(text, quote).map_or(text.len(), |close_offset| close_offset + 1);
            start = offset;
        }
    }
    unquoted.push(start..text.len());
    unquoted.into_iter().rev().find_map(|span| Some(span.start + memrchr2(b'\n', b'\r', &text[span])? + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks every string of seven characters from the grammar's alphabet, followed by a letter.
    #[test]
    fn last_boundary_agrees_with_cursor() {
        let alphabet = *b"a,\" \n\r";
        let mut compared_count = 0;
        for case_index in 0..6_usize.pow(7) {
            let text: Vec<u8> = (0..7)
                .map(|digit_index| alphabet[case_index / 6_usize.pow(digit_index) % 6])
                .chain(*b"a")
                .collect();
            let mut cursor = Cursor { text: &text, offset: 0, line: 1, separator: b',' };
            let mut expected = None;
            let mut is_valid = true;
            while is_valid && !cursor.is_done() {
                expected = (cursor.offset > 0).then_some(cursor.offset);
                is_valid = cursor.read_record(1).is_ok();
            }
            if is_valid {
                assert_eq!(find_last_boundary(&text, b','), expected, "{:?}", String::from_utf8_lossy(&text));
                assert_eq!(cursor.line, 1 + count_lines(&text));
                compared_count += 1;
            }
        }
        assert!(compared_count > 100_000);
    }
}
