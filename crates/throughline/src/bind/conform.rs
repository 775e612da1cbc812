//! Mends how a client spelled a value, and keeps hidden fields out of it.

use std::borrow::Cow;

use super::label;
use crate::{
    catalogue::{BodyPlan, Entry, Field},
    json::{self, Kind},
    schema::{Types, View, marks},
    tool::Encoding,
};

/// What is wrong with a value, and the way to it from the inside out.
struct Fault {
    steps: Vec<String>,
    complaint: String,
}

impl Fault {
    fn new(complaint: impl Into<String>) -> Self {
        Self {
            steps: Vec::new(),
            complaint: complaint.into(),
        }
    }

    fn inside(mut self, step: String) -> Self {
        self.steps.push(step);
        self
    }

    fn of(self, field: &Field) -> String {
        let steps: String = self.steps.into_iter().rev().collect();
        format!("`{}{steps}` {}", label(field), self.complaint)
    }
}

type Conformed<'a> = Result<Cow<'a, str>, Fault>;

pub(super) fn argument<'a>(
    entry: &Entry,
    field: &Field,
    text: &'a str,
    depth: usize,
) -> Result<Cow<'a, str>, String> {
    let conformed = match Kind::of(text) {
        Kind::Null | Kind::Boolean => Ok(text.into()),
        Kind::Number => Ok(number(text, field.types)),
        Kind::String if field.types.has(Types::STRING) => Ok(text.into()),
        // Spelled out as text, it would reach the application as another value, or as other keys.
        Kind::Array | Kind::Object
            if !allows(field.types, text) && is_spelled_out(entry, field) =>
        {
            Err(mismatch(field.types))
        }
        Kind::String | Kind::Array | Kind::Object => {
            let is_strict =
                field.is_in_body() && entry.body.as_ref().is_some_and(|body| body.is_strict);
            value(
                text,
                &View::new(&field.schema, &entry.definitions),
                is_strict,
                depth,
            )
        }
    };
    conformed.map_err(|fault| fault.of(field))
}

fn is_spelled_out(entry: &Entry, field: &Field) -> bool {
    let is_form = |body: &BodyPlan| matches!(body.encoding, Encoding::Form(_));
    !field.is_in_body() || entry.body.as_ref().is_some_and(is_form)
}

/// A constant is sent as it is written, so it must be of the field's type already.
pub(super) fn constant(
    entry: &Entry,
    field: &Field,
    text: &str,
    depth: usize,
) -> Result<(), String> {
    if !allows(field.types, text) && Kind::of(text) != Kind::Null {
        return Err(mismatch(field.types).of(field));
    }
    value(
        text,
        &View::new(&field.schema, &entry.definitions),
        false,
        depth,
    )
    .map(drop)
    .map_err(|fault| fault.of(field))
}

fn allows(types: Types, text: &str) -> bool {
    types.has(match Kind::of(text) {
        Kind::Null => Types::NULL,
        Kind::Boolean => Types::BOOLEAN,
        Kind::Number if json::as_integer(text).is_some() => Types::INTEGER,
        Kind::Number => Types::NUMBER,
        Kind::String => Types::STRING,
        Kind::Array => Types::ARRAY,
        Kind::Object => Types::OBJECT,
    })
}

fn mismatch(types: Types) -> Fault {
    match types.without_null() {
        Types::NONE => Fault::new("takes no value"),
        types => Fault::new(format!("must be of type {types}")),
    }
}

fn number(text: &str, types: Types) -> Cow<'_, str> {
    let is_integer_only = types.has(Types::INTEGER) && !types.has(Types::NUMBER);
    is_integer_only
        .then(|| json::as_integer(text))
        .flatten()
        .unwrap_or(text.into())
}

fn value<'a>(text: &'a str, view: &View<'_>, is_strict: bool, depth: usize) -> Conformed<'a> {
    match Kind::of(text) {
        Kind::Null | Kind::Boolean => Ok(text.into()),
        Kind::Number => Ok(number(text, view.types)),
        Kind::String if view.types.has(Types::STRING) => Ok(text.into()),
        Kind::String => {
            let content = json::string(text).unwrap_or_default();
            let inner = json::trimmed(&content)
                .filter(|inner| Kind::of(inner) != Kind::Null && allows(view.types, inner));
            let inner = inner.ok_or_else(|| mismatch(view.types))?;
            if json::nests_deeper_than(inner, depth) {
                return Err(Fault::new("is nested too deeply"));
            }
            Ok(value(inner, view, is_strict, depth)?.into_owned().into())
        }
        // serde reads a struct from an array too, by position, hidden fields and all.
        Kind::Array
            if is_strict && (!view.types.has(Types::ARRAY) || view.encloses_ignored_property()) =>
        {
            Err(Fault::new(
                "cannot be an array; give the fields by name, in an object",
            ))
        }
        _ if view.is_opaque() => Ok(text.into()),
        _ if depth == 0 => Err(Fault::new("is nested too deeply")),
        Kind::Array => array(text, view, is_strict, depth - 1),
        Kind::Object => object(text, view, is_strict, depth - 1),
    }
}

fn array<'a>(text: &'a str, view: &View<'_>, is_strict: bool, depth: usize) -> Conformed<'a> {
    let tuple_length = view.tuple_length();
    let views: Vec<_> = (0..=tuple_length)
        .map(|index| view.element(index))
        .collect();
    let elements = json::elements(text).ok_or_else(|| Fault::new("is not valid JSON"))?;
    let conformed = elements.into_iter().enumerate().map(|(index, element)| {
        value(element, &views[index.min(tuple_length)], is_strict, depth)
            .map_err(|fault| fault.inside(format!("[{index}]")))
    });
    Ok(json::array(conformed.collect::<Result<Vec<_>, _>>()?).into())
}

fn object<'a>(text: &'a str, view: &View<'_>, is_strict: bool, depth: usize) -> Conformed<'a> {
    let members =
        json::members(text).ok_or_else(|| Fault::new("has a key that is not valid Unicode"))?;
    let step = |key: &str| format!(".{}", json::excerpt(key));
    if let Some(key) = json::duplicate_key(&members).filter(|_| is_strict) {
        return Err(Fault::new("is given twice; give it once").inside(step(key)));
    }
    let mut conformed = Vec::with_capacity(members.len());
    for (key, member) in &members {
        match view.property(key) {
            Some(property)
                if Kind::of(member) == Kind::Null && !property.types.has(Types::NULL) => {}
            Some(property) => {
                conformed.push((
                    key,
                    value(member, &property, is_strict, depth)
                        .map_err(|fault| fault.inside(step(key)))?,
                ));
            }
            None if is_strict || view.has_ignored_property() => {
                return Err(unknown_field(view).inside(step(key)));
            }
            None => conformed.push((key, Cow::from(*member))),
        }
    }
    Ok(json::object(conformed).into())
}

fn unknown_field(view: &View<'_>) -> Fault {
    let shown = view
        .properties()
        .filter(|(_, schema)| !marks::is_ignored(schema));
    let mut accepted: Vec<_> = shown.map(|(name, _)| format!("`{name}`")).collect();
    accepted.sort();
    accepted.dedup();
    let accepted = if accepted.is_empty() {
        "none".to_owned()
    } else {
        accepted.join(", ")
    };
    Fault::new(format!(
        "is not an accepted field; the accepted ones are {accepted}"
    ))
}
