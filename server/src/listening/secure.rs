//! A listener that hands out connections whose TLS handshake is done.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use roost_model::Problem;
use roost_tls::Identity;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

/// Past this many at once, handshakes take turns, and healthy links keep their beat.
const MOST_HANDSHAKES: usize = 256;
/// Past this many under way or waiting, new connections stay in the kernel's queue.
const MOST_ACCEPTED: usize = 4096;
/// A later turn would leave an agent too little of its deadline. Working on such handshakes, a server in a
/// rush would finish none.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(5);

pub struct SecureListener {
    listener: TcpListener,
    address: SocketAddr,
    identity: watch::Receiver<Identity>,
    turns: Arc<Semaphore>,
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl SecureListener {
    pub fn new(listener: TcpListener, identity: watch::Receiver<Identity>) -> io::Result<Self> {
        let turns = Arc::new(Semaphore::new(MOST_HANDSHAKES));
        Ok(Self {
            address: listener.local_addr()?,
            listener,
            identity,
            turns,
            handshakes: JoinSet::new(),
        })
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
                (stream, peer) = Listener::accept(&mut self.listener), if self.handshakes.len() < MOST_ACCEPTED => {
                    let (acceptor, turns) = (self.identity.borrow().acceptor(), Arc::clone(&self.turns));
                    self.handshakes.spawn(async move {
                        let shaken = timeout(DEADLINE, shake_hands(acceptor, &turns, stream)).await.ok()?;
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

async fn shake_hands(
    acceptor: TlsAcceptor,
    turns: &Semaphore,
    stream: TcpStream,
) -> io::Result<TlsStream<TcpStream>> {
    stream.set_nodelay(true)?;
    let mut first = [0];
    stream.peek(&mut first).await?;
    // No TLS record begins with a letter, and every method's name does.
    if first[0].is_ascii_uppercase() {
        ask_for_https(stream).await?;
        return Err(io::Error::other("it spoke plain HTTP"));
    }
    let _turn = timeout(LONGEST_WAIT, turns.acquire()).await?;
    if stream.ready(Interest::READABLE).await?.is_read_closed() {
        return Err(io::Error::other("it gave up waiting"));
    }
    acceptor.accept(stream).await
}

async fn ask_for_https(mut stream: TcpStream) -> io::Result<()> {
    let body = serde_json::to_string(&Problem::invalid("This port speaks TLS: use https://."))?;
    let head =
        "HTTP/1.1 400 Bad Request\r\nContent-Type: application/problem+json\r\nConnection: close";
    stream
        .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    // Closing with the request unread would reset the connection, and could take the answer with it.
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop)
}
