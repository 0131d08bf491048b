//! Hashes of cells and rows, which are identical across chunks and machines.

use std::borrow::Cow;

use sparsel_core::mix_bits;
use sparsel_table::{Column, MISSING_CODE, Values};

use crate::encode::Array;

const MISSING_BITS: u64 = u64::MAX;

/// A subset of a table's columns, or all columns of an array.
pub(crate) enum Columns<'a> {
    Table(Vec<&'a Column>),
    Array(&'a Array<'a>),
}

impl Columns<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Table(columns) => columns.len(),
            Self::Array(array) => array.column_count(),
        }
    }

    /// Adds to each row's entry in `hashes` the hash of its cell in the column at `index`.
    pub fn add_cell_hashes(&self, index: usize, hashes: &mut [u64]) {
        // Salting by name makes a sum over columns independent of their order.
        let (values, salt) = match self {
            Self::Table(columns) => (Cow::Borrowed(&columns[index].values), hash_text(&columns[index].name)),
            Self::Array(array) => (Cow::Owned(array.gather_column(index)), mix_bits(index as u64)),
        };
        add_cell_hashes(&values, salt, hashes);
    }
}

/// Adds to each row's entry in `hashes` the hash of its cell in `values`. A zero adds nothing, so the cost of a
/// sparse column is that of its stored values.
pub(crate) fn add_cell_hashes(values: &Values, salt: u64, hashes: &mut [u64]) {
    let zero_hash = mix_bits(salt);
    let add_hash =
        |hash: &mut u64, bits: u64| *hash = hash.wrapping_add(mix_bits(bits ^ salt).wrapping_sub(zero_hash));
    match values {
        Values::Numbers(values) | Values::Dates(values) => {
            for (hash, &value) in hashes.iter_mut().zip(values.iter()) {
                add_hash(hash, convert_to_bits(value));
            }
        }
        Values::Sparse { rows, values } => {
            for (&row, &value) in rows.iter().zip(values) {
                add_hash(&mut hashes[row as usize], convert_to_bits(value));
            }
        }
        Values::Booleans(values) => {
            for (hash, value) in hashes.iter_mut().zip(values) {
                add_hash(hash, value.map_or(MISSING_BITS, u64::from));
            }
        }
        Values::Text(text) => {
            let label_hashes = Vec::from_iter(text.labels.iter().map(|label| hash_text(label)));
            for (hash, &code) in hashes.iter_mut().zip(&text.codes) {
                add_hash(hash, label_hashes.get(code as usize).copied().unwrap_or(MISSING_BITS));
            }
        }
    }
}

/// Returns the hash of each row's level in `column`, or `None` if missing. Labels with one level key hash equally.
pub(crate) fn hash_levels(column: &Column, row_count: usize) -> Vec<Option<u64>> {
    let text = match &column.values {
        Values::Numbers(values) | Values::Dates(values) => {
            return values
                .iter()
                .map(|&value| (!value.is_nan()).then(|| mix_bits(convert_to_bits(value))))
                .collect();
        }
        Values::Text(text) => Cow::Borrowed(text),
        Values::Booleans(_) | Values::Sparse { .. } => Cow::Owned(column.factorize(row_count)),
    };
    let label_hashes =
        Vec::from_iter(text.labels.iter().map(|label| hash_text(&column.get_level_key(label))));
    text.codes.iter().map(|&code| (code != MISSING_CODE).then(|| label_hashes[code as usize])).collect()
}

fn convert_to_bits(value: f64) -> u64 {
    // Adding zero turns -0 into 0.
    if value.is_nan() { MISSING_BITS } else { (value + 0.0).to_bits() }
}

fn hash_text(text: &str) -> u64 {
    let (words, rest) = text.as_bytes().as_chunks();
    let words = words.iter().copied().map(u64::from_le_bytes).chain(rest.iter().copied().map(u64::from));
    words.fold(mix_bits(text.len() as u64), |hash, word| mix_bits(hash ^ word))
}
