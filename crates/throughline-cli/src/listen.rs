//! The address at which `/mcp` is served.

use std::net::SocketAddr;

use tokio::net::{TcpListener, lookup_host};

use crate::config::Config;

const DEFAULT_ADDRESS: &str = "127.0.0.1:8765";

pub(crate) fn address(config: &Config) -> &str {
    config.listen.as_deref().unwrap_or(DEFAULT_ADDRESS)
}

pub(crate) async fn resolve(config: &Config) -> Result<Vec<SocketAddr>, String> {
    let address = address(config);
    let found = lookup_host(address).await.map_err(|error| {
        format!("cannot listen on `{address}`: {error}; write HOST:PORT, such as {DEFAULT_ADDRESS}")
    })?;
    Ok(found.collect())
}

pub(crate) async fn is_loopback(config: &Config) -> Result<bool, String> {
    let addresses = resolve(config).await?;
    Ok(addresses.iter().all(|address| address.ip().is_loopback()))
}

pub(crate) async fn bind(config: &Config) -> Result<TcpListener, String> {
    let mut addresses = resolve(config).await?;
    // The name may now resolve to more than it did when it was found to need no gate.
    if config.serves_only_owner() {
        addresses.retain(|address| address.ip().is_loopback());
    }
    TcpListener::bind(&*addresses).await.map_err(|error| {
        let address = address(config);
        format!("cannot listen on {address}: {error}; choose another with --listen, or `listen` in the file")
    })
}
