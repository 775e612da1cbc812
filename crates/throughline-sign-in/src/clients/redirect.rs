//! Which addresses may receive a code.

use url::Url;

use crate::base::web::secure_url;

const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
const MOST_BYTES: usize = 512;

/// MCP allows HTTPS and loopback. The text must be plain enough that every browser reads the same host in it.
pub(crate) fn parse(text: &str) -> Option<Url> {
    let is_plain = text.len() <= MOST_BYTES
        && (text.starts_with("https://") || around_loopback_port(text).is_some())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    secure_url(text).filter(|_| is_plain)
}

/// Whether the two are the same text. A native client gets its port when it starts, so on loopback
/// that may differ (RFC 8252, section 7.3).
pub(crate) fn matches(registered: &str, asked: &str) -> bool {
    registered == asked
        || around_loopback_port(registered)
            .is_some_and(|rest| around_loopback_port(asked) == Some(rest))
}

/// The host of a plain HTTP address on loopback, and what follows its port.
fn around_loopback_port(text: &str) -> Option<(&'static str, &str)> {
    let text = text.strip_prefix("http://")?;
    let (host, rest) = LOOPBACK_HOSTS
        .into_iter()
        .find_map(|host| Some((host, text.strip_prefix(host)?)))?;
    let rest = match rest.strip_prefix(':') {
        Some(port) => port.trim_start_matches(|c: char| c.is_ascii_digit()),
        None => rest,
    };
    (rest.is_empty() || rest.starts_with(['/', '?'])).then_some((host, rest))
}
