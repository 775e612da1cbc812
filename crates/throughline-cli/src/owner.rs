//! With neither a gate nor `allow_anonymous`, the program serves only the person who runs it. Loopback
//! alone does not ensure that, since a proxy and the machine's other users can connect there too.

use std::net::{IpAddr, SocketAddr};

use axum::response::{IntoResponse, Response};
use http::{
    Request, StatusCode,
    header::{FORWARDED, HOST},
    uri::Authority,
};
use tokio::net::TcpStream;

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
    pub(crate) async fn of(stream: &TcpStream, matters: bool) -> Self {
        match (matters, stream.peer_addr(), stream.local_addr()) {
            (false, ..) => Self::Unasked,
            (_, Ok(peer), Ok(own)) => {
                let is_owner = tokio::task::spawn_blocking(move || is_owner(peer, own)).await;
                if is_owner.unwrap_or(false) {
                    Self::Owner
                } else {
                    Self::Other
                }
            }
            _ => Self::Other,
        }
    }

    pub(crate) fn refusal<B>(self, request: &Request<B>) -> Option<Response> {
        let headers = request.headers();
        let is_local = |host: &http::HeaderValue| host.to_str().is_ok_and(is_loopback_host);
        let cause = match self {
            _ if request.uri().path() == "/health" => return None,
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

pub(crate) fn is_loopback_host(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority
            .host()
            .trim_matches(['[', ']'])
            .to_ascii_lowercase();
        let is_name = name == "localhost" || name.ends_with(".localhost");
        !host.contains('@')
            && (is_name
                || name
                    .parse()
                    .is_ok_and(|address: IpAddr| address.is_loopback()))
    })
}

#[cfg(not(target_os = "linux"))]
fn is_owner(_: SocketAddr, _: SocketAddr) -> bool {
    true
}

/// Linux lists each socket with its user. An IPv6 socket can connect to an IPv4 address, so both lists count.
#[cfg(target_os = "linux")]
fn is_owner(peer: SocketAddr, own: SocketAddr) -> bool {
    use std::{fs, os::unix::fs::MetadataExt};

    let mut lists = Vec::new();
    for path in ["/proc/net/tcp", "/proc/net/tcp6"] {
        lists.extend(fs::read_to_string(path).ok());
        let user = |from, to| lists.iter().find_map(|list| user_of(list, from, to));
        if let Some(other) = user(peer, own) {
            let own_user = user(own, peer).or_else(|| Some(fs::metadata("/proc/self").ok()?.uid()));
            return other == 0 || Some(other) == own_user;
        }
    }
    // Some sandboxes list no sockets, not even the program's own.
    lists.iter().all(|list| list.lines().count() <= 1)
}

#[cfg(target_os = "linux")]
fn user_of(list: &str, from: SocketAddr, to: SocketAddr) -> Option<u32> {
    // An address is written as words of 32 bits in the machine's own order, and then its port.
    let is_address = |text: &str, wanted: SocketAddr| {
        let octets = match wanted.ip().to_canonical() {
            IpAddr::V4(address) if text.len() < 32 => address.octets().to_vec(),
            IpAddr::V4(address) => address.to_ipv6_mapped().octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        };
        let words = octets
            .as_chunks()
            .0
            .iter()
            .map(|word| format!("{:08X}", u32::from_ne_bytes(*word)));
        text == format!("{}:{:04X}", words.collect::<String>(), wanted.port())
    };
    let port = format!(":{:04X} ", from.port());
    list.lines()
        .filter(|line| line.contains(&port))
        .find_map(|line| {
            let [_, local, remote, _, _, _, _, user, _, inode, ..] =
                line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            // A socket that has been closed has no inode, and is listed as root's.
            let is_it = inode != "0" && is_address(local, from) && is_address(remote, to);
            user.parse().ok().filter(|_| is_it)
        })
}

#[cfg(all(test, target_os = "linux", target_endian = "little"))]
mod tests {
    use super::user_of;

    #[test]
    fn a_socket_is_known_by_both_addresses_until_it_is_closed() {
        let line = |user, inode| {
            format!(
                "1: 0100007F:C350 0100007F:223D 01 00000000:00000000 00:00000000 00000000 {user} 0 {inode} 1"
            )
        };
        let [client, server] =
            ["127.0.0.1:50000", "127.0.0.1:8765"].map(|text| text.parse().unwrap());
        assert_eq!(user_of(&line(1001, 77), client, server), Some(1001));
        assert_eq!(user_of(&line(1001, 77), server, client), None);
        assert_eq!(user_of(&line(0, 0), client, server), None);
    }
}
