//! Nested cross-validation.

use sparsel_core::{Design, Folds, Monitor, Procedure, Rule, SelectionCriterion};

use crate::performance::Performance;

/// Estimates the error of `procedure` by an outer cross-validation, whose inner folds are the remaining `folds`.
pub(super) fn evaluate_nested(
    procedure: Procedure,
    design: &Design,
    folds: &Folds,
    monitor: &dyn Monitor,
) -> sparsel_core::Result<Performance> {
    // `Rule::Last` ignores the criterion, so the inner folds are skipped.
    let criterion =
        if procedure.rule == Rule::Last { SelectionCriterion::MethodScore } else { procedure.criterion };
    let merged_folds;
    let outer_folds = if folds.is_forward() {
        // The earliest training set must span two time blocks to have an inner fold.
        let get_label = |&row: &u32| folds.get_fold(row).map_or(0, |fold| fold.saturating_sub(1) as u32);
        merged_folds =
            Folds::new_forward(design.rows(), &Vec::from_iter(design.rows().iter().map(get_label)));
        &merged_folds
    } else {
        folds
    };
    if matches!(criterion, SelectionCriterion::Folds(_)) && folds.fold_count() < 3 {
        return Err(sparsel_core::Error::InvalidArgument(
            "nested cross-validation needs at least 3 folds".into(),
        ));
    }
    Ok(Performance::new(
        Procedure { criterion, ..procedure }.estimate_nested_error(design, outer_folds, monitor)?,
        None,
    ))
}
