//! Output shaping fails closed, and a declared output schema is never broken.

use std::collections::BTreeMap;

use axum::{BoxError, Json, http::StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use throughline::{Content, Limits};

use super::fixture::{
    Server, answering, assert_mentions, build_error, fields, labelled, result_of, text_of,
};

#[derive(Serialize, JsonSchema)]
struct Page {
    items: Vec<Item>,
    total: u64,
}

#[derive(Serialize, JsonSchema)]
struct Item {
    id: u32,
    /// Longer than it says.
    #[schemars(length(max = 1))]
    title: String,
    owner: Option<Owner>,
}

#[derive(Serialize, JsonSchema)]
struct Owner {
    name: &'static str,
    token: &'static str,
}

fn page() -> Json<Page> {
    let item = |id, owner| Item {
        id,
        title: "Tea".into(),
        owner,
    };
    let owner = Owner {
        name: "ann",
        token: "secret",
    };
    Json(Page {
        items: vec![item(1, Some(owner)), item(2, None)],
        total: u64::MAX,
    })
}

#[track_caller]
fn assert_withheld(result: &Value) {
    assert_eq!(result["isError"], true, "{result}");
    assert_mentions(text_of(result), &["not shown"]);
    assert!(!result.to_string().contains("secret"), "{result}");
}

#[tokio::test]
async fn fields_are_kept_or_dropped_through_arrays() {
    let kept = result_of!(page(), keep("items.id", "items.owner.name"));
    let expected =
        json!({ "items": [{ "id": 1, "owner": { "name": "ann" } }, { "id": 2, "owner": null }] });
    assert_eq!(kept["structuredContent"], expected);
    assert_eq!(
        serde_json::from_str::<Value>(text_of(&kept)).unwrap(),
        expected
    );

    let both = result_of!(
        page(),
        keep("items.owner", total),
        drop("items.owner.token")
    );
    assert_eq!(
        text_of(&both),
        r#"{"items":[{"owner":{"name":"ann"}},{"owner":null}],"total":18446744073709551615}"#
    );
}

#[tokio::test]
async fn a_dropped_field_is_dropped_in_every_spelling() {
    let body = r#" [{"token":"secret","t\u006fken":"secret","id":1}] "#;
    assert_eq!(
        text_of(&result_of!(labelled("application/json", body), drop(token))),
        r#"[{"id":1}]"#
    );
    let conflict = result_of!(
        (StatusCode::CONFLICT, labelled("application/json", body)),
        drop(token)
    );
    assert_eq!(text_of(&conflict), "HTTP 409 Conflict\n[{\"id\":1}]");
}

#[tokio::test]
async fn an_error_loses_a_dropped_field_even_where_its_form_differs() {
    let body = r#"{"items":["not found",{"token":"secret"}]}"#;
    let result = result_of!(
        (StatusCode::NOT_FOUND, labelled("application/json", body)),
        drop("items.token")
    );
    assert_eq!(
        text_of(&result),
        "HTTP 404 Not Found\n{\"items\":[\"not found\",{}]}"
    );
}

fn count(page: Value) -> Result<Value, BoxError> {
    let items = page["items"].as_array().ok_or("the secret is not a page")?;
    Ok(json!({ "count": items.len(), "first": items.first() }))
}

#[tokio::test]
async fn a_function_runs_before_fields_are_chosen() {
    let result = result_of!(page(), shape = count, keep(count, "first.id"));
    assert_eq!(
        result["structuredContent"],
        json!({ "count": 2, "first": { "id": 1 } })
    );
}

#[tokio::test]
async fn what_cannot_be_shaped_is_not_shown() {
    assert_withheld(&result_of!("token: secret", drop(token)));
    assert_withheld(&result_of!(Json("secret"), keep(token)));
    let plain = result_of!(Json(json!({ "owner": "secret" })), keep("owner.name"));
    assert_eq!(plain["content"][0]["text"], "{}");
    assert_withheld(&result_of!(Json(["secret"]), shape = count));
    assert_withheld(&result_of!(
        Content::new().text(r#"{"token":"secret"}"#),
        drop(token)
    ));
    assert_withheld(&result_of!(
        labelled("text/event-stream", "data: secret\n\n"),
        drop(token)
    ));

    let limits = Limits::default().response_bytes(80).shaping_bytes(80);
    let cut = Server::with(answering!(page(), keep(total)), |mcp| mcp.limits(limits));
    assert_withheld(&cut.call("answer", "{}").await);
}

#[tokio::test]
async fn each_item_of_a_stream_is_shaped() {
    let result = result_of!(
        labelled("application/x-ndjson", "{\"id\":1,\"token\":\"secret\"}\n"),
        drop(token)
    );
    assert_eq!(
        result["structuredContent"],
        json!({ "streamItems": [{ "id": 1 }] })
    );
}

/// Calls a tool, and checks the result against its output schema as a client does.
async fn conforming(server: &Server) -> Value {
    let mut result = server.call("answer", "{}").await;
    assert_eq!(result["isError"], false, "{result}");
    let schema = &server.tool("answer")["outputSchema"];
    jsonschema::validate(schema, &result["structuredContent"]).unwrap();
    result["structuredContent"].take()
}

#[tokio::test]
async fn an_output_schema_follows_the_shaping() {
    let whole = Server::new(answering!(page(), output = Page));
    assert_eq!(conforming(&whole).await["total"], u64::MAX);

    let shaped = Server::new(answering!(
        page(),
        output = Page,
        keep(items),
        drop("items.title", "items.owner.token")
    ));
    conforming(&shaped).await;
    let schema = &shaped.tool("answer")["outputSchema"];
    let item = &schema["properties"]["items"]["items"];
    assert_eq!(
        [schema, item, &item["properties"]["owner"]].map(fields),
        ["items", "id owner", "name"]
    );
}

#[derive(Serialize, JsonSchema)]
enum Shape {
    Dot,
    Line(u8, Option<String>),
    Group { parts: Vec<Option<Shape>> },
}

#[derive(Serialize, JsonSchema)]
struct Drawing {
    shapes: BTreeMap<u8, Shape>,
    scale: f32,
    note: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    absent: Option<bool>,
}

#[tokio::test]
async fn a_result_of_the_declared_type_conforms() {
    let drawing = || {
        let parts = vec![None, Some(Shape::Dot), Some(Shape::Line(1, None))];
        let shapes = [
            (1, Shape::Dot),
            (2, Shape::Line(1, None)),
            (3, Shape::Group { parts }),
        ];
        Json(Drawing {
            shapes: shapes.into(),
            scale: 2.0,
            note: Value::Null,
            absent: None,
        })
    };
    let server = Server::new(answering!(drawing(), output = Drawing));
    assert_eq!(conforming(&server).await, json!(drawing().0));
}

#[tokio::test]
async fn without_an_output_schema_any_body_is_a_success() {
    let server = Server::new(answering!((
        StatusCode::CREATED,
        Json(json!({ "ref": null, "extra": 1 }))
    )));
    assert_eq!(server.tool("answer").get("outputSchema"), None);
    let result = server.call("answer", "{}").await;
    assert_eq!(
        (&result["isError"], &result["structuredContent"]),
        (&json!(false), &json!({ "ref": null, "extra": 1 }))
    );
}

#[tokio::test]
async fn a_read_that_breaks_its_schema_is_an_error_that_shows_the_body() {
    for body in [r#"{"name":null,"token":""}"#, r#"{"name":""}"#, "[]", ""] {
        let result = result_of!(labelled("application/json", body), output = Owner);
        assert_eq!(
            (&result["isError"], result.get("structuredContent")),
            (&json!(true), None),
            "{body}"
        );
        assert_mentions(text_of(&result), &[body]);
        assert_mentions(
            &result.to_string(),
            &["not the object that the tool declares"],
        );
    }
    let extra = Server::new(answering!(
        Json(json!({ "name": "", "token": "", "extra": 1 })),
        output = Owner
    ));
    assert_eq!(conforming(&extra).await["extra"], 1);
}

#[test]
fn an_output_that_no_client_takes_stops_the_build() {
    assert_mentions(
        &build_error(answering!(page(), output = Vec<Item>)),
        &["shaping.rs:", "not an object"],
    );
    assert_mentions(
        &build_error(answering!(page(), output = Page, drop("items.tokn"))),
        &["`items.tokn`"],
    );
}

#[tokio::test]
async fn shaping_comes_before_the_size_limit_and_reads_under_its_own() {
    let large = || Json(json!({ "log": "secret".repeat(100), "total": 7 }));
    let limits = || Limits::default().response_bytes(100);
    let call = async |router, limits| {
        let server = Server::with(router, |mcp| mcp.limits(limits));
        server.call("answer", "{}").await
    };
    for router in [
        answering!(large(), keep(total)),
        answering!(large(), drop(log)),
    ] {
        assert_eq!(text_of(&call(router, limits()).await), r#"{"total":7}"#);
    }
    assert_withheld(&call(answering!(large(), keep(log)), limits()).await);
    assert_withheld(&call(answering!(large(), drop(log)), limits().shaping_bytes(500)).await);

    let failure = call(
        answering!((StatusCode::CONFLICT, large()), keep(total)),
        limits(),
    );
    assert_eq!(text_of(&failure.await), "HTTP 409 Conflict");

    let lines = move || {
        labelled(
            "application/x-ndjson",
            format!("{}\n", large().0).repeat(20),
        )
    };
    let result = call(answering!(lines(), keep(total)), limits()).await;
    let expected = json!({ "streamItems": vec![json!({ "total": 7 }); 9], "truncated": true });
    assert_eq!(result["structuredContent"], expected);
}

#[tokio::test]
async fn a_keep_that_matches_nothing_says_so() {
    let lines = || labelled("application/x-ndjson", "{\"token\":\"secret\"}\n");
    for result in [
        result_of!(page(), keep("items.nmae")),
        result_of!(lines(), keep("items.nmae")),
    ] {
        assert_eq!(result["isError"], false);
        assert_mentions(&result["content"][1].to_string(), &["`items.nmae`"]);
        assert!(!result.to_string().contains("secret"));
    }
    for body in [
        "{}",
        "[]",
        r#"{"items":[],"total":0}"#,
        r#"{"items":[{"id":1},{"a":1}]}"#,
    ] {
        let result = result_of!(labelled("application/json", body), keep("items.id"));
        assert_eq!(result["content"].get(1), None, "{body}");
    }
}
