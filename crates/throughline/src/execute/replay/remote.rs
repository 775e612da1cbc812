//! Calls as real HTTP requests.

use std::{
    collections::{HashMap, HashSet},
    net::SocketAddr,
    sync::Arc,
    time::Instant,
};

use axum::{
    BoxError,
    body::{Body, to_bytes},
    extract::{ConnectInfo, Request},
    response::Response,
};
use http::{
    HeaderValue, Uri,
    header::{FORWARDED, HOST, USER_AGENT},
    uri::PathAndQuery,
};
use throughline_base::{
    Network,
    client::{self, Client, HttpClient, OWN_USER_AGENT},
};
use tower::ServiceExt;

#[cfg(feature = "upstream-oauth")]
use super::tokens::Tokens;
use super::{Upstream, tickets::Tickets};
use crate::{
    access::{Caller, Visitor},
    execute::{Failure, ToolCall},
    operation::Destination,
};

pub(crate) struct Remote {
    /// The clients for other servers. Two documents may reach one server with different
    /// certificates, and must then not share connections.
    clients: HashMap<Arc<Network>, HashMap<Uri, Client>>,
    application: Option<OwnAddress>,
    /// One for each document that has OAuth settings.
    #[cfg(feature = "upstream-oauth")]
    tokens: Vec<Tokens>,
}

/// Where the application itself listens, when `execute_over_http` is set.
struct OwnAddress {
    base: Uri,
    client: Client,
    writes_forwarded: bool,
    /// A call that was sent before a reload may arrive after it, so reloads share these.
    tickets: Arc<Tickets>,
}

impl OwnAddress {
    fn new(upstream: Upstream, previous: Option<&Self>) -> Result<Self, String> {
        let base = upstream.base?;
        let client = match upstream.client {
            Some(pooled) => Client {
                pooled,
                unpooled: None,
            },
            None => client::clients([&base].into(), &Network::default())?
                .remove(&base)
                .expect("each server gets a client"),
        };
        Ok(Self {
            base,
            client,
            writes_forwarded: upstream.writes_forwarded,
            tickets: previous.map_or_else(Arc::default, |previous| previous.tickets.clone()),
        })
    }
}

pub(super) struct Target<'a> {
    base: &'a Uri,
    client: &'a Client,
    /// Present if the target is the application itself.
    application: Option<&'a OwnAddress>,
    #[cfg(feature = "upstream-oauth")]
    tokens: Option<&'a Tokens>,
}

impl Remote {
    pub(crate) fn new<'a>(
        upstream: Option<Upstream>,
        destinations: impl Iterator<Item = &'a Destination>,
        previous: Option<&Self>,
    ) -> Result<Self, String> {
        let mut servers = HashMap::<_, HashSet<_>>::new();
        #[cfg(feature = "upstream-oauth")]
        let mut tokens = Vec::<Tokens>::new();
        for destination in destinations {
            #[cfg(feature = "upstream-oauth")]
            if let Destination::Remote {
                oauth: Some(oauth),
                network,
                ..
            } = destination
                && !tokens.iter().any(|tokens| tokens.are_for(oauth))
            {
                let previous = previous.map_or(&[][..], |previous| &previous.tokens);
                tokens.push(Tokens::new(oauth, network, previous)?);
            }
            if let Destination::Remote { base, network, .. } = destination {
                servers.entry(network).or_default().insert(base);
            }
        }
        let mut clients = HashMap::new();
        for (network, servers) in servers {
            clients.insert(network.clone(), client::clients(servers, network)?);
        }
        let previous = previous.and_then(|previous| previous.application.as_ref());
        let application = upstream
            .map(|upstream| OwnAddress::new(upstream, previous))
            .transpose();
        Ok(Self {
            clients,
            #[cfg(feature = "upstream-oauth")]
            tokens,
            application: application
                .map_err(|problem| format!("`execute_over_http`: {problem}"))?,
        })
    }

    pub(crate) fn reaches_application(&self) -> bool {
        self.application.is_some()
    }

    pub(crate) fn tickets(&self) -> Option<&Tickets> {
        self.application
            .as_ref()
            .map(|application| &*application.tickets)
    }

    /// Where a call goes, unless it stays in process.
    pub(super) fn target<'a>(&'a self, destination: &'a Destination) -> Option<Target<'a>> {
        match destination {
            Destination::InProcess => None,
            Destination::Application => self.application.as_ref().map(|own| Target {
                base: &own.base,
                client: &own.client,
                application: Some(own),
                #[cfg(feature = "upstream-oauth")]
                tokens: None,
            }),
            Destination::Remote {
                base,
                network,
                #[cfg(feature = "upstream-oauth")]
                oauth,
                ..
            } => Some(Target {
                base,
                client: self.clients.get(network)?.get(base)?,
                application: None,
                #[cfg(feature = "upstream-oauth")]
                tokens: match oauth {
                    Some(oauth) => Some(self.tokens.iter().find(|tokens| tokens.are_for(oauth))?),
                    None => None,
                },
            }),
        }
    }
}

impl Target<'_> {
    pub(super) async fn send(
        self,
        mut request: Request,
        call: ToolCall,
        caller: &Caller,
    ) -> Result<Response, Failure> {
        self.address(&mut request, caller)?;
        #[cfg(feature = "upstream-oauth")]
        if let Some(tokens) = self.tokens {
            let deliver = |request| self.deliver(request, &call);
            return Box::pin(tokens.send(request, caller, deliver)).await;
        }
        self.deliver(request, &call).await
    }

    pub(super) fn address(&self, request: &mut Request, caller: &Caller) -> Result<(), Failure> {
        *request.uri_mut() =
            under(self.base, request.uri()).map_err(|error| Failure::Unreachable(error.into()))?;
        request.extensions_mut().clear();
        let headers = request.headers_mut();
        headers.remove(HOST);
        headers.entry(USER_AGENT).or_insert(OWN_USER_AGENT);
        if self.application.is_some_and(|own| own.writes_forwarded) {
            headers.append(FORWARDED, forwarded(&caller.visitor));
        }
        Ok(())
    }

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
        let _ticket = self
            .application
            .map(|own| own.tickets.issue(call.clone(), request.headers_mut()));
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
