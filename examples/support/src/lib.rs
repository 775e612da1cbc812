//! What the samples share. It is ordinary axum code, and knows nothing of Throughline.

mod guards;
mod problem;
mod server;
mod tokens;

use axum::Router;
use axum::routing::{get, post};

pub use guards::{Admin, User, require_admin, require_user};
pub use problem::Problem;
pub use server::{bind, exit, listen, shutdown_signal, start_logging, wants_rmcp};
pub use tokens::token_for;

/// The routes that need no sign-in: `GET /health` and `POST /api/auth/token`.
pub fn public_routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/health", get("ok"))
        .route("/api/auth/token", post(tokens::sign_in))
}
