//! The JSON form of a selection, which is a stable interface. `docs/command.md` lists the keys.

use serde_json::{Map, Value, json};
use sparsel_core::{PerfectFit, Weighting};

use super::{Candidate, Selection};
use crate::option_name::OptionName;
use crate::performance::Performance;

impl Selection {
    /// Returns the JSON that `sparsel select --json` prints.
    pub fn to_json(&self) -> Value {
        let target = self.model.target();
        let chosen = &self.path[self.chosen];
        let coefficients_to_json = |response: usize| {
            let columns = self
                .effects
                .iter()
                .flat_map(|effect| self.encoder.get_feature_columns(effect.feature as usize));
            let terms = columns.map(|column| (column, self.fitted.coefficient(response, column)));
            let terms = terms.filter(|&(_, coefficient)| coefficient != 0.0);
            Value::from_iter(
                terms.map(|(column, coefficient)| (self.encoder.column_name(column), coefficient)),
            )
        };
        let effects_to_json = |response: usize| {
            Value::from_iter(
                self.effects
                    .iter()
                    .map(|effect| (self.feature_name(effect.feature), effect.standardized[response])),
            )
        };
        let mut json = json!({
            "method": self.method(),
            "family": target.family,
            "target": target.name,
            "rows": self.rows.training,
            "selected": self.selected(),
            "intercept": self.map_responses(|response| self.fitted.intercepts[response].into()),
            "coefficients": self.map_responses(coefficients_to_json),
            "estimates": self.estimates(),
            "effects": self.map_responses(effects_to_json),
            "score": self.score,
            "choose": self.choose,
            "lambda": chosen.lambda,
            "train_error": self.fitted.train_error,
            "error": chosen.error,
            "error_se": chosen.error_se,
            "test_error": self.test.map(|test| test.error),
            "certified": self.fitted.certified,
        });
        let object = json.as_object_mut().expect("it was written as an object");
        insert_optional(object, "classes", (!target.classes.is_empty()).then(|| target.classes.clone()));
        insert_optional(object, "positive", target.positive_class().cloned());
        self.insert_candidate_fields(object, chosen);
        insert_optional(object, "paired", self.is_paired.then_some(true));
        insert_optional(
            object,
            "weighting",
            (self.weighting != Weighting::Relative).then(|| json!(self.weighting)),
        );
        insert_optional(object, "dispersion", self.dispersion);
        insert_optional(object, "dependence", self.dependence.as_ref().map(|dependence| json!(dependence)));
        insert_optional(object, "smearing_factor", self.model.smearing_factor());
        insert_optional(
            object,
            "thresholded",
            self.describe_thresholded().map(|_| self.thresholded_to_json()),
        );
        insert_optional(object, "folds", self.folds);
        insert_optional(object, "validation_rows", Some(self.rows.validation).filter(|&rows| rows > 0));
        insert_optional(object, "test_rows", Some(self.rows.test).filter(|&rows| rows > 0));
        insert_optional(object, "error_optimized", chosen.error.map(|_| self.error_was_optimised()));
        insert_optional(object, "refit_error", self.fitted.error.filter(|_| self.options.refit));
        insert_optional(object, "nested_error", self.nested.map(|nested| nested.error));
        insert_optional(object, "nested_error_se", self.nested.and_then(|nested| nested.error_se));
        self.insert_metrics(object, "", self.held_out);
        self.insert_metrics(object, "test_", self.test);
        self.insert_diagnostics(object);
        insert_optional(
            object,
            "other_rule",
            self.alternative.map(|index| self.candidate_to_json(&self.path[index])),
        );
        insert_optional(object, "chosen", Some(self.chosen));
        insert_optional(
            object,
            "path",
            Some(Value::from_iter(self.path.iter().map(|candidate| self.candidate_to_json(candidate)))),
        );
        insert_optional(object, "set_aside", Some(json!(self.set_aside())));
        insert_optional(object, "notices", Some(self.notices.clone()));
        json
    }

    fn insert_diagnostics(&self, object: &mut Map<String, Value>) {
        let diagnosis = &self.diagnosis;
        let to_names = |features: &[u32]| self.names_to_json(features);
        let stand_ins = diagnosis.stand_ins.iter().map(|(feature, stand_ins)| {
            (
                self.feature_name(*feature),
                to_names(&Vec::from_iter(stand_ins.iter().map(|other| other.feature))),
            )
        });
        object.insert("stand_ins".into(), stand_ins.collect());
        object
            .insert("clusters".into(), diagnosis.clusters.iter().map(|cluster| to_names(cluster)).collect());
        object.insert("redundant".into(), to_names(&diagnosis.redundant));
        object.insert("informative_missingness".into(), to_names(&diagnosis.informative_missingness));
        object.insert("perfect_fit".into(), self.perfect_fit_to_json());
        let Some(frequencies) = &self.frequencies else { return };
        let mut fractions = Map::from_iter(
            frequencies
                .fractions
                .iter()
                .map(|&(feature, fraction)| (self.feature_name(feature), fraction.into())),
        );
        for feature in (0..self.encoder.feature_count() as u32)
            .filter(|feature| self.unusable.binary_search(feature).is_err())
        {
            fractions.entry(self.feature_name(feature)).or_insert(json!(0.0));
        }
        object.insert("frequencies".into(), fractions.into());
        if let Some(cutoff) = frequencies.cutoff {
            object.insert("cutoff".into(), cutoff.frequency.into());
            object.insert("subsample_size".into(), cutoff.size.into());
            object.insert("false_selections".into(), cutoff.false_selections.into());
        }
    }

    pub(crate) fn perfect_fit_to_json(&self) -> Value {
        let to_json = |fit: &PerfectFit| {
            let features = self.names_to_json(&fit.features);
            json!({"explained": fit.explained, "features": features, "relation": fit.relation})
        };
        self.diagnosis.perfect_fit.as_ref().map(to_json).into()
    }

    fn thresholded_to_json(&self) -> Value {
        self.effects.iter().map(|effect| (self.feature_name(effect.feature), effect.thresholded)).collect()
    }

    fn names_to_json(&self, features: &[u32]) -> Value {
        features.iter().map(|&feature| self.feature_name(feature)).collect()
    }

    fn candidate_to_json(&self, candidate: &Candidate) -> Value {
        let mut object = Map::new();
        insert_optional(&mut object, "lambda", candidate.lambda);
        insert_optional(&mut object, "size", Some(candidate.features.len()));
        insert_optional(&mut object, "train_error", Some(candidate.train_error));
        object.extend([
            ("error".into(), candidate.error.into()),
            ("error_se".into(), candidate.error_se.into()),
        ]);
        self.insert_candidate_fields(&mut object, candidate);
        insert_optional(
            &mut object,
            "selected",
            candidate.lambda.is_none().then(|| self.names_to_json(&candidate.features)),
        );
        object.into()
    }

    fn insert_candidate_fields(&self, object: &mut Map<String, Value>, candidate: &Candidate) {
        insert_optional(
            object,
            "l1_ratio",
            candidate.l1_ratio.filter(|_| self.method().accepts(OptionName::L1Ratio)),
        );
        insert_optional(object, "gamma", candidate.gamma);
        insert_optional(object, "criterion", candidate.score);
        insert_optional(object, "gap", candidate.gap);
    }

    fn insert_metrics(
        &self,
        object: &mut Map<String, Value>,
        prefix: &str,
        performance: Option<Performance>,
    ) {
        let Some(Performance { explained, accuracy, baseline_accuracy, auc, .. }) = performance else {
            return;
        };
        let explained_key =
            if self.family().spec().is_least_squares() { "r_squared" } else { "deviance_explained" };
        let classification_metrics =
            [("accuracy", accuracy), ("baseline_accuracy", baseline_accuracy), ("auc", auc)];
        for (key, metric) in [(explained_key, explained)].into_iter().chain(classification_metrics) {
            insert_optional(object, &format!("{prefix}{key}"), metric);
        }
    }

    /// Returns `compute_value` of the only response, or an object with that of each class under its name.
    fn map_responses(&self, compute_value: impl Fn(usize) -> Value) -> Value {
        if self.family().spec().is_multiclass() {
            self.model.target().classes.iter().cloned().zip((0..).map(compute_value)).collect()
        } else {
            compute_value(0)
        }
    }
}

/// Inserts `key` into `object` unless `value` is `None`.
fn insert_optional(object: &mut Map<String, Value>, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object.insert(key.to_owned(), value.into());
    }
}
