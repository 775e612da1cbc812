//! Confirmations, and the questions that handlers ask.

mod confirmation;
mod legacy;
mod questions;

use std::sync::{Arc, Mutex};

use axum::extract::{Path, Query, State};
use http::HeaderMap;
use serde_json::{Value, json};
use throughline::{Mcp, Router, mcp_tool, routing::delete};

use crate::support::{Admin, Answer, Client, User};

/// The name and the `Idempotency-Key` of each deletion that reached its handler.
#[derive(Clone, Default)]
struct Deleted(Arc<Mutex<Vec<(String, String)>>>);

impl Deleted {
    fn all(&self) -> Vec<(String, String)> {
        self.0.lock().unwrap().clone()
    }

    fn add(&self, name: String, headers: &HeaderMap) -> &'static str {
        let key = headers["idempotency-key"].to_str().unwrap().to_owned();
        self.0.lock().unwrap().push((name, key));
        "deleted"
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Why {
    #[expect(dead_code)]
    reason: Option<String>,
}

/// Deletes a file.
#[mcp_tool(name = "delete_file", confirm)]
#[mcp_tool(name = "shred_file", confirm)]
async fn delete_file(
    State(deleted): State<Deleted>,
    _: User,
    Path(name): Path<String>,
    _: Query<Why>,
    headers: HeaderMap,
) -> &'static str {
    deleted.add(name, &headers)
}

/// Deletes a disk.
#[mcp_tool(name = "delete_disk", confirm)]
async fn delete_disk(
    State(deleted): State<Deleted>,
    _: Admin,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> &'static str {
    deleted.add(name, &headers)
}

fn files(deleted: &Deleted) -> Router {
    Router::new()
        .route("/files/{name}", delete(delete_file))
        .route("/disks/{name}", delete(delete_disk))
        .with_state(deleted.clone())
}

fn gated(deleted: &Deleted) -> Mcp {
    Mcp::new(files(deleted).mcp_gate::<User>())
}

fn report() -> Value {
    json!({ "name": "delete_file", "arguments": { "name": "report" } })
}

/// Calls a tool as a client that can show forms.
async fn call(client: &Client, params: &Value) -> Answer {
    client
        .able(json!({ "elicitation": {} }), "tools/call", params.clone())
        .await
}

/// `params` again, with the state of an input-required result and an answer.
fn retry(params: &Value, asked: &Answer, responses: Value) -> Value {
    let result = asked.result();
    assert_eq!(result["resultType"], "input_required", "{result}");
    let mut params = params.clone();
    (params["requestState"], params["inputResponses"]) =
        (result["requestState"].clone(), responses);
    params
}

fn action(action: &str) -> Value {
    json!({ "confirm": { "action": action, "content": { "confirm": true } } })
}
