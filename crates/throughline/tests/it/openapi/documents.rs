use std::{fs, path::PathBuf};

use serde_json::json;
use throughline::OpenApiTools;

use super::fixture::{assert_mentions, build_error, publish, yaml};

const CLEAN: &str = r#"{
  "openapi": "3.0.3",
  "paths": {
    "/cafés": {
      "get": {
        "operationId": "list",
        "description": "Lists cafés.\nNewest first.",
        "parameters": [
          {"name": "country", "in": "query", "schema": {"type": "string", "enum": ["no", "on", "007"]}},
          {"name": "y", "in": "query", "schema": {"type": "string", "enum": ["no", "on", "007"]}}
        ],
        "responses": {"200": {"description": "Fine."}}
      }
    }
  }
}"#;

const CASUAL: &str = "\
# Written by hand.
---
openapi: 3.0
info: {version: 1.10}
x-shared: &country
  name: country
  in: query
  schema: {type: string, enum: [no, on, 007]}
paths:
  /cafés:
    get:
      operationId: list
      description: |
        Lists cafés.
        Newest first.
      parameters:
        - *country
        - <<: *country
          name: y
      responses:
        200:
          description: Fine.
";

#[test]
fn a_document_reads_the_same_however_it_was_saved() {
    let expected = publish(OpenApiTools::from_text(CLEAN).all()).listing();
    assert_eq!(expected[0]["description"], "Lists cafés.\nNewest first.");
    for text in [CLEAN, CASUAL] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf_16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), windows.into_bytes(), utf_16] {
            assert_eq!(
                publish(OpenApiTools::from_text(bytes).all()).listing(),
                expected
            );
        }
    }
    let unquoted = OpenApiTools::from_text("swagger: 2.0\npaths: {/a: {get: {operationId: 404}}}");
    assert_eq!(publish(unquoted.all()).names(), ["tool_404"]);
}

#[test]
fn loosely_written_flags_numbers_and_ids_keep_their_meaning() {
    let api = publish(yaml("
paths:
  /pets:
    get:
      operationId: 查询
      parameters:
        - {name: a, in: query, required: yes, schema: {type: integer, minimum: '1', maximum: '2.5'}}
        - {name: b, in: query, required: 'true', schema: {type: string, maxLength: 12.0, minLength: few}}
        - {name: c, in: query, required: No, schema: {type: string}}
").all());
    assert_eq!(
        api.schema("get_pets"),
        json!({ "type": "object", "required": ["a", "b"], "properties": {
            "a": { "type": "integer", "minimum": 1, "maximum": 2.5 },
            "b": { "type": "string", "maxLength": 12 },
            "c": { "type": "string" },
        }})
    );
    assert_mentions(
        &api.warnings().concat(),
        &["`operationId`", "`minLength` is `few`"],
    );
}

#[test]
fn what_is_no_document_is_refused_with_the_cause() {
    for (bytes, words) in [
        (&b" \n"[..], &["empty"][..]),
        (b"<!DOCTYPE html>", &["HTML", "openapi.json"]),
        (b"{\n\"openapi\": }", &["invalid JSON", "line 2"]),
        (b"openapi: 3.0.0\npaths: [\n", &["invalid YAML", "line"]),
        (
            b"// Generated\n{\n\"openapi\": \"3.0.0\"}",
            &["nothing before its `{`"],
        ),
        (b"openapi: caf\xe9", &["UTF-8"]),
        (b"```yaml\nopenapi: 3.0.0\n```", &["Markdown fence"]),
        (b"name: app", &["not an OpenAPI document"]),
        (b"swagger: '1.2'", &["`1.2`"]),
        (b"openapi: 3.1.0", &["no operations"]),
    ] {
        assert_mentions(&build_error(OpenApiTools::from_text(bytes).all()), words);
    }
    assert_mentions(
        &build_error(OpenApiTools::from_file("absent.yaml").all()),
        &["absent.yaml", "cannot read"],
    );
}

#[test]
fn an_operation_that_cannot_be_read_is_skipped_with_its_pointer() {
    let api = publish(yaml("
paths:
  /fine: {get: {operationId: fine, summary: [odd], tags: 3}}
  /dangling: {get: {parameters: [{name: q, in: query, required: true, schema: {$ref: '#/components/schemas/Outer'}}]}}
  /remote: {post: {requestBody: {$ref: 'http://127.0.0.1:9/body.json'}}}
  /loop: {get: {parameters: [{$ref: '#/components/parameters/Loop'}]}}
  /style: {get: {parameters: [{name: q, in: query, style: matrix}]}}
  /cookie: {get: {parameters: [{name: 'a b', in: cookie}]}}
  /item: {$ref: '#/nowhere'}
  /{open: {get: {}}
  /loud: {GET: {}}
components:
  schemas: {Outer: {items: {$ref: '#/components/schemas/Gone'}}}
  parameters: {Loop: {$ref: '#/components/parameters/Loop'}}
").all());
    assert_eq!(api.names(), ["fine"]);
    let warnings = api.warnings();
    for (pointer, reason) in [
        (
            "~1dangling/get",
            "`#/components/schemas/Gone` leads nowhere",
        ),
        ("~1remote/post", "not fetched"),
        ("~1loop/get", "loop"),
        ("~1style/get", "`matrix`"),
        ("~1cookie/get", "`a b`"),
        ("~1item", "leads nowhere"),
        ("~1{open/get", "braces"),
        ("~1loud/GET", "lower case"),
    ] {
        let place = format!("#/paths/{pointer}: skipped: ");
        assert!(
            warnings
                .iter()
                .any(|text| text.contains(&place) && text.contains(reason)),
            "{pointer} in {warnings:#?}"
        );
    }
}

#[test]
fn references_lead_to_neighbouring_files_and_no_further() {
    let root = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("neighbours-{}", std::process::id()));
    fs::create_dir_all(root.join("api/my models")).unwrap();
    for (file, text) in [
        (
            "api/openapi.yaml",
            "
openapi: 3.1.0
paths:
  /pets: {$ref: pets.yaml}
  /far: {get: {operationId: far, parameters: [{$ref: '../outside.yaml'}]}}
components: {schemas: {Name: {type: string, maxLength: 9}}}",
        ),
        (
            "api/pets.yaml",
            "post: {operationId: add, requestBody: {content: {application/json: {schema: {$ref: 'my%20models/pet.json#/Pet'}}}}}",
        ),
        (
            "api/my models/pet.json",
            r##"{"Age": {"type": "integer"}, "Pet": {"properties": {
            "age": {"$ref": "#/Age"}, "name": {"$ref": "../openapi.yaml#/components/schemas/Name"}}}}"##,
        ),
        ("outside.yaml", "{\"name\": \"q\", \"in\": \"query\"}"),
    ] {
        fs::write(root.join(file), text).unwrap();
    }
    let document = || OpenApiTools::from_file(root.join("api/openapi.yaml")).all();
    let (confined, widened) = (
        publish(document()),
        publish(document().reference_root(&root)),
    );
    fs::remove_dir_all(&root).unwrap();

    assert_eq!(confined.names(), ["add"]);
    let properties =
        json!({ "age": { "type": "integer" }, "name": { "type": "string", "maxLength": 9 } });
    assert_eq!(confined.schema("add")["properties"], properties);
    assert_mentions(
        &confined.warnings()[0],
        &["~1far/get", "outside", "reference_root"],
    );
    assert_eq!(widened.names(), ["add", "far"]);
}

#[test]
fn a_document_past_the_size_limit_is_refused() {
    assert_mentions(
        &build_error(OpenApiTools::from_text(vec![b' '; (64 << 20) + 1]).all()),
        &["larger than 64 MiB"],
    );
}

#[test]
fn aliases_that_explode_are_refused() {
    let level = |n: usize| {
        format!(
            "x-{n}: &a{n} [{}]\n",
            vec![format!("*a{}", n - 1); 9].join(", ")
        )
    };
    let nested = format!("x-0: &a0 [lol]\n{}", (1..12).map(level).collect::<String>());
    let wide = format!(
        "x-0: &a {}\nx-1: [{}]",
        "x".repeat(1 << 20),
        "*a, ".repeat(5_000)
    );
    for text in [nested, wide] {
        assert_mentions(&build_error(yaml(&text).all()), &["aliases are expanded"]);
    }
}
