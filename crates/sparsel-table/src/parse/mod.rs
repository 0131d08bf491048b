//! Parsers for the text of one cell.

pub(crate) mod date;
pub(crate) mod number;

/// The standard missing-value tokens. `None` and `-` are excluded because they often mean zero.
const MISSING_TOKENS: &[&str] = &[
    "", "na", "n/a", "n.a.", "nan", "-nan", "?", ".", "null", "<na>", "nat", "\\n", "#n/a", "#na", "#div/0!",
    "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!",
];

/// Whether `text` is a standard missing-value token.
pub fn is_missing_token(text: &str) -> bool {
    // The symbol for sodium and these given names are values.
    text.len() <= 7
        && MISSING_TOKENS.iter().any(|token| text.eq_ignore_ascii_case(token))
        && !matches!(text, "Na" | "Nan" | "Nat" | "nat" | "NAT")
}

/// Parses `true` or `false` in any letter case.
pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    match_boolean(text, &["true"], &["false"])
}

/// Also accepts `yes`, `y`, `t`, `1` and their opposites, for a column that is known to be boolean.
pub(crate) fn parse_boolean_leniently(text: &str) -> Option<bool> {
    match_boolean(text, &["true", "t", "yes", "y", "1"], &["false", "f", "no", "n", "0"])
}

fn match_boolean(text: &str, true_tokens: &[&str], false_tokens: &[&str]) -> Option<bool> {
    let is_listed = |tokens: &[&str]| tokens.iter().any(|token| text.eq_ignore_ascii_case(token));
    is_listed(true_tokens).then_some(true).or_else(|| is_listed(false_tokens).then_some(false))
}
