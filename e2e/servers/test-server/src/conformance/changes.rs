//! Tools that reload the server, so that its lists change.

use std::sync::{
    OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use axum::http::StatusCode;
use throughline::{App, Router, mcp_prompt, mcp_tool, routing::get};

pub(crate) static APP: OnceLock<App> = OnceLock::new();
static HAS_TOOL: AtomicBool = AtomicBool::new(true);
static HAS_PROMPT: AtomicBool = AtomicBool::new(true);

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/changes/tool", get(tool).post(change_tools))
        .route("/changes/prompt", get(prompt).post(change_prompts))
}

pub(crate) fn is_published(name: &str) -> bool {
    match name {
        "passing_tool" => HAS_TOOL.load(Relaxed),
        "passing_prompt" => HAS_PROMPT.load(Relaxed),
        _ => true,
    }
}

/// Comes and goes.
#[mcp_tool(name = "passing_tool")]
async fn tool() -> &'static str {
    "Here"
}

/// Comes and goes.
#[mcp_prompt(name = "passing_prompt")]
async fn prompt() -> &'static str {
    "Here"
}

/// Adds or removes a tool.
#[mcp_tool(name = "test_trigger_tool_change")]
async fn change_tools() -> StatusCode {
    toggle(&HAS_TOOL).await
}

/// Adds or removes a prompt.
#[mcp_tool(name = "test_trigger_prompt_change")]
async fn change_prompts() -> StatusCode {
    toggle(&HAS_PROMPT).await
}

async fn toggle(is_published: &AtomicBool) -> StatusCode {
    is_published.fetch_not(Relaxed);
    let reload = || APP.get()?.reload(super::server().ok()?).ok();
    match tokio::task::spawn_blocking(reload).await {
        Ok(Some(())) => StatusCode::NO_CONTENT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
