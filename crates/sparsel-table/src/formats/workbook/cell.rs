//! The text of one worksheet cell.

use std::borrow::Cow;

use calamine::{Data, ExcelDateTime};

use crate::parse::number;
use crate::raw_table::trim_padding;

pub(super) fn is_empty(cell: &Data) -> bool {
    match cell {
        Data::String(string) => trim_padding(string).is_empty(),
        cell => matches!(cell, Data::Empty),
    }
}

/// Formats `cell` as it would appear in a CSV file.
pub(super) fn format_cell(cell: &Data) -> Cow<'_, str> {
    match cell {
        Data::Empty => "".into(),
        Data::Error(_) => "#N/A".into(),
        Data::String(string) | Data::DateTimeIso(string) | Data::DurationIso(string) => {
            trim_padding(string).into()
        }
        Data::Bool(value) => value.to_string().into(),
        Data::Int(value) => value.to_string().into(),
        Data::Float(value) => number::format_number(*value).into(),
        Data::DateTime(date_time) => format_date_time(date_time).into(),
    }
}

fn format_date_time(date_time: &ExcelDateTime) -> String {
    // Past the year 9999, a date format has been applied to some other number.
    if date_time.is_duration() || !(0.0..2_957_000.0).contains(&date_time.as_f64()) {
        return number::format_number(date_time.as_f64());
    }
    let (year, month, day, hour, minute, second, millisecond) = date_time.to_ymd_hms_milli();
    let time = format!("{hour:02}:{minute:02}:{second:02}");
    match (time.as_str(), millisecond) {
        _ if date_time.as_f64() < 1.0 => time,
        ("00:00:00", 0) => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:04}-{month:02}-{day:02}T{time}.{millisecond:03}"),
    }
}
