//! A chat room. An agent calls `chat_send_message`, and every browser sees the message arrive.
//!
//! `REDIS_URL` joins several servers into one room. `MCP_LAYER=rmcp` selects the official SDK.

mod chat;
mod ops;
mod page;

use std::env;
use std::process::ExitCode;
use std::time::Instant;

use axum::BoxError;
use sample_support::User;
use throughline::{Anonymous, Mcp, Router, Visibility};
use throughline_signalr::HubServer;

use crate::chat::ChatHub;
use crate::ops::OpsHub;

#[tokio::main]
async fn main() -> ExitCode {
    sample_support::start_logging();
    sample_support::exit(serve().await)
}

async fn serve() -> Result<(), BoxError> {
    let user_id = |user: Option<User>| Some(user?.name);
    let mut chat = HubServer::new(ChatHub::default()).identify(user_id);
    if let Some(url) = setting("REDIS_URL") {
        chat = chat.redis(&url, "chat-room:chat").await?;
    }
    let ops = OpsHub {
        chat: chat.handle(),
        started: Instant::now(),
    };
    let ops = HubServer::new(ops).identify(user_id);
    let hubs = (chat.handle(), ops.handle());

    let api = Router::new()
        .hub("/hubs/chat", chat)
        .hub("/hubs/ops", ops)
        .mcp_gate::<User>()
        .merge(sample_support::public_routes())
        .merge(page::routes());
    let mcp = Mcp::new(api)
        .name("chat-room")
        .anonymous(Anonymous::Tools)
        .visibility(Visibility::Authorized);
    let app = match setting("MCP_LAYER").as_deref() {
        None => mcp.build()?,
        Some("rmcp") => mcp.rmcp().build()?,
        Some(other) => return Err(format!("MCP_LAYER must be rmcp or unset, not {other:?}").into()),
    };

    let listener = sample_support::listen(5082, "/mcp").await?;
    println!(
        "Open http://{}/ in a browser to join the room.",
        listener.local_addr()?
    );
    println!("\n{}", app.catalogue());
    axum::serve(listener, app.into_make_service())
        .with_graceful_shutdown(async move {
            sample_support::shutdown_signal().await;
            // axum would wait for ever on an open event stream, so the hubs close first.
            tokio::join!(hubs.0.shutdown(), hubs.1.shutdown());
        })
        .await?;
    Ok(())
}

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
