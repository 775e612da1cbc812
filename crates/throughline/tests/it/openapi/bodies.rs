use serde_json::json;
use throughline::{OpenApiTools, ToolOptions};

use super::fixture::{Published, assert_mentions, publish, yaml};

/// The tool `post`, with this `content`.
fn posting(content: &str) -> OpenApiTools {
    yaml(&format!("paths: {{/a: {{post: {{operationId: post, requestBody: {{required: true, content: {{{content}}}}}}}}}}}")).all()
}

fn with_json(schema: &str) -> Published {
    publish(posting(&format!("application/json: {{schema: {schema}}}")))
}

#[tokio::test]
async fn null_clears_only_a_nullable_field_and_defaults_are_not_injected() {
    let api = with_json(
        "{type: object, properties: {due: {type: string, nullable: true}, note: {type: string, default: x}, n: {type: integer}}}",
    );
    let sent = api
        .send("post", json!({ "due": null, "note": null, "n": 0 }))
        .await;
    assert_eq!(sent.json(), json!({ "due": null, "n": 0 }));
    assert_eq!(api.send("post", json!({})).await.body, "{}");
}

#[tokio::test]
async fn strings_are_converted_only_where_the_schema_allows_none() {
    let api = with_json(
        "{type: object, properties: {qty: {type: integer}, address: {type: object}, memo: {type: string}}}",
    );
    let sent = api
        .send(
            "post",
            json!({ "qty": "3", "address": "{\"zip\":\"0150\"}", "memo": "[1]" }),
        )
        .await;
    assert_eq!(
        sent.json(),
        json!({ "qty": 3, "address": { "zip": "0150" }, "memo": "[1]" })
    );
    assert_mentions(
        &api.refusal("post", json!({ "qty": "three" })).await,
        &["qty"],
    );
}

#[tokio::test]
async fn a_body_without_fields_is_one_argument() {
    for (schema, body) in [
        ("{type: array, items: {type: integer}}", json!([9, 4])),
        ("{type: string}", json!("hi")),
        ("{type: object, properties: {}}", json!({ "any": 1 })),
        (
            "{additionalProperties: {type: integer}}",
            json!({ "any": 1 }),
        ),
        ("{}", json!([true])),
    ] {
        assert_eq!(
            with_json(schema)
                .send("post", json!({ "body": body }))
                .await
                .json(),
            body
        );
    }
}

#[tokio::test]
async fn a_vendor_json_type_is_kept() {
    let api = publish(posting(
        "application/merge-patch+json: {schema: {properties: {on: {type: boolean}}}}",
    ));
    let sent = api.send("post", json!({ "on": true })).await;
    assert_eq!(sent.headers["content-type"], "application/merge-patch+json");
    assert_eq!(sent.headers["content-length"], "11");
}

#[tokio::test]
async fn json_is_preferred_unless_the_tool_names_another_type() {
    let content = "application/xml: {schema: &s {type: object, properties: {name: {type: string}}}}, \
        application/x-www-form-urlencoded: {schema: *s}, application/json: {schema: *s}";
    let sent = publish(posting(content))
        .send("post", json!({ "name": "A & B" }))
        .await;
    assert_eq!(sent.headers["content-type"], "application/json");

    let form = ToolOptions::new().content_type("application/x-www-form-urlencoded");
    let sent = publish(posting(content).tool("post", form))
        .send("post", json!({ "name": "A & B" }))
        .await;
    assert_eq!(
        sent.headers["content-type"],
        "application/x-www-form-urlencoded"
    );
    assert_eq!(sent.body, "name=A+%26+B");
}

#[tokio::test]
async fn form_fields_follow_their_encoding() {
    let api = publish(posting(
        "application/x-www-form-urlencoded: {schema: {type: object, properties: {ids: {type: array}, meta: {type: object}}}, \
         encoding: {ids: {explode: false}, meta: {style: deepObject, explode: true}}}",
    ));
    let sent = api
        .send("post", json!({ "ids": [1, 2], "meta": { "k": "v" } }))
        .await;
    assert_eq!(sent.body, "ids=1,2&meta%5Bk%5D=v");
}

#[tokio::test]
async fn files_are_uploaded_however_the_document_spells_them() {
    let multipart = |file: &str| {
        posting(&format!(
            "multipart/form-data: {{schema: {{type: object, properties: {{caption: {{type: string}}, file: {file}}}}}}}"
        ))
    };
    let swagger = OpenApiTools::from_text(
        "swagger: '2.0'\npaths: {/a: {post: {operationId: post, parameters: [\
         {name: caption, in: formData, type: string}, {name: file, in: formData, type: file}]}}}",
    );
    for api in [
        multipart("{type: string, format: binary}"),
        multipart("{type: string, contentMediaType: application/octet-stream}"),
        multipart("{anyOf: [{type: string, format: binary}, {type: 'null'}]}"),
        swagger.all(),
    ] {
        let api = publish(api);
        let sent = api
            .send(
                "post",
                json!({ "caption": "scan", "file": { "filename": "a.txt", "base64": "aGk=" } }),
            )
            .await;
        assert_mentions(
            sent.headers["content-type"].to_str().unwrap(),
            &["multipart/form-data; boundary="],
        );
        assert_mentions(
            std::str::from_utf8(&sent.body).unwrap(),
            &[
                "name=\"caption\"\r\n\r\nscan\r\n",
                "name=\"file\"; filename=\"a.txt\"",
                "\r\n\r\nhi\r\n",
            ],
        );
        api.refusal("post", json!({ "file": "notes.txt" })).await;
        api.refusal(
            "post",
            json!({ "file": { "filename": "a", "base64": "%" } }),
        )
        .await;
    }
}

#[tokio::test]
async fn text_and_bytes_are_sent_as_they_are() {
    let csv = publish(posting("text/csv: {schema: {type: string}}"));
    let sent = csv.send("post", json!({ "body": "a,b\n" })).await;
    assert_eq!(
        (sent.headers["content-type"].as_bytes(), &*sent.body),
        (&b"text/csv"[..], &b"a,b\n"[..])
    );

    for content in [
        "image/png: {}",
        "application/octet-stream: {schema: {type: string, format: binary}}",
    ] {
        let sent = publish(posting(content))
            .send("post", json!({ "body": "AP8=" }))
            .await;
        assert_eq!(*sent.body, [0, 255]);
    }
}

#[tokio::test]
async fn a_swagger_body_parameter_is_the_body() {
    let api = publish(OpenApiTools::from_text("
swagger: '2.0'
consumes: [application/vnd.shop+json]
paths: {/a: {post: {operationId: post, parameters: [{name: pet, in: body, schema: {$ref: '#/definitions/Pet'}}]}}}
definitions: {Pet: {properties: {name: {type: string, x-nullable: true}}}}
").all());
    let sent = api.send("post", json!({ "name": null })).await;
    assert_eq!(sent.headers["content-type"], "application/vnd.shop+json");
    assert_eq!(sent.json(), json!({ "name": null }));
}

#[test]
fn a_body_that_cannot_be_written_never_becomes_a_tool_without_it() {
    for content in [
        "multipart/mixed: {schema: {type: object}}",
        "application/x-protobuf: {schema: {type: object, properties: {a: {}}}}",
        "multipart/form-data: {schema: {type: array}}",
        "",
    ] {
        let api = publish(posting(content));
        assert!(api.names().is_empty(), "{content}");
        assert_mentions(&api.warnings()[0], &["#/paths/~1a/post: skipped: "]);
    }
}
