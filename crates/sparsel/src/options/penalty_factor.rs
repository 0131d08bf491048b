//! The (column, factor) pairs of the option `penalty_factor`, which serde stores as a map.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serializer};

/// Parses `COLUMN=F`. The column's name may itself hold an equals sign.
#[cfg(feature = "clap")]
pub(super) fn parse_pair(text: &str) -> Result<(String, f64), &'static str> {
    let parsed =
        text.rsplit_once('=').and_then(|(name, factor)| Some((name.to_owned(), factor.trim().parse().ok()?)));
    parsed.ok_or("write a column, an equals sign and a number, such as age=0.5")
}

pub fn serialize<S: Serializer>(pairs: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, factor)| (name, factor)))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, f64)>, D::Error> {
    Ok(BTreeMap::deserialize(deserializer)?.into_iter().collect())
}
