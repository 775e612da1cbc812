//! Variants, overrides, constants, and header and cookie arguments.

use axum::{
    Json,
    extract::{Path, Query},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use throughline::{
    Mcp, Router, SchemaProfile, mcp_input, mcp_tool,
    routing::{get, patch, post, put},
    tool,
};

use super::fixture::{Server, assert_mentions, build_error, fields};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Filter {
    completed: Option<bool>,
    search: Option<String>,
    page: u32,
}

/// Lists items.
#[mcp_tool(name = "list")]
#[mcp_tool(
    name = "list_open",
    constants(completed = false, owner = "me", page = 1)
)]
#[mcp_tool(
    name = "search",
    description = "Searches.",
    require(search),
    relax(page),
    exclude(completed)
)]
#[mcp_tool(name = "page", include(owner, page))]
#[mcp_tool(
    name = "renamed",
    arg(page, name = "number", description = "From 1.", example = 2)
)]
async fn list(_: Path<String>, _: Query<Filter>) {}

fn variants() -> Server {
    Server::new(Router::new().route("/{owner}", get(list)))
}

#[tokio::test]
async fn each_variant_has_its_own_arguments() {
    let server = variants();
    assert_eq!(server.arguments("list"), "completed? owner page search?");
    assert_eq!(server.arguments("list_open"), "search?");
    assert_eq!(server.arguments("search"), "owner page? search");
    assert_eq!(server.arguments("page"), "owner page");
    assert_eq!(server.tool("page")["description"], "Lists items.");
    assert_eq!(server.tool("search")["description"], "Searches.");

    let missing = server
        .refused("search", json!({ "owner": "a", "search": null }))
        .await;
    assert_mentions(&missing, &["`search`"]);
    server
        .refused(
            "search",
            json!({ "owner": "a", "search": "", "completed": true }),
        )
        .await;
    server
        .refused("page", json!({ "owner": "a", "page": 1, "search": "" }))
        .await;
}

#[tokio::test]
async fn a_constant_is_always_sent_and_cannot_be_overridden() {
    let server = variants();
    let sent = server
        .sent("list_open", json!({ "search": "a&completed=true" }))
        .await;
    assert_eq!(
        sent.line,
        "GET /me?search=a%26completed%3Dtrue&completed=false&page=1"
    );
    for arguments in [
        json!({ "completed": true }),
        json!({ "completed": null }),
        json!({ "owner": "you" }),
    ] {
        assert_mentions(
            &server.refused("list_open", arguments).await,
            &["accepts `search`"],
        );
    }
}

#[tokio::test]
async fn a_renamed_argument_keeps_its_name_on_the_wire() {
    let server = variants();
    assert_eq!(
        server.schema("renamed")["properties"]["number"],
        json!({ "type": "integer", "minimum": 0, "description": "From 1.", "examples": [2] })
    );
    let sent = server
        .sent("renamed", json!({ "owner": "a", "number": 3 }))
        .await;
    assert_eq!(sent.line, "GET /a?page=3");
    server
        .refused("renamed", json!({ "owner": "a", "number": 3, "page": 4 }))
        .await;
}

#[mcp_input]
#[derive(Serialize, Deserialize, JsonSchema)]
struct Draft {
    /// For maintainers.
    #[mcp(
        name = "headline",
        description = "For models.",
        required,
        example = "Hello"
    )]
    title: Option<String>,
    #[cfg_attr(test, mcp(required = false))]
    words: u32,
}

#[mcp_tool(name = "save")]
async fn save(
    /// Which draft.
    #[mcp(name = "draft_id", example = 7)]
    _: Path<u32>,
    _: Json<Draft>,
) {
}

#[tokio::test]
async fn arguments_and_fields_can_be_marked_where_they_are_declared() {
    let server = Server::new(Router::new().route("/{id}", put(save)));
    assert_eq!(server.arguments("save"), "draft_id headline words?");
    let properties = &server.schema("save")["properties"];
    assert_eq!(properties["draft_id"]["description"], "Which draft.");
    assert_eq!(properties["draft_id"]["examples"], json!([7]));
    assert_eq!(
        properties["headline"]["description"],
        "For models.\nIt may be null."
    );
    assert_eq!(properties["headline"]["examples"], json!(["Hello"]));

    let sent = server
        .sent(
            "save",
            json!({ "draft_id": 1, "headline": "A", "words": 2 }),
        )
        .await;
    assert_eq!(
        (&*sent.line, sent.json()),
        ("PUT /1", json!({ "title": "A", "words": 2 }))
    );
}

#[test]
fn inside_an_argument_marks_can_require_but_not_rename() {
    for profile in [SchemaProfile::Portable, SchemaProfile::Faithful] {
        let many = tool!("many", "D.", |_: Json<Vec<Draft>>| async {});
        let server = Server::with(Router::new().route("/", put(many)), |mcp| {
            mcp.schema_profile(profile)
        });
        let schema = server.schema("many");
        let draft = schema
            .pointer("/$defs/Draft")
            .unwrap_or(&schema["properties"]["body"]["items"]);
        assert_eq!(fields(draft), "title words?");
        assert_mentions(&server.warnings("many"), &["headline", "`body`"]);
    }
}

#[test]
fn mistakes_stop_the_build_and_name_their_place() {
    macro_rules! error_of {
        ($($options:tt)*) => {{
            let tool = tool!("broken", "D.", |_: Path<u32>, _: Query<Filter>| async {}, $($options)*);
            build_error(Router::new().route("/{id}", get(tool)))
        }};
    }
    for (error, cause) in [
        (error_of!(exclude(serch)), "`serch` is not an argument"),
        (error_of!(constants(serch = 1)), "`search`"),
        (error_of!(exclude(id)), "`id` is hidden"),
        (error_of!(include(page)), "`id` is hidden"),
        (error_of!(relax(id)), "`id` cannot be optional"),
        (error_of!(constants(id = null)), "`id`"),
        (
            error_of!(constants(page = "first")),
            "`page` must be of type integer",
        ),
        (
            error_of!(arg(page, name = "search")),
            "two arguments are named `search`",
        ),
        (error_of!(content_type = "text/csv"), "no body"),
    ] {
        assert_mentions(&error, &["authoring.rs:", cause]);
    }
}

#[test]
fn hiding_a_required_argument_stops_the_build() {
    let hidden = tool!("hidden", "D.", |_: Query<Filter>| async {}, exclude(page));
    assert_mentions(
        &build_error(Router::new().route("/", get(hidden))),
        &["`page` is required but hidden"],
    );
}

#[tokio::test]
async fn flattening_can_be_turned_off() {
    let whole = tool!(
        "whole",
        "D.",
        |_: Json<Filter>| async {},
        flatten = false,
        constants("body.page" = 1)
    );
    let server = Server::new(Router::new().route("/", post(whole)));
    assert_eq!(server.arguments("whole"), "body");
    assert_eq!(
        fields(&server.schema("whole")["properties"]["body"]),
        "completed? search?"
    );
    let sent = server
        .sent("whole", json!({ "body": { "search": "a" } }))
        .await;
    assert_eq!(sent.body, r#"{"search":"a","page":1}"#);
    assert_mentions(
        &server
            .refused("whole", json!({ "body": { "page": 2 } }))
            .await,
        &["`body.page`"],
    );
}

#[tokio::test]
async fn a_vendor_media_type_is_kept() {
    let merge = tool!(
        "merge",
        "D.",
        |_: Json<Filter>| async {},
        content_type = "application/merge-patch+json"
    );
    let server = Server::new(Router::new().route("/", patch(merge)));
    let sent = server.sent("merge", json!({ "page": 1 })).await;
    assert_eq!(sent.headers["content-type"], "application/merge-patch+json");
}

/// Replaces a document.
#[mcp_tool(name = "replace", header("If-Match", required), cookie(lang))]
async fn replace(_: Path<u32>) {}

#[tokio::test]
async fn declared_headers_and_cookies_are_arguments() {
    let server = Server::new(Router::new().route("/docs/{id}", put(replace)));
    assert_eq!(server.arguments("replace"), "id if_match lang?");
    let with = |tag: &str, lang: &str| json!({ "id": 1, "if_match": tag, "lang": lang });

    let sent = server.sent("replace", with("\"v7\"", "nb")).await;
    assert_eq!(sent.headers["if-match"], "\"v7\"");
    assert_eq!(sent.headers["cookie"], "lang=nb");
    let sent = server.sent("replace", with("*", "nb; session=1")).await;
    assert_eq!(sent.headers["cookie"], "lang=nb%3B%20session%3D1");

    assert_mentions(
        &server.refused("replace", with("a\r\nb: c", "nb")).await,
        &["`if_match`", "line break"],
    );
    assert_mentions(
        &server.refused("replace", with("*", "a\nb")).await,
        &["`lang`", "line break"],
    );
}

#[test]
fn protected_headers_cannot_be_arguments() {
    let router = Router::new()
        .route(
            "/a",
            get(tool!("a", "D.", || async {}, header("Authorization"))),
        )
        .route("/b", get(tool!("b", "D.", || async {}, header("host"))))
        .route(
            "/c",
            get(tool!("c", "D.", || async {}, header("X_Forwarded_For"))),
        )
        .route(
            "/d",
            get(tool!("d", "D.", || async {}, header("Content-Length"))),
        )
        .route(
            "/e",
            get(tool!("e", "D.", || async {}, header("X-Tenant-Id"))),
        )
        .route(
            "/f",
            get(tool!("f", "D.", || async {}, header("traceparent"))),
        )
        .route("/g/{id}", put(replace));
    let mcp = Mcp::new(router).allow_anonymous();
    let built = mcp
        .forward_header("x-tenant-id")
        .forward_credential("cookie")
        .build();
    assert_mentions(
        &built.map(drop).unwrap_err().to_string(),
        &[
            "`Authorization`",
            "`host`",
            "`X_Forwarded_For`",
            "`Content-Length`",
            "`X-Tenant-Id`",
            "`traceparent`",
            "`lang`",
        ],
    );
}
