use axum::{Json, routing::get};
use http::StatusCode;
use serde_json::json;
use throughline::{App, Mcp, ToolOptions};

use super::fixture::{assert_mentions, call, text, yaml};

fn serving(handler: axum::routing::MethodRouter, options: ToolOptions) -> App {
    let api = yaml("
paths:
  /a:
    get:
      operationId: get
      responses:
        200: {content: {application/json: {schema: {required: [ref], properties: {ref: {type: string}}}}}}
");
    let mcp = Mcp::new(axum::Router::new().route("/a", handler)).allow_anonymous();
    mcp.openapi(api.all().tool("get", options)).build().unwrap()
}

#[tokio::test]
async fn a_response_that_differs_from_the_document_is_still_a_success() {
    let app = serving(
        get(async || {
            (
                StatusCode::CREATED,
                Json(json!({ "ref": null, "extra": 1 })),
            )
        }),
        ToolOptions::new(),
    );
    assert!(
        app.catalogue().tools()[0]
            .to_json()
            .get("outputSchema")
            .is_none()
    );
    let result = call(&app, &[], "get", json!({})).await;
    assert_ne!(result["isError"], true);
    assert_eq!(
        result["structuredContent"],
        json!({ "ref": null, "extra": 1 })
    );
}

#[tokio::test]
async fn results_are_shaped() {
    let page = async || Json(json!({ "items": [{ "id": 1, "secret": "s" }], "debug": true }));
    let app = serving(
        get(page),
        ToolOptions::new().keep("items").drop("*.items.secret"),
    );
    assert_eq!(
        text(&call(&app, &[], "get", json!({})).await),
        r#"{"items":[{"id":1}]}"#
    );
}

#[tokio::test]
async fn a_refusal_keeps_its_status_and_explanation() {
    let refuse = async || {
        (
            StatusCode::UNPROCESSABLE_ENTITY,
            Json(json!({ "detail": "row ends at 40" })),
        )
    };
    let result = call(
        &serving(get(refuse), ToolOptions::new()),
        &[],
        "get",
        json!({}),
    )
    .await;
    assert_eq!(result["isError"], true);
    assert_mentions(text(&result), &["422", "row ends at 40"]);
}
