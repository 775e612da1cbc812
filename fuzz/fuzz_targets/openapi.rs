#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{
    arbitrary::{Result, Unstructured},
    fuzz_target,
};
use serde_json::{Value, json};
use throughline::{Mcp, OpenApiTools, SchemaProfile};
use throughline_fuzz::{call, text};

static EXAMPLES: LazyLock<[Value; 3]> = LazyLock::new(|| {
    let (a, b) = (json!({ "$ref": "#/s/A" }), json!({ "$ref": "#/s/B" }));
    let schemas = json!({
        "A": { "type": "object", "required": ["id"], "properties": {
            "id": { "type": "integer", "readOnly": true }, "b": b, "f": { "type": "string", "format": "binary" },
        }},
        "B": { "nullable": true, "oneOf": [{ "allOf": [a] }, { "type": "array", "items": { "enum": [1] } }] },
    });
    let version_3 = |media_type: &str| {
        json!({ "openapi": "3.1.0", "s": schemas, "servers": [{ "url": "/{v}", "variables": { "v": { "default": "1" } } }],
            "paths": { "/a/{id}": { "post": {
                "x-mcp": { "constants": { "q": [1] } },
                "parameters": [
                    { "name": "id", "in": "path", "style": "label", "schema": { "type": "string" } },
                    { "name": "q", "in": "query", "explode": false, "schema": b },
                ],
                "requestBody": { "content": { media_type: { "schema": a, "encoding": { "b": { "style": "form" } } } } },
            }}},
        })
    };
    let swagger = json!({ "swagger": "2.0", "s": schemas, "basePath": "/v", "paths": { "/a/{id}.{x}": { "put": { "parameters": [
        { "name": "h", "in": "header", "type": "array", "items": a, "collectionFormat": "ssv" },
        { "name": "f", "in": "formData", "type": "file" },
    ]}}}});
    [
        version_3("application/json"),
        version_3("multipart/form-data"),
        swagger,
    ]
});

const WORDS: &str = "$ref #/s/A #/s/B #/s # #/paths type object array string integer null file properties items prefixItems \
    allOf anyOf oneOf not additionalProperties patternProperties required enum const default example nullable readOnly \
    format binary byte discriminator propertyName mapping description minimum exclusiveMinimum pattern x-mcp-header \
    name in path query header cookie body formData style explode matrix deepObject simple content schema parameters \
    application/json multipart/form-data application/x-www-form-urlencoded text/plain image/png */* consumes \
    get post operationId x-mcp exclude include flatten keep arguments security /a/{id} /{ } {*id} .. é id b f q";

fn assert_portable(schema: &Value) {
    assert!(schema.is_object() && !schema["type"].is_array(), "{schema}");
    assert!(
        schema.get("$ref").is_none() && schema.get("x-throughline").is_none(),
        "{schema}"
    );
    assert!(
        schema["type"] != "array" || schema["items"].is_object(),
        "{schema}"
    );
    let properties = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.values());
    let forms = schema["anyOf"].as_array().into_iter().flatten();
    properties
        .chain(forms)
        .chain(schema.get("items"))
        .for_each(assert_portable);
}

fn example_of(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("object") => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            properties
                .map(|(name, schema)| (name.clone(), example_of(schema)))
                .collect()
        }
        Some("array") => json!([example_of(&schema["items"])]),
        Some("string") => "aGk=".into(),
        _ => 1.into(),
    }
}

fn run(mut input: Unstructured<'_>) -> Result<()> {
    let example = input.choose(&*EXAMPLES)?;
    let is_portable = input.ratio(3, 4)?;
    // JSON is YAML too, once something stands before it.
    let start: &[u8] = if input.ratio(1, 8)? { b"---\n" } else { b"" };
    let length = input.int_in_range(0..=24)?.min(input.len());
    let changes = input.bytes(length)?;
    let document = OpenApiTools::from_text([start, &text(input, example, WORDS)?].concat());

    let profile = if is_portable {
        SchemaProfile::Portable
    } else {
        SchemaProfile::Faithful
    };
    let mcp = Mcp::new(axum::Router::new())
        .allow_anonymous()
        .schema_profile(profile);
    let Ok(app) = mcp.openapi(document.all()).build() else {
        return Ok(());
    };
    for tool in app.catalogue().tools() {
        let name = tool.name();
        assert!(
            name.len() <= 64
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        );
        let schema = &tool.to_json()["inputSchema"];
        assert_eq!(schema["type"], "object");
        if is_portable {
            assert_portable(schema);
        }
        let arguments = example_of(schema);
        call(&app, name, arguments.to_string().as_bytes());
        call(
            &app,
            name,
            &text(Unstructured::new(changes), &arguments, WORDS)?,
        );
    }
    Ok(())
}

fuzz_target!(|bytes: &[u8]| {
    let _ = run(Unstructured::new(bytes));
});
