use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use axum::{
    BoxError,
    body::{Bytes, HttpBody},
    extract::Request,
    response::Response,
    serve::Listener,
};
use http::Uri;
use throughline_base::{
    client::{HttpClient, boxed},
    url,
};
use tower::Service;

/// The application's own address, for [`Mcp::execute_over_http`](crate::Mcp::execute_over_http).
///
/// Connections are pooled. No redirect is followed, and no proxy is used. A safe request, such as a
/// GET, is sent once more if it meets a pooled connection that the server has closed. No other
/// request is ever sent twice.
#[must_use]
pub struct Upstream {
    pub(super) base: Result<Uri, String>,
    pub(super) client: Option<HttpClient>,
    pub(super) writes_forwarded: bool,
}

impl Upstream {
    /// The address that `listener` is bound to, or loopback if that is a wildcard.
    pub fn listener(listener: &impl Listener<Addr = SocketAddr>) -> Self {
        let address = listener
            .local_addr()
            .map_err(|error| format!("the listener has no address: {error}"));
        Self::at(address.and_then(|address| {
            let ip = match address.ip() {
                IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
                IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
                ip => ip,
            };
            url::parse(&format!("http://{}", SocketAddr::new(ip, address.port())))
        }))
    }

    /// A base URL, such as a sidecar's. Routes are appended to its path. Callers' credentials are
    /// sent there, so it must lead to this application.
    pub fn url(base: impl AsRef<str>) -> Self {
        Self::at(url::parse(base.as_ref()))
    }

    fn at(base: Result<Uri, String>) -> Self {
        Self {
            base,
            client: None,
            writes_forwarded: false,
        }
    }

    /// Sends requests with this service in place of the built-in client: for other TLS settings,
    /// a Unix socket, or a test with no socket. It must not follow redirects or retry.
    pub fn client<S, B>(self, service: S) -> Self
    where
        S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send + 'static>
            + Clone
            + Send
            + Sync
            + 'static,
        B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        Self {
            client: Some(boxed(service)),
            ..self
        }
    }

    /// Writes a `Forwarded` header with the caller's address and `Host`. Without it, the
    /// application sees only this server's address.
    pub fn forwarded_header(self) -> Self {
        Self {
            writes_forwarded: true,
            ..self
        }
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upstream")
            .field("base", &self.base)
            .finish_non_exhaustive()
    }
}
