//! The names of the options, as values that errors and checks refer to.

macro_rules! define_option_names {
    ($($variant:ident = $key:literal,)*) => {
        /// An option: a field of [`Options`](crate::Options), or an argument of one command.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum OptionName {
            $(#[doc = concat!("`", $key, "`")] $variant,)*
        }

        impl OptionName {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in Rust, Python and JSON, such as `max_size`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $key,)*
                }
            }
        }
    };
}

define_option_names! {
    Target = "target",
    Family = "family",
    Positive = "positive",
    LogTarget = "log_target",
    Weights = "weights",
    RelativeWeights = "relative_weights",
    FrequencyWeights = "frequency_weights",
    Exposure = "exposure",
    Offset = "offset",
    Features = "features",
    Ignore = "ignore",
    Keep = "keep",
    NoIntercept = "no_intercept",
    Method = "method",
    Score = "score",
    Choose = "choose",
    Size = "size",
    MaxSize = "max_size",
    Threshold = "threshold",
    L0 = "l0",
    TimeLimit = "time_limit",
    Lambdas = "lambdas",
    L1Ratio = "l1_ratio",
    Budget = "budget",
    Refit = "refit",
    Relax = "relax",
    PenaltyFactor = "penalty_factor",
    NonNegative = "non_negative",
    NoStandardize = "no_standardize",
    Tol = "tol",
    Folds = "folds",
    FoldColumn = "fold_column",
    GroupColumn = "group_column",
    TimeColumn = "time_column",
    IndependentRows = "independent_rows",
    Validation = "validation",
    Test = "test",
    SplitColumn = "split_column",
    Nested = "nested",
    Stability = "stability",
    Seed = "seed",
    Threads = "threads",
    Stream = "stream",
    Memory = "memory",
    Categorical = "categorical",
    NoMissingCodes = "no_missing_codes",
    SplitLevels = "split_levels",
    Text = "text",
    Ngrams = "ngrams",
    MinCount = "min_count",
    Per = "per",
    PerFeatures = "per_features",
    Degree = "degree",
    Interactions = "interactions",
    Basis = "basis",
    Sheet = "sheet",
    Encoding = "encoding",
    Separator = "separator",
    Decimal = "decimal",
    DayFirst = "day_first",
    MonthFirst = "month_first",
    HeaderLine = "header_line",
    SkipLines = "skip_lines",
    KeepLastRow = "keep_last_row",
    Missing = "missing",
    // The arguments of `compare`, `predict` and `select` that are not fields of `Options`.
    Methods = "methods",
    Mean = "mean",
    Model = "model.save",
}

impl OptionName {
    /// The name on the command line, such as `--max-size`.
    pub fn to_flag(self) -> String {
        match self {
            Self::Lambdas => "--lambda".into(),
            Self::Model => "--model".into(),
            _ => format!("--{}", self.as_str().replace('_', "-")),
        }
    }
}
