//! An API that misbehaves on request. A token is its user's name.
//!
//! `MCP_LAYER=rmcp` selects the official SDK's layer, and `OVER_HTTP=1` execution over HTTP.

pub(crate) mod soak;

use std::{convert::Infallible, env, future::pending};

use axum::{
    BoxError, Json,
    body::{Body, Bytes},
    extract::{FromRequestParts, Path},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Sse, sse::Event},
    serve::ListenerExt,
};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use throughline::{
    Mcp, Router, Upstream, Visibility, mcp_tool,
    routing::{get, post},
};

struct User(String);

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let name = parts
            .headers
            .get("authorization")
            .and_then(|token| token.to_str().ok()?.strip_prefix("Bearer "));
        name.map(|name| Self(name.to_owned()))
            .ok_or(StatusCode::UNAUTHORIZED)
    }
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Note {
    text: String,
}

/// Repeats a note, with its id and its author.
#[mcp_tool(name = "echo")]
async fn echo(User(name): User, Path(id): Path<u64>, Json(note): Json<Note>) -> Json<Note> {
    Json(Note {
        text: format!("{name} {id} {}", note.text),
    })
}

/// Fails with a status.
#[mcp_tool(name = "fail")]
async fn fail(Path(status): Path<u16>) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST)
}

/// Streams 1, 2 and 3.
#[mcp_tool(name = "count")]
async fn count() -> impl IntoResponse {
    Sse::new(
        stream::iter(["1", "2", "3"])
            .map(|number| Ok::<_, Infallible>(Event::default().data(number))),
    )
}

/// Never answers.
#[mcp_tool(name = "stall")]
async fn stall() {
    pending().await
}

/// Sends 200 MB of a kind, or sends without end.
#[mcp_tool(name = "flood")]
async fn flood(Path(kind): Path<String>) -> impl IntoResponse {
    const CHUNK: usize = 50_000;
    let (media_type, filler, chunks) = match &*kind {
        "large" => ("application/json", "1,", 200_000_000 / CHUNK),
        "nested" => ("application/json", "[", 10),
        "events" => ("text/event-stream", "data:1\n\n", usize::MAX),
        "lines" => ("application/x-ndjson", "1\n", usize::MAX),
        _ => ("text/plain", "x", usize::MAX),
    };
    let chunk = Bytes::from(filler.repeat(CHUNK / filler.len()));
    (
        [("content-type", media_type)],
        Body::from_stream(stream::repeat(Ok::<_, Infallible>(chunk)).take(chunks)),
    )
}

/// Sends the file that `GZIP_FILE` names as compressed JSON, whatever the caller accepts.
#[mcp_tool(name = "compressed")]
async fn compressed() -> Result<impl IntoResponse, String> {
    let bytes = std::fs::read(env::var_os("GZIP_FILE").unwrap_or_default())
        .map_err(|error| error.to_string())?;
    Ok((
        [
            ("content-type", "application/json"),
            ("content-encoding", "gzip"),
        ],
        bytes,
    ))
}

pub(crate) async fn serve() -> Result<(), BoxError> {
    let api = Router::new()
        .route("/health", get("ok"))
        .route("/notes/{id}", post(echo))
        .route("/fail/{status}", get(fail))
        .route("/count", get(count))
        .route("/stall", get(stall))
        .route("/flood/{kind}", get(flood))
        .route("/compressed", get(compressed))
        .mcp_gate::<User>();
    let listener = sample_support::bind(5091).await?;
    let mut mcp = Mcp::new(api).visibility(Visibility::Authorized);
    if sample_support::wants_rmcp()? {
        mcp = mcp.rmcp();
    }
    if env::var("OVER_HTTP").is_ok_and(|choice| choice == "1") {
        mcp = mcp.execute_over_http(Upstream::listener(&listener));
    }
    // Otherwise each short stream waits for a delayed acknowledgement.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    Ok(axum::serve(listener, mcp.build()?).await?)
}
