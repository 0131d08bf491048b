//! The selected features as text: ranked tables of shared and per-group effects, then the terms of text columns.

use std::fmt::{self, Write};

use sparsel_core::loss::Link;

use super::{Effect, Selection};
use crate::encode::Origin;
use crate::family::ResponseKind;
use crate::text::{
    Align, TextTable, draw_bar, format_count, format_integer, format_labelled, format_name, format_number,
    format_signed, format_truncated_list, truncate_text, wrap_text,
};

/// Level names are truncated to this many terminal columns.
const MAX_LEVEL_WIDTH: usize = 18;

/// A feature's coefficients, summarised for one table row.
#[derive(Default)]
pub(crate) struct CoefficientSummary {
    /// The single coefficient that represents the feature, if there is one.
    pub coefficient: Option<f64>,
    pub detail: String,
}

impl Selection {
    /// Writes at most `top` features of each kind.
    pub(super) fn write_features(&self, f: &mut dyn Write, top: usize) -> fmt::Result {
        let mut shared = Vec::new();
        let mut words = Vec::new();
        let mut personal = Vec::new();
        for effect in &self.effects {
            match self.encoder.get_origin(effect.feature as usize) {
                Origin::Word => words.push(effect),
                Origin::Personal => personal.push(effect),
                _ => shared.push(effect),
            }
        }
        if !shared.is_empty() {
            self.write_table(
                f,
                if self.options.building.per.is_some() { "Shared feature" } else { "Feature" },
                &shared,
                top,
            )?;
        }
        if !personal.is_empty() {
            self.write_table(f, "Personal departure", &personal, top.div_ceil(2))?;
        }
        if !shared.is_empty() || !personal.is_empty() {
            writeln!(f)?;
            wrap_text(f, "  ", &self.format_legend())?;
        }
        if words.is_empty() { Ok(()) } else { self.write_words(f, &words, top) }
    }

    fn write_table(&self, f: &mut dyn Write, heading: &str, effects: &[&Effect], top: usize) -> fmt::Result {
        let ratio_label = self.family().spec().ratio_label.or(self.model.target().log.then_some("Ratio"));
        let ratio_heading = ratio_label.map(|label| {
            if self.estimates().is_shrunken() {
                format!("Shrunken {}", label.to_lowercase())
            } else {
                label.to_owned()
            }
        });
        let mut table = TextTable::new([
            (heading, Align::Left),
            ("Effect", Align::Right),
            ("", Align::Left),
            (self.describe_thresholded().map_or("", |_| "Thresholded"), Align::Right),
            ("Coefficient", Align::Right),
            (ratio_heading.as_deref().unwrap_or_default(), Align::Right),
            ("", Align::Left),
        ]);
        let max_strength = self.effects[0].strength().max(f64::MIN_POSITIVE);
        for effect in effects.iter().take(top) {
            let CoefficientSummary { coefficient, detail } = self.summarize_coefficients(effect);
            table.push([
                format_name(&self.feature_name(effect.feature)) + if effect.kept { " (kept)" } else { "" },
                coefficient.map_or(format_number(effect.strength()), |sign| {
                    format_signed(effect.strength().copysign(sign))
                }),
                draw_bar(effect.strength() / max_strength),
                effect.thresholded.map(format_number).unwrap_or_default(),
                coefficient.map(format_signed).unwrap_or_default(),
                ratio_heading.as_ref().and(coefficient).map(format_ratio).unwrap_or_default(),
                detail,
            ]);
        }
        write!(f, "\n{table}")?;
        match effects.len().saturating_sub(top) {
            0 => Ok(()),
            omitted_count => {
                writeln!(f, "  … and {} weaker; --top lists them", format_integer(omitted_count))
            }
        }
    }

    /// Describes the linear predictor, which is the scale of the effects.
    pub(crate) fn describe_linear_predictor(&self) -> String {
        let target = self.model.target();
        let target_name = format_name(&target.name);
        match (target.link(), target.positive_class()) {
            (Link::Identity, _) => target_name,
            (Link::Log, _) => format!("the logarithm of {target_name}"),
            (Link::Logit, Some(class)) => {
                format!("the log-odds that {target_name} is {}", format_name(class))
            }
            (Link::Logit, None) if target.is_proportion() => format!("the log-odds of {target_name}"),
            (Link::Logit | Link::Softmax, _) => "the log-odds of the class that it moves most".into(),
        }
    }

    fn format_legend(&self) -> String {
        let predictor = self.describe_linear_predictor();
        let intercept = match self.fitted.intercepts[..] {
            [intercept] if !self.options.no_intercept => format!(" Intercept: {}.", format_number(intercept)),
            _ => String::new(),
        };
        let coefficient_note = match self.family().spec().response_kind() {
            ResponseKind::Multiclass => "Then come its coefficients, by class.",
            _ => "Coefficient: the same for one unit.",
        };
        let estimates = self.describe_estimates().map(|sentence| format!(" {sentence}")).unwrap_or_default();
        let thresholded =
            self.describe_thresholded().map(|sentence| format!(" {sentence}")).unwrap_or_default();
        format!(
            "Effect: how far one standard deviation of the feature moves {predictor}. {coefficient_note}{intercept}{estimates}{thresholded}"
        )
    }

    pub(crate) fn summarize_coefficients(&self, effect: &Effect) -> CoefficientSummary {
        let feature = effect.feature as usize;
        let columns = self.encoder.get_feature_columns(feature);
        let origin = self.encoder.get_origin(feature);
        let is_number = columns.len() == 1 || origin == Origin::Number;
        // A number with missing values has the columns [is missing, value].
        let shows_only_missing = self.has_informative_missingness(effect.feature);
        if self.family().spec().is_multiclass() {
            let column = if shows_only_missing { columns.start } else { columns.end - 1 };
            let get_class_coefficient = |(response, class): (usize, &String)| {
                (format_name(class), self.fitted.coefficient(response, column))
            };
            let classes = self.model.target().classes.iter().enumerate().map(get_class_coefficient);
            let detail = if is_number { format_extremes(classes.collect()) } else { String::new() };
            return CoefficientSummary {
                coefficient: None,
                detail: detail + if shows_only_missing { " where missing" } else { "" },
            };
        }
        let get_coefficient = |column| self.fitted.coefficient(0, column);
        let format_level = |column: usize| {
            let prefix = self.feature_name(effect.feature) + "=";
            let level = self.encoder.column_name(column);
            truncate_text(level.strip_prefix(&prefix).unwrap_or(&level), MAX_LEVEL_WIDTH)
        };
        let first_column = columns.start;
        let last_column = columns.end - 1;
        match origin {
            _ if columns.len() == 1 => {
                CoefficientSummary { coefficient: Some(get_coefficient(first_column)), detail: String::new() }
            }
            Origin::Number => CoefficientSummary {
                coefficient: Some(get_coefficient(last_column))
                    .filter(|&value| value != 0.0 && !shows_only_missing),
                detail: format!("{} where missing", format_signed(get_coefficient(first_column))),
            },
            Origin::Category if columns.len() == 2 => CoefficientSummary {
                coefficient: Some(get_coefficient(last_column) - get_coefficient(first_column)),
                detail: format!("{}, against {}", format_level(last_column), format_level(first_column)),
            },
            Origin::Category => CoefficientSummary {
                coefficient: None,
                detail: format_extremes(
                    columns.map(|column| (format_level(column), get_coefficient(column))).collect(),
                ),
            },
            _ => CoefficientSummary {
                coefficient: None,
                detail: format!("a curve of {}", format_count(columns.len(), "term")),
            },
        }
    }

    fn write_words(&self, f: &mut dyn Write, words: &[&Effect], top: usize) -> fmt::Result {
        let classes = &self.model.target().classes;
        let directions: Vec<(String, usize, f64)> = match self.family().spec().response_kind() {
            ResponseKind::Multiclass => classes
                .iter()
                .enumerate()
                .map(|(response, class)| (format_name(class), response, 1.0))
                .collect(),
            ResponseKind::Binary if !classes.is_empty() => {
                vec![(format_name(&classes[1]), 0, 1.0), (format_name(&classes[0]), 0, -1.0)]
            }
            _ => vec![("higher".into(), 0, 1.0), ("lower".into(), 0, -1.0)],
        };
        let format_term = |effect: &&Effect| {
            let term = self.feature_name(effect.feature);
            let columns = self.encoder.list_source_columns(effect.feature as usize);
            let unprefixed = term
                .strip_prefix(&format!("{}:", columns[0]))
                .filter(|_| self.options.building.text.len() == 1);
            format_name(unprefixed.unwrap_or(&term))
        };
        writeln!(f, "\n  {} of text, strongest first:", format_count(words.len(), "term"))?;
        for (label, response, sign) in directions {
            let mut matching_terms: Vec<&Effect> =
                words.iter().copied().filter(|word| sign * word.standardized[response] > 0.0).collect();
            matching_terms
                .sort_by(|a, b| b.standardized[response].abs().total_cmp(&a.standardized[response].abs()));
            if !matching_terms.is_empty() {
                format_labelled(
                    f,
                    &format!("  {label}"),
                    &format_truncated_list(matching_terms.iter().map(format_term), top),
                )?;
            }
        }
        Ok(())
    }
}

/// Formats the non-zero (name, coefficient) `pairs`: all of up to three, or else the highest and the lowest.
fn format_extremes(mut pairs: Vec<(String, f64)>) -> String {
    pairs.retain(|(_, coefficient)| *coefficient != 0.0);
    pairs.sort_by(|a, b| b.1.total_cmp(&a.1));
    let formatted: Vec<String> =
        pairs.iter().map(|(name, coefficient)| format!("{name} {}", format_signed(*coefficient))).collect();
    match &formatted[..] {
        [highest, _, _, .., lowest] => format!("{highest} … {lowest}"),
        _ => formatted.join(", "),
    }
}

/// Formats e^`coefficient` with enough digits to distinguish it from 1.
fn format_ratio(coefficient: f64) -> String {
    match coefficient.abs() {
        magnitude if magnitude > 0.0 && magnitude < 0.1 => {
            format!("{:.*}", (1.0 - magnitude.log10().floor()).min(9.0) as usize, coefficient.exp())
        }
        magnitude if magnitude > 1e9_f64.ln() => if coefficient > 0.0 { "> 1e9" } else { "< 1e-9" }.into(),
        _ => format_number(coefficient.exp()),
    }
}
