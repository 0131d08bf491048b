//! Files of several chunks, and directories of parts.

use std::fmt::Write;

use sparsel_table::{ReadOptions, Reader, Result, Table};

use crate::support::*;

const ROW_COUNT: usize = 200_000;

/// About 20 MB in which every record spans two lines, so that many line ends are not record boundaries.
fn generate_long_csv() -> String {
    let padding = "x".repeat(80);
    (0..ROW_COUNT).fold("note,n,half\r\n".to_owned(), |mut text, row| {
        write!(text, "\"{padding}\r\n\"\"{}\"\",\",{row},0.5\r\n", row % 7).unwrap();
        text
    })
}

fn read_chunks(text: &str) -> Result<Vec<Table>> {
    Reader::open(&write_temp_file(text).path, &ReadOptions::default())?.collect()
}

#[test]
fn chunks_are_independent_of_thread_count() {
    let text = generate_long_csv();
    let read_on_threads = |thread_count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        pool.install(|| read_chunks(&text))
            .unwrap()
            .iter()
            .map(|chunk| get_numbers(chunk, "n"))
            .collect::<Vec<_>>()
    };
    let single_threaded = read_on_threads(1);
    assert!(single_threaded.len() > 1);
    assert!(single_threaded.concat().into_iter().eq((0..ROW_COUNT).map(|row| row as f64)));
    assert!(read_on_threads(5) == single_threaded);

    let table = read_bytes(&text).unwrap();
    assert_eq!(table.columns[0].factorize(ROW_COUNT).labels.len(), 7);
    assert_eq!(table.place(ROW_COUNT - 1), format!("line {}", 2 * ROW_COUNT));
}

#[test]
fn size_is_estimated_before_reading() {
    let size =
        Reader::open(&write_temp_file(generate_long_csv()).path, &ReadOptions::default()).unwrap().size();
    assert_eq!(size.column_count, 3);
    assert!(size.row_count.unwrap().abs_diff(ROW_COUNT) < ROW_COUNT / 10, "{size:?}");
}

#[test]
fn kind_change_in_later_chunk_is_rejected() {
    let line = format!("line {}", 2 * ROW_COUNT + 2);
    assert_bad_input(
        read_chunks(&(generate_long_csv() + "a,many,0.5\n")),
        &[&line, "\"many\"", "earlier rows", "--categorical"],
    );
}

#[test]
fn initially_empty_column_takes_kind_of_first_values() {
    let chunks = read_chunks(&(generate_long_csv().replace(",0.5", ",") + "a,1,word\n")).unwrap();
    assert_eq!(get_labels(chunks.last().unwrap(), "half").last().unwrap(), "word");
}

#[test]
fn text_column_that_becomes_numeric_is_rejected() {
    let text =
        generate_long_csv().replace(",0.5", ",").replacen(",0,", ",0,unknown", 1) + &"a,1,2.5\n".repeat(9);
    assert_bad_input(read_chunks(&text), &["\"half\" starts with words", "--missing"]);
}

#[test]
fn totals_row_is_detected_across_chunks() {
    let totals = format!(",{},{}\n", ROW_COUNT * (ROW_COUNT - 1) / 2, ROW_COUNT / 2);
    assert_bad_input(read_chunks(&(generate_long_csv() + &totals)), &["totals"]);
}

#[test]
fn parts_are_sorted_and_columns_matched_by_name() {
    let rest = "garden;town;area;price;sold\ntrue;Hull;;98000;15.03.2024\n;York;64.25;187500;01.04.2024\n";
    let (first, last) = (HOUSES.split("Hull").next().unwrap(), HOUSES.lines().last().unwrap());
    let last = compress_gzip(format!("town,area,price,sold,garden\n{last}"));
    assert_equals_houses(read_directory(&[
        ("b", rest.as_bytes()),
        ("a", first.as_bytes()),
        ("c", &last),
        ("_SUCCESS", b"x"),
    ]));
}

#[test]
fn error_names_mismatched_part() {
    let first = ("one.csv", &b"a,b\n1,2\n3,4\n"[..]);
    assert_bad_input(read_directory(&[first, ("two.csv", b"a,c\n1,2\n")]), &["two.csv", "no column \"b\""]);
    assert_bad_input(read_directory(&[first, ("two.csv", b"a,b\n1,2\n3,x\n")]), &["line 3 of two.csv"]);
    assert_bad_input(read_directory(&[]), &["no data files"]);
}

#[test]
fn slices_preserve_rows_and_locations() {
    for text in [&HOUSES.replace("\nHull", "\n\nHull"), crate::svmlight::SVMLIGHT_TEXT] {
        let table = read_bytes(text).unwrap();
        for name in &table.header {
            let concatenated = Vec::from_iter(table.split_rows(2).flat_map(|slice| get_labels(&slice, name)));
            assert_eq!(concatenated, get_labels(&table, name));
        }
        let list_locations =
            |table: &sparsel_table::Table| Vec::from_iter((0..table.row_count).map(|row| table.place(row)));
        assert_eq!(
            Vec::from_iter(table.split_rows(2).flat_map(|slice| list_locations(&slice))),
            list_locations(&table)
        );
        assert_eq!(table.split_rows(2).count(), table.row_count.div_ceil(2));
    }
}
