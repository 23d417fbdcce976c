//! A server's two ports: plain HTTP, and TLS.

mod certificates;
mod secure;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use axum::serve::ListenerExt;
use axum::{Extension, Router};
use roost_api::OverTls;
use roost_cloud::Cloud;
use roost_model::{Address, Endpoint, Port};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::certificates::{Certificates, Files};
use self::secure::SecureListener;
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
    #[arg(long, value_name = "HOST")]
    address: Option<Address>,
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
}

/// Ports that are taken, and not yet served.
pub struct Ports {
    plain: TcpListener,
    secure: Option<TcpListener>,
    files: Option<Files>,
}

impl Args {
    pub fn endpoint(&self) -> Result<Endpoint> {
        let address = match &self.address {
            Some(address) => address.clone(),
            None if self.bind.is_unspecified() => {
                anyhow::Context::context(process::host_name().parse(), "give --address")?
            }
            None => self.bind.to_string().parse()?,
        };
        Ok(Endpoint {
            address,
            port: self.port,
            secure_port: self.secure_port.map_or(0, Port::get),
        })
    }

    pub fn open(&self) -> Result<Ports> {
        let is_plain_allowed = self.bind.is_loopback() || self.allow_plain_http;
        ensure!(
            is_plain_allowed || self.secure_port.is_some(),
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
        let plain_on = if is_plain_allowed { self.bind } else { Ipv4Addr::LOCALHOST.into() };
        let listen = |ip, port: Port| process::listen(SocketAddr::new(ip, port.get()));
        let secure = self.secure_port.map(|port| listen(self.bind, port)).transpose()?;
        Ok(Ports { plain: listen(plain_on, self.port)?, secure, files })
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
        let secure = match self.secure {
            Some(listener) => {
                Some(SecureListener::new(listener, Certificates::start(self.files, cloud).await?)?)
            }
            None => None,
        };
        let service = |router: Router| router.into_make_service_with_connect_info::<SocketAddr>();
        let plain = self.plain.tap_io(|stream| drop(stream.set_nodelay(true)));
        let plain = axum::serve(plain, service(router.clone()))
            .with_graceful_shutdown(closing.clone().cancelled_owned());
        // axum tells a handler the peer's address only for its own listeners, of which a tapped one is one.
        let secure = secure.map(|listener| {
            axum::serve(listener.tap_io(|_| ()), service(router.layer(Extension(OverTls))))
                .with_graceful_shutdown(closing.cancelled_owned())
                .into_future()
        });
        Ok(async move {
            let _neither_can_fail =
                tokio::join!(plain, futures::future::OptionFuture::from(secure));
        })
    }
}
