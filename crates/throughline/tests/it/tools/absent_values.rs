//! What a null, an empty string and a missing body mean.

use axum::{Json, extract::Query};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use throughline::{
    Router, mcp_tool,
    routing::{post, put},
    tool,
};

use super::fixture::{Server, assert_mentions};

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only the schema is used")]
struct Page {
    limit: Option<u32>,
    text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only the schema is used")]
struct Room {
    #[serde(default)]
    beds: u32,
    door: Option<Door>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only the schema is used")]
struct Door {
    width: u32,
    height: Option<u32>,
}

/// Saves a room.
#[mcp_tool(name = "save", destructive = false)]
#[mcp_tool(
    name = "merge",
    destructive = false,
    content_type = "application/merge-patch+json"
)]
async fn save(_: Query<Page>, #[mcp(like = Json<Room>)] _: Json<Value>) {}

fn server() -> Server {
    let star = tool!("star", "D.", || async {});
    Server::new(
        Router::new()
            .route("/", post(save))
            .route("/star", put(star)),
    )
}

#[tokio::test]
async fn an_empty_string_leaves_out_an_optional_value_that_is_no_string() {
    let door = json!({ "width": 9, "height": "" });
    let arguments = json!({ "limit": "", "text": "", "beds": "", "door": door });
    let sent = server().sent("save", arguments).await;
    assert_eq!(sent.line, "POST /?text=");
    assert_eq!(sent.json(), json!({ "door": { "width": 9 } }));

    let required = json!({ "door": { "width": "" } });
    assert_mentions(&server().refused("save", required).await, &["`door.width`"]);
}

#[tokio::test]
async fn only_a_merge_patch_sends_null_for_a_field_that_is_not_nullable() {
    let arguments = json!({ "beds": null, "limit": null });
    assert_eq!(server().sent("save", &arguments).await.body, "{}");
    let sent = server().sent("merge", &arguments).await;
    assert_eq!((&*sent.line, &*sent.body), ("POST /", r#"{"beds":null}"#));
}

#[tokio::test]
async fn a_put_with_no_body_says_that_its_length_is_zero() {
    let sent = server().sent("star", "{}").await;
    assert_eq!(sent.headers["content-length"], "0");
}
