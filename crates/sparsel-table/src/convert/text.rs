//! Converting a column to text.

use foldhash::HashMap;

use super::converter::{ColumnConverter, Converted};
use crate::levels::make_level_key;
use crate::names::{fold_case, quote_text};
use crate::options::DecimalMark;
use crate::parse::{self, date, number};
use crate::raw_table::{StorageType, unbox_string_code};
use crate::table::{Dictionary, MISSING_CODE, Values};

/// Columns with more labels than this are free text or identifiers, whose labels aren't compared.
const MAX_COMPARED_LABELS: usize = 1_000;

impl ColumnConverter<'_> {
    pub(super) fn convert_to_text(&mut self) -> Converted {
        let example = self
            .used_strings()
            .map(|(_, string)| string)
            .find(|string| number::parse_formatted(string, DecimalMark::Point).is_none());
        let is_categorical = self.column.storage_type == Some(StorageType::Categories);
        let reason = match example {
            _ if is_categorical => "stored as categories".to_owned(),
            _ if self.plan.has_numeric_labels => {
                "stored as text, with labels that spell the same number".to_owned()
            }
            Some(string) => format!("it holds words, such as {}", quote_text(string)),
            None => "earlier rows hold words".to_owned(),
        };
        if self.plan.forced_kind.is_some() && !is_categorical {
            self.canonicalize_labels();
        }
        let format_value = if self.is_stored_as_dates() { date::format_date } else { number::format_number };
        let mut strings = std::mem::take(&mut self.column.strings);
        let mut code_by_bits = HashMap::default();
        let mut encode = |&cell: &f64| match unbox_string_code(cell) {
            Some(code) => code as u32,
            None if cell.is_nan() => MISSING_CODE,
            None => {
                *code_by_bits.entry(cell.to_bits()).or_insert_with(|| strings.intern(&format_value(cell)))
            }
        };
        let codes = self.column.values.iter().map(&mut encode).collect();
        let text = remove_unused_labels(Dictionary { codes, labels: strings.into_vec() });
        // A saved model matches exact labels by its own rule, which a notice from here could contradict.
        if !(self.column.has_string_type && self.plan.forced_kind.is_some()) {
            self.add_label_notices(&text.labels);
        }
        (Values::Text(text), reason)
    }

    fn add_label_notices(&mut self, labels: &[String]) {
        if let Some(notice) = format_case_notice(labels, self.column.has_string_type) {
            self.add_notice(notice);
        }
        if self.column.has_string_type && labels.len() <= MAX_COMPARED_LABELS {
            for label in labels.iter().filter(|label| parse::is_missing_token(label)) {
                let entry = quote_text(&format!("{}={label}", self.plan.name));
                let label = quote_text(label);
                self.add_notice(format!(
                    "stores {label} as a label; if it is a missing value, pass --missing {entry}"
                ));
            }
        }
    }

    /// Rewrites dates, or numbers with decimal commas, to the labels that a format with a schema would give.
    fn canonicalize_labels(&mut self) {
        let parse_with_comma =
            |string: &str| number::parse_plain(string.as_bytes(), Some(DecimalMark::Comma));
        let labels: Option<Vec<_>> = if self.used_strings().next().is_none() {
            None
        } else if self.used_strings().all(|(_, string)| date::parse(string).is_some()) {
            self.parse_date_strings().ok().map(|(days, _)| {
                self.used_strings().map(|(code, _)| (code, date::format_date(days[code]))).collect()
            })
        } else if self.plan.decimal_mark == Some(DecimalMark::Comma) && !self.column.has_string_type {
            self.used_strings()
                .map(|(code, string)| Some((code, number::format_number(parse_with_comma(string)?))))
                .collect()
        } else {
            None
        };
        if let Some(labels) = labels {
            let mut cells = vec![f64::NAN; self.counts.len()];
            for (code, label) in labels {
                cells[code] = self.column.intern_string(&label);
            }
            self.column.values = self.resolve_strings(&cells);
        }
    }
}

/// Keeps only the labels in use, in order of first appearance.
fn remove_unused_labels(Dictionary { mut codes, labels: mut old_labels }: Dictionary) -> Dictionary {
    let mut new_codes = vec![MISSING_CODE; old_labels.len()];
    let mut labels = Vec::new();
    for code in codes.iter_mut().filter(|code| **code != MISSING_CODE) {
        let new_code = &mut new_codes[*code as usize];
        if *new_code == MISSING_CODE {
            *new_code = labels.len() as u32;
            labels.push(std::mem::take(&mut old_labels[*code as usize]));
        }
        *code = *new_code;
    }
    Dictionary { codes, labels }
}

/// Returns a notice of whether two labels that differ only in letter case or a final point are merged, if any
/// do.
fn format_case_notice(labels: &[String], has_exact_labels: bool) -> Option<String> {
    let mut seen = HashMap::default();
    let compared = labels.iter().filter(|label| labels.len() <= MAX_COMPARED_LABELS && label.len() < 100);
    let mut pairs = compared
        .filter_map(|label| Some((seen.insert(fold_case(label.trim_end_matches('.')), label)?, label)));
    let (first, second) = pairs.next()?;
    let is_merged = make_level_key(first, has_exact_labels) == make_level_key(second, has_exact_labels);
    let outcome = if is_merged { "one level" } else { "different levels" };
    Some(format!("has both {} and {}, which count as {outcome}", quote_text(first), quote_text(second)))
}
