//! Predicting, transforming, saving and loading.

use std::fs;

use serde_json::{Value, json};
use sparsel::Family;
use sparsel::encode::Array;
use sparsel::model::{Model, Target, write_atomically};
use sparsel_core::{Data, Fit, Observations};
use sparsel_table::ReadOptions;

use super::*;

fn create_target(family: Family, classes: &[&str]) -> Target {
    Target {
        name: "y".to_owned(),
        family,
        classes: to_strings(classes),
        log: false,
        offset: None,
        exposure: false,
    }
}

/// A model with intercepts of 1, whose coefficients are given by response and column name.
fn build_model(encoded: &Encoded, target: Target, mut coefficient: impl FnMut(usize, &str) -> f64) -> Model {
    let names = list_column_names(encoded);
    let response_count = target.loss().properties().response_count;
    let terms = |response| {
        (0..)
            .zip(&names)
            .map(|(index, name)| (index, coefficient(response, name)))
            .filter(|term| term.1 != 0.0)
            .collect()
    };
    let fit =
        Fit { intercepts: vec![1.0; response_count], coefficients: (0..response_count).map(terms).collect() };
    let rows: Vec<_> = (0..encoded.matrix.row_count() as u32).collect();
    let matrix = encoded.matrix.clone();
    let observations = Observations { matrix, target: vec![0.0; rows.len()], weights: None, offset: None };
    let data = Data::new(observations, encoded.features.clone(), target.loss(), &rows, None);
    Model::new(&encoded.encoder, &data.design(&rows).unwrap(), &fit, target, &to_strings(&["-999"]))
}

fn build_model_from_terms(
    table: &Table,
    options: &FeatureOptions,
    target: Target,
    coefficients: &[(&str, f64)],
) -> Model {
    let find = |_, name: &str| coefficients.iter().find(|term| term.0 == name).map_or(0.0, |term| term.1);
    build_model(&encode_all(table, options), target, find)
}

fn create_house_table() -> Table {
    create_table([
        create_numbers("area", &[1.0, 2.0, 3.0, 6.0]),
        create_numbers("unused", &[1.0, 0.0, 0.0, 2.0]),
        create_labels("town", &["York", "=1+1", "York", "=1+1"]),
    ])
}

fn build_house_model(target: Target) -> Model {
    build_model_from_terms(
        &create_house_table(),
        &FeatureOptions::default(),
        target,
        &[("area", 2.0), ("town=York", 0.5), ("town==1+1", -0.5)],
    )
}

fn with_file<T>(text: &str, action: impl FnOnce(&std::path::Path) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("new.csv"), text).unwrap();
    action(&directory.path().join("new.csv"))
}

fn predict_csv(model: &Model, text: &str, carry: &[&str]) -> sparsel::Result<(String, Vec<String>)> {
    let mut output = Vec::new();
    let notices = with_file(text, |path| {
        model.write_predictions(path, &ReadOptions::default(), &to_strings(carry), &mut output)
    })?;
    Ok((String::from_utf8(output).unwrap(), notices))
}

#[test]
fn random_models_match_encoded_columns_and_round_trip() {
    let table = generate_mixed_table(0..80);
    for seed in 0..20 {
        let encoded =
            encode_all(&table, &FeatureOptions { split_levels: seed % 2 == 0, ..create_full_options() });
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut expected = vec![1.0; 80];
        let mut column = 0..;
        let model = build_model(&encoded, create_target(Family::Gaussian, &[]), |_, _| {
            let coefficient = if rng.random_bool(0.15) { rng.random_range(-1e-3..1e-3) } else { 0.0 };
            let values = read_column(&encoded.matrix, column.next().unwrap());
            for (sum, x) in expected.iter_mut().zip(values) {
                *sum += coefficient * x;
            }
            coefficient
        });
        assert_close(&model.predict(&table).unwrap().values, &expected);
        assert_eq!(Model::from_json(&model.to_json()).unwrap(), model);
    }
}

#[test]
fn model_stores_only_required_inputs() {
    let model = build_model_from_terms(
        &generate_mixed_table(0..80),
        &create_full_options(),
        create_target(Family::Gaussian, &[]),
        &[("note:not good", 1.0)],
    );
    let stored: Value = serde_json::from_str(&model.to_json()).unwrap();
    assert_eq!(stored["inputs"], json!([{"name": "note", "holds": {"phrases": ["not good"]}}]));
    let new_rows = create_table([create_labels("note", &["Not good, NOT good", "good not", ""])]);
    assert_eq!(model.predict(&new_rows).unwrap().values, [3.0, 1.0, 1.0]);
}

#[test]
fn prediction_matches_columns_by_name_and_reports_unseen_values() {
    let model = build_house_model(create_target(Family::Gaussian, &[]));
    let text = "TOWN,junk,id,Area\nyork,1,007,1\nHull,2,008,2\nYork,oops,009,-999\n";
    let (csv, notices) = predict_csv(&model, text, &["id"]).unwrap();
    assert_eq!(csv, "id,prediction\n007,3.5\n008,5\n009,7.5\n");
    for expected in
        ["\"area\" has a missing value in 1 row", "\"town\" has a level not seen in training in 1 row"]
    {
        assert!(notices.iter().any(|notice| notice.contains(expected)), "{notices:?}");
    }
    assert!(predict_csv(&model, "area,city\n1,York\n", &[]).unwrap_err().to_string().contains("\"town\""));
}

#[test]
fn unseen_person_gets_shared_model() {
    let options = parse_options(json!({"per": "town"}));
    let coefficients = [("area", 2.0), ("town=York", 5.0), ("area@town=York", 1.0)];
    let model = build_model_from_terms(
        &create_house_table(),
        &options,
        create_target(Family::Gaussian, &[]),
        &coefficients,
    );
    let (csv, notices) = predict_csv(&model, "area,town\n4,York\n4,Hull\n4,=1+1\n", &[]).unwrap();
    assert_eq!(csv, "prediction\n15\n9\n9\n");
    assert!(matches!(&notices[..], [only] if only.contains("person not seen in training in 1 row")));
}

#[test]
fn intercept_only_model_predicts_every_row() {
    let model = build_model_from_terms(
        &create_house_table(),
        &FeatureOptions::default(),
        create_target(Family::Gaussian, &[]),
        &[],
    );
    assert_eq!(predict_csv(&model, "a,b\n1,2\n3,4\n", &[]).unwrap().0, "prediction\n1\n1\n");
}

#[test]
fn predictions_apply_inverse_link() {
    let eta: [f64; 4] = [3.5, 4.5, 7.5, 12.5];
    let predict = |target| build_house_model(target).predict(&create_house_table()).unwrap();
    assert_close(
        &predict(Target { log: true, ..create_target(Family::Gaussian, &[]) }).values,
        &eta.map(f64::exp),
    );
    let with_offset = Target { offset: Some("unused".to_owned()), ..create_target(Family::Poisson, &[]) };
    assert_close(&predict(with_offset).values, &[4.5, 4.5, 7.5, 14.5].map(f64::exp));

    let binomial = predict(create_target(Family::Binomial, &["no", "yes"]));
    assert_close(&binomial.probabilities[1], &eta.map(|eta| 1.0 / (1.0 + (-eta).exp())));
    assert_eq!(binomial.labels, [1; 4]);

    let table = create_house_table();
    let classes = create_target(Family::Multinomial, &["a", "b", "c"]);
    let coefficient = |class, name: &str| if name == "unused" { [0.0, 1.0, -1.0][class] } else { 0.0 };
    let multinomial = build_model(&encode_all(&table, &FeatureOptions::default()), classes, coefficient);
    let multinomial = multinomial.predict(&table).unwrap();
    assert_close(
        &multinomial.probabilities[0],
        &[1.0, 0.0, 0.0, 2.0].map(|x: f64| 1.0 / (1.0 + x.exp() + (-x).exp())),
    );
    assert_eq!(multinomial.labels, [1, 0, 0, 1]);
}

#[test]
fn prediction_error_names_the_line() {
    let model =
        build_house_model(Target { offset: Some("time".to_owned()), ..create_target(Family::Poisson, &[]) });
    for (row, expected) in
        [("1,York,", "line 3 has no offset"), ("1e9,York,0", "line 3 is so far"), ("big,York,0", "line 3")]
    {
        let message =
            predict_csv(&model, &format!("area,town,time\n1,York,0\n{row}\n"), &[]).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn csv_output_escapes_formulas() {
    let classifier = build_house_model(create_target(Family::Binomial, &["-1", "@SUM(A1)"]));
    let (csv, _) = predict_csv(&classifier, "area,town\n9,York\n-9,York\n", &[]).unwrap();
    let labels: Vec<_> = csv.lines().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(labels, ["prediction", "'@SUM(A1)", "-1"]);

    let mut output = Vec::new();
    let text = "town,area,unused\n=1+1,-2.5,0\nHull\u{1b}[0m,,0\n";
    let notices =
        with_file(text, |path| classifier.write_transformed(path, &ReadOptions::default(), &[], &mut output));
    assert_eq!(String::from_utf8(output).unwrap(), "area,town\n-2.5,'=1+1\n,Hull\\u{1b}[0m\n");
    assert!(notices.unwrap().is_empty());
}

#[test]
fn carried_and_selected_column_is_written_once() {
    let model = build_house_model(create_target(Family::Gaussian, &[]));
    let mut output = Vec::new();
    let carry = to_strings(&["id", "AREA"]);
    with_file("town,area,id\nYork,,7\nHull,2,8\n", |path| {
        model.write_transformed(path, &ReadOptions::default(), &carry, &mut output)
    })
    .unwrap();
    assert_eq!(String::from_utf8(output).unwrap(), "id,area,town\n7,,York\n8,2,Hull\n");
}

#[test]
fn transform_builds_the_selected_features() {
    let table = generate_mixed_table(0..40);
    let coefficients = [("gapped", 1.0), ("note:bad", 1.0), ("log(amount)", 1.0)];
    let model = build_model_from_terms(
        &table,
        &create_full_options(),
        create_target(Family::Gaussian, &[]),
        &coefficients,
    );
    let columns = model.transform(&table).unwrap().columns;
    assert_eq!(
        Vec::from_iter(columns.iter().map(|column| &column.name)),
        ["gapped", "note:bad", "log(amount)"]
    );
    assert_eq!(columns[0].count_missing(), table.columns[1].count_missing());
    assert_eq!(
        columns[2].values,
        Values::Numbers(read_named_column(&encode_all(&table, &create_full_options()), "log(amount)").into())
    );
}

/// Replaces or removes one value somewhere in `value`.
fn corrupt_value(value: &mut Value, rng: &mut ChaCha8Rng) {
    let should_recurse = rng.random_bool(0.9);
    match value {
        Value::Array(items) if !items.is_empty() => {
            let index = rng.random_range(0..items.len());
            if should_recurse { corrupt_value(&mut items[index], rng) } else { drop(items.remove(index)) }
        }
        Value::Object(fields) if should_recurse => {
            let index = rng.random_range(0..fields.len());
            corrupt_value(fields.values_mut().nth(index).unwrap(), rng);
        }
        _ => {
            let replacements = json!([
                0,
                1,
                2,
                5,
                -1,
                4e9,
                1e308,
                null,
                "",
                " a  b",
                "value",
                "gapped",
                "category",
                "text",
                []
            ]);
            *value = replacements[rng.random_range(0..15)].clone();
        }
    }
}

#[test]
fn corrupt_model_file_never_panics() {
    let table = generate_mixed_table(0..40);
    let mut column = 0..;
    let coefficient = |_, name: &str| {
        if column.next().unwrap() % 9 == 0 || !name.contains(['@', ':']) { 1e-9 } else { 0.0 }
    };
    let text = build_model(
        &encode_all(&table, &create_full_options()),
        create_target(Family::Binomial, &["a", "b"]),
        coefficient,
    )
    .to_json();
    let intact: Value = serde_json::from_str(&text).unwrap();
    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let mut loaded_count = 0;
    for _ in 0..3_000 {
        let mut value = intact.clone();
        corrupt_value(
            &mut value[["features", "features", "inputs", "target", "intercepts"][rng.random_range(0..5)]],
            &mut rng,
        );
        let result = Model::from_json(&value.to_string()).inspect(|_| loaded_count += 1).and_then(|model| {
            model.transform(&table)?;
            model.predict(&table)
        });
        match result {
            Ok(predictions) => {
                assert!(predictions.probabilities.iter().flatten().all(|p| (0.0..=1.0).contains(p)))
            }
            Err(error) => assert!(error.is_bad_input()),
        }
    }
    assert!((100..2_000).contains(&loaded_count), "{loaded_count}");
    assert!(Model::from_json(&text[..text.len() / 2]).unwrap_err().to_string().contains("corrupt"));
    assert!(Model::from_json(r#"{"format": 3}"#).unwrap_err().to_string().contains("upgrade"));
}

#[cfg(unix)]
#[test]
fn atomic_write_follows_links_keeps_permissions_and_removes_temporary_file() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    with_file("old", |path| {
        let link = path.with_file_name("link");
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
        symlink(path, &link).unwrap();
        write_atomically(&link, b"new").unwrap();
        assert_eq!(fs::read(path).unwrap(), b"new");
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(write_atomically(path.with_file_name("no/such"), b"").unwrap_err().is_bad_input());
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 2);
    });
}

#[test]
fn array_model_imputes_training_mean() {
    let dense = Array::row_major(4, 2, &[1.0, 0.0, 0.0, 0.0, 5.0, 3.0, 2.0, 9.0]).unwrap();
    let sparse = Array::csc(4, 2, vec![0, 3, 5], &[0, 2, 3, 2, 3], &[1.0, 5.0, 2.0, 3.0, 9.0]).unwrap();
    for array in [&dense, &sparse] {
        let encoded =
            encode(array, &[1.0; 4], &FeatureOptions::default(), &Scope::default(), &Unwatched).unwrap();
        let model =
            build_model(&encoded, create_target(Family::Gaussian, &[]), |_, name| f64::from(name == "x1"));
        assert_eq!(
            model.predict(&create_table([create_numbers("x1", &[f64::NAN, 7.0])])).unwrap().values,
            [4.0, 8.0]
        );
    }
}

fn build_exact_labels(name: &str, cells: &[&str]) -> Column {
    Column { has_exact_labels: true, ..create_labels(name, cells) }
}

#[test]
fn exact_labels_stay_distinct_in_saved_model() {
    let training = create_table([build_exact_labels("version", &["1.2", "1.20", "NA", "1.3", ""].repeat(2))]);
    let coefficients = [
        ("version=1.2", 1.0),
        ("version=1.20", 2.0),
        ("version=NA", 3.0),
        ("version=1.3", 4.0),
        ("version=(missing)", 5.0),
    ];
    let json = build_model_from_terms(
        &training,
        &FeatureOptions::default(),
        create_target(Family::Gaussian, &[]),
        &coefficients,
    )
    .to_json();
    assert!(json.contains(r#""format": 2"#));
    let model = Model::from_json(&json).unwrap();

    let rows = create_table([build_exact_labels("version", &["1.20", "1.2", "NA", "1.30", "null"])]);
    assert_eq!(model.predict(&rows).unwrap().values, [3.0, 2.0, 4.0, 1.0, 1.0]);
    // A text file has no exact labels, so another spelling matches where only one level fits it.
    let (output, _) =
        predict_csv(&model, "version,n\n1.20,0\n1.2,0\nNA,0\n1.30,0\nnull,0\n1.200,0\n", &[]).unwrap();
    assert_eq!(output, "prediction\n3\n2\n4\n5\n6\n1\n");
}

#[test]
fn format_1_model_matches_exact_labels_by_key() {
    let training = create_table([create_labels("town", &["York", "7", ""].repeat(2))]);
    let coefficients = [("town=York", 1.0), ("town=7", 2.0), ("town=(missing)", 3.0)];
    let model = build_model_from_terms(
        &training,
        &FeatureOptions::default(),
        create_target(Family::Gaussian, &[]),
        &coefficients,
    );
    assert!(model.to_json().contains(r#""format": 1"#));
    let rows = create_table([build_exact_labels("town", &["YORK", "07.0", "NA"])]);
    assert_eq!(model.predict(&rows).unwrap().values, [2.0, 3.0, 4.0]);
}

#[test]
fn each_record_gets_one_output_row() {
    let model = build_house_model(create_target(Family::Gaussian, &[]));
    let text = "area,town\n1,York\n\n,\n2,York\n,\n";
    assert_eq!(predict_csv(&model, text, &[]).unwrap().0, "prediction\n3.5\n7\n5.5\n");
    let mut output = Vec::new();
    with_file(text, |path| model.write_transformed(path, &ReadOptions::default(), &[], &mut output)).unwrap();
    assert_eq!(str::from_utf8(&output).unwrap(), "area,town\n1,York\n,\n2,York\n");
}

#[test]
fn svmlight_query_id_is_feature_only_on_request() {
    let text = "1 qid:3 1:2\n2 qid:3 1:4\n4 qid:8 1:5\n3 qid:8 1:1\n";
    let table = with_file(text, |path| sparsel_table::read(path, &ReadOptions::default())).unwrap();
    let list_features = |features: &[&str]| {
        let scope =
            Scope { reserved: to_strings(&["target"]), features: to_strings(features), ..Scope::default() };
        list_feature_names(
            &encode(&table, &[1.0; 4], &FeatureOptions::default(), &scope, &Unwatched).unwrap(),
        )
    };
    assert_eq!(list_features(&[]), ["x1"]);
    assert_eq!(list_features(&["qid"]), ["qid"]);
}

#[test]
fn one_based_svmlight_model_rejects_renumbered_array() {
    let training =
        with_file("1 1:2 2:1\n2 1:4\n4 2:5\n", |path| sparsel_table::read(path, &ReadOptions::default()));
    let model = build_model_from_terms(
        &training.unwrap(),
        &FeatureOptions::default(),
        create_target(Family::Gaussian, &[]),
        &[("x1", 2.0)],
    );
    let model = Model::from_json(&model.to_json()).unwrap();
    let transform = |row: &[f64]| model.transform(&Array::row_major(1, row.len(), row).unwrap());
    assert_eq!(transform(&[0.0, 4.0, 1.0]).unwrap().columns, [create_numbers("x1", &[4.0])]);
    for renumbered in [&[0.0, 5.0][..], &[2.0, 1.0, 0.0]] {
        assert!(transform(renumbered).unwrap_err().to_string().contains("zero_based=True, n_features=3"));
    }
}
