//! Bearer tokens and scopes, as OAuth writes them.

use http::{HeaderMap, header::AUTHORIZATION};

/// What a request has in `Authorization`.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "it holds a secret")]
pub enum Presented<'a> {
    /// It has no such header.
    Nothing,
    /// It has several, so a check of one says nothing about the others.
    Several,
    /// One Bearer token.
    Bearer(&'a str),
    /// One value of another scheme.
    Other,
}

/// Reads a request's `Authorization`.
#[must_use]
pub fn presented(headers: &HeaderMap) -> Presented<'_> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    match (values.next(), values.next()) {
        (None, _) => Presented::Nothing,
        (Some(_), Some(_)) => Presented::Several,
        (Some(value), None) => match value.to_str().ok().and_then(|text| text.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                Presented::Bearer(token.trim())
            }
            _ => Presented::Other,
        },
    }
}

/// Fails if one of these cannot be a scope (RFC 6749, section 3.3).
pub fn check_scopes(scopes: &[String]) -> Result<(), String> {
    let is_allowed = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '\\');
    match (scopes.iter()).find(|scope| scope.is_empty() || !scope.chars().all(is_allowed)) {
        Some(scope) => Err(format!(
            "`{scope}` is not a scope; give each by itself, with no space or quote"
        )),
        None => Ok(()),
    }
}
