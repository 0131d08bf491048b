//! Construction of the [`Problem`] from a table or an array in memory.

use sparsel_core::Monitor;

use crate::encode::{self, Data, Encoded};
use crate::error::Result;
use crate::memory_limit::MemoryLimit;
use crate::options::Options;
use crate::prepare::rows::{Extent, Rows};
use crate::prepare::splits::TRAIN;
use crate::prepare::unit_counts::UnitCounts;
use crate::prepare::{Partition, RowMetadata, RowPlan, RowProfile, classes};
use crate::problem::Problem;
use crate::screening::Screening;

/// Partitions and encodes `data`. The encoder is fitted on the training rows only.
pub(crate) fn build_problem<'a>(
    data: Data<'a>,
    options: &Options,
    metadata: &RowMetadata,
    monitor: &dyn Monitor,
) -> Result<Problem<'a>> {
    let table = match data {
        Data::Table(table) => Some(table),
        Data::Array(_) => None,
    };
    let mut rows = Rows::new(data, options, metadata, Extent::FullTable)?;
    let plan = RowProfile::new(&rows, options)?.build_plan(options)?;
    rows.apply_plan(&plan)?;
    let partition = Partition::new(&mut rows, &plan, options, metadata)?;
    if plan.target.family.spec().is_multiclass() {
        let locate = |class: usize| {
            let row =
                partition.training_rows.iter().find(|&&row| rows.target[row as usize] == class as f64)?;
            Some(rows.roles.target.format_location(rows.find_source_row(*row) as usize))
        };
        classes::check_class_counts(
            &plan.target,
            &UnitCounts::from_training_rows(&rows, options)?.count_strata(&plan),
            locate,
        )?;
    }

    let training_weights = rows.sum_weights(TRAIN);
    let (feature_options, scope) = RowPlan::resolve_features(Some(&plan), options);
    let memory = MemoryLimit { gigabytes: options.memory };
    let Encoded { matrix, features, encoder } =
        encode::encode_within(data, &training_weights, &feature_options, &scope, memory, monitor)?;
    let mut notices = table.map_or(Vec::new(), |table| table.notices.clone());
    notices.extend(plan.notices.iter().cloned());
    notices.extend_from_slice(encoder.get_notices());
    if let Some(table) =
        table.filter(|_| !plan.target.family.spec().is_multiclass() && !plan.target.is_proportion())
    {
        notices.extend(encode::list_category_hints(
            table,
            &encoder,
            &rows.target[..table.row_count],
            &training_weights,
        ));
    }
    let screening = Screening::Loaded { table, row_count: data.row_count() };
    let observations = rows.into_observations(matrix);
    let data = sparsel_core::Data::new(
        observations,
        features,
        plan.target.loss(),
        &partition.training_rows,
        partition.folds.as_ref(),
    );
    let source = table.map(|table| table.source.clone());
    Ok(Problem {
        source_name: source,
        data: plan.configure_data(data, options),
        encoder,
        plan,
        partition,
        notices,
        screening,
    })
}
