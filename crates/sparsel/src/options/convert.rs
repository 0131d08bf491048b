//! Options to and from JSON, and back into a command line.

use serde_json::{Map, Value};
use sparsel_table::names::{find_nearest, quote_text};

use super::Options;
use crate::error::{Error, Result, bail};
use crate::message::message;
use crate::option_name::OptionName;

impl Options {
    /// Options from a JSON object whose keys are the flags with underscores, and `lambdas` for `--lambda`.
    /// A null means the default, and a scalar is accepted as a list of one.
    pub fn from_json(value: Value) -> Result<Self> {
        let Value::Object(given) = value else {
            bail!(InvalidOption, "the options must be a map from names to values")
        };
        let defaults = Self::default().to_entries();
        let mut entries = Map::new();
        for (key, value) in given {
            match defaults.get(&key) {
                None => {
                    let nearest = find_nearest(&key, defaults.keys().map(String::as_str)).unwrap_or_default();
                    bail!(
                        InvalidOption,
                        "there is no option {}; the nearest is {}",
                        quote_text(&key),
                        quote_text(nearest)
                    )
                }
                _ if value.is_null() => None,
                Some(Value::Array(_)) if !value.is_array() => entries.insert(key, Value::Array(vec![value])),
                Some(_) => entries.insert(key, value),
            };
        }
        Self::from_entries(entries.clone()).map_err(|error| {
            let is_invalid = |key: &&String| {
                Self::from_entries(Map::from_iter([(key.to_string(), entries[*key].clone())])).is_err()
            };
            let key = entries.keys().find(is_invalid).map_or("", String::as_str);
            Error::InvalidOption(message!("option {}: {error}", quote_text(key)))
        })
    }

    /// Returns the command-line arguments that are equivalent to these options.
    pub fn to_arguments(&self) -> Vec<String> {
        let format_value = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut arguments = Vec::new();
        let entries = self.to_entries();
        for option in self.list_given() {
            let values = match &entries[option.as_str()] {
                Value::Bool(_) => {
                    arguments.push(option.to_flag());
                    continue;
                }
                Value::Array(items) if option == OptionName::Missing => {
                    items.iter().map(format_value).collect()
                }
                Value::Array(items) => {
                    vec![
                        Vec::from_iter(items.iter().map(|item| format_value(item).replace(',', "\\,")))
                            .join(","),
                    ]
                }
                Value::Object(factors) => {
                    factors.iter().map(|(name, factor)| format!("{name}={factor}")).collect()
                }
                scalar => vec![format_value(scalar)],
            };
            for argument in values {
                if argument.starts_with('-') {
                    arguments.push(format!("{}={argument}", option.to_flag()));
                } else {
                    arguments.extend([option.to_flag(), argument]);
                }
            }
        }
        arguments
    }

    fn from_entries(entries: Map<String, Value>) -> serde_json::Result<Self> {
        serde_json::from_value(Value::Object(entries))
    }

    fn to_entries(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(entries)) => entries,
            _ => unreachable!("a struct with plain fields becomes an object"),
        }
    }
}
