use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use http::{Extensions, HeaderMap, HeaderValue, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use throughline_base::Network;

use super::{Api, Grant, UpstreamOAuth};

/// The bytes that are escaped when text is written into a URL.
pub(crate) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Where and how an operation's requests are sent. The default is right for an axum handler.
#[derive(Clone, Debug, Default)]
pub(crate) struct Delivery {
    pub(crate) destination: Destination,
    /// Present if the operation comes from a document.
    pub(crate) api: Option<Arc<Api>>,
    pub(crate) pin: Pin,
    /// Present if an operation with the same method and path has a fixed query.
    pub(crate) rivals: Option<super::rivals::Rivals>,
    /// Set last on every request, so they override all others. A secret, such as the server's own API
    /// key, is marked as sensitive.
    pub(crate) headers: HeaderMap,
    /// Added to every request's query, after the arguments.
    pub(crate) query: BTreeMap<String, QueryValue>,
    /// Added to every request and dry run. They are lost if the request is sent over HTTP.
    pub(crate) extensions: Extensions,
    /// The time limit, unless the tool sets its own.
    pub(crate) timeout: Option<Duration>,
}

/// The value of a query parameter that the server adds.
#[derive(Clone)]
pub(crate) struct QueryValue {
    pub(crate) text: String,
    pub(crate) is_secret: bool,
}

impl fmt::Debug for QueryValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_secret {
            "Sensitive"
        } else {
            &self.text
        })
    }
}

impl Delivery {
    pub(crate) fn api_name(&self) -> Option<&str> {
        self.api.as_ref()?.name.as_deref()
    }

    /// Two named APIs may have one address, and still differ in their credentials.
    pub(crate) fn is_at(&self, other: &Self) -> bool {
        let base = self.destination.base();
        base == other.destination.base() && (base.is_none() || self.api_name() == other.api_name())
    }

    /// Adds `query` to a URI that has none, spelled as a call spells it. `None` if it does not fit.
    pub(crate) fn with_query(&self, uri: &Uri) -> Option<Uri> {
        if self.query.is_empty() {
            return Some(uri.clone());
        }
        let escape = |text| utf8_percent_encode(text, RESERVED);
        let pairs = self.query.iter();
        let pairs = pairs.map(|(name, value)| format!("{}={}", escape(name), escape(&value.text)));
        let query = pairs.collect::<Vec<_>>().join("&");
        format!("{uri}?{query}").parse().ok()
    }

    pub(crate) fn holds_credential(&self) -> bool {
        let has_client_cert = (self.destination.other_server())
            .is_some_and(|server| server.network.client_cert.is_some());
        let has_secret = self.headers.values().any(HeaderValue::is_sensitive)
            || self.query.values().any(|value| value.is_secret);
        has_secret || has_client_cert || self.destination.gets_tokens()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Destination {
    /// The application, in process or at its own address.
    #[default]
    Application,
    /// The application, in process even if other tools go over HTTP.
    InProcess,
    Remote(Arc<OtherServer>),
}

/// Another server, which is reached over HTTP.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct OtherServer {
    /// A route's path is appended to this.
    pub(crate) base: Uri,
    /// Callers' tokens were issued for this server, so their credentials may be forwarded to it.
    pub(crate) is_same_resource: bool,
    pub(crate) network: Network,
    pub(crate) oauth: Option<Arc<UpstreamOAuth>>,
}

impl Destination {
    pub(crate) fn other_server(&self) -> Option<&Arc<OtherServer>> {
        match self {
            Self::Remote(server) => Some(server),
            Self::Application | Self::InProcess => None,
        }
    }

    fn oauth(&self) -> Option<&UpstreamOAuth> {
        self.other_server()?.oauth.as_deref()
    }

    /// Whether this server gets OAuth tokens to send there.
    pub(crate) fn gets_tokens(&self) -> bool {
        self.oauth().is_some()
    }

    /// Whether each call gets a token for its own caller, so that the API can judge that caller.
    pub(crate) fn exchanges_tokens(&self) -> bool {
        self.oauth()
            .is_some_and(|oauth| oauth.grant == Grant::TokenExchange)
    }

    /// The address of another server, or `None` for the application.
    pub(crate) fn base(&self) -> Option<&Uri> {
        Some(&self.other_server()?.base)
    }

    pub(crate) fn sees_credentials(&self) -> bool {
        self.other_server()
            .is_none_or(|server| server.is_same_resource)
    }
}

/// How to tell that the arguments have not steered a request to another route.
#[derive(Clone, Default)]
pub(crate) enum Pin {
    /// The router must match the operation's own template.
    #[default]
    Template,
    Custom(Arc<Judge>),
}

/// Decides whether a request stayed on its route, given its path and axum's `MatchedPath`, if any.
type Judge = dyn Fn(&str, Option<&str>) -> bool + Send + Sync;

impl fmt::Debug for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_template = matches!(self, Self::Template);
        f.write_str(if is_template { "Template" } else { "Custom" })
    }
}
