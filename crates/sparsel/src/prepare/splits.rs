//! The labels of the splits, and explicit (training, held-out) splits, such as a scikit-learn splitter yields.

use crate::error::{Result, bail};
use crate::text::format_count;

pub(crate) const TRAIN: u32 = 0;
pub(crate) const VALIDATION: u32 = 1;
pub(crate) const TEST: u32 = 2;
pub(super) const UNUSED: u32 = 3;

/// Fails if a split lists a row beyond `row_count`.
pub(super) fn check_indices(splits: &[(Vec<u32>, Vec<u32>)], row_count: usize) -> Result<()> {
    let mut listed_rows = splits.iter().flat_map(|(train, held_out)| train.iter().chain(held_out));
    if let Some(row) = listed_rows.find(|&&row| row as usize >= row_count) {
        bail!("a split lists row index {row}, but the data has {}", format_count(row_count, "row"));
    }
    Ok(())
}

/// Returns the split label of each of the sorted `rows`, under one (`train`, `held_out`) split.
pub(super) fn assign_split_labels(train: &[u32], held_out: &[u32], rows: &[u32]) -> Result<Vec<u32>> {
    let mut labels_by_row = vec![UNUSED; rows.last().map_or(0, |&last| last as usize + 1)];
    for (split_rows, split_label) in [(train, TRAIN), (held_out, VALIDATION)] {
        for &row in split_rows {
            match labels_by_row.get_mut(row as usize) {
                Some(label) if *label != UNUSED => {
                    bail!("a split lists row index {row} twice; list each row once")
                }
                Some(label) => *label = split_label,
                None => {}
            }
        }
    }
    Ok(rows.iter().map(|&row| labels_by_row[row as usize]).collect())
}

/// Returns fold labels for `rows` that reproduce `splits`, and whether the folds are forward-chaining.
pub(super) fn convert_to_folds(splits: &[(Vec<u32>, Vec<u32>)], rows: &[u32]) -> Result<(Vec<u32>, bool)> {
    let iter_split_labels =
        || splits.iter().map(|(train, held_out)| assign_split_labels(train, held_out, rows));
    // Fold 0 is for the rows that no split holds out.
    let mut labels = vec![0; rows.len()];
    for (fold, split_labels) in (1..).zip(iter_split_labels()) {
        for (label, split_label) in labels.iter_mut().zip(split_labels?) {
            if split_label == VALIDATION {
                *label = fold;
            }
        }
    }
    let is_forward = labels.contains(&0);
    for (fold, split_labels) in (1..).zip(iter_split_labels()) {
        let get_expected_split = |&label: &u32| match label {
            _ if label == fold => VALIDATION,
            _ if is_forward && label > fold => UNUSED,
            _ => TRAIN,
        };
        if !labels.iter().map(get_expected_split).eq(split_labels?) {
            bail!(
                "the splits must hold out each row at most once, and train on all other rows or on all earlier ones, \
                 as KFold, GroupKFold and TimeSeriesSplit do"
            );
        }
    }
    Ok((labels.into_iter().map(|label| label - u32::from(!is_forward)).collect(), is_forward))
}
