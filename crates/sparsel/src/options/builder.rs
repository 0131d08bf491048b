//! A builder of [`Options`], and options that have passed their checks.

use std::ops::Deref;

use super::fields::with_fields;
use super::{Choose, Options, Score, Streaming};
use crate::encode::Basis;
use crate::error::Result;
use crate::family::Family;
use crate::method::Method;

/// Options that are not checked yet. It has one setter for each field of [`Options`], of the same name.
///
/// ```
/// use sparsel::{Error, Method, Options};
///
/// let builder = Options::builder().target("price").max_size(5).ignore(["id"]);
/// assert!(builder.clone().method(Method::Forward).check().is_ok());
/// assert!(matches!(builder.method(Method::Ridge).check(), Err(Error::IncompatibleOptions(_))));
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct OptionsBuilder(Options);

/// [`Options`] that have passed [`Options::check`]. They can be read and passed as `&Options`, but not changed.
#[derive(Debug, Clone, PartialEq)]
pub struct CheckedOptions(Options);

impl Options {
    /// A builder that starts from the defaults.
    pub fn builder() -> OptionsBuilder {
        OptionsBuilder::default()
    }
}

impl OptionsBuilder {
    /// Makes the checks that need no data.
    pub fn check(self) -> Result<CheckedOptions> {
        self.0.check()?;
        Ok(CheckedOptions(self.0))
    }
}

impl From<CheckedOptions> for OptionsBuilder {
    fn from(options: CheckedOptions) -> Self {
        Self(options.0)
    }
}

impl Deref for CheckedOptions {
    type Target = Options;

    fn deref(&self) -> &Options {
        &self.0
    }
}

/// The type of a setter's parameter.
macro_rules! parameter_type {
    (switch($type:ty)) => { $type };
    (value($type:ty)) => { $type };
    (text($type:ty)) => { impl Into<$type> };
    (values($type:ty)) => { impl IntoIterator<Item = $type> };
    (texts($type:ty)) => { impl IntoIterator<Item = impl Into<$type>> };
}

/// A setter's argument, converted to the type of its field.
macro_rules! convert_argument {
    (switch, $value:ident) => {
        $value
    };
    (value, $value:ident) => {
        Some($value)
    };
    (text, $value:ident) => {
        Some($value.into())
    };
    (values, $value:ident) => {
        $value.into_iter().collect()
    };
    (texts, $value:ident) => {
        $value.into_iter().map(Into::into).collect()
    };
}

macro_rules! define_setters {
    ($options:tt $building:tt $reading:tt) => {
        define_setters!("Options", $options, |options| options);
        define_setters!("FeatureOptions", $building, |options| options.building);
        define_setters!("Reading", $reading, |options| options.reading);
    };
    ($owner:literal, { $($_name:ident => $field:ident: $kind:ident($type:ty),)* }, |$options:ident| $group:expr) => {
        impl OptionsBuilder {$(
            #[doc = concat!("Sets [`", stringify!($field), "`](field@crate::", $owner, "::", stringify!($field), ").")]
            pub fn $field(self, value: parameter_type!($kind($type))) -> Self {
                let mut $options = self.0;
                $group.$field = convert_argument!($kind, value);
                Self($options)
            }
        )*}
    };
}
with_fields!(define_setters);
