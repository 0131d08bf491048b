//! The layouts, quoting and encodings of delimited text.

use sparsel_table::{Kind, Values};

use crate::support::*;

#[test]
fn clean_file_has_expected_kinds_and_values() {
    let table = read_bytes(HOUSES).unwrap();
    assert_eq!(get_labels(&table, "town"), ["Leeds", "York", "Hull", "York", "Leeds"]);
    assert_eq!(format!("{:?}", get_numbers(&table, "area")), "[81.5, 120.0, NaN, 64.25, 99.0]");
    assert_eq!(
        table.columns[3].values,
        Values::Dates(vec![19753.0, 19755.0, 19797.0, 19814.0, 19863.0].into())
    );
    let gardens = vec![Some(true), Some(false), Some(true), None, Some(false)];
    assert_eq!(table.columns[4].values, Values::Booleans(gardens));
    assert_eq!(table.notices, [""; 0]);
}

#[test]
fn separators_are_detected() {
    for separator in [";", "\t", "|", ", ", " ; "] {
        assert_equals_houses(read_bytes(HOUSES.replace(',', separator)));
    }
    assert_equals_houses(read_bytes(format!("sep=;\n{}", HOUSES.replace(',', ";"))));
    assert_equals_houses(read_with_options(HOUSES.replace(',', "~"), |options| {
        options.separator = Some('~')
    }));
    assert_bad_input(read_with_options(HOUSES, |options| options.separator = Some('é')), &["--separator"]);
}

#[test]
fn line_endings_and_empty_rows_are_ignored() {
    for end in ["\r\n", "\r", "\n\n", "\r\r\n", "\n,,,,\n", "\n  \n", ",,\n"] {
        assert_equals_houses(read_bytes(HOUSES.replace('\n', end)));
    }
    assert_equals_houses(read_bytes(HOUSES.trim_end()));
    assert_equals_houses(read_bytes(format!("\n\n{HOUSES}")));
}

#[test]
fn titles_above_header_are_skipped_with_notice() {
    let titles = [
        "Sales\n",
        "Sales,,,,\n,,,,\n",
        "# made on Monday\n# by hand\n",
        "Sales, first half\n\nRegion,North\n",
    ];
    for title in titles {
        let table = read_bytes(format!("{title}{HOUSES}"));
        assert!(table.as_ref().unwrap().notices[0].contains("--header-line"), "{title}");
        assert_equals_houses(table);
    }
}

#[test]
fn quoted_cells_hold_separators_quotes_and_line_breaks() {
    let table =
        read_bytes("note,n\n\"a, b\",1\n\"say \"\"hi\"\"\",\"2\"\n\"two\nlines\",3\n5\" nail,4\n").unwrap();
    let Values::Text(notes) = &table.columns[0].values else { panic!("notes are text") };
    assert_eq!(notes.labels, ["a, b", "say \"hi\"", "two\nlines", "5\" nail"]);
    assert_eq!(get_numbers(&table, "n"), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(table.place(3), "line 6");
}

#[test]
fn error_names_malformed_line() {
    assert_bad_input(read_bytes(format!("{HOUSES}York,70\n")), &["line 7", "2 cells", "--skip-lines 7"]);
    assert_bad_input(read_bytes(format!("{HOUSES}York,70,1,250,2024-01-01,true\n")), &["line 7", "quotes"]);
    assert_bad_input(read_bytes(format!("{HOUSES}\"York,70,1,2024-01-01,true\n")), &["line 7", "quote"]);
}

#[test]
fn units_row_is_rejected_unless_skipped() {
    let text = HOUSES.replacen('\n', "\n,m²,GBP,,\n", 1);
    assert_bad_input(read_bytes(&text), &["line 2", "units", "--skip-lines 2"]);
    assert_equals_houses(read_with_options(&text, |options| options.skip_lines = vec![2]));
}

#[test]
fn totals_row_is_detected_with_or_without_label() {
    for totals in ["Total,,2055500,,\n", ",364.75,2055500,,\n", "\nAverage:,91.2,411100,,\n"] {
        let text = format!("{HOUSES}{totals}");
        let line = text.lines().count();
        assert_bad_input(read_bytes(&text), &["totals", &format!("--skip-lines {line}"), "--keep-last-row"]);
        assert_equals_houses(read_with_options(&text, |options| options.skip_lines = vec![line]));
        assert_eq!(read_with_options(&text, |options| options.keep_last_row = true).unwrap().row_count, 6);
    }
}

#[test]
fn level_named_total_is_data() {
    assert_eq!(read_bytes("cover,n\ntotal,1\npartial,2\nnone,5\ntotal,3\n").unwrap().row_count, 4);
}

#[test]
fn missing_header_is_rejected() {
    let text = "1.5,20,7\n2.5,31,8\n0.5,12,3\n";
    assert_bad_input(read_bytes(text), &["line 1", "--header-line 0"]);
    let table = read_with_options(text, |options| options.header_line = Some(0)).unwrap();
    assert_eq!(get_numbers(&table, "column 2"), [20.0, 31.0, 12.0]);
    assert_bad_input(read_with_options(text, |options| options.header_line = Some(9)), &["--header-line 9"]);
}

#[test]
fn years_and_indices_are_valid_column_names() {
    assert_eq!(read_bytes("2021,2022,2023\n1.5,20,7\n2.5,31,8\n").unwrap().header, ["2021", "2022", "2023"]);
    assert_eq!(read_bytes("0,1,2\n1.5,20,7\n2.5,31,8\n").unwrap().row_count, 2);
}

#[test]
fn row_names_become_unnamed_first_column() {
    for text in [",a,b\n1,5,7\n2,6,8\n", "\"a\" \"b\"\n\"1\" 5 7\n\"2\" 6 8\n"] {
        let table = read_bytes(text).unwrap();
        assert_eq!(table.header, ["", "a", "b"]);
        assert_eq!(get_numbers(&table, "b"), [7.0, 8.0]);
    }
}

#[test]
fn duplicate_and_empty_names_are_made_unique() {
    let table = read_bytes("x,x,,x (2),\"two\nlines\"\n1,2,3,4,5\n6,7,8,9,0\n").unwrap();
    assert_eq!(table.header, ["x", "x (3)", "column 3", "x (2)", "two lines"]);
    assert!(table.notices[0].contains("repeated"));
}

#[test]
fn files_without_rows_are_rejected() {
    assert_bad_input(read_bytes(""), &["empty"]);
    assert_bad_input(read_bytes("\n \n"), &["empty"]);
    assert_bad_input(read_bytes("a,b\n"), &["no rows"]);
    assert_bad_input(read_bytes("\n".repeat(200_000) + HOUSES), &["--header-line"]);
    assert_bad_input(sparsel_table::read("no such file", &Default::default()), &["no such file"]);
}

#[test]
fn byte_order_mark_overrides_encoding_option() {
    let text = "\u{feff}città,n\nForlì,1\n";
    let little_endian: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big_endian: Vec<_> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little_endian, &big_endian] {
        for encoding in [None, Some("windows-1252".to_owned())] {
            let table = read_with_options(bytes, |options| options.encoding = encoding).unwrap();
            assert_eq!(get_labels(&table, "città"), ["Forlì"]);
        }
    }
}

#[test]
fn non_utf8_text_requires_encoding_option() {
    let read_encoded = |bytes: &[u8], name: &str| {
        read_with_options(bytes, |options| options.encoding = Some(name.to_owned()))
    };
    let latin = b"town,n\nRoma,1\nForl\xec,2\n";
    assert_bad_input(read_bytes(latin), &["line 3", "--encoding"]);
    assert_bad_input(read_bytes(b"Sales\ncitt\xe0,n\nRoma,1\nBari,2\n"), &["line 2", "--encoding"]);
    assert_eq!(get_labels(&read_encoded(latin, "latin1").unwrap(), "town"), ["Roma", "Forlì"]);
    assert_bad_input(read_encoded(latin, "shift_jis"), &["line 3", "--encoding"]);
    assert_bad_input(read_encoded(latin, "klingon"), &["--encoding", "not known"]);

    let without_bom: Vec<_> = HOUSES.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_bad_input(read_bytes(&without_bom), &["line 1", "--encoding"]);
    assert_equals_houses(read_encoded(&without_bom, "utf-16le"));
}

#[test]
fn replacement_character_in_valid_text_is_kept() {
    assert_eq!(
        get_labels(&read_bytes("citt\u{fffd},n\nForl\u{fffd},1\n").unwrap(), "citt\u{fffd}"),
        ["Forl\u{fffd}"]
    );
}

#[test]
fn gzip_is_decompressed_and_corruption_is_reported() {
    let (start, end) = HOUSES.split_at(50);
    assert_equals_houses(read_bytes([compress_gzip(start), compress_gzip(end)].concat()));
    assert_bad_input(read_bytes(&compress_gzip(HOUSES)[..60]), &["corrupt"]);
    assert_bad_input(read_bytes(b"\x28\xb5\x2f\xfd...."), &["not with gzip"]);
}

#[test]
fn unselected_columns_cause_no_error() {
    let text = HOUSES.replace("120", "large");
    assert_bad_input(read_bytes(&text), &["line 3", "area"]);
    assert_eq!(
        read_with_options(&text, |options| options.skip = vec!["AREA".into()]).unwrap().columns.len(),
        4
    );
    let table =
        read_with_options(&text, |options| options.only = Some(vec!["sold".into(), "town".into()])).unwrap();
    assert_eq!(
        table.columns.iter().map(|column| column.kind()).collect::<Vec<_>>(),
        [Kind::Text, Kind::Date]
    );
    assert_eq!(table.header.len(), 5);
}

#[test]
fn wide_file_is_transposed_correctly() {
    let format_line = |first: String, cell: &dyn Fn(usize) -> String| {
        (0..3_000).fold(first, |line, column| line + "," + &cell(column)) + "\n"
    };
    let rows = (0..100).map(|row| format_line(format!("k{}", row % 7), &|column| (row * column).to_string()));
    let table =
        read_bytes(format_line("key".into(), &|column| format!("x{column}")) + &String::from_iter(rows))
            .unwrap();
    assert_eq!(get_labels(&table, "key"), Vec::from_iter((0..100).map(|row| format!("k{}", row % 7))));
    assert_eq!(get_numbers(&table, "x2999"), Vec::from_iter((0..100).map(|row| f64::from(row * 2_999))));
}

#[test]
fn repeated_headers_are_skipped_with_notice() {
    let header = HOUSES.lines().next().unwrap();
    let quoted_header = format!("\"{}\"", header.replace(',', "\",\""));
    let text = HOUSES.replace("Hull", &format!("\u{feff}{header}\nHull")) + &quoted_header;
    assert_eq!(read_bytes(&text).unwrap().notices, ["left out line 4 and 1 more that repeat the header"]);
    assert_equals_houses(read_bytes(&text));
    assert_eq!(read_bytes(",a,b\n0,5,7\n1,6,8\n,a,b\n0,2,3\n").unwrap().row_count, 3);
}

#[test]
fn data_row_that_equals_header_is_kept() {
    assert_eq!(read_bytes("0,1,2\n1.5,20,7\n0,1,2\n2.5,31,8\n").unwrap().row_count, 3);
    assert_eq!(read_bytes("a,b\na,a\na,b\nb,b\n").unwrap().row_count, 3);
    assert_eq!(read_bytes("word\nsome\nword\n").unwrap().row_count, 2);
}

#[test]
fn error_lists_all_extra_header_rows() {
    let body = HOUSES.split_once('\n').unwrap().1;
    let text = HOUSES.replacen('\n', "\nWhere?,,How much?,,\nstring,float,int,,\n,m²,GBP,,\n", 1) + body;
    assert_bad_input(read_bytes(&text), &["--skip-lines 2,3,4;"]);
    assert_eq!(read_with_options(&text, |options| options.skip_lines = vec![2, 3, 4]).unwrap().row_count, 10);
}

#[test]
fn keep_empty_records_keeps_interior_records() {
    let read_records =
        |text: &str| read_with_options(text, |options| options.keep_empty_records = true).unwrap();
    let table = read_records("a,b\n,\n1,2\n\n\"\",\n  \n3,4\n,\n,\n\n");
    assert_eq!(get_labels(&table, "b"), ["", "2", "", "4"]);
    assert_eq!(table.place(2), "line 5");
    assert_eq!(table.notices, ["left out the empty records that end the file, from line 8"]);

    // Each run of empty records is longer than a block.
    let empty_records = ",\n".repeat(300_000);
    let table = read_records(&format!("a,b\n1,2\n{empty_records}3,4\n{empty_records}"));
    assert_eq!(table.row_count, 300_002);
    assert_eq!(get_numbers(&table, "a")[300_001], 3.0);
}

#[test]
fn unbalanced_quotes_that_join_tsv_rows_are_rejected() {
    assert_bad_input(
        read_bytes("item\tn\nnail\t1\n\"big\t2\nnut\t3\nbolt 5\"\t4\n"),
        &["line 3", "3 complete rows"],
    );
    assert_eq!(read_bytes("item\tn\nnail\t1\n\"two\nlines\"\t2\n").unwrap().row_count, 2);
}

#[test]
fn column_missing_token_affects_only_that_column() {
    let read_missing = |entries: &[&str]| {
        let text = "score,a=b,note\n9,9,n=0\n2,3,x\n9.0,9,x\n";
        read_with_options(text, |options| {
            options.missing = entries.iter().map(|&entry| entry.into()).collect()
        })
        .unwrap()
    };
    let count_missing =
        |entries| Vec::from_iter(read_missing(entries).columns.iter().map(|column| column.count_missing()));
    assert_eq!(count_missing(&["Score=9"]), [2, 0, 0]);
    assert_eq!(count_missing(&["a=b=3", "note=x"]), [0, 1, 2]);
    assert_eq!(count_missing(&["9", "n=0"]), [2, 2, 1]);
    assert!(read_missing(&["scroe=9"]).notices[0].contains("no column \"scroe\""));
}

#[test]
fn table_formats_with_transaction_logs_are_rejected() {
    for (marker, format) in [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ] {
        let root = tempfile::tempdir().unwrap();
        for file in [marker, "part-0.csv", "data/year=2024/part-0.csv"] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, HOUSES).unwrap();
        }
        let read_subdirectory = |name| sparsel_table::read(root.path().join(name), &Default::default());
        for name in ["", "data", "data/year=2024"] {
            assert_bad_input(read_subdirectory(name), &[format, "sparsel.spark"]);
        }
        std::fs::remove_file(root.path().join(marker)).unwrap();
        std::fs::remove_dir(root.path().join(marker).parent().unwrap()).unwrap();
        assert_bad_input(read_subdirectory("data"), &["Hive", "\"year\""]);
        assert_equals_houses(read_subdirectory("data/year=2024"));
    }
}
