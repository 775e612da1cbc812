use axum::{
    extract::{FromRequestParts, RawQuery},
    response::Redirect,
};
use http::request::Parts;
use serde_json::json;
use throughline::{
    Mcp, Router,
    routing::{get, post},
    tool,
};

use super::in_content;
use crate::support::{Pair, on_every_pair};

on_every_pair!(
    a_redirect_says_who_sent_it,
    only_a_final_slash_on_a_get_is_followed
);

/// Sends a caller with no token to a page whose name says nothing of signing in.
struct Member;

impl<S: Sync> FromRequestParts<S> for Member {
    type Rejection = Redirect;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Redirect> {
        let is_member = parts.headers.contains_key("authorization");
        is_member.then_some(Self).ok_or(Redirect::to("/welcome"))
    }
}

async fn a_redirect_says_who_sent_it(pair: Pair) {
    let add = tool!("add", "Adds.", |_: Member, to: String| async move {
        Redirect::to(&to)
    });
    let leave = tool!("leave", "Leaves.", || async { Redirect::to("/login") });
    let moved = tool!("moved", "Adds.", || async {
        Redirect::temporary("/v2/notes")
    });
    let api = Router::new()
        .route("/notes", post(add))
        .route("/logout", post(leave))
        .route("/old", post(moved));
    let server = pair.serve(Mcp::new(api).allow_anonymous()).await;
    let (ann, stranger) = (server.as_user("ann"), server.client());

    for (client, name, arguments, is_error, words) in [
        (
            &ann,
            "add",
            json!({ "body": "/notes/7" }),
            false,
            "Location: /notes/7",
        ),
        (
            &ann,
            "add",
            json!({ "body": "/welcome" }),
            false,
            "Location: /welcome",
        ),
        (
            &stranger,
            "add",
            json!({ "body": "/notes/7" }),
            true,
            "turns this caller away",
        ),
        (
            &ann,
            "add",
            json!({ "body": "/Account/Sign-In.aspx?back=1" }),
            true,
            "sign-in page",
        ),
        (
            &ann,
            "add",
            json!({ "body": "https://id.test/a?response_type=code" }),
            true,
            "sign-in page",
        ),
        (
            &ann,
            "add",
            json!({ "body": "/auth/keys/7" }),
            false,
            "Location: /auth/keys/7",
        ),
        (&ann, "leave", json!({}), false, "Location: /login"),
        (&ann, "moved", json!({}), true, "may have happened"),
    ] {
        let result = client.call(name, arguments).await.result();
        let shown = in_content(&result);
        assert!(
            result["isError"] == is_error && shown.contains(words),
            "{result}"
        );
        assert_eq!(shown.contains("may have happened"), name == "moved");
    }
}

async fn only_a_final_slash_on_a_get_is_followed(pair: Pair) {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Target {
        to: String,
    }
    let send_on = async |axum::extract::Query(target): axum::extract::Query<Target>,
                         RawQuery(query): RawQuery| {
        Redirect::temporary(&target.to.replace("QUERY", &query.unwrap()))
    };
    let api = Router::new()
        .route(
            "/a",
            get(tool!("read", "Reads.", send_on)).post(tool!("write", "Writes.", send_on)),
        )
        .route("/a/", get("the list").post("written"))
        .route("/b", get("another"));
    let server = pair.serve(Mcp::new(api).allow_anonymous()).await;
    let call = async |name, to| server.client().call(name, json!({ "to": to })).await;

    assert_eq!(call("read", "/a/?QUERY").await.text(), "the list");
    for (name, to) in [
        ("write", "/a/?QUERY"),
        ("read", "/a/"),
        ("read", "/a/?QUERY&all=1"),
        ("read", "/b?QUERY"),
        ("read", "http://elsewhere.test/a/?QUERY"),
    ] {
        assert!(
            call(name, to).await.error_text().starts_with("HTTP 307"),
            "{to}"
        );
    }
}

#[cfg(feature = "openapi")]
#[tokio::test]
async fn a_declared_redirect_is_a_success_unless_it_sends_a_write_elsewhere() {
    for (method, status, to, is_error) in [
        ("get", 302, "/blob", false),
        ("get", 307, "/blob", false),
        ("post", 302, "/orders/7", false),
        ("get", 302, "/users/sign_in", true),
        ("delete", 307, "/moved", true),
    ] {
        let document = json!({ "openapi": "3.0.3", "paths": { "/a": { method: { "operationId": "op", "responses": { status.to_string(): {} } } } } });
        let answer = (
            http::StatusCode::from_u16(status).unwrap(),
            [("location", to)],
        );
        let mcp = Mcp::new(axum::Router::new().fallback(answer)).allow_anonymous();
        let app = mcp
            .openapi(throughline::OpenApiTools::from_value(document).all())
            .build()
            .unwrap();
        let result = app.test_client().call("op", json!({})).await.unwrap();
        assert_eq!(result.is_error(), is_error, "{method} {status} {to}");
    }
}
