//! The entry points: [`select`], [`compare`], and a [`Request`] for inputs that those leave at their defaults.

use std::path::{Path, PathBuf};

use sparsel_core::{Monitor, Unwatched};
use sparsel_table::Table;

use crate::comparison;
use crate::comparison::Comparison;
use crate::dataset::Dataset;
use crate::encode::{Array, Data};
use crate::error::{Result, bail};
use crate::fitting::SubsetScore;
use crate::load::build_problem;
use crate::method::Method;
use crate::option_name::OptionName;
use crate::options::{CheckedOptions, Options, Score, Streaming};
use crate::prepare::RowMetadata;
use crate::problem::Problem;
use crate::selection::Selection;
use crate::stream::{self, InputFile, Source, StreamingUnsupported};
use crate::threads::run_on_thread_pool;

/// Selects features, fits a model on them and evaluates it.
pub fn select<'a>(input: impl Into<Input<'a>>, options: &'a Options) -> Result<Selection> {
    Request::new(input, options).select()
}

/// Runs the methods that are practical for the data on the same folds.
pub fn compare<'a>(input: impl Into<Input<'a>>, options: &'a Options) -> Result<Comparison> {
    Request::new(input, options).compare(&[])
}

impl CheckedOptions {
    /// Calls [`select`] with these options.
    pub fn select<'a>(&'a self, input: impl Into<Input<'a>>) -> Result<Selection> {
        select(input, self)
    }

    /// Calls [`compare`] with these options.
    pub fn compare<'a>(&'a self, input: impl Into<Input<'a>>) -> Result<Comparison> {
        compare(input, self)
    }
}

/// The data to select from.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A file, a directory of parts, or `-` for standard input.
    Path(&'a Path),
    /// A table that was read already.
    Table(&'a Table),
    /// A numeric matrix, whose target is in [`RowMetadata`].
    Array(&'a Array<'a>),
    /// A numeric matrix with its target.
    Dataset(&'a Dataset<'a>),
    /// Rows that are streamed and never loaded.
    Stream(&'a dyn Source),
}

/// All inputs of a run.
pub struct Request<'a> {
    /// The data.
    pub input: Input<'a>,
    /// The method and its settings.
    pub options: &'a Options,
    /// The target, weights and other per-row values that are not columns of the data.
    pub row_metadata: RowMetadata,
    /// The function that a search minimises, instead of [`Options::score`].
    pub score: Option<&'a SubsetScore<'a>>,
    /// Receives progress, and may cancel the run.
    pub monitor: &'a dyn Monitor,
}

impl<'a> Request<'a> {
    /// Creates a request with no row metadata, score function or monitor.
    pub fn new(input: impl Into<Input<'a>>, options: &'a Options) -> Self {
        Self {
            input: input.into(),
            options,
            row_metadata: RowMetadata::default(),
            score: None,
            monitor: &Unwatched,
        }
    }

    /// Selects features, fits a model on them and evaluates it.
    pub fn select(&self) -> Result<Selection> {
        let options = self.resolve_score_option()?;
        options.check()?;
        self.with_problem(&options, false, |problem| {
            problem.select_within_memory(&options, self.score, self.monitor)
        })
    }

    /// Runs each of `methods` on the same folds. If it is empty, runs those that are practical for the data.
    pub fn compare(&self, methods: &[Method]) -> Result<Comparison> {
        let options = self.resolve_score_option()?;
        let shared_options = comparison::extract_shared_options(&options, methods)?;
        self.with_problem(&shared_options, true, |problem| {
            Comparison::run(problem, &options, methods, self.score, self.monitor)
        })
    }

    fn resolve_score_option(&self) -> Result<Options> {
        let score = match (self.options.score, self.score) {
            (None | Some(Score::Function), Some(_)) => Some(Score::Function),
            (Some(score), Some(_)) => bail!(
                IncompatibleOptions,
                "a score function was given, so leave out {}",
                OptionName::Score.with_value(score)
            ),
            (Some(Score::Function), None) => {
                bail!(IncompatibleOptions, "the score is a function, but none was given")
            }
            (score, None) => score,
        };
        Ok(Options { score, ..self.options.clone() })
    }

    /// Loads or streams the input and calls `run` with its problem, on `options.threads` threads.
    fn with_problem<T: Send>(
        &self,
        options: &Options,
        is_comparison: bool,
        run: impl Fn(&Problem) -> Result<T> + Sync,
    ) -> Result<T> {
        let run_loaded = |data: Data, row_metadata: &RowMetadata| {
            let mut problem = build_problem(data, options, row_metadata, self.monitor)?;
            // Ranking by correlation is one pass, unless folds or subsamples repeat it.
            let is_single_fit = !is_comparison && problem.partition.folds.is_none() && !options.stability;
            if is_single_fit && options.method().spec().is_single_pass() && options.specifies_single_model() {
                problem.data.plan.uses_moments = Some(false);
            }
            problem.skip_oversized_moments(options);
            problem.data.precompute_moments(self.monitor).map_err(|error| problem.convert_error(error))?;
            run(&problem)
        };
        let run_streamed = |source: &dyn Source, max_columns| {
            if self.row_metadata.is_empty() {
                stream::solve_streamed(source, options, max_columns, is_comparison, self.monitor, &run)
            } else {
                Ok(Err(StreamingUnsupported::new(
                    "values beside the data need all rows at once; name columns instead".into(),
                )))
            }
        };
        run_on_thread_pool(options.threads, || match self.input {
            Input::Path(path) => InputFile::open(path, options, self.monitor)?
                .solve_streamed_or_loaded(run_streamed, |table| {
                    run_loaded(Data::Table(table), &self.row_metadata)
                }),
            Input::Stream(source) => {
                run_streamed(source, None)?.map_err(|unsupported| unsupported.into_error(&source.name()))
            }
            _ if options.stream == Some(Streaming::Always) => {
                bail!(IncompatibleOptions, "{} applies only to files", OptionName::Stream)
            }
            Input::Table(table) => run_loaded(Data::Table(table), &self.row_metadata),
            Input::Array(array) => run_loaded(Data::Array(array), &self.row_metadata),
            Input::Dataset(_) if self.row_metadata.target.is_some() => {
                bail!(IncompatibleOptions, "a dataset has its own target, so leave out the given one")
            }
            Input::Dataset(dataset) => run_loaded(
                dataset.into(),
                &RowMetadata { target: Some(dataset.target().clone()), ..self.row_metadata.clone() },
            ),
        })
    }
}

impl<'a> From<&'a Path> for Input<'a> {
    fn from(path: &'a Path) -> Self {
        Self::Path(path)
    }
}

impl<'a> From<&'a PathBuf> for Input<'a> {
    fn from(path: &'a PathBuf) -> Self {
        Self::Path(path)
    }
}

impl<'a> From<&'a str> for Input<'a> {
    fn from(path: &'a str) -> Self {
        Self::Path(Path::new(path))
    }
}

impl<'a> From<&'a Table> for Input<'a> {
    fn from(table: &'a Table) -> Self {
        Self::Table(table)
    }
}

impl<'a> From<&'a Array<'a>> for Input<'a> {
    fn from(array: &'a Array<'a>) -> Self {
        Self::Array(array)
    }
}

impl<'a> From<&'a Dataset<'_>> for Input<'a> {
    fn from(dataset: &'a Dataset<'_>) -> Self {
        Self::Dataset(dataset)
    }
}
