//! User-supplied names: normalisation, lookup, suggestions and escaping.

mod escape;
mod normalize;
mod index;

pub use escape::{escape_control_characters, is_control_character, quote_text};
pub(crate) use index::LookupError;
pub use index::{NameIndex, find_nearest};
pub use normalize::fold_case;
pub(crate) use normalize::normalize;
