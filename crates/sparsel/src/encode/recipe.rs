//! The transformation learned from the training rows: the columns to read, and the definition of each feature.
//!
//! Model files store these types, so their serialised form is fixed; see docs/model-file.md.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sparsel_table::Kind;

use super::limits;

/// The label of the level of missing values.
const MISSING_LEVEL: &str = "(missing)";

/// Turns a table into features, one for each term.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub inputs: Vec<Input>,
    pub terms: Vec<Term>,
}

/// A column of the table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Input {
    pub name: String,
    #[serde(rename = "holds")]
    pub contents: Contents,
    /// Whether its labels were stored as text or categories in training, so that each spelling is a level.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exact_labels: bool,
    /// The numbers that encode a missing value in this column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_codes: Vec<f64>,
}

/// The items of an input: one number, the indicator of each level, or the count of each phrase.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Contents {
    /// Missing values are imputed with `mean`.
    Number {
        kind: Kind,
        mean: f64,
    },
    /// `None` is the level of missing values.
    Levels(Vec<Option<String>>),
    People(Vec<Option<String>>),
    /// Words joined by single spaces.
    Phrases(Vec<String>),
}

/// One item of one input, both counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InputRef {
    pub input: u32,
    pub item: u32,
}

/// One feature: a function of an operand x.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Term {
    #[serde(rename = "of")]
    pub operand: InputRef,
    pub shape: Shape,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Shape {
    /// x.
    Value,
    /// The two columns [x is missing, x].
    #[serde(rename = "gapped")]
    WithMissingIndicator,
    /// The indicators of all the input's levels.
    Category,
    /// (x − centre)^degree.
    Power { centre: f64, degree: u32 },
    /// ln x, where `floor` replaces x ≤ 0.
    Log { floor: f64 },
    /// √x, where `floor` replaces x < 0.
    Sqrt { floor: f64 },
    /// A natural cubic spline basis, with one column fewer than it has knots.
    Spline { knots: Vec<f64> },
    /// (x − centre)·(other − other_centre).
    Product { centre: f64, other: InputRef, other_centre: f64 },
    /// x − centre in one person's rows, and 0 elsewhere.
    Personal { centre: f64, person: InputRef },
}

impl InputRef {
    pub fn new(input: usize, item: usize) -> Self {
        Self { input: input as u32, item: item as u32 }
    }
}

impl Contents {
    pub fn item_count(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::Levels(levels) | Self::People(levels) => levels.len(),
            Self::Phrases(phrases) => phrases.len(),
        }
    }

    /// The kind of column to read.
    pub fn kind(&self) -> Kind {
        if let Self::Number { kind, .. } = self { *kind } else { Kind::Text }
    }
}

impl Shape {
    pub(super) fn is_defined_at(&self, x: f64) -> bool {
        match self {
            Self::Log { .. } => x > 0.0,
            Self::Sqrt { .. } => x >= 0.0,
            _ => true,
        }
    }
}

impl Term {
    pub fn iter_input_refs(&self) -> impl Iterator<Item = InputRef> {
        let second = match self.shape {
            Shape::Product { other, .. } | Shape::Personal { person: other, .. } => Some(other),
            _ => None,
        };
        std::iter::once(self.operand).chain(second)
    }

    fn map_input_refs(&self, map: impl Fn(InputRef) -> InputRef) -> Self {
        let mut shape = self.shape.clone();
        if let Shape::Product { other, .. } | Shape::Personal { person: other, .. } = &mut shape {
            *other = map(*other);
        }
        Self { operand: map(self.operand), shape }
    }

    /// Whether the term is an untransformed column, level or phrase.
    pub fn is_direct(&self) -> bool {
        matches!(self.shape, Shape::Value | Shape::WithMissingIndicator | Shape::Category)
    }
}

impl Recipe {
    pub fn get_input(&self, input_ref: InputRef) -> &Input {
        &self.inputs[input_ref.input as usize]
    }

    /// Returns the number of columns of `term`.
    pub fn count_columns(&self, term: &Term) -> usize {
        match &term.shape {
            Shape::WithMissingIndicator => 2,
            Shape::Category => self.get_input(term.operand).contents.item_count(),
            Shape::Spline { knots } => knots.len() - 1,
            _ => 1,
        }
    }

    pub fn format_feature_name(&self, term: &Term) -> String {
        let x = self.format_item_name(term.operand);
        match term.shape {
            Shape::Value | Shape::WithMissingIndicator => x,
            Shape::Category => self.get_input(term.operand).name.clone(),
            Shape::Power { degree, .. } => format!("{x}^{degree}"),
            Shape::Log { .. } => format!("log({x})"),
            Shape::Sqrt { .. } => format!("sqrt({x})"),
            Shape::Spline { .. } => format!("spline({x})"),
            Shape::Product { other, .. } => format!("{x}*{}", self.format_item_name(other)),
            Shape::Personal { person, .. } => format!("{x}@{}", self.format_item_name(person)),
        }
    }

    /// Returns the name of column `column` of `term`.
    pub fn format_column_name(&self, term: &Term, column: usize) -> String {
        match term.shape {
            Shape::WithMissingIndicator if column == 0 => {
                format!("{}={MISSING_LEVEL}", self.format_feature_name(term))
            }
            Shape::Category => self.format_item_name(InputRef { item: column as u32, ..term.operand }),
            Shape::Spline { .. } => format!("{}[{}]", self.format_feature_name(term), column + 1),
            _ => self.format_feature_name(term),
        }
    }

    fn format_item_name(&self, input_ref: InputRef) -> String {
        let Input { name, contents, .. } = self.get_input(input_ref);
        match contents {
            Contents::Number { .. } => name.clone(),
            Contents::Levels(levels) | Contents::People(levels) => {
                format!("{name}={}", levels[input_ref.item as usize].as_deref().unwrap_or(MISSING_LEVEL))
            }
            Contents::Phrases(phrases) => format!("{name}:{}", phrases[input_ref.item as usize]),
        }
    }

    /// Returns the recipe of only `terms`. All levels and people are kept, so that unseen ones can be detected.
    pub fn restrict(&self, terms: &[usize]) -> Self {
        let terms = terms.iter().map(|&term| &self.terms[term]);
        let mut new_refs: BTreeMap<_, _> =
            terms.clone().flat_map(Term::iter_input_refs).map(|input_ref| (input_ref, input_ref)).collect();
        let mut inputs = Vec::new();
        let mut previous_input = None;
        for (&old, new) in &mut new_refs {
            let input = self.get_input(old);
            if previous_input.replace(old.input) != Some(old.input) {
                let is_text = matches!(input.contents, Contents::Phrases(_));
                let contents = if is_text { Contents::Phrases(Vec::new()) } else { input.contents.clone() };
                inputs.push(Input {
                    name: input.name.clone(),
                    contents,
                    missing_codes: input.missing_codes.clone(),
                    ..*input
                });
            }
            new.input = inputs.len() as u32 - 1;
            if let (Contents::Phrases(all_phrases), Contents::Phrases(used_phrases)) =
                (&input.contents, &mut inputs[new.input as usize].contents)
            {
                new.item = used_phrases.len() as u32;
                used_phrases.push(all_phrases[old.item as usize].clone());
            }
        }
        Self {
            inputs,
            terms: terms.map(|term| term.map_input_refs(|input_ref| new_refs[&input_ref])).collect(),
        }
    }

    /// Whether `term`, which may come from a corrupt file, can be built from the inputs.
    pub fn is_valid_term(&self, term: &Term) -> bool {
        let exists = |input_ref: InputRef| {
            self.inputs
                .get(input_ref.input as usize)
                .is_some_and(|input| (input_ref.item as usize) < input.contents.item_count())
        };
        if !term.iter_input_refs().all(exists) {
            return false;
        }
        let contents = &self.get_input(term.operand).contents;
        let is_number = matches!(contents, Contents::Number { .. });
        match &term.shape {
            Shape::Value | Shape::Product { .. } => true,
            Shape::WithMissingIndicator => is_number,
            Shape::Category => matches!(contents, Contents::Levels(_)),
            Shape::Power { degree, .. } => is_number && *degree <= limits::MAX_DEGREE,
            Shape::Log { floor } => is_number && *floor > 0.0,
            Shape::Sqrt { floor } => is_number && *floor >= 0.0,
            Shape::Spline { knots } => is_number && knots.len() >= 2 && knots.is_sorted_by(|a, b| a < b),
            Shape::Personal { person, .. } => matches!(self.get_input(*person).contents, Contents::People(_)),
        }
    }
}
