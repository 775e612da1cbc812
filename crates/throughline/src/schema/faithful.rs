use serde_json::Value;

use super::{
    marks,
    walk::{Definitions, children_mut, reachable, target},
};

/// A self-contained schema: `root` as it is, less ignored fields, with the definitions it needs.
pub(crate) fn faithful(mut root: Value, definitions: &Definitions) -> Value {
    strip_marks(&mut root, definitions);
    let mut needed = Definitions::new();
    let none = Definitions::new();
    let mut pending = vec![root.clone()];
    while let Some(schema) = pending.pop() {
        for (name, definition) in reachable(&schema, &none)
            .into_iter()
            .filter_map(|part| target(part, definitions))
        {
            if !needed.contains_key(name) {
                let mut definition = definition.clone();
                strip_marks(&mut definition, definitions);
                pending.push(definition.clone());
                needed.insert(name.to_owned(), definition);
            }
        }
    }
    root["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    if !needed.is_empty() {
        root["$defs"] = needed.into();
    }
    root
}

fn strip_marks(schema: &mut Value, definitions: &Definitions) {
    let hides_default = marks::has_revealing_default(schema, definitions);
    let Value::Object(schema) = schema else {
        return;
    };
    schema.remove(marks::KEYWORD);
    if hides_default {
        schema.remove("default");
    }
    if let Some(Value::Object(properties)) = schema.get("properties").cloned() {
        marks::apply_required(schema, &properties);
    }
    let mut ignored = Vec::new();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, property| {
            let is_ignored = marks::is_ignored(property);
            ignored.extend(is_ignored.then(|| Value::from(&**name)));
            !is_ignored
        });
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !ignored.contains(name));
    }
    children_mut(schema)
        .into_iter()
        .for_each(|child| strip_marks(child, definitions));
}
