//! Each subcommand on valid input.

use std::fs::File;

use serde_json::json;

use crate::{TestDirectory, assert_contains_all, check_exit_status, generate_houses};

#[test]
fn select_prints_results_to_stdout_and_notices_to_stderr() {
    let directory = TestDirectory::new();
    directory.write("houses.csv", &(generate_houses(120) + "120,80,1,Ames,\n"));
    let (stdout, stderr) = directory.run("select houses.csv --target price", 0);
    assert_contains_all(&stdout, &["selects 2 of 3 features", "area", "Bern +", "Set aside", "identifier"]);
    assert!(stderr.starts_with("note: left out 1 row without a value of \"price\"\n"), "{stderr}");
    let json = directory.run_json("select houses.csv --target price");
    assert_eq!((&json["selected"], &json["rows"]), (&json!(["area", "town"]), &json!(120)));
}

#[test]
fn stdin_and_file_give_identical_output() {
    let directory = TestDirectory::new();
    let file = File::open(directory.0.path().join("houses.csv")).unwrap();
    let piped = directory.build_command("select - --target price").stdin(file).output().unwrap();
    assert_eq!(check_exit_status(piped, 0), directory.run("select houses.csv --target price", 0));
}

#[test]
fn saved_model_predicts_and_transforms() {
    let directory = TestDirectory::new();
    directory.run("select houses.csv --target price --refit --model model.json", 0);
    directory.write("new.csv", "town,Area,street\nBern,100,Aarweg\nOslo,100,Storgata\n");
    let (stdout, stderr) = directory.run("predict model.json new.csv --carry street", 0);
    let rows: Vec<Vec<&str>> = stdout.lines().map(|line| line.split(',').collect()).collect();
    let column_index = rows[0].iter().position(|name| *name == "prediction").unwrap();
    assert!(
        (rows[1][column_index].parse::<f64>().unwrap() - 342.0).abs() < 2.0 && rows[2].contains(&"Storgata"),
        "{stdout}"
    );
    assert_contains_all(&stderr, &["note:", "town"]);
    let header = directory.run("transform model.json houses.csv", 0).0.lines().next().unwrap().to_owned();
    assert!(header.contains("area") && header.contains("town") && !header.contains("floor"), "{header}");
}

#[test]
fn invalid_values_in_ignored_column_are_not_parsed() {
    let directory = TestDirectory::new();
    directory.write("houses.csv", &(generate_houses(120) + "120,80,ground,Ames,240\n"));
    assert_contains_all(
        &directory.run("select houses.csv --target price", 2).1,
        &["line 122", "floor", "ground"],
    );
    for column_option in ["--ignore floor", "--features area,town"] {
        assert_eq!(
            directory.run_json(&format!("select houses.csv --target price {column_option}"))["rows"],
            121
        );
    }
}

#[test]
fn column_list_accepts_escaped_comma() {
    let directory = TestDirectory::new();
    directory.write("houses.csv", &generate_houses(120).replace("area", "\"area,m2\""));
    assert_contains_all(&directory.run("select houses.csv --target price --features area,m2", 2).1, &["\\,"]);
    assert_eq!(
        directory.run_json("select houses.csv --target price --features floor,area\\,m2")["selected"][0],
        "area,m2"
    );
}

#[test]
fn inspect_reports_each_column_treatment() {
    let directory = TestDirectory::new();
    assert_contains_all(&directory.run("inspect houses.csv", 0).0, &["120 rows", "set aside", "category"]);
    let json = directory.run_json("inspect houses.csv --target price --categorical floor");
    let treatments =
        Vec::from_iter(json["columns"].as_array().unwrap().iter().map(|column| &column["treatment"]));
    assert_eq!(json!(treatments), json!(["set_aside", "number", "category", "category", null]));
}

#[test]
fn compare_runs_requested_methods() {
    let json = TestDirectory::new().run_json("compare houses.csv --target price --methods lasso,forward");
    assert_eq!(json["methods"].as_array().unwrap().len(), 2);
    assert_eq!(json["agreement"]["area"].as_array().unwrap().len(), 2);
}

#[test]
fn help_has_headings_and_completions_include_options() {
    let directory = TestDirectory::new();
    assert_contains_all(
        &directory.run("select --help", 0).0,
        &["Held-out rows:", "Reading the file:", "Examples:"],
    );
    for command in ["compare", "predict", "transform", "inspect", "completions"] {
        assert_contains_all(&directory.run(&format!("{command} --help"), 0).0, &["Examples:"]);
    }
    assert_contains_all(&directory.run("", 2).1, &["select", "Examples:"]);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_contains_all(&directory.run(&format!("completions {shell}"), 0).0, &["fold-column"]);
    }
}

#[test]
fn every_select_option_is_documented() {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/command.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    let help = TestDirectory::new().run("select -h", 0).0;
    let flags = help.split_whitespace().filter(|word| word.starts_with("--") && *word != "--help");
    for flag in flags.map(|flag| flag.trim_end_matches(|c: char| !c.is_alphanumeric())) {
        assert!(manual.contains(&format!("`{flag}")), "{flag} is not in docs/command.md");
    }
}

#[test]
fn predict_notes_medians_unless_mean_is_requested() {
    let directory = TestDirectory::new();
    let json = directory.run_json("select houses.csv --target price --log-target --model model.json");
    let parse_first_prediction = |csv: &str| csv.lines().nth(1).unwrap().parse::<f64>().unwrap();
    let (medians, median_notices) = directory.run("predict model.json houses.csv", 0);
    let (means, mean_notices) = directory.run("predict model.json houses.csv --mean", 0);
    assert!(median_notices.contains("medians") && mean_notices.is_empty(), "{median_notices}{mean_notices}");
    let ratio = parse_first_prediction(&means) / parse_first_prediction(&medians);
    assert!(ratio > 1.0 && (ratio - json["smearing_factor"].as_f64().unwrap()).abs() < 1e-9, "{ratio}");
}
