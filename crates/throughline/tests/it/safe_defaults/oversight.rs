use axum::extract::{FromRequestParts, Path};
use http::{StatusCode, request::Parts};
use serde_json::json;
use throughline::{Anonymous, Mcp, Router, Visibility, routing::get, tool};

use super::{Api, call, document};
use crate::support::{Admin, User, serve};

#[tokio::test]
async fn a_password_is_masked_wherever_its_schema_says_so() {
    let tools = document(
        "
  /a:
    post:
      operationId: save
      requestBody:
        content:
          application/json:
            schema:
              properties:
                a: {type: string, writeOnly: true}
                b: {anyOf: [{type: string, format: password}, {type: 'null'}]}
                f: {additionalProperties: {format: password}}
                c: {properties: {d: {$ref: '#/components/schemas/Hidden'}, e: {type: string}}}
components: {schemas: {Hidden: {type: string, format: password}}}",
    );
    let (trail, records) = std::sync::mpsc::channel();
    let audited = Api::new()
        .mcp(tools.all())
        .audit(move |call| trail.send(json!(call.arguments())).unwrap());
    call(
        &audited.build().unwrap(),
        "ann",
        "save",
        json!({ "A": "1", "b": "2", "f": { "g": "5" }, "c": { "d": "3", "e": "4" } }),
    )
    .await;
    let masked = json!({ "A": "(redacted)", "b": "(redacted)", "f": "(redacted)", "c": { "d": "(redacted)", "e": "4" } });
    assert_eq!(records.try_recv(), Ok(masked));
}

#[cfg(feature = "rate-limit")]
#[tokio::test]
async fn made_up_credentials_get_no_further_calls() {
    let router = || Router::new().route("/", get(tool!("read", "Reads.", async || "")));
    for has_gate in [true, false] {
        for header in ["authorization", "cookie"] {
            let mcp = match has_gate {
                true => Mcp::new(router().mcp_gate::<User>()),
                false => Mcp::new(router()).allow_anonymous(),
            };
            let server = serve(mcp.forward_header("cookie").calls_per_minute(3)).await;
            let mut ran = 0;
            for turn in 0..10 {
                let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "read" } });
                let made_up = format!("session=0123456789abcdef{turn}");
                let headers = [("authorization", "Bearer ann"), (header, &*made_up)];
                let response = server
                    .client()
                    .open(http::Method::POST, &headers, message.to_string().into())
                    .await;
                ran += usize::from(
                    crate::support::Answer::read(response).await.result()["isError"] == false,
                );
            }
            assert_eq!(ran, 3, "{header}");
        }
    }
}

#[tokio::test]
async fn a_visibility_and_a_rule_of_ones_own_both_apply() {
    let router = Router::new()
        .route("/a", get(tool!("admin", "A.", async |_: Admin| "")))
        .route("/b", get(tool!("beta", "B.", async || "")))
        .route("/c", get(tool!("common", "C.", async || "")));
    let mcp = Mcp::new(router.mcp_gate::<User>()).visibility(Visibility::Authorized);
    let app = mcp
        .visible_when(async |tool, _| tool.name() != "beta")
        .build()
        .unwrap();
    assert_eq!(super::names(&app, "ann").await, ["common"]);
}

/// It answers as `TypedHeader` does.
struct Keyed;

impl<S: Sync> FromRequestParts<S> for Keyed {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let missing = (StatusCode::BAD_REQUEST, "The header is missing.");
        parts
            .headers
            .get("authorization")
            .map(|_| Self)
            .ok_or(missing)
    }
}

#[tokio::test]
async fn the_gates_refusal_means_the_same_on_a_route() {
    let router = Router::new()
        .route(
            "/a/{id}",
            get(tool!("mine", "A.", async |_: Keyed, _: Path<u32>| "")),
        )
        .route(
            "/b",
            get(tool!("open", "B.", async || StatusCode::BAD_REQUEST)),
        );
    let mcp = Mcp::new(router.mcp_gate::<Keyed>()).anonymous(Anonymous::Tools);
    let server = serve(mcp.visibility(Visibility::Authenticated)).await;
    assert_eq!(server.client().tool_names().await, ["open"]);
    let refusal = server.client().call("mine", json!({ "id": 1 })).await;
    assert!(
        refusal.status == 401 && refusal.header("www-authenticate").is_some(),
        "{refusal:?}"
    );
    assert!(
        server
            .client()
            .call("open", json!({}))
            .await
            .error_text()
            .contains("400")
    );
}
