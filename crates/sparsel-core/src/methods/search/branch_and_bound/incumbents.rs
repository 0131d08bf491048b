//! The best subsets that any thread has found, and the pruning bounds that they imply.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::methods::search::problem::SearchProblem;
use crate::methods::search::subset::ScoredSubset;
use crate::methods::search::sync::lock_ignoring_poison;

/// The best subset of each size so far.
pub struct Incumbents<'a> {
    problem: &'a SearchProblem<'a>,
    /// By size.
    best: Mutex<Vec<Option<ScoredSubset>>>,
    /// Incremented at each change of `best`.
    version: AtomicUsize,
}

impl<'a> Incumbents<'a> {
    /// Creates an empty set of incumbents.
    pub fn new(problem: &'a SearchProblem<'a>) -> Self {
        let size_count = problem.kept.len() + problem.candidates.len() + 1;
        Self {
            problem,
            best: Mutex::new(vec![None; size_count.min(problem.size_limit.max_size + 1)]),
            version: 0.into(),
        }
    }

    /// Stores `subset` if it is the best of its size. Ties are broken by precedence, so thread timing has no effect.
    pub fn update_incumbent(&self, mut subset: ScoredSubset) {
        let get_precedence = |&feature: &u32| self.problem.get_precedence(feature);
        subset.features[self.problem.kept.len()..].sort_unstable_by_key(get_precedence);
        let objective = &self.problem.objective;
        let incumbent = &mut lock_ignoring_poison(&self.best)[subset.size()];
        let is_better = incumbent.as_ref().is_none_or(|best| {
            objective.is_strictly_better(subset.value, best.value)
                || (!objective.is_strictly_better(best.value, subset.value)
                    && subset
                        .features
                        .iter()
                        .map(get_precedence)
                        .lt(best.features.iter().map(get_precedence)))
        });
        if is_better {
            *incumbent = Some(subset);
            self.version.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Returns the incumbents in order of size.
    pub fn list_subsets(&self) -> Vec<ScoredSubset> {
        lock_ignoring_poison(&self.best).iter().flatten().cloned().collect()
    }

    /// Returns, by size, the objective value that a subset must match to affect the result.
    fn compute_target_values(&self) -> Vec<f64> {
        let problem = self.problem;
        let best = lock_ignoring_poison(&self.best);
        let mut values: Vec<f64> =
            best.iter().map(|best| best.as_ref().map_or(f64::INFINITY, |subset| subset.value)).collect();
        if problem.objective.is_criterion() && !problem.size_limit.is_required {
            let min_value = values.iter().copied().fold(f64::INFINITY, f64::min);
            values.fill(min_value);
        } else if let Some(perfect_subset) =
            best.iter().flatten().find(|subset| subset.evaluation.error <= problem.objective.perfect_error)
        {
            values[perfect_subset.size() + 1..].fill(f64::NEG_INFINITY);
        }
        values
    }
}

/// One thread's cache of the cutoffs: the highest error at each size that can affect the result.
pub struct PruningBounds<'a> {
    incumbents: &'a Incumbents<'a>,
    version: usize,
    values: Vec<f64>,
    /// Indexed by rank − size + the number of kept features, and then by size. Filled on demand.
    tables: Vec<Vec<f64>>,
}

impl<'a> PruningBounds<'a> {
    /// Creates bounds that are up to date with `incumbents`.
    pub fn new(incumbents: &'a Incumbents<'a>) -> Self {
        let mut bounds = Self { incumbents, version: usize::MAX, values: Vec::new(), tables: Vec::new() };
        bounds.refresh();
        bounds
    }

    /// Invalidates the cutoffs if the incumbents have changed.
    pub fn refresh(&mut self) {
        let version = self.incumbents.version.load(Ordering::Relaxed);
        if version != self.version {
            self.version = version;
            self.values = self.incumbents.compute_target_values();
            for cutoffs in &mut self.tables {
                cutoffs.clear();
            }
        }
    }

    /// Returns the cutoffs, by size, for supersets of a subset with this `size` and `rank`.
    #[inline(always)]
    pub fn get_cutoffs(&mut self, size: usize, rank: usize) -> &[f64] {
        let table_index = rank + self.incumbents.problem.kept.len() - size;
        if self.tables.get(table_index).is_none_or(Vec::is_empty) {
            self.fill_table(table_index);
        }
        &self.tables[table_index]
    }

    #[cold]
    fn fill_table(&mut self, table_index: usize) {
        let problem = self.incumbents.problem;
        self.tables.resize(self.tables.len().max(table_index + 1), Vec::new());
        let compute_cutoff = |(size, &value): (usize, &f64)| {
            let rank = (table_index + size).saturating_sub(problem.kept.len());
            // A subset's excess is at least its rank minus its size, for each response.
            let min_excess =
                rank.saturating_sub(size) * problem.design.loss_properties().count_free_responses();
            problem.objective.compute_cutoff(value, rank, size, min_excess as f64)
        };
        self.tables[table_index].extend(self.values.iter().enumerate().map(compute_cutoff));
    }
}
