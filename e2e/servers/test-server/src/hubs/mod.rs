//! Hosts the two hubs that `e2e/hub-contract/README.md` describes, with default options.
//! `REDIS_URL` gives the first a backplane.

mod auth;
mod contract;

use std::env;

use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{BoxError, Router};
use throughline_signalr::{HubServer, RouterExt};
use tokio::net::TcpListener;

use self::auth::Caller;
use self::contract::{ContractHub, SecureHub};

pub(crate) async fn serve() -> Result<(), BoxError> {
    let mut contract = HubServer::new(ContractHub::default())
        .identify(Caller::name)
        .filter(self::contract::filter);
    if let Ok(url) = env::var("REDIS_URL") {
        contract = contract.redis(&url, "hub-contract").await?;
    }
    let secure = HubServer::new(SecureHub).identify(Caller::name);
    let handles = (contract.handle(), secure.handle());
    let app = Router::new()
        .route("/health", get("ok"))
        .hub("/hubs/contract", contract)
        .hub("/hubs/secure", secure);

    let port = env::var("PORT").map_or(Ok(18300), |port| port.parse::<u16>())?;
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("Listening on http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|socket| {
        let _ = socket.set_nodelay(true);
    });
    axum::serve(listener, app)
        .with_graceful_shutdown(async move {
            let _ = tokio::signal::ctrl_c().await;
            tokio::join!(handles.0.shutdown(), handles.1.shutdown());
        })
        .await?;
    Ok(())
}
