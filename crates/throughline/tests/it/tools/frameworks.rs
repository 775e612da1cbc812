//! Layers and routers that other crates put together.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::{
    extract::{Path, Request},
    http::{HeaderMap, Method, StatusCode},
    middleware::{Next, from_fn},
    routing as plain,
};
use serde_json::json;
use throughline::{Mcp, Router, Visibility, mcp_tool, routing::get};

/// Reads a note.
#[mcp_tool(name = "read")]
async fn read(Path(id): Path<String>) -> String {
    format!("note {id}")
}

/// Writes a note.
#[mcp_tool(name = "write")]
async fn write(Path(id): Path<String>) -> String {
    format!("wrote {id}")
}

fn notes() -> Router {
    Router::new().route("/api/notes/{id}", get(read).put(write))
}

/// Anyone with a token may read, and only `writer` may write.
fn with_roles(router: axum::Router) -> axum::Router {
    router.route_layer(from_fn(
        async |headers: HeaderMap, request: Request, next: Next| match headers.get("authorization")
        {
            None => Err(StatusCode::UNAUTHORIZED),
            Some(token) if request.method() == Method::PUT && token != "Bearer writer" => {
                Err(StatusCode::FORBIDDEN)
            }
            Some(_) => Ok(next.run(request).await),
        },
    ))
}

#[tokio::test]
async fn another_crates_layers_hold_for_the_gate_listings_and_calls() {
    let router = notes().mcp_gate::<()>().layer_with(with_roles);
    let app = Mcp::new(router)
        .visibility(Visibility::Authorized)
        .build()
        .unwrap();
    let (reader, writer) = (
        app.test_client().bearer("reader"),
        app.test_client().bearer("writer"),
    );
    assert_eq!(
        app.test_client().tool_names().await.unwrap_err().status(),
        StatusCode::UNAUTHORIZED
    );
    assert_eq!(reader.tool_names().await.unwrap(), ["read"]);
    assert_eq!(
        writer
            .call("write", json!({ "id": "1" }))
            .await
            .unwrap()
            .text(),
        "wrote 1"
    );
    let refused = reader.call("write", json!({ "id": "1" })).await;
    assert!(
        refused.as_ref().map_or(true, |result| result.is_error()),
        "{refused:?}"
    );
}

#[tokio::test]
async fn no_dry_run_reaches_a_fallback_that_such_a_function_sets() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let count = async || RUNS.fetch_add(1, Ordering::Relaxed).to_string();
    let router = notes().layer_with(|router| router.fallback(count));
    let astray = tower::util::MapRequestLayer::new(|mut request: Request| {
        *request.uri_mut() = "/elsewhere".parse().unwrap();
        request
    });
    let mcp = Mcp::new(router)
        .wrap(astray)
        .allow_anonymous()
        .visibility(Visibility::Authorized);
    mcp.build()
        .unwrap()
        .test_client()
        .tool_names()
        .await
        .unwrap();
    assert_eq!(RUNS.load(Ordering::Relaxed), 0);
}

fn finished() -> axum::Router {
    let notes = axum::Router::new()
        .route("/notes/{id}", plain::get(read).put(write))
        .route("/notes/secrets", plain::get("no tool has this route"));
    let read_only = async |request: Request, next: Next| match *request.method() {
        Method::PUT => Err(StatusCode::LOCKED),
        _ => Ok(next.run(request).await),
    };
    axum::Router::new()
        .nest("/api", notes)
        .layer(from_fn(read_only))
}

#[tokio::test]
async fn calls_pass_a_frameworks_last_layer_and_stay_on_their_route() {
    let client = Mcp::new(notes())
        .application(finished())
        .allow_anonymous()
        .build()
        .unwrap()
        .test_client();
    assert_eq!(
        client
            .call("read", json!({ "id": "1" }))
            .await
            .unwrap()
            .text(),
        "note 1"
    );
    let locked = client.call("write", json!({ "id": "1" })).await.unwrap();
    assert!(
        locked.is_error() && locked.text().contains("423"),
        "{locked:?}"
    );
    let stray = client
        .call("read", json!({ "id": "secrets" }))
        .await
        .unwrap();
    assert!(
        stray.is_error() && !stray.text().contains("no tool has"),
        "{stray:?}"
    );
}

#[test]
fn a_route_that_the_framework_lacks_fails_the_build() {
    for path in ["/notes/{id}", "/api/notes/{key}", "/api/notes/{id}/"] {
        let mcp = Mcp::new(Router::new().route(path, get(read))).application(finished());
        let error = mcp.allow_anonymous().build().unwrap_err().to_string();
        assert!(
            error.contains(&format!("the application has no route `{path}`")),
            "{error}"
        );
    }
}
