//! Mutated files yield a valid table or an error without control characters, and never a panic.
//!
//! Set `SPARSEL_MUTATIONS` to change the number of mutations of each file.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsel_table::{DecimalMark, Kind, ReadOptions, Table};

use crate::support::*;
use crate::svmlight::SVMLIGHT_TEXT;

const FORMATTED_CSV: &str = "\
Sales;;;
id;\"net; gross\";when;share
007;1.234,50 €;31.01.2024 18:30:05,25 +01:00;12,5%
12E3;\"(7,00 €)\";Wed, Feb 7th 2024 6:30 pm;−3 %
x\"y;NA;20240131T1830Z;,5%
\"a\r\n\"\"b\"\"\";1 000 €;31/1/24;0
";

const TOKENS: &[&str] = &[
    ",",
    ";",
    "\t",
    "|",
    " ",
    "\"",
    "\"\"",
    "\n",
    "\r",
    "\r\n",
    ".",
    "-",
    "+",
    "/",
    ":",
    "e",
    "(",
    ")",
    "%",
    "$",
    "€",
    "m2",
    "#",
    "0",
    "1",
    "999999999",
    "9999999999999999999",
    "1e999",
    "inf",
    "NA",
    "Total",
    "true",
    "T",
    "pm",
    "é",
    "½",
    "\0",
    "\x1b",
    "\u{feff}",
    "sep=;\n",
    "qid:",
];

fn mutate(text: &str, rng: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.random_range(1..6) {
        let start = rng.random_range(0..=bytes.len());
        let max_span_len = *[0, 1, 4, 60].choose(rng).unwrap();
        let span = start..rng.random_range(start..=start + max_span_len).min(bytes.len());
        let replacement = match rng.random_range(0..12) {
            0 => vec![rng.random()],
            1 | 2 => bytes[span.clone()].repeat(2),
            3 | 4 => Vec::new(),
            _ => TOKENS.choose(rng).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(span, replacement);
    }
    bytes
}

fn generate_options(column: &str, rng: &mut ChaCha8Rng) -> ReadOptions {
    let mut options = ReadOptions::default();
    match rng.random_range(0..10) {
        0 => options.header_line = Some(rng.random_range(0..4)),
        1 => options.skip_lines = vec![rng.random_range(0..6)],
        2 => options.decimal = Some(DecimalMark::Comma),
        3 => options.only = Some(vec![column.to_owned()]),
        4 | 5 => {
            let kind = [Kind::Number, Kind::Boolean, Kind::Date, Kind::Text].choose(rng).unwrap();
            options.kinds = vec![(column.to_owned(), *kind)];
        }
        _ => {}
    }
    options
}

/// Reads mutations of `text`, each passed through `encode`. `column` is a column for the options to name.
pub fn check_mutations(text: &str, column: &str, encode: impl Fn(Vec<u8>) -> Vec<u8>) {
    let trial_count = std::env::var("SPARSEL_MUTATIONS").map_or(3_000, |count| count.parse().unwrap());
    let temp_file = write_temp_file(encode(text.into()));
    sparsel_table::read(&temp_file.path, &ReadOptions::default()).unwrap();
    let mut accepted_count = 0;
    for seed in 0..trial_count {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (bytes, options) = (mutate(text, &mut rng), generate_options(column, &mut rng));
        let case = format!("seed {seed}: {:?} with {options:?}", String::from_utf8_lossy(&bytes));
        std::fs::write(&temp_file.path, encode(bytes)).unwrap();
        let messages =
            match std::panic::catch_unwind(|| sparsel_table::read(&temp_file.path, &options)).expect(&case) {
                Ok(table) => {
                    accepted_count += 1;
                    assert!(
                        table
                            .columns
                            .iter()
                            .all(|column| column.factorize(table.row_count).codes.len() == table.row_count)
                    );
                    Table::with_row_count("", table.row_count, table.columns).expect(&case);
                    table.notices
                }
                Err(error) => {
                    assert!(error.is_bad_input(), "{case}");
                    vec![error.to_string()]
                }
            };
        assert!(!messages.concat().contains(char::is_control), "{case}");
    }
    assert!(
        accepted_count > trial_count / 50 && accepted_count < trial_count,
        "{accepted_count} of {trial_count} were read"
    );
}

#[test]
fn mutated_plain_csv_never_panics() {
    check_mutations(HOUSES, "sold", |bytes| bytes);
}

#[test]
fn mutated_formatted_csv_never_panics() {
    check_mutations(FORMATTED_CSV, "when", |bytes| bytes);
}

#[test]
fn mutated_svmlight_never_panics() {
    check_mutations(SVMLIGHT_TEXT, "x2", |bytes| bytes);
}
