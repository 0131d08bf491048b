//! The relaxed lasso: γ times the penalised fit plus 1 − γ times the unpenalised fit on its features.

use crate::design::Design;
use crate::error::Result;
use crate::fit::Fit;
use crate::monitor::Monitor;
use crate::path::Note;
use crate::point::{Hyperparameters, Point};
use crate::solver::{Refitter, refit};

/// From the most penalised to the least, so that earlier points are simpler.
const GAMMAS: [f64; 5] = [1.0, 0.75, 0.5, 0.25, 0.0];

/// Returns the blends of `points`, without training errors. A point with no unpenalised fit gets only γ = 1.
pub(super) fn relax_points(design: &Design, points: Vec<Point>, monitor: &dyn Monitor) -> Result<Vec<Point>> {
    let mut refitter = Refitter::new(design);
    let mut blends = Vec::new();
    let mut unpenalized: Option<Point> = None;
    let mut is_separated = false;
    for point in points {
        let rank = design.sum_ranks(&point.features);
        // Later models only grow, so once one separates the target they are not refitted.
        if is_separated || rank + 1 >= design.observation_count() {
            unpenalized = None;
        } else if unpenalized.as_ref().is_none_or(|unpenalized| unpenalized.features != point.features) {
            let (refitted, notes) = refitter.fit(&point.features, monitor)?;
            is_separated = notes.contains(&Note::Separated)
                || (!refitted.certified && design.loss_properties().is_classifier());
            unpenalized = refitted.certified.then_some(refitted);
        }
        match &unpenalized {
            Some(unpenalized) => blends.extend(GAMMAS.map(|gamma| blend_points(&point, unpenalized, gamma))),
            None => blends.push(blend_points(&point, &point, 1.0)),
        }
    }
    Ok(blends)
}

/// Computes the training errors of the `points` with γ < 1.
pub(super) fn update_train_errors(design: &Design, points: &mut [Point]) {
    let mut blends: Vec<&mut Point> =
        points.iter_mut().filter(|point| point.hyperparameters.gamma != Some(1.0)).collect();
    let errors = design
        .data()
        .compute_held_out_errors(design.rows(), &Vec::from_iter(blends.iter().map(|point| &point.fit)));
    for (point, error) in blends.iter_mut().zip(errors) {
        point.train_error = error;
    }
}

/// Returns the blend of `point` at `gamma`, with the most accurate refit.
pub(super) fn relax_point_exactly(
    design: &Design,
    point: Point,
    gamma: f64,
    monitor: &dyn Monitor,
) -> Result<Point> {
    let unpenalized = if gamma < 1.0 { refit(design, &point.features, monitor)?.0 } else { point.clone() };
    let mut blend = [blend_points(&point, &unpenalized, gamma)];
    update_train_errors(design, &mut blend);
    let [blend] = blend;
    Ok(blend)
}

fn blend_points(penalized: &Point, unpenalized: &Point, gamma: f64) -> Point {
    Point {
        hyperparameters: Hyperparameters { gamma: Some(gamma), ..penalized.hyperparameters },
        features: penalized.features.clone(),
        fit: Fit::interpolate(&penalized.fit, &unpenalized.fit, gamma),
        train_error: penalized.train_error,
        certified: penalized.certified && unpenalized.certified,
        ..Point::default()
    }
}
