//! Translates one schema from any of OpenAPI's dialects into JSON Schema 2020-12.
//!
//! Only known keywords with values of the right kind are copied, so that one odd field never
//! makes a tool's schema invalid.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    document::{Document, Node},
    keywords,
    subtypes::{Declaration, Family},
    tree::address,
};
use crate::schema::{Object, append_description, holds_one_schema, marks};

/// How many of a discriminator's values the description of one field names.
const MOST_TAGS_NAMED: usize = 12;

/// What a reference to a schema with a discriminator stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Usage {
    /// Only the schema itself. This is the meaning where another schema extends it.
    Alone,
    /// The schema or any of its subtypes. This is the meaning where it describes a value.
    WithSubtypes,
}

/// The table in which the targets of references are defined.
pub(super) trait Define<'a> {
    /// Gives the reference to the target's definition in the table.
    fn define(&mut self, reference: &str, target: Node<'a>, usage: Usage) -> String;

    fn warn(&mut self, warning: String);
}

pub(super) struct Translator<'a, 't> {
    pub(super) document: &'a Document,
    /// The named schema that is being translated. It is `None` for a schema that is written inline.
    pub(super) definition: Option<Node<'a>>,
    pub(super) table: &'t mut dyn Define<'a>,
}

impl<'a> Translator<'a, '_> {
    pub(super) fn translate(&mut self, node: Node<'a>) -> Result<Value, String> {
        self.translate_as(node, Usage::WithSubtypes)
    }

    fn translate_as(&mut self, node: Node<'a>, usage: Usage) -> Result<Value, String> {
        let source = match node.value {
            Value::Object(source) => source,
            Value::Bool(false) => return Ok(false.into()),
            _ => return Ok(json!({})),
        };
        let mut schema = Object::new();
        for warning in keywords::copy(node, &mut schema) {
            self.table.warn(warning);
        }
        let usage = match usage {
            Usage::WithSubtypes if self.extends(node) => Usage::Alone,
            usage => usage,
        };
        for (keyword, value) in source {
            if let Some(value) = self.inner_schemas(node, keyword, value, usage)? {
                schema.insert(keyword.clone(), value);
            }
        }
        if self.is_list_posing_as_object(node) {
            schema.remove("properties");
            schema.insert("type".into(), "array".into());
        }
        if self.contradicts_its_target(node) {
            schema.remove("type");
        }
        if let Some(tuple) = schema.get("items").filter(|items| items.is_array()) {
            schema.insert("prefixItems".into(), tuple.clone());
            schema.remove("items");
        }
        if let Some(text) = describe_union_tags(node) {
            append_description(&mut schema, &text);
        }
        if node.flag("nullable").or(node.flag("x-nullable")) == Some(true) {
            schema = or_null(schema);
        }
        let mut schema = Value::from(schema);
        if schema["additionalProperties"] == false || schema["unevaluatedProperties"] == false {
            marks::close(&mut schema);
        }
        Ok(schema)
    }

    /// Some generators call a class that extends a list an object, which no value could be as well.
    fn is_list_posing_as_object(&self, node: Node<'a>) -> bool {
        let is_list = |part| {
            self.document
                .resolve(part)
                .is_ok_and(|part| part.value["type"] == "array")
        };
        node.value["type"] == "object" && node.elements("allOf").any(is_list)
    }

    /// Before OpenAPI 3.1 a `type` beside a `$ref` meant nothing, so a wrong one went unnoticed. The target's is meant.
    fn contradicts_its_target(&self, node: Node<'a>) -> bool {
        let target = || self.document.resolve(node).ok()?.text("type");
        node.get("$ref").and(node.text("type")).is_some_and(|own| {
            target()
                .is_some_and(|target| own != target && (&*own, &*target) != ("integer", "number"))
        })
    }

    /// Whether a schema extends the one that it refers to. A single reference in an inline `allOf`
    /// does not count, because generators write that only to put a description or `nullable` beside
    /// it.
    fn extends(&self, node: Node<'a>) -> bool {
        let is_definition = self
            .definition
            .is_some_and(|definition| address(definition.value) == address(node.value));
        let adds = |part: &Node<'_>| part.get("$ref").or(part.get("properties")).is_some();
        node.get("properties").is_some()
            || node.elements("allOf").filter(adds).count() > usize::from(!is_definition)
    }

    /// Translates the value of a keyword that holds or refers to schemas. Gives `None` for any
    /// other.
    fn inner_schemas(
        &mut self,
        parent: Node<'a>,
        keyword: &str,
        value: &'a Value,
        usage: Usage,
    ) -> Result<Option<Value>, String> {
        Ok(Some(match (keyword, value) {
            ("$ref", Value::String(reference)) => {
                let target = self.document.target(parent, reference)?;
                self.table.define(reference, target, usage).into()
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(list))
                if !list.is_empty() =>
            {
                let usage = match keyword {
                    "allOf" => usage,
                    // A union with a discriminator lists all of its forms itself, so their subtypes
                    // are not added.
                    _ if parent.get("discriminator").is_some() => Usage::Alone,
                    _ => Usage::WithSubtypes,
                };
                let parts = parent.elements(keyword);
                let parts = parts.map(|part| self.translate_as(part, usage));
                parts.collect::<Result<_, _>>()?
            }
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(members)) => {
                let mut translated = Object::new();
                for (name, member) in members {
                    let member = parent.with(member);
                    let schema = if keyword == "properties" && self.is_read_only(member) {
                        marks::read_only()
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
            _ => return Ok(None),
        }))
    }

    /// A base schema with the fields of all its subtypes. It is one object and not a union, so
    /// that the fields of a body can each be an argument, whether or not it has subtypes.
    pub(super) fn family(&mut self, base: &str, family: &Family<'a>) -> Value {
        let discriminator = &family.discriminator;
        let mut schema = json!({ "$ref": base });
        let Some(fields) = &family.fields else {
            self.table.warn(
                "the subtypes are too many to list their fields; to send those in a body, set `flatten` to false".into(),
            );
            return schema;
        };
        let mut properties = Object::new();
        for (name, declarations) in fields {
            let field = self.subtype_field(name, discriminator, declarations);
            properties.insert((*name).to_owned(), field);
        }
        let declared = family.discriminator_field;
        if !family.tags.is_empty() && !declared.is_some_and(|field| self.is_read_only(field)) {
            let own = declared.and_then(|field| field.text("description"));
            let kinds = format!("Says which kind this is: {}.", quoted(&family.tags));
            let description = own.map_or(kinds.clone(), |own| format!("{own}\n{kinds}"));
            let mut tag = json!({ "description": description });
            if declared.is_none() {
                tag["type"] = "string".into();
                marks::name_last(&mut tag);
            }
            properties.insert(discriminator.clone(), tag);
        }
        if !properties.is_empty() {
            schema["properties"] = properties.into();
            if !family.has_fields {
                // The base names no fields, so it accepts any. It must go on doing so now that the
                // subtypes' fields are named.
                schema["additionalProperties"] = true.into();
            }
        }
        schema
    }

    /// The schema of a field that only subtypes have. A call is not checked against one subtype, so
    /// the field is hidden if any of them makes it read-only or has a schema that cannot be read.
    fn subtype_field(
        &mut self,
        name: &str,
        discriminator: &str,
        declarations: &[Declaration<'a>],
    ) -> Value {
        let sources = || declarations.iter().map(|declaration| declaration.schema);
        if sources().any(|source| self.is_read_only(source)) {
            if !sources().all(|source| self.is_read_only(source)) {
                self.table.warn(format!(
                    "the field `{name}` is `readOnly` in only some subtypes, and is left out of all"
                ));
                // Removing it from a call would silently lose a value that some subtype takes.
                return marks::ignored();
            }
            return marks::read_only();
        }
        let mut seen = HashSet::new();
        let distinct = sources().filter(|source| seen.insert(source.value));
        let forms: Result<Vec<_>, _> = distinct.map(|source| self.translate(source)).collect();
        let mut field = match forms {
            Ok(mut forms) if forms.len() == 1 => forms.swap_remove(0),
            Ok(forms) => json!({ "anyOf": forms }),
            Err(fault) => {
                self.table.warn(unreadable_field(name, &fault));
                return marks::ignored();
            }
        };
        let Value::Object(object) = &mut field else {
            return field;
        };
        let mut tags: Vec<_> = declarations.iter().map(|one| one.tag.clone()).collect();
        tags.dedup();
        let need = match declarations.iter().all(|one| one.is_required) {
            true => ", and then required",
            false => "",
        };
        let text = match tags.len() {
            ..=MOST_TAGS_NAMED => format!("Only if `{discriminator}` is {}{need}.", quoted(&tags)),
            _ => format!("Only for some values of `{discriminator}`."),
        };
        append_description(object, &text);
        marks::name_last(&mut field);
        field
    }

    /// Whether a property is read-only. Generators put `readOnly` on the property itself, on the
    /// schema that it refers to, or inside an `allOf` that wraps it.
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

pub(super) fn unreadable_field(name: &str, fault: &str) -> String {
    format!("the field `{name}` of a subtype is left out: {fault}")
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

/// A sentence that lists the values of a union's discriminator. The forms of a union often declare
/// that field as any string, so a model could not learn the values from them.
fn describe_union_tags(schema: Node<'_>) -> Option<String> {
    schema.get("oneOf").or(schema.get("anyOf"))?;
    let discriminator = schema.get("discriminator")?;
    let mapping = discriminator.members("mapping");
    let mut tags: Vec<_> = mapping.iter().map(|(tag, _)| *tag).collect();
    if tags.is_empty() {
        let forms = schema.elements("oneOf").chain(schema.elements("anyOf"));
        tags.extend(forms.filter_map(|form| form.value.get("$ref")?.as_str()?.rsplit('/').next()));
    }
    let field = discriminator.text("propertyName")?;
    (!tags.is_empty()).then(|| format!("`{field}` is one of {}.", quoted(&tags)))
}

fn quoted(tags: &[impl AsRef<str>]) -> String {
    let tags = tags.iter().map(|tag| Value::from(tag.as_ref()).to_string());
    tags.collect::<Vec<_>>().join(", ")
}
