//! The svmlight (LIBSVM) format: a target, then `index:value` for each value that isn't zero.
//!
//! The columns are `target`, `qid` if the file has it, and `x7` for each index 7 that occurs.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use foldhash::HashMap;

use super::input::TextInput;
use crate::error::{ErrorKind, bail};
use crate::limits;
use crate::locations::{RowLocations, RowNumbering};
use crate::monitor::ReadMonitor;
use crate::names::quote_text;
use crate::options::ReadOptions;
use crate::selection::resolve_column_options;
use crate::table::{Column, Kind, Table, Values};

/// Whether the extension of `path` or the first lines of `head` identify the file as svmlight.
pub(super) fn is_svmlight(path: &Path, head: &[u8]) -> bool {
    let has_extension =
        |name: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name));
    let mut has_pair = false;
    let lines = head.split(|&byte| byte == b'\n').take(20).filter(|line| split_tokens(line).next().is_some());
    let has_valid_lines = lines.take(3).all(|line| {
        let mut tokens = split_tokens(line).take(3);
        tokens.next().and_then(parse_value).is_some()
            && tokens.all(|token| parse_pair(token).inspect(|_| has_pair = true).is_some())
    });
    (has_valid_lines && has_pair) || ["svm", "svmlight", "libsvm"].into_iter().any(has_extension)
}

pub(super) fn read(
    text: TextInput,
    options: &ReadOptions,
    monitor: &ReadMonitor,
) -> Result<Table, ErrorKind> {
    let mut stream = BufReader::with_capacity(256 << 10, text.into_stream(0));
    let mut builder = TableBuilder::default();
    builder.locations.start_file(0, &RowNumbering { unit: "line", part: None });
    let mut line = Vec::new();
    for line_number in 1.. {
        monitor.check_cancelled()?;
        line.clear();
        match stream.by_ref().take(limits::MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? {
            0 => break,
            len if len > limits::MAX_LINE_BYTES => return Err(limits::long_line_error(line_number)),
            _ if options.skip_lines.contains(&line_number) => {}
            _ => builder.add_line(&line, line_number)?,
        }
    }
    builder.into_table(options)
}

/// A feature's index, or `None` for the query identifier.
type FeatureKey = Option<u32>;

#[derive(Default)]
struct TableBuilder {
    target: Vec<f64>,
    /// The rows in which each feature occurs, and its values there.
    features: HashMap<FeatureKey, (Vec<u32>, Vec<f64>)>,
    locations: RowLocations,
}

impl TableBuilder {
    fn add_line(&mut self, line: &[u8], line_number: usize) -> Result<(), ErrorKind> {
        let quote_token = |token| quote_text(&String::from_utf8_lossy(token));
        let mut tokens = split_tokens(line);
        let Some(first) = tokens.next() else {
            return Ok(());
        };
        let Some(target) = parse_value(first) else {
            bail!(
                "line {line_number} must start with one finite number, the target, not {}",
                quote_token(first)
            );
        };
        let row_index = self.target.len();
        self.locations.set_number(row_index, line_number);
        self.target.push(target);
        for token in tokens {
            let Some((index, value)) = parse_pair(token) else {
                bail!(
                    "line {line_number}: {} is not an index and a finite number, like 7:0.5",
                    quote_token(token)
                );
            };
            let (row_indices, values) = self.features.entry(index).or_default();
            if row_indices.last() == Some(&(row_index as u32)) {
                bail!("line {line_number}: {} repeats an index of the same line", quote_token(token));
            }
            if value != 0.0 {
                row_indices.push(row_index as u32);
                values.push(value);
            }
        }
        limits::check_row_count(row_index + 1).and(limits::check_column_count(self.features.len()))
    }

    fn into_table(mut self, options: &ReadOptions) -> Result<Table, ErrorKind> {
        let row_count = self.target.len();
        let is_one_based = !self.features.contains_key(&Some(0));
        let last_svmlight_index = self.features.keys().flatten().max().copied().filter(|_| is_one_based);
        // A feature that is requested but never occurs is zero throughout.
        let requested_names = options
            .only
            .iter()
            .flatten()
            .chain(&options.skip)
            .chain(options.kinds.iter().map(|(name, _)| name));
        for index in requested_names.filter_map(|name| name.strip_prefix('x')?.parse().ok()) {
            self.features.entry(Some(index)).or_default();
        }
        let mut features: Vec<_> = self.features.into_iter().collect();
        features.sort_unstable_by_key(|&(index, _)| index);
        let create_column = |name: String, values| Column {
            reason: "svmlight files hold numbers".to_owned(),
            is_index: name == "qid",
            ..Column::new(name, values)
        };
        let features = features.into_iter().map(|(index, (rows, values))| {
            let name = index.map_or_else(|| "qid".to_owned(), |index| format!("x{index}"));
            create_column(name, Values::Sparse { rows, values })
        });
        let target = create_column("target".to_owned(), Values::Numbers(self.target.into()));
        let all_columns: Vec<_> = std::iter::once(target).chain(features).collect();
        let header: Vec<_> = all_columns.iter().map(|column| column.name.clone()).collect();

        let mut columns = Vec::new();
        let mut notices = Vec::new();
        for (mut column, column_options) in
            all_columns.into_iter().zip(resolve_column_options(&header, options, &mut notices)?)
        {
            replace_missing(&mut column.values, &column_options.missing);
            match column_options.kind {
                _ if !column_options.is_read => continue,
                None | Some(Kind::Number) => {}
                Some(Kind::Text) => {
                    column = Column::new(column.name.clone(), Values::Text(column.factorize(row_count)))
                }
                Some(kind) => bail!(
                    "column {} must hold {}, but svmlight files hold numbers",
                    quote_text(&column.name),
                    kind.plural_name()
                ),
            }
            columns.push(column);
        }
        Ok(Table {
            source: String::new(),
            row_count,
            columns,
            header,
            notices,
            last_svmlight_index,
            locations: self.locations,
        })
    }
}

/// Replaces with NaN each stored value that equals one of the `missing` tokens.
fn replace_missing(values: &mut Values, missing: &[String]) {
    for sentinel in missing.iter().filter_map(|token| parse_value(token.trim().as_bytes())) {
        let replace = |&value: &f64| if value == sentinel { f64::NAN } else { value };
        match values {
            Values::Numbers(values) => *values = values.iter().map(replace).collect(),
            Values::Sparse { values, .. } => *values = values.iter().map(replace).collect(),
            _ => {}
        }
    }
}

fn split_tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let data = &line[..memchr::memchr(b'#', line).unwrap_or(line.len())];
    data.split(u8::is_ascii_whitespace).filter(|token| !token.is_empty())
}

fn parse_value(token: &[u8]) -> Option<f64> {
    fast_float2::parse(token).ok().filter(|value: &f64| !value.is_infinite())
}

fn parse_pair(token: &[u8]) -> Option<(FeatureKey, f64)> {
    let (index, rest) = token.split_at(token.iter().position(|&byte| byte == b':')?);
    let index = if index == b"qid" { None } else { Some(str::from_utf8(index).ok()?.parse().ok()?) };
    Some((index, parse_value(&rest[1..])?))
}
