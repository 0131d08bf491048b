//! Any model file is either rejected, or round-trips through JSON and predicts and transforms without a panic.

#![no_main]

use sparsel::Model;
use sparsel::table::ReadOptions;
use sparsel_fuzz::{assert_printable, ignore_bad_input, use_one_thread};

const DATA_PATH: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/sparsel/tests/encoding/format-1/rows.csv");

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |text: &str| {
    let Some(model) = ignore_bad_input(Model::from_json(text)) else { return };
    assert_eq!(Model::from_json(&model.to_json()).unwrap(), model);
    let options = ReadOptions::default();
    let mut output = Vec::new();
    let prediction_notices = ignore_bad_input(model.write_predictions(DATA_PATH, &options, &[], &mut output));
    let transform_notices = ignore_bad_input(model.write_transformed(DATA_PATH, &options, &[], &mut output));
    assert_printable(&String::from_utf8(output).unwrap());
    assert_printable(&prediction_notices.into_iter().chain(transform_notices).flatten().collect::<String>());
});
