use std::{collections::BTreeMap, net::SocketAddr};

use axum::{Json, extract::ConnectInfo};
use http::HeaderMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use throughline::{Mcp, Router, mcp_tool, routing::get};

use crate::support::{Pair, on_every_pair};

on_every_pair!(
    only_the_allow_list_travels,
    a_chosen_header_travels,
    trace_context_is_read_from_meta,
    each_write_has_a_fresh_idempotency_key,
);

fn seen(headers: &HeaderMap) -> Json<Value> {
    let headers: BTreeMap<_, _> = headers
        .iter()
        .map(|(name, value)| (name.as_str(), value.to_str().unwrap()))
        .collect();
    Json(json!(headers))
}

#[derive(Deserialize, JsonSchema)]
struct Lamp {
    on: bool,
}

/// Tells the headers.
#[mcp_tool(name = "look")]
async fn look(headers: HeaderMap, ConnectInfo(peer): ConnectInfo<SocketAddr>) -> Json<Value> {
    assert!(peer.ip().is_loopback());
    seen(&headers)
}

/// Tells the headers of a write.
#[mcp_tool(name = "switch", content_type = "application/merge-patch+json")]
async fn switch(headers: HeaderMap, Json(lamp): Json<Lamp>) -> Json<Value> {
    assert!(lamp.on);
    seen(&headers)
}

fn lamps() -> Mcp {
    Mcp::new(Router::new().route("/lamp", get(look).patch(switch))).allow_anonymous()
}

const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

async fn only_the_allow_list_travels(pair: Pair) {
    let server = pair.serve(lamps().idempotency_keys(false)).await;
    let mut client = server
        .as_user("alice")
        .header("host", "api.example.com")
        .header("traceparent", PARENT);
    for name in [
        "cookie",
        "x-user-id",
        "x-tenant-id",
        "x-forwarded-for",
        "forwarded",
        "accept-encoding",
        "user-agent",
        "idempotency-key",
    ] {
        client = client.header(name, "mine");
    }

    let mut expected = json!({
        "authorization": "Bearer alice",
        "traceparent": PARENT,
        "host": "api.example.com",
        "accept-encoding": "identity",
        "content-type": "application/merge-patch+json",
        "content-length": "11",
    });
    if pair.is_over_http {
        expected["host"] = server.address.to_string().into();
        expected["user-agent"] = concat!("throughline/", env!("CARGO_PKG_VERSION")).into();
    }
    assert_eq!(
        client
            .call("switch", json!({ "on": true }))
            .await
            .structured(),
        expected
    );
}

async fn a_chosen_header_travels(pair: Pair) {
    let server = pair
        .serve(
            lamps()
                .forward_header("X-Tenant-Id")
                .forward_header("x-tenant-id"),
        )
        .await;

    let with = server
        .client()
        .header("x-tenant-id", "north")
        .call("look", json!({}))
        .await
        .structured();
    let without = server.client().call("look", json!({})).await.structured();
    assert_eq!(
        (&with["x-tenant-id"], &without["x-tenant-id"]),
        (&json!("north"), &Value::Null)
    );
}

async fn trace_context_is_read_from_meta(pair: Pair) {
    let server = pair.serve(lamps()).await;
    let client = server
        .client()
        .header("traceparent", "of-the-connection")
        .header("tracestate", "old=1");
    let look = |meta| client.modern("tools/call", json!({ "name": "look", "_meta": meta }));

    let seen = look(json!({ "traceparent": PARENT, "tracestate": "new=2" }))
        .await
        .structured();
    assert_eq!(
        (&seen["traceparent"], &seen["tracestate"]),
        (&json!(PARENT), &json!("new=2"))
    );
    let seen = look(json!({ "traceparent": "a\r\nx-user-id: root" }))
        .await
        .structured();
    assert_eq!(
        (&seen["traceparent"], &seen["x-user-id"]),
        (&json!("of-the-connection"), &Value::Null)
    );
}

async fn each_write_has_a_fresh_idempotency_key(pair: Pair) {
    let server = pair.serve(lamps()).await;
    let client = server.client();
    let key = async |tool, arguments| {
        client.call(tool, arguments).await.structured()["idempotency-key"]
            .as_str()
            .map(str::to_owned)
    };

    let (first, second) = (
        key("switch", json!({ "on": true })).await,
        key("switch", json!({ "on": true })).await,
    );
    assert!(
        first.is_some() && second.is_some() && first != second,
        "{first:?} {second:?}"
    );
    assert_eq!(key("look", json!({})).await, None);
}
