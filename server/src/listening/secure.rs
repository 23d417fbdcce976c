//! The TLS handshake of a new connection.

use std::io;
use std::time::Duration;

use futures::FutureExt;
use roost_api::ConnectionPermit;
use roost_model::Problem;
use roost_tls::Identity;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::server::TlsStream;

use super::socket::Socket;

/// How many handshakes may be signed before other tasks run, so that healthy links keep their beat in a rush.
const TURNS: usize = 32;
/// A later turn would leave an agent too little of its deadline. Working on such handshakes, a server in a
/// rush would finish none.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const DEADLINE: Duration = Duration::from_secs(5);

pub struct Handshakes {
    identity: watch::Receiver<Identity>,
    turns: Semaphore,
}

impl Handshakes {
    pub fn new(identity: watch::Receiver<Identity>) -> Self {
        Self { identity, turns: Semaphore::new(TURNS) }
    }

    pub async fn accept(
        &self,
        socket: Socket,
        permit: &ConnectionPermit,
    ) -> io::Result<TlsStream<Socket>> {
        timeout(DEADLINE, self.shake_hands(socket, permit)).await?
    }

    /// A turn is held only while this server computes, and never while it waits for the client.
    async fn shake_hands(
        &self,
        socket: Socket,
        permit: &ConnectionPermit,
    ) -> io::Result<TlsStream<Socket>> {
        let mut first = [0];
        socket.stream.peek(&mut first).await?;
        // No TLS record begins with a letter, and every method's name does.
        if first[0].is_ascii_uppercase() {
            ask_for_https(socket).await?;
            return Err(io::Error::other("it spoke plain HTTP"));
        }
        let hello = LazyConfigAcceptor::new(Default::default(), socket).await?;
        let turn = timeout(LONGEST_WAIT, self.turns.acquire()).await?;
        tokio::task::yield_now().await;
        let readiness = hello.io.stream.ready(Interest::READABLE).now_or_never().transpose()?;
        if readiness.is_some_and(|it| it.is_read_closed()) {
            return Err(io::Error::other("it gave up waiting"));
        }
        let acceptor = self.identity.borrow().acceptor();
        let rest = hello.into_stream(acceptor.config().clone());
        drop(turn);
        permit.reset_age();
        rest.await
    }
}

async fn ask_for_https(mut socket: Socket) -> io::Result<()> {
    let body = serde_json::to_string(&Problem::invalid("This port speaks TLS: use https://."))?;
    let head =
        "HTTP/1.1 400 Bad Request\r\nContent-Type: application/problem+json\r\nConnection: close";
    socket
        .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    socket.shutdown().await
}
