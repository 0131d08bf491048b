//! The model file. Every later release must open every earlier format; see docs/model-file.md.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sparsel_table::Kind;
use sparsel_table::names::{escape_control_characters, quote_text};

use super::{Model, Target, write_atomically};
use crate::encode::check_text_feature;
use crate::encode::recipe::{Contents, Input, InputRef, Recipe, Shape, Term};
use crate::error::{Error, Result, bail};
use crate::family::Family;
use crate::message::message;
use crate::option_name::OptionName;

const LATEST_FORMAT: u64 = 2;
const MAX_FILE_BYTES: u64 = 1 << 30;

/// What every format starts with.
#[derive(Deserialize)]
struct FormatHeader {
    format: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredModel {
    format: u64,
    target: Target,
    missing: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_svmlight_index: Option<u32>,
    intercepts: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    smearing_factor: Option<f64>,
    inputs: Vec<Input>,
    features: Vec<StoredFeature>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredFeature {
    /// For people to read; loading doesn't depend on it.
    name: String,
    #[serde(rename = "of")]
    operand: InputRef,
    shape: Shape,
    /// For each response, one for each column.
    coefficients: Vec<Vec<f64>>,
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_stored().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_stored(StoredModel::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Model {
    /// Writes the model file, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path, self.to_json().as_bytes())
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let name = escape_control_characters(&path.as_ref().to_string_lossy());
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|cause| Error::Io { action: format!("can't read {name}"), cause })?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            bail!("{name} is larger than {} GiB, which is the limit for a model file", MAX_FILE_BYTES >> 30);
        }
        Self::parse(&bytes, &name)
    }

    /// The model file's text.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a model has no map that could fail to serialise") + "\n"
    }

    /// Returns the earliest format that has all the fields of this model.
    fn find_min_format(&self) -> u64 {
        const FORMAT_1_FAMILIES: [Family; 4] =
            [Family::Gaussian, Family::Binomial, Family::Multinomial, Family::Poisson];
        let needs_format_2 = !FORMAT_1_FAMILIES.contains(&self.target.family)
            || self.target.exposure
            || self.target.is_proportion()
            || self.last_svmlight_index.is_some()
            || self.smearing_factor.is_some()
            || self.recipe.inputs.iter().any(|input| input.exact_labels || !input.missing_codes.is_empty());
        if needs_format_2 { 2 } else { 1 }
    }

    fn to_stored(&self) -> StoredModel {
        let mut start = 0;
        let store_feature = |term: &Term| {
            let columns = start..start + self.recipe.count_columns(term);
            start = columns.end;
            let coefficients =
                self.coefficients.iter().map(|response| response[columns.clone()].to_vec()).collect();
            StoredFeature {
                name: self.recipe.format_feature_name(term),
                operand: term.operand,
                shape: term.shape.clone(),
                coefficients,
            }
        };
        StoredModel {
            format: self.find_min_format(),
            target: self.target.clone(),
            missing: self.missing.clone(),
            last_svmlight_index: self.last_svmlight_index,
            intercepts: self.intercepts.clone(),
            smearing_factor: self.smearing_factor,
            inputs: self.recipe.inputs.clone(),
            features: self.recipe.terms.iter().map(store_feature).collect(),
        }
    }

    /// The model in a model file's text.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::parse(text.as_bytes(), "the text")
    }

    fn parse(bytes: &[u8], source: &str) -> Result<Self> {
        let build_corrupt_error = |cause: String| {
            let cause = escape_control_characters(&cause.chars().take(200).collect::<String>());
            Error::InvalidData(message!(
                "{source} is corrupt or is not a model file ({cause}); save one with {}",
                OptionName::Model
            ))
        };
        let FormatHeader { format } =
            serde_json::from_slice(bytes).map_err(|error| build_corrupt_error(error.to_string()))?;
        if !(1..=LATEST_FORMAT).contains(&format) {
            bail!(
                "{source} is a model of format {format}, and this release reads formats 1 to {LATEST_FORMAT}; upgrade sparsel"
            );
        }
        let model: Self =
            serde_json::from_slice(bytes).map_err(|error| build_corrupt_error(error.to_string()))?;
        if model.recipe.inputs.iter().any(|input| matches!(input.contents, Contents::Phrases(_))) {
            check_text_feature()?;
        }
        Ok(model)
    }

    fn from_stored(stored: StoredModel) -> Result<Self, String> {
        let StoredModel {
            target,
            missing,
            last_svmlight_index,
            intercepts,
            smearing_factor,
            inputs,
            features,
            ..
        } = stored;
        if !target.is_consistent() || intercepts.len() != target.loss().properties().response_count {
            return Err(format!(
                "its classes, intercepts or logarithm don't suit the {} family",
                target.family
            ));
        }
        if smearing_factor.is_some_and(|factor| !target.log || factor <= 0.0) {
            return Err("its smearing_factor is not positive, or its target has no logarithm".into());
        }
        let is_numeric_text =
            |input: &&Input| matches!(input.contents, Contents::Number { kind: Kind::Text, .. });
        if let Some(input) = inputs.iter().find(is_numeric_text) {
            return Err(format!("input {} is both a number and text", quote_text(&input.name)));
        }
        let mut recipe = Recipe { inputs, terms: Vec::new() };
        let mut coefficients_by_response = vec![Vec::new(); intercepts.len()];
        for StoredFeature { name, operand, shape, coefficients } in features {
            let term = Term { operand, shape };
            if !recipe.is_valid_term(&term) {
                return Err(format!("feature {} can't be made from its inputs", quote_text(&name)));
            }
            if coefficients.len() != coefficients_by_response.len()
                || coefficients.iter().any(|values| values.len() != recipe.count_columns(&term))
            {
                return Err(format!("feature {} has the wrong number of coefficients", quote_text(&name)));
            }
            for (response, values) in coefficients_by_response.iter_mut().zip(coefficients) {
                response.extend(values);
            }
            recipe.terms.push(term);
        }
        Ok(Self {
            target,
            missing,
            last_svmlight_index,
            recipe,
            intercepts,
            coefficients: coefficients_by_response,
            smearing_factor,
        })
    }
}
