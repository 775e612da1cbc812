//! Whether a body is JSON, text, a stream or an image.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use http::{HeaderMap, header::CONTENT_TYPE};

use crate::{limits::Prefix, operation::media_type};

/// The media type of a [`Content`](super::Content) response.
pub(super) const BLOCKS: &str = "application/vnd.throughline.content+json";
pub(super) const BINARY: &str = "application/octet-stream";

pub(super) struct Media<'a> {
    /// Type and subtype in lower case. Empty if the response names none.
    pub(super) essence: Cow<'a, str>,
    whole: &'a str,
}

/// How a stream separates its items.
#[derive(Clone, Copy)]
pub(super) enum Framing {
    Events,
    Lines,
}

impl<'a> Media<'a> {
    pub(super) fn of(headers: &'a HeaderMap) -> Self {
        Self::parse(
            headers
                .get(CONTENT_TYPE)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default(),
        )
    }

    pub(super) fn parse(whole: &'a str) -> Self {
        let essence = media_type::without_parameters(whole);
        let is_lower_case = !essence.bytes().any(|byte| byte.is_ascii_uppercase());
        Self {
            essence: if is_lower_case {
                essence.into()
            } else {
                essence.to_ascii_lowercase().into()
            },
            whole,
        }
    }

    pub(super) fn is_json(&self) -> bool {
        media_type::is_json(&self.essence)
    }

    pub(super) fn is_html(&self) -> bool {
        matches!(&*self.essence, "text/html" | "application/xhtml+xml")
    }

    /// Whether the body is HTML, which takes more than the label: some frameworks give that to every
    /// answer, and some proxies keep the label of the JSON that they replace.
    pub(super) fn is_web_page(&self, bytes: &[u8]) -> bool {
        let start = bytes
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(bytes)
            .trim_ascii_start();
        let begins =
            |tag: &[u8]| (start.get(..tag.len())).is_some_and(|own| own.eq_ignore_ascii_case(tag));
        begins(b"<") && (self.is_html() || begins(b"<!doctype html") || begins(b"<html"))
    }

    /// The type, or that of any bytes if the response names none.
    pub(super) fn or_binary(&self) -> String {
        let essence = Some(&*self.essence).filter(|essence| !essence.is_empty());
        essence.unwrap_or(BINARY).to_owned()
    }

    /// Whether the body may be text, of which a part is still of use.
    pub(super) fn may_be_shortened(&self) -> bool {
        self.essence != BLOCKS && (self.is_text() || !self.is_never_text())
    }

    fn is_never_text(&self) -> bool {
        let (kind, subtype) = self.essence.split_once('/').unwrap_or_default();
        matches!(kind, "image" | "audio" | "video" | "font") || subtype == "pdf"
    }

    /// Whether a model can read the body. Servers label text as `application/octet-stream`, or
    /// with a type of their own, so the bytes decide where the type does not.
    pub(super) fn is_readable(&self, body: &Prefix) -> bool {
        if self.is_text() {
            return true;
        }
        if self.is_never_text() || image_type(&body.bytes).is_some() {
            return false;
        }
        let (text, _) = self.decode(&body.bytes);
        let mut characters = text.chars();
        if body.is_cut {
            // The cut may have split the last character.
            characters.next_back();
        }
        // Escape starts the colour codes of a log.
        let is_binary = |one: char| one.is_control() && !one.is_whitespace() && one != '\x1b';
        !characters.any(|one| one == char::REPLACEMENT_CHARACTER || is_binary(one))
    }

    /// Whether the media type itself says that the body is text.
    pub(super) fn is_text(&self) -> bool {
        let syntax = self.essence.rsplit(['/', '+']).next().unwrap_or_default();
        self.is_json()
            || self.essence.starts_with("text/")
            || self.framing().is_some()
            || matches!(
                syntax.trim_start_matches("x-"),
                "xml" | "yaml" | "toml" | "javascript" | "graphql" | "sql" | "www-form-urlencoded"
            )
    }

    pub(super) fn framing(&self) -> Option<Framing> {
        match &*self.essence {
            "text/event-stream" => Some(Framing::Events),
            "application/x-ndjson"
            | "application/ndjson"
            | "application/jsonl"
            | "application/jsonlines"
            | "application/x-jsonlines"
            | "application/stream+json" => Some(Framing::Lines),
            _ => None,
        }
    }

    /// The text in its declared character set, and whether some bytes had to be replaced.
    pub(super) fn decode<'b>(&self, bytes: &'b [u8]) -> (Cow<'b, str>, bool) {
        let parameters = self
            .whole
            .contains(';')
            .then(|| self.whole.parse::<mime::Mime>().ok())
            .flatten();
        let charset = parameters
            .as_ref()
            .and_then(|mime| mime.get_param(mime::CHARSET));
        let encoding = charset
            .and_then(|label| Encoding::for_label(label.as_str().as_bytes()))
            .or_else(|| declared_in_xml(bytes))
            .unwrap_or(UTF_8);
        let (text, _, has_replacements) = encoding.decode(bytes);
        (text, has_replacements)
    }
}

/// Where the media type names no character set, an XML document's own declaration does.
fn declared_in_xml(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = bytes
        .strip_prefix(b"<?xml")?
        .split(|&byte| byte == b'>')
        .next()?;
    let rest = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    let label = rest.split(|byte| matches!(byte, b'"' | b'\'')).nth(1)?;
    // The declaration was read as ASCII, so it is wrong if it names UTF-16.
    Encoding::for_label(label).map(Encoding::output_encoding)
}

/// The format of an image, by its first bytes. The response's own label is not used, because model
/// APIs refuse an image whose label differs from its bytes.
pub(super) fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => Some("image/webp"),
        _ => None,
    }
}
