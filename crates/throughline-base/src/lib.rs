//! What Throughline's library, its sign-in bridge and its program share. Nothing here knows of MCP.
//!
//! Applications use those crates, and need not depend on this one.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `allowance` | A limit on how often each of many callers may do something |
//! | `client` | The HTTP client, and bounded downloads |
//! | `oauth` | An issuer's metadata, and requests to a token endpoint |
//! | `seal` | Authenticated encryption |
//! | `unpack` | The reading of compressed bodies |

pub mod address;
#[cfg(feature = "allowance")]
mod allowance;
pub mod claims;
#[cfg(feature = "client")]
pub mod client;
pub mod header;
mod network;
#[cfg(feature = "oauth")]
pub mod oauth;
mod quiet;
#[cfg(feature = "seal")]
pub mod seal;
pub mod token;
#[cfg(feature = "unpack")]
mod unpack;
pub mod url;

use std::{error::Error, iter};

use http::{HeaderMap, StatusCode, header::RETRY_AFTER};

#[cfg(feature = "allowance")]
pub use allowance::Allowances;
pub use network::{ClientCert, Network};
pub use quiet::OnceAMinute;
#[cfg(feature = "unpack")]
pub use unpack::unpacked;

/// An error's message, followed by those of its causes.
#[must_use]
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let causes = iter::successors(Some(error), |&error| error.source());
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    causes.join(": ")
}

/// Whether an answer says that its server is in trouble or busy, and so says nothing about the request.
/// GitHub reports its rate limits with 403.
#[must_use]
pub fn is_trouble(status: StatusCode, headers: &HeaderMap) -> bool {
    let is_limited = || {
        headers.contains_key(RETRY_AFTER)
            || headers
                .get("x-ratelimit-remaining")
                .is_some_and(|left| left == "0")
    };
    status.is_server_error()
        || matches!(
            status,
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS
        )
        || (status == StatusCode::FORBIDDEN && is_limited())
}
