//! A tool that cannot work as its author meant it to is never published in silence.

use axum::{
    Json,
    extract::{FromRequestParts, Path, Query, rejection::QueryRejection},
    middleware::from_fn,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use throughline::{
    App, Mcp, Router, Visibility,
    routing::{get, patch},
    tool,
};

use crate::support::{Admin, Logs, User, require_admin, warnings};

fn build(router: Router) -> App {
    Mcp::new(router).allow_anonymous().build().unwrap()
}

#[derive(Deserialize, FromRequestParts)]
#[from_request(via(Query))]
struct Paging {
    page: u32,
}

#[derive(Deserialize, FromRequestParts)]
#[from_request(via(Path))]
struct Shelf {
    shelf: u32,
}

#[derive(Deserialize, FromRequestParts, JsonSchema)]
#[from_request(via(Query), rejection(QueryRejection))]
struct Sorting {
    by: String,
}

/// Nothing about its type tells it from a guard.
#[derive(FromRequestParts)]
#[from_request(via(Query), rejection(QueryRejection))]
struct Params<T>(T);

#[test]
fn a_struct_that_is_extracted_via_the_url_stops_the_start() {
    for (method_router, name) in [
        (
            get(tool!("t", "T.", async |it: Paging| it.page.to_string())),
            "Paging",
        ),
        (
            get(tool!("t", "T.", async |it: Shelf| it.shelf.to_string())),
            "Shelf",
        ),
        (get(tool!("t", "T.", async |it: Sorting| it.by)), "Sorting"),
    ] {
        let mcp = Mcp::new(Router::new().route("/{shelf}", method_router)).allow_anonymous();
        let error = mcp.build().unwrap_err().to_string();
        for part in [file!(), name, "#[mcp(like = Query<T>)]"] {
            assert!(error.contains(part), "{error}");
        }
    }
}

#[tokio::test]
async fn the_cure_that_the_error_names_works() {
    let sort = tool!(
        "sort",
        "Sorts.",
        async |_: User, #[mcp(like = Query<Sorting>)] it: Sorting| it.by
    );
    let app = build(Router::new().route("/", get(sort)));
    assert_eq!(warnings(&app), [""; 0]);
    let sorted = app
        .test_client()
        .bearer("alice")
        .call("sort", json!({ "by": "age" }))
        .await;
    assert_eq!(sorted.unwrap().text(), "age");
}

#[tokio::test]
async fn a_wrapper_that_start_up_cannot_tell_from_a_guard_is_warned_of_at_its_first_failure() {
    let logs = Logs::capture();
    let page = tool!("page", "Pages.", async |Params(it): Params<Paging>| it
        .page
        .to_string());
    let guarded = tool!("guarded", "Guarded.", async |_: Admin| {});
    let app = build(Router::new().route("/", get(page).post(guarded)));
    assert_eq!(warnings(&app), [""; 0]);
    for tool in ["page", "page", "guarded"] {
        assert!(
            app.test_client()
                .bearer("alice")
                .call(tool, json!({}))
                .await
                .unwrap()
                .is_error()
        );
    }

    let text = logs.text();
    let lines = text
        .lines()
        .filter(|line| line.contains("gives it no arguments"));
    let [line] = Vec::from_iter(lines).try_into().unwrap();
    for part in [file!(), "`page`", "Params<", "#[mcp(like = Query<T>)]"] {
        assert!(line.contains(part), "{line}");
    }
}

#[test]
fn a_catalogue_with_no_tools_is_warned_of_and_refused_when_strict() {
    let [warning] = warnings(&build(Router::new())).try_into().unwrap();
    assert!(warning.starts_with("no tool is published"), "{warning}");
    let error = Mcp::new(Router::new())
        .allow_anonymous()
        .strict()
        .build()
        .unwrap_err();
    assert!(error.to_string().contains(&warning), "{error}");
}

#[test]
fn a_layer_that_a_dry_run_skips_is_warned_of_where_there_is_a_visibility() {
    let api = Router::new().route(
        "/",
        get(tool!("x", "X.", async || {}).layer(from_fn(require_admin))),
    );
    assert_eq!(warnings(&build(api.clone())), [""; 0]);
    let mcp = Mcp::new(api)
        .allow_anonymous()
        .visibility(Visibility::Authorized);
    let [warning] = warnings(&mcp.build().unwrap()).try_into().unwrap();
    for part in [file!(), "`x`", "get(handler).layer(..)"] {
        assert!(warning.contains(part), "{warning}");
    }
}

#[test]
fn null_is_said_to_clear_a_field_only_in_a_merge_patch() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Edit {
        title: Option<String>,
    }
    async fn edit(_: Json<Edit>) {}
    let merge_patch = "application/merge-patch+json";
    for (method_router, expected) in [
        (
            patch(tool!("edit", "Edits.", edit)),
            json!("It may be null."),
        ),
        (
            patch(tool!("edit", "Edits.", edit, require(title))),
            json!("It may be null."),
        ),
        (
            patch(tool!("edit", "Edits.", edit, content_type = merge_patch)),
            json!("Null clears it."),
        ),
    ] {
        let tool = build(Router::new().route("/", method_router))
            .catalogue()
            .tools()[0]
            .to_json();
        assert_eq!(
            tool["inputSchema"]["properties"]["title"]["description"],
            expected
        );
    }
}
