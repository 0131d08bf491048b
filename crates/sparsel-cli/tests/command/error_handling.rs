//! Invalid input, I/O failures and interrupts. None may corrupt a file.

use crate::{TestDirectory, assert_contains_all, check_exit_status, generate_houses};

#[test]
fn invalid_input_exits_2_with_location_and_suggestion() {
    let directory = TestDirectory::new();
    directory.write("infinite.csv", &(generate_houses(120) + "120,inf,1,Ames,240\n"));
    directory.write("empty.csv", "");
    directory.write("corrupt.json", "{\"format\":");
    let cases: &[(&str, &[&str])] = &[
        ("select houses.csv", &["--target"]),
        ("select houses.csv --target prise", &["\"prise\"", "\"price\""]),
        ("select houses.csv --target price --ignore flor", &["\"flor\"", "\"floor\""]),
        ("select houses.csv --target price --method laso", &["lasso"]),
        ("select houses.csv --target price --methd lasso", &["--method"]),
        ("select houses.csv --target price --method forward --refit", &["--refit", "forward"]),
        ("select houses.csv --target price --weights town", &["line 2", "town"]),
        ("select absent.csv --target price", &["absent.csv"]),
        ("select empty.csv --target price", &["empty.csv"]),
        ("select infinite.csv --target price", &["line 122", "area"]),
        ("predict corrupt.json houses.csv", &["corrupt.json"]),
        ("predict houses.csv corrupt.json", &["houses.csv", "model"]),
        ("select houses.csv price", &["--target"]),
        ("select houses.csv --target price --alpha 1", &["--lambda", "--l1-ratio"]),
        ("select houses.csv --target price --report report.pdf", &["report.pdf", ".html"]),
    ];
    for (line, expected_fragments) in cases {
        let (stdout, stderr) = directory.run(line, 2);
        assert!(stdout.is_empty() && stderr.starts_with("error: "), "{line}: {stderr}");
        assert_contains_all(&stderr, expected_fragments);
    }
}

#[test]
fn output_cannot_overwrite_input() {
    let directory = TestDirectory::new();
    std::fs::create_dir(directory.0.path().join("parts")).unwrap();
    directory.write("parts/1.csv", &generate_houses(120));
    for line in [
        "houses.csv --model houses.csv",
        "houses.csv --model parts/../houses.csv",
        "parts --model parts/1.csv",
    ] {
        assert_contains_all(
            &directory.run(&format!("select {line} --target price"), 2).1,
            &["--model", "overwrite the input"],
        );
    }
    assert_contains_all(
        &directory.run("select houses.csv --target price --model absent/model.json", 2).1,
        &["directory"],
    );
    assert_contains_all(
        &directory.run("select parts --target price --model parts/new.json", 2).1,
        &["a part of the input"],
    );
    assert_eq!(
        [directory.read("houses.csv"), directory.read("parts/1.csv")],
        [generate_houses(120), generate_houses(120)]
    );
}

#[test]
fn standard_output_cannot_be_an_input_or_another_output() {
    let directory = TestDirectory::new();
    directory.run("select houses.csv --target price --model model.json", 0);
    let model = directory.read("model.json");
    let data_commands =
        ["select -t price", "compare -t price", "inspect", "predict model.json", "transform model.json"];
    let model_commands = ["select -t price --model model.json", "predict model.json"];
    for (line, name) in data_commands
        .map(|line| (line, "houses.csv"))
        .into_iter()
        .chain(model_commands.map(|line| (line, "model.json")))
    {
        let appended = std::fs::File::options().append(true).open(directory.0.path().join(name)).unwrap();
        let output =
            directory.build_command(&format!("{line} houses.csv")).stdout(appended).output().unwrap();
        assert_contains_all(&check_exit_status(output, 2).1, &["standard output"]);
    }
    assert_eq!([directory.read("houses.csv"), directory.read("model.json")], [generate_houses(120), model]);
}

#[test]
fn swapped_model_and_data_arguments_are_reported() {
    let directory = TestDirectory::new();
    directory.run("select houses.csv --target price --model model.json", 0);
    assert_contains_all(&directory.run("predict houses.csv model.json", 2).1, &["model.json is the model"]);
}

#[test]
fn failed_run_preserves_existing_model() {
    let directory = TestDirectory::new();
    directory.write("model.json", "old");
    directory.run("select houses.csv --target prise --model model.json", 2);
    assert_eq!((directory.read("model.json").as_str(), directory.count_files()), ("old", 2));
}

#[test]
fn closed_pipe_exits_0_and_saves_model() {
    let directory = TestDirectory::new();
    let lines = [
        "select houses.csv --target price --model model.json",
        "predict model.json houses.csv",
        "transform model.json houses.csv",
        "compare houses.csv --target price --methods lasso --json",
        "inspect houses.csv",
        "completions bash",
    ];
    for line in lines {
        let (_, writer) = std::io::pipe().unwrap();
        assert_eq!(
            check_exit_status(directory.build_command(line).stdout(writer).output().unwrap(), 0).1,
            ""
        );
    }
}

#[test]
fn control_characters_are_escaped_on_stdout_and_stderr() {
    let directory = TestDirectory::new();
    directory.write(
        "houses.csv",
        &generate_houses(120).replace("area", "ar\u{1b}[2J\u{9b}ea").replace("Bern", "Be\u{1b}]0;\u{7}rn"),
    );
    let lines = [
        ("select houses.csv --target price --model model.json", 0),
        ("transform model.json houses.csv", 0),
        ("select houses.csv --target town --model classes.json", 0),
        ("predict classes.json houses.csv --carry town", 0),
        ("predict model.json houses.csv --carry absent", 2),
        ("inspect \u{1b}[2J.csv", 2),
        ("inspect houses.csv \u{1b}]0;\u{7}\u{9b}2J.csv", 2),
        ("inspect houses.csv --json", 0),
        ("select houses.csv --target price --json", 0),
        ("select houses.csv --target area", 2),
        ("compare houses.csv --target price --methods lasso", 0),
        ("inspect houses.csv", 0),
    ];
    for (line, status) in lines {
        let (stdout, stderr) = directory.run(line, status);
        assert!(!(stdout + &stderr).contains(|c: char| c.is_control() && c != '\n'), "{line}");
    }
    assert_eq!(directory.run_json("select houses.csv --target price")["selected"][0], "ar\u{1b}[2J\u{9b}ea");
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::{self, File};
    use std::io::Write;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, Command, Stdio};
    use std::time::Duration;

    use super::*;

    #[test]
    fn output_cannot_overwrite_input_through_link() {
        let directory = TestDirectory::new();
        std::os::unix::fs::symlink("houses.csv", directory.0.path().join("link")).unwrap();
        fs::hard_link(directory.0.path().join("houses.csv"), directory.0.path().join("hardlink")).unwrap();
        for output in [
            "select --model link",
            "select --model hardlink",
            "select --report hardlink",
            "compare --report link",
        ] {
            assert_contains_all(
                &directory.run(&format!("{output} houses.csv --target price"), 2).1,
                &["overwrite the input"],
            );
        }
        let input = File::open(directory.0.path().join("houses.csv")).unwrap();
        check_exit_status(
            directory
                .build_command("select - --target price --model houses.csv")
                .stdin(input)
                .output()
                .unwrap(),
            2,
        );
        assert_eq!(directory.read("houses.csv"), generate_houses(120));
    }

    #[test]
    fn full_disk_exits_1_and_preserves_existing_model() {
        let directory = TestDirectory::new();
        directory.run("select houses.csv --target price --model model.json", 0);
        let original_model = directory.read("model.json");
        for line in [
            "select houses.csv -t price",
            "compare houses.csv -t price --methods lasso",
            "predict model.json houses.csv",
            "transform model.json houses.csv",
            "inspect houses.csv",
            "completions bash",
            "--help",
            "select --help",
            "help select",
            "--version",
        ] {
            let full = File::options().write(true).open("/dev/full").unwrap();
            assert_contains_all(
                &check_exit_status(directory.build_command(line).stdout(full).output().unwrap(), 1).1,
                &["No space"],
            );
        }
        // A limit of zero on the size of files makes every write fail, as a full disk does.
        for line in
            ["select --size 1 --model model.json", "select --report new.html", "compare --report new.html"]
        {
            let script = format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {line} houses.csv -t price");
            let mut limited_shell = Command::new("sh");
            limited_shell
                .args(["-c", &script, env!("CARGO_BIN_EXE_sparsel")])
                .current_dir(directory.0.path());
            assert_contains_all(
                &check_exit_status(limited_shell.output().unwrap(), 1).1,
                &["can't write", "too large"],
            );
        }
        assert_eq!((directory.read("model.json"), directory.count_files()), (original_model, 2));
    }

    #[test]
    fn help_to_closed_pipe_exits_0() {
        for line in ["--help", "--version", "completions bash"] {
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            assert_eq!(
                check_exit_status(
                    TestDirectory::new().build_command(line).stdout(writer).output().unwrap(),
                    0
                )
                .1,
                ""
            );
        }
    }

    #[test]
    fn address_space_limit_is_default_memory_limit() {
        let directory = TestDirectory::new();
        let format_row = |row: usize| format!("s{},{},{}\n", row % 12_000, row % 7, row * row % 101);
        directory.write(
            "stores.csv",
            &("store,day,sales\n".to_owned() + &String::from_iter((0..60_000).map(format_row))),
        );
        let script = "ulimit -v 2000000; exec \"$0\" select stores.csv -t sales --categorical store -m ols --score bic";
        let mut limited_shell = Command::new("sh");
        limited_shell.args(["-c", script, env!("CARGO_BIN_EXE_sparsel")]).current_dir(directory.0.path());
        limited_shell.env("RAYON_NUM_THREADS", "2");
        let (_, error) = check_exit_status(limited_shell.output().unwrap(), 2);
        assert_contains_all(&error, &["this process may use 1.5 GB", "store", "--ignore"]);
    }

    fn send_sigint(child: &Child) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
        );
    }

    #[test]
    fn sigint_while_reading_terminates_and_preserves_existing_model() {
        let directory = TestDirectory::new();
        directory.write("model.json", "old");
        let mut child = directory
            .build_command("select - -t price --model model.json")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        // This exceeds the pipe's capacity, so the command has started reading and blocks on the rest.
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(generate_houses(20_000).as_bytes()).unwrap();
        send_sigint(&child);
        drop(pipe);
        assert_eq!(child.wait().unwrap().signal(), Some(2));
        assert_eq!((directory.read("model.json").as_str(), directory.count_files()), ("old", 2));
    }

    #[test]
    fn sigint_makes_exact_search_return_incumbent() {
        let directory = TestDirectory::new();
        let format_cell = |row: u64, column: u64| ((row * 301 + column + 7).pow(3) % 1_000_003).to_string();
        let format_line =
            |format_cell: &dyn Fn(u64) -> String| Vec::from_iter((0..=300).map(format_cell)).join(",") + "\n";
        let rows: String = (0..400).map(|row| format_line(&|column| format_cell(row, column))).collect();
        directory.write("wide.csv", &(format_line(&|column| format!("x{column}")) + &rows));
        let mut command =
            directory.build_command("select wide.csv --target x0 --method best-subset --size 20 --json");
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The command installs its handler when the search begins.
        let has_sigint_handler = || {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            let caught_mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
            assert!(!status.contains("zombie"), "the search ended by itself");
            u64::from_str_radix(caught_mask.trim(), 16).unwrap() & 0b10 != 0
        };
        while !has_sigint_handler() {
            std::thread::sleep(Duration::from_millis(20));
        }
        send_sigint(&child);
        let json: serde_json::Value =
            serde_json::from_str(&check_exit_status(child.wait_with_output().unwrap(), 0).0).unwrap();
        assert_eq!(json["selected"].as_array().unwrap().len(), 20);
        assert!(json["certified"] == false && json["gap"].as_f64().unwrap() > 0.0);
        assert_contains_all(&json["notices"].to_string(), &["interrupted"]);
    }
}
