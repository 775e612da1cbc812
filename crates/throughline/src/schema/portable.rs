//! Rewrites a schema in the subset of JSON Schema that every major client accepts.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    choices::Choice,
    combine::{intersect, unite},
    marks, pattern,
    prose::{append_description, describe, description_of},
    size::own_weight,
    types::Types,
    view::View,
    walk::{Definitions, LONGEST_CHAIN, Object, children_mut, list, target},
};

const DEEPEST: usize = 8;

/// The most schemas in one inlined result. Shared definitions can grow exponentially when they are
/// inlined, so past this number the result is made shallower.
const MOST_SCHEMAS: usize = 2_000;

const ANNOTATIONS: [&str; 4] = ["default", "examples", "deprecated", "x-mcp-header"];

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
    /// Null is left out. This is for inputs, because several clients refuse every way of writing
    /// "or null".
    Dropped,
    /// The same, but a field that takes null says so in words. This is for a body that can hold it.
    Described,
    /// Null stays. This is for outputs, because clients check results against the schema.
    Kept,
}

/// A schema for clients, and what writing out its references took.
pub(crate) struct Inlined {
    pub(crate) schema: Value,
    /// About how many bytes its references added.
    pub(crate) bytes: usize,
    /// Whether deep parts were left out to keep within the allowed bytes.
    pub(crate) is_folded: bool,
}

/// The schema of the input `name` with its references inlined, in the keywords that every major
/// client accepts. It goes as deep as it can while the references add at most `most_bytes`.
pub(crate) fn portable(
    schema: &Value,
    name: &str,
    definitions: &Definitions,
    nulls: Nulls,
    most_bytes: usize,
) -> Inlined {
    let mut is_folded = false;
    let mut attempt = |depth| {
        let mut inliner = Inliner {
            definitions,
            nulls,
            open_references: Vec::new(),
            name,
            budget: MOST_SCHEMAS,
            bytes: 0,
            most_bytes,
        };
        let converted = inliner.convert(schema, depth, 0);
        if converted.is_none() {
            is_folded = inliner.bytes > most_bytes;
        }
        Some((converted?, inliner.bytes))
    };
    // An attempt that fails is the expensive kind, as it uses up the whole budget. So if the full
    // depth fails, we try depth 1, then 2 and so on, and stop at the next failure.
    let converted = attempt(DEEPEST).or_else(|| (1..DEEPEST).map_while(attempt).last());
    let (converted, bytes) = converted.unwrap_or_else(|| (cut(schema, definitions, TOO_DEEP), 0));
    let mut schema = Value::from(converted);
    finish(&mut schema, nulls);
    Inlined {
        schema,
        bytes,
        is_folded,
    }
}

pub(super) const TOO_DEEP: &str = "Its fields are not listed here; they are passed on as given.";
pub(crate) const MAY_BE_NULL: &str = "It may be null.";
const TOO_LONG: &str = "The values that it allows are not listed here.";
const RECURSIVE: &str =
    "Recursive: it has the same fields as the value of its kind that contains it.";

struct Inliner<'a> {
    definitions: &'a Definitions,
    nulls: Nulls,
    open_references: Vec<&'a str>,
    /// The name of the field that is being converted.
    name: &'a str,
    /// How many more schemas may be converted.
    budget: usize,
    /// What references have added so far.
    bytes: usize,
    most_bytes: usize,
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
            return self.cut(schema, TOO_DEEP);
        }
        if !self.open_references.is_empty() {
            self.spend(own_weight(schema))?;
        }
        let mut converted = copy(schema, &ANNOTATIONS);
        let type_name = self.open_references.last().copied().unwrap_or_default();
        if let Some(description) = describe(schema, [self.name, type_name]) {
            converted.insert("description".into(), description.into());
        }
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
            // The schema has no type of its own. Its constraints are kept, because they may narrow
            // the type that its reference names.
            for name in ["string", "number", "array", "object"] {
                intersect(&mut converted, copy(schema, constraints_of(name)));
            }
        }

        if let Some((name, definition)) = target(schema, self.definitions) {
            let inlined = if self.open_references.contains(&name) {
                self.cut(definition, RECURSIVE)?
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
            let choice = Choice::of(schema, keyword, definitions);
            if let Some(choice) = choice.filter(|_| self.nulls != Nulls::Kept) {
                let view = View::new(schema, definitions);
                let is_shown = |name: &str| {
                    let mut fields = view.properties();
                    !fields.any(|(own, field)| own == name && marks::is_ignored(field))
                };
                if let Some(sentence) = choice.sentence(|name| is_shown(name).then_some(name)) {
                    append_description(&mut converted, &sentence);
                }
                if !choice.declares_fields {
                    converted.entry("type").or_insert("object".into());
                    continue;
                }
            }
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

    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        (self.bytes <= self.most_bytes).then_some(())
    }

    fn cut(&mut self, schema: &Value, reason: &str) -> Option<Object> {
        let open = cut(schema, self.definitions, reason);
        if !self.open_references.is_empty() {
            self.spend(open["description"].as_str().map_or(0, str::len))?;
        }
        Some(open)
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
        let mut seen = HashSet::new();
        let values: Vec<_> = values
            .filter(|value| allowed.has(Types::of_value(value)) && seen.insert(*value))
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
                    let is_hidden = self.nulls != Nulls::Kept && marks::is_ignored(property);
                    if !is_hidden && property != false {
                        let outer_name = std::mem::replace(&mut self.name, name);
                        let mut converted = self.convert_child(property, depth, chain)?;
                        self.name = outer_name;
                        if self.nulls == Nulls::Described
                            && View::new(property, self.definitions).types.names_null()
                        {
                            append_description(&mut converted, MAY_BE_NULL);
                        }
                        shown.insert(name.clone(), converted.into());
                    }
                }
                converted.insert("properties".into(), shown.into());
                if self.nulls != Nulls::Kept {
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
pub(super) fn cut(schema: &Value, definitions: &Definitions, reason: &str) -> Object {
    let mut open = Object::new();
    if let Some(description) = description_of(schema) {
        open.insert("description".into(), description.into());
    }
    let view = View::new(schema, definitions);
    if let [only] = view.types.without_null().names()[..] {
        open.insert("type".into(), only.into());
        // A call is still checked against the elements' type, so the model needs to know it.
        if only == "array"
            && let [element] = view.element(0).types.without_null().names()[..]
            && view.tuple_length() == 0
        {
            open.insert("items".into(), json!({ "type": element }));
        }
    }
    // A plain value is cut only for its size, which comes from a long list of allowed values.
    let has_inside = view.types.has(Types::OBJECT) || view.types.has(Types::ARRAY);
    append_description(&mut open, if has_inside { reason } else { TOO_LONG });
    open
}

/// Removes the keywords that some clients refuse. This comes last, because merging needs them.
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
    }
    // Gemini takes only an `enum` of strings, none of which is empty.
    let has_empty_value = |values: &Vec<Value>| values.iter().any(|value| value == "");
    let values = schema.get("enum").and_then(Value::as_array);
    if nulls != Nulls::Kept
        && (type_name != "string" || values.is_some_and(has_empty_value))
        && let Some(Value::Array(values)) = schema.remove("enum")
    {
        let values: Vec<_> = values.iter().map(Value::to_string).collect();
        append_description(schema, &format!("One of: {}.", values.join(", ")));
    }
    if type_name == "array" {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    if let Some(Value::String(written)) = schema.remove("pattern")
        && let Some(rewritten) = pattern::portable(&written)
    {
        schema.insert("pattern".into(), rewritten.into());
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
