//! Dense and sparse arrays.

use serde_json::json;
use sparsel::encode::Array;

use super::*;

/// The rows [1, 0], [0, 0], [5, 3] and [2, 9], stored in every way.
fn create_layouts() -> [Array<'static>; 4] {
    [
        Array::column_major(4, 2, &[1.0, 0.0, 5.0, 2.0, 0.0, 0.0, 3.0, 9.0]),
        Array::row_major(4, 2, &[1.0, 0.0, 0.0, 0.0, 5.0, 3.0, 2.0, 9.0]),
        Array::csc(4, 2, vec![0, 3, 5], &[0, 2, 3, 2, 3], &[1.0, 5.0, 2.0, 3.0, 9.0]),
        Array::csr(4, 2, vec![0, 1, 1, 3, 5], &[0, 0, 1, 0, 1], &[1.0, 5.0, 3.0, 2.0, 9.0]),
    ]
    .map(Result::unwrap)
}

#[test]
fn every_layout_encodes_like_equivalent_table() {
    let table = create_table([
        create_numbers("x0", &[1.0, 0.0, 5.0, 2.0]),
        create_numbers("x1", &[0.0, 0.0, 3.0, 9.0]),
    ]);
    for json in [
        json!({}),
        json!({"degree": 2, "interactions": true}),
        json!({"categorical": ["x1"]}),
        json!({"per": "x1"}),
    ] {
        let options = parse_options(json);
        let expected = encode_all(&table, &options);
        for array in &create_layouts() {
            let encoded = encode(array, &[1.0; 4], &options, &Scope::default(), &Unwatched).unwrap();
            assert_eq!(
                (&encoded.features, list_column_names(&encoded)),
                (&expected.features, list_column_names(&expected))
            );
            for column in 0..expected.matrix.column_count() {
                assert_close(&read_column(&encoded.matrix, column), &read_column(&expected.matrix, column));
            }
        }
    }
}

#[test]
fn ignoring_columns_preserves_other_names() {
    let scope = Scope { ignore: to_strings(&["x0"]), keep: to_strings(&["x1"]), ..Scope::default() };
    for array in &create_layouts() {
        let encoded = encode(array, &[1.0; 4], &FeatureOptions::default(), &scope, &Unwatched).unwrap();
        assert_eq!(read_named_column(&encoded, "x1"), [0.0, 0.0, 3.0, 9.0]);
        assert!(matches!(&encoded.features[..], [only] if only.is_kept));
    }
}

#[test]
fn malformed_arrays_are_rejected() {
    assert!(Array::row_major(2, 2, &[1.0; 3]).is_err());
    for (starts, rows) in [(vec![0, 2], [1, 0]), (vec![0, 2], [0, 4]), (vec![0, 3], [0, 1]), (vec![], [0, 1])]
    {
        assert!(Array::csc(4, 1, starts, &rows, &[1.0, 1.0]).is_err());
    }
}
