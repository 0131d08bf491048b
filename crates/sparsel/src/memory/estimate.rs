//! The memory that a fit is known to need before it starts.
//!
//! Workspaces whose size depends on the selected features, such as a refit's Gram matrix or the solver's Hessian, are not
//! counted here: the core reserves them on allocation.

use sparsel_core::{ComplementaryPairs, Strategy};

use crate::encode::BYTES_PER_COLUMN;
use crate::method::{Algorithm, Penalty};
use crate::options::{Options, Score};
use crate::problem::Problem;

/// A selected feature's effect, name and recipe in the result. Only ridge selects enough features for this to matter.
const BYTES_PER_SELECTED_FEATURE: f64 = 600.0;
const BYTES_PER_DOUBLE: f64 = size_of::<f64>() as f64;
/// The number of features that a search is assumed to reach, unless a size is given.
const TYPICAL_SEARCH_SIZE: usize = 20;

/// Byte counts for one method on one problem.
pub(super) struct MemoryEstimate {
    /// The data, its moments and the path on all training rows.
    pub shared_bytes: f64,
    /// One fit, on all training rows or on a fold.
    pub fit_bytes: f64,
    /// What the core may reserve for one fit beyond `fit_bytes`, apart from a refit of a penalised model.
    pub workspace_bytes: f64,
    /// The maximum number of concurrent fits, given enough threads.
    pub max_concurrent_fits: usize,
}

/// The sizes that memory depends on.
struct Dimensions {
    /// The number of rows in memory; 0 if they are streamed.
    loaded_row_count: f64,
    training_row_count: f64,
    column_count: f64,
    response_count: f64,
}

impl MemoryEstimate {
    pub fn new(problem: &Problem, options: &Options) -> Self {
        let data = &problem.data;
        let dimensions = Dimensions {
            loaded_row_count: data.observations().map_or(0, |observations| observations.matrix.row_count())
                as f64,
            training_row_count: problem.partition.counts.training as f64,
            column_count: data.column_count() as f64,
            response_count: data.loss.properties().response_count as f64,
        };
        let path_bytes = dimensions.estimate_path_bytes(problem, options);
        let search_bytes = dimensions.estimate_search_bytes(problem, options);
        let fit_bytes = dimensions.estimate_vector_bytes(options) + search_bytes + path_bytes;
        // A design has merged moments and a Gram matrix, and the solver has a factor of that.
        let gram_bytes =
            if data.uses_moments() { BYTES_PER_DOUBLE * dimensions.column_count.powi(2) } else { 0.0 };
        let fold_count = problem.partition.folds.as_ref().map_or(1, |folds| folds.fold_count());
        let repeat_count = fold_count * if options.nested { fold_count } else { 1 };
        let subsample_count =
            if options.uses_subsampling() { ComplementaryPairs::SUBSAMPLE_COUNT } else { 1 };
        let max_concurrent_fits = repeat_count.max(subsample_count) * options.l1_ratio.len().max(1);
        Self {
            shared_bytes: estimate_data_bytes(problem)
                + if options.method().spec().penalty() == Some(Penalty::L2) {
                    BYTES_PER_SELECTED_FEATURE * data.features.len() as f64
                } else {
                    0.0
                }
                + 0.5 * gram_bytes * count_moment_sets(problem, options) as f64
                + if max_concurrent_fits > 1 { path_bytes + gram_bytes } else { 0.0 },
            fit_bytes: fit_bytes + 3.0 * gram_bytes,
            workspace_bytes: search_bytes + dimensions.estimate_working_set_bytes(problem),
            max_concurrent_fits,
        }
    }

    /// Returns the bytes that a run on one thread needs.
    pub fn compute_minimum_bytes(&self) -> f64 {
        self.shared_bytes + self.fit_bytes
    }
}

impl Dimensions {
    /// The solver's vectors over rows and over coefficients, and a fold's scaling.
    fn estimate_vector_bytes(&self, options: &Options) -> f64 {
        const VECTOR_COUNT: f64 = 16.0;
        /// Ridge also keeps a subspace of search directions.
        const RIDGE_VECTOR_COUNT: f64 = 40.0;
        const SCALING_BYTES_PER_COLUMN: f64 = 120.0;
        let vector_count = if options.method().spec().penalty() == Some(Penalty::L2) {
            RIDGE_VECTOR_COUNT
        } else {
            VECTOR_COUNT
        };
        BYTES_PER_DOUBLE * vector_count * self.response_count * (self.loaded_row_count + self.column_count)
            + SCALING_BYTES_PER_COLUMN * self.column_count
    }

    /// The solver's copy of the columns of its working set, and the same size again for an optional Hessian.
    fn estimate_working_set_bytes(&self, problem: &Problem) -> f64 {
        const MAX_FEATURES_PER_ROW: usize = 3;
        const BYTES_PER_VARIABLE: f64 = 64.0;
        let Some(observations) = problem.data.observations() else { return 0.0 };
        let working_column_count =
            count_widest_columns(problem, MAX_FEATURES_PER_ROW * self.training_row_count as usize);
        let column_bytes = observations.matrix.count_bytes() as f64 / self.column_count + BYTES_PER_VARIABLE;
        2.0 * self.response_count * working_column_count * column_bytes
    }

    /// The coefficients of a penalised path.
    fn estimate_path_bytes(&self, problem: &Problem, options: &Options) -> f64 {
        const DEFAULT_POINT_COUNT: usize = 100;
        const BLENDS_PER_POINT: f64 = 6.0;
        /// A (column, coefficient) pair, with spare capacity and the index of its feature.
        const BYTES_PER_TERM: f64 = 32.0;
        let term_count = match options.method().spec().penalty() {
            Some(Penalty::L2) => self.column_count,
            // The lasso ends with at most as many features as rows, and about half as many on average. A category
            // enters with all its columns at once.
            Some(Penalty::L1 | Penalty::Mixed) => {
                let max_size = options.size.or(options.max_size).unwrap_or(usize::MAX);
                let feature_count =
                    max_size.min(self.training_row_count as usize).min(problem.data.features.len());
                count_widest_columns(problem, feature_count) - 0.5 * feature_count as f64
            }
            None => 0.0,
        };
        let point_count =
            if options.lambdas.is_empty() { DEFAULT_POINT_COUNT } else { options.lambdas.len() };
        let model_count = (point_count * options.l1_ratio.len().max(1)) as f64
            * if options.relax { BLENDS_PER_POINT } else { 1.0 };
        BYTES_PER_TERM * term_count * self.response_count * model_count
    }

    /// The dense products of a search or a filter, for a subset of the widest features.
    fn estimate_search_bytes(&self, problem: &Problem, options: &Options) -> f64 {
        /// The Gram matrix, its copy or inverse, and a factor.
        const SQUARE_MATRIX_COUNT: f64 = 5.0;
        /// The active columns' cross products with every candidate, before and after elimination.
        const CROSS_PRODUCT_COUNT: f64 = 2.0;
        /// Exact search inverts the full Gram matrix if the column count is at most this.
        const MAX_INVERTED_COLUMNS: f64 = 4096.0;
        let method = options.method();
        let spec = method.spec();
        let is_filter = spec.is_single_pass() || (options.threshold.is_some() && spec.penalty().is_some());
        if !method.is_search() && !is_filter {
            return 0.0;
        }
        let is_least_squares = problem.plan.target.family.spec().is_least_squares();
        let fits_full_model = match spec.algorithm {
            Algorithm::Search(Strategy::Backward) => self.column_count < self.training_row_count,
            Algorithm::Search(Strategy::BestSubset) => {
                is_least_squares && self.column_count <= MAX_INVERTED_COLUMNS.min(self.training_row_count)
            }
            _ => false,
        };
        let size = options.size.or(options.max_size).unwrap_or(TYPICAL_SEARCH_SIZE);
        let active_column_count = if fits_full_model {
            self.column_count
        } else {
            count_widest_columns(problem, size).min(self.training_row_count)
        };
        let candidate_column_count = if is_filter { 0.0 } else { self.column_count - active_column_count };
        let copy_count = match (options.score, &problem.partition.folds) {
            (Some(Score::CvEach), Some(folds)) => folds.fold_count() as f64,
            _ => 1.0,
        };
        let variable_count =
            active_column_count * problem.data.loss.properties().count_free_responses() as f64;
        BYTES_PER_DOUBLE
            * copy_count
            * (SQUARE_MATRIX_COUNT * variable_count.powi(2)
                + CROSS_PRODUCT_COUNT * active_column_count * candidate_column_count)
    }
}

/// The encoded data. A caller's array is already in memory, so only its 16-bit copy counts.
pub(super) fn estimate_data_bytes(problem: &Problem) -> f64 {
    /// The target, weights, folds and row lists.
    const BYTES_PER_ROW: f64 = 64.0;
    /// Allocations are rounded up to a size class.
    const ALLOCATION_FACTOR: f64 = 1.125;
    const QUANTIZED_FRACTION: f64 = 0.25;
    let data = &problem.data;
    let row_bytes = data.observations().map_or(0.0, |observations| {
        let matrix_copies = ALLOCATION_FACTOR * f64::from(problem.source_name.is_some())
            + if data.uses_moments() { 0.0 } else { QUANTIZED_FRACTION };
        matrix_copies * observations.matrix.count_bytes() as f64
            + BYTES_PER_ROW * observations.matrix.row_count() as f64
    });
    row_bytes + BYTES_PER_COLUMN * data.column_count() as f64
}

/// Returns the number of triangular moment matrices in memory: one for each fold, and more for subsamples.
fn count_moment_sets(problem: &Problem, options: &Options) -> usize {
    const MAX_PARTITIONS: usize = 16;
    if problem.data.observations().is_none() {
        return problem.partition.training_rows.len()
            + problem.partition.validation_rows.len()
            + problem.partition.test_rows.len();
    }
    let fold_count = problem.partition.folds.as_ref().map_or(1, |folds| folds.fold_count());
    fold_count.min(MAX_PARTITIONS) + if options.uses_subsampling() { MAX_PARTITIONS } else { 0 }
}

/// The total number of columns in the `feature_count` widest features.
fn count_widest_columns(problem: &Problem, feature_count: usize) -> f64 {
    let features = &problem.data.features;
    let extra_widths = features.iter().map(|feature| feature.columns.len().saturating_sub(1));
    let mut extra_widths = Vec::from_iter(extra_widths.filter(|&width| width > 0));
    extra_widths.sort_unstable();
    (feature_count.min(features.len()) + extra_widths.iter().rev().take(feature_count).sum::<usize>()) as f64
}
