//! Writes JSON values as the text of a path, a query, a header or a form.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, utf8_percent_encode};

use crate::{
    json::{self, Node, Tree, Type},
    operation::{RESERVED, Style},
};

/// Makes text safe for the place where it is written.
pub(super) type Escape = fn(&str) -> Cow<'_, str>;

pub(super) fn escape_url(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, RESERVED).into()
}

/// The punctuation that `allowReserved` lets through. It leaves out whatever could end a value or
/// start another one: `#`, `&`, `+`, `;`, `=`, `?` and square brackets.
const RESERVED_BUT_ALLOWED: &AsciiSet = &RESERVED
    .remove(b'!')
    .remove(b'$')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b'@');

/// `%` is escaped here too, so that a caller cannot hide a dot segment or a separator in an escape.
pub(super) fn escape_reserved_path(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, RESERVED_BUT_ALLOWED).into()
}

/// RFC 6570's reserved expansion, which also keeps the escapes that the text has already.
pub(super) fn escape_reserved_query(text: &str) -> Cow<'_, str> {
    const IN_QUERY: &AsciiSet = &RESERVED_BUT_ALLOWED.remove(b'?');
    let mut written = String::with_capacity(text.len());
    for (index, piece) in text.split('%').enumerate() {
        if index > 0 {
            let digits = piece.bytes().take(2).filter(u8::is_ascii_hexdigit);
            written.push_str(if digits.count() == 2 { "%" } else { "%25" });
        }
        written.extend(utf8_percent_encode(piece, IN_QUERY));
    }
    written.into()
}

pub(super) fn escape_form(text: &str) -> Cow<'_, str> {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// A string's content, or any other value's JSON text.
pub(super) fn plain(text: &str) -> Result<Cow<'_, str>, String> {
    match Type::of(text) {
        Type::String => json::string(text).ok_or_else(not_unicode),
        _ => Ok(text.into()),
    }
}

fn not_unicode() -> String {
    "is not valid Unicode".to_owned()
}

pub(super) fn parse(text: &str) -> Result<Tree<'_>, String> {
    Tree::parse(text).ok_or_else(|| "is not valid JSON".to_owned())
}

/// The elements of an array, or the members of an object with their keys. Nulls are left out.
pub(super) fn parts(node: Node<'_>) -> impl Iterator<Item = (Option<&str>, Node<'_>)> {
    let has_keys = node.kind() == Type::Object;
    let mut children = node.elements();
    let next = move || {
        let key = has_keys.then(|| children.next()).flatten();
        Some((key.map(Node::text), children.next()?))
    };
    std::iter::from_fn(next).filter(|(_, value)| value.kind() != Type::Null)
}

fn joined<'a>(
    text: &'a str,
    separator: &str,
    after_key: &str,
    escape: Escape,
) -> Result<Cow<'a, str>, String> {
    if !matches!(Type::of(text), Type::Array | Type::Object) {
        return Ok(match plain(text)? {
            Cow::Borrowed(text) => escape(text),
            Cow::Owned(text) => escape(&text).into_owned().into(),
        });
    }
    let mut written = String::new();
    for (index, (key, value)) in parts(parse(text)?.root()).enumerate() {
        if index > 0 {
            written.push_str(separator);
        }
        if let Some(key) = key {
            written.extend([&escape(&plain(key)?), after_key]);
        }
        written.push_str(&escape(&plain(value.text())?));
    }
    Ok(written.into())
}

/// Writes a value that has no `name=` before it, as in a path segment or a header.
pub(super) fn single<'a>(
    name: &str,
    text: &'a str,
    style: Style,
    escape: Escape,
) -> Result<Cow<'a, str>, String> {
    let list = |separator: &str| joined(text, separator, separator, escape);
    Ok(match style {
        Style::Json | Style::DeepObject => escape(text),
        Style::Commas | Style::Exploded | Style::Repeated => list(",")?,
        Style::Spaces => list(&escape(" "))?,
        Style::Pipes => list(&escape("|"))?,
        Style::Tabs => list(&escape("\t"))?,
        Style::SimpleExploded => joined(text, ",", "=", escape)?,
        Style::Label { explode: false } => format!(".{}", list(",")?).into(),
        Style::Label { explode: true } => format!(".{}", joined(text, ".", "=", escape)?).into(),
        Style::Matrix { explode } => {
            let style = if explode {
                Style::Exploded
            } else {
                Style::Commas
            };
            let mut pairs = Pairs::new(";", escape);
            pairs.add(name, text, style)?;
            match pairs.written {
                none if none.is_empty() => none.into(),
                written => format!(";{written}").into(),
            }
        }
    })
}

/// Each element of a list repeats its key, so a long key with many elements could fill the memory.
/// The pairs may take this many times the size of their arguments, and `SLACK` bytes more.
const MOST_GROWTH: usize = 8;
const SLACK: usize = 1 << 20;

/// The `name=value` pairs of a query, a form or a `Cookie` header.
pub(super) struct Pairs {
    pub(super) written: String,
    separator: &'static str,
    escape: Escape,
    escape_value: Escape,
    /// How many more bytes may be written.
    room: usize,
}

impl Pairs {
    pub(super) fn new(separator: &'static str, escape: Escape) -> Self {
        Self {
            written: String::new(),
            separator,
            escape,
            escape_value: escape,
            room: SLACK,
        }
    }

    /// Like [`Self::add`], with another way to escape the values. Names are escaped as usual.
    pub(super) fn add_escaping(
        &mut self,
        name: &str,
        text: &str,
        style: Style,
        escape: Escape,
    ) -> Result<(), String> {
        self.escape_value = escape;
        let added = self.add(name, text, style);
        self.escape_value = self.escape;
        added
    }

    pub(super) fn add(&mut self, name: &str, text: &str, style: Style) -> Result<(), String> {
        self.room += (name.len() + text.len()) * MOST_GROWTH;
        match (style, Type::of(text)) {
            (Style::Exploded | Style::DeepObject, Type::Object | Type::Array)
            | (Style::Repeated, Type::Array) => self.spread(name, parse(text)?.root(), style),
            (Style::Repeated, Type::Object) => self.add_one(name, text, Style::Json),
            _ => self.add_one(name, text, style),
        }
    }

    fn spread(&mut self, name: &str, node: Node<'_>, style: Style) -> Result<(), String> {
        if !matches!(node.kind(), Type::Object | Type::Array) {
            return self.add_one(name, node.text(), style);
        }
        for (index, (key, value)) in parts(node).enumerate() {
            match (style, key.map(plain).transpose()?) {
                (Style::DeepObject, key) => {
                    let key = key.unwrap_or_else(|| index.to_string().into());
                    if key.contains(['[', ']']) {
                        return Err(
                            "has a key with a square bracket, which would be read as nesting"
                                .into(),
                        );
                    }
                    // Copying the name is work even if the part, such as an empty list, writes no pair.
                    self.spend(name.len())?;
                    self.spread(&[name, "[", &key, "]"].concat(), value, style)?;
                }
                (_, Some(key)) if value.kind() == Type::Object => {
                    self.add_one(&key, value.text(), Style::Json)?;
                }
                (_, Some(key)) => self.spread(&key, value, style)?,
                (_, None) => self.push(name, &(self.escape_value)(&plain(value.text())?))?,
            }
        }
        Ok(())
    }

    fn add_one(&mut self, name: &str, text: &str, style: Style) -> Result<(), String> {
        match style {
            Style::DeepObject => self.push(name, &(self.escape_value)(&plain(text)?)),
            _ => self.push(name, &single(name, text, style, self.escape_value)?),
        }
    }

    fn push(&mut self, name: &str, escaped_value: &str) -> Result<(), String> {
        let name = (self.escape)(name);
        self.spend(name.len() + escaped_value.len() + 2)?;
        if !self.written.is_empty() {
            self.written.push_str(self.separator);
        }
        self.written.extend([&name, "=", escaped_value]);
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
