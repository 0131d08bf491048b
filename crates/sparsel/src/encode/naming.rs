//! Heuristics on column names, and their natural sort order.

use std::cmp::Ordering;

const ROW_LABELS: &[&str] = &[
    "",
    "order",
    "index",
    "idx",
    "key",
    "no",
    "nr",
    "row",
    "rownames",
    "rowname",
    "instant",
    "obs",
    "record",
    "serial",
    "unnamed0",
    "indexlevel0",
    "level0",
];
const NUMBERED_NOUNS: &[&str] = &[
    "account", "case", "customer", "id", "invoice", "order", "patient", "record", "row", "serial", "ticket",
];
const NUMBER_SUFFIXES: &[&str] = &["no", "nr", "num", "number", "key", "index"];
/// Entities that several rows may describe. With the suffix "id", each names an identifier.
const ENTITIES: &[&str] = &[
    "account",
    "animal",
    "case",
    "child",
    "client",
    "cluster",
    "customer",
    "device",
    "employee",
    "family",
    "firm",
    "group",
    "hh",
    "hospital",
    "household",
    "item",
    "member",
    "movie",
    "p",
    "participant",
    "pat",
    "patient",
    "person",
    "player",
    "product",
    "respondent",
    "s",
    "school",
    "session",
    "site",
    "store",
    "student",
    "subj",
    "subject",
    "u",
    "user",
    "usubj",
];
/// Entities that name an identifier alone, or with a suffix such as "number".
const STUDY_UNITS: &[&str] = &["participant", "patient", "respondent", "subj", "subject"];
/// Endings of ordinary words, such as "paid", that are not the suffix "id".
const WORD_ENDINGS: &[&str] =
    &["aid", "acid", "bid", "covid", "grid", "humid", "lid", "lipid", "oid", "quid", "fluid"];

/// Splits `name` into lower-case words.
fn split_words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Whether a column of distinct integers under this name would only label the rows.
pub(super) fn suggests_identifier(name: &str) -> bool {
    let words = split_words(name);
    let joined = words.concat();
    let ends_in_id =
        |last: &String| last.ends_with("id") && !WORD_ENDINGS.iter().any(|end| last.ends_with(end));
    let is_numbered =
        |noun: &&str| joined.strip_prefix(noun).is_some_and(|rest| NUMBER_SUFFIXES.contains(&rest));
    suggests_row_label(name)
        || words.first().is_some_and(|first| first == "id")
        || words.last().is_some_and(ends_in_id)
        || NUMBERED_NOUNS.iter().any(is_numbered)
        || suggests_entity(name)
}

/// Whether a column under this name would only number the rows of a file.
pub(crate) fn suggests_row_label(name: &str) -> bool {
    // Spark gives this name to the unnamed first column that pandas and R write.
    name == "_c0" || ROW_LABELS.contains(&split_words(name).concat().as_str())
}

/// Whether repeated values under this name would identify a person or thing that several rows describe.
///
/// This is stricter than [`suggests_identifier`], since repeated values are no evidence: "hybrid" isn't one.
pub(crate) fn suggests_entity(name: &str) -> bool {
    let words = split_words(name);
    let joined = words.concat();
    let has_capital_suffix = (name.strip_suffix("Id").or(name.strip_suffix("ID")))
        .is_some_and(|stem| stem.ends_with(char::is_lowercase));
    let is_numbered =
        |noun: &&str| joined.strip_prefix(noun).is_some_and(|rest| NUMBER_SUFFIXES.contains(&rest));
    [words.first(), words.last()].into_iter().flatten().any(|word| word == "id")
        || has_capital_suffix
        || joined.strip_suffix("id").is_some_and(|stem| ENTITIES.contains(&stem))
        || STUDY_UNITS.contains(&joined.as_str())
        || STUDY_UNITS.iter().chain(&["account", "customer"]).any(is_numbered)
}

/// Whether a target of a few integers under this name would hold classes.
pub(crate) fn suggests_classes(name: &str) -> bool {
    const NOUNS: &[&str] = &[
        "category", "class", "cluster", "cultivar", "digit", "label", "labels", "species", "type", "variety",
    ];
    let words = split_words(name);
    let nouns = words.strip_suffix(&["id".into()]).or(words.strip_suffix(&["code".into()])).unwrap_or(&words);
    let is_count =
        ["n", "num", "number", "count"].iter().any(|word| nouns.first().is_some_and(|first| first == word));
    !is_count && nouns.last().is_some_and(|last| NOUNS.contains(&last.as_str()))
}

/// Whether weights under this name would count observations.
pub(crate) fn suggests_frequency(name: &str) -> bool {
    ["count", "counts", "freq", "frequency", "n"].contains(&split_words(name).concat().as_str())
}

/// Whether integers under this name would be zip or postal codes.
pub(super) fn suggests_postal_code(name: &str) -> bool {
    let words = split_words(name);
    let joined = words.concat();
    ["zipcode", "postcode", "postalcode"].iter().any(|end| joined.ends_with(end))
        || words.last().is_some_and(|last| ["zip", "zip5", "plz", "postal"].contains(&last.as_str()))
}

/// Compares names case-insensitively, and a numeric suffix by its value: x2 sorts before x10.
pub(super) fn compare_names(a: &str, b: &str) -> Ordering {
    fn to_sort_key(name: &str) -> (impl Iterator<Item = u8>, usize) {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        (stem.bytes().map(|byte| byte.to_ascii_lowercase()), name.len())
    }
    let (a_stem, a_length) = to_sort_key(a);
    let (b_stem, b_length) = to_sort_key(b);
    a_stem.cmp(b_stem).then(a_length.cmp(&b_length)).then_with(|| a.cmp(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifier_names_exclude_words_ending_in_id() {
        for name in [
            "",
            "id",
            "PID",
            "Order",
            "index",
            "row.names",
            "PassengerId",
            "user_id",
            "Unnamed: 0",
            "_c0",
            "Order No.",
        ] {
            assert!(suggests_identifier(name), "{name}");
        }
        for name in ["amount paid", "citric acid", "price index", "order total", "highest_bid", "width"] {
            assert!(!suggests_identifier(name), "{name}");
        }
    }

    #[test]
    fn entity_names_exclude_words_ending_in_id() {
        for name in ["subject_id", "PatientID", "userId", "USUBJID", "Subject", "id", "Patient No."] {
            assert!(suggests_entity(name), "{name}");
        }
        for name in ["hybrid", "valid", "COVID", "rapid", "order", "index", "subject score", "kid"] {
            assert!(!suggests_entity(name), "{name}");
        }
    }

    #[test]
    fn class_names_exclude_counts() {
        assert!(["class", "Cover_Type", "label", "species_id"].into_iter().all(suggests_classes));
        assert!(!["n_species", "class size", "quality", "y"].into_iter().any(suggests_classes));
    }

    #[test]
    fn postal_code_names_exclude_related_names() {
        assert!(["zipcode", "ZIP", "Postal Code", "billing_zip"].into_iter().all(suggests_postal_code));
        assert!(!["zip population", "gzip", "postage"].into_iter().any(suggests_postal_code));
    }

    #[test]
    fn names_sort_in_natural_order() {
        let mut names = ["x10", "b", "x2", "Area", "x"];
        names.sort_by(|a, b| compare_names(a, b));
        assert_eq!(names, ["Area", "b", "x", "x2", "x10"]);
    }
}
