//! Filters: the simple baselines, which rank features once and then fit the strongest without a penalty.

mod p_value;
mod coefficients;
mod correlation;

use std::collections::BTreeMap;

use self::coefficients::{CoefficientTest, compute_effect_size};
use self::correlation::{compute_correlations, equalize_correlations};
use super::search::{LOOKAHEAD_SIZES, MAX_FULL_PATH_FEATURES, Sizes, fit_subsets, polish_subset};
use crate::design::{Design, FeatureGroup};
use crate::error::Result;
use crate::monitor::Monitor;
use crate::path::{Method, Note, Path};
use crate::point::Point;
use crate::sorting::select_lowest_items;

/// The measure of a feature's strength.
#[derive(Clone, Copy)]
pub enum Ranking<'a> {
    /// Its absolute correlation with the target. A feature of several columns has its multiple correlation,
    /// and a target of several classes the highest correlation with any class.
    Correlation,
    /// The magnitude of its standardised coefficient in each model of this method.
    Coefficients(&'a dyn Method),
}

/// Selects the strongest features by a ranking.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    /// The measure of a feature's strength.
    pub ranking: Ranking<'a>,
    /// Selects the features that are stronger than this. Without it, correlation gives a candidate of every size.
    pub threshold: Option<f64>,
    /// The permitted numbers of features.
    pub sizes: Sizes,
    /// Whether a feature of several degrees of freedom has the strength of one column with the same p-value, so that
    /// a noise category is no more likely to be selected than a numeric noise feature.
    pub equalizes_chances: bool,
}

impl Filter<'_> {
    /// Returns the kept features, then those that pass the threshold in descending strength. The list ends before
    /// the model is saturated.
    fn rank_features(&self, design: &Design, get_strength: impl Fn(u32) -> f64) -> Vec<u32> {
        let features = &design.data().features;
        let candidates = design.iter_usable_features().filter(|&feature| !features[feature as usize].is_kept);
        let mut passing: Vec<(u32, f64)> =
            candidates.map(|feature| (feature, get_strength(feature))).collect();
        passing.retain(|&(_, strength)| self.threshold.is_none_or(|threshold| strength > threshold));
        let max_strength =
            passing.iter().fold(f64::MIN_POSITIVE, |maximum, &(_, strength)| maximum.max(strength));
        // Strengths are compared in single precision, so that rounding doesn't break ties.
        let to_sort_key = |(feature, strength): (u32, f64)| {
            (-f64::from((strength / max_strength) as f32), (features[feature as usize].precedence, feature))
        };
        let max_size =
            if let Sizes::UpTo(size) | Sizes::Exactly(size) = self.sizes { size } else { usize::MAX };
        let passing =
            select_lowest_items(passing.into_iter().map(to_sort_key), max_size.min(design.row_count()));
        let mut order = design.list_kept_features();
        let mut parameter_count = design.sum_ranks(&order) + usize::from(design.data().has_intercept);
        order.extend(passing.into_iter().map(|(_, feature)| feature).take_while(|&feature| {
            parameter_count += design.sum_ranks(&[feature]);
            parameter_count < design.row_count()
        }));
        order.truncate(max_size);
        order
    }

    /// Fits the subset that passes the threshold, or else each size with up to `max_added_count` features besides
    /// the kept ones.
    fn fit_by_correlation(
        &self,
        design: &Design,
        max_added_count: usize,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Point>> {
        let mut correlations = compute_correlations(design);
        if self.equalizes_chances {
            equalize_correlations(design, &mut correlations);
        }
        let order = self.rank_features(design, |feature| correlations[feature as usize]);
        let kept_count = design.list_kept_features().len();
        let sizes = match self.threshold {
            Some(_) => order.len()..=order.len(),
            None => kept_count..=order.len().min(kept_count.saturating_add(max_added_count)),
        };
        let mut points = fit_subsets(design, &Vec::from_iter(sizes.map(|size| &order[..size])), monitor)?;
        if self.threshold.is_some() {
            for point in &mut points {
                point.thresholded =
                    order.iter().map(|&feature| (feature, correlations[feature as usize])).collect();
            }
        }
        Ok(points)
    }

    /// Returns the magnitude of each feature's standardised coefficient in `model`, by feature.
    fn measure_coefficients(&self, design: &Design, model: &Point) -> Vec<f64> {
        let mut test = None;
        let measure_feature = |(feature, group): (u32, &FeatureGroup)| {
            let magnitude = compute_effect_size(design, &model.fit, feature);
            // Equalising only lowers a magnitude, so it is skipped for one below the threshold.
            let is_candidate =
                magnitude > self.threshold.unwrap_or(0.0) || design.data().features[feature as usize].is_kept;
            if self.equalizes_chances && group.rank > 1 && is_candidate {
                test.get_or_insert_with(|| CoefficientTest::new(design, model))
                    .equalize_magnitude(feature, magnitude)
            } else {
                magnitude
            }
        };
        (0..).zip(design.groups()).map(measure_feature).collect()
    }

    /// Fits the features that pass the threshold in each of `models`.
    fn fit_by_coefficients(
        &self,
        design: &Design,
        models: &[&Point],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Point>> {
        let mut subsets = Vec::with_capacity(models.len());
        let mut passing_magnitudes = Vec::with_capacity(models.len());
        for model in models {
            monitor.check_cancelled()?;
            let magnitudes = self.measure_coefficients(design, model);
            let subset = self.rank_features(design, |feature| magnitudes[feature as usize]);
            passing_magnitudes.push(BTreeMap::from_iter(
                subset.iter().map(|&feature| (feature, magnitudes[feature as usize])),
            ));
            subsets.push(subset);
        }
        let mut fitted = fit_subsets(design, &Vec::from_iter(subsets.iter().map(Vec::as_slice)), monitor)?;
        for ((point, model), magnitudes) in fitted.iter_mut().zip(models).zip(passing_magnitudes) {
            point.hyperparameters = model.hyperparameters;
            point.thresholded = magnitudes;
        }
        Ok(fitted)
    }
}

impl Method for Filter<'_> {
    fn fit_path(&self, design: &Design, monitor: &dyn Monitor) -> Result<Path> {
        self.sizes.validate(design)?;
        let path = match self.ranking {
            Ranking::Correlation => {
                let max_added_count =
                    if self.sizes == Sizes::Automatic { MAX_FULL_PATH_FEATURES } else { usize::MAX };
                Path::new(self.fit_by_correlation(design, max_added_count, monitor)?)
            }
            Ranking::Coefficients(method) => {
                let Path { points, mut notes, .. } = method.fit_path(design, monitor)?;
                notes.retain(|note| matches!(note, Note::Dependent(_) | Note::Separated));
                Path {
                    notes,
                    ..Path::new(self.fit_by_coefficients(design, &Vec::from_iter(&points), monitor)?)
                }
            }
        };
        if self.threshold.is_none() {
            self.sizes.check_reached(path.points.last().map_or(0, |point| point.features.len()))?;
        }
        Ok(path)
    }

    fn fit_fold(&self, fold: &Design, path: &Path, monitor: &dyn Monitor) -> Result<Vec<Option<Point>>> {
        let Ranking::Coefficients(method) = self.ranking else {
            return Ok(self
                .fit_by_correlation(fold, path.points.len() - 1, monitor)?
                .into_iter()
                .map(Some)
                .collect());
        };
        let models = method.fit_fold(fold, path, monitor)?;
        let mut fitted =
            self.fit_by_coefficients(fold, &Vec::from_iter(models.iter().flatten()), monitor)?.into_iter();
        Ok(models.iter().map(|model| model.as_ref().and_then(|_| fitted.next())).collect())
    }

    fn extend_path(
        &self,
        design: &Design,
        path: &Path,
        best_index: usize,
        monitor: &dyn Monitor,
    ) -> Result<Option<Path>> {
        let is_extensible = matches!(
            (self.ranking, self.threshold, self.sizes),
            (Ranking::Correlation, None, Sizes::Automatic)
        );
        if !is_extensible
            || best_index + LOOKAHEAD_SIZES < path.points.len()
            || path.points.len() <= MAX_FULL_PATH_FEATURES
        {
            return Ok(None);
        }
        let extended_points = self.fit_by_correlation(design, 2 * (path.points.len() - 1), monitor)?;
        Ok((extended_points.len() > path.points.len()).then(|| Path::new(extended_points)))
    }

    fn polish(
        &self,
        design: &Design,
        point: &Point,
        notes: &mut Vec<Note>,
        monitor: &dyn Monitor,
    ) -> Result<Point> {
        polish_subset(design, point, notes, monitor)
    }
}
