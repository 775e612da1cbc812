//! Addresses that the settings give.

use url::{ParseError, Url};

/// Whether this is meant as a web address, even a faulty one, and not as the name of a file.
pub(crate) fn is_url(place: &str) -> bool {
    let scheme = place
        .split_once("://")
        .map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https"))
}

pub(crate) fn parse_url(text: &str, what: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => Err(format!(
            "{what} cannot hold a password; give credentials with --header-env"
        )),
        Ok(url) if is_url(text) => Ok(url),
        Err(ParseError::InvalidPort) => Err(format!("{what} has an invalid port")),
        _ => Err(format!("{what} is not an http:// or https:// address")),
    }
}
