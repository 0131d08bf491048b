//! Partial sorting: the k lowest of many scores.

/// Returns the `max_count` (score, item) pairs of lowest score, in ascending order. Ties go to the lower item.
pub(crate) fn select_lowest<T: Ord>(
    scored: impl IntoIterator<Item = (f64, T)>,
    max_count: usize,
) -> Vec<(f64, T)> {
    let compare = |a: &(f64, T), b: &(f64, T)| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1));
    let mut scored = Vec::from_iter(scored);
    if scored.len() > max_count {
        scored.select_nth_unstable_by(max_count, compare);
        scored.truncate(max_count);
    }
    scored.sort_unstable_by(compare);
    scored
}

/// Returns the items of [`select_lowest`].
pub(crate) fn select_lowest_items<T: Ord>(
    scored: impl IntoIterator<Item = (f64, T)>,
    max_count: usize,
) -> Vec<T> {
    select_lowest(scored, max_count).into_iter().map(|(_, item)| item).collect()
}
