//! Inference of the family and the classes from the target.

use serde::{Deserialize, Serialize};
use sparsel_table::Kind;
use sparsel_table::names::quote_text;

use super::classes::{LabelCounts, MAX_INTEGER_CLASSES, build_one_vs_rest_classes};
use super::roles::RoleColumn;
use super::rows::Rows;
use crate::encode::limits::MAX_INFERRED_LEVELS;
use crate::encode::{TargetCodes, naming};
use crate::error::{Error, Result, bail};
use crate::family::{Family, ResponseKind};
use crate::model::Target;
use crate::option_name::OptionName;
use crate::options::Options;
use crate::statistics::{Merge, ValueRange};
use crate::text::{format_count, format_number};

const MAX_CLASSES: usize = 100;
/// An integer target with at most this many values gets a notice, since they may be classes.
const MAX_NOTICE_LABEL_COUNT: usize = 10;
/// No two observed rates differ by a factor of more than e to this power, which is about 500 million.
const MAX_LOG_RATE_RANGE: f64 = 20.0;

/// The ranges of the offsets and of the rates that they imply.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct OffsetStatistics {
    name: String,
    are_exposures: bool,
    values: ValueRange,
    /// The range of ln(target) − offset over positive targets.
    log_rates: ValueRange,
}

/// Mergeable statistics of the target.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct TargetStatistics {
    name: String,
    /// `None` until some row has a target.
    kind: Option<Kind>,
    labels: LabelCounts,
    codes: TargetCodes,
    /// Whether every value is an integer.
    pub is_integer: bool,
    used_row_count: usize,
    missing_row_count: usize,
    has_weights: bool,
    offset: Option<OffsetStatistics>,
}

impl TargetStatistics {
    pub fn new(rows: &Rows, options: &Options) -> Result<Self> {
        let role = &rows.roles.target;
        let used_rows = &rows.used_rows;
        let numbers = role.read_numbers().ok();
        let iter_values =
            || numbers.iter().flat_map(|numbers| used_rows.iter().map(|&row| numbers[row as usize]));
        let summarize_offsets = |role: RoleColumn| {
            let offsets = role.gather_numbers(used_rows)?;
            let positive = iter_values().zip(&offsets).filter(|&(value, _)| value > 0.0);
            Ok::<_, Error>(OffsetStatistics {
                name: role.column.name.clone(),
                are_exposures: rows.roles.has_exposures,
                values: ValueRange::new(offsets.iter().copied()),
                log_rates: ValueRange::new(positive.map(|(value, offset)| value.ln() - offset)),
            })
        };
        let codes = match &numbers {
            Some(numbers) if role.column.kind() == Kind::Number && !options.building.no_missing_codes => {
                TargetCodes::scan(numbers, &rows.weights, |row| role.format_location(row))
            }
            _ => TargetCodes::default(),
        };
        Ok(Self {
            name: role.column.name.clone(),
            kind: (!used_rows.is_empty()).then(|| role.column.kind()),
            labels: LabelCounts::new(role, &rows.weights, options)?,
            codes,
            is_integer: iter_values().all(|value| value.fract() == 0.0),
            used_row_count: used_rows.len(),
            missing_row_count: role.column.count_missing(),
            has_weights: rows.roles.weights.is_some(),
            offset: rows.roles.offset.map(summarize_offsets).transpose()?,
        })
    }

    /// Returns the target's specification and the notices about it.
    pub fn resolve(&self, options: &Options) -> Result<(Target, Vec<String>)> {
        let name = quote_text(&self.name);
        if self.used_row_count < 2 {
            let weight_clause = if self.has_weights { " and a weight above zero" } else { "" };
            bail!("too few rows: {} with a value of {name}{weight_clause}", self.used_row_count);
        }
        let labels = Vec::from_iter(self.labels.iter().map(|(label, ..)| label));
        if let ([only_label], None) = (&labels[..], &self.offset) {
            bail!(
                "the target {name} is constant (always {}), so there is nothing to predict",
                quote_text(only_label)
            );
        }
        let (family, family_notice) = match options.family {
            Some(family) => (family, None),
            None => self.infer_family(labels.len(), options),
        };
        let target = Target {
            name: self.name.clone(),
            family,
            classes: Vec::new(),
            log: options.log_target,
            offset: self.offset.as_ref().map(|offset| offset.name.clone()),
            exposure: self.offset.as_ref().is_some_and(|offset| offset.are_exposures),
        };
        self.check_options(&target, options)?;
        let classes = self.resolve_classes(family, labels, options)?;
        if classes.is_empty() {
            self.codes.check(options.target.as_ref().map(|_| self.name.as_str()))?;
        }
        let missing_notice = (self.missing_row_count > 0).then(|| {
            format!("left out {} without a value of {name}", format_count(self.missing_row_count, "row"))
        });
        Ok((Target { classes, ..target }, missing_notice.into_iter().chain(family_notice).collect()))
    }

    /// Returns the family, with a notice if it is ambiguous. `label_count` is 0 for a clearly numeric target.
    fn infer_family(&self, label_count: usize, options: &Options) -> (Family, Option<String>) {
        let is_text = self.kind == Some(Kind::Text);
        let is_integer_coded = self.kind == Some(Kind::Number)
            && self.is_integer
            && (3..=MAX_INTEGER_CLASSES).contains(&label_count);
        let description = format!(
            "the target {} holds {}",
            quote_text(&self.name),
            format_count(label_count, "whole value")
        );
        if options.log_target && !is_text {
            (Family::Gaussian, None)
        } else if options.positive.is_some() {
            (Family::Binomial, None)
        } else if self.offset.as_ref().is_some_and(|offset| offset.are_exposures) {
            (Family::Poisson, None)
        } else if label_count == 2 {
            (Family::Binomial, None)
        } else if is_text {
            (Family::Multinomial, None)
        } else if is_integer_coded && self.offset.is_none() && naming::suggests_classes(&self.name) {
            (
                Family::Multinomial,
                Some(format!(
                    "{description}, which were read as classes; --family gaussian reads them as numbers"
                )),
            )
        } else {
            let notice = format!(
                "{description}, which were read as numbers; --family multinomial reads them as classes"
            );
            (Family::Gaussian, (is_integer_coded && label_count <= MAX_NOTICE_LABEL_COUNT).then_some(notice))
        }
    }

    fn check_options(&self, target: &Target, options: &Options) -> Result<()> {
        let family = target.family;
        if options.log_target && !family.spec().is_least_squares() {
            bail!(
                IncompatibleOptions,
                "{} doesn't apply to the {family} family; leave it out",
                OptionName::LogTarget
            );
        }
        if options.positive.is_some() && !family.spec().is_binary() {
            bail!(
                IncompatibleOptions,
                "{} doesn't apply to the {family} family; leave it out, or use {}",
                OptionName::Positive,
                OptionName::Family.with_value(Family::Binomial)
            );
        }
        let Some(offset) = &self.offset else { return Ok(()) };
        if offset.are_exposures && !target.has_log_link() {
            bail!(
                IncompatibleOptions,
                "{} doesn't apply to the {family} family; use {} or {}",
                OptionName::Exposure,
                OptionName::Family.with_value(Family::Poisson),
                OptionName::LogTarget
            );
        }
        if family.spec().is_multiclass() {
            bail!(IncompatibleOptions, "an offset doesn't apply to the {family} family; leave it out");
        }
        let is_too_wide =
            offset.values.compute_width().min(offset.log_rates.compute_width()) > MAX_LOG_RATE_RANGE;
        if target.has_log_link() && !offset.are_exposures && is_too_wide {
            bail!(
                "the offset {} runs from {} to {}, so it can't be on the log scale; give it as {}, which \
                 takes the logarithm",
                quote_text(&offset.name),
                format_number(offset.values.min),
                format_number(offset.values.max),
                OptionName::Exposure
            );
        }
        Ok(())
    }

    fn resolve_classes(&self, family: Family, labels: Vec<String>, options: &Options) -> Result<Vec<String>> {
        let name = quote_text(&self.name);
        let is_fraction = |label: &String| label.parse().is_ok_and(|value: f64| (0.0..=1.0).contains(&value));
        let is_proportion =
            labels.len() > 2 && self.kind == Some(Kind::Number) && labels.iter().all(is_fraction);
        Ok(match (family.spec().response_kind(), &options.positive) {
            (ResponseKind::Numeric, _) => Vec::new(),
            (_, Some(positive)) => build_one_vs_rest_classes(&self.name, positive, &labels)?,
            (ResponseKind::Binary, None) if is_proportion && self.has_weights => Vec::new(),
            (ResponseKind::Binary, None) if is_proportion => {
                bail!(
                    "the target {name} is a proportion; give each row's number of trials with {}",
                    OptionName::Weights
                )
            }
            (ResponseKind::Binary, None) if labels.len() != 2 => bail!(
                "the binomial family needs two classes, but the target {name} has {}; name one with {}, or use {}",
                format_count(labels.len(), "value"),
                OptionName::Positive,
                OptionName::Family.with_value(Family::Multinomial)
            ),
            _ if labels.len() > MAX_CLASSES => bail!(
                "the target {name} has {}, and at most {MAX_CLASSES} can be classes; check {}, or predict \
                 one class with {}",
                if labels.len() > MAX_INFERRED_LEVELS {
                    "too many different values".into()
                } else {
                    format_count(labels.len(), "different value")
                },
                OptionName::Target,
                OptionName::Positive
            ),
            _ => labels,
        })
    }
}

impl Merge for TargetStatistics {
    fn merge(&mut self, other: Self) {
        self.kind = self.kind.or(other.kind);
        self.labels.merge(other.labels);
        self.codes.merge(other.codes);
        self.is_integer &= other.is_integer;
        self.used_row_count += other.used_row_count;
        self.missing_row_count += other.missing_row_count;
        if let (Some(offset), Some(other)) = (&mut self.offset, other.offset) {
            offset.values.merge(other.values);
            offset.log_rates.merge(other.log_rates);
        }
    }
}
