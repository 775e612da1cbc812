//! What an author says about one field, carried in its schema and never shown to clients.

use serde_json::{Value, json};

pub(crate) const KEYWORD: &str = "x-throughline";

fn mark<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema.get(KEYWORD)?.get(name)
}

pub(crate) fn is_ignored(schema: &Value) -> bool {
    mark(schema, "ignore").is_some()
}

/// Whether the value is an upload: `{filename, content_type?, base64}`.
pub(crate) fn is_file(schema: &Value) -> bool {
    mark(schema, "file").is_some()
}

pub(crate) fn name(schema: &Value) -> Option<&str> {
    mark(schema, "name")?.as_str()
}

pub(crate) fn required(schema: &Value) -> Option<bool> {
    mark(schema, "required")?.as_bool()
}

/// The schema of a field that exists but that no caller may set.
pub(crate) fn ignored() -> Value {
    json!({ KEYWORD: { "ignore": true } })
}
