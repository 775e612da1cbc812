//! An export is a job: 202 and a `Location` that the caller polls. Over MCP, that is a task.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{LOCATION, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use sample_support::{Problem, User};
use throughline::{Router, mcp_resource, mcp_tool, routing};

use crate::store::Store;

pub(crate) fn routes() -> Router<Store> {
    Router::new()
        .route("/api/exports", routing::post(start))
        .route("/api/exports/{id}", routing::get(read).delete(cancel))
}

/// Exports all your items as a checklist. This replaces your last export.
#[mcp_tool(name = "todos_export", task = read, task_cancel)]
async fn start(user: User, State(store): State<Store>) -> Result<impl IntoResponse, Problem> {
    let id = store.begin_export(&user.name).await?;
    tokio::spawn(async move {
        if let Err(error) = store.finish_export(id).await {
            tracing::error!(%error, "an export failed");
        }
    });
    Ok((
        StatusCode::ACCEPTED,
        [(LOCATION, format!("/api/exports/{id}"))],
    ))
}

/// An export of your items.
#[mcp_resource(name = "export", mime_type = "text/plain")]
async fn read(
    user: User,
    State(store): State<Store>,
    Path(id): Path<i64>,
) -> Result<Response, Problem> {
    Ok(match store.export(&user.name, id).await? {
        Some(checklist) => checklist.into_response(),
        None => (
            StatusCode::ACCEPTED,
            [(RETRY_AFTER, "1")],
            "The export is being written.",
        )
            .into_response(),
    })
}

async fn cancel(
    user: User,
    State(store): State<Store>,
    Path(id): Path<i64>,
) -> Result<StatusCode, Problem> {
    store.delete_export(&user.name, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
