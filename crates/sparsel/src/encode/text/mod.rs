//! Counting words and phrases without a string for each occurrence.
//!
//! A column becomes one sequence of word IDs. The occurrences of a phrase, sorted by the next word, partition into
//! the occurrences of its extensions. So one sort for each word, in parallel, finds every frequent phrase that
//! starts with it, and yields each phrase's rows in order.

#[cfg(feature = "text")]
mod tokenizer;
mod corpus;
mod phrases;

pub(super) use corpus::Corpus;
