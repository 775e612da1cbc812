use serde_json::{Value, json};

use super::{
    marks,
    types::Types,
    view::View,
    walk::{Definitions, Object, list},
};

/// An object schema as a list of named fields.
pub(crate) struct PlainObject {
    pub(crate) properties: Object,
    required: Vec<String>,
    /// It has several forms, so `properties` holds the fields of all of them.
    pub(crate) is_union: bool,
    pub(crate) takes_other_keys: bool,
}

impl PlainObject {
    /// The fields of a schema that allows only objects, and perhaps null.
    pub(crate) fn of(schema: &Value, definitions: &Definitions) -> Option<Self> {
        let view = View::new(schema, definitions);
        if view.types.without_null() != Types::OBJECT {
            return None;
        }
        let is_form = |branch: &&Value| View::new(branch, definitions).types != Types::NULL;
        let is_union = view.parts().any(|part| {
            list(part, "anyOf")
                .iter()
                .chain(list(part, "oneOf"))
                .filter(is_form)
                .count()
                > 1
        });

        let mut properties = Object::new();
        for (name, schema) in view.properties() {
            let merged = match properties.remove(name) {
                Some(earlier) if marks::is_ignored(&earlier) => earlier,
                Some(earlier) if earlier != *schema && !marks::is_ignored(schema) => {
                    json!({ if is_union { "anyOf" } else { "allOf" }: [earlier, schema] })
                }
                _ => schema.clone(),
            };
            properties.insert(name.clone(), merged);
        }
        // What only one form requires is not required of every caller.
        let is_branching = |part: &&Value| part.get("anyOf").or(part.get("oneOf")).is_some();
        let binding_parts = match view.parts().position(|part| is_branching(&part)) {
            Some(last) if is_union => last + 1,
            _ => usize::MAX,
        };
        let required = view
            .parts()
            .take(binding_parts)
            .flat_map(|part| list(part, "required"))
            .filter_map(|name| Some(name.as_str()?.to_owned()))
            .collect();
        Some(Self {
            properties,
            required,
            is_union,
            takes_other_keys: view.takes_other_keys(),
        })
    }

    pub(crate) fn requires(&self, name: &str) -> bool {
        self.required.iter().any(|required| required == name)
    }

    /// Whether the fields say all there is to say, so that each can be an argument of its own.
    pub(crate) fn can_be_flattened(&self) -> bool {
        !self.is_union && !self.takes_other_keys
    }
}
