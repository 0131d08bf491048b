//! Parquet files, of which only the selected columns are decoded.

use std::fs::File;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::reader::ChunkReader;
use parquet::schema::types::TypePtr;

use super::arrow::arrays;
use super::arrow::batches::{BatchReader, BatchSource, CELLS_PER_APPEND};
use super::decode::{PARQUET, decode};
use super::input::Seekable;
use super::source::{Source, compute_ranks};
use crate::error::ErrorKind;
use crate::header::Header;
use crate::limits;
use crate::plan::ColumnPlan;
use crate::raw_table::RawTable;

/// A column's reader holds a dictionary and a page of data, and writers usually end each at 1 MiB.
const PAGE_BUFFER_BYTES: u64 = 2 << 20;

pub(super) struct ParquetSource {
    file: Seekable,
    footer: ArrowReaderMetadata,
    /// Has no readers until the columns are selected.
    batches: BatchSource,
    buffer_bytes: usize,
}

impl Source for ParquetSource {
    fn header(&self) -> &Header {
        self.batches.header()
    }

    fn row_count(&self) -> Option<usize> {
        self.batches.row_count()
    }

    fn select_fields(&mut self, fields: &[usize], plans: &mut [ColumnPlan]) -> Result<(), ErrorKind> {
        let batch_row_count = (CELLS_PER_APPEND / fields.len().max(1)).clamp(64, 1 << 16);
        let batch_bytes =
            batch_row_count.min(self.row_count().unwrap_or(0)) * fields.len() * size_of::<f64>();
        self.buffer_bytes = self.estimate_page_bytes(fields)? + batch_bytes;
        self.batches.set_readers(self.create_readers(fields, batch_row_count)?);
        self.batches.select_fields(&compute_ranks(fields), plans)
    }

    fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    fn append_rows(&mut self, raw_table: &mut RawTable, plans: &[ColumnPlan]) -> Result<bool, ErrorKind> {
        self.batches.append_rows(raw_table, plans)
    }
}

impl ParquetSource {
    pub(super) fn open(file: Seekable, part: Option<Arc<str>>) -> Result<Self, ErrorKind> {
        let footer = match &file {
            Seekable::File(path) => read_footer(&File::open(path)?)?,
            Seekable::Memory(bytes) => read_footer(bytes)?,
        };
        let row_count = footer.metadata().file_metadata().num_rows().try_into().ok();
        let batches = BatchSource::new(PARQUET, arrays::build_header(footer.schema())?, row_count, part);
        Ok(Self { file, footer, batches, buffer_bytes: 0 })
    }

    /// Estimates the peak bytes that the readers of `fields` hold. Fails if a row group exceeds the compression
    /// ratio limit.
    fn estimate_page_bytes(&self, fields: &[usize]) -> Result<usize, ErrorKind> {
        let mask = self.create_projection(fields)?;
        let mut max_page_bytes = 0;
        for group in self.footer.metadata().row_groups() {
            let mut compressed_bytes = 0_u64;
            let mut decompressed_bytes = 0_u64;
            let mut page_bytes = 0;
            for (_, column) in
                group.columns().iter().enumerate().filter(|&(leaf, _)| mask.leaf_included(leaf))
            {
                let bytes = column.uncompressed_size().unsigned_abs();
                compressed_bytes = compressed_bytes.saturating_add(column.compressed_size().unsigned_abs());
                decompressed_bytes = decompressed_bytes.saturating_add(bytes);
                page_bytes += bytes.min(PAGE_BUFFER_BYTES);
            }
            limits::check_compression_ratio(compressed_bytes, decompressed_bytes)?;
            max_page_bytes = max_page_bytes.max(page_bytes);
        }
        // An encoded dictionary page stays in memory while its decoded copy is made.
        Ok((max_page_bytes + max_page_bytes / 2) as usize)
    }

    /// Creates a reader for each thread. Together they yield `fields` in the file's order.
    fn create_readers(
        &self,
        fields: &[usize],
        batch_row_count: usize,
    ) -> Result<Vec<BatchReader>, ErrorKind> {
        let mut fields = fields.to_vec();
        fields.sort_unstable();
        let mut field_groups: Vec<_> =
            fields.chunks(fields.len().div_ceil(rayon::current_num_threads()).max(1)).collect();
        if field_groups.is_empty() {
            // A reader without columns still counts the rows.
            field_groups.push(&[]);
        }
        let open_reader = |group| match &self.file {
            Seekable::File(path) => self.create_reader(File::open(path)?, group, batch_row_count),
            Seekable::Memory(bytes) => self.create_reader(bytes.clone(), group, batch_row_count),
        };
        field_groups.into_iter().map(open_reader).collect()
    }

    fn create_reader(
        &self,
        file: impl ChunkReader + 'static,
        fields: &[usize],
        batch_row_count: usize,
    ) -> Result<BatchReader, ErrorKind> {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.footer.clone());
        let builder =
            builder.with_projection(self.create_projection(fields)?).with_batch_size(batch_row_count);
        Ok(Box::new(decode(PARQUET, || builder.build())?))
    }

    fn create_projection(&self, fields: &[usize]) -> Result<ProjectionMask, ErrorKind> {
        let project = || ProjectionMask::roots(self.footer.parquet_schema(), fields.iter().copied());
        decode(PARQUET, || Ok::<_, ParquetError>(project()))
    }
}

/// Reads the footer, and configures it to decode each column as [`choose_data_type`] specifies.
fn read_footer(file: &impl ChunkReader) -> Result<ArrowReaderMetadata, ErrorKind> {
    let retype = |(field, parquet_type): (&FieldRef, &TypePtr)| {
        Field::clone(field).with_data_type(choose_data_type(field.data_type(), parquet_type))
    };
    decode(PARQUET, || {
        let stored = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
        let fields = stored.schema().fields().iter().zip(stored.parquet_schema().root_schema().get_fields());
        let schema =
            Schema::new_with_metadata(Vec::from_iter(fields.map(retype)), stored.schema().metadata().clone());
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        ArrowReaderMetadata::try_new(Arc::clone(stored.metadata()), options)
    })
}

/// Returns the type to decode a column as, given the type that the library would choose.
fn choose_data_type(default_type: &DataType, parquet_type: &TypePtr) -> DataType {
    match default_type {
        // Nanoseconds overflow outside the years 1677 to 2262.
        _ if parquet_type.is_primitive() && parquet_type.get_physical_type() == PhysicalType::INT96 => {
            DataType::Timestamp(TimeUnit::Microsecond, None)
        }
        // With views, a dictionary's entries aren't copied for each row.
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        // The library can't decode booleans into a dictionary.
        DataType::Dictionary(_, values) if **values == DataType::Boolean => DataType::Boolean,
        // A batch that spans row groups may have more entries than the stored key type can index.
        DataType::Dictionary(_, values) => DataType::Dictionary(Box::new(DataType::Int32), values.clone()),
        other => other.clone(),
    }
}
