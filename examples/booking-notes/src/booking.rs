//! The handlers.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use sample_support::{Problem, User};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use throughline::routing::get;
use throughline::{Router, mcp_tool};
use tokio::sync::RwLock;

use crate::idempotency::IdempotencyKey;
use crate::tenancy::Tenant;

const LONGEST_NOTE: usize = 500;

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/api/notes", get(list_notes).post(create_note))
        .with_state(Notes::default())
}

#[derive(Clone, Serialize)]
struct Note {
    id: usize,
    text: String,
    user: String,
    tenant: Option<String>,
    idempotency_key: Option<String>,
}

type Notes = Arc<RwLock<Vec<Note>>>;

#[derive(Deserialize, JsonSchema)]
struct NewNote {
    /// What the front desk should know.
    #[schemars(length(min = 1, max = LONGEST_NOTE))]
    text: String,
}

/// Leaves a note about a booking for the front desk.
#[mcp_tool(destructive = false)]
async fn create_note(
    user: User,
    Extension(Tenant(tenant)): Extension<Tenant>,
    key: Option<Extension<IdempotencyKey>>,
    State(notes): State<Notes>,
    Json(new): Json<NewNote>,
) -> Result<(StatusCode, Json<Note>), Problem> {
    Problem::check_length("text", &new.text, LONGEST_NOTE)?;
    let mut notes = notes.write().await;
    let note = Note {
        id: notes.len() + 1,
        text: new.text,
        user: user.name,
        tenant,
        idempotency_key: key.map(|Extension(IdempotencyKey(key))| key),
    };
    notes.push(note.clone());
    Ok((StatusCode::CREATED, Json(note)))
}

/// Lists the caller's notes in this tenant. It has no attribute, so it is not a tool.
async fn list_notes(
    user: User,
    Extension(Tenant(tenant)): Extension<Tenant>,
    State(notes): State<Notes>,
) -> Json<Vec<Note>> {
    let notes = notes.read().await;
    let own = notes
        .iter()
        .filter(|note| note.user == user.name && note.tenant == tenant);
    Json(own.cloned().collect())
}
