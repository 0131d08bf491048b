//! Inference of each column's decimal mark.

use crate::options::DecimalMark;
use crate::parse::number::{self, DecimalMarkHint};

/// The number of unambiguous cells that are examined. A later cell that disagrees is an error, so it is never
/// misread.
const MAX_VOTES: usize = 20;

/// The number of a column's cells that imply each decimal mark.
#[derive(Clone, Copy, Default)]
pub(crate) struct DecimalMarkVotes {
    /// Cells like 12.5 and like 12,5.
    fractions: [usize; 2],
    /// Cells like 1,234,567 and like 1.234.567.
    groupings: [usize; 2],
}

impl DecimalMarkVotes {
    pub(crate) fn from_cells<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut votes = Self::default();
        for hint in cells
            .filter_map(number::find_mark_hint)
            .filter(|&hint| hint != DecimalMarkHint::Ambiguous)
            .take(MAX_VOTES)
        {
            match hint {
                DecimalMarkHint::Fraction(mark) => votes.fractions[mark as usize] += 1,
                DecimalMarkHint::Grouping(mark) => votes.groupings[mark as usize] += 1,
                DecimalMarkHint::Ambiguous => {}
            }
        }
        votes
    }

    fn find_majority(&self) -> Option<DecimalMark> {
        let count_votes = |mark: DecimalMark| self.fractions[mark as usize] + self.groupings[mark as usize];
        [DecimalMark::Comma, DecimalMark::Point]
            .into_iter()
            .filter(|&mark| count_votes(mark) > 0)
            .max_by_key(|&mark| count_votes(mark))
    }
}

/// Returns each column's majority mark, or else the mark that all fractions in the other columns share.
pub(crate) fn infer_decimal_marks(columns: &[DecimalMarkVotes]) -> Vec<Option<DecimalMark>> {
    let is_used = |mark: DecimalMark| columns.iter().any(|votes| votes.fractions[mark as usize] > 0);
    let shared = match (is_used(DecimalMark::Point), is_used(DecimalMark::Comma)) {
        (true, false) => Some(DecimalMark::Point),
        (false, true) => Some(DecimalMark::Comma),
        _ => None,
    };
    columns.iter().map(|votes| votes.find_majority().or(shared)).collect()
}
