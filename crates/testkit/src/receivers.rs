//! An HTTP receiver for notifications.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::Port;

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Call {
    pub head: String,
    pub body: String,
    pub at: Instant,
}

/// Keeps every request that reaches it. With a 429 it asks for a wait of [`Receiver::RETRY_AFTER`] seconds.
#[derive(Debug)]
pub struct Receiver {
    pub port: Port,
    calls: Arc<Mutex<Vec<Call>>>,
    /// The status of its answers. While there is none, requests wait.
    pub status: watch::Sender<Option<u16>>,
    _accepting: JoinSet<()>,
}

impl Receiver {
    pub const RETRY_AFTER: u64 = 4;

    pub async fn start() -> Self {
        let (port, calls) = (Port::reserve(), Arc::<Mutex<Vec<Call>>>::default());
        let listener = TcpListener::bind(port.address()).await.unwrap();
        let (status, current) = watch::channel(Some(200));
        let (mut accepting, log) = (JoinSet::new(), Arc::clone(&calls));
        accepting.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(take(stream, Arc::clone(&log), current.clone()));
            }
        });
        Self { port, calls, status, _accepting: accepting }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().clone()
    }
}

async fn take(
    stream: TcpStream,
    calls: Arc<Mutex<Vec<Call>>>,
    mut status: watch::Receiver<Option<u16>>,
) -> Option<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await.ok().filter(|read| *read > 0)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    (&mut stream).take(length.unwrap_or(0)).read_to_string(&mut body).await.ok()?;
    calls.lock().push(Call { head, body, at: Instant::now() });
    let status = (*status.wait_for(Option::is_some).await.ok()?)?;
    let wait = if status == 429 {
        format!("retry-after: {}\r\n", Receiver::RETRY_AFTER)
    } else {
        String::new()
    };
    let answer = format!("HTTP/1.1 {status} X\r\n{wait}content-length: 5\r\n\r\nnoted");
    stream.write_all(answer.as_bytes()).await.ok()
}
