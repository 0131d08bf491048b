//! The unpenalised fit on given features, by the solver that suits the loss.

use super::least_squares::solve_least_squares;
use super::refitter::Refitter;
use crate::data::Access;
use crate::design::Design;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::path::Note;
use crate::point::Point;

/// Returns the most accurate unpenalised fit on the usable ones of `features`, with a note for each that is
/// linearly dependent. If the notes hold [`Note::Separated`], the point is finite but is not an optimum.
pub fn refit(design: &Design, features: &[u32], monitor: &dyn Monitor) -> Result<(Point, Vec<Note>)> {
    design.data().require_access(Access::for_unpenalized_fit(design.loss_properties()))?;
    // Which features are combinations of others doesn't depend on the loss, so least squares decides.
    let (least_squares_point, mut notes) = solve_least_squares(design, features, monitor)?;
    if design.loss_properties().is_least_squares {
        return Ok((least_squares_point, notes));
    }
    let (point, separation_notes) = Refitter::new(design).fit(&least_squares_point.features, monitor)?;
    notes.extend(separation_notes);
    Ok((point, notes))
}
