//! The address at which `/mcp` is served.

use std::net::SocketAddr;

use http::uri::Authority;
use tokio::net::{TcpListener, lookup_host};

use super::written::Written;

const DEFAULT_ADDRESS: &str = "127.0.0.1:8765";

impl Written {
    pub(crate) fn address(&self) -> &str {
        self.listen.as_deref().unwrap_or(DEFAULT_ADDRESS)
    }

    pub(crate) async fn resolve_address(&self) -> Result<Vec<SocketAddr>, String> {
        let address = self.address();
        let found = lookup_host(address).await.map_err(|error| {
            format!(
                "cannot listen on `{address}`: {error}; write HOST:PORT, such as {DEFAULT_ADDRESS}"
            )
        })?;
        Ok(found.collect())
    }

    pub(super) async fn listens_on_loopback(&self) -> Result<bool, String> {
        let addresses = self.resolve_address().await?;
        Ok(addresses.iter().all(|address| address.ip().is_loopback()))
    }

    pub(crate) async fn bind(&self) -> Result<TcpListener, String> {
        let mut addresses = self.resolve_address().await?;
        // The name may now resolve to more than it did when it was found to need no gate.
        if self.serves_only_owner() {
            addresses.retain(|address| address.ip().is_loopback());
        }
        TcpListener::bind(&*addresses).await.map_err(|error| {
            let address = self.address();
            format!("cannot listen on {address}: {error}; choose another with --listen, or `listen` in the file")
        })
    }
}

/// `host` may have a port.
pub(crate) fn is_loopback_host(host: &str) -> bool {
    !host.contains('@')
        && host
            .parse::<Authority>()
            .is_ok_and(|authority| throughline_base::url::is_loopback(authority.host()))
}
