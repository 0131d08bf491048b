//! Tables from data frames.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, RecordBatchReader};
use rayon::prelude::*;

use crate::convert;
use crate::error::{ErrorKind, Result};
use crate::formats::arrow::arrays;
use crate::locations::RowNumbering;
use crate::monitor::ReadMonitor;
use crate::names::escape_control_characters;
use crate::numbers::Numbers;
use crate::options::ReadOptions;
use crate::plan::{ColumnPlan, create_plans};
use crate::raw_table::RawTable;
use crate::table::{Column, Kind, Table, Values};

/// The name in messages of a table that has no file.
const SOURCE_NAME: &str = "the data frame";

impl Table {
    /// Reads a data frame. Strings are parsed like CSV cells, and dictionaries are categories.
    /// Columns of 64-bit floats in a single batch are shared with the frame, not copied.
    pub fn from_arrow(
        batches: impl RecordBatchReader,
        options: &ReadOptions,
        monitor: &ReadMonitor,
    ) -> Result<Self> {
        read_batches(batches, options, monitor).map_err(|error| error.with_input(SOURCE_NAME))
    }
}

fn read_batches(
    batches: impl RecordBatchReader,
    options: &ReadOptions,
    monitor: &ReadMonitor,
) -> Result<Table, ErrorKind> {
    let mut header = arrays::build_header(&batches.schema())?;
    let (fields, plans) = create_plans(&mut header, options)?;
    let batches = batches.collect::<Result<Vec<_>, _>>();
    let batches =
        batches.map_err(|error| ErrorKind::Invalid(escape_control_characters(&error.to_string())))?;
    let share_field = |(&field, plan)| match &batches[..] {
        [batch] => share_column(batch.column(field), plan),
        _ => None,
    };
    let shared: Vec<_> = fields.par_iter().zip(&plans).map(share_field).collect();
    let unshared = fields.into_iter().zip(plans).zip(&shared).filter(|(_, shared)| shared.is_none());
    let (fields, mut plans): (Vec<_>, Vec<_>) = unshared.map(|(other, _)| other).unzip();

    let mut raw_table = RawTable::new(plans.len());
    raw_table.reserve(batches.iter().map(|batch| batch.num_rows()).sum());
    for batch in batches {
        raw_table.record_rows(
            batch.num_rows(),
            raw_table.row_count + 1,
            &RowNumbering { unit: "row", part: None },
        )?;
        let arrays: Vec<_> = fields.iter().map(|&field| batch.column(field)).collect();
        arrays::append_arrays(&mut raw_table, &arrays, &plans, monitor)?;
    }
    let mut table = convert::convert_table(raw_table, &mut plans, monitor)?;
    table.notices.splice(..0, header.notices);
    let mut converted = table.columns.into_iter();
    let columns = shared.into_iter().filter_map(|shared| shared.or_else(|| converted.next())).collect();
    Ok(Table { source: SOURCE_NAME.to_owned(), header: header.names, columns, ..table })
}

/// Returns a column that shares the buffer of `array`, if conversion would change no value.
fn share_column(array: &ArrayRef, plan: &ColumnPlan) -> Option<Column> {
    let values = array.as_primitive_opt::<Float64Type>()?.values();
    let needs_no_conversion = plan.forced_kind.map_or(!plan.has_date_name(), |kind| kind == Kind::Number)
        && plan.missing.is_empty()
        && array.null_count() == 0
        && values.iter().any(|value| !value.is_nan())
        // A fold without short-circuiting can be vectorised.
        && !values.iter().fold(false, |has_infinity, value| has_infinity | value.is_infinite());
    needs_no_conversion.then(|| Column {
        name: plan.name.clone(),
        values: Values::Numbers(Numbers(values.clone())),
        reason: "every value is a number".to_owned(),
        has_exact_labels: false,
        is_index: plan.is_index,
    })
}
