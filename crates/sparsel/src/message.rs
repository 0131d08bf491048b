//! Error messages that hold option names as values, so that each front end can choose their spelling.
//!
//! Neither [`Message`] nor [`OptionName`] implements `Display`, so `format!` can't flatten them by accident.

use std::cell::RefCell;
use std::fmt::{self, Display};

use crate::option_name::OptionName;

/// How a [`Message`] writes the options that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spelling {
    /// As in Rust and Python: `max_size`, `method=lasso`.
    Identifiers,
    /// As on the command line: `--max-size`, `--method lasso`.
    Flags,
}

/// The cause of an error and its fix.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message(Vec<Segment>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Segment {
    Text(String),
    Option { name: OptionName, value: Option<String> },
}

impl Message {
    /// Returns the text, with its options written in `spelling`.
    pub fn spell(&self, spelling: Spelling) -> String {
        let spell_segment = |segment: &Segment| match (segment, spelling) {
            (Segment::Text(text), _) => text.clone(),
            (Segment::Option { name, value: None }, Spelling::Identifiers) => name.as_str().to_owned(),
            (Segment::Option { name, value: None }, Spelling::Flags) => name.to_flag(),
            (Segment::Option { name, value: Some(value) }, Spelling::Identifiers) => {
                format!("{}={value}", name.as_str())
            }
            (Segment::Option { name, value: Some(value) }, Spelling::Flags) => {
                format!("{} {value}", name.to_flag())
            }
        };
        self.0.iter().map(spell_segment).collect()
    }

    /// The options that it names, in order.
    pub fn options(&self) -> impl Iterator<Item = OptionName> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Text(_) => None,
            Segment::Option { name, .. } => Some(*name),
        })
    }

    /// Parses text that was written for the command, such as a reader's error or a column's `reason`.
    /// Flags within double quotes are the user's data, and stay as they are.
    pub(crate) fn parse_flags(text: &str) -> Self {
        let mut segments = Vec::new();
        let mut is_quoted = false;
        for word in text.split_inclusive([' ', '(']) {
            let flag = word.trim_end_matches([' ', ',', ';', ':', ')']);
            let may_be_flag = !is_quoted && flag.starts_with("--");
            let mut rest = word;
            if let Some(&name) = OptionName::ALL.iter().find(|name| may_be_flag && name.to_flag() == flag) {
                segments.push(Segment::Option { name, value: None });
                rest = &word[flag.len()..];
            }
            segments.push(Segment::Text(rest.to_owned()));
            is_quoted ^= word.replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1;
        }
        Self(segments)
    }

    /// Joins `items` with `separator`, but the last two with `last_separator`.
    pub(crate) fn join(items: impl IntoIterator<Item = Self>, separator: &str, last_separator: &str) -> Self {
        let mut items = items.into_iter().peekable();
        let mut joined = items.next().unwrap_or_default();
        while let Some(item) = items.next() {
            joined
                .0
                .push(Segment::Text(if items.peek().is_some() { separator } else { last_separator }.into()));
            joined.0.extend(item.0);
        }
        joined
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Segment::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<OptionName> for Message {
    fn from(name: OptionName) -> Self {
        Self(vec![Segment::Option { name, value: None }])
    }
}

impl OptionName {
    /// The option set to `value`: `--method lasso` or `method=lasso`.
    pub(crate) fn with_value(self, value: impl Display) -> Message {
        Message(vec![Segment::Option { name: self, value: Some(value.to_string()) }])
    }
}

/// Collects the output of a format string. Text arrives through `fmt::Write`, and options directly.
#[derive(Default)]
pub(crate) struct MessageWriter(RefCell<Message>);

impl MessageWriter {
    fn append(&self, message: Message) -> fmt::Result {
        self.0.borrow_mut().0.extend(message.0);
        Ok(())
    }

    /// Makes `argument` usable in the format string that is passed to [`Self::format`].
    pub fn bind(&self, argument: &impl Argument) -> impl Display {
        fmt::from_fn(move |formatter| argument.write(self, formatter))
    }

    pub fn format(mut self: &Self, arguments: fmt::Arguments) -> Message {
        fmt::write(&mut self, arguments).expect("a message takes any text");
        self.0.take()
    }
}

impl fmt::Write for &MessageWriter {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.append(text.into())
    }
}

/// A positional argument of [`message!`].
pub(crate) trait Argument {
    fn write(&self, writer: &MessageWriter, formatter: &mut fmt::Formatter) -> fmt::Result;
}

impl<T: Display> Argument for T {
    fn write(&self, _: &MessageWriter, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.fmt(formatter)
    }
}

impl Argument for OptionName {
    fn write(&self, writer: &MessageWriter, _: &mut fmt::Formatter) -> fmt::Result {
        writer.append((*self).into())
    }
}

impl Argument for Message {
    fn write(&self, writer: &MessageWriter, _: &mut fmt::Formatter) -> fmt::Result {
        writer.append(self.clone())
    }
}

/// As `format!`, but builds a [`Message`], and a positional argument may be an [`OptionName`] or a [`Message`].
macro_rules! message {
    ($format:literal $(, $argument:expr)* $(,)?) => {{
        let writer = $crate::message::MessageWriter::default();
        writer.format(format_args!($format $(, writer.bind(&$argument))*))
    }};
}
pub(crate) use message;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_spelled_for_each_front_end() {
        let data = "--size";
        let message =
            message!("{} {:.1} {data}: {}", OptionName::Lambdas, 0.26, OptionName::MaxSize.with_value(3));
        assert_eq!(message.spell(Spelling::Flags), "--lambda 0.3 --size: --max-size 3");
        assert_eq!(message.spell(Spelling::Identifiers), "lambdas 0.3 --size: max_size=3");
    }

    #[test]
    fn parsing_skips_quoted_and_unknown_flags() {
        let text = r#""a \" --ignore b" (--header-line), --other or --day-first"#;
        let message = Message::parse_flags(text);
        assert_eq!(message.spell(Spelling::Flags), text);
        assert_eq!(Vec::from_iter(message.options()), [OptionName::HeaderLine, OptionName::DayFirst]);
    }
}
