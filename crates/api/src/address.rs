//! Where a request comes from.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::http::HeaderMap;

const FORWARDED_FOR: &str = "x-forwarded-for";

/// An extension of every request that came over the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClientAddress(pub IpAddr);

impl ClientAddress {
    /// Each proxy appends the address of its own client to `X-Forwarded-For`. So the header is read from its
    /// end, and only for as long as whoever wrote the entry is trusted.
    pub fn of(peer: IpAddr, headers: &HeaderMap, is_trusted: impl Fn(IpAddr) -> bool) -> Self {
        let lines = headers.get_all(FORWARDED_FOR).into_iter();
        let mut hops = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b',')).rev();
        let mut client = peer.to_canonical();
        while is_trusted(client)
            && let Some(earlier) = hops.next().and_then(parse)
        {
            client = earlier.to_canonical();
        }
        Self(client)
    }

    /// What limits are counted by. One IPv6 host commonly has a whole /64 to choose from.
    pub fn network(self) -> IpAddr {
        match self.0.to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & (u128::MAX << 64)).into(),
            ip @ IpAddr::V4(_) => ip,
        }
    }
}

/// Some proxies add the port.
fn parse(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_trusted_proxy_wrote_is_believed() {
        for (peer, lines, client) in [
            ("192.0.2.1", &["198.51.100.7"][..], "192.0.2.1"),
            ("127.0.0.1", &[], "127.0.0.1"),
            ("::ffff:127.0.0.1", &["198.51.100.7"], "198.51.100.7"),
            ("127.0.0.1", &["forgéd, 192.0.2.9, 198.51.100.7 ,127.0.0.2"], "198.51.100.7"),
            ("127.0.0.1", &["192.0.2.9", "[2001:db8::1]:443"], "2001:db8::1"),
            ("127.0.0.1", &["192.0.2.9, unknown"], "127.0.0.1"),
        ] {
            let value = |line: &str| axum::http::HeaderValue::from_bytes(line.as_bytes()).unwrap();
            let line = |line: &&str| (FORWARDED_FOR.parse().unwrap(), value(line));
            let headers = lines.iter().map(line).collect();
            let found = ClientAddress::of(peer.parse().unwrap(), &headers, |ip| ip.is_loopback());
            assert_eq!(found.0.to_string(), client, "{lines:?}");
        }
    }

    #[test]
    fn an_ipv6_host_is_counted_by_its_prefix() {
        let network = |ip: &str| ClientAddress(ip.parse().unwrap()).network().to_string();
        assert_eq!(network("2001:db8:0:1:2:3:4:5"), "2001:db8:0:1::");
        assert_eq!(network("::ffff:192.0.2.1"), "192.0.2.1");
    }
}
