//! A selection's diagnostics as text. `docs/trust.md` defines them.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use sparsel_core::{ComplementaryPairs, Cutoff, Relation, StandIn};

use super::Selection;
use crate::text::{
    format_count, format_integer, format_labelled, format_list, format_name, format_number,
    format_significant, format_truncated_list,
};

/// The terminal shows this many findings of each kind for every [`Selection::TOP`] features.
const FINDINGS_PER_KIND: usize = 5;
const MAX_NAMES: usize = 6;
const MAX_STAND_INS: usize = 3;

/// (feature, selection frequency) pairs.
type FeatureFrequencies = Vec<(u32, f64)>;

impl Selection {
    /// Whether `feature` is in the model.
    pub fn is_selected(&self, feature: u32) -> bool {
        self.fitted.features.binary_search(&feature).is_ok()
    }

    /// Returns a warning of target leakage if the fit is near perfect or a feature determines the target.
    pub fn leak_warning(&self) -> Option<String> {
        let perfect_fit = self.diagnosis.perfect_fit.as_ref()?;
        let evidence = match perfect_fit.relation {
            Some(relation) => self.describe_relation(relation, &perfect_fit.features),
            None => self.describe_perfect_fit(&perfect_fit.features),
        };
        Some(format!(
            "{evidence} That usually means a leak. Leave out, with --ignore, any column that is known only once the target is."
        ))
    }

    fn describe_perfect_fit(&self, features: &[u32]) -> String {
        let subject = match features {
            [] => "the features together predict".to_owned(),
            [feature] => format!("{} predicts", self.format_feature_name(*feature)),
            features => format!("{} predict", self.format_feature_names(features)),
        };
        format!(
            "The fit is near perfect: {subject} {} almost exactly.",
            format_name(&self.model.target().name)
        )
    }

    /// States that each of `features` determines the target, the first of them by `relation`.
    fn describe_relation(&self, relation: Relation, features: &[u32]) -> String {
        let first = self.format_feature_name(features[0]);
        let target = format_name(&self.model.target().name);
        let subject = match relation {
            Relation::Missingness => format!("Whether {first} is missing"),
            Relation::Levels => format!("The value of {first}"),
            Relation::Threshold if self.model.target().classes.len() > 2 => {
                format!("A set of thresholds on {first}")
            }
            Relation::Threshold => format!("A threshold on {first}"),
            Relation::Monotone => format!("A monotone function of {first}"),
        };
        let others = match &features[1..] {
            [] => String::new(),
            [feature] => format!(" So does {}.", self.format_feature_name(*feature)),
            features => format!(" So does each of {}.", self.format_feature_names(features)),
        };
        format!("{subject} predicts {target} almost exactly on the training rows.{others}")
    }

    /// Whether the effect of numeric `feature` is mainly that of its missing indicator, so that its slope is not shown.
    pub(crate) fn has_informative_missingness(&self, feature: u32) -> bool {
        self.diagnosis.informative_missingness.contains(&feature)
    }

    fn describe_missingness(&self) -> Option<String> {
        match &self.diagnosis.informative_missingness[..] {
            [] => None,
            [feature] => Some(format!(
                "{} matters mainly through being missing, not through its value",
                self.format_feature_name(*feature)
            )),
            features => Some(format!(
                "{} matter mainly through being missing, not through their values",
                self.format_feature_names(features)
            )),
        }
    }

    /// States that the predictions are medians, if the target's logarithm was fitted.
    fn describe_medians(&self) -> Option<String> {
        let target = Some(self.model.target()).filter(|target| target.log)?;
        let means = self.model.smearing_factor().map(|factor| {
            format!("; for means and totals, predict --mean multiplies them by {}", format_number(factor))
        });
        Some(format!("are medians of {}{}", format_name(&target.name), means.unwrap_or_default()))
    }

    /// Yields the name and the formatted stand-ins of each examined feature that has any.
    pub(crate) fn iter_stand_in_texts(&self) -> impl Iterator<Item = (String, String)> {
        let replaceable = self.diagnosis.stand_ins.iter().filter(|(_, stand_ins)| !stand_ins.is_empty());
        replaceable.map(|(feature, stand_ins)| {
            (self.format_feature_name(*feature), self.format_stand_ins(stand_ins))
        })
    }

    /// Returns the label and text of each diagnostic other than stand-ins, stability and leakage. The text lists at
    /// most `max_count` clusters, one per line.
    pub(crate) fn list_diagnostics(&self, max_count: usize) -> Vec<(&'static str, String)> {
        let diagnosis = &self.diagnosis;
        let clusters = diagnosis.clusters.iter().filter(|cluster| !self.is_stand_in_cluster(cluster));
        let redundant = (!diagnosis.redundant.is_empty()).then(|| {
            let verb = if diagnosis.redundant.len() == 1 { "adds" } else { "add" };
            format!(
                "{} {verb} nothing beside the other selected features",
                self.format_feature_names(&diagnosis.redundant)
            )
        });
        let examined = (diagnosis.stand_ins.len() < self.effects.len()).then(|| {
            let examined_count = format_integer(diagnosis.stand_ins.len());
            let selected_count = format_integer(self.effects.len());
            match diagnosis.stand_ins.len() {
                0 => "no feature could be checked for stand-ins or redundancy".into(),
                _ => format!(
                    "{examined_count} of the strongest features, out of {selected_count}, for stand-ins and redundancy"
                ),
            }
        });
        let findings = [
            ("Missingness", self.describe_missingness()),
            (
                "Clusters",
                join_truncated_lines(
                    clusters.map(|cluster| self.describe_cluster(cluster)).collect(),
                    max_count,
                ),
            ),
            ("Redundant", redundant),
            ("Examined", examined),
            (
                "Guarantee",
                self.frequencies
                    .as_ref()
                    .and_then(|frequencies| frequencies.cutoff)
                    .map(describe_error_bound),
            ),
            ("Predictions", self.describe_medians()),
        ];
        findings.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    pub(super) fn write_diagnostics(&self, f: &mut dyn Write, top: usize) -> fmt::Result {
        let mut findings = Vec::from_iter(self.describe_frequencies(top).map(|text| ("Stability", text)));
        let max_count = top.saturating_mul(FINDINGS_PER_KIND).div_ceil(Self::TOP);
        let stand_ins = self
            .iter_stand_in_texts()
            .map(|(name, replacements)| format!("{name} could be replaced by {replacements}"));
        findings.extend(join_truncated_lines(stand_ins.collect(), max_count).map(|text| ("Stand-ins", text)));
        findings.extend(self.list_diagnostics(max_count));
        findings.extend(self.leak_warning().map(|warning| ("Warning", warning)));
        if !findings.is_empty() {
            writeln!(f)?;
        }
        for (label, text) in findings {
            for (index, line) in text.lines().enumerate() {
                format_labelled(f, if index == 0 { label } else { "" }, line)?;
            }
        }
        Ok(())
    }

    fn format_stand_ins(&self, stand_ins: &[StandIn]) -> String {
        let format_stand_in = |stand_in: &StandIn| {
            format!("{} (r={:.2})", self.format_feature_name(stand_in.feature), stand_in.correlation)
        };
        let mut others = Vec::from_iter(stand_ins.iter().take(MAX_STAND_INS).map(format_stand_in));
        let omitted_count = stand_ins.len() - others.len();
        others.extend((omitted_count > 0).then(|| format_count(omitted_count, "other")));
        format_list(others, "or")
    }

    /// Whether `cluster` is only a selected feature with its stand-ins, which are reported separately.
    fn is_stand_in_cluster(&self, cluster: &[u32]) -> bool {
        let entry = self.diagnosis.stand_ins.iter().find(|(feature, _)| *feature == cluster[0]);
        entry.is_some_and(|(_, stand_ins)| {
            cluster[1..].iter().all(|&member| stand_ins.iter().any(|stand_in| stand_in.feature == member))
        })
    }

    fn describe_cluster(&self, cluster: &[u32]) -> String {
        let selected = Vec::from_iter(cluster.iter().copied().filter(|&feature| self.is_selected(feature)));
        let outcome = match selected.len() {
            0 => ", though none is selected".to_owned(),
            count if count == cluster.len() => "; all are selected".into(),
            _ => format!("; selected: {}", self.format_feature_names(&selected)),
        };
        format!("{} overlap and matter together{outcome}", self.format_feature_names(cluster))
    }

    /// Returns the frequencies of the selected features, strongest first, and the `max_count` highest of the others.
    pub(crate) fn list_top_frequencies(
        &self,
        max_count: usize,
    ) -> Option<(FeatureFrequencies, FeatureFrequencies)> {
        let fractions = &self.frequencies.as_ref()?.fractions;
        let by_feature = BTreeMap::from_iter(fractions.iter().copied());
        let get_frequency = |feature: u32| (feature, by_feature.get(&feature).copied().unwrap_or(0.0));
        let others = fractions.iter().copied().filter(|&(feature, _)| !self.is_selected(feature));
        Some((
            self.effects.iter().map(|effect| get_frequency(effect.feature)).collect(),
            others.take(max_count).collect(),
        ))
    }

    fn describe_frequencies(&self, top: usize) -> Option<String> {
        let (selected, others) = self.list_top_frequencies(MAX_NAMES)?;
        let format_frequency = |(feature, frequency): (u32, f64)| {
            format!("{} {:.0}%", self.format_feature_name(feature), 100.0 * frequency)
        };
        let selected = selected.into_iter().map(format_frequency);
        let others = Vec::from_iter(others.into_iter().map(format_frequency));
        let lines = [
            Some(format!(
                "how often each feature was picked from {} random halves of the rows",
                ComplementaryPairs::SUBSAMPLE_COUNT
            )),
            (!self.effects.is_empty()).then(|| format!("selected: {}", format_truncated_list(selected, top))),
            (!others.is_empty()).then(|| format!("not selected: {}", others.join(", "))),
        ];
        Some(Vec::from_iter(lines.into_iter().flatten()).join("\n"))
    }

    fn format_feature_name(&self, feature: u32) -> String {
        format_name(&self.feature_name(feature))
    }

    pub(super) fn format_feature_names(&self, features: &[u32]) -> String {
        let names = features.iter().map(|&feature| self.format_feature_name(feature));
        if features.len() <= MAX_NAMES {
            format_list(names, "and")
        } else {
            format_truncated_list(names, MAX_NAMES)
        }
    }
}

fn describe_error_bound(Cutoff { frequency, size, false_selections }: Cutoff) -> String {
    format!(
        "the expected number of false selections is at most {}, with {} from each half and a cutoff of {:.0}%",
        format_significant(false_selections, 2),
        format_count(size, "feature"),
        100.0 * frequency
    )
}

/// Joins the first `max_count` of `findings`, one per line, and appends the number omitted.
fn join_truncated_lines(mut findings: Vec<String>, max_count: usize) -> Option<String> {
    let omitted_count = findings.len().saturating_sub(max_count);
    findings.truncate(max_count);
    findings.extend((omitted_count > 0).then(|| format!("and {} more", format_integer(omitted_count))));
    (!findings.is_empty()).then(|| findings.join("\n"))
}
