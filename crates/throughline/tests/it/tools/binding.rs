//! Arguments become the request that the application expects, or nothing is sent.

use std::collections::BTreeMap;

use axum::{
    Json,
    extract::{Path, Query},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use throughline::{
    Router,
    routing::{get, patch, post, put},
    tool,
};

use super::fixture::{Server, assert_mentions};

#[tokio::test]
async fn values_of_one_name_stay_apart() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Shelf {
        code: String,
        label: String,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Awkward {
        code_path: String,
        body: String,
    }
    let route = put(tool!(
        "plain",
        "D.",
        |_: Path<String>, _: Json<Shelf>| async {}
    ))
    .post(tool!(
        "taken",
        "D.",
        |_: Path<String>, _: Query<Awkward>, _: Json<Shelf>| async {}
    ))
    .patch(tool!(
        "whole",
        "D.",
        |_: Query<Awkward>, _: Json<u8>| async {}
    ));
    let server = Server::new(Router::new().route("/shelves/{code}", route));

    let sent = server
        .sent(
            "plain",
            json!({ "code_path": "A1", "code": "B2", "label": "Top" }),
        )
        .await;
    assert_eq!(sent.line, "PUT /shelves/A1");
    assert_eq!(sent.json(), json!({ "code": "B2", "label": "Top" }));
    assert_eq!(
        server.arguments("taken"),
        "body code code_path code_path_2 label"
    );
    assert_eq!(
        server.arguments("whole"),
        "body body_payload code code_path"
    );
}

#[tokio::test]
async fn absent_null_and_empty_differ() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Options {
        notify: Option<bool>,
        limit: Option<u32>,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Change {
        due: Option<String>,
        #[serde(default)]
        note: String,
    }
    let change = tool!(
        "change",
        "D.",
        |_: Path<u32>, _: Query<Options>, _: Json<Change>| async {}
    );
    let server = Server::new(Router::new().route("/tasks/{id}", patch(change)));

    for (arguments, line, body) in [
        (
            json!({ "id": 4, "limit": 0, "due": null }),
            "PATCH /tasks/4?limit=0",
            r#"{"due":null}"#,
        ),
        (
            json!({ "id": 4, "notify": false, "note": "" }),
            "PATCH /tasks/4?notify=false",
            r#"{"note":""}"#,
        ),
    ] {
        let sent = server.sent("change", arguments).await;
        assert_eq!((&*sent.line, &*sent.body), (line, body));
    }
    assert_mentions(
        &server.refused("change", json!({ "id": null })).await,
        &["`id`"],
    );
}

fn paths() -> Server {
    let echo = |Path(text): Path<String>| async { text };
    Server::new(
        Router::new()
            .route("/notes/{slug}", get(tool!("note", "D.", echo)))
            .route("/files/{*path}", get(tool!("file", "D.", echo))),
    )
}

#[tokio::test]
async fn a_path_value_stays_inside_its_segment() {
    let server = paths();
    let sent = server.sent("note", json!({ "slug": "a/b c?d#e" })).await;
    assert_eq!(sent.line, "GET /notes/a%2Fb%20c%3Fd%23e");
    assert_eq!(
        server.text("note", json!({ "slug": "%2E%2E" })).await,
        "%2E%2E"
    );
    for slug in ["..", ".", ""] {
        assert_mentions(
            &server.refused("note", json!({ "slug": slug })).await,
            &["`slug`"],
        );
    }
    assert_mentions(&server.refused("note", "{}").await, &["`slug`"]);
}

#[tokio::test]
async fn only_a_catch_all_keeps_slashes() {
    let server = paths();
    let sent = server.sent("file", json!({ "path": "a b/c%2Fd?" })).await;
    assert_eq!(sent.line, "GET /files/a%20b/c%252Fd%3F");
    for path in ["a/../b", "./a", "a/..", "/a", "a//b", ""] {
        assert_mentions(
            &server.refused("file", json!({ "path": path })).await,
            &["`path`"],
        );
    }
}

#[tokio::test]
async fn a_structure_is_not_written_where_one_value_belongs() {
    let server = paths();
    for slug in [json!(["a", "b"]), json!({ "a": "b" })] {
        let refusal = server.refused("note", json!({ "slug": slug })).await;
        assert_eq!(
            refusal.matches("`slug` must be of type string").count(),
            1,
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn a_url_that_is_too_long_is_a_tool_error() {
    let refusal = paths()
        .refused("note", json!({ "slug": "x".repeat(70_000) }))
        .await;
    assert_mentions(&refusal, &["shorten"]);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Address {
    zip: String,
    floor: Option<i8>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Order {
    qty: u32,
    address: Option<Address>,
    memo: Option<String>,
    gift: Option<bool>,
    sizes: Option<Vec<f64>>,
}

fn orders() -> Server {
    Server::new(Router::new().route(
        "/orders",
        post(tool!("order", "D.", |_: Json<Order>| async {})),
    ))
}

#[tokio::test]
async fn strings_are_converted_only_where_no_string_is_allowed() {
    let server = orders();
    let given = json!({
        "qty": "3", "address": r#"{"zip":"0150","floor":"-1"}"#, "memo": "[1]", "gift": "true", "sizes": ["1.5", 2],
    });
    let expected = json!({
        "qty": 3, "address": { "zip": "0150", "floor": -1 }, "memo": "[1]", "gift": true, "sizes": [1.5, 2],
    });
    assert_eq!(server.sent("order", given).await.json(), expected);

    for (arguments, culprit) in [
        (json!({ "qty": "three" }), "`qty`"),
        (json!({ "qty": "1,\"memo\":\"x\"" }), "`qty`"),
        (json!({ "qty": 1, "address": "[]" }), "`address`"),
        (
            json!({ "qty": 1, "address": { "zip": "", "floor": "top" } }),
            "`address.floor`",
        ),
        (json!({ "qty": 1, "sizes": [1, "big"] }), "`sizes[1]`"),
    ] {
        assert_mentions(&server.refused("order", arguments).await, &[culprit]);
    }
}

#[tokio::test]
async fn nesting_inside_a_string_is_bounded() {
    let deep = ["[".repeat(100_000), "]".repeat(100_000)].concat();
    let refusal = orders()
        .refused("order", json!({ "qty": 1, "sizes": deep }))
        .await;
    assert_mentions(&refusal, &["`sizes`"]);
}

#[tokio::test]
async fn validation_is_left_to_the_application() {
    let result = orders().call("order", json!({ "qty": -1 })).await;
    assert_eq!(result["isError"], true);
    assert_mentions(&result.to_string(), &["422", "qty"]);
}

#[tokio::test]
async fn unknown_and_repeated_arguments_are_refused_by_name() {
    let server = orders();
    let refusal = server
        .refused("order", json!({ "qty": 1, "colour": "red" }))
        .await;
    assert_mentions(&refusal, &["`colour`", "`qty`", "`memo`"]);
    assert_mentions(
        &server.refused("order", r#"{"qty":1,"qty":2}"#).await,
        &["`qty`", "twice"],
    );
    assert_mentions(&server.invalid("order", "[1]").await, &["object"]);
}

#[tokio::test]
async fn a_body_that_is_no_plain_object_is_sent_unwrapped() {
    let route = put(tool!(
        "list",
        "D.",
        |_: Path<u8>, _: Json<Vec<u32>>| async {}
    ))
    .post(tool!(
        "string",
        "D.",
        |_: Path<u8>, _: Json<String>| async {}
    ))
    .patch(tool!(
        "map",
        "D.",
        |_: Path<u8>, _: Json<BTreeMap<String, u8>>| async {}
    ));
    let server = Server::new(Router::new().route("/queues/{id}/order", route));
    for (name, body) in [
        ("list", json!([9, 4])),
        ("string", json!("[1]")),
        ("map", json!({ "id": 1 })),
    ] {
        assert_eq!(server.arguments(name), "body id");
        let sent = server.sent(name, json!({ "id": 2, "body": body })).await;
        assert_eq!(sent.body, body.to_string());
    }
}

#[tokio::test]
async fn unsafe_argument_names_are_replaced_and_mapped_back() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Trips {
        #[serde(rename = "page[size]")]
        size: u8,
        #[serde(rename = "$top")]
        top: Option<u8>,
        #[serde(rename = "left<")]
        before: String,
        #[serde(rename = "left>")]
        after: Option<String>,
    }
    let trips = tool!("trips", "D.", |Query(trips): Query<Trips>| async {
        Json(trips)
    });
    let server = Server::new(Router::new().route("/trips", get(trips)));
    assert_eq!(server.arguments("trips"), "left_gt? left_lt page_size top?");
    let arguments = json!({ "page_size": 5, "top": 2, "left_lt": "9", "left_gt": "1" });
    assert_eq!(
        server.call("trips", arguments).await["structuredContent"],
        json!({ "page[size]": 5, "$top": 2, "left<": "9", "left>": "1" })
    );
}

#[tokio::test]
async fn digits_are_never_rounded() {
    let route = get(tool!("entry", "D.", |_: Path<i64>| async {})).post(tool!(
        "amounts",
        "D.",
        |_: Json<Vec<u128>>| async {},
        constants(id = "1")
    ));
    let server = Server::new(Router::new().route("/ledger/{id}", route));
    for (id, line) in [
        (r#""9007199254740995""#, "GET /ledger/9007199254740995"),
        ("9007199254740995", "GET /ledger/9007199254740995"),
        ("30000000.0", "GET /ledger/30000000"),
        ("3e7", "GET /ledger/30000000"),
    ] {
        assert_eq!(
            server.sent("entry", format!(r#"{{"id":{id}}}"#)).await.line,
            line
        );
    }
    let sent = server
        .sent("amounts", format!(r#"{{"body":[{}]}}"#, u128::MAX))
        .await;
    assert_eq!(sent.body, format!("[{}]", u128::MAX));
}
