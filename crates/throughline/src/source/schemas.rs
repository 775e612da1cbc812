//! The schemas of a marked function's arguments and of its result.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::{
    operation::Responses,
    schema::{Definitions, Outline, Types, View, marks, reachable},
    source::annotation::{Annotation, Returned},
};

/// A schema for each argument that has one, and the definitions that they refer to.
pub(super) fn of(annotation: &Annotation) -> Result<(Vec<Option<Value>>, Definitions), String> {
    let mut generator = SchemaSettings::draft2020_12()
        .for_deserialize()
        .into_generator();
    let mut schemas: Vec<_> = annotation
        .arguments
        .iter()
        .map(|argument| {
            argument
                .schema
                .map(|schema| schema(&mut generator).to_value())
        })
        .collect();
    let mut definitions = generator.take_definitions(true);
    definitions.values_mut().for_each(close_if_empty_struct);
    // A hand-written schema may bring definitions of its own.
    let own_definitions = definitions
        .values_mut()
        .chain(schemas.iter_mut().flatten())
        .filter_map(take_definitions);
    let own_definitions: Vec<_> = own_definitions.flatten().collect();
    definitions.extend(own_definitions);
    for schema in schemas.iter().flatten() {
        refuse_hidden_in_untagged(schema, &definitions)?;
    }
    Ok((schemas, definitions))
}

/// schemars describes a struct with no fields, or with only skipped ones, as it might any object.
fn close_if_empty_struct(schema: &mut Value) {
    let is_plain = |key: &String| matches!(&**key, "type" | "title" | "description");
    if schema["type"] == "object"
        && schema
            .as_object()
            .is_some_and(|all| all.keys().all(is_plain))
    {
        schema["additionalProperties"] = false.into();
    }
}

/// serde tries each variant of an untagged union in turn. The schema does not show all that a variant
/// takes, so a list or a map that is meant for one could set the hidden field of another.
fn refuse_hidden_in_untagged(schema: &Value, definitions: &Definitions) -> Result<(), String> {
    let unions = reachable(schema, definitions).into_iter();
    for variants in unions.filter_map(|part| part.get("anyOf")?.as_array()) {
        let has_inside = |variant: &&Value| {
            View::new(variant, definitions)
                .types
                .overlaps(Types::OBJECT | Types::ARRAY)
        };
        let containers: Vec<_> = variants.iter().filter(has_inside).collect();
        if containers.len() > 1
            && containers
                .iter()
                .any(|one| marks::leads_to_ignored(one, definitions))
        {
            return Err("an untagged union holds a field under `#[mcp_ignore]`, which a value for another variant could set; give the union a tag, or give the tool a type without that field".into());
        }
    }
    Ok(())
}

fn take_definitions(schema: &mut Value) -> Option<Definitions> {
    match schema.as_object_mut()?.remove("$defs")? {
        Value::Object(definitions) => Some(definitions),
        _ => None,
    }
}

/// What the type that a marked function returns says about its responses.
pub(super) fn responses(annotation: &Annotation) -> Responses {
    let Returned::Json(schema) = annotation.returned else {
        return Responses::default();
    };
    let outline = schema.map(|schema| {
        let mut generator = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator();
        Outline::of(schema(&mut generator).as_value(), generator.definitions())
    });
    Responses {
        is_json_only: true,
        outline,
        ..Responses::default()
    }
}
