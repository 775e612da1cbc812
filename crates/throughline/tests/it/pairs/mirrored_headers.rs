use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use throughline::{Mcp, Router, routing::post, tool};

use super::wire::{Place, pings};
use crate::support::{Pair, on_every_pair};

on_every_pair!(
    headers_must_agree_with_the_body,
    argument_headers_must_agree_with_the_body,
    an_object_sent_as_a_string_cannot_hide_a_mirrored_value,
);

async fn headers_must_agree_with_the_body(pair: Pair) {
    let server = pair.serve(pings()).await;
    let with = async |name, value| {
        server
            .client()
            .header(name, value)
            .call("ping", json!({}))
            .await
    };

    for (name, value) in [
        ("mcp-protocol-version", "2025-11-25"),
        ("mcp-protocol-version", ""),
        ("mcp-method", "tools/list"),
        ("mcp-method", "TOOLS/CALL"),
        ("mcp-method", ""),
        ("mcp-name", "locate"),
        ("mcp-name", "=?base64?not base64?="),
        ("mcp-name", ""),
    ] {
        assert_eq!(
            with(name, value).await.fault(),
            (400, -32020),
            "{name}: {value}"
        );
    }
    assert_eq!(
        with("mcp-name", "=?base64?cGluZw==?=").await.structured(),
        json!({ "pong": true })
    );
}

async fn argument_headers_must_agree_with_the_body(pair: Pair) {
    let server = pair.serve(pings()).await;
    let with = async |name, value, arguments| {
        server
            .client()
            .header(name, value)
            .call("locate", arguments)
            .await
    };

    assert_eq!(
        with("mcp-param-region", "west", json!({ "region": "west" }))
            .await
            .text(),
        r#"Some("west") None"#
    );
    assert_eq!(
        with(
            "mcp-param-region",
            "=?base64?w7hzdA==?=",
            json!({ "region": "øst" })
        )
        .await
        .text(),
        r#"Some("øst") None"#
    );
    assert_eq!(
        with("mcp-param-shard", "42", json!({ "shard": 42 }))
            .await
            .text(),
        "None Some(42)"
    );
    assert_eq!(
        with("mcp-param-region", "", json!({ "region": null }))
            .await
            .text(),
        "None None"
    );
    for (name, value, arguments) in [
        ("mcp-param-region", "east", json!({ "region": "west" })),
        ("mcp-param-region", "", json!({ "region": "west" })),
        ("mcp-param-region", "west", json!({})),
        ("mcp-param-shard", "7", json!({ "shard": 42 })),
    ] {
        assert_eq!(
            with(name, value, arguments).await.fault(),
            (400, -32020),
            "{name}: {value}"
        );
    }
}

#[derive(Deserialize, JsonSchema)]
struct Move {
    to: Place,
}

async fn an_object_sent_as_a_string_cannot_hide_a_mirrored_value(pair: Pair) {
    let relocate = tool!(
        "move",
        "Moves.",
        |Json(Move { to }): Json<Move>| async move { format!("{:?}", to.region) }
    );
    let server = pair
        .serve(Mcp::new(Router::new().route("/", post(relocate))).allow_anonymous())
        .await;

    let honest = server.client().header("mcp-param-region", "eu");
    assert_eq!(
        honest
            .call("move", json!({ "to": { "region": "eu" } }))
            .await
            .text(),
        r#"Some("eu")"#
    );
    assert_eq!(
        server
            .client()
            .call("move", json!({ "to": r#"{"region":"eu"}"# }))
            .await
            .fault(),
        (400, -32020)
    );
}
