//! What a header's name says about it.

use http::HeaderName;

/// The name with `-` for `_`. Servers behind CGI-style gateways read both spellings alike.
#[must_use]
pub fn canonical(name: &HeaderName) -> String {
    name.as_str().replace('_', "-")
}

/// Whether a header commonly says who the caller is.
#[must_use]
pub fn is_credential(name: &HeaderName) -> bool {
    let name = canonical(name);
    matches!(
        &*name,
        "authorization"
            | "proxy-authorization"
            | "cookie"
            | "x-auth-token"
            | "x-access-token"
            | "x-user"
    ) || name.ends_with("api-key")
        || name.ends_with("apikey")
        || name.starts_with("x-user-")
}
