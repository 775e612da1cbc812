//! Opens a connection to a server: directly or through a proxy, and with TLS for `https`.

use std::{sync::Arc, time::Duration};

use axum::BoxError;
use futures_util::FutureExt;
use http::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::{Connect, HttpConnector, proxy::Tunnel};
use tower::{ServiceExt, service_fn};

use super::{connection::Stream, is_https, proxy::Proxy, tls::Tls};

/// For the TCP connection alone. A host with several addresses divides it among them.
const CONNECT_TIME: Duration = Duration::from_secs(10);

/// For the TCP connection, the proxy's tunnel and the TLS handshake together. The time limit of a
/// call is not enough, because the pool goes on opening a connection that the call no longer needs.
const OPENING_TIME: Duration = Duration::from_secs(30);

pub(super) fn new(proxy: Option<Proxy>, tls: &Tls) -> impl Connect + Clone + Send + Sync + use<> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIME));
    tcp.enforce_http(false);
    let to_proxy = HttpsConnector::from((tcp.clone(), tls.for_proxy.clone()));

    let below_tls = service_fn(move |server: Uri| {
        let (tcp, to_proxy, proxy) = (tcp.clone(), to_proxy.clone(), proxy.clone());
        async move {
            match proxy {
                Some(proxy) => through(&proxy, to_proxy, server)
                    .await
                    .map_err(|cause| proxy.blame(cause)),
                None => Ok(Stream::to_server(MaybeHttpsStream::Http(
                    tcp.oneshot(server).await?,
                ))),
            }
        }
    });
    // The client clones its connector for each request, though few of them open a connection.
    let connector = Arc::new(HttpsConnector::from((below_tls, tls.for_server.clone())));
    service_fn(move |server: Uri| {
        let opening = tokio::time::timeout(OPENING_TIME, (*connector).clone().oneshot(server));
        opening.map(|outcome| outcome?).boxed()
    })
}

async fn through(
    proxy: &Proxy,
    to_proxy: HttpsConnector<HttpConnector>,
    server: Uri,
) -> Result<Stream, BoxError> {
    let address = proxy.address.clone();
    if !is_https(&server) {
        return Ok(Stream::to_proxy(to_proxy.oneshot(address).await?));
    }
    let mut tunnel = Tunnel::new(address, to_proxy);
    if let Some(authorization) = &proxy.authorization {
        tunnel = tunnel.with_auth(authorization.clone());
    }
    Ok(Stream::to_server(tunnel.oneshot(server).await?))
}
