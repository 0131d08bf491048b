//! The second step of encoding: the treatment of each profiled column, and the reason for it.

use std::fmt;

use serde::{Deserialize, Serialize};
use sparsel_core::Monitor;
use sparsel_table::Kind;
use sparsel_table::names::quote_text;

use super::FeatureOptions;
use super::levels::{LevelCount, LevelCounts};
use super::numeric::NumericStatistics;
use super::profile::{ColumnProfile, ColumnStatistics};
use crate::error::{Result, bail};
use crate::text::format_count;

/// The minimum fraction of distinct values at which integers count as row identifiers.
const MIN_DISTINCT_FRACTION: f64 = 0.9;
/// Up to this many levels, missing rows count towards the total in the test for mostly distinct values.
const MAX_SMALL_LEVEL_COUNT: usize = 10;
/// Above this many raw labels, mostly distinct text is set aside without normalising the labels.
const MAX_NORMALIZED_LABELS: usize = 1_000;

/// How a column is encoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Treatment {
    /// One number, which may represent a date or a boolean.
    Number,
    /// One indicator for each level.
    Category,
    /// Counts of words and phrases.
    Text,
    /// The people of `--per`.
    Person,
    /// Not used.
    SetAside,
}

impl fmt::Display for Treatment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Number => "number",
            Self::Category => "category",
            Self::Text => "text",
            Self::Person => "person",
            Self::SetAside => "set aside",
        })
    }
}

/// The treatment of one candidate column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The column's name.
    pub column: String,
    /// How the column is encoded.
    pub treatment: Treatment,
    /// The reason for the treatment, or its details, as shown to the user.
    pub reason: String,
}

/// What is needed to encode a column that is used.
pub(super) enum ColumnEncoding {
    Number(NumericStatistics),
    Category(Vec<(Option<String>, LevelCount)>),
    People(Vec<(Option<String>, LevelCount)>),
    Text(Vec<String>),
}

/// The column's encoding, or `None` if it is set aside, and the reason.
type Outcome = (Option<ColumnEncoding>, String);

impl ColumnProfile {
    pub(super) fn decide(
        self,
        options: &FeatureOptions,
        monitor: &dyn Monitor,
    ) -> Result<(Decision, Option<ColumnEncoding>)> {
        let Self { name, is_named, is_index, statistics, .. } = self;
        let (encoding, reason) = match statistics {
            _ if is_index && !is_named => {
                set_aside("an identifier: the file marks it as an index; name it in --features to use it")
            }
            ColumnStatistics::Levels(counts)
            | ColumnStatistics::People(counts)
            | ColumnStatistics::PostalCodes(_, counts)
                if is_named && counts.exceeds_limit() =>
            {
                bail!(
                    "column {} has more than {} distinct values, which is the limit",
                    quote_text(&name),
                    counts.limit
                )
            }
            ColumnStatistics::Identifiers(statistics) if is_row_identifier(&statistics) => set_aside(
                "an identifier: whole numbers, nearly all distinct; name it in --features to use it",
            ),
            ColumnStatistics::PostalCodes(numbers, counts) if numbers.is_integer => {
                let (encoding, reason) = decide_category(&counts, is_named, false);
                (encoding, format!("postal codes: {reason}"))
            }
            ColumnStatistics::Numbers(statistics)
            | ColumnStatistics::Identifiers(statistics)
            | ColumnStatistics::PostalCodes(statistics, _) => decide_number(statistics, is_named),
            ColumnStatistics::Levels(counts) => decide_category(&counts, is_named, !is_named),
            ColumnStatistics::People(counts) => decide_people(&counts),
            ColumnStatistics::Text(corpus) => {
                let min_count = options.get_min_count();
                let phrases = corpus.find_frequent_phrases(
                    options.get_max_ngram_length(),
                    min_count,
                    &name,
                    monitor,
                )?;
                decide_text(phrases, min_count)
            }
        };
        let treatment = match encoding {
            Some(ColumnEncoding::Number(_)) => Treatment::Number,
            Some(ColumnEncoding::Category(_)) => Treatment::Category,
            Some(ColumnEncoding::People(_)) => Treatment::Person,
            Some(ColumnEncoding::Text(_)) => Treatment::Text,
            None => Treatment::SetAside,
        };
        Ok((Decision { column: name, treatment, reason }, encoding))
    }
}

fn set_aside(reason: impl Into<String>) -> Outcome {
    (None, reason.into())
}

fn set_aside_empty() -> Outcome {
    set_aside("empty: no training row has a value")
}

fn set_aside_constant() -> Outcome {
    set_aside("constant: every training row has the same value")
}

fn is_row_identifier(statistics: &NumericStatistics) -> bool {
    let is_distinct = statistics.is_distinct_limit_reached()
        || statistics.distinct_count() as f64 >= MIN_DISTINCT_FRACTION * statistics.summary.row_count as f64;
    statistics.is_integer && statistics.distinct_count() > 1 && is_distinct
}

fn decide_number(statistics: NumericStatistics, is_named: bool) -> Outcome {
    if statistics.summary.row_count == 0 {
        return set_aside_empty();
    }
    if statistics.summary.is_constant() && statistics.missing_count == 0 && !is_named {
        return set_aside_constant();
    }
    let unit = match statistics.kind {
        Kind::Boolean => "1 for true and 0 for false",
        Kind::Date => "days since 1970",
        _ => "as it stands",
    };
    let reason = match statistics.missing_count {
        0 => unit.to_owned(),
        missing_count => {
            format!("{unit}, together with whether it is missing ({})", format_count(missing_count, "row"))
        }
    };
    (Some(ColumnEncoding::Number(statistics)), reason)
}

fn decide_category(counts: &LevelCounts, is_named: bool, may_be_free_text: bool) -> Outcome {
    let is_mostly_distinct = |level_count: usize| {
        let row_count = counts.present_count
            + if level_count > MAX_SMALL_LEVEL_COUNT { 0 } else { counts.missing.row_count };
        may_be_free_text && level_count > 2 && 2 * level_count > row_count
    };
    let set_aside_distinct =
        || set_aside("its values are mostly distinct; if it is free text, name it in --text");
    if counts.present_count == 0 {
        return set_aside_empty();
    }
    if counts.exceeds_limit() {
        let remedy = "name it in --text if it is free text, or in --categorical";
        return set_aside(format!("it has more than {} distinct values; {remedy}", counts.limit));
    }
    if counts.raw_label_count() > MAX_NORMALIZED_LABELS && is_mostly_distinct(counts.raw_label_count()) {
        return set_aside_distinct();
    }
    let mut levels = list_present_levels(counts);
    if is_mostly_distinct(levels.len()) {
        return set_aside_distinct();
    }
    let mut reason = format_count(levels.len(), "level");
    if counts.missing.row_count > 0 {
        levels.push((None, counts.missing));
        reason +=
            &format!(", and one for missing values ({})", format_count(counts.missing.row_count, "row"));
    }
    if levels.len() == 1 && !is_named {
        set_aside_constant()
    } else {
        (Some(ColumnEncoding::Category(levels)), reason)
    }
}

fn decide_people(counts: &LevelCounts) -> Outcome {
    let people = list_present_levels(counts);
    let reason = format!("{}, each with its own terms", format_count(people.len(), "value"));
    if people.is_empty() { set_aside_empty() } else { (Some(ColumnEncoding::People(people)), reason) }
}

fn decide_text(phrases: Vec<String>, min_count: usize) -> Outcome {
    let rows = format_count(min_count, "training row");
    if phrases.is_empty() {
        return set_aside(format!("no word occurs in {rows}"));
    }
    let reason = format!("{}, each in at least {rows}", format_count(phrases.len(), "term"));
    (Some(ColumnEncoding::Text(phrases)), reason)
}

fn list_present_levels(counts: &LevelCounts) -> Vec<(Option<String>, LevelCount)> {
    counts.list_levels().into_iter().map(|(label, count)| (Some(label), count)).collect()
}
