//! Per-row values that are passed separately from the features.

use sparsel_table::Column;

/// Per-row values passed separately from the data, as an alternative to the options that name a column.
#[derive(Debug, Clone, Default)]
pub struct RowMetadata {
    /// What to predict.
    pub target: Option<Column>,
    /// The rows' weights.
    pub weights: Option<Column>,
    /// The number of observations that each row represents.
    pub frequency_weights: Option<Column>,
    /// The time or population at risk in each row.
    pub exposure: Option<Column>,
    /// A fixed term of the linear predictor.
    pub offset: Option<Column>,
    /// The label of each row's fold.
    pub folds: Option<Column>,
    /// Labels of rows that must be held out together.
    pub groups: Option<Column>,
    /// The (training, held-out) rows of each split. Several must hold out each row at most once and train on
    /// all other rows, or on all earlier ones. A single split gives validation rows.
    pub splits: Vec<(Vec<u32>, Vec<u32>)>,
}

impl RowMetadata {
    pub(crate) fn is_empty(&self) -> bool {
        let Self { target, weights, frequency_weights, exposure, offset, folds, groups, splits } = self;
        [target, weights, frequency_weights, exposure, offset, folds, groups]
            .iter()
            .all(|column| column.is_none())
            && splits.is_empty()
    }
}
