//! With neither a gate nor `allow_anonymous`, the program serves only the person who runs it. Loopback
//! alone does not ensure that, since a proxy and the machine's other users can connect there too.

use std::net::SocketAddr;

use axum::response::{IntoResponse, Response};
use http::{
    Request, StatusCode,
    header::{FORWARDED, HOST},
};
#[cfg(target_os = "linux")]
use rustix::io::Errno;
use tokio::net::TcpStream;

#[cfg(target_os = "linux")]
use super::sockets::Sockets;
use crate::settings::is_loopback_host;

const ADVICE: &str = "This server has no gate, so it serves only the person who runs it. To serve others, give it `[gate]` or `[sign_in]`, or open every tool to all with `allow_anonymous = true`.";

/// Who is at the other end of a connection.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Peer {
    /// The program's own user or root, or anyone where the system cannot tell.
    Owner,
    Other,
    /// It did not matter when the connection began.
    Unasked,
}

impl Peer {
    pub(crate) fn of(stream: &TcpStream, matters: bool) -> Self {
        match (matters, stream.peer_addr(), stream.local_addr()) {
            (false, ..) => Self::Unasked,
            (_, Ok(peer), Ok(own)) if is_owner(peer, own) => Self::Owner,
            _ => Self::Other,
        }
    }

    pub(crate) fn refusal<B>(self, request: &Request<B>) -> Option<Response> {
        let headers = request.headers();
        let is_local = |host: &http::HeaderValue| host.to_str().is_ok_and(is_loopback_host);
        let cause = match self {
            _ if matches!(request.uri().path(), "/health" | "/ready") => return None,
            Self::Other => "The connection is that of another user of this machine.",
            Self::Unasked => {
                "The settings have changed since this connection began; connect again."
            }
            _ if !headers.get(HOST).is_none_or(is_local) => {
                "The request's `Host` is not a loopback one."
            }
            _ if headers
                .keys()
                .any(|name| name == FORWARDED || name.as_str().starts_with("x-forwarded-")) =>
            {
                "The request has come through a proxy."
            }
            Self::Owner => return None,
        };
        Some(
            (
                StatusCode::FORBIDDEN,
                [("connection", "close")],
                format!("{cause} {ADVICE}"),
            )
                .into_response(),
        )
    }
}

#[cfg(not(target_os = "linux"))]
fn is_owner(_: SocketAddr, _: SocketAddr) -> bool {
    true
}

#[cfg(target_os = "linux")]
fn is_owner(peer: SocketAddr, own: SocketAddr) -> bool {
    static WARNING: std::sync::Once = std::sync::Once::new();

    let sockets = match Sockets::open() {
        Ok(sockets) => Some(sockets),
        // Anyone can use up the program's files, and must not get in by that.
        Err(Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM) => return false,
        Err(_) => None,
    };
    // Some sandboxes tell nothing, not even about the program's own socket.
    let answering = sockets.filter(|sockets| sockets.describe(own, peer).is_some());
    let Some(sockets) = answering else {
        WARNING.call_once(|| tracing::warn!("this system does not tell whose a connection is, so every user of the machine can call; if it has others, add `[gate]`"));
        return true;
    };
    let user = sockets.describe(peer, own).and_then(|socket| socket.user());
    user.is_some_and(|user| user == 0 || user == rustix::process::geteuid().as_raw())
}
