#![expect(dead_code, reason = "only the schemas of these types matter")]

use axum::{
    Json,
    extract::{FromRequestParts, Query},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use throughline::{
    Mcp, Router, mcp_input,
    routing::{delete, get, post},
    tool,
};

use super::{Api, assert_refused, call, document, options};

fn open(router: Router) -> Mcp {
    Mcp::new(router).allow_anonymous()
}

#[tokio::test]
async fn a_write_whose_filter_would_vanish_is_refused() {
    let tools = document(
        "
  /items:
    parameters:
      - {name: ids, in: query, schema: {type: array}}
      - {name: owner, in: query, schema: {type: integer}}
      - {name: where, in: query, style: deepObject, schema: {type: object}}
    get: {operationId: list}
    delete: {operationId: remove}",
    );
    let api = Api::new();
    let app = api.mcp(tools.all()).build().unwrap();
    for filter in [
        json!({ "ids": [] }),
        json!({ "ids": [null] }),
        json!({ "owner": "" }),
        json!({ "owner": null }),
        json!({ "where": { "state": "old", "ids": [] } }),
    ] {
        assert!(
            call(&app, "ann", "remove", filter.clone()).await.is_error(),
            "{filter}"
        );
        assert_eq!(api.take(), [""; 0]);
        assert!(!call(&app, "ann", "list", filter).await.is_error());
        api.take();
    }
    call(&app, "ann", "remove", json!({ "ids": [1, null] })).await;
    assert_eq!(api.take(), ["DELETE /items?ids=1"]);
}

#[tokio::test]
async fn a_name_that_filters_and_writes_means_neither() {
    let tools = || {
        document(
            "
  /rows:
    patch:
      operationId: edit
      parameters: [{name: user_id, in: query}]
      requestBody: {content: {application/json: {schema: {properties: {user_id: {}, note: {}}}}}}",
        )
        .all()
    };
    let api = Api::new();
    let app = api.mcp(tools()).build().unwrap();
    assert!(
        call(
            &app,
            "ann",
            "edit",
            json!({ "user_id": "eq.1", "note": "a" })
        )
        .await
        .is_error()
    );
    call(
        &app,
        "ann",
        "edit",
        json!({ "user_id_query": "eq.1", "user_id_body": 2 }),
    )
    .await;
    assert_eq!(api.take(), [r#"PATCH /rows?user_id=eq.1 {"user_id":2}"#]);

    let pinned = tools().tool("edit", options(json!({ "constants": { "user_id": 1 } })));
    assert_refused(api.mcp(pinned), "`user_id_query`, `user_id_body` or both");
}

#[tokio::test]
async fn a_post_that_removes_keeps_the_filters_of_its_body() {
    let tools = document(
        "
  /purge:
    post:
      operationId: purge
      parameters: [{name: session_id, in: query}]
      requestBody: {content: {application/json: {schema: {properties: {site: {}, tags: {type: array}}}}}}",
    );
    let api = Api::new();
    let app = api.mcp(tools.all()).build().unwrap();
    // A client may add `sessionId` by itself, but here a model has misspelt a filter.
    for arguments in [
        json!({ "site": "a", "tags": null }),
        json!({ "sessionId": "7" }),
    ] {
        assert!(call(&app, "ann", "purge", arguments).await.is_error());
    }
    call(
        &app,
        "ann",
        "purge",
        json!({ "site": "a", "chatInput": "Hi" }),
    )
    .await;
    assert_eq!(api.take(), [r#"POST /purge {"site":"a"}"#]);
}

#[test]
fn a_tool_that_would_lack_its_filter_stops_the_start() {
    #[derive(Deserialize, FromRequestParts)]
    #[from_request(via(Query))]
    struct Filter {
        owner: Option<u32>,
    }
    let remove = tool!("remove", "Removes.", async |_: Filter| ());
    assert_refused(
        open(Router::new().route("/", delete(remove))),
        "#[mcp(like = Query<T>)]",
    );
}

#[tokio::test]
async fn a_field_that_the_schema_skips_cannot_be_given_at_any_depth() {
    #[derive(Deserialize, JsonSchema)]
    struct Member {
        name: String,
        #[schemars(skip)]
        #[serde(default)]
        is_admin: bool,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Team {
        members: Vec<Member>,
        labels: Option<std::collections::BTreeMap<String, Value>>,
    }
    let save = tool!("save", "Saves.", async |_: Json<Team>| ());
    let app = open(Router::new().route("/", post(save))).build().unwrap();
    for (member, is_refused) in [
        (json!({ "name": "a", "is_admin": true }), true),
        (json!(["a", true]), true),
        (json!({ "name": "a" }), false),
    ] {
        let team = json!({ "members": [member], "labels": { "any": { "thing": 1 } } });
        assert_eq!(call(&app, "ann", "save", team).await.is_error(), is_refused);
    }
}

#[test]
fn a_hidden_field_in_an_untagged_union_stops_the_start() {
    #[mcp_input]
    #[derive(Deserialize, JsonSchema)]
    struct Seat {
        row: u32,
        #[mcp_ignore]
        #[serde(default)]
        comped: bool,
    }
    #[derive(Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Choice {
        Seat(Seat),
        Rows(Vec<u32>),
    }
    let book = tool!("book", "Books.", async |_: Json<Choice>| ());
    assert_refused(open(Router::new().route("/", post(book))), "untagged union");
}

#[test]
fn a_query_with_no_fields_has_no_argument() {
    #[derive(Deserialize, JsonSchema)]
    struct Nothing {}
    let list = tool!("list", "Lists.", async |_: Query<Nothing>| ());
    let app = open(Router::new().route("/", get(list))).build().unwrap();
    assert_eq!(
        app.catalogue().tools()[0].to_json()["inputSchema"]["properties"],
        json!({})
    );
}

#[test]
fn a_constant_is_not_sent_rounded() {
    let tools = document("
  /a: {get: {operationId: long, parameters: [{name: id, in: query, schema: {type: integer}}], x-mcp: {constants: {id: 12345678901234567890123}}}}
  /b: {get: {operationId: short, parameters: [{name: id, in: query, schema: {type: integer}}], x-mcp: {constants: {id: 12345678901234567890}}}}");
    let app = Api::new().mcp(tools.all()).build().unwrap();
    assert!(app.catalogue().tool("long").is_none() && app.catalogue().tool("short").is_some());
    assert!(
        app.catalogue()
            .warnings()
            .any(|warning| warning.contains("more digits"))
    );
}
