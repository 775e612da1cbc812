//! Addresses from the settings, and which of them are safe from the network.

use std::net::IpAddr;

use http::Uri;

/// Parses a URL from the configuration. It must have `http` or `https`, a host, and at most a path.
pub fn parse(text: &str) -> Result<Uri, String> {
    if text.contains('@') {
        // The text may hold a password, so it is not repeated.
        return Err("a URL cannot hold `@` or a user name; send credentials in a header".into());
    }
    let is_plain = |uri: &Uri| {
        let host = uri.host().unwrap_or_default();
        let has_bad_port =
            uri.port().is_none() && uri.authority().is_some_and(|authority| authority != host);
        matches!(uri.scheme_str(), Some("http" | "https")) && !host.is_empty() && !has_bad_port
    };
    let uri = text.parse().ok().filter(is_plain);
    let uri = uri.filter(|_| !text.contains(['?', '#', '"', '\\']));
    uri.ok_or_else(|| {
        format!(
            "`{text}` is not a URL such as `https://api.example.com`, with no query or fragment"
        )
    })
}

/// Whether the text is meant as a web address, even a faulty one, and not as the name of a file.
#[must_use]
pub fn is_web(text: &str) -> bool {
    let scheme = text
        .split_once("://")
        .map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https"))
}

/// Parses a web address that has no user name. `name` is what the error calls it. The error never repeats
/// the text, which may hold a password.
#[cfg(feature = "client")]
pub fn web(name: &str, text: &str) -> Result<url::Url, String> {
    match url::Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => Err(format!(
            "{name} cannot hold a password; give credentials in a header"
        )),
        Ok(url) if is_web(text) => Ok(url),
        Err(url::ParseError::InvalidPort) => Err(format!("{name} has an invalid port")),
        _ => Err(format!("{name} is not an http:// or https:// address")),
    }
}

/// Whether a URL's host is this machine. Names under `localhost` are too (RFC 6761, section 6.3).
#[must_use]
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    let top_label = host.rsplit('.').next().unwrap_or_default();
    top_label.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|ip| ip.to_canonical().is_loopback())
}

/// Whether nobody on the network can read or alter what is sent there.
#[cfg(feature = "client")]
#[must_use]
pub fn is_secure(url: &url::Url) -> bool {
    // Some resolvers send a name under `localhost` to the network, so that is not enough here.
    let is_local = |host: &str| is_loopback(host) && !host.ends_with(".localhost");
    url.scheme() == "https" || (url.scheme() == "http" && url.host_str().is_some_and(is_local))
}

/// Parses a URL that [is secure](is_secure), and has no user name and no fragment. `name` is what the
/// error calls it.
#[cfg(feature = "client")]
pub fn secure(name: &str, text: &str) -> Result<url::Url, String> {
    let url = web(name, text)
        .ok()
        .filter(|url| is_secure(url) && url.fragment().is_none());
    url.ok_or_else(|| {
        format!(
            "`{name}` must use https://, unless it is on loopback, and have no password or fragment"
        )
    })
}
