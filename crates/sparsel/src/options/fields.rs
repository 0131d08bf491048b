//! The one list of the fields of [`Options`], from which the checks and the builder are generated.

use super::{Options, Reading};
use crate::encode::FeatureOptions;
use crate::option_name::OptionName;

/// Passes `name => field: setter(type)` for each field of `Options`, `FeatureOptions` and `Reading` to `$callback`.
macro_rules! with_fields {
    ($callback:ident) => {
        $callback! {
            {
                Target => target: text(String),
                Family => family: value(Family),
                Positive => positive: text(String),
                LogTarget => log_target: switch(bool),
                Weights => weights: text(String),
                RelativeWeights => relative_weights: switch(bool),
                FrequencyWeights => frequency_weights: text(String),
                Exposure => exposure: text(String),
                Offset => offset: text(String),
                Features => features: texts(String),
                Ignore => ignore: texts(String),
                Keep => keep: texts(String),
                NoIntercept => no_intercept: switch(bool),
                Method => method: value(Method),
                Score => score: value(Score),
                Choose => choose: value(Choose),
                Size => size: value(usize),
                MaxSize => max_size: value(usize),
                Threshold => threshold: value(f64),
                L0 => l0: value(f64),
                TimeLimit => time_limit: value(f64),
                Lambdas => lambdas: values(f64),
                L1Ratio => l1_ratio: values(f64),
                Budget => budget: value(f64),
                Refit => refit: switch(bool),
                Relax => relax: switch(bool),
                PenaltyFactor => penalty_factor: values((String, f64)),
                NonNegative => non_negative: switch(bool),
                NoStandardize => no_standardize: switch(bool),
                Tol => tol: value(f64),
                Folds => folds: value(usize),
                FoldColumn => fold_column: text(String),
                GroupColumn => group_column: text(String),
                TimeColumn => time_column: text(String),
                IndependentRows => independent_rows: switch(bool),
                Validation => validation: value(f64),
                Test => test: value(f64),
                SplitColumn => split_column: text(String),
                Nested => nested: switch(bool),
                Stability => stability: switch(bool),
                Seed => seed: value(u64),
                Threads => threads: value(usize),
                Stream => stream: value(Streaming),
                Memory => memory: value(f64),
            }
            {
                Categorical => categorical: texts(String),
                NoMissingCodes => no_missing_codes: switch(bool),
                SplitLevels => split_levels: switch(bool),
                Text => text: texts(String),
                Ngrams => ngrams: value(usize),
                MinCount => min_count: value(usize),
                Per => per: text(String),
                PerFeatures => per_features: texts(String),
                Degree => degree: value(u32),
                Interactions => interactions: switch(bool),
                Basis => basis: values(Basis),
            }
            {
                Sheet => sheet: text(String),
                Encoding => encoding: text(String),
                Separator => separator: text(String),
                Decimal => decimal: text(String),
                DayFirst => day_first: switch(bool),
                MonthFirst => month_first: switch(bool),
                HeaderLine => header_line: value(usize),
                SkipLines => skip_lines: values(usize),
                KeepLastRow => keep_last_row: switch(bool),
                Missing => missing: texts(String),
            }
        }
    };
}
pub(super) use with_fields;

/// A field of any type.
trait Field {
    fn is_default(&self) -> bool;
    fn reset(&mut self);
}

impl<T: Default + PartialEq> Field for T {
    fn is_default(&self) -> bool {
        *self == T::default()
    }

    fn reset(&mut self) {
        *self = T::default();
    }
}

macro_rules! define_list_fields {
    (
        { $($name:ident => $field:ident: $_a:ident $_b:tt,)* }
        { $($building_name:ident => $building_field:ident: $_c:ident $_d:tt,)* }
        { $($reading_name:ident => $reading_field:ident: $_e:ident $_f:tt,)* }
    ) => {
        /// Returns every field with its name. The patterns are exhaustive, so a field that is new or renamed
        /// doesn't compile until [`with_fields`] lists it.
        fn list_fields(options: &mut Options) -> Vec<(OptionName, &mut dyn Field)> {
            let Options { $($field,)* building, reading } = options;
            let FeatureOptions { $($building_field,)* } = building;
            let Reading { $($reading_field,)* } = reading;
            vec![
                $((OptionName::$name, $field),)*
                $((OptionName::$building_name, $building_field),)*
                $((OptionName::$reading_name, $reading_field),)*
            ]
        }
    };
}
with_fields!(define_list_fields);

impl Options {
    /// Returns the options that differ from their defaults, in order of declaration.
    pub(super) fn list_given(&self) -> Vec<OptionName> {
        let mut options = self.clone();
        list_fields(&mut options)
            .into_iter()
            .filter(|(_, field)| !field.is_default())
            .map(|(name, _)| name)
            .collect()
    }

    /// Resets to its default each option that `predicate` rejects.
    pub(super) fn retain(&mut self, predicate: impl Fn(OptionName) -> bool) {
        for (name, field) in list_fields(self) {
            if !predicate(name) {
                field.reset();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn option_names_match_the_json_keys() {
        let mut options = Options::default();
        let json = serde_json::to_value(&options).unwrap();
        let names = Vec::from_iter(list_fields(&mut options).into_iter().map(|(name, _)| name.as_str()));
        assert_eq!(names, Vec::from_iter(json.as_object().unwrap().keys()));
    }

    #[test]
    fn option_names_match_the_flags() {
        let command = <Options as clap::Args>::augment_args(clap::Command::new("sparsel"));
        let expected = Vec::from_iter(
            command.get_arguments().map(|argument| format!("--{}", argument.get_long().unwrap())),
        );
        let actual =
            Vec::from_iter(list_fields(&mut Options::default()).into_iter().map(|(name, _)| name.to_flag()));
        assert_eq!(actual, expected);
    }
}
