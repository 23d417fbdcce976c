//! A client's TCP stream, which reports to the limiter what it costs and gives up on a client that reads nothing.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use roost_api::ConnectionPermit;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

/// A client that sends more than this without being answered has made its buffers grow.
const LIGHT: usize = 8 * 1024;
const LONGEST_STALL: Duration = Duration::from_secs(30);

pub struct Socket {
    pub stream: TcpStream,
    permit: Arc<ConnectionPermit>,
    unanswered: usize,
    /// Runs while the client takes nothing of what is written.
    stall: Option<Pin<Box<Sleep>>>,
    is_shut_down: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, permit: Arc<ConnectionPermit>) -> Self {
        Self { stream, permit, unanswered: 0, stall: None, is_shut_down: false }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.unanswered = self.unanswered.saturating_add(buffer.filled().len() - before);
        if self.unanswered > LIGHT {
            self.permit.mark_heavy();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        if written.is_ready() {
            self.unanswered = 0;
            if self.stall.take().is_some() {
                self.permit.extend_deadline();
            }
            return written;
        }
        self.permit.mark_heavy();
        let stall = self.stall.get_or_insert_with(|| Box::pin(sleep(LONGEST_STALL)));
        stall.as_mut().poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    /// An anonymous client's body is refused unread. Closing on it would reset the connection, and could take the
    /// refusal with it, so the rest is thrown away until the client closes or the limiter dismisses it.
    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.is_shut_down {
            ready!(Pin::new(&mut self.stream).poll_shutdown(context))?;
            self.is_shut_down = true;
        }
        let mut waste = [0; 4096];
        while self.permit.is_anonymous() {
            let mut waste = ReadBuf::new(&mut waste);
            ready!(Pin::new(&mut self.stream).poll_read(context, &mut waste))?;
            if waste.filled().is_empty() {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // Otherwise the kernel would keep the unsent megabytes, and go on offering them.
        if self.stall.is_some() {
            let _it_closes_either_way = self.stream.set_zero_linger();
        }
    }
}
