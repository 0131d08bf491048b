//! Parallel sums whose rounding doesn't depend on the thread count.
//!
//! The items are split into stripes by their count alone. Each stripe is summed by one task, and the stripes'
//! sums are then combined in order.

use std::ops::Range;

use faer::Mat;
use rayon::prelude::*;

use crate::error::Result;

/// The maximum that [`count_stripes`] returns.
pub(crate) const MAX_STRIPES: usize = 4;

/// One of `count` contiguous ranges of nearly equal length.
#[derive(Clone, Copy)]
pub(crate) struct Stripe {
    index: usize,
    count: usize,
}

impl Stripe {
    /// Returns this stripe's index range among `item_count` items.
    pub fn get_range(self, item_count: usize) -> Range<usize> {
        item_count * self.index / self.count..item_count * (self.index + 1) / self.count
    }
}

/// Returns the number of stripes for `item_count` items, with about `task_length` items to a task.
pub(crate) fn count_stripes(item_count: usize, task_length: usize) -> usize {
    item_count.div_ceil(task_length.max(1)).clamp(1, MAX_STRIPES)
}

/// Applies `sum_stripe` to each of `count` stripes in parallel, and returns the results in order.
pub(crate) fn map_stripes<T: Send>(count: usize, sum_stripe: impl Fn(Stripe) -> T + Sync) -> Vec<T> {
    (0..count).into_par_iter().map(|index| sum_stripe(Stripe { index, count })).collect()
}

/// Returns the sum of the matrices that `sum_range` gives for each stripe of `item_count` items.
pub(crate) fn sum_stripes(
    item_count: usize,
    task_length: usize,
    sum_range: impl Fn(Range<usize>) -> Result<Mat<f64>> + Sync,
) -> Result<Mat<f64>> {
    let mut stripes =
        map_stripes(count_stripes(item_count, task_length), |stripe| sum_range(stripe.get_range(item_count)));
    let mut total = stripes.remove(0)?;
    for stripe in stripes {
        total += stripe?;
    }
    Ok(total)
}
