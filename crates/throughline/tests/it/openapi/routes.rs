use axum::routing::{delete, get};
use serde_json::json;
use throughline::Mcp;

use super::fixture::{call, publish, text, yaml};

const NOTES: &str = "
paths:
  /notes: {get: {operationId: list}}
  /notes/{slug}: {get: {operationId: read}, head: {operationId: peek}}
  /notes/export: {get: {operationId: export}}
  /notes/search: {post: {operationId: search}}
  /notes/{slug}.pdf: {get: {operationId: print}}
  /notes/{slug}/secrets: {get: {operationId: secrets}}
  /notes/raw/{file}: {get: {operationId: raw}}
  /notes/purge: {get: {operationId: unreadable, parameters: 3}}
  /notes/lost: {$ref: '#/nowhere'}
";

#[tokio::test]
async fn path_values_are_encoded() {
    let api = publish(yaml(NOTES).operation("read").operation("export"));
    for (slug, path) in [
        ("a/b c?d#e", "a%2Fb%20c%3Fd%23e"),
        ("exports", "exports"),
        ("100%", "100%25"),
        // That path has no GET of its own.
        ("search", "search"),
    ] {
        assert_eq!(
            api.send("read", json!({ "slug": slug })).await.line,
            format!("GET /notes/{path}")
        );
    }
    assert_eq!(
        api.send("export", json!({})).await.line,
        "GET /notes/export"
    );
}

#[tokio::test]
async fn a_path_value_cannot_reach_another_operation() {
    let api = publish(yaml(NOTES).operation("read").operation("peek"));
    for slug in ["", ".", "..", "export", "EXPORT", "a.pdf", "purge", "lost"] {
        api.refusal("read", json!({ "slug": slug })).await;
    }
    api.refusal("peek", json!({ "slug": "export" })).await;
}

#[tokio::test]
async fn nor_can_it_where_the_server_decodes_before_routing() {
    let api = publish(yaml(NOTES).operation("read"));
    for slug in [
        "a/secrets",
        "a\\secrets",
        "a//secrets/",
        "export/",
        "/export",
        "/",
        "raw/a/b/c",
        "../admin",
        "a/../../admin",
    ] {
        api.refusal("read", json!({ "slug": slug })).await;
    }
}

#[tokio::test]
async fn in_process_the_routes_that_the_document_omits_are_safe_too() {
    let router = axum::Router::new()
        .route("/u/{name}", delete(async || "one"))
        .route("/u/purge", delete(async || "all"))
        .route("/files/{*path}", get(async || "file"));
    let api = yaml(
        "paths: {'/u/{id}': {delete: {operationId: remove}}, '/files/{id}/raw': {get: {operationId: file}}}",
    );
    let app = Mcp::new(router)
        .allow_anonymous()
        .openapi(api.all())
        .build()
        .unwrap();

    assert_eq!(
        text(&call(&app, &[], "remove", json!({ "id": "7" })).await),
        "one"
    );
    assert_eq!(
        text(&call(&app, &[], "file", json!({ "id": "7" })).await),
        "file"
    );
    let purge = call(&app, &[], "remove", json!({ "id": "purge" })).await;
    assert_eq!(purge["isError"], true, "{purge}");
}

#[tokio::test]
async fn the_nearest_server_gives_the_base_path_unless_one_is_set() {
    let document = "
servers: [{url: 'https://zoo.test/{version}/', variables: {version: {default: v1}}}]
paths:
  /cats/: {get: {operationId: root}}
  /dogs:
    servers: [{url: /kennel}]
    get: {operationId: path}
    put: {operationId: operation, servers: [{url: /vet}]}
";
    let declared = publish(yaml(document).all());
    let replaced = publish(yaml(document).all().base_path("/api"));
    for (tool, by_document, by_setting) in [
        ("root", "GET /v1/cats/", "GET /api/cats/"),
        ("path", "GET /kennel/dogs", "GET /api/dogs"),
        ("operation", "PUT /vet/dogs", "PUT /api/dogs"),
    ] {
        assert_eq!(declared.send(tool, json!({})).await.line, by_document);
        assert_eq!(replaced.send(tool, json!({})).await.line, by_setting);
    }
}
