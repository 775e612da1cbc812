//! The kinds of media type that a body can be sent as.

use serde_json::Value;

use super::document::{Document, Node};
use crate::operation::media_type;

/// The search for a body's files stops after this many schemas.
const MOST_SCHEMAS: usize = 2_000;

/// In order of preference, where an operation accepts several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Media {
    Json,
    /// `*/*`, which generators write when the handler does not say.
    Anything,
    Form,
    Multipart,
    Text,
    Bytes,
    Unsupported,
}

impl Media {
    pub(super) fn of(media_type: &str) -> Self {
        let essence = essence(media_type);
        let Some((kind, subtype)) = essence.split_once('/') else {
            return Self::Unsupported;
        };
        match (kind, subtype.rsplit('+').next().unwrap_or(subtype)) {
            (_, "json") => Self::Json,
            ("*" | "application", "*") => Self::Anything,
            ("application", "x-www-form-urlencoded") => Self::Form,
            ("multipart", "form-data") => Self::Multipart,
            ("multipart", _) => Self::Unsupported,
            ("text", _)
            | (
                _,
                "xml" | "yaml" | "x-yaml" | "toml" | "x-ndjson" | "jsonl" | "graphql" | "sql"
                | "jwt" | "javascript",
            ) => Self::Text,
            _ => Self::Bytes,
        }
    }
}

/// The type without its parameters, in lower case.
pub(super) fn essence(media_type: &str) -> String {
    media_type::without_parameters(media_type).to_ascii_lowercase()
}

/// The offer that is `wanted`, else the one that a model writes most easily and that can carry the body.
pub(super) fn choose<'a, T>(
    document: &'a Document,
    offers: impl IntoIterator<Item = (&'a str, T)>,
    wanted: Option<&str>,
    schema_of: impl Fn(&T) -> Option<Node<'a>>,
) -> Option<(&'a str, T)> {
    let wanted = wanted.map(essence);
    let offers: Vec<_> = offers.into_iter().collect();
    let has_multipart = offers
        .iter()
        .any(|(media_type, _)| Media::of(media_type) == Media::Multipart);
    offers.into_iter().min_by_key(|(media_type, offer)| {
        let (essence, media) = (essence(media_type), Media::of(media_type));
        let schema = schema_of(offer).and_then(|schema| document.resolve(schema).ok());
        let loses_files = has_multipart
            && media < Media::Multipart
            && schema.is_some_and(|schema| has_file(document, schema));
        (
            Some(&essence) != wanted.as_ref(),
            if loses_files { Media::Multipart } else { media },
            loses_files,
            schema.is_some_and(|schema| is_wrong_patch(&essence, schema.value)),
            essence.contains('*'),
            essence != "application/json",
        )
    })
}

/// Whether an object has a field that takes a file, or a list of files.
fn has_file<'a>(document: &'a Document, object: Node<'a>) -> bool {
    let mut pending = vec![(object, false)];
    for _ in 0..MOST_SCHEMAS {
        let Some((schema, is_field)) = pending.pop() else {
            break;
        };
        if schema.flag("readOnly") == Some(true) {
            continue;
        }
        if is_field && is_file(schema.value) {
            return true;
        }
        let referred = schema
            .text("$ref")
            .and_then(|to| document.target(schema, &to).ok());
        let parts =
            ["allOf", "anyOf", "oneOf"].map(|keyword| schema.elements(keyword).take(MOST_SCHEMAS));
        let inner = parts
            .into_iter()
            .flatten()
            .chain(referred)
            .chain(schema.get("items").filter(|_| is_field));
        pending.extend(inner.map(|part| (part, is_field)));
        if !is_field {
            let fields = schema.members("properties").into_iter().take(MOST_SCHEMAS);
            pending.extend(fields.map(|(_, field)| (field, true)));
        }
    }
    false
}

/// Whether a schema's own keywords say that it is bytes, and not their base64.
pub(super) fn is_file(schema: &Value) -> bool {
    let encoding = schema.get("contentEncoding");
    let is_other_media = |media_type| Media::of(media_type) != Media::Json;
    schema["format"] == "binary"
        || schema["type"] == "file"
        || encoding.is_some_and(|encoding| encoding == "binary")
        || (encoding.is_none()
            && schema["contentMediaType"]
                .as_str()
                .is_some_and(is_other_media))
}

/// Documents often list every kind of patch with one schema. But a JSON Patch is a list of
/// operations and a merge patch is an object, so the schema fits only one of them.
fn is_wrong_patch(essence: &str, schema: &Value) -> bool {
    if essence == "application/json-patch+json" {
        schema["type"] == "object" || schema.get("properties").is_some()
    } else {
        media_type::is_merge_patch(essence) && schema["type"] == "array"
    }
}
