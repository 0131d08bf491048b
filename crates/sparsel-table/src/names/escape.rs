//! Escaping of user-supplied text for messages.

/// Characters of a name that a message shows.
const MAX_QUOTED_CHARS: usize = 60;

/// Formats user-supplied `text` for a message: in double quotes, truncated, and escaped by [`escape_control_characters`].
pub fn quote_text(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("\"{}…\"", escape_control_characters(&text[..end])),
        None => format!("\"{}\"", escape_control_characters(text)),
    }
}

/// Returns `text` with each character escaped for which [`is_control_character`] is true, so it is safe to print to a
/// terminal.
pub fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control_character(character) {
            escaped.extend(character.escape_default())
        } else {
            escaped.push(character)
        }
    }
    escaped
}

/// Whether `character` is a control character, a line or paragraph separator, or a bidirectional formatting
/// character.
pub fn is_control_character(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
