//! The resources and prompts that the suite reads.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use throughline::routing::get;
use throughline::{Content, Router, mcp_prompt, mcp_resource};

use super::results::PIXEL;

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/notice", get(notice))
        .route("/logo", get(logo))
        .route("/records/{id}", get(record))
        .route("/prompts/plain", get(plain))
        .route("/prompts/pair", get(pair))
        .route("/prompts/document", get(document))
        .route("/prompts/picture", get(picture))
        .route("/words", get(words))
}

/// A line of text.
#[mcp_resource(uri = "test://static-text", mime_type = "text/plain")]
async fn notice() -> &'static str {
    "A resource, from a handler."
}

/// A picture of one pixel.
#[mcp_resource(uri = "test://static-binary", mime_type = "image/png")]
async fn logo() -> impl IntoResponse {
    ([(CONTENT_TYPE, "image/png")], PIXEL)
}

/// A record that repeats its id.
#[mcp_resource(uri = "test://template/{id}/data")]
async fn record(Path(id): Path<String>) -> Json<Value> {
    Json(json!({ "id": id }))
}

/// A prompt with no arguments.
#[mcp_prompt(name = "test_simple_prompt")]
async fn plain() -> &'static str {
    "Say something."
}

#[derive(Deserialize, JsonSchema)]
struct Pair {
    /// The first word.
    arg1: String,
    /// The second word.
    arg2: String,
}

/// A prompt that repeats two words.
#[mcp_prompt(name = "test_prompt_with_arguments", complete(arg1 = words))]
async fn pair(Query(Pair { arg1, arg2 }): Query<Pair>) -> String {
    format!("Compare {arg1} with {arg2}.")
}

#[derive(Deserialize)]
struct Typed {
    arg1: String,
}

async fn words(Query(typed): Query<Typed>) -> Json<Vec<&'static str>> {
    let words = ["parcel", "tent", "test"].into_iter();
    Json(words.filter(|word| word.starts_with(&typed.arg1)).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Document {
    /// The name to give the document.
    resource_uri: String,
}

/// A prompt that holds a document.
#[mcp_prompt(name = "test_prompt_with_embedded_resource")]
async fn document(Query(document): Query<Document>) -> Content {
    Content::new()
        .resource(document.resource_uri, "text/plain", "A short document.")
        .text("Sum it up.")
}

/// A prompt that holds a picture.
#[mcp_prompt(name = "test_prompt_with_image")]
async fn picture() -> Content {
    Content::new().image(PIXEL).text("Describe it.")
}
