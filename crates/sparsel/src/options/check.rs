//! Validation of the options that needs no data.

use super::{Choose, Options, Score};
use crate::error::{Result, bail};
use crate::method::{METHOD_SPECIFIC_OPTIONS, Method};
use crate::option_name::OptionName;
use crate::text::format_list;

/// A higher thread count is taken as a typing error, since starting the threads would take minutes.
const MAX_THREADS: usize = 1024;

/// Each option, and those that it can't be combined with.
const CONFLICTS: &[(OptionName, &[OptionName])] = {
    use OptionName::*;
    &[
        (Size, &[MaxSize, Lambdas, Budget, Threshold, Relax]),
        (Budget, &[MaxSize, Lambdas, Relax]),
        (Threshold, &[MaxSize]),
        (Refit, &[Relax]),
        // Each of these fits again without the penalty, and so without its bound.
        (NonNegative, &[Refit, Relax, Threshold]),
        (FrequencyWeights, &[Weights, RelativeWeights]),
        (Exposure, &[Offset]),
        (IndependentRows, &[GroupColumn, TimeColumn]),
        (FoldColumn, &[Folds, GroupColumn, TimeColumn]),
        (GroupColumn, &[TimeColumn]),
        (SplitColumn, &[Validation, Test]),
    ]
};

impl Options {
    /// Fails if a value is out of range, or an option doesn't apply or contradicts another.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        self.building.validate()?;
        self.reading.to_read_options()?;
        let given = self.list_given();
        let method = self.method();
        let is_rejected = |option: &OptionName| given.contains(option) && !method.accepts(*option);
        if let Some(option) = METHOD_SPECIFIC_OPTIONS.iter().copied().find(is_rejected) {
            let alternatives = Method::ALL.iter().filter(|other| other.accepts(option));
            bail!(
                IncompatibleOptions,
                "{} doesn't apply to {method}; leave it out, or use {}",
                option,
                OptionName::Method.with_value(format_list(alternatives, "or"))
            );
        }
        for &(option, others) in CONFLICTS.iter().filter(|(option, _)| given.contains(option)) {
            if let Some(&other) = others.iter().find(|other| given.contains(other)) {
                bail!(IncompatibleOptions, "{} and {} can't be combined; give one of them", option, other);
            }
        }
        if self.l1_ratio.len() > 1 && (self.size.is_some() || self.budget.is_some()) {
            bail!(
                IncompatibleOptions,
                "{} and {} need a single {}",
                OptionName::Size,
                OptionName::Budget,
                OptionName::L1Ratio
            );
        }
        self.score.map_or(Ok(()), |score| self.check_score(score))
    }

    /// Returns these options for each of `methods`, without those that don't apply to it.
    pub(crate) fn split_by_method(&self, methods: &[Method]) -> Result<Vec<Self>> {
        self.check_ranges()?;
        let is_unused = |&option: &OptionName| !methods.iter().any(|method| method.accepts(option));
        if let Some(option) = self.list_given().into_iter().find(is_unused) {
            bail!(
                IncompatibleOptions,
                "{} applies to none of the methods compared; leave it out or change {}",
                option,
                OptionName::Methods
            );
        }
        let restrict_to_method = |&method: &Method| {
            let mut options = Self { method: Some(method), ..self.clone() };
            options.retain(|option| method.accepts(option));
            options.choose = options.choose.filter(|_| !options.specifies_single_model());
            options
        };
        Ok(methods.iter().map(restrict_to_method).collect())
    }

    /// Returns the score that selects the model, given `has_validation_rows` and `has_requested_folds`.
    pub(crate) fn resolve_score(
        &self,
        has_validation_rows: bool,
        has_requested_folds: bool,
    ) -> Result<Score> {
        let score = match self.score {
            Some(Score::Validation) if !has_validation_rows => {
                bail!(
                    IncompatibleOptions,
                    "{} needs validation rows; add {} or a {}",
                    OptionName::Score.with_value(Score::Validation),
                    OptionName::Validation.with_value(0.2),
                    OptionName::SplitColumn
                )
            }
            Some(score) => score,
            None if self.l0.is_some() => Score::L0,
            None if has_validation_rows => Score::Validation,
            None if self.lambdas.len() == 1 && self.specifies_single_model() && !has_requested_folds => {
                Score::Fit
            }
            None if self.method().spec().uses_subsampling() && !has_requested_folds => Score::Fit,
            None => Score::Cv,
        };
        self.check_score(score)?;
        if has_requested_folds && !score.uses_folds() && !self.nested {
            bail!(
                IncompatibleOptions,
                "folds don't apply to {}; leave them out, or add {} or {}",
                OptionName::Score.with_value(score),
                OptionName::Nested,
                OptionName::Score.with_value(Score::Cv)
            );
        }
        Ok(score)
    }

    fn check_score(&self, score: Score) -> Result<()> {
        let method = self.method();
        if matches!(score, Score::CvEach | Score::Function) && !method.is_search() {
            let subject = if score == Score::CvEach {
                OptionName::Score.with_value(score)
            } else {
                "a score function".into()
            };
            let searches = Method::ALL.iter().filter(|other| other.is_search());
            bail!(
                IncompatibleOptions,
                "{} doesn't apply to {method}; use {}",
                subject,
                OptionName::Method.with_value(format_list(searches, "or"))
            );
        }
        if self.stability && score == Score::Function {
            bail!(
                IncompatibleOptions,
                "{} can't be combined with a score function, which can't be told which rows to use",
                OptionName::Stability
            );
        }
        match (score, self.l0) {
            (Score::L0, None) => bail!(
                IncompatibleOptions,
                "{} needs the price of a feature; add {}",
                OptionName::Score.with_value(Score::L0),
                OptionName::L0.with_value("P")
            ),
            (Score::L0, _) | (_, None) => {}
            _ => bail!(
                IncompatibleOptions,
                "{} doesn't apply to {}; leave it out, or use {}",
                OptionName::L0,
                OptionName::Score.with_value(score),
                OptionName::Score.with_value(Score::L0)
            ),
        }
        if self.validation.is_some() && score != Score::Validation {
            bail!(
                IncompatibleOptions,
                "{} doesn't apply to {}; use {} to hold rows out",
                OptionName::Validation,
                OptionName::Score.with_value(score),
                OptionName::Test
            );
        }
        if score == Score::Fit && (self.relax || self.l1_ratio.len() > 1) {
            bail!(
                IncompatibleOptions,
                "{} can't choose for {} or between values of {}; use {}",
                OptionName::Score.with_value(Score::Fit),
                OptionName::Relax,
                OptionName::L1Ratio,
                OptionName::Score.with_value(Score::Cv)
            );
        }
        match self.choose {
            Some(_) if self.specifies_single_model() || score == Score::Fit => {
                bail!(
                    IncompatibleOptions,
                    "{} doesn't apply, because the other options leave nothing to choose; leave it out",
                    OptionName::Choose
                )
            }
            Some(Choose::OneStandardError) if !score.uses_folds() => {
                bail!(
                    IncompatibleOptions,
                    "{} needs the standard error of {}; leave it out",
                    OptionName::Choose.with_value(Choose::OneStandardError),
                    OptionName::Score.with_value(Score::Cv)
                )
            }
            _ => Ok(()),
        }
    }

    fn check_ranges(&self) -> Result<()> {
        let non_negative = (|value| value >= 0.0, "of zero or more");
        let positive = (|value| value > 0.0, "above zero");
        let fraction = (|value| value > 0.0 && value < 1.0, "above 0 and below 1, such as 0.2");
        let factors: Vec<f64> = self.penalty_factor.iter().map(|(_, factor)| *factor).collect();
        check_range(OptionName::Lambdas, &self.lambdas, non_negative)?;
        check_range(OptionName::PenaltyFactor, &factors, non_negative)?;
        check_range(OptionName::Threshold, self.threshold.as_slice(), non_negative)?;
        check_range(OptionName::L0, self.l0.as_slice(), non_negative)?;
        check_range(OptionName::Budget, self.budget.as_slice(), non_negative)?;
        check_range(OptionName::TimeLimit, self.time_limit.as_slice(), positive)?;
        check_range(OptionName::Memory, self.memory.as_slice(), positive)?;
        check_range(
            OptionName::Tol,
            self.tol.as_slice(),
            (|tol| tol > 0.0 && tol < 1.0, "above 0 and below 1"),
        )?;
        check_range(
            OptionName::L1Ratio,
            &self.l1_ratio,
            (|ratio| (0.0..=1.0).contains(&ratio), "from 0 to 1"),
        )?;
        check_range(OptionName::Validation, self.validation.as_slice(), fraction)?;
        check_range(OptionName::Test, self.test.as_slice(), fraction)?;
        if self.validation.unwrap_or(0.0) + self.test.unwrap_or(0.0) >= 1.0 {
            bail!(
                IncompatibleOptions,
                "{} and {} leave no rows to train on; make them add up to less than 1",
                OptionName::Validation,
                OptionName::Test
            );
        }
        if let (Some(threshold), Some(limit)) = (self.threshold, self.method().spec().threshold_limit)
            && !(limit.is_valid)(threshold)
        {
            bail!(InvalidOption, "{} {}", OptionName::Threshold, limit.requirement);
        }
        if self.folds.is_some_and(|folds| folds < 2) {
            bail!(InvalidOption, "{} must be at least 2", OptionName::Folds);
        }
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            bail!(InvalidOption, "{} must be from 1 to {MAX_THREADS}", OptionName::Threads);
        }
        Ok(())
    }
}

fn check_range(
    option: OptionName,
    values: &[f64],
    (predicate, range): (impl Fn(f64) -> bool, &str),
) -> Result<()> {
    match values.iter().find(|&&value| !value.is_finite() || !predicate(value)) {
        Some(value) => bail!(InvalidOption, "{} is {value}, but must be a finite number {range}", option),
        None => Ok(()),
    }
}
