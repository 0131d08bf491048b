//! A scan of a zipped workbook, before the library that reads it decompresses it in memory.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use calamine::Dimensions;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::markup::{Markup, get_attribute};
use crate::error::{ErrorKind, bail};
use crate::formats::decode::{WORKBOOK, decode};
use crate::limits;
use crate::monitor::ReadMonitor;

/// The bytes that the library allocates for each cell in the bounding box of an OpenDocument sheet's values.
const ODS_CELL_BYTES: f64 = 32.0;

/// Rejects a zip file whose decompressed size exceeds the limit. Returns the markup of each OpenDocument sheet,
/// which the library doesn't report.
pub(super) fn scan_archive(bytes: &[u8], monitor: &ReadMonitor) -> Result<Vec<Markup>, ErrorKind> {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else {
        return Ok(Vec::new());
    };
    let mut total_bytes = 0_u64;
    for member_index in 0..archive.len() {
        monitor.check_cancelled()?;
        let mut member = decode(WORKBOOK, || archive.by_index(member_index))?;
        let declared_bytes = member.size();
        total_bytes = total_bytes.saturating_add(declared_bytes);
        limits::check_decompressed_size(total_bytes)?;
        if io::copy(&mut member.by_ref().take(declared_bytes + 1), &mut io::sink())? > declared_bytes {
            bail!("it unpacks to more than it says, so the file is corrupt");
        }
    }
    let Ok(sheets) = archive.by_name("content.xml") else {
        return Ok(Vec::new());
    };
    let (expanded_bytes, markups) = decode(WORKBOOK, || scan_ods_sheets(BufReader::new(sheets)))?;
    limits::check_decompressed_size(expanded_bytes as u64)?;
    Ok(markups)
}

/// Returns the size of OpenDocument sheets once repeated rows and cells are expanded, and their markup.
fn scan_ods_sheets(sheets: impl BufRead) -> quick_xml::Result<(f64, Vec<Markup>)> {
    let mut reader = quick_xml::Reader::from_reader(sheets);
    let mut buffer = Vec::new();
    let mut inner_buffer = Vec::new();
    reader.config_mut().expand_empty_elements = true;
    // The last row and column so far.
    let (mut row, mut column) = (0.0_f64, 0.0_f64);
    // The last row and column that hold a value.
    let (mut height, mut width) = (0.0_f64, 0.0_f64);
    let mut row_repeat_count = 0.0;
    let mut bytes = 0.0;
    let mut sheet_markups = Vec::new();
    let mut markup = Markup::default();
    let mut declared_columns = 0.0;
    loop {
        buffer.clear();
        let start = reader.buffer_position();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) if tag.local_name().as_ref() == "table-row" => {
                row_repeat_count = parse_count(&tag, "table:number-rows-repeated");
                if is_hidden(&tag) {
                    markup.hidden_rows.push(row as u32..=(row + row_repeat_count - 1.0) as u32);
                }
                (row, column) = (row + row_repeat_count, 0.0);
            }
            Event::Start(tag) if tag.local_name().as_ref() == "table-column" => {
                let first = declared_columns;
                declared_columns += parse_count(&tag, "table:number-columns-repeated");
                if is_hidden(&tag) {
                    markup.hidden_columns.push(first as u32..=(declared_columns - 1.0) as u32);
                }
            }
            Event::Start(tag) if tag.local_name().as_ref().ends_with("table-cell") => {
                let cell_repeat_count = parse_count(&tag, "table:number-columns-repeated");
                let row_span = parse_count(&tag, "table:number-rows-spanned");
                let column_span = parse_count(&tag, "table:number-columns-spanned");
                if row_span * column_span > 1.0 {
                    let top = row - row_repeat_count;
                    let end = ((top + row_span - 1.0) as u32, (column + column_span - 1.0) as u32);
                    markup.merged_ranges.push(Dimensions::new((top as u32, column as u32), end));
                }
                column += cell_repeat_count;
                reader.read_to_end_into(tag.name(), &mut inner_buffer)?;
                let holds_value = |key: &str| key.starts_with("office:") || key == "table:formula";
                if tag.attributes().flatten().any(|attribute| holds_value(attribute.key.as_ref())) {
                    (height, width) = (row, width.max(column));
                    bytes += row_repeat_count * cell_repeat_count * (reader.buffer_position() - start) as f64;
                }
            }
            Event::End(tag) if tag.local_name().as_ref() == "table" => {
                bytes += ODS_CELL_BYTES * height * width;
                sheet_markups.push(std::mem::take(&mut markup));
                declared_columns = 0.0;
                (row, height, width) = (0.0, 0.0, 0.0);
            }
            Event::Eof => return Ok((bytes, sheet_markups)),
            _ => {}
        }
    }
}

fn is_hidden(tag: &BytesStart) -> bool {
    get_attribute(tag, "visibility").is_some_and(|visibility| visibility != "visible")
}

fn parse_count(tag: &BytesStart, name: &str) -> f64 {
    let attribute = tag.try_get_attribute(name).ok().flatten();
    attribute.and_then(|attribute| attribute.value.parse::<u64>().ok()).unwrap_or(1) as f64
}
