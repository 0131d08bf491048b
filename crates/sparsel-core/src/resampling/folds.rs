//! The folds of cross-validation, and the splits that they give.

const NO_FOLD: u32 = u32::MAX;

/// The fold of each training row.
#[derive(Debug, Clone)]
pub struct Folds {
    labels: Vec<u32>,
    fold_count: usize,
    is_forward: bool,
}

/// The training and held-out rows of one fold.
#[derive(Debug, Clone)]
pub struct Split {
    /// The rows to fit on.
    pub training_rows: Vec<u32>,
    /// The rows to predict.
    pub held_out_rows: Vec<u32>,
}

impl Folds {
    /// Assigns each of `rows` to the fold given by `labels`, numbered from 0. Each fold is predicted from all others.
    pub fn new(rows: &[u32], labels: &[u32]) -> Self {
        let mut label_by_row = vec![NO_FOLD; rows.iter().max().map_or(0, |&max| max as usize + 1)];
        for (&row, &label) in rows.iter().zip(labels) {
            label_by_row[row as usize] = label;
        }
        Self {
            labels: label_by_row,
            fold_count: labels.iter().max().map_or(0, |&max| max as usize + 1),
            is_forward: false,
        }
    }

    /// As [`Self::new`], but each fold after the first is predicted from the earlier ones only.
    pub fn new_forward(rows: &[u32], labels: &[u32]) -> Self {
        Self { is_forward: true, ..Self::new(rows, labels) }
    }

    /// The number of folds, counting empty ones.
    pub fn fold_count(&self) -> usize {
        self.fold_count
    }

    /// Whether each fold is predicted from the earlier ones only.
    pub fn is_forward(&self) -> bool {
        self.is_forward
    }

    /// Returns the fold of `row`, if it has one.
    pub fn get_fold(&self, row: u32) -> Option<usize> {
        self.labels.get(row as usize).filter(|&&label| label != NO_FOLD).map(|&label| label as usize)
    }

    /// Returns the folds that can be held out of `rows` and leave a non-empty training set.
    pub fn list_usable_folds(&self, rows: &[u32]) -> Vec<usize> {
        let mut is_present = vec![false; self.fold_count];
        for fold in rows.iter().filter_map(|&row| self.get_fold(row)) {
            is_present[fold] = true;
        }
        let present_folds: Vec<usize> = (0..self.fold_count).filter(|&fold| is_present[fold]).collect();
        if present_folds.len() < 2 {
            Vec::new()
        } else {
            present_folds[usize::from(self.is_forward)..].to_vec()
        }
    }

    /// Returns those of `rows` that are in `fold`.
    pub fn list_held_out_rows(&self, rows: &[u32], fold: usize) -> Vec<u32> {
        self.filter_by_label(rows, |label| label == fold as u32)
    }

    /// Holds `fold` out of `rows`.
    pub fn split(&self, rows: &[u32], fold: usize) -> Split {
        let label_limit = if self.is_forward { fold as u32 } else { NO_FOLD };
        Split {
            training_rows: self.filter_by_label(rows, |label| (label < label_limit) & (label != fold as u32)),
            held_out_rows: self.list_held_out_rows(rows, fold),
        }
    }

    /// Returns the `rows` whose label satisfies `predicate`. Branch-free, since random labels are unpredictable.
    fn filter_by_label(&self, rows: &[u32], predicate: impl Fn(u32) -> bool) -> Vec<u32> {
        let mut selected = vec![0; rows.len()];
        let mut selected_count = 0;
        for &row in rows {
            selected[selected_count] = row;
            selected_count +=
                usize::from(predicate(self.labels.get(row as usize).copied().unwrap_or(NO_FOLD)));
        }
        selected.truncate(selected_count);
        selected.shrink_to_fit();
        selected
    }
}
