//! The ROC curve of weighted scores, and the area under it.

/// One row's score, and whether the row is in the class that high scores predict.
#[derive(Clone, Copy)]
pub(crate) struct ScoredRow {
    pub score: f64,
    pub is_positive: bool,
    pub weight: f64,
}

/// Returns the (false, true) positive rates at each threshold, from the highest. Tied scores form one point, and
/// the rates of a class without rows are NaN.
pub(crate) fn compute_roc_curve(rows: impl Iterator<Item = ScoredRow>) -> Vec<(f64, f64)> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut negative_weight = 0.0;
    let mut positive_weight = 0.0;
    let mut points = vec![(0.0, 0.0)];
    for tied_rows in rows.chunk_by(|a, b| a.score == b.score) {
        for row in tied_rows {
            if row.is_positive {
                positive_weight += row.weight;
            } else {
                negative_weight += row.weight;
            }
        }
        points.push((negative_weight, positive_weight));
    }
    points.into_iter().map(|(x, y)| (x / negative_weight, y / positive_weight)).collect()
}

/// Returns the area under the ROC curve, in which a tie counts half, if `rows` have both classes.
pub(crate) fn compute_auc(rows: impl Iterator<Item = ScoredRow>) -> Option<f64> {
    let curve = compute_roc_curve(rows);
    let area: f64 =
        curve.array_windows().map(|[left, right]| (right.0 - left.0) * (left.1 + right.1) / 2.0).sum();
    // Rounding can take the sum of a perfect curve past 1.
    (curve.len() > 1 && !area.is_nan()).then(|| area.min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_rows() -> impl Iterator<Item = ScoredRow> {
        [(0.1, false, 1.0), (0.4, true, 1.0), (0.4, false, 3.0), (0.9, true, 1.0)]
            .into_iter()
            .map(|(score, is_positive, weight)| ScoredRow { score, is_positive, weight })
    }

    #[test]
    fn curve_weights_rows_and_merges_ties() {
        assert_eq!(compute_roc_curve(create_rows()), [(0.0, 0.0), (0.0, 0.5), (0.75, 1.0), (1.0, 1.0)]);
    }

    #[test]
    fn auc_counts_weighted_pairs_and_halves_ties() {
        // The positive at 0.4 outranks one negative and ties one of weight 3; the one at 0.9 outranks both.
        assert_eq!(compute_auc(create_rows()), Some((1.0 + 1.5 + 4.0) / 8.0));
        assert_eq!(compute_auc(create_rows().take(1)), None);
    }
}
