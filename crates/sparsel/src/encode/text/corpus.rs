//! Documents as one sequence of word IDs.

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sparsel_core::Monitor;
use sparsel_table::Column;
use sparsel_table::names::quote_text;

#[cfg(feature = "text")]
use super::tokenizer::for_each_word;
use crate::encode::options::check_text_feature;
use crate::encode::{levels, limits};
use crate::error::{Result, bail};
use crate::monitor::check_cancelled;

/// The token that terminates each document.
pub(super) const END_OF_DOCUMENT: u32 = u32::MAX;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Corpus {
    /// The ID of each distinct word. No result depends on the order of the IDs.
    pub(super) word_ids: HashMap<String, u32>,
    pub(super) tokens: Vec<u32>,
}

impl Corpus {
    /// Appends a document for each of `row_count` rows that `is_included` accepts. A missing value is an empty one.
    pub fn add(
        &mut self,
        column: &Column,
        row_count: usize,
        is_included: impl Fn(usize) -> bool,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        check_text_feature()?;
        let text = levels::to_raw_labels(column, row_count);
        let documents: Vec<_> =
            (0..row_count).filter(|&row| is_included(row)).map(|row| text.get(row).unwrap_or("")).collect();
        // A repeated document is stored once until now, so the word count is estimated before tokenising.
        check_word_count(documents.iter().map(|document| document.len() / 8).sum(), &column.name)?;
        let chunk_size = documents.len().div_ceil(rayon::current_num_threads()).max(1);
        let parts: Vec<_> = documents
            .par_chunks(chunk_size)
            .map(|chunk| Self::from_documents(chunk, monitor))
            .collect::<Result<_>>()?;
        parts.into_iter().try_for_each(|part| self.append(part, &column.name))
    }

    fn from_documents(documents: &[&str], monitor: &dyn Monitor) -> Result<Self> {
        let mut corpus = Self::default();
        for document in documents {
            check_cancelled(monitor)?;
            for_each_word(document, &mut |word| {
                let word_id =
                    corpus.word_ids.get(word).copied().unwrap_or_else(|| corpus.intern_word(word.to_owned()));
                corpus.tokens.push(word_id);
            });
            corpus.tokens.push(END_OF_DOCUMENT);
        }
        Ok(corpus)
    }

    fn intern_word(&mut self, word: String) -> u32 {
        let next_id = self.word_ids.len() as u32;
        *self.word_ids.entry(word).or_insert(next_id)
    }

    /// Appends the documents of `other`. Both come from the column `name`.
    pub fn append(&mut self, other: Self, name: &str) -> Result<()> {
        check_word_count(self.tokens.len() + other.tokens.len(), name)?;
        if self.tokens.is_empty() {
            *self = other;
            return Ok(());
        }
        let mut id_map = vec![0; other.word_ids.len()];
        for (word, other_id) in other.word_ids {
            id_map[other_id as usize] = self.intern_word(word);
        }
        self.tokens.extend(
            other.tokens.iter().map(|&word| id_map.get(word as usize).copied().unwrap_or(END_OF_DOCUMENT)),
        );
        Ok(())
    }
}

#[cfg(not(feature = "text"))]
fn for_each_word(_: &str, _: &mut impl FnMut(&str)) {
    unreachable!("`Corpus::add` checks the feature")
}

fn check_word_count(word_count: usize, name: &str) -> Result<()> {
    if word_count > limits::MAX_WORDS {
        bail!(
            "column {} has more than {} words, which is the limit; use fewer rows",
            quote_text(name),
            limits::MAX_WORDS
        );
    }
    Ok(())
}
