//! End-to-end tests of the binary.

mod commands;
mod error_handling;
mod report;

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A temporary working directory that contains `houses.csv`.
struct TestDirectory(TempDir);

/// Returns a CSV of houses whose price is 3 × area, plus 40 in Bern, plus noise from 0 to 4.
fn generate_houses(row_count: usize) -> String {
    let format_row = |id: usize| {
        let (area, floor, town) = (50 + id * 37 % 101, id * 7 % 5, ["Ames", "Bern", "Cork"][id % 3]);
        let price = 3 * area + 40 * usize::from(town == "Bern") + id * id % 11 % 5;
        format!("{id},{area},{floor},{town},{price}\n")
    };
    (0..row_count).fold("id,area,floor,town,price\n".to_owned(), |csv, id| csv + &format_row(id))
}

impl TestDirectory {
    fn new() -> Self {
        let directory = Self(TempDir::new().unwrap());
        directory.write("houses.csv", &generate_houses(120));
        directory
    }

    fn write(&self, name: &str, contents: &str) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn count_files(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    fn build_command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sparsel"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// Runs `line`, asserts that it exits with `expected_status`, and returns its standard output and standard error.
    #[track_caller]
    fn run(&self, line: &str, expected_status: i32) -> (String, String) {
        check_exit_status(self.build_command(line).output().unwrap(), expected_status)
    }

    #[track_caller]
    fn run_json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), 0).0).unwrap()
    }
}

#[track_caller]
fn check_exit_status(output: Output, expected_status: i32) -> (String, String) {
    let stdout = String::from_utf8(output.stdout).unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(expected_status), "{stderr}");
    (stdout, stderr)
}

#[track_caller]
fn assert_contains_all(text: &str, expected_fragments: &[&str]) {
    assert!(
        expected_fragments.iter().all(|fragment| text.contains(fragment)),
        "{expected_fragments:?} are not all in: {text}"
    );
}
