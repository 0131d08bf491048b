//! Automatic geometric grids of λ: their start, their stopping rule, and the bisection for a size or a budget.

use super::get_lambda;
use super::subpath::Subpath;
use crate::design::Design;
use crate::error::{Error, Result};
use crate::monitor::{CancellationOnly, Monitor};
use crate::path::{Note, Path};
use crate::point::Point;
use crate::solver::FINAL_TOLERANCE;

pub(super) const DEFAULT_POINT_COUNT: usize = 100;
/// An extension adds this many points.
const EXTENSION_POINT_COUNT: usize = 50;
const MAX_EXTENSIONS: usize = 2;
/// An error below this fraction of the first point's is rounding error.
const PERFECT_FIT_FRACTION: f64 = 1e-11;

/// Decides how far an automatic grid goes.
pub(super) struct PathStoppingRule {
    /// The ratio of successive λ values.
    lambda_ratio: f64,
    point_count: usize,
    usable_count: usize,
    /// The fraction of the first error below which the model is saturated, and further points only overfit.
    saturation_fraction: f64,
}

impl PathStoppingRule {
    /// Returns the default rule, with its grid lengthened by `extension_count` extensions.
    pub fn new(design: &Design, extension_count: usize) -> Self {
        let usable_count = design.iter_usable_features().count();
        let is_wide = usable_count > count_weighted_observations(design);
        let can_saturate = extension_count == 0 && (is_wide || design.loss_properties().is_classifier());
        Self {
            lambda_ratio: if is_wide { 1e-2f64 } else { 1e-4 }.powf(1.0 / (DEFAULT_POINT_COUNT - 1) as f64),
            point_count: DEFAULT_POINT_COUNT + extension_count * EXTENSION_POINT_COUNT,
            usable_count,
            saturation_fraction: if can_saturate { 1e-3 } else { PERFECT_FIT_FRACTION },
        }
    }

    /// Returns the grid of `subpath`. If every gradient is zero, the null model is optimal at every λ, and one
    /// point represents them all. Its λ is large enough to give the null model in the folds too, whose gradients
    /// aren't zero.
    pub fn build_grid(&self, subpath: &Subpath) -> Vec<f64> {
        match subpath.lambda_max() {
            0.0 => vec![subpath.penalty.bound_lambda_max(subpath.design)],
            lambda_max => self.build_geometric_grid(lambda_max),
        }
    }

    /// Returns the geometric grid down from the positive `lambda_max`.
    pub fn build_geometric_grid(&self, lambda_max: f64) -> Vec<f64> {
        (0..self.point_count).map(|index| lambda_max * self.lambda_ratio.powi(index as i32)).collect()
    }

    /// Whether the fit has stopped improving along `points`.
    pub fn should_stop(&self, points: &[Point]) -> bool {
        let [first, .., previous, last] = points else { return false };
        let gain = previous.train_error - last.train_error;
        let explained = first.train_error - last.train_error;
        // While most features are inactive, a plateau may only precede the entry of the next one.
        let has_plateaued = gain < 1e-5 * explained
            && gain < 1e-4 * last.train_error
            && 2 * last.features.len() > self.usable_count;
        has_plateaued || last.train_error < self.saturation_fraction * first.train_error
    }
}

/// Returns the number of observations, treating integer weights as repeated rows. They are recognised by their
/// total, which is all that a streamed design knows of them.
fn count_weighted_observations(design: &Design) -> usize {
    const INTEGER_TOLERANCE: f64 = 1e-6;
    let total_weight = design.data().sum_weights(design.rows());
    let is_integer = (total_weight - total_weight.round()).abs() < INTEGER_TOLERANCE;
    design.observation_count().max(if is_integer { total_weight.round() as usize } else { 0 })
}

/// Returns the number of extensions that the grid of `points` needs, if it needs more, given `best_lambda`.
pub(super) fn choose_extension_count(design: &Design, points: &[&Point], best_lambda: f64) -> Option<usize> {
    let [.., previous, last] = points else { return None };
    let is_improving = previous.train_error - last.train_error > 1e-3 * last.train_error;
    let is_sparse_model = 2 * last.features.len()
        < design.iter_usable_features().count().min(count_weighted_observations(design));
    let extension_count = points.len().saturating_sub(DEFAULT_POINT_COUNT) / EXTENSION_POINT_COUNT + 1;
    (get_lambda(last) == best_lambda
        && (is_improving || is_sparse_model)
        && extension_count <= MAX_EXTENSIONS)
        .then_some(extension_count)
}

/// The model size or the coefficient budget at which a path ends.
#[derive(Clone, Copy)]
pub(super) enum PathTarget {
    Size(usize),
    Budget(f64),
}

impl PathTarget {
    /// Returns how far `point` is past the target: negative before it, and zero on it.
    fn compute_excess(self, design: &Design, point: &Point) -> f64 {
        let budget = match self {
            Self::Size(size) => return point.features.len() as f64 - size as f64,
            Self::Budget(budget) => budget,
        };
        let power = if point.hyperparameters.l1_ratio == Some(0.0) { 2 } else { 1 };
        let features =
            point.features.iter().filter(|&&feature| !design.data().features[feature as usize].is_kept);
        let magnitude = |response: usize, feature: u32| {
            design.compute_effect(&point.fit, response, feature).abs()
                * design.groups()[feature as usize].unit
        };
        let magnitudes = features.flat_map(|&feature| {
            (0..point.fit.intercepts.len()).map(move |response| magnitude(response, feature))
        });
        let excess = magnitudes.map(|magnitude| magnitude.powi(power)).sum::<f64>() - budget;
        if (-1e-10 * budget..=0.0).contains(&excess) { 0.0 } else { excess }
    }

    /// Returns the grid's points before the target, then the point on it, found by bisecting λ.
    pub fn solve_path(self, subpath: &mut Subpath, monitor: &dyn Monitor) -> Result<Path> {
        /// Ridge is zero only at infinity, which this multiple of its grid's start approximates.
        const INFINITE_LAMBDA_FACTOR: f64 = 1e12;
        let design = subpath.design;
        let mut lambdas = PathStoppingRule::new(design, MAX_EXTENSIONS).build_grid(subpath);
        lambdas.extend(
            (design.coordinate_count() < design.observation_count() && lambdas.len() > 1).then_some(0.0),
        );
        let has_reached_target =
            |points: &[Point]| self.compute_excess(design, &points[points.len() - 1]) >= 0.0;
        let mut path =
            Path::new(subpath.solve_path(&lambdas, FINAL_TOLERANCE, monitor, has_reached_target)?);
        let last = path.points.pop().expect("a grid has a point");
        match (self, self.compute_excess(design, &last), last.features.len()) {
            (Self::Size(size), excess, reached)
                if excess < 0.0 || (excess > 0.0 && path.points.is_empty()) =>
            {
                let is_possible = (design.list_kept_features().len()..=design.iter_usable_features().count())
                    .contains(&size);
                let advice = if is_possible { ", or use the method forward" } else { "" };
                return Err(Error::InvalidArgument(format!(
                    "no model on this path has {size} features; the nearest has {reached}. Change the size{advice}"
                )));
            }
            (_, excess, _) if excess <= 0.0 => {
                path.points.push(last);
                return Ok(path);
            }
            _ => {}
        }
        let mut low = get_lambda(&last);
        let mut high = path.points.last().map_or(INFINITE_LAMBDA_FACTOR * get_lambda(&last), get_lambda);
        let mut nearest = None;
        while high - low > 1e-12 * high && high > f64::MIN_POSITIVE {
            let middle = if low > 0.0 { (low * high).sqrt() } else { 0.1 * high };
            let point = subpath
                .solve_path(&[middle], FINAL_TOLERANCE, &CancellationOnly(monitor), |_| true)?
                .remove(0);
            let excess = self.compute_excess(design, &point);
            if excess > 0.0 {
                low = middle;
            } else {
                high = middle;
            }
            if excess <= 0.0 {
                nearest = Some(point);
            }
            if excess == 0.0 {
                break;
            }
        }
        path.points.extend(nearest);
        if let (Self::Size(size), Some(reached)) =
            (self, path.points.last().map(|point| point.features.len()))
            && reached != size
        {
            path.notes.push(Note::Other(format!(
                "features tie, so no model has exactly {size}; this one has {reached}"
            )));
        }
        Ok(path)
    }
}
