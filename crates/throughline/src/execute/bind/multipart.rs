//! Writes a `multipart/form-data` body.

use http::HeaderValue;
use serde::Deserialize;
use uuid::Uuid;

use super::{binary, style};
use crate::{json::Type, operation::media_type};

/// Each part adds a boundary and headers, which would make a long list of tiny values a hundred
/// times as large.
const MOST_PARTS: usize = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    filename: String,
    content_type: Option<String>,
    base64: Option<String>,
    text: Option<String>,
}

/// A `multipart/form-data` body being written.
pub(super) struct Multipart {
    /// The boundary is random, so that no caller can end a part early by writing it.
    boundary: String,
    bytes: Vec<u8>,
    parts: usize,
}

impl Multipart {
    pub(super) fn new() -> Self {
        Self {
            boundary: Uuid::new_v4().simple().to_string(),
            bytes: Vec::new(),
            parts: 0,
        }
    }

    pub(super) fn add_text(&mut self, name: &str, text: &str) -> Result<(), String> {
        self.add(name, "", text.as_bytes())
    }

    /// `declared` are the media types that the part may have.
    pub(super) fn add_value(
        &mut self,
        name: &str,
        json: &str,
        declared: &[String],
    ) -> Result<(), String> {
        let mut declared = without_wildcards(declared);
        let content_type = match Type::of(json) {
            // These are written as JSON, so any other label would be wrong.
            Type::Array | Type::Object => {
                let is_json = |name: &&str| {
                    media_type::is_json(&media_type::without_parameters(name).to_ascii_lowercase())
                };
                declared.find(is_json).or(Some("application/json"))
            }
            _ => declared.next(),
        };
        let header =
            content_type.map(|name| format!("\r\nContent-Type: {}", media_type::in_utf8(name)));
        self.add(
            name,
            &header.unwrap_or_default(),
            style::plain(json)?.as_bytes(),
        )
    }

    pub(super) fn add_file(
        &mut self,
        name: &str,
        json: &str,
        declared: &[String],
    ) -> Result<(), String> {
        const FORM: &str = "must be an object of `filename`, either `base64` or `text`, and perhaps `content_type`, all strings";
        let file = serde_json::from_str::<File>(json).ok();
        let file = file
            .filter(|_| Type::of(json) == Type::Object)
            .ok_or(FORM)?;
        // Servers take a part with an empty name for a file input in which nothing was chosen.
        if file.filename.trim().is_empty() {
            return Err("has an empty `filename`; give the file's name, such as notes.txt".into());
        }
        // Models fill the fields that they do not need with an empty string.
        let (bytes, usual_type) = match (file.base64.as_deref(), file.text.as_deref()) {
            (Some(base64), None | Some("")) => {
                (binary::decode(base64)?, "application/octet-stream")
            }
            (None | Some(""), Some(text)) => (text.into(), "text/plain; charset=utf-8"),
            _ => return Err(FORM.into()),
        };
        let given_type = file.content_type.as_deref().filter(|name| !name.is_empty());
        let content_type = given_type
            .or_else(|| declared_type(declared, &file.filename))
            .unwrap_or(usual_type);
        if content_type.contains(char::is_control) || content_type.parse::<mime::Mime>().is_err() {
            return Err("has a `content_type` that is not a media type, such as image/png".into());
        }
        let content_type = match file.text.as_deref() {
            None | Some("") => content_type.into(),
            Some(_) => media_type::in_utf8(content_type),
        };
        let headers = format!(
            "; filename={}\r\nContent-Type: {content_type}",
            quoted(&file.filename)?
        );
        self.add(name, &headers, &bytes)
    }

    fn add(&mut self, name: &str, more_headers: &str, content: &[u8]) -> Result<(), String> {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            return Err(format!(
                "makes more than {MOST_PARTS} parts; send fewer values"
            ));
        }
        let head = format!(
            "--{}\r\nContent-Disposition: form-data; name={}{more_headers}\r\n\r\n",
            self.boundary,
            quoted(name)?
        );
        for piece in [head.as_bytes(), content, b"\r\n"] {
            self.bytes.extend_from_slice(piece);
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> (HeaderValue, Vec<u8>) {
        self.bytes
            .extend_from_slice(format!("--{}--\r\n", self.boundary).as_bytes());
        let content_type = format!("multipart/form-data; boundary={}", self.boundary);
        (
            HeaderValue::try_from(content_type).expect("a boundary is hexadecimal"),
            self.bytes,
        )
    }
}

fn without_wildcards(media_types: &[String]) -> impl Iterator<Item = &str> {
    let names = media_types.iter().map(String::as_str);
    names.filter(|name| !name.contains('*'))
}

/// The declared type that the file's extension names, or else the first.
fn declared_type<'a>(declared: &'a [String], filename: &str) -> Option<&'a str> {
    let extension = filename.rsplit('.').next().unwrap_or_default();
    let subtype = match &*extension.to_ascii_lowercase() {
        "jpg" => "/jpeg".to_owned(),
        "txt" => "/plain".to_owned(),
        other => format!("/{other}"),
    };
    let named = without_wildcards(declared).find(|name| name.contains(&subtype));
    named.or_else(|| without_wildcards(declared).next())
}

/// Quotes the name of a part or a file. Parsers disagree on backslash escapes, so a quote and a
/// backslash are both percent-encoded, which is what browsers do with a quote.
fn quoted(name: &str) -> Result<String, String> {
    if name.contains(char::is_control) || name.len() > 1024 {
        return Err("has a name that holds a line break or another control character, or is over 1,024 bytes".into());
    }
    Ok(format!(
        "\"{}\"",
        name.replace('"', "%22").replace('\\', "%5C")
    ))
}
