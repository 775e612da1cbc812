use serde_json::{Value, json};

use super::{
    combine::{intersect, unite},
    marks,
    types::Types,
    view::View,
    walk::{Definitions, LONGEST_CHAIN, Object, children_mut, list, target},
};

const DEEPEST: usize = 8;

/// Shared definitions can grow exponentially when inlined. Past this many, the cut moves up.
const MOST_SCHEMAS: usize = 2_000;

const ANNOTATIONS: [&str; 5] = [
    "description",
    "default",
    "examples",
    "deprecated",
    "x-mcp-header",
];

fn constraints_of(type_name: &str) -> &'static [&'static str] {
    match type_name {
        "string" => &[
            "minLength",
            "maxLength",
            "pattern",
            "format",
            "contentEncoding",
        ],
        "integer" | "number" => &[
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "multipleOf",
        ],
        "array" => &["minItems", "maxItems", "uniqueItems"],
        "object" => &["required", "minProperties", "maxProperties"],
        _ => &[],
    }
}

/// What becomes of null in a nullable schema.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nulls {
    /// For inputs: several clients refuse every spelling of "or null".
    Dropped,
    /// For outputs: clients check results against the schema.
    Kept,
}

/// `schema` with its references inlined, in the keywords that every major client accepts.
pub(crate) fn portable(schema: &Value, definitions: &Definitions, nulls: Nulls) -> Value {
    let attempt = |depth| {
        Inliner {
            definitions,
            nulls,
            open_references: Vec::new(),
            budget: MOST_SCHEMAS,
        }
        .convert(schema, depth, 0)
    };
    // An attempt that fails costs the whole budget, so after one the search starts from the top.
    let converted = attempt(DEEPEST).or_else(|| (1..DEEPEST).map_while(attempt).last());
    let mut converted =
        Value::from(converted.unwrap_or_else(|| cut(schema, definitions, TOO_DEEP)));
    finish(&mut converted, nulls);
    converted
}

const TOO_DEEP: &str = "Its fields are not listed here; they are passed on as given.";
const RECURSIVE: &str =
    "Recursive: it has the same fields as the value of its kind that contains it.";

struct Inliner<'a> {
    definitions: &'a Definitions,
    nulls: Nulls,
    open_references: Vec<&'a str>,
    budget: usize,
}

impl<'a> Inliner<'a> {
    /// Gives `None` once the budget is spent.
    fn convert(&mut self, schema: &'a Value, depth: usize, chain: usize) -> Option<Object> {
        self.budget = self.budget.checked_sub(1)?;
        let types = Types::declared_by(schema);
        if chain == LONGEST_CHAIN
            || (depth == 0
                && (types.has(Types::OBJECT) || types.has(Types::ARRAY))
                && types != Types::ANY)
        {
            return Some(cut(schema, self.definitions, TOO_DEEP));
        }
        let mut converted = copy(schema, &ANNOTATIONS);
        if marks::has_revealing_default(schema, self.definitions) {
            converted.remove("default");
        }
        if types != Types::ANY {
            let forms = types
                .without_null()
                .names()
                .into_iter()
                .map(|name| self.convert_as(name, schema, depth, chain));
            intersect(&mut converted, unite(forms.collect::<Option<_>>()?));
        } else {
            // Beside a reference, these narrow the type that it names.
            for name in ["string", "number", "array", "object"] {
                intersect(&mut converted, copy(schema, constraints_of(name)));
            }
        }

        if let Some((name, definition)) = target(schema, self.definitions) {
            let inlined = if self.open_references.contains(&name) {
                cut(definition, self.definitions, RECURSIVE)
            } else {
                self.open_references.push(name);
                let inlined = self.convert(definition, depth, chain + 1)?;
                self.open_references.pop();
                inlined
            };
            absorb(&mut converted, inlined);
        }
        for part in list(schema, "allOf") {
            intersect(&mut converted, self.convert(part, depth, chain + 1)?);
        }
        for keyword in ["anyOf", "oneOf"] {
            let definitions = self.definitions;
            let forms = list(schema, keyword)
                .iter()
                .filter(|form| View::new(form, definitions).types.without_null() != Types::NONE);
            let forms = forms
                .map(|form| self.convert(form, depth, chain + 1))
                .collect::<Option<_>>()?;
            absorb(&mut converted, unite(forms));
        }
        Some(converted)
    }

    fn convert_as(
        &mut self,
        type_name: &str,
        schema: &'a Value,
        depth: usize,
        chain: usize,
    ) -> Option<Object> {
        let mut converted = copy(schema, constraints_of(type_name));
        converted.insert("type".into(), type_name.into());
        let allowed = Types::declared_by(&json!({ "type": type_name }));
        let values = schema.get("const").into_iter().chain(list(schema, "enum"));
        let values: Vec<_> = values
            .filter(|value| allowed.has(Types::of_value(value)))
            .cloned()
            .collect();
        if !values.is_empty() {
            converted.insert("enum".into(), values.into());
        }

        if type_name == "array" {
            let elements = list(schema, "prefixItems")
                .iter()
                .chain(schema.get("items"))
                .filter(|item| *item != false);
            let mut elements: Vec<_> = elements
                .map(|item| self.convert_child(item, depth, chain))
                .collect::<Option<_>>()?;
            let items = if elements.len() == 1 {
                elements.swap_remove(0)
            } else {
                unite(elements)
            };
            converted.insert("items".into(), items.into());
        } else if type_name == "object" {
            if let Some(Value::Object(properties)) = schema.get("properties") {
                let mut shown = Object::new();
                for (name, property) in properties {
                    let is_hidden = self.nulls == Nulls::Dropped && marks::is_ignored(property);
                    if !is_hidden && property != false {
                        shown.insert(
                            name.clone(),
                            self.convert_child(property, depth, chain)?.into(),
                        );
                    }
                }
                converted.insert("properties".into(), shown.into());
                if self.nulls == Nulls::Dropped {
                    marks::apply_required(&mut converted, properties);
                }
            }
            let patterned = || {
                schema
                    .get("patternProperties")?
                    .as_object()?
                    .values()
                    .next()
            };
            if let Some(values) = schema
                .get("additionalProperties")
                .filter(|values| values.is_object())
                .or_else(patterned)
            {
                converted.insert(
                    "additionalProperties".into(),
                    self.convert_child(values, depth, chain)?.into(),
                );
            }
        }
        Some(converted)
    }

    fn convert_child(&mut self, schema: &'a Value, depth: usize, chain: usize) -> Option<Object> {
        let mut converted = self.convert(schema, depth - 1, chain + 1)?;
        if self.nulls == Nulls::Kept && View::new(schema, self.definitions).types.has(Types::NULL) {
            for (keyword, null) in [("anyOf", json!({ "type": "null" })), ("enum", Value::Null)] {
                if let Some(Value::Array(allowed)) = converted.get_mut(keyword) {
                    allowed.push(null);
                }
            }
            if let Some(type_name) = converted.get_mut("type") {
                *type_name = json!([type_name, "null"]);
            }
        }
        Some(converted)
    }
}

/// Like [`intersect`], but the descriptions of a field and of its type are both kept.
fn absorb(schema: &mut Object, mut other: Object) {
    if let Some(Value::String(text)) = other.remove("description") {
        append_description(schema, &text);
    }
    intersect(schema, other);
}

fn copy(schema: &Value, keywords: &[&str]) -> Object {
    let present = |keyword: &&str| {
        Some((
            (*keyword).to_owned(),
            schema
                .get(keyword)
                .filter(|value| !value.is_null())?
                .clone(),
        ))
    };
    keywords.iter().filter_map(present).collect()
}

/// A schema that gives only the type of `schema`, and why it says no more.
fn cut(schema: &Value, definitions: &Definitions, reason: &str) -> Object {
    let mut open = copy(schema, &["description"]);
    let view = View::new(schema, definitions);
    if let [only] = view.types.without_null().names()[..] {
        open.insert("type".into(), only.into());
        // Binding still knows the elements' type, so "any value" would invite a refusal.
        if only == "array"
            && let [element] = view.element(0).types.without_null().names()[..]
            && view.tuple_length() == 0
        {
            open.insert("items".into(), json!({ "type": element }));
        }
    }
    append_description(&mut open, reason);
    open
}

pub(crate) fn append_description(schema: &mut Object, text: &str) {
    match schema.get_mut("description") {
        Some(Value::String(description)) if description.contains(text) => {}
        Some(Value::String(description)) => *description = format!("{description}\n{text}"),
        _ => drop(schema.insert("description".into(), text.into())),
    }
}

/// Removes what merging needed and some clients refuse.
fn finish(schema: &mut Value, nulls: Nulls) {
    let Value::Object(schema) = schema else {
        return;
    };
    let type_name = schema
        .get("type")
        .map(|name| name.get(0).unwrap_or(name).clone())
        .unwrap_or_default();
    if type_name != "string" {
        schema.remove("format");
        if nulls == Nulls::Dropped
            && let Some(Value::Array(values)) = schema.remove("enum")
        {
            let values: Vec<_> = values.iter().map(Value::to_string).collect();
            append_description(schema, &format!("One of: {}.", values.join(", ")));
        }
    }
    if type_name == "array" {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    let has_lookaround = |pattern: &str| {
        ["(?=", "(?!", "(?<=", "(?<!"]
            .iter()
            .any(|start| pattern.contains(start))
    };
    if schema
        .get("pattern")
        .and_then(Value::as_str)
        .is_some_and(has_lookaround)
    {
        schema.remove("pattern");
    }
    if let Some(Value::Array(mut required)) = schema.remove("required") {
        required.retain(|name| {
            name.as_str()
                .and_then(|name| schema.get("properties")?.get(name))
                .is_some()
        });
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
    }
    if schema.is_empty() {
        append_description(schema, "Any JSON value.");
    }
    children_mut(schema)
        .into_iter()
        .for_each(|child| finish(child, nulls));
}
