//! Reads single columns and the target, for the diagnostics that need more than moments.

use crate::data::{Data, Observations};
use crate::design::Design;
use crate::feature::Scale;
use crate::matrix::{RowIndexMap, Tile};

/// Returns the target of `row` minus its offset, or for counts its rate per unit of exposure. A class is unchanged.
pub(super) fn remove_offset(data: &Data, observations: &Observations, row: usize) -> f64 {
    let target = observations.target[row];
    observations
        .offset
        .as_ref()
        .map_or(target, |offset| data.loss.properties().link.remove_offset(target, offset[row]))
}

/// Returns the value of `feature` or the index of its level in each of `rows`, with NaN where it is missing.
pub(super) fn load_values(design: &Design, feature: u32, rows: &[u32]) -> Vec<f64> {
    let matrix = design.matrix();
    let feature = &design.data().features[feature as usize];
    let mut values = vec![f64::NAN; rows.len()];
    if feature.scale == Scale::Levels {
        let row_map = RowIndexMap::new(rows);
        for level in
            feature.columns.clone().filter(|&level| Some(level) != feature.get_missing_indicator_column())
        {
            for (index, _) in row_map.iter_entries(matrix.column(level)) {
                values[index] = level as f64;
            }
        }
        return values;
    }
    let mut tile = Tile::default();
    tile.load(matrix, rows, &Vec::from_iter(feature.columns.clone().map(|column| column as u32)));
    for (index, &value) in tile.column(feature.columns.len() - 1).iter().enumerate() {
        if feature.scale != Scale::WithMissingIndicator || tile.column(0)[index] == 0.0 {
            values[index] = value;
        }
    }
    values
}
