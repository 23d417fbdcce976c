//! A relay in front of PostgreSQL that counts how often its clients wait for an answer.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::Port;

/// A pool pings a connection as it lends it, and again some time after it has it back. Those are not counted.
const PING: &[u8] = b"S\0\0\0\x04";

#[derive(Debug)]
pub struct RoundTrips {
    pub port: Port,
    count: Arc<AtomicUsize>,
    _accepting: JoinSet<()>,
}

impl RoundTrips {
    pub async fn to(target: &Port) -> Self {
        let (port, target) = (Port::reserve(), target.address());
        let listener = TcpListener::bind(port.address()).await.unwrap();
        let (count, mut accepting) = (Arc::new(AtomicUsize::new(0)), JoinSet::new());
        let counter = Arc::clone(&count);
        accepting.spawn(async move {
            let mut relays = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                relays.spawn(relay(client, target, Arc::clone(&counter)));
            }
        });
        Self { port, count, _accepting: accepting }
    }

    /// How many there have been since the last call.
    pub fn take(&self) -> usize {
        self.count.swap(0, Ordering::SeqCst)
    }
}

async fn relay(mut client: TcpStream, to: SocketAddr, count: Arc<AtomicUsize>) -> io::Result<()> {
    let mut server = TcpStream::connect(to).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut question, mut answer, mut is_answered) = (Vec::new(), Vec::new(), true);
    loop {
        let length = tokio::select! {
            length = client.read_buf(&mut question) => length?,
            length = server.read_buf(&mut answer) => length?,
        };
        if length == 0 {
            return Ok(());
        }
        if is_answered && !question.is_empty() && question != PING {
            count.fetch_add(1, Ordering::SeqCst);
        }
        is_answered = question.is_empty();
        server.write_all(&std::mem::take(&mut question)).await?;
        client.write_all(&std::mem::take(&mut answer)).await?;
    }
}
