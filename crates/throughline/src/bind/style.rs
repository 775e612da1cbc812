//! JSON values as the text of a path, query, header or form.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    json::{self, Kind},
    tool::Style,
};

/// Makes text safe for the place where it is written.
pub(super) type Escape = fn(&str) -> Cow<'_, str>;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(super) fn escape_url(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, RESERVED).into()
}

pub(super) fn escape_form(text: &str) -> Cow<'_, str> {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// A string's content, or any other value's JSON text.
pub(super) fn plain(text: &str) -> Result<Cow<'_, str>, String> {
    match Kind::of(text) {
        Kind::String => json::string(text).ok_or_else(not_unicode),
        _ => Ok(text.into()),
    }
}

fn not_unicode() -> String {
    "is not valid Unicode".to_owned()
}

/// A value's JSON text, with its key if it is a member of an object.
type Part<'a> = (Option<Cow<'a, str>>, &'a str);

/// The elements of an array, the members of an object, or a lone value. Nulls are absent.
pub(super) fn parts(text: &str) -> Result<Vec<Part<'_>>, String> {
    let mut parts: Vec<_> = match Kind::of(text) {
        Kind::Array => json::elements(text)
            .ok_or_else(not_unicode)?
            .into_iter()
            .map(|element| (None, element))
            .collect(),
        Kind::Object => json::members(text)
            .ok_or_else(not_unicode)?
            .into_iter()
            .map(|(key, value)| (Some(key), value))
            .collect(),
        _ => vec![(None, text)],
    };
    parts.retain(|(_, value)| Kind::of(value) != Kind::Null);
    Ok(parts)
}

fn joined<'a>(
    text: &'a str,
    separator: &str,
    after_key: &str,
    escape: Escape,
) -> Result<Cow<'a, str>, String> {
    if !matches!(Kind::of(text), Kind::Array | Kind::Object) {
        return Ok(match plain(text)? {
            Cow::Borrowed(text) => escape(text),
            Cow::Owned(text) => escape(&text).into_owned().into(),
        });
    }
    let written = parts(text)?.into_iter().map(|(key, value)| {
        let key = key
            .map(|key| [&escape(&key), after_key].concat())
            .unwrap_or_default();
        Ok(key + &escape(&plain(value)?))
    });
    Ok(written
        .collect::<Result<Vec<_>, String>>()?
        .join(separator)
        .into())
}

/// A value that stands alone, in a path segment or a header.
pub(super) fn single<'a>(
    name: &str,
    text: &'a str,
    style: Style,
    escape: Escape,
) -> Result<Cow<'a, str>, String> {
    let list = |separator: &str| joined(text, separator, separator, escape);
    Ok(match style {
        Style::Json | Style::DeepObject => escape(text),
        Style::Commas | Style::Exploded => list(",")?,
        Style::Spaces => list(&escape(" "))?,
        Style::Pipes => list(&escape("|"))?,
        Style::Tabs => list(&escape("\t"))?,
        Style::SimpleExploded => joined(text, ",", "=", escape)?,
        Style::Label { explode: false } => format!(".{}", list(",")?).into(),
        Style::Label { explode: true } => format!(".{}", joined(text, ".", "=", escape)?).into(),
        Style::Matrix { explode } => {
            let pairs = pairs(
                name,
                text,
                if explode {
                    Style::Exploded
                } else {
                    Style::Commas
                },
                escape,
            )?;
            pairs.iter().map(|pair| format!(";{pair}")).collect()
        }
    })
}

/// The `name=value` pairs of a value in a query, a form or a cookie.
pub(super) fn pairs(
    name: &str,
    text: &str,
    style: Style,
    escape: Escape,
) -> Result<Vec<String>, String> {
    let mut writer = Pairs {
        written: Vec::new(),
        room: text.len() * MOST_GROWTH + (64 << 10),
        escape,
    };
    writer.add(name, text, style)?;
    Ok(writer.written)
}

/// Pairs repeat their keys, so a long key over many values could otherwise fill the memory.
const MOST_GROWTH: usize = 8;

struct Pairs {
    written: Vec<String>,
    room: usize,
    escape: Escape,
}

impl Pairs {
    fn add(&mut self, name: &str, text: &str, style: Style) -> Result<(), String> {
        match (style, Kind::of(text)) {
            (Style::Exploded, Kind::Object) => {
                parts(text)?.into_iter().try_for_each(|(key, value)| {
                    let style = if Kind::of(value) == Kind::Object {
                        Style::Json
                    } else {
                        style
                    };
                    self.add(&key.unwrap_or_default(), value, style)
                })
            }
            (Style::Exploded, Kind::Array) => parts(text)?
                .into_iter()
                .try_for_each(|(_, value)| self.push(name, &(self.escape)(&plain(value)?))),
            (Style::DeepObject, Kind::Object | Kind::Array) => parts(text)?
                .into_iter()
                .enumerate()
                .try_for_each(|(index, (key, value))| {
                    let key = key.unwrap_or_else(|| index.to_string().into());
                    if key.contains(['[', ']']) {
                        return Err(
                            "has a key with a square bracket, which would be read as nesting"
                                .into(),
                        );
                    }
                    self.spend(name.len())?;
                    self.add(&format!("{name}[{key}]"), value, style)
                }),
            (Style::DeepObject, _) => self.push(name, &(self.escape)(&plain(text)?)),
            _ => self.push(name, &single(name, text, style, self.escape)?),
        }
    }

    fn push(&mut self, name: &str, escaped_value: &str) -> Result<(), String> {
        self.spend(name.len() + escaped_value.len())?;
        self.written
            .push([&(self.escape)(name), "=", escaped_value].concat());
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.room = self
            .room
            .checked_sub(bytes)
            .ok_or("is too large to be written as keys and values")?;
        Ok(())
    }
}
