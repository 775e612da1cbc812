//! Asks Linux whose a TCP socket is, with the messages of `linux/inet_diag.h`. `/proc/net/tcp` tells
//! that too, but each reading of it takes milliseconds.

use std::{
    net::{IpAddr, SocketAddr},
    os::fd::OwnedFd,
};

use rustix::{
    io,
    net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink},
};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const IPPROTO_TCP: u8 = 6;
const TCP_LISTEN: u8 = 10;
const REQUEST_BYTES: u32 = 72;

pub(crate) struct Sockets(OwnedFd);

/// A netlink header and an `inet_diag_msg`.
pub(crate) struct Description([u8; 88]);

impl Sockets {
    pub(crate) fn open() -> io::Result<Self> {
        let (family, kind) = (AddressFamily::NETLINK, SocketType::DGRAM);
        net::socket_with(family, kind, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG)).map(Self)
    }

    pub(crate) fn describe(&self, local: SocketAddr, remote: SocketAddr) -> Option<Description> {
        let octets = |address: SocketAddr| match address.ip().to_canonical() {
            IpAddr::V4(address) => [&address.octets()[..], &[0; 12]].concat(),
            IpAddr::V6(address) => address.octets().to_vec(),
        };
        let family = match local.ip().to_canonical() {
            IpAddr::V4(_) => AddressFamily::INET,
            IpAddr::V6(_) => AddressFamily::INET6,
        };
        let (sequence_and_port, all_states, any_interface, no_cookie) =
            ([0; 8], [0xff; 4], [0; 4], [0xff; 8]);
        let request: [&[u8]; _] = [
            &REQUEST_BYTES.to_ne_bytes(),
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &NLM_F_REQUEST.to_ne_bytes(),
            &sequence_and_port,
            &[family.as_raw() as u8, IPPROTO_TCP, 0, 0],
            &all_states,
            &local.port().to_be_bytes(),
            &remote.port().to_be_bytes(),
            &octets(local),
            &octets(remote),
            &any_interface,
            &no_cookie,
        ];
        net::send(&self.0, &request.concat(), SendFlags::DONTWAIT).ok()?;
        // The kernel has answered by the time that `send` returns.
        let mut answer = [0; _];
        let (length, _) = net::recv(&self.0, &mut answer, RecvFlags::DONTWAIT).ok()?;
        let is_found = length == answer.len() && answer[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes();
        is_found.then_some(Description(answer))
    }
}

impl Description {
    /// A socket that has been closed has no inode, and is described as root's. For one that is gone,
    /// the kernel describes whatever listens on its port.
    pub(crate) fn user(&self) -> Option<u32> {
        let (state, &[.., user, inode]) = (self.0[17], self.0.as_chunks().0) else {
            return None;
        };
        (state != TCP_LISTEN && inode != [0; 4]).then_some(u32::from_ne_bytes(user))
    }
}

#[test]
fn a_socket_has_a_user_only_while_it_is_connected() {
    use std::net::{TcpListener, TcpStream};

    let sockets = Sockets::open().unwrap();
    let user = |local, remote| sockets.describe(local, remote)?.user();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = listener.local_addr().unwrap();
    let stream = TcpStream::connect(server).unwrap();
    let client = stream.local_addr().unwrap();

    assert_eq!(
        user(client, server),
        Some(rustix::process::geteuid().as_raw())
    );
    assert_eq!(user(server, "127.0.0.1:1".parse().unwrap()), None);
    drop(stream);
    assert_eq!(user(client, server), None);
}
