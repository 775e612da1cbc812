//! Which headers are credentials, and which belong to the transport.

use heck::ToSnakeCase;
use http::HeaderName;
use throughline_base::header::canonical;
pub(crate) use throughline_base::header::is_credential;

pub(crate) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
pub(crate) const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
pub(crate) const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");

/// Whether the words of a header's name suggest a credential. They may be run together in any letter
/// case, as in `x-authtoken`.
pub(crate) fn looks_like_credential(header: &str) -> bool {
    const SECRET: [&str; 13] = [
        "accesskey",
        "auth",
        "authentication",
        "authkey",
        "authorization",
        "credential",
        "credentials",
        "jwt",
        "key",
        "passphrase",
        "password",
        "privatekey",
        "secretkey",
    ];
    // These name tokens and keys that a caller is meant to pass along or to make up.
    const HARMLESS: [&str; 9] = [
        "continuation",
        "idempotency",
        "next",
        "nextpage",
        "page",
        "pagination",
        "partition",
        "public",
        "sync",
    ];
    // A name with such an ending tells something about a credential, and is not one.
    const ENDINGS: [&str; 6] = ["_date", "_enabled", "_id", "_md5", "_provider", "_type"];
    let name = header.to_snake_case();
    let is_secret =
        |word: &str| SECRET.contains(&word) || word.ends_with("token") || word.ends_with("secret");
    let is_harmless = |word: &str| HARMLESS.contains(&word.trim_end_matches("token"));
    !ENDINGS.iter().any(|ending| name.ends_with(ending))
        && name.split('_').any(is_secret)
        && !name.split('_').any(is_harmless)
}

/// Whether a parameter asks an API to act as somebody else, or tells it who is calling.
pub(crate) fn changes_identity(name: &str, is_header: bool) -> bool {
    const SIGNS: [&str; 7] = [
        "sudo",
        "impersonat",
        "onbehalfof",
        "actas",
        "runas",
        "switchuser",
        "masquerade",
    ];
    // Proxies that sign users in pass on their name in headers such as `X-Remote-User`.
    const OF_PROXIES: [&str; 11] = [
        "callerid",
        "stripeaccount",
        "useremail",
        "userid",
        "remoteuser",
        "remoteemail",
        "remotegroup",
        "asuser",
        "authuser",
        "authenticateduser",
        "clientprincipal",
    ];
    let snake = name.to_snake_case();
    let words: Vec<_> = snake.split('_').collect();
    let has = |signs: &[&str]| {
        (0..words.len()).any(|first| {
            signs
                .iter()
                .any(|sign| words[first..].concat().starts_with(sign))
        })
    };
    match is_header {
        true => {
            has(&SIGNS)
                || has(&OF_PROXIES)
                || snake.contains("auth_user")
                || words.iter().any(|word| matches!(*word, "role" | "roles"))
                || looks_like_credential(name)
        }
        false => matches!(
            &*words.concat(),
            "sudo" | "asuser" | "impersonate" | "impersonateuser" | "switchuser"
        ),
    }
}

/// Whether a header differs from one request of a caller to the next, and says nothing of where it acts.
pub(crate) fn is_of_one_request(name: &HeaderName) -> bool {
    let canonical = canonical(name);
    [
        "trace",
        "b3",
        "baggage",
        "request-id",
        "correlation",
        "span",
        "x-datadog-",
    ]
    .iter()
    .any(|sign| canonical.contains(sign))
        || name == IDEMPOTENCY_KEY
        || is_client_address(name)
}

/// Whether a header is one in which proxies pass on the client's address.
pub(crate) fn is_client_address(name: &HeaderName) -> bool {
    let name = canonical(name);
    matches!(&*name, "forwarded" | "x-forwarded-for") || name.ends_with("-ip")
}

/// Whether a header describes one message or one hop, and so must never be copied to another.
pub(crate) fn is_framing(name: &HeaderName) -> bool {
    let name = canonical(name);
    matches!(
        &*name,
        "host"
            | "content-length"
            | "content-type"
            | "content-encoding"
            | "transfer-encoding"
            | "connection"
            | "keep-alive"
            | "proxy-connection"
            | "te"
            | "trailer"
            | "upgrade"
            | "expect"
            | "accept-encoding"
    ) || name.starts_with("mcp-")
        || name.starts_with("throughline-")
}

/// Whether a tool argument may never set this header, even if it is not a forwarded one.
pub(crate) fn is_protected(name: &HeaderName) -> bool {
    let canonical = canonical(name);
    is_credential(name)
        || is_framing(name)
        || canonical.starts_with("x-forwarded-")
        || matches!(
            &*canonical,
            "forwarded"
                | "x-real-ip"
                | "x-http-method-override"
                | "x-http-method"
                | "x-method-override"
                | "x-original-url"
                | "x-rewrite-url"
        )
}

pub(crate) fn are_alike(a: &HeaderName, b: &HeaderName) -> bool {
    canonical(a) == canonical(b)
}
