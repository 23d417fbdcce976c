//! A listener that hands out connections whose TLS handshake is done.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::serve::Listener;
use roost_model::Problem;
use roost_tls::Identity;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

/// Past this many at once, new connections wait in the kernel's queue, and healthy links keep their beat.
const MOST_HANDSHAKES: usize = 256;
const DEADLINE: Duration = Duration::from_secs(5);

pub struct SecureListener {
    listener: TcpListener,
    address: SocketAddr,
    identity: watch::Receiver<Identity>,
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl SecureListener {
    pub fn new(listener: TcpListener, identity: watch::Receiver<Identity>) -> io::Result<Self> {
        Ok(Self { address: listener.local_addr()?, listener, identity, handshakes: JoinSet::new() })
    }
}

impl Listener for SecureListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                biased;
                Some(shaken) = self.handshakes.join_next() => {
                    if let Ok(Some(connection)) = shaken {
                        return connection;
                    }
                }
                (stream, peer) = Listener::accept(&mut self.listener), if self.handshakes.len() < MOST_HANDSHAKES => {
                    let acceptor = self.identity.borrow().acceptor();
                    self.handshakes.spawn(async move {
                        let shaken = timeout(DEADLINE, shake_hands(acceptor, stream)).await.ok()?;
                        Some((shaken.inspect_err(|cause| tracing::debug!("no TLS with {peer}: {cause}")).ok()?, peer))
                    });
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }
}

/// Whoever begins with a method's name has typed `http://`, and is told so in HTTP.
async fn shake_hands(
    acceptor: TlsAcceptor,
    mut stream: TcpStream,
) -> io::Result<TlsStream<TcpStream>> {
    stream.set_nodelay(true)?;
    let mut first = [0];
    stream.peek(&mut first).await?;
    if !first[0].is_ascii_uppercase() {
        return acceptor.accept(stream).await;
    }
    let body = serde_json::to_string(&Problem::invalid("This port speaks TLS: use https://."))?;
    let head =
        "HTTP/1.1 400 Bad Request\r\nContent-Type: application/problem+json\r\nConnection: close";
    stream
        .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    // Closing with the request unread would reset the connection, and could take the answer with it.
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Err(io::Error::other("it spoke plain HTTP"))
}
