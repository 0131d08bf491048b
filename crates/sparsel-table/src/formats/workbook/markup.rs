//! The merged and hidden cells of a sheet, which cell values don't indicate.

use std::io::{BufReader, Cursor};
use std::ops::RangeInclusive;

use calamine::Dimensions;
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::error::ErrorKind;
use crate::formats::decode::{WORKBOOK, decode};

/// Rows and columns are counted from 0, and the hidden ones are in increasing order.
#[derive(Clone, Default)]
pub(super) struct Markup {
    pub(super) merged_ranges: Vec<Dimensions>,
    pub(super) hidden_rows: Vec<RangeInclusive<u32>>,
    pub(super) hidden_columns: Vec<RangeInclusive<u32>>,
}

impl Markup {
    /// Reads the hidden rows and columns of a sheet of an `.xlsx` file, which the library doesn't report.
    pub(super) fn read_xlsx_hidden(bytes: &[u8], sheet_name: &str) -> Result<Self, ErrorKind> {
        let mut archive = decode(WORKBOOK, || ZipArchive::new(Cursor::new(bytes)))?;
        let mut relationship_id = None;
        visit_elements(&mut archive, "xl/workbook.xml", |tag| {
            if tag.local_name().as_ref() == "sheet"
                && get_attribute(tag, "name").as_deref() == Some(sheet_name)
            {
                relationship_id = get_attribute(tag, "id");
            }
        })?;
        let mut path = String::new();
        visit_elements(&mut archive, "xl/_rels/workbook.xml.rels", |tag| {
            if get_attribute(tag, "Id") == relationship_id
                && let Some(target) = get_attribute(tag, "Target")
            {
                path = target.strip_prefix('/').map_or_else(|| format!("xl/{target}"), str::to_owned);
            }
        })?;
        let mut markup = Self::default();
        visit_elements(&mut archive, &path, |tag| {
            let (ranges, bounds) = match tag.local_name().as_ref() {
                "row" => (&mut markup.hidden_rows, ["r", "r"]),
                "col" => (&mut markup.hidden_columns, ["min", "max"]),
                _ => return,
            };
            let parse_index = |name| get_attribute(tag, name)?.parse::<u32>().ok()?.checked_sub(1);
            if matches!(get_attribute(tag, "hidden").as_deref(), Some("1" | "true"))
                && let [Some(first), Some(last)] = bounds.map(parse_index)
            {
                ranges.push(first..=last);
            }
        })?;
        Ok(markup)
    }
}

/// Whether one of the sorted `ranges` contains `index`.
pub(super) fn contains_index(ranges: &[RangeInclusive<u32>], index: u32) -> bool {
    ranges
        .get(ranges.partition_point(|range| *range.end() < index))
        .is_some_and(|range| range.contains(&index))
}

/// Returns the value of the attribute with this local name.
pub(super) fn get_attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let attribute =
        tag.attributes().flatten().find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// Calls `visit` with each element of the archive's member at `path`, if it has one.
fn visit_elements(
    archive: &mut ZipArchive<Cursor<&[u8]>>,
    path: &str,
    mut visit: impl FnMut(&BytesStart),
) -> Result<(), ErrorKind> {
    let Ok(member) = archive.by_name(path) else { return Ok(()) };
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(member));
    reader.config_mut().check_end_names = false;
    let mut buffer = Vec::new();
    decode(WORKBOOK, || -> quick_xml::Result<()> {
        loop {
            buffer.clear();
            match reader.read_event_into(&mut buffer)? {
                Event::Start(tag) | Event::Empty(tag) => visit(&tag),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    })
}
