//! What an author says about one field, carried in its schema and never shown to clients.

use serde_json::{Value, json};

use super::walk::Object;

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

/// Makes an object's `required` agree with the marks of `properties`, which are its fields.
pub(super) fn apply_required(object: &mut Object, properties: &Object) {
    for (name, property) in properties {
        if let Some(is_required) = required(property)
            && let Value::Array(names) = object.entry("required").or_insert_with(|| json!([]))
        {
            names.retain(|other| other != name);
            names.extend(is_required.then(|| name.clone().into()));
        }
    }
}

/// The schema of a field that exists but that no caller may set.
pub(crate) fn ignored() -> Value {
    json!({ KEYWORD: { "ignore": true } })
}
