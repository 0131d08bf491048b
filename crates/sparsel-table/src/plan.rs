//! The conversion state of each selected column.

use crate::error::ErrorKind;
use crate::header::Header;
use crate::options::{DateOrder, DecimalMark, ReadOptions};
use crate::selection::{ColumnOptions, resolve_column_options};
use crate::table::Kind;

/// The conversion state of one column. It persists between chunks, so that all are converted consistently.
#[derive(Clone)]
pub(crate) struct ColumnPlan {
    pub(crate) name: String,
    /// The kind that the options specify.
    pub(crate) forced_kind: Option<Kind>,
    /// The values of `--missing` that apply to it.
    pub(crate) missing: Vec<String>,
    pub(crate) is_index: bool,
    /// Whether the standard missing-value tokens are labels, if the column is text.
    pub(crate) is_verbatim: bool,
    /// Whether it stores labels such as 3.1 and 3.10, which would be merged if read as numbers.
    pub(crate) has_numeric_labels: bool,
    pub(crate) decimal_mark: Option<DecimalMark>,
    /// Whether the point in 1.234 may be a thousands separator in this file's format.
    pub(crate) point_may_be_thousands_separator: bool,
    /// The kind inferred from the first chunk that had a value.
    pub(crate) inferred_kind: Option<Kind>,
    /// The number of numeric or date cells, and of all non-missing cells, counted so far.
    pub(crate) numeric_or_date_count: usize,
    pub(crate) non_missing_count: usize,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) unit: Option<&'static str>,
}

impl ColumnPlan {
    fn new(name: String, column_options: ColumnOptions, options: &ReadOptions) -> Self {
        Self {
            name,
            forced_kind: column_options.kind,
            missing: column_options.missing,
            is_index: false,
            is_verbatim: column_options.is_verbatim,
            has_numeric_labels: false,
            decimal_mark: options.decimal,
            point_may_be_thousands_separator: false,
            inferred_kind: None,
            numeric_or_date_count: 0,
            non_missing_count: 0,
            date_order: options.date_order,
            unit: None,
        }
    }

    pub(crate) fn has_date_name(&self) -> bool {
        let name = self.name.to_lowercase();
        name.split(|c: char| !c.is_alphabetic()).any(|token| token == "date") || self.name.ends_with("Date")
    }
}

/// Returns the field index and the plan of each selected column.
pub(crate) fn create_plans(
    header: &mut Header,
    options: &ReadOptions,
) -> Result<(Vec<usize>, Vec<ColumnPlan>), ErrorKind> {
    let all_options = resolve_column_options(&header.names, options, &mut header.notices)?;
    let columns = all_options.into_iter().zip(&header.names).zip(&header.fields);
    let selected = columns.filter(|((column_options, _), _)| column_options.is_read);
    let create_plan = |name: &String, column_options| {
        let mut plan = ColumnPlan::new(name.clone(), column_options, options);
        plan.is_index = header.index_names.contains(name);
        plan
    };
    Ok(selected.map(|((column_options, name), &field)| (field, create_plan(name, column_options))).unzip())
}
