//! Keeps the pages of other sites from using a hub with the browser's cookies. CORS cannot do
//! that, because it does not apply to WebSockets.

use std::net::Ipv6Addr;

use http::StatusCode;
use http::header::{COOKIE, HOST, ORIGIN};
use http::request::Parts;
use http::uri::Authority;

const FOREIGN: (StatusCode, &str) = (
    StatusCode::FORBIDDEN,
    "The request has a cookie, and its Origin is not the hub's own. If you trust that origin, give \
     it to `HubServer::allow_origin`. If a proxy changes Host, have it set X-Forwarded-Host.",
);

/// An origin in lower case, with its scheme's default port filled in.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Origin {
    scheme: String,
    host: String,
    port: Option<u16>,
}

impl Origin {
    /// Reads `scheme://host` or `scheme://host:port`, and nothing else.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (scheme, authority) = text.split_once("://")?;
        Self::new(scheme, authority)
    }

    fn new(scheme: &str, authority: &str) -> Option<Self> {
        let scheme = scheme.to_ascii_lowercase();
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (authority, default_port(&scheme)),
        };
        let is_host = match host.strip_prefix('[') {
            Some(rest) => rest.strip_suffix(']')?.parse::<Ipv6Addr>().is_ok(),
            None => is_word(host, "-._"),
        };
        (is_host && is_word(&scheme, "+-.")).then(|| Self {
            scheme,
            host: host.to_ascii_lowercase(),
            port,
        })
    }

    /// Whether the request was sent to this origin's host and port. Either web scheme will do,
    /// because a server behind a proxy cannot tell which one the browser used.
    fn is_target_of(&self, parts: &Parts) -> bool {
        let authorities = [
            header(parts, HOST.as_str()),
            parts.uri.authority().map(Authority::as_str),
            forwarded_host(parts),
        ];
        default_port(&self.scheme).is_some()
            && authorities
                .into_iter()
                .filter_map(|authority| Self::new(&self.scheme, authority?))
                .any(|target| target == *self)
    }
}

/// Refuses a request that has a cookie, if its origin is neither the hub's own nor `allowed`.
pub(crate) fn check(parts: &Parts, allowed: &[Origin]) -> Result<(), (StatusCode, &'static str)> {
    if !parts.headers.contains_key(COOKIE) {
        return Ok(());
    }
    for value in parts.headers.get_all(ORIGIN) {
        let origin = value.to_str().ok().and_then(Origin::parse);
        if !origin.is_some_and(|origin| allowed.contains(&origin) || origin.is_target_of(parts)) {
            // A browser does not show the response to a refused WebSocket, so it is logged too.
            tracing::debug!(origin = ?value, "{}", FOREIGN.1);
            return Err(FOREIGN);
        }
    }
    Ok(())
}

/// The host that the browser asked the first proxy for.
///
/// A page cannot set this header on a WebSocket or an event stream. It can on a `fetch` that CORS
/// permits, so the header is ignored when the browser says that the page is from elsewhere.
fn forwarded_host(parts: &Parts) -> Option<&str> {
    if header(parts, "sec-fetch-site").is_some_and(|site| site != "same-origin") {
        return None;
    }
    let hosts = header(parts, "x-forwarded-host")?;
    hosts.split(',').next().map(str::trim)
}

fn header<'a>(parts: &'a Parts, name: &str) -> Option<&'a str> {
    parts.headers.get(name)?.to_str().ok()
}

fn default_port(scheme: &str) -> Option<u16> {
    match scheme {
        "http" => Some(80),
        "https" => Some(443),
        _ => None,
    }
}

fn is_word(text: &str, marks: &str) -> bool {
    let fits = |letter: char| letter.is_ascii_alphanumeric() || marks.contains(letter);
    !text.is_empty() && text.chars().all(fits)
}
