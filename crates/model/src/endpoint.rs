//! Where agents dial to reach one server.

use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::words::excerpt;

/// An address, port or endpoint that cannot be dialled.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BadEndpoint {
    #[error(
        "{0:?} is not a valid address: give a host name or an IP address, with no scheme or port"
    )]
    Address(String),
    #[error("{0} is not an address that agents can dial: give this host's own name or IP address")]
    Unspecified(IpAddr),
    #[error("{0} is not a valid port: use 1 to 65535")]
    Port(String),
    #[error("{0:?} is not of the form address:port/securePort")]
    Form(String),
}

/// A host name in lower case, or an IP address.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Address(String);

impl Address {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn with_port(&self, port: u16) -> String {
        match self.as_str() {
            v6 if v6.contains(':') => format!("[{v6}]:{port}"),
            host => format!("{host}:{port}"),
        }
    }

    /// Whether it leads every host to itself.
    pub fn is_loopback(&self) -> bool {
        self.0 == "localhost" || self.0.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }
}

impl FromStr for Address {
    type Err = BadEndpoint;

    fn from_str(given: &str) -> Result<Self, BadEndpoint> {
        let bare = given.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(given);
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|b| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_'))
        };
        // Digits and dots alone are a mistyped IP address, not a host name.
        let is_host_name = given.len() <= 253
            && given.split('.').all(is_label)
            && !given.bytes().all(|b| b.is_ascii_digit() || b == b'.');
        match bare.parse::<IpAddr>() {
            Ok(ip) if ip.is_unspecified() => Err(BadEndpoint::Unspecified(ip)),
            Ok(ip) => Ok(Self(ip.to_string())),
            Err(_) if is_host_name => Ok(Self(given.to_ascii_lowercase())),
            Err(_) => Err(BadEndpoint::Address(excerpt(given, 80))),
        }
    }
}

impl TryFrom<String> for Address {
    type Error = BadEndpoint;

    fn try_from(address: String) -> Result<Self, BadEndpoint> {
        address.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A TCP port that is on.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(try_from = "i64")]
#[schema(value_type = u16)]
pub struct Port(NonZeroU16);

impl Port {
    pub const fn get(self) -> u16 {
        self.0.get()
    }
}

impl TryFrom<i64> for Port {
    type Error = BadEndpoint;

    fn try_from(port: i64) -> Result<Self, BadEndpoint> {
        let valid = u16::try_from(port).ok().and_then(NonZeroU16::new);
        valid.map(Self).ok_or_else(|| BadEndpoint::Port(port.to_string()))
    }
}

impl FromStr for Port {
    type Err = BadEndpoint;

    fn from_str(port: &str) -> Result<Self, BadEndpoint> {
        port.parse().map(Self).map_err(|_| BadEndpoint::Port(format!("{:?}", excerpt(port, 20))))
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The address and ports that agents dial to reach one server.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Endpoint {
    pub address: Address,
    pub port: Port,
    /// The TLS port; 0 while it is off.
    pub secure_port: u16,
}

impl Endpoint {
    /// `address:port`, as it stands in a URL.
    pub fn authority(&self) -> String {
        self.address.with_port(self.port.get())
    }

    pub fn is_secure(&self) -> bool {
        self.secure_port != 0
    }

    /// The address with the port that is dialled: the secure one, if that is on.
    pub fn dialled(&self) -> String {
        self.address.with_port(if self.is_secure() { self.secure_port } else { self.port.get() })
    }

    /// The root of the server, over TLS if it has that.
    pub fn url(&self) -> String {
        self.url_with(self.is_secure())
    }

    /// The root of the server, with TLS or without.
    pub fn url_with(&self, tls: bool) -> String {
        match tls {
            true => format!("https://{}", self.address.with_port(self.secure_port)),
            false => format!("http://{}", self.authority()),
        }
    }

    /// The same server at `HOST` or `HOST:PORT`, where the port stands for the one that is dialled.
    pub fn reached_at(&self, given: &str) -> Result<Self, BadEndpoint> {
        let (address, port) = match (given.parse::<Address>(), given.rsplit_once(':')) {
            (Err(_), Some((address, port))) if !given.contains('/') => {
                (address, port.parse::<Port>()?)
            }
            (address, _) => return Ok(Self { address: address?, ..self.clone() }),
        };
        let secure_port = if self.is_secure() { port.get() } else { 0 };
        Ok(Self { address: address.parse()?, port, secure_port })
    }

    /// Whether the two would answer on one socket.
    pub fn collides_with(&self, other: &Self) -> bool {
        let theirs = [other.port.get(), other.secure_port];
        self.address == other.address
            && [self.port.get(), self.secure_port]
                .iter()
                .any(|port| *port != 0 && theirs.contains(port))
    }
}

/// `address:port/securePort`, a line of `failover-list.dat`.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}/{}", self.authority(), self.secure_port))
    }
}

impl FromStr for Endpoint {
    type Err = BadEndpoint;

    fn from_str(line: &str) -> Result<Self, BadEndpoint> {
        let malformed = || BadEndpoint::Form(excerpt(line, 80));
        let (address, ports) = line.rsplit_once(':').ok_or_else(malformed)?;
        let (port, secure_port) = ports.split_once('/').unwrap_or((ports, "0"));
        Ok(Self {
            address: address.parse()?,
            // With only the secure port on, nothing dials the other.
            port: if port == "0" { secure_port } else { port }.parse()?,
            secure_port: secure_port.parse().map_err(|_| malformed())?,
        })
    }
}

/// Reads a URL that a check or a notification can use. The fault reads on from the name of what holds it.
pub fn web_url(text: &str) -> Result<url::Url, &'static str> {
    match url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        None => Err("must be a URL that starts with http:// or https://"),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("must hold no user or password")
        }
        Some(url) => Ok(url),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_reads_back_as_written() {
        for line in ["east-1.example.com:7080/7443", "127.0.0.1:80/0", "[::1]:7080/0"] {
            assert_eq!(line.parse::<Endpoint>().unwrap().to_string(), line);
        }
    }

    #[test]
    fn what_cannot_be_dialled_is_refused() {
        for address in ["", "http://a", "a:7080", "a b", "127.0.0.256", "0.0.0.0", "::", "a..b"] {
            assert!(address.parse::<Address>().is_err(), "{address}");
        }
        for port in [0, -1, 65_536] {
            assert!(Port::try_from(port).unwrap_err().to_string().contains("1 to 65535"));
        }
    }

    #[test]
    fn a_second_address_keeps_the_scheme_and_may_have_its_own_port() {
        let url = |first: &str, second| {
            Ok::<_, BadEndpoint>(first.parse::<Endpoint>()?.reached_at(second)?.url())
        };
        assert_eq!(url("a:1/2", "b").unwrap(), "https://b:2");
        assert_eq!(url("a:1/2", "b:3").unwrap(), "https://b:3");
        assert_eq!(url("a:1/0", "[2001:db8::1]:3").unwrap(), "http://[2001:db8::1]:3");
        assert_eq!(url("a:1/0", "2001:db8::1").unwrap(), "http://[2001:db8::1]:1");
        assert!(["https://b:3", "b:0", "b:", ""].iter().all(|bad| url("a:1/2", bad).is_err()));
    }

    #[test]
    fn ports_that_are_off_never_collide() {
        let collide =
            |a: &str, b: &str| a.parse::<Endpoint>().unwrap().collides_with(&b.parse().unwrap());
        assert!(collide("a:1/0", "A:1/0"));
        assert!(collide("a:1/2", "a:2/0"));
        assert!(!collide("a:1/0", "a:2/0"));
        assert!(!collide("a:1/0", "b:1/0"));
    }
}
