//! What commands need of their process and its host: signals, output and a socket to listen on.

use std::io;
use std::net::SocketAddr;

use anyhow::{Context, Result};
pub use roost_process::{print, print_if_read, stop_signal};
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpSocket};

/// A failed server's agents all dial at once, and a short queue would cost them a second's retry.
pub const BACKLOG: u32 = 4096;

pub fn listen(address: SocketAddr) -> Result<TcpListener> {
    let listening = (if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() })
        .and_then(|socket| {
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        });
    listening
        .map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => {
                anyhow::anyhow!(
                    "the port is in use by another process; choose another --port or --secure-port"
                )
            }
            _ => error.into(),
        })
        .with_context(|| format!("cannot listen on {address}"))
}

/// How many files this process may have open. Its start has raised that to the hard limit.
pub fn open_files() -> usize {
    getrlimit(Resource::Nofile).current.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX)
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
