//! A selection as text: the headline, the features, the errors and the diagnostics.

use std::fmt::{self, Write};

use sparsel_core::Strategy;
use sparsel_table::names::escape_control_characters;

use super::{Candidate, Selection};
use crate::family::ResponseKind;
use crate::method::Algorithm;
use crate::model::Target;
use crate::option_name::OptionName;
use crate::options::{Choose, Options, Score};
use crate::performance::Performance;
use crate::prepare::{Dependence, RowCounts};
use crate::text::{
    format_count, format_estimate, format_integer, format_labelled, format_name, format_number,
    format_percent, format_significant, format_truncated_list, wrap_text,
};

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Self::TOP)
    }
}

impl Selection {
    /// The number of features that `Display` lists. [`Selection::text`] takes another number.
    pub const TOP: usize = 20;

    /// Returns the text that the command prints, listing the `top` strongest features.
    pub fn text(&self, top: usize) -> String {
        fmt::from_fn(|f| self.write(f, top)).to_string()
    }

    /// Returns the result in one sentence.
    pub fn headline(&self) -> String {
        let predicate = match self.effects.len() {
            0 => format!("selects none of {}", format_count(self.usable, "feature")),
            size if size == self.usable && size > 1 => format!("uses all {}", format_count(size, "feature")),
            size => format!("selects {} of {}", format_integer(size), format_count(self.usable, "feature")),
        };
        format!(
            "{} {predicate} to predict {}.",
            self.method().title(),
            describe_task(self.model.target(), self.rows)
        )
    }

    fn write(&self, f: &mut dyn Write, top: usize) -> fmt::Result {
        wrap_text(f, "", &self.headline())?;
        self.write_features(f, top)?;
        writeln!(f)?;
        self.write_errors(f)?;
        self.write_choice(f)?;
        self.write_set_aside(f)?;
        self.write_diagnostics(f, top)
    }

    fn write_errors(&self, f: &mut dyn Write) -> fmt::Result {
        let error_label = get_error_label(self.model.target());
        match self.held_out {
            None => format_labelled(
                f,
                "Training",
                &format!("{error_label} {}", format_estimate(self.fitted.train_error, None)),
            )?,
            Some(held_out) => {
                let (label, row_description) = match self.score {
                    Score::Validation => ("Validation", self.rows.format_with_unit(self.rows.validation)),
                    _ => ("Held out", self.describe_folds()),
                };
                format_labelled(
                    f,
                    label,
                    &format!("{} ({row_description})", self.format_metrics(&held_out)),
                )?;
                if self.error_was_optimised() {
                    let hint = if self.nested.or(self.test).is_some() {
                        ""
                    } else {
                        "; --nested or --test gives a fair one"
                    };
                    format_labelled(
                        f,
                        "",
                        &format!("The search optimised this error, so it is too low{hint}."),
                    )?;
                }
            }
        }
        if let Some(nested) = &self.nested {
            format_labelled(
                f,
                "Nested",
                &format!("{} (the whole procedure, redone in each fold)", self.format_metrics(nested)),
            )?;
        }
        match &self.test {
            Some(test) => format_labelled(
                f,
                "Test",
                &format!("{} ({})", self.format_metrics(test), self.rows.format_with_unit(self.rows.test)),
            ),
            None => Ok(()),
        }
    }

    /// Describes the folds, such as "10 folds, grouped by subject".
    pub(crate) fn describe_folds(&self) -> String {
        let Options { group_column, time_column, .. } = &self.options;
        let scheme = match (&self.dependence, group_column, time_column) {
            (Some(Dependence::Identifier(column)), ..) | (_, Some(column), _) => {
                format!(", grouped by {}", format_name(column))
            }
            (Some(Dependence::Time(column)), ..) | (_, _, Some(column)) => {
                format!(", forward in {}", format_name(column))
            }
            (Some(Dependence::Duplicates), ..) => ", duplicates together".into(),
            (None, None, None) => String::new(),
        };
        format_count(self.folds.unwrap_or(0), "fold") + &scheme
    }

    fn format_metrics(&self, performance: &Performance) -> String {
        let Performance { error, error_se, explained, accuracy, baseline_accuracy, auc } = *performance;
        let is_least_squares = self.family().spec().is_least_squares();
        let explained = explained.map(|fraction| {
            if is_least_squares {
                format!("R² {fraction:.3}")
            } else {
                format!("{} of deviance explained", format_percent(fraction))
            }
        });
        let metrics = [
            accuracy.zip(baseline_accuracy).map(|(accuracy, baseline)| {
                format!(
                    "accuracy {} (commonest class {})",
                    format_percent(accuracy),
                    format_percent(baseline)
                )
            }),
            auc.map(|auc| format!("AUC {auc:.3}")),
            explained.filter(|_| accuracy.is_none()),
            is_least_squares.then(|| format!("RMSE {}", format_number(error.sqrt()))),
            Some(format!("{} {}", get_error_label(self.model.target()), format_estimate(error, error_se))),
        ];
        metrics.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    fn write_choice(&self, f: &mut dyn Write) -> fmt::Result {
        let chosen = &self.path[self.chosen];
        let score_label = match self.score {
            criterion if criterion.is_criterion() => criterion.to_string().to_uppercase(),
            Score::L0 => "training error plus the price of its features".into(),
            Score::Function => "score".into(),
            _ => "held-out error".into(),
        };
        let value = chosen.score.map(|score| format_significant(score, 5));
        let reason = match (self.choose, value) {
            (Some(Choose::OneStandardError), _) if self.is_paired => Some(
                "the simplest model within one standard error of its paired difference from the best \
                 (--choose 1se would give up over half of the fit)"
                    .into(),
            ),
            (Some(Choose::OneStandardError), _) => {
                Some("the simplest model within one standard error of the best".into())
            }
            (Some(_), value) => Some(format!(
                "the lowest {score_label}{}",
                value.map(|value| format!(" ({value})")).unwrap_or_default()
            )),
            (None, value) => value.map(|value| format!("{score_label} {value}")),
        };
        let refit = (self.options.refit && self.fitted.train_error != chosen.train_error)
            .then(|| "refitted without the penalty".into());
        let dispersion = self.dispersion.map(|dispersion| {
            format!("with the deviance divided by the estimated dispersion {}", format_number(dispersion))
        });
        let parts: Vec<String> =
            [self.format_hyperparameters(chosen), reason, dispersion, refit].into_iter().flatten().collect();
        if !parts.is_empty() {
            format_labelled(f, "Choice", &parts.join(", "))?;
        }
        if let Some(index) = self.alternative {
            let rule = if self.choose == Some(Choose::Minimum) { "1se" } else { "min" };
            let alternative = &self.path[index];
            let outcome = match alternative.error.filter(|_| index != self.chosen) {
                None => "gives the same model".into(),
                Some(error) => {
                    format!(
                        "gives {}, with {} {}",
                        format_count(alternative.features.len(), "feature"),
                        get_error_label(self.model.target()),
                        format_estimate(error, alternative.error_se)
                    ) + if self.options.refit { " before its refit" } else { "" }
                }
            };
            format_labelled(f, "Other rule", &format!("--choose {rule} {outcome}"))?;
        }
        self.describe_certification().map_or(Ok(()), |text| format_labelled(f, "Proof", &text))
    }

    fn format_hyperparameters(&self, candidate: &Candidate) -> Option<String> {
        let l1_ratio = candidate.l1_ratio.filter(|_| self.method().accepts(OptionName::L1Ratio));
        let mixing_parameters = [("α", l1_ratio), ("γ", candidate.gamma)].into_iter();
        let suffix: String = mixing_parameters
            .filter_map(|(symbol, value)| Some(format!(", {symbol} = {}", value?)))
            .collect();
        candidate.lambda.map(|lambda| format!("λ = {}{suffix}", format_significant(lambda, 4)))
    }

    /// Describes the optimality certificate or its absence. Returns `None` for a certified penalised fit, and for
    /// methods that have no certificate.
    pub(crate) fn describe_certification(&self) -> Option<String> {
        let has_multi_column_feature = || {
            (0..self.encoder.feature_count())
                .any(|feature| self.encoder.get_feature_columns(feature).len() > 1)
        };
        Some(match (self.method().spec().algorithm, self.fitted.certified, self.fitted.gap) {
            (Algorithm::Search(Strategy::BestSubset), true, _) if self.score == Score::Cv && has_multi_column_feature() => {
                "no subset of this size does better, allowing for each feature's degrees of freedom".into()
            }
            (Algorithm::Search(Strategy::BestSubset), true, _) => "no subset of this size does better".into(),
            (Algorithm::Search(Strategy::BestSubset), false, None) if self.score != Score::Function => {
                "none, since the streamed sums have too few digits to compare such close fits. Raise --memory to \
                 load the rows."
                    .into()
            }
            (Algorithm::Search(Strategy::BestSubset), false, gap) => {
                // A gap near 100% bounds nothing.
                let gap = gap.filter(|&gap| gap < 0.99).map(|gap| {
                    format!("; the best subset does at most {}% better", format_significant(100.0 * gap, 2))
                });
                format!(
                    "none, since the search was cut short{}. Raise --time-limit, or ask for fewer features.",
                    gap.unwrap_or_default()
                )
            }
            (Algorithm::Penalized(_), false, _)
                if self.options.threshold.is_none() =>
            {
                "none: the solver could not reach its accuracy at every λ, so the coefficients may be rough"
                    .into()
            }
            _ => return None,
        })
    }

    pub(crate) fn write_set_aside(&self, f: &mut dyn Write) -> fmt::Result {
        const MAX_REASONS: usize = 6;
        const MAX_NAMES: usize = 8;
        let mut columns_by_reason: Vec<(String, Vec<String>)> = Vec::new();
        let mut omitted_count = 0;
        for set_aside in self.set_aside() {
            match columns_by_reason.iter().position(|(reason, _)| *reason == set_aside.reason) {
                Some(index) => columns_by_reason[index].1.push(set_aside.column),
                None if columns_by_reason.len() < MAX_REASONS => {
                    columns_by_reason.push((set_aside.reason, vec![set_aside.column]))
                }
                None => omitted_count += 1,
            }
        }
        for (index, (reason, columns)) in columns_by_reason.iter().enumerate() {
            let columns = format_truncated_list(columns.iter().map(|column| format_name(column)), MAX_NAMES);
            format_labelled(
                f,
                if index == 0 { "Set aside" } else { "" },
                &format!("{columns} ({})", escape_control_characters(reason)),
            )?;
        }
        if omitted_count == 0 {
            Ok(())
        } else {
            format_labelled(f, "", &format!("and {} more", format_integer(omitted_count)))
        }
    }
}

/// Describes the target and the number of training rows, such as "price, from 442 rows".
pub(crate) fn describe_task(target: &Target, row_counts: RowCounts) -> String {
    let name = format_name(&target.name);
    let rows = row_counts.format_with_unit(row_counts.training);
    match target.family.spec().response_kind() {
        _ if target.is_proportion() => format!("the proportion {name}, from {rows}"),
        ResponseKind::Binary => {
            format!("whether {name} is {}, from {rows}", format_name(&target.classes[1]))
        }
        ResponseKind::Multiclass => format!("{name} ({} classes), from {rows}", target.classes.len()),
        _ if target.log => format!("the logarithm of {name}, from {rows}"),
        _ => format!("{name}, from {rows}"),
    }
}

/// Returns the name of the error metric for `target`.
pub(crate) fn get_error_label(target: &Target) -> &'static str {
    target.family.spec().error_label()
}
