//! An agent's WebSocket, which holds no buffer while it is quiet.

use std::future::poll_fn;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use roost_link::websocket::{Decoder, Message, derive_accept_key};
use roost_link::{AGENT_SILENCE, Fault};
use roost_model::Problem;
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::time::timeout;

/// How much is read at once. It is on the stack, so all links share it.
const READ: usize = 16 * 1024;

pub struct Socket {
    stream: TokioIo<Upgraded>,
    decoder: Decoder,
}

/// The answer to a WebSocket's handshake, and what opens the socket once that has been sent.
pub fn handshake(mut request: Request) -> Result<(Response, OnUpgrade), Problem> {
    let upgrade = hyper::upgrade::on(&mut request);
    let header = |name| request.headers().get(name).map(|value| value.as_bytes());
    let is_websocket = header(UPGRADE).is_some_and(|it| it.eq_ignore_ascii_case(b"websocket"))
        && header(SEC_WEBSOCKET_VERSION) == Some(b"13");
    let key = header(SEC_WEBSOCKET_KEY).filter(|_| is_websocket).ok_or_else(|| {
        Problem::invalid(
            "This is where agents open a WebSocket. A proxy in between must pass on the Upgrade header.",
        )
    })?;
    let accept = derive_accept_key(key);
    let headers =
        [(CONNECTION, "upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_ACCEPT, &accept)];
    Ok(((StatusCode::SWITCHING_PROTOCOLS, headers).into_response(), upgrade))
}

impl Socket {
    pub async fn open(upgrade: OnUpgrade) -> Option<Self> {
        Some(Self { stream: TokioIo::new(upgrade.await.ok()?), decoder: Decoder::default() })
    }

    /// The next message, or `None` once the connection is lost. Cancelling this loses none.
    pub async fn receive(&mut self) -> Option<Result<Message, Fault>> {
        poll_fn(|context| self.poll_message(context)).await
    }

    fn poll_message(&mut self, context: &mut Context) -> Poll<Option<Result<Message, Fault>>> {
        loop {
            if let Some(message) = self.decoder.next_message().transpose() {
                return Poll::Ready(Some(message));
            }
            let mut space = [MaybeUninit::uninit(); READ];
            let mut read = ReadBuf::uninit(&mut space);
            match ready!(Pin::new(&mut self.stream).poll_read(context, &mut read)) {
                Ok(()) if !read.filled().is_empty() => self.decoder.feed(read.filled()),
                _ => return Poll::Ready(None),
            }
        }
    }

    /// `None` if the connection is lost, or the agent has stopped reading.
    pub async fn send(&mut self, message: Message) -> Option<()> {
        let wire = message.to_wire();
        let write = async {
            self.stream.write_all(&wire).await?;
            self.stream.flush().await
        };
        timeout(AGENT_SILENCE, write).await.ok()?.ok()
    }
}
