//! Basis terms and per-person terms.

use serde_json::json;
use sparsel::encode::Origin;
use sparsel_core::Scale;

use super::*;

#[test]
fn basis_terms_are_centred_and_respect_domains() {
    let table = create_table([
        create_numbers("b", &[-1.0, 0.0, 1.0, 4.0]),
        create_numbers("a", &[1.0, 4.0, 9.0, 2.0]),
        create_labels("sex", &["f", "m", "m", "f"]),
    ]);
    let encoded = encode_all(
        &table,
        &parse_options(json!({"degree": 2, "interactions": true, "basis": ["log", "sqrt"]})),
    );
    assert_eq!(
        list_feature_names(&encoded)[3..],
        ["b^2", "a^2", "log(a)", "sqrt(a)", "a*b", "a*sex=m", "b*sex=m"]
    );
    assert_close(&read_named_column(&encoded, "a^2"), &[9.0, 0.0, 25.0, 4.0]);
    assert_close(&read_named_column(&encoded, "sqrt(a)"), &[1.0, 2.0, 3.0, 2.0_f64.sqrt()]);
    assert_close(&read_named_column(&encoded, "a*b"), &[6.0, 0.0, 0.0, -6.0]);
    assert_close(&read_named_column(&encoded, "a*sex=m"), &[1.5, 0.0, 2.5, 1.0]);
}

#[test]
fn binary_column_gets_no_basis_terms() {
    let table = create_table([create_numbers("a", &[1.0, 2.0, 2.0, 1.0])]);
    let encoded = encode_all(&table, &parse_options(json!({"degree": 3, "basis": ["log", "spline"]})));
    assert_eq!(list_feature_names(&encoded), ["a"]);
}

#[test]
fn per_person_terms_are_centred_and_use_parent_scale() {
    let table = create_table([
        create_numbers("days", &[0.0, 1.0, 5.0, 6.0, 3.0, 3.0]),
        create_numbers("other", &[1.0, 5.0, 2.0, 2.0, 8.0, 0.0]),
        create_labels("user", &["17", "2", "17", "2", "9", ""]),
    ]);
    let encoded = encode_all(&table, &parse_options(json!({"per": "user", "per_features": ["days"]})));
    let expected_names = ["user=2", "user=9", "user=17", "days@user=2", "days@user=17"];
    assert_eq!(list_feature_names(&encoded)[2..], expected_names);
    assert_eq!(read_named_column(&encoded, "user=17"), [1.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    assert_close(&read_named_column(&encoded, "days@user=17"), &[-3.0, 0.0, 2.0, 0.0, 0.0, 0.0]);
    assert_eq!((encoded.features[2].scale, encoded.features[6].scale), (Scale::Raw, Scale::LikeColumn(0)));
    assert!((2..7).all(|feature| encoded.encoder.get_origin(feature) == Origin::Personal));
}

#[test]
fn per_person_copy_equals_parent_times_indicator() {
    let table = generate_mixed_table(0..80);
    let encoded = encode_all(&table, &create_full_options());
    let mut copy_count = 0;
    for (name, feature) in list_feature_names(&encoded).iter().zip(&encoded.features) {
        let Scale::LikeColumn(parent) = feature.scale else { continue };
        let (parent_name, person) = name.split_once('@').unwrap();
        assert_eq!(encoded.encoder.column_name(parent), parent_name);
        let parent = read_column(&encoded.matrix, parent);
        let centre = if name.starts_with("note:") { 0.0 } else { parent.iter().sum::<f64>() / 80.0 };
        let expected: Vec<_> = parent
            .iter()
            .zip(read_named_column(&encoded, person))
            .map(|(x, indicator)| indicator * (x - centre))
            .collect();
        assert_close(&read_column(&encoded.matrix, feature.columns.start), &expected);
        copy_count += 1;
    }
    assert!(copy_count > 60);
}

#[test]
fn built_terms_are_shift_invariant() {
    let original = generate_mixed_table(0..60);
    let mut shifted = generate_mixed_table(0..60);
    let Values::Numbers(values) = &mut shifted.columns[1].values else { panic!("it holds numbers") };
    *values = values.iter().map(|value| value - 1_000.0).collect();
    let original = encode_all(&original, &create_full_options());
    let shifted = encode_all(&shifted, &create_full_options());
    assert_eq!(list_column_names(&original), list_column_names(&shifted));
    for (column, _) in list_column_names(&original).iter().enumerate().filter(|(_, name)| *name != "gapped") {
        assert_close(&read_column(&shifted.matrix, column), &read_column(&original.matrix, column));
    }
}

#[test]
fn interactions_over_limit_are_rejected() {
    let create_wide_table = |column_count: usize, row_count: u32| {
        let values = Vec::from_iter((0..row_count).map(f64::from));
        create_table(Vec::from_iter(
            (0..column_count).map(|index| create_numbers(&format!("x{index}"), &values)),
        ))
    };
    let interactions = parse_options(json!({"interactions": true}));
    assert!(
        expect_error(&create_wide_table(4_000, 3), &interactions, &Scope::default())
            .contains("7998000 features")
    );
    assert!(
        expect_error(&create_wide_table(500, 5_000), &interactions, &Scope::default())
            .contains("623750000 values")
    );
}

#[test]
fn built_name_colliding_with_column_is_rejected() {
    let table =
        create_table([create_numbers("a", &[1.0, 2.0, 4.0]), create_numbers("a^2", &[1.0, 4.0, 16.0])]);
    assert!(
        expect_error(&table, &parse_options(json!({"degree": 2})), &Scope::default())
            .contains("\"a^2\" names both")
    );
}
