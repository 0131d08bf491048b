//! Normal forms in which names and labels are compared.

use unicode_normalization::UnicodeNormalization;

/// Returns `text` in Unicode form NFKC, trimmed, and with each run of whitespace collapsed to one space.
pub(crate) fn normalize(text: &str) -> String {
    let collapse_whitespace = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    if text.is_ascii() {
        collapse_whitespace(text)
    } else {
        collapse_whitespace(&text.nfkc().collect::<String>())
    }
}

/// Returns `text` normalised and in lower case, for comparisons that ignore letter case and padding.
pub fn fold_case(text: &str) -> String {
    normalize(text).to_lowercase()
}
