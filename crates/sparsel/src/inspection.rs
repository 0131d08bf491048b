//! How each column of a table is read, and why.

use std::fmt;

use serde::Serialize;
use sparsel_table::names::escape_control_characters;
use sparsel_table::{Column, Kind, Table};

use crate::encode::{self, Decision, SetAside, Treatment};
use crate::error::Result;
use crate::options::Options;
use crate::prepare::RowPlan;
use crate::text::{Align, TextTable, format_count, format_integer, format_name};

/// How each column of a table is read, and how a selection would use it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The name of the table.
    pub source: String,
    /// The number of rows.
    pub rows: usize,
    /// The columns that were read, in the table's order.
    pub columns: Vec<ColumnSummary>,
    /// Messages for the user about how the file was read.
    pub notices: Vec<String>,
}

/// One column of an [`Inspection`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// Its name.
    pub name: String,
    /// The type of its values.
    pub kind: Kind,
    /// Why that type was chosen.
    pub kind_reason: String,
    /// How many of its values are missing.
    pub missing: usize,
    /// How it is used, unless the options give it another role or exclude it.
    pub treatment: Option<Treatment>,
    /// The reason for the treatment, or its details.
    pub treatment_reason: Option<String>,
}

/// Reports how [`select`](crate::select) would use each column of `table` under `options`.
pub fn inspect(table: &Table, options: &Options) -> Result<Inspection> {
    options.check()?;
    // The columns are reported even if the target is absent or can't be fitted.
    let plan = RowPlan::new(table, options).ok();
    let (feature_options, scope) = RowPlan::resolve_features(plan.as_ref(), options);
    let mut decisions = encode::decide_columns(table, &feature_options, &scope)?;
    let set_aside = plan.iter().flat_map(|plan| &plan.set_aside).cloned();
    decisions.extend(set_aside.map(|SetAside { column, reason }| Decision {
        column,
        treatment: Treatment::SetAside,
        reason,
    }));
    let decisions: foldhash::HashMap<_, _> =
        decisions.iter().map(|decision| (&decision.column, decision)).collect();
    let summarize_column = |column: &Column| {
        let decision = decisions.get(&column.name);
        ColumnSummary {
            name: column.name.clone(),
            kind: column.kind(),
            kind_reason: column.reason.clone(),
            missing: column.count_missing(),
            treatment: decision.map(|decision| decision.treatment),
            treatment_reason: decision.map(|decision| decision.reason.clone()),
        }
    };
    Ok(Inspection {
        source: table.source.clone(),
        rows: table.row_count,
        columns: table.columns.iter().map(summarize_column).collect(),
        notices: table.notices.iter().chain(plan.iter().flat_map(|plan| &plan.notices)).cloned().collect(),
    })
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = TextTable::new([
            ("Column", Align::Left),
            ("Read as", Align::Left),
            ("Missing", Align::Right),
            ("Used as", Align::Left),
            ("Why", Align::Left),
        ]);
        for column in &self.columns {
            let reasons = [Some(&column.kind_reason), column.treatment_reason.as_ref()];
            let reasons: Vec<&str> = reasons
                .into_iter()
                .flatten()
                .map(String::as_str)
                .filter(|reason| !reason.is_empty())
                .collect();
            table.push([
                format_name(&column.name),
                column.kind.to_string(),
                if column.missing == 0 { String::new() } else { format_integer(column.missing) },
                column.treatment.map_or("not a feature".into(), |treatment| treatment.to_string()),
                escape_control_characters(&reasons.join("; ")),
            ]);
        }
        let rows = format_count(self.rows, "row");
        let columns = format_count(self.columns.len(), "column");
        write!(f, "{} has {rows} and {columns}.\n\n{table}", escape_control_characters(&self.source))
    }
}
