use axum::{Json, extract::Query, response::Html};
use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{Mcp, Router, mcp_tool, routing::get, tool};

use super::{assert_tells, in_content};
use crate::support::{Pair, on_every_pair};

on_every_pair!(
    notes_are_in_both_fields_and_hide_none_of_the_answers,
    the_next_page_is_given_as_arguments,
    a_web_page_in_place_of_json_is_an_error,
);

async fn notes_are_in_both_fields_and_hide_none_of_the_answers(pair: Pair) {
    let read = tool!("read", "Reads.", |Query(own): Query<
        std::collections::BTreeMap<String, String>,
    >| async {
        let headers = [
            ("X-Next-Cursor", "c7"),
            ("x-ms-continuationtoken", "t8"),
            ("X-Next-Auth-Token", "hunter2"),
            ("X-RateLimit-Remaining", "4999"),
            ("Server", "nginx"),
        ];
        (StatusCode::PARTIAL_CONTENT, headers, Json(own))
    });
    let server = pair
        .serve(Mcp::new(Router::new().route("/", get(read))).allow_anonymous())
        .await;
    for own in [json!({}), json!({ "a": "1" }), json!({ "_notes": "mine" })] {
        let result = server
            .client()
            .call("read", json!({ "query": own }))
            .await
            .result();
        for words in [
            "only a part",
            "x-next-cursor: c7",
            "x-ms-continuationtoken: t8",
        ] {
            assert_tells(&result, words);
        }
        assert!(
            ["hunter2", "4999", "nginx"]
                .iter()
                .all(|noise| !result.to_string().contains(noise))
        );
        assert_eq!(result["content"][0]["text"], own.to_string());
        let fields = own.as_object().unwrap();
        assert!(
            fields
                .iter()
                .all(|(key, value)| result["structuredContent"][key] == *value)
        );
    }
}

#[derive(Deserialize, JsonSchema)]
struct Paging {
    #[serde(rename = "page[after]")]
    after: Option<String>,
    size: Option<u32>,
}

async fn the_next_page_is_given_as_arguments(pair: Pair) {
    const NEXT: &str = "https://shop.test/a?page%5Bafter%5D=cD1n%2B%3D%3D&size=5&shard=2";
    let linked = tool!(
        "linked",
        "Lists.",
        |Query(page): Query<Paging>| async move {
            let link = format!(r#"<https://shop.test/a?size=9>; rel="prev", <{NEXT}>; rel="next""#);
            ([("link", link)], Json(json!([page.after, page.size])))
        }
    );
    let inside = tool!("inside", "Lists.", |_: Query<Paging>| async {
        Json(
            json!({ "rows": [{ "id": 1 }], "_links": { "next": { "href": NEXT } }, "has_more": true }),
        )
    });
    let api = Router::new()
        .route("/a", get(linked))
        .route("/v2/a", get(inside));
    let server = pair.serve(Mcp::new(api).compact().allow_anonymous()).await;
    let call = async |name, arguments| server.client().call(name, arguments).await.result();

    let first = call("linked", json!({})).await;
    assert_tells(&first, r#"{"page_after":"cD1n+==","size":5}"#);
    assert_tells(&first, "no argument for `shard`");
    let second = call("linked", json!({ "page_after": "cD1n+==" })).await;
    assert_eq!(second["content"][0]["text"], r#"["cD1n+==",null]"#);

    let narrowed = call("inside", json!({ "size": 5, "_fields": ["rows.id"] })).await;
    assert_tells(&narrowed, r#"{"page_after":"cD1n+=="}"#);
    assert_tells(&narrowed, "`has_more` is true");
}

#[derive(Serialize, JsonSchema)]
struct Project {
    id: u32,
}

/// Reads a project.
#[mcp_tool(name = "project")]
async fn project() -> Result<(StatusCode, Json<Project>), Html<&'static str>> {
    Err(Html(
        "<html><title>Sign in</title><style>a{}</style></html>",
    ))
}

async fn a_web_page_in_place_of_json_is_an_error(pair: Pair) {
    let page = tool!("page", "Reads a page.", || async { Html("<p>Hello</p>") });
    let api = Router::new()
        .route("/project", get(project))
        .route("/page", get(page));
    let server = pair.serve(Mcp::new(api).allow_anonymous()).await;
    let refusal = server
        .client()
        .call("project", json!({}))
        .await
        .error_text();
    assert!(refusal.ends_with("The page says:\nSign in"), "{refusal}");
    assert_eq!(
        server.client().call("page", json!({})).await.text(),
        "<p>Hello</p>"
    );
}

#[tokio::test]
async fn a_false_ok_or_success_at_the_top_is_an_error_even_if_it_is_not_kept() {
    for (body, is_error) in [
        (json!({ "ok": false, "id": 1 }), true),
        (json!({ "success": false, "id": 1 }), true),
        (json!({ "ok": true, "id": { "success": false } }), false),
        (json!({ "ok": "false", "id": 1 }), false),
        (json!([{ "ok": false, "id": 1 }]), false),
    ] {
        let read = tool!(
            "read",
            "Reads.",
            move || std::future::ready(Json(Value::clone(&body))),
            keep(id)
        );
        let app = Mcp::new(Router::new().route("/", get(read)))
            .allow_anonymous()
            .build()
            .unwrap();
        let result = app
            .test_client()
            .request("tools/call", json!({ "name": "read" }))
            .await
            .unwrap();
        assert_eq!(result["isError"], is_error, "{result}");
        assert_eq!(in_content(&result).contains("reports a failure"), is_error);
    }
}
