//! The numerics of sparsel: penalised paths, subset search and their assessment.
//!
//! [`Data`] holds the encoded rows, and a [`Design`] views some of them. A [`Method`] turns a design into a
//! [`Path`] of candidate models, and a [`Procedure`] chooses one.
//!
//! Modules are declared in dependency order: each imports only those above it.

#![forbid(unsafe_code)]

mod error;
mod monitor;
mod memory;
mod once;
mod sorting;
mod chi_square;
mod linalg;
mod matrix;
mod resampling;
pub mod loss;
mod feature;
mod fit;
mod point;
mod frequencies;
mod data;
mod design;
mod path;
mod penalty;
mod solver;
mod selection;
mod methods;
mod inference;

pub use data::passes;
pub use data::{Access, Data, HessianStorage, Moments, Observations, RidgeSolver, SolverPlan, Weighting};
pub use design::{Design, FeatureGroup};
pub use error::{Error, Result};
pub use feature::{Feature, Scale};
pub use fit::Fit;
pub use frequencies::{Cutoff, Frequencies};
pub use inference::{Diagnosis, Outliers, PerfectFit, Relation, StandIn, find_leaks};
pub use penalty::{FixedWeighting, PenaltyWeighting, PenaltyWeights};

pub use matrix::{Column, Floats, Matrix, Order};
pub use memory::{MemoryBudget, Rejection, Reservation};
pub use methods::filter::{Filter, Ranking};
pub use methods::penalized::{Grid, Penalized};
pub use methods::search::{Score, Search, Sizes, Strategy, SubsetScore};
pub use methods::stability::{ComplementaryPairs, Stability};
pub use methods::unpenalized::Unpenalized;
pub use monitor::{CancellationOnly, Monitor, Unwatched};
pub use path::{Method, Note, Path};
pub use point::{Hyperparameters, Point};
pub use resampling::{FoldAssigner, Folds, Split, mix_bits};
pub use selection::{
    Choice, Estimate, InformationCriterion, Procedure, Rule, SelectionCriterion, estimate_dispersion,
};
pub use solver::{Refitter, refit};
