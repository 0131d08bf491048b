//! Comparing several methods on the same folds.
//!
//! A method's cross-validated error is also used to choose its model, so it is biased in favour of methods with more
//! candidates. Each method is therefore evaluated by nested cross-validation.

mod text;

use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sparsel_core::Monitor;

use crate::error::{Error, Result, bail};
use crate::fitting::SubsetScore;
use crate::message::Spelling;
use crate::method::{Method, ProblemSize};
use crate::option_name::OptionName;
use crate::options::{Options, Score};
use crate::performance::Performance;
use crate::problem::Problem;
use crate::selection::Selection;

/// Several methods' selections from the same rows, with errors that none of them optimised.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The options that produced it.
    pub options: Options,
    /// The methods that were requested; empty if they were chosen from the data's shape.
    pub methods: Vec<Method>,
    /// The methods that ran, in increasing order of error. There is at least one.
    pub entries: Vec<Entry>,
    /// The methods that could not run, and why.
    pub skipped: Vec<(Method, String)>,
    /// Messages for the user about the data.
    pub notices: Vec<String>,
}

/// One method's result in a [`Comparison`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its selection on all training rows.
    pub selection: Selection,
    /// The error of its whole procedure in the outer cross-validation.
    pub performance: Performance,
    /// The elapsed time, including that cross-validation.
    pub seconds: f64,
}

/// Returns the options with which the data is loaded once for all `methods`.
pub(crate) fn extract_shared_options(options: &Options, methods: &[Method]) -> Result<Options> {
    if options.method.is_some() {
        bail!(
            IncompatibleOptions,
            "{} doesn't apply to compare; list the methods with {}",
            OptionName::Method,
            OptionName::Methods
        );
    }
    let methods = if methods.is_empty() { list_default_methods(options) } else { methods.to_vec() };
    let mut method_options = Options { nested: true, ..options.clone() }.split_by_method(&methods)?;
    method_options.iter().try_for_each(Options::check)?;
    Ok(method_options.swap_remove(0))
}

/// Returns the default methods that are compatible with `options`, whatever the data.
fn list_default_methods(options: &Options) -> Vec<Method> {
    let searches_only = matches!(options.score, Some(Score::CvEach | Score::Function));
    let has_size_limit = options.size.or(options.max_size).is_some();
    let is_allowed = |method: &Method| {
        (!searches_only || method.is_search()) && (!has_size_limit || method.accepts(OptionName::MaxSize))
    };
    Method::COMPARED_BY_DEFAULT.iter().copied().filter(is_allowed).collect()
}

impl Comparison {
    pub(crate) fn run(
        problem: &Problem,
        options: &Options,
        methods: &[Method],
        score_function: Option<&SubsetScore>,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let design = problem.build_design()?;
        let is_first_occurrence = |(index, method): &(usize, &Method)| !methods[..*index].contains(method);
        let mut methods_to_run: Vec<Method> =
            methods.iter().enumerate().filter(is_first_occurrence).map(|(_, method)| *method).collect();
        if methods_to_run.is_empty() {
            methods_to_run = list_default_methods(options);
            let size = ProblemSize {
                observation_count: design.observation_count(),
                feature_count: design.iter_usable_features().count(),
                column_count: design.coordinate_count(),
                is_least_squares: problem.plan.target.family.spec().is_least_squares(),
            };
            methods_to_run.retain(|method| (method.spec().is_practical)(size));
        }
        let mut entries = Vec::new();
        let mut skipped = Vec::new();
        for method_options in
            (Options { nested: true, ..options.clone() }).split_by_method(&methods_to_run)?
        {
            let start = Instant::now();
            match problem.select_within_memory(
                &method_options,
                score_function,
                &PrefixedMonitor { method: method_options.method(), monitor },
            ) {
                Ok(selection) => {
                    let performance = selection.nested.ok_or(Error::Cancelled)?;
                    entries.push(Entry { selection, performance, seconds: start.elapsed().as_secs_f64() });
                }
                Err(error) if error.is_bad_input() => {
                    skipped.push((method_options.method(), error.to_message()))
                }
                Err(error) => return Err(error),
            }
        }
        if entries.is_empty() {
            match skipped.first() {
                Some((_, reason)) => bail!("no method could run: {}", *reason),
                None => {
                    bail!("no method could run: none suits the data; name some with {}", OptionName::Methods)
                }
            }
        }
        entries.sort_by(|a, b| a.performance.error.total_cmp(&b.performance.error));
        Ok(Self {
            options: options.clone(),
            methods: methods.to_vec(),
            entries,
            skipped: skipped
                .into_iter()
                .map(|(method, reason)| (method, reason.spell(Spelling::Flags)))
                .collect(),
            notices: [problem.notices.clone(), problem.screen_values(&design)].concat(),
        })
    }

    /// Returns the entry with the smallest model among those within one standard error of the best.
    pub fn simplest(&self) -> &Entry {
        let best = &self.entries[0];
        let limit = best.performance.error + best.performance.error_se.unwrap_or(0.0);
        let within_limit = self.entries.iter().filter(|entry| entry.performance.error <= limit);
        within_limit.min_by_key(|entry| entry.selection.effects.len()).unwrap_or(best)
    }

    /// Returns a warning of target leakage if any method's fit is near perfect.
    pub fn leak_warning(&self) -> Option<String> {
        self.entries.iter().find_map(|entry| entry.selection.leak_warning())
    }

    /// Returns each selected feature with the methods that selected it, most often selected first.
    /// Methods that keep every feature by design are excluded.
    pub fn agreement(&self) -> Vec<(String, Vec<Method>)> {
        let mut methods_by_feature = std::collections::BTreeMap::<u32, (Vec<Method>, usize)>::new();
        for selection in self.selectors() {
            for (rank, effect) in selection.effects.iter().enumerate() {
                let (methods, rank_sum) = methods_by_feature.entry(effect.feature).or_default();
                methods.push(selection.method());
                *rank_sum += rank;
            }
        }
        let mut methods_by_feature = Vec::from_iter(methods_by_feature);
        methods_by_feature
            .sort_by_key(|(_, (methods, rank_sum))| (std::cmp::Reverse(methods.len()), *rank_sum));
        let selection = &self.entries[0].selection;
        methods_by_feature
            .into_iter()
            .map(|(feature, (methods, _))| (selection.feature_name(feature), methods))
            .collect()
    }

    /// The selections of the methods that leave features out.
    pub fn selectors(&self) -> impl Iterator<Item = &Selection> {
        let is_selector = |selection: &&Selection| {
            !selection.method().spec().keeps_all_features() || selection.options.threshold.is_some()
        };
        self.entries.iter().map(|entry| &entry.selection).filter(is_selector)
    }

    /// Returns the JSON that `sparsel compare --json` prints.
    pub fn to_json(&self) -> Value {
        let entry_to_json = |Entry { selection, performance, seconds }: &Entry| {
            json!({
                "method": selection.method(),
                "error": performance.error,
                "error_se": performance.error_se,
                "test_error": selection.test.map(|test| test.error),
                "size": selection.effects.len(),
                "seconds": seconds,
                "selected": selection.selected(),
                "perfect_fit": selection.perfect_fit_to_json(),
            })
        };
        let skipped = self.skipped.iter().map(|(method, reason)| json!({"method": method, "reason": reason}));
        let first = &self.entries[0].selection;
        json!({
            "family": first.family(),
            "target": first.model.target().name,
            "rows": first.rows.training,
            "folds": first.folds,
            "methods": Value::from_iter(self.entries.iter().map(entry_to_json)),
            "simplest": self.simplest().selection.method(),
            "agreement": Value::from_iter(self.agreement().into_iter().map(|(name, methods)| (name, json!(methods)))),
            "skipped": Value::from_iter(skipped),
            "set_aside": first.list_unencoded_columns(),
            "notices": self.notices,
        })
    }
}

/// Prefixes each stage with the method's name.
struct PrefixedMonitor<'a> {
    method: Method,
    monitor: &'a dyn Monitor,
}

impl Monitor for PrefixedMonitor<'_> {
    fn begin(&self, stage: &str, steps: u64) {
        self.monitor.begin(&format!("{}: {stage}", self.method), steps);
    }

    fn advance(&self, steps: u64) {
        self.monitor.advance(steps);
    }

    fn cancelled(&self) -> bool {
        self.monitor.cancelled()
    }
}
