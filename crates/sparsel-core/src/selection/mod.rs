//! Model selection: choosing among a path's candidates, and estimating their error on new rows.

mod criterion;
mod dispersion;
mod estimate;
mod fold_result;
mod rule;
mod procedure;
mod cross_validation;

pub use criterion::InformationCriterion;
pub use dispersion::estimate_dispersion;
pub use estimate::Estimate;
pub use procedure::{Choice, Procedure, SelectionCriterion};
pub use rule::Rule;
