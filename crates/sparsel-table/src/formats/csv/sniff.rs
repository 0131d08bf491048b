//! Detection of the separator from the top of a file.

use foldhash::HashMap;
use memchr::memchr;

use super::cursor::Cursor;
use crate::error::{ErrorKind, bail};
use crate::header::{self, SampleRow};
use crate::limits;
use crate::options::{DecimalMark, ReadOptions};
use crate::parse::number;
use crate::raw_table::trim_padding;

/// Examines the complete records in `head`, the top of a file.
pub(super) struct Sniffer<'a> {
    pub(super) head: &'a [u8],
    /// Whether the file ends where `head` does.
    pub(super) is_complete: bool,
    pub(super) options: &'a ReadOptions,
}

impl Sniffer<'_> {
    /// Returns the separator from the options, else from a `sep=;` line, else the one with the most consistent
    /// row width.
    pub(super) fn detect_separator(&self) -> Result<u8, ErrorKind> {
        if let Some(separator) = self.options.separator {
            if !separator.is_ascii() || separator.is_ascii_alphanumeric() || "\"\r\n.+-".contains(separator) {
                bail!(
                    "--separator {separator:?} can't separate cells; use a character such as , ; | or a tab"
                );
            }
            return Ok(separator as u8);
        }
        if let Some(declared) = self.parse_declared_separator() {
            return Ok(declared);
        }
        // On a tie the later one wins: commas often occur within cells, and tabs seldom do.
        let scored = b",|;\t".map(|separator| (self.score_separator(separator), separator));
        Ok(match scored.into_iter().max_by_key(|&(score, _)| score) {
            Some((1.., separator)) => separator,
            _ if self.is_space_separated() => b' ',
            _ => b',',
        })
    }

    /// Returns the rows that may be the header or data, with any undecodable bytes replaced.
    pub(super) fn sample_rows(&self, separator: u8) -> Result<Vec<SampleRow>, ErrorKind> {
        let mut cursor = self.create_cursor(separator);
        let first_line = self
            .options
            .header_line
            .unwrap_or(0)
            .max(1 + usize::from(self.parse_declared_separator().is_some()));
        let mut first_error = None;
        let next_row = || {
            let number = (!cursor.is_done()).then_some(cursor.line)?;
            let cells = cursor
                .read_record(limits::MAX_COLUMNS + 1)
                .map_err(|error| first_error = Some(error))
                .ok()?;
            let cells =
                cells.iter().map(|cell| trim_padding(&String::from_utf8_lossy(cell)).to_owned()).collect();
            (self.is_complete || !cursor.is_done()).then_some(SampleRow { number, cells })
        };
        let is_included =
            |row: &SampleRow| row.number >= first_line && !self.options.skip_lines.contains(&row.number);
        let sample = header::sample_rows(std::iter::from_fn(next_row).filter(is_included));
        match first_error {
            // If some rows were sampled, a later unbalanced quote is reported when its line is parsed.
            Some(error) if sample.is_empty() => Err(error),
            _ if sample.is_empty() && self.head.len() > limits::MAX_LINE_BYTES => {
                Err(limits::long_line_error(first_line))
            }
            _ if sample.is_empty() && !self.is_complete => {
                bail!("its first lines are all empty; say where the names are with --header-line")
            }
            _ => Ok(sample),
        }
    }

    /// Returns a cursor at the first line of data.
    pub(super) fn skip_header(&self, header_line: usize, separator: u8) -> Result<Cursor<'_>, ErrorKind> {
        let mut cursor = self.create_cursor(separator);
        while !cursor.is_done()
            && cursor.line <= header_line.max(usize::from(self.parse_declared_separator().is_some()))
        {
            cursor.read_record(1)?;
        }
        Ok(cursor)
    }

    fn create_cursor(&self, separator: u8) -> Cursor<'_> {
        Cursor { text: self.head, offset: 0, line: 1, separator }
    }

    fn parse_declared_separator(&self) -> Option<u8> {
        match self.head {
            [b's', b'e', b'p', b'=', separator @ (b',' | b';' | b'|' | b'\t'), b'\r' | b'\n', ..] => {
                Some(*separator)
            }
            _ => None,
        }
    }

    /// Returns the number of cells in each of the first lines that aren't blank or comments.
    fn measure_widths(&self, separator: u8) -> Vec<usize> {
        let mut cursor = self.create_cursor(separator);
        let mut widths = Vec::new();
        let mut cell_count = 0;
        while widths.len() < 50 && (cell_count < 2_000 || widths.len() < 3) && !cursor.is_done() {
            let line = cursor.line;
            let Ok(record) = cursor.read_record(limits::MAX_COLUMNS + 1) else {
                break;
            };
            let is_comment = record.len() == 1 && record[0].first().is_none_or(|&byte| byte == b'#');
            let is_truncated = cursor.is_done() && !self.is_complete;
            if !is_comment && !is_truncated && line >= self.options.header_line.unwrap_or(0) {
                cell_count += record.len();
                widths.push(record.len());
            }
        }
        widths
    }

    /// Returns the fraction of lines, in thousandths, that `separator` splits into the most frequent width
    /// above one.
    fn score_separator(&self, separator: u8) -> usize {
        if memchr(separator, self.head).is_none() {
            return 0;
        }
        let widths = self.measure_widths(separator);
        let mut line_count_by_width = HashMap::default();
        for &width in widths.iter().filter(|&&width| width > 1) {
            *line_count_by_width.entry(width).or_insert(0) += 1;
        }
        let split_line_count: usize = line_count_by_width.values().sum();
        let consistent_line_count = line_count_by_width.into_values().max().unwrap_or(0);
        // A separator that few lines have is part of the text of a single column.
        if 3 * split_line_count < widths.len() {
            0
        } else {
            1000 * consistent_line_count / widths.len().max(1)
        }
    }

    /// Whether single spaces separate names and numbers, as R's `write.table` and NumPy's `savetxt` do.
    fn is_space_separated(&self) -> bool {
        let sample = self.sample_rows(b' ').unwrap_or_default();
        let [names, body @ ..] = sample.as_slice() else {
            return false;
        };
        let is_number =
            |cell: &String| number::parse_plain(cell.as_bytes(), Some(DecimalMark::Point)).is_some();
        let is_consistent = |row: &SampleRow| {
            row.cells.len() == body[0].cells.len()
                && row.cells.len().abs_diff(names.cells.len()) <= 1
                && row.cells.iter().any(is_number)
        };
        names.cells.len() > 1 && !body.is_empty() && body.iter().all(is_consistent)
    }
}
