//! Finds the schemas inside a schema, and those that it refers to.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// Named schemas, which `#/$defs/NAME` refers to.
pub(crate) type Definitions = Object;

/// How many references and compositions are followed in a row, which bounds the stack.
pub(super) const LONGEST_CHAIN: usize = 64;

enum Holds {
    Data,
    Schema,
    Schemas,
}

fn holds(keyword: &str) -> Holds {
    match keyword {
        "items"
        | "additionalProperties"
        | "not"
        | "if"
        | "then"
        | "else"
        | "contains"
        | "propertyNames"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Holds::Schema,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" | "properties" | "patternProperties"
        | "dependentSchemas" => Holds::Schemas,
        _ => Holds::Data,
    }
}

pub(super) fn holds_data(keyword: &str) -> bool {
    matches!(holds(keyword), Holds::Data)
}

pub(crate) fn holds_one_schema(keyword: &str) -> bool {
    matches!(holds(keyword), Holds::Schema)
}

/// The schemas directly inside one, each with its keyword. `default` and `enum` hold data.
pub(crate) fn children(schema: &Value) -> Vec<(&str, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (holds(keyword), value) {
            (Holds::Schema, _) => found.push((&**keyword, value)),
            (Holds::Schemas, Value::Array(list)) => {
                found.extend(list.iter().map(|child| (&**keyword, child)))
            }
            (Holds::Schemas, Value::Object(map)) => {
                found.extend(map.values().map(|child| (&**keyword, child)))
            }
            _ => {}
        }
    }
    found
}

pub(super) fn children_mut(schema: &mut Object) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (keyword, value) in schema {
        match (holds(keyword), value) {
            (Holds::Schema, child) => found.push(child),
            (Holds::Schemas, Value::Array(list)) => found.extend(list),
            (Holds::Schemas, Value::Object(map)) => found.extend(map.values_mut()),
            _ => {}
        }
    }
    found
}

/// The definition that a schema's `$ref` names.
pub(crate) fn target<'a>(
    schema: &Value,
    definitions: &'a Definitions,
) -> Option<(&'a str, &'a Value)> {
    let name = schema.get("$ref")?.as_str()?.strip_prefix("#/$defs/")?;
    let found = definitions.get_key_value(name).or_else(|| {
        let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
        definitions.get_key_value(&name.replace("~1", "/").replace("~0", "~"))
    });
    found.map(|(name, schema)| (&**name, schema))
}

/// Every schema that `root` leads to, itself included. Each definition is visited once.
pub(crate) fn reachable<'a>(root: &'a Value, definitions: &'a Definitions) -> Vec<&'a Value> {
    reachable_until(root, definitions, |_| false)
}

/// Like [`reachable`], but does not look inside the schemas that `is_end` accepts.
pub(super) fn reachable_until<'a>(
    root: &'a Value,
    definitions: &'a Definitions,
    is_end: impl Fn(&Value) -> bool,
) -> Vec<&'a Value> {
    let mut found = vec![root];
    let mut visited = BTreeSet::new();
    let mut next = 0;
    while let Some(&schema) = found.get(next) {
        next += 1;
        if next > 1 && is_end(schema) {
            continue;
        }
        found.extend(children(schema).into_iter().map(|(_, child)| child));
        if let Some((name, definition)) = target(schema, definitions)
            && visited.insert(name)
        {
            found.push(definition);
        }
    }
    found
}

pub(super) fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema
        .get(keyword)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}
