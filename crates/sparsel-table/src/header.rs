//! Header detection in text and worksheets, and normalisation of column names.

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use crate::error::{ErrorKind, bail};
use crate::limits;
use crate::names::quote_text;
use crate::options::DecimalMark;
use crate::parse::{self, date, number};
use crate::raw_table::trim_padding;

/// The number of rows at the top of a file that are sampled, unless they are very wide.
const MAX_SAMPLE_ROWS: usize = 200;
const MAX_SAMPLE_CELLS: usize = 3_000;
/// The number of rows below a candidate header that are examined.
const LOOKAHEAD_ROWS: usize = 20;

/// A row near the top of a file.
pub(crate) struct SampleRow {
    /// Its line or worksheet row.
    pub(crate) number: usize,
    /// Its cells, without padding.
    pub(crate) cells: Vec<String>,
}

impl SampleRow {
    pub(crate) fn cell(&self, field: usize) -> &str {
        self.cells.get(field).map_or("", String::as_str)
    }

    fn count_filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// Returns the first non-empty `rows`: enough to include the header and some data below it.
pub(crate) fn sample_rows(rows: impl Iterator<Item = SampleRow>) -> Vec<SampleRow> {
    let mut sample = Vec::new();
    let mut cell_count = 0;
    let mut max_width = 0;
    for row in rows.filter(|row| row.count_filled() > 0).take(MAX_SAMPLE_ROWS) {
        cell_count += row.count_filled();
        max_width = max_width.max(row.count_filled());
        sample.push(row);
        if cell_count > MAX_SAMPLE_CELLS.max(2 * max_width) {
            break;
        }
    }
    sample
}

/// The names of a file's columns, and which field of a row each belongs to.
#[derive(Clone)]
pub(crate) struct Header {
    pub(crate) names: Vec<String>,
    pub(crate) fields: Vec<usize>,
    /// The columns that the file's metadata marks as its index.
    pub(crate) index_names: Vec<String>,
    pub(crate) notices: Vec<String>,
}

impl Header {
    /// Normalises names, fills in empty ones and numbers duplicates. Fields whose name is `None` are omitted.
    pub(crate) fn new<'a>(raw_names: impl Iterator<Item = Option<&'a str>>) -> Result<Self, ErrorKind> {
        let named = raw_names.enumerate().filter_map(|(field, name)| Some((field, trim_padding(name?))));
        let (fields, raw_names): (Vec<_>, Vec<_>) = named.take(limits::MAX_COLUMNS + 1).unzip();
        limits::check_column_count(fields.len())?;
        if raw_names.iter().any(|name| name.len() > limits::MAX_CELL_BYTES) {
            return Err(limits::long_cell_error("the header"));
        }
        let normalize = |(index, name): (usize, &&str)| match *name {
            "" if index > 0 => format!("column {}", index + 1),
            name if name.is_ascii() && !name.contains(['\r', '\n']) => name.to_owned(),
            name => name.replace("\r\n", " ").replace(['\r', '\n'], " ").nfc().collect(),
        };
        let mut names: Vec<String> = raw_names.iter().enumerate().map(normalize).collect();
        let notices = number_duplicates(&mut names).into_iter().collect();
        Ok(Self { names, fields, index_names: Vec::new(), notices })
    }
}

/// Renames the second `x` to `x (2)`, and returns a notice if any name was a duplicate.
fn number_duplicates(names: &mut [String]) -> Option<String> {
    let existing: HashSet<&str> = names.iter().map(String::as_str).collect();
    if existing.len() == names.len() {
        return None;
    }
    let mut occurrence_counts = HashMap::default();
    let mut renamed = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let occurrence = occurrence_counts.entry(name).and_modify(|occurrence| *occurrence += 1).or_insert(1);
        while *occurrence > 1 {
            let candidate = format!("{name} ({occurrence})");
            if !existing.contains(candidate.as_str()) {
                renamed.push((index, candidate));
                break;
            }
            *occurrence += 1;
        }
    }
    let (index, new_name) = renamed.first()?;
    let notice = format!(
        "repeated column names are numbered: the second {} is {}",
        quote_text(&names[*index]),
        quote_text(new_name)
    );
    for (index, new_name) in renamed {
        names[index] = new_name;
    }
    Some(notice)
}

/// The top of a file, split into its names and its first rows of data.
pub(crate) struct HeaderLayout<'a> {
    /// The names as written, some perhaps empty.
    pub(crate) names: Vec<String>,
    /// The number of the header's row, or 0 if there is none.
    pub(crate) header_number: usize,
    /// The header's cells, if a later row that equals them can't be data.
    pub(crate) distinctive_cells: Option<&'a [String]>,
    pub(crate) body: &'a [SampleRow],
    pub(crate) notices: Vec<String>,
}

impl<'a> HeaderLayout<'a> {
    /// Finds the header in `sample`, which must start at `header_line` if the user gave that option.
    pub(crate) fn find(
        sample: &'a [SampleRow],
        header_line: Option<usize>,
        unit: &str,
    ) -> Result<Self, ErrorKind> {
        let index = match (header_line, sample.first()) {
            (Some(number @ 1..), first) if first.is_none_or(|row| row.number != number) => {
                bail!("--header-line {number}: that {unit} is empty or past the end")
            }
            (_, None) => bail!("it is empty"),
            (Some(0), Some(first)) => {
                let width =
                    sample.iter().filter_map(|row| row.cells.iter().rposition(|cell| !cell.is_empty())).max();
                let names = (1..=first.cells.len().min(width.unwrap_or(0) + 1).max(1))
                    .map(|index| format!("column {index}"));
                return Ok(Self {
                    names: names.collect(),
                    header_number: 0,
                    distinctive_cells: None,
                    body: sample,
                    notices: Vec::new(),
                });
            }
            (Some(_), Some(_)) => 0,
            (None, Some(_)) => find_header_index(sample),
        };
        let row = &sample[index];
        let body = &sample[index + 1..];
        let number = row.number;
        if header_line.is_none() && is_data(row, body) {
            bail!(
                "{unit} {number} looks like data rather than column names; if the file has no header pass \
                 --header-line 0, and if these are the names pass --header-line {number}"
            );
        }
        let mut names = row.cells.clone();
        // NumPy writes its header as a comment.
        if let Some(name) = names[0].strip_prefix("# ").filter(|name| !name.starts_with("of ")) {
            names[0] = name.to_owned();
        }
        let notice =
            format!("the names are in {unit} {number}, and what stands above was left out (--header-line)");
        let distinctive_cells = is_distinctive(row, body).then_some(&row.cells[..]);
        Ok(Self {
            names,
            header_number: number,
            distinctive_cells,
            body,
            notices: (index > 0).then_some(notice).into_iter().collect(),
        })
    }

    /// Builds the header of `width` fields. A field with no name is a column only if it has data.
    pub(crate) fn build_header(
        &self,
        width: usize,
        has_data: impl Fn(usize) -> bool,
    ) -> Result<Header, ErrorKind> {
        let get_name = |field| self.names.get(field).map_or("", String::as_str);
        let get_column_name =
            |field| Some(get_name(field)).filter(|name| !name.is_empty() || has_data(field));
        let mut header = Header::new((0..width).map(get_column_name))?;
        header.notices.extend_from_slice(&self.notices);
        Ok(header)
    }
}

/// Returns the index of the header: the first row that spans the table, unless a row with more names follows.
fn find_header_index(sample: &[SampleRow]) -> usize {
    let mut filled_counts: Vec<_> = sample.iter().map(SampleRow::count_filled).collect();
    filled_counts.sort_unstable();
    let typical_width = filled_counts[filled_counts.len() * 3 / 4];
    let spans_table = |row: &SampleRow| {
        // pandas and R leave the first name out.
        let unnamed_first = usize::from(row.cell(0).is_empty() && row.cells.len() == 2);
        let is_comment = row.cell(0).starts_with('#') && row.cells.len() < typical_width;
        !is_comment && 2 * (row.count_filled() + unnamed_first) > typical_width
    };
    let first = sample.iter().position(spans_table).unwrap_or(0);
    let is_wider_header = |&index: &usize| {
        let row = &sample[index];
        let body = &sample[index + 1..];
        let is_value_column_name = |field| is_text(row.cell(field)) && is_value_column(body, field);
        let is_units = row.cells.iter().any(|cell| cell == "-");
        row.count_filled() > sample[first].count_filled()
            && !is_units
            && row.cells.iter().all(|cell| cell.is_empty() || is_text(cell))
            && (0..row.cells.len()).any(is_value_column_name)
    };
    // Only notes can occur between the two, never a row of data.
    let is_note = |&index: &usize| sample[index].count_filled() <= sample[first].count_filled();
    let next = (first + 1..sample.len()).take(LOOKAHEAD_ROWS).find(|index| !is_note(index));
    let wider_header = next.filter(is_wider_header);
    wider_header.filter(|_| !is_pandas_header(&sample[first])).unwrap_or(first)
}

/// Whether `header` has a name that is no plausible value of its column in `body`.
fn is_distinctive(header: &SampleRow, body: &[SampleRow]) -> bool {
    let data_rows: Vec<_> = body.iter().filter(|row| row.cells != header.cells).collect();
    header.cells.iter().enumerate().any(|(field, name)| {
        let is_unused = || header.cells.len() > 1 && data_rows.iter().all(|row| row.cell(field) != name);
        is_text(name) && (is_value_column(body, field) || is_unused())
    })
}

fn is_pandas_header(row: &SampleRow) -> bool {
    row.cells.len() > 2 && row.cell(0).is_empty() && row.count_filled() + 1 == row.cells.len()
}

/// Whether `row` has a number or date wherever the rows below it do.
fn is_data(row: &SampleRow, body: &[SampleRow]) -> bool {
    let value_fields =
        (0..row.cells.len()).filter(|&field| !row.cell(field).is_empty() && is_value_column(body, field));
    let mut values = Vec::new();
    for cell in value_fields.map(|field| row.cell(field)) {
        if is_text(cell) {
            return false;
        }
        values.push(cell.parse().unwrap_or(f64::NAN));
    }
    // Indices, years and wavelengths do occur as names, and are evenly spaced from left to right.
    let step = if values.len() > 1 { values[1] - values[0] } else { f64::NAN };
    let is_evenly_spaced =
        step != 0.0 && values.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 0.01 * step.abs());
    let are_years = values.iter().all(|year| (1900.0..2100.0).contains(year) && year.fract() == 0.0);
    let is_sequence = is_evenly_spaced
        && (values.len() > 3 || (values.len() > 1 && step == 1.0 && (values[0] == 0.0 || are_years)));
    !values.is_empty() && !is_sequence
}

fn is_value_column(body: &[SampleRow], field: usize) -> bool {
    let cells = || body.iter().take(LOOKAHEAD_ROWS).map(|row| row.cell(field));
    cells().filter(|cell| is_value(cell)).count() > cells().filter(|cell| is_text(cell)).count()
}

pub(crate) fn is_value(cell: &str) -> bool {
    let is_number = |mark| number::parse_formatted(cell, mark).is_some();
    is_number(DecimalMark::Point) || is_number(DecimalMark::Comma) || date::parse(cell).is_some()
}

fn is_text(cell: &str) -> bool {
    !parse::is_missing_token(cell) && !is_value(cell)
}
