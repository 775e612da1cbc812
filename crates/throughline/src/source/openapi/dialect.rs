//! One schema, from any of OpenAPI's dialects to JSON Schema 2020-12.
//!
//! Only known keywords with values of the right kind are copied, so that one odd field never
//! makes a tool's schema invalid.

use std::collections::BTreeSet;

use serde_json::{Number, Value, json};

use super::document::{Document, Node};
use crate::schema::{Object, append_description, holds_one_schema, marks};

const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];

pub(super) struct Translator<'a, 'f> {
    pub(super) document: &'a Document,
    /// Gives the name under which a reference's target is defined.
    pub(super) define: &'f mut dyn FnMut(&str, Node<'a>) -> String,
}

impl<'a> Translator<'a, '_> {
    pub(super) fn translate(&mut self, node: Node<'a>) -> Result<Value, String> {
        let source = match node.value {
            Value::Object(source) => source,
            Value::Bool(false) => return Ok(false.into()),
            _ => return Ok(json!({})),
        };
        let mut schema = Object::new();
        for (keyword, value) in source {
            if let Some(value) = self.keyword(node, keyword, value)? {
                schema.insert(keyword.clone(), value);
            }
        }
        if let Some(tuple) = schema.get("items").filter(|items| items.is_array()) {
            schema.insert("prefixItems".into(), tuple.clone());
            schema.remove("items");
        }
        if let Some(example) = node.get("example") {
            schema.entry("examples").or_insert(json!([example.value]));
        }
        for (flag, bound) in [
            ("exclusiveMinimum", "minimum"),
            ("exclusiveMaximum", "maximum"),
        ] {
            if node.flag(flag) == Some(true)
                && let Some(bound) = schema.remove(bound)
            {
                schema.insert(flag.into(), bound);
            }
        }
        if source.get("type").is_some_and(|name| name == "string") {
            quote_values(&mut schema);
        }
        if source.get("type").is_some_and(|name| name == "file") {
            schema.insert("type".into(), "string".into());
            schema.insert("format".into(), "binary".into());
        }
        if source.get("format").is_some_and(|name| name == "byte") {
            schema.insert("contentEncoding".into(), "base64".into());
        }
        if let Some(text) = describe_discriminator(node) {
            append_description(&mut schema, &text);
        }
        if node.flag("nullable").or(node.flag("x-nullable")) == Some(true) {
            schema = or_null(schema);
        }
        Ok(schema.into())
    }

    fn keyword(
        &mut self,
        parent: Node<'a>,
        keyword: &str,
        value: &'a Value,
    ) -> Result<Option<Value>, String> {
        let translated = match (keyword, value) {
            ("$ref", Value::String(reference)) => {
                let target = self.document.target(parent, reference)?;
                format!("#/$defs/{}", (self.define)(reference, target)).into()
            }
            ("type", _) => return Ok(types(value)),
            ("required", Value::Array(_)) => {
                let mut seen = BTreeSet::new();
                let names = parent.elements(keyword).filter_map(Node::as_text);
                names.filter(|name| seen.insert(name.clone())).collect()
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(list))
                if !list.is_empty() =>
            {
                let parts = parent.elements(keyword).map(|part| self.translate(part));
                parts.collect::<Result<_, _>>()?
            }
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(members)) => {
                let mut translated = Object::new();
                for (name, member) in members {
                    let member = parent.with(member);
                    let schema = if keyword == "properties" && self.is_read_only(member) {
                        marks::ignored()
                    } else {
                        self.translate(member)?
                    };
                    translated.insert(name.clone(), schema);
                }
                translated.into()
            }
            (_, Value::Object(_) | Value::Bool(_)) if holds_one_schema(keyword) => {
                self.translate(parent.with(value))?
            }
            _ if is_plain_keyword(keyword, value) => value.clone(),
            _ => return Ok(as_number(value).filter(|number| is_plain_keyword(keyword, number))),
        };
        Ok(Some(translated))
    }

    /// Generators put `readOnly` on the property, on its type, or inside a wrapping `allOf`.
    fn is_read_only(&self, property: Node<'a>) -> bool {
        let says = |node: Node<'a>| {
            node.flag("readOnly")
                .or_else(|| self.document.resolve(node).ok()?.flag("readOnly"))
        };
        says(property).unwrap_or_else(|| {
            property
                .elements("allOf")
                .any(|part| says(part) == Some(true))
        })
    }
}

/// Whether a keyword holds no schema and means the same in every dialect.
fn is_plain_keyword(keyword: &str, value: &Value) -> bool {
    match keyword {
        "default" | "const" => true,
        "title" | "description" | "format" | "pattern" | "contentEncoding" | "contentMediaType"
        | "x-mcp-header" => value.is_string(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => value.is_u64(),
        "uniqueItems" | "deprecated" => value.is_boolean(),
        "enum" | "examples" => value.as_array().is_some_and(|list| !list.is_empty()),
        _ => false,
    }
}

/// Some generators write a bound as `"12"`, or a length as `12.0`.
fn as_number(value: &Value) -> Option<Value> {
    let text = value.as_str().map_or_else(
        || value.as_number().map(Number::to_string),
        |text| Some(text.into()),
    )?;
    text.strip_suffix(".0")
        .unwrap_or(&text)
        .parse()
        .ok()
        .map(Value::Number)
}

/// In YAML, the values of a string are often written without quotes, as in `enum: [1, 2]`.
fn quote_values(schema: &mut Object) {
    for (keyword, value) in schema {
        let values = match (&**keyword, value) {
            ("enum" | "examples", Value::Array(values)) => &mut values[..],
            ("default" | "const", value) => std::slice::from_mut(value),
            _ => continue,
        };
        for value in values
            .iter_mut()
            .filter(|value| value.is_number() || value.is_boolean())
        {
            *value = value.to_string().into();
        }
    }
}

fn types(written: &Value) -> Option<Value> {
    let Value::Array(names) = written else {
        return TYPES.contains(&written.as_str()?).then(|| written.clone());
    };
    // In YAML, `[string, null]` holds a null and not its name.
    let is_named = |known: &&str| {
        names
            .iter()
            .any(|name| name == known || (name.is_null() && *known == "null"))
    };
    let names: Vec<_> = TYPES.into_iter().filter(is_named).collect();
    (!names.is_empty()).then(|| names.into())
}

fn or_null(mut schema: Object) -> Object {
    let is_composed = ["$ref", "allOf", "anyOf", "oneOf", "const"]
        .iter()
        .any(|keyword| schema.contains_key(*keyword));
    if is_composed {
        let mut outer: Object = ["description", "default", "examples", "deprecated"]
            .iter()
            .filter_map(|keyword| schema.remove_entry(*keyword))
            .collect();
        outer.insert("anyOf".into(), json!([schema, { "type": "null" }]));
        return outer;
    }
    if let Some(name) = schema.get_mut("type").filter(|name| name.is_string()) {
        *name = json!([name]);
    }
    for (keyword, null) in [("type", "null".into()), ("enum", Value::Null)] {
        if let Some(Value::Array(allowed)) = schema.get_mut(keyword)
            && !allowed.contains(&null)
        {
            allowed.push(null);
        }
    }
    schema
}

/// The forms of a union often declare their tag as any string, and only this says which.
fn describe_discriminator(schema: Node<'_>) -> Option<String> {
    let discriminator = schema.get("discriminator")?;
    let mut tags: Vec<_> = discriminator
        .members("mapping")
        .iter()
        .map(|(tag, _)| Value::from(*tag).to_string())
        .collect();
    if tags.is_empty() {
        let forms = schema.elements("oneOf").chain(schema.elements("anyOf"));
        let names = forms.filter_map(|form| form.value.get("$ref")?.as_str()?.rsplit('/').next());
        tags.extend(names.map(|name| Value::from(name).to_string()));
    }
    let field = discriminator.text("propertyName")?;
    (!tags.is_empty()).then(|| format!("`{field}` is one of {}.", tags.join(", ")))
}
