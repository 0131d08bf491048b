//! Words and phrases.

use std::collections::BTreeMap;

use serde_json::json;
use sparsel_core::Scale;

use super::*;

#[test]
fn ngram_counts_match_brute_force() {
    for seed in 0..40 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let max_length = rng.random_range(1..=5);
        let min_count = rng.random_range(1..=3);
        let mut generate_document = || {
            let words =
                (0..rng.random_range(0..12)).map(|_| ["a", "ab", "b", "é", "zz"][rng.random_range(0..5)]);
            words.collect::<Vec<_>>()
        };
        let documents: Vec<_> = (0..30).map(|_| generate_document()).collect();
        let mut expected = BTreeMap::new();
        for (row, words) in documents.iter().enumerate() {
            for phrase in (1..=max_length).flat_map(|length| words.windows(length)) {
                expected.entry(format!("t:{}", phrase.join(" "))).or_insert_with(|| vec![0.0; 30])[row] +=
                    1.0;
            }
        }
        expected.retain(|_, counts| counts[..20].iter().filter(|&&count| count > 0.0).count() >= min_count);

        let table = create_table([create_labels(
            "t",
            &Vec::from_iter(documents.iter().map(|words| words.join(", "))),
        )]);
        let training: Vec<_> = (0..30).map(|row| f64::from(row < 20)).collect();
        let options = parse_options(json!({"text": ["t"], "ngrams": max_length, "min_count": min_count}));
        let encoded = encode(&table, &training, &options, &Scope::default(), &Unwatched).unwrap();
        let columns = (0..encoded.matrix.column_count()).map(|column| read_column(&encoded.matrix, column));
        assert_eq!(
            Vec::from_iter(list_column_names(&encoded).into_iter().zip(columns)),
            Vec::from_iter(expected)
        );
    }
}

#[test]
fn each_text_column_has_separate_scale() {
    let table =
        create_table([create_labels("title", &["Hi", "hi"]), create_labels("body", &["hi you", "HI"])]);
    let encoded = encode_all(&table, &parse_options(json!({"text": ["title", "body"]})));
    assert_eq!(list_feature_names(&encoded), ["title:hi", "body:hi"]);
    assert_eq!([encoded.features[0].scale, encoded.features[1].scale], [Scale::Pooled(0), Scale::Pooled(1)]);
}

#[test]
fn text_without_a_common_word_is_set_aside() {
    let table = create_table([create_labels("t", &["", "…", "one", "two"])]);
    let encoded = encode_all(&table, &parse_options(json!({"text": ["t"]})));
    assert!(encoded.features.is_empty());
    assert_eq!(encoded.encoder.list_set_aside()[0].reason, "no word occurs in 2 training rows");
}
