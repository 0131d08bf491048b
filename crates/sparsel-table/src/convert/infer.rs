//! Inferring a column's kind from its cells.

use foldhash::HashSet;

use super::converter::ColumnConverter;
use crate::error::{ErrorKind, bail};
use crate::names::quote_text;
use crate::options::DecimalMark;
use crate::parse::{self, date, number};
use crate::raw_table::StorageType;
use crate::table::Kind;

/// The years 1954 to 2091, as spreadsheet serial dates.
const SERIAL_DAYS: std::ops::Range<f64> = 20_000.0..70_000.0;
/// A column of strings with more distinct values than this is numeric, even if two represent the same number.
const MAX_NUMERIC_LABELS: usize = 100;

impl ColumnConverter<'_> {
    /// Infers the kind that most cells have. Conversion then reports any cell of another kind.
    pub(super) fn infer_kind(&mut self) -> Kind {
        match self.column.storage_type {
            Some(StorageType::Dates) => return Kind::Date,
            Some(StorageType::Categories) => return Kind::Text,
            _ if self.used_strings().next().is_none() => return self.infer_from_name(),
            _ => {}
        }
        if self.detect_numeric_labels() {
            return Kind::Text;
        }
        let KindCounts { numbers, dates, booleans, total } = self.count_kinds();
        for (kind, count) in [(Kind::Number, numbers), (Kind::Date, dates)] {
            if count.dominates(total) {
                return kind;
            }
            if 4 * count.cell_count >= total.cell_count {
                self.add_notice(format!(
                    "is read as text, though {} of its {} values are {}",
                    count.cell_count,
                    total.cell_count,
                    kind.plural_name()
                ));
            }
        }
        if booleans.cell_count == total.cell_count { Kind::Boolean } else { Kind::Text }
    }

    /// Rejects a column that was inferred as text in an earlier chunk, but is mostly numbers or dates overall.
    pub(super) fn check_still_text(&mut self) -> Result<Kind, ErrorKind> {
        if self.column.storage_type != Some(StorageType::Categories) && !self.plan.has_numeric_labels {
            self.count_kinds();
        }
        if 5 * self.plan.numeric_or_date_count > 4 * self.plan.non_missing_count {
            bail!(
                "column {} starts with words, but by {} is mostly numbers or dates; pass --missing if the words \
                 stand for missing values, or --categorical to read it as categories",
                quote_text(&self.plan.name),
                self.locations.format_location(self.column.values.len().saturating_sub(1))
            );
        }
        Ok(Kind::Text)
    }

    /// Counts the cells that parse as each kind, and adds them to the plan's counts.
    fn count_kinds(&mut self) -> KindCounts {
        let numbers = CellCounts::from_numbers(self.numeric_cells().count());
        let mut kind_counts = KindCounts { numbers, total: numbers, ..KindCounts::default() };
        for (code, string) in self.used_strings() {
            let is_number = |mark| number::parse_formatted(string, mark).is_some();
            kind_counts.total.add(self.counts[code]);
            if parse::parse_boolean(string).is_some() {
                kind_counts.booleans.add(self.counts[code]);
            } else if date::parse(string).is_some() {
                kind_counts.dates.add(self.counts[code]);
            } else if is_number(DecimalMark::Point) || is_number(DecimalMark::Comma) {
                kind_counts.numbers.add(self.counts[code]);
            }
        }
        self.plan.numeric_or_date_count += kind_counts.numbers.cell_count + kind_counts.dates.cell_count;
        self.plan.non_missing_count += kind_counts.total.cell_count;
        kind_counts
    }

    /// Infers the kind of a column of plain numbers: dates if its name contains "date" and all have the form
    /// YYYYMMDD.
    fn infer_from_name(&mut self) -> Kind {
        if !self.plan.has_date_name() || self.numeric_cells().next().is_none() {
            return Kind::Number;
        }
        if self.numeric_cells().all(|(_, value)| date::from_yyyymmdd(value).is_some()) {
            return Kind::Date;
        }
        if self.numeric_cells().all(|(_, value)| SERIAL_DAYS.contains(&value)) {
            self.add_notice(
                "seems to hold a spreadsheet's serial dates, which are read as plain numbers".to_owned(),
            );
        }
        Kind::Number
    }

    /// Returns whether stored strings are a few repeated labels of which two represent the same number.
    fn detect_numeric_labels(&mut self) -> bool {
        let is_category = || {
            let label_count = self.used_strings().count();
            label_count <= MAX_NUMERIC_LABELS && 2 * label_count <= self.counts.iter().sum()
        };
        let mut numbers = HashSet::default();
        self.plan.has_numeric_labels = self.column.has_string_type
            && is_category()
            && self
                .used_strings()
                .filter_map(|(_, string)| number::canonicalize(string))
                .any(|number| !numbers.insert(number));
        self.plan.has_numeric_labels
    }
}

/// The number of a column's cells that parse as each kind.
#[derive(Default)]
struct KindCounts {
    numbers: CellCounts,
    dates: CellCounts,
    booleans: CellCounts,
    total: CellCounts,
}

/// A number of cells, and of the distinct strings among them.
#[derive(Clone, Copy, Default)]
struct CellCounts {
    cell_count: usize,
    distinct_string_count: usize,
}

impl CellCounts {
    fn from_numbers(cell_count: usize) -> Self {
        Self { cell_count, distinct_string_count: 0 }
    }

    fn add(&mut self, cell_count: usize) {
        self.cell_count += cell_count;
        self.distinct_string_count += 1;
    }

    /// Whether the other cells in `total` are more likely to be errors than values of a text column.
    fn dominates(self, total: Self) -> bool {
        let other_cell_count = total.cell_count - self.cell_count;
        let other_string_count = total.distinct_string_count - self.distinct_string_count;
        self.cell_count >= 4 * other_cell_count
            || (self.cell_count > other_cell_count && other_string_count <= 3)
    }
}
