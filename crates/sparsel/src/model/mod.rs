//! A fitted model: it predicts, transforms, and is saved as a JSON file.

mod atomic;
mod target;
mod smearing;
mod mean;
mod coefficients;
mod file;
mod predict;
mod transform;
mod writer;
mod output;

use sparsel_core::{Design, Fit};
use sparsel_table::Values;

pub use atomic::write_atomically;
pub use coefficients::Coefficient;
pub use predict::Predictions;
pub use target::Target;
pub use transform::Transformed;

use crate::encode::recipe::Recipe;
use crate::encode::sparse::find_coefficient;
use crate::encode::{Data, Encoder};
use crate::error::{Result, bail};

/// The selected features, their definitions, and their coefficients.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    target: Target,
    /// Additional missing-value tokens, which also apply to new files.
    missing: Vec<String>,
    /// The maximum feature index of the training file, if that was one-based svmlight.
    last_svmlight_index: Option<u32>,
    recipe: Recipe,
    /// One for each response.
    intercepts: Vec<f64>,
    /// For each response, one for each of the recipe's columns.
    coefficients: Vec<Vec<f64>>,
    /// The ratio of the mean to the median, if the target's logarithm was fitted.
    smearing_factor: Option<f64>,
}

impl Model {
    /// Creates the model of `fit`, which was fitted on `training`. `missing` lists the values of `--missing`.
    pub fn new(encoder: &Encoder, training: &Design, fit: &Fit, target: Target, missing: &[String]) -> Self {
        let used_features = fit
            .coefficients
            .iter()
            .flatten()
            .map(|&(column, _)| encoder.get_feature_of_column(column as usize));
        let mut features: Vec<_> = used_features.collect();
        features.sort_unstable();
        features.dedup();
        let columns = features.iter().flat_map(|&feature| encoder.get_feature_columns(feature));
        let gather_coefficients =
            |terms: &Vec<(u32, f64)>| columns.clone().map(|column| find_coefficient(terms, column)).collect();
        Self {
            smearing_factor: target.log.then(|| smearing::estimate_smearing_factor(training, fit)).flatten(),
            target,
            missing: missing.to_vec(),
            last_svmlight_index: encoder.last_svmlight_index,
            recipe: encoder.build_recipe(&features, training),
            intercepts: fit.intercepts.clone(),
            coefficients: fit.coefficients.iter().map(gather_coefficients).collect(),
        }
    }

    /// Rejects an array whose columns were renumbered from 0, if the model's are numbered from 1.
    fn check_numbering(&self, data: Data) -> Result<()> {
        let (Data::Array(array), Some(last_index)) = (data, self.last_svmlight_index) else { return Ok(()) };
        let has_nonzero = |values| match values {
            Values::Numbers(values) => values.iter().any(|&value| value != 0.0),
            Values::Sparse { values, .. } => values.iter().any(|&value| value != 0.0),
            _ => false,
        };
        if array.column_count() <= last_index as usize || has_nonzero(array.gather_column(0)) {
            let column_count = u64::from(last_index) + 1;
            bail!(
                "the model was fitted on an svmlight file numbered from 1, so an array needs {column_count} columns, of \
                 which the first is all zeros; pass the file's path, or use \
                 load_svmlight_file(path, zero_based=True, n_features={column_count})"
            );
        }
        Ok(())
    }

    /// The target that the model predicts.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The names of the selected features.
    pub fn features(&self) -> Vec<String> {
        self.recipe.terms.iter().map(|term| self.recipe.format_feature_name(term)).collect()
    }

    /// The names of the columns that the selected features are made from.
    pub fn columns(&self) -> Vec<&str> {
        self.recipe.inputs.iter().map(|input| input.name.as_str()).collect()
    }
}
