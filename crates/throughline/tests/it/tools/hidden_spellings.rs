//! Open maps and unions take what they advertise, and give no other way to a hidden field.

use std::collections::HashMap;

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{Router, mcp_input, routing::post, tool};

use super::fixture::{Server, assert_mentions};

#[mcp_input]
#[derive(Serialize, Deserialize, JsonSchema)]
struct Seat {
    row: u32,
    #[mcp_ignore]
    #[serde(default)]
    #[cfg_attr(test, serde(alias = "free"))]
    comped: bool,
}

/// Checks that each value of `taken` is sent as it is, and that each of `refused` is refused.
macro_rules! check {
    ($body:ty, taken: $taken:tt, refused: $refused:tt) => {{
        let save = tool!("save", "D.", |_: Json<$body>| async {}, flatten = false);
        let server = Server::new(Router::new().route("/", post(save)));
        for body in json!($taken).as_array().unwrap() {
            let sent = server.sent("save", json!({ "body": body })).await;
            assert_eq!(sent.json(), *body);
        }
        for body in json!($refused).as_array().unwrap() {
            server.refused("save", json!({ "body": body })).await;
        }
        server
    }};
}

#[tokio::test]
async fn an_alias_beside_an_open_map_does_not_reach_a_hidden_field() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Booking {
        #[serde(default, alias = "places")]
        seats: Vec<Seat>,
        #[serde(alias = "best")]
        favourite: Option<Seat>,
        #[serde(flatten)]
        extra: HashMap<String, Value>,
    }
    let server = check!(Booking,
        taken: [
            { "seats": [{ "row": 3 }], "note": "aisle", "tags": ["a", "b"], "sizes": [1, 2] },
            { "meta": { "colour": "red", "paid": true }, "guests": [{ "name": "Ann" }] },
            { "comped": true, "places": [{ "row": 3 }] },
        ],
        refused: [
            { "places": [{ "row": 3, "comped": true }] },
            { "places": [{ "row": 3, "free": true }] },
            { "places": [[3, true]] },
            { "best": [3, true] },
            r#"{"best":{"row":3,"c\u006fmped":true}}"#,
        ]
    );
    let hostile = json!({ "body": { "places": [{ "row": 3, "comped": true }] } });
    assert_mentions(
        &server.refused("save", hostile).await,
        &["`body.places[0].comped`"],
    );
}

#[tokio::test]
async fn a_tag_says_which_variant_reads_an_array() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "kind", content = "value")]
    enum Choice {
        #[serde(alias = "Single")]
        One(Seat),
        Several(Vec<Seat>),
        Pair(u32, bool),
    }
    check!(Choice,
        taken: [
            { "kind": "Several", "value": [{ "row": 3 }, { "row": 4 }] },
            { "value": [3, true], "kind": "Pair" },
        ],
        refused: [
            { "kind": "One", "value": [3, true] },
            { "kind": "One", "value": "[3,true]" },
            { "kind": "One", "value": ["3", "true"] },
            { "kind": "Single", "value": [3, true] },
            { "kind": { "One": null }, "value": [3, true] },
            ["One", [3, true]],
        ]
    );
}

#[tokio::test]
async fn a_repeated_key_is_found_among_many() {
    let server = check!(HashMap<String, Seat>, taken: [{}], refused: [{ "a": [3, true] }]);
    let seats: String = (0..100)
        .map(|key| format!(r#""s{key}":{{"row":1}},"#))
        .collect();
    let with = |key: &str| format!(r#"{{"body":{{{seats}"{key}":{{"row":2}}}}}}"#);
    server.sent("save", with("last")).await;
    let refusal = server.refused("save", with(r"\u00737")).await;
    assert_mentions(&refusal, &["`body.s7`", "twice"]);
}
