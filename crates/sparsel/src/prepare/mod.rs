//! Preparation of the rows: the target, weights, dependence, splits and folds.
//!
//! [`Rows`](rows::Rows) give a [`RowProfile`], which gives a [`RowPlan`]; the rows are then assigned to splits and
//! folds. A stream takes the same steps chunk by chunk.

mod metadata;
pub(crate) mod sample;
pub(crate) mod hashing;
mod row_hashes;
mod copies;
pub(crate) mod splits;
pub(crate) mod roles;
pub(crate) mod classes;
mod response;
mod plan;
pub(crate) mod assignment;
pub(crate) mod rows;
mod serial;
pub(crate) mod unit_counts;
mod identifiers;
mod duplicates;
mod dependence;
mod target;
mod weighting;
mod profile;
pub(crate) mod partition;

pub use self::metadata::RowMetadata;
pub(crate) use self::partition::Partition;
pub use self::partition::RowCounts;
pub use self::plan::Dependence;
pub(crate) use self::plan::RowPlan;
pub(crate) use self::profile::RowProfile;
