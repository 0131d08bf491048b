//! The encoding of each kind of column.

use serde_json::json;
use sparsel::encode::{Treatment, decide_columns, list_category_hints};
use sparsel_core::Scale;

use super::*;

#[test]
fn complete_numbers_are_borrowed() {
    let table = create_table([create_numbers("a", &[1.0, 2.0, 4.0])]);
    let encoded = encode_all(&table, &FeatureOptions::default());
    let (sparsel_core::Column::Dense(borrowed), Values::Numbers(original)) =
        (encoded.matrix.column(0), &table.columns[0].values)
    else {
        panic!("numbers are dense");
    };
    assert_eq!(borrowed.as_ptr(), original.as_ptr());
}

#[test]
fn missing_values_get_weighted_mean_and_indicator() {
    let table = create_table([
        create_numbers("a", &[1.0, f64::NAN, 5.0, 100.0]),
        create_numbers("b", &[1.0, 2.0, 7.0, f64::NAN]),
    ]);
    let encoded =
        encode(&table, &[3.0, 1.0, 1.0, 0.0], &FeatureOptions::default(), &Scope::default(), &Unwatched)
            .unwrap();
    assert_eq!(list_column_names(&encoded), ["a=(missing)", "a", "b"]);
    assert_eq!(encoded.features[0].scale, Scale::WithMissingIndicator);
    assert_eq!(read_named_column(&encoded, "a=(missing)"), [0.0, 1.0, 0.0, 0.0]);
    assert_close(&read_named_column(&encoded, "a"), &[1.0, 2.0, 5.0, 100.0]);
    assert_close(&read_named_column(&encoded, "b"), &[1.0, 2.0, 7.0, 2.4]);
}

#[test]
fn category_has_one_indicator_per_training_level() {
    let table = create_table([create_labels(
        "town",
        &["york", "Bath", "York", "", "York", "Bath", "Hull", "york", "york"],
    )]);
    let training = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0];
    let encoded =
        encode(&table, &training, &FeatureOptions::default(), &Scope::default(), &Unwatched).unwrap();
    assert_eq!(list_column_names(&encoded), ["town=Bath", "town=York", "town=(missing)"]);
    assert_eq!(read_named_column(&encoded, "town=York"), [1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0]);
    assert_eq!((encoded.features[0].scale, encoded.features[0].min_count), (Scale::Levels, 2));

    let split = encode(
        &table,
        &training,
        &parse_options(json!({"split_levels": true})),
        &Scope::default(),
        &Unwatched,
    )
    .unwrap();
    assert_eq!(list_feature_names(&split), ["town=Bath", "town=York"]);
    assert_eq!(read_named_column(&split, "town=York"), read_named_column(&encoded, "town=York"));
}

fn create_edge_case_table() -> Table {
    let column = |name, value: fn(f64) -> f64| {
        create_numbers(name, &Vec::from_iter((0..40).map(f64::from).map(value)))
    };
    create_table([
        column("id", |row| row),
        column("area", |row| row),
        column("shop_id", |row| row % 4.0),
        column("same", |_| 1e9),
        column("tiny", |row| 1e-12 * row),
        column("offset", |row| 1e9 + row % 2.0),
        column("blank", |_| f64::NAN),
        column("zip", |row| 98_001.0 + row % 3.0),
        create_labels("name", &Vec::from_iter((0..40).map(|row| format!("person {row}")))),
    ])
}

#[test]
fn identifiers_constants_and_names_are_set_aside() {
    use Treatment::{Category, Number, SetAside};
    let decisions =
        decide_columns(&create_edge_case_table(), &FeatureOptions::default(), &Scope::default()).unwrap();
    let treatments: Vec<_> = decisions.iter().map(|decision| decision.treatment).collect();
    assert_eq!(
        treatments,
        [SetAside, Number, Number, SetAside, Number, Number, SetAside, Category, SetAside]
    );
    assert!(decisions[8].reason.contains("--text"));
}

#[test]
fn requested_column_is_not_set_aside() {
    let table = create_edge_case_table();
    let scope = Scope { features: to_strings(&["ID", "name"]), ..Scope::default() };
    let encoded = encode(&table, &[1.0; 40], &FeatureOptions::default(), &scope, &Unwatched).unwrap();
    assert_eq!(list_feature_names(&encoded), ["id", "name"]);
    assert!(encoded.encoder.list_set_aside().is_empty());
}

#[test]
fn columns_and_built_features_can_be_kept_and_weighted() {
    let table = generate_mixed_table(0..60);
    let scope = Scope {
        keep: to_strings(&["Town", "amount^2"]),
        penalty_factors: vec![("note:good".to_owned(), 3.0)],
        ..Scope::default()
    };
    let encoded = encode(&table, &[1.0; 60], &create_full_options(), &scope, &Unwatched).unwrap();
    let filter_names = |predicate: fn(&sparsel_core::Feature) -> bool| -> Vec<_> {
        let all = list_feature_names(&encoded).into_iter().zip(&encoded.features);
        all.filter(|(_, feature)| predicate(feature)).map(|(name, _)| name).collect()
    };
    assert_eq!(filter_names(|feature| feature.is_kept), ["town", "amount^2"]);
    assert_eq!(filter_names(|feature| feature.penalty_factor == 3.0), ["note:good"]);
}

#[test]
fn invalid_options_are_named_in_error() {
    let table = create_edge_case_table();
    let default_scope = Scope::default();
    let reserved = Scope { reserved: to_strings(&["area"]), ..Scope::default() };
    let keep = |name| Scope { keep: to_strings(&[name]), ..Scope::default() };
    for (json, scope, expected) in [
        (json!({"ngrams": 2}), &default_scope, "--text"),
        (json!({"degree": 11}), &default_scope, "--degree"),
        (json!({"min_count": 0}), &default_scope, "--min-count"),
        (json!({"per_features": ["area"]}), &default_scope, "--per"),
        (json!({"text": ["nme"]}), &default_scope, "nearest name is \"name\""),
        (json!({"text": ["name"], "categorical": ["name"]}), &default_scope, "choose one"),
        (json!({"per": "area"}), &reserved, "target"),
        (json!({}), &keep("aera"), "nearest name is \"area\""),
        (json!({}), &keep("blank"), "empty"),
    ] {
        let message = expect_error(&table, &parse_options(json), scope);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn names_and_precedence_ignore_column_order() {
    let rank_features = |table: &Table| {
        let encoded = encode_all(table, &create_full_options());
        let mut ranked: Vec<_> =
            encoded.features.iter().map(|f| f.precedence).zip(list_feature_names(&encoded)).collect();
        ranked.sort();
        ranked
    };
    let forward = generate_mixed_table(0..60);
    let backward = create_table(Vec::from_iter(forward.columns.iter().rev().cloned()));
    assert_eq!(rank_features(&forward), rank_features(&backward));
}

#[test]
fn held_out_rows_do_not_affect_encoding() {
    let training: Vec<_> = (0..90).map(|row| f64::from(row < 60)).collect();
    let first = generate_mixed_table(0..90);
    let mut second = generate_mixed_table((0..60).chain(500..530));
    let Values::Numbers(amounts) = &mut second.columns[0].values else { panic!("amounts are numbers") };
    *amounts = [&amounts[..88], &[-1e6, f64::NAN]].concat().into();
    let [first, second] = [&first, &second].map(|table| {
        encode(table, &training, &create_full_options(), &Scope::default(), &Unwatched).unwrap()
    });
    assert_eq!(serde_json::to_value(&first.encoder).unwrap(), serde_json::to_value(&second.encoder).unwrap());
    assert_eq!(first.features, second.features);
    for column in 0..first.matrix.column_count() {
        assert_eq!(read_column(&first.matrix, column)[..60], read_column(&second.matrix, column)[..60]);
        assert!(read_column(&second.matrix, column).iter().all(|value| value.is_finite()));
    }
}

#[test]
fn low_cardinality_column_with_nonlinear_effect_gets_hint() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut draw = |count: u32| Vec::from_iter((0..2_000).map(|_| f64::from(rng.random_range(0..count))));
    let hours = draw(24);
    let rooms = draw(6);
    let noise = draw(30);
    let target: Vec<_> = hours.iter().zip(&rooms).map(|(hour, rooms)| (hour - 12.0).abs() + rooms).collect();
    let table = create_table([
        create_numbers("hour", &hours),
        create_numbers("rooms", &rooms),
        create_numbers("noise", &noise),
    ]);
    let encoded = encode_all(&table, &FeatureOptions::default());
    let hints = list_category_hints(&table, &encoded.encoder, &target, &[1.0; 2_000]);
    assert!(matches!(&hints[..], [hint] if hint.contains("\"hour\"")), "{hints:?}");
}
