//! What an IP address says about a sender.

use std::{
    net::{IpAddr, SocketAddr},
    sync::LazyLock,
};

use http::HeaderMap;
use ipnet::IpNet;

/// Everything else in IPv6 is special too. That includes the forms that hold an IPv4 address, such
/// as `::ffff:0:0/96` and NAT64's.
const GLOBAL: [&str; 2] = ["0.0.0.0/0", "2000::/3"];

const SPECIAL: [&str; 19] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    // Azure's hosts answer their virtual machines here, although the address looks public.
    "168.63.129.16/32",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

/// Whether it is on the public internet, by IANA's registries of special-purpose addresses.
#[must_use]
pub fn is_public(address: IpAddr) -> bool {
    static NETWORKS: LazyLock<[Vec<IpNet>; 2]> = LazyLock::new(|| {
        let parse = |text: &&str| text.parse().expect("the lists hold networks");
        [&GLOBAL[..], &SPECIAL[..]].map(|list| list.iter().map(parse).collect())
    });
    let is_in = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
    let [global, special] = &*NETWORKS;
    is_in(global) && !is_in(special)
}

/// What a limit counts by. One subscriber can use every address of an IPv6 /64.
#[must_use]
pub fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => IpAddr::V6((address.to_bits() >> 64 << 64).into()),
        IpAddr::V4(_) => address,
    }
}

/// The subscriber of the nearest public address on a request's way here. Private ones are taken for our
/// own proxies, behind which one stranger would otherwise spend everybody's allowance.
#[must_use]
pub fn sender(peer: Option<IpAddr>, headers: &HeaderMap) -> Option<IpAddr> {
    let lists = headers.get_all("x-forwarded-for").iter().rev();
    let entries = lists.flat_map(|list| list.to_str().unwrap_or_default().rsplit(','));
    let forwarded = entries.map(str::trim).map_while(|entry| {
        let with_port = || entry.parse::<SocketAddr>().ok().map(|address| address.ip());
        entry.parse().ok().or_else(with_port)
    });
    let mut sender = None;
    for address in peer.into_iter().chain(forwarded) {
        sender = Some(address.to_canonical());
        if sender.is_some_and(is_public) {
            break;
        }
    }
    sender.map(subscriber)
}
