use std::{io, time::Duration};

use axum::{body::Body, response::Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use throughline::{Limits, Mcp, Router, routing::get, tool};

use super::assert_tells;

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Order {
    id: u32,
}

fn spoilt(kind: String) -> Response {
    let start = stream::iter([Ok::<_, io::Error>("{\"id\"")]);
    let json = Response::builder()
        .status(201)
        .header("content-type", "application/json");
    match &*kind {
        "broken" => json.body(Body::from_stream(
            start.chain(stream::iter([Err(io::Error::other("reset"))])),
        )),
        "stalled" => json.body(Body::from_stream(start.chain(stream::pending()))),
        "huge" => json.body(json!({ "id": "7".repeat(9_000) }).to_string().into()),
        "packed" => json.header("content-encoding", "compress").body("?".into()),
        "damaged" => json.header("content-encoding", "gzip").body("?".into()),
        "panics" => json.body("[]".into()),
        _ => json.body("not JSON".into()),
    }
    .unwrap()
}

fn only_objects(value: Value) -> Result<Value, axum::BoxError> {
    assert!(value.is_object());
    Ok(value)
}

#[tokio::test(start_paused = true)]
async fn a_write_that_got_a_2xx_is_no_error_whatever_is_wrong_with_its_body() {
    let answer = async |kind: String| spoilt(kind);
    let read = tool!(
        "read",
        "Reads.",
        answer,
        shape = only_objects,
        output = Order
    );
    let write = tool!(
        "write",
        "Writes.",
        answer,
        shape = only_objects,
        output = Order
    );
    let limits = Limits::default()
        .response_bytes(4_000)
        .call_time(Duration::from_secs(1));
    let mcp = Mcp::new(Router::new().route("/", get(read).post(write))).limits(limits);
    let app = mcp.allow_anonymous().build().unwrap();
    let schema = app.catalogue().tool("write").unwrap().to_json()["outputSchema"].take();
    let client = app.test_client();

    for kind in [
        "broken", "stalled", "huge", "packed", "damaged", "panics", "text",
    ] {
        let call = async |name| {
            let params = json!({ "name": name, "arguments": { "body": kind } });
            client.request("tools/call", params).await.unwrap()
        };
        assert_eq!(call("read").await["isError"], true, "{kind}");
        let written = call("write").await;
        assert_eq!(written["isError"], false, "{written}");
        assert_tells(&written, "do not repeat it");
        // Clients check this, and turn a mismatch into a failure.
        assert!(
            jsonschema::is_valid(&schema, &written["structuredContent"]),
            "{written}"
        );
    }
}
