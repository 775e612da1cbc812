//! Which web pages may call the endpoint, and under which host names.

use axum::response::{IntoResponse, Response};
use http::{
    HeaderMap, HeaderValue, StatusCode, Uri,
    header::{
        ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
        ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS,
        HOST, ORIGIN, VARY,
    },
    uri::Authority,
};

use throughline_base::url;

use crate::server::Fault;

pub(crate) struct Origins {
    /// Normalized as browsers send them: in lower case, and without a default port.
    origins: Vec<String>,
    hosts: Vec<Authority>,
}

impl Origins {
    pub(crate) fn new(origins: &[String], hosts: &[String], problems: &mut Vec<String>) -> Self {
        let origins = origins.iter().filter_map(|text| {
            let origin = parse_origin(text);
            if origin.is_none() {
                problems.push(format!("`allow_origin`: `{text}` is not an origin; write one such as `https://app.example.com` or `chrome-extension://ID`, with no path or wildcard"));
            }
            origin
        });
        let origins = origins.collect();
        let hosts = hosts.iter().filter_map(|text| {
            let host = url::parse(&format!("http://{text}")).ok().filter(|_| !text.contains(['/', '*'])).and_then(|uri| uri.into_parts().authority);
            if host.is_none() {
                problems.push(format!("`allow_host`: `{text}` is not a host; write one such as `api.example.com`, with no scheme or wildcard"));
            }
            host
        });
        Self {
            origins,
            hosts: hosts.collect(),
        }
    }

    /// Checks `Host` and `Origin`. Returns the origin if `allow_origin` named it, for the CORS headers.
    pub(super) fn check(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>, Fault> {
        let refusal = |message| Err(Fault::invalid_request(StatusCode::FORBIDDEN, message));
        if !self.hosts.is_empty() && !headers.get(HOST).is_some_and(|host| self.has_host(host)) {
            return refusal("This `Host` is not allowed. The server can add it with `allow_host`");
        }
        let mut configured = None;
        for origin in headers.get_all(ORIGIN) {
            if self.has_origin(origin) {
                configured = Some(origin.clone());
            } else if !is_loopback(origin) {
                return refusal(
                    "This `Origin` is not allowed. The server can add it with `allow_origin`",
                );
            }
        }
        Ok(configured)
    }

    /// Returns a `Host` that `check` accepts, for the test client.
    pub(crate) fn usual_host(&self) -> &str {
        self.hosts.first().map_or("localhost", Authority::as_str)
    }

    fn has_origin(&self, origin: &HeaderValue) -> bool {
        let mut allowed = self.origins.iter();
        allowed.any(|allowed| allowed.as_bytes().eq_ignore_ascii_case(origin.as_bytes()))
    }

    fn has_host(&self, host: &HeaderValue) -> bool {
        Authority::try_from(host.as_bytes()).is_ok_and(|host| {
            let matches = |allowed: &Authority| {
                allowed.host().eq_ignore_ascii_case(host.host())
                    && (allowed.port().is_none() || allowed.port() == host.port())
            };
            !host.as_str().contains('@') && self.hosts.iter().any(matches)
        })
    }
}

/// An origin as a browser writes it. Extensions and desktop shells have schemes of their own, as in
/// `chrome-extension://ID` and `tauri://localhost`. `null` is not accepted, since any page can send it.
fn parse_origin(text: &str) -> Option<String> {
    let scheme = text.parse::<Uri>().ok()?.scheme_str()?.to_ascii_lowercase();
    // What follows the scheme has the same form, whichever scheme it is.
    let uri = url::parse(&format!("http{}", &text[scheme.len()..])).ok()?;
    if uri.path() != "/" || text.contains('*') {
        return None;
    }
    let port = match (&*scheme, uri.port_u16()) {
        ("http", Some(80)) | ("https", Some(443)) | (_, None) => String::new(),
        (_, Some(port)) => format!(":{port}"),
    };
    Some(format!("{scheme}://{}{port}", uri.host()?))
}

fn is_loopback(origin: &HeaderValue) -> bool {
    let origin = origin.to_str().unwrap_or_default();
    url::parse(origin).is_ok_and(|uri| uri.host().is_some_and(url::is_loopback))
}

/// The answer to a browser's `OPTIONS`. It allows nothing until [`allow`] has named the origin.
pub(super) fn preflight(request: &HeaderMap, methods: &'static str) -> Response {
    let mut response = (
        StatusCode::NO_CONTENT,
        [
            (ACCESS_CONTROL_ALLOW_METHODS, methods),
            (ACCESS_CONTROL_MAX_AGE, "600"),
        ],
    )
        .into_response();
    // Every requested header is allowed, since `Mcp-Param-*` names cannot be listed in advance. That is
    // safe because only the headers on the allow-list are forwarded.
    if let Some(wanted) = request.get(ACCESS_CONTROL_REQUEST_HEADERS) {
        response
            .headers_mut()
            .insert(ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    response
}

pub(super) fn allow(origin: HeaderValue, response: &mut Response) {
    let headers = response.headers_mut();
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(
        ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("www-authenticate, mcp-session-id, mcp-protocol-version"),
    );
    headers.append(VARY, HeaderValue::from_static("origin"));
}
