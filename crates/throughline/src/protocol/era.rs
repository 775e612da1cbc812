//! Works out a request's era and revision, and checks what 2026-07-28 requires of every request.

use std::borrow::Cow;

use http::{HeaderMap, HeaderName};
use serde_json::json;

use super::mirrored;
use crate::{
    json::{self, Type},
    server::{CAPABILITIES_KEY, Code, Context, Era, Fault, LEGACY, MODERN, Message, REVISIONS},
};

static VERSION_HEADER: HeaderName = HeaderName::from_static("mcp-protocol-version");
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

pub(crate) fn of(message: &Message<'_>, headers: Option<&HeaderMap>) -> Era {
    let is_modern = message.meta(VERSION_KEY).is_some()
        || message.method == "server/discover"
        || headers.is_some_and(names_modern_revision);
    if is_modern { Era::Modern } else { Era::Legacy }
}

pub(crate) fn names_modern_revision(headers: &HeaderMap) -> bool {
    headers
        .get_all(&VERSION_HEADER)
        .iter()
        .any(|version| !LEGACY.iter().any(|legacy| version == legacy))
}

/// The revision that a request names, if any.
pub(super) fn revision<'a>(
    message: &Message<'a>,
    headers: Option<&'a HeaderMap>,
) -> Option<Cow<'a, str>> {
    let in_header = || headers?.get(&VERSION_HEADER);
    let declared = message.meta(VERSION_KEY).and_then(json::string);
    declared.or_else(|| Some(String::from_utf8_lossy(in_header()?.as_bytes())))
}

pub(crate) fn check_modern(message: &Message<'_>, context: &Context) -> Result<(), Fault> {
    let headers = context.headers();
    let declared = message.meta(VERSION_KEY).and_then(json::string);
    if let (Some(headers), Some(declared)) = (headers, &declared) {
        mirrored::check(headers, &VERSION_HEADER, Some(declared), false)?;
    }
    if declared.as_deref() != Some(MODERN) {
        check_revision(message, headers)?;
    }
    let lacks = |key, kind| {
        let message = format!("`_meta` must have `{key}`, as {kind}");
        Fault::bad_request(Code::InvalidParams, message)
    };
    if declared.is_none() {
        return Err(lacks(VERSION_KEY, "a string"));
    }
    if message.meta(CAPABILITIES_KEY).map(Type::of) != Some(Type::Object) {
        return Err(lacks(CAPABILITIES_KEY, "an object"));
    }
    headers.map_or(Ok(()), |headers| {
        mirrored::check_all(message, headers, context)
    })
}

pub(super) fn check_revision(
    message: &Message<'_>,
    headers: Option<&HeaderMap>,
) -> Result<(), Fault> {
    match revision(message, headers) {
        Some(requested) if !REVISIONS.contains(&&*requested) => {
            let data = json!({ "supported": REVISIONS, "requested": json::excerpt(&requested) });
            Err(Fault {
                data: Some(data.to_string()),
                ..Fault::bad_request(Code::UnsupportedVersion, "Unsupported protocol version")
            })
        }
        _ => Ok(()),
    }
}
