//! Anything that needs a disabled Cargo feature is an error. Run with
//! `cargo test -p sparsel --no-default-features --test without_features`.

#![cfg(not(feature = "text"))]

use serde_json::json;
use sparsel::{Column, Error, Model, Options, Table, Values};

#[test]
fn text_option_error_names_missing_feature() {
    let error = Options::builder().text(["review"]).check().unwrap_err();
    assert!(matches!(error, Error::MissingFeature("text")) && error.to_string().contains("\"text\""));
}

#[test]
fn text_model_fails_to_load_and_predict() {
    let file = json!({
        "format": 1,
        "target": {"name": "stars", "family": "gaussian", "classes": [], "log": false, "offset": null},
        "missing": [],
        "intercepts": [3.0],
        "inputs": [{"name": "review", "holds": {"phrases": ["good"]}}],
        "features": [{"name": "review:good", "of": {"input": 0, "item": 0}, "shape": "value", "coefficients": [[1.0]]}],
    });
    assert!(matches!(Model::from_json(&file.to_string()), Err(Error::MissingFeature("text"))));

    let model: Model = serde_json::from_value(file).unwrap();
    let reviews = Column::new("review", Values::Text([Some("good")].into_iter().collect()));
    let table = Table::with_rows("reviews", 1, vec![reviews]).unwrap();
    assert!(matches!(model.predict(&table), Err(Error::MissingFeature("text"))));
}
