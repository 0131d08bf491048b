//! Turning a table or an array into the numeric columns and features that are selected from.
//!
//! [`encode`] runs every step. For chunked data the steps are separate: a [`TableProfile`] accumulates mergeable
//! statistics of the training rows, [`TableProfile::decide`] returns a [`Plan`], and [`Plan::apply`] encodes any
//! chunk. Centring, scaling and the pooling of rare levels are left to each fit.

pub mod limits;
pub(crate) mod naming;
mod options;
pub(crate) mod sparse;
pub(crate) mod recipe;
mod data;
mod from_faer;
#[cfg(feature = "ndarray")]
mod from_ndarray;
mod roles;
mod levels;
mod missing_codes;
mod numeric;
mod text;
mod profile;
mod decide;
mod basis;
mod load;
mod build;
mod plan;
mod per_person;
mod features;
mod encoder;
mod hints;

use sparsel_core::{Monitor, Unwatched};
use sparsel_table::Table;

pub use data::{Array, Data};
pub use decide::{Decision, Treatment};
pub use encoder::{Encoded, Encoder, Origin, SetAside};
pub use hints::list_category_hints;
pub(crate) use levels::LevelCounts;
pub(crate) use load::Loader;
pub use missing_codes::TargetCodes;
pub(crate) use missing_codes::replace_codes;
pub(crate) use numeric::convert_to_numbers;
pub(crate) use options::check_text_feature;
pub use options::{Basis, FeatureOptions, Scope};
pub use per_person::PairCounts;
pub(crate) use plan::BYTES_PER_COLUMN;
pub use plan::Plan;
pub use profile::TableProfile;

use crate::error::Result;
use crate::memory_limit::MemoryLimit;

/// Encodes every row of `data`, learning only from the rows whose weight in `training` is positive.
///
/// ```
/// use sparsel::encode::{Array, FeatureOptions, Scope, encode};
///
/// let array = Array::column_major(3, 1, &[1.0, 2.0, 6.0])?;
/// let options = FeatureOptions { degree: Some(2), ..FeatureOptions::default() };
/// let encoded = encode(&array, &[1.0; 3], &options, &Scope::default(), &sparsel::Unwatched)?;
/// assert_eq!(encoded.encoder.feature_name(1), "x0^2");
/// assert_eq!(encoded.matrix.column(1).get(2), 9.0);
/// # Ok::<(), sparsel::Error>(())
/// ```
///
/// # Panics
/// If `training` doesn't have one weight for each row.
pub fn encode<'a>(
    data: impl Into<Data<'a>>,
    training: &[f64],
    options: &FeatureOptions,
    scope: &Scope,
    monitor: &dyn Monitor,
) -> Result<Encoded<'a>> {
    encode_within(data.into(), training, options, scope, MemoryLimit { gigabytes: None }, monitor)
}

/// As [`encode`], but fails before it builds columns that exceed `memory`.
pub(crate) fn encode_within<'a>(
    data: Data<'a>,
    training: &[f64],
    options: &FeatureOptions,
    scope: &Scope,
    memory: MemoryLimit,
    monitor: &dyn Monitor,
) -> Result<Encoded<'a>> {
    let (table, options) = match data {
        Data::Array(array) if options.is_plain() => return Encoded::from_array(array, options, scope),
        // An array has no missing values, whether or not features are built from it.
        Data::Array(array) => {
            (array.get_or_build_table()?, &FeatureOptions { no_missing_codes: true, ..options.clone() })
        }
        Data::Table(table) => (table, options),
    };
    let mut plan = build_plan(table, training, options, scope, monitor)?;
    if plan.needs_pairs() {
        plan.add_copies(&plan.count_pairs(table, training, monitor)?)?;
    }
    plan.check_memory(memory, table.row_count)?;
    let features = plan.build_features()?;
    let is_all_profiled = training.iter().all(|&weight| weight > 0.0);
    let mut loader =
        if is_all_profiled { Loader::for_profiled_rows(&plan.recipe) } else { Loader::new(&plan.recipe) };
    let matrix = plan.recipe.build(loader.load(table, monitor)?, table.row_count, monitor)?;
    Ok(Encoded { features, matrix, encoder: plan.into() })
}

/// Returns the treatment of each candidate column, with every row as a training row.
pub fn decide_columns(table: &Table, options: &FeatureOptions, scope: &Scope) -> Result<Vec<Decision>> {
    Ok(build_plan(table, &vec![1.0; table.row_count], options, scope, &Unwatched)?.decisions)
}

fn build_plan(
    table: &Table,
    training: &[f64],
    options: &FeatureOptions,
    scope: &Scope,
    monitor: &dyn Monitor,
) -> Result<Plan> {
    let mut profile = TableProfile::new(table, options, scope)?;
    profile.add(table, training, monitor)?;
    profile.decide(monitor)
}
