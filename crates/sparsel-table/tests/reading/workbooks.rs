//! Excel workbooks.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{Cursor, Write};

use sparsel_table::{Error, limits};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::monitoring::{create_cancelled_monitor, read_with_monitor};
use crate::mutations::check_mutations;
use crate::support::*;

/// [`HOUSES`] in the notation of [`build_workbook`].
const HOUSES_SHEET: &str = "\
town|area|price|sold|garden
Leeds|81.5|215000|@45322|TRUE
York|120|1250000|@45324|FALSE
Hull|#N/A|98000|@45366|TRUE
York|64.25|187500|@45383|
Leeds|99|305000|@45432|FALSE
";

/// Builds an `.xlsx` file of named sheets, whose cells are separated by `|`. `@` marks a date, `'` forces text,
/// and `&` is a long shared string. Lines that start with `<` are XML to follow the cells, and a row that
/// starts with `~` is hidden.
fn build_workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut members = Vec::new();
    let mut add = |name: &str, xml: &str| members.push((name.to_owned(), xml.to_owned()));
    let mut sheets_xml = String::new();
    let mut relationships_xml = String::new();
    for (id, (name, rows)) in (1..).zip(sheets) {
        write!(sheets_xml, r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#).unwrap();
        write!(
            relationships_xml,
            r#"<Relationship Id="r{id}" Type="{RELATIONS}/worksheet" Target="worksheets/{id}.xml"/>"#
        )
        .unwrap();
        add(&format!("xl/worksheets/{id}.xml"), &format_worksheet_xml(rows));
    }
    let root =
        format!(r#"<Relationship Id="r" Type="{RELATIONS}/officeDocument" Target="xl/workbook.xml"/>"#);
    add("_rels/.rels", &format!("<Relationships>{root}</Relationships>"));
    add(
        "xl/workbook.xml",
        &format!(r#"<workbook xmlns:r="{RELATIONS}"><sheets>{sheets_xml}</sheets></workbook>"#),
    );
    add("xl/_rels/workbook.xml.rels", &format!("<Relationships>{relationships_xml}</Relationships>"));
    add(
        "xl/styles.xml",
        r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#,
    );
    add("xl/sharedStrings.xml", &format!("<sst><si><t>{}</t></si></sst>", "x".repeat(8_000)));
    build_zip(members.iter().map(|(name, xml)| (name.as_str(), xml.as_str())))
}

/// Builds a zip file from the name and text of each member.
fn build_zip<'a>(members: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in members {
        archive
            .start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored))
            .unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn format_worksheet_xml(rows: &str) -> String {
    let mut xml = String::new();
    let (markup, rows): (Vec<_>, Vec<_>) = rows.lines().partition(|line| line.starts_with('<'));
    for (number, row) in (1..).zip(rows).filter(|(_, row)| !row.is_empty()) {
        let cells: String = row.trim_start_matches('~').split('|').map(format_cell_xml).collect();
        let hidden = if row.starts_with('~') { r#" hidden="1""# } else { "" };
        write!(xml, r#"<row r="{number}"{hidden}>{cells}</row>"#).unwrap();
    }
    format!("<worksheet><sheetData>{xml}</sheetData>{}</worksheet>", markup.concat())
}

fn format_cell_xml(text: &str) -> String {
    match text {
        "" => "<c/>".to_owned(),
        "&" => r#"<c t="s"><v>0</v></c>"#.to_owned(),
        "TRUE" | "FALSE" => format!(r#"<c t="b"><v>{}</v></c>"#, u8::from(text == "TRUE")),
        _ if text.starts_with('#') => format!(r#"<c t="e"><v>{text}</v></c>"#),
        _ if text.starts_with('@') => format!(r#"<c s="1"><v>{}</v></c>"#, &text[1..]),
        _ if text.parse::<f64>().is_ok() => format!("<c><v>{text}</v></c>"),
        _ => format!(r#"<c t="inlineStr"><is><t>{}</t></is></c>"#, text.trim_start_matches('\'')),
    }
}

fn build_single_sheet(rows: &str) -> Vec<u8> {
    build_workbook(&[("Sales", rows)])
}

#[test]
fn worksheet_matches_csv() {
    assert_equals_houses(read_bytes(build_single_sheet(HOUSES_SHEET)));
}

#[test]
fn titles_margins_and_empty_rows_are_ignored() {
    assert_equals_houses(read_bytes(build_single_sheet(&format!(
        "Sales in 2024\nRegion|North\n\n{HOUSES_SHEET}"
    ))));
    assert_equals_houses(read_bytes(build_single_sheet(&format!(
        "Sales\n{}",
        format!("\n{HOUSES_SHEET}").replace('\n', "\n\n||")
    ))));
}

#[test]
fn numbers_and_dates_stored_as_text_are_parsed() {
    let rows = HOUSES_SHEET
        .replace("81.5", "'81,5")
        .replace("1250000", "£1,250,000")
        .replace("@45322", "31/01/2024");
    assert_equals_houses(read_bytes(build_single_sheet(&rows.replace("120", "' 120 "))));
}

#[test]
fn error_names_row_of_units_totals_or_text() {
    let units = build_single_sheet(&HOUSES_SHEET.replacen('\n', "\n|m²|GBP||\n", 1));
    assert_bad_input(read_bytes(&units), &["row 2", "--skip-lines 2"]);
    assert_equals_houses(read_with_options(&units, |options| options.skip_lines = vec![2]));
    assert_bad_input(
        read_bytes(build_single_sheet(&format!("{HOUSES_SHEET}\nTotal||2055500\n"))),
        &["row 8", "totals"],
    );
    assert_bad_input(
        read_bytes(build_single_sheet(&HOUSES_SHEET.replace("98000", "ask"))),
        &["row 4", "price", "ask"],
    );
}

#[test]
fn first_sheet_with_table_is_default() {
    let workbook = build_workbook(&[("Notes", "Read me"), ("Sales", HOUSES_SHEET), ("Rents", "a|b\n1|2")]);
    assert!(read_bytes(&workbook).unwrap().notices[0].contains("--sheet"));
    assert_equals_houses(read_bytes(&workbook));
    let read_sheet =
        |name: &str| read_with_options(&workbook, |options| options.sheet = Some(name.to_owned()));
    assert_eq!(read_sheet("rents").unwrap().header, ["a", "b"]);
    assert_equals_houses(read_sheet("2"));
    assert_bad_input(read_sheet("Lets"), &["--sheet", "Rents"]);
    assert_bad_input(read_with_options(HOUSES, |options| options.sheet = Some("1".into())), &["--sheet"]);
}

#[test]
fn truncated_workbook_is_rejected() {
    assert_bad_input(read_bytes(&build_single_sheet(HOUSES_SHEET)[..500]), &["workbook", "corrupt"]);
}

fn build_merged_sheet(rows: &str, ranges: &[&str]) -> Vec<u8> {
    let ranges: String = ranges.iter().map(|range| format!(r#"<mergeCell ref="{range}"/>"#)).collect();
    build_single_sheet(&format!("{rows}\n<mergeCells>{ranges}</mergeCells>"))
}

#[test]
fn merged_cell_fills_its_range() {
    let rows = "|Harvest\n|farm|spring|autumn\n|Ash|1|2\n||3|\n|stale|5|6\n|Elm||8\n||9|10";
    let table = read_bytes(build_merged_sheet(rows, &["B1:D1", "B3:B5", "C4:D4", "B6:B1000"])).unwrap();
    assert_eq!(table.header, ["farm", "spring", "autumn"]);
    assert_eq!(get_labels(&table, "farm"), ["Ash", "Ash", "Ash", "Elm", "Elm"]);
    assert_eq!(get_labels(&table, "spring"), ["1", "3", "5", "", "9"]);
    assert_eq!(get_numbers(&table, "autumn"), [2.0, 3.0, 6.0, 8.0, 10.0]);
}

#[test]
fn two_row_merged_header_uses_lower_names() {
    let rows = "farm|Yield||rain\n|spring|autumn|\nAsh|1|2|70\nElm|3|4|80\nOak|5|7|75";
    let table = read_bytes(build_merged_sheet(rows, &["A1:A2", "B1:C1", "D1:D2"])).unwrap();
    assert_eq!(table.header, ["farm", "spring", "autumn", "rain"]);
    assert_eq!(table.row_count, 3);
}

#[test]
fn overlapping_merged_ranges_are_rejected() {
    assert_bad_input(read_bytes(build_merged_sheet(HOUSES_SHEET, &["A2:A6"; 50])), &["overlap"]);
}

#[test]
fn opendocument_merged_and_hidden_cells_are_found() {
    let number = |value| format!(r#"<table:table-cell office:value-type="float" office:value="{value}"/>"#);
    let text = |value, span| {
        format!(
            r#"<table:table-cell office:value-type="string" table:number-rows-spanned="{span}"><text:p>{value}</text:p></table:table-cell>"#
        )
    };
    let rows = [
        ("visible", text("farm", 1) + &text("tons", 1)),
        ("visible", text("Ash", 2) + &number(4)),
        ("collapse", format!("<table:covered-table-cell/>{}", number(6))),
        ("visible", text("Elm", 1) + &number(5)),
    ];
    let rows = rows.map(|(visibility, cells)| {
        format!(r#"<table:table-row table:visibility="{visibility}">{cells}</table:table-row>"#)
    });
    let content = format!(
        r#"<office:document-content><table:table table:name="A">{}</table:table></office:document-content>"#,
        rows.concat()
    );
    let table = read_bytes(build_zip([
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &content),
    ]))
    .unwrap();
    assert_eq!(get_labels(&table, "farm"), ["Ash", "Ash", "Elm"]);
    assert!(table.notices[0].starts_with("row 3 is hidden"), "{:?}", table.notices);
}

#[test]
fn hidden_rows_and_columns_are_read_with_notices() {
    let columns = r#"<cols><col min="2" max="2" width="9"/><col min="3" max="3" hidden="1"/></cols>"#;
    let table = read_bytes(build_single_sheet(&(HOUSES_SHEET.replace("York", "~York") + columns)));
    let notices = table.as_ref().unwrap().notices.clone();
    assert!(notices[0].starts_with("row 3 and 1 more are hidden"), "{notices:?}");
    assert!(notices[1].starts_with("column \"price\" is hidden"), "{notices:?}");
    assert_equals_houses(table);
}

#[test]
fn subtotal_rows_are_rejected() {
    let workbook = build_single_sheet(
        "farm|tons\nAsh|1\nAsh|2.5\nAsh Total|3.5\nElm|4\nElm|5\nElm Total|9\nGrand Total|12.5",
    );
    assert_bad_input(read_bytes(&workbook), &["row 4", "subtotals", "--skip-lines 4,7,8"]);
    assert_eq!(
        read_with_options(&workbook, |options| options.skip_lines = vec![4, 7, 8]).unwrap().row_count,
        4
    );
    assert_eq!(read_with_options(&workbook, |options| options.keep_last_row = true).unwrap().row_count, 7);
    let products =
        build_single_sheet("item|tons\nAsh|1\nElm|2\nTotal care|4\nAsh|4\nElm|5\nTotal care|8\nAsh|2");
    assert_eq!(read_bytes(products).unwrap().row_count, 7);
}

#[test]
fn repeated_header_row_is_skipped() {
    let table =
        read_bytes(build_single_sheet(&HOUSES_SHEET.replace("Hull", "town|area|price|sold|garden\nHull")));
    assert_eq!(table.as_ref().unwrap().notices, ["left out row 4, which repeats the header"]);
    assert_equals_houses(table);
}

#[test]
fn keep_empty_records_keeps_interior_rows() {
    let workbook = build_merged_sheet("farm|tons\n\nAsh|1\n\nElm|2\n|\n|", &["A1:A2", "B1:B2"]);
    let table = read_with_options(workbook, |options| options.keep_empty_records = true).unwrap();
    assert_eq!(get_labels(&table, "tons"), ["1", "", "2"]);
}

#[test]
fn read_can_be_cancelled() {
    assert!(matches!(
        read_with_monitor(build_single_sheet(HOUSES_SHEET), &create_cancelled_monitor()),
        Err(Error::Cancelled)
    ));
}

#[test]
fn mutated_cells_never_panic() {
    check_mutations(HOUSES_SHEET, "area", |bytes| build_single_sheet(&String::from_utf8_lossy(&bytes)));
}

#[test]
fn cell_size_is_limited() {
    let cell = "x".repeat(limits::MAX_CELL_BYTES + 1);
    assert_bad_input(read_bytes(build_single_sheet(&format!("a|b\n{cell}|1"))), &["row 2", "16 MiB"]);
}

#[test]
fn decompressed_size_is_limited() {
    let mut workbook = build_workbook(&[("Sales", HOUSES_SHEET)]);
    let temp_file = write_temp_file(&workbook);
    File::options()
        .write(true)
        .open(&temp_file.path)
        .unwrap()
        .set_len(limits::MAX_DECOMPRESSED_BYTES + 1)
        .unwrap();
    assert_bad_input(sparsel_table::read(&temp_file.path, &Default::default()), &["2 GiB"]);

    // A zip file's central directory stores each member's uncompressed size at offset 24 of its entry.
    let entry = workbook.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    // Programs that write a zip file in one pass, such as LibreOffice, set this flag.
    workbook[entry + 8] |= 8;
    for (size, message) in [(3_u32 << 30, "2 GiB"), (1, "corrupt")] {
        workbook[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
        assert_bad_input(read_bytes(&workbook), &[message]);
    }
}

#[test]
fn shared_string_expansion_is_limited() {
    let rows = |count| format!("a|b\n{}", "&|1\n".repeat(count));
    assert_eq!(read_bytes(build_workbook(&[("Sales", &rows(3))])).unwrap().row_count, 3);
    assert_bad_input(read_bytes(build_workbook(&[("Sales", &rows(300_000))])), &["2 GiB"]);
}

#[test]
fn opendocument_repeat_expansion_is_limited() {
    let read_repeated = |rows: usize, columns: usize| {
        let content = format!(
            r#"<office:document-content><table:table table:name="Sales">
            <table:table-row table:number-rows-repeated="{rows}"><table:table-cell office:value-type="float"
             office:value="7" table:number-columns-repeated="{columns}"/></table:table-row>
            <table:table-row table:number-rows-repeated="1000000"><table:table-cell
             table:number-columns-repeated="16384"/></table:table-row></table:table></office:document-content>"#
        );
        let mime_type = "application/vnd.oasis.opendocument.spreadsheet";
        let workbook = build_zip([
            ("mimetype", mime_type),
            ("META-INF/manifest.xml", "<manifest/>"),
            ("content.xml", &content),
        ]);
        read_with_options(workbook, |options| options.header_line = Some(0))
    };
    assert_eq!(get_numbers(&read_repeated(3, 2).unwrap(), "column 2"), [7.0; 3]);
    assert_bad_input(read_repeated(10_000, 9_000), &["2 GiB"]);
}

#[test]
fn cell_count_is_limited() {
    let build_with_distant_cell = |rows: &str| {
        build_workbook(&[("Sales", &format!("{rows}{}{}x", "\n".repeat(1_000_000), "|".repeat(16_000)))])
    };
    assert_eq!(read_bytes(build_with_distant_cell(HOUSES_SHEET)).unwrap().row_count, 6);
    assert_bad_input(read_bytes(build_with_distant_cell(&"1|2\n".repeat(7_000))), &["100000000 cells"]);
}
