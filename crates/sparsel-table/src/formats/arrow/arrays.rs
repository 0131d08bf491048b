//! Conversion of Arrow arrays to raw cells, for data frames and for Parquet and Arrow files.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, Schema, TimeUnit};
use rayon::prelude::*;
use serde::Deserialize;

use crate::error::{ErrorKind, bail};
use crate::header::Header;
use crate::limits;
use crate::monitor::ReadMonitor;
use crate::names::{escape_control_characters, quote_text};
use crate::parse::date;
use crate::plan::ColumnPlan;
use crate::raw_table::{RawColumn, RawTable, StorageType, trim_padding};
use crate::table::Kind;

/// Integers of this size and above may not be exact in an `f64`.
const EXACT_INTEGER_BOUND: u128 = 1 << 53;

/// Returns the names in `schema`, without the index that pandas adds to a frame it has filtered or sorted.
pub(crate) fn build_header(schema: &Schema) -> Result<Header, ErrorKind> {
    let names = schema.fields().iter().map(|field| field.name().as_str());
    let header =
        Header::new(names.map(|name| Some(name).filter(|name| !name.starts_with("__index_level_"))))?;
    Ok(Header { index_names: parse_pandas_index(schema).unwrap_or_default(), ..header })
}

/// Returns the names of the columns that pandas' metadata lists as the frame's index.
fn parse_pandas_index(schema: &Schema) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Metadata {
        /// A range index is an object, and has no column.
        index_columns: Vec<serde_json::Value>,
    }
    let Metadata { index_columns } = serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
    Some(index_columns.iter().filter_map(|column| column.as_str().map(str::to_owned)).collect())
}

/// Appends one array to each column of `raw_table`. The caller records the row count.
pub(crate) fn append_arrays(
    raw_table: &mut RawTable,
    arrays: &[&ArrayRef],
    plans: &[ColumnPlan],
    monitor: &ReadMonitor,
) -> Result<(), ErrorKind> {
    let columns = raw_table.columns.par_iter_mut().zip(arrays).zip(plans);
    let results: Vec<_> = columns
        .map(|((column, array), plan)| {
            monitor.check_cancelled().and_then(|()| append_column(column, array.as_ref(), plan))
        })
        .collect();
    results.into_iter().collect()
}

fn append_column(column: &mut RawColumn, array: &dyn Array, plan: &ColumnPlan) -> Result<(), ErrorKind> {
    let storage_type = get_storage_type(array.data_type());
    if array.logical_null_count() < array.len() {
        let held_dates = column.storage_type == Some(StorageType::Dates);
        if held_dates != (storage_type == StorageType::Dates)
            && column.values.iter().any(|cell| cell.to_bits() != f64::NAN.to_bits())
        {
            bail!("column {} is stored as dates in some parts but not in others", quote_text(&plan.name));
        }
        column.storage_type = Some(storage_type);
    }
    append_array(column, array, plan)
}

fn get_storage_type(data_type: &DataType) -> StorageType {
    match data_type {
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => StorageType::Dates,
        DataType::Dictionary(_, values) if get_storage_type(values) == StorageType::Dates => {
            StorageType::Dates
        }
        DataType::Dictionary(..) => StorageType::Categories,
        _ => StorageType::Scalars,
    }
}

fn append_array(column: &mut RawColumn, array: &dyn Array, plan: &ColumnPlan) -> Result<(), ErrorKind> {
    let mut appender = Appender { column, array, plan };
    match array.data_type() {
        _ if array.logical_null_count() == array.len() => {
            appender.append_cells(std::iter::repeat_n(f64::NAN, array.len()))
        }
        DataType::Float64 => appender.append_f64(),
        // The label of the single-precision 0.1 is 0.1, not 0.10000000149.
        DataType::Float32 if plan.forced_kind == Some(Kind::Text) => {
            appender
                .append_primitives::<Float32Type>(|column, value| column.intern_string(&value.to_string()));
        }
        DataType::Float32 => appender.append_floats::<Float32Type>(),
        DataType::Float16 => appender.append_floats::<Float16Type>(),
        DataType::Int8 => appender.append_integers::<Int8Type>(),
        DataType::Int16 => appender.append_integers::<Int16Type>(),
        DataType::Int32 => appender.append_integers::<Int32Type>(),
        DataType::Int64 => appender.append_integers::<Int64Type>(),
        DataType::UInt8 => appender.append_integers::<UInt8Type>(),
        DataType::UInt16 => appender.append_integers::<UInt16Type>(),
        DataType::UInt32 => appender.append_integers::<UInt32Type>(),
        DataType::UInt64 => appender.append_integers::<UInt64Type>(),
        DataType::Decimal32(_, scale) => appender.append_primitives::<Decimal32Type>(|column, value| {
            convert_decimal(column, value.into(), *scale)
        }),
        DataType::Decimal64(_, scale) => appender.append_primitives::<Decimal64Type>(|column, value| {
            convert_decimal(column, value.into(), *scale)
        }),
        DataType::Decimal128(_, scale) => appender
            .append_primitives::<Decimal128Type>(|column, value| convert_decimal(column, value, *scale)),
        DataType::Decimal256(_, scale) => {
            appender.append_primitives::<Decimal256Type>(|column, value| match value.to_i128() {
                Some(value) => convert_decimal(column, value, *scale),
                None => parse_scaled(value, *scale),
            })
        }
        DataType::Boolean => {
            let strings = ["false", "true"].map(|string| appender.column.intern_string(string));
            appender.append_cells(
                array
                    .as_boolean()
                    .iter()
                    .map(|flag| flag.map_or(f64::NAN, |flag| strings[usize::from(flag)])),
            );
        }
        DataType::Date32 => appender.append_primitives::<Date32Type>(|_, days| days.into()),
        DataType::Date64 => appender.append_days::<Date64Type>(TimeUnit::Millisecond),
        DataType::Timestamp(unit @ TimeUnit::Second, _) => appender.append_days::<TimestampSecondType>(*unit),
        DataType::Timestamp(unit @ TimeUnit::Millisecond, _) => {
            appender.append_days::<TimestampMillisecondType>(*unit)
        }
        DataType::Timestamp(unit @ TimeUnit::Microsecond, _) => {
            appender.append_days::<TimestampMicrosecondType>(*unit)
        }
        DataType::Timestamp(unit @ TimeUnit::Nanosecond, _) => {
            appender.append_days::<TimestampNanosecondType>(*unit)
        }
        DataType::Duration(unit @ TimeUnit::Second) => appender.append_days::<DurationSecondType>(*unit),
        DataType::Duration(unit @ TimeUnit::Millisecond) => {
            appender.append_days::<DurationMillisecondType>(*unit)
        }
        DataType::Duration(unit @ TimeUnit::Microsecond) => {
            appender.append_days::<DurationMicrosecondType>(*unit)
        }
        DataType::Duration(unit @ TimeUnit::Nanosecond) => {
            appender.append_days::<DurationNanosecondType>(*unit)
        }
        DataType::Time32(unit @ TimeUnit::Second) => appender.append_times::<Time32SecondType>(*unit),
        DataType::Time32(unit @ TimeUnit::Millisecond) => {
            appender.append_times::<Time32MillisecondType>(*unit)
        }
        DataType::Time64(unit @ TimeUnit::Microsecond) => {
            appender.append_times::<Time64MicrosecondType>(*unit)
        }
        DataType::Time64(unit @ TimeUnit::Nanosecond) => appender.append_times::<Time64NanosecondType>(*unit),
        DataType::Utf8 => appender.append_strings(array.as_string::<i32>().iter())?,
        DataType::LargeUtf8 => appender.append_strings(array.as_string::<i64>().iter())?,
        DataType::Utf8View => appender.append_strings(array.as_string_view().iter())?,
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let start = appender.column.values.len();
            append_array(appender.column, dictionary.values(), plan)?;
            let entries = appender.column.values.split_off(start);
            let keys = dictionary.normalized_keys().into_iter().enumerate();
            appender.append_cells(
                keys.map(|(row, key)| if array.is_null(row) { f64::NAN } else { entries[key] }),
            );
        }
        other => bail!(
            "column {} has the type {}, which is not a number, date or text; leave it out with --ignore",
            quote_text(&plan.name),
            escape_control_characters(&other.to_string())
        ),
    }
    Ok(())
}

struct Appender<'a> {
    column: &'a mut RawColumn,
    array: &'a dyn Array,
    plan: &'a ColumnPlan,
}

impl Appender<'_> {
    fn append_cells(&mut self, values: impl Iterator<Item = f64>) {
        self.column.values.extend(values);
    }

    fn append_primitives<T: ArrowPrimitiveType>(
        &mut self,
        convert: impl Fn(&mut RawColumn, T::Native) -> f64,
    ) {
        let array = self.array.as_primitive::<T>();
        let mut values = std::mem::take(&mut self.column.values);
        if array.null_count() == 0 {
            values.extend(array.values().iter().map(|&value| convert(self.column, value)));
        } else {
            values.extend(
                array.iter().map(|value| value.map_or(f64::NAN, |value| convert(self.column, value))),
            );
        }
        self.column.values = values;
    }

    /// The most common type is copied in bulk, and checked while each block is still in the cache.
    fn append_f64(&mut self) {
        const BLOCK_LEN: usize = 4096;
        let values = self.array.as_primitive::<Float64Type>().values();
        let start = self.column.values.len();
        let is_finite_without_nulls = self.array.null_count() == 0
            && values.chunks(BLOCK_LEN).all(|block| {
                self.column.values.extend_from_slice(block);
                block.iter().fold(true, |is_finite, value| is_finite & (value.abs() < f64::INFINITY))
            });
        if !is_finite_without_nulls {
            self.column.values.truncate(start);
            self.append_floats::<Float64Type>();
        }
    }

    fn append_floats<T: ArrowPrimitiveType<Native: Into<f64>>>(&mut self) {
        self.append_primitives::<T>(|column, value| match value.into() {
            value if f64::is_finite(value) => value,
            // A NaN from the input could have the payload of a NaN-boxed string.
            value if f64::is_nan(value) => f64::NAN,
            value => column.intern_string(&value.to_string()),
        });
    }

    fn append_integers<T: ArrowPrimitiveType<Native: Into<i128>>>(&mut self) {
        self.append_primitives::<T>(|column, value| convert_decimal(column, value.into(), 0));
    }

    fn append_days<T: ArrowPrimitiveType<Native = i64>>(&mut self, unit: TimeUnit) {
        let ticks_per_second = get_ticks_per_second(unit);
        self.append_primitives::<T>(|_, time| {
            date::timestamp_to_days(
                time.div_euclid(ticks_per_second),
                time.rem_euclid(ticks_per_second) * (1_000_000_000 / ticks_per_second),
            )
        });
    }

    fn append_times<T: ArrowPrimitiveType<Native: Into<i64>>>(&mut self, unit: TimeUnit) {
        self.append_primitives::<T>(|column, time| {
            let seconds = time.into() / get_ticks_per_second(unit);
            column.intern_string(&format!(
                "{:02}:{:02}:{:02}",
                seconds / 3600,
                seconds / 60 % 60,
                seconds % 60
            ))
        });
    }

    fn append_strings<'a>(
        &mut self,
        strings: impl Iterator<Item = Option<&'a str>>,
    ) -> Result<(), ErrorKind> {
        self.column.has_string_type = true;
        for string in strings {
            if string.is_some_and(|string| string.len() > limits::MAX_CELL_BYTES) {
                return Err(limits::long_cell_error(&format!("column {}", quote_text(&self.plan.name))));
            }
            let cell = string.map_or(f64::NAN, |string| self.column.intern_string(trim_padding(string)));
            self.column.values.push(cell);
        }
        Ok(())
    }
}

fn get_ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

/// Returns the cell for `digits` × 10⁻ˢᶜᵃˡᵉ. A long integer becomes a string, since it may be an identifier.
#[inline]
fn convert_decimal(column: &mut RawColumn, digits: i128, scale: i8) -> f64 {
    match (digits.unsigned_abs() < EXACT_INTEGER_BOUND, scale) {
        (true, 0) => digits as i64 as f64,
        (false, 0) => column.intern_string(&digits.to_string()),
        // Both operands are exact, so the quotient is rounded correctly.
        (true, 1..=15) => digits as i64 as f64 / 10_i64.pow(scale as u32) as f64,
        _ => parse_scaled(digits, scale),
    }
}

fn parse_scaled(digits: impl std::fmt::Display, scale: i8) -> f64 {
    format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN)
}
