//! Output schemas. Clients fail a call whose result does not match the schema. So it promises only
//! the structure of the result, and the server checks each result before it sends it.

use serde_json::{Value, json};

use super::{
    portable::{Nulls, portable},
    types::Types,
    walk::{Definitions, children_mut, list},
};

/// The key of `structuredContent` that holds a result's notes.
pub(crate) const NOTES: &str = "_notes";

/// The keywords that an output schema keeps. Lengths, ranges, patterns and formats are left out,
/// because nothing makes a handler's result obey them.
const KEYWORDS: [&str; 8] = [
    "description",
    "type",
    "enum",
    "anyOf",
    "items",
    "properties",
    "additionalProperties",
    "required",
];

/// `schema` in the keywords that [`conforms`] checks.
pub(crate) fn for_output(schema: &Value, definitions: &Definitions) -> Value {
    let mut schema = portable(schema, "", definitions, Nulls::Kept, usize::MAX).schema;
    loosen(&mut schema);
    schema
}

/// Lets a result have notes beside its fields. With `may_be_alone` it may have nothing else, which is
/// how a write succeeds whose answer does not fit the schema.
pub(crate) fn make_room_for_notes(schema: &mut Value, may_be_alone: bool) {
    if schema.get("additionalProperties").is_some() {
        schema["properties"][NOTES] = json!({ "type": "array", "items": { "type": "string" } });
    }
    if let Some(schema) = schema.as_object_mut().filter(|_| may_be_alone) {
        schema.remove("required");
    }
    if let Some(Value::Array(forms)) = schema.get_mut("anyOf") {
        for form in forms {
            make_room_for_notes(form, may_be_alone);
        }
    }
}

fn loosen(schema: &mut Value) {
    if let Value::Object(schema) = schema {
        schema.retain(|keyword, _| KEYWORDS.contains(&&**keyword));
        children_mut(schema).into_iter().for_each(loosen);
    }
}

/// Whether a value is valid for a schema from [`for_output`].
pub(crate) fn conforms(value: &Value, schema: &Value) -> bool {
    let kind = match value.as_f64() {
        Some(number) if number.fract() == 0.0 => Types::INTEGER,
        _ => Types::of_value(value),
    };
    let (allowed, forms) = (list(schema, "enum"), list(schema, "anyOf"));
    let fits = |value, schema: Option<&Value>| schema.is_none_or(|schema| conforms(value, schema));
    let inside_fits = || match value {
        Value::Array(elements) => elements
            .iter()
            .all(|element| fits(element, schema.get("items"))),
        Value::Object(members) => {
            let mut required = list(schema, "required").iter().filter_map(Value::as_str);
            let of = |key| {
                schema["properties"]
                    .get(key)
                    .or(schema.get("additionalProperties"))
            };
            required.all(|key| members.contains_key(key))
                && members.iter().all(|(key, member)| fits(member, of(key)))
        }
        _ => true,
    };
    Types::declared_by(schema).has(kind)
        && (allowed.is_empty() || allowed.contains(value))
        && (forms.is_empty() || forms.iter().any(|form| conforms(value, form)))
        && inside_fits()
}
