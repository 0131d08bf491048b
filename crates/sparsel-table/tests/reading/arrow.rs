//! Arrow files and data frames.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use sparsel_table::limits;
use sparsel_table::{Error, Kind, ReadMonitor, ReadOptions, Result, Table};

use crate::monitoring::create_cancelled_monitor;
use crate::support::*;

pub fn build_houses_batch() -> RecordBatch {
    let towns: DictionaryArray<Int8Type> = ["Leeds", "York", "Hull", "York", "Leeds"].into_iter().collect();
    let columns: [(_, ArrayRef); 5] = [
        ("town", Arc::new(towns)),
        ("area", Arc::new(Float32Array::from(vec![Some(81.5), Some(120.0), None, Some(64.25), Some(99.0)]))),
        ("price", Arc::new(Int64Array::from(vec![215_000, 1_250_000, 98_000, 187_500, 305_000]))),
        ("sold", Arc::new(Date32Array::from(vec![19753, 19755, 19797, 19814, 19863]))),
        (
            "garden",
            Arc::new(BooleanArray::from(vec![Some(true), Some(false), Some(true), None, Some(false)])),
        ),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn read_frame(array: impl Array + 'static) -> Result<Table> {
    let batch = RecordBatch::try_from_iter([("v", Arc::new(array) as ArrayRef)]).unwrap();
    let schema = batch.schema();
    Table::from_arrow(
        RecordBatchIterator::new([Ok(batch)], schema),
        &ReadOptions::default(),
        &ReadMonitor::default(),
    )
}

#[test]
fn ipc_files_and_frames_match_csv() {
    let batch = build_houses_batch();
    let mut file = FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    file.write(&batch).unwrap();
    assert_equals_houses(read_bytes(file.into_inner().unwrap()));

    let batches = [batch.slice(0, 2), batch.slice(2, 3)];
    let mut stream = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    for batch in &batches {
        stream.write(batch).unwrap();
    }
    assert_equals_houses(read_bytes(stream.into_inner().unwrap()));
    assert_equals_houses(Table::from_arrow(
        RecordBatchIterator::new(batches.map(Ok), batch.schema()),
        &Default::default(),
        &ReadMonitor::default(),
    ));
}

#[test]
fn decimals_timestamps_and_strings_are_converted() {
    let decimals = Decimal128Array::from(vec![12345, -1]).with_precision_and_scale(10, 2).unwrap();
    assert_eq!(get_numbers(&read_frame(decimals).unwrap(), "v"), [123.45, -0.01]);
    let timestamps = TimestampMillisecondArray::from(vec![-43_200_000]);
    assert_eq!(get_labels(&read_frame(timestamps).unwrap(), "v"), ["1969-12-31T12:00:00"]);
    assert_eq!(get_numbers(&read_frame(DurationSecondArray::from(vec![129_600])).unwrap(), "v"), [1.5]);
    assert_eq!(
        get_labels(&read_frame(StringViewArray::from(vec!["1.5", "NA", " 2 "])).unwrap(), "v"),
        ["1.5", "", "2"]
    );
}

#[test]
fn numeric_dictionary_is_categorical() {
    let codes = DictionaryArray::new(
        Int8Array::from(vec![Some(1), None, Some(0)]),
        Arc::new(Int32Array::from(vec![7, 9])),
    );
    let table = read_frame(codes).unwrap();
    assert_eq!(table.columns[0].kind(), Kind::Text);
    assert_eq!(get_labels(&table, "v"), ["9", "", "7"]);
}

#[test]
fn nan_with_payload_is_missing() {
    let table = read_frame(Float64Array::from(vec![1.0, f64::from_bits(0x7ffc_0000_0000_0005)])).unwrap();
    assert_eq!(get_labels(&table, "v"), ["1", ""]);
}

#[test]
fn infinities_and_unsupported_types_are_rejected() {
    assert_bad_input(read_frame(Float64Array::from(vec![1.0, f64::INFINITY, 2.0])), &["row 2", "infinite"]);
    assert_bad_input(read_frame(BinaryArray::from(vec![&b"x"[..]])), &["Binary", "--ignore"]);
}

#[test]
fn float_columns_share_frame_buffer() {
    let array = Float64Array::from(vec![1.5, f64::NAN, 3.0]);
    let expected_pointer = array.values().as_ptr();
    let table = read_frame(array).unwrap();
    assert!(
        matches!(&table.columns[0].values, sparsel_table::Values::Numbers(values) if values.as_ptr() == expected_pointer)
    );
    assert_eq!((table.row_count, table.columns[0].count_missing()), (3, 1));
}

#[test]
fn stored_labels_are_kept_verbatim() {
    for expected in [["1.2", "1.20", "null", "07"], ["Nord", "Süd", "NA", "?"]] {
        let expected = expected.repeat(3);
        let categories: DictionaryArray<Int8Type> = expected.iter().copied().collect();
        for table in
            [read_frame(categories).unwrap(), read_frame(StringArray::from(expected.clone())).unwrap()]
        {
            assert_eq!(get_labels(&table, "v"), expected);
            assert!(table.notices.iter().any(|notice| notice.contains("--missing \"v=")));
        }
    }
}

#[test]
fn strings_of_numbers_and_booleans_still_have_missing_values() {
    let table = read_frame(StringArray::from(["true", "NA", "false"].repeat(3))).unwrap();
    assert_eq!((table.columns[0].kind(), table.columns[0].count_missing()), (Kind::Boolean, 3));
    let table = read_frame(StringArray::from(["1.5", "NA", "2.25"].repeat(3))).unwrap();
    assert_eq!((table.columns[0].kind(), table.columns[0].count_missing()), (Kind::Number, 3));
}

#[test]
fn stored_labels_still_merge_letter_case_and_unicode_form() {
    let table =
        read_frame(StringArray::from(["Café", "Cafe\u{301}", "CAFÉ", "Café", "Bar"].repeat(3))).unwrap();
    assert_eq!(table.columns[0].factorize(table.row_count).labels, ["Bar", "Café"]);
}

#[test]
fn frame_read_can_be_cancelled() {
    let batches = RecordBatchIterator::new([Ok(build_houses_batch())], build_houses_batch().schema());
    assert!(matches!(
        Table::from_arrow(batches, &ReadOptions::default(), &create_cancelled_monitor()),
        Err(Error::Cancelled)
    ));
}

#[test]
fn cell_size_is_limited() {
    assert_bad_input(
        read_frame(StringArray::from(vec!["x".repeat(limits::MAX_CELL_BYTES + 1)])),
        &["16 MiB"],
    );
}

#[test]
fn row_count_is_limited() {
    assert_bad_input(read_frame(NullArray::new(limits::MAX_ROWS + 1)), &["more than 4000000000 rows"]);
}

#[test]
fn null_array_expansion_is_limited() {
    let batch = RecordBatch::try_from_iter([("v", Arc::new(NullArray::new(1 << 30)) as ArrayRef)]).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    stream.write(&batch).unwrap();
    assert_bad_input(read_bytes(stream.into_inner().unwrap()), &["2 GiB", "500 times"]);
}
