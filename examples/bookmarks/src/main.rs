//! An application with a login page and axum-login sessions. A user of a hosted MCP client pastes its
//! address, logs in as usual, and allows the client.
//!
//! All that the sign-in bridge adds is between the comments `Bridge:` and `End.`

mod accounts;
mod bookmarks;
mod page;

use std::{env, process::ExitCode};

use axum::{BoxError, http::StatusCode};
use axum_login::{AuthManagerLayerBuilder, login_required};
use throughline::{
    Mcp, Router,
    routing::{get, post},
};
use tower_sessions::{MemoryStore, SessionManagerLayer, cookie::SameSite};

use crate::accounts::{Accounts, User};

// Bridge:
use throughline::Principal;
use throughline_sign_in::{Credential, SignIn, login_route};
use tower_sessions::Session;

/// Tool calls carry the session that allowed them. So logging out disconnects the client, and so does
/// logging in as someone else.
async fn credential((user, session): (User, Session)) -> Result<Credential, StatusCode> {
    let id = session.id().ok_or(StatusCode::UNAUTHORIZED)?;
    Ok(Credential::cookie(Principal::new(user.name), "id", id))
}
// End.

fn api(is_https: bool) -> Router {
    // A strict cookie would not be sent when a client opens the consent page, so each user would log in again.
    let sessions = SessionManagerLayer::new(MemoryStore::default())
        .with_same_site(SameSite::Lax)
        .with_secure(is_https);
    Router::new()
        .route("/bookmarks", get(bookmarks::list).post(bookmarks::add))
        .route("/accounts/{name}/disable", post(accounts::disable))
        .route("/logout", post(accounts::log_out))
        .mcp_gate::<()>()
        // Bridge:
        .merge(login_route(credential))
        // End.
        .route_layer(login_required!(Accounts, login_url = "/login"))
        .route("/login", get(accounts::login_page).post(accounts::log_in))
        .route("/health", get("ok"))
        .layer(AuthManagerLayerBuilder::new(Accounts::default(), sessions).build())
        .with_state(bookmarks::Shelf::default())
}

async fn serve() -> Result<(), BoxError> {
    let listener = sample_support::bind(5085).await?;
    let public_url = env::var("PUBLIC_URL").unwrap_or(format!("http://{}", listener.local_addr()?));
    let mcp = Mcp::new(api(public_url.starts_with("https:"))).name("bookmarks");
    // Bridge:
    let sign_in = SignIn::with_login(&public_url, "/login?next=");
    let app = sign_in.build(mcp).await?;
    // End.

    println!("Give an MCP client the address {public_url}/mcp");
    println!(
        "Log in as alice or root, with the password `password`. Log out at {public_url}/login"
    );
    axum::serve(listener, app.into_make_service())
        .with_graceful_shutdown(sample_support::shutdown_signal())
        .await?;
    Ok(())
}

#[tokio::main]
async fn main() -> ExitCode {
    sample_support::start_logging();
    sample_support::exit(serve().await)
}
