//! Conversion of any column to categories, with labels that don't depend on the file format.

use foldhash::HashMap;

use crate::names::normalize;
use crate::parse::{date, number};
use crate::table::{Column, Dictionary, MISSING_CODE, Values};

impl Column {
    /// Converts the column to categories. `row_count` is the table's, which a sparse column doesn't store.
    ///
    /// Values with the same [`make_default_level_key`] are one level, labelled with its most frequent variant. Numbers
    /// come first, in numeric order, then the other levels by key, so the order of the rows doesn't
    /// matter. Every label is in use. Under [`Column::has_exact_labels`], two representations of a number are
    /// two levels.
    pub fn factorize(&self, row_count: usize) -> Dictionary {
        match &self.values {
            Values::Numbers(values) => factorize_numbers(values, number::format_number),
            Values::Dates(values) => factorize_numbers(values, date::format_date),
            Values::Booleans(values) => {
                let values: Vec<_> = values.iter().map(|value| value.map_or(f64::NAN, f64::from)).collect();
                factorize_numbers(&values, |value| (value != 0.0).to_string())
            }
            Values::Sparse { rows: row_indices, values } => {
                let mut dense = vec![0.0; row_count];
                for (&row, &value) in row_indices.iter().zip(values) {
                    dense[row as usize] = value;
                }
                factorize_numbers(&dense, number::format_number)
            }
            Values::Text(text) => factorize_text(text, self.has_exact_labels),
        }
    }

    /// Returns the string that two of this column's labels share exactly when they are the same level.
    pub fn get_level_key(&self, label: &str) -> String {
        make_level_key(label, self.has_exact_labels)
    }
}

/// Returns a key that two labels share exactly when they are the same level. It matches a model's labels to
/// those of new data.
///
/// Padding, Unicode form and the representation of numbers (`7`, `07`, `7.0`) never matter. Letter case matters
/// only in codes, where it often carries meaning: labels of one or two characters (the genotypes `Aa` and
/// `aa`), and single tokens with a digit (the keys `x7Kq` and `x7kq`).
pub fn make_default_level_key(label: &str) -> String {
    make_level_key(label, false)
}

/// As [`make_default_level_key`], but if the label `is_exact` the representation of a number matters: `3.1` is not `3.10`.
pub fn make_level_key(label: &str, is_exact: bool) -> String {
    fold_level_case(&canonicalize_label(label, is_exact))
}

fn canonicalize_label(label: &str, is_exact: bool) -> String {
    let label = normalize(label);
    if label.eq_ignore_ascii_case("true") || label.eq_ignore_ascii_case("false") {
        return label.to_ascii_lowercase();
    }
    if is_exact { label } else { number::canonicalize(&label).unwrap_or(label) }
}

fn fold_level_case(canonical: &str) -> String {
    let lowercase = canonical.to_lowercase();
    let is_short =
        canonical.chars().nth(2).is_none() && !matches!(lowercase.as_str(), "no" | "on" | "ok" | "ja");
    let is_serial = canonical.bytes().any(|byte| byte.is_ascii_digit()) && !canonical.contains(' ');
    if is_short || is_serial { canonical.to_owned() } else { lowercase }
}

fn factorize_numbers(values: &[f64], format_label: fn(f64) -> String) -> Dictionary {
    let mut distinct = Vec::new();
    let mut code_by_bits = HashMap::default();
    let mut encode = |value: f64| {
        // Adding zero turns -0 into 0.
        *code_by_bits.entry((value + 0.0).to_bits()).or_insert_with(|| {
            distinct.push(value);
            distinct.len() as u32 - 1
        })
    };
    let codes: Vec<_> =
        values.iter().map(|&value| if value.is_nan() { MISSING_CODE } else { encode(value) }).collect();
    let mut order: Vec<_> = (0..distinct.len()).collect();
    order.sort_unstable_by(|&a, &b| distinct[a].total_cmp(&distinct[b]));
    let mut labels = Vec::new();
    let mut new_codes = vec![MISSING_CODE; distinct.len()];
    for old_code in order {
        let label = format_label(distinct[old_code]);
        if labels.last() != Some(&label) {
            labels.push(label);
        }
        new_codes[old_code] = labels.len() as u32 - 1;
    }
    Dictionary { codes: remap_codes(&codes, &new_codes), labels }
}

fn factorize_text(text: &Dictionary, has_exact_labels: bool) -> Dictionary {
    struct Variant {
        number: f64,
        key: String,
        label: String,
        code: usize,
    }
    let mut counts = vec![0_usize; text.labels.len()];
    for &code in text.codes.iter().filter(|&&code| code != MISSING_CODE) {
        counts[code as usize] += 1;
    }
    let used = text.labels.iter().enumerate().filter(|&(code, _)| counts[code] > 0);
    let mut variants: Vec<_> = used
        .map(|(code, label)| {
            let label = canonicalize_label(label, has_exact_labels);
            let number = label.parse().ok().filter(|number: &f64| number.is_finite());
            Variant { number: number.unwrap_or(f64::INFINITY), key: fold_level_case(&label), label, code }
        })
        .collect();
    variants.sort_unstable_by(|a, b| {
        a.number.total_cmp(&b.number).then_with(|| (&a.key, &a.label).cmp(&(&b.key, &b.label)))
    });

    let mut labels = Vec::new();
    let mut new_codes = vec![MISSING_CODE; counts.len()];
    for level in variants.chunk_by(|a, b| a.key == b.key) {
        for variant in level {
            new_codes[variant.code] = labels.len() as u32;
        }
        let count_rows =
            |identical: &&[Variant]| identical.iter().map(|variant| counts[variant.code]).sum::<usize>();
        let most_frequent = level.chunk_by(|a, b| a.label == b.label).max_by_key(count_rows).unwrap_or(level);
        labels.push(most_frequent[0].label.clone());
    }
    Dictionary { codes: remap_codes(&text.codes, &new_codes), labels }
}

fn remap_codes(codes: &[u32], new_codes: &[u32]) -> Vec<u32> {
    codes.iter().map(|&code| new_codes.get(code as usize).copied().unwrap_or(MISSING_CODE)).collect()
}
