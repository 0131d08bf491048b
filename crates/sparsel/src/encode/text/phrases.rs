//! Finding a corpus's frequent phrases, and counting given phrases in each document.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use sparsel_core::Monitor;
use sparsel_table::names::quote_text;

use super::corpus::{Corpus, END_OF_DOCUMENT};
use crate::encode::limits;
use crate::encode::sparse::SparseColumns;
use crate::error::{Result, bail};
use crate::monitor::check_cancelled;
use crate::option_name::OptionName;

/// An occurrence of a phrase, packed so that it sorts by the next word and then by position.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence(u64);

impl Occurrence {
    /// Creates the occurrence of a phrase that ends just before `position`.
    fn new(tokens: &[u32], position: usize) -> Self {
        Self(u64::from(tokens[position]) << 32 | position as u64)
    }

    fn next_word(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn position(self) -> usize {
        self.0 as u32 as usize
    }
}

/// The occurrences of each word, in order of position, and the document of each position.
struct InvertedIndex<'a> {
    tokens: &'a [u32],
    documents: Vec<u32>,
    starts: Vec<usize>,
    occurrences: Vec<Occurrence>,
}

impl<'a> InvertedIndex<'a> {
    fn new(corpus: &'a Corpus) -> Self {
        let tokens = corpus.tokens.as_slice();
        let word_count = corpus.word_ids.len();
        let mut starts = vec![0; word_count + 1];
        for &word in tokens.iter().filter(|&&word| word != END_OF_DOCUMENT) {
            starts[word as usize + 1] += 1;
        }
        for word in 0..word_count {
            starts[word + 1] += starts[word];
        }
        let mut occurrences = vec![Occurrence::default(); starts[word_count]];
        let mut next_offsets = starts.clone();
        let mut documents = Vec::with_capacity(tokens.len());
        let mut document = 0;
        for (position, &word) in tokens.iter().enumerate() {
            documents.push(document);
            if word == END_OF_DOCUMENT {
                document += 1;
            } else {
                occurrences[next_offsets[word as usize]] = Occurrence::new(tokens, position + 1);
                next_offsets[word as usize] += 1;
            }
        }
        Self { tokens, documents, starts, occurrences }
    }

    fn get_occurrences(&self, word: u32) -> &[Occurrence] {
        &self.occurrences[self.starts[word as usize]..self.starts[word as usize + 1]]
    }

    /// Returns (document, count) for each document that has any of `occurrences`, which are in order of position.
    fn count_by_document(&self, occurrences: &[Occurrence]) -> impl Iterator<Item = (u32, f64)> {
        let get_document = |occurrence: &Occurrence| self.documents[occurrence.position()];
        occurrences
            .chunk_by(move |a, b| get_document(a) == get_document(b))
            .map(move |run| (get_document(&run[0]), run.len() as f64))
    }

    /// Extends an occurrence of a phrase by its next word.
    fn advance(&self, occurrence: Occurrence) -> Occurrence {
        Occurrence::new(self.tokens, occurrence.position() + 1)
    }
}

impl Corpus {
    /// Returns the n-grams of up to `max_length` words that occur in at least `min_count` documents, sorted.
    pub fn find_frequent_phrases(
        &self,
        max_length: usize,
        min_count: usize,
        name: &str,
        monitor: &dyn Monitor,
    ) -> Result<Vec<String>> {
        let mut sorted_words: Vec<_> =
            self.word_ids.iter().map(|(word, &word_id)| (word.as_str(), word_id)).collect();
        sorted_words.par_sort_unstable();
        let mut words = vec![""; sorted_words.len()];
        for &(word, word_id) in &sorted_words {
            words[word_id as usize] = word;
        }
        let search = PhraseSearch {
            index: InvertedIndex::new(self),
            words,
            min_count,
            phrase_count: AtomicUsize::new(0),
        };
        let find_phrases_from = |&(word, word_id): &(&str, u32)| {
            let mut phrases = Vec::new();
            let occurrences = search.index.get_occurrences(word_id);
            if search.is_frequent(occurrences)
                && search.phrase_count.load(Ordering::Relaxed) <= limits::MAX_FEATURES
            {
                search.extend(word.to_owned(), &mut occurrences.to_vec(), max_length - 1, &mut phrases);
                search.phrase_count.fetch_add(phrases.len(), Ordering::Relaxed);
                phrases.sort_unstable();
            }
            phrases
        };
        let words = sorted_words.par_iter().with_max_len(256).filter(|_| !monitor.cancelled());
        let phrases = words.flat_map_iter(find_phrases_from).collect();
        check_cancelled(monitor)?;
        if search.phrase_count.into_inner() > limits::MAX_FEATURES {
            bail!(
                "column {} has more than {} terms, which is the limit; lower {} or raise {}",
                quote_text(name),
                limits::MAX_FEATURES,
                OptionName::Ngrams,
                OptionName::MinCount
            );
        }
        Ok(phrases)
    }

    /// Counts each phrase in each document. It is fastest if `phrases` is sorted.
    pub fn count_phrases(&self, phrases: &[String], monitor: &dyn Monitor) -> Result<SparseColumns> {
        let index = InvertedIndex::new(self);
        let chunk_size = phrases.len().div_ceil(8 * rayon::current_num_threads()).max(1);
        let count_chunk = |phrases: &[String]| {
            check_cancelled(monitor)?;
            let mut counts = SparseColumns::default();
            let mut prefix_cache = PrefixCache::default();
            for phrase in phrases {
                counts.push(index.count_by_document(prefix_cache.find_occurrences(self, &index, phrase)));
            }
            Ok(counts)
        };
        Ok(SparseColumns::concat(phrases.par_chunks(chunk_size).map(count_chunk).collect::<Result<_>>()?))
    }
}

struct PhraseSearch<'a> {
    index: InvertedIndex<'a>,
    words: Vec<&'a str>,
    min_count: usize,
    phrase_count: AtomicUsize,
}

impl PhraseSearch<'_> {
    fn is_frequent(&self, occurrences: &[Occurrence]) -> bool {
        occurrences.len() >= self.min_count
            && self.index.count_by_document(occurrences).nth(self.min_count - 1).is_some()
    }

    /// Adds a frequent `phrase` to `phrases`, with its frequent extensions by up to `remaining_length` words.
    fn extend(
        &self,
        phrase: String,
        occurrences: &mut [Occurrence],
        remaining_length: usize,
        phrases: &mut Vec<String>,
    ) {
        if remaining_length > 0 {
            occurrences.sort_unstable();
            for run in occurrences.chunk_by_mut(|a, b| a.next_word() == b.next_word()) {
                let next = run[0].next_word();
                if next != END_OF_DOCUMENT && self.is_frequent(run) {
                    if remaining_length > 1 {
                        for occurrence in &mut *run {
                            *occurrence = self.index.advance(*occurrence);
                        }
                    }
                    self.extend(
                        [&phrase, self.words[next as usize]].join(" "),
                        run,
                        remaining_length - 1,
                        phrases,
                    );
                }
            }
        }
        phrases.push(phrase);
    }
}

/// The prefixes of the previous phrase, which the next phrase is likely to reuse.
#[derive(Default)]
struct PrefixCache<'p> {
    /// For each prefix, its last word and its occurrences sorted by the next word.
    prefixes: Vec<(&'p str, Vec<Occurrence>)>,
}

impl<'p> PrefixCache<'p> {
    /// Returns one entry for each occurrence of `phrase`, in order of position.
    fn find_occurrences<'t>(
        &'t mut self,
        corpus: &Corpus,
        index: &'t InvertedIndex,
        phrase: &'p str,
    ) -> &'t [Occurrence] {
        let mut words = phrase.split(' ');
        let last = words.next_back().unwrap_or_default();
        let mut depth = 0;
        for word in words {
            if self.prefixes.get(depth).is_none_or(|&(cached_word, _)| cached_word != word) {
                self.prefixes.truncate(depth);
                let mut occurrences = self.find_continuations(corpus, index, depth, word).to_vec();
                if depth > 0 {
                    for occurrence in &mut occurrences {
                        *occurrence = index.advance(*occurrence);
                    }
                }
                occurrences.sort_unstable();
                self.prefixes.push((word, occurrences));
            }
            depth += 1;
        }
        self.find_continuations(corpus, index, depth, last)
    }

    /// Returns the occurrences of the prefix of `depth` words that `word` follows, or at depth 0 those of `word`.
    fn find_continuations<'t>(
        &'t self,
        corpus: &Corpus,
        index: &'t InvertedIndex,
        depth: usize,
        word: &str,
    ) -> &'t [Occurrence] {
        let Some(&word) = corpus.word_ids.get(word) else { return &[] };
        let Some(previous_depth) = depth.checked_sub(1) else { return index.get_occurrences(word) };
        let occurrences = &self.prefixes[previous_depth].1;
        let tail = &occurrences[occurrences.partition_point(|occurrence| occurrence.next_word() < word)..];
        &tail[..tail.iter().take_while(|occurrence| occurrence.next_word() == word).count()]
    }
}
