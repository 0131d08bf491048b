//! Kind inference and conversion of the columns of a raw table.

mod decimal_mark;
mod converter;
mod infer;
mod booleans;
mod numbers;
mod dates;
mod text;

use rayon::prelude::*;

pub(crate) use decimal_mark::{DecimalMarkVotes, infer_decimal_marks};

use self::converter::ColumnConverter;
use crate::error::ErrorKind;
use crate::monitor::ReadMonitor;
use crate::plan::ColumnPlan;
use crate::raw_table::{RawColumn, RawTable};
use crate::table::{Column, Kind, Table};

/// Converts every column of `raw_table`. The caller sets the table's `source` and `header`.
pub(crate) fn convert_table(
    raw_table: RawTable,
    plans: &mut [ColumnPlan],
    monitor: &ReadMonitor,
) -> Result<Table, ErrorKind> {
    let RawTable { columns, row_count, locations, notices: source_notices, .. } = raw_table;
    if plans.iter().any(|plan| plan.decimal_mark.is_none()) {
        let count_votes = |column: &RawColumn| {
            DecimalMarkVotes::from_cells(column.strings.as_slice().iter().map(String::as_str))
        };
        let votes: Vec<_> = columns.par_iter().map(count_votes).collect();
        for (plan, mark) in plans.iter_mut().zip(infer_decimal_marks(&votes)) {
            plan.decimal_mark = plan.decimal_mark.or(mark);
        }
    }
    let converted = columns.into_par_iter().zip(plans).with_max_len(1);
    let converted: Vec<_> = converted
        .map(|(column, plan)| {
            monitor
                .check_cancelled()
                .and_then(|()| convert_column(ColumnConverter::new(column, plan, &locations)))
        })
        .collect();
    let (columns, notices): (Vec<_>, Vec<_>) = converted.into_iter().collect::<Result<_, _>>()?;
    let notices = source_notices.into_iter().chain(notices.into_iter().flatten()).collect();
    Ok(Table {
        source: String::new(),
        row_count,
        columns,
        header: Vec::new(),
        notices,
        last_svmlight_index: None,
        locations,
    })
}

fn convert_column(mut converter: ColumnConverter) -> Result<(Column, Vec<String>), ErrorKind> {
    let kind = match converter.plan.forced_kind.or(converter.plan.inferred_kind) {
        None => converter.infer_kind(),
        Some(Kind::Text) if converter.plan.forced_kind.is_none() => converter.check_still_text()?,
        Some(kind) => kind,
    };
    let is_empty = converter.is_empty();
    let (values, reason) = match kind {
        Kind::Number => converter.convert_to_numbers()?,
        Kind::Boolean => converter.convert_to_booleans()?,
        Kind::Date => converter.convert_to_dates()?,
        Kind::Text => converter.convert_to_text(),
    };
    converter.plan.inferred_kind = converter.plan.inferred_kind.or((!is_empty).then_some(kind));
    let reason = if converter.plan.forced_kind.is_some() {
        format!("asked for as {}", kind.plural_name())
    } else {
        reason
    };
    let has_exact_labels = kind == Kind::Text && converter.column.has_string_type;
    let column = Column {
        name: converter.plan.name.clone(),
        values,
        reason,
        has_exact_labels,
        is_index: converter.plan.is_index,
    };
    Ok((column, converter.notices))
}
