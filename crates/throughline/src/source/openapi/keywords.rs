//! The keywords of a schema that hold no other schema: types, bounds, values and annotations.

use std::collections::HashSet;

use serde_json::{Number, Value};

use super::document::Node;
use crate::schema::Object;

const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];

/// Named examples fill a model's context, so only the first few are shown.
const MOST_NAMED_EXAMPLES: usize = 5;

/// Copies the keywords whose values are of the right kind. Gives a warning for each type or bound
/// that is left out, since the model would otherwise never learn of it.
pub(super) fn copy(source: Node<'_>, schema: &mut Object) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut or_warn = |read: Result<Option<Value>, String>| {
        read.map_err(|warning| warnings.push(warning)).ok()?
    };
    let value_of = |node| value(node, source);
    for (keyword, written) in source.value.as_object().into_iter().flatten() {
        let node = source.with(written);
        let copied = match &**keyword {
            "type" => or_warn(types(node)),
            "default" | "const" => Some(value_of(node)),
            "enum" | "examples" => distinct(source.elements(keyword).map(value_of)),
            "required" if written.is_array() => {
                let names = source.elements(keyword).filter_map(Node::as_text);
                distinct(names.map(Value::from))
            }
            "title" | "description" | "format" | "pattern" | "contentEncoding"
            | "contentMediaType" | "x-mcp-header" => written.is_string().then(|| written.clone()),
            "uniqueItems" | "deprecated" | "writeOnly" => source.flag(keyword).map(Value::from),
            _ => or_warn(bound(keyword, node)),
        };
        schema.extend(copied.map(|value| (keyword.clone(), value)));
    }
    if let Some(example) = source.get("example").or(source.get("x-example")) {
        let examples = || vec![value_of(example)].into();
        schema.entry("examples").or_insert_with(examples);
    }
    // Before OpenAPI 3.1, `exclusiveMinimum` is a boolean that makes `minimum` exclusive. In
    // 2020-12 it is the bound itself.
    for (flag, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if source.flag(flag) == Some(true)
            && let Some(bound) = schema.remove(bound)
        {
            schema.insert(flag.into(), bound);
        }
    }
    if let Some(name) = type_by_format(source) {
        schema.insert("type".into(), name.into());
    }
    if source.value["type"] == "file" {
        schema.insert("format".into(), "binary".into());
    }
    if source.value["format"] == "byte" {
        schema.insert("contentEncoding".into(), "base64".into());
    }
    warnings
}

/// ASP.NET gives a number that may also be quoted a format, and no type.
fn type_by_format(schema: Node<'_>) -> Option<&'static str> {
    let name = match schema.value["format"].as_str()? {
        "int8" | "int16" | "int32" | "int64" | "uint8" | "uint16" | "uint32" | "uint64" => {
            "integer"
        }
        "float" | "double" | "decimal" => "number",
        _ => return None,
    };
    let others = [
        "type",
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
        "enum",
        "const",
        "items",
        "properties",
    ];
    others
        .iter()
        .all(|keyword| schema.get(keyword).is_none())
        .then_some(name)
}

/// Converts a default, an example or an allowed value to the type that `schema` declares. YAML
/// authors often leave strings unquoted, as in `enum: [1.9, 1.10]`, and generators quote numbers or
/// write an integer as `1.0`.
pub(super) fn value(written: Node<'_>, schema: Node<'_>) -> Value {
    let mut names = type_names(&schema.value["type"]);
    names.retain(|name| *name != "null");
    let converted = match names[..] {
        ["string"] => written.as_text().map(Value::from),
        ["number"] if written.value.is_number() => None,
        ["integer" | "number"] => number(written.value).map(Value::Number),
        ["boolean"] => written.as_flag().map(Value::from),
        _ => None,
    };
    converted.unwrap_or_else(|| written.value.clone())
}

/// Some generators write a number as `"12"`, or a count as `12.0`.
fn number(written: &Value) -> Option<Number> {
    let text = match written {
        Value::String(text) => text.trim().to_owned(),
        other => other.as_number()?.to_string(),
    };
    text.strip_suffix(".0").unwrap_or(&text).parse().ok()
}

fn left_out(keyword: &str, written: Node<'_>, wanted: &str) -> String {
    let text = written
        .as_text()
        .unwrap_or_else(|| written.value.to_string().into());
    let text: String = text.chars().take(40).collect();
    format!("`{keyword}` is `{text}`, which is not {wanted}, so it is left out")
}

/// The values of named examples. OpenAPI 3.2 calls the value `dataValue`.
pub(super) fn named_examples<'a>(
    examples: impl Iterator<Item = Node<'a>>,
) -> impl Iterator<Item = Node<'a>> {
    examples
        .filter_map(|example| example.get("dataValue").or(example.get("value")))
        .take(MOST_NAMED_EXAMPLES)
}

/// The values without repeats, or `None` if there are none. Validators refuse an `enum` that is
/// empty or that repeats a value.
pub(super) fn distinct(values: impl Iterator<Item = Value>) -> Option<Value> {
    let mut seen = HashSet::new();
    let values: Vec<_> = values.filter(|value| seen.insert(value.clone())).collect();
    (!values.is_empty()).then(|| values.into())
}

/// The number that a keyword gives, if the keyword is a bound.
fn bound(keyword: &str, written: Node<'_>) -> Result<Option<Value>, String> {
    let (wanted, fits): (_, fn(&Number) -> bool) = match keyword {
        _ if written.value.is_null() => return Ok(None),
        "exclusiveMinimum" | "exclusiveMaximum" if written.as_flag().is_some() => return Ok(None),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => ("a number", |_| true),
        "multipleOf" => ("a positive number", |step| step.as_f64() > Some(0.0)),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => ("a count", Number::is_u64),
        _ => return Ok(None),
    };
    let number = number(written.value).filter(fits);
    let number = number.ok_or_else(|| left_out(keyword, written, wanted))?;
    Ok(Some(Value::Number(number)))
}

/// The value of `type`, with only the names that JSON Schema knows.
fn types(written: Node<'_>) -> Result<Option<Value>, String> {
    match (&type_names(written.value)[..], written.value) {
        (_, Value::Null) => Ok(None),
        // Swagger 2.0's type for an upload.
        (_, name) if name == "file" => Ok(Some("string".into())),
        ([], _) => Err(left_out("type", written, "a type of JSON Schema")),
        ([name], Value::String(_)) => Ok(Some((*name).into())),
        (names, _) => Ok(Some(names.into())),
    }
}

fn type_names(written: &Value) -> Vec<&'static str> {
    let names = written
        .as_array()
        .map_or(std::slice::from_ref(written), Vec::as_slice);
    // In YAML, `[string, null]` holds a null and not its name.
    let is_named = |known: &&str| {
        names.iter().any(|name| match name {
            Value::String(name) => name.trim().eq_ignore_ascii_case(known),
            other => other.is_null() && *known == "null",
        })
    };
    TYPES.into_iter().filter(is_named).collect()
}
