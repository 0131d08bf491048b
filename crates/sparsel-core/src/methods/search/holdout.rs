//! Splits into the rows that subsets are fitted on and the rows that they are evaluated on.

use rayon::prelude::*;

use super::settings::Score;
use crate::design::Design;
use crate::error::{Error, Result};

/// One set of held-out rows.
pub(super) struct Holdout<'a> {
    /// Its weight in the pooled error. The weights sum to 1.
    pub weight: f64,
    /// The held-out rows.
    pub rows: Vec<u32>,
    /// The training rows, unless they are all the rows of the search.
    training_design: Option<Design<'a>>,
    /// For least squares, the training coordinates on the held-out rows.
    pub held_out_design: Option<Design<'a>>,
}

impl<'a> Holdout<'a> {
    /// Returns the holdouts that `score` compares subsets on, if any.
    pub fn from_score(design: &Design<'a>, score: Score) -> Result<Vec<Self>> {
        let create_holdout = |rows: Vec<u32>, training_design: Option<Design<'a>>| {
            let weight = rows.iter().map(|&row| design.data().get_weight(row)).sum();
            let view_held_out = || training_design.as_ref().unwrap_or(design).view_held_out_rows(&rows);
            let held_out_design = design.loss_properties().is_least_squares.then(view_held_out);
            Self { weight, rows, training_design, held_out_design }
        };
        let mut holdouts: Vec<Self> = match score {
            Score::Validation(rows) => vec![create_holdout(rows.to_vec(), None)],
            Score::EachFold(folds) => {
                let splits = folds
                    .list_usable_folds(design.rows())
                    .into_par_iter()
                    .map(|fold_index| folds.split(design.rows(), fold_index));
                splits
                    .map(|split| {
                        Ok(create_holdout(split.held_out_rows, Some(design.for_rows(&split.training_rows)?)))
                    })
                    .collect::<Result<_>>()?
            }
            _ => return Ok(Vec::new()),
        };
        let total_weight: f64 = holdouts.iter().map(|holdout| holdout.weight).sum();
        if total_weight == 0.0 {
            return Err(Error::InvalidArgument("there are no held-out rows to compare subsets on".into()));
        }
        for holdout in &mut holdouts {
            holdout.weight /= total_weight;
        }
        Ok(holdouts)
    }

    /// Returns the design to fit on, where `full_design` is that of the search.
    pub fn get_training_design<'s>(&'s self, full_design: &'s Design<'a>) -> &'s Design<'a> {
        self.training_design.as_ref().unwrap_or(full_design)
    }
}
