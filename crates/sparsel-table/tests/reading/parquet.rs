//! Parquet files.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use sparsel_table::{Error, ReadOptions, Reader};

use crate::arrow::build_houses_batch;
use crate::monitoring::{create_cancelled_monitor, create_memory_monitor, read_with_monitor};
use crate::support::*;

fn encode_parquet(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_file_matches_csv() {
    assert_equals_houses(read_bytes(encode_parquet(&build_houses_batch())));
    assert_equals_houses(read_bytes(compress_gzip(encode_parquet(&build_houses_batch()))));
}

#[test]
fn truncated_file_is_rejected() {
    assert_bad_input(read_bytes(&encode_parquet(&build_houses_batch())[..300]), &["Parquet", "corrupt"]);
}

#[test]
fn directory_may_have_empty_parts() {
    let [first, empty, last] = [(0, 2), (2, 0), (2, 3)]
        .map(|(offset, len)| encode_parquet(&build_houses_batch().slice(offset, len)));
    assert_equals_houses(read_directory(&[("0", &first), ("1", &empty), ("2", &last)]));
}

#[test]
fn read_can_be_cancelled() {
    assert!(matches!(
        read_with_monitor(encode_parquet(&build_houses_batch()), &create_cancelled_monitor()),
        Err(Error::Cancelled)
    ));
}

#[test]
fn only_selected_columns_are_read() {
    let table = read_with_options(encode_parquet(&build_houses_batch()), |options| {
        options.only = Some(vec!["Sold".into(), "price".into()])
    });
    assert_eq!(format_columns(&table.unwrap()), format_columns(&read_bytes(HOUSES).unwrap())[2..4]);
    assert_eq!(
        read_with_options(encode_parquet(&build_houses_batch()), |options| options.only = Some(Vec::new()))
            .unwrap()
            .row_count,
        5
    );
}

#[test]
fn int96_timestamps_keep_dates_beyond_nanosecond_range() {
    const JULIAN_DAY_OF_1970: i32 = 2_440_588;
    let schema = Arc::new(parse_message_type("message rows { required int96 expires; }").unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut row_group = writer.next_row_group().unwrap();
    let mut column = row_group.next_column().unwrap().unwrap();
    let values =
        [2_932_896, 0, -171_664].map(|day| Int96::from(vec![0, 0, (JULIAN_DAY_OF_1970 + day) as u32]));
    column.typed::<Int96Type>().write_batch(&values, None, None).unwrap();
    column.close().unwrap();
    row_group.close().unwrap();
    let table = read_bytes(writer.into_inner().unwrap()).unwrap();
    assert_eq!(get_labels(&table, "expires"), ["9999-12-31", "1970-01-01", "1500-01-01"]);
}

#[test]
fn parquet_dictionary_of_booleans_is_read() {
    let flags = DictionaryArray::new(
        Int8Array::from(vec![Some(1), None, Some(0)]),
        Arc::new(BooleanArray::from(vec![false, true])),
    );
    let batch = RecordBatch::try_from_iter([("v", Arc::new(flags) as ArrayRef)]).unwrap();
    assert_eq!(get_labels(&read_bytes(encode_parquet(&batch)).unwrap(), "v"), ["true", "", "false"]);
}

#[test]
fn parquet_dictionaries_may_differ_between_row_groups() {
    let expected: Vec<_> = (0..300).map(|row| format!("level {row}")).collect();
    let batches = Vec::from_iter(expected.chunks(100).map(|labels| {
        let array: DictionaryArray<Int8Type> = labels.iter().map(String::as_str).collect();
        RecordBatch::try_from_iter([("v", Arc::new(array) as ArrayRef)]).unwrap()
    }));
    let mut writer = ArrowWriter::try_new(Vec::new(), batches[0].schema(), None).unwrap();
    for batch in &batches {
        writer.write(batch).unwrap();
        writer.flush().unwrap();
    }
    assert_eq!(get_labels(&read_bytes(writer.into_inner().unwrap()).unwrap(), "v"), expected);
}

#[test]
fn buffer_estimate_counts_only_selected_columns() {
    let column = |name| (name, Arc::new(Float64Array::from_iter_values((0..50_000).map(f64::from))) as _);
    let batch = RecordBatch::try_from_iter([column("a"), column("b")]).unwrap();
    let temp_file = write_temp_file(encode_parquet(&batch));
    let estimate_buffer_bytes = |skip| {
        Reader::open(&temp_file.path, &ReadOptions { skip, ..ReadOptions::default() })
            .unwrap()
            .size()
            .buffer_bytes
    };
    assert!((1_000_000..1_400_000).contains(&estimate_buffer_bytes(vec!["b".into()])));
    assert!((2_000_000..2_800_000).contains(&estimate_buffer_bytes(Vec::new())));
}

#[test]
fn memory_limit_is_enforced() {
    assert_equals_houses(read_with_monitor(
        encode_parquet(&build_houses_batch()),
        &create_memory_monitor(200),
    ));
    assert_bad_input(
        read_with_monitor(encode_parquet(&build_houses_batch()), &create_memory_monitor(199)),
        &["memory", "5 rows"],
    );
}

#[test]
fn dictionary_text_expansion_is_limited() {
    let text = StringArray::from(vec!["x".repeat(1 << 19)]);
    let repeated: ArrayRef = Arc::new(DictionaryArray::new(Int8Array::from(vec![0; 4_200]), Arc::new(text)));
    let batch = RecordBatch::try_from_iter([("v", repeated)]).unwrap();
    // Without the embedded Arrow schema, the column reads back as plain text.
    let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.write(&batch).unwrap();
    assert_bad_input(read_bytes(writer.into_inner().unwrap()), &["2 GiB", "500 times"]);
}

#[test]
fn row_group_compression_ratio_is_limited() {
    let mut file = encode_parquet(&build_houses_batch());
    let mut footer = ParquetMetaDataReader::new()
        .parse_and_finish(&bytes::Bytes::from(file.clone()))
        .unwrap()
        .into_builder();
    let mut group = footer.take_row_groups().remove(0);
    let column = &mut group.columns_mut()[0];
    *column = column.clone().into_builder().set_total_uncompressed_size(3 << 30).build().unwrap();
    ParquetMetaDataWriter::new(&mut file, &footer.add_row_group(group).build()).finish().unwrap();
    assert_bad_input(read_bytes(file), &["2 GiB", "500 times"]);
}
