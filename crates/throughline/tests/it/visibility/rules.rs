use axum::{
    extract::{FromRequestParts, Path, Request},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
};
use http::{StatusCode, request::Parts};
use serde_json::json;
use throughline::{Mcp, Router, Visibility, routing::get, tool};

use super::{guarded_in_every_style, lists, noop, per_caller};
use crate::support::{User, require_admin, serve, user_of};

#[tokio::test]
async fn every_style_of_guard_hides_its_tools() {
    let all = "extractor layer nested open verb";
    for (visibility, expected) in [
        (Visibility::All, [all, all, all]),
        (Visibility::Authenticated, ["open", all, all]),
        (Visibility::Authorized, ["open", "layer open", all]),
    ] {
        let server = serve(
            Mcp::new(guarded_in_every_style())
                .allow_anonymous()
                .visibility(visibility),
        )
        .await;
        assert_eq!(lists(&server).await, expected, "{visibility:?}");
        let scope = if visibility == Visibility::All {
            "public"
        } else {
            "private"
        };
        assert_eq!(
            server
                .client()
                .modern("tools/list", json!({}))
                .await
                .result()["cacheScope"],
            scope
        );
    }
}

#[tokio::test]
async fn a_layer_on_the_handler_itself_guards_calls_and_hides_nothing() {
    let server = serve(per_caller(
        Router::new().route("/x", get(noop!("x").layer(from_fn(require_admin)))),
    ))
    .await;

    assert_eq!(server.as_user("alice").tool_names().await, ["x"]);
    assert!(
        server
            .as_user("alice")
            .call("x", json!({}))
            .await
            .error_text()
            .starts_with("HTTP 403")
    );
}

#[tokio::test]
async fn a_guard_that_reads_the_path_leaves_its_tool_listed() {
    struct Member;

    impl<S: Send + Sync> FromRequestParts<S> for Member {
        type Rejection = Response;

        async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Response> {
            let Path(team) = Path::<String>::from_request_parts(parts, state)
                .await
                .map_err(IntoResponse::into_response)?;
            if team == "red" {
                Ok(Self)
            } else {
                Err(StatusCode::FORBIDDEN.into_response())
            }
        }
    }
    let roster = tool!(
        "roster",
        "For members.",
        |_: User, _: Member, Path(team): Path<String>| async { team }
    );
    let server = serve(per_caller(
        Router::new().route("/teams/{team}", get(roster)),
    ))
    .await;

    assert_eq!(lists(&server).await, ["", "roster", "roster"]);
    assert_eq!(
        server
            .as_user("alice")
            .call("roster", json!({ "team": "red" }))
            .await
            .text(),
        "red"
    );
}

#[tokio::test]
async fn the_hiding_rule_can_be_replaced() {
    let refuse_with_400 = |_: Request, _: Next| async { StatusCode::BAD_REQUEST };
    let api = Router::new()
        .route("/odd", get(noop!("odd")))
        .layer(from_fn(refuse_with_400))
        .merge(guarded_in_every_style());
    let server = serve(
        Mcp::new(api)
            .allow_anonymous()
            .hide_when(|response| response.status == 400),
    )
    .await;

    assert_eq!(
        server.client().tool_names().await.join(" "),
        "extractor layer nested open verb"
    );
}

#[tokio::test]
async fn a_rule_that_panics_hides_nothing() {
    let rule = |_: &http::response::Parts| panic!("the rule is broken");
    let server = serve(
        Mcp::new(guarded_in_every_style())
            .allow_anonymous()
            .hide_when(rule),
    )
    .await;

    assert_eq!(server.client().tool_names().await.len(), 5);
}

#[tokio::test]
async fn the_whole_decision_can_be_replaced() {
    let mcp = Mcp::new(guarded_in_every_style()).allow_anonymous();
    let server = serve(mcp.visible_when(|tool, request| async move {
        user_of(&request.headers) == Some("alice") && !tool.is_read_only()
    }))
    .await;

    assert_eq!(lists(&server).await, ["", "verb", ""]);
}
