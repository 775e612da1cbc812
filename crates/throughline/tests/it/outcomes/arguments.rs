use axum::{Json, extract::Query};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{App, Mcp, Router, SchemaProfile, routing::patch, tool};

use super::assert_tells;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default)]
struct Place {
    city: String,
    floor: Option<u8>,
}

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default)]
struct Chore {
    title: String,
    due: Option<String>,
    place: Place,
}

#[derive(Deserialize, JsonSchema)]
struct Options {
    #[expect(dead_code)]
    notify: Option<bool>,
}

fn chores(profile: SchemaProfile) -> App {
    let edit = async |_: Query<Options>, Json(chore): Json<Chore>| Json(chore);
    let merge = async |_: Json<Chore>| ();
    let api = Router::new()
        .route("/a", patch(tool!("edit", "Edits.", edit)))
        .route(
            "/b",
            patch(tool!(
                "merge",
                "Edits.",
                merge,
                content_type = "application/merge-patch+json"
            )),
        );
    Mcp::new(api)
        .schema_profile(profile)
        .allow_anonymous()
        .build()
        .unwrap()
}

async fn edit(arguments: Value) -> Value {
    let params = json!({ "name": "edit", "arguments": arguments });
    let client = chores(SchemaProfile::Portable).test_client();
    client.request("tools/call", params).await.unwrap()
}

#[tokio::test]
async fn a_null_that_was_not_sent_is_named() {
    let result =
        edit(json!({ "due": null, "title": null, "place": { "city": null, "floor": null } })).await;
    assert_eq!(result["isError"], false);
    assert_tells(&result, "sent for `place.city`, `title`, so");
    assert_eq!(
        edit(json!({ "due": null })).await["content"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn a_patch_that_has_nothing_left_is_refused() {
    for arguments in [
        json!({ "title": null, "notify": true }),
        json!({ "place": { "city": null } }),
    ] {
        let result = edit(arguments).await;
        assert_eq!(result["isError"], true);
        assert_tells(&result, "nothing else is left to change. Nothing was sent.");
    }
}

#[test]
fn a_field_that_takes_null_says_so_in_every_profile() {
    for profile in [SchemaProfile::Portable, SchemaProfile::Faithful] {
        let app = chores(profile);
        let schema = |name| app.catalogue().tool(name).unwrap().to_json()["inputSchema"].take();
        let says_null = |field: &Value| field.to_string().to_lowercase().contains("null");
        let (edit, merge) = (schema("edit"), schema("merge"));
        let place = edit
            .pointer("/$defs/Place")
            .unwrap_or(&edit["properties"]["place"]);
        assert!(says_null(&edit["properties"]["due"]) && says_null(&place["properties"]["floor"]));
        assert!(
            !says_null(&edit["properties"]["title"]) && !says_null(&place["properties"]["city"])
        );
        assert!(says_null(&merge["properties"]["title"]));
    }
}

#[tokio::test]
async fn only_what_clients_add_by_themselves_is_dropped() {
    for (added, is_dropped) in [
        (
            json!({ "toolCallId": "1", "sessionId": "2", "chatInput": "Hi", "action": "x" }),
            true,
        ),
        (
            json!({ "action": "sendMessage", "_placeholder": true, "_notes": ["ETag: 1"] }),
            true,
        ),
        (json!({ "action": "archive" }), false),
        (json!({ "toolCallId": "1", "colour": "red" }), false),
    ] {
        let mut arguments = added;
        arguments["title"] = "Sweep".into();
        let result = edit(arguments).await;
        assert_eq!(result["isError"], !is_dropped, "{result}");
        assert_tells(
            &result,
            if is_dropped {
                "Sweep"
            } else {
                "is not an argument"
            },
        );
    }
}
