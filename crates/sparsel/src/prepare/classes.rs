//! The distinct labels of a target, and their mapping to classes.

use serde::{Deserialize, Serialize};
use sparsel_table::names::{find_nearest, fold_case, quote_text};
use sparsel_table::{Kind, make_default_level_key, make_level_key};

use super::roles::RoleColumn;
use crate::encode::LevelCounts;
use crate::encode::limits::MAX_INFERRED_LEVELS;
use crate::error::{Result, bail};
use crate::family::ResponseKind;
use crate::model::Target;
use crate::option_name::OptionName;
use crate::options::Options;
use crate::statistics::Merge;

/// An integer target with at most this many distinct values may hold classes.
pub(super) const MAX_INTEGER_CLASSES: usize = 30;

/// The counts of the target's labels, or `None` if the target is clearly numeric.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct LabelCounts(Option<LevelCounts>);

impl LabelCounts {
    /// Counts the labels of the rows whose entry in `weights` is positive.
    pub fn new(role: &RoleColumn, weights: &[f64], options: &Options) -> Result<Self> {
        let has_labels = match options.family.map(|family| family.spec().response_kind()) {
            _ if role.column.kind() == Kind::Text || options.positive.is_some() => true,
            Some(ResponseKind::Binary | ResponseKind::Multiclass) => true,
            Some(ResponseKind::Numeric) => has_few_values(&role.read_numbers()?, weights, 2),
            None => has_few_values(&role.read_numbers()?, weights, MAX_INTEGER_CLASSES),
        };
        Ok(Self(has_labels.then(|| {
            let mut levels = LevelCounts::new(MAX_INFERRED_LEVELS);
            levels.add(role.column, weights);
            levels
        })))
    }

    pub fn has_exact_labels(&self) -> bool {
        self.0.as_ref().is_some_and(|levels| levels.has_exact_labels)
    }

    /// Yields (label, row count, total weight) in label order.
    pub fn iter(&self) -> impl Iterator<Item = (String, usize, f64)> {
        self.0
            .iter()
            .flat_map(LevelCounts::list_levels)
            .map(|(label, count)| (label, count.row_count, count.weight))
    }
}

impl Merge for LabelCounts {
    fn merge(&mut self, other: Self) {
        match (&mut self.0, other.0) {
            (Some(levels), Some(other)) => levels.merge(other),
            _ => self.0 = None,
        }
    }
}

/// Whether the rows of positive weight hold at most two distinct `values`, or at most `max_count` integers.
fn has_few_values(values: &[f64], weights: &[f64], max_count: usize) -> bool {
    let mut distinct = Vec::new();
    for (value, _) in values.iter().zip(weights).filter(|(_, weight)| **weight > 0.0) {
        if !distinct.contains(value) {
            distinct.push(*value);
            if distinct.len() > max_count || (distinct.len() > 2 && value.fract() != 0.0) {
                return false;
            }
        }
    }
    true
}

/// Maps a label to its class index.
pub(super) struct ClassIndex {
    keys: Vec<String>,
    has_exact_labels: bool,
}

impl ClassIndex {
    pub fn new(target: &Target, has_exact_labels: bool) -> Self {
        let keys = target.classes.iter().map(|class| make_level_key(class, has_exact_labels)).collect();
        Self { keys, has_exact_labels }
    }

    /// Returns the class index of `label`. An unmatched label maps to 0, the negative class.
    pub fn find(&self, label: &str) -> usize {
        let key = make_level_key(label, self.has_exact_labels);
        self.keys.iter().position(|class| *class == key).unwrap_or(0)
    }
}

/// Returns the [negative, positive] class names that contrast `positive` with the other `labels` of target `name`.
pub(super) fn build_one_vs_rest_classes(
    name: &str,
    positive: &str,
    labels: &[String],
) -> Result<Vec<String>> {
    let exact_index = labels.iter().position(|label| label == positive);
    let key_index = exact_index.or_else(|| {
        labels.iter().position(|label| make_default_level_key(label) == make_default_level_key(positive))
    });
    let Some(index) =
        key_index.or_else(|| labels.iter().position(|label| fold_case(label) == fold_case(positive)))
    else {
        let nearest = find_nearest(positive, labels.iter().map(String::as_str)).unwrap_or_default();
        bail!(
            InvalidOption,
            "{}: the target {} is never {}; the nearest class is {}",
            OptionName::Positive,
            quote_text(name),
            quote_text(positive),
            quote_text(nearest)
        )
    };
    let negative =
        if labels.len() == 2 { labels[1 - index].clone() } else { format!("not {}", labels[index]) };
    Ok(vec![negative, labels[index].clone()])
}

/// Fails if a class has fewer than two training rows, according to `counts`.
/// `locate` returns the location of a row of the given class, if known.
pub(crate) fn check_class_counts(
    target: &Target,
    counts: &[u64],
    locate: impl Fn(usize) -> Option<String>,
) -> Result<()> {
    const REMEDY: &str = "correct it, merge it with another class, or remove its rows";
    let Some(class) = counts.iter().position(|&count| count < 2) else { return Ok(()) };
    let label = quote_text(&target.classes[class]);
    if counts[class] == 0 {
        bail!("the class {label} occurs in no training row; {REMEDY}");
    }
    match locate(class) {
        Some(location) => bail!("{location}: the class {label} occurs in no other training row; {REMEDY}"),
        None => bail!("the class {label} occurs in only one training row; {REMEDY}"),
    }
}
