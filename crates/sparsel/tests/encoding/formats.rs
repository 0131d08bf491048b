//! Model files of every released format. They are never written again: each must keep giving its predictions.

use std::fs;
use std::path::Path;

use sparsel::Model;
use sparsel_table::ReadOptions;

use super::*;

const MODEL_NAMES: [&str; 6] = ["gaussian", "log-target", "people", "binomial", "multinomial", "poisson"];

#[test]
fn format_1_files_reproduce_saved_predictions() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/encoding/format-1");
    for name in MODEL_NAMES {
        let model = Model::load(directory.join(name).with_extension("json")).unwrap();
        let mut actual = Vec::new();
        model
            .write_predictions(directory.join("rows.csv"), &ReadOptions::default(), &[], &mut actual)
            .unwrap();
        let expected = fs::read_to_string(directory.join(name).with_extension("csv")).unwrap();
        let [actual, expected] = [str::from_utf8(&actual).unwrap(), &expected]
            .map(|text| Vec::from_iter(text.lines().flat_map(|line| line.split(','))));
        assert_eq!(actual.len(), expected.len(), "{name}");
        for (actual, expected) in actual.into_iter().zip(expected) {
            match expected.parse() {
                Ok(expected) => assert_close(&[actual.parse().unwrap()], &[expected]),
                Err(_) => assert_eq!(actual, expected, "{name}"),
            }
        }
    }
}

#[test]
fn format_1_fixtures_cover_documented_inputs_and_shapes() {
    let read = |path: &str| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    let files = MODEL_NAMES.map(|name| read(&format!("tests/encoding/format-1/{name}.json"))).concat();
    let page = read("../../docs/model-file.md");
    let tables = &page[page.find("| `holds` |").unwrap()..];
    let first_cells =
        tables.lines().filter_map(|line| line.split('|').nth(1)).filter(|cell| cell.contains('`'));
    let keys = first_cells.flat_map(|cell| cell.split(',')).map(|key| key.trim_matches([' ', '`', '"']));
    for key in keys.chain(["date", "boolean", "poisson", "binomial", "multinomial"]) {
        assert!(files.contains(&format!("\"{key}\"")), "no file has {key}");
    }
}

#[test]
fn documented_example_loads() {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/model-file.md")).unwrap();
    let example = page.split("```").find_map(|block| block.strip_prefix("json")).unwrap();
    let rows =
        create_table([create_numbers("area", &[100.0, f64::NAN]), create_labels("town", &["York", ""])]);
    assert_eq!(Model::from_json(example).unwrap().predict(&rows).unwrap().values, [266.0, 224.75]);
}
