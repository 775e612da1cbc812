//! Calls as real HTTP requests.

use std::{net::SocketAddr, time::Duration};

use axum::{
    body::Body,
    extract::{ConnectInfo, Request},
    response::Response,
};
use http::{
    HeaderValue, Uri,
    header::{FORWARDED, HOST, USER_AGENT},
    uri::{PathAndQuery, Scheme},
};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use rustls::crypto::{CryptoProvider, ring};
use tower::ServiceExt;

use super::{
    Undelivered,
    tickets::Tickets,
    upstream::{Client, Upstream, boxed},
};
use crate::{caller::Caller, catalogue::Catalogue, extract::ToolCall, tool::Destination};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const IDLE_CONNECTIONS: usize = 256;

pub(crate) struct Remote {
    /// The built-in client, for other servers.
    client: Client,
    application: Option<OwnAddress>,
}

struct OwnAddress {
    base: Uri,
    client: Client,
    writes_forwarded: bool,
    tickets: Tickets,
}

pub(super) struct Target<'a> {
    base: &'a Uri,
    application: Option<&'a OwnAddress>,
}

impl Remote {
    pub(crate) fn new(upstream: Option<Upstream>, catalogue: &Catalogue) -> Result<Self, String> {
        let is_secure = |base: &Uri| base.scheme() == Some(&Scheme::HTTPS);
        let needs_tls = upstream.as_ref().is_some_and(|own| own.client.is_none() && own.base.as_ref().is_ok_and(is_secure))
            || catalogue.tools().iter().any(|tool| matches!(&tool.0.delivery.destination, Destination::Remote { base, .. } if is_secure(base)));
        let client = pooled_client(needs_tls)?;
        let application = upstream.map(|upstream| {
            Ok::<_, String>(OwnAddress {
                base: upstream
                    .base
                    .map_err(|problem| format!("`execute_over_http`: {problem}"))?,
                client: upstream.client.unwrap_or_else(|| client.clone()),
                writes_forwarded: upstream.writes_forwarded,
                tickets: Tickets::default(),
            })
        });
        Ok(Self {
            application: application.transpose()?,
            client,
        })
    }

    pub(crate) fn reaches_application(&self) -> bool {
        self.application.is_some()
    }

    pub(crate) fn tickets(&self) -> Option<&Tickets> {
        self.application
            .as_ref()
            .map(|application| &application.tickets)
    }

    /// Where a call goes, unless it stays in process.
    pub(super) fn target<'a>(&'a self, destination: &'a Destination) -> Option<Target<'a>> {
        match destination {
            Destination::InProcess => None,
            Destination::Application => self.application.as_ref().map(|own| Target {
                base: &own.base,
                application: Some(own),
            }),
            Destination::Remote { base, .. } => Some(Target {
                base,
                application: None,
            }),
        }
    }

    pub(super) async fn send(
        &self,
        target: Target<'_>,
        mut request: Request,
        call: ToolCall,
        caller: &Caller,
    ) -> Result<Response, Undelivered> {
        *request.uri_mut() = under(target.base, request.uri())
            .map_err(|error| Undelivered::Unreachable(error.into()))?;
        request.extensions_mut().clear();
        let headers = request.headers_mut();
        headers.remove(HOST);
        headers.entry(USER_AGENT).or_insert(
            const { HeaderValue::from_static(concat!("throughline/", env!("CARGO_PKG_VERSION"))) },
        );
        if target.application.is_some_and(|own| own.writes_forwarded) {
            headers.append(FORWARDED, forwarded(caller));
        }

        let _ticket = target
            .application
            .map(|own| own.tickets.issue(call, headers));
        let client = target.application.map_or(&self.client, |own| &own.client);
        client.clone().oneshot(request).await.map_err(|error| {
            if error.downcast_ref().is_some_and(legacy::Error::is_connect) {
                Undelivered::Unreachable(error)
            } else {
                Undelivered::Broken(error)
            }
        })
    }
}

fn under(base: &Uri, route: &Uri) -> Result<Uri, http::Error> {
    let mut parts = base.clone().into_parts();
    parts.path_and_query = match base.path().trim_end_matches('/') {
        "" => route.path_and_query().cloned(),
        prefix => Some(PathAndQuery::try_from(format!("{prefix}{route}"))?),
    };
    Ok(Uri::from_parts(parts)?)
}

/// One element of the header that RFC 7239 defines.
fn forwarded(caller: &Caller) -> HeaderValue {
    let mut element = match caller
        .extensions
        .get::<ConnectInfo<SocketAddr>>()
        .map(|peer| peer.ip().to_canonical())
    {
        Some(ip) if ip.is_ipv6() => format!("for=\"[{ip}]\""),
        Some(ip) => format!("for={ip}"),
        None => "for=unknown".to_owned(),
    };
    // The caller writes `Host`, and many readers of this header split it without heeding quotes.
    let is_plain = |host: &&str| {
        host.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c))
    };
    if let Some(host) = caller
        .headers
        .get(HOST)
        .and_then(|host| host.to_str().ok())
        .filter(is_plain)
    {
        element += &format!(";host=\"{host}\"");
    }
    HeaderValue::try_from(element).expect("an address and a plain host are ASCII")
}

fn pooled_client(needs_tls: bool) -> Result<Client, String> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIME));
    let mut builder = legacy::Client::builder(TokioExecutor::new());
    builder
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(IDLE_CONNECTIONS);
    if !needs_tls {
        return Ok(boxed(builder.build::<_, Body>(connector)));
    }
    connector.enforce_http(false);
    // The default is ring because it builds anywhere. An application may have installed another.
    #[allow(deprecated)]
    let provider = CryptoProvider::get_default()
        .cloned()
        .unwrap_or_else(|| ring::default_provider().into());
    let tls = HttpsConnectorBuilder::new()
        .with_provider_and_native_roots(provider)
        .map_err(|error| format!("no certificate authority could be loaded for https ({error}); install the system's certificates, or set SSL_CERT_FILE"))?;
    Ok(boxed(builder.build::<_, Body>(
        tls.https_or_http().enable_http1().wrap_connector(connector),
    )))
}
