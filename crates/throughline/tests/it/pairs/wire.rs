use std::time::Duration;

use axum::extract::Query;
use http::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use throughline::{Mcp, Router, routing::get, tool};

use crate::support::{MODERN, Pair, modern_meta, on_every_pair};

on_every_pair!(
    discovery_describes_the_server,
    modern_results_say_who_sent_them_and_how_long_they_keep,
    each_legacy_revision_is_negotiated,
    any_replica_answers_any_request,
    both_spellings_of_the_path_are_served,
    a_client_that_takes_only_events_gets_one,
    other_http_methods_do_nothing,
    an_unsupported_version_gets_the_supported_list,
    a_modern_request_needs_its_meta,
    malformed_messages_are_named,
);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Place {
    #[schemars(extend("x-mcp-header" = "Region"))]
    pub(super) region: Option<String>,
    #[schemars(extend("x-mcp-header" = "Shard"))]
    shard: Option<u32>,
}

pub(super) fn pings() -> Mcp {
    async fn locate(Query(Place { region, shard }): Query<Place>) -> String {
        format!("{region:?} {shard:?}")
    }
    let api = Router::new()
        .route(
            "/ping",
            get(tool!("ping", "Answers.", || async {
                (
                    [("content-type", "application/json")],
                    "{\r\n  \"pong\": true\n}\n",
                )
            })),
        )
        .route("/locate", get(tool!("locate", "Locates.", locate)));
    Mcp::new(api)
        .name("pings")
        .version("1.2.3")
        .instructions("Ping first.")
        .allow_anonymous()
}

async fn discovery_describes_the_server(pair: Pair) {
    let server = pair.serve(pings()).await;

    assert_eq!(
        server
            .client()
            .modern("server/discover", json!({}))
            .await
            .result(),
        json!({
            "resultType": "complete",
            "_meta": { "io.modelcontextprotocol/serverInfo": { "name": "pings", "version": "1.2.3" } },
            "ttlMs": 60_000,
            "cacheScope": "public",
            "supportedVersions": [MODERN, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"],
            "capabilities": { "tools": {} },
            "instructions": "Ping first.",
        })
    );
}

async fn modern_results_say_who_sent_them_and_how_long_they_keep(pair: Pair) {
    let server = pair.serve(pings().cache_ttl(Duration::from_secs(5))).await;

    let listing = server
        .client()
        .modern("tools/list", json!({}))
        .await
        .result();
    let called = server.client().call("ping", json!({})).await.result();
    assert_eq!(
        (&listing["ttlMs"], &listing["cacheScope"]),
        (&json!(5_000), &json!("public"))
    );
    assert_eq!(called.get("ttlMs"), None);
    for result in [listing, called] {
        assert_eq!(result["resultType"], "complete");
        assert_eq!(
            result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
            "pings"
        );
    }
}

async fn each_legacy_revision_is_negotiated(pair: Pair) {
    let server = pair.serve(pings()).await;

    let legacy =
        ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"].map(|version| (version, version));
    for (requested, chosen) in legacy.into_iter().chain([("2023-01-01", "2025-11-25")]) {
        let hello = json!({ "protocolVersion": requested, "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        let answer = server.client().legacy("initialize", hello).await;
        assert_eq!(answer.header("mcp-session-id"), None);
        assert_eq!(
            answer.result(),
            json!({
                "protocolVersion": chosen,
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "pings", "version": "1.2.3" },
                "instructions": "Ping first.",
            })
        );

        let client = server.client().header("mcp-protocol-version", chosen);
        let accepted = client
            .post(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
            .await;
        assert_eq!((accepted.status.as_u16(), &*accepted.body), (202, ""));
        assert_eq!(client.legacy("ping", json!({})).await.result(), json!({}));
        assert_eq!(
            client.legacy("prompts/list", json!({})).await.result()["prompts"],
            json!([])
        );
        assert_eq!(
            client.legacy("resources/list", json!({})).await.result()["resources"],
            json!([])
        );
        assert_eq!(
            client
                .legacy("tools/list", json!({}))
                .await
                .result()
                .as_object()
                .unwrap()
                .len(),
            1
        );
        assert_eq!(
            client.legacy("no/such", json!({})).await.fault(),
            (200, -32601)
        );
    }
}

async fn any_replica_answers_any_request(pair: Pair) {
    let (first, second) = (pair.serve(pings()).await, pair.serve(pings()).await);

    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    first.client().legacy("initialize", hello).await.result();
    for accept in ["application/json", "*/*", ""] {
        let answer = second
            .client()
            .header("accept", accept)
            .legacy("tools/call", json!({ "name": "ping" }))
            .await;
        assert_eq!(answer.header("content-type"), Some("application/json"));
        assert_eq!(answer.structured(), json!({ "pong": true }));
    }
}

async fn both_spellings_of_the_path_are_served(pair: Pair) {
    for (configured, spellings) in [
        ("/mcp", ["/mcp", "/mcp/"]),
        ("/a/b/", ["/a/b", "/a/b/?x=1"]),
        ("/", ["/", "/?x=1"]),
    ] {
        let server = pair.serve(pings().path(configured)).await;
        for path in spellings {
            assert_eq!(
                server.client().at(path).tool_names().await,
                ["locate", "ping"]
            );
        }
    }
}

async fn a_client_that_takes_only_events_gets_one(pair: Pair) {
    let server = pair.serve(pings()).await;

    for accept in [
        "text/event-stream",
        "application/json;q=0, text/event-stream",
    ] {
        let answer = server
            .client()
            .header("accept", accept)
            .call("ping", json!({}))
            .await;
        assert_eq!(
            (answer.header("content-type"), answer.messages().len()),
            (Some("text/event-stream"), 1)
        );
        assert_eq!(answer.structured(), json!({ "pong": true }));
    }
    assert_eq!(
        server
            .client()
            .header("accept", "text/html")
            .call("ping", json!({}))
            .await
            .status,
        406
    );
}

async fn other_http_methods_do_nothing(pair: Pair) {
    let server = pair.serve(pings()).await;

    let get = server.client().send(Method::GET, ()).await;
    assert_eq!(
        (get.status.as_u16(), get.header("allow")),
        (405, Some("POST, DELETE"))
    );
    assert_eq!(server.client().send(Method::DELETE, ()).await.status, 204);
    assert_eq!(
        server
            .client()
            .header("content-type", "text/plain")
            .call("ping", json!({}))
            .await
            .status,
        415
    );
}

async fn an_unsupported_version_gets_the_supported_list(pair: Pair) {
    let server = pair.serve(pings()).await;

    let params = json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "2099-01-01" } });
    let answer = server
        .client()
        .header("mcp-protocol-version", "2099-01-01")
        .modern("tools/list", params)
        .await;
    assert_eq!(answer.fault(), (400, -32022));
    let data = &answer.json()["error"]["data"];
    assert_eq!(data["requested"], "2099-01-01");
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert_eq!(
        server
            .client()
            .header("mcp-protocol-version", "1900-01-01")
            .post(notification)
            .await
            .status,
        400
    );
    assert!(
        data["supported"]
            .as_array()
            .unwrap()
            .contains(&json!(MODERN))
    );
}

async fn a_modern_request_needs_its_meta(pair: Pair) {
    let server = pair.serve(pings()).await;
    let client = server
        .client()
        .header("mcp-protocol-version", MODERN)
        .header("mcp-method", "tools/list");

    for key in modern_meta().as_object().unwrap().keys() {
        let mut meta = modern_meta();
        meta.as_object_mut().unwrap().remove(key);
        assert_eq!(
            client
                .legacy("tools/list", json!({ "_meta": meta }))
                .await
                .fault(),
            (400, -32602),
            "{key}"
        );
    }
    assert_eq!(
        client.legacy("tools/list", json!({})).await.fault(),
        (400, -32602)
    );
    for method in ["ping", "logging/setLevel", "no/such"] {
        assert_eq!(
            server
                .client()
                .modern(method, json!({ "level": "info" }))
                .await
                .fault(),
            (404, -32601),
            "{method}"
        );
    }
}

async fn malformed_messages_are_named(pair: Pair) {
    let server = pair.serve(pings()).await;

    for (message, code) in [
        ("", -32700),
        ("{", -32700),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping"} trailing"#,
            -32700,
        ),
        ("7", -32600),
        (r#"{"id":1,"method":"ping"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":1}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/list"}"#,
            -32600,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ping","n\u0061me":"locate"}}"#,
            -32600,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":["ping"]}"#,
            -32602,
        ),
    ] {
        assert_eq!(
            server.client().post(message).await.fault(),
            (400, code),
            "{message}"
        );
    }
    assert_eq!(
        server
            .client()
            .send(Method::POST, b"\"\xff\"".to_vec())
            .await
            .fault(),
        (400, -32700)
    );
    let answer = server
        .client()
        .post(r#"{"jsonrpc":"2.0","id":"a\"b","method":"ping"}"#)
        .await;
    assert_eq!(
        answer.json(),
        json!({ "jsonrpc": "2.0", "id": "a\"b", "result": {} })
    );
}
