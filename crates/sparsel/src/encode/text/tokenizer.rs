//! Tokenisation at Unicode word boundaries, with words in lower case and compatibility form (NFKC).

use std::sync::LazyLock;

use icu_segmenter::options::WordBreakInvariantOptions;
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// Its dictionaries find the words of scripts that are written without spaces, such as Thai and Chinese.
static SEGMENTER: LazyLock<WordSegmenterBorrowed> =
    LazyLock::new(|| WordSegmenter::new_dictionary(WordBreakInvariantOptions::default()));

/// Calls `visit` with each word of `document`. No word holds a space.
pub(super) fn for_each_word(document: &str, visit: &mut impl FnMut(&str)) {
    if document.is_ascii() {
        return document.to_ascii_lowercase().unicode_words().for_each(visit);
    }
    for fragment in document.split_whitespace() {
        if fragment.is_ascii() {
            for_each_word(fragment, visit);
            continue;
        }
        // The compatibility form splits Thai vowels that the dictionary needs intact, so it is applied last.
        let fragment: String = fragment.nfc().map(|c| if c == '’' { '\'' } else { c }).collect();
        let mut start = 0;
        for end in SEGMENTER.segment_str(&fragment) {
            let segment = fragment[start..end].nfkc().collect::<String>().to_lowercase();
            for word in segment.split(' ').filter(|word| word.chars().any(char::is_alphanumeric)) {
                visit(word);
            }
            start = end;
        }
    }
}

#[cfg(test)]
mod tests {
    fn tokenize(document: &str) -> Vec<String> {
        let mut words = Vec::new();
        super::for_each_word(document, &mut |word| words.push(word.to_owned()));
        words
    }

    #[test]
    fn tokens_ignore_case_punctuation_and_unicode_form() {
        assert_eq!(tokenize("Don't PAY $3.50, e-mail!"), ["don't", "pay", "3.50", "e", "mail"]);
        assert_eq!(tokenize("“Don’t” ＰＡＹ £3.50, e–mail…"), tokenize("Don't PAY $3.50, e-mail!"));
        assert_eq!(tokenize("CAFE\u{301} ﬁn"), ["café", "fin"]);
    }

    #[test]
    fn non_latin_scripts_split_at_word_boundaries() {
        assert_eq!(tokenize("यह किताब अच्छी है।"), ["यह", "किताब", "अच्छी", "है"]);
        assert_eq!(tokenize("อาหารอร่อยมาก"), ["อาหาร", "อร่อย", "มาก"]);
        assert_eq!(tokenize("น้ำ").len(), 1);
        assert_eq!(tokenize("我喜欢电影。"), ["我", "喜欢", "电影"]);
    }
}
