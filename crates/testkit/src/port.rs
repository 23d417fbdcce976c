//! Loopback ports that no other test, in this process or another, and no outgoing connection can take.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, fs};

use tokio::net::TcpSocket;

const LOWEST: u16 = 10_000;
/// The ports just above a reserved one go with it, since the demo gives those to its servers.
const STRIDE: usize = 8;

/// A TCP port that is free to listen on, and stays reserved across restarts of its listener.
#[derive(Debug)]
pub struct Port {
    /// The UDP port of the same number is the reservation: the kernel gives it to one holder only.
    claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        // Going round keeps a port that was just given up from being dialled by its last test's agents.
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let ports = (LOWEST..first_ephemeral() - STRIDE as u16).step_by(STRIDE);
        let (count, origin) = (ports.len(), std::process::id() as usize * 397);
        let next = || ports.clone().nth((origin + TURN.fetch_add(1, Ordering::Relaxed)) % count);
        std::iter::from_fn(next).take(count).find_map(Self::claim).expect("no port is free")
    }

    fn claim(port: u16) -> Option<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let claim = UdpSocket::bind(address).ok()?;
        // The probe does not listen, so a copy of it in a half-started child is in nobody's way.
        let probe = TcpSocket::new_v4().unwrap();
        probe.set_reuseaddr(true).unwrap();
        probe.bind(address).ok().map(|()| Self { claim })
    }

    pub fn address(&self) -> SocketAddr {
        self.claim.local_addr().unwrap()
    }

    pub fn number(&self) -> u16 {
        self.address().port()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number().fmt(f)
    }
}

/// Where the ports begin that the kernel hands to outgoing connections.
fn first_ephemeral() -> u16 {
    let range = fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
    let first = range.split_whitespace().next().and_then(|port| port.parse().ok());
    first.filter(|first| *first > LOWEST + 1_000).unwrap_or(32_768)
}
