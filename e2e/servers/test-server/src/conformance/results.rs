//! One handler for each kind of result.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use throughline::routing::{get, post};
use throughline::{Content, Progress, Router, mcp_tool};

pub(crate) const PIXEL: &[u8] = include_bytes!("pixel.png");
const SILENCE: &[u8] = include_bytes!("silence.wav");

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/text", get(text))
        .route("/image", get(image))
        .route("/audio", get(audio))
        .route("/download", get(download))
        .route("/report", get(report))
        .route("/outage", get(outage))
        .route("/jobs", post(job))
        .route("/log", post(log))
}

/// Answers with plain text.
#[mcp_tool(name = "test_simple_text")]
async fn text() -> &'static str {
    "Plain text, from a handler."
}

/// Answers with a picture of one pixel.
#[mcp_tool(name = "test_image_content")]
async fn image() -> impl IntoResponse {
    ([(CONTENT_TYPE, "image/png")], PIXEL)
}

/// Answers with a millisecond of silence.
#[mcp_tool(name = "test_audio_content")]
async fn audio() -> impl IntoResponse {
    ([(CONTENT_TYPE, "audio/wav")], SILENCE)
}

/// Answers with bytes that are neither text, picture nor sound.
#[mcp_tool(name = "test_embedded_resource")]
async fn download() -> impl IntoResponse {
    (
        [(CONTENT_TYPE, "application/octet-stream")],
        [0, 159, 146, 255],
    )
}

/// Answers with text, a picture and a resource.
#[mcp_tool(name = "test_multiple_content_types")]
async fn report() -> Content {
    Content::new()
        .text("A chart, and its data.")
        .image(PIXEL)
        .resource("report://data", "text/csv", "x,y\n1,1\n")
}

/// Always fails.
#[mcp_tool(name = "test_error_handling")]
async fn outage() -> impl IntoResponse {
    (
        StatusCode::SERVICE_UNAVAILABLE,
        "This service is always down.",
    )
}

/// Reports its progress three times.
#[mcp_tool(name = "test_tool_with_progress")]
async fn job(progress: Progress) -> &'static str {
    for done in [0.0, 50.0, 100.0] {
        progress.report(done, Some(100.0), None);
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    "Finished."
}

/// Writes to the server's log, which must not reach a client that did not ask for it.
#[mcp_tool(name = "test_logging_tool")]
async fn log() -> &'static str {
    tracing::info!("the logging tool ran");
    "Logged."
}
