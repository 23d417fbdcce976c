//! A server's two ports: plain HTTP, and TLS.

mod certificates;
mod connections;
mod secure;
mod socket;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use futures::future::OptionFuture;
use ipnet::IpNet;
use roost_api::ConnectionLimiter;
use roost_cloud::Cloud;
use roost_model::{Address, Endpoint, Port};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::certificates::{Certificates, Files};
use self::connections::PortServer;
use self::secure::Handshakes;
use crate::process;

#[derive(Debug, clap::Args)]
#[group(id = "listening")]
pub struct Args {
    /// The port of console, API and agents in plain HTTP
    #[arg(long, default_value = "7080")]
    port: Port,
    /// The port of the same over TLS, which agents then use [default: none]
    #[arg(long, value_name = "PORT")]
    secure_port: Option<Port>,
    /// The IP address to listen on
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// What agents are told to dial [default: the bound address, or this host's name if that is any]
    ///
    /// It must lead to this one server, and never to a load balancer. An endpoint that you edit in the console
    /// holds until --address or --port changes.
    #[arg(long, value_name = "HOST")]
    address: Option<Address>,
    /// A second address for this server, such as a public one in front of NAT; each agent uses the one that it can
    /// reach
    ///
    /// An agent dials the first address, and also the second if the first fails or has not answered within 250 ms.
    /// The server does not start if the second address is its own first, or belongs to another server. The cloud's
    /// own certificate names both addresses, and one in --tls-cert must too. Agents of release 0.1.0 use only the
    /// first.
    #[arg(long, value_name = "HOST[:PORT]")]
    second_address: Option<String>,
    /// Serve plain HTTP on a --bind that is not loopback; otherwise that port stays on loopback
    #[arg(long)]
    allow_plain_http: bool,
    /// A PEM chain, read again when it changes [default: one from the cloud's own authority]
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The PEM key of that certificate
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// A further name by which browsers reach the console, such as a load balancer's; repeat the flag for more
    #[arg(long = "console-host", value_name = "HOST")]
    pub console_hosts: Vec<Address>,
    /// The address or network of a proxy whose X-Forwarded-For gives the client's address; repeat the flag for more
    #[arg(long = "trusted-proxy", value_name = "CIDR", value_parser = network)]
    trusted_proxies: Vec<IpNet>,
}

fn network(given: &str) -> Result<IpNet> {
    let network = given.parse().or_else(|_| given.parse::<IpAddr>().map(IpNet::from));
    network.ok().context("give an IP address or a network, such as 10.0.0.5 or 10.0.0.0/24")
}

/// Ports that are taken, and not yet served.
pub struct Ports {
    plain: TcpListener,
    secure: Option<TcpListener>,
    files: Option<Files>,
    trusted_proxies: Vec<IpNet>,
}

impl Args {
    pub fn endpoint(&self) -> Result<Endpoint> {
        let address = match &self.address {
            Some(address) => address.clone(),
            None if self.bind.is_unspecified() => {
                process::host_name().parse().context("give --address")?
            }
            None => self.bind.to_string().parse()?,
        };
        Ok(Endpoint {
            address,
            port: self.port,
            secure_port: self.secure_port.map_or(0, Port::get),
        })
    }

    pub fn second_endpoint(&self) -> Result<Option<Endpoint>> {
        let Some(given) = &self.second_address else { return Ok(None) };
        Ok(Some(self.endpoint()?.reached_at(given).context("--second-address")?))
    }

    /// Where the plain port listens.
    fn plain_bind(&self) -> IpAddr {
        let is_allowed = self.bind.is_loopback() || self.allow_plain_http;
        if is_allowed { self.bind } else { Ipv4Addr::LOCALHOST.into() }
    }

    pub fn open(&self) -> Result<Ports> {
        let plain_on = self.plain_bind();
        ensure!(
            plain_on == self.bind || self.secure_port.is_some(),
            "on {}, tokens and passwords would cross the network in clear; give --secure-port 7443 \
             for TLS, or --allow-plain-http",
            self.bind
        );
        ensure!(self.secure_port != Some(self.port), "--secure-port must differ from --port");
        let files = match (self.tls_cert.clone(), self.tls_key.clone(), self.secure_port) {
            (None, None, _) => None,
            (Some(chain), Some(key), Some(_)) => Some(Files::checked(chain, key)?),
            _ => bail!("--tls-cert, --tls-key and --secure-port go together"),
        };
        let listen = |ip, port: Port| process::listen(SocketAddr::new(ip, port.get()));
        let secure = self.secure_port.map(|port| listen(self.bind, port)).transpose()?;
        let trusted_proxies = self.trusted_proxies.clone();
        Ok(Ports { plain: listen(plain_on, self.port)?, secure, files, trusted_proxies })
    }
}

impl Ports {
    /// Gives what serves `router` on both ports until `closing` is cancelled.
    pub async fn serve(
        self,
        cloud: &Arc<Cloud>,
        router: Router,
        closing: CancellationToken,
    ) -> Result<impl Future<Output = ()> + use<>> {
        let limiter = Arc::new(ConnectionLimiter::default());
        let port_server = |handshakes| PortServer {
            router: router.clone(),
            limiter: Arc::clone(&limiter),
            trusted_proxies: self.trusted_proxies.clone(),
            handshakes,
            closing: closing.clone(),
        };
        let secure = match self.secure {
            Some(listener) => {
                let identity = Certificates::start(self.files, cloud).await?;
                Some(port_server(Some(Handshakes::new(identity))).serve(listener))
            }
            None => None,
        };
        let plain = port_server(None).serve(self.plain);
        Ok(async move {
            let deadlines = closing.run_until_cancelled(limiter.keep_deadlines());
            tokio::join!(plain, OptionFuture::from(secure), deadlines);
        })
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, Command, FromArgMatches};

    use super::*;

    #[test]
    fn the_plain_port_stays_on_loopback_unless_it_is_allowed() {
        let plain_bind = |line: &str| {
            let matches =
                Args::augment_args(Command::new("server")).get_matches_from(line.split(' '));
            Args::from_arg_matches(&matches).unwrap().plain_bind().to_string()
        };
        assert_eq!(plain_bind("server --bind 192.0.2.1 --secure-port 7443"), "127.0.0.1");
        assert_eq!(plain_bind("server --bind 192.0.2.1 --allow-plain-http"), "192.0.2.1");
    }
}
