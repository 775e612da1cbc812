//! The one HTTP client, for calls and for downloads.

mod connection;
mod connector;
mod fetcher;
mod fixed;
mod proxy;
mod tls;

use std::collections::{HashMap, HashSet};

use axum::{
    BoxError,
    body::{Body, Bytes, HttpBody},
    extract::Request,
    response::Response,
};
use futures_util::TryFutureExt;
use http::{HeaderValue, Uri, header::PROXY_AUTHORIZATION, uri::Scheme};
use hyper_util::{
    client::legacy,
    rt::{TokioExecutor, TokioTimer},
};
use tower::{Service, ServiceExt, util::BoxCloneSyncService};

pub use self::{
    connection::met_closed_connection,
    fetcher::{Bounds, Fetched, Fetcher, Redirects},
    fixed::FixedClients,
};
use self::{proxy::Proxy, tls::Tls};
use crate::Network;

const IDLE_CONNECTIONS: usize = 256;

/// What requests say that they come from.
pub const OWN_USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("throughline/", env!("CARGO_PKG_VERSION")));

/// Sends a request whose URI is absolute.
pub type HttpClient = BoxCloneSyncService<Request, Response, BoxError>;

/// The ways to send a request to one server.
#[derive(Debug, Clone)]
pub struct Client {
    /// Keeps its connections open.
    pub pooled: HttpClient,
    /// Opens a new connection for each request. A client that the application supplies has none.
    pub unpooled: Option<HttpClient>,
}

/// A client for one download from the origin of `url`.
fn http_client(url: &Uri, network: &Network) -> Result<HttpClient, String> {
    let proxy = Proxy::for_server(url, network)?;
    let tls = Tls::load(network, needs_tls(url, proxy.as_ref()))?;
    Ok(build(url, proxy, &tls, 0))
}

/// A client for each of these servers. They share one reading of the certificates, which is slow.
pub fn clients(servers: HashSet<&Uri>, network: &Network) -> Result<HashMap<Uri, Client>, String> {
    let mut routes = Vec::new();
    for server in servers {
        routes.push((server, Proxy::for_server(server, network)?));
    }
    let is_tls_used = routes
        .iter()
        .any(|(server, proxy)| needs_tls(server, proxy.as_ref()));
    let tls = Tls::load(network, is_tls_used)?;
    let clients = routes.into_iter().map(|(server, proxy)| {
        if let Some(proxy) = &proxy {
            tracing::info!("calls to {server} go through {proxy}");
        }
        let client = Client {
            pooled: build(server, proxy.clone(), &tls, IDLE_CONNECTIONS),
            unpooled: Some(build(server, proxy, &tls, 0)),
        };
        (server.clone(), client)
    });
    Ok(clients.collect())
}

/// Whether a request failed before any of it was sent.
#[must_use]
pub fn did_not_connect(error: &BoxError) -> bool {
    error.downcast_ref().is_some_and(legacy::Error::is_connect)
}

fn is_https(url: &Uri) -> bool {
    url.scheme() == Some(&Scheme::HTTPS)
}

fn needs_tls(server: &Uri, proxy: Option<&Proxy>) -> bool {
    is_https(server) || proxy.is_some_and(|proxy| is_https(&proxy.address))
}

fn build(server: &Uri, proxy: Option<Proxy>, tls: &Tls, idle_connections: usize) -> HttpClient {
    // A proxy reads each plain HTTP request, so each carries its password. An HTTPS request passes
    // through a tunnel, and the password would reach the server at the far end.
    let password = proxy.as_ref().filter(|_| !is_https(server));
    let password = password.and_then(|proxy| proxy.authorization.clone());
    let client = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(idle_connections)
        .build::<_, Body>(connector::new(proxy, tls));
    let client = client.map_request(move |mut request: Request| {
        if let Some(password) = password.clone() {
            request.headers_mut().insert(PROXY_AUTHORIZATION, password);
        }
        request
    });
    boxed(client.map_response(connection::note_answer))
}

/// Makes a client of any service.
pub fn boxed<S, B>(service: S) -> HttpClient
where
    S: Service<Request, Response = Response<B>, Error: Into<BoxError>, Future: Send + 'static>
        + Clone
        + Send
        + Sync
        + 'static,
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    HttpClient::new(tower::service_fn(move |request| {
        let sending = service
            .clone()
            .map_err(Into::<BoxError>::into)
            .oneshot(request);
        sending.map_ok(|response| response.map(Body::new))
    }))
}
