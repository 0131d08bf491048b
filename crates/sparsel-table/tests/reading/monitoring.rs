//! Cancellation and memory limits.

use sparsel_table::{Error, ReadMonitor, ReadOptions, Reader, Result, Table};

use crate::support::*;
use crate::svmlight::SVMLIGHT_TEXT;

pub fn create_cancelled_monitor() -> ReadMonitor<'static> {
    ReadMonitor { is_cancelled: Box::new(|| true), ..ReadMonitor::default() }
}

pub fn create_memory_monitor(max_bytes: usize) -> ReadMonitor<'static> {
    ReadMonitor { has_capacity: Box::new(move |bytes| bytes <= max_bytes), ..ReadMonitor::default() }
}

pub fn read_with_monitor(bytes: impl AsRef<[u8]>, monitor: &ReadMonitor) -> Result<Table> {
    Reader::open_with_monitor(&write_temp_file(bytes).path, &ReadOptions::default(), monitor)?
        .into_table(monitor)
}

#[test]
fn text_read_can_be_cancelled() {
    for bytes in [HOUSES, SVMLIGHT_TEXT] {
        assert!(matches!(read_with_monitor(bytes, &create_cancelled_monitor()), Err(Error::Cancelled)));
    }
}

#[test]
fn memory_limit_applies_when_row_estimate_is_too_low() {
    let text =
        format!("a,b\n{}{}", format!("1,2{}\n", " ".repeat(10_000)).repeat(20), "1,2\n".repeat(5_000_000));
    assert_bad_input(read_with_monitor(text, &create_memory_monitor(10 << 20)), &["memory"]);
}
