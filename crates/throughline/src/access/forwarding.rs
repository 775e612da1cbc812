//! Who is calling, and which parts of their MCP request are forwarded to the application.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::extract::{ConnectInfo, Request};
use http::{
    Extensions, HeaderMap, HeaderName, HeaderValue, Method,
    header::{ACCEPT_ENCODING, AUTHORIZATION, FORWARDED, HOST},
    request::Parts,
    uri::Authority,
};

use super::Caller;
use crate::operation::{
    Api, Delivery,
    headers::{self, IDEMPOTENCY_KEY, TRACEPARENT, TRACESTATE},
};

pub(crate) type CopyExtension = fn(&Extensions, &mut Extensions);

pub(crate) fn copy_extension<T: Clone + Send + Sync + 'static>(
    from: &Extensions,
    to: &mut Extensions,
) {
    if let Some(value) = from.get::<T>() {
        to.insert(value.clone());
    }
}

pub(crate) const COPY_SOCKET_ADDRESS: CopyExtension = copy_extension::<ConnectInfo<SocketAddr>>;

/// The head of one MCP request, whether or not the gate has seen it.
#[derive(Clone)]
pub(crate) struct Visitor {
    pub(crate) headers: HeaderMap,
    pub(crate) extensions: Extensions,
    /// Copies `ConnectInfo<C>`, for whichever type `C` the server was started with.
    copy_connect_info: CopyExtension,
}

impl Visitor {
    pub(crate) fn new(mut head: Parts, copy_connect_info: CopyExtension) -> Self {
        // HTTP/2 sends no `Host` header, and names the host in the URI instead.
        if let Some(Ok(host)) = head.uri.authority().map(|host| host.as_str().try_into()) {
            head.headers.insert(HOST, host);
        }
        Self {
            headers: head.headers,
            extensions: head.extensions,
            copy_connect_info,
        }
    }

    /// The peer of its connection, if the server was told.
    pub(crate) fn address(&self) -> Option<IpAddr> {
        let ConnectInfo(peer) = self.extensions.get::<ConnectInfo<SocketAddr>>()?;
        Some(peer.ip().to_canonical())
    }

    /// The same visitor, as if it came from a random address that belongs to nobody (240.0.0.0/8).
    pub(crate) fn at_made_up_address(&self) -> Self {
        let [a, b, c, ..] = uuid::Uuid::new_v4().into_bytes();
        let address = Ipv4Addr::new(240, a, b, c);
        let mut moved = self.clone();
        if let Some(ConnectInfo(peer)) = moved.extensions.get_mut::<ConnectInfo<SocketAddr>>() {
            peer.set_ip(address.into());
        }
        for (name, value) in &mut moved.headers {
            if headers::is_client_address(name) {
                let prefix = if name == FORWARDED { "for=" } else { "" };
                *value = HeaderValue::try_from(format!("{prefix}{address}"))
                    .expect("an address is plain ASCII");
            }
        }
        moved
    }

    /// The same visitor, as if it had asked for a host that cannot exist.
    pub(crate) fn at_made_up_host(&self) -> Self {
        let host = HeaderValue::from_static("throughline.invalid");
        let mut moved = self.clone();
        if let Some(forwarded) = moved.headers.get_mut("x-forwarded-host") {
            *forwarded = host.clone();
        }
        moved.headers.insert(HOST, host);
        moved
    }

    /// Copies `Host` and `ConnectInfo`, which say where a request came from and not who sent it.
    fn locate(&self, request: &mut Request) {
        if let Some(host) = self.headers.get(HOST) {
            request.headers_mut().insert(HOST, host.clone());
        }
        (self.copy_connect_info)(&self.extensions, request.extensions_mut());
    }
}

/// The allow-list of headers and extensions that are copied from the MCP request to the application.
#[derive(Clone)]
pub(crate) struct Forwarding {
    pub(crate) credentials: Vec<HeaderName>,
    pub(crate) other_headers: Vec<HeaderName>,
    pub(crate) extensions: Vec<CopyExtension>,
    pub(crate) adds_idempotency_keys: bool,
}

impl Default for Forwarding {
    fn default() -> Self {
        Self {
            credentials: vec![AUTHORIZATION],
            other_headers: vec![TRACEPARENT, TRACESTATE],
            extensions: Vec::new(),
            adds_idempotency_keys: true,
        }
    }
}

impl Forwarding {
    /// Whether the caller has no credential header, and no forwarded extension such as a TLS identity.
    pub(crate) fn is_anonymous(&self, visitor: &Visitor) -> bool {
        let mut credentials = self.credentials.iter();
        !credentials.any(|name| visitor.headers.contains_key(name)) && {
            let mut forwarded = Extensions::new();
            self.copy_extensions(visitor, &mut forwarded);
            forwarded.is_empty()
        }
    }

    /// Bytes that only this caller has: its subject if the gate named one, and else its credentials.
    /// It is `None` if a forwarded extension tells callers apart, since those cannot be compared.
    pub(crate) fn identity(&self, caller: &Caller) -> Option<Vec<u8>> {
        if let Some(principal) = &caller.principal {
            return Some([b"\0", principal.subject().as_bytes()].concat());
        }
        let mut forwarded = Extensions::new();
        self.copy_extensions(&caller.visitor, &mut forwarded);
        let mut identity = Vec::new();
        for name in &self.credentials {
            for value in caller.visitor.headers.get_all(name) {
                identity.extend([name.as_str().as_bytes(), b":", value.as_bytes(), b"\n"].concat());
            }
        }
        forwarded.is_empty().then_some(identity)
    }

    /// All that is forwarded and may say where a call acts, as a tenant's header or the host does.
    pub(crate) fn setting(&self, caller: &Caller, delivery: &Delivery) -> Vec<u8> {
        let visitor = &caller.visitor;
        // A credential may be renewed, but where no gate names the caller it is all that tells two apart.
        let counts =
            |name: &HeaderName| caller.principal.is_none() || !headers::is_credential(name);
        let of_api = delivery.api.iter().flat_map(|api| &api.forwarded);
        let names = self.other_headers.iter().chain(of_api);
        let mut setting = Vec::new();
        for name in names.filter(|name| !headers::is_of_one_request(name) && counts(name)) {
            for value in visitor.headers.get_all(name) {
                setting.extend([name.as_str().as_bytes(), b":", value.as_bytes(), b"\n"].concat());
            }
        }
        // Replicas may differ in their ports.
        let host = visitor
            .headers
            .get(HOST)
            .filter(|_| delivery.destination.base().is_none());
        let host = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
        setting.extend(
            host.iter()
                .flat_map(|host| host.host().to_ascii_lowercase().into_bytes()),
        );
        setting
    }

    /// Returns the same visitor without its credentials.
    pub(crate) fn stranger(&self, visitor: &Visitor) -> Visitor {
        let mut request = Request::default();
        visitor.locate(&mut request);
        copy_headers(&self.other_headers, visitor, &mut request);
        Visitor::new(request.into_parts().0, visitor.copy_connect_info)
    }

    fn copy_extensions(&self, visitor: &Visitor, to: &mut Extensions) {
        self.extensions
            .iter()
            .for_each(|copy| copy(&visitor.extensions, to));
    }

    /// Adds the visitor's credentials and address, so that the application sees `request` as theirs.
    pub(crate) fn impersonate(&self, visitor: &Visitor, request: &mut Request) {
        self.add_identity(visitor, request);
        self.add_context(visitor, None, None, request);
    }

    /// Adds what a call's destination may see of the visitor. `key` replaces a random `Idempotency-Key`.
    pub(crate) fn add_to_call(
        &self,
        visitor: &Visitor,
        delivery: &Delivery,
        key: Option<&str>,
        request: &mut Request,
    ) {
        if delivery.destination.sees_credentials() {
            self.add_identity(visitor, request);
        }
        self.add_context(visitor, delivery.api.as_deref(), key, request);
    }

    fn add_identity(&self, visitor: &Visitor, request: &mut Request) {
        copy_headers(&self.credentials, visitor, request);
        self.copy_extensions(visitor, request.extensions_mut());
        visitor.locate(request);
    }

    /// Adds the headers that any server may see, and those that are forwarded to this API alone.
    fn add_context(
        &self,
        visitor: &Visitor,
        api: Option<&Api>,
        key: Option<&str>,
        request: &mut Request,
    ) {
        copy_headers(&self.other_headers, visitor, request);
        let mut adds_keys = self.adds_idempotency_keys;
        if let Some(api) = api {
            for name in &api.forwarded {
                request.headers_mut().remove(name);
            }
            copy_headers(&api.forwarded, visitor, request);
            adds_keys = api.adds_idempotency_keys.unwrap_or(adds_keys);
        }
        let needs_key = adds_keys && !matches!(*request.method(), Method::GET | Method::HEAD);
        let headers = request.headers_mut();
        headers.insert(
            ACCEPT_ENCODING,
            const { HeaderValue::from_static("identity") },
        );
        if needs_key {
            let key = key.and_then(|key| key.try_into().ok());
            headers
                .entry(IDEMPOTENCY_KEY)
                .or_insert_with(|| key.unwrap_or_else(random_value));
        }
    }
}

fn copy_headers(names: &[HeaderName], visitor: &Visitor, request: &mut Request) {
    for (name, value) in visitor
        .headers
        .iter()
        .filter(|(name, _)| names.contains(name))
    {
        request.headers_mut().append(name, value.clone());
    }
}

pub(crate) fn random_value() -> HeaderValue {
    let mut buffer = uuid::Uuid::encode_buffer();
    let text = uuid::Uuid::new_v4().hyphenated().encode_lower(&mut buffer);
    HeaderValue::from_str(text).expect("a UUID is plain ASCII")
}
