//! An argument must never steer a call to another route.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{
    extract::{Path, Request},
    middleware::map_request,
};
use http::Method;
use serde_json::json;
use throughline::{
    Mcp, Router,
    routing::{delete, post},
    tool,
};
use tower::util::MapRequestLayer;
use tower_http::normalize_path::NormalizePathLayer;

use crate::support::{Pair, on_every_pair};

on_every_pair!(
    an_argument_cannot_reach_a_neighbouring_route,
    nor_behind_a_layer_that_clears_extensions,
    nor_behind_a_wrapper_that_clears_extensions,
    nor_through_a_wrapper_that_rewrites_paths,
    a_wrapper_also_serves_ordinary_requests,
    a_wildcard_cannot_reach_the_endpoint,
);

/// Also gives the number of times that an unpublished handler ran.
fn users() -> (Router, Arc<AtomicUsize>) {
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let unpublished = move || async move { counted.fetch_add(1, Ordering::Relaxed).to_string() };
    let router = Router::new()
        .route(
            "/u/{id}",
            delete(tool!("remove", "Removes a user.", |Path(id): Path<
                String,
            >| async move {
                id
            })),
        )
        .route("/u/purge", delete(unpublished.clone()))
        .route("/u", delete(unpublished.clone()))
        .nest_service("/u/files", delete(unpublished.clone()))
        .fallback(unpublished);
    (router, runs)
}

async fn assert_pinned(pair: Pair, mcp: Mcp, runs: &AtomicUsize, strays: &[&str]) {
    let server = pair.serve(mcp.allow_anonymous()).await;
    for id in ["purge", "files", "", ".", ".."].iter().chain(strays) {
        let refusal = server
            .client()
            .call("remove", json!({ "id": id }))
            .await
            .error_text();
        assert!(refusal.contains("route"), "{id}: {refusal}");
    }
    assert_eq!(
        server
            .client()
            .call("remove", json!({ "id": "a/b c?d#e" }))
            .await
            .text()
            .to_lowercase(),
        "a/b c?d#e"
    );
    assert_eq!(runs.load(Ordering::Relaxed), 0);

    server
        .client()
        .at("/u/purge")
        .send(Method::DELETE, ())
        .await;
    assert_eq!(runs.load(Ordering::Relaxed), 1);
}

async fn an_argument_cannot_reach_a_neighbouring_route(pair: Pair) {
    let (router, runs) = users();
    assert_pinned(pair, Mcp::new(router), &runs, &[]).await;
}

async fn nor_behind_a_layer_that_clears_extensions(pair: Pair) {
    let (router, runs) = users();
    let forget_the_call = async |mut request: Request| {
        request.extensions_mut().remove::<throughline::ToolCall>();
        request
    };
    assert_pinned(
        pair,
        Mcp::new(router.layer(map_request(forget_the_call))),
        &runs,
        &[],
    )
    .await;
}

async fn nor_behind_a_wrapper_that_clears_extensions(pair: Pair) {
    let (router, runs) = users();
    let clear = MapRequestLayer::new(|mut request: Request| {
        request.extensions_mut().clear();
        request
    });
    assert_pinned(pair, Mcp::new(router).wrap(clear), &runs, &[]).await;
}

async fn nor_through_a_wrapper_that_rewrites_paths(pair: Pair) {
    let (router, runs) = users();
    let lower_case = MapRequestLayer::new(|mut request: Request| {
        *request.uri_mut() = request.uri().path().to_lowercase().parse().unwrap();
        request
    });
    assert_pinned(pair, Mcp::new(router).wrap(lower_case), &runs, &["PURGE"]).await;
}

async fn a_wrapper_also_serves_ordinary_requests(pair: Pair) {
    let server = pair
        .serve(
            Mcp::new(users().0)
                .wrap(NormalizePathLayer::trim_trailing_slash())
                .allow_anonymous(),
        )
        .await;

    assert_eq!(
        server
            .client()
            .at("/u/7/")
            .send(Method::DELETE, ())
            .await
            .body,
        "7"
    );
    assert_eq!(
        server
            .client()
            .call("remove", json!({ "id": "7" }))
            .await
            .text(),
        "7"
    );
}

async fn a_wildcard_cannot_reach_the_endpoint(pair: Pair) {
    let store = tool!(
        "store",
        "Stores a file.",
        |Path(path): Path<String>| async move { path }
    );
    let server = pair
        .serve(Mcp::new(Router::new().route("/{*path}", post(store))).allow_anonymous())
        .await;

    assert_eq!(
        server
            .client()
            .call("store", json!({ "path": "mcp" }))
            .await
            .text(),
        "mcp"
    );
}
