//! Translating `Options` into the core's `Procedure`.

use std::time::Duration;

use sparsel_core::{
    Access, ComplementaryPairs, Filter, Folds, Grid, InformationCriterion, Penalized, Procedure, Ranking,
    Rule, Search, Sizes, Stability, Unpenalized,
};

use crate::family::Family;
use crate::message::{Message, message};
use crate::method::{Algorithm, Method, Penalty};
use crate::option_name::OptionName;
use crate::options::{Choose, Options, Score};
use crate::prepare::Partition;
use crate::selection::Candidate;
use crate::text::format_list;

/// Calls `run` with the procedure that `options` describe. Exact search gets `time_fraction` of its time limit.
pub(crate) fn with_procedure<T>(
    options: &Options,
    score: sparsel_core::Score,
    choose: Option<Choose>,
    blocks: Option<&Folds>,
    time_fraction: f64,
    run: impl FnOnce(Procedure) -> T,
) -> T {
    const DEFAULT_TIME_LIMIT_SECONDS: f64 = 60.0;
    /// Longer limits are clamped to this, since they could overflow an `Instant`.
    const MAX_TIME_LIMIT_SECONDS: f64 = 1e9;
    let rule = match choose {
        Some(Choose::Minimum) => Rule::Minimum,
        Some(_) if options.choose.is_some() => Rule::OneStandardError,
        Some(_) => Rule::Adaptive,
        None => Rule::Last,
    };
    let sizes = match (options.size, options.max_size) {
        (Some(size), _) => Sizes::Exactly(size),
        (_, Some(size)) => Sizes::UpTo(size),
        _ => Sizes::Automatic,
    };
    let seconds = options.time_limit.unwrap_or(DEFAULT_TIME_LIMIT_SECONDS).min(MAX_TIME_LIMIT_SECONDS);
    let build_search = |strategy| Search {
        strategy,
        score,
        sizes,
        time_limit: Duration::from_secs_f64(seconds * time_fraction),
    };
    let equalizes_chances = options.score != Some(Score::Fit);
    let build_filter = |ranking| Filter { ranking, threshold: options.threshold, sizes, equalizes_chances };
    let build_procedure =
        |method| Procedure { method, criterion: score.to_selection_criterion(), rule, refit: options.refit };
    let penalized = build_penalized(options);
    match (options.method().spec().algorithm, options.threshold) {
        (Algorithm::Penalized(_), Some(_)) => {
            run(build_procedure(&build_filter(Ranking::Coefficients(&penalized))))
        }
        (Algorithm::Penalized(_), None) => run(build_procedure(&penalized)),
        (Algorithm::Unpenalized, Some(_)) => {
            run(build_procedure(&build_filter(Ranking::Coefficients(&Unpenalized))))
        }
        (Algorithm::Unpenalized, None) => run(build_procedure(&Unpenalized)),
        (Algorithm::Correlation, _) => run(build_procedure(&build_filter(Ranking::Correlation))),
        (Algorithm::Search(strategy), _) => run(build_search(strategy).procedure(rule)),
        (Algorithm::Stability, cutoff) => {
            let subsampling = ComplementaryPairs { seed: options.seed(), blocks };
            run(build_procedure(&Stability { lasso: penalized, size: options.max_size, cutoff, subsampling }))
        }
    }
}

/// Returns the part of `options` that needs all rows in memory under `family`, if any does.
pub(crate) fn find_row_requirement(options: &Options, family: Family) -> Option<Message> {
    let properties = family.spec().loss_properties();
    let get_access = |procedure: Procedure| procedure.get_required_access(properties);
    let mut access = with_procedure(options, sparsel_core::Score::Fit, None, None, 1.0, get_access);
    if options.nested || options.stability {
        // These repeat the whole procedure, which is affordable only from moments or in memory.
        access = access.max(Access::for_unpenalized_fit(properties));
    }
    if access < Access::Rows {
        return None;
    }
    if options.method().spec().penalty().is_none() {
        let streamed = Method::ALL.iter().filter(|method| method.spec().penalty().is_some());
        return Some(message!("a method other than {}", format_list(streamed, "and")));
    }
    let causes = [
        (OptionName::Refit.into(), options.refit),
        (OptionName::Relax.into(), options.relax),
        (OptionName::Nested.into(), options.nested),
        (OptionName::Stability.into(), options.stability),
        (OptionName::Budget.into(), options.budget.is_some()),
        (OptionName::Threshold.into(), options.threshold.is_some()),
        (OptionName::Lambdas.with_value(0), options.lambdas.contains(&0.0)),
    ];
    let cause = causes.into_iter().find_map(|(cause, is_given)| is_given.then_some(cause));
    Some(cause.unwrap_or_else(|| OptionName::Method.with_value(options.method())))
}

/// Returns the subsampling scheme for the training `rows`.
pub(crate) fn build_subsampling<'a>(options: &Options, rows: &'a Partition) -> ComplementaryPairs<'a> {
    ComplementaryPairs { seed: options.seed(), blocks: rows.blocks.as_ref() }
}

/// Returns the options whose last candidate has the λ, or else the size, of `chosen`.
pub(crate) fn pin_options(options: &Options, chosen: &Candidate) -> Options {
    Options {
        lambdas: chosen.lambda.into_iter().collect(),
        l1_ratio: chosen.l1_ratio.into_iter().collect(),
        max_size: (chosen.lambda.is_none() && options.threshold.is_none()).then_some(chosen.features.len()),
        size: None,
        budget: None,
        relax: false,
        ..options.clone()
    }
}

/// Returns the penalised method that `options` describe.
fn build_penalized(options: &Options) -> Penalized {
    const DEFAULT_L1_RATIO: f64 = 0.5;
    let l1_ratios = match options.method().spec().penalty() {
        Some(Penalty::L2) => vec![0.0],
        Some(Penalty::Mixed) if options.l1_ratio.is_empty() => vec![DEFAULT_L1_RATIO],
        Some(Penalty::Mixed) => options.l1_ratio.clone(),
        // Stability selection runs the lasso.
        Some(Penalty::L1) | None => vec![1.0],
    };
    let grid = match (options.size, options.budget) {
        (Some(size), _) => Grid::Size(size),
        (_, Some(budget)) => Grid::Budget(budget),
        _ if options.lambdas.is_empty() => Grid::Automatic,
        _ => Grid::Given(options.lambdas.clone()),
    };
    Penalized {
        l1_ratios,
        grid,
        max_size: options.max_size,
        non_negative: options.non_negative,
        relax: options.relax,
        tolerance: options.tol.unwrap_or(Penalized::default().tolerance),
        ..Penalized::default()
    }
}

/// Converts `score` for the core. `score_function` is used only by [`Score::Function`].
pub(crate) fn to_core_score<'a>(
    options: &Options,
    score: Score,
    rows: &'a Partition,
    score_function: &'a sparsel_core::SubsetScore<'a>,
) -> sparsel_core::Score<'a> {
    use sparsel_core::Score as Core;
    let get_folds = || rows.folds.as_ref().expect("a score that uses folds is given some");
    match score {
        Score::Cv => Core::Folds(get_folds()),
        Score::CvEach => Core::EachFold(get_folds()),
        Score::Validation => Core::Validation(&rows.validation_rows),
        Score::Aic => Core::Criterion(InformationCriterion::Aic),
        Score::Bic => Core::Criterion(InformationCriterion::Bic),
        Score::Ebic => Core::Criterion(InformationCriterion::Ebic),
        Score::L0 => Core::Criterion(InformationCriterion::L0(options.l0.expect("the options were checked"))),
        Score::Fit => Core::Fit,
        Score::Function => Core::Custom(score_function),
    }
}

/// Returns the rule that chooses a candidate, or `None` if the options specify a single model or `Score::Fit`.
pub(crate) fn resolve_choice_rule(options: &Options, score: Score) -> Option<Choose> {
    let default = if score == Score::Cv { Choose::OneStandardError } else { Choose::Minimum };
    (!options.specifies_single_model() && score != Score::Fit).then(|| options.choose.unwrap_or(default))
}
