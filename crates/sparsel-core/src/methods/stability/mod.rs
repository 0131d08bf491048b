//! How often each feature is selected from half of the rows, and stability selection by that frequency.
//!
//! Let a selector pick at most q of p features, favouring no irrelevant one over chance. Over B complementary pairs
//! of halves, the expected number of irrelevant features whose frequency reaches τ > ½ is at most C·q²/p, where
//! C = 1/(2τ − 1) (Meinshausen and Bühlmann). If the fraction of pairs that pick such a feature twice has a unimodal
//! distribution, C is about half of that or less (Shah and Samworth).
//!
//! The lasso's usual group weights do favour irrelevant categories, so on halves it equalises them
//! (`penalized::equalized`).

mod complementary_pairs;

pub use complementary_pairs::ComplementaryPairs;

use std::collections::BTreeMap;

use super::penalized::Penalized;
use crate::data::Access;
use crate::design::Design;
use crate::error::Result;
use crate::frequencies::{Cutoff, Frequencies};
use crate::monitor::{CancellationOnly, Monitor};
use crate::path::{Method, Path};
use crate::point::Point;
use crate::solver::refit;

/// The lowest cutoff that is set automatically, in per cent.
const MIN_AUTOMATIC_CUTOFF_PERCENT: u32 = 75;
/// With few features, the selection size is raised towards this, as far as `HIGH_CUTOFF` keeps the bound. With a
/// smaller size, equally strong features would split their selection frequency until none reached the cutoff.
const PREFERRED_MIN_SIZE: usize = 10;
const HIGH_CUTOFF: f64 = 0.9;

impl Frequencies {
    /// Computes how often `method` selects each feature over the half-samples of `design`.
    pub fn new(
        method: &dyn Method,
        design: &Design,
        subsampling: ComplementaryPairs,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        design.data().require_access(Access::for_unpenalized_fit(design.loss_properties()))?;
        let select_features = |subsample: &Design| match subsample.validate() {
            Ok(()) => method.select_from_subsample(subsample, &CancellationOnly(monitor)),
            Err(_) => Ok(subsample.list_kept_features()),
        };
        let mut counts = BTreeMap::<u32, usize>::new();
        for feature in subsampling.map_subsamples(design, monitor, select_features)?.into_iter().flatten() {
            *counts.entry(feature).or_default() += 1;
        }
        let mut counts = Vec::from_iter(counts);
        let get_precedence = |feature: u32| design.data().features[feature as usize].precedence;
        counts.sort_by_key(|&(feature, count)| {
            (ComplementaryPairs::SUBSAMPLE_COUNT - count, get_precedence(feature))
        });
        let to_fraction = |(feature, count): (u32, usize)| {
            (feature, count as f64 / ComplementaryPairs::SUBSAMPLE_COUNT as f64)
        };
        Ok(Self { fractions: counts.into_iter().map(to_fraction).collect(), cutoff: None })
    }
}

/// Stability selection: the unpenalised fit on the features that the lasso picks early in most half-samples.
///
/// Whichever of `size` and `cutoff` is `None` is set to bound the expected number of false selections at one.
#[derive(Debug, Clone, Default)]
pub struct Stability<'a> {
    /// The selector, whose `max_size` is ignored.
    pub lasso: Penalized,
    /// The maximum number of features to select, from each half-sample and in the end.
    pub size: Option<usize>,
    /// The frequency that a feature must reach, above ½.
    pub cutoff: Option<f64>,
    /// How rows are subsampled.
    pub subsampling: ComplementaryPairs<'a>,
}

impl Stability<'_> {
    /// Chooses the cutoff for `feature_count` candidates, when `unpenalized_count` other features are in every model.
    fn choose_cutoff(&self, feature_count: usize, unpenalized_count: usize) -> Cutoff {
        let compute_bound = |size: usize, frequency: f64| {
            compute_false_selection_bound(feature_count.max(1) as f64, size as f64, frequency)
        };
        let find_max_size = |frequency: f64| {
            (2..feature_count).take_while(|&size| compute_bound(size, frequency) <= 1.0).last().unwrap_or(1)
        };
        let size = match (self.size, self.cutoff) {
            (Some(size), _) => size.saturating_sub(unpenalized_count),
            (None, Some(frequency)) => find_max_size(frequency),
            (None, None) => {
                (feature_count / 2).isqrt().max(find_max_size(HIGH_CUTOFF).min(PREFERRED_MIN_SIZE))
            }
        };
        let mut cutoffs = (MIN_AUTOMATIC_CUTOFF_PERCENT..100).map(|percent| f64::from(percent) / 100.0);
        let frequency = self
            .cutoff
            .or_else(|| cutoffs.find(|&frequency| compute_bound(size, frequency) <= 1.0))
            .unwrap_or(1.0);
        Cutoff { frequency, size, false_selections: compute_bound(size, frequency).min(size as f64) }
    }
}

/// Returns C·q²/p for p = `feature_count`, q = `size` and τ = `frequency`, with the lower C wherever that is proven.
fn compute_false_selection_bound(feature_count: f64, size: f64, frequency: f64) -> f64 {
    let null_probability = (size / feature_count).powi(2);
    let half_step = (ComplementaryPairs::SUBSAMPLE_COUNT as f64).recip();
    let is_proven = 3.0 * null_probability <= 1.0 && frequency > 0.5 + half_step + 0.75 * null_probability;
    let factor = match frequency {
        _ if !is_proven => (2.0 * frequency - 1.0).recip(),
        ..=0.75 => 0.5 / (2.0 * frequency - 1.0 - half_step),
        _ => 4.0 * (1.0 - frequency + half_step) / (1.0 + 2.0 * half_step),
    };
    factor * size * size / feature_count
}

impl Method for Stability<'_> {
    fn fit_path(&self, design: &Design, monitor: &dyn Monitor) -> Result<Path> {
        let is_unpenalized = |feature: &u32| {
            let feature = &design.data().features[*feature as usize];
            feature.is_kept || feature.penalty_factor == 0.0
        };
        let (mut features, candidates): (Vec<u32>, Vec<u32>) =
            design.iter_usable_features().partition(is_unpenalized);
        let cutoff = self.choose_cutoff(candidates.len(), features.len());
        let lasso = Penalized { max_size: Some(features.len() + cutoff.size), ..self.lasso.clone() };
        let frequencies = Frequencies::new(&lasso, design, self.subsampling, monitor)?;
        let stable_features =
            frequencies.fractions.iter().take_while(|(_, fraction)| *fraction >= cutoff.frequency);
        features.extend(
            stable_features
                .map(|&(feature, _)| feature)
                .filter(|feature| !is_unpenalized(feature))
                .take(cutoff.size),
        );
        let (point, notes) = refit(design, &features, monitor)?;
        let frequencies = Some(Frequencies { cutoff: Some(cutoff), ..frequencies });
        Ok(Path { notes, frequencies, ..Path::new(vec![point]) })
    }

    fn fit_fold(&self, fold: &Design, _path: &Path, monitor: &dyn Monitor) -> Result<Vec<Option<Point>>> {
        Ok(vec![self.fit_path(fold, monitor)?.points.pop()])
    }
}
