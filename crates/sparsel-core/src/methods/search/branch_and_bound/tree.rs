//! Distributes the open nodes among threads, and the time among sizes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::Scope;

use super::incumbents::{Incumbents, PruningBounds};
use super::node::Node;
use super::worker::{DepthFirstWorker, OpenNode, Task};
use crate::error::{Error, Result};
use crate::methods::search::deadline::Deadline;
use crate::methods::search::problem::SearchProblem;
use crate::methods::search::sync::lock_ignoring_poison;
use crate::monitor::Monitor;

/// The first task ends after this many multiplications, so that other threads soon have work.
const INITIAL_WORK_BUDGET: usize = 1 << 13;
/// Later tasks grow to this many, which is a millisecond or two.
const MAX_WORK_BUDGET: usize = 1 << 20;

/// The state that all threads of one exact search have in common.
pub struct SearchTree<'a> {
    pub(super) problem: &'a SearchProblem<'a>,
    pub incumbents: Incumbents<'a>,
    /// Whether the fit on all features that aren't excluded bounds the error.
    pub(super) is_bounded: bool,
    /// The candidates, the most promising first.
    candidates: Vec<u32>,
    /// The deadline, without a grace period.
    deadline: Deadline<'a>,
    /// The open nodes that no thread is exploring.
    pending_tasks: Mutex<Vec<Task>>,
}

/// A period in which threads explore the sizes up to `max_size`.
struct SearchPhase<'a, N> {
    tree: &'a SearchTree<'a>,
    max_size: usize,
    /// The fraction of the time limit at which the phase ends.
    end_fraction: f64,
    create_node: &'a (dyn Fn() -> N + Sync),
    idle_workers: Mutex<Vec<DepthFirstWorker<'a, N>>>,
    task_count: AtomicUsize,
    task_error: Mutex<Option<Error>>,
}

impl<'a> SearchTree<'a> {
    /// Creates a tree whose only open node is `root`.
    pub fn new(
        problem: &'a SearchProblem<'a>,
        root: OpenNode,
        candidates: Vec<u32>,
        is_bounded: bool,
        deadline: &Deadline<'a>,
    ) -> Self {
        Self {
            problem,
            incumbents: Incumbents::new(problem),
            is_bounded,
            candidates,
            deadline: deadline.without_grace(),
            pending_tasks: Mutex::new(vec![Task { decisions: Vec::new(), open: root }]),
        }
    }

    /// The candidates, the most promising first.
    pub fn candidates(&self) -> &[u32] {
        &self.candidates
    }

    /// A monitor that cancels at the deadline.
    pub fn monitor(&self) -> &dyn Monitor {
        &self.deadline
    }

    /// Explores until every size is proven or the deadline passes. All sizes are searched together, which minimises
    /// the total work. If that is slow, the small sizes get separate phases, so that they are proven first.
    pub fn explore<N: Node>(&self, create_node: impl Fn() -> N + Sync) -> Result<()> {
        self.run_phase(&create_node, usize::MAX, 0.25)?;
        while let Some(min_size) = self.find_min_open_size().filter(|_| !self.deadline.has_used_fraction(0.5))
        {
            self.run_phase(&create_node, min_size, 0.5)?;
        }
        self.run_phase(&create_node, usize::MAX, 1.0)
    }

    fn find_min_open_size(&self) -> Option<usize> {
        lock_ignoring_poison(&self.pending_tasks).iter().map(|task| task.open.min_size).min()
    }

    fn run_phase<N: Node>(
        &self,
        create_node: &(dyn Fn() -> N + Sync),
        max_size: usize,
        end_fraction: f64,
    ) -> Result<()> {
        let phase = SearchPhase {
            tree: self,
            max_size,
            end_fraction,
            create_node,
            idle_workers: Mutex::default(),
            task_count: AtomicUsize::new(0),
            task_error: Mutex::default(),
        };
        let pending_tasks = std::mem::take(&mut *lock_ignoring_poison(&self.pending_tasks));
        if !pending_tasks.is_empty() {
            rayon::in_place_scope(|scope| phase.spawn(scope, pending_tasks));
        }
        lock_ignoring_poison(&phase.task_error).take().map_or(Ok(()), Err)
    }

    /// Returns the optimality gap of each size: how far the lowest bound of an open node is below the cutoff, as a
    /// fraction of the cutoff.
    pub fn compute_gaps(&self) -> Vec<f64> {
        let mut pruning_bounds = PruningBounds::new(&self.incumbents);
        let mut gaps = vec![0.0f64; self.problem.size_limit.max_size + 1];
        for &Task { open, .. } in lock_ignoring_poison(&self.pending_tasks).iter() {
            let cutoffs = pruning_bounds.get_cutoffs(open.size, open.rank);
            for size in (open.min_size..=open.max_size).filter(|&size| !open.is_pruned_by(cutoffs[size])) {
                let is_bounded = open.lower_bound > self.problem.objective.perfect_error.max(0.0);
                let gap = if is_bounded { 1.0 - open.lower_bound / cutoffs[size] } else { 1.0 };
                gaps[size] = gaps[size].max(gap).max(f64::EPSILON);
            }
        }
        gaps
    }
}

impl<N: Node> SearchPhase<'_, N> {
    /// Spawns `tasks` in reverse. A thread takes the last task that it spawned, so the traversal stays depth-first
    /// and the queue stays short.
    fn spawn<'s>(&'s self, scope: &Scope<'s>, tasks: Vec<Task>) {
        for task in tasks.into_iter().rev() {
            scope.spawn(move |scope| self.run(scope, task));
        }
    }

    fn run<'s>(&'s self, scope: &Scope<'s>, mut task: Task) {
        let tree = self.tree;
        let postpone = |task| lock_ignoring_poison(&tree.pending_tasks).push(task);
        if task.open.min_size > self.max_size
            || tree.deadline.has_used_fraction(self.end_fraction)
            || lock_ignoring_poison(&self.task_error).is_some()
        {
            return postpone(task);
        }
        if task.open.max_size > self.max_size {
            postpone(Task { open: OpenNode { min_size: self.max_size + 1, ..task.open }, ..task.clone() });
            task.open.max_size = self.max_size;
        }
        let idle_worker = lock_ignoring_poison(&self.idle_workers).pop();
        let worker = idle_worker
            .map_or_else(|| DepthFirstWorker::new(tree.problem, &tree.incumbents, (self.create_node)()), Ok);
        let work_budget =
            MAX_WORK_BUDGET.min(INITIAL_WORK_BUDGET * (1 + self.task_count.fetch_add(1, Ordering::Relaxed)));
        // A worker that fails may have applied only part of a decision, so it is dropped.
        let unfinished_tasks = worker.and_then(|mut worker| {
            let tasks = worker.run_task(&task, work_budget)?;
            lock_ignoring_poison(&self.idle_workers).push(worker);
            Ok(tasks)
        });
        tree.deadline.report_progress();
        match unfinished_tasks {
            Ok(tasks) => self.spawn(scope, tasks),
            Err(Error::Cancelled) if tree.deadline.cancelled() => postpone(task),
            Err(error) => *lock_ignoring_poison(&self.task_error) = Some(error),
        }
    }
}
