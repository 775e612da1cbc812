//! Tools whose schemas make a large argument hard to bind. Their handlers only count the bytes.

use std::{borrow::Cow, collections::BTreeMap};

use axum::{Form, Json, body::Bytes, extract::DefaultBodyLimit};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use throughline::{Router, mcp_input, routing::post, tool};

#[mcp_input]
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only the schema is used")]
struct Seat {
    row: u32,
    #[mcp_ignore]
    comped: Option<bool>,
}

/// A tagged union of 60 structs. Each has a field of its own, and one of type `T`.
struct Union<T>(T);

impl<T: JsonSchema> JsonSchema for Union<T> {
    fn schema_name() -> Cow<'static, str> {
        "Union".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let variants = (0..60).map(|number| {
            let own = format!("f{number}");
            let tag = json_schema!({ "const": format!("v{number}") });
            let properties = BTreeMap::from([
                ("kind".to_owned(), tag),
                (own.clone(), generator.subschema_for::<u32>()),
                ("seat".to_owned(), generator.subschema_for::<T>()),
            ]);

            json_schema!({ "type": "object", "properties": properties, "required": ["kind", own] })
        });
        json_schema!({ "oneOf": variants.collect::<Vec<_>>() })
    }
}

/// An object that declares 500 properties of type `T`, and takes any other key too.
struct Wide<T>(T);

impl<T: JsonSchema> JsonSchema for Wide<T> {
    fn schema_name() -> Cow<'static, str> {
        "Wide".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let property = |number| (format!("p{number}"), generator.subschema_for::<T>());
        let properties: BTreeMap<_, _> = (0..500).map(property).collect();
        json_schema!({ "type": "object", "properties": properties, "additionalProperties": true })
    }
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only the schema is used")]
struct Chain {
    next: Option<Box<Chain>>,
    texts: Vec<String>,
}

macro_rules! tools {
    ($($name:literal: $extractor:ty,)*) => {
        Router::new()$(.route(concat!("/", $name), post(tool!(
            $name,
            "Counts the bytes of its body.",
            |#[mcp(like = $extractor)] body: Bytes| async move { format!("Received {}", body.len()) },
            flatten = false
        ))))*
    };
}

pub(crate) fn api() -> Router {
    let api = tools! {
        "strings": Json<Vec<String>>,
        "union": Json<Vec<Union<u32>>>,
        "tagged_hidden": Json<Vec<Union<Seat>>>,
        "wide": Json<Wide<u32>>,
        "wide_hidden": Json<Wide<Seat>>,
        "integers": Json<Vec<u128>>,
        "deep": Json<Chain>,
        "form": Form<BTreeMap<String, u32>>,
    };
    api.layer(DefaultBodyLimit::disable())
}
