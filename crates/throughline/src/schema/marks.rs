//! Marks are our own notes on a schema, such as that a field is hidden. They are kept under a
//! private keyword, which clients never see.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::walk::{Definitions, Object, children, reachable, reachable_until, target};

pub(crate) const KEYWORD: &str = "x-throughline";

fn mark<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema.get(KEYWORD)?.get(name)
}

pub(crate) fn is_ignored(schema: &Value) -> bool {
    mark(schema, "ignore").is_some()
}

/// Whether an ignored field's type is unknown, as it is for the schema that [`ignored`] gives.
pub(crate) fn is_untyped(schema: &Value) -> bool {
    mark(schema, "untyped").is_some()
}

/// The addresses of the schemas under `root` that are ignored, or that hold one which is.
pub(crate) fn leading_to_ignored(root: &Value, definitions: &Definitions) -> HashSet<*const Value> {
    let mut pending = reachable(root, definitions);
    let mut parents = HashMap::<*const Value, Vec<&Value>>::new();
    for &parent in &pending {
        for (_, child) in (children(parent).into_iter()).chain(target(parent, definitions)) {
            parents.entry(child).or_default().push(parent);
        }
    }
    pending.retain(|schema| is_ignored(schema));
    let mut found = HashSet::new();
    while let Some(schema) = pending.pop() {
        let address = std::ptr::from_ref(schema);
        found.insert(address);
        pending.extend(parents.remove(&address).unwrap_or_default());
    }
    found
}

/// A schema that allows any value, and has this one's marks.
pub(crate) fn alone(schema: &Value) -> Value {
    let mut marks = schema.get(KEYWORD).cloned().unwrap_or(json!({}));
    marks.as_object_mut().map(|marks| marks.remove("required"));
    json!({ KEYWORD: marks })
}

/// Whether the value is an upload: `{filename, content_type?, base64 or text}`.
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

/// Whether the schema's default may spell out an ignored field, which a model would then copy.
pub(super) fn has_revealing_default(schema: &Value, definitions: &Definitions) -> bool {
    matches!(schema["default"], Value::Object(_) | Value::Array(_))
        && leads_to_ignored(schema, definitions)
}

/// Removes an object's own ignored fields from its examples, which a model would otherwise copy.
pub(crate) fn remove_ignored_from_examples(object: &mut Value) {
    let Some(Value::Array(mut examples)) = object.get_mut("examples").map(Value::take) else {
        return;
    };
    for example in examples.iter_mut().filter_map(Value::as_object_mut) {
        example.retain(|name, _| !is_ignored(&object["properties"][name]));
    }
    object["examples"] = examples.into();
}

/// The schema of a field that exists but that no caller may set.
pub(crate) fn ignored() -> Value {
    json!({ KEYWORD: { "ignore": true, "untyped": true } })
}

/// The schema of a field that only the API sets. It is ignored, but a caller who sends it back is
/// not refused: the field is removed from the request.
pub(crate) fn read_only() -> Value {
    let mut schema = ignored();
    set(&mut schema, "read_only", true);
    schema
}

pub(crate) fn is_read_only(schema: &Value) -> bool {
    mark(schema, "read_only").is_some()
}

/// Marks an object whose document says that it has no other keys than those it lists. A Rust type's
/// `additionalProperties: false` promises less, because serde also takes aliases that it omits.
pub(crate) fn close(schema: &mut Value) {
    set(schema, "closed", true);
}

pub(super) fn is_closed(schema: &Value) -> bool {
    mark(schema, "closed").is_some()
}

/// Whether the field gives way to any other that wants the same argument name. Fields that earlier
/// versions did not offer have this mark, so that no existing argument is renamed.
pub(crate) fn is_named_last(schema: &Value) -> bool {
    mark(schema, "named_last").is_some()
}

/// Whether the description is one that a model needs all of, however long it is.
pub(super) fn keeps_description_whole(schema: &Value) -> bool {
    mark(schema, "whole_description").is_some()
}

/// Whether the schema is an ignored field, or has one at any depth.
pub(crate) fn leads_to_ignored(schema: &Value, definitions: &Definitions) -> bool {
    let mut found = marked(schema, definitions).into_iter();
    found.any(|part| is_ignored(part) || mark(part, SUMMARY).is_some_and(|leads| leads == true))
}

/// The schemas that `schema` leads to, with itself first. The walk does not enter a definition that
/// has been summarized, which saves time in large documents.
pub(crate) fn marked<'a>(schema: &'a Value, definitions: &'a Definitions) -> Vec<&'a Value> {
    reachable_until(schema, definitions, |part| mark(part, SUMMARY).is_some())
}

/// The mark of a definition that says whether it leads to an ignored field.
const SUMMARY: &str = "leads_to_ignored";

fn set(schema: &mut Value, name: &str, value: bool) {
    if schema.is_object() {
        schema[KEYWORD][name] = value.into();
    }
}

pub(crate) fn name_last(schema: &mut Value) {
    set(schema, "named_last", true);
}

pub(crate) fn keep_description_whole(schema: &mut Value) {
    set(schema, "whole_description", true);
}

pub(super) fn set_summary(definition: &mut Value, leads_to_ignored: bool) {
    set(definition, SUMMARY, leads_to_ignored);
}
