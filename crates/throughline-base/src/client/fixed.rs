//! Requests to an address that the caller has chosen. No name is looked up, and no proxy is used.

use std::{net::SocketAddr, sync::Arc};

use axum::body::Body;
use futures_util::TryFutureExt;
use http::Uri;
use hyper_rustls::HttpsConnector;
use hyper_util::{
    client::legacy,
    rt::{TokioExecutor, TokioIo},
};
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tower::service_fn;

use super::{HttpClient, boxed, tls::Tls};
use crate::Network;

/// Makes clients that each connect to one address. The certificate must still be for the URL's host.
#[derive(Clone, Debug)]
pub struct FixedClients(Arc<ClientConfig>);

impl FixedClients {
    /// Reads the certificate authorities, which is slow.
    pub fn new(network: &Network) -> Result<Self, String> {
        Tls::load(network, true).map(|tls| Self(tls.for_server))
    }

    /// A client that sends every request to `address`. It has no time limit of its own.
    #[must_use]
    pub fn at(&self, address: SocketAddr) -> HttpClient {
        let tcp =
            service_fn(move |_: Uri| Box::pin(TcpStream::connect(address).map_ok(TokioIo::new)));
        let client = legacy::Client::builder(TokioExecutor::new())
            .pool_max_idle_per_host(0)
            .build::<_, Body>(HttpsConnector::from((tcp, self.0.clone())));
        boxed(client)
    }
}
