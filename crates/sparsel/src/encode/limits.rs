//! Size limits of feature building.

/// Distinct values in a column that an option names as a category or as people.
pub const MAX_LEVELS: usize = 1_000_000;
/// Distinct values in a column that no option names. With more, it is set aside.
pub const MAX_INFERRED_LEVELS: usize = 100_000;
/// Words in one phrase.
pub const MAX_NGRAM_LENGTH: usize = 8;
/// Words in one text column, counting repeats.
pub const MAX_WORDS: usize = 1_000_000_000;
/// The highest power.
pub const MAX_DEGREE: u32 = 10;
/// Features of each built kind: one column's text terms, interactions, and per-person terms.
pub const MAX_FEATURES: usize = 5_000_000;
/// Values stored for basis terms, interactions and per-person terms together, at 8 to 12 bytes each. Sparse
/// columns with missing values, which become dense, may hold as many.
pub const MAX_BUILT_VALUES: usize = 500_000_000;
