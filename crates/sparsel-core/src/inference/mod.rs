//! Diagnostics of a fitted model: interchangeable, clustered and redundant features, target leakage and outliers.

mod significance;
mod rows;
mod missingness;
mod derivatives;
mod candidates;
mod submodel;
mod dependence;
mod leakage;
mod outliers;
mod diagnosis;

pub use dependence::{PerfectFit, Relation};
pub use diagnosis::{Diagnosis, StandIn};
pub use leakage::find_leaks;
pub use outliers::Outliers;
