//! Encoding chunk by chunk.

use sparsel::encode::{Encoder, PairCounts, TableProfile};

use super::*;

#[test]
fn chunked_encoding_matches_single_pass() {
    let table = generate_mixed_table(0..90);
    let training: Vec<_> = (0..90).map(|row| f64::from(row % 4)).collect();
    let expected = encode(&table, &training, &create_full_options(), &Scope::default(), &Unwatched).unwrap();

    let row_ranges = [0..1, 1..1, 1..37, 37..90];
    let chunks = row_ranges.clone().map(|rows| generate_mixed_table(rows.start as u64..rows.end as u64));
    let empty_profile = TableProfile::new(&chunks[0], &create_full_options(), &Scope::default()).unwrap();
    let mut profile = empty_profile.clone();
    for (chunk, rows) in chunks.iter().zip(row_ranges.clone()).rev() {
        let mut chunk_profile = empty_profile.clone();
        chunk_profile.add(chunk, &training[rows], &Unwatched).unwrap();
        profile
            .merge(serde_json::from_str(&serde_json::to_string(&chunk_profile).unwrap()).unwrap())
            .unwrap();
    }
    let mut plan = profile.decide(&Unwatched).unwrap();
    let mut pairs = PairCounts::default();
    for (chunk, rows) in chunks.iter().zip(row_ranges.clone()) {
        pairs.merge(plan.count_pairs(chunk, &training[rows], &Unwatched).unwrap());
    }
    plan.add_copies(&pairs).unwrap();

    assert_eq!(plan.build_features().unwrap(), expected.features);
    for (chunk, rows) in chunks.iter().zip(row_ranges) {
        let matrix = plan.apply(chunk).unwrap();
        for column in 0..plan.column_count() {
            assert_close(&read_column(&matrix, column), &read_column(&expected.matrix, column)[rows.clone()]);
        }
    }
    assert_eq!(Encoder::from(plan).list_decisions(), expected.encoder.list_decisions());
}
