//! Searches over subsets of features, each fitted without a penalty.
//!
//! A [`Strategy`] moves between subsets and evaluates them with a scorer. Scorers abstract over the family and the
//! [`Score`], so that each strategy is written once. The modules form four layers:
//!
//! - `settings` to `steps` define the problem, its objective and the scorer interface.
//! - `branch_and_bound` explores the tree of subsets with any type of node.
//! - `factory` to `backend` evaluate subsets by a custom score, least squares or maximum likelihood.
//! - `greedy`, `swaps` and `exact` are the strategies, and `outcome` converts their result to a path.

mod sync;
mod settings;
mod deadline;
mod schedule;
mod subset;
mod precision;
mod adjustment;
mod objective;
mod holdout;
mod cache;
mod screening;
mod scorer;
mod problem;
mod steps;
mod branch_and_bound;
mod factory;
mod custom;
mod linear;
mod likelihood;
mod backend;
mod greedy;
mod swaps;
mod exact;
mod outcome;

use self::backend::{create_scorer_factory, recover_from_timeout};
use self::cache::FitCache;
use self::factory::SearchOutput;
use self::outcome::assemble_path;
use self::problem::{SearchProblem, SizeLimit};
use self::schedule::RunKind;
pub(crate) use self::settings::{LOOKAHEAD_SIZES, MAX_FULL_PATH_FEATURES};
pub use self::settings::{Score, Search, Sizes, Strategy, SubsetScore};
use self::subset::SearchResult;
use crate::design::Design;
use crate::error::{Error, Result};
use crate::monitor::{CancellationOnly, Monitor};
use crate::path::{Method, Note, Path};
use crate::point::Point;
use crate::selection::{Procedure, Rule, SelectionCriterion};
use crate::solver::refit;

#[cfg(doctest)]
#[doc = include_str!("../../../../../docs/search.md")]
struct ManualExamples;

impl Search<'_> {
    /// Returns the procedure that runs this search and selects by its score. `rule` applies if there is a size to
    /// select.
    pub fn procedure(&self, rule: Rule) -> Procedure<'_> {
        let rule = match (self.sizes, self.score) {
            (Sizes::Exactly(_), _) | (_, Score::Fit | Score::AdjustedFit) => Rule::Last,
            _ => rule,
        };
        // The score stored in a point penalises the actual rank of its features.
        let criterion = if matches!(self.score, Score::Criterion(_)) {
            SelectionCriterion::MethodScore
        } else {
            self.score.to_selection_criterion()
        };
        Procedure { method: self, criterion, rule, refit: false }
    }

    /// Whether the path starts short, and is extended while cross-validation favours its end.
    fn is_open_ended(&self, design: &Design) -> bool {
        matches!((self.sizes, self.score), (Sizes::Automatic, Score::Folds(_)))
            && self.strategy != Strategy::Backward
            && design.iter_usable_features().count() > MAX_FULL_PATH_FEATURES
    }

    fn create_size_limit(&self, max_size: usize) -> SizeLimit {
        SizeLimit { max_size, is_required: matches!(self.sizes, Sizes::Exactly(_)), allows_early_stop: false }
    }

    /// Searches `design`, and repeats the search in higher precision if its errors require that.
    fn run(
        &self,
        design: &Design,
        size_limit: SizeLimit,
        run_kind: RunKind,
        monitor: &dyn Monitor,
    ) -> Result<Path> {
        // An exact search reports progress by elapsed time, and the others by the sizes that they have reached.
        let is_exact = self.strategy == Strategy::BestSubset;
        let deadline = is_exact.then(|| self.start_deadline(run_kind, monitor));
        let size_monitor = if is_exact { &CancellationOnly(monitor) } else { monitor };
        let max_width = if is_exact { self.compute_max_width() } else { usize::MAX };
        let mut problem = SearchProblem::new(design, self.score, size_limit, max_width, size_monitor)?;
        loop {
            size_monitor.begin("search", (problem.size_limit.max_size + 1 - problem.kept.len()) as u64);
            let (factory, result) = match &deadline {
                Some(deadline) if run_kind.is_pilot => search_swaps(&problem, deadline)?,
                Some(deadline) => exact::search(&problem, deadline)?,
                None => search_locally(&problem, self.strategy)?,
            };
            let Some(anchor) = problem.find_anchor(&result)? else {
                if !run_kind.is_fold {
                    check_required_size(&problem, &result, size_limit)?;
                }
                return assemble_path(&problem, factory.as_deref(), result);
            };
            drop(factory);
            problem.set_anchor(anchor);
        }
    }
}

/// Runs a `strategy` other than exact search.
fn search_locally<'a>(problem: &'a SearchProblem, strategy: Strategy) -> Result<SearchOutput<'a>> {
    let search = match strategy {
        Strategy::Forward => greedy::search_forward,
        Strategy::Backward => greedy::search_backward,
        Strategy::Stepwise => greedy::search_stepwise,
        Strategy::L0 | Strategy::BestSubset => return search_swaps(problem, problem.monitor),
    };
    let factory =
        create_scorer_factory(problem, &problem.candidates, strategy == Strategy::Backward, problem.monitor)?;
    let result = search(problem, factory.create_scorer(problem.monitor).as_mut())?;
    Ok((Some(factory), result))
}

/// Runs the L0 search until it converges or `deadline` passes.
fn search_swaps<'a>(problem: &'a SearchProblem, deadline: &dyn Monitor) -> Result<SearchOutput<'a>> {
    let mut result = SearchResult::default();
    let factory = (!swaps::is_screened(problem))
        .then(|| create_scorer_factory(problem, &problem.candidates, false, deadline));
    let outcome = factory.transpose().and_then(|factory| {
        swaps::search(problem, factory.as_deref(), deadline, &mut result).map(|()| factory)
    });
    Ok((recover_from_timeout(problem, outcome, &mut result)?.flatten(), result))
}

/// Fails if the time limit prevented the search from reaching the size that `size_limit` requires.
fn check_required_size(problem: &SearchProblem, result: &SearchResult, size_limit: SizeLimit) -> Result<()> {
    let was_limited = result.is_truncated || !problem.skipped.is_empty();
    if !size_limit.is_required || !was_limited || result.best.contains_key(&size_limit.max_size) {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!(
        "the time limit is too short for the exact search to reach a size of {}; raise it, or use the method forward",
        size_limit.max_size
    )))
}

impl Method for Search<'_> {
    fn fit_path(&self, design: &Design, monitor: &dyn Monitor) -> Result<Path> {
        self.sizes.validate(design)?;
        if self.strategy == Strategy::Backward {
            check_full_model(design)?;
        }
        let kept_count = design.list_kept_features().len();
        let is_pilot = self.is_open_ended(design);
        let has_many_features = design.iter_usable_features().count() > MAX_FULL_PATH_FEATURES
            && self.strategy != Strategy::Backward;
        let size_limit = match (self.sizes, self.score) {
            (Sizes::UpTo(size) | Sizes::Exactly(size), _) => self.create_size_limit(size),
            _ if is_pilot => self.create_size_limit(kept_count + 2 * LOOKAHEAD_SIZES + 2),
            (_, Score::Fit | Score::AdjustedFit) if has_many_features => {
                self.create_size_limit(kept_count + MAX_FULL_PATH_FEATURES)
            }
            _ => SizeLimit { allows_early_stop: has_many_features, ..self.create_size_limit(usize::MAX) },
        };
        let path = self.run(design, size_limit, RunKind { is_pilot, is_fold: false }, monitor)?;
        self.sizes.check_reached(get_max_size(&path))?;
        Ok(path)
    }

    fn fit_fold(&self, fold: &Design, path: &Path, monitor: &dyn Monitor) -> Result<Vec<Option<Point>>> {
        let Score::Folds(_) = self.score else {
            // The subsets were compared on the same folds, so they are only refitted.
            let subsets: Vec<&[u32]> = path.points.iter().map(|point| &point.features[..]).collect();
            return Ok(fit_subsets(fold, &subsets, monitor)?.into_iter().map(Some).collect());
        };
        let run_kind = RunKind { is_pilot: is_pilot_path(path), is_fold: true };
        // A kept feature may be unusable in the fold, so sizes are matched by the other features.
        let count_unkept = |point: &Point| {
            point.features.iter().filter(|&&feature| !fold.data().features[feature as usize].is_kept).count()
        };
        let size_limit = self
            .create_size_limit(fold.list_kept_features().len() + path.points.last().map_or(0, count_unkept));
        let mut fold_points = self.run(fold, size_limit, run_kind, monitor)?.points.into_iter().peekable();
        let find_counterpart = |point: &Point| {
            while fold_points.next_if(|fold_point| count_unkept(fold_point) < count_unkept(point)).is_some() {
            }
            fold_points.next_if(|fold_point| count_unkept(fold_point) == count_unkept(point))
        };
        Ok(path.points.iter().map(find_counterpart).collect())
    }

    fn extend_path(
        &self,
        design: &Design,
        path: &Path,
        best_index: usize,
        monitor: &dyn Monitor,
    ) -> Result<Option<Path>> {
        if !self.is_open_ended(design) || !is_pilot_path(path) {
            return Ok(None);
        }
        let required_size = path.points[best_index].features.len() + LOOKAHEAD_SIZES;
        let is_exact = self.strategy == Strategy::BestSubset;
        if required_size > get_max_size(path)
            && !monitor.cancelled()
            && (!is_exact || self.has_time_for_pilot(monitor))
        {
            let size_limit =
                self.create_size_limit(2 * get_max_size(path) - design.list_kept_features().len());
            let longer_path =
                self.run(design, size_limit, RunKind { is_pilot: true, is_fold: false }, monitor)?;
            if get_max_size(&longer_path) > get_max_size(path) {
                return Ok(Some(longer_path));
            }
        }
        let run_kind = RunKind { is_pilot: false, is_fold: false };
        is_exact
            .then(|| self.run(design, self.create_size_limit(required_size), run_kind, monitor))
            .transpose()
    }

    fn polish(
        &self,
        design: &Design,
        point: &Point,
        notes: &mut Vec<Note>,
        monitor: &dyn Monitor,
    ) -> Result<Point> {
        polish_subset(design, point, notes, monitor)
    }

    fn is_anytime(&self) -> bool {
        self.strategy == Strategy::BestSubset
    }
}

/// Whether `path` comes from anything but an exact search.
fn is_pilot_path(path: &Path) -> bool {
    path.points.iter().all(|point| point.gap.is_none())
}

fn get_max_size(path: &Path) -> usize {
    path.points.last().map_or(0, |point| point.features.len())
}

fn check_full_model(design: &Design) -> Result<()> {
    let column_count = design.sum_all_ranks();
    let row_count = design.row_count();
    if column_count + usize::from(design.data().has_intercept) < row_count {
        return Ok(());
    }
    Err(Error::InvalidArgument(format!(
        "backward search starts by fitting all {column_count} columns, which needs more than {row_count} rows; use the method forward or l0"
    )))
}

/// Returns the unpenalised fit of each of `subsets`, without a certificate of optimality.
pub(crate) fn fit_subsets(design: &Design, subsets: &[&[u32]], monitor: &dyn Monitor) -> Result<Vec<Point>> {
    backend::fit_subsets(design, subsets, &FitCache::default(), monitor)
}

/// Refits the subset of `point` as accurately as the data allow.
pub(crate) fn polish_subset(
    design: &Design,
    point: &Point,
    notes: &mut Vec<Note>,
    monitor: &dyn Monitor,
) -> Result<Point> {
    let (Point { fit, train_error, certified, .. }, mut new_notes) = refit(design, &point.features, monitor)?;
    new_notes.retain(|note| !notes.contains(note));
    notes.extend(new_notes);
    Ok(Point { fit, train_error, certified: certified && point.certified, ..point.clone() })
}
