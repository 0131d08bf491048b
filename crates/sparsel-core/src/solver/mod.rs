//! The solvers behind every penalised path and every unpenalised fit.
//!
//! They minimise loss(θ) + λ·Σ_b [l1_b‖θ_b‖ + l2_b‖θ_b‖²/2] over blocks b of variables. The general solver has
//! three layers:
//!
//! 1. `pathwise` solves a decreasing list of λ values with warm starts. It screens blocks by the strong rule, and
//!    `kkt` verifies the KKT conditions of the others, for several λ values in one pass.
//! 2. `proximal_newton` solves one λ on a `working_set`, which `working_set_growth` expands from the strong set.
//! 3. `subproblem` minimises each step's quadratic model, with a dense Hessian or matrix-free.
//!
//! | Special case | Module |
//! |---|---|
//! | Ridge with many variables | `subspace_ridge`, which replaces layers 2 and 3 |
//! | Least-squares ridge with more coordinates than rows | `kernel_ridge` |
//! | Rows that are streamed | `streamed`, which replaces layers 1 and 2 |
//! | One unpenalised fit | `refit`, by `least_squares` or `refitter` |
//! | Unpenalised fits of thousands of similar subsets | `subsets` |
//!
//! `plan` chooses among the engines. They share `objective`, `hessian`, `line_search`, `stall` and `solution`.
//!
//! A *coordinate* is a column of the standardised design Z. A *variable* is an entry of θ: the coefficient of one
//! coordinate, or the intercept, in one response. A *block* holds one feature's variables in one response.

mod solution;
mod objective;
mod hessian;
mod stall;
mod line_search;
mod kernel_ridge;
mod plan;
mod working_set;
mod subproblem;
mod proximal_newton;
mod working_set_growth;
mod kkt;
mod subspace_ridge;
mod pathwise;
mod streamed;
mod subsets;
mod least_squares;
mod refitter;
mod refit;

pub use self::refit::refit;
pub use self::refitter::Refitter;

pub(crate) use self::kernel_ridge::{KernelRidge, compute_row_kernel};
pub(crate) use self::least_squares::{factor_rows_by_qr, solve_least_squares};
pub(crate) use self::pathwise::{FINAL_TOLERANCE, PathwiseSolver};
pub(crate) use self::plan::{choose_ridge_solver, find_split_index};
pub(crate) use self::solution::Solution;
pub(crate) use self::streamed::{StreamedPathSolver, solve_streamed_folds};
pub(crate) use self::subsets::{FitCutoff, FitOutcome, SubsetFit, SubsetFitter, compute_deviance_unit};
