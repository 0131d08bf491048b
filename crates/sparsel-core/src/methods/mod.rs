//! The implementations of [`Method`](crate::Method).

pub(crate) mod unpenalized;
pub(crate) mod penalized;
pub(crate) mod search;
pub(crate) mod filter;
pub(crate) mod stability;
