//! Selecting a workbook's sheet, and extracting its non-empty cells.

use std::io::Cursor;

use bytes::Bytes;
use calamine::{Cell, Data, DataRef, Reader, SheetType, SheetVisible, Sheets};

use super::archive;
use super::grid::Grid;
use super::markup::Markup;
use crate::error::{ErrorKind, bail};
use crate::formats::decode::{WORKBOOK, decode};
use crate::limits;
use crate::monitor::ReadMonitor;
use crate::names::{fold_case, quote_text};

/// Reads the `requested` sheet, or else the first visible one that holds a table, with a notice if others
/// exist.
pub(super) fn read_sheet(
    bytes: Bytes,
    requested: Option<&str>,
    monitor: &ReadMonitor,
) -> Result<(Grid, Option<String>), ErrorKind> {
    let ods_markups = archive::scan_archive(&bytes, monitor)?;
    let Ok(mut workbook) =
        decode(WORKBOOK, || calamine::open_workbook_auto_from_rs(Cursor::new(bytes.clone())))
    else {
        bail!(
            "it can't be read as a workbook; it may be corrupt, need a password, or be a zip file to unpack"
        );
    };
    let mut sheets = workbook.sheets_metadata().to_vec();
    let sheet_names =
        sheets.iter().take(20).map(|sheet| quote_text(&sheet.name)).collect::<Vec<_>>().join(", ");
    if let Some(requested) = requested {
        let find_by_number = || sheets.get(requested.parse::<usize>().ok()?.checked_sub(1)?);
        let sheet = sheets
            .iter()
            .find(|sheet| fold_case(&sheet.name) == fold_case(requested))
            .or_else(find_by_number);
        let Some(sheet) = sheet.filter(|sheet| sheet.typ == SheetType::WorkSheet) else {
            bail!(
                "--sheet {} matches no sheet of cells; the workbook has {sheet_names}",
                quote_text(requested)
            );
        };
        return Ok((read_grid(&mut workbook, &sheet.name, &bytes, &ods_markups, monitor)?, None));
    }
    sheets.retain(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let mut selected: Option<(Grid, &str)> = None;
    for sheet in &sheets {
        let grid = read_grid(&mut workbook, &sheet.name, &bytes, &ods_markups, monitor)?;
        let height = grid.rows().count();
        let is_table = grid.width > 1 && height > 1;
        if is_table || selected.as_ref().is_none_or(|(best, _)| height > best.rows().count()) {
            selected = Some((grid, &sheet.name));
        }
        if is_table {
            break;
        }
    }
    let Some((grid, name)) = selected else {
        bail!("the workbook has no visible worksheet; choose one of {sheet_names} with --sheet");
    };
    let notice = format!("read the sheet {}; --sheet chooses among {sheet_names}", quote_text(name));
    Ok((grid, (sheets.len() > 1).then_some(notice)))
}

fn read_grid(
    workbook: &mut Sheets<Cursor<Bytes>>,
    name: &str,
    bytes: &[u8],
    ods_markups: &[Markup],
    monitor: &ReadMonitor,
) -> Result<Grid, ErrorKind> {
    let markup = match workbook {
        Sheets::Xlsx(workbook) => Markup {
            merged_ranges: decode(WORKBOOK, || workbook.merge_cells_by_sheet_name(name))?,
            ..Markup::read_xlsx_hidden(bytes, name)?
        },
        Sheets::Xlsb(workbook) => Markup {
            merged_ranges: decode(WORKBOOK, || workbook.merge_cells_by_sheet_name(name))?,
            ..Markup::default()
        },
        Sheets::Xls(workbook) => Markup {
            merged_ranges: decode(WORKBOOK, || workbook.merge_cells_by_sheet_name(name))?,
            ..Markup::default()
        },
        Sheets::Ods(workbook) => {
            let sheet_index = workbook.sheets_metadata().iter().position(|sheet| sheet.name == name);
            sheet_index.and_then(|index| ods_markups.get(index)).cloned().unwrap_or_default()
        }
    };
    match workbook {
        Sheets::Xlsx(workbook) => {
            let mut cells = decode(WORKBOOK, || workbook.worksheet_cells_reader(name))?;
            collect_cells(|| decode(WORKBOOK, || cells.next_cell()), markup, monitor)
        }
        Sheets::Xlsb(workbook) => {
            let mut cells = decode(WORKBOOK, || workbook.worksheet_cells_reader(name))?;
            collect_cells(|| decode(WORKBOOK, || cells.next_cell()), markup, monitor)
        }
        Sheets::Xls(_) | Sheets::Ods(_) => {
            let range = decode(WORKBOOK, || workbook.worksheet_range(name))?;
            let (top, left) = range.start().unwrap_or_default();
            let to_absolute_position = |(row, column, value): (_, _, &Data)| {
                ((top + row as u32, left + column as u32), value.clone())
            };
            Ok(Grid::new(range.used_cells().map(to_absolute_position), markup))
        }
    }
}

/// Collects the cells that `read_cell` yields. Shared strings are measured before each cell gets its copy.
fn collect_cells<'a>(
    mut read_cell: impl FnMut() -> Result<Option<Cell<DataRef<'a>>>, ErrorKind>,
    markup: Markup,
    monitor: &ReadMonitor,
) -> Result<Grid, ErrorKind> {
    let (mut cells, mut shared_string_bytes) = (Vec::new(), 0);
    while let Some(cell) = read_cell()? {
        monitor.check_cancelled()?;
        match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::SharedString(text) => shared_string_bytes += text.len() as u64,
            _ => {}
        }
        limits::check_decompressed_size(shared_string_bytes)?;
        cells.push(cell);
    }
    Ok(Grid::new(
        cells.into_iter().map(|cell| (cell.get_position(), cell.get_value().clone().into())),
        markup,
    ))
}
