//! Delimited text, read block by block and parsed in parallel.
//!
//! Each thread in turn splits the next block off the stream at a record boundary, and parses it while it is
//! still in that thread's cache. So gzip, pipes and other encodings take the same path as a plain file.

mod cursor;
mod blocks;
mod parser;
mod sniff;

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use rayon::prelude::*;

use self::blocks::BlockReader;
use self::parser::{Field, ParsedBlock, Parser};
use super::input::{TextInput, count_lines};
use super::source::{Source, compute_ranks};
use crate::convert::{self, DecimalMarkVotes};
use crate::error::ErrorKind;
use crate::header::{Header, HeaderLayout, SampleRow};
use crate::locations::RowNumbering;
use crate::names::quote_text;
use crate::options::{DecimalMark, ReadOptions};
use crate::parse::number::{self, DecimalMarkHint};
use crate::plan::ColumnPlan;
use crate::raw_table::{RawBlock, RawTable};
use crate::repeated_header;
use crate::table::Kind;

/// Blocks in one call of `append_rows`. It is fixed, so chunks don't depend on the number of threads.
const BLOCKS_PER_APPEND: usize = 64;

pub(super) struct CsvSource {
    header: Header,
    /// Each field's decimal mark, if the sampled rows determine it.
    decimal_marks: Vec<Option<DecimalMark>>,
    row_count: Option<usize>,
    numbering: RowNumbering,
    parser: Parser,
    /// The index of each column of the raw table among the selected fields.
    positions: Vec<usize>,
    blocks: BlockReader,
    /// The line numbers of the repeated headers so far, and of the empty records since the last row.
    repeated_headers: Vec<usize>,
    pending_empty_records: Vec<usize>,
}

impl CsvSource {
    pub(super) fn open(
        text: TextInput,
        part: Option<Arc<str>>,
        options: &ReadOptions,
    ) -> Result<Self, ErrorKind> {
        let sniffer = sniff::Sniffer { head: &text.head, is_complete: text.rest.is_none(), options };
        let separator = sniffer.detect_separator()?;
        let sample = sniffer.sample_rows(separator)?;
        let mut layout = HeaderLayout::find(&sample, options.header_line, "line")?;
        if starts_with_row_names(&layout) {
            layout.names.insert(0, String::new());
            layout
                .notices
                .push("the header is one name short, so the first column is taken for row names".to_owned());
        }
        let body = layout.body;
        let has_data = |field| body.iter().any(|row| !row.cell(field).is_empty());
        let mut header = layout.build_header(layout.names.len(), has_data)?;
        let width = header.fields.last().map_or(0, |last| last + 1);
        let marks = infer_field_marks(body, width, separator, &mut header, options);

        let cursor = sniffer.skip_header(layout.header_number, separator)?;
        let data_offset = cursor.offset;
        let line = cursor.line;
        let (preamble, rest) = text.head.split_at(data_offset);
        parser::decode_utf8(preamble, layout.header_number, text.is_transcoded)?;
        if header.names.iter().any(|name| name.contains('\0')) {
            return Err(parser::encoding_error(layout.header_number, text.is_transcoded));
        }
        let row_count = text.scale.map(|scale| {
            let bytes = scale * text.head.len() as f64 - data_offset as f64;
            let line_count = (count_lines(rest) + 1) as f64 * bytes / rest.len().max(1) as f64;
            (line_count / estimate_lines_per_row(body)) as usize
        });
        let mut fields = vec![Field::Unnamed; width];
        for &field in &header.fields {
            fields[field] = Field::Skip;
        }
        let mut skip_lines = options.skip_lines.clone();
        skip_lines.sort_unstable();
        let parser = Parser {
            separator,
            fields,
            skip_lines,
            is_transcoded: text.is_transcoded,
            header_cells: layout.distinctive_cells.map(<[String]>::to_vec),
            keep_empty_records: options.keep_empty_records,
        };
        let blocks = BlockReader::new(text.into_stream(data_offset), line, separator);
        let numbering = RowNumbering { unit: "line", part };
        Ok(Self {
            header,
            decimal_marks: marks,
            row_count,
            numbering,
            parser,
            positions: Vec::new(),
            blocks,
            repeated_headers: Vec::new(),
            pending_empty_records: Vec::new(),
        })
    }

    /// Returns the rows of consecutive blocks, with the empty records that precede another row.
    fn join_blocks(&mut self, parsed_blocks: Vec<ParsedBlock>) -> Vec<RawBlock> {
        let mut blocks = Vec::new();
        for ParsedBlock { block, repeated_headers, trailing_empty_records } in parsed_blocks {
            if !block.row_numbers.is_empty() && !self.pending_empty_records.is_empty() {
                let line_numbers = std::mem::take(&mut self.pending_empty_records);
                blocks.push(RawBlock::from_empty_rows(line_numbers, self.positions.len()));
            }
            blocks.push(block);
            self.repeated_headers.extend(repeated_headers);
            self.pending_empty_records.extend(trailing_empty_records);
        }
        blocks
    }

    fn format_notices(&self) -> impl Iterator<Item = String> {
        let trailing = self.pending_empty_records.first().map(|&line| {
            format!(
                "left out the empty records that end the file, from {}",
                self.numbering.format_location(line)
            )
        });
        repeated_header::format_notice(&self.repeated_headers, &self.numbering).into_iter().chain(trailing)
    }
}

impl Source for CsvSource {
    fn header(&self) -> &Header {
        &self.header
    }

    fn row_count(&self) -> Option<usize> {
        self.row_count
    }

    fn select_fields(&mut self, fields: &[usize], plans: &mut [ColumnPlan]) -> Result<(), ErrorKind> {
        let separator = self.parser.separator;
        for (&field, plan) in fields.iter().zip(plans) {
            plan.decimal_mark = plan.decimal_mark.or(self.decimal_marks[field]);
            plan.point_may_be_thousands_separator = separator == b';';
            let is_text = plan.forced_kind == Some(Kind::Text);
            self.parser.fields[field] =
                if is_text { Field::Text } else { Field::new_number(plan.decimal_mark, separator) };
        }
        self.positions = compute_ranks(fields);
        Ok(())
    }

    fn append_rows(&mut self, raw_table: &mut RawTable, _: &[ColumnPlan]) -> Result<bool, ErrorKind> {
        let blocks = Mutex::new(&mut self.blocks);
        let parser = &self.parser;
        let parse_next = |_| {
            let mut blocks = blocks.lock().unwrap_or_else(PoisonError::into_inner);
            let line = blocks.line;
            let text = blocks.read_block().transpose()?;
            drop(blocks);
            Some((line, text.and_then(|text| parser.parse_block(&text, line))))
        };
        let mut parsed: Vec<_> =
            (0..BLOCKS_PER_APPEND).into_par_iter().with_max_len(1).filter_map(parse_next).collect();
        parsed.sort_by_key(|&(line, _)| line);
        let parsed: Vec<_> = parsed.into_iter().map(|(_, block)| block).collect::<Result<_, _>>()?;
        raw_table.append(&self.join_blocks(parsed), &self.positions, &self.numbering)?;
        if self.blocks.has_ended() {
            raw_table.notices.extend(self.format_notices());
        }
        Ok(!self.blocks.has_ended())
    }
}

/// Returns the mean lines per row, which exceeds 1 if cells have line breaks or blank lines separate rows.
fn estimate_lines_per_row(rows: &[SampleRow]) -> f64 {
    match rows {
        [first, .., last] => (last.number - first.number) as f64 / (rows.len() - 1) as f64,
        _ => 1.0,
    }
}

/// Whether every row has one cell more than the header, and a unique first cell, as in R's `write.table`.
fn starts_with_row_names(HeaderLayout { names, body, .. }: &HeaderLayout) -> bool {
    let row_names: HashSet<_> = body.iter().map(|row| row.cell(0)).collect();
    body.iter().all(|row| row.cells.len() == names.len() + 1)
        && body.iter().any(|row| !row.cell(names.len()).is_empty())
        && row_names.len() == body.len()
}

/// Infers each field's decimal mark. If `separator` is a comma, the default is a point.
fn infer_field_marks(
    body: &[SampleRow],
    width: usize,
    separator: u8,
    header: &mut Header,
    options: &ReadOptions,
) -> Vec<Option<DecimalMark>> {
    let cells = || body.iter().flat_map(|row| &row.cells);
    if options.decimal.is_some() || (separator == b',' && !cells().any(|cell| cell.contains(','))) {
        return vec![options.decimal.or(Some(DecimalMark::Point)); width];
    }
    let votes: Vec<_> = (0..width)
        .map(|field| DecimalMarkVotes::from_cells(body.iter().map(|row| row.cell(field))))
        .collect();
    let mut marks = convert::infer_decimal_marks(&votes);
    if separator == b',' {
        let unresolved_fields = (0..width).filter(|&field| marks[field].is_none());
        let mut unresolved_cells =
            unresolved_fields.flat_map(|field| body.iter().map(move |row| row.cell(field)));
        if let Some(cell) = unresolved_cells.find(|cell| {
            cell.contains(',') && number::find_mark_hint(cell) == Some(DecimalMarkHint::Ambiguous)
        }) {
            let cell = quote_text(cell);
            header.notices.push(format!(
                "the comma in {cell} is taken to mark thousands; if not, pass --decimal comma"
            ));
        }
        for mark in &mut marks {
            *mark = mark.or(Some(DecimalMark::Point));
        }
    }
    marks
}
