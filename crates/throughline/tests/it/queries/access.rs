//! Every request of a query is an ordinary call as its caller.

use std::sync::{Arc, Mutex};

use axum::{Json, extract::RawQuery};
use serde_json::{Value, json};
use throughline::{App, Mcp, OpenApiTools, Router, ToolOptions, Visibility, routing::get, tool};

use super::query;
use crate::support::{Admin, User};

type Log = Arc<Mutex<Vec<String>>>;

fn guarded(configure: impl FnOnce(Mcp) -> Mcp) -> App {
    let router = Router::new()
        .route(
            "/mine",
            get(tool!("mine", "Lists.", |User(name): User| async move {
                Json(json!([{ "name": name }]))
            })),
        )
        .route(
            "/all",
            get(tool!("all", "Lists.", |_: Admin| async {
                Json(json!([{}]))
            }))
            .delete(tool!("wipe", "Deletes.", |_: Admin| async {})),
        )
        .mcp_gate::<User>();
    configure(Mcp::new(router).query_data().call_for_each())
        .build()
        .unwrap()
}

fn reading(tool: &str, sql: &str) -> Value {
    json!({ "tables": { "t": { "tool": tool } }, "sql": sql })
}

#[tokio::test]
async fn guards_apply_and_a_hidden_tool_is_unknown() {
    let app = guarded(|mcp| mcp.visibility(Visibility::Authorized));
    let (ann, root) = (
        app.test_client().bearer("ann"),
        app.test_client().bearer("root"),
    );
    assert_eq!(ann.tool_names().await.unwrap(), ["query_data", "mine"]);
    assert_eq!(
        root.tool_names().await.unwrap(),
        ["call_for_each", "query_data", "all", "mine", "wipe"]
    );
    assert_eq!(
        query(&ann, reading("mine", "SELECT name FROM t"))
            .await
            .unwrap()["rows"],
        json!([["ann"]])
    );
    assert_eq!(
        query(&ann, reading("all", "SELECT 1")).await.unwrap_err(),
        "Table `t`: Unknown tool: all."
    );
    assert_eq!(
        query(&root, reading("wipe", "SELECT 1")).await.unwrap_err(),
        "Table `t`: wipe is not read-only."
    );

    let listed_to_all = guarded(|mcp| mcp).test_client().bearer("ann");
    assert!(
        query(&listed_to_all, reading("all", "SELECT 1"))
            .await
            .unwrap_err()
            .contains("403")
    );
}

#[cfg(feature = "rate-limit")]
#[tokio::test]
async fn each_request_is_counted_and_recorded() {
    let log = Log::default();
    let kept = log.clone();
    let app = guarded(|mcp| {
        mcp.calls_per_minute(3).audit(move |record| {
            kept.lock()
                .unwrap()
                .push(format!("{} {:?}", record.tool().unwrap(), record.outcome()))
        })
    });
    let tables =
        json!({ "a": { "tool": "mine" }, "b": { "tool": "mine" }, "c": { "tool": "mine" } });
    let error = query(
        &app.test_client().bearer("ann"),
        json!({ "tables": tables, "sql": "SELECT 1" }),
    )
    .await
    .unwrap_err();
    assert!(error.contains("rate limit"), "{error}");
    assert_eq!(
        *log.lock().unwrap(),
        [
            "mine Ok",
            "mine Ok",
            "mine RateLimited",
            "query_data RateLimited"
        ]
    );
}

/// The queries that a list with this next address is asked with, and the rows or the error.
async fn following(
    next: &'static str,
    options: ToolOptions,
    sql: &str,
) -> (Vec<String>, Result<Value, String>) {
    let log = Log::default();
    let kept = log.clone();
    let router = axum::Router::new().fallback(async move |RawQuery(query): RawQuery| {
        let mut log = kept.lock().unwrap();
        log.push(query.unwrap_or_default());
        Json(json!({ "results": [{ "id": log.len(), "pin": 1234 }], "next": (log.len() == 1).then_some(next) }))
    });
    let document = "{openapi: 3.0.3, paths: {/things: {get: {operationId: list, parameters: [{name: tenant, in: query}]}}}}";
    let api = OpenApiTools::from_text(format!("---\n{document}"))
        .all()
        .send_query("api_key", "made-up-secret")
        .tool("list", options.constant("tenant", "north"));
    let app = Mcp::new(router)
        .openapi(api)
        .query_data()
        .allow_anonymous()
        .build()
        .unwrap();
    let result = query(&app.test_client(), reading("list", sql)).await;
    (
        log.lock().unwrap().clone(),
        result.map(|mut result| result["rows"].take()),
    )
}

#[tokio::test]
async fn a_next_address_changes_no_route_constant_or_credential() {
    let (sent, rows) = following(
        "/things?at=a%26b&tenant=north&api_key=other&access_token=x",
        ToolOptions::new(),
        "SELECT count(*) FROM t",
    )
    .await;
    assert_eq!(
        (&*sent[1], rows),
        (
            "tenant=north&api_key=made-up-secret&at=a%26b",
            Ok(json!([[2]]))
        )
    );
    for next in [
        "/things?at=2&tenant=south",
        "/things?at=2&Tenant[ne]=north",
        "/things?_method=DELETE",
        "/admin?at=2",
        "/things/../admin?at=2",
        "https://other.invalid/things?at=2",
    ] {
        let (sent, rows) = following(next, ToolOptions::new(), "SELECT count(*) FROM t").await;
        assert!(sent.len() == 1 && rows.is_err(), "{next}: {sent:?}");
    }
}

#[tokio::test]
async fn what_a_tool_does_not_show_is_no_column() {
    for options in [
        ToolOptions::new().drop("pin"),
        ToolOptions::new().keep("results.id"),
    ] {
        assert_eq!(
            following("?at=2", options.clone(), "SELECT * FROM t")
                .await
                .1,
            Ok(json!([[1], [2]]))
        );
        assert!(
            following("?at=2", options, "SELECT pin FROM t")
                .await
                .1
                .unwrap_err()
                .ends_with("t(id)")
        );
    }
}
