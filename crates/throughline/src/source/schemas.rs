//! The schemas of a marked function's arguments and of its result.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::{
    operation::Responses,
    schema::{Definitions, Outline},
    source::annotation::{Annotation, Returned},
};

/// A schema for each argument that has one, and the definitions that they refer to.
pub(super) fn of(annotation: &Annotation) -> (Vec<Option<Value>>, Definitions) {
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
    // A hand-written schema may bring definitions of its own.
    let own_definitions = definitions
        .values_mut()
        .chain(schemas.iter_mut().flatten())
        .filter_map(take_definitions);
    let own_definitions: Vec<_> = own_definitions.flatten().collect();
    definitions.extend(own_definitions);
    (schemas, definitions)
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
