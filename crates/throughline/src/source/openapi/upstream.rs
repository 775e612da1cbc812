//! Where a document's calls go, and what the server adds to each.

use std::{collections::BTreeMap, sync::Arc};

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, COOKIE},
};
use throughline_base::Network;
use url::Url;

use super::{
    document::{Document, Node},
    servers::{self, Base},
};
use crate::{
    json,
    limits::Quota,
    operation::{Api, Destination, Location, OtherServer, QueryValue, UpstreamOAuth, headers},
};

/// It leaves half of a tool's name for the operation.
const LONGEST_NAME: usize = 31;

#[derive(Default)]
pub(super) struct UpstreamSettings {
    pub(super) name: Option<String>,
    /// The most calls that may be in flight to this API.
    pub(super) share_of_calls: Option<Quota>,
    pub(super) is_remote: bool,
    /// Replaces every server address of the document.
    pub(super) base: Option<String>,
    pub(super) document_url: Option<Url>,
    pub(super) is_same_resource: bool,
    pub(super) headers: HeaderMap,
    pub(super) query: BTreeMap<String, QueryValue>,
    pub(super) forwarded: Vec<HeaderName>,
    pub(super) subject_header: Option<HeaderName>,
    pub(super) adds_idempotency_keys: Option<bool>,
    pub(super) network: Arc<Network>,
    pub(super) oauth: Option<Arc<UpstreamOAuth>>,
    pub(super) oauth_problem: Option<String>,
}

impl UpstreamSettings {
    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(name) = self.headers.keys().find(|name| headers::is_framing(name)) {
            return Err(format!(
                "the header `{name}` describes one message, so it cannot be sent with every call; remove it"
            ));
        }
        let plain_headers = self
            .headers
            .iter()
            .filter(|(_, value)| !value.is_sensitive());
        let plain_query = self.query.iter().filter(|(_, value)| !value.is_secret);
        let plain_query = plain_query.filter_map(|(name, _)| HeaderName::try_from(name).ok());
        let mut plain = plain_headers
            .map(|(name, _)| name.clone())
            .chain(plain_query);
        if let Some(name) = plain.find(headers::is_credential) {
            return Err(format!(
                "`{name}` is a credential, which results must not show; give it with `header_env` or `query_env` (`send_header` or `send_query` in the library)"
            ));
        }
        if let Some(name) = self.forwarded.iter().find(|name| headers::is_framing(name)) {
            return Err(format!(
                "`{name}` cannot be forwarded: it describes the MCP message, not the caller"
            ));
        }
        if let Some(name) = &self.subject_header
            && (headers::is_framing(name)
                || [AUTHORIZATION, COOKIE].contains(name)
                || self
                    .headers
                    .keys()
                    .chain(&self.forwarded)
                    .any(|other| headers::are_alike(other, name)))
        {
            return Err(format!(
                "`subject_header`: `{name}` has another use already; name a header of its own, such as X-User"
            ));
        }
        if !self.name.as_deref().is_none_or(is_api_name) {
            return Err(format!(
                "an API's name begins its tools' names, so it must start with a letter, and have at most {LONGEST_NAME} letters, digits, `_` or `-`"
            ));
        }
        self.check_oauth()?;
        let Some(base) = &self.base else {
            return Ok(());
        };
        let base = Base::parse(base, None).map_err(|reason| format!("invalid base: {reason}"))?;
        match (self.is_remote, base.origin) {
            (true, None) => Err("the base URL must start with http:// or https://".into()),
            (false, Some(_)) => Err("the base path is a URL; give a path such as /api".into()),
            _ => Ok(()),
        }
    }

    fn check_oauth(&self) -> Result<(), String> {
        if self.oauth.is_none() {
            return Ok(());
        }
        if !self.is_remote {
            return Err("OAuth tokens are for another server; set a base URL".into());
        }
        if self.is_same_resource || self.headers.contains_key(AUTHORIZATION) {
            return Err("the API cannot receive both an OAuth token and another `Authorization`; remove `oauth`, or else `same_resource` and that header".into());
        }
        self.oauth_problem.clone().map_or(Ok(()), Err)
    }

    /// What all of the document's operations share.
    pub(super) fn api(&self, document: &Document, home: Option<&str>) -> Api {
        let sees_credentials = !self.is_remote || self.is_same_resource;
        let forwarded = self.forwarded.iter();
        let mut forwarded: Vec<_> = forwarded
            .filter(|name| sees_credentials || !headers::is_credential(name))
            .cloned()
            .collect();
        forwarded.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        forwarded.dedup();
        Api {
            name: self.name.clone(),
            title: document.title(),
            summary: document.summary(),
            origin_by_document: home.filter(|_| self.base.is_none()).map(str::to_owned),
            forwarded,
            subject_header: self.subject_header.clone(),
            adds_idempotency_keys: self.adds_idempotency_keys,
            calls_in_flight: self.share_of_calls.clone(),
        }
    }

    /// A tool's name, after that of its API.
    pub(super) fn prefixed(&self, tool: String) -> String {
        match &self.name {
            Some(api) => format!("{api}_{tool}"),
            None => tool,
        }
    }

    /// Says which setting has no effect, if any. `home` is the origin of the document as a whole.
    pub(super) fn ignored_setting(&self, home: Option<&str>) -> Option<&'static str> {
        let is_plain_http = home.is_some_and(|origin| origin.starts_with("http://"));
        if !self.is_remote && *self.network != Network::default() {
            Some(
                "proxies and certificates are ignored, because calls go to the router; set a base URL",
            )
        } else if is_plain_http && self.network.client_cert.is_some() {
            Some("the client certificate is ignored, because the API's address is not https://")
        } else {
            None
        }
    }

    /// The base of an operation. `scopes` may each name a server, and the first that does wins.
    pub(super) fn base(&self, document: &Document, scopes: &[Node<'_>]) -> Result<Base, String> {
        let url = self.document_url.as_ref();
        let base = match &self.base {
            Some(base) => Base::parse(base, None)?,
            None => Base::parse(&servers::declared(document, scopes, url)?, url)?,
        };
        let origin = base.origin.filter(|_| self.is_remote);
        Ok(Base { origin, ..base })
    }

    /// Where an operation's calls go. `home` is the origin of the document's top-level server,
    /// which is the only one that may receive credentials.
    pub(super) fn destination(
        &self,
        base: &Base,
        home: Option<&str>,
    ) -> Result<Destination, String> {
        if !self.is_remote {
            return Ok(Destination::Application);
        }
        let no_address = || format!("{NO_ADDRESS}; set a base URL");
        let origin = base.origin.as_deref().ok_or_else(no_address)?;
        let destination = Destination::Remote(Arc::new(OtherServer {
            base: origin.parse().map_err(|_| no_address())?,
            is_same_resource: self.is_same_resource,
            network: Network {
                api: self.name.clone(),
                ..Network::clone(&self.network)
            },
            oauth: self.oauth.clone(),
        }));
        let has_secrets = self.is_same_resource
            || destination.gets_tokens()
            || self.headers.values().any(HeaderValue::is_sensitive)
            || self.query.values().any(|value| value.is_secret)
            || self.network.client_cert.is_some();
        if has_secrets && home != Some(origin) {
            return Err(format!(
                "it has a server of its own, {origin}, which would receive the credentials of the rest; set a base URL"
            ));
        }
        Ok(destination)
    }

    /// Whether the server sets this parameter or forwards it from the caller, so that it is no
    /// argument.
    pub(super) fn supplies(
        &self,
        location: Location,
        name: &str,
        forwarded: &[HeaderName],
    ) -> bool {
        let mut forwarded = forwarded.iter().chain(&self.forwarded);
        let is_fixed_cookie = || {
            let fixed = self
                .headers
                .get(COOKIE)
                .map(|jar| String::from_utf8_lossy(jar.as_bytes()));
            let mut names = fixed
                .iter()
                .flat_map(|jar| jar.split(';'))
                .filter_map(|pair| pair.split('=').next());
            names.any(|own| json::are_alike(own.trim(), name))
        };
        match location {
            Location::Query => self.query.contains_key(name),
            Location::Cookie => forwarded.any(|header| header == COOKIE) || is_fixed_cookie(),
            _ => HeaderName::try_from(name).is_ok_and(|name| {
                self.headers
                    .keys()
                    .chain(forwarded)
                    .chain(&self.subject_header)
                    .any(|header| headers::are_alike(header, &name))
            }),
        }
    }
}

fn is_api_name(name: &str) -> bool {
    name.len() <= LONGEST_NAME
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && (name.chars()).all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

pub(super) const NO_ADDRESS: &str = "the document does not say which host serves the API";
