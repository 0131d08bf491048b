//! Keeps a fit within `--memory`: first by skipping optional workspaces, then by running fewer concurrent fits, and
//! last by failing with the required size, the limit and a suggestion.

mod estimate;

use sparsel_core::Monitor;
use sparsel_table::names::quote_text;

use self::estimate::{MemoryEstimate, estimate_data_bytes};
use crate::error::{Error, Result};
use crate::fitting::SubsetScore;
use crate::memory_limit::{MemoryLimit, suggest_fewer_columns};
use crate::message::message;
use crate::method::Method;
use crate::option_name::OptionName;
use crate::options::Options;
use crate::problem::Problem;
use crate::selection::Selection;
use crate::text::format_count;
use crate::threads::run_on_thread_pool;

impl Problem<'_> {
    /// Disables the moments of loaded data if they would exceed `--memory`, so that solvers read its rows.
    pub fn skip_oversized_moments(&mut self, options: &Options) {
        /// The moments of every fold, with their partial sums or with the Gram matrices of one fit.
        const MOMENT_BYTES_PER_COLUMN_PAIR: f64 = 192.0;
        let memory = MemoryLimit { gigabytes: options.memory };
        if self.data.uses_moments() {
            let moment_bytes = MOMENT_BYTES_PER_COLUMN_PAIR * (self.data.column_count() as f64).powi(2);
            self.data.plan.uses_moments = Some(memory.has_capacity(estimate_data_bytes(self) + moment_bytes));
        }
    }

    /// Runs [`Self::select`] on as many threads as the memory limit allows. The thread count never changes a result.
    pub fn select_within_memory(
        &self,
        options: &Options,
        score_function: Option<&SubsetScore>,
        monitor: &dyn Monitor,
    ) -> Result<Selection> {
        let memory = MemoryLimit { gigabytes: options.memory };
        let budget = &self.data.memory;
        let estimate = MemoryEstimate::new(self, options);
        if !memory.has_capacity(estimate.compute_minimum_bytes()) {
            return Err(self.build_memory_error(options, estimate.compute_minimum_bytes()));
        }
        budget.set_baseline(estimate.compute_minimum_bytes() as usize);
        let available_thread_count = rayon::current_num_threads();
        let mut thread_count = available_thread_count;
        loop {
            let extra_fit_count = thread_count.min(estimate.max_concurrent_fits) - 1;
            let outcome = match budget.reserve(extra_fit_count * estimate.fit_bytes as usize) {
                Ok(_reservation) => {
                    let threads = (thread_count < available_thread_count).then_some(thread_count);
                    run_on_thread_pool(threads, || self.select(options, score_function, monitor))
                }
                Err(_) => {
                    budget.take_rejection();
                    thread_count = extra_fit_count.max(1);
                    continue;
                }
            };
            match budget.take_rejection() {
                Some(rejection)
                    if thread_count == 1 || !memory.has_capacity(rejection.required_bytes as f64) =>
                {
                    let required_bytes =
                        if thread_count == 1 { rejection.total_bytes } else { rejection.required_bytes };
                    return Err(self.build_memory_error(options, required_bytes as f64));
                }
                Some(_) => thread_count /= 2,
                None => return outcome,
            }
        }
    }

    /// Returns the error for a fit that needs `required_bytes`, with the changes to `options` that would reduce that.
    fn build_memory_error(&self, options: &Options, required_bytes: f64) -> Error {
        let memory = MemoryLimit { gigabytes: options.memory };
        let widths = self.data.features.iter().map(|feature| feature.columns.len());
        let (widest_feature, width) = widths.enumerate().max_by_key(|&(_, width)| width).unwrap_or_default();
        let has_dominant_feature = 2 * width > self.data.column_count() && self.data.features.len() > 1;
        let mut suggestions = vec![if has_dominant_feature {
            let name = self.encoder.feature_name(widest_feature);
            message!(
                "leave out {} ({}) with {}",
                quote_text(&name),
                format_count(width, "column"),
                OptionName::Ignore
            )
        } else {
            suggest_fewer_columns()
        }];
        let lasso = Options { method: Some(Method::Lasso), relax: false, refit: false, ..options.clone() };
        if memory.has_capacity(MemoryEstimate::new(self, &lasso).compute_minimum_bytes()) {
            let refit_option = [(OptionName::Relax, options.relax), (OptionName::Refit, options.refit)]
                .into_iter()
                .find(|&(_, is_given)| is_given);
            match (options.method(), refit_option) {
                (Method::Lasso, None) => {}
                (Method::Lasso, Some((option, _))) => suggestions.push(message!("leave out {}", option)),
                (_, None) => suggestions.push("use the method lasso".into()),
                (_, Some((option, _))) => {
                    suggestions.push(message!("use the method lasso without {}", option))
                }
            }
        }
        let sufficient_bytes = required_bytes + MemoryEstimate::new(self, options).workspace_bytes;
        memory.build_error(
            &format!("the method {}", options.method()),
            required_bytes,
            Some(sufficient_bytes),
            suggestions,
        )
    }
}
