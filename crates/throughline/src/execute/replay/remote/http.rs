//! The carrier that sends a request over HTTP.

use std::{net::SocketAddr, sync::Arc, time::Instant};

use axum::{
    BoxError,
    body::{Body, to_bytes},
    extract::{ConnectInfo, Request},
    response::Response,
};
use futures_util::future::BoxFuture;
use http::{
    HeaderValue, Uri,
    header::{FORWARDED, HOST, USER_AGENT},
    uri::PathAndQuery,
};
use throughline_base::client::{self, Client, HttpClient, OWN_USER_AGENT};
use tower::ServiceExt;

use crate::{
    access::{Caller, Visitor},
    execute::{
        Failure, ToolCall,
        replay::{carrier::Carrier, tickets::Tickets},
    },
};

pub(super) struct OverHttp {
    pub(super) base: Uri,
    pub(super) client: Client,
    pub(super) writes_forwarded: bool,
    /// Present if the server is the application itself.
    pub(super) tickets: Option<Arc<Tickets>>,
}

impl Carrier for OverHttp {
    fn address(&self, request: &mut Request, caller: &Caller) -> Result<(), Failure> {
        *request.uri_mut() =
            under(&self.base, request.uri()).map_err(|error| Failure::Unreachable(error.into()))?;
        request.extensions_mut().clear();
        let headers = request.headers_mut();
        headers.remove(HOST);
        headers.entry(USER_AGENT).or_insert(OWN_USER_AGENT);
        if self.writes_forwarded {
            headers.append(FORWARDED, forwarded(&caller.visitor));
        }
        Ok(())
    }

    fn send<'a>(
        &'a self,
        request: Request,
        call: &'a ToolCall,
        _: &'a Caller,
    ) -> BoxFuture<'a, Result<Response, Failure>> {
        Box::pin(self.deliver(request, call))
    }
}

impl OverHttp {
    async fn deliver(&self, request: Request, call: &ToolCall) -> Result<Response, Failure> {
        let outcome = match &self.client.unpooled {
            Some(unpooled) if request.method().is_safe() => {
                self.send_safe(unpooled, request, call).await
            }
            _ => self.send_once(&self.client.pooled, request, call).await,
        };
        outcome.map_err(|error| {
            if client::did_not_connect(&error) {
                Failure::Unreachable(error)
            } else {
                Failure::Broken(error)
            }
        })
    }

    /// Sends a request that changes nothing. If it meets a pooled connection that the server has
    /// closed, it is sent once more (RFC 9112, section 9.3.1). That takes a new connection, because
    /// a server that reloads closes all of its idle ones together.
    async fn send_safe(
        &self,
        unpooled: &HttpClient,
        request: Request,
        call: &ToolCall,
    ) -> Result<Response, BoxError> {
        let (head, body) = request.into_parts();
        // The body was built from the arguments, so it is already in memory.
        let request = Request::from_parts(head, to_bytes(body, usize::MAX).await?);
        let (first, start) = (request.clone().map(Body::from), Instant::now());
        match self.send_once(&self.client.pooled, first, call).await {
            Err(error) if client::met_closed_connection(&error, start) => {
                tracing::debug!(?error, "a pooled connection was closed; sending again");
                let again = self.send_once(unpooled, request.map(Body::from), call);
                // An error in connecting must not pass for "nothing was sent", after a first attempt.
                let describe = |error| format!("the second attempt failed too: {error:?}").into();
                again.await.map_err(describe)
            }
            outcome => outcome,
        }
    }

    async fn send_once(
        &self,
        client: &HttpClient,
        mut request: Request,
        call: &ToolCall,
    ) -> Result<Response, BoxError> {
        let _ticket = (self.tickets.as_ref())
            .map(|tickets| tickets.issue(call.clone(), request.headers_mut()));
        client.clone().oneshot(request).await
    }
}

/// The URL of a route on a server. The route's path follows any path that `base` has.
fn under(base: &Uri, route: &Uri) -> Result<Uri, http::Error> {
    let mut parts = base.clone().into_parts();
    parts.path_and_query = match base.path().trim_end_matches('/') {
        "" => route.path_and_query().cloned(),
        prefix => Some(PathAndQuery::try_from(format!("{prefix}{route}"))?),
    };
    Ok(Uri::from_parts(parts)?)
}

/// One element of the header that RFC 7239 defines.
fn forwarded(visitor: &Visitor) -> HeaderValue {
    let mut element = match visitor
        .extensions
        .get::<ConnectInfo<SocketAddr>>()
        .map(|peer| peer.ip().to_canonical())
    {
        Some(ip) if ip.is_ipv6() => format!("for=\"[{ip}]\""),
        Some(ip) => format!("for={ip}"),
        None => "for=unknown".to_owned(),
    };
    // The caller chooses `Host`, and many parsers split `Forwarded` at `;` and `,` even inside
    // quotes. A host with such a character could add an address of its own, so it is left out.
    let is_plain = |host: &&str| {
        host.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c))
    };
    if let Some(host) = visitor
        .headers
        .get(HOST)
        .and_then(|host| host.to_str().ok())
        .filter(is_plain)
    {
        element += &format!(";host=\"{host}\"");
    }
    HeaderValue::try_from(element).expect("an address and a plain host are ASCII")
}
