//! The methods, and in [`MethodSpec`] all that differs between them.

use std::fmt;

use serde::{Deserialize, Serialize};
use sparsel_core::Strategy;

use crate::option_name::OptionName;

/// A way of selecting features.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// Shrink coefficients, many of them to exactly zero.
    Lasso,
    /// Shrink coefficients and keep every feature.
    Ridge,
    /// Mix the lasso with ridge, which keeps correlated features together.
    ElasticNet,
    /// Fit every feature without a penalty.
    Ols,
    /// Prove which subset of each size fits best.
    BestSubset,
    /// Add the best feature, one at a time.
    Forward,
    /// Drop the worst feature, one at a time.
    Backward,
    /// Weigh every addition and drop at each step.
    Stepwise,
    /// Swap features in and out; for thousands of features.
    L0,
    /// Rank features by their correlation with the target.
    Correlation,
    /// Keep the features that the lasso picks in most subsamples.
    Stability,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The options that apply to some methods only, in the order in which they are checked.
pub(crate) const METHOD_SPECIFIC_OPTIONS: &[OptionName] = {
    use OptionName::*;
    &[
        Lambdas,
        Budget,
        L1Ratio,
        Refit,
        Relax,
        PenaltyFactor,
        NonNegative,
        NoStandardize,
        Tol,
        Size,
        MaxSize,
        Threshold,
        TimeLimit,
    ]
};

/// All that differs by method.
pub(crate) struct MethodSpec {
    /// The method's name at the start of a sentence.
    pub title: &'static str,
    pub algorithm: Algorithm,
    /// Those of the [`METHOD_SPECIFIC_OPTIONS`] that apply to it.
    pub options: &'static [OptionName],
    /// The constraint on `threshold`, besides being non-negative.
    pub threshold_limit: Option<ThresholdLimit>,
    /// What `threshold` is compared with, for a legend.
    pub thresholded_value: Option<&'static str>,
    /// Whether the method is well posed at a problem size, and fast enough for `compare` to repeat 100 times.
    pub is_practical: fn(ProblemSize) -> bool,
}

/// The core method that computes the path.
#[derive(Clone, Copy)]
pub(crate) enum Algorithm {
    Penalized(Penalty),
    Unpenalized,
    Search(Strategy),
    Correlation,
    Stability,
}

/// The mix of the L1 and L2 penalties.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Penalty {
    L1,
    L2,
    /// Set by the option `l1_ratio`.
    Mixed,
}

pub(crate) struct ThresholdLimit {
    pub is_valid: fn(f64) -> bool,
    /// Completes a sentence that starts with the option's name.
    pub requirement: &'static str,
}

/// The size of the training data.
#[derive(Clone, Copy)]
pub(crate) struct ProblemSize {
    pub observation_count: usize,
    pub feature_count: usize,
    pub column_count: usize,
    pub is_least_squares: bool,
}

impl ProblemSize {
    fn allows_exact_search(self) -> bool {
        self.feature_count <= if self.is_least_squares { 30 } else { 10 }
    }

    fn allows_greedy_search(self) -> bool {
        self.is_least_squares || self.column_count <= 200
    }
}

impl Method {
    /// Every method, in the order in which errors suggest them.
    pub const ALL: &[Self] = &[
        Self::Ols,
        Self::Lasso,
        Self::Ridge,
        Self::ElasticNet,
        Self::BestSubset,
        Self::Forward,
        Self::Backward,
        Self::Stepwise,
        Self::L0,
        Self::Correlation,
        Self::Stability,
    ];

    /// The methods that `compare` considers unless it is given some.
    pub(crate) const COMPARED_BY_DEFAULT: &[Self] = &[
        Self::Lasso,
        Self::ElasticNet,
        Self::Ridge,
        Self::Ols,
        Self::BestSubset,
        Self::Forward,
        Self::L0,
        Self::Correlation,
    ];

    pub(crate) fn spec(self) -> MethodSpec {
        use OptionName::*;
        let build_spec = |title, algorithm, options| MethodSpec {
            title,
            algorithm,
            options,
            threshold_limit: None,
            thresholded_value: None,
            is_practical: |_| true,
        };
        let build_search = |title, strategy| build_spec(title, Algorithm::Search(strategy), &[Size, MaxSize]);
        match self {
            Self::Lasso => build_spec(
                "The lasso",
                Algorithm::Penalized(Penalty::L1),
                &[
                    Lambdas,
                    Budget,
                    Refit,
                    Relax,
                    PenaltyFactor,
                    NonNegative,
                    NoStandardize,
                    Tol,
                    Size,
                    MaxSize,
                ],
            ),
            Self::Ridge => MethodSpec {
                thresholded_value: Some("its effect under the ridge penalty"),
                is_practical: |size| size.is_least_squares || size.column_count <= 1000,
                ..build_spec(
                    "Ridge regression",
                    Algorithm::Penalized(Penalty::L2),
                    &[Lambdas, Budget, PenaltyFactor, NonNegative, NoStandardize, Tol, Threshold],
                )
            },
            Self::ElasticNet => build_spec(
                "The elastic net",
                Algorithm::Penalized(Penalty::Mixed),
                &[
                    Lambdas,
                    Budget,
                    L1Ratio,
                    Refit,
                    Relax,
                    PenaltyFactor,
                    NonNegative,
                    NoStandardize,
                    Tol,
                    Size,
                    MaxSize,
                ],
            ),
            Self::Ols => MethodSpec {
                thresholded_value: Some("its effect in the fit on all features"),
                is_practical: |size| {
                    2 * size.column_count <= size.observation_count && size.column_count <= 1000
                },
                ..build_spec("The unpenalised fit", Algorithm::Unpenalized, &[Threshold])
            },
            Self::BestSubset => MethodSpec {
                options: &[Size, MaxSize, TimeLimit],
                is_practical: ProblemSize::allows_exact_search,
                ..build_search("Best-subset search", Strategy::BestSubset)
            },
            Self::Forward => MethodSpec {
                is_practical: ProblemSize::allows_greedy_search,
                ..build_search("Forward search", Strategy::Forward)
            },
            Self::Backward => build_search("Backward search", Strategy::Backward),
            Self::Stepwise => build_search("Stepwise search", Strategy::Stepwise),
            Self::L0 => MethodSpec {
                is_practical: |size| size.is_least_squares && !size.allows_exact_search(),
                ..build_search("L0 search", Strategy::L0)
            },
            Self::Correlation => MethodSpec {
                threshold_limit: Some(ThresholdLimit {
                    is_valid: |correlation| correlation < 1.0,
                    requirement: "must be below 1 for correlation, since no correlation exceeds 1",
                }),
                thresholded_value: Some("its correlation with the target"),
                is_practical: ProblemSize::allows_greedy_search,
                ..build_spec("The correlation filter", Algorithm::Correlation, &[Size, MaxSize, Threshold])
            },
            Self::Stability => MethodSpec {
                threshold_limit: Some(ThresholdLimit {
                    is_valid: |frequency| frequency > 0.5 && frequency <= 1.0,
                    requirement: "is a frequency for stability, and must be above 0.5 and at most 1",
                }),
                ..build_spec(
                    "Stability selection",
                    Algorithm::Stability,
                    &[PenaltyFactor, NoStandardize, Tol, MaxSize, Threshold],
                )
            },
        }
    }

    /// Whether the method searches over subsets.
    pub fn is_search(self) -> bool {
        matches!(self.spec().algorithm, Algorithm::Search(_))
    }

    /// Whether the method certifies optimality, and so returns its incumbent if it is interrupted.
    pub fn is_exact_search(self) -> bool {
        matches!(self.spec().algorithm, Algorithm::Search(Strategy::BestSubset))
    }

    /// The method's name at the start of a sentence.
    pub fn title(self) -> &'static str {
        self.spec().title
    }

    /// Whether `option` applies to it.
    pub(crate) fn accepts(self, option: OptionName) -> bool {
        !METHOD_SPECIFIC_OPTIONS.contains(&option) || self.spec().options.contains(&option)
    }
}

impl MethodSpec {
    /// The penalty on the reported coefficients, if there is one.
    pub fn penalty(&self) -> Option<Penalty> {
        match self.algorithm {
            Algorithm::Penalized(penalty) => Some(penalty),
            Algorithm::Unpenalized | Algorithm::Search(_) | Algorithm::Correlation | Algorithm::Stability => {
                None
            }
        }
    }

    /// Whether every feature gets a coefficient, unless `threshold` filters them.
    pub fn keeps_all_features(&self) -> bool {
        match self.algorithm {
            Algorithm::Penalized(penalty) => penalty == Penalty::L2,
            Algorithm::Unpenalized => true,
            Algorithm::Search(_) | Algorithm::Correlation | Algorithm::Stability => false,
        }
    }

    /// Whether the path has one model, given whether `threshold` is set.
    pub fn has_single_model(&self, has_threshold: bool) -> bool {
        match self.algorithm {
            Algorithm::Unpenalized | Algorithm::Stability => true,
            Algorithm::Correlation => has_threshold,
            Algorithm::Penalized(_) | Algorithm::Search(_) => false,
        }
    }

    /// Whether it repeats a fit on half-samples.
    pub fn uses_subsampling(&self) -> bool {
        matches!(self.algorithm, Algorithm::Stability)
    }

    /// Whether it ranks the features in one pass over the rows.
    pub fn is_single_pass(&self) -> bool {
        matches!(self.algorithm, Algorithm::Correlation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specs_list_only_method_specific_options() {
        for option in Method::ALL.iter().flat_map(|method| method.spec().options) {
            assert!(METHOD_SPECIFIC_OPTIONS.contains(option), "{option:?}");
        }
    }

    #[test]
    fn all_lists_every_method() {
        let variants = <Method as clap::ValueEnum>::value_variants();
        assert_eq!(Method::ALL.len(), variants.len());
        assert!(variants.iter().all(|method| Method::ALL.contains(method)));
    }
}
