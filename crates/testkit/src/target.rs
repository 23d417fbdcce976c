//! A web server for checks to probe. It shares no code with Roost, and counts what reaches it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::{Port, until};

#[derive(Debug)]
pub struct Target {
    pub port: Port,
    requests: Arc<AtomicUsize>,
    /// The status of its answers. While there is none, requests wait.
    status: watch::Sender<Option<u16>>,
    _accepting: JoinSet<()>,
}

impl Target {
    /// It answers 200, with the body `all well`.
    pub async fn start() -> Self {
        Self::behind(|stream| async { Ok(stream) }).await
    }

    /// The same, with each connection passed through `wrap`, such as a TLS handshake.
    pub async fn behind<S, F>(wrap: impl Fn(tokio::net::TcpStream) -> F + Send + 'static) -> Self
    where
        S: AsyncRead + AsyncWrite + Unpin + Send,
        F: Future<Output = std::io::Result<S>> + Send + 'static,
    {
        let (port, requests) = (Port::reserve(), Arc::<AtomicUsize>::default());
        let listener = TcpListener::bind(port.address()).await.unwrap();
        let (status, current) = watch::channel(Some(200));
        let (mut accepting, counter) = (JoinSet::new(), Arc::clone(&requests));
        accepting.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (wrapping, counter, status) =
                    (wrap(stream), Arc::clone(&counter), current.clone());
                tokio::spawn(async move { answer(wrapping.await.ok()?, &counter, status).await });
            }
        });
        Self { port, requests, status, _accepting: accepting }
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }

    /// Waits until `more` requests than now have come.
    pub async fn is_probed(&self, more: usize) {
        let wanted = self.requests() + more;
        until("the target is probed", || self.requests(), |seen| *seen >= wanted).await;
    }

    pub fn answer_with(&self, status: u16) {
        self.status.send_replace(Some(status));
    }

    /// Leaves requests unanswered until [`Target::answer_with`].
    pub fn hang(&self) {
        self.status.send_replace(None);
    }
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    requests: &AtomicUsize,
    mut status: watch::Receiver<Option<u16>>,
) -> Option<()> {
    let mut head = BufReader::new(stream).lines();
    while !head.next_line().await.ok()??.is_empty() {}
    requests.fetch_add(1, Ordering::SeqCst);
    let status = (*status.wait_for(Option::is_some).await.ok()?)?;
    let response = format!("HTTP/1.1 {status} X\r\ncontent-length: 8\r\n\r\nall well");
    head.get_mut().write_all(response.as_bytes()).await.ok()?;
    head.get_mut().shutdown().await.ok()
}
