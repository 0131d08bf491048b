//! The result of a run: the chosen features, their model, and the evidence for the choice.

mod candidate;
mod effect;
pub(crate) mod plot_data;
mod diagnostics;
mod estimates;
mod features_text;
mod text;
mod json;

pub use candidate::Candidate;
pub(crate) use candidate::is_same_subpath;
pub use effect::Effect;
pub(crate) use effect::compute_effects;
pub use estimates::Estimates;
use serde::{Deserialize, Serialize};
use sparsel_core::{Diagnosis, Frequencies, Weighting};
pub(crate) use text::{describe_task, get_error_label};

use self::plot_data::PlotData;
use crate::encode::{Encoder, Origin, SetAside};
use crate::family::Family;
use crate::method::Method;
use crate::model::Model;
use crate::options::{Choose, Options, Score};
use crate::performance::Performance;
use crate::prepare::{Dependence, RowCounts};

/// The chosen features, their model, and the evidence for the choice.
///
/// It prints as the command does, and [`Selection::to_json`] gives the command's JSON. Its serde form
/// is for passing it between processes of one release; to persist a model, save [`Selection::model`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Selection {
    /// The options that produced it.
    pub options: Options,
    /// The name of the table, if the data was one.
    pub source: Option<String>,
    /// The score by which the candidates were compared.
    pub score: Score,
    /// The rule that chose a candidate, unless the options specify a single model.
    pub choose: Option<Choose>,
    /// Whether the default rule took the standard error of each fold's difference from the best, because that of
    /// `1se` would have lost over half of the explained deviance.
    pub is_paired: bool,
    /// The numbers of training, validation and test rows.
    pub rows: RowCounts,
    /// How the row weights were interpreted.
    pub weighting: Weighting,
    /// The dependence between rows that was inferred, which folds, splits and subsamples followed.
    pub dependence: Option<Dependence>,
    /// The estimated dispersion that a criterion divided the deviance by, unless the nominal one held.
    pub dispersion: Option<f64>,
    /// The number of folds, if there were any.
    pub folds: Option<usize>,
    /// The number of features that could have been selected.
    pub usable: usize,
    /// The selected features, strongest first.
    pub effects: Vec<Effect>,
    /// The final model, which predicts and can be saved.
    pub model: Model,
    /// The final model's coefficients and errors: those of the chosen candidate, or of its refit.
    pub fitted: Candidate,
    /// The candidates, simplest first.
    pub path: Vec<Candidate>,
    /// The index of the chosen candidate in `path`.
    pub chosen: usize,
    /// The index of the candidate that the other [`Choose`] rule selects.
    pub alternative: Option<usize>,
    /// The size and training error of some subsets that a search evaluated and rejected.
    pub rivals: Vec<(usize, f64)>,
    /// The final model's performance in cross-validation, or on the validation rows.
    pub held_out: Option<Performance>,
    /// Its performance on the test rows.
    pub test: Option<Performance>,
    /// The performance of the whole procedure in an outer cross-validation.
    pub nested: Option<Performance>,
    /// Its stand-ins, clusters and redundant features, and whether the fit suggests target leakage.
    pub diagnosis: Diagnosis,
    /// Each feature's selection frequency over half-size subsamples, if that was requested.
    pub frequencies: Option<Frequencies>,
    /// Messages for the user about the data and the fit.
    pub notices: Vec<String>,
    /// Names the features and encoded columns, and says how each column was read.
    pub encoder: Encoder,
    /// The columns that are not candidates because they group or order the rows.
    pub(crate) role_columns: Vec<SetAside>,
    /// The features that are constant or too rare on the training rows.
    pub(crate) unusable: Vec<u32>,
    /// The features that an unpenalised fit excluded as linear combinations of others.
    pub(crate) dependent: Vec<u32>,
    /// The data that the plots need.
    pub(crate) plot_data: PlotData,
}

impl Selection {
    /// The method that was used.
    pub fn method(&self) -> Method {
        self.options.method()
    }

    /// The family that was fitted.
    pub fn family(&self) -> Family {
        self.model.target().family
    }

    /// The names of the selected features, strongest first.
    pub fn selected(&self) -> Vec<String> {
        self.effects.iter().map(|effect| self.feature_name(effect.feature)).collect()
    }

    /// The name of a feature of an [`Effect`] or a [`Candidate`].
    pub fn feature_name(&self, feature: u32) -> String {
        self.encoder.feature_name(feature as usize)
    }

    /// The name of an encoded column of [`Candidate::coefficients`].
    pub fn column_name(&self, column: u32) -> String {
        self.encoder.column_name(column as usize)
    }

    /// The number of encoded columns.
    pub fn columns(&self) -> usize {
        self.encoder.column_count()
    }

    /// Whether the search minimised the reported error itself, which biases that error downwards.
    pub fn error_was_optimised(&self) -> bool {
        self.method().is_search() && matches!(self.score, Score::Validation | Score::CvEach)
    }

    /// The columns that could not be used, and why.
    pub fn set_aside(&self) -> Vec<SetAside> {
        let is_column = |feature: &&u32| {
            matches!(self.encoder.get_origin(**feature as usize), Origin::Number | Origin::Category)
        };
        let unusable =
            self.unusable.iter().filter(is_column).map(|feature| (feature, "constant on the training rows"));
        let dependent = self.dependent.iter().map(|feature| (feature, "a combination of other columns"));
        let to_set_aside = |(&feature, reason): (&u32, &str)| SetAside {
            column: self.feature_name(feature),
            reason: reason.into(),
        };
        self.list_unencoded_columns().into_iter().chain(unusable.chain(dependent).map(to_set_aside)).collect()
    }

    /// The columns that were set aside before any method ran.
    pub(crate) fn list_unencoded_columns(&self) -> Vec<SetAside> {
        [self.role_columns.clone(), self.encoder.list_set_aside()].concat()
    }
}
